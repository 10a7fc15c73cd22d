//! Egress without the operator: each pod forwards a port of its own to a tailnet target, and an
//! ordinary Service maps the target's port to that one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use k8s_openapi::api::core::v1::ServicePort;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::{Value, json};

use super::objects::{live_files, service_for_pods};
use super::replica;
use crate::api::kube::object::{SERVICE, items, text};
use crate::api::kube::{Object, Objects};
use crate::kinds::proxy_group::service_ports;
use crate::kinds::proxy_group::settings::{Blueprint, entry_of_service, entry_service_name};
use crate::kinds::proxy_group::spec::Port;

/// The key of the rules in the ConfigMap, and of a pod's report on them in its state Secret.
pub const RULES: &str = "egress-services";
const POD_PORTS: Range<u16> = 10_000..11_000;
/// Half of the pods' ports, so that one apply can change every entry without reusing a number.
pub const MOST_EGRESS_PORTS: usize = 500;

/// The pods' port for each entry's port.
pub struct PortMap(BTreeMap<(String, Port), u16>);

/// One port of an entry, and the pods' port that stands for it.
struct Mapping {
    entry: String,
    port: Port,
    number: u16,
}

fn port_of(port: &Value, protocol: &Value) -> Option<Port> {
    serde_json::from_value(json!({"port": port, "protocol": protocol.as_str().unwrap_or("TCP").to_uppercase()})).ok()
}

/// `rules` are those of the ConfigMap, or of a pod's report.
fn mappings_in_rules(rules: &Value) -> Vec<Mapping> {
    let mapping = |entry: &String, port: &Value| {
        Some(Mapping {
            entry: entry.clone(),
            port: port_of(&port["targetPort"], &port["protocol"])?,
            number: port["matchPort"].as_u64()?.try_into().ok()?,
        })
    };
    let mut mappings = Vec::new();
    for (entry, rule) in rules.as_object().into_iter().flatten() {
        mappings.extend(items(&rule["ports"]).iter().filter_map(|port| mapping(entry, port)));
    }
    mappings
}

fn mappings_in_service(group: Blueprint, service: &Object) -> Vec<Mapping> {
    let mapping = |port: &ServicePort| {
        let Some(IntOrString::Int(number)) = port.target_port else { return None };
        Some(Mapping {
            entry: entry_of_service(group.name, &service.id.name)?.to_owned(),
            port: port_of(&json!(port.port), &json!(port.protocol))?,
            number: number.try_into().ok()?,
        })
    };
    service_ports::of(service).iter().filter_map(mapping).collect()
}

/// From the ConfigMap, the Services and the pods' reports, in the order in which they count.
fn live_mappings(group: Blueprint, live: &Objects) -> Vec<Mapping> {
    let rules = live_files(group, live).get(RULES).and_then(|rules| serde_json::from_str(rules).ok());
    let mut mappings = mappings_in_rules(&rules.unwrap_or_default());
    for object in live.values() {
        mappings.extend(mappings_in_service(group, object));
    }
    for replica in replica::all(group, live) {
        mappings.extend(mappings_in_rules(&replica.egress_report["services"]));
    }
    mappings
}

impl PortMap {
    /// Numbers in use are kept, and one that is being freed is not handed on until no pod reports it:
    /// while the pods catch up, its traffic would reach the wrong host.
    pub fn new(group: Blueprint, live: &Objects) -> Self {
        let mut numbers = BTreeMap::new();
        let mut taken = BTreeSet::new();
        for Mapping { entry, port, number } in live_mappings(group, live) {
            if POD_PORTS.contains(&number) && taken.insert(number) {
                numbers.entry((entry, port)).or_insert(number);
            }
        }
        let next = taken.last().map_or(POD_PORTS.start, |last| last + 1);
        let mut free = (next..POD_PORTS.end)
            .chain(POD_PORTS.start..next)
            .filter(|number| !taken.contains(number))
            .chain(POD_PORTS.end..u16::MAX);
        for (name, entry) in &group.settings.egress {
            for port in &entry.ports {
                let take_free = || free.next().expect("a group has far fewer ports than there are numbers");
                numbers.entry((name.clone(), *port)).or_insert_with(take_free);
            }
        }
        Self(numbers)
    }

    fn of(&self, entry: &str, port: Port) -> u16 {
        self.0[&(entry.to_owned(), port)]
    }
}

pub fn rules(group: Blueprint, numbers: &PortMap) -> Value {
    let rules = group.settings.egress.iter().map(|(name, entry)| {
        let ports: Value = entry.ports.iter().map(|port| json!({"protocol": port.protocol, "matchPort": numbers.of(name, *port), "targetPort": port.port})).collect();
        // With no health check to wait for, a stopping pod drains for ten seconds.
        (name, json!({"healthCheckEndpoint": "", "tailnetTarget": {"ip": entry.ip, "fqdn": entry.fqdn}, "ports": ports}))
    });
    rules.collect()
}

pub fn services(group: Blueprint, numbers: &PortMap) -> Vec<Object> {
    let services = group.settings.egress.iter().map(|(name, entry)| {
        let mapped = |port: &Port| ServicePort {
            target_port: Some(IntOrString::Int(numbers.of(name, *port).into())),
            ..port.in_service()
        };
        let service = service_for_pods(group, entry.ports.iter().map(mapped).collect());
        group.object(group.id(SERVICE, &entry_service_name(group.name, name)), &service)
    });
    services.collect()
}

/// A pod's report on its rules, from its state Secret. Null if it has made none.
pub fn report(state: &Object) -> Value {
    state.secret(RULES).and_then(|report| serde_json::from_str(&report).ok()).unwrap_or_default()
}

/// Whether a pod's report on one entry shows the rule in force. It lists ports in any order.
pub fn is_in_force(rule: &Value, reported: &Value) -> bool {
    let ports = |rule: &Value| {
        items(&rule["ports"])
            .iter()
            .map(|port| (port_of(&port["targetPort"], &port["protocol"]), port["matchPort"].as_u64()))
            .collect::<BTreeSet<_>>()
    };
    ["ip", "fqdn"].iter().all(|key| text(&rule["tailnetTarget"][key]) == text(&reported["tailnetTarget"][key]))
        && ports(rule) == ports(reported)
}
