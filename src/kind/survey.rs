//! Reads one kind on many clusters at once, keeping "unreadable" apart from "absent".

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};

use super::{Kind, Session, kind_address};
use crate::fleet;
use crate::model::{Absence, Cluster, PlanError};

/// Why nothing is known of a cluster.
#[derive(Clone, Debug)]
pub enum Unread {
    Stopped(String),
    Failed(PlanError),
}

/// All of a kind on one cluster.
///
/// A `BTreeMap` allocates room for several values at a time, often more than a cluster has. The values are
/// large, so they are boxed, and each unused place then costs only a pointer.
pub type Found<K> = BTreeMap<<K as Kind>::Name, Box<<K as Kind>::Live>>;

pub type Reading<K> = Result<Found<K>, Unread>;

/// The most clusters or resources being read at once. Each holds its requests and replies in memory
/// while it waits its turn, and this many still leaves room for a dead cluster to hold up no other.
pub const MOST_AT_ONCE: usize = 512;

/// In the clusters' order.
pub async fn survey_all<K: Kind>(kind: &Arc<K>, session: &Arc<Session>, clusters: &[Arc<Cluster>]) -> Vec<Reading<K>> {
    let tasks = clusters.iter().cloned().enumerate().map(|(index, cluster)| {
        let (kind, session) = (kind.clone(), session.clone());
        tokio::spawn(async move { (index, survey_one(&*kind, &session, &cluster).await) })
    });
    let ended = stream::iter(tasks).buffer_unordered(MOST_AT_ONCE);
    let mut readings: Vec<_> =
        ended.map(|ended| ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))).collect().await;
    readings.sort_unstable_by_key(|(index, _)| *index);
    readings.into_iter().map(|(_, reading)| reading).collect()
}

async fn survey_one<K: Kind>(kind: &K, session: &Session, cluster: &Cluster) -> Reading<K> {
    const SECOND_OPINION: Duration = Duration::from_secs(3);
    let error = match kind.survey(session, cluster).await {
        Ok(found) => return Ok(found.into_iter().map(|(name, live)| (name, Box::new(live))).collect()),
        Err(error) => error,
    };
    // A Kubernetes API that does not answer may belong to a cluster that is stopped or gone.
    let absence = match error.downcast_ref::<Absence>() {
        Some(absence) => Some(absence.clone()),
        None if cluster.kube.is_some() => {
            tokio::time::timeout(SECOND_OPINION, Box::pin(fleet::absence(&session.api, cluster))).await.ok().flatten()
        }
        None => None,
    };
    match absence {
        Some(Absence::Gone { .. }) if cluster.retired => Ok(BTreeMap::new()),
        Some(Absence::Stopped(why)) => Err(Unread::Stopped(why)),
        _ => Err(Unread::Failed(PlanError::unread(&kind_address::<K>(&cluster.name), error))),
    }
}
