//! An entry of `proxyGroups`, as the manifest has it.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::ServicePort;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::names::{DnsLabel, patterned_text};
use crate::model::{OnRemove, Values};

pub const DEFAULT_NAMESPACE: &str = "tailscale";

patterned_text!(
    /// The name of a proxy group.
    GroupName,
    "^[a-z]([a-z0-9-]{0,50}[a-z0-9])?$",
    "up to 52 lower-case letters, digits and hyphens, starting with a letter and not ending in a hyphen"
);
patterned_text!(
    /// A tailnet tag.
    TailnetTag,
    "^tag:[a-zA-Z][a-zA-Z0-9-]*$",
    "a tailnet tag, such as tag:k8s"
);
patterned_text!(
    /// The start of a device's hostname.
    HostnamePrefix,
    "^[a-z0-9][a-z0-9-]{0,59}$",
    "up to 60 lower-case letters, digits and hyphens, with no hyphen first"
);
patterned_text!(
    /// A container image.
    Image,
    "^[!-~]+$",
    "an image, such as tailscale/tailscale:v1.102.3"
);
patterned_text!(
    /// A full MagicDNS name.
    TailnetName,
    r"^[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?(\.[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)+\.?$",
    "a full MagicDNS name, such as db.tail1234.ts.net"
);
patterned_text!(
    /// A host and a port.
    Backend,
    r"^([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\]):[1-9][0-9]{0,4}$",
    "HOST:PORT, such as web.default.svc.cluster.local:80"
);
patterned_text!(
    /// A host and a port, with or without a scheme.
    WebBackend,
    r"^(https?://)?([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\]):[1-9][0-9]{0,4}$",
    "HOST:PORT, such as web.default.svc.cluster.local:80, with or without `https://` or `http://` before it"
);

/// Groups of Tailscale proxies that carry traffic between a cluster and the tailnet.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Spec {
    /// The group's name, which its objects and devices are named after.
    pub name: GroupName,
    /// What the group carries. A change replaces the group.
    #[serde(rename = "type")]
    pub group_type: GroupType,
    /// Who runs the pods. The default is `standalone`, but it must be stated where Tailscale's operator is installed. A change replaces the group.
    pub mode: Option<Mode>,
    /// Where the group's objects go; the default is `tailscale`. It is created when missing, and never deleted. A change replaces the group.
    pub namespace: Option<DnsLabel>,
    /// How many pods to run, each a tailnet device. The default is 2.
    #[schemars(range(min = 0, max = 1000))]
    pub replicas: Option<u32>,
    /// The tags of the devices, and of the Tailscale Services. The default is `tag:k8s`.
    pub tags: Option<BTreeSet<TailnetTag>>,
    /// The operator's Tailnet object that the devices join; the default is the operator's own tailnet. Operator mode only, and it cannot change.
    #[schemars(length(min = 1))]
    pub tailnet: Option<String>,
    /// Devices are named PREFIX-0, PREFIX-1 and so on. The default is the group's name.
    pub hostname_prefix: Option<HostnamePrefix>,
    /// An entry of `proxyClasses`; the default is the one named `default`, if there is one, except for a `kube-apiserver` group. In operator mode it may also name a ProxyClass of the cluster.
    pub proxy_class: Option<String>,
    /// The proxy's image, which wins over the class's. Standalone needs Tailscale 1.96 or newer.
    pub image: Option<Image>,
    /// What happens once the group is no longer declared: `delete`, `release` or `refuse`. The default is `delete`, or `release` for an adopted group.
    pub on_remove: Option<OnRemove>,
    /// The tailnet hosts that workloads reach through an egress group.
    #[serde(default)]
    pub egress: Vec<EgressEntry>,
    /// The Tailscale Services that an ingress group offers to the tailnet.
    #[serde(default)]
    pub ingress: Vec<IngressEntry>,
    /// The settings of a `kube-apiserver` group.
    #[serde(rename = "kubeAPIServer")]
    pub kube_api_server: Option<KubeApiServer>,
    /// The group's entry of `proxyClasses`, as a ProxyClass's `spec`.
    #[serde(skip)]
    pub class: Option<Value>,
    /// Settings from its record, which win over the entry's.
    #[serde(skip)]
    pub overrides: Values,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ProxyGroupType")]
