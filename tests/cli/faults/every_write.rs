//! One run that creates, updates and deletes every kind, cut off at each of its writes.

use serde_json::{Value, json};

use crate::support::*;

const CLUSTERS: &str = "
stack: platform
clusters:
  - {name: us, eks: {region: us-east-1}, kube: {context: us}}
  - {name: eu, aks: {subscription: 00000000-0000-0000-0000-000000000000, resourceGroup: platform}}
  - {name: leaving, aks: {subscription: 00000000-0000-0000-0000-000000000000, resourceGroup: platform}}
x-group: &group {replicas: 1, type: egress}
x-set: &set {namespace: runners, githubConfigUrl: 'https://github.com/acme', githubConfigSecret: github}
";
const BEFORE: &str = "
eksAddons:
  - {name: coredns, version: v1.11.3-eksbuild.1, tags: {old: x}, configurationValues: {replicaCount: 2}}
  - {name: metrics-server}
aksTags: [{tags: {old: x}}]
proxyGroups: [{name: changing, <<: *group}, {name: leaving, <<: *group}]
runnerScaleSets: [{name: changing, <<: *set, maxRunners: 1}, {name: leaving, <<: *set}]
";
const AFTER: &str = "
eksAddons:
  - {name: coredns, version: v1.11.4-eksbuild.10, tags: {new: x}, configurationValues: {nodeSelector: {new: x}}}
  - {name: kube-proxy}
aksTags: [{clusters: [eu], tags: {new: x}, pools: {system: {new: x}}}]
proxyGroups: [{name: changing, <<: *group, replicas: 2}, {name: new, <<: *group}]
runnerScaleSets: [{name: changing, <<: *set, maxRunners: 2}, {name: new, <<: *set}]
";
const ANNOTATED: [(&str, &str, &str); 4] = [
    ("tailscale", "StatefulSet", "changing"),
    ("tailscale", "Secret", "changing-0-config"),
    ("tailscale", "Role", "changing"),
    ("runners", "AutoscalingRunnerSet", "changing"),
];

/// [`BEFORE`] is applied, others have added to it, and the manifest says [`AFTER`].
pub fn before_the_change() -> World {
    let world = World::new();
    world.set_env("TRUEUP_TIME_SCALE", "0.005");
    let kube = world.eks("us").within("runners");
    world.aks("eu", &[]);
    world.aks("leaving", &[]);
    kube.install_runner_controller("0.14.2");
    kube.create_namespace();
    kube.apply("Secret", "github", json!({"stringData": {"github_token": "existing"}}));
    world.manifest(&format!("{CLUSTERS}{BEFORE}"));
    world.apply();

    world.install_addon("us", "aws-guardduty-agent", "v1.8.1-eksbuild.2");
    world.edit_addon("us", "coredns", |addon| {
        addon.tags.insert("foreign".into(), "x".into());
        addon.configuration = Some(json!({"replicaCount": 2, "podLabels": {"foreign": "x"}}).to_string());
    });
    world.tag_aks("eu", &[("foreign", "x")]);
    world.tag_aks("leaving", &[("foreign", "x")]);
    world.state().azure.cluster("eu").pool("system").tag("foreign", "x");
    for (namespace, kind, name) in ANNOTATED {
        kube.within(namespace).patch(kind, name, json!({"metadata": {"annotations": {"foreign": "x"}}}));
    }
    world.manifest(&format!("{CLUSTERS}{AFTER}"));
    world
}

pub fn check(world: &World) {
    let keys = |tags: trueup::sandbox::Tags| {
        tags.into_keys().filter(|key| !key.starts_with("trueup-platform.")).collect::<Vec<_>>()
    };
    let coredns = world.addon("us", "coredns").unwrap();
    let configuration: Value = serde_json::from_str(&coredns.configuration.unwrap()).unwrap();
    assert_eq!(configuration, json!({"nodeSelector": {"new": "x"}, "podLabels": {"foreign": "x"}}));
    assert_eq!(keys(coredns.tags), ["foreign", "new", "trueup-platform"]);
    let addons: Vec<_> = world.state().aws.cluster("us").addons.keys().cloned().collect();
    assert_eq!(addons, ["aws-guardduty-agent", "coredns", "kube-proxy"]);

    let aks = world.aks_cluster("eu");
    assert_eq!(keys(aks.resource.tags), ["created-by", "foreign", "new", "trueup-platform"]);
    assert_eq!(keys(aks.pools["system"].tags.clone()), ["foreign", "new", "pool-owner", "trueup-platform"]);
    assert_eq!(keys(world.aks_cluster("leaving").resource.tags), ["created-by", "foreign"]);

    let tailnet = world.tailnet();
    assert_eq!(tailnet.hostnames(), ["changing-0", "changing-1", "new-0"]);
    assert!(tailnet.live_keys().is_empty(), "{:?}", tailnet.live_keys());
    let mut calls: Vec<_> =
        world.state().registrations.iter().map(|call| (call.name.clone(), call.registered)).collect();
    calls.sort();
    assert_eq!(json!(calls), json!([["changing", true], ["leaving", false], ["leaving", true], ["new", true]]));

    let kube = world.cluster("us");
    for (namespace, kind, name) in ANNOTATED {
        assert_eq!(kube.within(namespace).get(kind, name)["metadata"]["annotations"]["foreign"], "x", "{kind} {name}");
    }
    for namespace in ["tailscale", "runners"] {
        for kind in
            ["AutoscalingRunnerSet", "ConfigMap", "Role", "RoleBinding", "Secret", "ServiceAccount", "StatefulSet"]
        {
            let names = kube.within(namespace).names(kind);
            assert!(names.iter().all(|name| !name.contains("leaving")), "{kind}: {names:?}");
        }
    }
}

fn applied_with(fault: Fault) {
    sweep_with(&[fault], &before_the_change(), &["apply", "--auto-approve", "--allow-delete"], check);
}

fn saved_and_applied_with(fault: Fault) {
    let world = before_the_change();
    world.run(&["plan", "--out", "saved.json"]).succeeds();
    sweep_with(&[fault], &world, &["apply", "saved.json"], check);
}

/// The sweeps are long, so they run side by side. A quick run has only the first.
fn with_each_fault(faults: [Fault; 3], sweep: fn(Fault)) {
    std::thread::scope(|scope| {
        for &fault in few_or_all(&faults[..1], &faults[..]) {
            scope.spawn(move || sweep(fault));
        }
    });
}

#[test]
fn the_run_creates_updates_and_deletes_every_kind() {
    assert_eq!(
        before_the_change().plan().changes(),
        [
            "create us/addon/kube-proxy",
            "create us/proxygroup/new",
            "create us/runners/new",
            "delete leaving/tags",
            "delete us/addon/metrics-server",
            "delete us/proxygroup/leaving",
            "delete us/runners/leaving",
            "update eu/tags",
            "update eu/tags/system",
            "update us/addon/coredns",
            "update us/proxygroup/changing",
            "update us/runners/changing",
        ]
    );
}

#[test]
fn an_apply_converges_after_a_fault_at_any_write() {
    with_each_fault([Fault::KillBefore, Fault::KillAfter, Fault::DropReply], applied_with);
}

#[test]
fn a_saved_plan_converges_after_a_fault_at_any_write() {
    with_each_fault([Fault::DropReply, Fault::KillBefore, Fault::KillAfter], saved_and_applied_with);
}
