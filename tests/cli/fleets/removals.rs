//! Clusters that are no longer chosen: their removals are shown, guarded and last.

use std::time::{Duration, Instant};

use trueup::sandbox::aws::Outcome;

use super::*;

const EVICTED: &str = "taints: [{key: leaving, effect: NoSelect}]";

/// A settled fleet of three waves, in which `leaver` is no longer chosen.
fn with_leaver() -> Fleet {
    let mut fleet = Fleet::in_three_waves();
    fleet.add("leaver", "").settle().set("leaver", EVICTED);
    fleet
}

#[test]
fn removing_the_placement_and_its_entries_removes_what_it_put_there() {
    let fleet = &mut Fleet::of(&["a", "b"]);
    fleet.place("numberOfClusters: 1").settle().install_addon("b", "coredns", OLD);
    fleet.manifest(
        "
        stack: platform
        clusters: [{name: a, eks: {region: us-east-1}}, {name: b, eks: {region: us-east-1}}]
        eksAddons: []
        ",
    );
    assert_eq!(fleet.plan().changes(), ["delete a/addon/coredns"]);
    fleet.apply();
    assert_eq!(fleet.take_writes(), ["DeleteAddon"]);
}

#[test]
fn a_cluster_relabelled_out_of_a_selector_loses_the_add_on_only_with_consent() {
    let mut fleet = Fleet::of(&[]);
    fleet.add("a", "labels: {env: prod}").add("b", "labels: {env: prod}");
    fleet.declare("eksAddons: [{name: metrics-server, selector: {env: prod}}]").settle().set("b", "labels: {env: dev}");
    assert_eq!(fleet.plan().changes(), ["delete b/addon/metrics-server"]);
    fleet.run_read_only(&["apply", "--auto-approve"]).fails().stderr_has("--allow-delete");
    fleet.apply();
    assert_eq!(written(&fleet), ["b"]);
}

#[test]
fn a_retired_cluster_is_emptied_and_replaced_and_may_be_gone() {
    let mut fleet = Fleet::of(&["a", "b", "c"]);
    fleet.place("numberOfClusters: 1").settle().set("a", "retired: true").apply();
    assert_eq!(written(&fleet), ["b", "a"]);

    fleet.state().aws.clusters.retain(|_, cluster| cluster.name != "b");
    assert!(fleet.run(&["plan", "-o", "json"]).fails().stderr_has("mark the cluster `retired`").changes().is_empty());
    fleet.set("b", "retired: true").apply();
    assert_eq!(written(&fleet), ["c"]);
}

#[test]
fn a_retired_cluster_that_cannot_be_read_is_an_error() {
    let mut fleet = Fleet::of(&["a"]);
    make_unreadable(fleet.settle().set("a", "retired: true"), "a");
    fleet.run(&["plan"]).fails().stderr_has("cannot read cluster a");
}

#[test]
fn removals_follow_the_last_wave() {
    let mut fleet = with_leaver();
    apply_with(fleet.want(NEW), &["--wave", "2"]).succeeds();
    assert_eq!(written_sorted(&fleet), ["a", "b", "z-canary"]);
    fleet.apply();
    assert_eq!(written(&fleet), ["c", "leaver"]);
}

#[test]
fn a_move_whose_new_half_fails_keeps_the_old_one() {
    let mut fleet = Fleet::of(&["a", "b"]);
    fleet.place("numberOfClusters: 1").settle().set("a", EVICTED);
    fleet.script("b", "coredns", Outcome::Degrades { heals_after: None });
    apply_with(&fleet, &["--timeout", "3s"]).fails().stdout_has("removals come last");
    assert_eq!(written(&fleet), ["b"]);
}

#[test]
fn a_move_whose_new_half_cannot_be_read_keeps_the_old_one() {
    let mut fleet = Fleet::of(&["a"]);
    make_unreadable(fleet.settle().set("a", EVICTED).add("b", ""), "b");
    apply_with(&fleet, &["--keep-going"]).fails().stdout_has("removals come last");
    assert!(fleet.writes().is_empty());
}

#[test]
fn a_run_with_only_removals_left_does_not_pass_an_unhealthy_wave() {
    for unhealthy in ["z-canary", "c"] {
        let mut fleet = Fleet::in_three_waves();
        fleet.declare("eksAddons: [{name: coredns, placement: main}, {name: metrics-server, clusters: [c]}]").settle();
        degrade(&mut fleet.declare("eksAddons: [{name: coredns, placement: main}]").state(), unhealthy);
        fleet.try_apply().fails().stderr_has("of the removals was not started");
        assert!(fleet.writes().is_empty());
    }
}

#[test]
fn a_targeted_removal_does_not_pass_an_unhealthy_canary() {
    let fleet = with_leaver();
    degrade(&mut fleet.state(), "z-canary");
    apply_with(&fleet, &["--target", "leaver"]).fails().stderr_has("z-canary/addon/coredns");
    assert!(fleet.writes().is_empty());
}

#[test]
fn removals_wait_for_the_soak() {
    let mut fleet = with_leaver();
    fleet.place(&format!("{CANARY_FIRST}, rollout: {{minSuccessTime: 300ms}}"));
    let start = Instant::now();
    fleet.try_apply().succeeds().stderr_has("soaks for 300ms");
    assert!(start.elapsed() >= Duration::from_millis(300));
    assert_eq!(written(&fleet).last().unwrap(), "leaver");
}

#[test]
fn removals_go_wave_by_wave_and_a_failed_one_stops_the_rest() {
    let mut fleet = Fleet::in_three_waves();
    fleet.settle().declare("eksAddons: []");
    let waves =
        ["z-canary", "a", "c"].map(|cluster| fleet.plan().change(&format!("{cluster}/addon/coredns"))["wave"].clone());
    assert_eq!(waves, [1, 2, 3]);
    apply_with(&fleet, &["--wave", "1"]).succeeds();
    assert_eq!(written(&fleet), ["z-canary"]);

    fleet.before(
        |request, _| if request.is_write && request.cluster == "a" { denied(Service::Eks) } else { Verdict::Proceed },
    );
    fleet.run(&["destroy", "--auto-approve"]).fails().stderr_has("wave 3 of the removals was not started");
    assert!(fleet.addon("c", "coredns").is_some());
    fleet.clear_hooks();
    fleet.apply();
}
