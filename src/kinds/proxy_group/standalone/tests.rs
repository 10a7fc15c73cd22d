//! The planner of a standalone group.

use serde_json::{Value, json};

use super::login::Login;
use super::objects::Config;
use super::roster::{Member, Roster};
use crate::api::kube::object::SECRET;
use crate::api::tailscale::{Device, LiveKey, Service};
use crate::kinds::proxy_group::anchor;
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::tests::Case;
use crate::model::Action;

const DB: &str = "type: egress, egress: [{name: db, ip: 100.64.9.9, ports: [5432]}]";
const WEB: &str = "type: ingress, ingress: [{name: web, ports: [{port: 80, backend: 'web:80'}]}]";

#[derive(Clone, Copy, Debug)]
enum State {
    Ready,
    Starting,
    Broken,
}
use State::{Broken, Ready, Starting};

fn put_pod(case: &mut Case, ordinal: usize, revision: &str, state: State) {
    let status = match state {
        Ready => json!({"conditions": [{"type": "Ready", "status": "True"}]}),
        Starting => json!({}),
        Broken => {
            json!({"containerStatuses": [{"name": "tailscale", "state": {"waiting": {"reason": "ErrImagePull"}}}]})
        }
    };
    let name = format!("out-{ordinal}");
    let metadata = json!({"name": name, "uid": name, "labels": {"controller-revision-hash": revision}});
    case.details.standalone.pod_set.pods.insert(name, typed(json!({"metadata": metadata, "status": status})));
}

fn typed<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// Two replicas that are logged in as the devices `n0` and `n1`.
fn running(fields: &str) -> Case {
    let mut case = Case::new(fields);
    case.details.standalone.logins = vec![Login::default(), Login::default()];
    case.store();
    let (form, settings) = case.details.wanted.clone().unwrap();
    let group = Blueprint { stack: "test", name: "out", form: &form, settings: &settings };
    for ordinal in 0..2 {
        let (name, node) = (format!("out-{ordinal}"), format!("n{ordinal}"));
        let state = case.details.held.values().find(|object| object.id.name == name).unwrap().clone();
        case.hold(state.with_secret("device_id", &node).with_secret("pod_uid", &name));
        case.hold(Config::new(group, ordinal as u32).secret(None, Some(&node)));
        case.details.standalone.logins[ordinal].device =
            Some(Device { id: node, tags: group.tags(), ..Device::default() });
        put_pod(&mut case, ordinal, "new", Ready);
    }
    let status = json!({"replicas": 2, "updatedReplicas": 2, "availableReplicas": 2, "updateRevision": "new"});
    case.details.standalone.pod_set.set = Some(typed(json!({"spec": {"replicas": 2}, "status": status})));

    let instance = anchor::instance(case.details.group.as_ref().unwrap().anchor.as_ref().unwrap());
    let comment = Roster::default().with(&Member::new("test", "prod", "out", Some(instance))).comment();
    for name in settings.ingress.keys().map(|entry| super::service_name(entry)) {
        let service = json!({"name": name, "comment": comment, "ports": ["tcp:80"], "tags": ["tag:k8s"]});
        case.details.standalone.services.insert(name, typed::<Service>(service));
    }
    case
}

#[test]
fn a_part_with_an_identity_is_a_loss_and_an_ordinary_edit_is_none() {
    let service = "the Tailscale Service svc:web is deleted, with its addresses";
    let replica = "its last replica goes, with its tailnet device";
    let cases: [(&str, String, &[&str]); 7] = [
        (WEB, WEB.replace("name: web", "name: wbe"), &[service]),
        (WEB, "type: ingress, replicas: 0, ingress: []".to_owned(), &[replica, service]),
        (WEB, WEB.replace("port: 80", "port: 81"), &[]),
        (DB, "type: egress".to_owned(), &["the Service tailscale/out-db is deleted"]),
        (DB, format!("{DB}, replicas: 0"), &[replica]),
        (DB, format!("{DB}, replicas: 1"), &[]),
        (DB, DB.replace("9.9", "9.8"), &[]),
    ];
    for (before, after, expected) in cases {
        assert_eq!(running(before).declare(&after).losses(), expected, "{after}");
        let refusal =
            running(&format!("{before}, onRemove: refuse")).declare(&format!("{after}, onRemove: refuse")).error();
        assert_eq!(refusal.contains("onRemove: refuse"), !expected.is_empty(), "{after}");
    }
}

#[test]
fn a_running_pod_with_no_device_restarts_in_its_turn() {
    let good_key = || Some(LiveKey { description: String::new(), tags: ["tag:k8s".to_owned()].into() });
    let cases: [([State; 2], Option<LiveKey>, &[&str]); 4] = [
        ([Ready, Ready], None, &["turn 0", "key 0 []", "restart 0", "turn 1", "key 1 []", "restart 1"]),
        ([Ready, Starting], None, &["key 1 []", "turn 0", "key 0 []", "restart 0"]),
        ([Ready, Starting], good_key(), &["key 1 []", "turn 0", "restart 0"]),
        ([Starting, Starting], good_key(), &["key 1 []"]),
    ];
    for (states, good_key, expected) in cases {
        let mut case = running("type: egress");
        case.details.standalone.logins = vec![Login { good_key, ..Login::default() }, Login::default()];
        states.into_iter().enumerate().for_each(|(ordinal, state)| put_pod(&mut case, ordinal, "new", state));
        assert_eq!(case.steps(), expected, "{states:?}");
    }
}

