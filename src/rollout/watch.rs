//! What is read and checked when, what a reading does to a soak, and when it calls for a rollback.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{Delay, Failures, Id, Member, Next, Obstacle, RollBack, Rollout, Stage, Stalls, StepState};
use crate::model::{Action, Evidence, Health, Period, Seen, Way};
use crate::text::list_some;

/// For each change that it lets through, a gate reads this many more of the middle waves' resources, in turn.
/// Reading them all at every gate would take requests in proportion to the square of the fleet.
const SPOT_CHECKS: usize = 2;
/// How long past its soak a change may be rolled back with nobody asking for that.
const LONGEST_TRIAL: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const OLD_READING: SignedDuration = SignedDuration::from_mins(1);

impl Member<'_> {
    /// Whether a run has yet to see its last change work.
    pub(super) fn owes_report(&self) -> bool {
        let has_just_changed = self.is_outdated && self.is_watched() && self.state() != Some(StepState::Dropped);
        self.is_declared && (has_just_changed || self.evidence.record.seen.is_unconfirmed())
    }

    /// Whether it is about to get the values of `other`'s last change as a part of that change. A new cluster is not,
    /// and neither is one that has had them and has drifted.
    fn gets_change_of(&self, other: &Member) -> bool {
        self.pending().is_some_and(|step| step.action != Action::Create)
            && self.brings(&other.evidence.record.new, other).is_some()
            && self.brings(&self.evidence.record.new, self).is_none()
    }

    /// Whether its pending change gives it only what it ran before, and has not failed with.
    fn asks_to_go_back(&self) -> bool {
        let record = &self.evidence.record;
        self.pending().is_some_and(|step| step.hold.is_none() && record.ran_before(&step.edit.new_tokens()))
            && !self.tries_again()
    }

    /// Whether an earlier run began an automatic rollback of it, and no other change has been asked for since.
    fn has_unfinished_rollback(&self) -> bool {
        let record = &self.evidence.record;
        let has_other_change = self.pending_write().is_some_and(|step| step.hold.is_none());
        let has_just_changed = self.step.is_some() && self.pending().is_none();
        record.way == Way::Rollback && matches!(record.seen, Seen::Awaited(_)) && !has_other_change && !has_just_changed
    }

    /// Whether an automatic rollback may undo its last change. None ever brings back what has failed.
    fn may_be_undone(&self) -> bool {
        self.evidence.record.way == Way::Forward && !self.evidence.record.is_way_out()
    }

    fn is_recent(&self, now: Timestamp) -> bool {
        let changed_at = self.evidence.record.time().unwrap_or(now);
        now.duration_since(changed_at).unsigned_abs() <= self.soak().saturating_add(LONGEST_TRIAL)
    }

    /// Whether its cluster's checks must pass before its change, so that old trouble is not blamed on that.
    pub(super) fn needs_baseline(&self) -> bool {
        let is_change = self.pending_write().is_some_and(|step| !step.is_formality);
        self.is_declared && self.checks.is_some() && is_change
    }

    /// Time counts from when it was first seen healthy. Until that is on record, all of the soak lies ahead.
    pub(super) fn soak_end(&self, now: Timestamp) -> Timestamp {
        let start = if let Seen::HealthySince(since) = self.evidence.record.seen { since } else { now };
        start.checked_add(self.soak()).unwrap_or(Timestamp::MAX)
    }
}

impl<'a> Rollout<'a> {
    /// Whether this run may write to the member.
    pub fn may_write(&self, member: &Member) -> bool {
        !member.is_paused && self.setting.scope.includes(member.address)
    }

