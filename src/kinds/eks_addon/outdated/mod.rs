//! Installed add-ons against the catalog, and against the Kubernetes minor to come.

mod insights;
mod missing_keys;
mod origins;
mod pins;
pub mod rewrite;
pub mod update;

use std::sync::Arc;

use anyhow::Result;
use futures::future::{join_all, try_join_all};
use serde::Serialize;

pub use insights::Insight;
pub use pins::Pins;

use super::catalog::page::unknown_minor;
use super::version::{Catalog, compare};
use super::{EksAddons, eks_of};
use crate::api::aws::{EksClient, EksCluster};
use crate::kind::{Kind, Session, Unread, kind_address, survey_all};
use crate::model::{Address, Cluster, PlanError, Scope, Warning};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub address: Address,
    pub cluster: String,
    pub addon: String,
    pub kubernetes: String,
    pub installed: String,
    pub default: Option<String>,
    pub latest: Option<String>,
    pub outdated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<Upgrade>,
}

impl Row {
    pub fn blocks(&self) -> bool {
        self.upgrade.as_ref().is_some_and(|upgrade| upgrade.must_move || upgrade.pin.is_some())
    }
}

/// What moving the cluster to another minor takes of one add-on.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Upgrade {
    pub kubernetes: String,
    /// The installed version is not offered there.
    #[serde(rename = "blocks")]
    pub must_move: bool,
    /// A version to move to first, which runs on both minors.
    pub runs_on_both: Option<String>,
    /// The default version there. `None` when the add-on is not offered at all.
    pub default: Option<String>,
    /// What to change in the manifest's `version`, and where.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pin: Option<String>,
}

#[derive(Default)]
pub struct Findings {
    pub rows: Vec<Row>,
    /// Those that do not pass.
    pub insights: Vec<Insight>,
    /// How many add-ons that are not installed yet have a `version` that fails on the next minor. Each has a warning.
    pub blocking_to_come: usize,
    pub warnings: Vec<Warning>,
    pub errors: Vec<PlanError>,
}

/// What a run of `outdated` goes by.
pub struct Inquiry<'a> {
    pub kind: Arc<EksAddons>,
    pub session: &'a Arc<Session>,
    pub scope: &'a Scope,
    pub pins: &'a Pins,
    /// The minor that the clusters are to move to.
    pub next_minor: Option<&'a str>,
}

/// One cluster, as EKS describes it.
struct Site<'a> {
    kind: &'a EksAddons,
    cluster: &'a Cluster,
    client: Arc<EksClient>,
    described: Arc<EksCluster>,
    /// `None` also for a cluster that is there already.
    next_minor: Option<&'a str>,
}

impl Site<'_> {
    async fn catalog(&self, addon: &str) -> Result<Arc<Catalog>> {
        Ok(self.kind.catalog_for(&self.client, addon, &self.described).await?)
    }

    async fn next_catalog(&self, addon: &str, minor: &str) -> Result<Arc<Catalog>> {
        let catalog = self.kind.catalog(&self.client, addon, minor).await?;
        // A minor that EKS does not have looks as if every add-on had been withdrawn.
        if catalog.versions.is_empty()
            && self.kind.catalog(&self.client, "kube-proxy", minor).await?.versions.is_empty()
        {
            return Err(unknown_minor(minor));
        }
        // An upgrade brings the new minor's latest platform version, which runs all that the minor does.
        let upgraded = EksCluster { platform_version: None, ..EksCluster::clone(&self.described) };
        Ok(catalog.without(|conditions| conditions.bar(&upgraded)))
    }
}

