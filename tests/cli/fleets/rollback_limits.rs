//! Which change a rollback picks, and what it must not do on the way.

use serde_json::json;

use super::*;

const ROLLBACK: [&str; 3] = ["rollback", "*", "--auto-approve"];

fn coredns(fleet: &mut Fleet, fields: &str) {
    fleet.declare(&format!("eksAddons: [{{name: coredns, placement: main, {fields}}}]")).settle();
}

#[test]
fn it_does_not_bring_back_what_a_revert_has_taken_away() {
    let mut fleet = Fleet::of(&["a"]);
    fleet.settle().want(NEW).settle().want(OLD).settle();
    fleet.run_read_only(&ROLLBACK).fails().stderr_has(&format!("would go back to version {NEW}"));
}

#[test]
fn a_cluster_that_has_joined_since_is_no_newer_change() {
    let mut fleet = Fleet::of(&["a"]);
    fleet.settle().want(NEW).settle().add("new", "").settle();
    fleet.run(&ROLLBACK).fails().stderr_has("new/addon/coredns: its last change created it");
    assert_eq!([version_on(&fleet, "a"), version_on(&fleet, "new")], [OLD, NEW]);
}

#[test]
fn a_damaged_marker_is_reported_and_the_rest_goes_back() {
    let mut fleet = Fleet::of(&["a", "b"]);
    fleet.settle().want(NEW).settle();
    fleet.edit_addon("a", "coredns", |addon| drop(addon.tags.insert("trueup-platform".into(), "v3 garbage".into())));
    fleet.run(&ROLLBACK).fails().stderr_has("a/addon/coredns: its ownership marker is damaged");
    assert_eq!(version_on(&fleet, "b"), OLD);
}

#[test]
fn what_it_gives_back_to_others_is_theirs_again() {
    let mut fleet = Fleet::of(&["a"]);
    fleet.settle().edit_addon("a", "coredns", |addon| {
        addon.configuration = r#"{"replicaCount": 5}"#.to_owned().into();
        addon.tags.insert("team".into(), "theirs".into());
    });
    fleet.add_aks("b", "");
    let declare = |fleet: &mut Fleet, of_addon: &str, of_cluster: &str| {
        fleet.declare(&format!(
            "eksAddons: [{{name: coredns, {of_addon}}}]\naksTags: [{{tags: {{a: b, {of_cluster}}}}}]"
        ));
    };
    declare(&mut fleet, "", "");
    fleet.settle();
    declare(
        &mut fleet,
        "configurationValues: {replicaCount: null}, tags: {team: null}",
        "by: {renamedFrom: created-by}",
    );
    fleet.apply();
    fleet.run(&[&ROLLBACK[..], &["--allow-delete"]].concat()).succeeds();
    declare(&mut fleet, "", "");
    fleet.settle().assert_in_sync();
    assert_eq!(configuration_on(&fleet, "a"), json!({"replicaCount": 5}));
    assert_eq!(fleet.addon("a", "coredns").unwrap().tags["team"], "theirs");
    assert_eq!(fleet.aks_cluster("b").resource.tags["created-by"], "terraform");
}

