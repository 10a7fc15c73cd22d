//! What `status`, `describe` and `export` need of a kind. It looks at what is live, and nothing here is planned.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use futures::future::join_all;

use super::survey::{Unread, survey_all};
use super::{Draft, Kind, ResourceName, Session, Subject, kind_address};
use crate::model::description::{Description, LastChange, Owner, Particulars};
use crate::model::export::Entry;
use crate::model::marker::Unreadable;
use crate::model::{Address, Cluster, Marker, Outcome, PlanError, Scope, Status, Warning, shown};
use crate::text::suggest;

pub trait View: Kind {
    fn status(live: &Self::Live, details: Option<&Self::Details>) -> Status;

    /// What `describe` shows beside the status and the owners. What cannot be read is a gap in it, and no error.
    fn particulars(
        &self,
        session: &Session,
        subject: &Subject<Self>,
        live: &Self::Live,
        details: Option<&Self::Details>,
    ) -> impl Future<Output = Particulars> + Send;

    /// What the manifest calls a field that a marker lists. `None` for one that is mere bookkeeping.
    fn field_label(field: &str) -> Option<String> {
        Some(field.to_owned())
    }

    /// Entries, without targeting, that declare what is live on one cluster and free to adopt.
    fn export(cluster: &[Draft<Self>], warnings: &mut Vec<Warning>) -> Vec<Entry>;
}

/// One live resource.
#[derive(Clone)]
pub struct Sighting {
    pub address: Address,
    /// The kind's top-level key.
    pub kind: &'static str,
    pub owners: Vec<String>,
    pub status: Status,
}

impl Sighting {
    pub(super) fn new<K: View>(subject: &Subject<K>, live: &K::Live, details: Option<&K::Details>) -> Self {
        let owners = K::claims(live).owners(&subject.stack);
        Self { address: subject.address(), kind: K::KEY, owners, status: K::status(live, details).scrubbed() }
    }
}

#[derive(Default)]
pub struct Sightings {
    pub items: Vec<Sighting>,
    /// Each cluster's name with one of the entries that would declare them.
    pub entries: Vec<(String, Entry)>,
    /// What those entries leave out.
    pub omissions: Vec<Warning>,
    /// The names of the clusters that are stopped, or cannot hold the kind for now.
    pub skipped: Vec<String>,
    pub warnings: Vec<Warning>,
    pub errors: Vec<PlanError>,
}

fn subject<K: Kind>(kind: &Arc<K>, session: &Session, cluster: &Arc<Cluster>, name: K::Name) -> Subject<K> {
    Subject { in_full: true, ..Subject::new(kind.clone(), &session.stack, cluster.clone(), name) }
}

/// All of a kind that is in scope on these clusters.
pub(super) async fn sight<K: View>(
    kind: &Arc<K>,
    session: &Arc<Session>,
    clusters: &[Arc<Cluster>],
    scope: &Scope,
) -> Sightings {
    let mut sightings = Sightings::default();
    let mut drafts = Vec::new();
    for (cluster, reading) in clusters.iter().zip(survey_all(kind, session, clusters).await) {
        match reading {
            Ok(all) => drafts.extend(all.into_iter().map(|(name, live)| {
                let subject = subject(kind, session, cluster, name);
                let in_scope = scope.includes(&subject.address());
                Draft {
                    subject,
                    live: Some(live),
                    details: None,
                    in_scope,
                    paused: None,
                    outcome: Ok(Outcome::in_sync()),
                }
            })),
            Err(Unread::Stopped(why)) => {
                sightings.skipped.push(cluster.name.clone());
                sightings.warnings.push(Warning::of_run(format!("cluster {} is skipped: {why}", cluster.name)));
            }
            Err(Unread::Failed(error)) => sightings.errors.push(error),
        }
    }
    let inspect = async |draft: &mut Draft<K>| {
        let details = kind.inspect(session, &draft.subject, draft.live.as_deref()).await;
        let error = details.as_ref().err().map(|error| PlanError::new(&draft.subject.address(), error));
        draft.details = details.ok();
        error
    };
    let errors = join_all(drafts.iter_mut().filter(|draft| draft.in_scope).map(|draft| Box::pin(inspect(draft)))).await;
    sightings.errors.extend(errors.into_iter().flatten());
    for draft in drafts.iter().filter(|draft| draft.in_scope) {
        sightings
            .items
            .extend(draft.live.as_deref().map(|live| Sighting::new(&draft.subject, live, draft.details.as_ref())));
    }
    for cluster in drafts.chunk_by(Draft::shares_cluster_with) {
        let entries = K::export(cluster, &mut sightings.omissions);
        sightings.entries.extend(entries.into_iter().map(|entry| (cluster[0].subject.cluster.name.clone(), entry)));
    }
    sightings
}

pub(super) async fn describe<K: View>(
    kind: &Arc<K>,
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
    let subject = subject(kind, session, cluster, name.clone());
    let details = kind.inspect(session, &subject, Some(live)).await;
    let mut particulars = kind.particulars(session, &subject, live, details.as_ref().ok()).await;
    particulars.gaps.extend(details.as_ref().err().map(|error| format!("not all of it could be read: {error:#}")));
    for (key, value) in &mut particulars.settings {
        *value = shown::field(&[key], value);
    }

    let claims = K::claims(live);
    let markers = claims.ours.iter().map(|marker| (&session.stack, marker)).chain(&claims.others);
    let label = |field: &str| K::field_label(field).unwrap_or_else(|| field.trim_start_matches('/').replace('/', "."));
    let newest = claims.readable().map(|marker| &marker.record).max_by_key(|record| record.time());
    Ok(Description {
        last_change: newest.and_then(|record| LastChange::of(record, label)),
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

fn owner<K: View>(stack: &str, marker: &Result<Marker, Unreadable>) -> Owner {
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
