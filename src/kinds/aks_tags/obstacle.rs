//! What keeps a cluster or a pool from taking a write.

use super::Holder;
use crate::api::azure::{AksCluster, ResourceState};
use crate::model::{Aks, Health};

/// A pool's write is held up by its cluster, and a cluster's by any of its pools.
pub fn of_write(aks: &Aks, cluster: &AksCluster, holder: &Holder) -> Option<Health> {
    let pools = cluster.pools.iter().filter(|(name, _)| holder.pool().is_none_or(|own| own == *name));
    let mut concerned = vec![(Holder::Cluster, &cluster.state)];
    concerned.extend(pools.map(|(name, state)| (Holder::Pool(name.clone()), state)));
    let own = holder.pool().map_or(Some(&cluster.state), |name| cluster.pools.get(name));

    // An operation that is running may be the one that clears a failure, so it is waited for first.
    let busy = concerned.iter().find_map(|(holder, state)| busy(holder, state));
    busy.or_else(|| concerned.iter().find_map(|(holder, state)| failed(aks, holder, state)))
        .or_else(|| own.and_then(unfinished_upgrade))
}

/// What is wrong with a resource whose tags are right.
pub fn of_health(aks: &Aks, holder: &Holder, state: &ResourceState) -> Option<Health> {
    busy(holder, state).or_else(|| failed(aks, holder, state))
}

fn busy(holder: &Holder, state: &ResourceState) -> Option<Health> {
    state.provisioning.is_busy().then(|| Health::progressing(format!("{holder} is {}", state.provisioning)))
}

/// Nothing in Azure's reply tells a stopped upgrade from another failure, and any write resumes one.
pub fn failed(aks: &Aks, holder: &Holder, state: &ResourceState) -> Option<Health> {
    if !state.provisioning.has_failed() {
        return None;
    }
    Some(Health::broken(format!(
        "{holder} is {}, and any write could resume a stopped upgrade and drain nodes; {}",
        state.provisioning,
        how_to_clear(aks, holder)
    )))
}

/// A pool's PUT names its version, and would start the rest of the upgrade.
pub fn unfinished_upgrade(state: &ResourceState) -> Option<Health> {
    let version = state.pending_version.as_ref()?;
    Some(Health::broken(format!(
        "its upgrade to {version} has stopped, and a write could resume it; finish the upgrade first"
    )))
}

/// With no setting to change, `az` has Azure carry the last operation through.
pub fn how_to_clear(aks: &Aks, holder: &Holder) -> String {
    let subscription = quoted(&aks.subscription);
    let group = quoted(&aks.resource_group);
    let name = quoted(&aks.name);
    let command = match holder.pool() {
        None => format!("az aks update --resource-group {group} --name {name}"),
        Some(pool) => {
            format!("az aks nodepool update --resource-group {group} --cluster-name {name} --name {}", quoted(pool))
        }
    };
    format!("fix the cause, and when nodes may be drained, clear it with `{command} --subscription {subscription}`")
}

/// For a shell. A resource group's name may hold brackets.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
