//! An `aksTags` entry.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Holder, KEYS};
use crate::kinds::tag_rules;
use crate::manifest::{Context, Field, Node, Problems};
use crate::model::OnRemove;
use crate::model::tags::{self, Dialect, Rule, Rules};

pub const EVERY_POOL: &str = "*";
const OF_A_CLUSTER: Dialect = Dialect { keys: KEYS, refusal: tag_fault, may_inherit: false };
const OF_A_POOL: Dialect = Dialect { may_inherit: true, ..OF_A_CLUSTER };

/// Tags on an AKS cluster and on its node pools. Those that others set are kept.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-hints" = {"name": "an entry has no name; choose clusters with `clusters: [NAME]`", "nodePools": "write `pools`"}))]
pub struct TagSet {
    /// Tags on the cluster. Azure does not pass them on to its pools.
    #[serde(default)]
    pub tags: Rules,
    /// Tags by pool name. `"*"` is every pool, and a named pool's tags win over it.
    #[serde(default)]
    pub pools: BTreeMap<String, Rules>,
    /// What happens to the tags of a cluster or pool for which none is declared any more: `delete` (the default), `release` or `refuse`.
    pub on_remove: Option<OnRemove>,
    /// In the spec of one pool: the entry names it, so it must exist.
    #[serde(skip)]
    pub is_named: bool,
    /// In the spec of one pool: the rules of its cluster, from which it may inherit.
    #[serde(skip)]
    pub of_cluster: Rules,
}

impl TagSet {
    pub fn named_pools(&self) -> impl Iterator<Item = &String> {
        self.pools.keys().filter(|name| *name != EVERY_POOL)
    }

    pub fn inherits(&self) -> bool {
        self.tags.values().any(Rule::inherits)
    }

    /// The spec of the cluster or of one pool, with its rules in `tags`.
    pub fn of(&self, holder: &Holder) -> Self {
        let shared = Self { on_remove: self.on_remove, ..Self::default() };
        match holder.pool() {
            None => Self { tags: self.tags.clone(), ..shared },
            Some(pool) => Self {
                tags: self.pool_rules(pool),
                is_named: self.pools.contains_key(pool),
                of_cluster: self.tags.clone(),
                ..shared
            },
        }
    }

    fn pool_rules(&self, pool: &str) -> Rules {
        let own = self.pools.get(pool).cloned().unwrap_or_default();
        let mut rules = self.pools.get(EVERY_POOL).cloned().unwrap_or_default();
        rules.retain(|key, _| KEYS.find(&own, key).is_none());
        rules.extend(own);
        rules
    }

    fn hold_to_requirements(&mut self, layers: &[Node], problems: &mut Problems) {
        let of_cluster = layers.iter().filter_map(|layer| layer.get("tags"));
        tag_rules::hold_to_requirements(&mut self.tags, of_cluster, KEYS, problems);
        for (pool, rules) in &mut self.pools {
            let paths = [["pools", pool.as_str()], ["pools", EVERY_POOL]];
            let of_pool = layers.iter().flat_map(|layer| paths.iter().filter_map(|path| layer.at_path(path)));
            tag_rules::hold_to_requirements(rules, of_pool, KEYS, problems);
        }
    }

    pub fn check(&mut self, node: &Node, context: &Context, problems: &mut Problems) {
        self.hold_to_requirements(context.layers, problems);
        if let Some(written) = node.get("tags") {
            tag_rules::check(&self.tags, &[written], &OF_A_CLUSTER, problems);
            self.check_selecting_tags(written, context, problems);
        }
        for pool in node.get("pools").map_or(&[][..], Node::fields) {
            check_pool_name(pool, problems);
            let written: Vec<_> =
                [Some(&pool.value), node.at_path(&["pools", EVERY_POOL])].into_iter().flatten().collect();
            tag_rules::check(&self.pool_rules(&pool.key), &written, &OF_A_POOL, problems);
        }
    }

    fn check_selecting_tags(&self, written: &Node, context: &Context, problems: &mut Problems) {
        for field in written.fields() {
            let rule = self.tags.get(&*field.key);
            if rule.is_some_and(|rule| !rule.can_write()) && !field.value.any(&Node::is_unknown) {
                continue;
            }
            let changed = [Some(&*field.key), rule.and_then(|rule| rule.renamed_from())].into_iter().flatten();
            for key in changed.filter(|key| context.selecting_tags.iter().any(|selecting| KEYS.same(selecting, key))) {
                problems.add(&field.at, format!("the tag `{key}` also chooses discovered clusters, so writing it could change the choice; select by another label, or drop the tag"));
            }
        }
    }
}

fn check_pool_name(pool: &Field, problems: &mut Problems) {
    let is_name = pool.key.starts_with(|c: char| c.is_ascii_lowercase())
        && pool.key.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    if !is_name && &*pool.key != EVERY_POOL {
        problems.add(
            &pool.at,
            format!(
                "`{}` is no pool's name, which has lower-case letters and digits; write \"*\" for every pool",
                pool.key
            ),
        );
    }
}

pub fn tag_fault(key: &str, value: &str) -> Option<String> {
    let lower = key.to_lowercase();
    if let Some(prefix) = ["aks-managed", "k8s-azure"].iter().find(|prefix| lower.starts_with(**prefix)) {
        Some(format!("tags that start with `{prefix}` are reserved for AKS; rename `{key}`"))
    } else if key.contains(|c: char| c.is_control() || "<>%&\\?/".contains(c)) {
        Some(format!("an Azure tag's name has none of < > % & \\ ? / and no control character; rename `{key}`"))
    } else if !(1..=512).contains(&key.chars().count()) {
        Some("an Azure tag's name has 1 to 512 characters".to_owned())
    } else if value.chars().count() > 256 {
        Some(format!("an Azure tag's value has at most 256 characters; shorten that of `{key}`"))
    } else {
        tags::reserved_for_markers(key)
    }
}

/// Names that Azure documents as its own, though it is not known to refuse them.
pub fn tag_warning(key: &str) -> Option<String> {
    let prefix = ["microsoft", "azure", "windows"].into_iter().find(|prefix| key.to_lowercase().starts_with(prefix));
    let reserved =
        prefix.map(|prefix| format!("Azure reserves tag names that start with `{prefix}`, and may refuse `{key}`"));
    reserved.or_else(|| {
        (key == "Owner")
            .then(|| "AKS used the tag `Owner` itself on old clusters, which changing it can break".to_owned())
    })
}
