//! A set's runners, from their pods: controller 0.15 no longer counts them in the set's status.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{Container, Pod};
use serde::Serialize;
use serde_json::{Value, json};

use super::health::has_lasted;
use super::pod::RUNNER;
use crate::api::kube::Object;
use crate::kinds::kubernetes::pods;
use crate::model::Health;

/// Long enough for an autoscaler to add a node, and for that to pull large images.
const PATIENCE: Duration = Duration::from_secs(600);
const USUAL_START: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Copy, Serialize)]
pub struct Counts {
    pub current: u64,
    pub running: u64,
    pub pending: u64,
    pub failed: u64,
}

/// The runners that have failed so often that they get no more pods. Only controllers before 0.15 report them.
fn given_up(set: &Object) -> u64 {
    set["status"]["failedEphemeralRunners"].as_u64().unwrap_or(0)
}

pub fn count(set: &Object, runners: &[Pod]) -> Counts {
    let in_phase = |phase: &str| runners.iter().filter(|pod| pods::phase(pod) == phase).count() as u64;
    let (running, pending, failed) = (in_phase("Running"), in_phase("Pending"), in_phase("Failed") + given_up(set));
    Counts { current: running + pending + failed, running, pending, failed }
}

/// What decides whether a runner can start. Pods are compared with each other, since webhooks may edit them.
fn makeup(pod: &Pod) -> Value {
    let Some(spec) = &pod.spec else { return Value::Null };
    let parts =
        |container: &Container| json!([container.image, container.command, container.args, container.resources]);
    let containers: Vec<_> = spec.init_containers.iter().flatten().chain(&spec.containers).map(parts).collect();
    json!([containers, spec.node_selector, spec.affinity, spec.tolerations])
}

/// The runners that are like the newest. One that finishes a job from before an edit says nothing of that edit.
fn newest(runners: &[Pod]) -> Vec<&Pod> {
    // Times are in whole seconds, and among equals the one that is not running yet is the later.
    let latest = runners.iter().max_by_key(|pod| (pods::created(pod), pods::phase(pod) != "Running")).map(makeup);
    runners.iter().filter(|pod| Some(makeup(pod)) == latest).collect()
}

/// `None` while runners work, or while none is needed. A set that is short of nodes for some of them still works.
pub fn health(set: &Object, runners: &[Pod], now: Timestamp) -> Option<Health> {
    let newest = newest(runners);
    if newest.iter().any(|pod| pods::phase(pod) == "Succeeded" || has_lasted(pod, RUNNER, now)) {
        return None;
    }
    let keeps_some = set["spec"]["minRunners"].as_u64().unwrap_or(0) > 0;
    let is_late = |pod: &Pod| pods::created(pod).is_some_and(|created| now.duration_since(created) > USUAL_START);
    // A set that scales from zero often waits for a node.
    let mut judged = newest.iter().filter(|pod| keeps_some || is_late(pod) || !pods::is_unschedulable(pod));
    if let Some(stuck) = judged.find_map(|pod| pods::obstacle(pod)) {
        return Some(stuck.after("no runner works"));
    }
    let is_failing = newest.is_empty() && given_up(set) > 0;
    (keeps_some || is_failing || newest.iter().any(|pod| is_late(pod))).then(|| {
        let Counts { pending, failed, .. } = count(set, runners);
        let reason = format!(
            "no runner works ({pending} pending, {failed} failed); if that lasts, see `kubectl -n {} describe ephemeralrunners`",
            set.id.namespace
        );
        Health::unhealthy(reason, PATIENCE)
    })
}

#[cfg(test)]
mod tests {
    use super::super::objects::RUNNER_SET;
    use super::*;

    /// A runner's image, its age in seconds, and its state.
    type Runner = (&'static str, i64, &'static str);

    fn pod((image, age, state): Runner) -> Pod {
        let since = Timestamp::UNIX_EPOCH - SignedDuration::from_secs(age);
        let container = |state: Value| json!([{"name": RUNNER, "state": state}]);
        let status = match state {
            "running" => {
                json!({"phase": "Running", "containerStatuses": container(json!({"running": {"startedAt": since}}))})
            }
            "no node" => json!({"conditions": [{"type": "PodScheduled", "status": "False"}]}),
            reason => json!({"containerStatuses": container(json!({"waiting": {"reason": reason}}))}),
        };
        let spec = json!({"containers": [{"name": RUNNER, "image": image}]});
        serde_json::from_value(json!({"metadata": {"creationTimestamp": since}, "spec": spec, "status": status}))
            .unwrap()
    }

    #[test]
    fn a_set_is_unhealthy_when_it_needs_runners_and_none_of_the_newest_works() {
        let cases: [(u32, u32, &[Runner], bool); 11] = [
            (0, 0, &[], true),
            (1, 0, &[], false),
            (0, 2, &[], false),
            (1, 0, &[("a", 60, "running")], true),
            (1, 0, &[("a", 1, "running")], false),
            (1, 2, &[("a", 60, "running"), ("a", 30, "no node")], true),
            (1, 0, &[("a", 60, "running"), ("b", 30, "no node")], false),
            (0, 0, &[("a", 30, "no node"), ("a", 20, "ContainerCreating")], true),
            (0, 0, &[("a", 900, "no node")], false),
            (0, 0, &[("a", 900, "ContainerCreating")], false),
            (0, 0, &[("a", 5, "ErrImagePull")], false),
        ];
        for (least, failed, runners, is_healthy) in cases {
            let set = json!({"spec": {"minRunners": least}, "status": {"failedEphemeralRunners": failed}});
            let pods: Vec<_> = runners.iter().copied().map(pod).collect();
            let found = health(&Object::new(RUNNER_SET.id("ci", "linux"), set), &pods, Timestamp::UNIX_EPOCH);
            assert_eq!(found.is_none(), is_healthy, "{least} {failed} {runners:?}");
            assert!(found.is_none_or(|found| found.is_unhealthy()));
        }
    }
}
