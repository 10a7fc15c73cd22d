//! Carries out a group's steps, in order.

use anyhow::{Context, Result};

use super::standalone::{ReplicaStep, ServiceStep, Tailnet};
use super::{ProxyGroups, anchor, operator, pod_set, service_ports, standalone};
use crate::api::ApiError;
use crate::api::kube::{Id, Object, Objects};
use crate::kind::{Subject, Task};
use crate::kinds::kubernetes::Writer;
use crate::model::Marker;

pub struct Write {
    pub anchor: Id,
    /// The group's objects, as the steps were planned from them.
    pub known: Objects,
    pub steps: Vec<Step>,
}

pub enum Step {
    CreateNamespace(String),
    Apply(Object),
    /// For an object that the group works without, so that a missing right does not fail the change.
    ApplyIfAllowed(Object),
    Delete(Id),
    /// Deletes the pod with this uid.
    DeletePod(Id, String),
    Release,
    Mark(Box<Marker>),
    /// For what a controller removes.
    AwaitGone(Id),
    AwaitClass(Id),
    /// Gives a ProxyGroup of no replicas one, so that the operator cleans up after it.
    Wake(Id),
    /// Waits until a ProxyGroup has a running pod.
    AwaitAvailable(Id),
    /// Makes an object's controller try again at once.
    Nudge(Id),
    Replica(u32, ReplicaStep),
    /// With the Tailscale Service's name.
    Service(String, ServiceStep),
}

pub async fn run(kind: &ProxyGroups, task: &Task, subject: &Subject<ProxyGroups>, write: Write) -> Result<()> {
    let mut writer = Writer::new(task, &subject.cluster, write.known);
    let tailnet = |writer: &Writer| {
        let anchor = writer.known(&write.anchor).with_context(|| format!("{} is missing", write.anchor))?;
        anyhow::Ok(Tailnet { task, subject, namespace: &write.anchor.namespace, instance: anchor::instance(anchor) })
    };
    for step in write.steps {
        match step {
            Step::CreateNamespace(name) => writer.create_namespace(&name).await?,
            Step::Apply(object) => service_ports::apply(&mut writer, &object).await?,
            Step::ApplyIfAllowed(object) => match writer.apply(&object).await {
                Err(error) if error.downcast_ref::<ApiError>().is_some_and(|error| error.is(403)) => {}
                result => result?,
            },
            Step::Delete(id) => writer.delete(&id).await?,
            Step::DeletePod(id, uid) => pod_set::delete_pod(task, writer.kube, &id, &uid).await?,
            Step::Release => writer.release(&write.anchor).await?,
            Step::Mark(marker) => writer.mark(&write.anchor, &marker).await?,
            Step::AwaitGone(id) => {
                let mut watch = task.watch();
                while writer.kube.get(&id).await?.is_some() {
                    watch.pause(&format!("waiting for {id} to go")).await?;
                }
            }
            Step::AwaitClass(id) => operator::await_class(task, writer.kube, &id).await?,
            Step::Wake(id) => operator::wake(&mut writer, &id).await?,
            Step::AwaitAvailable(id) => operator::await_available(task, writer.kube, &id).await?,
            Step::Nudge(id) => standalone::nudge(&mut writer, &kind.memory, &id).await?,
            Step::Replica(ordinal, step) => tailnet(&writer)?.replica(&mut writer, ordinal, step).await?,
            Step::Service(name, step) => {
                let _turn = kind.service_turn.lock().await;
                tailnet(&writer)?.service(&name, step).await?;
            }
        }
    }
    Ok(())
}
