//! Groups that Tailscale's operator runs.

use serde_json::json;
use trueup::sandbox::actors::{Operator, PodFailure};
use trueup::sandbox::tailscale::TailnetService;
use trueup::sandbox::{Reply, Service, Verdict};

use super::*;

const EGRESS: &str = "type: egress, mode: operator";
const WEB: &str = "type: ingress, mode: operator, tags: ['tag:web'], ingress: [{name: web, ports: [{port: 443, backend: 'web.shop.svc.cluster.local:80'}]}]";

pub fn with_operator(site: Site) -> Site {
    site.kube.install_operator();
    site.remove_env("TAILSCALE_API_KEY");
    site
}

pub fn add_backend(site: &Site) -> Cluster {
    let shop = site.kube.within("shop");
    shop.create_namespace();
    shop.apply(
        "Service",
        "web",
        json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": "http"}]}}),
    );
    shop
}

/// One test, since a server of its own takes seconds to start.
#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_group_is_made_changed_replaced_and_removed_against_the_crds() {
    let site = with_operator(Site::on(|world| world.private_kube("prod")));
    let class = "metrics: {enable: true}, staticEndpoints: {nodePort: {ports: [{port: 30000, endPort: 30010}]}}, statefulSet: {pod: {
        tolerations: [{key: edge, operator: Exists}],
        tailscaleContainer: {debug: {enable: true}, env: [{name: PORT, value: 8080}], resources: {requests: {cpu: 0.5}}}}}";
    let group = format!(
        "{EGRESS}, replicas: 1, image: example.com/proxy:7, egress: [{{name: db, fqdn: db.tail1234.ts.net, ports: [5432]}}]"
    );
    site.declare_with_class(&group, class)
        .apply()
        .says("device out-0: 100.80.0.1")
        .says("out-db.tailscale.svc.cluster.local");
    assert_eq!(
        site.kube.get("ProxyGroup", "out")["spec"],
        json!({"type": "egress", "replicas": 1, "proxyClass": "trueup-out"})
    );
    assert_eq!(
        site.kube.get("ProxyClass", "trueup-out")["spec"]["statefulSet"]["pod"]["tailscaleContainer"]["image"],
        "example.com/proxy:7"
    );
    let service = site.kube.get("Service", "out-db");
    assert_eq!(
        service["metadata"]["annotations"],
        json!({"tailscale.com/proxy-group": "out", "tailscale.com/tailnet-fqdn": "db.tail1234.ts.net"})
    );
    assert_ne!(service["spec"]["externalName"], "placeholder");

    site.kube.patch("ProxyGroup", "out", json!({"spec": {"replicas": 5, "hostnamePrefix": "theirs"}}));
    assert_eq!(site.diff(), ["ProxyGroup/out.spec.replicas 5 -> 1"]);
    site.declare(&format!("{EGRESS}, replicas: 3, egress: [{{name: db, ip: 100.64.9.9, ports: [5432]}}]"))
        .apply()
        .says("device theirs-2");
    assert_eq!(site.kube.get("Service", "out-db")["spec"]["externalName"], service["spec"]["externalName"]);
    assert_eq!(site.kube.names("ProxyClass"), [""; 0]);

    site.declare_with_class(WEB, "metrics: {enable: true}")
        .run_read_only(&["apply", "--auto-approve", "--allow-delete"])
        .fails()
        .says("Service shop/web does not exist");
    let shop = add_backend(&site);
    assert_eq!(site.plan().changes(), [format!("replace {OUT}")]);
    site.apply().says("svc:web: web.tail1234.ts.net");
    let spec = &shop.get("Service", "out-web")["spec"];
    assert_eq!(
        (&spec["selector"], &spec["ports"][0]["targetPort"], &spec["loadBalancerClass"]),
        (&json!({"app": "web"}), &json!("http"), &json!("tailscale"))
    );

    let https = WEB.replace("ingress: [", "ingress: [{name: shop, https: {backend: 'web.shop.svc:80'}}, ");
    site.declare_with_class(&https, "metrics: {enable: true}").apply().says("svc:shop: https://shop.tail1234.ts.net");

    site.clear_log();
    site.run(&["destroy", "--auto-approve"]).succeeds();
    let deleted: Vec<_> = site
        .writes()
        .iter()
        .map(|write| format!("{} {}", write.method, write.path.rsplit('/').nth(1).unwrap()))
        .collect();
    assert_eq!(
        deleted,
        ["ingresses", "services", "proxygroups", "proxyclasses", "configmaps"].map(|of| format!("DELETE {of}"))
    );
    assert_eq!((objects(&site.kube).len(), shop.names("Service")), (0, vec!["web".to_owned()]));
    assert!(site.requests().iter().all(|request| request.service != Service::Tailscale));
}

