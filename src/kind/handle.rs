//! What an apply can do with one resource, whatever its kind.

use std::sync::Arc;

use anyhow::{Context, Result};
use futures::FutureExt;
use futures::future::BoxFuture;

use super::{Kind, Session, Stale, Subject, Task};
use crate::api::ApiError;
use crate::api::retry::Failures;
use crate::model::{Digest, Evidence, Marker, Outcome, Record, Values};

/// Nothing is sent until it is awaited.
pub type PendingWrite<'a> = BoxFuture<'a, Result<()>>;

/// What it takes to bring a resource into line.
pub trait Resource: Send + Sync {
    /// Reads the resource again and plans it.
    fn examine<'a>(&'a self, task: &'a Task) -> BoxFuture<'a, Result<Outcome<PendingWrite<'a>>>>;

    /// Ties an approval to the merged entry, the cluster, and the [`Outcome::target`].
    fn digest(&self, target: Option<&str>) -> Digest;

    /// See [`Kind::HEALS_SLOWLY`].
    fn heals_slowly(&self) -> bool;
}

/// What a rollout needs of a resource besides.
pub trait Handle: Resource {
    /// Reads its health and its record, and no more.
    fn probe<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Evidence>>;

    /// Writes the record that `amend` makes of the live one, if it makes one, and nothing else.
    fn amend_record<'a>(&'a self, task: &'a Task, amend: &'a Amend<'a>) -> BoxFuture<'a, Result<()>>;

    /// Plans the rollback of its last change, which these values undo.
    fn undoing<'a>(&'a self, session: &'a Session, values: Values) -> BoxFuture<'a, Result<Undoing>>;
}

type Amend<'a> = dyn Fn(&Record) -> Option<Record> + Sync + 'a;

pub struct Undoing {
    pub resource: Arc<dyn Handle>,
    pub outcome: Outcome<()>,
}

impl<K: Kind> Resource for Subject<K> {
    fn examine<'a>(&'a self, task: &'a Task) -> BoxFuture<'a, Result<Outcome<PendingWrite<'a>>>> {
        async move {
            let live = self.kind.read(&task.session, self).await?;
            let (_, outcome) = self.plan(&task.session, live.as_ref(), &task.occasion(K::RECORD_BUDGET)).await;
            Ok(outcome?.map_write(|write| async move { self.kind.write(task, self, write).await }.boxed()))
        }
        .boxed()
    }

    fn digest(&self, target: Option<&str>) -> Digest {
        Digest::new(self.spec_digest.as_deref(), &self.cluster.identity(), target)
    }

    fn heals_slowly(&self) -> bool {
        K::HEALS_SLOWLY
    }
}

impl<K: Kind> Handle for Subject<K> {
    fn probe<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Evidence>> {
        async move {
            let (live, details) = self.kind.probe(session, self).await?;
            Ok(self.evidence(live.as_ref(), details.as_ref()))
        }
        .boxed()
    }

    fn amend_record<'a>(&'a self, task: &'a Task, amend: &'a Amend<'a>) -> BoxFuture<'a, Result<()>> {
        async move {
            let mut watch = task.watch();
            let mut failures = Failures::default();
            loop {
                match task.round(self.try_to_amend(task, amend)).await {
                    Err(error) if may_pass(&error, &mut failures) => {
                        watch.pause(&format!("{error:#}; reading again")).await?;
                    }
                    result => return result,
                }
            }
        }
        .boxed()
    }

    fn undoing<'a>(&'a self, session: &'a Session, values: Values) -> BoxFuture<'a, Result<Undoing>> {
        async move {
            let spec = K::with_values(self.spec.as_ref().context("it is not declared")?, &values)?;
            let mut subject = Subject { spec: Some(Arc::new(spec)), is_undoing: true, ..self.clone() };
            let live = self.kind.read(session, &subject).await?.context("it is gone")?;
            let marker = K::claims(&live).our_marker()?.context("it is not the stack's")?;
            subject.placements.clone_from(&marker.placements);
            let (_, outcome) = subject.plan(session, Some(&live), &session.foreseen(K::RECORD_BUDGET)).await;
            Ok(Undoing { outcome: outcome?.map_write(drop), resource: Arc::new(subject) })
        }
        .boxed()
    }
}

impl<K: Kind> Subject<K> {
    async fn try_to_amend(&self, task: &Task, amend: &Amend<'_>) -> Result<()> {
        let (Some(live), details) = self.kind.probe(&task.session, self).await? else { return Ok(()) };
        let Some(marker) = K::claims(&live).our_readable() else { return Ok(()) };
        let Some(record) = amend(&marker.record).filter(|record| *record != marker.record) else { return Ok(()) };
        let write = K::marking(self, &live, details.as_ref(), &Marker { record, ..marker.clone() })?;
        self.kind.write(task, self, write).await
    }
}

/// A busy resource is waited for until the task's time-out.
fn may_pass(error: &anyhow::Error, failures: &mut Failures) -> bool {
    error.is::<Stale>() || error.downcast_ref::<ApiError>().is_some_and(|error| failures.allow_another(error.class))
}
