//! The planner of a group in operator mode, and what it makes of the operator's reports.

use std::time::Duration;

use serde_json::{Value, json};

use super::{PROXY_GROUP, health};
use crate::api::kube::Object;
use crate::api::kube::object::{INGRESS, SERVICE};
use crate::kinds::proxy_group::tests::Case;
use crate::model::Health;

const TCP: &str = "type: ingress, mode: operator, ingress: [{name: web, ports: [{port: 80, backend: 'web.shop:80'}]}]";
const HTTPS: &str = "type: ingress, mode: operator, ingress: [{name: web, https: {backend: 'web.shop:80'}}]";
const NO_ENTRIES: &str = "type: ingress, mode: operator";
const API: &str = "type: kube-apiserver, mode: operator";

fn with_backend(fields: &str, spec: Value) -> Case {
    let mut case = Case::new(fields);
    let backend = serde_json::from_value(json!({"spec": spec})).unwrap();
    case.details.operator.backends.insert(SERVICE.id("shop", "web"), Some(backend));
    case.details.operator.ingress_class = Some("renamed".to_owned());
    case
}

fn applied(fields: &str) -> Case {
    let spec = json!({"clusterIP": "10.0.0.1", "selector": {"app": "web"}, "ports": [{"port": 80}]});
    let mut case = with_backend(fields, spec);
    case.store();
    case
}

#[test]
fn a_part_with_an_identity_is_a_loss_and_an_ordinary_edit_is_none() {
    let egress = "type: egress, mode: operator, egress: [{name: db, ip: 100.64.9.9, ports: [5432]}]";
    let cases = [
        (TCP, TCP.replace("name: web", "name: wbe"), Some("svc:web is deleted")),
        (HTTPS, NO_ENTRIES.to_owned(), Some("svc:web is deleted")),
        (TCP, HTTPS.to_owned(), Some("svc:web is deleted")),
        (TCP, format!("{TCP}, replicas: 0"), Some("its last replica")),
        (TCP, format!("{TCP}, replicas: 1"), None),
        (TCP, TCP.replace("port: 80", "port: 81"), None),
        (egress, "type: egress, mode: operator".to_owned(), Some("the Service tailscale/out-db is deleted")),
        (API, format!("{API}, kubeAPIServer: {{hostname: new}}"), Some("svc:out is deleted")),
        (API, format!("{API}, kubeAPIServer: {{hostname: out, mode: noauth}}"), None),
    ];
    for (before, after, expected) in cases {
        let losses = applied(before).declare(&after).losses();
        assert_eq!(losses.len(), usize::from(expected.is_some()), "{after}: {losses:?}");
        assert!(expected.is_none_or(|part| losses[0].contains(part)), "{after}: {losses:?}");
    }
}

#[test]
fn an_entry_goes_while_the_group_has_a_pod() {
    let (group, wait, delete) = ("apply ProxyGroup/out", "await a pod", "delete Service/out-web");
    let cases: [(u32, Option<u32>, &[&str]); 5] = [
        (0, Some(2), &[group, wait, delete]),
        (2, Some(0), &[wait, delete, group]),
        (0, Some(0), &[group, wait, delete, group]),
        (2, None, &[wait, delete, "delete ProxyGroup/out"]),
        (0, None, &["wake", wait, delete, "delete ProxyGroup/out"]),
    ];
    for (before, after, expected) in cases {
        let mut case = applied(&format!("{TCP}, replicas: {before}"));
        case.object("Service/out-web")["metadata"]["finalizers"] = json!(["tailscale.com/service-pg-finalizer"]);
        match after {
            Some(replicas) => _ = case.declare(&format!("{NO_ENTRIES}, replicas: {replicas}")),
            None => case.subject.spec = None,
        }
        assert_eq!(case.steps(), expected, "{before} {after:?}");
    }
}