impl Inquiry<'_> {
    async fn site<'a>(&'a self, cluster: &'a Cluster) -> Result<Site<'a>> {
        let aws = &self.session.api.aws;
        let eks = eks_of(cluster)?;
        let client = aws.client(&eks.access, &eks.region).await?;
        let described = aws.usable_cluster(eks, cluster.discovered).await?;
        let next_minor = self.next_minor.filter(|next| compare(next, &described.version).is_gt());
        Ok(Site { kind: &self.kind, cluster, client, described, next_minor })
    }

    fn includes(&self, cluster: &Cluster, addon: &str) -> bool {
        self.scope.includes(&address(cluster, addon))
    }

    pub async fn find(&self, clusters: &[Arc<Cluster>]) -> Findings {
        let surveys = survey_all(&self.kind, self.session, clusters).await;
        let per_cluster = clusters.iter().zip(surveys).map(|(cluster, survey)| async move {
            let installed = survey?.into_iter().map(|(name, live)| (name, live.version)).collect();
            let failed = |error| Unread::Failed(PlanError::new(&kind_address::<EksAddons>(&cluster.name), error));
            self.find_on(cluster, installed).await.map_err(failed)
        });
        let mut findings = Findings::default();
        for (cluster, found) in clusters.iter().zip(join_all(per_cluster).await) {
            match found {
                Ok(found) => {
                    findings.rows.extend(found.rows);
                    findings.insights.extend(found.insights);
                    findings.blocking_to_come += found.blocking_to_come;
                    findings.warnings.extend(found.warnings);
                }
                Err(Unread::Stopped(why)) => {
                    findings.warnings.push(Warning::of_run(format!("cluster {} is skipped: {why}", cluster.name)))
                }
                Err(Unread::Failed(error)) => findings.errors.push(error),
            }
        }
        findings
    }

    /// `installed` has each add-on's name and version.
    async fn find_on(&self, cluster: &Cluster, installed: Vec<(String, String)>) -> Result<Findings> {
        let site = self.site(cluster).await?;
        let in_scope = installed.iter().filter(|(addon, _)| self.includes(cluster, addon));
        let rows = try_join_all(in_scope.map(|(addon, version)| self.row(&site, addon, version))).await?;
        let mut findings = Findings { rows, ..Findings::default() };
        let Some(next) = site.next_minor else { return Ok(findings) };

        let is_to_come = |addon: &str| self.includes(cluster, addon) && installed.iter().all(|(name, _)| name != addon);
        for (addon, pin) in self.pins.on(cluster).filter(|(addon, _)| is_to_come(addon)) {
            let advice = pin.advice_for(next, &*site.next_catalog(addon, next).await?);
            findings.blocking_to_come += usize::from(advice.is_some());
            let warning = |advice| format!("before Kubernetes {next}, {advice}");
            findings.warnings.extend(advice.map(|advice| Warning::new(&address(cluster, addon), warning(advice))));
        }
        let whole = kind_address::<EksAddons>(&cluster.name);
        if self.scope.includes(&whole) {
            match insights::read(&site.client, &eks_of(cluster)?.name, &cluster.name, &site.described.version).await {
                Ok(insights) => findings.insights = insights,
                Err(error) if error.is(403) => {
                    let message = "EKS's upgrade insights are left out; allow eks:ListInsights to see them";
                    findings.warnings.push(Warning::new(&whole, message));
                }
                Err(error) => findings
                    .warnings
                    .push(Warning::new(&whole, format!("EKS's upgrade insights are left out: {error}"))),
            }
        }
        Ok(findings)
    }

    async fn row(&self, site: &Site<'_>, addon: &str, installed: &str) -> Result<Row> {
        let now = site.catalog(addon).await?;
        let upgrade = match site.next_minor {
            Some(minor) => {
                let next = site.next_catalog(addon, minor).await?;
                let pin = self.pins.on(site.cluster).find(|(name, _)| *name == addon).map(|(_, pin)| pin);
                Some(upgrade(installed, pin, &now, &next, minor))
            }
            None => None,
        };
        let latest = now.versions.last().cloned();
        Ok(Row {
            address: address(site.cluster, addon),
            cluster: site.cluster.name.clone(),
            addon: addon.to_owned(),
            kubernetes: site.described.version.clone(),
            installed: installed.to_owned(),
            outdated: latest.as_ref().is_some_and(|latest| compare(installed, latest).is_lt()),
            default: now.default.clone(),
            latest,
            upgrade,
        })
    }
}

fn address(cluster: &Cluster, addon: &str) -> Address {
    Address::new(&cluster.name, EksAddons::NOUN, Some(addon))
}

fn upgrade(installed: &str, pin: Option<&pins::Pin>, now: &Catalog, next: &Catalog, minor: &str) -> Upgrade {
    let must_move = !next.offers(installed);
    // The next minor's default saves a second update after the cluster's; else the newest does.
    let mut candidates = next.default.iter().chain(next.versions.iter().rev());
    let runs_on_both = candidates.find(|version| must_move && now.offers(version)).cloned();
    // With one pin for all minors, the advice to move the add-on already means changing that pin, so the pin
    // gets no advice of its own. A pin by minor has a separate value for the next minor, which is always checked.
    let pin = pin.filter(|pin| pin.is_by_minor() || !must_move).and_then(|pin| pin.advice_for(minor, next));
    Upgrade {
        kubernetes: minor.to_owned(),
        must_move,
        runs_on_both,
        default: next.default.clone().or_else(|| next.versions.last().cloned()),
        pin,
    }
}
