//! Looks at what is live, with no regard to a manifest: nothing here is planned.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use futures::future::join_all;

use super::survey::{Unread, survey_all};
use super::{Kind, ResourceName, Session, Subject, kind_address};
use crate::model::description::{Description, Owner};
use crate::model::marker::Unreadable;
use crate::model::{Address, Cluster, Marker, PlanError, Removal, Scope, Status, Warning, shown};
use crate::text::suggest;

/// One live resource.
pub struct Sighting {
    pub address: Address,
    /// The kind's top-level key.
    pub kind: &'static str,
    pub owners: Vec<String>,
    pub status: Status,
}

#[derive(Default)]
pub struct Sightings {
    pub items: Vec<Sighting>,
    pub warnings: Vec<Warning>,
    pub errors: Vec<PlanError>,
}

fn subject<K: Kind>(session: &Session, cluster: &Arc<Cluster>, name: K::Name) -> Subject<K> {
    Subject {
        stack: session.stack.clone(),
        cluster: cluster.clone(),
        name,
        spec: None,
        placements: BTreeSet::new(),
        wave: 1,
        removal: Removal::AsMarked,
        in_full: true,
        pin: None,
    }
}

/// All of a kind that is in scope on these clusters.
pub(super) async fn sight<K: Kind>(
    kind: &Arc<K>,
    session: &Arc<Session>,
    clusters: &[Arc<Cluster>],
    scope: &Scope,
) -> Sightings {
    let mut sightings = Sightings::default();
    let mut found = Vec::new();
    for (cluster, reading) in clusters.iter().zip(survey_all(kind, session, clusters).await) {
        match reading {
            Ok(all) => found.extend(all.into_iter().map(|(name, live)| (subject::<K>(session, cluster, name), live))),
            Err(Unread::Stopped(why)) => {
                sightings.warnings.push(Warning::of_run(format!("cluster {} is skipped: {why}", cluster.name)));
            }
            Err(Unread::Failed(error)) => sightings.errors.push(error),
        }
    }
    found.retain(|(subject, _)| scope.includes(&subject.address()));
    let details =
        join_all(found.iter().map(|(subject, live)| Box::pin(kind.inspect(session, subject, Some(live))))).await;
    for ((subject, live), details) in found.iter().zip(details) {
        let address = subject.address();
        sightings.errors.extend(details.as_ref().err().map(|error| PlanError::new(&address, error)));
        let owners = K::claims(live).owners(&session.stack);
        sightings.items.push(Sighting {
            address,
            kind: K::KEY,
            owners,
            status: K::status(live, details.as_ref().ok()),
        });
    }
    sightings
}

pub(super) async fn describe<K: Kind>(
    kind: &K,
    session: &Session,
    cluster: &Arc<Cluster>,
    address: &Address,
) -> Result<Description> {
    if let Err(lack) = K::holds(cluster) {
        bail!("cluster {} can hold no {}, since {lack}", cluster.name, K::KEY);
    }
    let all = kind.survey(session, cluster).await;
    let all = all.map_err(|error| error.context(format!("cannot read cluster {}", cluster.name)))?;
    let Some((name, live)) = all.iter().find(|(name, _)| name.in_address() == address.name()) else {
        return Err(not_found::<K>(address, all.keys()));
    };
    let subject = subject::<K>(session, cluster, name.clone());
    let details = kind.inspect(session, &subject, Some(live)).await;
    let mut particulars = kind.particulars(session, &subject, live, details.as_ref().ok()).await;
    particulars.gaps.extend(details.as_ref().err().map(|error| format!("not all of it could be read: {error:#}")));
    for (key, value) in &mut particulars.settings {
        *value = shown::field(&[key], value);
    }

    let claims = K::claims(live);
    let markers = claims.ours.iter().map(|marker| (&session.stack, marker)).chain(&claims.others);
    Ok(Description {
        address: address.clone(),
        kind: K::KEY,
        status: K::status(live, details.as_ref().ok()).scrubbed(),
        owners: markers.map(|(stack, marker)| owner::<K>(stack, marker)).collect(),
        particulars,
    })
}

fn not_found<'a, K: Kind>(address: &Address, names: impl Iterator<Item = &'a K::Name>) -> anyhow::Error {
    let cluster = address.cluster();
    let known: Vec<_> = names.map(|name| Address::new(cluster, K::NOUN, name.in_address())).collect();
    if known.is_empty() {
        return anyhow!("{address} is not live, and nor is anything else under {}", kind_address::<K>(cluster));
    }
    anyhow!("{address} is not live; {}", suggest(address.as_str(), known.iter().map(Address::as_str)))
}

fn owner<K: Kind>(stack: &str, marker: &Result<Marker, Unreadable>) -> Owner {
    let stack = stack.to_owned();
    match marker {
        Err(why) => Owner { stack, problem: Some(format!("its marker {why}")), ..Owner::default() },
        Ok(marker) => Owner {
            stack,
            on_remove: Some(marker.on_remove),
            adopted: marker.adopted,
            tags: marker.tags.iter().cloned().collect(),
            fields: marker.fields.union(&marker.kept).filter_map(|field| K::field_label(field)).collect(),
            placements: marker.placements.iter().cloned().collect(),
            problem: None,
        },
    }
}
