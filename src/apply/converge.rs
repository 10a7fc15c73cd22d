//! Brings one resource to its approved state: read, plan, check against the approval, write, repeat.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::time::Instant;

use crate::api::retry::Failures;
use crate::api::{ApiError, Class};
use crate::kind::{PendingWrite, Resource, Stale, Task, Watch};
use crate::model::guard::Unapproved;
use crate::model::{Change, Decision, Difference, Health, Proposal, guard};

const MOST_WRITES: u32 = 30;
/// How long, and through how many reads, the old state may still show after a write has been accepted.
const LONGEST_LAG: Duration = Duration::from_secs(60);
const FEWEST_LAGGING_READS: u32 = 5;

struct Convergence<'a> {
    task: &'a Task,
    resource: &'a dyn Resource,
    approved: &'a Change,
    watch: Watch<'a>,
    last_write: Option<LastWrite>,
    unwell_since: Option<Instant>,
    writes: u32,
    /// Of the requests for the step at hand.
    failures: Failures,
}

struct LastWrite {
    step: Option<&'static str>,
    diff: Vec<Difference>,
    ended: Instant,
    lagging_reads: u32,
}

/// The guard has refused a write. Its reason is part of the message, so it is not also given as the source.
#[derive(Debug, thiserror::Error)]
#[error("it has changed since the plan, so it was stopped: {why}{notes}; plan again")]
struct ChangedSincePlan {
    why: Unapproved,
    /// The notes of the differences, each after a semicolon.
    notes: String,
}

/// On success, the notes of the resource as it now is.
pub async fn converge(task: &Task, resource: &dyn Resource, approved: &Change) -> Result<Vec<String>> {
    let mut run = Convergence {
        task,
        resource,
        approved,
        watch: task.watch(),
        last_write: None,
        unwell_since: None,
        writes: 0,
        failures: Failures::default(),
    };
    loop {
        let accepted = task.accepted_writes();
        match task.round(run.round()).await {
            Ok(ControlFlow::Break(notes)) => return Ok(notes),
            Ok(ControlFlow::Continue(())) => {}
            Err(error) => {
                // It got further than before, so this is another request's failure.
                if task.accepted_writes() > accepted && !error.is::<Stale>() {
                    run.failures = Failures::default();
                    run.writes += 1;
                }
                run.recover(error).await?;
            }
        }
        ensure!(
            run.writes <= MOST_WRITES,
            "it does not settle after {MOST_WRITES} writes; something else keeps changing it"
        );
    }
}

impl Convergence<'_> {
    /// Reads and plans once, and then waits or writes. It breaks when the resource is in sync.
    async fn round(&mut self) -> Result<ControlFlow<Vec<String>>> {
        let outcome = self.resource.examine(self.task).await?;
        match outcome.decision {
            Decision::InSync => return Ok(ControlFlow::Break(outcome.notes)),
            Decision::Wait(waiting) | Decision::Change(Proposal { held_by: Some(waiting), .. }) => {
                self.wait(&waiting).await?;
            }
            Decision::Change(proposal) => self.write(proposal, outcome.target.as_deref(), outcome.instance).await?,
        }
        Ok(ControlFlow::Continue(()))
    }

    /// `Ok` when another round may fix it. Whether a request took effect is settled by the next
    /// read, never by sending it again blind.
    async fn recover(&mut self, error: anyhow::Error) -> Result<()> {
        if error.is::<Stale>() && self.writes < MOST_WRITES {
            self.writes += 1;
            return self.watch.pause(&format!("{error}; reading again")).await;
        }
        let class = error.downcast_ref::<ApiError>().map_or(Class::Final, |error| error.class);
        if !self.failures.allow_another(class) {
            return Err(error);
        }
        let state = format!("{error:#}; reading again");
        match class {
            // The request has made its own pause, in the quota's time.
            Class::Throttled | Class::Withheld => self.task.carry_on(&state),
            _ => self.watch.pause(&state).await,
        }
    }

    async fn wait(&mut self, waiting: &Health) -> Result<()> {
        let is_excused = self.resource.heals_slowly() && self.task.has_written();
        if is_excused || !waiting.is_unhealthy() {
            self.unwell_since = None;
        } else if waiting.is_overdue(self.unwell_since.get_or_insert_with(Instant::now).elapsed(), self.task.clock()) {
            bail!("{}", waiting.reason);
        }
        self.watch.pause(&waiting.reason).await
    }

    async fn write(
        &mut self,
        proposal: Proposal<PendingWrite<'_>>,
        target: Option<&str>,
        instance: Option<String>,
    ) -> Result<()> {
        let Proposal { action, diff, step, write, .. } = proposal;
        // The same write is never sent twice in a row: the read that asks for it may merely lag.
        if let Some(last) = self.last_write.as_mut().filter(|last| last.step == step && last.diff == diff) {
            last.lagging_reads += 1;
            if last.lagging_reads > FEWEST_LAGGING_READS
                && last.ended.elapsed() >= self.task.clock().scaled(LONGEST_LAG)
            {
                let paths: Vec<_> = diff.iter().map(|difference| difference.path.as_str()).collect();
                bail!(
                    "the write was accepted, but {} did not change; something else, such as a policy or a controller, puts it back",
                    paths.join(", ")
                );
            }
            return self.watch.pause("waiting for the write to show").await;
        }

        let digest = self.resource.digest(target);
        let now = Change { action, diff, digest, instance, ..self.approved.clone() }.with_losses();
        if let Err(why) = guard::covers(self.approved, &now) {
            let notes = now.diff.iter().filter_map(|difference| difference.note.as_ref());
            bail!(ChangedSincePlan { why, notes: notes.map(|note| format!("; {note}")).collect() });
        }
        self.unwell_since = None;
        write.await?;
        self.writes += 1;
        self.failures = Failures::default();
        self.last_write = Some(LastWrite { step, diff: now.diff, ended: Instant::now(), lagging_reads: 0 });
        self.watch = self.task.watch();
        Ok(())
    }
}

#[cfg(test)]
mod tests;
