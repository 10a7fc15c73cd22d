//! Entries that carry nothing, although the group's pods run.

use std::time::Duration;

use serde_json::Value;

use super::backend::{BackendService, Backends};
use super::settings::Blueprint;
use crate::api::kube::object::items;
use crate::model::Health;

/// Long enough for a pod to get the tailnet's newest map, or for a backend that is being made again.
const PATIENCE: Duration = Duration::from_secs(60);

/// `reports` are the pods' own reports on their egress rules, and `namespace` is where the pods run.
pub fn unresolved<'a>(group: Blueprint, namespace: &str, reports: impl Iterator<Item = &'a Value>) -> Option<Health> {
    let rules = reports.filter_map(|report| report["services"].as_object()).flat_map(|rules| rules.values());
    let without_address = rules.filter(|rule| items(&rule["tailnetTargetIPs"]).is_empty());
    let names: Vec<_> = without_address.filter_map(|rule| rule["tailnetTarget"]["fqdn"].as_str()).collect();
    let (name, entry) = group.settings.egress.iter().find(|(_, entry)| names.contains(&entry.host()))?;
    let reason = format!(
        "egress `{name}` carries nothing: {} did not resolve; correct the name, or fix the tailnet policy and run `kubectl -n {namespace} rollout restart statefulset/{}`",
        entry.host(),
        group.name
    );
    Some(Health::unhealthy(reason, PATIENCE))
}

/// For an ingress entry whose backend is missing from the cluster, or lacks the port.
pub fn unreachable(group: Blueprint, backends: &Backends) -> Option<Health> {
    let fault =
        BackendService::of_all_entries(group).iter().find_map(|backend| backend.check_reachable(backends).err())?;
    Some(Health::unhealthy(format!("an ingress entry carries nothing: {fault}"), PATIENCE))
}
