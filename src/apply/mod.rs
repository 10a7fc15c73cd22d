//! The one executor. It asks the rollout what is next, does that, and tells it how it went.

mod converge;
mod observe;
mod rollback;
mod schedule;
mod stage;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use crate::clock::Clock;
use crate::kind::{Finding, Task};
use crate::model::{Action, Address, Change, Ending, Progress, Report, State, Way};
use crate::plan::{FullPlan, Planner};
use crate::rollout::{Delay, Id, Member, Next, Rollout, StepState};
use crate::text::redact;

const SHORTEST_BETWEEN_LOOKS: Duration = Duration::from_secs(10);
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_secs(60);
/// A canary that fails and recovers within a soak should still be seen.
const LOOKS_IN_A_WAIT: u32 = 10;
const ONLY_THE_LAST: &str =
    "a rollback undoes only the last change; if an earlier one is to blame, apply the file from before that";

pub struct Options {
    pub timeout: Duration,
    pub parallelism: usize,
    /// The longest wait for one next step.
    pub max_wait: Duration,
    pub skipped_checks: Vec<String>,
}

struct Run<'a> {
    planner: &'a Planner<'a>,
    full: &'a FullPlan,
    options: &'a Options,
    progress: &'a Arc<dyn Progress>,
    stop: &'a CancellationToken,
    rollout: Rollout<'a>,
    ids: HashMap<&'a Address, Id>,
    changes: HashMap<Id, &'a Change>,
    endings: BTreeMap<Id, Ending>,
    /// Those whose change this run has undone, or has begun to.
    gone_back: BTreeSet<Id>,
    /// What has gone wrong, beside the endings and the gates.
    problems: Vec<String>,
}

/// Carries out `full.plan`. Once `stop` is cancelled nothing new starts.
pub async fn run(
    planner: &Planner<'_>,
    full: &FullPlan,
    options: &Options,
    progress: &Arc<dyn Progress>,
    stop: &CancellationToken,
) -> Report {
    let ids: HashMap<_, _> = full.items.iter().enumerate().map(|(id, item)| (&item.address, id)).collect();
    let changes = full.plan.changes.iter().map(|change| (ids[&change.address], change)).collect();
    let mut rollout = full.rollout(&planner.scope, planner.flags);
    for member in &mut rollout.members {
        let mut checks = full.checks.get(&member.cluster.name).into_iter().flatten();
        member.has_skipped_check = checks.any(|check| options.skipped_checks.contains(&check.name));
    }
    let (endings, gone_back, problems) = Default::default();
    let mut run = Run { planner, full, options, progress, stop, rollout, ids, changes, endings, gone_back, problems };
    let next_due = run.drive().await;
    if next_due.is_some() && planner.flags.retries {
        run.lift_holds().await;
    }
    run.report(next_due)
}

