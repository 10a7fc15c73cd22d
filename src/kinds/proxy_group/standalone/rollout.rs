//! Keeps one replica serving through a rollout, and keeps the rollout going. Kubernetes replaces
//! the highest ordinal first, however the others are doing, and then waits for each new pod in turn.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;
use tokio::time::Instant;

use super::health::{self, Member};
use super::keys::ReplicaStep;
use super::replica::{self, Replica};
use super::{Memory, Tailnet, observe};
use crate::api::kube::object::{POD, SECRET, STATEFUL_SET};
use crate::api::kube::{Id, KubeClient, Object, Which};
use crate::kinds::kubernetes::{FieldChange, Writer, pods, whole};
use crate::kinds::proxy_group::pod_set::{self, PodSet};
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::work::Work;
use crate::kinds::proxy_group::write::Step;

/// Long enough for a new key to reach a pod, even one that sits out a back-off.
const PATIENCE: Duration = Duration::from_secs(600);
/// Long enough for a pod to stop, and for its successor to pass its probe.
const RESTART_PATIENCE: Duration = Duration::from_secs(180);
/// Holds the time.
pub const NUDGE_ANNOTATION: &str = "trueup/retried";

/// The update strategy under which the controller replaces no pod, and gives a deleted one the new template.
const HOLD: &str = "OnDelete";

fn is_held(observed: &PodSet) -> bool {
    let strategy = observed.set.as_ref().and_then(|set| set.spec.update_strategy.as_ref());
    strategy.is_some_and(|strategy| strategy.type_.as_deref() == Some(HOLD))
}

/// Whether the change lets a rollout go on that [`guard`] has held.
pub fn ends_hold(live: &Object, change: &FieldChange) -> bool {
    live.id.of == STATEFUL_SET && change.path == ["spec", "updateStrategy", "type"] && change.before == HOLD
}

/// Holds back a new StatefulSet while the pods that it would stop first are the only ones serving.
pub fn guard(wanted: Blueprint, stateful_set: &Object, surplus: &BTreeSet<u32>, work: &mut Work) {
    let observed = &work.details.standalone.pod_set;
    let members = health::members(wanted, work.details);
    let leaving = surplus.iter().map(|ordinal| health::member(wanted, *ordinal, work.details)).find(Member::is_running);
    let changes_template = work.changes(stateful_set, &["spec", "template"]);
    let is_due =
        |member: &Member| observed.revision().is_some() && member.pod.is_some_and(|pod| observed.is_outdated(pod));
    // `last` is the pod that stops first, and `others` are those that would have to serve meanwhile.
    let (last, others) = match (&leaving, members.split_last()) {
        (Some(leaving), _) if !members.iter().any(Member::is_running) => (leaving, members.as_slice()),
        (_, Some((highest, rest))) if changes_template || is_due(highest) => (highest, rest),
        _ => return,
    };
    let is_the_only_one_serving = last.is_running() && !others.iter().any(Member::is_running);
    if others.is_empty() || !is_the_only_one_serving {
        return;
    }
    let scales_down = others.len() == members.len();
    let wait = |unless_current| Step::Replica(others.len() as u32, ReplicaStep::AwaitAnother { unless_current });
    let is_another_starting = others.iter().any(|member| member.pod.is_some() && member.obstacle().is_none());
    if is_another_starting && !is_held(observed) {
        work.steps.extend((changes_template || scales_down).then(|| wait(false)));
        return;
    }

    // The new template may be what the broken pods need, so they get it first.
    let mut held = stateful_set.clone();
    held.json["spec"]["updateStrategy"]["type"] = json!(HOLD);
    held.json["spec"]["replicas"] = json!(observed.replicas().max(wanted.settings.replicas()));
    work.warnings.push(format!("only pod {} is serving, so it stops only once another serves", last.name));
    work.steps.push(Step::Apply(held));
    if is_refused(work) {
        work.steps.push(Step::Nudge(stateful_set.id.clone()));
    }
    work.steps.extend([wait(!scales_down), Step::Apply(stateful_set.clone())]);
}

