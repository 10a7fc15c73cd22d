//! No wave starts past an earlier one that is unhealthy, unproven or unknown.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use trueup::sandbox::aws::{Outcome, Script};

use super::*;

/// Three waves at [`OLD`], with [`NEW`] declared.
fn upgrading(rollout: &str) -> Fleet {
    let mut fleet = Fleet::in_three_waves();
    fleet.settle().place(&format!("{CANARY_FIRST}, rollout: {{{rollout}}}")).want(NEW);
    fleet
}

fn start_soaking(fleet: &Fleet) -> Process {
    let mut process = fleet.command(&["apply", "--auto-approve"]).spawn();
    process.wait_for("soaks for");
    process
}

#[test]
fn an_unhealthy_canary_stops_every_run_until_the_file_is_corrected() {
    let mut fleet = upgrading("");
    let script = Script { addon: "coredns".into(), version: Some(NEW.into()), outcome: DEGRADES, ..Script::default() };
    fleet.state().aws.scripts.push(script);

    apply_with(&fleet, &["--timeout", "3s"]).fails().says("DEGRADED").stderr_has("wave 2 was not started");
    assert_eq!(written(&fleet), ["z-canary"]);
    for flags in [&[][..], &["--keep-going", "--no-soak"], &["--target", "c"]] {
        apply_with(&fleet, flags).fails().stderr_has("z-canary/addon/coredns");
        assert!(fleet.writes().is_empty(), "{flags:?}");
    }

    fleet.want(NEWEST).apply();
    assert_eq!(written(&fleet)[0], "z-canary");
    assert_eq!(["z-canary", "a", "b", "c"].map(|cluster| version_on(&fleet, cluster)), [NEWEST; 4]);
}

#[test]
fn a_canary_that_degrades_during_the_next_wave_stops_the_one_after() {
    let fleet = upgrading("");
    fleet.once(
        |request| request.is_write && request.cluster == "a",
        |state| {
            degrade(state, "z-canary");
            Verdict::Proceed
        },
    );
    fleet.try_apply().fails().stderr_has("not in sync and healthy: z-canary/addon/coredns");
    assert_eq!(written_sorted(&fleet), ["a", "b", "z-canary"]);
}

#[test]
fn each_wave_soaks_before_the_next_and_the_last_does_not() {
    let fleet = upgrading("minSuccessTime: 400ms");
    let start = Instant::now();
    let output = fleet.try_apply().succeeds();
    assert!(start.elapsed() >= Duration::from_millis(800));
    assert_eq!(output.stderr.lines().filter(|line| line.ends_with("soaks for 400ms")).count(), 2, "{output}");
    fleet.assert_in_sync();
}

#[test]
fn a_canary_that_degrades_during_the_soak_stops_the_rollout_at_once() {
    let fleet = upgrading("minSuccessTime: 1h");
    let process = start_soaking(&fleet);
    degrade(&mut fleet.state(), "z-canary");
    process.wait().fails().stderr_has("DEGRADED");
    assert_eq!(written(&fleet), ["z-canary"]);
}

#[test]
fn a_canary_that_cannot_be_read_during_the_soak_stops_the_rollout() {
    let fleet = upgrading("minSuccessTime: 1h");
    let process = start_soaking(&fleet);
    make_unreadable(&fleet, "z-canary");
    process.wait().fails().stderr_has("cannot read cluster z-canary");
    assert_eq!(written(&fleet), ["z-canary"]);
}

#[test]
fn an_interrupted_soak_goes_on_in_the_next_run_unless_it_is_waived() {
    let fleet = upgrading("minSuccessTime: 1h");
    for _ in 0..2 {
        let process = start_soaking(&fleet);
        process.signal(libc::SIGINT);
        process.wait().exits(130).stdout_has("interrupted").never_says("did not succeed");
    }
    assert_eq!(written(&fleet), ["z-canary"]);
    apply_with(&fleet, &["--no-soak"]).succeeds().never_says("Until");
    fleet.assert_in_sync();
}

#[test]
fn a_failure_that_max_failures_excuses_stops_no_later_wave() {
    let fleet = upgrading("maxFailures: 1");
    fleet.script("a", "coredns", Outcome::Cancelled);
    fleet.try_apply().fails();
    assert_eq!(fleet.addon("a", "coredns").unwrap().status, "UPDATE_FAILED");
    assert_eq!(version_on(&fleet, "c"), NEW);
}

#[test]
fn a_rerun_takes_a_bad_change_to_no_more_of_the_group() {
    let mut fleet = Fleet::of(&["a", "b", "c"]);
    fleet.settle().want(NEW).script("a", "coredns", DEGRADES);
    apply_with(&fleet, &["--parallelism", "1", "--timeout", "3s"]).fails().stdout_has("than `maxFailures` allows");
    assert_eq!(written(&fleet), ["a"]);
    fleet.try_apply().fails();
    assert!(fleet.writes().is_empty());

    apply_with(&fleet, &["--exclude", "a"]).succeeds();
    assert_eq!(written_sorted(&fleet), ["b", "c"]);
}

#[test]
fn keep_going_stops_at_the_wave_after_an_unreadable_cluster() {
    let fleet = upgrading("maxFailures: 1");
    make_unreadable(&fleet, "a");
    fleet.run_read_only(&["apply", "--auto-approve"]).fails().stderr_has("--keep-going");
    apply_with(&fleet, &["--keep-going"]).fails().stderr_has("an earlier wave cannot be read on a/addon");
    assert_eq!(written(&fleet), ["z-canary", "b"]);
}

#[test]
fn an_unreadable_cluster_that_may_be_the_canary_closes_the_gate() {
    let mut fleet = Fleet::of(&["m", "n"]);
    fleet.add("z-canary", CANARY).place(&format!("numberOfClusters: 3, {}", CANARY_FIRST.replace(": 2,", ": 1,")));
    fleet.settle().add("o", "").want(NEW);
    make_unreadable(&fleet, "o");
    make_unreadable(&fleet, "z-canary");
    apply_with(&fleet, &["--keep-going"]).fails().stderr_has("cannot be read on z-canary/addon");
    assert!(fleet.writes().is_empty());
}

#[test]
fn a_target_does_not_jump_an_earlier_wave_unless_that_is_excluded() {
    let fleet = upgrading("");
    apply_with(&fleet, &["--target", "a"]).fails().stderr_has("name it in --exclude");
    assert!(fleet.writes().is_empty());
    apply_with(&fleet, &["--target", "a", "--exclude", "z-canary"]).succeeds();
    assert_eq!(written(&fleet), ["a"]);
}

#[test]
fn a_canary_that_is_rolled_back_behind_the_run_stops_it() {
    let fleet = upgrading("minSuccessTime: 1h");
    let was_read = Arc::new(AtomicBool::new(false));
    let process = start_soaking(&fleet);
    let flag = was_read.clone();
    fleet.after(move |request, _| {
        flag.fetch_or(request.operation == "DescribeAddon", Ordering::SeqCst);
        Verdict::Proceed
    });
    eventually("the soak has looked at the canary", || was_read.load(Ordering::SeqCst));
    fleet.edit_addon("z-canary", "coredns", |addon| addon.version = OLD.into());
    process.wait().fails().stderr_has("or taken back from it");
    assert_eq!(written(&fleet), ["z-canary"]);
}
