//! `trueup rollback`, the hold that it leaves, and going back by the earlier file.

use serde_json::json;

use super::*;

fn rollback(world: &World, pattern: &str) -> Output {
    world.run(&["rollback", pattern, "--auto-approve"])
}

fn coredns(fleet: &mut Fleet, fields: &str) {
    fleet.declare(&format!("eksAddons: [{{name: coredns, placement: main, {fields}}}]"));
}

/// Three waves at [`OLD`] with 2 replicas, of which the first two have gone to [`NEW`] with 3, and a new tag.
fn changed_in_two_waves() -> Fleet {
    let mut fleet = Fleet::in_three_waves();
    coredns(&mut fleet, &format!("version: {OLD}, configurationValues: {{replicaCount: 2}}"));
    fleet.settle();
    coredns(&mut fleet, &format!("version: {NEW}, configurationValues: {{replicaCount: 3}}, tags: {{team: core}}"));
    apply_with(&fleet, &["--wave", "2"]).succeeds();
    fleet.clear_log();
    fleet
}

#[track_caller]
fn assert_as_before(world: &World) {
    for cluster in ["z-canary", "a", "b", "c"] {
        assert_eq!(
            (version_on(world, cluster).as_str(), configuration_on(world, cluster)),
            (OLD, json!({"replicaCount": 2})),
            "{cluster}"
        );
        assert!(!world.addon(cluster, "coredns").unwrap().tags.contains_key("team"), "{cluster}");
    }
}

#[test]
fn a_rollback_undoes_the_newest_change_where_it_has_come_and_holds_it() {
    let mut fleet = changed_in_two_waves();
    fleet.place(&format!("{CANARY_FIRST}, rollout: {{minSuccessTime: 1h}}"));
    rollback(&fleet, "*/addon/coredns").succeeds().stdout_has(&format!("{NEW} -> {OLD}"));
    assert!(!written(&fleet).contains(&"c".to_owned()));
    assert_as_before(&fleet);
    fleet.run_read_only(&["rollback", "*", "--auto-approve"]).succeeds().says("taken back already");

    let held = format!("since version {NEW} was rolled back");
    fleet.plan().stdout_has(&held);
    fleet.run_read_only(&["apply", "--auto-approve"]).fails().stderr_has(&held).stderr_has("--retry");
    apply_with(&fleet, &["--retry", "--no-soak"]).succeeds();
    assert_eq!(written(&fleet)[0], "z-canary");
    fleet.assert_in_sync();
}

#[test]
fn a_hold_lets_the_rest_through_and_a_different_change_too() {
    let mut fleet = Fleet::in_three_waves();
    apply_with(fleet.settle().want(NEW), &["--wave", "1"]).succeeds();
    rollback(&fleet, "*").succeeds();
    let both = |fields: &str| {
        format!("eksAddons: [{{name: coredns, placement: main, {fields}}}, {{name: kube-proxy, placement: main}}]")
    };
    fleet
        .declare(&both(&format!("version: {NEW}, tags: {{unrelated: edit}}")))
        .try_apply()
        .fails()
        .stderr_has("is held");
    assert_eq!([version_on(&fleet, "z-canary"), version_on(&fleet, "c")], [OLD; 2]);
    assert!(fleet.addon("c", "kube-proxy").is_some());

    fleet.declare(&both(&format!("version: {NEWEST}"))).apply();
    assert_eq!(version_on(&fleet, "c"), NEWEST);
}

#[test]
fn a_rollback_leaves_older_changes_and_what_the_manifest_has_added_since() {
    let mut fleet = Fleet::of(&["a"]);
    let declare = |fleet: &mut Fleet, proxy: &str, dns: &str| {
        fleet.declare(&format!("eksAddons: [{{name: kube-proxy, tags: {{step: {proxy}}}}}, {{name: coredns, {dns}}}]"));
    };
    for (proxy, dns) in [("one", OLD), ("two", OLD), ("two", NEW)] {
        declare(&mut fleet, proxy, &format!("version: {dns}"));
        fleet.apply();
    }
    declare(&mut fleet, "two", &format!("version: {NEWEST}, configurationValues: {{replicaCount: 9}}"));
    let result = fleet.run(&["rollback", "a", "--auto-approve", "-o", "json"]).succeeds();
    assert_eq!(result.changes(), ["update a/addon/coredns"]);
    assert_eq!((version_on(&fleet, "a").as_str(), configuration_on(&fleet, "a")), (OLD, json!({})));
}

#[test]
fn a_value_that_differs_by_cluster_is_one_change() {
    let mut fleet = Fleet::in_three_waves();
    let corefile = |word: &str| format!("configurationValues: {{corefile: '{word} ${{cluster.name}} ready'}}");
    coredns(&mut fleet, &corefile("good"));
    coredns(fleet.settle(), &corefile("bad"));
    apply_with(&fleet, &["--wave", "1"]).succeeds();
    apply_with(&fleet, &["--wave", "2"]).succeeds();
    rollback(&fleet, "*").succeeds();
    fleet.try_apply().fails().stderr_has("is held");
    for cluster in ["z-canary", "a", "c"] {
        assert_eq!(configuration_on(&fleet, cluster), json!({"corefile": format!("good {cluster} ready")}));
    }
}

