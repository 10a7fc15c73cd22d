//! One cluster of the fleet, declared or discovered.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::access::AwsAccess;
use super::taints::Taint;

pub const PROVIDER_LABEL: &str = "trueup/provider";
pub const REGION_LABEL: &str = "trueup/region";
/// Open Cluster Management's label for a cluster's set, so that its selectors paste in.
pub const SET_LABEL: &str = "cluster.open-cluster-management.io/clusterset";

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub name: String,
    pub cloud: Option<Cloud>,
    pub kube: Option<KubeAccess>,
    pub labels: Labels,
    pub vars: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    pub paused: Option<String>,
    pub retired: bool,
    /// Whether its cloud tags are among its labels.
    pub discovered: bool,
    /// For one that is declared too: the keys of the labels that it has there, which no cloud tag overrides.
    pub fixed_labels: BTreeSet<String>,
    /// The same for the whole fleet.
    pub fallbacks: Arc<Fallbacks>,
}

/// What a reference gives on a cluster that lacks the variable or the label.
#[derive(Debug, Default)]
pub struct Fallbacks {
    pub vars: BTreeSet<(String, String)>,
    /// From each `${cluster.labels.KEY:-TEXT}`.
    pub labels: BTreeSet<(String, String)>,
}

#[derive(Clone, Debug)]
pub enum Cloud {
    Eks(Eks),
    Aks(Aks),
}

#[derive(Clone, Debug)]
pub struct Eks {
    pub region: String,
    pub name: String,
    pub access: AwsAccess,
    pub exclusive: bool,
}

#[derive(Clone, Debug)]
pub struct Aks {
    pub subscription: String,
    pub resource_group: String,
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct KubeAccess {
    pub source: KubeSource,
    /// Where to look; empty means the whole cluster.
    pub namespaces: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KubeSource {
    Context { context: String, kubeconfig: Option<PathBuf> },
    Cloud,
}

impl Aks {
    /// Azure matches names in any case.
    pub fn id(&self) -> String {
        format!("{}/{}/{}", self.subscription, self.resource_group, self.name).to_lowercase()
    }
}

impl Cluster {
    pub fn with_built_in_labels(mut self) -> Self {
        let provider = match &self.cloud {
            Some(Cloud::Eks(eks)) => {
                self.labels.insert(REGION_LABEL.to_owned(), eks.region.clone());
                "eks"
            }
            Some(Cloud::Aks(_)) => "aks",
            None => "kube",
        };
        self.labels.insert(PROVIDER_LABEL.to_owned(), provider.to_owned());
        self
    }

    pub fn eks(&self) -> Option<&Eks> {
        match &self.cloud {
            Some(Cloud::Eks(eks)) => Some(eks),
            _ => None,
        }
    }

    pub fn aks(&self) -> Option<&Aks> {
        match &self.cloud {
            Some(Cloud::Aks(aks)) => Some(aks),
            _ => None,
        }
    }

    /// With `kube: cloud`, unless it has a `kube`. The cloud's credentials often reach its Kubernetes API too.
    pub fn with_kube(&self) -> Self {
        let by_cloud = KubeAccess { source: KubeSource::Cloud, namespaces: Vec::new() };
        Self { kube: self.kube.clone().or(Some(by_cloud)), ..self.clone() }
    }

    pub fn cloud_name(&self) -> &str {
        match &self.cloud {
            Some(Cloud::Eks(Eks { name, .. }) | Cloud::Aks(Aks { name, .. })) => name,
            None => &self.name,
        }
    }

    pub fn region(&self) -> Option<&str> {
        self.labels.get(REGION_LABEL).map(String::as_str)
    }

    /// Each text that `${cluster.…}` or a variable gives here, with the different one that it gives on `other`.
    pub(super) fn counterparts<'a>(&'a self, other: &'a Self) -> Vec<(&'a str, &'a str)> {
        let particulars = self.particulars().into_iter().zip(other.particulars());
        let mut pairs: Vec<_> = particulars.filter_map(|(own, theirs)| own.zip(theirs)).collect();
        let Fallbacks { labels, vars } = &*self.fallbacks;
        for (own, theirs, fallbacks) in [(&self.labels, &other.labels, labels), (&self.vars, &other.vars, vars)] {
            for (key, fallback) in fallbacks {
                pairs.push((own.get(key).unwrap_or(fallback), theirs.get(key).unwrap_or(fallback)));
            }
            pairs.extend(own.iter().filter_map(|(key, value)| Some((value.as_str(), theirs.get(key)?.as_str()))));
        }
        pairs.retain(|(own, theirs)| own != theirs && !own.is_empty());
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// What `${cluster.…}` can name, beside the labels.
    fn particulars(&self) -> [Option<&str>; 5] {
        let account = self.eks().and_then(|eks| eks.access.account());
        let (subscription, group) =
            self.aks().map(|aks| (aks.subscription.as_str(), aks.resource_group.as_str())).unzip();
        [Some(&self.name), Some(self.cloud_name()), account, subscription, group]
    }

    /// What the name stands for. Two clusters with one identity are one cluster.
    pub fn identity(&self) -> String {
        match (&self.cloud, &self.kube) {
            (Some(Cloud::Eks(eks)), _) => {
                let account = eks.access.account().or(eks.access.profile.as_deref()).unwrap_or_default();
                format!("eks {account}/{}/{}", eks.region, eks.name)
            }
            (Some(Cloud::Aks(aks)), _) => format!("aks {}", aks.id()),
            (None, Some(KubeAccess { source: KubeSource::Context { context, kubeconfig }, .. })) => {
                format!("kube {}/{context}", kubeconfig.as_deref().unwrap_or("".as_ref()).display())
            }
            (None, _) => self.name.clone(),
        }
    }
}

/// The cluster cannot be surveyed, for a reason that is no failure to read it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Absence {
    /// An error, unless the cluster is retired.
    #[error("{finding}; {advice}")]
    Gone { finding: String, advice: &'static str },
    /// A warning.
    #[error("{0}")]
    Stopped(String),
}
