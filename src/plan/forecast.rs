//! Says of each change when it is expected, and of the plan where an apply would stop.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::{FullPlan, Planner};
use crate::model::{Action, Change, ClosedGate, Goal, Outcome, PlannedCheck, Stamp, Warning};
use crate::rollout::{Delay, Forecast, Member, Stage};
use crate::text::redact;

/// A change that is on its way through the fleet, as `status` has it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UnderWay {
    pub resource: String,
    /// Each field with the value that it gets.
    pub change: Vec<String>,
    pub waves: Vec<WaveProgress>,
    /// Waiting alone will not take it further.
    pub stopped: bool,
    pub waiting_for: String,
    pub next_due: Option<Timestamp>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WaveProgress {
    pub wave: u32,
    pub group: Option<String>,
    pub total: usize,
    pub done: usize,
    pub unhealthy: usize,
    pub expected_at: Option<Timestamp>,
}

impl Planner<'_> {
    /// The plan's changes, each with its time.
    pub(super) fn forecast(&self, full: &mut FullPlan) -> Vec<Change> {
        if !full.has_work() {
            return Vec::new();
        }
        let now = self.session.api.clock.now();
        let rollout = full.rollout(&self.scope, self.flags);
        let forecast = rollout.clone().forecast(now);
        let (mut changes, mut reverts, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for (id, (member, item)) in rollout.members.iter().zip(&full.items).enumerate() {
            let (Some(step), Ok(outcome)) = (&member.step, &item.outcome) else {
                let is_unconfirmed =
                    rollout.may_write(member) && item.is_declared && item.evidence.record.seen.is_unconfirmed();
                warnings.extend(is_unconfirmed.then(|| Warning::new(&item.address, UNCONFIRMED)));
                continue;
            };
            let mut change = item.change(&*item.resource, outcome, step.action);
            change.group = group_of(member);
            change.expected_at = forecast.starts.get(&id).copied().filter(|start| *start > now);
            change.due = change.expected_at.is_none() && !forecast.stalls.contains_key(&id);
            if step.stage == Stage::Back {
                (change.wave, change.group) = (1, None);
                change.notes.push(if self.goal == Goal::Rollback { ROLLBACK } else { REVERT }.to_owned());
                let stamp = item.evidence.record.stamp.as_ref().filter(|_| self.goal == Goal::Rollback);
                change.notes.extend(stamp.map(undone_note));
                reverts.push(item.address.clone());
            } else if member.rolls_back() && item.is_declared {
                change.rolls_back = true;
                change.notes.extend((!step.edit.is_empty()).then(|| undo_note(outcome).to_owned()));
            }
            warnings.extend(put_off(member).map(|message| Warning::new(&item.address, message)));
            changes.push(change);
        }
        let under_way = under_way(&rollout.members, &forecast, now);
        let checks = planned_checks(full);

        let plan = &mut full.plan;
        plan.reverts.extend(reverts);
        plan.warnings.extend(warnings);
        plan.next_due = changes.iter().filter_map(|change| change.expected_at).min();
        plan.checks = checks;
        plan.warnings.extend(forecast.rollback.iter().map(|evidence| {
            Warning::of_run(format!("an apply will begin by rolling back, unless this has passed: {evidence}"))
        }));
        let mut stalls: Vec<_> = forecast.stalls.values().collect();
        stalls.sort_by_key(|stall| stall.stage);
        for stall in stalls {
            let Some(reason) = stall.cause().map(|reason| redact::scrub(&reason).into_owned()) else { continue };
            if matches!(stall.delay, Delay::Held(_)) {
                plan.warnings.push(Warning::of_run(reason));
            } else if let (None, Stage::Wave(wave) | Stage::Removal(wave)) = (&plan.closed_gate, stall.stage) {
                plan.warnings.push(Warning::of_run(format!("the gate before {} is closed: {reason}", stall.stage)));
                plan.closed_gate = Some(ClosedGate { wave, reason });
            }
        }
        full.under_way = under_way;
        changes
    }
}

const REVERT: &str = "it is unhealthy and goes back, so it goes first, with no gate or soak";
const ROLLBACK: &str = "the change is then held, until the manifest drops it or `apply --retry` is run";
const UNCONFIRMED: &str = "no run has seen its last change work yet, so an apply has still to check it";

fn undone_note(Stamp { time, commit, .. }: &Stamp) -> String {
    let commit = commit.as_ref().map(|commit| format!(", from commit {commit}")).unwrap_or_default();
    format!("it undoes a change of {}{commit}", time.strftime("%F"))
}

