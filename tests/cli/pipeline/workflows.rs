//! The steps of examples/ci/github-actions.yml that run trueup, run as a runner would.

use std::process::Command;

use serde_yaml::Value;

use super::{declare, deny_eks, two_clouds};
use crate::support::*;

/// The step's exit code. It starts with no outputs and an empty summary.
fn run_step(world: &World, job: &str, name: &str) -> Option<i32> {
    let workflow: Value = serde_yaml::from_str(include_str!("../../../examples/ci/github-actions.yml")).unwrap();
    let steps = workflow["jobs"][job]["steps"].as_sequence().unwrap();
    let script = steps.iter().find(|step| step["name"] == name).unwrap()["run"].as_str().unwrap();
    let trueup = world.command(&[]).command;
    let programs = std::path::Path::new(trueup.get_program()).parent().unwrap();
    let output = Command::new("bash")
        .args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script])
        .current_dir(world.folder())
        .env_clear()
        .envs(trueup.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("PATH", format!("{}:/usr/bin:/bin", programs.display()))
        .env("RUNNER_TEMP", world.folder())
        .env("GITHUB_OUTPUT", world.write("outputs", ""))
        .env("GITHUB_STEP_SUMMARY", world.write("summary", ""))
        .output();
    output.unwrap().status.code()
}

#[test]
fn the_plan_step_tells_changes_from_failure_and_the_apply_step_applies_its_plan() {
    let world = two_clouds();
    deny_eks(&world, "not yours");
    assert_eq!(run_step(&world, "plan", "Plan"), Some(1));
    assert_eq!(world.read("outputs"), "");
    assert!(world.read("plan.md").contains("not yours"));

    world.clear_hooks();
    assert_eq!(run_step(&world, "plan", "Plan"), Some(0));
    assert_eq!(world.read("outputs"), "changes=true\n");
    assert!(world.read("plan.md").starts_with("### trueup plan"), "the comment step finds its comment by this");

    assert_eq!(run_step(&world, "apply", "Refuse losses"), Some(0));
    assert_eq!(run_step(&world, "apply", "Apply"), Some(0));
    assert!(world.read("summary").contains("Apply complete: 2 done."));
    assert_eq!(run_step(&world, "plan", "Plan"), Some(0));
    assert_eq!(world.read("outputs"), "changes=false\n");

    declare(&world, "aksTags: [{tags: {team: core, created-by: null}}]");
    assert_eq!(run_step(&world, "plan", "Plan"), Some(0));
    assert_eq!(run_step(&world, "apply", "Refuse losses"), Some(1));
}

#[test]
fn the_apply_step_takes_not_due_for_a_success_and_nothing_else() {
    let world = two_clouds();
    declare(&world, "eksAddons: [{name: coredns}]\nfreezes: [{from: 2020-01-01, to: 2999-12-31, zone: UTC}]");
    assert_eq!(run_step(&world, "plan", "Plan"), Some(0));
    assert_eq!(run_step(&world, "apply", "Apply"), Some(0));
    assert!(world.read("summary").contains("frozen") && world.writes().is_empty());
    deny_eks(&world, "not yours");
    assert_eq!(run_step(&world, "apply", "Apply"), Some(1));
}
