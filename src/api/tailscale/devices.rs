//! The tailnet's devices, whose names also tell which tailnet it is.

use std::collections::BTreeSet;
use std::sync::{MutexGuard, PoisonError};

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::client::Call;
use super::{Tailscale, contradicted, parse};
use crate::api::{ApiError, found};

#[derive(Clone, Debug, Default)]
pub struct Device {
    pub id: String,
    pub hostname: String,
    pub tags: BTreeSet<String>,
    pub is_connected: bool,
    /// Why Tailnet Lock keeps it from connecting, as it does a device that nobody has signed.
    pub lock_error: Option<String>,
    /// Its public key.
    pub node_key: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Described {
    node_id: String,
    /// Its full MagicDNS name.
    name: Option<String>,
    hostname: Option<String>,
    tags: Option<BTreeSet<String>>,
    connected_to_control: Option<bool>,
    tailnet_lock_error: Option<String>,
    node_key: Option<String>,
    /// Another tailnet has shared it with this one.
    #[serde(default)]
    is_external: bool,
}

impl Tailscale {
    fn gone(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.gone.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn learn_dns_name(&self, device: &Described) {
        if !device.is_external
            && let Some(name) = &device.name
            && let Some((_, suffix)) = name.trim_end_matches('.').split_once('.')
        {
            self.dns_name.get_or_init(|| suffix.to_lowercase());
        }
    }

    async fn devices(&self) -> Result<Vec<Described>, ApiError> {
        let path = ["tailnet", &self.tailnet, "devices"];
        let devices =
            super::list(self.client.send(Call::new(Method::GET, &path, "devices:core:read")).await?, "devices")?;
        devices.iter().for_each(|device| self.learn_dns_name(device));
        Ok(devices)
    }

    /// The suffix of the tailnet's MagicDNS names. The API gives it only as part of a device's
    /// name, so it is `None` while the tailnet has no device.
    pub async fn dns_name(&self) -> Result<Option<String>, ApiError> {
        if self.dns_name.get().is_none() {
            self.listed.get((), || async { self.devices().await.map(drop) }).await?;
        }
        Ok(self.dns_name.get().cloned())
    }

    /// A gateway's 404 can look just like Tailscale's, so only the list shows that a device is gone.
    async fn confirm_gone(&self, id: &str) -> Result<(), ApiError> {
        let is_known = self.gone().contains(id);
        if !is_known && self.devices().await?.iter().any(|device| device.node_id == id) {
            return Err(contradicted(&format!("the device {id}")));
        }
        self.gone().insert(id.to_owned());
        Ok(())
    }

    /// `None` when this tailnet has no such device of its own.
    pub async fn device(&self, id: &str) -> Result<Option<Device>, ApiError> {
        let reply = self.client.send(Call::new(Method::GET, &["device", id], "devices:core:read")).await;
        let Some(reply) = found(reply)? else { return self.confirm_gone(id).await.map(|()| None) };
        let device: Described = parse(reply, "a device")?;
        self.learn_dns_name(&device);
        Ok((!device.is_external).then(|| Device {
            id: id.to_owned(),
            hostname: device.hostname.unwrap_or_default(),
            tags: device.tags.unwrap_or_default(),
            is_connected: device.connected_to_control != Some(false),
            lock_error: device.tailnet_lock_error.filter(|error| !error.is_empty()),
            node_key: device.node_key.unwrap_or_default(),
        }))
    }

    /// A device that is gone already counts as deleted.
    pub async fn delete_device(&self, id: &str) -> Result<(), ApiError> {
        if found(self.client.send(Call::new(Method::DELETE, &["device", id], "devices:core")).await)?.is_none() {
            return self.confirm_gone(id).await;
        }
        self.gone().insert(id.to_owned());
        Ok(())
    }

    pub async fn set_tags(&self, id: &str, tags: &BTreeSet<String>) -> Result<(), ApiError> {
        let path = ["device", id, "tags"];
        self.client.send(Call::new(Method::POST, &path, "devices:core").with(json!({"tags": tags}))).await.map(drop)
    }
}
