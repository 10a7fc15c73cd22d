//! EKS's catalog: the add-ons on offer, and what each version takes. Each part is read once for a region.

mod check;
mod choice;
mod keys;
pub mod listing;
pub mod page;
mod schema;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, ensure};
use futures::future::join_all;
use serde::Serialize;

pub(super) use check::{check, step_takes};
pub(super) use choice::Terms;
pub use keys::Key;
use listing::Listing;
pub use schema::Schema;

use super::live::Live;
use super::version::Catalog;
use super::{EksAddons, eks_of};
use crate::api::aws::{EksClient, EksCluster};
use crate::api::retry::Repeat;
use crate::api::{ApiError, Memo, found};
use crate::kind::Session;
use crate::model::Cluster;
use crate::text::suggest;

/// An error that rests on what the catalog says.
pub(super) fn refusal(message: impl std::fmt::Display) -> anyhow::Error {
    if crate::api::is_simulated() {
        anyhow!("{message} (this is the sandbox's small catalog, and that of EKS has more)")
    } else {
        anyhow!("{message}")
    }
}

#[derive(Default)]
pub(super) struct Cache {
    /// By region, add-on and Kubernetes minor.
    catalogs: Memo<(String, String, String), Arc<Catalog>>,
    /// By region, add-on and version.
    releases: Memo<(String, String, String), Arc<Release>>,
    /// The names in the manifest's entries, if the run follows those.
    pub(super) declared: OnceLock<HashSet<String>>,
    /// By region.
    everything: Memo<String, Arc<Vec<Listing>>>,
}

/// What one version of an add-on takes.
#[derive(Default)]
pub struct Release {
    pub schema: Option<Arc<Schema>>,
    /// Empty when the version has no pod identity.
    pub service_accounts: Vec<ServiceAccount>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ServiceAccount {
    pub name: String,
    /// The ARNs of the managed policies that AWS recommends.
    #[serde(rename = "recommendedPolicies")]
    pub policies: Vec<String>,
}

impl Release {
    /// The service account that is to get a pod identity association. `name` and `version` are the add-on's.
    pub fn service_account(&self, name: &str, version: &str, wanted: &str) -> Result<&ServiceAccount> {
        self.find_account(name, version, wanted).map_err(refusal)
    }

    fn find_account(&self, name: &str, version: &str, wanted: &str) -> Result<&ServiceAccount> {
        ensure!(
            !self.service_accounts.is_empty(),
            "{name} {version} does not support pod identity; `trueup catalog {name}` says whether a newer version does"
        );
        self.service_accounts.iter().find(|account| account.name == wanted).ok_or_else(|| {
            let known = self.service_accounts.iter().map(|account| account.name.as_str());
            anyhow!("{name} {version} has no service account `{wanted}`; {}", suggest(wanted, known))
        })
    }
}

impl EksAddons {
    /// The versions of an add-on that a Kubernetes minor runs.
    pub(super) async fn catalog(&self, client: &EksClient, name: &str, minor: &str) -> Result<Arc<Catalog>, ApiError> {
        let read = || async {
            let listing = listing::read(client, Some(name), Some(minor)).await?.pop();
            Ok(Arc::new(listing.map(|listing| listing.for_minor(minor)).unwrap_or_default()))
        };
        self.cache.catalogs.get((client.region.clone(), name.to_owned(), minor.to_owned()), read).await
    }

    /// Reads the catalog of the stack's add-ons on one cluster while the other clusters are still being read, which
    /// saves a plan one round trip. Whoever needs it later reports a failure.
    pub(super) async fn read_catalog_ahead(
        &self,
        session: &Session,
        cluster: &Cluster,
        addons: &BTreeMap<String, Live>,
    ) -> Result<()> {
        let (eks, aws) = (eks_of(cluster)?, &session.api.aws);
        let Some((declared, minor)) = self.cache.declared.get().zip(aws.known_minor(eks)) else { return Ok(()) };
        let client = aws.client(&eks.access, &eks.region).await?;
        let own = addons.iter().filter(|(name, live)| live.claims.ours.is_some() && declared.contains(*name));
        join_all(own.map(|(name, _)| self.catalog(&client, name, &minor))).await;
        Ok(())
    }

    /// The versions of an add-on that this very cluster runs.
    pub(super) async fn catalog_for(
        &self,
        client: &EksClient,
        name: &str,
        cluster: &EksCluster,
    ) -> Result<Arc<Catalog>, ApiError> {
        let catalog = self.catalog(client, name, &cluster.version).await?;
        Ok(catalog.without(|conditions| conditions.bar(cluster)))
    }

    pub(super) async fn release(
        &self,
        client: &EksClient,
        name: &str,
        version: &str,
    ) -> Result<Arc<Release>, ApiError> {
        let read = || async {
            let reply = client
                .call(Repeat::Read, "DescribeAddonConfiguration", |sdk| {
                    sdk.describe_addon_configuration().addon_name(name).addon_version(version).send()
                })
                .await;
            let Some(reply) = found(reply)? else { return Ok(Arc::default()) };
            let accounts = reply.pod_identity_configuration.into_iter().flatten().filter_map(|account| {
                let policies = account.recommended_managed_policies.unwrap_or_default();
                Some(ServiceAccount { name: account.service_account?, policies })
            });
            Ok(Arc::new(Release {
                schema: reply.configuration_schema.as_deref().and_then(Schema::parse).map(Arc::new),
                service_accounts: accounts.collect(),
            }))
        };
        self.cache.releases.get((client.region.clone(), name.to_owned(), version.to_owned()), read).await
    }

    /// Why a minor, or with none the whole region, is offered no version of an add-on. This reads all
    /// of the catalog, which is large, so it is for errors only.
    async fn explain_absence(&self, client: &EksClient, name: &str, minor: Option<&str>) -> Result<String, ApiError> {
        let read = || async { listing::read(client, None, None).await.map(Arc::new) };
        let everything = self.cache.everything.get(client.region.clone(), read).await?;
        Ok(listing::explain_absence(&everything, name, minor))
    }
}
