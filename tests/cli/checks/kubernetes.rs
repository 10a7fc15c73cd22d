//! The check of pods and nodes, on a real API server. With no kubelet there, the test reports their states.

use jiff::Timestamp;
use trueup::sandbox::kube::MERGE_PATCH;

use super::*;

const CHECK: &str = "kubernetes: true, clusters: [canary]";

fn report(cluster: &Cluster, kind: &str, name: &str, status: &Value) {
    let reply =
        cluster.send("PATCH", &format!("{}/status", cluster.path(kind, name)), MERGE_PATCH, &json!({"status": status}));
    assert_eq!(reply.status, 200, "{}", reply.body);
}

/// Returns its uid. It is pending until it is reported otherwise.
fn add_pod(cluster: &Cluster, name: &str) -> Value {
    cluster.apply("Pod", name, json!({"spec": {"containers": [{"name": "main", "image": "example.com/main:1"}]}}))["metadata"]["uid"].clone()
}

fn kill_for_memory(cluster: &Cluster, name: &str, time: Timestamp) {
    add_pod(cluster, name);
    let end = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": format!("{time:.0}")}});
    let container = json!({"name": "main", "image": "example.com/main:1", "imageID": "", "ready": true, "restartCount": 3, "lastState": end});
    report(cluster, "Pod", name, &json!({"phase": "Running", "containerStatuses": [container]}));
}

fn set_ready(cluster: &Cluster, node: &str, is_ready: &str, time: Timestamp) {
    let ready = json!({"type": "Ready", "status": is_ready, "message": "no network plugin", "lastTransitionTime": format!("{time:.0}")});
    report(cluster, "Node", node, &json!({"conditions": [ready]}));
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn what_the_change_did_to_pods_and_nodes_fails_and_nothing_else_does() {
    let world = two_waves();
    let system = world.private_kube("canary").within("kube-system");
    let shop = system.within("shop");
    shop.create_namespace();
    system.apply("Node", "staying", json!({}));
    system.apply("Node", "leaving", json!({"spec": {"unschedulable": true}}));
    kill_for_memory(&system, "old-trouble", Timestamp::now() - jiff::SignedDuration::from_secs(5));
    declare(&world, CHECK, "minSuccessTime: 1d", NEW);
    world.try_apply().exits(3);

    let later = Timestamp::now() + jiff::SignedDuration::from_mins(5);
    kill_for_memory(&shop, "a-teams-own", later);
    let starting = add_pod(&shop, "starting");
    set_ready(&system, "leaving", "False", later);
    world.advance("1h");
    world.try_apply().exits(3);

    kill_for_memory(&system, "aws-node", later);
    set_ready(&system, "staying", "False", later);
    let involved = json!({"kind": "Pod", "namespace": "shop", "name": "starting", "uid": starting});
    let event = json!({"type": "Warning", "reason": "FailedCreatePodSandBox", "message": "no address", "involvedObject": involved});
    shop.apply("Event", "starting.1", event);
    let failed =
        world.try_apply().fails().stderr_has("node staying is NotReady").stderr_has("pod shop/starting is stuck");
    failed.stderr_has("pod kube-system/aws-node exited with 137").never_says("old-trouble").never_says("a-teams-own");
    assert_eq!(versions(&world), [NEW, OLD]);

    set_ready(&system, "staying", "True", later);
    shop.delete("Pod", "starting");
    world.try_apply().exits(3);
    world.advance("25h");
    world.apply();
}
