//! A Tailscale Service that several groups serve, or that passes from one to another.

use serde_json::json;
use trueup::sandbox::actors::PodFailure;
use trueup::sandbox::tailscale::TailnetService;
use trueup::sandbox::{Reply, Verdict};

use super::*;

const WEB: &str = "ingress: [{name: web, ports: [{port: 80, backend: 'web.default.svc.cluster.local:80'}]}]";

fn two_clusters() -> World {
    let world = World::new();
    let backend = json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}});
    for name in ["a", "b"] {
        world.kube(name).within("default").apply("Service", "web", backend.clone());
    }
    world
}

/// Cluster `a` is wave 1 of the placement `all`, and `b` wave 2.
fn declare(world: &World, stack: &str, groups: &[&str]) {
    let groups: Vec<_> = groups.iter().map(|fields| format!("{{type: ingress, replicas: 1, {fields}}}")).collect();
    world.manifest(&format!(
        "stack: {stack}\nclusters: [{{name: a, kube: {{context: a}}}}, {{name: b, kube: {{context: b}}}}]\n\
         placements: [{{name: all, decisionStrategy: {{groupStrategy: {{clustersPerDecisionGroup: 1}}}}}}]\n\
         proxyGroups: [{}]",
        groups.join(", ")
    ));
}

fn shared() -> World {
    let world = two_clusters();
    declare(&world, "net", &[&format!("name: in, placement: all, mode: standalone, {WEB}")]);
    world.apply();
    world
}

fn web(world: &World) -> TailnetService {
    world.tailnet().services["svc:web"].clone()
}

#[test]
fn a_service_keeps_its_addresses_when_it_moves_to_another_group() {
    let world = two_clusters();
    declare(&world, "net", &[&format!("name: first, clusters: [a], {WEB}"), "name: second, clusters: [b]"]);
    world.apply();
    let addresses = web(&world).addrs;
    declare(&world, "net", &["name: first, clusters: [a]", &format!("name: second, clusters: [b], {WEB}")]);
    let output = world.run(&["apply", "--auto-approve", "--parallelism", "1"]).succeeds();
    output.stdout_has("deletes the Tailscale Service svc:web, unless another group serves it");
    world.assert_in_sync();
    assert_eq!(web(&world).addrs, addresses);
}

#[test]
fn a_move_that_failed_keeps_the_old_group_serving_however_often_it_is_tried() {
    let world = two_clusters();
    world.set_env("TRUEUP_TIME_SCALE", "0.004");
    let https = "ingress: [{name: web, https: {backend: 'web.example.com:80'}}]";
    declare(&world, "net", &[&format!("name: first, clusters: [a], {https}"), "name: second, clusters: [b]"]);
    world.apply();
    world.state().tailnet.has_https = false;
    declare(&world, "net", &["name: first, clusters: [a]", &format!("name: second, clusters: [b], {https}")]);
    for _ in 0..2 {
        world.try_apply().fails().says("no certificate for web.");
        let hosts = world.tailnet().devices.into_values().filter(|device| !device.advertised.is_empty());
        assert_eq!(Vec::from_iter(hosts.map(|device| device.hostname)), ["first-0"]);
    }
    world.state().tailnet.has_https = true;
    world.apply();
    assert!(!web(&world).comment.contains("a/first"));
}

#[test]
fn a_successor_that_is_not_approved_or_cannot_be_read_keeps_the_old_group_serving() {
    let world = two_clusters();
    declare(&world, "net", &[&format!("name: first, clusters: [a], {WEB}"), "name: second, clusters: [b]"]);
    world.state().tailnet.auto_approve = false;
    world.apply();
    world.before(|request, _| match request.is_write && request.path.ends_with("/approved") {
        true => Verdict::Reply(Reply::json(403, json!({"message": "denied"}))),
        false => Verdict::Proceed,
    });
    declare(&world, "net", &["name: first, clusters: [a]", &format!("name: second, clusters: [b], {WEB}")]);
    for _ in 0..2 {
        world.try_apply().fails().says("until it is approved");
        assert!(web(&world).comment.contains("a/first"));
    }
    world.before(|request, _| match request.cluster == "b" {
        true => Verdict::Reply(Reply::empty(403)),
        false => Verdict::Proceed,
    });
    world.run_read_only(&["apply", "--auto-approve", "--keep-going"]).fails().says("may be the last to serve svc:web");
    world.run(&["plan", "--exclude", "b"]).succeeds();
}