#[test]
fn an_https_entry_needs_a_backend_with_an_address_and_that_port() {
    let cases = [
        (json!({"clusterIP": "10.0.0.1", "ports": [{"port": 80, "name": "http"}]}), Ok(json!({"number": 80}))),
        (json!({"clusterIP": "10.0.0.1", "ports": [{"port": 80, "name": "https"}]}), Ok(json!({"name": "https"}))),
        (json!({"clusterIP": "None", "ports": [{"port": 80}]}), Err("has no cluster IP")),
        (json!({"clusterIP": "10.0.0.1", "ports": [{"port": 81}]}), Err("has no TCP port 80")),
    ];
    for (spec, expected) in cases {
        let mut case = with_backend(HTTPS, spec);
        match expected {
            Ok(port) => {
                let backend = json!({"service": {"name": "web", "port": port}});
                let spec =
                    json!({"ingressClassName": "renamed", "tls": [{"hosts": ["web"]}], "defaultBackend": backend});
                assert_eq!(case.store().object("Ingress/out-web")["spec"], spec);
            }
            Err(why) => assert!(case.error().contains(why), "{}", case.error()),
        }
    }
    let mut case = applied(HTTPS);
    case.details.operator.ingress_class = None;
    assert!(case.error().contains("needs the operator's IngressClass"));
}

#[test]
fn an_image_is_laid_over_the_operators_default_class() {
    let image = json!({"image": "example.com/new:1"});
    for (fields, init) in [("type: egress, mode: operator", json!({"image": "old"})), (API, Value::Null)] {
        let mut case = Case::new(&format!("{fields}, image: 'example.com/new:1'"));
        let pod = json!({"nodeSelector": {"pool": "edge"}, "tailscaleInitContainer": {"image": "old"}});
        case.details.operator.base_class = json!({"statefulSet": {"pod": pod}});
        let pod = &case.store().object("ProxyClass/trueup-out")["spec"]["statefulSet"]["pod"];
        assert_eq!(pod["nodeSelector"]["pool"], "edge");
        assert_eq!((&pod["tailscaleContainer"], &pod["tailscaleInitContainer"]), (&image, &init));
    }
}

#[test]
fn the_proxy_that_the_run_goes_through_is_not_taken_away() {
    let changes = [Some(format!("{API}, namespace: edge")), Some(format!("{API}, replicas: 0")), None];
    let settings = ["hostname: new", "mode: noauth"].map(|field| Some(format!("{API}, kubeAPIServer: {{{field}}}")));
    for change in changes.into_iter().chain(settings) {
        for (server, is_refused) in [("https://out.tail1234.ts.net:443/", true), ("https://10.0.0.1", false)] {
            let mut case = applied(API);
            case.object("ProxyGroup/out")["status"] = json!({"url": "https://out.tail1234.ts.net"});
            case.details.operator.server = Some(server.to_owned());
            match &change {
                Some(fields) => _ = case.declare(fields),
                None => case.subject.spec = None,
            }
            assert_eq!(case.error().contains("cut itself off"), is_refused, "{change:?} {server}");
        }
    }
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Ready,
    Waits,
    Fails,
}

fn verdict(waiting: Option<Health>) -> Verdict {
    waiting.map_or(Verdict::Ready, |waiting| if waiting.is_broken() { Verdict::Fails } else { Verdict::Waits })
}

#[test]
fn an_ingress_service_that_was_once_invalid_can_be_ready() {
    let invalid = json!({"type": "TailscaleIngressSvcValid", "status": "False", "reason": "IngressSvcInvalid"});
    let configured = json!({"type": "TailscaleIngressSvcConfigured", "status": "True"});
    for (conditions, expected) in [(json!([invalid, configured]), Verdict::Ready), (json!([invalid]), Verdict::Waits)] {
        let service = Object::new(SERVICE.id("shop", "out-web"), json!({"status": {"conditions": conditions}}));
        assert_eq!(verdict(health::of_service(&service.with_annotation("tailscale.com/hostname", "web"))), expected);
    }
}

