//! What the schema cannot check of proxy groups, offline.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use serde_json::Value;

use super::backend::BackendService;
use super::settings::{Settings, entry_service_name};
use super::spec::{EgressEntry, GroupType, IngressEntry, Mode, Port, Spec};
use super::{class, image, standalone};
use crate::api::kube::object::items;
use crate::manifest::{Context, Node, Problems};
use crate::model::Cluster;
use crate::text::suggest;

const LONGEST_SERVICE_NAME: usize = 63;

pub fn group(spec: &mut Spec, node: &Node, context: &Context, problems: &mut Problems) {
    // Where `mode` is not known yet, or another entry may state it, only what holds for both is checked.
    let is_mode_unknown = node.get("mode").is_some_and(Node::is_unknown);
    let mode = spec.mode.unwrap_or(if is_mode_unknown { Mode::Operator } else { Mode::Standalone });
    find_class(spec, mode, node, context, problems);
    check_fields(spec, mode, node, problems);
    check_type(spec, mode, node, problems);
    check_entries(spec, mode, node, problems);
}

fn check_fields(spec: &Spec, mode: Mode, node: &Node, problems: &mut Problems) {
    let mut fault = |key: &str, message: String| problems.add(node.locate(&[key]), message);
    if node.get("tags").is_some_and(|tags| tags.items().is_empty()) && spec.tags.is_some() {
        fault("tags", "a proxy needs at least one tag; name one, or remove `tags` to get tag:k8s".to_owned());
    }
    if mode == Mode::Standalone {
        if spec.replicas > Some(standalone::MOST_REPLICAS) {
            fault(
                "replicas",
                format!(
                    "a standalone group has at most {} replicas; lower it, or use `mode: operator`",
                    standalone::MOST_REPLICAS
                ),
            );
        }
        if spec.tailnet.is_some() {
            let message = "a standalone group joins the tailnet of the Tailscale credentials; remove `tailnet`, or use `mode: operator`";
            fault("tailnet", message.to_owned());
        }
        if let Some(message) = spec.image.as_ref().and_then(|image| image::standalone_fault(image)) {
            fault("image", message);
        }
    }
    if spec.egress.iter().map(|entry| entry.ports.len()).sum::<usize>() > standalone::MOST_EGRESS_PORTS {
        fault("egress", format!("a group has at most {} egress ports; split it", standalone::MOST_EGRESS_PORTS));
    }
}

/// Reports what does not go with the group's `type`.
fn check_type(spec: &Spec, mode: Mode, node: &Node, problems: &mut Problems) {
    let mut fault = |key: &str, message: String| problems.add(node.locate(&[key]), message);
    let fields = [
        ("egress", GroupType::Egress, !spec.egress.is_empty()),
        ("ingress", GroupType::Ingress, !spec.ingress.is_empty()),
        ("kubeAPIServer", GroupType::KubeApiServer, spec.kube_api_server.is_some()),
    ];
    for (key, owner, is_given) in fields {
        if is_given && owner != spec.group_type {
            let (own, owner) = (spec.group_type.word(), owner.word());
            fault(key, format!("a group of type {own} takes no `{key}`; move it to a group with `type: {owner}`"));
        }
    }
    if spec.group_type != GroupType::KubeApiServer {
        return;
    }
    if mode == Mode::Standalone {
        fault("type", "only Tailscale's operator runs a kube-apiserver group; add `mode: operator`".to_owned());
    }
    let pod = spec.class.as_ref().map_or(&Value::Null, |class| &class["statefulSet"]["pod"]);
    if !pod["tailscaleInitContainer"].is_null() {
        let message = "a kube-apiserver group has no init container; use a class without `tailscaleInitContainer`";
        fault("proxyClass", message.to_owned());
    }
    let (key, image) = match &spec.image {
        Some(image) => ("image", Some(image.as_str())),
        None => ("proxyClass", pod["tailscaleContainer"]["image"].as_str()),
    };
    if let Some(image) = image.filter(|image| image::repository(image).ends_with("tailscale")) {
        fault(key, format!("a kube-apiserver group runs tailscale/k8s-proxy, not {image}; name that image, or none"));
    }
}

