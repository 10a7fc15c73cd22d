//! The manifests in examples/, and the schema that editors check them with.

use std::fs;
use std::path::PathBuf;

use jsonschema::Validator;
use serde::Deserialize;

use super::in_repository;
use crate::support::*;

fn examples() -> Vec<PathBuf> {
    let paths = fs::read_dir(in_repository("examples")).unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")).collect();
    assert!(examples.contains(&in_repository("examples/fleet.yaml")));
    examples
}

fn schema() -> Validator {
    jsonschema::validator_for(&World::new().run(&["schema"]).succeeds().json()).unwrap()
}

/// What an editor, which reads the YAML by itself, would underline.
fn complaints(schema: &Validator, yaml: &str) -> Vec<String> {
    let mut found = Vec::new();
    for document in serde_yaml::Deserializer::from_str(yaml) {
        let mut document = serde_yaml::Value::deserialize(document).unwrap();
        document.apply_merge().unwrap();
        let document = serde_json::to_value(document).unwrap();
        found.extend(schema.iter_errors(&document).map(|error| format!("{}: {error}", error.instance_path())));
    }
    found
}

#[test]
fn every_example_validates_against_the_schema() {
    let schema = schema();
    for path in examples() {
        assert_eq!(complaints(&schema, &fs::read_to_string(&path).unwrap()), [""; 0], "{}", path.display());
    }
}

#[test]
fn the_schema_takes_values_as_typed_and_catches_mistakes() {
    let schema = schema();
    for good in [
        "clusters: [{name: a, eks: {region: '${var.region}', account: 111122223333}, labels: {canary: true}}]",
        "eksAddons: [{name: coredns, version: {'1.32': latest}, tags: {release: 1.10}}]",
        "eksAddons: [{name: coredns, configurationValues: 'replicaCount: 3', allowDegraded: '${var.lax}'}]",
        "eksAddons: [{name: coredns, resolveConflicts: OVERWRITE, onRemove: '${var.policy}'}]",
    ] {
        assert_eq!(complaints(&schema, good), [""; 0], "{good}");
    }
    for bad in [
        "eksAddon: []",
        "stack: Not A Stack",
        "clusters: [{name: a, eks: {region: virginia}}]",
        "eksAddons: [{name: coredns, verison: latest}]",
        "eksAddons: [{name: coredns, onRemove: keep}]",
    ] {
        assert!(!complaints(&schema, bad).is_empty(), "{bad}");
    }
}

#[test]
fn every_example_applies_in_the_sandbox_to_an_empty_plan() {
    let check = |path: PathBuf| {
        let world = World::new();
        let run = |arguments: &[&str]| world.run(&[arguments, &["--sandbox", "-f", path.to_str().unwrap()]].concat());
        run(&["apply", "--auto-approve", "--no-soak"]).succeeds().says("Apply complete");
        run(&["plan", "--detailed-exitcode"]).succeeds();
    };
    // Most of each run is spent waiting for the simulated clouds.
    std::thread::scope(|scope| examples().into_iter().for_each(|path| drop(scope.spawn(move || check(path)))));
}

#[test]
fn the_commands_of_the_getting_started_guide_work() {
    let world = World::new();
    let mut outputs = world.follow(include_str!("../../../docs/getting-started.md"));
    assert!(world.read("plan.md").contains("v1.11.4-eksbuild.10"));
    outputs.pop().unwrap().says("--allow-delete");
    world.run(&["plan", "--sandbox", "--detailed-exitcode"]).succeeds();
}

#[test]
fn the_example_that_rolls_itself_back_does_as_its_comments_say() {
    let (world, example) = (World::new(), include_str!("../../../examples/self-rollback.yaml"));
    world.write("examples/self-rollback.yaml", example);
    let commands: Vec<_> = example.lines().filter_map(|line| line.strip_prefix("#   ")).collect();
    let outputs = world.follow(&format!("```sh\n{}\n```", commands.join("\n")));
    outputs[2]
        .clone()
        .says("the check pager fails")
        .says("was rolled back")
        .never_says("interrupted")
        .never_says("trueup rollback");
    outputs[3].clone().says("is held");
    let upgraded = ["-f", "examples/self-rollback.yaml", "--var", "coredns=v1.11.4-eksbuild.10"];
    world.run(&[&["plan", "--sandbox", "--detailed-exitcode"][..], &upgraded].concat()).succeeds();
}