#[test]
fn the_mode_must_suit_the_cluster() {
    let site = Site::stand_in();
    site.declare(EGRESS).run_read_only(&["apply", "--auto-approve"]).fails().says("no ProxyGroup CRD");
    site.kube.install_operator();
    site.declare("type: egress")
        .run_read_only(&["apply", "--auto-approve"])
        .fails()
        .says("add `mode: operator` or `mode: standalone`");
}

#[test]
fn a_change_of_mode_is_one_replacement() {
    let site = Site::stand_in();
    site.kube.install_operator();
    let standalone = "type: egress, mode: standalone, egress: [{name: db, ip: 100.64.9.9, ports: [5432]}]";
    site.declare(standalone).apply();
    site.declare(&standalone.replace("standalone", "operator"));
    assert_eq!(site.plan().changes(), [format!("replace {OUT}")]);
    site.apply();
    assert_tailnet(&site, &[]);
    let left = objects(&site.kube);
    assert!(!left.iter().any(|name| name.ends_with("-config") || name.starts_with("Role")), "{left:?}");

    let owner = json!({"apiVersion": "tailscale.com/v1alpha1", "kind": "ProxyGroup", "name": "out", "uid": "1", "controller": true});
    site.kube.apply("ServiceAccount", "out", json!({"metadata": {"ownerReferences": [owner]}}));
    let mut apply = site.declare(standalone).command(&["apply", "--auto-approve", "--allow-delete"]).spawn();
    apply.wait_for("waiting for ServiceAccount tailscale/out to go");
    site.kube.delete("ServiceAccount", "out");
    apply.wait().succeeds();
    site.assert_in_sync();
    assert_tailnet(&site, &["out-0", "out-1"]);
}

#[test]
fn a_group_can_go_standalone_after_the_operator_was_uninstalled() {
    let site = Site::stand_in();
    site.kube.install_operator();
    site.declare_with_class(EGRESS, "metrics: {enable: true}").apply();
    site.kube.delete("ProxyGroup", "out");
    site.kube.delete("ProxyClass", "trueup-out");
    site.sandbox.settle();
    site.kube.actors(|actors| actors.operator = None);
    for plural in ["proxygroups", "proxyclasses"] {
        site.kube.delete("CustomResourceDefinition", &format!("{plural}.tailscale.com"));
    }
    site.run_read_only(&["plan"]).fails().says("no ProxyGroup CRD");
    site.declare("type: egress, replicas: 1").apply().says("its ProxyGroup is gone already");
    assert_tailnet(&site, &["out-0"]);
}

#[test]
fn what_the_operator_refuses_is_explained() {
    let site = with_operator(Site::stand_in());
    site.declare(&format!("{EGRESS}, proxyClass: fast"))
        .run_read_only(&["apply", "--auto-approve"])
        .fails()
        .says("no proxy class `fast`");

    site.kube.actors(|actors| actors.operator = Some(Operator::RefusesClasses("bad label".into())));
    site.declare_with_class(EGRESS, "metrics: {enable: true}")
        .try_apply()
        .fails()
        .says("ProxyClass trueup-out is not ready: ProxyClassInvalid: bad label");
    assert_eq!(site.kube.names("ProxyGroup"), [""; 0]);
    site.try_apply().fails().says("bad label");
    assert_eq!(site.kube.names("ProxyGroup"), [""; 0]);

    site.kube.actors(|actors| {
        actors.operator =
            Some(Operator::RefusesGroups { reason: "ProxyGroupInvalid".into(), message: "bad tags".into() })
    });
    site.try_apply().fails().says("ProxyGroupInvalid: bad tags");
}

