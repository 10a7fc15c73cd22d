//! Tailscale: auth keys, devices and Services of one tailnet.

mod client;
mod devices;
mod login;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, OnceLock};

use futures::future::try_join_all;
use http::Method;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use client::{Call, Client, incomplete};
pub use devices::Device;

use super::{ApiError, Memo, found, setting};
use crate::clock::Clock;

/// Long enough for a pod that waits for a node, and far short of the default 90 days.
const KEY_LIFE_SECONDS: u32 = 24 * 60 * 60;

pub struct Tailscale {
    client: Client,
    tailnet: String,
    access: Memo<(), ()>,
    /// By key id. A key's description never changes.
    descriptions: Memo<String, String>,
    /// The suffix of the tailnet's MagicDNS names, once a device has shown it.
    dns_name: OnceLock<String>,
    /// The list of devices that is read only to learn `dns_name`.
    listed: Memo<(), ()>,
    /// The node ids that are known to be gone. An id is never used again.
    gone: Mutex<BTreeSet<String>>,
}

#[derive(Clone)]
pub struct AuthKey(pub SecretString);

impl AuthKey {
    /// The key's name in the API, which is no secret.
    pub fn id(&self) -> Option<&str> {
        let (id, _) = self.0.expose_secret().strip_prefix("tskey-auth-")?.split_once('-')?;
        Some(id).filter(|id| !id.is_empty())
    }
}

/// What the API knows of a key that can still be used.
pub struct LiveKey {
    pub description: String,
    /// The tags that its device will have.
    pub tags: BTreeSet<String>,
}

