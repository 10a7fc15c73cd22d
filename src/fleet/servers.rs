//! Finds two entries that lead to one Kubernetes cluster. One could then delete what the other declares.

use std::sync::Arc;

use futures::future::join_all;

use super::Fleet;
use crate::api::Api;
use crate::api::kube::KubeClient;
use crate::manifest::{Location, Problems};
use crate::model::{Cluster, Server};

/// To be called once the fleet has been read. It costs a request for each cluster that has answered.
pub async fn check_servers(api: &Api, fleet: &Fleet) -> Result<(), Problems> {
    if api.kube.servers().is_empty() {
        return Ok(());
    }
    let clusters: Vec<&Cluster> = fleet.seen.iter().map(Arc::as_ref).filter(|cluster| cluster.kube.is_some()).collect();
    let servers =
        join_all(clusters.iter().map(|cluster| async { KubeClient::new(api, cluster).identify().await })).await;
    let known: Vec<(&Cluster, &Server)> = clusters
        .iter()
        .copied()
        .zip(&servers)
        .filter_map(|(cluster, server)| Some((cluster, server.as_ref()?)))
        .collect();
    let mut problems = Problems::default();
    for message in twins(&known) {
        problems.add(&Location::named("clusters"), message);
    }
    problems.into_result()
}

/// A message for each entry that leads where an earlier one does.
fn twins(known: &[(&Cluster, &Server)]) -> Vec<String> {
    let mut messages = Vec::new();
    for (index, (cluster, server)) in known.iter().enumerate() {
        let twin =
            known[..index].iter().find(|(other, its)| server.is_same_as(its) && share_namespaces(other, cluster));
        if let Some((twin, _)) = twin {
            messages.push(format!(
                "{} and {} lead to the same Kubernetes cluster, at {}; declare it once",
                cluster.name, twin.name, server.url
            ));
        }
    }
    messages
}

/// Entries that each keep to namespaces of their own cannot see each other's resources.
fn share_namespaces(a: &Cluster, b: &Cluster) -> bool {
    let (Some(a), Some(b)) = (&a.kube, &b.kube) else { return false };
    a.namespaces.is_empty() || b.namespaces.is_empty() || a.namespaces.iter().any(|name| b.namespaces.contains(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::{KubeAccess, KubeSource};

    #[test]
    fn the_uid_tells_clusters_apart_and_the_address_does_where_one_is_unknown() {
        let kube = KubeAccess { source: KubeSource::Cloud, namespaces: Vec::new() };
        let cluster = Cluster { kube: Some(kube), ..Cluster::default() };
        let server = |url: &str, uid: Option<&str>| Server { url: url.to_owned(), uid: uid.map(str::to_owned) };
        let first = server("gateway", Some("1"));
        for (second, count) in [
            (server("gateway", Some("2")), 0),
            (server("tunnel", Some("1")), 1),
            (server("gateway", None), 1),
            (server("tunnel", None), 0),
        ] {
            assert_eq!(twins(&[(&cluster, &first), (&cluster, &second)]).len(), count, "{second:?}");
        }
    }
}
