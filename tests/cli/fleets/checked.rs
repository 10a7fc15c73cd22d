//! Checks between waves, and automatic rollback.

use serde_json::json;
use trueup::sandbox::aws::Script;

use super::*;

/// It logs its cluster, and exits with the code in the file `CLUSTER.code`, if there is one.
const SMOKE: &str =
    r#"echo "$1" >> ran; [ -e "$1.code" ] || exit 0; read -r code < "$1.code"; echo "DNS is down"; exit "$code""#;
pub(super) const ROLLS_BACK: &str = "onFailure: rollback";

pub(super) fn declare(fleet: &mut Fleet, fields: &str) {
    fleet.declare(&format!(
        "checks: [{{name: smoke, command: [smoke, '${{cluster.name}}']}}]\neksAddons: [{{name: coredns, placement: main, {fields}}}]"
    ));
}

/// Three waves at [`OLD`], with [`NEW`] and a check declared.
pub(super) fn upgrading(rollout: &str) -> Fleet {
    let mut fleet = Fleet::in_three_waves();
    fleet.program("smoke", SMOKE);
    declare(fleet.settle().place(&format!("{CANARY_FIRST}, rollout: {{{rollout}}}")), &format!("version: {NEW}"));
    fleet
}

/// The cluster's check exits with `code` after its next update, and passes again after the one that follows.
pub(super) fn harm(world: &World, cluster: &'static str, code: u8) {
    let file = world.folder().join(format!("{cluster}.code"));
    world.after(move |request, _| {
        if request.operation == "UpdateAddon" && request.cluster == cluster && std::fs::remove_file(&file).is_err() {
            std::fs::write(&file, format!("{code}\n")).unwrap();
        }
        Verdict::Proceed
    });
}

pub(super) fn versions(world: &World) -> [String; 4] {
    ["z-canary", "a", "b", "c"].map(|cluster| version_on(world, cluster))
}

#[test]
fn checks_run_before_and_after_each_change_and_never_in_a_plan() {
    let fleet = upgrading("");
    fleet.run_read_only(&["plan"]).stdout_has("check smoke on 4 clusters");
    assert!(!fleet.folder().join("ran").exists());
    fleet.apply();
    assert_eq!(fleet.read("ran").lines().filter(|cluster| *cluster == "c").count(), 2);
}

#[test]
fn old_trouble_stops_the_change_before_it_starts_and_skip_check_lets_a_fix_past() {
    let fleet = upgrading(ROLLS_BACK);
    fleet.write("z-canary.code", "1\n");
    fleet.run_read_only(&["apply", "--auto-approve"]).fails().stderr_has("DNS is down").stderr_has("before its change");
    fleet.run_read_only(&["apply", "--auto-approve", "--skip-check", "smok"]).fails().stderr_has("names no check");
    apply_with(&fleet, &["--skip-check", "smoke"]).succeeds();
    fleet.assert_in_sync();
}

#[test]
fn a_check_that_fails_stops_the_rollout_and_a_revert_needs_none() {
    let mut fleet = upgrading("");
    harm(&fleet, "z-canary", 1);
    for _ in 0..2 {
        fleet.try_apply().fails().stderr_has("the check smoke fails").stderr_has("trueup rollback");
        assert_eq!(versions(&fleet), [NEW, OLD, OLD, OLD]);
    }
    declare(&mut fleet, &format!("version: {OLD}"));
    fleet.apply().stdout_has("goes first");
}

#[test]
fn a_check_that_fails_in_the_last_wave_fails_each_run_until_it_passes() {
    let fleet = upgrading("");
    harm(&fleet, "c", 1);
    for _ in 0..2 {
        fleet.try_apply().fails().stderr_has("on cluster c, the check smoke fails");
    }
    fleet.write("c.code", "0\n");
    fleet.apply();
    fleet.run_read_only(&["apply", "--auto-approve"]).succeeds().never_says("no run has seen");
}

#[test]
fn an_unknown_result_stops_the_rollout_and_rolls_nothing_back() {
    let fleet = upgrading(ROLLS_BACK);
    harm(&fleet, "z-canary", 7);
    fleet.try_apply().fails().stderr_has("the check smoke gives no result");
    assert_eq!(versions(&fleet), [NEW, OLD, OLD, OLD]);
    fleet.write("z-canary.code", "0\n");
    fleet.apply();
}

