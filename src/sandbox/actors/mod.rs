//! The controllers and pods that a bare API server lacks. They work through the Kubernetes API, so
//! they serve the stand-in and a real server alike.

mod certificates;
mod client;
mod containerboot;
mod kubelet;
mod operator;
mod operator_ingress;
mod operator_pods;
pub(super) mod rehearsal;
mod runner_pods;
mod runners;
mod stateful_set;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::UnboundedReceiver;

use client::Client;
pub use client::Remote;
pub use containerboot::PRIVATE_KEY;
pub use operator::operator_objects;
pub(super) use runners::Registration;
pub use runners::{CONTROLLER_NAMESPACE, CONTROLLER_VERSION, runner_controller, runner_crds};

use super::server::Shared;
use super::state::lock;

/// Which actors work on a cluster, and how they misbehave.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Actors {
    /// How many more pods may log in to the tailnet. `None` is any number.
    pub logins_left: Option<u32>,
    /// Pods that start cannot reach Tailscale's control server.
    pub control_outage: bool,
    /// The uids of the pods whose proxy waits for a new key. Taking one out restarts that proxy.
    pub waiting_for_key: BTreeSet<String>,
    /// Pods spend their keys, but do not write down their logins yet.
    pub hold_login_records: bool,
    /// The node ids that such pods have, by the pods' uids.
    pub unrecorded_logins: BTreeMap<String, String>,
    /// The node that each running proxy is logged in as, by the uid of its pod.
    pub(crate) logged_in: BTreeMap<String, String>,
    /// The feature gate `MaxUnavailableStatefulSet`: no pod is replaced while any is down.
    pub max_unavailable_gate: bool,
    /// Pods that should go, stay.
    pub hold_pod_deletion: bool,
    /// Egress pods are ready but report no new rules.
    pub hold_egress_rules: bool,
    /// A pod reads `AdvertiseServices` only when it starts.
    pub advertise_needs_restart: bool,
    /// What befalls every pod that is not ready yet.
    pub pod_failure: Option<PodFailure>,
    /// Limits `pod_failure` to pods whose image contains this.
    pub failing_image: Option<String>,
    /// Tailscale's operator, where it is installed.
    pub operator: Option<Operator>,
    /// The operator reports on groups and classes, and leaves their StatefulSets as they are.
    pub hold_operator_pods: bool,
    /// Digests of the objects, as they were then, whose Tailscale Service the operator found taken.
    pub(crate) refused_by_operator: BTreeSet<String>,
    pub runner_controller: bool,
    /// Runner sets, by name, with a running job that delays their deletion.
    pub busy_runner_sets: BTreeSet<String>,
    /// GitHub refuses the credentials, so no set gets an id.
    pub bad_github_credentials: bool,
    /// GitHub refuses these tokens. A listener keeps the one that it started with.
    pub refused_github_tokens: BTreeSet<String>,
    /// AKS's Deployment Safeguards, which raise a StatefulSet's small requests and refuse privileged pods.
    pub safeguards: bool,
    /// Listener pods crash.
    pub failing_listeners: bool,
    /// By the name of a StatefulSet or a runner set.
    pub(crate) spoilt: BTreeMap<String, rehearsal::Spoilt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PodFailure {
    ImagePull,
    Unschedulable,
    CrashLoop,
    /// The pod is never made, and its StatefulSet gets a FailedCreate event.
    PodSecurity,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    Working,
    /// Does nothing, and lifts no finalizer.
    Silent,
    /// Groups stay in ProxyGroupCreating.
    Creating,
    /// Groups are not ready, for this reason (such as `ProxyGroupInvalid`) and with this message.
    RefusesGroups {
        reason: String,
        message: String,
    },
    /// Classes are ProxyClassInvalid, with this message.
    RefusesClasses(String),
}

/// Visits the clusters that were written to, and now and then all of them, since a change in the
/// tailnet or in [`Actors`] matters too. A message on `settle` is answered once nothing is left to do.
pub(super) async fn run(shared: Arc<Shared>, mut settle: UnboundedReceiver<Sender<()>>) {
    let mut next_round = Instant::now();
    loop {
        let pace = lock(&shared.state).settings.operation_time / 4;
        let pace = pace.clamp(Duration::from_millis(5), Duration::from_millis(250));
        let waiter = tokio::select! {
            Some(waiter) = settle.recv() => Some(waiter),
            () = tokio::time::sleep(pace) => None,
        };
        let mut clusters = std::mem::take(&mut *lock(&shared.stirred));
        if waiter.is_some() || next_round <= Instant::now() {
            clusters.extend(clusters_with_work(&shared));
            next_round = Instant::now() + Duration::from_millis(200).max(pace * 4);
        }
        let mut changed = visit(&shared, clusters).await;
        if let Some(waiter) = waiter {
            // Bounded, so that actors at odds with each other cannot hang the waiter.
            for _ in 0..1000 {
                if changed.is_empty() {
                    break;
                }
                changed = visit(&shared, changed).await;
            }
            let _ = waiter.send(());
        }
        lock(&shared.stirred).extend(changed);
    }
}

fn clusters_with_work(shared: &Shared) -> Vec<String> {
    let mut names: Vec<_> = lock(&shared.remotes).keys().cloned().collect();
    for (name, cluster) in &lock(&shared.state).kube {
        let plurals = ["statefulsets", "pods", "proxygroups", "proxyclasses", "autoscalingrunnersets"];
        if plurals.iter().any(|plural| cluster.all(plural).next().is_some()) || !cluster.actors.logged_in.is_empty() {
            names.push(name.clone());
        }
    }
    names
}

/// Gives each actor one turn on each cluster, and returns the clusters that changed.
async fn visit(shared: &Arc<Shared>, clusters: BTreeSet<String>) -> BTreeSet<String> {
    let mut changed = BTreeSet::new();
    for name in clusters {
        let Some(client) = Client::new(shared, &name) else {
            continue;
        };
        // A turn that fails, as when it loses a race with the client, is taken again later.
        let _ = stateful_set::reconcile(&client).await;
        let _ = operator::reconcile(&client).await;
        let _ = runners::reconcile(&client).await;
        if client.has_written() {
            changed.insert(name);
        }
    }
    if !changed.is_empty()
        && let Err(error) = shared.save().await
    {
        eprintln!("{error:#}");
    }
    changed
}
