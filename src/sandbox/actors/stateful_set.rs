//! The StatefulSet controller, and the garbage collector for its pods.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::client::{Client, Step, digest, owner_reference, stub};
use super::containerboot::{self, Surroundings};
use super::kubelet::{self, PodState, is_ready};
use super::{PodFailure, rehearsal};
use crate::sandbox::kube::{is_terminating, merge_patch, name_of, namespace_of};
use crate::sandbox::wire::text;

const REVISION: &str = "controller-revision-hash";
const FOREGROUND: &str = "foregroundDeletion";
const INDEX: &str = "apps.kubernetes.io/pod-index";

pub(super) async fn reconcile(client: &Client<'_>) -> Step {
    let sets = client.list("apps/v1", "StatefulSet").await?;
    let mut pods_by_owner: BTreeMap<String, BTreeMap<u64, Value>> = BTreeMap::new();
    let all_pods = client.list("v1", "Pod").await?;
    containerboot::disconnect_vanished(client, &all_pods);
    for pod in all_pods {
        if let Ok(ordinal) = text(&pod["metadata"]["labels"][INDEX]).parse() {
            let owner = text(&pod["metadata"]["ownerReferences"][0]["uid"]).to_owned();
            pods_by_owner.entry(owner).or_default().insert(ordinal, pod);
        }
    }
    let owned: Vec<_> = sets.iter().map(|set| pods_by_owner.remove(text(&set["metadata"]["uid"]))).collect();
    for orphan in pods_by_owner.values().flat_map(BTreeMap::values) {
        stop(client, orphan).await?;
    }
    let mut outcome = Ok(());
    for (set, pods) in sets.into_iter().zip(owned) {
        outcome = outcome.and(reconcile_set(client, set, pods.unwrap_or_default()).await);
    }
    outcome
}

/// Returns whether the pod is gone.
async fn stop(client: &Client<'_>, pod: &Value) -> Step<bool> {
    if client.actors.hold_pod_deletion {
        return Ok(false);
    }
    containerboot::shut_down(client, pod).await?;
    client.delete(pod).await?;
    Ok(true)
}

async fn reconcile_set(client: &Client<'_>, mut set: Value, mut pods: BTreeMap<u64, Value>) -> Step {
    let replicas = if is_terminating(&set) { 0 } else { set["spec"]["replicas"].as_u64().unwrap_or(1) };
    for (ordinal, pod) in pods.split_off(&replicas).into_iter().rev() {
        if !stop(client, &pod).await? {
            pods.insert(ordinal, pod);
        }
    }
    if is_terminating(&set) {
        return if pods.is_empty() {
            client.lift_finalizer(&mut set, FOREGROUND).await
        } else {
            client.add_finalizer(&mut set, FOREGROUND).await
        };
    }
    rehearsal::note_revision(client, &set);
    if !pods.is_empty() {
        run_pods(client, &set, &mut pods).await?;
    }

    let revision = format!("{}-{}", name_of(&set), rehearsal::revision(&set));
    let is_parallel = set["spec"]["podManagementPolicy"] == "Parallel";
    for ordinal in 0..replicas {
        if !pods.contains_key(&ordinal)
            && let Some(pod) = start(client, &set, ordinal, &revision).await?
        {
            pods.insert(ordinal, pod);
        }
        if !is_parallel && !pods.get(&ordinal).is_some_and(is_ready) {
            break;
        }
    }

    // A rollout goes down from the highest ordinal and waits for each new pod to be ready.
    let is_updated = |pod: &Value| pod["metadata"]["labels"][REVISION] == revision;
    let ignores_others = is_parallel && !client.actors.max_unavailable_gate;
    let may_roll =
        set["spec"]["updateStrategy"]["type"] != "OnDelete" && (ignores_others || pods.values().all(is_ready));
    let next =
        (0..replicas).rev().find(|ordinal| !pods.get(ordinal).is_some_and(|pod| is_updated(pod) && is_ready(pod)));
    if may_roll
        && let Some(ordinal) = next
        && let Some(pod) = pods.get(&ordinal).filter(|pod| !is_updated(pod))
        && stop(client, pod).await?
    {
        pods.remove(&ordinal);
    }

    let current = match set["status"]["currentRevision"].as_str() {
        Some(current) if next.is_some() => current,
        _ => &revision,
    };
    let count = |test: &dyn Fn(&Value) -> bool| Some(pods.values().filter(|pod| test(pod)).count()).filter(|n| *n > 0);
    let status = json!({
        "observedGeneration": set["metadata"]["generation"], "replicas": pods.len(),
        "readyReplicas": count(&is_ready), "availableReplicas": count(&is_ready).unwrap_or(0),
        "updatedReplicas": count(&is_updated), "updateRevision": revision, "currentRevision": current,
        "currentReplicas": count(&|pod| pod["metadata"]["labels"][REVISION] == current),
    });
    client.patch_status(&mut set, status).await
}

