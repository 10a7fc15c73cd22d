//! The check of a cluster's pods and nodes. What a bad add-on harms is mostly something other than itself.

mod troubles;

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use k8s_openapi::Resource;
use serde::de::DeserializeOwned;

use super::failure;
use crate::api::kube::object::{EVENT, NODE, POD};
use crate::api::kube::{KubeClient, Object, Which};
use crate::api::{Api, ApiError};
use crate::model::{Cluster, Health, Period};
use troubles::{Snapshot, Trouble};

const SYSTEM_NAMESPACE: &str = "kube-system";

/// The uids of what was in trouble when this run looked before the change. `None` if it did not look.
#[derive(Default)]
pub struct Baseline(Mutex<Option<BTreeSet<String>>>);

pub async fn run(api: &Api, cluster: &Cluster, period: Option<Period>, baseline: &Baseline) -> Result<Health> {
    let cluster = cluster.with_kube();
    let kube = KubeClient::new(api, &cluster);
    let (nodes, system_pods, pending_pods, warnings) = tokio::try_join!(
        kube.list_cluster(NODE, Which::All),
        kube.list(POD, SYSTEM_NAMESPACE, Which::All),
        kube.list_cluster(POD, Which::Fields("status.phase=Pending")),
        kube.list_cluster(EVENT, Which::Fields("type=Warning")),
    )?;
    let snapshot = Snapshot {
        nodes: typed(&nodes)?,
        system_pods: typed(&system_pods)?,
        pending_pods: typed(&pending_pods)?,
        // One garbled event must not hide the others.
        warnings: warnings.iter().flat_map(Object::typed).collect(),
        now: api.clock.now(),
    };
    let mut baseline = baseline.0.lock().unwrap_or_else(PoisonError::into_inner);
    let troubles = snapshot.troubles();
    let Some(period) = period else {
        *baseline =
            Some(troubles.into_iter().filter(|trouble| trouble.is_present).map(|trouble| trouble.uid).collect());
        return Ok(Health::default());
    };
    Ok(judge(troubles, period, baseline.as_ref()))
}

fn typed<T: Resource + DeserializeOwned>(objects: &[Object]) -> Result<Vec<T>, ApiError> {
    objects.iter().map(Object::typed).collect()
}

fn judge(mut troubles: Vec<Trouble>, period: Period, baseline: Option<&BTreeSet<String>>) -> Health {
    // Kubernetes gives its times in whole seconds.
    let is_after = |time: jiff::Timestamp, start: jiff::Timestamp| time.as_second() >= start.as_second();
    troubles.retain(|trouble| {
        let is_new =
            is_after(trouble.began, period.changed_at) && !baseline.is_some_and(|old| old.contains(&trouble.uid));
        is_new && (trouble.is_present || period.since.is_some_and(|since| is_after(trouble.last_seen, since)))
    });
    let (lasting, recent): (Vec<_>, Vec<_>) = troubles.into_iter().partition(|trouble| !trouble.may_pass);
    let evidence: Vec<_> = lasting.into_iter().map(|trouble| trouble.words).collect();
    let doubt =
        || recent.into_iter().next().map(|trouble| Health::progressing(format!("{}, which may pass", trouble.words)));
    failure(&evidence).or_else(doubt).unwrap_or_default()
}

#[cfg(test)]
mod tests;
