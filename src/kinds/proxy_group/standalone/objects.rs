//! The objects of a standalone group, but for its StatefulSet.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, Secret, Service, ServiceAccount, ServicePort, ServiceSpec};
use k8s_openapi::api::rbac::v1::{PolicyRule, Role, RoleBinding, RoleRef, Subject};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::egress::{self, PortMap};
use super::observe::Observed;
use super::replica::{self, CONFIG_FILE, DEVICE_ANNOTATION, Replica};
use super::workload::{HEALTH_PORT, is_spread, stateful_set};
use super::{certificate, ingress};
use crate::api::kube::object::{CONFIG_MAP, ROLE, ROLE_BINDING, SECRET, SERVICE, SERVICE_ACCOUNT, STATEFUL_SET, text};
use crate::api::kube::{Id, Object, ObjectType, Objects};
use crate::api::tailscale::AuthKey;
use crate::kinds::proxy_group::anchor::GROUP_LABEL;
use crate::kinds::proxy_group::settings::{Blueprint, entry_service_name};
use crate::kinds::proxy_group::spec::{GroupType, Port};

const SERVICE_MONITOR: &ObjectType = &ObjectType::new("monitoring.coreos.com/v1", "ServiceMonitor", "servicemonitors");
const RBAC: &str = "rbac.authorization.k8s.io";

pub struct Rendered {
    pub account: Object,
    pub role: Object,
    pub binding: Object,
    pub config_map: Object,
    /// Each replica's state Secret and config Secret. The latter keeps the key and device that it has now.
    pub secrets: Vec<(Object, Object)>,
    pub certificates: Vec<Object>,
    pub stateful_set: Object,
    /// What leads to the pods: Services, and the ServiceMonitor.
    pub fronts: Vec<Object>,
}

impl Rendered {
    pub fn new(group: Blueprint, live: &Objects, observed: &Observed) -> Self {
        let ports = PortMap::new(group, live);
        let secrets = (0..group.settings.replicas()).map(|ordinal| {
            let now = Replica::read(group, ordinal, live);
            let state = group.object(group.id(SECRET, &replica::pod_name(group.name, ordinal)), &Secret::default());
            (state, Config::new(group, ordinal).secret(now.key.as_ref(), now.recorded_device.as_deref()))
        });
        let mut fronts = egress::services(group, &ports);
        fronts.extend(group.settings.wants_metrics().then(|| metrics_service(group)));
        fronts.extend((group.settings.wants_monitor() && observed.has_monitors).then(|| service_monitor(group)));
        Self {
            account: group.object(group.id(SERVICE_ACCOUNT, group.name), &ServiceAccount::default()),
            role: role(group, live),
            binding: binding(group),
            config_map: config_map(group, &ports, live),
            secrets: secrets.collect(),
            certificates: certificate::secrets(group),
            stateful_set: stateful_set(group, live.get(&group.id(STATEFUL_SET, group.name)).is_none_or(is_spread)),
            fronts,
        }
    }

    pub fn into_objects(self) -> Vec<Object> {
        let secrets = self.secrets.into_iter().flat_map(|(state, config)| [state, config]);
        [self.account, self.role, self.binding, self.config_map, self.stateful_set]
            .into_iter()
            .chain(secrets)
            .chain(self.certificates)
            .chain(self.fronts)
            .collect()
    }
}

/// The objects to read by name. The ServiceMonitor, whose type may be missing, is read apart.
pub fn ids(group: Blueprint) -> Vec<Id> {
    Rendered::new(group, &Objects::new(), &Observed::default())
        .into_objects()
        .into_iter()
        .map(|object| object.id)
        .collect()
}

/// It names no stack: a selector cannot change, and a group can change hands.
pub fn selector(group: Blueprint) -> BTreeMap<String, String> {
    [(GROUP_LABEL.to_owned(), group.name.to_owned())].into()
}

pub fn service_for_pods(group: Blueprint, ports: Vec<ServicePort>) -> Service {
    let spec = ServiceSpec {
        type_: Some("ClusterIP".to_owned()),
        selector: Some(selector(group)),
        ports: Some(ports),
        ..ServiceSpec::default()
    };
    Service { spec: Some(spec), ..Service::default() }
}

pub fn config_map_id(group: Blueprint) -> Id {
    group.id(CONFIG_MAP, &format!("{}-{}-config", group.name, group.form.group_type.word()))
}

/// The content of the group's live ConfigMap.
pub fn live_files(group: Blueprint, live: &Objects) -> BTreeMap<String, String> {
    live.get(&config_map_id(group)).and_then(|map| map.typed::<ConfigMap>().ok()?.data).unwrap_or_default()
}

pub fn monitor_id(group: Blueprint) -> Id {
    group.id(SERVICE_MONITOR, &entry_service_name(group.name, "metrics"))
}

/// An omitted setting would keep what the node has stored, so each is always written.
pub fn tailscaled_config(group: Blueprint, ordinal: u32) -> Value {
    let advertised = group.settings.ingress.keys().chain(&group.settings.certificates.advertised);
    json!({
        "Version": "alpha0",
        "Locked": false,
        "Hostname": group.hostname(ordinal),
        "acceptDNS": false,
        "acceptRoutes": group.settings.class["tailscale"]["acceptRoutes"] == true,
        "AdvertiseServices": advertised.map(|name| ingress::service_name(name)).collect::<Value>(),
    })
}

