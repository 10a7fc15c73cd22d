//! The manifest's `clusters` and `discover` sections.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::access::AwsAccess;
use crate::model::cluster::{KubeAccess, KubeSource, SET_LABEL};
use crate::model::names::{DnsLabel, Name, patterned_text};
use crate::model::taints::Taint;
use crate::model::{Aks, Cloud, Cluster, Eks};

patterned_text!(
    /// An AWS region.
    Region,
    "^[a-z]{2,}(-[a-z]+)+-[0-9]+$",
    "an AWS region, such as us-east-1"
);
patterned_text!(
    /// An Azure subscription id.
    Subscription,
    "^[0-9A-Za-z][0-9A-Za-z-]*$",
    "a subscription id, such as 00000000-0000-0000-0000-000000000000"
);

/// A cluster that something else has made.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ClusterEntry {
    /// Its name in addresses, and in the cloud unless `eks.name` or `aks.name` says otherwise.
    pub name: Name,
    /// Where it is in AWS.
    pub eks: Option<EksEntry>,
    /// Where it is in Azure.
    pub aks: Option<AksEntry>,
    /// How to reach its Kubernetes API. Only proxy groups and runner sets need this.
    pub kube: Option<KubeEntry>,
    /// What selectors, sets and placements match.
    pub labels: Option<BTreeMap<String, String>>,
    /// The cluster set that it belongs to.
    pub set: Option<Name>,
    /// Variables that override the top-level ones on this cluster.
    pub vars: Option<BTreeMap<String, String>>,
    /// Taints keep placements away, unless they tolerate them.
    pub taints: Option<Vec<Taint>>,
    /// Why nothing is written to the cluster for now. A rollout's gate still reads it.
    pub paused: Option<Pause>,
    /// Remove what the stack owns here. The cluster may be gone already.
    #[serde(default)]
    pub retired: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Pause {
    Flag(bool),
    Reason(String),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EksEntry {
    /// The cluster's region, such as `us-east-1`.
    pub region: Region,
    /// The cluster's name in EKS.
    pub name: Option<Name>,
    #[serde(flatten)]
    pub access: AwsAccess,
    /// Treat add-ons that no stack owns as this stack's, so that undeclared ones are removed.
    #[serde(default)]
    pub exclusive: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-hints" = {"resource_group_name": "write `resourceGroup`", "subscription_id": "write `subscription`"}))]
pub struct AksEntry {
    /// The id of the subscription that holds the cluster.
    pub subscription: Subscription,
    /// The resource group that holds the cluster.
    #[schemars(pattern(r"^[^/?#]*[^/?#.]$"), extend("x-expected" = "a resource group's name"))]
    pub resource_group: String,
    /// The cluster's name in AKS.
    pub name: Option<Name>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum KubeEntry {
    Cloud(FromCloud),
    Settings(KubeSettings),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum FromCloud {
    /// Take the address and a token from the cloud's API.
    Cloud,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KubeSettings {
    /// The kubeconfig context. The shell's current context is never used.
    pub context: Option<String>,
    /// A kubeconfig file to use instead of KUBECONFIG or ~/.kube/config.
    pub kubeconfig: Option<PathBuf>,
    /// Take the address and a token from the cloud's API, as `kube: cloud` does.
    #[serde(default)]
    pub cloud: bool,
    /// Look only in these namespaces, for users without cluster-wide rights.
    pub namespaces: Option<Vec<DnsLabel>>,
}

/// Finds clusters in a cloud. Their cloud tags become labels.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DiscoverEntry {
    /// List EKS clusters, named NAME.REGION.
    pub eks: Option<EksDiscovery>,
    /// List AKS clusters, named NAME.RESOURCEGROUP.
    pub aks: Option<AksDiscovery>,
    /// Take only clusters that have all of these cloud tags.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>", skip_serializing_if = "Option::is_none")]
    pub match_tags: Option<BTreeMap<String, String>>,
    /// Put before each name, to tell accounts apart.
    pub prefix: Option<Name>,
    /// Labels for every cluster found.
    pub labels: Option<BTreeMap<String, String>>,
    /// Variables for every cluster found.
    pub vars: Option<BTreeMap<String, String>>,
    /// How to reach each cluster's Kubernetes API. A context may use `${cluster.…}`.
    pub kube: Option<KubeEntry>,
    #[serde(flatten)]
    pub access: AwsAccess,
    /// Whether it stands for `--region` or `--aks`.
    #[serde(skip)]
    pub is_from_command_line: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EksDiscovery {
    /// The regions to search.
    pub regions: Vec<Region>,
    #[serde(flatten)]
    pub access: AwsAccess,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AksDiscovery {
    /// The ids of the subscriptions to search.
    pub subscriptions: Vec<Subscription>,
}

impl DiscoverEntry {
    /// The credential fields may stand inside `eks` or beside it.
    pub fn aws_access(&self) -> AwsAccess {
        let inner = self.eks.as_ref().map(|eks| eks.access.clone()).unwrap_or_default();
        let outer = self.access.clone();
        AwsAccess {
            account: inner.account.or(outer.account),
            profile: inner.profile.or(outer.profile),
            role_arn: inner.role_arn.or(outer.role_arn),
            plan_role_arn: inner.plan_role_arn.or(outer.plan_role_arn),
            external_id: inner.external_id.or(outer.external_id),
        }
    }
}

impl KubeEntry {
    pub fn kubeconfig(&self) -> Option<PathBuf> {
        match self {
            KubeEntry::Settings(settings) => settings.kubeconfig.clone(),
            KubeEntry::Cloud(_) => None,
        }
    }
}

impl From<KubeEntry> for KubeAccess {
    fn from(entry: KubeEntry) -> Self {
        let KubeEntry::Settings(settings) = entry else {
            return Self { source: KubeSource::Cloud, namespaces: Vec::new() };
        };
        let source = match settings.context {
            Some(context) => KubeSource::Context { context, kubeconfig: settings.kubeconfig },
            None => KubeSource::Cloud,
        };
        Self { source, namespaces: settings.namespaces.into_iter().flatten().map(|name| name.0).collect() }
    }
}

impl From<ClusterEntry> for Cluster {
    fn from(entry: ClusterEntry) -> Self {
        let cloud_name = |own: Option<Name>| own.unwrap_or_else(|| entry.name.clone()).0;
        let eks = entry.eks.map(|eks| {
            Cloud::Eks(Eks {
                region: eks.region.0,
                name: cloud_name(eks.name),
                access: eks.access,
                exclusive: eks.exclusive,
            })
        });
        let aks = entry.aks.map(|aks| {
            Cloud::Aks(Aks {
                subscription: aks.subscription.0,
                resource_group: aks.resource_group,
                name: cloud_name(aks.name),
            })
        });
        let mut labels = entry.labels.unwrap_or_default();
        labels.extend(entry.set.map(|set| (SET_LABEL.to_owned(), set.0)));
        let paused = match entry.paused {
            Some(Pause::Reason(reason)) => Some(reason),
            Some(Pause::Flag(true)) => Some("no reason given".to_owned()),
            Some(Pause::Flag(false)) | None => None,
        };
        Cluster {
            fallbacks: Default::default(),
            name: entry.name.0,
            cloud: eks.or(aks),
            kube: entry.kube.map(KubeAccess::from),
            labels,
            vars: entry.vars.unwrap_or_default(),
            taints: entry.taints.unwrap_or_default(),
            paused,
            retired: entry.retired,
            discovered: false,
            fixed_labels: BTreeSet::new(),
        }
        .with_built_in_labels()
    }
}
