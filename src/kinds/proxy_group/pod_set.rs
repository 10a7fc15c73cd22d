//! A group's StatefulSet with its pods, whether trueup or the operator has written it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Event, Pod};

use crate::api::ApiError;
use crate::api::kube::{Id, KubeClient, Object};
use crate::kind::Task;
use crate::kinds::kubernetes::{if_allowed, pods};
use crate::model::Health;

#[derive(Default)]
pub struct PodSet {
    pub set: Option<StatefulSet>,
    /// By name.
    pub pods: BTreeMap<String, Pod>,
    /// The StatefulSet's events, when it lacks a pod.
    pub events: Vec<Event>,
}

impl PodSet {
    /// Reads the events too, where they may say why a pod is missing.
    pub async fn new(kube: KubeClient<'_>, set: Option<&Object>, pods: &[Object]) -> Result<Self, ApiError> {
        let mut found = Self { set: set.map(Object::typed).transpose()?, ..Self::default() };
        for pod in pods {
            found.pods.insert(pod.id.name.clone(), pod.typed()?);
        }
        if let Some(set) = set.filter(|_| found.replicas() as usize > pods.len()) {
            let events = if_allowed(kube.events(set).await)?.unwrap_or_default();
            found.events = events.iter().map(Object::typed).collect::<Result<_, _>>()?;
        }
        Ok(found)
    }

    /// How many pods the StatefulSet asks for now.
    pub fn replicas(&self) -> u32 {
        self.set.as_ref().and_then(|set| set.spec.replicas).map_or(0, i32::unsigned_abs)
    }

    /// The proxy's image in the present template.
    pub fn image(&self) -> Option<&str> {
        self.set.as_ref()?.spec.template.spec.as_ref()?.containers.first()?.image.as_deref()
    }

    /// The revision that all pods should have. `None` until the controller has seen the present template.
    pub fn revision(&self) -> Option<&str> {
        let set = self.set.as_ref()?;
        let status = set.status.as_ref().filter(|status| status.observed_generation >= set.metadata.generation)?;
        status.update_revision.as_deref()
    }

    pub fn is_outdated(&self, pod: &Pod) -> bool {
        let own = pod.metadata.labels.as_ref().and_then(|labels| labels.get("controller-revision-hash"));
        own.is_some_and(|own| self.revision() != Some(own.as_str()))
    }

    pub fn has_outdated_pods(&self) -> bool {
        self.pods.values().any(|pod| self.is_outdated(pod))
    }

    /// Why a pod of the present template cannot start. The troubles of an earlier template say nothing of this one.
    pub fn obstacle(&self) -> Option<Health> {
        let mut current = self.pods.values().filter(|pod| !self.is_outdated(pod));
        current.find_map(pods::obstacle).or_else(|| pods::refusal(&self.events))
    }

    /// `None` once `wanted` pods are ready with the present template, and no other is left.
    pub fn rollout(&self, wanted: u32) -> Option<Health> {
        let Some(set) = &self.set else { return Some(Health::progressing("its StatefulSet is missing")) };
        let Some(status) = set.status.as_ref().filter(|status| status.observed_generation >= set.metadata.generation)
        else {
            return Some(Health::progressing(format!("0/{wanted} pods updated")));
        };
        let count = |count: Option<i32>| count.map_or(0, i32::unsigned_abs);
        let (updated, available) = (count(status.updated_replicas), count(status.available_replicas));
        if updated != wanted || status.replicas.unsigned_abs() != wanted || self.has_outdated_pods() {
            return Some(Health::progressing(format!("{}/{wanted} pods updated", updated.min(wanted))));
        }
        (available < wanted)
            .then(|| Health::progressing(format!("{available}/{wanted} pods have been ready for long enough")))
    }
}

/// Deletes the pod with this uid, and waits until it is gone.
pub async fn delete_pod(task: &Task, kube: KubeClient<'_>, id: &Id, uid: &str) -> Result<()> {
    let mut watch = task.watch();
    while let Some(pod) = kube.get(id).await?.filter(|pod| pod.uid() == uid) {
        if !pod.is_terminating() {
            task.proceed(&format!("restarting pod {}", id.name))?;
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
