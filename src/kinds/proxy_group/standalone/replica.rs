//! What a replica's two Secrets say of it. Nothing here has `Debug`: they hold keys.

use std::collections::BTreeSet;

use secrecy::ExposeSecret;
use serde::Serialize;
use serde_json::Value;

use super::egress;
use super::ingress::service_name;
use crate::api::kube::object::{SECRET, items, text};
use crate::api::kube::{Object, Objects};
use crate::api::tailscale::AuthKey;
use crate::kinds::proxy_group::report::Device;
use crate::kinds::proxy_group::settings::Blueprint;
use crate::model::Difference;

/// The proxy takes the highest version of this file that it knows.
pub const CONFIG_FILE: &str = "cap-106.hujson";
/// On the config Secret: a second record of the node id, should the state Secret be lost.
pub const DEVICE_ANNOTATION: &str = "trueup/device";

/// Also the name of the replica's state Secret.
pub fn pod_name(group: &str, ordinal: u32) -> String {
    format!("{group}-{ordinal}")
}

pub fn config_name(group: &str, ordinal: u32) -> String {
    format!("{group}-{ordinal}-config")
}

/// A difference in a whole replica.
pub fn difference(group: Blueprint, ordinal: u32, before: impl Serialize, after: impl Serialize) -> Difference {
    Difference { path: format!("replica/{}", pod_name(group.name, ordinal)), ..Difference::new([], before, after) }
}

/// A difference in one part of a replica.
pub fn difference_in(
    group: Blueprint,
    ordinal: u32,
    part: &str,
    before: impl Serialize,
    after: impl Serialize,
) -> Difference {
    let whole = difference(group, ordinal, before, after);
    Difference { path: format!("{}.{part}", whole.path), ..whole }
}

/// The replicas that have a Secret.
pub fn ordinals(group: &str, objects: &Objects) -> BTreeSet<u32> {
    let ordinal = |name: &str| name.strip_prefix(group)?.strip_prefix('-')?.trim_end_matches("-config").parse().ok();
    objects.keys().filter(|id| id.of == SECRET).filter_map(|id| ordinal(&id.name)).collect()
}

/// Every replica that has a Secret, wanted or not.
pub fn all(group: Blueprint, objects: &Objects) -> Vec<Replica> {
    ordinals(group.name, objects).into_iter().map(|ordinal| Replica::read(group, ordinal, objects)).collect()
}

#[derive(Default)]
pub struct Replica {
    pub key: Option<AuthKey>,
    pub recorded_device: Option<String>,
    /// From the profile, which the pod writes at login.
    profile_device: Option<String>,
    /// The same, written a moment later: the login is then complete.
    pub device_id: Option<String>,
    /// A login once failed with this key, which is empty if the pod had none. It stays after a later one succeeds.
    refused_key: Option<AuthKey>,
    pub pod_uid: Option<String>,
    pub egress_report: Value,
    pub shown: Option<Device>,
    /// The suffix of its MagicDNS name.
    pub tailnet: Option<String>,
    /// The Tailscale Services in its config, if it has one.
    advertised: Option<Vec<String>>,
    /// The tailnet gave no certificates when the pod loaded its serve config.
    pub lacks_https: bool,
}

impl Replica {
    pub fn read(group: Blueprint, ordinal: u32, objects: &Objects) -> Self {
        let secret = |name: String| objects.get(&group.id(SECRET, &name));
        Self::of(secret(pod_name(group.name, ordinal)), secret(config_name(group.name, ordinal)))
    }

    pub fn of(state: Option<&Object>, config: Option<&Object>) -> Self {
        let field = |key: &str| state?.secret(key).filter(|value| !value.is_empty());
        let parsed = |value: Option<String>| {
            value.and_then(|value| serde_json::from_str::<Value>(&value).ok()).unwrap_or_default()
        };
        let filled = |value: &Value| value.as_str().filter(|value| !value.is_empty()).map(str::to_owned);
        let addresses = || items(&parsed(field("device_ips"))).iter().map(|address| text(address).to_owned()).collect();
        let file = parsed(config.and_then(|config| config.secret(CONFIG_FILE)));
        Self {
            key: filled(&file["AuthKey"]).map(|key| AuthKey(key.into())),
            advertised: config.map(|_| items(&file["AdvertiseServices"]).iter().filter_map(filled).collect()),
            lacks_https: field("https_endpoint").as_deref() == Some("no-https"),
            recorded_device: config
                .and_then(|config| config.annotation(DEVICE_ANNOTATION))
                .filter(|id| !id.is_empty())
                .map(str::to_owned),
            profile_device: filled(
                &parsed(field("_current-profile").and_then(|profile| field(&profile)))["Config"]["NodeID"],
            ),
            device_id: field("device_id"),
            refused_key: state.and_then(|state| state.secret("reissue_authkey")).map(|key| AuthKey(key.into())),
            pod_uid: field("pod_uid"),
            egress_report: state.map(egress::report).unwrap_or_default(),
            tailnet: field("device_fqdn")
                .and_then(|name| Some(name.trim_end_matches('.').split_once('.')?.1.to_lowercase())),
            shown: field("device_fqdn").map(|name| Device {
                hostname: name.split('.').next().unwrap_or_default().to_owned(),
                addresses: addresses(),
            }),
        }
    }

    /// The node that the pod takes itself for.
    pub fn node(&self) -> Option<&str> {
        self.profile_device.as_deref().or(self.device_id.as_deref())
    }

    /// Every node id that it is known to have had. Devices are never picked by hostname.
    pub fn nodes(&self) -> BTreeSet<String> {
        [&self.profile_device, &self.device_id, &self.recorded_device].into_iter().flatten().cloned().collect()
    }

    pub fn has_config(&self) -> bool {
        self.advertised.is_some()
    }

    pub fn advertises(&self, entry: &str) -> bool {
        self.advertised.as_ref().is_some_and(|services| services.contains(&service_name(entry)))
    }

    pub fn was_refused(&self) -> bool {
        self.refused_key.is_some()
    }

    /// Whether the pod has asked for a key that differs from the one it has. It may not need that any more.
    pub fn asks_for_key(&self) -> bool {
        self.refused_key.as_ref().is_some_and(|refused| {
            self.key.as_ref().is_none_or(|key| key.0.expose_secret() == refused.0.expose_secret())
        })
    }
}
