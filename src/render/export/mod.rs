//! A manifest written from what is live.

mod aim;
mod folding;
mod references;
mod yaml;

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde_yaml::{Mapping, Value};

pub(super) use references::text_referring;
pub use yaml::yaml;

use super::fold;
use crate::manifest::leftovers::Content;
use crate::model::cluster::KubeSource;
use crate::model::export::{Entry, Exported};
use crate::model::{Cluster, Warning};

fn cluster_entry(cluster: &Cluster, label_keys: &BTreeSet<String>) -> Result<Entry> {
    let cloud_name = Some(cluster.cloud_name()).filter(|name| *name != cluster.name);
    let mut entry = Entry::default().with("name", &cluster.name);
    if let Some(eks) = cluster.eks() {
        let mut fields = Entry::default().with("region", &eks.region).with("name", cloud_name);
        fields.0.extend(serde_yaml::from_value::<Mapping>(serde_yaml::to_value(&eks.access)?)?);
        entry = entry.with("eks", fields);
    }
    let aks = cluster.aks().map(|aks| {
        Entry::default()
            .with("subscription", &aks.subscription)
            .with("resourceGroup", &aks.resource_group)
            .with("name", cloud_name)
    });
    let kube = cluster.kube.as_ref().map(|access| {
        let source = match &access.source {
            KubeSource::Context { context, kubeconfig } => {
                Entry::default().with("context", context).with("kubeconfig", kubeconfig)
            }
            KubeSource::Cloud => Entry::default().with("cloud", true),
        };
        source.with("namespaces", &access.namespaces)
    });
    let labels = aim::labels_to_declare(cluster, label_keys);
    Ok(entry.with("aks", aks).with("kube", kube).with("labels", labels).with("paused", &cluster.paused))
}

fn escaped(mut entry: Entry, warnings: &mut Vec<Warning>) -> Entry {
    references::escape(&mut entry.0, Content::Plain, warnings);
    entry
}

/// Takes the companions out of the entries, and gives each once.
fn take_companions(entries: &mut [(&Cluster, Entry)], key: &str) -> Vec<Value> {
    let lists: Vec<_> = entries.iter_mut().filter_map(|(_, entry)| entry.0.shift_remove(key)).collect();
    let companions = lists.iter().filter_map(Value::as_sequence).flatten();
    fold(companions, |companion| *companion).into_iter().map(|equal| equal[0].clone()).collect()
}

pub fn manifest(stack: &str, clusters: &[Cluster], kinds: &[Exported], warnings: &mut Vec<Warning>) -> Result<Value> {
    let mut sections = Entry::default();
    let mut label_keys = BTreeSet::new();
    let listed: HashMap<_, _> = clusters.iter().map(|cluster| (&cluster.name, cluster)).collect();
    for kind in kinds {
        let mut entries = Vec::new();
        for (name, entry) in &kind.entries {
            entries.extend(listed.get(name).map(|&cluster| (cluster, escaped(entry.clone(), warnings))));
        }
        if let Some(key) = kind.companion_key {
            sections = sections.with(key, take_companions(&mut entries, key));
        }
        let name_of = |entry: &Entry| entry.name().map(str::to_owned);
        let mut by_name = fold(entries, |(_, entry)| name_of(entry));
        by_name.sort_by_key(|same_name| name_of(&same_name[0].1));
        let holders: Vec<&Cluster> = kind.holders.iter().filter_map(|name| listed.get(name).copied()).collect();
        let folded: Vec<_> = by_name.iter().flat_map(|same_name| folding::entries(same_name, &holders)).collect();
        let selectors = folded.iter().filter_map(|entry| entry.0.get("selector")?.as_mapping());
        label_keys.extend(selectors.flat_map(Mapping::keys).filter_map(Value::as_str).map(str::to_owned));
        sections = sections.with(kind.key, folded);
    }
    let mut cluster_entries = Vec::new();
    for cluster in clusters {
        cluster_entries.push(escaped(cluster_entry(cluster, &label_keys)?, warnings));
    }
    let mut document = Entry::default().with("stack", stack).with("clusters", cluster_entries);
    document.0.extend(sections.0);
    Ok(Value::Mapping(document.0))
}
