//! Cluster sets, and the bindings that decide which clusters a stack sees.

use schemars::JsonSchema;
use serde::Deserialize;

use super::cluster::{Cluster, SET_LABEL};
use super::names::Name;
use super::selector::LabelSelector;

pub const GLOBAL: &str = "global";
pub const DEFAULT: &str = "default";

/// A named group of clusters. `global` (all) and `default` (those with no `set`) are built in.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ClusterSet {
    /// What `bindings`, a placement's `clusterSets` and a cluster's `set` name.
    pub name: Name,
    /// The set's members. Without it, they are the clusters whose `set` is this name.
    #[serde(default)]
    #[schemars(with = "LabelSelector", skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
}

#[derive(Clone, Debug, Default)]
pub struct Sets {
    pub declared: Vec<ClusterSet>,
    pub bound: Vec<String>,
}

impl Sets {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.declared.iter().map(|set| set.name.as_str()).chain([GLOBAL, DEFAULT])
    }

    pub fn contains(&self, set: &str, cluster: &Cluster) -> bool {
        let declared = self.declared.iter().find(|declared| *declared.name == set);
        match declared.and_then(|declared| declared.label_selector.as_ref()) {
            Some(selector) => selector.matches(&cluster.labels),
            None => set == GLOBAL || cluster.labels.get(SET_LABEL).map_or(DEFAULT, String::as_str) == set,
        }
    }

    /// Whether the cluster is in any bound set.
    pub fn offers(&self, cluster: &Cluster) -> bool {
        self.bound.iter().any(|set| self.contains(set, cluster))
    }

    /// Whether the cluster is in a set that is bound and is one of `named`.
    pub fn offers_through(&self, named: &[String], cluster: &Cluster) -> bool {
        self.bound.iter().any(|set| named.contains(set) && self.contains(set, cluster))
    }
}
