//! List selectors, `waves`, cluster patterns, `except`, and `paused` on an entry.

use serde_json::json;

use super::*;

#[test]
fn waves_are_label_sets_in_order_and_then_a_size_for_the_rest() {
    let mut fleet = Fleet::of(&["dev"]);
    for name in ["p1", "p2", "p3"] {
        fleet.add(name, "labels: {env: prod}");
    }
    for name in ["s1", "s2", "s3"] {
        fleet.add(name, "labels: {env: staging}");
    }
    fleet.add("z", "labels: {env: prod, canary: true}").place(
        "selector: {env: [prod, staging]}, waves: [{env: staging}, {canary: true}, 25%], rollout: {minSuccessTime: 10m}",
    );
    let choice = choice(&fleet);
    assert_eq!(choice["groups"], json!([["s1", "s2", "s3"], ["z"], ["p1", "p2"], ["p3"]]));
    assert_eq!(choice["groupNames"], json!(["env=staging", "canary=true", "", ""]));
    let waves = fleet.plan().json()["waves"].clone();
    assert_eq!([&waves[0]["soakSeconds"], &waves[1]["soakSeconds"]], [0, 600]);
}

#[test]
fn a_group_whose_clusters_an_earlier_one_has_taken_is_pointed_out() {
    let mut fleet = Fleet::of(&[]);
    fleet.add("a", "labels: {env: prod}").add("z", "labels: {env: prod, canary: true}");
    fleet.place("waves: [{env: prod}, {canary: true}]").plan().stdout_has("list the narrower one first");
}

#[test]
fn patterns_and_except_aim_an_entry_and_a_name_beats_a_pattern() {
    let mut fleet = Fleet::of(&["prod-a", "prod-b", "prod-legacy"]);
    fleet.add("dev", "labels: {env: dev}").add_aks("prod-azure", "").declare(&format!(
        "
        eksAddons:
        - {{name: coredns, clusters: ['prod-*'], except: [prod-legacy], version: {NEW}}}
        - {{name: coredns, clusters: [prod-b], version: {OLD}}}
        - {{name: vpc-cni, placement: main, except: ['prod-*']}}
        - {{name: kube-proxy, selector: {{env: [dev, test]}}}}
        "
    ));
    let created = ["dev/addon/kube-proxy", "dev/addon/vpc-cni", "prod-a/addon/coredns", "prod-b/addon/coredns"];
    assert_eq!(fleet.plan().changes(), created.map(|address| format!("create {address}")));
    fleet.apply();
    assert_eq!([version_on(&fleet, "prod-a"), version_on(&fleet, "prod-b")], [NEW, OLD]);
}

#[test]
fn slips_in_the_short_form_are_errors() {
    let mut fleet = Fleet::of(&["prod"]);
    fleet.add_aks("azure", "").place("selector: {a: b}, predicates: [], waves: [2, {}, 0%]").declare(
        "eksAddons: [{name: coredns, clusters: ['prd-*', 'az*', 'p[']}, {name: vpc-cni, except: [prud, 'x-*']}]",
    );
    let mut output = fleet.run(&["validate"]).fails();
    for message in [
        "`selector` is the short form of `predicates`",
        "`waves` takes one, after the labels",
        "a wave needs a label",
        "a wave's size must be 1 or more",
        "`prd-*` matches no cluster",
        "`az*` matches no cluster that can hold `eksAddons`",
        "`p[` is no valid pattern",
        "`prud` in `except` matches no cluster",
        "`x-*` in `except` matches no cluster",
    ] {
        output = output.stderr_has(message);
    }
}

#[test]
fn a_paused_entry_is_reported_and_neither_changed_nor_removed() {
    let mut fleet = Fleet::of(&["a", "b", "c"]);
    fleet.settle().set("c", "taints: [{key: leaving, effect: NoSelect}]").declare(&format!(
        "
        eksAddons:
        - {{name: coredns, placement: main, version: {NEW}, paused: incident 42}}
        - {{name: coredns, clusters: [b], paused: false}}
        "
    ));
    let plan = fleet.plan().stdout_has("a/addon/coredns: it is paused (incident 42), and is left without its update");
    assert_eq!(plan.changes(), ["update b/addon/coredns"]);
    fleet.apply();
    fleet.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!([version_on(&fleet, "a"), version_on(&fleet, "c")], [OLD, OLD]);
    assert!(fleet.addon("b", "coredns").is_none());
}

#[test]
fn the_page_on_fleets_opens_with_a_manifest_that_plans() {
    let page = include_str!("../../../docs/fleets.md");
    let outputs = World::new().follow(page.split_once("\n## ").unwrap().0);
    outputs[1].clone().stdout_has("6 to create").never_says("is closed");
}
