//! Reads every cluster's and pool's tags beside the manifest's rules, for `trueup tags`.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::future::join_all;

use super::spec::TagSet;
use super::{AksTags, Holder, Live, aks_of, plan, resources_of};
use crate::api::azure::{self, Provisioning};
use crate::kind::{Kind, Session, kind_address, resolve_specs};
use crate::manifest::{Manifest, Problems};
use crate::model::tags::{self, ResourceTags};
use crate::model::{Absence, Address, Aks, Choices, Cluster, PlanError, Scope};

/// Each cluster and pool in scope, or why it cannot be read. Unlike a plan, this includes stopped clusters.
pub async fn report(
    session: &Session,
    manifest: &Manifest,
    fleet: &[&Cluster],
    choices: &Choices,
    scope: &Scope,
) -> Result<Vec<Result<ResourceTags, PlanError>>, Problems> {
    let is_wanted = |cluster: &&Cluster| {
        cluster.aks().is_some() && cluster.paused.is_none() && scope.touches(&kind_address::<AksTags>(&cluster.name))
    };
    let clusters: Vec<_> = fleet.iter().copied().filter(is_wanted).collect();
    let mut problems = Problems::default();
    let section = manifest.sections.get(AksTags::KEY);
    let declared =
        section.map(|section| resolve_specs::<AksTags>(manifest, section, &clusters, choices, &mut problems));
    problems.into_result()?;

    let mut rows = Vec::new();
    let readings = join_all(clusters.iter().map(|cluster| read(session, cluster))).await;
    for (index, (cluster, reading)) in clusters.iter().zip(readings).enumerate() {
        let entry = declared.as_ref().and_then(|declared| declared[index].first()).map(|entry| &*entry.spec);
        let (aks, resources) = match reading {
            Ok(read) => read,
            Err(error) if cluster.retired && error.is::<Absence>() => continue,
            Err(error) => {
                rows.push(Err(PlanError::unread(&kind_address::<AksTags>(&cluster.name), error)));
                continue;
            }
        };
        for (holder, live) in resources.iter().filter(|(_, live)| !live.state.is_managed) {
            let address = Address::new(&cluster.name, AksTags::NOUN, holder.pool());
            if scope.includes(&address) {
                let spec = entry.map(|entry| entry.of(holder)).unwrap_or_default();
                rows.push(row(address, aks, holder, &spec, live, &session.stack));
            }
        }
    }
    Ok(rows)
}

async fn read<'a>(session: &Session, cluster: &'a Cluster) -> Result<(&'a Aks, BTreeMap<Holder, Live>)> {
    let aks = aks_of(cluster)?;
    let listed = azure::existing(aks, session.api.azure.listed_cluster(aks).await?)?;
    Ok((aks, resources_of(&listed, &session.stack)))
}

fn row(
    address: Address,
    aks: &Aks,
    holder: &Holder,
    spec: &TagSet,
    live: &Live,
    stack: &str,
) -> Result<ResourceTags, PlanError> {
    if live.state.provisioning == Provisioning::Unknown {
        return Err(PlanError::new(&address, plan::unknown_state(holder)));
    }
    let tags = tags::assess(&spec.tags, live.tagged(), stack, &live.cluster.state.tags);
    Ok(ResourceTags {
        subscription: aks.subscription.clone(),
        resource_group: aks.resource_group.clone(),
        cluster: aks.name.clone(),
        pool: holder.pool().map(str::to_owned),
        complies: (!spec.tags.is_empty()).then(|| tags.values().all(|tag| tag.problem.is_none())),
        address,
        tags,
    })
}
