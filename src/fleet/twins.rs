//! Finds an EKS cluster that is declared twice, under credentials that do not look alike.
//!
//! Credentials that are slow hold up no other cluster here. The AWS client settles their account
//! when their own cluster is read, and from then on refuses both entries.

use std::collections::HashMap;

use futures::future::join_all;

use crate::api::Api;
use crate::manifest::{Location, Manifest, Problems};

pub async fn check(api: &Api, manifest: &Manifest) -> Problems {
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for (name, eks) in manifest.clusters.iter().filter_map(|cluster| Some((&cluster.name, cluster.eks()?))) {
        by_name.entry((&eks.region, &eks.name)).or_default().push((name, eks));
    }
    let doubtful: Vec<_> = by_name.into_values().filter(|all| all.len() > 1).flatten().collect();
    for (name, eks) in &doubtful {
        api.aws.duplicates.add(name, eks);
    }
    let accounts = join_all(doubtful.iter().map(|(_, eks)| api.aws.account_if_at_hand(eks))).await;
    let mut problems = Problems::default();
    for ((_, eks), account) in doubtful.iter().zip(accounts) {
        if let Some(Err(clash)) = account.map(|account| api.aws.duplicates.settle(eks, &account)) {
            problems.add(&Location::named("clusters"), clash);
        }
    }
    problems
}