#[test]
fn the_wave_in_which_a_check_fails_is_rolled_back_and_held() {
    let fleet = upgrading(ROLLS_BACK);
    harm(&fleet, "a", 1);
    fleet.plan().stdout_has("it is rolled back if its wave fails");
    let result = apply_with(&fleet, &["-o", "json"])
        .fails()
        .stderr_has("wave 2 was rolled back and is held")
        .stderr_has("DNS is down");
    assert_eq!(
        result.json()["outcome"],
        json!({"done": 1, "failed": 0, "rolledBack": 2, "running": 0, "notStarted": 1})
    );
    assert_eq!(versions(&fleet), [NEW, OLD, OLD, OLD]);
    fleet.run_read_only(&["apply", "--auto-approve"]).fails().stderr_has("is held");

    fleet.clear_hooks();
    apply_with(&fleet, &["--retry"]).succeeds();
    fleet.assert_in_sync();
}

#[test]
fn a_later_run_rolls_back_what_fails_during_its_soak() {
    let fleet = upgrading(&format!("{ROLLS_BACK}, minSuccessTime: 1d"));
    fleet.try_apply().exits(3);
    fleet.advance("5h");
    degrade(&mut fleet.state(), "z-canary");
    fleet.try_apply().fails().stderr_has("wave 1 was rolled back").stderr_has("stays unhealthy");
    assert_eq!(versions(&fleet), [OLD; 4]);
}

#[test]
fn within_one_run_a_hidden_value_comes_back_and_stays_hidden() {
    let mut fleet = upgrading(ROLLS_BACK);
    declare(&mut fleet, "configurationValues: {corefile: {fromEnv: COREFILE}}");
    fleet.set_env("COREFILE", "first-secret ready");
    fleet.apply();
    fleet.set_env("COREFILE", "second-secret ready");
    harm(&fleet, "z-canary", 1);
    fleet
        .try_apply()
        .fails()
        .stdout_has("a later run could not undo it")
        .stderr_has("was rolled back")
        .never_says("-secret");
    assert_eq!(configuration_on(&fleet, "z-canary"), json!({"corefile": "first-secret ready"}));
    fleet.try_apply().fails().stderr_has("is held").never_says("-secret");
}

#[test]
fn the_plan_says_what_could_not_be_undone() {
    let mut fleet = upgrading(ROLLS_BACK);
    fleet.declare("eksAddons: [{name: coredns, placement: main}, {name: metrics-server, placement: main}]");
    fleet.script("z-canary", "metrics-server", DEGRADES);
    apply_with(&fleet, &["--timeout", "2s"])
        .fails()
        .stdout_has("it could not be undone")
        .stderr_has("wave 2 was not started");
    assert!(fleet.addon("z-canary", "metrics-server").is_some());
}

#[test]
fn a_saved_plan_covers_the_checks_and_the_policy() {
    let mut fleet = upgrading(ROLLS_BACK);
    fleet.run(&["plan", "--out", "plan.json"]).succeeds();
    let manifest = fleet.read("trueup.yaml");
    for (approved, edited) in [("command: [smoke,", "command: [smoke, -q,"), (ROLLS_BACK, "onFailure: stop")] {
        fleet.write("trueup.yaml", manifest.replace(approved, edited));
        fleet.run_read_only(&["apply", "plan.json"]).fails().stderr_has("are not those of the saved plan");
    }
    fleet.save().run(&["apply", "plan.json"]).succeeds();
    fleet.assert_in_sync();
}

#[test]
fn an_automatic_rollback_that_is_killed_anywhere_is_finished_by_the_next_run() {
    let mut fleet = Fleet::of(&["a", "b"]);
    fleet.settle().place(&format!("rollout: {{{ROLLS_BACK}}}")).want(NEW);
    let script = Script {
        addon: "coredns".into(),
        cluster: Some("a".into()),
        version: Some(NEW.into()),
        outcome: DEGRADES,
        ..Script::default()
    };
    fleet.state().aws.scripts.push(script);
    sweep_until(&fleet, &["apply", "--auto-approve", "--timeout", "3s"], 1, |world| {
        assert_eq!([version_on(world, "a"), version_on(world, "b")], [OLD; 2]);
        world.plan().stdout_has("is held");
    });
}
