//! Where a plan was read from, and by whom.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Who made a plan or ran an apply, and when.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Audit {
    pub time: jiff::Timestamp,
    pub trueup_version: String,
    /// The identities under which the APIs were called.
    pub callers: Vec<String>,
    /// The reason that `--ignore-windows` gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignore_windows: Option<String>,
}

/// The accounts, subscriptions and tailnet that a run has read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sources {
    pub aws_accounts: Vec<String>,
    pub azure_subscriptions: Vec<String>,
    pub tailnet: Option<String>,
}

/// By the cluster's name in the manifest.
pub type Servers = BTreeMap<String, Server>;

/// A Kubernetes API server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Server {
    pub url: String,
    /// The uid of the namespace kube-system, which lasts as long as the cluster. Reading it takes a
    /// right that not every login has.
    pub uid: Option<String>,
}

impl Server {
    /// A tunnel can give one cluster many addresses, or many clusters one, so the uid counts first.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (&self.uid, &other.uid) {
            (Some(own), Some(theirs)) => own == theirs,
            _ => self.url == other.url,
        }
    }
}
