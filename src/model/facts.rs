//! What a plan says of a cluster, for a policy check to go by.

use serde::{Deserialize, Serialize};

use super::cluster::{Cluster, Labels};
use crate::text::redact;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterFacts {
    /// A discovered cluster's tags are among them, so those that look like credentials are hidden.
    pub labels: Labels,
    pub cloud_name: String,
    pub region: Option<String>,
    pub account: Option<String>,
    pub subscription: Option<String>,
    pub resource_group: Option<String>,
}

impl ClusterFacts {
    /// `account` is the one that its credentials led to, which the manifest need not state.
    pub fn new(cluster: &Cluster, account: Option<String>) -> Self {
        let shown = |(key, value): (&String, &String)| {
            (key.clone(), redact::at_path(&[key], &value.as_str().into()).as_str().unwrap_or_default().to_owned())
        };
        Self {
            labels: cluster.labels.iter().map(shown).collect(),
            cloud_name: cluster.cloud_name().to_owned(),
            region: cluster.region().map(str::to_owned),
            account,
            subscription: cluster.aks().map(|aks| aks.subscription.clone()),
            resource_group: cluster.aks().map(|aks| aks.resource_group.clone()),
        }
    }

    /// Each field of `${cluster.…}` with its value, the labels last.
    pub fn fields<'a>(&'a self, name: &'a str) -> Vec<(String, &'a str)> {
        let fixed = [
            ("name", Some(name)),
            ("cloudName", Some(self.cloud_name.as_str())),
            ("region", self.region.as_deref()),
            ("account", self.account.as_deref()),
            ("subscription", self.subscription.as_deref()),
            ("resourceGroup", self.resource_group.as_deref()),
        ];
        let fixed = fixed.into_iter().filter_map(|(field, value)| Some((field.to_owned(), value?)));
        fixed.chain(self.labels.iter().map(|(key, value)| (format!("labels.{key}"), value.as_str()))).collect()
    }
}
