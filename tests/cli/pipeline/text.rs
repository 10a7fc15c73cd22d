//! The plan as people read it.

use insta::assert_snapshot;

use super::terminal::at_terminal;
use super::{declare, deny_eks, many_clusters, two_clouds};
use crate::support::*;

#[test]
fn one_change_on_many_clusters_is_printed_once_with_its_waves() {
    let world = World::new();
    let clusters = many_clusters(&world, 8);
    let manifest = |version: &str| {
        let canary = "{groupName: canary, groupClusterSelector: {labelSelector: {matchLabels: {canary: 'true'}}}}";
        let placement = format!("{{name: all, decisionStrategy: {{groupStrategy: {{decisionGroups: [{canary}]}}}}}}");
        let addons =
            format!("{{name: coredns, placement: all, version: {version}}}, {{name: vpc-cni, clusters: [c-2]}}");
        world.manifest(&format!("{clusters}placements: [{placement}]\neksAddons: [{addons}]"));
    };
    manifest("v1.11.3-eksbuild.1");
    world.apply();
    manifest("latest");
    assert_snapshot!(world.run(&["plan"]).snapshot(), @r"
    exit code: 0
    --- stdout
      ~ addon/coredns on 8 clusters
          ~ version  v1.11.3-eksbuild.1 -> v1.11.4-eksbuild.10
          wave 1 (canary)  c-1
          wave 2           7 clusters: c-2, c-3, c-4, … (-v lists all)

    Read AWS account 111122223333.
    Plan for eksAddons: 0 to create, 8 to update, 0 to delete. 1 in sync.
    --- stderr
    ");
    world.run(&["plan", "-v"]).stdout_has("7 clusters: c-2, c-3, c-4, c-5, c-6, c-7, c-8\n");
}

#[test]
fn each_action_has_its_own_sign() {
    let world = two_clouds();
    world.install_addon("us", "kube-proxy", "v1.32.0-eksbuild.2");
    declare(
        &world,
        "eksAddons: [{name: kube-proxy}, {name: metrics-server}]\naksTags: [{tags: {env: dev, legacy-owner: ops}}]",
    );
    world.apply();
    world.install_addon("us", "vpc-cni", "v1.19.2-eksbuild.1");
    declare(
        &world,
        "
        eksAddons: [{name: vpc-cni}, {name: coredns, configurationValues: {replicaCount: 3}}]
        aksTags: [{tags: {env: prod, cost-center: 0042}}]",
    );
    assert_snapshot!(world.run(&["plan"]).snapshot(), @r#"
    exit code: 0
    --- stdout
      + addon/coredns on us
          + version                           v1.11.4-eksbuild.2
          + configurationValues.replicaCount  3
      > adopt addon/vpc-cni on us
          (exists already and is taken over; if another tool manages it, make that tool let go first)
          (onRemove is release)
      ~ tags on eu
          + cost-center   "0042"
          ~ env           "dev" -> "prod"
          - legacy-owner  "ops"
          (tags that others set are kept)
      < release addon/kube-proxy on us
          (only the marker goes; the add-on stays as it is)
      - delete addon/metrics-server on us
          - version  v0.7.2-eksbuild.1
          (its software is removed from the cluster)
          ! loss: it is deleted

    warning: us/addon/vpc-cni: it needs IAM permissions and has no role; add `role`, unless the nodes' role is meant to give them
    Read AWS account 111122223333; Azure subscription 00000000-0000-0000-0000-000000000000.
    Plan for eksAddons, aksTags: 1 to create, 1 to update, 1 to delete, 1 to adopt, 1 to release. 1 loss. 0 in sync.
    --- stderr
    "#);
}

#[test]
fn one_error_on_many_clusters_is_printed_once() {
    let world = World::new();
    world.manifest(&(many_clusters(&world, 6) + "eksAddons: []"));
    deny_eks(&world, "not yours");
    let output = world.run(&["plan"]).fails().stderr_has("6 clusters: c-1, c-2, c-3, …");
    assert_eq!(output.stderr.lines().count(), 1, "{output}");
    assert_eq!(world.run(&["plan", "-o", "json"]).json()["errors"].as_array().unwrap().len(), 6);
}

#[test]
fn at_a_terminal_long_lines_break_between_words_and_never_inside_a_value() {
    let world = World::new();
    let entry = "{name: coredns, configurationValues: {podAnnotations: {note: 'two  spaces stay'}}}";
    world.manifest(&format!("{}eksAddons: [{entry}]", many_clusters(&world, 6)));
    let apply = world.command(&["apply", "--auto-approve", "-q", "--color", "never"]);
    assert_snapshot!(at_terminal(apply, 50, "").succeeds().stdout, @r#"
      + addon/coredns on 6 clusters: c-1, c-2, c-3, …
          (-v lists all)
          + version
              v1.11.4-eksbuild.2
          + configurationValues.podAnnotations.note
              "two  spaces stay"

    Read AWS account 111122223333.
    Plan for eksAddons: 6 to create, 0 to update, 0 to
        delete. 0 in sync.

    Done:
      create addon/coredns on 6 clusters: c-1, c-2,
          c-3, … (-v lists all)
    Apply complete: 6 done.
    "#);
    world.assert_in_sync();
}

#[test]
fn colour_is_for_terminals_unless_told_otherwise() {
    let world = two_clouds();
    let plan = |options: &[&str]| world.command(&[&["plan"], options].concat());
    let green_plus = "\x1b[32m+";
    plan(&[]).run().never_says("\x1b");
    plan(&["--color", "always"]).env("NO_COLOR", "1").run().stdout_has(green_plus);
    at_terminal(plan(&[]), 80, "").stdout_has(green_plus);
    at_terminal(plan(&[]).env("NO_COLOR", "1"), 80, "").says("1 to create").never_says("\x1b");
    at_terminal(plan(&["--color", "never"]), 80, "").says("1 to create").never_says("\x1b");
    for format in ["json", "markdown"] {
        plan(&["--color", "always", "-o", format]).run().succeeds().never_says("\x1b");
    }
}
