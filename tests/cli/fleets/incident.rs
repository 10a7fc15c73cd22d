//! What an operator does when a version goes bad: pause, pin back, revert, rerun and target.

use serde_json::json;

use super::*;

/// Three waves, of which the first `waves` have gone from [`OLD`] to [`NEW`].
fn under_way(fleet: &mut Fleet, waves: &str) {
    apply_with(fleet.settle().want(NEW), &["--wave", waves]).succeeds();
    fleet.clear_log();
}

fn pin(fleet: &mut Fleet, cluster: &str, version: &str) {
    fleet.declare(&format!(
        "eksAddons: [{{name: coredns, placement: main, version: {NEW}}}, \
         {{name: coredns, clusters: [{cluster}], version: {version}}}]"
    ));
}

#[test]
fn pausing_an_unhealthy_canary_opens_no_gate_unless_it_cannot_be_read() {
    let mut fleet = Fleet::in_three_waves();
    under_way(fleet.add("y-canary", CANARY), "1");
    degrade(&mut fleet.set("z-canary", &format!("{CANARY}, paused: incident")).state(), "z-canary");

    let plan = fleet.plan().stdout_has("the gate before wave 2 is closed");
    assert_eq!(plan.json()["shutGate"]["wave"], 2);
    for flags in [&[][..], &["--target", "a"]] {
        apply_with(&fleet, flags).fails().stderr_has("z-canary/addon/coredns").stderr_has("and paused");
        assert!(fleet.writes().is_empty());
    }

    make_unreadable(&fleet, "z-canary");
    fleet.apply();
    assert_eq!(written_sorted(&fleet), ["a", "b", "c"]);
}

#[test]
fn status_shows_a_paused_cluster_and_only_warns_if_it_cannot_be_read() {
    let mut fleet = Fleet::of(&["a", "b"]);
    degrade(&mut fleet.settle().set("b", "paused: incident 42").state(), "b");
    let status = fleet.run_read_only(&["status", "--detailed-exitcode", "--target", "b/addon/coredns", "-o", "json"]);
    let row = status.exits(2).never_says("matches nothing").json()["resources"][0].clone();
    assert_eq!([&row["health"], &row["paused"]], ["DEGRADED", "incident 42"]);

    make_unreadable(&fleet, "b");
    fleet.run(&["status", "--detailed-exitcode"]).succeeds().stderr_has("cannot read cluster b");
    fleet.declare("").run(&["status", "--detailed-exitcode"]).succeeds().stderr_has("cannot read cluster b");
}

#[test]
fn a_canary_group_that_is_mistyped_or_all_paused_closes_the_gate() {
    let mut fleet = Fleet::in_three_waves();
    fleet.place("waves: [{canray: 'yes'}, 2]");
    for format in ["text", "markdown", "json"] {
        fleet.run(&["plan", "-o", format]).succeeds().stdout_has("the gate before wave 1 is closed");
    }
    fleet.try_apply().fails().stderr_has("canray=yes of placement main matches no chosen cluster");

    fleet.place(CANARY_FIRST).set("z-canary", &format!("{CANARY}, paused: repair"));
    fleet.try_apply().fails().stderr_has("is paused or stopped on z-canary");
    assert!(fleet.writes().is_empty());
    apply_with(&fleet, &["--exclude", "z-canary"]).succeeds();
    assert_eq!(written_sorted(&fleet), ["a", "b", "c"]);
}

#[test]
fn a_version_that_one_canary_was_pinned_back_from_goes_no_further() {
    let mut fleet = Fleet::in_three_waves();
    under_way(fleet.add("y-canary", CANARY), "1");
    degrade(&mut fleet.state(), "z-canary");
    pin(&mut fleet, "z-canary", OLD);

    let objection = format!("z-canary/addon/coredns was unhealthy with version {NEW}, or taken back from it");
    fleet.plan().stdout_has(&objection);
    fleet.try_apply().fails().stderr_has(&objection);
    assert_eq!(written(&fleet), ["z-canary"]);
    apply_with(&fleet, &["--exclude", "z-canary"]).succeeds();
    fleet.assert_in_sync();
}

