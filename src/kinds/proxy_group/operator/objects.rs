//! The objects of a group in operator mode.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Service, ServicePort, ServiceSpec};
use k8s_openapi::api::networking::v1::{Ingress, IngressBackend, IngressServiceBackend, IngressSpec, IngressTLS};
use serde_json::{Map, Value, json};

use super::{Inherited, Observed, PROXY_CLASS, PROXY_GROUP, rollout};
use crate::api::kube::object::{INGRESS, SERVICE};
use crate::api::kube::{Id, Object, Objects};
use crate::kinds::proxy_group::backend::BackendService;
use crate::kinds::proxy_group::settings::{Blueprint, Egress, Settings, entry_service_name};
use crate::kinds::proxy_group::spec::{GroupType, Port};

pub const GROUP_ANNOTATION: &str = "tailscale.com/proxy-group";
const HOSTNAME_ANNOTATION: &str = "tailscale.com/hostname";
/// On a ProxyGroup, which has no namespace: where its anchor is.
pub const NAMESPACE_LABEL: &str = "trueup/namespace";

pub struct Rendered {
    pub class: Option<Object>,
    pub group: Object,
    /// The Service or Ingress of each entry. An ingress entry whose backend is unfit has none.
    pub fronts: Vec<Object>,
}

impl Rendered {
    /// `group` has the settings that [`Inherited::fill`] gives.
    pub fn new(group: Blueprint, inherited: &Inherited, observed: &Observed, live: &Objects) -> Self {
        let settings = group.settings;
        let class = (has_class(settings) && cluster_class(group).is_none()).then(|| class(group, observed, live));
        let class_name = class.as_ref().map(|class| class.id.clone()).or(cluster_class(group)).map(|id| id.name);
        let egress = settings.egress.iter().map(|(name, entry)| egress_service(group, name, entry, live));
        let tcp = settings.ingress.iter().filter_map(|(name, ports)| ingress_service(group, name, ports, observed));
        let https = settings.https.iter().filter_map(|(name, backend)| ingress(group, name, backend, observed));
        let tags = inherited.tags(settings);
        let fronts = egress.chain(tcp.chain(https).map(|front| tagged(front, tags.as_ref())));
        Self {
            class,
            group: inherited.record_on(proxy_group(group, class_name)),
            fronts: fronts.map(|front| front.with_annotation(GROUP_ANNOTATION, group.name)).collect(),
        }
    }

    pub fn into_objects(self) -> Vec<Object> {
        self.class.into_iter().chain([self.group]).chain(self.fronts).collect()
    }
}

/// Each group gets its own copy of its class, so that no group's change or removal reaches another.
pub fn own_class(group: Blueprint) -> Id {
    PROXY_CLASS.cluster_id(&format!("trueup-{}", group.name))
}

/// The class that the group names and the manifest does not declare.
pub fn cluster_class(group: Blueprint) -> Option<Id> {
    group.settings.proxy_class.as_ref().map(|name| PROXY_CLASS.cluster_id(name))
}

pub fn has_class(settings: &Settings) -> bool {
    settings.proxy_class.is_some() || !settings.class.is_null() || settings.image.is_some()
}

pub fn has_only_an_image(settings: &Settings) -> bool {
    settings.image.is_some() && settings.class.is_null() && settings.proxy_class.is_none()
}

/// The NAME of the Tailscale Service svc:NAME that a Service or an Ingress offers. `None` for an egress Service.
pub fn offered_name(front: &Object) -> Option<String> {
    let Id { of, namespace, name } = &front.id;
    if *of == INGRESS {
        let host = front["spec"]["tls"][0]["hosts"][0].as_str().and_then(|host| host.split('.').next());
        return Some(host.map_or_else(|| format!("{namespace}-{name}-ingress"), str::to_owned));
    }
    let stated = front.annotation(HOSTNAME_ANNOTATION);
    (front["spec"]["type"] != "ExternalName")
        .then(|| stated.map_or_else(|| format!("{namespace}-{name}"), str::to_owned))
}

fn proxy_group(group: Blueprint, class_name: Option<String>) -> Object {
    let settings = group.settings;
    let fields = [
        ("type", json!(group.form.group_type)),
        ("replicas", json!(settings.replicas)),
        ("tags", json!(settings.tags)),
        ("tailnet", json!(settings.tailnet)),
        ("hostnamePrefix", json!(settings.hostname_prefix)),
        ("proxyClass", json!(class_name)),
        ("kubeAPIServer", json!(Some(&settings.kube_api_server).filter(|settings| !settings.is_unset()))),
    ];
    let stated: Value = fields.into_iter().filter(|(_, value)| !value.is_null()).collect();
    group.custom_object(PROXY_GROUP.cluster_id(group.name), stated).with_label(NAMESPACE_LABEL, &group.form.namespace)
}

