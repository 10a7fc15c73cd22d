//! A ProxyGroup that was made by hand, and the Services and Ingresses of others that use a group.

use serde_json::json;

use super::operator::{add_backend, with_operator};
use super::*;

const INGRESS: &str = "type: ingress, mode: operator";
const WEB: &str = "ingress: [{name: web, ports: [{port: 80, backend: 'web.shop.svc:80'}]}]";

/// Makes the ProxyGroup `out` with a class of its own, and returns its spec.
fn make_by_hand(site: &Site) -> Value {
    site.kube.apply(
        "ProxyClass",
        "theirs",
        json!({"spec": {"statefulSet": {"pod": {"nodeSelector": {"pool": "edge"}}}}}),
    );
    let spec = json!({"type": "ingress", "replicas": 3, "tags": ["tag:theirs"], "proxyClass": "theirs"});
    site.kube.apply("ProxyGroup", "out", json!({"spec": spec}));
    spec
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn what_the_manifest_leaves_out_or_drops_is_as_the_live_group_had_it() {
    let site = Site::on(|world| world.private_kube("prod"));
    let site = with_operator(site);
    let (shop, spec) = (add_backend(&site), make_by_hand(&site));
    site.declare(&format!("{INGRESS}, {WEB}, replicas: 1, image: example.com/proxy:7"));
    assert!(
        site.diff().contains(&r#"image null -> "example.com/proxy:7" (in a copy of its ProxyClass theirs)"#.to_owned())
    );
    site.apply();
    let pod = || site.kube.get("ProxyClass", "trueup-out")["spec"]["statefulSet"]["pod"].clone();
    assert_eq!(
        (&pod()["nodeSelector"]["pool"], &pod()["tailscaleContainer"]["image"]),
        (&json!("edge"), &json!("example.com/proxy:7"))
    );
    assert_eq!(shop.get("Service", "out-web")["metadata"]["annotations"]["tailscale.com/tags"], "tag:theirs");

    site.kube.patch(
        "ProxyClass",
        "theirs",
        json!({"spec": {"statefulSet": {"pod": {"nodeSelector": {"pool": "core"}}}}}),
    );
    site.apply();
    assert_eq!(pod()["nodeSelector"]["pool"], "core");

    site.declare(&format!("{INGRESS}, {WEB}"))
        .apply()
        .says(r#"proxyClass returns to "theirs""#)
        .says("replicas returns to 3");
    assert_eq!(
        (site.kube.get("ProxyGroup", "out")["spec"].clone(), site.kube.names("ProxyClass")),
        (spec, vec!["theirs".to_owned()])
    );
}

#[test]
fn the_class_that_a_group_had_is_kept_wherever_its_adoption_is_cut_off() {
    let prepare = || {
        let site = with_operator(Site::stand_in());
        make_by_hand(&site);
        site.declare(&format!("{INGRESS}, image: example.com/proxy:7"));
        site.world
    };
    sweep(prepare, &["apply", "--auto-approve"], |world| {
        world.manifest(&manifest("net", "tailscale", INGRESS, ""));
        world.apply();
        assert_eq!(world.cluster("prod").get("ProxyGroup", "out")["spec"]["proxyClass"], "theirs");
    });
}

#[test]
fn a_service_or_an_ingress_that_was_written_by_hand_keeps_its_group_and_its_name() {
    let site = with_operator(Site::stand_in());
    let shop = add_backend(&site);
    site.declare(INGRESS).apply();
    let metadata = json!({"annotations": {"tailscale.com/proxy-group": "out"}});
    let service = json!({"type": "LoadBalancer", "loadBalancerClass": "tailscale", "ports": [{"port": 80}]});
    shop.apply("Service", "api", json!({"metadata": metadata, "spec": service}));
    shop.apply(
        "Ingress",
        "site",
        json!({"metadata": metadata, "spec": {"ingressClassName": "tailscale", "tls": [{"hosts": ["web"]}]}}),
    );

    let both = "Service shop/api, Ingress shop/site";
    site.assert_in_sync();
    site.run_read_only(&["status", "-o", "json"]).succeeds().says(&format!("also used by {both}"));
    site.run_read_only(&["export", "--stack", "net"]).succeeds().says(both);
    site.run_read_only(&["destroy", "--auto-approve"]).fails().says(both);
    site.declare("type: egress, mode: operator").run_read_only(&["plan"]).fails().says(both);
    for (name, rival) in [("web", "Ingress shop/site"), ("shop-api", "Service shop/api")] {
        site.declare(&format!("{INGRESS}, {}", WEB.replace("name: web", &format!("name: {name}"))));
        site.run_read_only(&["plan"]).fails().says(&format!("{rival} offers the same Tailscale Service"));
    }

    shop.delete("Service", "api");
    shop.delete("Ingress", "site");
    site.declare(&format!("{INGRESS}, {WEB}")).apply();
    site.run(&["destroy", "--auto-approve"]).succeeds();
}
