//! `trueup status`.

use insta::assert_snapshot;
use trueup::sandbox::aws::Issue;

use super::{AD_HOC, AKS};
use crate::pipeline::terminal::at_terminal;
use crate::pipeline::{declare, deny_eks, two_clouds};
use crate::support::*;

/// One add-on each that is in sync, drifted, missing, and foreign and unwell.
fn mixed() -> World {
    let world = two_clouds();
    let entries = |more: &str| {
        let addons = format!("{{name: coredns, version: latest}}, {{name: eks-pod-identity-agent}}{more}");
        declare(&world, &format!("eksAddons: [{addons}]\naksTags: [{{tags: {{team: core}}}}]"));
    };
    entries("");
    world.apply();
    entries(", {name: kube-proxy}");
    world.edit_addon("us", "coredns", |addon| addon.version = "v1.11.3-eksbuild.1".into());
    world.install_addon("us", "vpc-cni", "v1.19.2-eksbuild.1");
    world.edit_addon("us", "vpc-cni", |addon| {
        addon.status = "DEGRADED".into();
        addon.issues = vec![Issue::new("InsufficientNumberOfReplicas", "The add-on does not have enough replicas.")];
    });
    world
}

#[test]
#[expect(clippy::too_many_lines, reason = "it is two snapshots")]
fn it_shows_the_unhealthy_first_and_ends_with_counts() {
    let world = mixed();
    assert_snapshot!(world.run_read_only(&["status"]).snapshot(), @r"
    exit code: 0
    --- stdout
    Unhealthy
    ADDRESS           VERSION             HEALTH    STATE
    us/addon/vpc-cni  v1.19.2-eksbuild.1  DEGRADED  no owner
        InsufficientNumberOfReplicas: The add-on does not have enough replicas.
    For more: trueup describe us/addon/vpc-cni

    ADDRESS                          VERSION             HEALTH     STATE
    eu/tags                          1.32.7              Succeeded  in sync
        tags: 2, of which 1 owned
    eu/tags/system                   1.32.7              Succeeded  no owner
        tags: 1, of which 0 owned
    us/addon/coredns                 v1.11.3-eksbuild.1  ACTIVE     to update
    us/addon/eks-pod-identity-agent  v1.3.4-eksbuild.1   ACTIVE     in sync
    us/addon/kube-proxy              -                   absent     to create

    Live: 2 aksTags, 3 eksAddons.
    Kubernetes: 1.32.
    Stack platform: 2 in sync, 2 out of sync.
    1 unhealthy, 4 healthy.
    --- stderr
    ");
    assert_snapshot!(world.run(&["status", "--target", "*/addon/coredns", "-o", "json"]).snapshot(), @r#"
    exit code: 0
    --- stdout
    {
      "checks": [],
      "counts": {
        "eksAddons": 1
      },
      "errors": [],
      "formatVersion": 1,
      "resources": [
        {
          "action": "update",
          "address": "us/addon/coredns",
          "details": [],
          "facts": {},
          "health": "ACTIVE",
          "healthy": true,
          "inSync": false,
          "kind": "eksAddons",
          "kubernetes": "1.32",
          "owners": [
            "platform"
          ],
          "version": "v1.11.3-eksbuild.1"
        }
      ],
      "rollouts": [],
      "stack": "platform",
      "unhealthy": 0,
      "warnings": []
    }
    --- stderr
    "#);
    world
        .run(&["status", "-o", "markdown"])
        .succeeds()
        .stdout_has("1 unhealthy")
        .stdout_has("| us/addon/coredns | v1.11.3-eksbuild.1 | ACTIVE | to update |");
}

#[test]
fn the_unhealthy_can_be_shown_alone_and_decide_the_exit_code() {
    let world = mixed();
    let output = world.run(&["status", "--unhealthy", "--detailed-exitcode"]).exits(2);
    output.stdout_has("us/addon/vpc-cni").stdout_has("1 unhealthy").never_says("coredns");
    let result = world.run(&["status", "--unhealthy", "-o", "json"]).succeeds().json();
    assert_eq!((result["resources"].as_array().unwrap().len(), &result["unhealthy"]), (1, &1.into()));
    world.run(&["status", "--detailed-exitcode", "--exclude", "us/addon/vpc-cni"]).succeeds();
    declare(&world, "eksAddons: [{name: vpc-cni, allowDegraded: true}]");
    world.run(&["status", "--detailed-exitcode"]).succeeds().stdout_has("0 unhealthy");
}

#[test]
fn it_fits_the_terminal() {
    let output = at_terminal(mixed().command(&["status", "--color", "never"]), 50, "").succeeds();
    assert!(output.stdout.lines().all(|line| line.chars().count() <= 50), "{output}");
    output.says("us/addon/eks-pod-identity-agent").says("v1.11.3-eksbuild.1");
}

#[test]
fn it_shows_what_is_live_with_no_kind_in_the_manifest_or_no_manifest() {
    let world = mixed();
    declare(&world, "");
    let live = world.run_read_only(&["status"]).succeeds().stdout_has("Live: 2 aksTags, 3 eksAddons.");
    let live = live.stdout_has("owner: platform").never_says("to delete");
    world.manifest("not: [a manifest");
    assert_eq!(world.run_read_only(&[&["status"][..], &AD_HOC].concat()).succeeds().stdout, live.stdout);
    world.run(&[&["status", "--eks", "us", "--aks", AKS][..], &AD_HOC].concat()).succeeds().stdout_has("3 eksAddons");
    World::new().run(&["status"]).fails().stderr_has("--eks NAME --region REGION");
    world.run(&["status", "--eks", "nowhere", "--region", REGION]).fails().stderr_has("nowhere");
}

#[test]
fn an_unreadable_cluster_is_an_error_beside_the_rest() {
    let world = mixed();
    deny_eks(&world, "not yours");
    let output = world.run(&["status"]).fails().stdout_has("eu/tags").stdout_has("Incomplete: 1 error.");
    output.stderr_has("not yours").never_says("absent");
}

#[test]
fn many_clusters_are_named_by_their_labels_beside_their_kubernetes_version() {
    let world = World::new();
    let cluster = |number: usize| {
        world.eks(&format!("c{number}"));
        format!(
            "{{name: c{number}, eks: {{region: {REGION}}}, labels: {{env: {}}}}}",
            if number < 3 { "dev" } else { "prod" }
        )
    };
    let clusters = (0..24).map(cluster).collect::<Vec<_>>().join(", ");
    let addons = "{name: coredns, version: default}, {name: coredns, selector: {env: dev}, version: latest}";
    world.manifest(&format!("stack: s\nclusters: [{clusters}]\neksAddons: [{addons}]"));
    world.apply();
    world.run_read_only(&["status"]).stdout_has("env=prod").stdout_has("1.32").never_says("others");
}
