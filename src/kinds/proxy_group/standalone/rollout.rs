//! Keeps one replica serving through a rollout, and keeps the rollout going. Kubernetes replaces
//! the highest ordinal first, however the others are doing, and then waits for each new pod in turn.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;
use tokio::time::Instant;

use super::health::{self, Member};
use super::keys::ReplicaStep;
use super::replica::{self, Replica};
use super::{Memory, Tailnet};
use crate::api::kube::object::{POD, SECRET, STATEFUL_SET};
use crate::api::kube::{Id, KubeClient, Object};
use crate::kinds::kubernetes::{Writer, pods, whole};
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::work::Work;
use crate::kinds::proxy_group::write::Step;

/// Long enough for a new key to reach a pod, even one that sits out a back-off.
const PATIENCE: Duration = Duration::from_secs(600);
/// Long enough for a pod to stop, and for its successor to pass its probe.
const RESTART_PATIENCE: Duration = Duration::from_secs(180);
/// Holds the time.
pub const NUDGE_ANNOTATION: &str = "trueup/retried";

/// Holds back a new StatefulSet while the pods that it would stop first are the only ones serving.
pub fn guard(wanted: Blueprint, stateful_set: &Object, surplus: &BTreeSet<u32>, work: &mut Work) {
    let members = health::members(wanted, work.details);
    let leaving = surplus.iter().map(|ordinal| health::member(wanted, *ordinal, work.details)).find(Member::is_running);
    // `last` is the pod that stops first, and `others` are those that would have to serve meanwhile.
    let (last, others) = if let Some(leaving) = &leaving
        && !members.iter().any(Member::is_running)
    {
        (leaving, members.as_slice())
    } else if let Some(highest_and_rest) = members.split_last()
        && work.changes(stateful_set, &["spec", "template"])
    {
        highest_and_rest
    } else {
        return;
    };
    let is_the_only_one_serving = last.is_running() && !others.iter().any(Member::is_running);
    if others.is_empty() || !is_the_only_one_serving {
        return;
    }
    if others.iter().any(|member| member.pod.is_some() && member.obstacle().is_none()) {
        work.steps.push(Step::Replica(others.len() as u32, ReplicaStep::AwaitAnother));
    } else {
        // The new template may be the cure, so waiting could last for ever.
        work.warnings.push(format!(
            "only pod {} is serving and this change stops it, which interrupts traffic; to avoid that, add a replica in the same change",
            last.name
        ));
    }
}

/// Does for a StatefulSet that is as it should be what its controller would not do, or only late.
pub fn unstick(wanted: Blueprint, work: &mut Work) {
    let observed = &work.details.standalone;
    // The controller backs off for up to a quarter of an hour, and sees no cure such as a namespace's new label.
    if !observed.was_nudged && pods::refusal(&observed.events).is_some() {
        let id = wanted.id(STATEFUL_SET, wanted.name);
        work.diff.push(whole(&id, "lacks a pod", "tried again").routine());
        work.steps.push(Step::Nudge(id));
    } else if let Some((ordinal, pod)) = stalled_at(wanted, work) {
        work.diff.push(replica::difference_in(wanted, ordinal, "pod", "out of date", "replaced").routine());
        work.steps.push(Step::Replica(ordinal, ReplicaStep::DeletePod(uid(pod))));
    }
}

/// The pod that a rollout should replace next, if an old pod that is down may hold that up.
///
/// With the feature gate `MaxUnavailableStatefulSet`, the controller replaces nothing while any pod
/// is down, so a bad image can never be mended. Only its own order works: a pod that is deleted
/// out of turn comes back with the old template.
fn stalled_at<'a>(wanted: Blueprint, work: &Work<'a>) -> Option<(u32, &'a Pod)> {
    let observed = &work.details.standalone;
    observed.revision()?;
    let pod_of = |ordinal| observed.pods.get(&replica::pod_name(wanted.name, ordinal));
    let is_done = |ordinal: &u32| pod_of(*ordinal).is_some_and(|pod| !observed.is_outdated(pod) && pods::is_ready(pod));
    let ordinal = (0..wanted.settings.replicas()).rev().find(|ordinal| !is_done(ordinal))?;
    let next = pod_of(ordinal).filter(|pod| observed.is_outdated(pod) && !pods::is_terminating(pod))?;
    let is_blocked_below =
        (0..ordinal).filter_map(pod_of).any(|pod| observed.is_outdated(pod) && pods::obstacle(pod).is_some());
    (!pods::is_ready(next) || is_blocked_below).then_some((ordinal, next))
}

