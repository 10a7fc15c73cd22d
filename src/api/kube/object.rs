//! Kubernetes objects of any type. They are held as JSON, which an apply is compared in, and are
//! built and read through `k8s-openapi`'s types where it has one.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use k8s_openapi::Resource;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::ApiError;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectType {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
}

pub const CONFIG_MAP: &ObjectType = &ObjectType::new("v1", "ConfigMap", "configmaps");
pub const EVENT: &ObjectType = &ObjectType::new("v1", "Event", "events");
pub const NAMESPACE: &ObjectType = &ObjectType::new("v1", "Namespace", "namespaces");
pub const NODE: &ObjectType = &ObjectType::new("v1", "Node", "nodes");
pub const POD: &ObjectType = &ObjectType::new("v1", "Pod", "pods");
pub const SECRET: &ObjectType = &ObjectType::new("v1", "Secret", "secrets");
pub const SERVICE: &ObjectType = &ObjectType::new("v1", "Service", "services");
pub const SERVICE_ACCOUNT: &ObjectType = &ObjectType::new("v1", "ServiceAccount", "serviceaccounts");
pub const DEPLOYMENT: &ObjectType = &ObjectType::new("apps/v1", "Deployment", "deployments");
pub const STATEFUL_SET: &ObjectType = &ObjectType::new("apps/v1", "StatefulSet", "statefulsets");
pub const INGRESS: &ObjectType = &ObjectType::new("networking.k8s.io/v1", "Ingress", "ingresses");
pub const ROLE: &ObjectType = &ObjectType::new("rbac.authorization.k8s.io/v1", "Role", "roles");
pub const ROLE_BINDING: &ObjectType = &ObjectType::new("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings");

impl ObjectType {
    pub const fn new(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self { api_version, kind, plural }
    }

    /// For a type that has no namespaces, which Kubernetes writes as an empty one.
    pub fn cluster_id(&'static self, name: &str) -> Id {
        self.id("", name)
    }

    pub fn id(&'static self, namespace: &str, name: &str) -> Id {
        Id { of: self, namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub(super) fn group_path(&self) -> String {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        format!("/{root}/{}", self.api_version)
    }

    pub(super) fn cluster_path(&self) -> String {
        format!("{}/{}", self.group_path(), self.plural)
    }

    pub(super) fn path(&self, namespace: &str) -> String {
        match namespace {
            "" => self.cluster_path(),
            _ => {
                format!("{}/namespaces/{}/{}", self.group_path(), utf8_percent_encode(namespace, ESCAPED), self.plural)
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub of: &'static ObjectType,
    pub namespace: String,
    pub name: String,
}

impl Id {
    pub(super) fn path(&self) -> String {
        format!("{}/{}", self.of.path(&self.namespace), utf8_percent_encode(&self.name, ESCAPED))
    }

    /// As kubectl takes it, such as `Service/web`.
    pub fn short(&self) -> String {
        format!("{}/{}", self.of.kind, self.name)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.of.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.of.kind, self.name),
        }
    }
}

/// It has no `Debug`, since it may be a Secret. Indexing reaches into its JSON.
#[derive(Clone)]
pub struct Object {
    pub id: Id,
    pub json: Value,
}

pub type Objects = BTreeMap<Id, Object>;

impl std::ops::Index<&str> for Object {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        &self.json[key]
    }
}

/// An item of `status.conditions`. `k8s-openapi`'s type demands a time, which not every controller gives.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    name: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: Option<i64>,
}

/// The text of a JSON string; empty for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a JSON list; none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Object {
    /// `json` is a map of all but the type, name and namespace.
    pub fn new(id: Id, mut json: Value) -> Self {
        json["apiVersion"] = json!(id.of.api_version);
        json["kind"] = json!(id.of.kind);
        json["metadata"]["name"] = json!(id.name);
        if !id.namespace.is_empty() {
            json["metadata"]["namespace"] = json!(id.namespace);
        }
        Self { id, json }
    }

    /// The name and namespace come from `id`. A field that is `None` is not sent.
    pub fn from_typed<T: Resource + Serialize>(id: Id, value: &T) -> Self {
        assert_eq!(id.of.kind, T::KIND);
        Self::new(id, json!(value))
    }

    /// Fields that `T` does not know are left out. The error quotes nothing, since this may be a Secret.
    pub fn typed<T: Resource + DeserializeOwned>(&self) -> Result<T, ApiError> {
        assert_eq!(self.id.of.kind, T::KIND);
        T::deserialize(&self.json).map_err(|_| {
            ApiError::fatal(format!(
                "Kubernetes' reply about {} is garbled; check the server's address and any proxy",
                self.id
            ))
        })
    }

    /// A write names the uid and the version that were read. Without them it would have no precondition,
    /// so a reply that lacks one is no object.
    pub(super) fn from_reply(of: &'static ObjectType, json: Value) -> Option<Self> {
        let id = of.id(text(&json["metadata"]["namespace"]), json["metadata"]["name"].as_str()?);
        let object = Self { id, json };
        (!object.uid().is_empty() && !object.version().is_empty()).then_some(object)
    }

    pub fn with_label(mut self, key: &str, value: &str) -> Self {
        self.json["metadata"]["labels"][key] = json!(value);
        self
    }

    pub fn with_annotation(mut self, key: &str, value: &str) -> Self {
        self.json["metadata"]["annotations"][key] = json!(value);
        self
    }

    /// Sets a key of a Secret. Keys dropped from `stringData` would stay behind, so this uses `data`.
    pub fn with_secret(mut self, key: &str, value: &str) -> Self {
        self.json["data"][key] = json!(STANDARD.encode(value));
        self
    }

    /// The text under a key of a Secret.
    pub fn secret(&self, key: &str) -> Option<String> {
        let bytes = STANDARD.decode(self["data"].get(key).map(text)?).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    pub fn uid(&self) -> &str {
        text(&self["metadata"]["uid"])
    }

    pub fn version(&self) -> &str {
        text(&self["metadata"]["resourceVersion"])
    }

    pub fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    pub fn finalizers(&self) -> impl Iterator<Item = &str> {
        items(&self["metadata"]["finalizers"]).iter().map(text)
    }

    pub fn condition(&self, name: &str) -> Option<Condition> {
        let conditions = items(&self["status"]["conditions"]).iter();
        conditions.filter_map(|found| Condition::deserialize(found).ok()).find(|found| found.name == name)
    }

    /// The managers that have written it by server-side apply.
    pub fn appliers(&self) -> impl Iterator<Item = &str> {
        let entries = items(&self["metadata"]["managedFields"]).iter();
        entries.filter(|entry| entry["operation"] == "Apply").map(|entry| text(&entry["manager"]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_gives_a_write_no_precondition_is_no_object() {
        for (metadata, is_object) in [
            (json!({"name": "web", "uid": "u1", "resourceVersion": "7"}), true),
            (json!({"name": "web", "uid": "u1"}), false),
            (json!({"name": "web", "uid": "", "resourceVersion": "7"}), false),
            (json!({"uid": "u1", "resourceVersion": "7"}), false),
        ] {
            assert_eq!(Object::from_reply(SERVICE, json!({"metadata": metadata})).is_some(), is_object, "{metadata}");
        }
    }
}