#[test]
fn a_revert_goes_first_with_no_gate_or_soak_in_a_saved_plan_and_under_a_target() {
    let mut fleet = Fleet::in_three_waves();
    under_way(&mut fleet, "3");
    fleet.place(&format!("{CANARY_FIRST}, rollout: {{minSuccessTime: 1h}}")).want(OLD);
    degrade(&mut fleet.state(), "c");
    fleet.run(&["plan", "--out", "plan.json"]).succeeds().stdout_has("goes first");
    degrade(&mut fleet.state(), "a");
    degrade(&mut fleet.state(), "b");

    fleet.run(&["apply", "--auto-approve", "--target", "a"]).succeeds();
    assert_eq!(written(&fleet), ["a"]);
    assert_eq!(fleet.plan().json()["reverts"], json!(["b/addon/coredns", "c/addon/coredns"]));
    fleet.run(&["apply", "plan.json"]).succeeds().never_says("Until");
    assert_eq!(written(&fleet)[2..], ["z-canary"]);
    fleet.assert_in_sync();
}

#[test]
fn a_rollback_that_is_slow_to_heal_is_no_way_past_an_unhealthy_canary() {
    let mut fleet = Fleet::in_three_waves();
    under_way(&mut fleet, "3");
    degrade(&mut fleet.state(), "z-canary");
    degrade(&mut fleet.state(), "c");
    fleet.run(&["describe", "c/addon/coredns"]).succeeds().stdout_has("To go back");
    apply_with(fleet.want(OLD), &["--target", "c"]).succeeds();
    degrade(&mut fleet.state(), "c");
    fleet.run(&["describe", "c/addon/coredns"]).succeeds().stdout_has(NEW).never_says("To go back");

    fleet.want(NEW).clear_log();
    for fields in [CANARY.to_owned(), format!("{CANARY}, paused: incident")] {
        apply_with(fleet.set("z-canary", &fields), &["--target", "c"]).fails().stderr_has("z-canary/addon/coredns");
        assert!(fleet.writes().is_empty());
    }
    apply_with(&fleet, &["--target", "c", "--exclude", "z-canary"]).succeeds().stdout_has("goes first");
    assert_eq!(version_on(&fleet, "c"), NEW);
}

#[test]
fn a_removal_that_was_approved_and_not_started_is_a_failure() {
    let mut fleet = Fleet::of(&["a", "b"]);
    make_unreadable(fleet.settle().set("a", "taints: [{key: leaving, effect: NoSelect}]"), "b");
    apply_with(&fleet, &["--target", "a"]).fails().stdout_has("b/addon cannot be read");
    assert!(fleet.writes().is_empty());
}

#[test]
fn random_moves_take_a_bad_version_past_no_unhealthy_canary_and_the_revert_gets_through() {
    for seed in 1..=few_or_all(1, 2) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut fleet = Fleet::of(&["a", "b"]);
        under_way(fleet.add("y-canary", CANARY).add("z-canary", CANARY).place(CANARY_FIRST), "1");
        degrade(&mut fleet.state(), "z-canary");

        let mut moves = ["pause", "pin back", "target", "resume"];
        random.shuffle(&mut moves);
        for name in moves {
            match name {
                "pause" => _ = fleet.set("z-canary", &format!("{CANARY}, paused: incident")),
                "resume" => _ = fleet.set("z-canary", CANARY),
                "pin back" => pin(&mut fleet, "z-canary", OLD),
                _ => {}
            }
            apply_with(&fleet, if name == "target" { &["--target", "a"] } else { &[] }).fails();
            assert_eq!([version_on(&fleet, "a"), version_on(&fleet, "b")], [OLD; 2], "{name} of {moves:?}");
        }
        fleet.set("z-canary", CANARY).want(OLD).apply();
    }
}

#[test]
fn a_gate_reads_the_first_wave_and_the_last_and_not_every_one() {
    let mut fleet = Fleet::of(&["a", "b", "c", "d", "e"]);
    fleet.place("waves: [1]").apply();
    let requests = fleet.requests();
    let written_at = |cluster: &str| requests.iter().position(|request| request.is_write && request.cluster == cluster);
    let between = &requests[written_at("d").unwrap()..written_at("e").unwrap()];
    let was_read = |cluster: &str| between.iter().any(|request| request.cluster == cluster);
    assert_eq!(["a", "b", "c"].map(was_read), [true, false, false]);
}

#[test]
fn the_runbook_can_be_followed() {
    let outputs = World::new().follow(include_str!("../../../docs/incident-runbook.md"));
    for said in ["the gate before wave 2 is closed", "trueup rollback", "is held", "No changes"] {
        assert!(outputs.iter().any(|output| output.stdout.contains(said)), "no command said {said:?}");
    }
}
