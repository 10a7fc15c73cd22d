//! Lists clusters in the clouds, and matches them with those already known.

use std::collections::{BTreeSet, HashMap};

use aws_sdk_eks::types::ClusterStatus;
use futures::future::{join_all, try_join_all};

use crate::api::azure::Provisioning;
use crate::api::{Api, ApiError};
use crate::manifest::inventory::DiscoverEntry;
use crate::manifest::{Discovery, Place, Problems, Vars};
use crate::model::Absence;
use crate::model::access::{Account, account_of};
use crate::model::cluster::{Aks, Cloud, Cluster, Eks, KubeAccess, KubeSource, Labels, REGION_LABEL};
use crate::model::selector::has_all;
use crate::model::tags::{Keys, Tags};

/// The clusters of one region or subscription.
pub struct Listing {
    pub place: String,
    pub found: Result<Vec<Cluster>, ApiError>,
    /// The names of those that it holds, and whose tags cannot be read. They are not in `found`.
    pub unreadable: Vec<String>,
}

pub async fn list(api: &Api, discovery: &Discovery, declared: &[Cluster]) -> Vec<Listing> {
    let entry = &discovery.entry;
    let regions = entry.eks.iter().flat_map(|eks| &eks.regions);
    let subscriptions = entry.aks.iter().flat_map(|aks| &aks.subscriptions);
    let of_region = async |region: &str| Listing {
        place: region.to_owned(),
        found: list_eks(api, entry, region).await,
        unreadable: Vec::new(),
    };
    let of_subscription = async |id: &str| {
        let found = list_aks(api, entry, id, declared).await;
        let listing = if found.is_ok() { api.azure.clusters(id).await.ok() } else { None };
        let unreadable = listing.iter().flat_map(|listing| &listing.unreadable);
        let name = |aks: &Option<Aks>| aks.as_ref().map_or_else(|| "one with no name".into(), |aks| aks.name.clone());
        Listing { place: id.to_owned(), found, unreadable: unreadable.map(name).collect() }
    };
    let mut listings = join_all(regions.map(|region| of_region(region))).await;
    listings.extend(join_all(subscriptions.map(|id| of_subscription(id))).await);
    listings
}

async fn list_eks(api: &Api, entry: &DiscoverEntry, region: &str) -> Result<Vec<Cluster>, ApiError> {
    let access = entry.aws_access();
    let names = api.aws.cluster_names(&access, region).await?;
    let described = try_join_all(names.into_iter().map(|name| async {
        let eks = Eks { region: region.to_owned(), name, access: access.clone(), exclusive: false };
        match api.aws.cluster(&eks).await? {
            Some(described) => Ok(Some((eks, described))),
            None if api.aws.cluster_names(&access, region).await?.contains(&eks.name) => {
                Err(ApiError::fatal(format!("EKS lists the cluster {} but cannot describe it; try again", eks.name)))
            }
            None => Ok(None),
        }
    }));
    let mut clusters = Vec::new();
    for (mut eks, described) in described.await?.into_iter().flatten() {
        if described.status != ClusterStatus::Deleting
            && entry.match_tags.as_ref().is_none_or(|wanted| has_all(&described.tags, wanted))
        {
            eks.access.account = account_of(&described.arn).map(|account| Account(account.to_owned()));
            clusters.push(cluster(
                entry,
                format!("{}.{region}", eks.name),
                Cloud::Eks(eks),
                labels(&described.tags, Keys::Exact),
            ));
        }
    }
    Ok(clusters)
}

async fn list_aks(
    api: &Api,
    entry: &DiscoverEntry,
    subscription: &str,
    declared: &[Cluster],
) -> Result<Vec<Cluster>, ApiError> {
    let listing = api.azure.clusters(subscription).await?;
    // The list may lag, and a declared cluster that it left out would lose its tags' labels.
    let left_out = declared.iter().filter(|cluster| cluster.paused.is_none()).filter_map(Cluster::aks);
    let left_out = left_out
        .filter(|aks| aks.subscription.eq_ignore_ascii_case(subscription) && !listing.clusters.contains_key(&aks.id()));
    let left_out = try_join_all(left_out.map(|aks| api.azure.cluster(aks))).await?;
    let mut clusters = Vec::new();
    for listed in listing.clusters.values().chain(left_out.iter().flatten()) {
        let has_tag = |(key, value): (&String, &String)| {
            Keys::AnyCase.find(&listed.state.tags, key).is_some_and(|(_, live)| live == value)
        };
        if listed.state.provisioning != Provisioning::Deleting && entry.match_tags.iter().flatten().all(has_tag) {
            let aks = Aks {
                subscription: subscription.to_owned(),
                resource_group: listed.resource_group.clone(),
                name: listed.name.clone(),
            };
            let mut labels = labels(&listed.state.tags, Keys::AnyCase);
            labels.insert(REGION_LABEL.to_owned(), listed.location.clone());
            // Replies vary the case of a resource group, and an address must not vary with them.
            clusters.push(cluster(
                entry,
                format!("{}.{}", aks.name, aks.resource_group.to_lowercase()),
                Cloud::Aks(aks),
                labels,
            ));
        }
    }
    Ok(clusters)
}

