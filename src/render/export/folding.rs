//! Folds the entries that several clusters have for one resource: what most of them share becomes one
//! entry, and the rest small overrides. Merged for any of the clusters, the result is its own entry again.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_yaml::{Mapping, Value};

use super::{aim, references};
use crate::model::Cluster;
use crate::model::export::Entry;
use crate::render::fold;

/// The keys that lead to a leaf. Entries merge map by map, so a list is one leaf.
type Path = Vec<Value>;

/// One leaf of one cluster's entry.
struct Leaf<'a> {
    cluster: &'a Cluster,
    path: Path,
    value: Value,
}

/// `entries` are one cluster's each, and all have the same `name` or none. `holders` are the clusters
/// that an entry reaches if it names none.
pub fn entries(entries: &[(&Cluster, Entry)], holders: &[&Cluster]) -> Vec<Entry> {
    let mut leaves = Vec::new();
    for (cluster, entry) in entries {
        collect(cluster, &entry.0, &[], &mut leaves);
    }
    // An entry that names its clusters cannot be overridden by another that does.
    let names_no_clusters = aim::is_nearly_all(entries.len(), holders);
    let mut is_overridden = false;
    let mut shared = Mapping::new();
    let mut overrides: Vec<(Vec<&str>, Leaf)> = Vec::new();
    for mut same_path in fold(leaves, |leaf| leaf.path.clone()) {
        use_references(&mut same_path);
        // No override can take a leaf away, so the shared entry has only those that every cluster has.
        let is_on_all = same_path.len() == entries.len();
        let can_be_overridden = names_no_clusters && !same_path.iter().any(|leaf| is_document(&leaf.value));
        let mut groups = fold(same_path, |leaf| leaf.value.clone());
        groups.sort_by_key(|group| Reverse(group.len()));
        if is_on_all && (groups.len() == 1 || (can_be_overridden && groups[0].len() > 1)) {
            insert(&mut shared, &groups.remove(0)[0]);
            is_overridden |= !groups.is_empty();
        }
        for mut group in groups {
            overrides.push((group.iter().map(|leaf| leaf.cluster.name.as_str()).collect(), group.swap_remove(0)));
        }
    }

    let name = entries.first().and_then(|(_, entry)| entry.0.get("name"));
    let named = Entry::default().with("name", name);
    let with_fields = |mut entry: Entry, fields: Mapping| {
        entry.0.extend(fields);
        entry
    };
    let mut folded = Vec::new();
    // With nothing shared but the name, the overrides say it all, unless a cluster has nothing else.
    let has_settings = |fields: &Mapping| fields.keys().any(|key| key != "name");
    if has_settings(&shared) || (name.is_some() && !entries.iter().all(|(_, entry)| has_settings(&entry.0))) {
        let all: Vec<_> = entries.iter().map(|(cluster, _)| cluster.name.as_str()).collect();
        // One selector cannot override another.
        let aim = if is_overridden { aim::by_names } else { aim::aim };
        folded.push(with_fields(aim(named.clone(), &all, holders), shared));
    }
    for same_clusters in fold(overrides, |(clusters, _)| clusters.clone()) {
        let mut fields = Mapping::new();
        same_clusters.iter().for_each(|(_, leaf)| insert(&mut fields, leaf));
        folded.push(with_fields(aim::aim(named.clone(), &same_clusters[0].0, holders), fields));
    }
    folded
}

fn collect<'a>(cluster: &'a Cluster, fields: &Mapping, above: &[Value], leaves: &mut Vec<Leaf<'a>>) {
    for (key, value) in fields {
        let path = [above, std::slice::from_ref(key)].concat();
        match value {
            Value::Mapping(inner) if !inner.is_empty() => collect(cluster, inner, &path, leaves),
            _ => leaves.push(Leaf { cluster, path, value: value.clone() }),
        }
    }
}

fn insert(fields: &mut Mapping, leaf: &Leaf) {
    let mut root = Value::Mapping(std::mem::take(fields));
    *leaf.path.iter().fold(&mut root, |map, key| &mut map[key]) = leaf.value.clone();
    if let Value::Mapping(filled) = root {
        *fields = filled;
    }
}