/// A class of the group's own displaces the one that it had, so one that only carries an image starts from that.
fn class(group: Blueprint, observed: &Observed, live: &Objects) -> Object {
    let base = if has_only_an_image(group.settings) { &observed.base_class } else { &group.settings.class };
    let mut spec = Value::Object(base.as_object().cloned().unwrap_or_else(Map::new));
    if let Some(image) = &group.settings.image {
        let pod = &mut spec["statefulSet"]["pod"];
        pod["tailscaleContainer"]["image"] = json!(image);
        if group.form.group_type != GroupType::KubeApiServer {
            let init_image = &mut pod["tailscaleInitContainer"]["image"];
            *init_image = json!(init_image.as_str().unwrap_or(image));
        } else if let Some(pod) = pod.as_object_mut() {
            // Such a group has no init container, and the operator refuses any setting for one.
            pod.remove("tailscaleInitContainer");
        }
    }
    let class = group.custom_object(own_class(group), spec);
    match live.get(&class.id).and_then(rollout::edition) {
        Some(edition) => rollout::with_edition(class, edition),
        None => class,
    }
}

fn egress_service(group: Blueprint, name: &str, entry: &Egress, live: &Objects) -> Object {
    let id = group.id(SERVICE, &entry_service_name(group.name, name));
    // The API demands a name, and the operator then puts its own there.
    let live_name = live.get(&id).and_then(|live| live.typed::<Service>().ok()?.spec?.external_name);
    let spec = ServiceSpec {
        type_: Some("ExternalName".to_owned()),
        external_name: Some(live_name.unwrap_or_else(|| "placeholder".to_owned())),
        ports: Some(entry.ports.iter().map(|port| port.in_service()).collect()),
        ..ServiceSpec::default()
    };
    let target = if entry.ip.is_empty() { "tailscale.com/tailnet-fqdn" } else { "tailscale.com/tailnet-ip" };
    group.object(id, &Service { spec: Some(spec), ..Service::default() }).with_annotation(target, entry.host())
}

/// The operator forwards to this Service's own address, so it stands beside the backend and selects the same pods.
fn ingress_service(
    group: Blueprint,
    name: &str,
    forwards: &BTreeMap<u16, String>,
    observed: &Observed,
) -> Option<Object> {
    let parse = |backend: &String| BackendService::parse(backend, &group.form.namespace);
    let first = parse(forwards.values().next()?)?;
    let (selector, _) = first.pods(&observed.backends).ok()?;
    let mut ports = Vec::new();
    for (port, backend) in forwards {
        let (_, target_port) = parse(backend)?.pods(&observed.backends).ok()?;
        ports.push(ServicePort { target_port: Some(target_port), ..Port::tcp(*port).in_service() });
    }
    let spec = ServiceSpec {
        type_: Some("LoadBalancer".to_owned()),
        load_balancer_class: Some("tailscale".to_owned()),
        allocate_load_balancer_node_ports: Some(false),
        selector: Some(selector.clone()),
        ports: Some(ports),
        ..ServiceSpec::default()
    };
    let id = SERVICE.id(&first.id.namespace, &entry_service_name(group.name, name));
    Some(
        group
            .object(id, &Service { spec: Some(spec), ..Service::default() })
            .with_annotation(HOSTNAME_ANNOTATION, name),
    )
}

/// An Ingress can lead only to a Service of its own namespace.
fn ingress(group: Blueprint, name: &str, backend: &str, observed: &Observed) -> Option<Object> {
    let backend = BackendService::parse(backend, &group.form.namespace)?;
    let port = backend.ingress_port(&observed.backends).ok()?;
    let service = IngressServiceBackend { name: backend.id.name, port: Some(port) };
    let spec = IngressSpec {
        ingress_class_name: observed.ingress_class.clone(),
        default_backend: Some(IngressBackend { service: Some(service), resource: None }),
        tls: Some(vec![IngressTLS { hosts: Some(vec![name.to_owned()]), secret_name: None }]),
        rules: None,
    };
    let id = INGRESS.id(&backend.id.namespace, &entry_service_name(group.name, name));
    Some(group.object(id, &Ingress { spec: Some(spec), ..Ingress::default() }))
}

fn tagged(front: Object, tags: Option<&BTreeSet<String>>) -> Object {
    match tags {
        Some(tags) => front.with_annotation("tailscale.com/tags", &Vec::from_iter(tags.iter().cloned()).join(",")),
        None => front,
    }
}