fn check_entries(spec: &Spec, mode: Mode, node: &Node, problems: &mut Problems) {
    let mut names = BTreeSet::new();
    let egress = spec.egress.iter().map(|entry| (&entry.name, egress_fault(entry))).zip(known_items(node, "egress"));
    let ingress = spec
        .ingress
        .iter()
        .map(|entry| (&entry.name, ingress_fault(entry, spec, mode)))
        .zip(known_items(node, "ingress"));
    for ((name, fault), item) in egress.chain(ingress) {
        let service = entry_service_name(&spec.name, name);
        let message = if !names.insert(name) {
            Some("is declared twice; rename or remove one".to_owned())
        } else if service.len() > LONGEST_SERVICE_NAME {
            Some(format!(
                "makes the Service name {service}, which is over {LONGEST_SERVICE_NAME} characters; shorten it"
            ))
        } else if name.as_str() == "metrics" {
            Some(format!("makes the Service name {service}, which is kept for the group's metrics; rename it"))
        } else {
            fault.filter(|_| !item.any(&Node::is_unknown))
        };
        if let Some(message) = message {
            problems.add(&item.at, format!("`{name}` {message}"));
        }
    }
}

/// The items of a list that made it into the spec.
fn known_items<'a>(node: &'a Node, key: &str) -> impl Iterator<Item = &'a Node> {
    node.get(key).map(Node::items).unwrap_or_default().iter().filter(|item| !item.is_unknown())
}

fn find_class(spec: &mut Spec, mode: Mode, node: &Node, context: &Context, problems: &mut Problems) {
    // The default class is made for the other types, which run another program.
    if spec.group_type == GroupType::KubeApiServer && spec.proxy_class.is_none() {
        return;
    }
    let name = spec.proxy_class.as_deref().unwrap_or("default");
    let names: Vec<_> = context.companions.iter().map(|class| class.get("name").and_then(Node::text)).collect();
    if let Some(index) = names.iter().position(|own| *own == Some(name)) {
        class::check(&context.companions[index], name, mode, problems);
        spec.class = Some(class::to_spec(&context.companions[index]));
    } else if spec.proxy_class.is_some() && !names.contains(&None) {
        let advice = suggest(name, names.into_iter().flatten());
        if mode == Mode::Standalone {
            problems.add(node.locate(&["proxyClass"]), format!("`proxyClasses` has no class `{name}`; {advice}"));
        } else if spec.image.is_some() {
            problems.add(node.locate(&["image"]), format!("`image` cannot change the cluster's own ProxyClass `{name}`; set the image there, or declare the class under `proxyClasses`"));
        }
    }
}

fn ports_fault<T: Ord + std::fmt::Display + Copy>(ports: impl Iterator<Item = T>) -> Option<String> {
    let mut seen = BTreeSet::new();
    for port in ports {
        if !seen.insert(port) {
            return Some(format!("has port {port} twice; remove one"));
        }
    }
    seen.is_empty().then(|| "has no port; add one to `ports`".to_owned())
}

fn egress_fault(entry: &EgressEntry) -> Option<String> {
    match (&entry.fqdn, &entry.ip) {
        (Some(_), Some(_)) | (None, None) => Some("needs exactly one of `fqdn` and `ip`".to_owned()),
        (Some(name), _) if name.parse::<IpAddr>().is_ok() => {
            Some("has an address in `fqdn`; write it as `ip`".to_owned())
        }
        (_, Some(ip)) if ip.parse::<IpAddr>().is_err() => {
            Some("has an `ip` that is not one IPv4 or IPv6 address; a name goes in `fqdn`".to_owned())
        }
        _ => ports_fault(entry.ports.iter().map(|port| Port::from(*port))),
    }
}

fn ingress_fault(entry: &IngressEntry, spec: &Spec, mode: Mode) -> Option<String> {
    let has_port = |backend: &str| backend.rsplit(':').next().is_some_and(|number| number.parse::<u16>().is_ok());
    let services: BTreeSet<_> = entry
        .backends()
        .map(|backend| BackendService::parse(backend, spec.namespace()).map(|backend| backend.id))
        .collect();
    let fault = if entry.https.is_some() && !entry.ports.is_empty() {
        "has both `ports` and `https`, which one Tailscale Service cannot have; make two entries of it"
    } else if entry.https.is_some() && mode == Mode::Standalone && sets_certificate_sharing(spec) {
        "has `https`, for which trueup sets TS_EXPERIMENTAL_CERT_SHARE itself; remove that variable from the class"
    } else if !entry.backends().all(has_port) {
        "has a backend whose port is over 65535"
    } else if spec.mode == Some(Mode::Operator) && (services.len() > 1 || services.contains(&None)) {
        "must lead to one Service in operator mode; write each backend as NAME.NAMESPACE.svc.cluster.local:PORT"
    } else if entry.https.is_some() {
        return None;
    } else {
        return ports_fault(entry.ports.iter().map(|port| port.port));
    };
    Some(fault.to_owned())
}

