//! Writes a pod's status as a scheduler and a kubelet would.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::client::{Client, Step, Truth, digest};
use super::{Actors, PodFailure};
use crate::sandbox::wire::{items, text};

#[derive(PartialEq)]
pub(super) enum PodState {
    Unschedulable,
    ImagePull,
    /// A volume's source is missing.
    Creating,
    /// With the last words of the container.
    Crashing(String),
    Unready,
    Ready,
    /// Ready, and has been for a minute, which the sandbox does not make anybody wait for.
    Lasting,
}

impl From<PodFailure> for PodState {
    fn from(failure: PodFailure) -> Self {
        match failure {
            PodFailure::ImagePull => Self::ImagePull,
            PodFailure::Unschedulable => Self::Unschedulable,
            PodFailure::CrashLoop => Self::Crashing("the process exited".into()),
            PodFailure::PodSecurity => Self::Creating,
        }
    }
}

pub(super) fn failure(actors: &Actors, pod: &Value) -> Option<PodFailure> {
    let image = text(&pod["spec"]["containers"][0]["image"]);
    let is_affected = actors.failing_image.as_ref().is_none_or(|part| image.contains(part));
    if is_affected { actors.pod_failure } else { None }
}

pub(super) fn is_ready(pod: &Value) -> bool {
    let mut conditions = items(&pod["status"]["conditions"]).iter();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

pub(super) fn created(pod: &Value) -> Timestamp {
    text(&pod["metadata"]["creationTimestamp"]).parse().unwrap_or_default()
}

pub(super) fn pod_ip(pod: &Value) -> String {
    let number = u32::from_str_radix(&digest(&pod["metadata"]["uid"]), 16).unwrap_or_default();
    format!("10.244.{}.{}", number % 256, number / 256 % 250 + 2)
}

pub(super) async fn report(client: &Client<'_>, pod: &mut Value, state: PodState) -> Step {
    let since = &pod["metadata"]["creationTimestamp"];
    let condition = |name: &str, status: Truth| json!({"type": name, "status": status, "lastTransitionTime": since});
    if state == PodState::Unschedulable {
        let mut scheduled = condition("PodScheduled", Truth::False);
        scheduled["reason"] = "Unschedulable".into();
        scheduled["message"] = "0/3 nodes are available: 3 Insufficient cpu.".into();
        return client.patch_status(pod, json!({"phase": "Pending", "conditions": [scheduled]})).await;
    }

    let ready = matches!(state, PodState::Ready | PodState::Lasting);
    let has_started = !matches!(state, PodState::ImagePull | PodState::Creating);
    let has_gates = !items(&pod["spec"]["readinessGates"]).is_empty();
    let container_status = |container: &Value| {
        let waiting = |reason: &str, message: String| json!({"waiting": {"reason": reason, "message": message}});
        let mut status = json!({
            "name": container["name"], "image": container["image"], "imageID": "", "ready": ready,
            "restartCount": 0, "lastState": {}, "state": {"running": {"startedAt": since}},
        });
        match &state {
            PodState::ImagePull => {
                status["state"] = waiting("ImagePullBackOff", format!("Back-off pulling image {}", container["image"]));
            }
            PodState::Creating => status["state"] = json!({"waiting": {"reason": "ContainerCreating"}}),
            PodState::Crashing(message) => {
                let back_off = format!("back-off 40s restarting failed container={}", text(&container["name"]));
                status["state"] = waiting("CrashLoopBackOff", back_off);
                status["restartCount"] = 3.into();
                status["lastState"]["terminated"] = json!({"exitCode": 1, "reason": "Error", "message": message, "startedAt": since, "finishedAt": since});
            }
            PodState::Lasting => {
                status["state"]["running"]["startedAt"] = json!(created(pod) - SignedDuration::from_mins(1))
            }
            _ => {}
        }
        status
    };
    let status = json!({
        "phase": if has_started { "Running" } else { "Pending" },
        "podIP": pod_ip(pod), "podIPs": [{"ip": pod_ip(pod)}], "startTime": since,
        "conditions": [
            condition("PodScheduled", Truth::True), condition("Initialized", has_started.into()),
            condition("ContainersReady", ready.into()), condition("Ready", (ready && !has_gates).into()),
        ],
        "containerStatuses": items(&pod["spec"]["containers"]).iter().map(container_status).collect::<Value>(),
    });
    client.patch_status(pod, status).await
}
