//! Times are in minutes. The change was made at 100, and it is now 130.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::*;

fn at(minute: i64) -> Timestamp {
    Timestamp::from_second(minute * 60).unwrap()
}

fn metadata(created: i64) -> Value {
    json!({"name": "it", "namespace": "kube-system", "uid": "1", "creationTimestamp": at(created)})
}

fn node(created: i64, not_ready_since: i64, spec: Value) -> Value {
    let ready = json!({"type": "Ready", "status": "Unknown", "lastTransitionTime": at(not_ready_since)});
    json!({"kind": "Node", "metadata": metadata(created), "spec": spec, "status": {"conditions": [ready]}})
}

fn crashed(created: i64, ended: i64, restarts: u32, reason: &str) -> Value {
    let end = json!({"exitCode": 1, "reason": reason, "finishedAt": at(ended)});
    let container = json!({"name": "c", "ready": true, "restartCount": restarts, "lastState": {"terminated": end}});
    let spec = json!({"nodeName": "it", "containers": []});
    json!({"kind": "Pod", "metadata": metadata(created), "spec": spec, "status": {"containerStatuses": [container]}})
}

fn pending(created: i64) -> Value {
    json!({"kind": "Pod", "metadata": metadata(created), "status": {"phase": "Pending"}})
}

fn event(reason: &str, first: i64, message: &str) -> Value {
    let about = json!({"uid": "1"});
    json!({"kind": "Event", "metadata": {}, "involvedObject": about, "reason": reason, "message": message, "firstTimestamp": at(first)})
}

fn result(objects: &[Value], since: Option<i64>, baseline: Option<&BTreeSet<String>>) -> &'static str {
    let of_kind = |kind: &str| objects.iter().filter(|object| object["kind"] == kind).cloned().collect::<Value>();
    let pods = || serde_json::from_value(of_kind("Pod")).unwrap();
    let snapshot = Snapshot {
        nodes: serde_json::from_value(of_kind("Node")).unwrap(),
        system_pods: pods(),
        pending_pods: pods(),
        warnings: serde_json::from_value(of_kind("Event")).unwrap(),
        now: at(130),
    };
    match judge(snapshot.troubles(), Period { changed_at: at(100), since: since.map(at) }, baseline) {
        result if result.is_healthy() => "pass",
        result if result.is_progressing() => "wait",
        _ => "fail",
    }
}

#[test]
fn only_lasting_trouble_that_began_after_the_change_fails() {
    let drained = json!({"taints": [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]});
    let no_network = |first| event("FailedCreatePodSandBox", first, "failed to assign an IP address");
    let no_secret = event("FailedMount", 110, "MountVolume.SetUp failed: secret \"db\" not found");
    for (case, objects, expected) in [
        ("a node gone NotReady", vec![node(0, 110, json!({}))], "fail"),
        ("one that just has", vec![node(0, 129, json!({}))], "wait"),
        ("one that was before", vec![node(0, 90, json!({}))], "pass"),
        ("one that is joining", vec![node(125, 125, json!({}))], "pass"),
        ("one that never joins", vec![node(110, 110, json!({}))], "fail"),
        ("one that is leaving", vec![node(0, 110, drained)], "pass"),
        ("a crash", vec![crashed(0, 105, 1, "Error")], "fail"),
        ("an earlier crash", vec![crashed(0, 95, 1, "Error")], "pass"),
        ("an earlier loop", vec![crashed(0, 129, 40, "Error"), event("BackOff", 20, "")], "pass"),
        ("one restart in starting", vec![crashed(105, 106, 1, "Error")], "pass"),
        ("a loop from the start", vec![crashed(105, 106, 3, "Error")], "fail"),
        ("no memory from the start", vec![crashed(105, 106, 1, "OOMKilled")], "fail"),
        ("a loop on a joining node", vec![crashed(126, 129, 3, "Error"), node(125, 125, json!({}))], "pass"),
        ("a pod with no network", vec![pending(110), no_network(110)], "fail"),
        ("one that may still get it", vec![pending(129), no_network(129)], "wait"),
        ("one whose first events have expired", vec![pending(20), no_network(110)], "pass"),
        ("a team's missing Secret", vec![pending(110), no_secret], "pass"),
        ("a pod that is starting", vec![pending(110)], "pass"),
    ] {
        assert_eq!(result(&objects, Some(100), None), expected, "{case}");
    }
}

#[test]
fn a_crash_counts_while_it_is_recent_or_within_the_period_unless_the_pod_crashed_before() {
    assert_eq!(result(&[crashed(0, 105, 1, "Error")], Some(110), None), "pass");
    assert_eq!(result(&[crashed(0, 105, 1, "Error")], None, None), "pass");
    assert_eq!(result(&[crashed(0, 128, 9, "Error")], None, None), "fail");
    assert_eq!(result(&[crashed(0, 128, 9, "Error")], Some(100), Some(&["1".to_owned()].into())), "pass");
}
