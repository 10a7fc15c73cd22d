//! Authenticates and routes Kubernetes requests, and answers the reads.

use serde_json::{Value, json};

use super::kinds::Kind;
use super::store::Target;
use super::{ADMIN_TOKEN, KubeCluster, READER_TOKEN, error, not_found, selector};
use crate::sandbox::wire::{Answer, as_strs};
use crate::sandbox::{Reply, Request, State, aws, azure};

pub(in crate::sandbox) fn api(request: &Request, state: &mut State) -> Answer {
    let entra = state.azure.live_token(&request.identity);
    let read_only = match request.identity.as_str() {
        ADMIN_TOKEN => Some(false),
        READER_TOKEN => Some(true),
        _ if entra.is_some() => {
            entra.filter(|token| token.scope.starts_with(azure::AKS_SERVER_ID)).map(|token| token.read_only)
        }
        token => aws::accepts_kube_token(&state.aws, token).map(|identity| identity.read_only),
    };
    if read_only.ok_or_else(|| error(401, "Unauthorized", "Unauthorized"))? && request.is_write {
        return Err(error(403, "Forbidden", &format!("{request} is forbidden: the user may only get and list")));
    }
    let cluster = state.kube.get_mut(&request.cluster);
    cluster.ok_or_else(|| error(503, "ServiceUnavailable", "the cluster is gone"))?.handle(request)
}

/// A path that nothing serves gets plain text, not a Status.
fn no_such_path() -> Reply {
    Reply { body: "404 page not found\n".into(), ..Reply::empty(404) }
}

impl KubeCluster {
    pub(super) fn handle(&mut self, request: &Request) -> Answer {
        let segments = request.segments();
        let segments = as_strs(&segments);
        let (api_version, path) = match segments.as_slice() {
            ["version"] => return Ok(version()),
            ["api", version, path @ ..] => ((*version).to_owned(), path),
            ["apis", group, version, path @ ..] => (format!("{group}/{version}"), path),
            _ => return Err(no_such_path()),
        };
        let kinds = self.kinds(&api_version);
        let (namespace, path) = match path {
            ["namespaces", namespace, within @ ..] if !within.is_empty() => (*namespace, within),
            _ => ("", path),
        };
        let [plural, rest @ ..] = path else {
            return if kinds.is_empty() { Err(no_such_path()) } else { Ok(discovery(&api_version, &kinds)) };
        };
        let kind = kinds.iter().find(|kind| kind.plural == *plural).ok_or_else(no_such_path)?;
        let method = request.method.as_str();
        let lists_all = method == "GET" && rest.is_empty() && namespace.is_empty();
        if kind.namespaced == namespace.is_empty() && !lists_all {
            return Err(no_such_path());
        }
        let target = |name| Target { request, kind, namespace, name, is_status: false };
        match (method, rest) {
            ("GET", []) => Ok(self.list(request, kind, namespace)),
            ("GET", [name] | [name, "status"]) => {
                let object = self.get(plural, namespace, name).ok_or_else(|| not_found(plural, name))?;
                Ok(Reply::json_text(200, object.to_string()))
            }
            ("POST", []) => self.create(&target(super::name_of(&request.json()))),
            ("PATCH" | "PUT", [name]) => self.change(&target(name)),
            ("PATCH" | "PUT", [name, "status"]) => self.change(&Target { is_status: true, ..target(name) }),
            ("DELETE", [name]) => self.delete(&target(name)),
            _ => Err(error(405, "MethodNotAllowed", "the sandbox does not have this operation")),
        }
    }

    fn list(&self, request: &Request, kind: &Kind, namespace: &str) -> Reply {
        let param = |name| request.param(name).unwrap_or_default();
        let labels = param("labelSelector");
        let fields = param("fieldSelector");
        let last = param("continue");
        let limit = param("limit").parse().ok().filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let mut matching = self.objects.get(&kind.plural).into_iter().flatten().filter(|(key, object)| {
            **key > last
                && (namespace.is_empty() || super::namespace_of(object) == namespace)
                && selector::matches_labels(object, &labels)
                && selector::matches_fields(object, &fields)
        });
        let (keys, items): (Vec<&String>, Vec<&Value>) = matching.by_ref().take(limit).unzip();
        let mut metadata = json!({"resourceVersion": self.revision.to_string()});
        if matching.next().is_some() {
            metadata["continue"] = json!(keys.last());
        }
        let is_custom = self.all("customresourcedefinitions").any(|crd| crd["spec"]["names"]["kind"] == kind.kind);
        // Lists are most of what the actors read, so each item is written from the store, without a copy.
        let items: Vec<_> = items.into_iter().map(if is_custom { Value::to_string } else { without_type }).collect();
        let items = items.join(",");
        let Kind { api_version, kind, .. } = kind;
        let list =
            format!(r#"{{"apiVersion":"{api_version}","items":[{items}],"kind":"{kind}List","metadata":{metadata}}}"#);
        Reply::json_text(200, list)
    }
}

/// An object's JSON as an item of a built-in list, which does not repeat its type.
fn without_type(object: &Value) -> String {
    let fields = object.as_object().into_iter().flatten().filter(|(name, _)| *name != "apiVersion" && *name != "kind");
    let fields: Vec<_> = fields.map(|(name, value)| format!("{}:{value}", json!(name))).collect();
    format!("{{{}}}", fields.join(","))
}

fn version() -> Reply {
    let body = json!({
        "major": "1", "minor": "32", "gitVersion": "v1.32.7", "gitCommit": "", "gitTreeState": "clean",
        "buildDate": "2025-07-15T00:00:00Z", "goVersion": "go1.23", "compiler": "gc", "platform": "linux/amd64",
    });
    Reply::json(200, body)
}

fn discovery(api_version: &str, kinds: &[Kind]) -> Reply {
    let resources = kinds.iter().map(|kind| {
        json!({
            "name": kind.plural, "singularName": kind.kind.to_lowercase(), "kind": kind.kind,
            "namespaced": kind.namespaced, "verbs": ["create", "delete", "get", "list", "patch", "update"],
        })
    });
    let body = json!({
        "apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api_version,
        "resources": resources.collect::<Vec<_>>(),
    });
    Reply::json(200, body)
}