pub enum GroupType {
    /// From the cluster to the tailnet.
    Egress,
    /// From the tailnet to the cluster.
    Ingress,
    /// From the tailnet to the cluster's API server, for kubectl. Operator mode only.
    #[serde(rename = "kube-apiserver")]
    KubeApiServer,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KubeApiServer {
    /// The default is `auth`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<ApiServerMode>,
    /// The tailnet reaches it as the Tailscale Service svc:HOSTNAME, which no other group may have, on any cluster. The default is the group's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hostname: Option<DnsLabel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ApiServerMode {
    /// Requests reach the API server as the caller's tailnet identity.
    Auth,
    /// Requests pass unchanged, so callers bring their own credentials.
    NoAuth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ProxyGroupMode")]
pub enum Mode {
    /// trueup runs the group.
    Standalone,
    /// Tailscale's operator runs the group.
    Operator,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EgressEntry {
    /// Workloads connect to the Service GROUP-NAME in the group's namespace.
    pub name: DnsLabel,
    /// The target's MagicDNS name. Give this or `ip`.
    pub fqdn: Option<TailnetName>,
    /// The target's address, in the tailnet or behind a subnet router. Give this or `fqdn`.
    pub ip: Option<String>,
    /// The target's ports: a number for TCP, or `{port, protocol}`.
    pub ports: Vec<EgressPort>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum EgressPort {
    Tcp(#[schemars(range(min = 1, max = 65535))] u16),
    Detailed(Port),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "PortAndProtocol")]
pub struct Port {
    /// The port's number.
    #[schemars(range(min = 1, max = 65535))]
    pub port: u16,
    /// The default is TCP.
    #[serde(default)]
    pub protocol: Protocol,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    #[default]
    Tcp,
    Udp,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IngressEntry {
    /// The tailnet reaches it as the Tailscale Service svc:NAME. Clusters that declare the same name share it.
    pub name: DnsLabel,
    /// The TCP ports that it forwards. Give this or `https`.
    #[serde(default)]
    pub ports: Vec<IngressPort>,
    /// Serves `https://NAME.TAILNET.ts.net`, with a certificate. Give this or `ports`.
    pub https: Option<HttpsEntry>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpsEntry {
    /// Where requests go: over unverified TLS if the port is 443 or is named `https`, unless `https://` or `http://` says otherwise. In operator mode, it must be a Service of the cluster.
    pub backend: WebBackend,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IngressPort {
    /// The port that tailnet clients connect to.
    #[schemars(range(min = 1, max = 65535))]
    pub port: u16,
    /// Where connections go. In operator mode, all ports of an entry must go to one Service of the cluster.
    pub backend: Backend,
}

impl Spec {
    pub fn namespace(&self) -> &str {
        self.namespace.as_ref().map_or(DEFAULT_NAMESPACE, |name| name.as_str())
    }
}

impl IngressEntry {
    pub fn backends(&self) -> impl Iterator<Item = &str> {
        let of_ports = self.ports.iter().map(|port| port.backend.as_str());
        of_ports.chain(self.https.as_ref().map(|https| https.backend.as_str()))
    }
}

impl KubeApiServer {
    pub fn is_unset(&self) -> bool {
        *self == Self::default()
    }

    pub fn hostname_or<'a>(&'a self, group: &'a str) -> &'a str {
        self.hostname.as_ref().map_or(group, |name| name.as_str())
    }
}

impl GroupType {
    pub fn word(self) -> &'static str {
        match self {
            Self::Egress => "egress",
            Self::Ingress => "ingress",
            Self::KubeApiServer => "kube-apiserver",
        }
    }
}

impl Mode {
    pub fn word(self) -> &'static str {
        match self {
            Self::Standalone => "standalone",
            Self::Operator => "operator",
        }
    }
}

impl From<EgressPort> for Port {
    fn from(port: EgressPort) -> Self {
        match port {
            EgressPort::Tcp(port) => Self::tcp(port),
            EgressPort::Detailed(port) => port,
        }
    }
}

impl Port {
    pub fn tcp(port: u16) -> Self {
        Self { port, protocol: Protocol::Tcp }
    }

    /// As a port of a Service, with no target yet.
    pub fn in_service(self) -> ServicePort {
        let protocol = if self.protocol == Protocol::Tcp { "TCP" } else { "UDP" };
        ServicePort {
            name: Some(format!("{}-{}", protocol.to_lowercase(), self.port)),
            port: self.port.into(),
            protocol: Some(protocol.to_owned()),
            ..ServicePort::default()
        }
    }
}

impl std::fmt::Display for Port {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.port, if self.protocol == Protocol::Tcp { "" } else { "/UDP" })
    }
}
