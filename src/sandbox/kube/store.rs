//! Creates, changes and deletes objects.

use base64::prelude::*;
use serde_json::{Value, json};

use super::kinds::Kind;
use super::{APPLY_PATCH, KubeCluster, error, fields, is_terminating, merge_patch, name_of, not_found, safeguards};
use crate::sandbox::state::{guid, rfc3339};
use crate::sandbox::wire::{Answer, Reply, Request, items, text};

/// For each kind, the fields that cannot change once set.
const IMMUTABLE: &[(&str, &str)] = &[
    ("RoleBinding", "/roleRef"),
    ("Secret", "/type"),
    ("StatefulSet", "/spec/selector"),
    ("StatefulSet", "/spec/podManagementPolicy"),
    ("ProxyGroup", "/spec/type"),
    ("ProxyGroup", "/spec/tailnet"),
];

pub(super) struct Target<'a> {
    pub request: &'a Request,
    pub kind: &'a Kind,
    pub namespace: &'a str,
    pub name: &'a str,
    pub is_status: bool,
}

impl Target<'_> {
    fn key(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    fn manager(&self) -> String {
        self.request.param("fieldManager").unwrap_or_else(|| "unknown".into())
    }

    fn body(&self) -> Result<Value, Reply> {
        let body = &self.request.body;
        let parsed = serde_json::from_str(body).or_else(|_| serde_yaml::from_str::<Value>(body));
        let is_object = |body: &Value| body.is_object() && body.get("metadata").is_none_or(Value::is_object);
        parsed.ok().filter(is_object).ok_or_else(|| error(400, "BadRequest", "the body is not an object"))
    }

    fn invalid(&self, why: &str) -> Reply {
        error(422, "Invalid", &format!("{} \"{}\" is invalid: {why}", self.kind.kind, self.name))
    }

    fn check_preconditions(&self, live: Option<&Value>, wanted: &Value) -> Result<(), Reply> {
        let differs = |field: &&str| {
            !text(&wanted[*field]).is_empty() && live.is_none_or(|live| live["metadata"][*field] != wanted[*field])
        };
        // As on a real server, a resourceVersion does not keep an apply from creating.
        let checked: &[&str] = if live.is_some() { &["uid", "resourceVersion"] } else { &["uid"] };
        if !checked.iter().any(differs) {
            return Ok(());
        }
        let (plural, name) = (&self.kind.plural, self.name);
        let message = format!("Operation cannot be fulfilled on {plural} \"{name}\": the object has been modified");
        Err(error(409, "Conflict", &message))
    }
}

impl KubeCluster {
    fn live(&self, target: &Target) -> Option<&Value> {
        self.get(&target.kind.plural, target.namespace, target.name)
    }

    pub(super) fn create(&mut self, target: &Target) -> Answer {
        if self.live(target).is_some() {
            let message = format!("{} \"{}\" already exists", target.kind.plural, target.name);
            return Err(error(409, "AlreadyExists", &message));
        }
        let mut object = target.body()?;
        fields::record_update(&json!({}), &mut object, &target.manager());
        self.store(target, object)
    }

    pub(super) fn change(&mut self, target: &Target) -> Answer {
        let request = target.request;
        let live = self.live(target);
        let body = target.body()?;
        target.check_preconditions(live, &body["metadata"])?;
        let content_type = request.header("content-type").unwrap_or_default();
        let object = if content_type == APPLY_PATCH && !target.is_status {
            let manager = request.param("fieldManager");
            let manager = manager.ok_or_else(|| target.invalid("fieldManager is required for apply"))?;
            if body["kind"] != target.kind.kind || body["apiVersion"] != target.kind.api_version {
                return Err(error(400, "BadRequest", "the body's apiVersion and kind are not the path's"));
            }
            let force = request.param("force").as_deref() == Some("true");
            fields::apply(live.cloned().unwrap_or(json!({})), &body, &manager, force)?
        } else {
            let live = live.ok_or_else(|| not_found(&target.kind.plural, target.name))?;
            let mut object = if request.method == "PUT" { json!({}) } else { live.clone() };
            merge_patch(&mut object, &body);
            fields::record_update(live, &mut object, &target.manager());
            object
        };
        self.store(target, object)
    }

