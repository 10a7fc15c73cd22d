//! Rollouts that take days: soaks that outlast a run, windows and freezes.

use jiff::{SignedDuration, Timestamp};

use super::*;

const WAVES: &str = "waves: [{selector: {canary: 'yes'}, soak: 1d}, 2], rollout: {minSuccessTime: 3h}";

/// The canary has just been seen healthy at [`NEW`]. It returns when the next wave is due.
fn soaking() -> (Fleet, Timestamp) {
    let mut fleet = Fleet::in_three_waves();
    fleet.settle().place(WAVES).want(NEW);
    let due = next_due(&fleet);
    assert!(written(&fleet).iter().all(|cluster| cluster == "z-canary"));
    (fleet, due)
}

#[track_caller]
fn next_due(world: &World) -> Timestamp {
    apply_with(world, &["-o", "json"]).exits(3).json()["nextDue"].as_str().unwrap().parse().unwrap()
}

#[test]
fn each_run_does_what_is_due_and_no_time_is_served_twice() {
    let (fleet, due) = soaking();
    fleet.advance("20h");
    assert_eq!(next_due(&fleet), due);
    assert!(fleet.writes().is_empty());

    fleet.advance("5h");
    fleet.try_apply().exits(3).stdout_has("The next step is due at").stdout_has("wave 2 soaks for 3h");
    assert_eq!(["a", "b", "c"].map(|cluster| version_on(&fleet, cluster)), [NEW, NEW, OLD]);
    fleet.advance("90m");
    apply_with(&fleet, &["--max-wait", "0s"]).exits(3);
    fleet.advance("91m");
    fleet.apply();
}

#[test]
fn another_change_or_being_seen_unhealthy_starts_the_soak_again() {
    let (mut fleet, first) = soaking();
    fleet.advance("10h");
    degrade(&mut fleet.state(), "z-canary");
    fleet.try_apply().fails();
    fleet.edit_addon("z-canary", "coredns", |addon| (addon.status, addon.issues) = ("ACTIVE".into(), Vec::new()));
    let second = next_due(&fleet);
    assert!(second.duration_since(first) > SignedDuration::from_hours(9));

    fleet.advance("10h");
    assert!(next_due(fleet.want(NEWEST)).duration_since(second) > SignedDuration::from_hours(9));
}

#[test]
fn one_resources_soak_holds_up_no_other() {
    let (mut fleet, _) = soaking();
    fleet.advance("25h");
    fleet.declare(&format!(
        "eksAddons: [{{name: coredns, placement: main, version: {NEW}}}, {{name: kube-proxy, placement: main}}]"
    ));
    fleet.try_apply().exits(3);
    assert_eq!((version_on(&fleet, "a").as_str(), fleet.addon("a", "kube-proxy").is_none()), (NEW, true));
}

#[test]
fn a_new_cluster_does_not_wait_for_what_the_fleet_runs() {
    let mut fleet = Fleet::in_three_waves();
    fleet.settle().place(WAVES).add("d", "").apply();
    assert_eq!(written(&fleet), ["d"]);
}

#[test]
fn plan_and_status_say_what_is_not_due_and_when_it_is_expected() {
    let (fleet, due) = soaking();
    let plan = fleet.run_read_only(&["plan", "--detailed-exitcode", "-o", "json"]).exits(2);
    let expected = |address: &str| plan.change(address)["expectedAt"].as_str().unwrap().parse::<Timestamp>().unwrap();
    assert_eq!([expected("a/addon/coredns"), expected("c/addon/coredns")], [due, due + SignedDuration::from_hours(3)]);
    assert_eq!((&plan.json()["summary"]["notDue"], &plan.change("a/addon/coredns")["due"]), (&3.into(), &false.into()));
    let minute = due.strftime("%F %R UTC");
    fleet
        .run(&["plan"])
        .stdout_has(&format!("wave 2, after a soak of 1day, from {minute}"))
        .stdout_has("3 not due yet");

    let status = fleet.run_read_only(&["status"]).succeeds().stdout_has(&format!("Waiting until {minute}"));
    assert!(status.stdout.starts_with(&format!("Rolling out addon/coredns: version {NEW}\n")), "{status}");
    fleet.run(&["status", "-o", "markdown"]).stdout_has("| 1 (canary=yes) | 1/1 | healthy | - |");
    assert_eq!(fleet.run(&["status", "-o", "json"]).json()["rollouts"][0]["waves"][1]["total"], 2);

    fleet.edit_addon("z-canary", "coredns", |addon| addon.version = OLD.into());
    assert_eq!(fleet.plan().change("z-canary/addon/coredns")["due"], true);
}

#[test]
fn a_freeze_holds_changes_but_no_rollback_and_an_override_is_audited() {
    let mut fleet = Fleet::of(&["a", "b"]);
    let declare = |fleet: &mut Fleet, version: &str| {
        fleet.declare(&format!(
            "freezes: [{{clusters: [a], from: 2020-01-01, to: 2999-12-31, zone: UTC, reason: audit}}]\n\
             eksAddons: [{{name: coredns, placement: main, version: {version}}}]"
        ));
    };
    declare(fleet.settle(), NEW);
    assert_eq!(next_due(&fleet).to_string(), "3000-01-01T00:00:00Z");
    assert_eq!(written(&fleet), ["b"]);
    fleet.run_read_only(&["destroy", "--auto-approve", "--target", "a"]).exits(3).says("frozen (audit)");

    let forced = apply_with(&fleet, &["--ignore-windows", "incident 42", "-o", "json"]).succeeds();
    assert_eq!(forced.json()["audit"]["ignoreWindows"], "incident 42");
    fleet.run(&["rollback", "a", "--auto-approve"]).succeeds();
    assert_eq!(version_on(&fleet, "a"), OLD);
}

#[test]
fn the_guide_takes_a_version_through_a_week() {
    let outputs = World::new().follow(include_str!("../../../docs/scheduled-rollouts.md"));
    for said in ["soaks for 1day", "the check errors fails", "outside its window", "frozen", "No changes"] {
        assert!(outputs.iter().any(|output| output.to_string().contains(said)), "no command said {said:?}");
    }
}

#[test]
fn a_soak_that_is_no_time_is_named_as_the_fault() {
    let mut fleet = Fleet::in_three_waves();
    fleet.place("waves: [{selector: {canary: 'yes'}, soak: 1}]").run(&["validate"]).fails().says("`soak` must be");
}