#[test]
fn a_rollout_that_an_old_pod_stalls_goes_on_in_the_controllers_order() {
    type Pods = [(&'static str, State); 2];
    let cases: [(Pods, &[&str]); 6] = [
        ([("old", Ready), ("old", Broken)], &["restart 1"]),
        ([("old", Broken), ("old", Broken)], &["restart 1"]),
        ([("old", Broken), ("new", Ready)], &["restart 0"]),
        ([("old", Broken), ("new", Starting)], &[]),
        ([("old", Starting), ("old", Ready)], &[]),
        ([("old", Ready), ("new", Broken)], &[]),
    ];
    for (pods, expected) in cases {
        let mut case = running("type: egress");
        pods.into_iter()
            .enumerate()
            .for_each(|(ordinal, (revision, state))| put_pod(&mut case, ordinal, revision, state));
        assert_eq!(case.steps(), expected, "{pods:?}");
        let is_blamed = case.plan().unwrap().waiting().is_some_and(|waiting| waiting.is_unhealthy());
        assert_eq!(is_blamed, matches!(pods[1], ("new", Broken)), "{pods:?}");
    }
}

#[test]
fn a_refused_pod_is_tried_again_once_and_then_blamed() {
    let mut case = running("type: egress");
    case.details.standalone.pod_set.pods.remove("out-1");
    case.details.standalone.pod_set.events =
        vec![typed(json!({"reason": "FailedCreate", "message": "violates PodSecurity"}))];
    assert_eq!(case.steps(), ["nudge"]);
    case.details.standalone.was_nudged = true;
    assert!(case.plan().unwrap().waiting().unwrap().reason.contains("violates PodSecurity"));
}

#[test]
fn the_only_pod_that_serves_is_stopped_last() {
    let new_image = "type: egress, image: example.com/proxy:8";
    for (first, change, waits, warns) in [
        (Ready, new_image, false, false),
        (Starting, new_image, true, false),
        (Starting, "type: egress, replicas: 1", true, false),
        (Broken, new_image, true, true),
        (Broken, "type: egress, replicas: 1", true, true),
    ] {
        let mut case = running("type: egress");
        put_pod(&mut case, 0, "new", first);
        case.declare(change);
        assert_eq!(case.steps().contains(&"await another".to_owned()), waits, "{first:?} {change}");
        assert_eq!(!case.plan().unwrap().warnings.is_empty(), warns, "{first:?} {change}");
    }
}

#[test]
fn a_pod_is_ready_only_once_its_rules_must_be_in_force() {
    for fields in [DB, WEB] {
        let mut case = running(fields);
        let container = &case.object("StatefulSet/out")["spec"]["template"]["spec"]["containers"][0];
        let number = |key: &str| container["readinessProbe"][key].as_u64().unwrap();
        assert!((number("successThreshold") - 1) * number("periodSeconds") >= 20);
        assert!(container["livenessProbe"].is_null());
    }
}

#[test]
fn replicas_go_in_numeric_order_and_a_group_of_none_may_read_no_secret() {
    let mut case = Case::new("type: egress, replicas: 11");
    case.details.standalone.logins.resize_with(11, Login::default);
    case.store().declare("type: egress, replicas: 0");
    let retired: Vec<_> = case.steps().into_iter().filter(|step| step.starts_with("retire")).collect();
    assert_eq!(retired, (0..11).map(|ordinal| format!("retire {ordinal}")).collect::<Vec<_>>());
    assert!(case.store().object("Role/out").to_string().contains("out-10"), "their pods may still run");
    case.details.held.retain(|id, _| id.of != SECRET);
    case.object("Role/out")["metadata"]["managedFields"] =
        json!([{"manager": "trueup-test", "operation": "Apply", "fieldsV1": {"f:rules": {}}}]);
    assert!(case.plan().unwrap().diff().iter().all(|difference| difference.routine));
    assert!(!case.store().object("Role/out").to_string().contains("secrets"));
}

#[test]
fn a_service_that_was_edited_or_deleted_is_put_back() {
    let mut case = running(WEB);
    assert_ne!(case.plan().unwrap().action(), Some(Action::Update));
    case.details.standalone.services.get_mut("svc:web").unwrap().ports = Some(["tcp:22".to_owned()].into());
    assert_eq!(case.plan().unwrap().diff()[0].to_string(), r#"svc:web.ports: ["tcp:22"] -> ["tcp:80"]"#);
    case.details.standalone.services.clear();
    assert_eq!(case.steps(), ["join svc:web"]);
}