/// A device that advertises a Service.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub is_approved: bool,
    /// Tailscale's word on its serve config, unless that is in order.
    pub misconfigured: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Service {
    pub name: String,
    #[serde(default)]
    pub comment: Option<String>,
    #[serde(default)]
    pub ports: Option<BTreeSet<String>>,
    #[serde(default)]
    pub tags: Option<BTreeSet<String>>,
    /// A PUT replaces the Service, so its addresses and all else must be sent back.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// The parser's own error is left out. It quotes the reply, in which a proxy may have echoed the credential.
fn parse<T: DeserializeOwned>(value: Value, what: &str) -> Result<T, ApiError> {
    serde_json::from_value(value).map_err(|_| incomplete(what))
}

fn description_of(key: &Value) -> String {
    key["description"].as_str().unwrap_or_default().to_owned()
}

/// An empty list may be null or left out, but a reply with only other keys is not the API's.
fn list<T: DeserializeOwned>(mut reply: Value, key: &str) -> Result<Vec<T>, ApiError> {
    if reply.as_object().is_some_and(Map::is_empty) {
        return Ok(Vec::new());
    }
    let items = reply.get_mut(key).map(Value::take).ok_or_else(|| incomplete(key))?;
    Ok(parse::<Option<_>>(items, key)?.unwrap_or_default())
}

/// The live API says `nodeId`, and its published schema `stableNodeID`.
fn host(listed: &Value) -> Option<(String, Host)> {
    let node = listed["nodeId"].as_str().or(listed["stableNodeID"].as_str())?;
    let is_approved = listed["approvalLevel"].as_str()?.starts_with("approved");
    let misconfigured = match &listed["configured"] {
        Value::String(word) if !["", "ready", "configured"].contains(&word.as_str()) => Some(word.clone()),
        Value::Bool(false) => Some("not configured".to_owned()),
        _ => None,
    };
    Some((node.to_owned(), Host { is_approved, misconfigured }))
}

/// For a 404 about something that the tailnet's own list has. It may pass, if the list only lags.
fn contradicted(what: &str) -> ApiError {
    ApiError::unanswered(format!(
        "the reply about {what} is HTTP 404, but the tailnet lists it; check TAILSCALE_BASE_URL and any proxy"
    ))
}

impl Tailscale {
    pub(super) fn new(parallelism: usize, clock: &Clock) -> Self {
        let tailnet = setting(&["TAILSCALE_TAILNET"]).unwrap_or_else(|| "-".to_owned());
        Self {
            client: Client::new(parallelism, clock),
            tailnet,
            access: Memo::default(),
            descriptions: Memo::default(),
            dns_name: OnceLock::new(),
            listed: Memo::default(),
            gone: Mutex::default(),
        }
    }

    /// The id in `TAILSCALE_TAILNET`, or else the tailnet's DNS name, if this run has read it.
    pub fn tailnet(&self) -> Option<String> {
        let stated = (self.client.has_logged_in() && self.tailnet != "-").then_some(&self.tailnet);
        stated.or(self.dns_name.get()).cloned()
    }

    /// The id of the OAuth client or API key that this run has used, which is no secret.
    pub fn caller(&self) -> Option<String> {
        self.client.caller()
    }

    /// Proves, once a run, that the credentials work, so that a plan fails before an apply would.
    pub async fn check_access(&self) -> Result<(), ApiError> {
        self.access.get((), || async { self.keys().await.map(drop) }).await
    }

    async fn keys(&self) -> Result<Vec<Value>, ApiError> {
        let path = ["tailnet", &self.tailnet, "keys"];
        list(
            self.client
                .send(Call { query: Some("all=true"), ..Call::new(Method::GET, &path, "auth_keys:read") })
                .await?,
            "keys",
        )
    }

    /// The key, if it can still be used. A spent one may be reported as invalid, or not at all.
    pub async fn live_key(&self, id: &str) -> Result<Option<LiveKey>, ApiError> {
        let key = found(
            self.client.send(Call::new(Method::GET, &["tailnet", &self.tailnet, "keys", id], "auth_keys:read")).await,
        )?;
        match key {
            Some(key) if key["id"].is_null() => Err(incomplete("a key")),
            Some(key) if key["invalid"] != true => {
                let tags = key["capabilities"]["devices"]["create"]["tags"].clone();
                Ok(Some(LiveKey {
                    description: description_of(&key),
                    tags: parse::<Option<_>>(tags, "a key")?.unwrap_or_default(),
                }))
            }
            _ => Ok(None),
        }
    }

    /// The ids of the live keys with this description.
    pub async fn keys_described(&self, description: &str) -> Result<BTreeSet<String>, ApiError> {
        let keys = self.keys().await?;
        let described = keys.iter().filter(|key| key["invalid"] != true).map(|key| async move {
            let id = key["id"].as_str().ok_or_else(|| incomplete("a listed key"))?;

            // The list may give a key by its id alone.
            let is_bare = key["description"].is_null() && key["created"].is_null();
            let own = if is_bare { self.read_description(id).await? } else { description_of(key) };
            Ok::<_, ApiError>((own == description).then(|| id.to_owned()))
        });
        Ok(try_join_all(described.collect::<Vec<_>>()).await?.into_iter().flatten().collect())
    }

    async fn read_description(&self, id: &str) -> Result<String, ApiError> {
        let read = || async { Ok(self.live_key(id).await?.map(|key| key.description).unwrap_or_default()) };
        self.descriptions.get(id.to_owned(), read).await
    }

    /// A key for one lasting, preauthorized device. Its secret is given only this once.
    pub async fn create_key(&self, tags: &BTreeSet<String>, description: &str) -> Result<AuthKey, ApiError> {
        let create = json!({"reusable": false, "ephemeral": false, "preauthorized": true, "tags": tags});
        let body = json!({"capabilities": {"devices": {"create": create}}, "expirySeconds": KEY_LIFE_SECONDS, "description": description});
        let path = ["tailnet", &self.tailnet, "keys"];
        let reply = self.client.send(Call::new(Method::POST, &path, "auth_keys").with(body)).await?;
        Ok(AuthKey(reply["key"].as_str().ok_or_else(|| incomplete("the new key"))?.into()))
    }

    pub async fn revoke_key(&self, id: &str) -> Result<(), ApiError> {
        found(self.client.send(Call::new(Method::DELETE, &["tailnet", &self.tailnet, "keys", id], "auth_keys")).await)
            .map(drop)
    }

    pub async fn services(&self) -> Result<Vec<Service>, ApiError> {
        list(
            self.client.send(Call::new(Method::GET, &["tailnet", &self.tailnet, "services"], "services:read")).await?,
            "vipServices",
        )
    }

    pub async fn service(&self, name: &str) -> Result<Option<Service>, ApiError> {
        let reply = found(
            self.client
                .send(Call::new(Method::GET, &["tailnet", &self.tailnet, "services", name], "services:read"))
                .await,
        )?;
        match reply {
            Some(reply) => parse(reply, "a Service").map(Some),
            None => self.confirm_no_service(name).await.map(|()| None),
        }
    }

    async fn confirm_no_service(&self, name: &str) -> Result<(), ApiError> {
        let is_listed = self.services().await?.iter().any(|service| service.name == name);
        if is_listed { Err(contradicted(name)) } else { Ok(()) }
    }

    pub async fn put_service(&self, service: &Service) -> Result<(), ApiError> {
        let path = ["tailnet", &self.tailnet, "services", &service.name];
        self.client.send(Call::new(Method::PUT, &path, "services").with(json!(service))).await.map(drop)
    }

    pub async fn delete_service(&self, name: &str) -> Result<(), ApiError> {
        let path = ["tailnet", &self.tailnet, "services", name];
        match found(self.client.send(Call::new(Method::DELETE, &path, "services")).await)? {
            Some(_) => Ok(()),
            None => self.confirm_no_service(name).await,
        }
    }

    /// The devices that advertise the Service, by node id.
    pub async fn hosts(&self, name: &str) -> Result<BTreeMap<String, Host>, ApiError> {
        let reply = self
            .client
            .send(Call::new(
                Method::GET,
                &["tailnet", &self.tailnet, "services", name, "devices"],
                "services and devices:core",
            ))
            .await?;
        list(reply, "hosts")?.iter().map(|listed| host(listed).ok_or_else(|| incomplete("a host"))).collect()
    }

    pub async fn approve_host(&self, name: &str, device: &str) -> Result<(), ApiError> {
        let path = ["tailnet", &self.tailnet, "services", name, "device", device, "approved"];
        self.client
            .send(Call::new(Method::POST, &path, "services and devices:core").with(json!({"approved": true})))
            .await
            .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_may_be_left_out_of_an_empty_reply_only() {
        let cases = [
            (json!({"hosts": [1]}), Some(1)),
            (json!({"hosts": null}), Some(0)),
            (json!({}), Some(0)),
            (json!({"message": "welcome"}), None),
            (Value::Null, None),
        ];
        for (reply, length) in cases {
            assert_eq!(list::<Value>(reply.clone(), "hosts").ok().map(|items| items.len()), length, "{reply}");
        }
    }

    #[test]
    fn a_host_is_read_in_both_spellings() {
        let read = |is_approved, word: Option<&str>| {
            Some(("n1".to_owned(), Host { is_approved, misconfigured: word.map(str::to_owned) }))
        };
        let cases = [
            (json!({"nodeId": "n1", "approvalLevel": "approved:auto", "configured": "ready"}), read(true, None)),
            (json!({"stableNodeID": "n1", "approvalLevel": "not-approved"}), read(false, None)),
            (json!({"nodeId": "n1", "approvalLevel": "approved:manual", "configured": "no"}), read(true, Some("no"))),
            (json!({"approvalLevel": "approved:auto"}), None),
        ];
        for (listed, expected) in cases {
            assert_eq!(host(&listed), expected, "{listed}");
        }
    }
}
