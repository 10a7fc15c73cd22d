//! The operator cleans up after a group's Tailscale Services only while the group has a pod. Without
//! one, a delete would wait for ever on a finalizer that nothing lifts.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;
use tokio::time::Instant;

use crate::api::kube::{Id, KubeClient, Object};
use crate::kind::Task;
use crate::kinds::kubernetes::{FieldChange, Writer};

/// On a ProxyGroup that has its one replica only until the operator has cleaned up.
const WOKEN_ANNOTATION: &str = "trueup/cleaning-up";
/// It is lifted only while a pod runs.
const SERVICE_FINALIZER: &str = "tailscale.com/service-pg-finalizer";
/// These take only a replica's state Secret, for the tailnet's name.
const CERTIFICATE_FINALIZERS: [&str; 2] =
    ["tailscale.com/ingress-pg-finalizer", "tailscale.com/kube-apiserver-finalizer"];
const PATIENCE: Duration = Duration::from_secs(300);

pub fn has_no_replicas(group: &Object) -> bool {
    group["spec"]["replicas"] == 0
}

pub fn is_woken(group: &Object) -> bool {
    group.annotation(WOKEN_ANNOTATION).is_some()
}

/// Whether the change takes back a part of what [`woken`] has put on the live object.
pub fn undoes_waking(live: &Object, change: &FieldChange) -> bool {
    let is_of_waking =
        change.path == ["spec", "replicas"] || change.path == ["metadata", "annotations", WOKEN_ANNOTATION];
    is_woken(live) && is_of_waking
}

/// Whether deleting these objects has to wait for a pod of the group.
pub fn needs_a_pod<'a>(group: &Object, going: impl IntoIterator<Item = &'a Object>) -> bool {
    let may_lack_state = has_no_replicas(group) || is_woken(group);
    let is_held = |finalizer: &str| {
        finalizer == SERVICE_FINALIZER || (may_lack_state && CERTIFICATE_FINALIZERS.contains(&finalizer))
    };
    !group.is_terminating() && going.into_iter().any(|object| object.finalizers().any(is_held))
}

/// The wanted ProxyGroup of no replicas, as it is meanwhile. Applying the wanted one undoes this.
pub fn woken(group: &Object) -> Object {
    let mut woken = group.clone().with_annotation(WOKEN_ANNOTATION, "true");
    woken.json["spec"]["replicas"] = json!(1);
    woken
}

/// For a ProxyGroup that is about to be deleted.
pub async fn wake(writer: &mut Writer<'_>, id: &Id) -> Result<()> {
    let patch = json!({"metadata": {"annotations": {WOKEN_ANNOTATION: "true"}}, "spec": {"replicas": 1}});
    writer.patch(id, patch, &format!("starting a pod of {id}, which the operator needs to clean up")).await
}

pub async fn await_available(task: &Task, kube: KubeClient<'_>, id: &Id) -> Result<()> {
    let (mut watch, since) = (task.watch(), Instant::now());
    let is_available =
        |group: &Object| group.condition("ProxyGroupAvailable").is_some_and(|found| found.status == "True");
    while kube.get(id).await?.is_some_and(|group| !is_available(&group)) {
        if since.elapsed() >= task.clock().scaled(PATIENCE) {
            bail!(
                "no pod of {id} runs, and only then does the operator remove a Tailscale Service, so no entry was removed; fix the group, or give it a replica, and apply again"
            );
        }
        watch.pause(&format!("waiting for a pod of {id}, which the operator needs to clean up")).await?;
    }
    Ok(())
}
