//! The rollout of the operator's StatefulSet. The ProxyGroup stays ready through it, even when its pods cannot start.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{PROXY_CLASS, objects, owns};
use crate::api::ApiError;
use crate::api::kube::object::{POD, STATEFUL_SET};
use crate::api::kube::{KubeClient, Object, Objects, Which};
use crate::kinds::kubernetes::{if_allowed, pods, whole};
use crate::kinds::proxy_group::pod_set::PodSet;
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::work::Work;
use crate::kinds::proxy_group::write::Step;
use crate::model::Health;

/// Counts the edits of the group's own class. The operator copies it to the StatefulSet, which restarts nothing,
/// and so shows which edit that StatefulSet follows.
const EDITION_ANNOTATION: &str = "trueup/class-edition";
const SILENCE: Duration = Duration::from_secs(180);

/// `None` when the rights, or `kube.namespaces`, keep the operator's namespace out of sight.
pub async fn read(kube: KubeClient<'_>, group: Blueprint<'_>) -> Result<Option<PodSet>, ApiError> {
    let selector =
        format!("tailscale.com/parent-resource-type=proxygroup,tailscale.com/parent-resource={}", group.name);
    let Some(pods) = if_allowed(kube.list_everywhere(POD, Which::Labelled(&selector)).await)? else { return Ok(None) };
    // Only a pod tells for sure which namespace is the operator's.
    let namespaces: Vec<_> = match (pods.first(), kube.namespaces()) {
        (Some(pod), _) => vec![&pod.id.namespace],
        (None, []) => vec![&group.form.namespace],
        (None, listed) => listed.iter().collect(),
    };
    let ids: Vec<_> = namespaces.into_iter().map(|namespace| STATEFUL_SET.id(namespace, group.name)).collect();
    let Some(sets) = if_allowed(kube.get_all(ids).await)? else { return Ok(None) };
    let set = sets.values().find(|set| owns(set));
    if set.is_none() && !kube.namespaces().is_empty() {
        return Ok(None);
    }
    PodSet::new(kube, set, &pods).await.map(Some)
}

pub fn edition(class: &Object) -> Option<&str> {
    class["spec"]["statefulSet"]["annotations"][EDITION_ANNOTATION].as_str()
}

pub fn with_edition(mut class: Object, edition: &str) -> Object {
    class.json["spec"]["statefulSet"]["annotations"][EDITION_ANNOTATION] = json!(edition);
    class
}

/// The class as it is written over one that exists.
pub fn next_edition(class: Object) -> Object {
    let count = edition(&class).and_then(|count| count.parse::<u32>().ok()).map_or(0, u64::from);
    with_edition(class, &(count + 1).to_string())
}

/// Refuses a change of the pods whose outcome this run could not see.
pub fn check_visible(observed: Option<&PodSet>) -> Result<()> {
    ensure!(
        observed.is_some(),
        "this change restarts the operator's pods, and trueup cannot see whether they come back; grant `list` on pods and `get` on statefulsets, and have the operator's namespace in any `kube.namespaces`"
    );
    Ok(())
}

/// `None` once the group's pods all run with its present class.
pub fn health(group: Blueprint, held: &Objects, observed: &PodSet) -> Option<Health> {
    let class = held.values().find(|object| object.id.of == PROXY_CLASS);
    if let Some((set, edition)) = observed.set.as_ref().zip(class.and_then(edition)) {
        let followed = set.metadata.annotations.as_ref().and_then(|annotations| annotations.get(EDITION_ANNOTATION));
        if followed.is_none_or(|followed| followed != edition) {
            let class = objects::own_class(group);
            let reason = format!("Tailscale's operator has not passed {class} on to the pods; check its logs");
            return Some(Health::unhealthy(reason, SILENCE));
        }
    }
    let rollout = observed.rollout(observed.replicas())?;
    Some(observed.obstacle().map_or(rollout.clone(), |stuck| stuck.after(&rollout.reason)))
}

/// The operator's StatefulSet replaces no pod while any is unready, so a broken pod would hold up its own fix.
pub fn unstick(work: &mut Work) {
    let Some(observed) = work.details.operator.pod_set.as_ref().filter(|observed| observed.revision().is_some()) else {
        return;
    };
    for pod in observed.pods.values().filter(|pod| observed.is_outdated(pod) && pods::obstacle(pod).is_some()) {
        let id = POD.id(pod.metadata.namespace.as_deref().unwrap_or_default(), pods::name(pod));
        work.diff.push(whole(&id, "out of date", "replaced").routine());
        work.steps.push(Step::DeletePod(id, pods::uid(pod)));
    }
}