#[test]
fn unhealthy_groups_that_each_give_up_the_others_entry_wait_for_nobody() {
    let world = two_clusters();
    world.set_env("TRUEUP_TIME_SCALE", "0.004");
    let offer = |on_a: &[&str], on_b: &[&str], image: &str| {
        let group = |cluster: &str, names: &[&str]| {
            let entry = |name: &&str| format!("{{name: {name}, ports: [{{port: 80, backend: 'web.example.com:80'}}]}}");
            let entries = Vec::from_iter(names.iter().map(entry)).join(", ");
            format!("name: in-{cluster}, clusters: [{cluster}], image: example.com/{image}:8, ingress: [{entries}]")
        };
        declare(&world, "net", &[&group("a", on_a), &group("b", on_b)]);
    };
    for cluster in ["a", "b"] {
        world.cluster(cluster).actors(|actors| {
            actors.pod_failure = Some(PodFailure::ImagePull);
            actors.failing_image = Some("typo".into());
        });
    }
    offer(&["x", "y"], &["x", "y"], "typo");
    world.try_apply().fails().says("0/1 pods running");
    offer(&["x"], &["y"], "proxy");
    world.apply();
}

#[test]
fn leaving_a_shared_service_is_a_loss_only_when_every_member_does() {
    let world = shared();
    let losses =
        || ["a", "b"].map(|cluster| world.plan().change(&format!("{cluster}/proxygroup/in"))["losses"].clone());
    declare(&world, "net", &["name: in, placement: all"]);
    assert!(losses().iter().all(|losses| losses.to_string().contains("svc:web is deleted")));
    world.run(&["apply", "--auto-approve", "--target", "a"]).succeeds();
    world.run_read_only(&["apply", "--auto-approve"]).fails().says("--allow-delete");
    assert!(web(&world).comment.contains("members:b/in@"));
}

#[test]
fn a_cluster_that_takes_over_the_name_of_a_member_that_still_serves_does_not_take_its_place() {
    let world = two_clusters();
    let on = |context: &str| {
        world.manifest(&format!(
            "stack: net\nclusters: [{{name: prod, kube: {{context: {context}}}}}]\n\
             proxyGroups: [{{name: in, type: ingress, replicas: 1, {WEB}}}]"
        ));
        world.apply();
    };
    on("a");
    let first = web(&world);
    on("b");
    world.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(web(&world), first);
}

#[test]
fn a_deleted_service_is_made_again_across_waves_by_one_apply() {
    let world = shared();
    world.state().tailnet.services.clear();
    world.apply();
    assert!(web(&world).comment.contains("a/in@") && web(&world).comment.contains("b/in@"));
}

#[test]
fn a_service_keeps_its_port_until_its_last_group_has_moved() {
    let world = shared();
    let (before, on_80) = (web(&world), world.read("trueup.yaml"));
    let apply_to_canary = |manifest: &str| {
        world.manifest(manifest);
        let output = world.run(&["apply", "--auto-approve", "--target", "a"]).succeeds();
        world.run_read_only(&["plan", "--detailed-exitcode", "--target", "a"]).succeeds();
        output
    };
    let on_8080 = on_80.replace("port: 80", "port: 8080");
    apply_to_canary(&on_8080).says("svc:web keeps its ports until");
    assert_eq!(web(&world).ports, ["tcp:80"]);
    apply_to_canary(&on_80);
    assert_eq!(web(&world), before);

    world.manifest(&on_8080);
    world.apply();
    assert_eq!(web(&world), TailnetService { ports: vec!["tcp:8080".to_owned()], ..before });
}

