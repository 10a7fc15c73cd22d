//! Only the group's own tailnet, and only Tailscale itself, can say that a device is gone.

use trueup::sandbox::tailscale::Tailnet;
use trueup::sandbox::{Reply, Service, Verdict};

use super::*;

/// Makes the credentials lead to a tailnet that has one device of somebody else's.
pub fn switch_tailnet(world: &World) {
    let mut other = Tailnet { dns_name: "other.ts.net".into(), ..Tailnet::default() };
    other.add_device("laptop", Vec::new());
    world.state().tailnet = other;
}

#[test]
fn another_tailnets_credentials_write_nothing_also_with_no_replicas() {
    for replicas in [1, 0] {
        let site = Site::stand_in();
        site.state().tailnet.add_device("db", Vec::new());
        let entries = "ingress: [{name: web, ports: [{port: 80, backend: 'web.example.com:80'}]}]";
        site.declare(&format!("type: ingress, replicas: {replicas}, {entries}")).apply();
        switch_tailnet(&site);
        for command in ["apply", "destroy"] {
            let output = site.run_read_only(&[command, "--auto-approve"]).fails();
            output.says("is in the tailnet tail1234.ts.net, and the Tailscale credentials are for other.ts.net");
        }
    }
}

#[test]
fn a_renamed_tailnet_is_known_by_the_groups_devices() {
    let site = Site::stand_in();
    site.declare("type: egress, replicas: 1").apply();
    site.kube.delete("StatefulSet", "out");
    site.sandbox.settle();
    site.state().tailnet.devices.values_mut().for_each(|device| device.name = "out-0.renamed.ts.net".into());
    site.apply();
    assert_eq!(site.kube.get("ConfigMap", "trueup-proxygroup-out")["data"]["tailnet"], "renamed.ts.net");
}

#[test]
fn a_gateways_404_is_no_deleted_device() {
    let site = Site::stand_in();
    site.declare("type: egress, replicas: 1").apply();
    site.before(|request, _| match request.path.contains("/device/") {
        true => Verdict::Reply(Reply::error(Service::Tailscale, 404, "", "Not Found")),
        false => Verdict::Proceed,
    });
    site.run_read_only(&["apply", "--auto-approve"]).fails().says("HTTP 404, but the tailnet lists it");
    site.run(&["destroy", "--auto-approve"]).fails().says("HTTP 404, but the tailnet lists it");
    assert_eq!(site.kube.names("Secret"), ["out-0", "out-0-config"]);
}

#[test]
fn a_retired_cluster_that_is_gone_says_where_it_was_sought_and_what_it_leaves() {
    let world = World::new();
    world.eks("prod");
    let manifest = "stack: net\nclusters: [{name: prod, eks: {region: us-east-1}, kube: cloud}]\n\
        proxyGroups: [{name: in, type: ingress, replicas: 0, ingress: [{name: web, ports: [{port: 80, backend: 'web.example.com:80'}]}]}]";
    world.manifest(manifest);
    world.apply();
    world.manifest(&manifest.replace("us-east-1}", "us-west-2}, retired: true"));
    let warnings = world.plan().json()["warnings"].to_string();
    assert!(warnings.contains("EKS has no cluster prod in us-west-2"), "{warnings}");
    assert!(
        warnings.contains("in the tailnet the devices") && warnings.contains("their place in svc:web"),
        "{warnings}"
    );
}
