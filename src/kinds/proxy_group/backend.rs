//! An ingress entry's backend, where that is a Service of the cluster.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use k8s_openapi::api::core::v1::{Service, ServicePort, ServiceSpec};
use k8s_openapi::api::networking::v1::ServiceBackendPort;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::settings::Blueprint;
use crate::api::kube::Id;
use crate::api::kube::object::SERVICE;

/// The backends that were looked up, with `None` for one that does not exist.
pub type Backends = BTreeMap<Id, Option<Service>>;

/// The port, and the name of a port, that the proxy takes for one that speaks TLS.
const TLS_PORT: u16 = 443;
const TLS_PORT_NAME: &str = "https";

/// Splits off the `https://` or `http://` by which an HTTPS entry states whether its backend speaks TLS.
pub fn split_scheme(backend: &str) -> (Option<bool>, &str) {
    match backend.split_once("://") {
        Some((scheme, address)) => (Some(scheme == "https"), address),
        None => (None, backend),
    }
}

/// Whether the proxy speaks TLS to the backend, by its scheme or else by its port's number.
pub fn speaks_tls(backend: &str) -> bool {
    split_scheme(backend).0.unwrap_or_else(|| backend.ends_with(&format!(":{TLS_PORT}")))
}

/// A port of a Service in the cluster.
pub struct BackendService {
    pub id: Id,
    pub port: u16,
    /// It is written as NAME.NAMESPACE, and so is `example.com`.
    pub may_be_outside: bool,
    /// Whether it speaks TLS, where the entry states that.
    pub stated_tls: Option<bool>,
}

impl BackendService {
    /// `None` unless `backend` is `NAME[.NAMESPACE[.svc[.DOMAIN]]]:PORT`.
    pub fn parse(backend: &str, own_namespace: &str) -> Option<Self> {
        let (stated_tls, address) = split_scheme(backend);
        let (host, port) = address.rsplit_once(':')?;
        let host = host.to_lowercase();
        let labels: Vec<_> = host.split('.').collect();
        let (name, namespace) = match *labels {
            [name] => (name, own_namespace),
            [name, namespace] | [name, namespace, "svc", ..] => (name, namespace),
            _ => return None,
        };
        let (id, may_be_outside) = (SERVICE.id(namespace, name), labels.len() == 2);
        let backend = Self { id, port: port.parse().ok()?, may_be_outside, stated_tls };
        name.starts_with(|c: char| c.is_ascii_lowercase()).then_some(backend)
    }

    pub fn of_tcp_entries(group: Blueprint) -> Vec<Self> {
        let backends = group.settings.ingress.values().flat_map(BTreeMap::values);
        backends.filter_map(|backend| Self::parse(backend, &group.form.namespace)).collect()
    }

    pub fn of_https_entries(group: Blueprint) -> Vec<Self> {
        group.settings.https.values().filter_map(|backend| Self::parse(backend, &group.form.namespace)).collect()
    }

    pub fn of_all_entries(group: Blueprint) -> Vec<Self> {
        Self::of_tcp_entries(group).into_iter().chain(Self::of_https_entries(group)).collect()
    }

    fn spec<'a>(&self, backends: &'a Backends) -> Result<&'a ServiceSpec> {
        match backends.get(&self.id).and_then(|service| service.as_ref()?.spec.as_ref()) {
            Some(spec) => Ok(spec),
            None => bail!("the backend {} does not exist; create it first, or correct `backend`", self.id),
        }
    }

    fn port<'a>(&self, spec: &'a ServiceSpec) -> Result<&'a ServicePort> {
        let is_it = |port: &&ServicePort| port.port == i32::from(self.port) && port.protocol.as_deref() != Some("UDP");
        match spec.ports.iter().flatten().find(is_it) {
            Some(port) => Ok(port),
            None => bail!("the backend {} has no TCP port {}; correct `backend`", self.id, self.port),
        }
    }

    /// Whether a connection to its DNS name can get anywhere. Only an address of its own limits the ports.
    /// A backend that could not be looked up passes.
    pub fn check_reachable(&self, backends: &Backends) -> Result<()> {
        if !backends.contains_key(&self.id) {
            return Ok(());
        }
        let spec = self.spec(backends)?;
        if has_cluster_ip(spec) { self.port(spec).map(drop) } else { Ok(()) }
    }

    /// The Service's selector, and the pods' port.
    pub fn pods<'a>(&self, backends: &'a Backends) -> Result<(&'a BTreeMap<String, String>, IntOrString)> {
        let spec = self.spec(backends)?;
        let Some(selector) = spec.selector.as_ref().filter(|selector| !selector.is_empty()) else {
            bail!(
                "the backend {} selects no pods, which operator mode needs; use another backend, or `mode: standalone`",
                self.id
            );
        };
        Ok((selector, self.port(spec)?.target_port.clone().unwrap_or(IntOrString::Int(self.port.into()))))
    }

    /// Whether its port is named `https`. `None` when the Service or the port was not found.
    pub fn is_named_for_tls(&self, backends: &Backends) -> Option<bool> {
        Some(self.port(self.spec(backends).ok()?).ok()?.name.as_deref() == Some(TLS_PORT_NAME))
    }

    /// How an Ingress refers to the port. That is the only way to tell the operator whether it speaks TLS.
    pub fn ingress_port(&self, backends: &Backends) -> Result<ServiceBackendPort> {
        let (spec, Self { id, port, .. }) = (self.spec(backends)?, self);
        ensure!(has_cluster_ip(spec), "the backend {id} has no cluster IP, which `https` needs; use another");
        let by_name = self.port(spec)?.name.as_deref() == Some(TLS_PORT_NAME) && self.stated_tls != Some(false);
        match (self.stated_tls, by_name || *port == TLS_PORT) {
            (Some(true), false) => bail!(
                "the operator speaks TLS only to port {TLS_PORT} or a port named `{TLS_PORT_NAME}`; give port {port} of {id} that name"
            ),
            (Some(false), true) => bail!("the operator always speaks TLS to port {TLS_PORT}; use another port of {id}"),
            _ if by_name => Ok(ServiceBackendPort { name: Some(TLS_PORT_NAME.to_owned()), number: None }),
            _ => Ok(ServiceBackendPort { name: None, number: Some((*port).into()) }),
        }
    }
}

fn has_cluster_ip(spec: &ServiceSpec) -> bool {
    !matches!(spec.cluster_ip.as_deref(), None | Some("" | "None"))
}