/// Whether the controller could not create a pod, and this run has not made it try again. It backs off for up to a
/// quarter of an hour, and does not notice a fix such as a namespace's new label.
fn is_refused(work: &Work) -> bool {
    let observed = &work.details.standalone;
    !observed.was_nudged && pods::refusal(&observed.pod_set.events).is_some()
}

/// Does for a StatefulSet that is as it should be what its controller would not do, or only late.
pub fn unstick(wanted: Blueprint, work: &mut Work) {
    if is_refused(work) {
        let id = wanted.id(STATEFUL_SET, wanted.name);
        work.diff.push(whole(&id, "lacks a pod", "tried again").routine());
        work.steps.push(Step::Nudge(id));
    } else if let Some((ordinal, pod)) = stalled_at(wanted, work) {
        work.diff.push(replica::difference_in(wanted, ordinal, "pod", "out of date", "replaced").routine());
        work.steps.push(Step::DeletePod(wanted.id(POD, pods::name(pod)), pods::uid(pod)));
    }
}

/// The pod that a rollout should replace next, if an old pod that is down may hold that up.
///
/// With the feature gate `MaxUnavailableStatefulSet`, the controller replaces nothing while any pod
/// is down, so a bad image can never be fixed. Only its own order works: a pod that is deleted
/// out of turn comes back with the old template.
fn stalled_at<'a>(wanted: Blueprint, work: &Work<'a>) -> Option<(u32, &'a Pod)> {
    let observed = &work.details.standalone.pod_set;
    observed.revision()?;
    let pod_of = |ordinal| observed.pods.get(&replica::pod_name(wanted.name, ordinal));
    let is_done = |ordinal: &u32| pod_of(*ordinal).is_some_and(|pod| !observed.is_outdated(pod) && pods::is_ready(pod));
    let ordinal = (0..wanted.settings.replicas()).rev().find(|ordinal| !is_done(ordinal))?;
    let next = pod_of(ordinal).filter(|pod| observed.is_outdated(pod) && !pods::is_terminating(pod))?;
    let is_blocked_below =
        (0..ordinal).filter_map(pod_of).any(|pod| observed.is_outdated(pod) && pods::obstacle(pod).is_some());
    (!pods::is_ready(next) || is_blocked_below).then_some((ordinal, next))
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
    /// Waits until a replica below `last` serves. While the rollout is held, this replaces their broken pods.
    pub(super) async fn await_another(&self, kube: KubeClient<'_>, last: u32, unless_current: bool) -> Result<()> {
        let (mut watch, since) = (self.task.watch(), Instant::now());
        let only = replica::pod_name(&self.subject.name, last);
        let kept = format!("only pod {only} is serving, so it was not stopped");
        loop {
            for ordinal in 0..last {
                if self.serves(kube, ordinal).await? {
                    return Ok(());
                }
            }
            let observed = self.pod_set(kube).await?;
            if is_held(&observed) && observed.revision().is_some() {
                if unless_current && observed.pods.get(&only).is_some_and(|pod| !observed.is_outdated(pod)) {
                    return Ok(());
                }
                let others =
                    (0..last).filter_map(|ordinal| observed.pods.get(&replica::pod_name(&self.subject.name, ordinal)));
                let broken: Vec<_> = others.filter(|pod| observed.is_outdated(pod) && !pods::is_ready(pod)).collect();
                for pod in broken {
                    pod_set::delete_pod(self.task, kube, &POD.id(self.namespace, pods::name(pod)), &pods::uid(pod))
                        .await?;
                }
                if let Some(stuck) = observed.obstacle().filter(|stuck| stuck.is_overdue(since.elapsed(), kube.clock()))
                {
                    bail!("{kept}: {}", stuck.reason);
                }
            }
            if since.elapsed() >= kube.clock().scaled(PATIENCE) {
                bail!("{kept}; see the other pods' logs, or add a replica in the same change");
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

    async fn pod_set(&self, kube: KubeClient<'_>) -> Result<PodSet> {
        let group = &self.subject.name;
        let set = kube.get(&STATEFUL_SET.id(self.namespace, group)).await?;
        let pods = kube.list(POD, self.namespace, Which::Labelled(&observe::selector(group))).await?;
        Ok(PodSet::new(kube, set.as_ref(), &pods).await?)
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
