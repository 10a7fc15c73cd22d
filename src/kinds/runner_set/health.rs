//! Whether a set works. It has no conditions, and its phase says only that a listener object exists.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;

use super::observe::Site;
use super::registration;
use crate::api::ApiError;
use crate::api::kube::{Id, Object};
use crate::kinds::kubernetes::pods;
use crate::model::Health;

/// Long enough for the controller's back-off after a fault has been mended.
const PATIENCE: Duration = Duration::from_secs(180);

pub fn runners(set: &Object, state: &str) -> u64 {
    set["status"][state].as_u64().unwrap_or(0)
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

/// `None` once the set is registered and its listener runs.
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
    } else if site.listeners.iter().any(Listener::is_running) {
        None
    } else if let Some(listener) = site.listeners.first() {
        pods::obstacle(&listener.pod).or_else(|| Some(Health::progressing("its listener is starting")))
    } else if runners(set, "runningEphemeralRunners") > 0 {
        // With `updateStrategy: eventual`, the controller lets old runners finish first.
        Some(Health::progressing("it has no listener yet, and earlier runners are still running"))
    } else {
        stuck(format!("it has no listener; if that lasts, {logs}"))
    }
}