    pub(super) fn delete(&mut self, target: &Target) -> Answer {
        let live = self.live(target).ok_or_else(|| not_found(&target.kind.plural, target.name))?;
        target.check_preconditions(Some(live), &target.request.json()["preconditions"])?;
        let mut object = live.clone();
        if !is_terminating(live) {
            object["metadata"]["deletionTimestamp"] = rfc3339(self.clock.now()).into();
        }
        Ok(Reply::json(200, self.commit(target, object)))
    }

    /// Checks `object`, fills in what the server owns, and keeps it.
    fn store(&mut self, target: &Target, mut object: Value) -> Answer {
        let live = self.live(target);
        if target.is_status
            && let Some(live) = live
        {
            let status = object["status"].take();
            object = live.clone();
            object["status"] = status;
            return Ok(Reply::json(200, self.commit(target, object)));
        }
        if target.name.is_empty() || name_of(&object) != target.name {
            return Err(target.invalid("metadata.name is missing or is not the path's"));
        }
        if target.kind.namespaced && self.get("namespaces", "", target.namespace).is_none() {
            return Err(not_found("namespaces", target.namespace));
        }
        self.add_defaults(&target.kind.kind, &mut object);
        if self.actors.safeguards {
            safeguards::admit(&target.kind.kind, &mut object)?;
        }

        let fresh =
            json!({"metadata": {"uid": guid(), "creationTimestamp": rfc3339(self.clock.now()), "generation": 0}});
        let old = live.unwrap_or(&fresh);
        let changes = |pointer: &str| old.pointer(pointer).is_some_and(|was| Some(was) != object.pointer(pointer));
        let frozen = IMMUTABLE.iter().filter(|row| row.0 == target.kind.kind).map(|row| row.1);
        if let Some(field) = frozen.chain((old["immutable"] == true).then_some("/data")).find(|field| changes(field)) {
            return Err(target.invalid(&format!("{}: field is immutable", field[1..].replace('/', "."))));
        }
        let was = &old["metadata"];
        let is_new_spec = live.is_none() || old["spec"] != object["spec"];
        let owned_by_server = json!({
            "apiVersion": target.kind.api_version, "kind": target.kind.kind,
            "metadata": {
                "namespace": target.kind.namespaced.then_some(target.namespace), "uid": was["uid"],
                "creationTimestamp": was["creationTimestamp"], "deletionTimestamp": was["deletionTimestamp"],
                "resourceVersion": was["resourceVersion"],
                "generation": was["generation"].as_u64().unwrap_or(0) + u64::from(is_new_spec),
            },
            "status": null,
        });
        merge_patch(&mut object, &owned_by_server);
        if let Some(status) = old.get("status") {
            object["status"] = status.clone();
        }
        let code = if live.is_some() { 200 } else { 201 };
        Ok(Reply::json(code, self.commit(target, object)))
    }

    fn add_defaults(&self, kind: &str, object: &mut Value) {
        if kind == "Secret" {
            let plain = object["stringData"].as_object().into_iter().flatten();
            let data: serde_json::Map<_, _> =
                plain.map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(text(value)).into())).collect();
            let secret_type = object["type"].as_str().unwrap_or("Opaque");
            let defaults = json!({"stringData": null, "data": data, "type": secret_type});
            merge_patch(object, &defaults);
            if object["data"] == json!({}) {
                merge_patch(object, &json!({"data": null}));
            }
        }
        let spec = &object["spec"];
        if kind == "Service" && spec["type"] != "ExternalName" && spec["clusterIP"].is_null() {
            let address = format!("10.96.{}.{}", self.revision / 256 % 256, self.revision % 256);
            merge_patch(object, &json!({"spec": {"clusterIP": address}}));
        }
    }

    fn commit(&mut self, target: &Target, mut object: Value) -> Value {
        if self.live(target) == Some(&object) || target.request.param("dryRun").is_some() {
            return object;
        }
        self.revision += 1;
        object["metadata"]["resourceVersion"] = self.revision.to_string().into();
        let objects = self.objects.entry(target.kind.plural.clone()).or_default();
        if is_terminating(&object) && items(&object["metadata"]["finalizers"]).is_empty() {
            objects.remove(&target.key());
        } else {
            objects.insert(target.key(), object.clone());
        }
        object
    }
}
