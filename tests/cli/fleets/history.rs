//! Gates and rollbacks on resources that have been through more than one change.

use serde_json::json;
use trueup::sandbox::aws::Script;

use super::checked::{ROLLS_BACK, declare, upgrading, versions};
use super::*;

fn replicas(fleet: &mut Fleet, count: u32) -> &mut Fleet {
    fleet.declare(&format!(
        "eksAddons: [{{name: coredns, placement: main, configurationValues: {{replicaCount: {count}}}}}]"
    ))
}

fn with_soak(fleet: &mut Fleet) -> &mut Fleet {
    fleet.place("waves: [1], rollout: {minSuccessTime: 1d}")
}

#[test]
fn a_change_that_is_tried_again_can_be_rolled_back_again() {
    for is_reverted_by_file in [false, true] {
        let mut fleet = Fleet::of(&["a", "b"]);
        fleet.place("waves: [1]").settle().want(NEW).settle();
        if is_reverted_by_file {
            fleet.want(OLD).settle().want(NEW);
        } else {
            fleet.run(&["rollback", "*", "--auto-approve"]).succeeds();
        }
        apply_with(&fleet, &["--retry"]).succeeds();
        fleet.run(&["rollback", "*", "--auto-approve"]).succeeds();
        assert_eq!([version_on(&fleet, "a"), version_on(&fleet, "b")], [OLD; 2]);
        fleet.want(OLD).assert_in_sync();
    }
}

#[test]
fn what_is_unhealthy_after_a_retry_goes_back_first() {
    let mut fleet = Fleet::of(&["a", "b"]);
    with_soak(&mut fleet).settle().want(NEW).settle().want(OLD).settle().want(NEW).settle();
    degrade(&mut fleet.state(), "b");
    fleet.want(OLD).apply().stdout_has("goes first");
    assert_eq!(written(&fleet), ["b", "a"]);
}

#[test]
fn what_a_fix_has_not_cured_goes_back_first_to_its_last_good_values() {
    let mut fleet = Fleet::of(&["a", "b"]);
    for count in [2, 3] {
        replicas(with_soak(&mut fleet), count).settle();
    }
    degrade(&mut fleet.state(), "b");
    replicas(&mut fleet, 4).settle();
    degrade(&mut fleet.state(), "b");
    replicas(&mut fleet, 2).apply().stdout_has("goes first");
    assert_eq!(written(&fleet), ["b", "a"]);
}

#[test]
fn retiring_an_unhealthy_canary_opens_no_gate() {
    let mut fleet = Fleet::of(&["a", "b"]);
    replicas(fleet.place("waves: [1]"), 2).settle();
    apply_with(replicas(&mut fleet, 3), &["--wave", "1"]).succeeds();
    degrade(&mut fleet.state(), "a");
    fleet.set("a", "retired: true");
    fleet
        .run_read_only(&["apply", "--auto-approve", "--allow-delete"])
        .fails()
        .stderr_has("a/addon/coredns was unhealthy");
    apply_with(replicas(&mut fleet, 2), &[]).succeeds();
    fleet.assert_in_sync();
}

#[test]
fn a_new_cluster_takes_the_place_of_an_unhealthy_one_that_is_retired() {
    let mut fleet = Fleet::of(&["a", "b"]);
    fleet.place("waves: [1]").settle();
    degrade(&mut fleet.state(), "b");
    apply_with(fleet.set("b", "retired: true").add("c", ""), &[]).succeeds();
    fleet.assert_in_sync();
}

#[test]
fn a_new_cluster_gets_what_its_peers_run_though_the_canary_was_taken_back_from_that() {
    let mut fleet = Fleet::of(&[]);
    fleet.add("a", CANARY).add("b", "labels: {env: prod}").place(CANARY_FIRST);
    for count in [2, 5, 2] {
        let entry = |fields: &str, count| {
            format!("{{name: coredns, {fields}, configurationValues: {{replicaCount: {count}}}}}")
        };
        let entries = [entry("placement: main", count), entry("selector: {env: prod}", 5)];
        fleet.declare(&format!("eksAddons: [{}]", entries.join(", "))).settle();
    }
    fleet.add("c", "labels: {env: prod}").apply();
    assert_eq!(configuration_on(&fleet, "c"), json!({"replicaCount": 5}));
}

