//! What a kind's write gets from the executor: clients, a deadline, progress and cancellation.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

use super::Session;
use crate::api::ApiError;
use crate::api::permit::Permit;
use crate::clock::{Backoff, Clock};
use crate::model::{Address, Occasion, Progress};

/// The resource moved between the read and the write, which was refused. Apply reads it again.
#[derive(Debug, thiserror::Error)]
pub enum Stale {
    #[error("{0}")]
    Moved(String),
    /// The API's own refusal says so.
    #[error(transparent)]
    Refused(ApiError),
}

/// A signal came. It holds what the change was last doing.
#[derive(Debug, thiserror::Error)]
#[error("interrupted: {0}")]
pub struct Interrupted(pub String);

pub struct Task {
    pub session: Arc<Session>,
    /// A soak, a check or an automatic rollback will ask how the change went.
    pub is_watched: bool,
    address: Address,
    timeout: Duration,
    permit: Arc<Permit>,
    progress: Arc<dyn Progress>,
    operations: Mutex<Vec<String>>,
}

impl Task {
    pub fn new(
        session: Arc<Session>,
        address: Address,
        timeout: Duration,
        stop: CancellationToken,
        progress: Arc<dyn Progress>,
    ) -> Self {
        let permit = Permit::new(stop, timeout, &session.api.clock);
        Self { session, is_watched: false, address, timeout, permit, progress, operations: Mutex::default() }
    }

    pub fn occasion(&self, budget: usize) -> Occasion {
        Occasion { stamp: self.session.stamp(), is_watched: self.is_watched, budget }
    }

    pub fn clock(&self) -> &Clock {
        &self.session.api.clock
    }

    /// Runs one round of reading, planning and writing, under the change's [`Permit`].
    pub async fn round<T>(&self, round: impl Future<Output = T>) -> T {
        self.permit.round(round).await
    }

    /// Says what is about to be written, and refuses after a signal or the time-out.
    pub fn proceed(&self, step: &str) -> Result<()> {
        self.check_not_ended(&format!("stopped before {step}"))?;
        self.progress.status(&self.address, step);
        Ok(())
    }

    fn check_not_ended(&self, state: &str) -> Result<()> {
        if self.permit.is_interrupted() {
            bail!(Interrupted(state.to_owned()));
        }
        if self.permit.is_overdue() {
            bail!(
                "timed out after {}: {state}; it may still finish, so run apply again, with a longer --timeout if need be",
                humantime::format_duration(self.timeout)
            );
        }
        Ok(())
    }

    /// Shows `state` as progress, or fails with it after a signal or the time-out.
    pub fn carry_on(&self, state: &str) -> Result<()> {
        self.progress.status(&self.address, state);
        self.check_not_ended(state)
    }

    /// Notes the id under which the cloud has logged a write, for the apply's audit trail.
    pub fn record_operation(&self, id: impl Into<String>) {
        self.operations.lock().unwrap_or_else(PoisonError::into_inner).push(id.into());
    }

    pub fn operations(&self) -> Vec<String> {
        self.operations.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn accepted_writes(&self) -> u32 {
        self.permit.accepted_writes()
    }

    pub fn has_written(&self) -> bool {
        self.permit.has_written()
    }

    /// Starts a wait: poll, then [`Watch::pause`], in a loop.
    pub fn watch(&self) -> Watch<'_> {
        Watch { task: self, backoff: self.clock().polling_backoff() }
    }
}

pub struct Watch<'a> {
    task: &'a Task,
    backoff: Backoff,
}

impl Watch<'_> {
    /// For work that is never done sooner.
    pub fn starting_at(self, first_pause: Duration) -> Self {
        Self { backoff: self.backoff.starting_at(first_pause), ..self }
    }

    /// Shows `state` as progress and sleeps. Fails with it at the change's deadline, or after a signal.
    pub async fn pause(&mut self, state: &str) -> Result<()> {
        self.pause_at_least(Duration::ZERO, state).await
    }

    /// As [`Watch::pause`], for an API that has said when to ask again.
    pub async fn pause_at_least(&mut self, least: Duration, state: &str) -> Result<()> {
        let task = self.task;
        task.carry_on(state)?;
        task.permit.unless_ended(tokio::time::sleep(self.backoff.next_pause().max(least))).await;
        // At the deadline, one last look may find that it has finished.
        if task.permit.is_interrupted() {
            bail!(Interrupted(state.to_owned()));
        }
        Ok(())
    }
}