    /// The pending changes that the member's own still has to answer for: those of later waves, and the rest of its own.
    fn followers(&self, member: &Member<'a>) -> impl Iterator<Item = &Member<'a>> {
        let (wave, address) = (member.own_wave(), member.address);
        self.family(member)
            .filter(move |other| other.wave >= wave && other.address != address && other.pending().is_some())
    }

    /// Whether its last change is unconfirmed, or still on its way through the fleet.
    pub(super) fn is_under_way(&self, member: &Member<'a>, now: Timestamp) -> bool {
        let record = &member.evidence.record;
        let is_spreading = || match record.way {
            Way::Creation => {
                member.soak_end(now) > now && self.followers(member).any(|other| other.wave > member.own_wave())
            }
            _ => self.followers(member).any(|other| other.gets_change_of(member)),
        };
        member.owes_report() || is_spreading()
    }

    /// Whether harm on its cluster is put down to its last change. That ends when the change is old, or a later wave has
    /// been changed since: a failure then stops the rollout, and a person decides.
    fn is_on_trial(&self, member: &Member<'a>, now: Timestamp) -> bool {
        let changed_at = member.evidence.record.time();
        let has_taken_over = |other: &Member| {
            let record = &other.evidence.record;
            other.own_wave() > member.own_wave() && record.way != Way::Creation && record.time() > changed_at
        };
        member.is_recent(now) && self.is_under_way(member, now) && !self.family(member).any(has_taken_over)
    }

    /// What its cluster's checks are asked about. `None` where it has no change that they could speak against.
    pub fn period(&self, id: Id, evidence: &Evidence, now: Timestamp) -> Option<Period> {
        let since = match evidence.record.seen {
            Seen::Awaited(since) if !evidence.record.goes_back() => Some(since),
            Seen::HealthySince(since) if self.is_under_way(&self.members[id], now) => Some(since),
            Seen::UnhealthyAt(_) => None,
            _ => return None,
        };
        Some(Period { changed_at: evidence.record.time().or(since)?, since })
    }

    /// Takes in a reading. It returns what the member's marker should now say, if that has changed.
    pub fn observed(&mut self, id: Id, evidence: Evidence, checks: Option<Health>, now: Timestamp) -> Option<Seen> {
        let member = &mut self.members[id];
        (member.evidence, member.checks) = (Cow::Owned(evidence), checks);
        (member.read_at, member.read_in_epoch, member.is_outdated) = (now, self.epoch, false);

        let member = &self.members[id];
        let (health, record) = (&member.evidence.health, &member.evidence.record);
        let is_failing = health.is_unhealthy() || member.failed_check().is_some();
        let is_working = health.is_healthy() && member.failing_checks().is_none();
        let is_changing = member.pending_write().is_some();
        let is_asked_for = self.setting.flags.last_wave.is_none_or(|last| member.wave <= last);
        // The plan ran no check, so it could not know that this is a revert.
        let is_revert = is_failing && is_asked_for && member.asks_to_go_back();
        let seen = match record.seen {
            // An unfinished rollback is on record as awaited, and must stay so.
            Seen::Awaited(_) if record.way == Way::Rollback => return None,
            _ if is_revert => Seen::UnhealthyAt(now),
            Seen::UnhealthyAt(_) if member.has_skipped_check => return None,
            Seen::Awaited(_) | Seen::UnhealthyAt(_) if is_working && !is_changing => Seen::HealthySince(now),
            Seen::Unwatched if self.must_soak(member, false) && self.is_soak_needed(member) => Seen::HealthySince(now),
            Seen::Awaited(_) | Seen::HealthySince(_)
                if (is_failing && self.is_under_way(member, now)) || self.is_being_fixed(member, now) =>
            {
                Seen::UnhealthyAt(now)
            }
            Seen::HealthySince(_) if is_failing && member.soak_end(now) > now => Seen::Unwatched,
            _ => return None,
        };
        if is_revert {
            self.put_first(id);
        }
        self.members[id].evidence.to_mut().record.seen = seen;
        Some(seen)
    }

    /// Whether `--skip-check` lets another change replace one that has not got through the fleet.
    fn is_being_fixed(&self, member: &Member<'a>, now: Timestamp) -> bool {
        let record = &member.evidence.record;
        let is_replaced = member.pending_write().is_some() && member.brings(&record.new, member).is_none();
        let lacks_it = |other: &Member| {
            other.wave > member.own_wave()
                && other.evidence.record.time() < record.time()
                && other.evidence.record.run() != record.run()
        };
        let has_stopped_short = || member.is_recent(now) && self.followers(member).any(lacks_it);
        member.has_skipped_check && is_replaced && (self.is_under_way(member, now) || has_stopped_short())
    }

    /// Whether a later change would wait for a soak that has not begun. One that is only a new cluster's may not.
    fn is_soak_needed(&self, member: &Member<'a>) -> bool {
        let is_run_later = || self.family(member).any(|other| other.wave > member.own_wave() && other.is_proof());
        let mut waiting = self.family(member).filter_map(|other| {
            other.pending_write().filter(|step| !step.is_formality && self.is_before(member, step.stage))
        });
        waiting.any(|step| step.action != Action::Create || !is_run_later())
    }

    fn is_fresh(&self, member: &Member) -> bool {
        member.read_in_epoch == self.epoch && !member.is_outdated
    }

    /// What must be read before the candidates' gate can say anything: the first wave, which has run a change
    /// longest; the latest one; what has changed or is soaking; and a few of the rest.
    pub(super) fn due_for_reading(&self, stage: Stage, candidates: &[Id], now: Timestamp) -> Vec<Id> {
        if candidates.is_empty() {
            return Vec::new();
        }
        let families: HashSet<_> = candidates.iter().map(|id| self.members[*id].family).collect();
        let witnesses = self.members.iter().enumerate();
        let witnesses: Vec<_> =
            witnesses.filter(|(_, member)| self.is_witness(member, stage, families.contains(member.family))).collect();
        let is_in_waves = |member: &Member| member.seats.iter().any(|seat| seat.choice.groups.len() > 1);
        let waves: BTreeSet<_> =
            witnesses.iter().filter(|(_, member)| is_in_waves(member)).map(|(_, member)| member.own_wave()).collect();
        let at_the_ends =
            |member: &Member| is_in_waves(member) && [waves.first(), waves.last()].contains(&Some(&member.own_wave()));
        let clusters: HashSet<_> = witnesses
            .iter()
            .filter(|(_, member)| at_the_ends(member))
            .map(|(_, member)| &member.cluster.name)
            .collect();
        let is_due = |member: &Member| {
            let is_soaking =
                families.contains(member.family) && self.must_soak(member, false) && member.soak_end(now) > now;
            let has_unrun_checks = member.checks.is_some() && member.read_in_epoch == 0 && is_in_waves(member);
            member.is_outdated || is_soaking || has_unrun_checks || clusters.contains(&member.cluster.name)
        };
        let (due, mut rest): (Vec<_>, Vec<_>) =
            witnesses.into_iter().filter(|(_, member)| !self.is_fresh(member)).partition(|(_, member)| is_due(member));
        rest.retain(|(_, member)| now.duration_since(member.read_at) >= OLD_READING);
        rest.sort_by_key(|(_, member)| member.read_at);
        rest.truncate(if due.is_empty() { 0 } else { SPOT_CHECKS * candidates.len() });
        due.into_iter().chain(rest).map(|(id, _)| id).chain(self.ahead_in_their_wave(stage, candidates)).collect()
    }

    /// Where windows split a wave, the clusters that have its change already are canaries for the rest.
    fn ahead_in_their_wave(&self, stage: Stage, candidates: &[Id]) -> impl Iterator<Item = Id> {
        (0..self.members.len()).filter(move |id| {
            let member = &self.members[*id];
            let is_followed = |other: &Member| other.family == member.family && other.gets_change_of(member);
            stage == Stage::Wave(member.own_wave())
                && matches!(member.evidence.record.seen, Seen::HealthySince(_))
                && member.pending().is_none()
                && !self.is_fresh(member)
                && !self.excludes(member)
                && candidates.iter().any(|id| is_followed(&self.members[*id]))
        })
    }

    pub(super) fn due_for_baseline(&self, ready: &[Id]) -> Vec<Id> {
        let is_due = |id: &Id| self.members[*id].needs_baseline() && !self.is_fresh(&self.members[*id]);
        ready.iter().copied().filter(is_due).collect()
    }

    /// The members that are unhealthy, and whose own change is not due.
    pub fn left_unhealthy(&self, stalls: &Stalls) -> BTreeSet<Id> {
        let not_due = stalls.iter().filter(|(_, stall)| matches!(stall.delay, Delay::Until(..))).map(|(id, _)| *id);
        not_due.filter(|id| self.members[*id].is_declared && self.members[*id].evidence.health.is_unhealthy()).collect()
    }

    /// Whether it must be read before a run can say how its last change has gone.
    fn is_due_for_follow_up(&self, member: &Member<'a>, is_left_unhealthy: bool, now: Timestamp) -> bool {
        let is_stale = member.is_outdated || member.read_in_epoch == 0;
        if is_left_unhealthy {
            return is_stale || member.may_yet_recover;
        }
        let is_soaking = matches!(member.evidence.record.seen, Seen::HealthySince(_)) && member.soak_end(now) > now;
        let needs_checks = || member.asks_to_go_back() || (is_soaking && self.is_under_way(member, now));
        is_stale && (member.owes_report() || (member.checks.is_some() && needs_checks()))
    }

    /// Before anything else starts, a run learns how the changes so far have gone, and undoes those that do harm.
    pub(super) fn follow_up(&self, left_unhealthy: &BTreeSet<Id>, now: Timestamp) -> Option<Next> {
        if self.setting.flags.only_reverts {
            return None;
        }
        let ids = || (0..self.members.len()).filter(|id| self.may_write(&self.members[*id]));
        let is_unread = |id: &Id| self.is_due_for_follow_up(&self.members[*id], left_unhealthy.contains(id), now);
        let unread: Vec<_> = ids().filter(is_unread).collect();
        if !unread.is_empty() {
            return Some(Next::Observe(unread));
        }

        let mut failures = Failures::default();
        let harm = |id| Some((id, self.harm(&self.members[id], left_unhealthy.contains(&id), now)?));
        let harms: Vec<_> = ids().filter_map(harm).collect();
        harms.iter().for_each(|(id, _)| failures.add(&self.members[*id]));
        let is_too_much = |id: &Id| self.members[*id].seats.iter().any(|seat| failures.are_too_many_in(*seat, self));
        let (culprits, evidence): (Vec<_>, BTreeSet<_>) = harms.into_iter().filter(|(id, _)| is_too_much(id)).unzip();
        // One hold is enough for a later run to finish a rollback that was cut off.
        let unfinished = ids().filter(|id| self.members[*id].has_unfinished_rollback());
        let causes: Vec<_> = culprits.into_iter().chain(unfinished).map(|id| &self.members[id]).collect();
        let is_to_be_undone = |member: &Member<'a>| {
            member.has_unfinished_rollback() || causes.iter().any(|cause| self.goes_back_with(member, cause, now))
        };
        let members: Vec<_> = ids().filter(|id| is_to_be_undone(&self.members[*id])).collect();
        let evidence = match evidence.is_empty() {
            true => "an earlier run began to roll it back".to_owned(),
            false => list_some(&Vec::from_iter(evidence)),
        };
        (!members.is_empty()).then_some(Next::RollBack(RollBack { members, evidence }))
    }

