//! One resource after planning, whatever its kind.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use futures::FutureExt;
use futures::future::BoxFuture;

use super::subject::decide;
use super::{Draft, Kind, Subject, Task};
use crate::model::export::Entry;
use crate::model::{Action, Address, Cluster, Digest, Fingerprint, Outcome, Scope, Status, Versions, Warning};

/// What planning found for one kind.
#[derive(Default)]
pub struct Findings {
    pub items: Vec<Finding>,
    /// For `export`: each cluster's name with one of its entries.
    pub entries: Vec<(String, Entry)>,
    pub warnings: Vec<Warning>,
}

pub struct Finding {
    pub address: Address,
    pub cluster: Arc<Cluster>,
    /// The kind's top-level key.
    pub kind: &'static str,
    pub is_declared: bool,
    pub in_scope: bool,
    /// Why its entry is paused. It is then reported, and not changed.
    pub paused: Option<String>,
    pub wave: u32,
    pub placements: BTreeSet<String>,
    /// Without its write, which apply plans anew from a fresh read.
    pub outcome: Result<Outcome<()>>,
    /// For what is live, when the goal is to describe it.
    pub status: Option<Status>,
    pub owners: Vec<String>,
    pub resource: Arc<dyn Resource>,
}

impl Finding {
    pub(super) fn new<K: Kind>(kind: &Arc<K>, draft: Draft<K>, scope: &Scope) -> Self {
        let Draft { mut subject, live, details, paused, outcome, spec_digest, .. } = draft;
        subject.pin = outcome.as_ref().ok().and_then(|outcome| outcome.pin.clone());
        Self {
            address: subject.address(),
            cluster: subject.cluster.clone(),
            kind: K::KEY,
            is_declared: subject.spec.is_some(),
            in_scope: scope.includes(&subject.address()),
            paused,
            wave: subject.wave,
            placements: subject.placements.clone(),
            outcome: outcome.map(|outcome| outcome.map_write(drop)),
            status: live.as_ref().filter(|_| subject.in_full).map(|live| K::status(live, details.as_ref())),
            owners: live.as_ref().map(|live| K::claims(live).owners(&subject.stack)).unwrap_or_default(),
            resource: Arc::new(Handle { kind: kind.clone(), subject, spec_digest }),
        }
    }

    /// `None` when it is in sync, or could not be planned.
    pub fn action(&self) -> Option<Action> {
        self.outcome.as_ref().ok()?.action()
    }

    pub fn versions(&self) -> Option<&Versions> {
        self.outcome.as_ref().ok()?.versions.as_deref()
    }

    /// Whether its change is a revert, which waits for no gate.
    pub fn is_going_back(&self) -> bool {
        self.action() == Some(Action::Update) && self.versions().is_some_and(Versions::is_going_back)
    }

    /// Whether it is unhealthy, with no write to send and no work under way that would end that.
    pub fn is_ailing(&self) -> bool {
        let waiting = self.outcome.as_ref().ok().and_then(|outcome| outcome.waiting());
        waiting.is_some_and(|waiting| waiting.is_unhealthy())
    }

    /// The changes that must succeed first.
    pub fn needs(&self) -> &[Address] {
        self.outcome.as_ref().map_or(&[], |outcome| &outcome.after)
    }
}

/// Nothing is sent until it is awaited.
pub type PendingWrite<'a> = BoxFuture<'a, Result<()>>;

/// What apply needs of a resource.
pub trait Resource: Send + Sync {
    /// Reads the resource again and plans it.
    fn examine<'a>(&'a self, task: &'a Task) -> BoxFuture<'a, Result<Outcome<PendingWrite<'a>>>>;

    /// Ties an approval to the merged entry, the cluster, and the [`Outcome::target`].
    fn digest(&self, target: Option<&str>) -> Digest;

    /// See [`Kind::HEALS_SLOWLY`].
    fn heals_slowly(&self) -> bool;
}

struct Handle<K: Kind> {
    kind: Arc<K>,
    subject: Subject<K>,
    spec_digest: Option<Arc<Fingerprint>>,
}

impl<K: Kind> Resource for Handle<K> {
    fn examine<'a>(&'a self, task: &'a Task) -> BoxFuture<'a, Result<Outcome<PendingWrite<'a>>>> {
        async move {
            let live = self.kind.read(&task.session, &self.subject).await?;
            let details = self.kind.inspect(&task.session, &self.subject, live.as_ref()).await?;
            let outcome = decide(&self.subject, live.as_ref(), &details)?;
            Ok(outcome.map_write(|write| async move { self.kind.write(task, &self.subject, write).await }.boxed()))
        }
        .boxed()
    }

    fn digest(&self, target: Option<&str>) -> Digest {
        Digest::new(self.spec_digest.as_deref(), &self.subject.cluster.identity(), target)
    }

    fn heals_slowly(&self) -> bool {
        K::HEALS_SLOWLY
    }
}