fn sets_certificate_sharing(spec: &Spec) -> bool {
    let class = spec.class.as_ref().unwrap_or(&Value::Null);
    let variables = items(&class["statefulSet"]["pod"]["tailscaleContainer"]["env"]);
    variables.iter().any(|variable| variable["name"] == standalone::SHARE_VARIABLE)
}

type Declared<'a> = (&'a Cluster, &'a Spec, &'a Node);

pub fn fleet(declared: &[Declared], problems: &mut Problems) {
    check_cluster_services(declared, problems);
    check_shared_services(declared, problems);
    check_api_server_names(declared, problems);
}

fn check_cluster_services(declared: &[Declared], problems: &mut Problems) {
    let mut services = HashMap::new();
    for (cluster, spec, node) in declared {
        let names = spec.egress.iter().map(|entry| entry.name.as_str()).chain(["metrics"]);
        for service in names.map(|name| entry_service_name(&spec.name, name)) {
            let first = *services.entry((&cluster.name, spec.namespace(), service.clone())).or_insert(&spec.name);
            if *first != spec.name {
                problems.add(
                    node.locate(&["egress"]),
                    format!("groups {first} and {} would both have the Service {service}; rename an entry", spec.name),
                );
            }
        }
    }
}

fn check_shared_services(declared: &[Declared], problems: &mut Problems) {
    let mut in_tailnet = HashMap::new();
    let mut of_operator = HashMap::new();
    let mut certified = HashMap::new();
    for (cluster, spec, node) in declared {
        let mode = spec.mode.unwrap_or(Mode::Standalone);
        for (entry, item) in spec.ingress.iter().zip(known_items(node, "ingress")) {
            let name = &entry.name;
            let ports: BTreeSet<_> = entry.ports.iter().map(|port| port.port).collect();
            let shared = (mode, Settings::tags_of(spec), ports, entry.https.is_some());
            let (first, at) = in_tailnet.entry((&spec.tailnet, name)).or_insert_with(|| (shared.clone(), &item.at));
            if *first != shared {
                problems.add(&item.at, format!("svc:{name} is one Service for the whole tailnet, so its ports or `https`, and its groups' `tags` and `mode`, must be the same as at {at} on every cluster; make them agree, or rename one"));
            } else if mode == Mode::Operator {
                let first = *of_operator.entry((&cluster.name, name)).or_insert(&spec.name);
                if *first != spec.name {
                    problems.add(&item.at, format!("groups {first} and {} both offer svc:{name}, which Tailscale's operator refuses within one cluster; keep one", spec.name));
                }
            } else if entry.https.is_some() {
                let first = *certified.entry((&cluster.name, spec.namespace(), name)).or_insert(&spec.name);
                if *first != spec.name {
                    problems.add(&item.at, format!("groups {first} and {} would both keep the certificate of svc:{name} in one Secret; keep one, or give each its own `namespace`", spec.name));
                }
            }
        }
    }
}

/// The Tailscale Service of a kube-apiserver group is that group's alone.
fn check_api_server_names(declared: &[Declared], problems: &mut Problems) {
    let mut taken = HashMap::new();
    for (cluster, spec, _) in declared {
        taken.extend(
            spec.ingress.iter().map(|entry| ((&spec.tailnet, entry.name.to_string()), (&cluster.name, &spec.name))),
        );
    }
    for (cluster, spec, node) in declared.iter().filter(|(_, spec, _)| spec.group_type == GroupType::KubeApiServer) {
        if node.get("kubeAPIServer").is_some_and(|settings| settings.any(&Node::is_unknown)) {
            continue;
        }
        let name = spec.kube_api_server.clone().unwrap_or_default().hostname_or(&spec.name).to_owned();
        let (other_cluster, other) = *taken.entry((&spec.tailnet, name.clone())).or_insert((&cluster.name, &spec.name));
        if (other_cluster, other) != (&cluster.name, &spec.name) {
            problems.add(node.locate(&["kubeAPIServer", "hostname"]), format!("a kube-apiserver group cannot share svc:{name} with group {other} of cluster {other_cluster}; give each its own `kubeAPIServer.hostname`, such as \"{}-${{cluster.name}}\"", spec.name));
        }
    }
}
