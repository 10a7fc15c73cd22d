//! Azure: AKS clusters and their pools.

mod arm;
mod cloud;
mod cluster;
mod login;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::bail;
use serde_json::Value;
use url::Url;

pub use arm::{Arm, Call, Reply, code_and_message};
pub use cluster::{AksCluster, Provisioning, ResourceState};

use super::{ApiError, Memo, found};
use crate::clock::Clock;
use crate::model::{Absence, Aks};

/// Beyond any real list; it stops a server that hands out links for ever.
const MOST_PAGES: usize = 10_000;

pub struct Azure {
    pub arm: Arm,
    /// By subscription.
    listings: Memo<String, Arc<Listing>>,
    /// By [`Aks::id`]: the clusters that a list lacked, as their own URL has them.
    unlisted: Memo<String, Option<Arc<AksCluster>>>,
}

/// The clusters of one subscription.
#[derive(Default)]
pub struct Listing {
    /// By [`Aks::id`].
    pub clusters: BTreeMap<String, Arc<AksCluster>>,
    /// The items whose tags cannot be read, each with the cluster that it is about if it says so.
    pub unreadable: Vec<Option<Aks>>,
}

impl Listing {
    fn add(&mut self, item: &Value, subscription: &str) {
        match (cluster::identify(item, subscription), AksCluster::parse(item)) {
            (Some(aks), Some(cluster)) => {
                self.clusters.insert(aks.id(), Arc::new(cluster));
            }
            (aks, _) => self.unreadable.push(aks),
        }
    }

    pub fn cannot_read(&self, aks: &Aks) -> bool {
        self.unreadable.iter().flatten().any(|odd| odd.id() == aks.id())
    }
}

pub fn incomplete(what: &str) -> ApiError {
    ApiError::fatal(format!(
        "Azure's reply about {what} is incomplete; check AZURE_RESOURCE_MANAGER_ENDPOINT and any proxy"
    ))
}

impl Azure {
    pub(super) fn new(parallelism: usize, clock: &Clock) -> Self {
        Self { arm: Arm::new(parallelism, clock), listings: Memo::default(), unlisted: Memo::default() }
    }

    pub(super) fn forget_reads(&self) {
        self.listings.clear();
        self.unlisted.clear();
    }

    /// The subscriptions that this run has sent requests about, sorted.
    pub fn subscriptions(&self) -> Vec<String> {
        self.arm.trail().subscriptions.iter().cloned().collect()
    }

    /// Whom this run's tokens are for, sorted: a user's name, or an application's id. It takes no request.
    pub fn callers(&self) -> Vec<String> {
        self.arm.trail().callers.iter().cloned().collect()
    }

    /// The URL of the cluster, or of something under it.
    pub fn url(&self, aks: &Aks, under: &[&str]) -> Result<Url, ApiError> {
        let cluster = [
            "subscriptions",
            &aks.subscription,
            "resourceGroups",
            &aks.resource_group,
            "providers",
            "Microsoft.ContainerService",
            "managedClusters",
            &aks.name,
        ];
        self.arm.url(cluster.into_iter().chain(under.iter().copied()))
    }

    /// Every cluster of the subscription with its pools, from one paged list.
    pub async fn clusters(&self, subscription: &str) -> Result<Arc<Listing>, ApiError> {
        self.listings.get(subscription.to_lowercase(), || self.list(subscription)).await
    }

    async fn list(&self, subscription: &str) -> Result<Arc<Listing>, ApiError> {
        let mut listing = Listing::default();
        let path = ["subscriptions", subscription, "providers", "Microsoft.ContainerService", "managedClusters"];
        let mut url = self.arm.url(path)?;
        for _ in 0..MOST_PAGES {
            let page = self.arm.send(subscription, Call::get(&url)).await?.body;
            for item in page["value"].as_array().ok_or_else(|| incomplete("the list of clusters"))? {
                listing.add(item, subscription);
            }
            let Some(link) = page["nextLink"].as_str().filter(|link| !link.is_empty()) else {
                return Ok(Arc::new(listing));
            };
            match self.arm.follow(link)? {
                next if next == url => break,
                next => url = next,
            }
        }
        Err(ApiError::fatal("the pages of Azure's list of clusters do not end"))
    }

    /// The cluster as it is now.
    pub async fn cluster(&self, aks: &Aks) -> Result<Option<Arc<AksCluster>>, ApiError> {
        let Some(reply) = found(self.arm.send(&aks.subscription, Call::get(&self.url(aks, &[])?)).await)? else {
            return Ok(None);
        };
        Ok(Some(Arc::new(AksCluster::parse(&reply.body).ok_or_else(|| incomplete("the cluster"))?)))
    }

    /// The cluster from its subscription's list.
    pub async fn listed_cluster(&self, aks: &Aks) -> Result<Option<Arc<AksCluster>>, ApiError> {
        let listed = match self.clusters(&aks.subscription).await {
            // A role on the cluster alone may not list the subscription.
            Err(error) if error.is(403) => None,
            Ok(listing) if listing.cannot_read(aks) => return Err(incomplete("the cluster")),
            listing => listing?.clusters.get(&aks.id()).cloned(),
        };
        // The list may lag, so only the cluster's own URL shows that it is gone.
        if listed.is_some() { Ok(listed) } else { self.unlisted.get(aks.id(), || self.cluster(aks)).await }
    }

    /// The cluster from its subscription's list, unless it is stopped or gone.
    pub async fn usable_cluster(&self, aks: &Aks) -> anyhow::Result<Arc<AksCluster>> {
        usable(aks, self.listed_cluster(aks).await?)
    }
}

pub fn existing(aks: &Aks, cluster: Option<Arc<AksCluster>>) -> Result<Arc<AksCluster>, Absence> {
    let Aks { subscription, resource_group, name } = aks;
    match cluster {
        None => Err(Absence::Gone {
            finding: format!(
                "Azure has no cluster {name} in the resource group {resource_group} of subscription {subscription}"
            ),
            advice: "check the cluster's `aks`, or mark it `retired`",
        }),
        Some(cluster) if cluster.state.provisioning == Provisioning::Deleting => {
            Err(Absence::Gone { finding: format!("Azure is deleting {name}"), advice: "mark the cluster `retired`" })
        }
        Some(cluster) => Ok(cluster),
    }
}

pub fn usable(aks: &Aks, cluster: Option<Arc<AksCluster>>) -> anyhow::Result<Arc<AksCluster>> {
    let cluster = existing(aks, cluster)?;
    if cluster.state.is_stopped {
        bail!(Absence::Stopped("Azure reports it as stopped, and trueup never starts a cluster".to_owned()));
    }
    Ok(cluster)
}