impl Run<'_> {
    fn clock(&self) -> &Clock {
        &self.planner.session.api.clock
    }

    /// It returns the wait that it has left for a later run, if there is one.
    async fn drive(&mut self) -> Option<(Timestamp, String)> {
        let stop = self.stop;
        let mut announced = None;
        let mut interval = Duration::ZERO;
        while !stop.is_cancelled() {
            let now = self.clock().now();
            match self.rollout.next(now) {
                Next::Start(stage, ids) => {
                    self.stage(stage, ids).await;
                    self.rollout.time_passed();
                }
                Next::Observe(ids) => drop(stop.run_until_cancelled(self.observe(ids)).await),
                Next::WaitUntil(time, why) => {
                    let left = time.duration_since(now).unsigned_abs();
                    if left > self.options.max_wait {
                        return Some((time, why));
                    }
                    if announced.replace(time) != Some(time) {
                        self.progress.waiting(&format!("Until {time:.0}, {why}"));
                        let [shortest, longest] =
                            [SHORTEST_BETWEEN_LOOKS, LONGEST_BETWEEN_LOOKS].map(|span| self.clock().scaled(span));
                        interval = (left / LOOKS_IN_A_WAIT).clamp(shortest, longest);
                    }
                    stop.run_until_cancelled(tokio::time::sleep(left.min(interval))).await;
                    self.rollout.time_passed();
                }
                Next::RollBack(rollback) => {
                    self.roll_back(rollback).await;
                    break;
                }
                Next::Stop(_) | Next::Done => break,
            }
        }
        None
    }

    fn report(mut self, next_due: Option<(Timestamp, String)>) -> Report {
        let is_interrupted = self.stop.is_cancelled();
        let stalls = self.rollout.stalls(self.clock().now());
        let cut_short = if is_interrupted { "interrupted" } else { "the run stopped to roll a wave back" };
        let advice = if self.planner.is_rolling_out() { self.advice() } else { self.advice_after_rollback() };
        let mut results = Vec::new();
        for change in &self.full.plan.changes {
            let id = self.ids[&change.address];
            results.push(self.endings.remove(&id).unwrap_or_else(|| {
                let stall = stalls.get(&id).filter(|_| !is_interrupted);
                let why = stall.map_or_else(|| cut_short.to_owned(), |stall| stall.summary());
                let is_excused = stall.is_some_and(|stall| matches!(stall.delay, Delay::Until(..) | Delay::Asked(_)));
                Ending { is_excused, ..ending(change, State::NotStarted, Some(why)) }
            }));
        }
        // What an earlier run changed, and this one has rolled back, is in no plan.
        results.extend(std::mem::take(&mut self.endings).into_values());

        let mut stopped = std::mem::take(&mut self.problems);
        if !is_interrupted && stopped.is_empty() {
            stopped = self.rollout.reasons_to_stop(&stalls);
        }
        let mut report = Report { results, stopped, next_due, is_interrupted };
        if report.has_failed() {
            report.stopped.extend(advice);
        }
        report.stopped.iter_mut().for_each(|reason| *reason = redact::scrub(reason).into_owned());
        report
    }

    /// How to undo what has failed.
    fn advice(&self) -> Option<String> {
        let can_be_undone = |(member, item): &(&Member, &Finding)| {
            let record = &member.evidence.record;
            let is_suspect = member.evidence.health.is_unhealthy() || record.seen.is_unconfirmed();
            let is_bad = is_suspect && member.is_failing() && record.way == Way::Forward && record.replaced.is_some();
            let has_failed = member.state() == Some(StepState::Failed) && !record.goes_back();
            let is_undone = self.gone_back.contains(&self.ids[member.address]);
            !is_undone && (is_bad || (has_failed && item.outcome.as_ref().is_ok_and(|outcome| outcome.is_on_record)))
        };
        let members = self.rollout.members.iter().zip(&self.full.items).filter(can_be_undone);
        let patterns: BTreeSet<_> = members.map(|(member, _)| format!("'*/{}'", member.address.resource())).collect();
        let patterns = Vec::from_iter(patterns).join(" ");
        (!patterns.is_empty()).then(|| format!("to undo the last change, run `trueup rollback {patterns}`"))
    }

    fn advice_after_rollback(&self) -> Option<String> {
        let has_failed = |member: &Member| {
            member.state() == Some(StepState::Failed) && self.full.plan.reverts.contains(member.address)
        };
        self.rollout.members.iter().any(has_failed).then(|| ONLY_THE_LAST.to_owned())
    }

    fn finish(&mut self, id: Id, ending: Ending) {
        let state = match ending.status {
            State::Done => StepState::Done,
            State::Failed => StepState::Failed,
            State::Running | State::NotStarted | State::RolledBack => StepState::Dropped,
        };
        self.progress.finished(&ending);
        self.rollout.ended(id, state);
        self.endings.insert(id, ending);
    }

    fn task(&self, id: Id) -> Task {
        let member = &self.rollout.members[id];
        let (session, address) = (self.planner.session.clone(), member.address.clone());
        let mut task = Task::new(session, address, self.options.timeout, self.stop.clone(), self.progress.clone());
        task.is_watched = member.is_watched() && self.planner.is_rolling_out();
        task
    }
}

fn ending(change: &Change, status: State, message: Option<String>) -> Ending {
    ending_of(&change.address, change.action, change.wave, status, message)
}

fn ending_of(address: &Address, action: Action, wave: u32, status: State, message: Option<String>) -> Ending {
    Ending {
        address: address.clone(),
        action,
        wave,
        status,
        message: message.map(|message| redact::scrub(&message).into_owned()),
        notes: Vec::new(),
        operations: Vec::new(),
        stays: false,
        is_excused: false,
    }
}
