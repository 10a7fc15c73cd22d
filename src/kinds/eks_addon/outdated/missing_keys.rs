//! Gives each `version` that goes by minor its key for the minor that the clusters are about to move to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use super::Inquiry;
use super::update::{Aim, Origins, Update, Updates, choose};
use crate::kind::kind_address;
use crate::kinds::eks_addon::EksAddons;
use crate::kinds::eks_addon::version::{Catalog, Wish, compare};
use crate::manifest::Location;
use crate::model::{Absence, Cluster, PlanError, Warning};

/// One add-on on one cluster whose `version` lacks the key.
struct Gap<'a> {
    /// The key that the new one goes after.
    after: Location,
    cluster: &'a str,
    addon: &'a str,
    /// That key's value, once this run has rewritten it.
    earlier: String,
    catalog: Arc<Catalog>,
    is_in_scope: bool,
}

impl Inquiry<'_> {
    pub(super) async fn add_missing_keys(
        &self,
        clusters: &[Arc<Cluster>],
        origins: &Origins,
        aim: Aim,
        result: &mut Updates,
    ) {
        let Some(minor) = self.next_minor else { return };
        let mut by_place: BTreeMap<Location, Vec<Gap>> = BTreeMap::new();
        for cluster in clusters {
            match self.gaps(cluster, minor, origins, &result.updates).await {
                Ok(gaps) => gaps.into_iter().for_each(|gap| by_place.entry(gap.after.clone()).or_default().push(gap)),
                Err(error) if matches!(error.downcast_ref(), Some(Absence::Stopped(_))) => {}
                Err(error) => result.errors.push(PlanError::new(&kind_address::<EksAddons>(&cluster.name), error)),
            }
        }
        for (at, gaps) in by_place {
            let addon = gaps[0].addon.to_owned();
            if let Some(outside) = gaps.iter().find(|gap| !gap.is_in_scope) {
                let cluster = outside.cluster;
                let why = format!(
                    "{addon} at {at} gets no key for {minor}, since that would pin it on {cluster}, outside this run's scope"
                );
                result.warnings.extend(gaps.iter().any(|gap| gap.is_in_scope).then(|| Warning::of_run(why)));
                continue;
            }
            let Some(to) = version_for(&gaps, aim) else {
                let why =
                    format!("{addon} at {at} gets no key for {minor}, which runs neither its version nor a later one");
                result.warnings.push(Warning::of_run(why));
                continue;
            };
            let clusters = BTreeSet::from_iter(gaps.iter().map(|gap| gap.cluster.to_owned())).into_iter().collect();
            result.updates.push(Update { at, addon, from: None, kubernetes: Some(minor.to_owned()), to, clusters });
        }
        result.updates.sort_by(|a, b| a.at.cmp(&b.at));
    }

    async fn gaps<'a>(
        &'a self,
        cluster: &'a Cluster,
        minor: &str,
        origins: &Origins,
        updates: &[Update],
    ) -> Result<Vec<Gap<'a>>> {
        let mut gaps = Vec::new();
        for (addon, pin) in self.pins.on(cluster) {
            let Some(field) = pin.key_before_missing(minor) else { continue };
            if self.pins.is_paused(cluster, addon) {
                continue;
            }
            let (site, is_in_scope) = (self.site(cluster).await?, self.includes(cluster, addon));
            // On a cluster that is there already the key takes effect at once, whatever the scope.
            let counts = site.described.version == minor || (is_in_scope && site.next_minor.is_some());
            if !counts {
                continue;
            }
            let places = origins.of(&field.value.at, cluster).unwrap_or_default();
            let rewritten = updates.iter().find(|update| places.contains(&update.at)).map(|update| update.to.as_str());
            gaps.push(Gap {
                after: field.at.clone(),
                cluster: &cluster.name,
                addon,
                earlier: rewritten.or(field.value.text()).unwrap_or_default().to_owned(),
                catalog: site.next_catalog(addon, minor).await?,
                is_in_scope,
            });
        }
        Ok(gaps)
    }
}

/// A wish that is not exact carries over where it can be met. No cluster is to go down when it gets there.
fn version_for(gaps: &[Gap], aim: Aim) -> Option<String> {
    let earlier = gaps.iter().map(|gap| gap.earlier.as_str()).max_by(|a, b| compare(a, b))?;
    let catalogs: Vec<&Catalog> = gaps.iter().map(|gap| &*gap.catalog).collect();
    let wish = Wish::parse(earlier);
    if !matches!(wish, Wish::Exact(_)) && catalogs.iter().all(|catalog| catalog.can_meet(wish)) {
        return Some(earlier.to_owned());
    }
    choose(earlier, &catalogs, aim).map(str::to_owned)
}
