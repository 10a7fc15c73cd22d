//! What groups expect a cluster to have: the operator, their classes and their backends.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Service, ServicePort, ServiceSpec};
use serde_json::json;

use super::backend::BackendService;
use super::operator::{PROXY_CLASS, PROXY_GROUP, TAILNET};
use super::spec::DEFAULT_NAMESPACE;
use crate::api::kube::object::items;
use crate::api::kube::{Id, Object};
use crate::kind::Prerequisite;
use crate::manifest::Node;

pub fn of(entries: &[Node]) -> Vec<Prerequisite> {
    let mut needed = Vec::new();
    let mut backends: BTreeMap<_, BTreeMap<u16, bool>> = BTreeMap::new();
    for group in entries.iter().map(Node::to_json) {
        let is_operated = group["mode"] == "operator";
        needed.extend(is_operated.then_some(Prerequisite::ControllerOf(PROXY_GROUP)));
        if let Some(name) = group["proxyClass"].as_str().filter(|_| is_operated) {
            needed.push(Prerequisite::Object(Object::new(PROXY_CLASS.cluster_id(name), json!({"spec": {}}))));
        }
        if let Some(name) = group["tailnet"].as_str().filter(|_| is_operated) {
            needed.push(Prerequisite::Object(Object::new(TAILNET.cluster_id(name), json!({"spec": {}}))));
        }
        let namespace = group["namespace"].as_str().unwrap_or(DEFAULT_NAMESPACE);
        let ports =
            items(&group["ingress"]).iter().flat_map(|entry| items(&entry["ports"]).iter().chain([&entry["https"]]));
        for backend in ports.filter_map(|port| BackendService::parse(port["backend"].as_str()?, namespace)) {
            if is_operated || !backend.may_be_outside {
                let speaks_tls = backends.entry(backend.id).or_default().entry(backend.port).or_default();
                *speaks_tls |= backend.stated_tls == Some(true);
            }
        }
    }
    for (id, ports) in backends {
        needed.push(Prerequisite::Object(backend_service(id, &ports)));
    }
    needed
}

/// `ports` says of each port whether an entry states that it speaks TLS.
fn backend_service(id: Id, ports: &BTreeMap<u16, bool>) -> Object {
    let port = |(port, speaks_tls): (&u16, &bool)| {
        let name = if *speaks_tls { "https".to_owned() } else { format!("tcp-{port}") };
        ServicePort { name: Some(name), port: (*port).into(), ..ServicePort::default() }
    };
    let spec = ServiceSpec {
        selector: Some([("app".to_owned(), id.name.clone())].into()),
        ports: Some(ports.iter().map(port).collect()),
        ..ServiceSpec::default()
    };
    Object::from_typed(id, &Service { spec: Some(spec), ..Service::default() })
}