#[test]
fn a_rollback_that_is_killed_anywhere_is_finished_by_the_next() {
    let fleet = changed_in_two_waves();
    sweep_until(&fleet, &["rollback", "*", "--auto-approve"], 0, |world| {
        assert_as_before(world);
        world.run_read_only(&["apply", "--auto-approve"]).fails().stderr_has("is held");
    });
}

#[test]
fn old_values_that_are_hidden_or_too_large_are_not_on_record() {
    for old in ["{fromEnv: OLD_VALUE}".to_owned(), "x".repeat(800)] {
        let mut fleet = Fleet::of(&["a"]);
        fleet.set_env("OLD_VALUE", "hunter2-hunter2");
        coredns(&mut fleet, &format!("configurationValues: {{corefile: {old}}}"));
        coredns(fleet.settle(), "configurationValues: {corefile: ready}");
        fleet.apply();
        let refusal = fleet.run_read_only(&["rollback", "a", "--auto-approve"]).fails();
        refusal.stderr_has("not on record").stderr_has("apply the earlier file").stderr_has("--exclude");
    }
}

#[test]
fn the_earlier_file_restores_what_the_last_change_overwrote() {
    let mut fleet = Fleet::of(&["a"]);
    fleet.settle().edit_addon("a", "coredns", |addon| {
        addon.configuration = r#"{"replicaCount": 5}"#.to_owned().into();
        addon.tags.insert("team".into(), "theirs".into());
    });
    coredns(&mut fleet, "configurationValues: {replicaCount: 1}, tags: {team: ours}");
    fleet.run(&["apply", "--auto-approve"]).succeeds();
    fleet.want(OLD);
    sweep(
        || fleet.fork(),
        &["apply", "--auto-approve"],
        |world| {
            assert_eq!(configuration_on(world, "a"), json!({"replicaCount": 5}));
            assert_eq!(world.addon("a", "coredns").unwrap().tags["team"], "theirs");
        },
    );
}

#[test]
fn overwriting_a_value_of_others_that_cannot_be_recorded_is_a_loss() {
    let mut fleet = Fleet::of(&["a"]);
    let theirs = json!({"corefile": "ready ".repeat(200)}).to_string();
    fleet.settle().edit_addon("a", "coredns", |addon| addon.configuration = theirs.into());
    coredns(&mut fleet, "configurationValues: {corefile: ready}");
    fleet.run_read_only(&["apply", "--auto-approve"]).fails().stderr_has("too large to record");
    fleet.apply();
}

#[test]
fn a_saved_plan_is_refused_once_its_change_has_been_rolled_back_in_either_way() {
    for is_by_command in [true, false] {
        let mut fleet = Fleet::of(&["a", "b"]);
        fleet.settle().want(NEW).run(&["plan", "--out", "plan.json"]).succeeds();
        fleet.run(&["apply", "plan.json"]).succeeds();
        if is_by_command {
            rollback(&fleet, "a").succeeds();
        } else {
            fleet.want(OLD).apply();
        }
        fleet
            .want(NEW)
            .run_read_only(&["apply", "plan.json"])
            .fails()
            .stderr_has("rolled back since the plan was saved");

        fleet.run(&["plan", "--retry", "--out", "again.json"]).succeeds();
        fleet.run(&["apply", "again.json"]).succeeds();
        fleet.assert_in_sync();
    }
}

#[test]
fn a_failed_listing_blocks_no_way_back() {
    let mut fleet = Fleet::in_three_waves();
    let declare = |fleet: &mut Fleet, version: &str| {
        fleet.declare(&format!(
            "discover: [{{eks: {{regions: [eu-west-1]}}}}]\neksAddons: [{{name: coredns, placement: main, version: {version}}}]"
        ));
    };
    declare(fleet.settle(), NEW);
    fleet.apply();
    fleet
        .before(|request, _| if request.operation == "ListClusters" { denied(Service::Eks) } else { Verdict::Proceed });
    for cluster in ["b", "c"] {
        degrade(&mut fleet.state(), cluster);
    }
    fleet.run(&["status"]).fails().stdout_has("2 unhealthy").stderr_has("cannot list");

    rollback(&fleet, "a").succeeds().says("cannot list");
    declare(&mut fleet, OLD);
    apply_with(&fleet, &["--target", "b"]).succeeds();
    fleet.try_apply().fails();
    assert_eq!(["a", "b", "c", "z-canary"].map(|cluster| version_on(&fleet, cluster)), [OLD, OLD, OLD, NEW]);
}

#[test]
fn describe_shows_the_last_change_and_a_failure_names_the_way_back() {
    let mut fleet = Fleet::of(&["a"]);
    fleet.settle().want(NEW).script("a", "coredns", DEGRADES);
    fleet.set_env("GITHUB_SHA", "0123456789abcdef0123456789abcdef01234567");
    apply_with(&fleet, &["--timeout", "2s"]).fails().stderr_has("trueup rollback '*/addon/coredns'");
    let text = fleet.run(&["describe", "a/addon/coredns"]).succeeds();
    text.stdout_has("from commit 0123456789ab")
        .stdout_has(&format!("replaced version: \"{OLD}\""))
        .stdout_has("trueup rollback");
    let change = fleet.run(&["describe", "a/addon/coredns", "-o", "json"]).json()["lastChange"].clone();
    assert_eq!((&change["replaced"], change["time"].is_string()), (&json!({"version": OLD}), true));
}
