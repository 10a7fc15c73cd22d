//! The first release made these groups in its sandbox, and the files beside this one are what it
//! left there, but for the pods. They are never regenerated.

use super::tailnet::switch_tailnet;
use super::*;

pub fn as_it_was_left() -> World {
    let world = World::new();
    let kube = world.kube("prod");
    {
        let state = &mut *world.state();
        state.tailnet = serde_json::from_str(include_str!("first_release/tailnet.json")).unwrap();
        let cluster = serde_json::from_str(include_str!("first_release/cluster.json")).unwrap();
        state.kube.insert(state.contexts["prod"].clone(), cluster);
    }
    kube.actors(|actors| actors.operator = Some(trueup::sandbox::actors::Operator::Working));
    world.manifest(include_str!("first_release/trueup.yaml"));
    world
}

#[test]
fn its_groups_are_in_sync_and_can_be_changed_and_destroyed() {
    let world = as_it_was_left();
    world.assert_in_sync();
    world.manifest(&world.read("trueup.yaml").replace("replicas: 1", "replicas: 2"));
    world.apply();
    assert_eq!(world.cluster("prod").get("ConfigMap", "trueup-proxygroup-in")["data"]["version"], "2");
    world.run(&["destroy", "--auto-approve"]).succeeds();
    assert_tailnet(&world, &[]);
    assert!(world.tailnet().services.is_empty());
}

#[test]
fn its_groups_know_their_tailnet() {
    let world = as_it_was_left();
    switch_tailnet(&world);
    let standalone = ["--auto-approve", "--target", OUT, "--target", "prod/proxygroup/in"];
    for command in ["apply", "destroy"] {
        world.run_read_only(&[&[command][..], &standalone].concat()).fails().says("is in the tailnet tail1234.ts.net");
    }
}