    /// The evidence that its change does harm, where that calls for a rollback. What is unknown never does.
    fn harm(&self, member: &Member<'a>, is_left_unhealthy: bool, now: Timestamp) -> Option<String> {
        let record = &member.evidence.record;
        // A new resource counts beside an update of its cluster. By itself, it may be on a cluster with no nodes yet.
        let was_updated_with_it = |other: &Member| {
            let is_of_its_run = other.evidence.record.run() == record.run();
            other.cluster.name == member.cluster.name && other.may_be_undone() && is_of_its_run
        };
        let may_be_to_blame =
            || member.may_be_undone() || (record.way == Way::Creation && self.members.iter().any(was_updated_with_it));
        if !member.is_declared || !member.rolls_back() {
            return None;
        }
        let health = &member.evidence.health;
        let stays_unhealthy = match member.state() {
            // Its own step may be the fix, or will wait for it to recover.
            Some(StepState::Pending) => is_left_unhealthy,
            Some(StepState::Failed) => !health.is_healthy() && !health.is_unknown(),
            _ => health.is_unhealthy(),
        };
        let harm = match member.failed_check() {
            Some(result) => {
                Obstacle::Check { cluster: member.cluster.name.clone(), result: result.reason.clone() }.to_string()
            }
            None if stays_unhealthy => format!("{} stays unhealthy: {}", member.address, health.reason),
            None => return None,
        };
        (may_be_to_blame() && self.is_on_trial(member, now)).then_some(harm)
    }