#[test]
fn a_new_port_does_not_wait_for_a_group_that_leaves_or_has_gone() {
    let moved = WEB.replace("port: 80", "port: 8080");
    for has_gone in [false, true] {
        let world = shared();
        if has_gone {
            delete_namespace(&world, "b");
        }
        declare(&world, "net", &[&format!("name: in, clusters: [a], {moved}")]);
        world.run(&["apply", "--auto-approve", "--target", "a"]).succeeds();
        world.apply();
        assert_eq!(web(&world).ports, ["tcp:8080"], "{has_gone}");
    }
}

/// Deletes all of the group `in`, as deleting its namespace does.
fn delete_namespace(world: &World, cluster: &str) {
    let kube = world.cluster(cluster);
    for kind in ["Secret", "StatefulSet", "ConfigMap", "Role", "RoleBinding", "ServiceAccount", "PodDisruptionBudget"] {
        kube.names(kind).iter().for_each(|name| kube.delete(kind, name));
    }
    world.sandbox.settle();
}

#[test]
fn a_group_whose_namespace_was_deleted_does_not_count_as_serving() {
    let world = shared();
    delete_namespace(&world, "b");
    declare(&world, "net", &["name: in, clusters: [a]"]);
    let refusal = world.run_read_only(&["apply", "--auto-approve"]).fails();
    refusal.says("svc:web loses its last host, since b/in no longer exists").says("--allow-delete");
    world.run_read_only(&["apply", "--auto-approve", "--target", "a"]).fails().says("svc:web loses its last host");
    world.apply();
}

#[test]
fn a_group_that_is_made_again_takes_its_predecessors_place() {
    let world = shared();
    delete_namespace(&world, "b");
    world.apply();
    assert_eq!(web(&world).comment.matches("b/in@").count(), 1);
    world.run(&["destroy", "--auto-approve"]).succeeds();
    assert!(world.tailnet().services.is_empty());
}

#[test]
fn adopting_one_member_does_not_take_the_service() {
    let world = shared();
    world.run(&["destroy", "--release", "--auto-approve", "--target", "a"]).succeeds();
    declare(&world, "other", &[&format!("name: in, clusters: [a], {WEB}")]);
    world.apply();
    let comment = web(&world).comment;
    assert!(comment.starts_with("trueup v2 stack:net members:b/in@") && comment.contains(" stack:other members:a/in@"));
    declare(&world, "other", &[&format!("name: in, clusters: [a], {}", WEB.replace("port: 80", "port: 81"))]);
    world.run_read_only(&["apply", "--auto-approve"]).fails().says("groups of stack net serve svc:web too");
}

#[test]
fn a_change_of_mode_is_refused_while_other_groups_keep_the_service() {
    let refuses = |world: &World, from: &str, to: &str| {
        world.manifest(&world.read("trueup.yaml").replace(from, to));
        world
            .run_read_only(&["apply", "--auto-approve", "--allow-delete"])
            .fails()
            .says("the two modes cannot share it");
    };
    let add_operator = |world: &World| {
        ["a", "b"].into_iter().for_each(|name| world.cluster(name).install_operator());
    };
    let world = shared();
    add_operator(&world);
    refuses(&world, "standalone", "operator");

    let world = two_clusters();
    add_operator(&world);
    declare(&world, "net", &[&format!("name: in, placement: all, mode: operator, {WEB}")]);
    world.apply();
    let owners = json!({"ownerRefs": [{"operatorID": "a"}, {"operatorID": "b"}]}).to_string();
    let service =
        TailnetService { annotations: tags(&[("tailscale.com/owner-references", &owners)]), ..Default::default() };
    world.state().tailnet.services.insert("svc:web".into(), service);
    refuses(&world, "operator", "standalone");
}
