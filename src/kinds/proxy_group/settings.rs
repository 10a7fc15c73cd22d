//! What a group should be, in the manifest's terms. The anchor stores it, so this is a stored
//! format: add fields with a default, and rename none.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use k8s_openapi::Resource;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::anchor::GROUP_LABEL;
use super::spec::{GroupType, KubeApiServer, Mode, Port, Spec};
use crate::api::kube::{Id, Object, ObjectType};
use crate::kinds::kubernetes::labelled;
use crate::model::Difference;

const DEFAULT_REPLICAS: u32 = 2;
pub const DEFAULT_TAG: &str = "tag:k8s";
const DEFAULT_IMAGE: &str = "tailscale/tailscale:v1.102.3";

/// What cannot change in place.
#[derive(Clone, Debug, PartialEq)]
pub struct Form {
    pub mode: Mode,
    pub group_type: GroupType,
    pub namespace: String,
}

/// In operator mode, what the manifest leaves out stays `None`: it is then the operator's to choose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    pub replicas: Option<u32>,
    pub tags: Option<BTreeSet<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tailnet: Option<String>,
    pub hostname_prefix: Option<String>,
    pub image: Option<String>,
    /// A ProxyClass of the cluster's own.
    pub proxy_class: Option<String>,
    /// The spec of the manifest's class, or null.
    pub class: Value,
    pub egress: BTreeMap<String, Egress>,
    /// Each TCP entry's backends, by port.
    pub ingress: BTreeMap<String, BTreeMap<u16, String>>,
    /// Each HTTPS entry's backend.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub https: BTreeMap<String, String>,
    #[serde(rename = "kubeAPIServer", skip_serializing_if = "KubeApiServer::is_unset")]
    pub kube_api_server: KubeApiServer,
    #[serde(skip_serializing_if = "Certificates::is_unset")]
    pub certificates: Certificates,
}

/// How far a standalone group's HTTPS entries have got. It is observed, not declared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Certificates {
    /// The suffix of their DNS names. A tailnet shows it only once it has a device.
    pub tailnet: Option<String>,
    /// The entries that the pods advertise. A client would stick to a host that cannot shake hands.
    pub advertised: BTreeSet<String>,
}

impl Certificates {
    fn is_unset(&self) -> bool {
        *self == Self::default()
    }
}

/// One of `fqdn` and `ip` is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Egress {
    pub fqdn: String,
    pub ip: String,
    pub ports: BTreeSet<Port>,
}

impl Egress {
    pub fn host(&self) -> &str {
        if self.ip.is_empty() { &self.fqdn } else { &self.ip }
    }

    pub fn port_list(&self) -> String {
        self.ports.iter().map(Port::to_string).collect::<Vec<_>>().join(",")
    }
}

pub fn entry_service_name(group: &str, entry: &str) -> String {
    format!("{group}-{entry}")
}

/// The inverse of [`entry_service_name`].
pub fn entry_of_service<'a>(group: &str, service: &'a str) -> Option<&'a str> {
    service.strip_prefix(group)?.strip_prefix('-')
}

/// Where [`Settings::diff`] shows the number of replicas.
pub const REPLICAS_PATH: &str = "replicas";

/// Where [`Settings::diff`] shows an egress entry.
pub fn egress_path(entry: &str) -> String {
    format!("egress.{entry}")
}

/// Where [`Settings::diff`] shows an ingress entry.
pub fn ingress_path(entry: &str) -> String {
    format!("ingress.{entry}")
}

impl Form {
    /// Pass `None` for a group that does not exist.
    pub fn diff(before: Option<&Form>, after: Option<&Form>) -> Vec<Difference> {
        let shown = |form: Option<&Form>| {
            [
                form.map(|form| json!(form.group_type)),
                form.map(|form| json!(form.mode)),
                form.map(|form| json!(form.namespace)),
            ]
        };
        let pairs = ["type", "mode", "namespace"].into_iter().zip(shown(before).into_iter().zip(shown(after)));
        pairs
            .filter(|(_, (before, after))| before != after)
            .map(|(key, (before, after))| Difference::new([key], before, after))
            .collect()
    }
}

impl Settings {
    pub fn of(spec: &Spec, mode: Mode) -> Self {
        let egress = spec.egress.iter().map(|entry| {
            let fqdn = entry.fqdn.as_ref().map(|name| name.trim_end_matches('.').to_lowercase()).unwrap_or_default();
            let ip =
                entry.ip.as_ref().and_then(|ip| ip.parse::<IpAddr>().ok()).map(|ip| ip.to_string()).unwrap_or_default();
            (
                entry.name.to_string(),
                Egress { fqdn, ip, ports: entry.ports.iter().map(|port| Port::from(*port)).collect() },
            )
        });
        let https = spec
            .ingress
            .iter()
            .filter_map(|entry| Some((entry.name.to_string(), entry.https.as_ref()?.backend.to_string())));
        let ingress = spec.ingress.iter().filter(|entry| entry.https.is_none()).map(|entry| {
            (entry.name.to_string(), entry.ports.iter().map(|port| (port.port, port.backend.to_string())).collect())
        });
        let mut settings = Self {
            replicas: spec.replicas,
            tags: spec.tags.as_ref().map(|_| Self::tags_of(spec)),
            tailnet: spec.tailnet.clone(),
            hostname_prefix: spec.hostname_prefix.as_ref().map(ToString::to_string),
            image: spec.image.as_ref().map(ToString::to_string),
            proxy_class: spec.proxy_class.clone().filter(|_| spec.class.is_none()),
            class: spec.class.clone().filter(|class| *class != json!({})).unwrap_or_default(),
            egress: egress.collect(),
            ingress: ingress.collect(),
            https: https.collect(),
            kube_api_server: spec.kube_api_server.clone().unwrap_or_default(),
            certificates: Certificates::default(),
        };
        if mode == Mode::Standalone {
            settings.replicas = Some(settings.replicas());
            settings.tags = Some(Self::tags_of(spec));
            settings.image = Some(settings.image().to_owned());
        }
        // They were read once already, when the spec got them.
        super::edit::overridden(&settings, &spec.overrides).unwrap_or(settings)
    }