/// A string may hold a whole document, which would merge with its override rather than give way to it.
fn is_document(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains('\n') || text.contains(": ") || text.contains("\":"))
}

/// Writes each value in the way that most of the clusters have in common, and as it is where that gains nothing.
fn use_references(leaves: &mut [Leaf]) {
    let spellings: Vec<_> = leaves.iter().map(|leaf| references::spellings(&leaf.value, leaf.cluster)).collect();
    let mut users: HashMap<&Value, usize> = HashMap::new();
    for spelling in spellings.iter().flatten() {
        *users.entry(spelling).or_default() += 1;
    }
    for (leaf, own) in leaves.iter_mut().zip(&spellings) {
        // Of equals this takes the first, which has the fewest references.
        if let Some(best) = own.iter().min_by_key(|spelling| Reverse(users[*spelling])) {
            leaf.value = best.clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Cloud, Eks};

    /// The entries of the clusters c-1, c-2 and so on, folded. An empty one stands for a cluster with none.
    fn folded(live: &[&str]) -> Value {
        let cluster = |number: usize| {
            let name = format!("c-{number}");
            let eks =
                Eks { region: "us-east-1".into(), name: name.clone(), access: Default::default(), exclusive: false };
            Cluster { name, cloud: Some(Cloud::Eks(eks)), ..Cluster::default() }
        };
        let clusters: Vec<_> = (1..=live.len()).map(cluster).collect();
        let with_entries = clusters.iter().zip(live).filter(|(_, text)| !text.is_empty());
        let parse = |text: &str| Entry(serde_yaml::from_str(&format!("{{{text}}}")).unwrap());
        let all: Vec<_> = with_entries.map(|(cluster, text)| (cluster, parse(text))).collect();
        let holders: Vec<_> = clusters.iter().collect();
        serde_yaml::to_value(entries(&all, &holders)).unwrap()
    }

    #[test]
    fn what_most_share_is_one_entry_and_the_rest_are_overrides() {
        let cases: [(&[&str], &str); 11] = [
            (&["name: a, v: 1", "name: a, v: 2", "name: a, v: 2"], "{name: a, v: 2}, {name: a, clusters: [c-1], v: 1}"),
            (&["t: {a: 1}", "t: {a: 1, b: 2}"], "{t: {a: 1}}, {clusters: [c-2], t: {b: 2}}"),
            (&["v: 1, w: 1", "v: 2, w: 2"], "{clusters: [c-1], v: 1, w: 1}, {clusters: [c-2], v: 2, w: 2}"),
            (
                &["v: 1, w: 0", "v: 1, w: 0", "v: 2, w: 0", "", ""],
                "{clusters: [c-1, c-2, c-3], w: 0}, {clusters: [c-1, c-2], v: 1}, {clusters: [c-3], v: 2}",
            ),
            (
                &["r: [c-1-dns]", "r: [c-2-dns]", "r: [own]"],
                "{r: ['${cluster.name}-dns']}, {clusters: [c-3], r: [own]}",
            ),
            (&["r: us-east-1/c-1", "r: us-east-1/c-2"], "{r: 'us-east-1/${cluster.name}'}"),
            (&["v: 1", "v: 1", "v: 2", ""], "{except: [c-4], v: 1}, {clusters: [c-3], v: 2}"),
            (&["v: 1, w: 0", "v: 1, w: 0", "v: 1, w: 0", "v: 1"], "{v: 1}, {except: [c-4], w: 0}"),
            (&["r: c-1", "r: c-1"], "{r: c-1}"),
            (&["r: c-10", "r: c-20"], "{clusters: [c-1], r: c-10}, {clusters: [c-2], r: c-20}"),
            (
                &["d: 'a: 1'", "d: 'a: 1'", "d: 'b: 1'"],
                "{clusters: [c-1, c-2], d: 'a: 1'}, {clusters: [c-3], d: 'b: 1'}",
            ),
        ];
        for (live, wanted) in cases {
            assert_eq!(folded(live), serde_yaml::from_str::<Value>(&format!("[{wanted}]")).unwrap(), "{live:?}");
        }
    }
}