pub fn uid(pod: &Pod) -> String {
    pod.metadata.uid.clone().unwrap_or_default()
}

/// Any change of an object makes its controller look at it at once.
pub async fn nudge(writer: &mut Writer<'_>, memory: &Memory, id: &Id) -> Result<()> {
    let metadata = json!({"annotations": {NUDGE_ANNOTATION: jiff::Timestamp::now().to_string()}});
    writer.patch_metadata(id, metadata, &format!("making the controller of {id} try again")).await?;
    if let Some(object) = writer.known(id) {
        memory.nudged.insert(object.uid().to_owned());
    }
    Ok(())
}

impl Tailnet<'_> {
    /// Waits until a replica below `last` serves.
    pub(super) async fn await_another(&self, kube: KubeClient<'_>, last: u32) -> Result<()> {
        let (mut watch, since) = (self.task.watch(), Instant::now());
        let only = replica::pod_name(&self.subject.name, last);
        loop {
            for ordinal in 0..last {
                if self.serves(kube, ordinal).await? {
                    return Ok(());
                }
            }
            if since.elapsed() >= kube.clock().scaled(PATIENCE) {
                bail!(
                    "only pod {only} is serving, so it was not stopped; see the other pods' logs, or add a replica in the same change"
                );
            }
            watch.pause(&format!("waiting for another pod to serve before {only} stops")).await?;
        }
    }

    /// Waits, for a while, until no pod of these replicas is stopping or starting.
    pub(super) async fn await_turn(&self, kube: KubeClient<'_>, ordinal: u32, replicas: u32) -> Result<()> {
        let (mut watch, since) = (self.task.watch(), Instant::now());
        let is_at_rest = |pod: Pod| pods::is_ready(&pod) || pods::obstacle(&pod).is_some();
        for other in (0..replicas).filter(|other| *other != ordinal) {
            while since.elapsed() < kube.clock().scaled(RESTART_PATIENCE)
                && !self.pod(kube, other).await?.is_some_and(is_at_rest)
            {
                let [other, own] = [other, ordinal].map(|ordinal| replica::pod_name(&self.subject.name, ordinal));
                watch.pause(&format!("waiting for pod {other} to start before {own} restarts")).await?;
            }
        }
        Ok(())
    }

    /// Deletes this very pod, and waits until it is gone.
    pub(super) async fn delete_pod(&self, kube: KubeClient<'_>, ordinal: u32, uid: &str) -> Result<()> {
        let id = POD.id(self.namespace, &replica::pod_name(&self.subject.name, ordinal));
        let mut watch = self.task.watch();
        while let Some(pod) = kube.get(&id).await?.filter(|pod| pod.uid() == uid) {
            if !pod.is_terminating() {
                self.task.proceed(&format!("restarting pod {}", id.name))?;
                match kube.delete(&pod).await {
                    // Its controller has replaced it meanwhile.
                    Err(error) if error.is(409) => {}
                    result => result.with_context(|| format!("cannot restart pod {}", id.name))?,
                }
            }
            watch.pause(&format!("waiting for pod {} to stop", id.name)).await?;
        }
        Ok(())
    }

    async fn pod(&self, kube: KubeClient<'_>, ordinal: u32) -> Result<Option<Pod>> {
        let pod = kube.get(&POD.id(self.namespace, &replica::pod_name(&self.subject.name, ordinal))).await?;
        Ok(pod.map(|pod| pod.typed()).transpose()?)
    }

    pub(super) async fn serves(&self, kube: KubeClient<'_>, ordinal: u32) -> Result<bool> {
        let name = replica::pod_name(&self.subject.name, ordinal);
        let pod = self.pod(kube, ordinal).await?;
        let replica = Replica::of(kube.get(&SECRET.id(self.namespace, &name)).await?.as_ref(), None);
        let is_known = match replica.node() {
            Some(node) => self.api().device(node).await?.is_some(),
            None => false,
        };
        Ok(Member { name, pod: pod.as_ref(), replica, is_known }.is_running())
    }
}