#[test]
fn a_silent_operator_is_neither_trusted_nor_bypassed() {
    let site = with_operator(Site::stand_in());
    site.declare(EGRESS).apply();
    site.kube.actors(|actors| actors.operator = Some(Operator::Silent));
    site.set_env("TRUEUP_TIME_SCALE", "0.002");
    site.declare(&format!("{EGRESS}, replicas: 3"))
        .try_apply()
        .fails()
        .says("operator has not reported on ProxyGroup out");

    site.run(&["destroy", "--auto-approve", "--timeout", "1s"]).fails().says("tailscale.com/finalizer");
    assert_eq!(site.kube.get("ProxyGroup", "out")["metadata"]["finalizers"], json!(["tailscale.com/finalizer"]));
    site.kube.actors(|actors| actors.operator = Some(Operator::Working));
    site.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(objects(&site.kube), [""; 0]);
}

#[test]
fn a_proxy_group_made_by_hand_is_adopted_and_only_released() {
    let site = with_operator(Site::stand_in());
    site.kube.create_namespace();
    site.kube.apply("ProxyClass", "theirs", json!({"spec": {}}));
    site.kube.apply(
        "ProxyGroup",
        "out",
        json!({"spec": {"type": "egress", "replicas": 3, "tags": ["tag:theirs"], "proxyClass": "theirs"}}),
    );
    site.manifest(NO_GROUPS);
    site.assert_in_sync();

    site.declare("type: ingress, mode: operator, onRemove: delete")
        .run_read_only(&["plan"])
        .fails()
        .says("declare it as it is");
    site.declare(&format!("{EGRESS}, replicas: 2"));
    assert_eq!(site.diff(), ["replicas 3 -> 2", r#"onRemove null -> "release""#]);
    site.apply();
    site.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(
        site.kube.get("ProxyGroup", "out")["spec"],
        json!({"type": "egress", "replicas": 2, "tags": ["tag:theirs"], "proxyClass": "theirs"})
    );
}

#[test]
fn a_group_whose_marker_is_out_of_sight_is_not_adopted() {
    let site = with_operator(Site::stand_in());
    site.declare(EGRESS).apply();
    site.manifest(&manifest("other", "edge", EGRESS, "").replace("context: prod", "context: prod, namespaces: [edge]"));
    site.run_read_only(&["plan"]).fails().says("may be another stack's");
}

#[test]
fn an_entry_that_was_once_invalid_recovers_and_moves_to_another_group() {
    let site = with_operator(Site::stand_in());
    let shop = add_backend(&site);
    site.state().tailnet.services.insert("svc:web".into(), TailnetService::default());
    site.set_env("TRUEUP_TIME_SCALE", "0.004");
    site.declare(WEB).try_apply().fails().says("error ensuring ownership of Tailscale Service svc:web");
    site.state().tailnet.services.clear();
    site.apply();

    site.manifest(&site.read("trueup.yaml").replace("name: out", "name: next"));
    site.run_read_only(&["plan", "--target", "prod/proxygroup/next"]).fails().says("offers the same Tailscale Service");
    site.apply();
    assert_eq!(shop.get("Service", "next-web")["status"]["conditions"].as_array().unwrap().len(), 1);
}

#[test]
fn a_group_of_no_replicas_can_lose_an_entry_and_be_destroyed() {
    let site = with_operator(Site::stand_in());
    let shop = add_backend(&site);
    let both = WEB.replace("ingress: [", "ingress: [{name: shop, https: {backend: 'web.shop.svc:80'}}, ");
    site.declare(&both).apply();
    site.declare(&format!("{both}, replicas: 0")).apply();
    site.declare(&format!("{WEB}, replicas: 0")).apply();
    assert_eq!((shop.names("Ingress").len(), &site.kube.get("ProxyGroup", "out")["spec"]["replicas"]), (0, &json!(0)));
    site.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(shop.names("Service"), ["web"]);
}

#[test]
fn an_image_alone_keeps_the_operators_default_class() {
    let site = with_operator(Site::stand_in());
    site.kube.create_namespace();
    site.kube.apply(
        "ProxyClass",
        "house",
        json!({"spec": {"statefulSet": {"pod": {"nodeSelector": {"pool": "edge"}}}}}),
    );
    let container = json!({"name": "operator", "env": [{"name": "PROXY_DEFAULT_CLASS", "value": "house"}]});
    site.kube.apply("Deployment", "operator", json!({"spec": {"template": {"spec": {"containers": [container]}}}}));
    site.declare(&format!("{EGRESS}, image: example.com/proxy:7")).apply();
    let pod = &site.kube.get("ProxyClass", "trueup-out")["spec"]["statefulSet"]["pod"];
    assert_eq!(
        (&pod["nodeSelector"]["pool"], &pod["tailscaleContainer"]["image"]),
        (&json!("edge"), &json!("example.com/proxy:7"))
    );
}

#[test]
fn an_image_that_cannot_be_pulled_fails_the_apply_and_can_be_taken_back() {
    let site = with_operator(Site::stand_in());
    let good = format!("{EGRESS}, image: example.com/proxy:7");
    site.declare(&good).apply();
    site.kube.actors(|actors| {
        actors.pod_failure = Some(PodFailure::ImagePull);
        actors.failing_image = Some("typo".into());
        actors.hold_operator_pods = true;
    });
    let mut apply = site.declare(&good.replace("proxy", "typo")).command(&["apply", "--auto-approve"]).spawn();
    apply.wait_for("has not passed ProxyClass trueup-out on to the pods");
    site.kube.actors(|actors| actors.hold_operator_pods = false);
    apply.wait().fails().says("pod out-1 cannot start: ImagePullBackOff");
    assert_unhealthy(&site, "ImagePullBackOff");
    site.declare(&good).apply();
}

#[test]
fn without_sight_of_the_operators_pods_only_a_change_that_restarts_them_is_refused() {
    let site = with_operator(Site::stand_in());
    site.before(|request, _| match request.path.ends_with("/pods") {
        true => Verdict::Reply(Reply::empty(403)),
        false => Verdict::Proceed,
    });
    site.declare_with_class(EGRESS, "metrics: {enable: true}").apply();
    site.declare_with_class(&format!("{EGRESS}, replicas: 3"), "metrics: {enable: true}").apply();
    site.declare(&format!("{EGRESS}, image: example.com/proxy:7"))
        .run_read_only(&["plan"])
        .fails()
        .says("grant `list` on pods");
}

#[test]
fn tags_change_only_where_the_devices_get_them() {
    let site = with_operator(Site::stand_in());
    let declare = |fields: &str| site.declare(&format!("{EGRESS}, {fields}"));
    declare("").apply();
    declare("tags: ['tag:k8s']").apply();
    declare("tags: ['tag:new']").run_read_only(&["plan"]).fails().says("they would keep tag:k8s");
    site.kube.patch("ProxyGroup", "out", json!({"spec": {"tags": ["tag:new"]}}));
    site.apply();
    site.kube.patch("ProxyGroup", "out", json!({"spec": {"tags": ["tag:edited"]}}));
    site.apply();
    declare("").run_read_only(&["plan"]).fails().says("they would keep tag:new");
    declare("replicas: 0").apply();
    declare("tags: ['tag:last']").apply();
}

#[test]
fn a_group_joins_the_tailnet_that_it_names_and_stays_there() {
    let site = with_operator(Site::stand_in());
    site.declare("type: egress, tailnet: lab")
        .run(&["validate"])
        .fails()
        .says("remove `tailnet`, or use `mode: operator`");
    site.declare(&format!("{EGRESS}, tailnet: lab")).run_read_only(&["plan"]).fails().says("no Tailnet `lab`");
    for name in ["lab", "other"] {
        site.kube.apply("Tailnet", name, json!({"spec": {}}));
    }
    site.apply();
    assert_eq!(site.kube.get("ProxyGroup", "out")["spec"]["tailnet"], "lab");
    site.run(&["export", "--stack", "net"]).succeeds().stdout_has("tailnet: lab");
    for fields in [format!("{EGRESS}, tailnet: other"), EGRESS.to_owned()] {
        site.declare(&fields).run_read_only(&["plan"]).fails().says("cannot move to another tailnet");
    }
}
