//! Says in the fewest words which clusters an entry is for.

use std::collections::{BTreeSet, HashSet};

use serde_yaml::{Mapping, Value};

use crate::model::Cluster;
use crate::model::cluster::REGION_LABEL;
use crate::model::export::Entry;
use crate::text::redact;

/// A shorter list of names reads as well as a selector, and a label may match it by chance.
const FEWEST_FOR_A_SELECTOR: usize = 3;

/// More than two thirds. An override of a shared value is for half at most, so it never counts as that.
pub fn is_nearly_all(count: usize, holders: &[&Cluster]) -> bool {
    3 * count > 2 * holders.len()
}

/// By a label where one explains the choice, and otherwise by the names of the chosen or of the few others.
pub fn aim(entry: Entry, chosen: &[&str], holders: &[&Cluster]) -> Entry {
    let named = if is_nearly_all(chosen.len(), holders) { holders.len() - chosen.len() } else { chosen.len() };
    if named >= FEWEST_FOR_A_SELECTOR
        && let Some((selector, exceptions)) = selector(chosen, holders, named)
    {
        let entry = entry.with("selector", selector);
        return if exceptions.is_empty() { entry } else { entry.with("except", exceptions) };
    }
    by_names(entry, chosen, holders)
}

pub fn by_names(entry: Entry, chosen: &[&str], holders: &[&Cluster]) -> Entry {
    if !is_nearly_all(chosen.len(), holders) {
        return entry.with("clusters", chosen);
    }
    let chosen: HashSet<&str> = chosen.iter().copied().collect();
    let names = holders.iter().map(|cluster| cluster.name.as_str());
    entry.with("except", Vec::from_iter(names.filter(|name| !chosen.contains(name))))
}

/// The label that picks out these clusters with the fewest exceptions and values, and those exceptions. They must be
/// far fewer than the `named` clusters that it spares.
fn selector<'a>(chosen: &[&str], holders: &[&'a Cluster], named: usize) -> Option<(Mapping, Vec<&'a str>)> {
    let names: HashSet<&str> = chosen.iter().copied().collect();
    let (inside, outside): (Vec<&Cluster>, Vec<&Cluster>) =
        holders.iter().partition(|cluster| names.contains(cluster.name.as_str()));
    let explanations = inside.first()?.labels.keys().filter_map(|key| {
        let values: BTreeSet<_> = inside.iter().map(|cluster| label(cluster, key)).collect::<Option<_>>()?;
        // A value for each cluster is only a list of names in other words.
        let is_shared = 2 * values.len() <= inside.len();
        let matching = outside.iter().filter(|cluster| label(cluster, key).is_some_and(|value| values.contains(value)));
        let exceptions: Vec<_> = matching.map(|cluster| cluster.name.as_str()).collect();
        (is_shared && 4 * exceptions.len() <= named).then_some((key, values, exceptions))
    });
    let (key, values, exceptions) =
        explanations.min_by_key(|(key, values, exceptions)| (exceptions.len(), values.len(), *key == REGION_LABEL))?;
    let value = match Vec::from_iter(values)[..] {
        [only] => Value::from(only),
        ref several => Value::from(several),
    };
    Some((Mapping::from_iter([(key.as_str().into(), value)]), exceptions))
}

/// The label's value, if the exported cluster can have it too.
fn label<'a>(cluster: &'a Cluster, key: &str) -> Option<&'a str> {
    let value = cluster.labels.get(key)?;
    if key == REGION_LABEL {
        // A manifest does not say where an AKS cluster is.
        return cluster.eks().map(|_| value.as_str());
    }
    let is_plain = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "._/- ".contains(c));
    let is_own = key.starts_with("trueup") || key.starts_with("cluster.open-cluster-management.io");
    (is_plain(key) && is_plain(value) && !is_own && !redact::hides(key, value)).then_some(value)
}

/// The cluster's labels among `keys`, but for those that it has by itself.
pub fn labels_to_declare(cluster: &Cluster, keys: &BTreeSet<String>) -> Mapping {
    let declared = keys.iter().filter(|key| *key != REGION_LABEL);
    declared.filter_map(|key| Some((key.as_str().into(), label(cluster, key)?.into()))).collect()
}