async fn run_pods(client: &Client<'_>, set: &Value, pods: &mut BTreeMap<u64, Value>) -> Step {
    let surroundings = Surroundings::read(client, namespace_of(set)).await?;
    for pod in pods.values_mut() {
        let revision = text(&pod["metadata"]["labels"][REVISION]).rsplit('-').next().unwrap_or_default();
        let rehearsed = rehearsal::failure(client, name_of(set), revision);
        let state = match rehearsed.or(kubelet::failure(&client.actors, pod)) {
            Some(failure) if !is_ready(pod) => PodState::from(failure),
            _ => containerboot::run(client, &surroundings, pod).await?,
        };
        kubelet::report(client, pod, state).await?;
    }
    Ok(())
}

/// Creates a pod, or an event that says why it was refused. After a refusal the real controller backs
/// off for up to a quarter of an hour, so this one tries again only once the StatefulSet has changed.
async fn start(client: &Client<'_>, set: &Value, ordinal: u64, revision: &str) -> Step<Option<Value>> {
    let (name, namespace) = (format!("{}-{ordinal}", name_of(set)), namespace_of(set));
    let attempt = digest(&json!([set["metadata"]["uid"], set["metadata"]["annotations"], set["spec"]]));
    let event_name = format!("{name}.{attempt}");
    if client.find(&stub("v1", "Event", namespace, &event_name)).await?.is_some() {
        return Ok(None);
    }
    let mut pod = set["spec"]["template"].clone();
    let identity = json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {
            "name": name, "namespace": namespace, "ownerReferences": owner_reference(set),
            "labels": {REVISION: revision, INDEX: ordinal.to_string(), "statefulset.kubernetes.io/pod-name": name},
        },
    });
    merge_patch(&mut pod, &identity);
    let reason = if kubelet::failure(&client.actors, &pod) == Some(PodFailure::PodSecurity) {
        format!("pods \"{name}\" is forbidden: violates PodSecurity \"baseline:latest\": privileged")
    } else {
        match client.create(&pod).await {
            Ok(pod) => return Ok(Some(pod)),
            Err(refusal) if matches!(refusal.status, 403 | 422) => text(&refusal.value()["message"]).to_owned(),
            Err(refusal) => return Err(refusal),
        }
    };
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "type": "Warning", "reason": "FailedCreate", "count": 1,
        "metadata": {"namespace": namespace, "name": event_name},
        "involvedObject": {
            "apiVersion": "apps/v1", "kind": "StatefulSet", "namespace": namespace,
            "name": name_of(set), "uid": set["metadata"]["uid"],
        },
        "message": format!("create Pod {name} in StatefulSet {} failed error: {reason}", name_of(set)),
        "source": {"component": "statefulset-controller"},
        "firstTimestamp": client.now(), "lastTimestamp": client.now(),
    });
    client.ensure(&event).await.map(|_| None)
}
