//! Tailscale Services and the approval of their hosts.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Tailnet, error, not_found, strings};
use crate::sandbox::Tags;
use crate::sandbox::wire::{Answer, Reply, Request, text, without_nulls};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TailnetService {
    pub addrs: Vec<String>,
    pub comment: String,
    pub annotations: Tags,
    pub ports: Vec<String>,
    pub tags: Vec<String>,
    /// The node IDs of the hosts that were approved by hand.
    pub approved: BTreeSet<String>,
}

fn describe(name: &str, service: &TailnetService) -> Value {
    without_nulls(json!({
        "name": name, "addrs": service.addrs, "comment": service.comment, "ports": service.ports,
        "tags": service.tags, "annotations": (!service.annotations.is_empty()).then_some(&service.annotations),
    }))
}

/// The live API leaves an empty list out.
fn listing(key: &str, items: Vec<Value>) -> Value {
    if items.is_empty() { json!({}) } else { json!({key: items}) }
}

pub(super) fn handle(request: &Request, tailnet: &mut Tailnet, path: &[&str]) -> Answer {
    let method = request.method.as_str();
    let [name, rest @ ..] = path else {
        let all: Vec<_> = tailnet.services.iter().map(|(name, service)| describe(name, service)).collect();
        return Ok(Reply::json(200, listing("vipServices", all)));
    };
    if method == "PUT" && rest.is_empty() {
        return put(&request.json(), tailnet, name);
    }
    let service = tailnet.services.get_mut(*name).ok_or_else(not_found)?;
    let body = match (method, rest) {
        ("GET", []) => describe(name, service),
        ("DELETE", []) => {
            tailnet.services.remove(*name);
            return Ok(Reply::empty(200));
        }
        ("GET", ["devices"]) => {
            let hosts = tailnet.devices.values().filter(|device| device.advertised.iter().any(|found| found == name));
            let hosts = hosts.map(|device| {
                let level = if service.approved.contains(&device.node_id) {
                    "approved:manual"
                } else if tailnet.auto_approve {
                    "approved:auto"
                } else {
                    "not-approved"
                };
                let listens = |port| device.ports.get(*name).is_some_and(|ports| ports.contains(port));
                let state = if service.ports.iter().all(listens) { &tailnet.host_state } else { "missing ports" };
                json!({"nodeId": device.node_id, "approvalLevel": level, "configured": state})
            });
            listing("hosts", hosts.collect())
        }
        ("POST", ["device", id, "approved"]) if tailnet.devices.contains_key(*id) => {
            let approved = request.json()["approved"] == true;
            if approved {
                service.approved.insert((*id).to_owned());
            } else {
                service.approved.remove(*id);
            }
            json!({"approved": approved, "autoApproved": false})
        }
        _ => return Err(not_found()),
    };
    Ok(Reply::json(200, body))
}

fn put(body: &Value, tailnet: &mut Tailnet, name: &str) -> Answer {
    let label = name.strip_prefix("svc:").filter(|_| body["name"] == name);
    let label = label.ok_or_else(|| error(400, "the name must start with svc: and be the one in the path"))?;
    let (ports, tags) = (strings(&body["ports"]), strings(&body["tags"]));
    if !ports.iter().all(|port| port.starts_with("tcp:") || port == "do-not-validate") {
        return Err(error(400, "only TCP ports are supported"));
    }
    tailnet.check_tags(&tags)?;
    if tailnet.devices.values().any(|device| device.name == format!("{label}.{}", tailnet.dns_name)) {
        return Err(error(409, "the name is in use by a device"));
    }
    let live = match tailnet.services.get(name) {
        Some(live) if live.addrs != strings(&body["addrs"]) => {
            return Err(error(400, "an update must include both of the Service's addrs"));
        }
        Some(live) => live.clone(),
        None => TailnetService { addrs: tailnet.new_addresses(), ..TailnetService::default() },
    };
    let service = TailnetService {
        comment: text(&body["comment"]).to_owned(),
        annotations: serde_json::from_value(body["annotations"].clone()).unwrap_or_default(),
        ports,
        tags,
        ..live
    };
    let reply = Reply::json(200, describe(name, &service));
    tailnet.services.insert(name.to_owned(), service);
    Ok(reply)
}
