//! The names of the clusters that `--region` and `--aks` find.
//!
//! A manifest's addresses must not change when a second cluster of one name appears, so `discover` always adds the
//! region or resource group. A command line has no earlier run to agree with, and adds only what tells them apart.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::model::Cluster;

/// `clusters` is by name, and so is the result.
pub fn shorten(clusters: BTreeMap<String, Cluster>, declared: &[Cluster]) -> BTreeMap<String, Cluster> {
    let mut claims: HashMap<String, usize> = HashMap::new();
    for name in clusters.values().flat_map(|cluster| BTreeSet::from_iter(shorter_names(cluster))) {
        *claims.entry(name).or_default() += 1;
    }
    let renamed = clusters.into_values().map(|mut cluster| {
        if declared.iter().all(|named| named.name != cluster.name)
            && let Some(name) = shorter_names(&cluster).into_iter().find(|name| claims[name] == 1)
        {
            cluster.name = name;
        }
        (cluster.name.clone(), cluster)
    });
    renamed.collect()
}

/// Its name in the cloud, and then that with its profile's prefix.
fn shorter_names(cluster: &Cluster) -> Vec<String> {
    let without_region = cluster.eks().and_then(|eks| cluster.name.strip_suffix(&format!(".{}", eks.region)));
    [Some(cluster.cloud_name()), without_region].into_iter().flatten().map(str::to_owned).collect()
}
