//! The keys that every entry has, whatever its kind: which clusters it is for, and whether it is paused.

use std::collections::{BTreeSet, HashMap};

use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::Deserialize;

use super::conform::typed;
use super::index::Way;
use super::inventory::Pause;
use super::merge::Rank;
use super::node::Node;
use super::problems::Problems;
use crate::model::selector::LabelSet;
use crate::model::{Choices, Cluster, DEFAULT_WAVES};

/// An entry takes one of these at most.
const CHOOSING_KEYS: [&str; 3] = ["clusters", "selector", "placement"];

pub fn is_targeting_key(key: &str) -> bool {
    CHOOSING_KEYS.contains(&key) || ["except", "paused"].contains(&key)
}

// None of these takes null: a key left empty by mistake must not mean "every cluster", or "not paused".
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Targeting {
    /// Apply to these clusters, by name or by a pattern such as `prod-*`. With no `clusters`, `selector` or
    /// `placement`: to every cluster that can hold it.
    #[serde(default)]
    #[schemars(with = "Vec<String>", skip_serializing_if = "Option::is_none")]
    clusters: Option<Vec<String>>,
    /// Apply to the clusters that have all of these labels. A list of values means any of them.
    #[serde(default)]
    #[schemars(with = "LabelSet", skip_serializing_if = "Option::is_none")]
    selector: Option<LabelSet>,
    /// Apply to the clusters that this placement chooses, in its waves.
    #[serde(default)]
    #[schemars(with = "String", skip_serializing_if = "Option::is_none")]
    placement: Option<String>,
    /// Leave out these clusters, by name or by pattern.
    #[serde(default)]
    except: Vec<String>,
    /// Why what this entry declares is only reported for now, and not changed.
    #[serde(default)]
    #[schemars(with = "Pause", skip_serializing_if = "Option::is_none")]
    paused: Option<Pause>,
}

/// An entry's [`Targeting`], checked.
pub struct Aim {
    pub reach: Reach,
    pub except: ClusterList,
    pub pause: Option<Pause>,
}

pub enum Reach {
    Everywhere,
    Clusters(ClusterList),
    Selector(LabelSet),
    Placement(String),
}

#[derive(Default)]
pub struct ClusterList {
    pub names: BTreeSet<String>,
    patterns: Vec<GlobMatcher>,
}

/// No cluster's name has one of these characters.
pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

impl ClusterList {
    fn new(texts: Vec<String>, written: Option<&Node>, problems: &mut Problems) -> Self {
        let mut list = Self::default();
        for (text, node) in texts.into_iter().zip(written.map_or(&[][..], Node::items)) {
            if !is_pattern(&text) {
                list.names.insert(text);
                continue;
            }
            match Glob::new(&text) {
                Ok(glob) => list.patterns.push(glob.compile_matcher()),
                Err(error) => problems.add(&node.at, format!("`{text}` is no valid pattern: {}", error.kind())),
            }
        }
        list
    }

    /// A name aims more closely than a pattern, so that one cluster can be told apart from `prod-*`.
    fn rank(&self, cluster: &str) -> Option<Rank> {
        if self.names.contains(cluster) {
            return Some(Rank::Named);
        }
        self.patterns.iter().any(|pattern| pattern.is_match(cluster)).then_some(Rank::Selected)
    }

    fn has(&self, cluster: &str) -> bool {
        self.rank(cluster).is_some()
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.patterns.iter().map(|pattern| pattern.glob().glob())
    }

    pub fn patterns_matching(&self, cluster: &str) -> impl Iterator<Item = &str> {
        self.patterns.iter().filter(move |pattern| pattern.is_match(cluster)).map(|pattern| pattern.glob().glob())
    }

    /// The patterns that match none of these clusters.
    pub fn idle_patterns(&self, clusters: &BTreeSet<&str>) -> Vec<&str> {
        let idle = self.patterns.iter().filter(|pattern| !clusters.iter().any(|name| pattern.is_match(name)));
        idle.map(|pattern| pattern.glob().glob()).collect()
    }
}

impl Aim {
    /// `keys` holds an entry's targeting keys, with no unknown value.
    pub fn read(keys: &Node, problems: &mut Problems) -> Option<Self> {
        let mut choosing = keys.fields().iter().filter(|field| field.is_one_of(&CHOOSING_KEYS));
        if let (Some(first), Some(second)) = (choosing.next(), choosing.next()) {
            let advice = format!("remove `{}` or `{}`", first.key, second.key);
            problems.add(
                &second.at,
                format!("an entry takes only one of `clusters`, `selector` and `placement`; {advice}"),
            );
            return None;
        }
        let targeting: Targeting = typed(keys, problems)?;
        let reach = if let Some(texts) = targeting.clusters {
            Reach::Clusters(ClusterList::new(texts, keys.get("clusters"), problems))
        } else if let Some(labels) = targeting.selector {
            Reach::Selector(labels)
        } else {
            targeting.placement.map_or(Reach::Everywhere, Reach::Placement)
        };
        let except = ClusterList::new(targeting.except, keys.get("except"), problems);
        Some(Self { reach, except, pause: targeting.paused })
    }

    pub fn placement(&self) -> Option<&String> {
        match &self.reach {
            Reach::Placement(name) => Some(name),
            _ => None,
        }
    }

    /// The ways in which it can reach a cluster, given those of each placement.
    pub fn ways(&self, placements: &HashMap<&str, Vec<Way>>) -> Vec<Way> {
        match &self.reach {
            Reach::Everywhere => vec![Way::default()],
            Reach::Clusters(list) => {
                list.names.iter().map(|name| Way::by_name(name)).chain(list.patterns().map(Way::by_pattern)).collect()
            }
            Reach::Selector(labels) => vec![Way::by_labels(labels.required())],
            Reach::Placement(name) => placements.get(name.as_str()).cloned().unwrap_or_default(),
        }
    }

    /// The clusters of an entry that has names only, and no pattern.
    pub fn names(&self) -> Option<&BTreeSet<String>> {
        match &self.reach {
            Reach::Clusters(list) if list.patterns.is_empty() => Some(&list.names),
            _ => None,
        }
    }

    /// How closely it aims at the cluster, supposing that its placement, if it has one, chooses it.
    pub fn rank(&self, cluster: &Cluster) -> Option<Rank> {
        if self.except.has(&cluster.name) {
            return None;
        }
        match &self.reach {
            Reach::Everywhere => Some(Rank::Everywhere),
            Reach::Clusters(list) => list.rank(&cluster.name),
            Reach::Selector(labels) => labels.matches(&cluster.labels).then_some(Rank::Selected),
            Reach::Placement(_) => Some(Rank::Placed),
        }
    }

    /// The wave in which it comes to a cluster that it aims at. `None` when its placement has not chosen that.
    pub fn wave(&self, cluster: &Cluster, choices: &Choices) -> Option<u32> {
        match self.placement() {
            Some(name) => choices.get(name)?.waves.get(&cluster.name).copied(),
            None => Some(
                choices.get(DEFAULT_WAVES).and_then(|default| default.waves.get(&cluster.name).copied()).unwrap_or(1),
            ),
        }
    }
}