/// A replica's config Secret, before its key is known.
pub struct Config {
    empty: Object,
    file: Value,
}

impl Config {
    pub fn new(group: Blueprint, ordinal: u32) -> Self {
        Self {
            empty: group.object(group.id(SECRET, &replica::config_name(group.name, ordinal)), &Secret::default()),
            file: tailscaled_config(group, ordinal),
        }
    }

    pub fn secret(mut self, key: Option<&AuthKey>, device: Option<&str>) -> Object {
        if let Some(key) = key {
            self.file["AuthKey"] = json!(key.0.expose_secret());
        }
        let secret = self.empty.with_secret(CONFIG_FILE, &self.file.to_string());
        match device {
            Some(device) => secret.with_annotation(DEVICE_ANNOTATION, device),
            None => secret,
        }
    }
}

fn config_map(group: Blueprint, ports: &PortMap, live: &Objects) -> Object {
    match group.form.group_type {
        GroupType::Egress => of_files(group, [(egress::RULES.to_owned(), egress::rules(group, ports).to_string())]),
        _ => ingress_config_map(group, ingress::earlier_serve_configs(group, live)),
    }
}

pub fn ingress_config_map(group: Blueprint, earlier_files: impl IntoIterator<Item = (String, String)>) -> Object {
    let current = (ingress::serve_config_name(group), ingress::serve_config(group).to_string());
    of_files(group, earlier_files.into_iter().chain([current]))
}

fn of_files(group: Blueprint, files: impl IntoIterator<Item = (String, String)>) -> Object {
    let map = ConfigMap { data: Some(files.into_iter().collect()), ..ConfigMap::default() };
    group.object(config_map_id(group), &map)
}

/// A pod needs its rights from its start to its end, so the Role covers each Secret that is wanted or still there.
fn role(group: Blueprint, live: &Objects) -> Object {
    let rule = |resource: &str, verbs: &[&str]| PolicyRule {
        api_groups: Some(vec![String::new()]),
        resources: Some(vec![resource.to_owned()]),
        verbs: verbs.iter().map(ToString::to_string).collect(),
        ..PolicyRule::default()
    };
    let mut ordinals = replica::ordinals(group.name, live);
    ordinals.extend(0..group.settings.replicas());
    let unwanted = certificate::unwanted(group, live);
    let names: Vec<_> = ordinals
        .into_iter()
        .flat_map(|ordinal| [replica::pod_name(group.name, ordinal), replica::config_name(group.name, ordinal)])
        .chain(certificate::domains(group))
        .chain(unwanted.iter().map(|id| id.name.clone()))
        .collect();
    let mut rules = vec![rule("events", &["create", "patch", "get"])];
    // A rule with no names would cover every Secret.
    if !names.is_empty() {
        rules.push(PolicyRule { resource_names: Some(names), ..rule("secrets", &["get", "patch", "update"]) });
    }
    // All pods but the first learn of a renewed certificate only by a list, which no name can confine.
    if !group.settings.https.is_empty() || !unwanted.is_empty() {
        rules.push(rule("secrets", &["list"]));
    }
    group.object(group.id(ROLE, group.name), &Role { rules: Some(rules), ..Role::default() })
}

fn binding(group: Blueprint) -> Object {
    let account = Subject {
        kind: "ServiceAccount".to_owned(),
        name: group.name.to_owned(),
        namespace: Some(group.form.namespace.clone()),
        ..Subject::default()
    };
    let binding = RoleBinding {
        role_ref: RoleRef { api_group: Some(RBAC.to_owned()), kind: "Role".to_owned(), name: group.name.to_owned() },
        subjects: Some(vec![account]),
        ..RoleBinding::default()
    };
    group.object(group.id(ROLE_BINDING, group.name), &binding)
}

/// The operator's own, so that dashboards made for it work.
fn metrics_labels(group: Blueprint) -> BTreeMap<String, String> {
    let job: String = format!("ts_proxygroup_{}", group.name).chars().take(63).collect();
    let labels = [
        ("tailscale.com/metrics-target", group.name),
        ("ts_proxy_type", "proxygroup"),
        ("ts_proxy_parent_name", group.name),
        ("ts_prom_job", job.trim_end_matches('-')),
    ];
    labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into()
}

fn metrics_service(group: Blueprint) -> Object {
    let port = ServicePort {
        name: Some("metrics".to_owned()),
        target_port: Some(IntOrString::Int(HEALTH_PORT.into())),
        ..Port::tcp(HEALTH_PORT).in_service()
    };
    let mut service = service_for_pods(group, vec![port]);
    service.metadata.labels = Some(metrics_labels(group));
    group.object(group.id(SERVICE, &monitor_id(group).name), &service)
}

fn service_monitor(group: Blueprint) -> Object {
    let spec = json!({
        "selector": {"matchLabels": metrics_labels(group)},
        "namespaceSelector": {"matchNames": [group.form.namespace]},
        "endpoints": [{"port": "metrics"}],
        "jobLabel": "ts_prom_job",
        "targetLabels": ["ts_proxy_parent_name", "ts_proxy_parent_namespace", "ts_proxy_type"],
    });
    let labels = group.settings.class["metrics"]["serviceMonitor"]["labels"].as_object().into_iter().flatten();
    labels.fold(group.custom_object(monitor_id(group), spec), |monitor, (key, value)| {
        monitor.with_label(key, text(value))
    })
}