    /// The whole wave goes back, since what an add-on harms is mostly something else.
    fn goes_back_with(&self, member: &Member<'a>, cause: &Member, now: Timestamp) -> bool {
        let (record, theirs) = (&member.evidence.record, &cause.evidence.record);
        let held_since = theirs.hold.as_ref().filter(|_| theirs.goes_back()).map(|hold| hold.since);
        let came_later = held_since.is_some() && record.time() > held_since;
        let has_same_values =
            member.family == cause.family && record.new.iter().any(|token| token.is_in(theirs.change()));
        let is_same_change = (record.run().is_some() && record.run() == theirs.run()) || has_same_values;
        member.is_declared
            && member.rolls_back()
            && member.may_be_undone()
            && member.shares_group_with(cause)
            && !came_later
            && ((is_same_change && member.is_recent(now)) || self.is_on_trial(member, now))
    }

    /// What is wrong after a change and holds no gate, as in the last wave.
    pub(super) fn open_troubles(&self, stalls: &Stalls) -> BTreeSet<String> {
        let is_judged = |member: &Member<'a>| {
            let leads_its_wave =
                || self.followers(member).any(|other| other.wave == member.wave && other.gets_change_of(member));
            member.owes_report() || (member.failing_checks().is_some() && leads_its_wave())
        };
        let owing = self.members.iter().filter(|member| self.may_write(member) && is_judged(member));
        let trouble = |member: &Member| {
            let (cluster, health) = (member.cluster.name.clone(), &member.evidence.health);
            match member.failing_checks() {
                Some(result) => Some(Obstacle::Check { cluster, result: result.reason.clone() }.to_string()),
                None if health.is_healthy() || member.state().is_some_and(|state| state != StepState::Done) => None,
                None => Some(format!("{} is not healthy after its change: {}", member.address, health.reason)),
            }
        };
        let left = self.left_unhealthy(stalls).into_iter().map(|id| &self.members[id]);
        let left = left.map(|member| {
            format!("{} is unhealthy, and its change is not due: {}", member.address, member.evidence.health.reason)
        });
        owing.filter_map(trouble).chain(left).collect()
    }
}
