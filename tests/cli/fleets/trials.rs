//! For how long a change answers for harm on its cluster, over runs that are hours or days apart.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::checked::{ROLLS_BACK, declare, harm, upgrading, versions};
use super::*;

const SOAKS: &str = "minSuccessTime: 1d, onFailure: rollback";

/// It lasts until the next `declare`.
fn freeze<'a>(fleet: &'a mut Fleet, clusters: &str) -> &'a mut Fleet {
    let freeze = format!("freezes: [{{clusters: [{clusters}], from: 2020-01-01, to: 2099-01-01, zone: UTC}}]");
    fleet.declare(&format!("{}\n{freeze}", fleet.rest))
}

#[test]
fn a_wave_that_a_freeze_has_split_goes_on_only_while_its_first_clusters_pass() {
    for (rollout, expected) in [("", NEW), (ROLLS_BACK, OLD)] {
        let mut fleet = upgrading(rollout);
        freeze(&mut fleet, "b").try_apply().exits(3);
        fleet.write("a.code", "1\n");
        fleet.advance("2h");
        declare(&mut fleet, &format!("version: {NEW}"));
        fleet.try_apply().fails().stderr_has("on cluster a, the check smoke fails");
        assert_eq!(versions(&fleet), [NEW, expected, OLD, OLD]);
    }
}

#[test]
fn neither_a_new_cluster_nor_drift_reopens_a_finished_rollout() {
    let mut fleet = upgrading(ROLLS_BACK);
    fleet.apply();
    fleet.write("z-canary.code", "1\n");
    fleet.edit_addon("c", "coredns", |addon| addon.version = OLD.into());
    fleet.add("d", "").run_read_only(&["apply", "--auto-approve"]).fails().stderr_has("the check smoke fails");
}

#[test]
fn a_change_that_a_later_wave_has_got_is_stopped_and_not_rolled_back() {
    let fleet = upgrading(SOAKS);
    for _ in 0..2 {
        fleet.try_apply().exits(3);
        fleet.advance("25h");
    }
    fleet.write("z-canary.code", "1\n");
    fleet.try_apply().fails().stderr_has("the check smoke fails").stderr_has("trueup rollback");
    assert_eq!(versions(&fleet), [NEW, NEW, NEW, OLD]);
}

#[test]
fn a_change_that_has_waited_for_weeks_is_not_rolled_back() {
    let fleet = upgrading(SOAKS);
    fleet.try_apply().exits(3);
    fleet.advance("30d");
    fleet.write("z-canary.code", "1\n");
    fleet.try_apply().fails();
    assert_eq!(versions(&fleet), [NEW, OLD, OLD, OLD]);
}

#[test]
fn a_plan_calls_for_an_apply_while_the_last_wave_is_still_to_be_checked() {
    let fleet = upgrading(ROLLS_BACK);
    harm(&fleet, "c", 7);
    fleet.try_apply().fails();
    fleet.write("c.code", "1\n");
    fleet.run(&["plan", "--detailed-exitcode", "--out", "plan.json"]).exits(2);
    fleet.run(&["apply", "plan.json"]).fails().stderr_has("was rolled back");
    assert_eq!(versions(&fleet), [NEW, NEW, NEW, OLD]);
}

#[test]
fn latest_gives_up_a_release_that_was_rolled_back_for_a_newer_one() {
    let mut fleet = upgrading(ROLLS_BACK);
    harm(&fleet, "a", 1);
    fleet.try_apply().fails().stderr_has("was rolled back");
    declare(&mut fleet, "version: latest");
    apply_with(&fleet, &["--skip-check", "smoke"]).succeeds();
    assert_eq!(versions(&fleet), [NEWEST; 4]);
}

#[test]
fn nobody_waits_for_the_soak_of_a_canary_that_has_just_joined() {
    let mut fleet = upgrading(SOAKS);
    fleet.settle().advance("3d");
    fleet.add("y-canary", CANARY).add("d", "").apply();
}

#[test]
fn a_safeguard_with_a_misspelt_label_is_refused_and_a_window_needs_no_days() {
    let mut fleet = Fleet::in_three_waves();
    let window =
        |label: &str| format!("windows: [{{selector: {{{label}: 'yes'}}, from: '09:00', to: '16:00', zone: UTC}}]");
    fleet.declare(&window("canary")).run(&["validate"]).succeeds();
    fleet.declare(&window("canry")).run(&["validate"]).fails().says("no cluster has the label `canry`");
}

#[test]
fn a_second_change_on_the_canary_does_not_end_the_trial_of_the_first_in_a_later_wave() {
    for is_degraded in [false, true] {
        let mut fleet = upgrading(SOAKS);
        apply_with(&fleet, &["--no-soak", "--wave", "1"]).succeeds();
        fleet.advance("25h");
        fleet.try_apply().exits(3);
        declare(&mut fleet, &format!("version: {NEW}, configurationValues: {{replicaCount: 3}}"));
        fleet.try_apply().exits(3);
        if is_degraded {
            degrade(&mut fleet.state(), "a");
        } else {
            fleet.write("a.code", "1\n");
        }
        fleet.try_apply().fails().stderr_has("wave 2 was rolled back");
        assert_eq!(versions(&fleet), [NEW, OLD, OLD, OLD]);
    }
}

#[test]
fn what_is_unhealthy_for_a_moment_while_its_next_change_waits_is_not_rolled_back() {
    let mut fleet = upgrading(SOAKS);
    apply_with(&fleet, &["--no-soak", "--wave", "2"]).succeeds();
    declare(&mut fleet, &format!("version: {NEW}, configurationValues: {{replicaCount: 3}}"));
    degrade(&mut fleet.state(), "a");
    let reads = AtomicUsize::new(0);
    fleet.after(move |request, state| {
        let is_read = request.operation == "DescribeAddon" && request.cluster == "a";
        if is_read && reads.fetch_add(1, Ordering::Relaxed) == 4 {
            let addon = state.aws.cluster("a").addon("coredns");
            (addon.status, addon.issues) = ("ACTIVE".into(), Vec::new());
        }
        Verdict::Proceed
    });
    fleet.try_apply().exits(3);
    assert_eq!(versions(&fleet), [NEW, NEW, NEW, OLD]);
}

#[test]
fn an_unhealthy_resource_whose_change_is_not_due_fails_the_run() {
    let mut fleet = upgrading("minSuccessTime: 1d");
    degrade(&mut fleet.state(), "c");
    declare(&mut fleet, &format!("version: {NEW}"));
    fleet.try_apply().fails().stderr_has("c/addon/coredns is unhealthy, and its change is not due");
    assert_eq!(versions(&fleet), [NEW, OLD, OLD, OLD]);
}

#[test]
fn a_retry_that_is_not_due_is_made_by_a_later_run() {
    let mut fleet = upgrading(ROLLS_BACK);
    harm(&fleet, "a", 1);
    fleet.try_apply().fails().stderr_has("was rolled back");
    fleet.clear_hooks();
    apply_with(freeze(&mut fleet, "a, b"), &["--retry"]).exits(3);
    fleet.run_read_only(&["apply", "--auto-approve"]).exits(3);
    declare(&mut fleet, &format!("version: {NEW}"));
    fleet.apply();
    assert_eq!(versions(&fleet), [NEW; 4]);
}
