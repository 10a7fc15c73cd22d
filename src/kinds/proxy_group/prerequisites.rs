//! What groups expect a cluster to have: the operator, their classes and their backends.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::backend::BackendService;
use super::spec::DEFAULT_NAMESPACE;
use crate::api::kube::Object;
use crate::api::kube::object::items;
use crate::kind::Prerequisite;
use crate::manifest::Node;

pub fn of(entries: &[Node]) -> Vec<Prerequisite> {
    let mut needed = Vec::new();
    let mut backends: BTreeMap<_, BTreeSet<u16>> = BTreeMap::new();
    for group in entries.iter().map(Node::to_json) {
        let is_operated = group["mode"] == "operator";
        needed.extend(is_operated.then_some(Prerequisite::TailscaleOperator));
        if let Some(name) = group["proxyClass"].as_str().filter(|_| is_operated) {
            needed.push(Prerequisite::Object(json!({
                "apiVersion": "tailscale.com/v1alpha1", "kind": "ProxyClass", "metadata": {"name": name}, "spec": {},
            })));
        }
        let namespace = group["namespace"].as_str().unwrap_or(DEFAULT_NAMESPACE);
        let ports =
            items(&group["ingress"]).iter().flat_map(|entry| items(&entry["ports"]).iter().chain([&entry["https"]]));
        for backend in ports.filter_map(|port| BackendService::parse(port["backend"].as_str()?, namespace)) {
            if is_operated || !backend.may_be_outside {
                backends.entry(backend.id).or_default().insert(backend.port);
            }
        }
    }
    for (id, ports) in backends {
        let ports: Value = ports.iter().map(|port| json!({"name": format!("tcp-{port}"), "port": port})).collect();
        let spec = json!({"selector": {"app": id.name}, "ports": ports});
        needed.push(Prerequisite::Namespace(id.namespace.clone()));
        needed.push(Prerequisite::Object(Object::new(id, json!({"spec": spec})).json));
    }
    needed
}
