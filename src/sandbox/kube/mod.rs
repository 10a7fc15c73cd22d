//! A Kubernetes API server in outline: an object store with server-side apply.

mod api;
mod fields;
mod kinds;
mod safeguards;
mod selector;
mod store;

use std::collections::BTreeMap;

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) use api::api;
pub use kinds::{Scope, collection_path, crd, object_path};

use super::actors::Actors;
use super::state::Clock;
use super::wire::text;
use super::{Reply, Request, Service};

pub const ADMIN_TOKEN: &str = "sandbox-kube-admin-token";
/// May only get and list.
pub const READER_TOKEN: &str = "sandbox-kube-reader-token";

pub const MERGE_PATCH: &str = "application/merge-patch+json";
pub const APPLY_PATCH: &str = "application/apply-patch+yaml";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KubeCluster {
    /// By plural, such as `secrets`, then by `NAMESPACE/NAME` (`/NAME` when there is no namespace).
    pub(crate) objects: BTreeMap<String, BTreeMap<String, Value>>,
    /// The last `resourceVersion` given out.
    pub(crate) revision: u64,
    /// A copy of the state's.
    #[serde(skip)]
    pub(super) clock: Clock,
    pub actors: Actors,
}

impl KubeCluster {
    pub fn get(&self, plural: &str, namespace: &str, name: &str) -> Option<&Value> {
        self.objects.get(plural)?.get(&format!("{namespace}/{name}"))
    }

    pub(crate) fn all(&self, plural: &str) -> impl Iterator<Item = &Value> {
        self.objects.get(plural).into_iter().flat_map(BTreeMap::values)
    }

    /// Creates `object`, unless it exists.
    pub fn add(&mut self, object: Value) -> Reply {
        self.send("POST", &collection_path(&object), "application/json", &object)
    }

    /// Answers an administrator's request that passes no hook and is not logged.
    pub fn send(&mut self, method: &str, target: &str, content_type: &str, body: &Value) -> Reply {
        let request = request(method, target, content_type, body);
        self.handle(&request).unwrap_or_else(|refusal| refusal)
    }
}

pub(super) fn request(method: &str, target: &str, content_type: &str, body: &Value) -> Request {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let mut request = Request::new(Service::Kube, method, target, body);
    request.headers.insert("content-type".into(), content_type.into());
    request
}

/// A key of a Secret, decoded.
pub fn secret_value(secret: &Value, key: &str) -> Option<String> {
    decoded(&secret["data"][key])
}

pub(super) fn decoded(value: &Value) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(value.as_str()?).ok()?).ok()
}

pub(super) fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub(super) fn namespace_of(object: &Value) -> &str {
    text(&object["metadata"]["namespace"])
}

pub(super) fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

/// Applies a JSON merge patch (RFC 7386).
pub fn merge_patch(target: &mut Value, patch: &Value) {
    let Some(changes) = patch.as_object() else {
        return target.clone_from(patch);
    };
    let mut fields = match target.take() {
        Value::Object(fields) => fields,
        _ => serde_json::Map::new(),
    };
    for (name, change) in changes {
        if change.is_null() {
            fields.remove(name);
        } else {
            merge_patch(fields.entry(name).or_insert(Value::Null), change);
        }
    }
    *target = fields.into();
}

fn status(code: u16, reason: &str, message: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
        "code": code, "reason": reason, "message": message,
    })
}

pub(super) fn error(code: u16, reason: &str, message: &str) -> Reply {
    Reply::json(code, status(code, reason, message))
}

fn not_found(plural: &str, name: &str) -> Reply {
    let mut body = status(404, "NotFound", &format!("{plural} \"{name}\" not found"));
    body["details"] = json!({"name": name, "kind": plural});
    Reply::json(404, body)
}