#[test]
fn erasing_a_later_edit_by_hand_is_a_loss() {
    let mut fleet = Fleet::of(&["a"]);
    coredns(fleet.settle(), "configurationValues: {corefile: ready}");
    fleet.edit_addon("a", "coredns", |addon| addon.configuration = r#"{"corefile": "ready hotfix"}"#.to_owned().into());
    fleet.run_read_only(&ROLLBACK).fails().says("has been edited since the change").says("--allow-delete");
    fleet.run(&[&ROLLBACK[..], &["--allow-delete"]].concat()).succeeds();
    assert_eq!(configuration_on(&fleet, "a"), json!({}));

    fleet.want(NEW).settle().edit_addon("a", "coredns", |addon| addon.version = NEWEST.into());
    fleet.run_read_only(&ROLLBACK).fails().says("`version` has been edited since the change");
}

#[test]
fn it_needs_no_secret_and_keeps_the_live_one() {
    let mut fleet = Fleet::of(&["a"]);
    fleet.set_env("LICENCE", "hunter2-hunter2");
    for version in [OLD, NEW] {
        coredns(
            &mut fleet,
            &format!("version: {version}, configurationValues: {{podLabels: {{a: {{fromEnv: LICENCE}}}}}}"),
        );
    }
    fleet.set_env("LICENCE", "");
    fleet.run(&ROLLBACK).succeeds().never_says("hunter2");
    assert_eq!(version_on(&fleet, "a"), OLD);
    assert_eq!(configuration_on(&fleet, "a"), json!({"podLabels": {"a": "hunter2-hunter2"}}));
    fleet.run(&["describe", "a/addon/coredns", "--region", REGION]).never_says("hunter2");
}

#[test]
fn a_value_that_becomes_a_secret_leaves_the_record() {
    let mut fleet = Fleet::of(&["a"]);
    fleet.set_env("LICENCE", "hunter2");
    for items in ["{value: hunter2}", "{value: hunter2}, {key: z}", "{value: {fromEnv: LICENCE}}, {key: z}"] {
        coredns(&mut fleet, &format!("configurationValues: {{tolerations: [{items}]}}"));
    }
    assert!(!format!("{:?}", fleet.addon("a", "coredns").unwrap().tags).contains("replaced:"));
    fleet.run(&["describe", "a/addon/coredns"]).succeeds().never_says("hunter2");
    fleet.run_read_only(&ROLLBACK).fails().stderr_has("not on record");
}

#[test]
fn it_moves_no_pods_to_an_agent_that_has_gone() {
    let mut fleet = Fleet::of(&["a"]);
    let association = "{serviceAccount: aws-node, roleArn: 'arn:aws:iam::111122223333:role/cni'}";
    let agent = "{name: eks-pod-identity-agent, onRemove: delete}";
    fleet
        .declare(&format!("eksAddons: [{agent}, {{name: vpc-cni, podIdentityAssociations: [{association}]}}]"))
        .apply();
    fleet.declare("eksAddons: [{name: vpc-cni}]").apply();
    fleet.run_read_only(&ROLLBACK).fails().stderr_has("no healthy eks-pod-identity-agent");
}

#[test]
fn a_value_that_comes_from_a_label_is_held_and_gated_on_every_cluster() {
    let mut fleet = Fleet::of(&[]);
    fleet.add("prod", "labels: {env: prod}").add("z-canary", "labels: {env: dev, canary: 'yes'}").place(CANARY_FIRST);
    let declare = |fleet: &mut Fleet, word: &str| {
        let values = "{corefile: 'ready ${var.word}-${cluster.labels.env}'}";
        fleet.declare(&format!(
            "vars: {{word: {word}}}\neksAddons: [{{name: coredns, placement: main, configurationValues: {values}}}]"
        ));
    };
    declare(&mut fleet, "good");
    declare(fleet.settle(), "bad");
    apply_with(&fleet, &["--wave", "1"]).succeeds();
    fleet.run(&ROLLBACK).succeeds();
    fleet.run_read_only(&["apply", "--auto-approve", "--exclude", "z-canary"]).fails().stderr_has("is held");
    fleet.set("z-canary", "labels: {env: dev, canary: 'yes'}, vars: {word: good}");
    apply_with(&fleet, &["--retry"]).fails().stderr_has("or taken back from it");
    assert_eq!(configuration_on(&fleet, "prod"), json!({"corefile": "ready good-prod"}));
}

#[test]
fn a_first_install_that_failed_goes_no_further_when_its_canary_is_dropped() {
    let mut fleet = Fleet::in_three_waves();
    fleet.declare("eksAddons: [{name: coredns, placement: main}]").script("z-canary", "coredns", DEGRADES);
    fleet.place(&format!("{CANARY_FIRST}, default: true"));
    apply_with(&fleet, &["--timeout", "2s"]).fails();
    fleet.declare("eksAddons: [{name: coredns, except: [z-canary]}]");
    fleet.try_apply().fails().stderr_has("was unhealthy with");
    assert!(fleet.addon("a", "coredns").is_none());
    fleet.run(&["plan", "--destroy"]).says("no longer keeps that from later waves");
}

#[test]
fn a_repair_of_drift_is_no_change_to_undo() {
    let mut fleet = Fleet::of(&["a", "b"]);
    for version in [OLD, NEW] {
        coredns(&mut fleet, &format!("version: {version}, configurationValues: {{replicaCount: 3}}"));
    }
    fleet.edit_addon("b", "coredns", |addon| addon.configuration = r#"{"replicaCount": 9}"#.to_owned().into());
    fleet.settle().run(&ROLLBACK).succeeds();
    assert_eq!([version_on(&fleet, "a"), version_on(&fleet, "b")], [OLD; 2]);
    assert_eq!(configuration_on(&fleet, "b"), json!({"replicaCount": 3}));
}

#[test]
fn another_value_of_a_tag_does_not_lift_a_hold() {
    let mut fleet = Fleet::of(&["a"]);
    coredns(fleet.settle(), &format!("version: {NEW}, tags: {{commit: one}}"));
    fleet.run(&ROLLBACK).succeeds();
    fleet.declare(&format!("eksAddons: [{{name: coredns, placement: main, version: {NEW}, tags: {{commit: two}}}}]"));
    fleet.run_read_only(&["apply", "--auto-approve"]).fails().stderr_has("is held");
}

#[test]
fn a_value_is_gated_where_only_some_clusters_have_its_label_or_variable() {
    for (reference, own) in [
        ("cluster.labels.site:-main", "labels: {canary: 'yes', site: lab}, vars: {"),
        ("var.site", "labels: {canary: 'yes'}, vars: {site: lab, "),
    ] {
        let mut fleet = Fleet::of(&["a"]);
        fleet.add("z-canary", &format!("{own}}}")).place(CANARY_FIRST);
        let declare = |fleet: &mut Fleet, word: &str| {
            let entry = format!(
                "name: coredns, placement: main, configurationValues: {{corefile: '${{var.word}}-${{{reference}}}'}}"
            );
            fleet.declare(&format!("vars: {{word: {word}, site: main}}\neksAddons: [{{{entry}}}]"));
        };
        declare(&mut fleet, "good");
        declare(fleet.settle(), "bad");
        apply_with(&fleet, &["--wave", "1"]).succeeds();
        fleet.set("z-canary", &format!("{own}word: good}}")).try_apply().fails().stderr_has("or taken back from it");
        assert_eq!(configuration_on(&fleet, "a"), json!({"corefile": "good-main"}));
    }
}
