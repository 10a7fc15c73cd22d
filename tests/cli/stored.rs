//! What earlier releases stored. Their binaries made the files under `stored/`, so those are never regenerated.
//!
//! `v1/` is from 0.1.0: `live.json` is what applying `before.yaml` left in the clouds. `v2/` is from 0.2.0:
//! `state.json` is its sandbox after `before.yaml`, which upgraded coredns. The other JSON files are saved plans.

use std::fs;
use std::path::Path;

use serde_json::{Value, from_value, json};

use crate::support::*;

fn with_samples(version: &str) -> World {
    let world = World::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/stored").join(version);
    for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), world.folder().join(file.file_name())).unwrap();
    }
    world
}

fn as_the_first_release_left_it() -> World {
    let world = with_samples("v1");
    world.eks("us");
    world.aks("eu", &[]);
    let live: Value = serde_json::from_str(&world.read("live.json")).unwrap();
    for (name, stored) in live["addons"].as_object().unwrap() {
        world.install_addon("us", name, stored["version"].as_str().unwrap());
        world.edit_addon("us", name, |addon| {
            addon.configuration = from_value(stored["configuration"].clone()).unwrap();
            addon.tags = from_value(stored["tags"].clone()).unwrap();
        });
    }
    world.state().azure.cluster("eu").resource.tags = from_value(live["cluster"].clone()).unwrap();
    world.state().azure.cluster("eu").pool("system").tags = from_value(live["pool"].clone()).unwrap();
    world
}

#[track_caller]
fn assert_in_sync_with(world: &World, manifest: &str) {
    world.run_read_only(&["plan", "-f", manifest, "--detailed-exitcode"]).succeeds();
}

#[test]
fn its_add_ons_and_tags_are_in_sync_and_its_saved_change_applies() {
    let world = as_the_first_release_left_it();
    assert_in_sync_with(&world, "before.yaml");
    world.run(&["show", "change.json"]).succeeds().says("3 to update, 1 to delete");
    world.run(&["apply", "change.json"]).succeeds().says("Apply complete: 4 done.");
    assert_in_sync_with(&world, "after.yaml");
}

#[test]
fn its_saved_plan_still_approves_only_what_it_showed() {
    let world = as_the_first_release_left_it();
    world.edit_addon("us", "coredns", |addon| {
        addon.configuration =
            addon.configuration.take().map(|text| text.replace(r#""sshKey":"first""#, r#""sshKey":"x""#));
    });
    world.run_read_only(&["apply", "change.json"]).fails().says("sshKey");
}

#[test]
fn its_saved_destroy_applies() {
    let world = as_the_first_release_left_it();
    world.run(&["apply", "destroy.json"]).succeeds().says("Apply complete: 5 done.");
    world.run(&["plan", "-f", "before.yaml", "--destroy", "--detailed-exitcode"]).succeeds();
}

#[test]
fn its_saved_plan_for_kubernetes_applies() {
    let world = with_samples("v1");
    let kube = world.kube("lab").within("runners");
    kube.install_runner_controller("0.14.2");
    kube.create_namespace();
    kube.apply("Secret", "github", json!({"stringData": {"github_token": "existing"}}));
    world.run(&["apply", "kubernetes.json"]).succeeds().says("Apply complete: 2 done.");
    assert_in_sync_with(&world, "kubernetes.yaml");
}

fn as_the_second_release_left_it() -> World {
    let world = with_samples("v2");
    world.write("state/state.json", world.read("state.json"));
    world.set_env("LABEL", "first-label");
    world.set_env("TOKEN", "first-credential-value");
    world
}

#[test]
fn all_that_the_second_release_made_is_in_sync_and_its_saved_plans_apply() {
    let plan = |world: &World, flags: &[&str]| {
        world.run(&[&["plan", "--sandbox=state", "--detailed-exitcode"], flags].concat())
    };
    let world = as_the_second_release_left_it();
    plan(&world, &["-f", "before.yaml"]).succeeds().says("8 in sync");
    world.run(&["apply", "change.json"]).succeeds().says("Apply complete: 6 done.");
    plan(&world, &["-f", "after.yaml"]).succeeds();

    let world = as_the_second_release_left_it();
    world.run(&["apply", "destroy.json"]).succeeds().says("Apply complete: 8 done.");
    plan(&world, &["-f", "before.yaml", "--destroy"]).succeeds();
}

#[test]
fn an_upgrade_that_the_second_release_made_can_be_rolled_back() {
    let world = as_the_second_release_left_it();
    let run = |arguments: &[&str]| {
        world.run(&[arguments, &["--sandbox=state", "-f", "before.yaml", "--auto-approve"]].concat())
    };
    run(&["rollback", "*"]).succeeds().says("v1.11.4-eksbuild.2 -> v1.11.3-eksbuild.1").says("Apply complete: 2 done.");
    run(&["apply"]).fails().says("is held");
}
