//! Whether a pod runs, and Kubernetes' own reason when it cannot.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerState, ContainerStatus, Event, Pod, PodCondition};

use crate::api::kube::safeguards_advice;
use crate::model::Health;

/// Long enough for a back-off, or a registry's hiccup, to pass.
const PATIENCE: Duration = Duration::from_secs(90);
/// Long enough for an autoscaler to add a node.
const SCHEDULING_PATIENCE: Duration = Duration::from_secs(300);
const STARTING: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

pub fn name(pod: &Pod) -> &str {
    pod.metadata.name.as_deref().unwrap_or_default()
}

pub fn uid(pod: &Pod) -> String {
    pod.metadata.uid.clone().unwrap_or_default()
}

pub fn is_terminating(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_some()
}

fn condition<'a>(pod: &'a Pod, name: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.iter().flatten().find(|condition| condition.type_ == name)
}

pub fn is_ready(pod: &Pod) -> bool {
    !is_terminating(pod) && condition(pod, "Ready").is_some_and(|condition| condition.status == "True")
}

pub fn phase(pod: &Pod) -> &str {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or("Pending")
}

pub fn is_unschedulable(pod: &Pod) -> bool {
    condition(pod, "PodScheduled").is_some_and(|condition| condition.status == "False")
}

pub fn created(pod: &Pod) -> Option<Timestamp> {
    pod.metadata.creation_timestamp.as_ref().map(|time| time.0)
}

/// When the container of this name started, if it is running.
pub fn running_since(pod: &Pod, container: &str) -> Option<Timestamp> {
    let status = pod.status.as_ref()?.container_statuses.iter().flatten().find(|status| status.name == container)?;
    Some(status.state.as_ref()?.running.as_ref()?.started_at.as_ref()?.0)
}

fn reason_and_message(reason: &Option<String>, message: &Option<String>) -> String {
    let parts: Vec<_> = reason.iter().chain(message).map(String::as_str).filter(|part| !part.is_empty()).collect();
    parts.join(": ")
}

/// Why the pod cannot start, with how long that may last. `None` while it starts as usual.
pub fn obstacle(pod: &Pod) -> Option<Health> {
    let status = pod.status.as_ref().filter(|_| !is_terminating(pod))?;
    let name = name(pod);
    if let Some(condition) = condition(pod, "PodScheduled").filter(|condition| condition.status == "False") {
        let why = reason_and_message(&condition.reason, &condition.message);
        return Some(Health::unhealthy(format!("pod {name} cannot be scheduled: {why}"), SCHEDULING_PATIENCE));
    }
    if status.phase.as_deref() == Some("Failed") {
        let why = reason_and_message(&status.reason, &status.message);
        return Some(Health::unhealthy(format!("pod {name} has failed: {why}"), PATIENCE));
    }
    let containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    containers.filter(|container| !container.ready).find_map(|container| {
        let causes: Vec<_> = why_waiting(container).into_iter().chain(crash(pod, container)).collect();
        let reason = format!("container {} of pod {name} cannot start: {}", container.name, causes.join("; "));
        (!causes.is_empty()).then(|| Health::unhealthy(reason, PATIENCE))
    })
}

fn why_waiting(container: &ContainerStatus) -> Option<String> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let is_usual = STARTING.contains(&waiting.reason.as_deref().unwrap_or_default());
    (!is_usual).then(|| reason_and_message(&waiting.reason, &waiting.message))
}

pub fn is_running(container: &ContainerStatus) -> bool {
    container.state.as_ref().is_some_and(|state| state.running.is_some())
}

fn crash(pod: &Pod, container: &ContainerStatus) -> Option<String> {
    // Between back-offs a crashing container counts as running, so one restart alone is no obstacle.
    if is_running(container) && container.restart_count <= 1 {
        return None;
    }
    let states = container.state.iter().chain(&container.last_state);
    let failure =
        states.filter_map(|state: &ContainerState| state.terminated.as_ref()).find(|end| end.exit_code != 0)?;
    // A termination message is the program's own output, and may hold a secret.
    Some(format!(
        "it last exited with code {} ({}); see `kubectl -n {} logs {} -c {} --previous`",
        failure.exit_code,
        failure.reason.as_deref().unwrap_or_default(),
        pod.metadata.namespace.as_deref().unwrap_or_default(),
        name(pod),
        container.name
    ))
}

/// An event as `REASON: MESSAGE`.
pub fn quote(event: &Event) -> String {
    reason_and_message(&event.reason, &event.message)
}

/// Why a controller could not create a pod, such as Pod Security or a quota, from its events.
/// It holds only until a later create has succeeded.
pub fn refusal(events: &[Event]) -> Option<Health> {
    let has_failed = |event: &Event| event.reason.as_deref() == Some("FailedCreate");
    let creates =
        events.iter().filter(|event| has_failed(event) || event.reason.as_deref() == Some("SuccessfulCreate"));
    let latest = creates.max_by_key(|event| (event.last_timestamp.as_ref().map(|time| time.0), has_failed(event)))?;
    let reason = quote(latest);
    let advice = safeguards_advice(&reason, latest.metadata.namespace.as_deref().unwrap_or_default());
    has_failed(latest).then(|| Health::unhealthy(reason + &advice.unwrap_or_default(), PATIENCE))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_a_pod_that_cannot_start_has_an_obstacle() {
        let container = |state: Value, restarts: u32| {
            let last = json!({"terminated": {"exitCode": restarts.min(1), "reason": "Error", "message": "hunter2"}});
            json!({"containerStatuses": [{"name": "c", "state": state, "lastState": last, "restartCount": restarts}]})
        };
        let unscheduled = json!({"type": "PodScheduled", "status": "False", "message": "no cpu"});
        let cases = [
            (json!({}), None),
            (container(json!({"waiting": {"reason": "ContainerCreating"}}), 0), None),
            (container(json!({"running": {}}), 1), None),
            (container(json!({"running": {}}), 2), Some("it last exited with code 1 (Error)")),
            (
                container(json!({"waiting": {"reason": "ErrImagePull", "message": "gone"}}), 0),
                Some("ErrImagePull: gone"),
            ),
            (json!({"conditions": [unscheduled]}), Some("cannot be scheduled: no cpu")),
            (json!({"phase": "Failed", "reason": "Evicted"}), Some("has failed: Evicted")),
        ];
        for (status, expected) in cases {
            let pod: Pod = serde_json::from_value(json!({"metadata": {"name": "p"}, "status": status})).unwrap();
            let reason = obstacle(&pod).map(|waiting| waiting.reason);
            assert_eq!(reason.is_some(), expected.is_some(), "{status}");
            assert!(
                reason.zip(expected).is_none_or(|(reason, part)| reason.contains(part) && !reason.contains("hunter2"))
            );
        }
    }
}
