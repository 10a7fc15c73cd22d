//! An entry of `runnerScaleSets`: the values of the gha-runner-scale-set chart.
//!
//! Kubernetes' own types give the schema of what only passes through, and are not parsed.

use std::borrow::Cow;
use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::rbac::v1::PolicyRule;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kinds::kubernetes::input::without_nulls;
use crate::model::OnRemove;
use crate::model::names::{DnsLabel, patterned_text};

pub type Texts = BTreeMap<String, String>;

patterned_text!(
    /// The name of a Kubernetes object.
    ObjectName,
    r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$",
    "a name of lower-case letters, digits, hyphens and dots, with a letter or digit first and last"
);
patterned_text!(
    /// An organization, a repository or an enterprise on GitHub.
    GitHubUrl,
    r"^https?://[A-Za-z0-9.:-]+(/[A-Za-z0-9._-]+){1,2}/?$",
    "the URL of an organization, a repository or an enterprise, such as https://github.com/acme"
);
patterned_text!(
    /// The URL of a proxy.
    ProxyUrl,
    r"^[A-Za-z][A-Za-z0-9]*://[!-~]+$",
    "a URL, such as http://proxy.example.com:3128"
);
patterned_text!(
    /// The name of an environment variable.
    VariableName,
    "^[A-Za-z_][A-Za-z0-9_]*$",
    "the name of an environment variable, with no `$`"
);
patterned_text!(
    /// A version of the Actions Runner Controller.
    ControllerVersion,
    r"^[0-9]+\.[0-9]+\.[0-9]+$",
    "a version such as 0.14.2, with no `v`"
);

/// GitHub Actions runner scale sets, with the values of the gha-runner-scale-set chart.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-hints" = {
    "nameOverride": "the chart does not use it; remove it",
    "fullnameOverride": "the chart does not use it; remove it",
}))]
pub struct Spec {
    /// What workflows put in `runs-on`, of at most 45 characters. The set's objects are named after it.
    pub name: ObjectName,
    /// The chart's key for the set's name. Where both are given, it wins over `name`.
    #[expect(dead_code, reason = "for editors: it is renamed before an entry is parsed")]
    pub runner_scale_set_name: Option<ObjectName>,
    /// The existing namespace of the set and its runners. A change replaces the set.
    pub namespace: DnsLabel,
    /// The chart's key for the namespace. Where both are given, it wins over `namespace`.
    #[expect(dead_code, reason = "for editors: it is renamed before an entry is parsed")]
    pub namespace_override: Option<DnsLabel>,
    /// Where the runners register. A change replaces the set.
    pub github_config_url: GitHubUrl,
    /// The name of a Secret in the namespace, or the credentials for one that trueup writes.
    pub github_config_secret: SecretSource<GitHubCredentials>,
    /// An existing runner group on GitHub; the default is GitHub's own. A change replaces the set.
    pub runner_group: Option<String>,
    /// More labels for `runs-on`. They need controller 0.14. A change replaces the set.
    #[schemars(inner(length(min = 1, max = 255)))]
    pub scale_set_labels: Option<Vec<String>>,
    /// The AutoscalingRunnerSet's name for `scaleSetLabels`.
    #[expect(dead_code, reason = "for editors: it is renamed before an entry is parsed")]
    pub runner_scale_set_labels: Option<Vec<String>>,
    /// How many idle runners to keep. The default is 0.
    #[schemars(range(min = 0, max = 2147483647))]
    pub min_runners: Option<u32>,
    /// The most runners at once. The default is no limit.
    #[schemars(range(min = 0, max = 2147483647))]
    pub max_runners: Option<u32>,
    /// The proxy of the controller, the listener and the runners.
    pub proxy: Option<Proxy>,
    /// The certificate authority of a GitHub Enterprise Server.
    #[serde(rename = "githubServerTLS")]
    pub github_server_tls: Option<ServerTls>,
    /// Takes `githubConfigSecret` from a vault, rather than from a Secret.
    pub key_vault: Option<KeyVault>,
    /// Lets jobs run containers.
    pub container_mode: Option<ContainerMode>,
    /// The runners' pod. Without `containers` it runs GitHub's own runner image.
    #[schemars(with = "Option<PodTemplate>")]
    pub template: Option<Value>,
    /// Additions to the listener's pod. The container named `listener` is the listener itself.
    #[schemars(with = "Option<PodTemplate>")]
    pub listener_template: Option<Value>,
    /// The metrics that the listener serves.
    #[schemars(with = "Option<ListenerMetrics>")]
    pub listener_metrics: Option<Value>,
    /// Settings of the listener itself. They need controller 0.15.
    #[schemars(with = "Option<ListenerConfig>")]
    pub listener_config: Option<Value>,
    /// The controller's account, where the cluster has several controllers, or may not be searched.
    pub controller_service_account: Option<Account>,
    /// The controller's version, where its image's tag does not tell, or differs from its chart's.
    pub controller_version: Option<ControllerVersion>,
    /// Labels of every object that trueup writes.
    pub labels: Option<Texts>,
    /// Annotations of every object that trueup writes.
    pub annotations: Option<Texts>,
    /// Labels and annotations of single objects, by the chart's names for them, such as `managerRole`.
    pub resource_meta: Option<BTreeMap<String, Option<Metadata>>>,
    /// What happens once the set is no longer declared: `delete`, `release` or `refuse`. The default is `delete`, or `release` for an adopted set.
    pub on_remove: Option<OnRemove>,
    /// The whole entry, without nulls.
    #[serde(skip)]
    pub values: Value,
    /// For a rollback within the run that changed them: the old data of its Secrets, by their names.
    #[serde(skip)]
    pub old_secrets: BTreeMap<String, Texts>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "SecretOr{T}")]