#[test]
fn a_change_that_a_fix_replaces_under_skip_check_has_failed() {
    let mut fleet = upgrading("minSuccessTime: 1d");
    fleet.try_apply().exits(3);
    fleet.write("z-canary.code", "1\n");
    declare(&mut fleet, &format!("version: {NEW}}}, {{name: coredns, clusters: [z-canary], version: {NEWEST}"));
    apply_with(&fleet, &["--skip-check", "smoke"]).fails();
    fleet.write("z-canary.code", "0\n");
    fleet.advance("2d");
    fleet.try_apply().fails().stderr_has(&format!("was unhealthy with version {NEW}"));
    assert_eq!(versions(&fleet), [NEWEST, OLD, OLD, OLD]);
}

#[test]
fn a_check_that_began_to_fail_between_two_runs_does_not_stop_the_revert() {
    let mut fleet = upgrading(&format!("{ROLLS_BACK}, minSuccessTime: 1d"));
    fleet.try_apply().exits(3);
    fleet.write("z-canary.code", "1\n");
    declare(&mut fleet, &format!("version: {OLD}"));
    // The check is slow to clear, and that must not bring the bad version back.
    for _ in 0..2 {
        fleet.try_apply().never_says("was rolled back");
        assert_eq!(versions(&fleet), [OLD; 4]);
    }
}

#[test]
fn status_shows_a_failed_check_until_an_apply_has_seen_it_pass() {
    let fleet = upgrading("");
    checked::harm(&fleet, "z-canary", 1);
    fleet.try_apply().fails();
    fleet.clear_hooks();
    fleet.run_read_only(&["status", "--detailed-exitcode"]).exits(2).stdout_has("1 unhealthy, 3 healthy");
    fleet.write("z-canary.code", "0\n");
    fleet.apply();
    fleet.run_read_only(&["status", "--detailed-exitcode"]).succeeds();
}

#[test]
fn status_says_that_a_held_change_has_stopped() {
    let mut fleet = Fleet::of(&["a", "b"]);
    fleet.place("waves: [1]").settle().want(NEW).settle();
    fleet.run(&["rollback", "*", "--auto-approve"]).succeeds();
    fleet.run_read_only(&["status"]).stdout_has("Stopped rolling out addon/coredns");
    assert_eq!(fleet.run_read_only(&["status", "-o", "json"]).json()["rollouts"][0]["stopped"], true);
}

#[test]
fn a_new_addon_that_stays_unhealthy_takes_back_the_updates_that_came_with_it() {
    let mut fleet = Fleet::of(&["a", "b"]);
    fleet.place(&format!("waves: [1], rollout: {{{ROLLS_BACK}}}")).settle();
    fleet.declare(&format!(
        "eksAddons: [{{name: coredns, placement: main, version: {NEW}}}, {{name: kube-proxy, placement: main}}]"
    ));
    fleet.state().aws.scripts.push(Script { addon: "kube-proxy".into(), outcome: DEGRADES, ..Script::default() });
    apply_with(&fleet, &["--timeout", "3s"])
        .fails()
        .stderr_has("wave 1 was rolled back")
        .stderr_has("kube-proxy stays");
    assert_eq!([version_on(&fleet, "a"), version_on(&fleet, "b")], [OLD; 2]);
}

#[test]
fn an_automatic_rollback_never_brings_back_a_value_that_has_failed() {
    // A revert, and then a fix. The check is slow to clear after each.
    for way_out in [OLD, NEWEST] {
        let mut fleet = upgrading(&format!("{ROLLS_BACK}, minSuccessTime: 1d"));
        apply_with(&fleet, &["--no-soak", "--wave", "2"]).succeeds();
        fleet.write("z-canary.code", "1\n");
        declare(&mut fleet, &format!("version: {way_out}"));
        apply_with(&fleet, &["--skip-check", "smoke"]).exits(3);
        fleet.try_apply().fails().stderr_has("the check smoke fails").never_says("was rolled back");
        assert_eq!(versions(&fleet), [way_out, NEW, NEW, OLD]);
    }
}

