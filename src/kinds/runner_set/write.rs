//! Carries out a set's steps, in order.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tokio::time::Instant;

use super::health::Listener;
use super::parts::PROTECTION;
use crate::api::kube::{Id, KubeClient, Object, Objects};
use crate::kind::Task;
use crate::kinds::kubernetes::Writer;
use crate::model::{Cluster, Marker};

/// An edit that means nothing to the controller restarts no listener.
const RESTART_BEGINS_WITHIN: Duration = Duration::from_secs(30);
const DELETING: &str = "waiting for running jobs to finish, and for the controller to deregister the set";

pub struct Write {
    /// The objects, as the steps were planned from them.
    pub known: Objects,
    pub steps: Vec<Step>,
}

pub enum Step {
    Apply(Object),
    /// Always last: the controller edits the parts meanwhile, so they must be read again.
    DeleteSet(Id),
    /// For a part that no set needs.
    Drop(Id),
    Release(Id),
    Mark(Id, Box<Marker>),
    /// Just after an edit, the old listener's pod would pass for a healthy new one.
    AwaitRestart(Box<Listener>),
}

impl Step {
    pub fn applied(&self) -> Option<&Id> {
        if let Self::Apply(object) = self { Some(&object.id) } else { None }
    }

    pub fn dropped(&self) -> Option<&Id> {
        if let Self::Drop(id) = self { Some(id) } else { None }
    }
}

pub async fn run(task: &Task, cluster: &Cluster, write: Write) -> Result<()> {
    let mut writer = Writer::new(task, cluster, write.known);
    for step in write.steps {
        match step {
            Step::Apply(object) => writer.apply(&object).await?,
            Step::DeleteSet(id) => writer.delete_saying(&id, |_| DELETING.to_owned()).await?,
            Step::Drop(id) => drop_part(&mut writer, &id).await?,
            Step::Release(anchor) => writer.release(&anchor).await?,
            Step::Mark(anchor, marker) => writer.mark(&anchor, &marker).await?,
            Step::AwaitRestart(old) => await_restart(task, writer.kube, &old).await?,
        }
    }
    Ok(())
}

async fn await_restart(task: &Task, kube: KubeClient<'_>, old: &Listener) -> Result<()> {
    let end = Instant::now() + task.clock().scaled(RESTART_BEGINS_WITHIN);
    let mut watch = task.watch();
    while Instant::now() < end {
        let now = kube.get(&old.id).await?.as_ref().map(Listener::read).transpose()?;
        if !now.is_some_and(|now| now.is_same_pod_as(old) && now.is_running()) {
            break;
        }
        watch.pause("waiting for the listener to restart").await?;
    }
    Ok(())
}

/// Lifts the chart's finalizer, which the controller would lift only with the set, and no other.
async fn drop_part(writer: &mut Writer<'_>, id: &Id) -> Result<()> {
    if let Some(part) = writer.known(id).filter(|part| part.finalizers().any(|name| name == PROTECTION)) {
        let others = json!({"finalizers": part.finalizers().filter(|name| *name != PROTECTION).collect::<Vec<_>>()});
        writer.patch_metadata(id, others, &format!("deleting {id}")).await?;
    }
    writer.delete(id).await
}
