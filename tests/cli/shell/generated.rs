//! The files that are generated from the binary and committed.

use std::fs;

use serde_json::Value;

use super::in_repository;
use crate::support::*;

const FILES: [(&str, &[&str]); 5] = [
    ("completions/trueup.bash", &["completions", "bash"]),
    ("completions/_trueup", &["completions", "zsh"]),
    ("completions/trueup.fish", &["completions", "fish"]),
    ("completions/_trueup.ps1", &["completions", "powershell"]),
    ("docs/trueup.schema.json", &["schema"]),
];

fn assert_current(name: &str, current: &str) {
    let path = in_repository(name);
    if std::env::var_os("TRUEUP_REGENERATE").is_some() {
        fs::write(&path, current).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|committed| committed.lines().eq(current.lines()));
    assert!(is_current, "{name} is stale; run tests/regenerate");
}

#[test]
fn the_completions_and_the_schema_are_current() {
    let world = World::new();
    for (name, arguments) in FILES {
        assert_current(name, &world.run(arguments).succeeds().stdout);
    }
}

/// It has what each apply prints after its plan.
#[test]
fn the_picture_in_the_readme_is_a_real_rollout() {
    let world = World::new();
    world.manifest(include_str!("../../../examples/self-rollback.yaml"));
    world.run(&["apply", "--sandbox", "--auto-approve"]).succeeds();
    world.run(&["sandbox", "degrade", "coredns", "--check", "pager"]).succeeds();
    let mut screen = String::new();
    for version in ["v1.11.4-eksbuild.2", "v1.11.4-eksbuild.10"] {
        let variable = format!("coredns={version}");
        let apply = world.run(&["apply", "--sandbox", "--auto-approve", "-q", "--color", "always", "--var", &variable]);
        let (_, result) = apply.stdout.rsplit_once("\n\n").unwrap();
        let errors: String = apply.stderr.split_inclusive('\n').filter(|line| line.contains("error")).collect();
        screen += &format!("$ trueup apply --var {variable}\n…\n{result}{errors}\n");
    }
    let terminal = anstyle_svg::Term::new().palette(anstyle_svg::WIN10_CONSOLE);
    assert_current("docs/picture/rollout.svg", &terminal.render_svg(screen.trim_end()));
}

fn find_undescribed(schema: &Value, path: &str, found: &mut Vec<String>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if property["description"].as_str().is_none_or(str::is_empty) {
            found.push(format!("{path}: {name}"));
        }
    }
    // Kubernetes' own types are described by Kubernetes.
    for (key, inner) in schema.as_object().into_iter().flatten().filter(|(key, _)| !key.starts_with("io.k8s.")) {
        find_undescribed(inner, &format!("{path}/{key}"), found);
    }
    schema.as_array().into_iter().flatten().for_each(|inner| find_undescribed(inner, path, found));
}

#[test]
fn every_property_of_the_schema_has_a_description() {
    let mut found = Vec::new();
    find_undescribed(&World::new().run(&["schema"]).json(), "", &mut found);
    assert!(found.is_empty(), "these need a doc comment: {found:#?}");
}