fn labels(tags: &Tags, keys: Keys) -> Labels {
    tags.clone().into_iter().filter(|(key, _)| keys.marker_part(key).is_none()).collect()
}

/// Azure may return a key in another case than it was set in, and that must not move a cluster.
pub fn respell_labels(cluster: &mut Cluster, selecting_keys: &BTreeSet<String>) {
    if cluster.aks().is_none() {
        return;
    }
    for key in selecting_keys {
        if let Some(value) = Keys::AnyCase.find(&cluster.labels, key).map(|(_, value)| value.clone()) {
            cluster.labels.insert(key.clone(), value);
        }
    }
}

fn cluster(entry: &DiscoverEntry, name: String, cloud: Cloud, mut labels: Labels) -> Cluster {
    labels.extend(entry.labels.clone().unwrap_or_default());
    Cluster {
        name: format!("{}{name}", entry.prefix.as_ref().map_or("", |prefix| prefix)),
        cloud: Some(cloud),
        kube: entry.kube.clone().map(KubeAccess::from),
        labels,
        vars: entry.vars.clone().unwrap_or_default(),
        discovered: true,
        ..Cluster::default()
    }
    .with_built_in_labels()
}

pub fn give_context(cluster: &mut Cluster, discovery: &Discovery, vars: &Vars, problems: &mut Problems) {
    let Some(written) = &discovery.context else { return };
    let context = vars.substitute(written, Place::Cluster(cluster), problems);
    if let (Some(context), Some(kube)) = (context.text(), &mut cluster.kube) {
        let kubeconfig = discovery.entry.kube.as_ref().and_then(|kube| kube.kubeconfig());
        kube.source = KubeSource::Context { context: context.to_owned(), kubeconfig };
    }
}

/// Adds what discovery found to a cluster that was known already. What was said first wins.
pub fn absorb(first: &mut Cluster, found: Cluster) {
    if !first.discovered {
        first.fixed_labels = first.labels.keys().cloned().collect();
    }
    first.labels = found.labels.into_iter().chain(std::mem::take(&mut first.labels)).collect();
    first.vars = found.vars.into_iter().chain(std::mem::take(&mut first.vars)).collect();
    first.kube = first.kube.take().or(found.kube);
    first.discovered = true;
    if let (Some(Cloud::Eks(first)), Some(Cloud::Eks(found))) = (&mut first.cloud, found.cloud) {
        first.access.account = found.access.account;
    }
}

/// The region or subscription whose listing would hold the cluster.
pub fn place_of(cluster: &Cluster) -> Option<&str> {
    match cluster.cloud.as_ref()? {
        Cloud::Eks(eks) => Some(&eks.region),
        Cloud::Aks(aks) => Some(&aks.subscription),
    }
}

/// Clusters by where they are, short of the AWS account, which a manifest need not state.
pub struct Known(HashMap<String, Vec<(String, Option<Eks>)>>);

impl Known {
    pub fn new(declared: &[Cluster]) -> Self {
        let mut known = Self(HashMap::new());
        declared.iter().for_each(|cluster| known.add(cluster));
        known
    }

    fn key(cluster: &Cluster) -> String {
        cluster.eks().map_or_else(|| cluster.identity(), |eks| format!("{}/{}", eks.region, eks.name))
    }

    pub fn add(&mut self, cluster: &Cluster) {
        self.0.entry(Self::key(cluster)).or_default().push((cluster.name.clone(), cluster.eks().cloned()));
    }

    /// The name under which the cluster is known already.
    pub async fn name_of(&self, api: &Api, found: &Cluster) -> Result<Option<String>, ApiError> {
        for (name, known) in self.0.get(&Self::key(found)).into_iter().flatten() {
            let is_same = match (known, found.eks()) {
                (Some(known), Some(found)) => match known.access.account() {
                    Some(account) => found.access.account() == Some(account),
                    None => api
                        .aws
                        .cluster(known)
                        .await?
                        .is_some_and(|described| account_of(&described.arn) == found.access.account()),
                },
                _ => true,
            };
            if is_same {
                return Ok(Some(name.clone()));
            }
        }
        Ok(None)
    }
}

/// Whether the cluster's cloud says that it is stopped or gone. `None` also when it cannot say.
pub async fn absence(api: &Api, cluster: &Cluster) -> Option<Absence> {
    let error = match cluster.cloud.as_ref()? {
        Cloud::Eks(_) if !cluster.retired && !cluster.discovered => return None,
        Cloud::Eks(eks) => api.aws.usable_cluster(eks, cluster.discovered).await.err()?,
        Cloud::Aks(aks) => api.azure.usable_cluster(aks).await.err()?,
    };
    error.downcast().ok()
}
