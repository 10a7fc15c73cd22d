//! What the hosts of a Tailscale Service show of the other groups that serve it. A roster says only who once joined.

use std::collections::BTreeMap;

use crate::api::tailscale::{Host, Tailscale};
use crate::api::{ApiError, found};

/// By node id. `None` where the credentials may not ask, which the API answers with 403 or 400.
pub async fn read(tailscale: &Tailscale, service: &str) -> Result<Option<BTreeMap<String, Host>>, ApiError> {
    match found(tailscale.hosts(service).await) {
        Err(error) if error.is(403) || error.is(400) => Ok(None),
        hosts => Ok(Some(hosts?.unwrap_or_default())),
    }
}

/// Whether a device other than the `own` ones carries the Service's traffic on its present ports.
/// Where the hosts cannot be read, one may.
pub async fn is_served_by_others(tailscale: &Tailscale, service: &str, own: &[String]) -> Result<bool, ApiError> {
    let Some(hosts) = read(tailscale, service).await? else { return Ok(true) };
    for (node, host) in &hosts {
        let is_usable = !own.contains(node) && host.is_approved && host.misconfigured.is_none();
        if is_usable && tailscale.device(node).await?.is_some_and(|device| device.is_connected) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// How many other groups have a connected host. Each group has one replica of each ordinal, which ends its hostname.
/// `None` where the hosts cannot be read.
pub async fn count_other_groups(
    tailscale: &Tailscale,
    service: &str,
    own: &[String],
) -> Result<Option<usize>, ApiError> {
    let Some(hosts) = read(tailscale, service).await? else { return Ok(None) };
    let mut by_ordinal: BTreeMap<String, usize> = BTreeMap::new();
    for node in hosts.keys().filter(|node| !own.contains(node)) {
        if let Some(device) = tailscale.device(node).await?.filter(|device| device.is_connected) {
            *by_ordinal.entry(device.hostname.rsplit('-').next().unwrap_or_default().to_owned()).or_default() += 1;
        }
    }
    Ok(Some(by_ordinal.into_values().max().unwrap_or(0)))
}