/// Approving the change approves its undoing, so the plan says how far that goes.
fn undo_note(outcome: &Outcome<()>) -> &'static str {
    match outcome.edit.undo {
        _ if outcome.is_way_out => "it stays if its wave fails, since the values that it replaces have failed too",
        _ if outcome.is_on_record => "it is rolled back if its wave fails",
        Some(_) => "it is rolled back if its wave fails in this run; a later run could not undo it",
        None => "it could not be undone if its wave fails",
    }
}

/// The named group that the cluster is in, in the wave of its change.
fn group_of(member: &Member) -> Option<String> {
    member.seats.iter().filter(|seat| seat.wave == member.wave).find_map(|seat| seat.group().name.clone())
}

/// A change that comes later than its placement has it proves nothing in time.
fn put_off(member: &Member) -> Option<String> {
    let is_gated = member.step.as_ref().is_some_and(|step| matches!(step.stage, Stage::Wave(_)));
    let mut early = member.seats.iter().filter(|seat| is_gated && seat.wave < member.wave);
    let seat = early.find(|seat| (seat.wave as usize) < seat.choice.groups.len())?;
    Some(format!(
        "it is in wave {} of placement {}, but a dependency or another placement puts it off to wave {}",
        seat.wave, seat.choice.name, member.wave
    ))
}

fn planned_checks(full: &FullPlan) -> Vec<PlannedCheck> {
    let mut planned: BTreeMap<&str, PlannedCheck> = BTreeMap::new();
    for (cluster, check) in full.checks.iter().flat_map(|(cluster, all)| all.iter().map(move |one| (cluster, one))) {
        let first = || PlannedCheck { name: check.name.clone(), summary: check.summary(), clusters: Vec::new() };
        planned.entry(&check.name).or_insert_with(first).clusters.push(cluster.clone());
    }
    planned.into_values().collect()
}

/// One for each resource that has a change to come, and either waves or a reason to wait.
fn under_way(members: &[Member], forecast: &Forecast, now: Timestamp) -> Vec<UnderWay> {
    let mut families: BTreeMap<&str, Vec<(usize, &Member)>> = BTreeMap::new();
    for (id, member) in members.iter().enumerate().filter(|(_, member)| member.is_declared || member.step.is_some()) {
        families.entry(member.family).or_default().push((id, member));
    }
    let describe = |(family, members): (&str, Vec<(usize, &Member)>)| {
        let changing =
            members.iter().filter(|(_, member)| member.step.as_ref().is_some_and(|step| step.action != Action::Wait));
        let &(first, member) = changing.min_by_key(|(id, member)| (member.wave, forecast.starts.get(id)))?;
        let step = member.step.as_ref()?;
        let mut waves: BTreeMap<u32, WaveProgress> = BTreeMap::new();
        for (id, member) in &members {
            let new = || WaveProgress { wave: member.wave, group: group_of(member), ..WaveProgress::default() };
            let wave = waves.entry(member.wave).or_insert_with(new);
            wave.group.take_if(|group| Some(&*group) != group_of(member).as_ref());
            wave.total += 1;
            wave.done += usize::from(
                member.lag.is_none() && member.step.as_ref().is_none_or(|step| step.action == Action::Wait),
            );
            wave.unhealthy += usize::from(member.is_declared && member.is_failing());
            let start = forecast.starts.get(id).copied().filter(|start| *start > now);
            wave.expected_at = wave.expected_at.into_iter().chain(start).min();
        }
        let stall = forecast.stalls.get(&first).and_then(|stall| stall.cause());
        let cause = forecast.rollback.clone().or(stall);
        let stopped = cause.is_some();
        let waiting_for = cause.or_else(|| forecast.waits.get(&first).cloned());
        let fields = step.edit.fields.iter().map(|field| field.shown.new_value());
        let is_edit = matches!(step.action, Action::Update | Action::Adopt) && !step.edit.is_empty();
        (waves.len() > 1 || waiting_for.is_some()).then(|| UnderWay {
            resource: family.to_owned(),
            change: if is_edit { fields.collect() } else { vec![step.action.word().to_owned()] },
            waves: waves.into_values().collect(),
            stopped,
            waiting_for: redact::scrub(&waiting_for.unwrap_or_else(|| "the next apply".to_owned())).into_owned(),
            next_due: forecast.starts.get(&first).copied().filter(|start| *start > now),
        })
    };
    families.into_iter().filter_map(describe).collect()
}
