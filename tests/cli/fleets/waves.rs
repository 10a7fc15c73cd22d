//! The order of a rollout, and what it prints.

use serde_json::json;
use trueup::sandbox::aws::Outcome;
use trueup::sandbox::azure::Failure;

use super::*;

#[track_caller]
fn assert_went_in_waves(world: &World) {
    let mut order = written(world);
    order[1..3].sort();
    assert_eq!(order, ["z-canary", "a", "b", "c"]);
}

fn aks_in_two_waves() -> Fleet {
    let mut fleet = Fleet::of(&[]);
    fleet.add_aks("a", "").add_aks("z-canary", CANARY).place(CANARY_FIRST);
    fleet.declare("aksTags: [{placement: main, tags: {team: core}}]");
    fleet
}

/// The name of the AKS cluster of each write. Clears the log.
fn patched(world: &World) -> Vec<String> {
    world
        .take_writes()
        .iter()
        .map(|write| write.split('?').next().unwrap().rsplit('/').next().unwrap().into())
        .collect()
}

#[test]
fn waves_pace_creates_and_updates_alike() {
    let mut fleet = Fleet::in_three_waves();
    fleet.before(|request, state| {
        let canary = state.aws.cluster("z-canary").addons.get("coredns");
        let is_proven = canary.is_some_and(|addon| addon.status == "ACTIVE" && addon.work.is_none());
        if request.is_write && request.cluster != "z-canary" && !is_proven {
            denied(Service::Eks)
        } else {
            Verdict::Proceed
        }
    });
    fleet.apply().stdout_has("wave 1 (canary)").stderr_has("Wave 2 of 3: 2/2 done");
    assert_went_in_waves(&fleet);
    fleet.want(NEW).apply();
    assert_went_in_waves(&fleet);
}

#[test]
fn waves_pace_aks_tags_and_a_failed_canary_stops_them() {
    let mut fleet = aks_in_two_waves();
    fleet.apply();
    assert_eq!(patched(&fleet), ["z-canary", "a"]);

    fleet.declare("aksTags: [{placement: main, tags: {team: edge}}]");
    fleet.state().azure.cluster("z-canary").resource.fail_next = Some(Failure::new("InternalOperationError", "broke"));
    fleet.try_apply().fails().stderr_has("wave 2 was not started");
    assert_eq!(patched(&fleet), ["z-canary"]);

    fleet.state().azure.cluster("z-canary").resource.provisioning_state = "Succeeded".into();
    fleet.apply();
    assert_eq!(patched(&fleet), ["a"]);
}

#[test]
fn an_unhealthy_resource_with_no_placement_holds_later_waves_of_another_kind() {
    let mut fleet = aks_in_two_waves();
    fleet.add("eks", "taints: [{key: apart, effect: NoSelect}]");
    fleet.declare("aksTags: [{placement: main, tags: {team: core}}]\neksAddons: [{name: coredns}]");
    fleet.script("eks", "coredns", Outcome::Degrades { heals_after: None });
    apply_with(&fleet, &["--timeout", "3s"]).fails().stderr_has("eks/addon/coredns");
    assert!(!fleet.aks_cluster("a").resource.tags.contains_key("team"));
}

#[test]
fn the_wave_flag_stops_after_that_wave_and_the_next_run_goes_on() {
    let fleet = Fleet::in_three_waves();
    apply_with(&fleet, &["--wave", "1"]).succeeds().stdout_has("Apply stopped: 1 done, 3 not started");
    assert_eq!(written(&fleet), ["z-canary"]);
    apply_with(&fleet, &["--wave", "9"]).succeeds();
    assert_eq!(written_sorted(&fleet), ["a", "b", "c"]);
    fleet.assert_in_sync();
}

#[test]
fn a_canary_that_a_dependency_puts_off_is_a_warning() {
    let mut fleet = Fleet::in_three_waves();
    fleet.declare(
        "
        - {name: by-name, decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 1}}}
        eksAddons: [{name: coredns, placement: main, dependsOn: [vpc-cni]}, {name: vpc-cni, placement: by-name}]
        ",
    );
    let plan = fleet.plan().stdout_has("z-canary/addon/coredns: it is in wave 1 of placement main");
    assert_eq!(plan.change("z-canary/addon/coredns")["wave"], 4);
    assert_eq!(plan.json()["shutGate"]["wave"], 2);
}