    pub fn tags_of(spec: &Spec) -> BTreeSet<String> {
        spec.tags
            .as_ref()
            .map_or_else(|| [DEFAULT_TAG.to_owned()].into(), |tags| tags.iter().map(ToString::to_string).collect())
    }

    pub fn replicas(&self) -> u32 {
        self.replicas.unwrap_or(DEFAULT_REPLICAS)
    }

    pub fn image(&self) -> &str {
        self.image.as_deref().or(self.pod()["tailscaleContainer"]["image"].as_str()).unwrap_or(DEFAULT_IMAGE)
    }

    /// The names of the ingress entries, of both sorts.
    pub fn offered(&self) -> BTreeSet<&str> {
        self.ingress.keys().chain(self.https.keys()).map(String::as_str).collect()
    }

    pub fn pod(&self) -> &Value {
        &self.class["statefulSet"]["pod"]
    }

    pub fn wants_metrics(&self) -> bool {
        self.class["metrics"]["enable"] == true
    }

    pub fn wants_monitor(&self) -> bool {
        self.wants_metrics() && self.class["metrics"]["serviceMonitor"]["enable"] == true
    }

    pub fn diff(before: &Self, after: &Self) -> Vec<Difference> {
        let mut diff = Vec::new();
        for ((key, before), (_, after)) in before.shown().into_iter().zip(after.shown()) {
            diff_leaves(&mut vec![key], &before, &after, &mut diff);
        }
        diff
    }

    fn shown(&self) -> [(&'static str, Value); 10] {
        let egress =
            self.egress.iter().map(|(name, entry)| (name, format!("{} port {}", entry.host(), entry.port_list())));
        let forwards = |ports: &BTreeMap<u16, String>| {
            ports.iter().map(|(port, backend)| format!("port {port} to {backend}")).collect::<Vec<_>>().join(", ")
        };
        let tcp = self.ingress.iter().map(|(name, ports)| (name, forwards(ports)));
        let https = self.https.iter().map(|(name, backend)| (name, format!("https to {backend}")));
        [
            (REPLICAS_PATH, json!(self.replicas)),
            ("tags", json!(self.tags)),
            ("tailnet", json!(self.tailnet)),
            ("hostnamePrefix", json!(self.hostname_prefix)),
            ("image", json!(self.image)),
            ("proxyClass", json!(self.proxy_class)),
            ("class", self.class.clone()),
            ("egress", egress.collect()),
            ("ingress", tcp.chain(https).collect()),
            ("kubeAPIServer", json!(self.kube_api_server)),
        ]
    }
}

fn diff_leaves<'a>(path: &mut Vec<&'a str>, before: &'a Value, after: &'a Value, diff: &mut Vec<Difference>) {
    if before.is_object() || after.is_object() {
        let keys: BTreeSet<_> =
            [before, after].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys()).collect();
        for key in keys {
            path.push(key);
            diff_leaves(path, &before[key], &after[key], diff);
            path.pop();
        }
    } else if before != after {
        diff.push(Difference::new(path.iter().copied(), before, after));
    }
}

/// All that a group's objects are made from.
#[derive(Clone, Copy)]
pub struct Blueprint<'a> {
    pub stack: &'a str,
    pub name: &'a str,
    pub form: &'a Form,
    pub settings: &'a Settings,
}

impl Blueprint<'_> {
    pub fn id(&self, of: &'static ObjectType, name: &str) -> Id {
        of.id(&self.form.namespace, name)
    }

    /// An object of the group, of one of Kubernetes' own types.
    pub fn object<T: Resource + Serialize>(&self, id: Id, value: &T) -> Object {
        self.labelled(Object::from_typed(id, value))
    }

    /// An object of the group, of a type that a CRD defines.
    pub fn custom_object(&self, id: Id, spec: Value) -> Object {
        self.labelled(Object::new(id, json!({"spec": spec})))
    }

    fn labelled(&self, object: Object) -> Object {
        labelled(object, self.stack).with_label(GROUP_LABEL, self.name)
    }

    pub fn hostname(&self, ordinal: u32) -> String {
        format!("{}-{ordinal}", self.settings.hostname_prefix.as_deref().unwrap_or(self.name))
    }

    pub fn tags(&self) -> BTreeSet<String> {
        self.settings.tags.clone().unwrap_or_default()
    }

    /// Where workloads connect, for each egress entry.
    pub fn egress_notes(&self) -> impl Iterator<Item = String> {
        self.settings.egress.iter().map(|(name, entry)| {
            format!(
                "{}.{}.svc.cluster.local port {} reaches {}",
                entry_service_name(self.name, name),
                self.form.namespace,
                entry.port_list(),
                entry.host()
            )
        })
    }
}
