//! Whether a set works. It has no conditions, and its phase says only that a listener object exists.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;

use super::controller::Deployment;
use super::observe::Site;
use super::{registration, runners};
use crate::api::ApiError;
use crate::api::kube::{Id, Object};
use crate::kinds::kubernetes::pods;
use crate::model::Health;

/// Long enough for the controller's back-off after a fault has been fixed.
const PATIENCE: Duration = Duration::from_secs(180);
/// These containers have no probes. One that GitHub refuses runs for a moment, and is then replaced.
const SHORTEST_RUN: SignedDuration = SignedDuration::from_secs(10);
const LISTENER: &str = "listener";

/// Whether the container has run for long enough to show that it works.
pub fn has_lasted(pod: &Pod, container: &str, now: Timestamp) -> bool {
    pods::running_since(pod, container).is_some_and(|since| now.duration_since(since) >= SHORTEST_RUN)
}

/// The pod that takes a set's jobs from GitHub.
#[derive(Clone)]
pub struct Listener {
    pub id: Id,
    pod: Pod,
}

impl Listener {
    pub fn read(object: &Object) -> Result<Self, ApiError> {
        Ok(Self { id: object.id.clone(), pod: object.typed()? })
    }

    pub fn is_same_pod_as(&self, other: &Self) -> bool {
        self.pod.metadata.uid == other.pod.metadata.uid
    }

    pub fn is_running(&self) -> bool {
        let Some(status) = &self.pod.status else { return false };
        let ready = status.conditions.iter().flatten().find(|condition| condition.type_ == "Ready");
        status.phase.as_deref() == Some("Running")
            && self.pod.metadata.deletion_timestamp.is_none()
            && ready.is_none_or(|condition| condition.status == "True")
    }
}

/// `None` once the set is registered, its listener runs, and the runners that it needs work.
pub fn waiting(site: &Site, set: &Object) -> Option<Health> {
    let logs = site.watching().next().map_or_else(
        || "no controller watches its namespace".to_owned(),
        |controller| format!("see `kubectl -n {} logs deploy/{}`", controller.id.namespace, controller.id.name),
    );
    let stuck = |reason: String| Some(Health::unhealthy(reason, PATIENCE));
    if set.is_terminating() {
        Some(Health::progressing("it is being deleted"))
    } else if set["status"]["phase"] == "Outdated" {
        stuck("GitHub refuses the runners' version; give the `runner` container a newer image".to_owned())
    } else if registration::id(set).is_none() {
        stuck(format!(
            "it is not registered with GitHub; if that lasts, check the credentials, the URL and that the runner group exists, and {logs}"
        ))
    } else if is_behind(set) {
        stuck(format!("the controller has not acted on its last edit; if that lasts, {logs}"))
    } else if site
        .listeners
        .iter()
        .any(|listener| listener.is_running() && has_lasted(&listener.pod, LISTENER, site.read_at))
    {
        runners::health(set, &site.runners, site.read_at)
    } else if let Some(listener) = site.listeners.first() {
        let Id { namespace, name, .. } = &listener.id;
        pods::obstacle(&listener.pod).or_else(|| {
            stuck(format!(
                "its listener has not stayed up yet; if that lasts, check the credentials, and see `kubectl -n {namespace} logs {name}`"
            ))
        })
    } else if site.watching().any(Deployment::waits_for_runners) && runners::count(set, &site.runners).running > 0 {
        Some(Health::progressing("it has no listener yet, and earlier runners are still running"))
    } else {
        stuck(format!("it has no listener; if that lasts, {logs}"))
    }
}

/// Controllers report the generation that they have seen from 0.15 on.
fn is_behind(set: &Object) -> bool {
    set["status"]["observedGeneration"].as_i64().is_some_and(|seen| Some(seen) < set["metadata"]["generation"].as_i64())
}