#[test]
fn a_cluster_that_a_fix_has_cured_keeps_it_when_its_wave_fails() {
    let mut fleet = Fleet::of(&["a", "b"]);
    replicas(fleet.place(&format!("rollout: {{{ROLLS_BACK}}}")), 2).settle();
    replicas(&mut fleet, 3).settle();
    degrade(&mut fleet.state(), "a");
    fleet.script("b", "coredns", DEGRADES);
    apply_with(replicas(&mut fleet, 4), &["--timeout", "3s"])
        .fails()
        .stdout_has("it stays if its wave fails")
        .stdout_has("it is rolled back if its wave fails");
    assert_eq!(["a", "b"].map(|cluster| configuration_on(&fleet, cluster)["replicaCount"].clone()), [4, 3]);
}

#[test]
fn skip_check_lets_a_fix_past_and_not_another_change_that_the_check_has_stopped() {
    let mut fleet = upgrading("");
    checked::harm(&fleet, "z-canary", 1);
    fleet.try_apply().fails();
    fleet.clear_hooks();
    declare(&mut fleet, &format!("version: {NEW}}}, {{name: kube-proxy, placement: main"));
    apply_with(&fleet, &["--skip-check", "smoke"]).fails().stderr_has(&format!("was unhealthy with version {NEW}"));
    assert!(fleet.addon("z-canary", "kube-proxy").is_some());
    assert_eq!(versions(&fleet), [NEW, OLD, OLD, OLD]);

    fleet.write("z-canary.code", "0\n");
    fleet.apply();
}

#[test]
fn a_revert_goes_first_on_a_later_wave_whose_check_no_run_has_seen_fail() {
    let mut fleet = upgrading("minSuccessTime: 1d");
    fleet.settle().advance("3d");
    fleet.write("c.code", "1\n");
    declare(&mut fleet, &format!("version: {OLD}"));
    fleet.try_apply();
    assert_eq!(versions(&fleet), [OLD, NEW, NEW, OLD]);
}

#[test]
fn a_rollback_for_a_new_cluster_that_is_unhealthy_undoes_no_older_change() {
    let mut fleet = Fleet::of(&["a", "b"]);
    fleet.settle().want(NEW).settle().advance("40d");
    fleet.add("c", "").settle();
    degrade(&mut fleet.state(), "c");
    fleet.run_read_only(&["rollback", "*", "--auto-approve"]).fails().says("c/addon/coredns is unhealthy");
    fleet.run(&["rollback", "*", "--auto-approve", "--exclude", "c"]).succeeds();
    assert_eq!(["a", "b", "c"].map(|cluster| version_on(&fleet, cluster)), [OLD, OLD, NEW]);
}

#[test]
fn what_is_unhealthy_goes_back_first_across_two_changes() {
    let mut fleet = Fleet::of(&["a", "b"]);
    let declare = |fleet: &mut Fleet, version, count| {
        fleet.declare(&format!(
            "eksAddons: [{{name: coredns, placement: main, version: {version}, configurationValues: {{replicaCount: {count}}}}}]"
        ));
    };
    for (version, count) in [(OLD, 2), (NEW, 2), (NEW, 3)] {
        declare(with_soak(&mut fleet), version, count);
        fleet.settle();
    }
    degrade(&mut fleet.state(), "b");
    declare(&mut fleet, OLD, 2);
    fleet.apply().stdout_has("goes first");
    assert_eq!([version_on(&fleet, "a"), version_on(&fleet, "b")], [OLD; 2]);
}

#[test]
fn an_automatic_rollback_that_cures_nothing_points_to_the_earlier_file() {
    let mut fleet = Fleet::of(&["a"]);
    replicas(fleet.place(&format!("rollout: {{{ROLLS_BACK}}}")), 2).settle();
    for _ in 0..2 {
        fleet.script("a", "coredns", DEGRADES);
    }
    apply_with(replicas(&mut fleet, 3), &["--timeout", "3s"])
        .fails()
        .stderr_has("apply the file from before that")
        .never_says("run `trueup rollback");
}