#[test]
fn an_ingress_is_ready_only_with_port_443() {
    for (port, expected) in [(80, Verdict::Waits), (443, Verdict::Ready)] {
        let address = json!({"hostname": "web.tail1234.ts.net", "ports": [{"port": port, "protocol": "TCP"}]});
        let ingress =
            Object::new(INGRESS.id("shop", "out-web"), json!({"status": {"loadBalancer": {"ingress": [address]}}}));
        assert_eq!(verdict(health::of_ingress(&ingress, &[])), expected);
    }
}

#[test]
fn an_api_server_proxy_fails_only_on_a_verdict_about_its_present_generation() {
    let ready = json!({
        "type": "ProxyGroupReady", "status": "False", "reason": "ProxyGroupInvalid", "observedGeneration": 2,
        "message": "waiting for config in spec.kubeAPIServer to be marked valid",
    });
    for (status, generation, is_refused) in [("False", 2, true), ("False", 1, false), ("True", 1, false)] {
        let valid = json!({"type": "KubeAPIServerProxyValid", "status": status, "observedGeneration": generation});
        let group = json!({"metadata": {"generation": 2}, "status": {"conditions": [ready, valid]}});
        let waiting = health::of_api_server(&Object::new(PROXY_GROUP.cluster_id("out"), group)).unwrap();
        assert!(waiting.is_unhealthy());
        assert_eq!(waiting.is_overdue(Duration::from_secs(60), &Default::default()), is_refused);
    }
}

#[test]
fn an_api_server_proxy_with_no_pod_is_not_blamed_for_the_verdict_that_it_lacks() {
    let conditions = json!([
        {"type": "ProxyGroupReady", "status": "False", "reason": "ProxyGroupInvalid", "observedGeneration": 2,
         "message": "waiting for config in spec.kubeAPIServer to be marked valid"},
        {"type": "KubeAPIServerProxyValid", "status": "True", "observedGeneration": 1},
        {"type": "ProxyGroupAvailable", "status": "False", "reason": "ProxyGroupCreating", "message": "no pod runs"},
    ]);
    let with_replicas = |replicas: u32| {
        let group = json!({"metadata": {"generation": 2}, "spec": {"replicas": replicas}, "status": {"conditions": conditions}});
        health::of_api_server(&Object::new(PROXY_GROUP.cluster_id("out"), group))
    };
    assert!(with_replicas(0).is_none());
    let waiting = with_replicas(2).unwrap();
    assert!(!waiting.is_unhealthy() && waiting.reason.ends_with("no pod runs"), "{}", waiting.reason);
}

#[test]
fn what_the_operator_refused_is_tried_again_once_a_run_while_the_group_has_pods() {
    let invalid = json!({"type": "TailscaleIngressSvcValid", "status": "False"});
    for (replicas, expected) in [(1, vec!["nudge"]), (0, vec![])] {
        let mut case = applied(&format!("{TCP}, replicas: {replicas}"));
        case.object("Service/out-web")["status"] = json!({"conditions": [invalid]});
        assert_eq!(case.steps(), expected);
        case.details.operator.nudged.insert(SERVICE.id("shop", "out-web"));
        assert_eq!(case.steps(), [""; 0]);
    }
}

#[test]
fn a_complaint_from_before_a_retry_does_not_cut_short_the_wait_for_a_certificate() {
    let ingress = Object::new(INGRESS.id("shop", "out-web"), json!({}))
        .with_annotation("trueup/retried", "2026-01-01T00:10:00.5Z");
    let fails_early = |complaints: &[_]| {
        health::of_ingress(&ingress, complaints).unwrap().is_overdue(Duration::from_secs(300), &Default::default())
    };
    let complaint = |time: &str| serde_json::from_value(json!({"reason": "Taken", "lastTimestamp": time})).unwrap();
    assert!(!fails_early(&[]) && !fails_early(&[complaint("2026-01-01T00:09:59Z")]));
    assert!(fails_early(&[complaint("2026-01-01T00:10:00Z")]));
}