pub enum SecretSource<T> {
    Existing(ObjectName),
    Written(T),
}

/// A token, or the three values of a GitHub App.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitHubCredentials {
    /// A personal access token.
    pub github_token: Option<FromEnv>,
    /// The App's id, or its client id.
    pub github_app_id: Option<Setting>,
    /// The number of the App's installation.
    pub github_app_installation_id: Option<Setting>,
    /// The App's private key.
    pub github_app_private_key: Option<FromEnv>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProxyCredentials {
    /// The user's name.
    pub username: Setting,
    /// The user's password.
    pub password: FromEnv,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-expected" = "written as {fromEnv: VARIABLE}, since a manifest holds no credential"))]
pub struct FromEnv {
    /// The environment variable that holds the value, for `plan` as well as `apply`.
    pub from_env: VariableName,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "TextOrFromEnv")]
pub enum Setting {
    Text(String),
    Variable(FromEnv),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Proxy {
    /// The proxy for HTTP.
    pub http: Option<ProxyServer>,
    /// The proxy for HTTPS.
    pub https: Option<ProxyServer>,
    /// Hosts that are reached directly. List the API server's address, or the listener uses the proxy for it.
    pub no_proxy: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ProxyServer {
    /// The proxy's URL.
    pub url: ProxyUrl,
    /// The name of a Secret with `username` and `password`, or those two for one that trueup writes.
    pub credential_secret_ref: Option<SecretSource<ProxyCredentials>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ServerTls {
    /// Where the certificate is.
    pub certificate_from: CertificateSource,
    /// The folder in which the runner gets the certificate.
    pub runner_mount_path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CertificateSource {
    /// A key of a ConfigMap in the set's namespace.
    pub config_map_key_ref: ConfigMapKey,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigMapKey {
    /// The ConfigMap's name.
    pub name: ObjectName,
    /// The key.
    pub key: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-hints" = {"azure_key_vault": "the chart reads `azureKeyVault`; write that"}))]
pub struct KeyVault {
    /// The sort of vault.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["azure_key_vault"]))]
    pub sort: String,
    /// How the controller reaches the vault.
    #[schemars(with = "AzureKeyVault")]
    pub azure_key_vault: Value,
    /// The proxy for the vault.
    pub proxy: Option<Proxy>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct AzureKeyVault {
    /// The vault's URL.
    url: String,
    /// The Entra tenant.
    tenant_id: String,
    /// The application that reads the vault.
    client_id: String,
    /// The application's certificate, in the controller's and the listener's containers.
    certificate_path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-hints" = {
    "kubernetesModeServiceAccount": "`resourceMeta.kubernetesModeServiceAccount` is given too; move its annotations there",
}))]
pub struct ContainerMode {
    /// How jobs run containers.
    #[serde(rename = "type")]
    pub mode: Option<Mode>,
    /// The claim of the work volume, which `kubernetes` needs.
    #[schemars(with = "Option<core::PersistentVolumeClaimSpec>")]
    pub kubernetes_mode_work_volume_claim: Option<Value>,
    /// More rights for the runners' account in the two `kubernetes` modes.
    pub kubernetes_mode_additional_role_rules: Option<Vec<PolicyRule>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ContainerModeType")]
pub enum Mode {
    /// A privileged Docker daemon in the runner's pod.
    Dind,
    /// A pod for each job, which shares a work volume with the runner.
    Kubernetes,
    /// A pod for each job, with no shared volume.
    KubernetesNovolume,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PodTemplate {
    /// The pod's labels and annotations.
    metadata: Option<Metadata>,
    /// The pod's spec.
    spec: Option<PartialPodSpec>,
}

/// As with Helm's values, `containers` has a default.
#[derive(Serialize)]
struct PartialPodSpec;

impl JsonSchema for PartialPodSpec {
    fn schema_name() -> Cow<'static, str> {
        format!("{}.partial", core::PodSpec::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = core::PodSpec::json_schema(generator);
        schema.remove("required");
        schema
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "LabelsAndAnnotations")]
pub struct Metadata {
    /// Labels.
    pub labels: Option<Texts>,
    /// Annotations.
    pub annotations: Option<Texts>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListenerMetrics {
    /// Counters, by name.
    counters: Option<BTreeMap<String, Metric>>,
    /// Gauges, by name.
    gauges: Option<BTreeMap<String, Metric>>,
    /// Histograms, by name.
    histograms: Option<BTreeMap<String, Histogram>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListenerConfig {
    /// The limits on the listener's requests to Kubernetes.
    scaler: Option<ListenerScaler>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListenerScaler {
    /// Requests a second.
    #[schemars(range(min = 1, max = 2147483647))]
    qps: Option<u32>,
    /// The most requests at once.
    #[schemars(range(min = 1, max = 2147483647))]
    burst: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Metric {
    /// The metric's labels.
    labels: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Histogram {
    /// The metric's labels.
    labels: Vec<String>,
    /// The buckets' upper bounds.
    buckets: Option<Vec<f64>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ControllerAccount")]
pub struct Account {
    /// The controller's namespace.
    pub namespace: DnsLabel,
    /// The name of its ServiceAccount.
    pub name: ObjectName,
}

impl Spec {
    pub fn url(&self) -> &str {
        self.github_config_url.trim_end_matches('/')
    }

    pub fn mode(&self) -> Option<Mode> {
        self.container_mode.as_ref()?.mode
    }

    /// Null if the entry has none.
    pub fn runner_template(&self) -> Value {
        without_nulls(self.template.clone().unwrap_or_default())
    }

    pub fn work_volume_claim(&self) -> Option<&Value> {
        self.container_mode.as_ref()?.kubernetes_mode_work_volume_claim.as_ref()
    }

    /// What `resourceMeta` has for one object.
    pub fn metadata_of(&self, key: &str) -> Option<&Metadata> {
        self.resource_meta.as_ref()?.get(key)?.as_ref()
    }
}