#[test]
fn the_closing_report_says_what_was_done_what_failed_and_what_was_not_started() {
    let fleet = Fleet::in_three_waves();
    fleet.script("a", "coredns", Outcome::Degrades { heals_after: None });
    let text = apply_with(&fleet, &["--timeout", "3s"]).fails().stdout;
    let report = text.split_once("Done:\n").unwrap().1;
    for part in [
        "  create addon/coredns on z-canary, b\nFailed:\n  create a/addon/coredns: ",
        "InsufficientNumberOfReplicas",
        "Not started:\n  create c/addon/coredns: wave 3 was not started\nApply failed: 2 done, 1 failed, 1 not started.",
    ] {
        assert!(report.contains(part), "{report}");
    }
    let again = apply_with(&fleet, &["-o", "json"]).fails().json();
    assert_eq!(again["outcome"], json!({"done": 0, "failed": 1, "running": 0, "notStarted": 1}));
}

#[test]
fn a_large_wave_shows_counts_and_no_line_for_each_cluster() {
    let mut fleet = Fleet::of(&[]);
    for number in 0..30 {
        fleet.add(&format!("c{number}"), "");
    }
    let output = fleet.add("z-canary", CANARY).place(&CANARY_FIRST.replace(": 2,", ": 100%,")).apply();
    let output = output.stderr_has("Wave 2 of 2: 30/30 done");
    let lines = output.stdout.lines().chain(output.stderr.lines()).filter(|line| !line.starts_with("Still waiting"));
    assert!(lines.count() < 30, "{output}");
}

#[test]
fn a_removal_that_the_last_wave_would_make_needs_no_consent_in_the_first() {
    let mut fleet = Fleet::in_three_waves();
    fleet.declare("eksAddons: [{name: coredns, placement: main}, {name: metrics-server, clusters: [a]}]").settle();
    fleet.want(NEWEST).run(&["apply", "--auto-approve", "--wave", "1"]).succeeds();
    assert_eq!(written(&fleet), ["z-canary"]);
    fleet.run_read_only(&["apply", "--auto-approve", "--wave", "3"]).fails().says("--allow-delete");
}

#[test]
fn a_misspelt_exclude_writes_nothing() {
    let fleet = Fleet::of(&["a", "b"]);
    for pattern in ["*/addon/core-dns", "**/prod"] {
        fleet.run_read_only(&["apply", "--auto-approve", "--exclude", pattern]).fails().says("matches nothing");
    }
    apply_with(&fleet, &["--exclude", "a/addon/coredns", "--exclude", "*/runners", "--exclude", "a/tags/*"]).succeeds();
    assert_eq!(written(&fleet), ["b"]);
}

#[test]
fn a_default_placement_paces_the_entries_that_name_none_wherever_they_reach() {
    let mut fleet = Fleet::of(&["a"]);
    fleet.add("z-canary", CANARY).add("outside", "taints: [{key: apart, effect: NoSelect}]");
    fleet
        .place("waves: [{canary: 'yes'}]")
        .declare("eksAddons: [{name: coredns, placement: main}, {name: kube-proxy, clusters: [a]}]");
    let unpaced = fleet.run(&["apply", "--auto-approve"]).succeeds();
    assert!(unpaced.stdout.contains("wave 1  a\n") && unpaced.stderr.contains("Wave 1 of 2: 2/2 done"), "{unpaced}");

    fleet.place("default: true, waves: [{canary: 'yes'}]").declare(
        "eksAddons: [{name: coredns, placement: main}, {name: kube-proxy, clusters: [a]}, {name: metrics-server}, {name: vpc-cni, clusters: [outside]}]",
    );
    fleet.script("z-canary", "metrics-server", DEGRADES);
    apply_with(&fleet, &["--timeout", "2s"]).fails().stderr_has("wave 2 was not started");
    assert!(fleet.addon("outside", "metrics-server").is_none());
    fleet.state().aws.scripts.clear();
    fleet
        .edit_addon("z-canary", "metrics-server", |addon| (addon.status, addon.issues) = ("ACTIVE".into(), Vec::new()));
    fleet.apply();
    assert!(fleet.addon("outside", "metrics-server").is_some() && fleet.addon("outside", "coredns").is_none());
}
