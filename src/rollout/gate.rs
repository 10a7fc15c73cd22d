//! Whether a change may start. A gate opens on evidence, never on its absence:
//!
//! 1. The earlier waves can be read, are healthy, and pass their checks.
//! 2. No cluster there has failed with a value that the change brings.
//! 3. An earlier group runs the resource successfully ([`super::proof`]).
//! 4. The earlier waves have served their soak, and the cluster's window is open.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use jiff::Timestamp;

use super::member::{GroupKey, Seat};
use super::{Delay, Earliest, Member, Obstacle, Rollout, Stage, Stall, Step, StepState};
use crate::model::calendar::Closed;
use crate::model::{Action, Address, Seen, Token, Way};

/// The gate of one stage, at one time.
pub struct Gate<'r, 'a> {
    rollout: &'r Rollout<'a>,
    stage: Stage,
    now: Timestamp,
    /// What has failed in this stage already.
    own_failures: Failures<'a>,
    /// What the earlier waves say is much the same for a whole family, so it is worked out once.
    by_family: HashMap<&'a str, FamilyView<'r, 'a>>,
}

struct FamilyView<'r, 'a> {
    closed: Option<Rc<Stall>>,
    /// The earlier members, and those that are leaving the fleet, each with the values that it has failed with.
    with_failures: Vec<(&'r Member<'a>, Vec<Token>)>,
    /// What this wave and the later ones run in good health.
    running: Vec<Token>,
    soak: Option<(Timestamp, &'r Member<'a>)>,
    /// The same for a new cluster.
    soak_of_newcomer: Option<(Timestamp, &'r Member<'a>)>,
    /// By the seat that asks, and the version that it would get.
    untried: HashMap<(GroupKey<'a>, &'a str, Option<&'a str>), Option<Obstacle>>,
}

impl<'r, 'a> Gate<'r, 'a> {
    pub fn new(rollout: &'r Rollout<'a>, stage: Stage, now: Timestamp) -> Self {
        let mut own_failures = Failures::default();
        for member in rollout.members.iter().filter(|member| stage == Stage::Wave(member.wave) && member.is_declared) {
            let fails_checks = member.failing_checks().is_some() && rollout.is_under_way(member, now);
            if !member.seats.is_empty() && (member.state() == Some(StepState::Failed) || fails_checks) {
                own_failures.add(member);
            }
        }
        Self { rollout, stage, now, own_failures, by_family: HashMap::new() }
    }

    /// `None` when the member's change may start.
    pub fn stall(&mut self, member: &'r Member<'a>) -> Option<Rc<Stall>> {
        let (rollout, stage, now) = (self.rollout, self.stage, self.now);
        let step = member.pending()?;
        let view = self.by_family.entry(member.family).or_insert_with(|| FamilyView::new(rollout, stage, member, now));
        if let Some(closed) = &view.closed {
            return Some(closed.clone());
        }
        let mut obstacles = Vec::new();
        if step.action != Action::Wait {
            obstacles = view.objections(rollout, member, step);
        }
        if obstacles.is_empty() && member.seats.iter().any(|seat| self.own_failures.are_too_many_in(*seat, rollout)) {
            obstacles.push(Obstacle::GroupFailed);
        }
        let delay =
            if obstacles.is_empty() { view.wait(rollout, member, step, now) } else { Some(Delay::Closed(obstacles)) };
        let baseline = || {
            let result = member.failing_checks().filter(|_| member.needs_baseline())?.reason.clone();
            Some(Delay::Closed(vec![Obstacle::Baseline { cluster: member.cluster.name.clone(), result }]))
        };
        Some(Rc::new(Stall { stage, delay: delay.or_else(baseline)? }))
    }
}

impl<'r, 'a> FamilyView<'r, 'a> {
    fn new(rollout: &'r Rollout<'a>, stage: Stage, member: &Member<'a>, now: Timestamp) -> Self {
        let mut obstacles = Vec::from_iter(rollout.unread_clusters(stage, member.address.noun()));
        obstacles.extend(rollout.troubles(stage, member.family));
        let earlier =
            || rollout.family(member).filter(|other| rollout.is_before(other, stage) && !rollout.excludes(other));
        // A cluster that is retired has no wave any more, and may have been the canary.
        let leaving = rollout.family(member).filter(|other| {
            !other.is_declared && other.seats.is_empty() && !rollout.is_before(other, stage) && !rollout.excludes(other)
        });
        let mut with_failures: Vec<_> = earlier().chain(leaving).map(|other| (other, other.failed_values())).collect();
        with_failures.retain(|(_, values)| !values.is_empty());
        let soak = |is_newcomer: bool| {
            let soaking = earlier().filter(|other| rollout.must_soak(other, is_newcomer));
            soaking.map(|other| (other.soak_end(now), other)).filter(|(end, _)| *end > now).max_by_key(|(end, _)| *end)
        };
        let is_run_here = |other: &Member| !rollout.is_before(other, stage) && other.is_proof();
        let peers = rollout.family(member).filter(|other| !with_failures.is_empty() && is_run_here(other));
        let running = peers.flat_map(|other| other.evidence.running.iter().cloned()).collect();
        Self {
            closed: (!obstacles.is_empty()).then(|| Rc::new(Stall { stage, delay: Delay::Closed(obstacles) })),
            with_failures,
            running,
            soak: soak(false),
            soak_of_newcomer: soak(rollout.family(member).any(is_run_here)),
            untried: HashMap::new(),
        }
    }

    /// What speaks against this change in particular.
    fn objections(&mut self, rollout: &Rollout<'a>, member: &Member<'a>, step: &Step<'a>) -> Vec<Obstacle> {
        if matches!(step.stage, Stage::Removal(_)) {
            return Vec::from_iter(rollout.missing_successor(member).map(Obstacle::Successor));
        }
        let mut obstacles = empty_groups(member);
        // No `maxFailures` excuses these: the value has been judged bad.
        let mut by_value: BTreeMap<String, Vec<Address>> = BTreeMap::new();
        for (other, values) in &self.with_failures {
            // A new cluster may have what its peers run already, and may take the place of one that is leaving.
            let is_excused = |value: &Token| {
                step.action == Action::Create && (value.is_in(&self.running) || !rollout.is_before(other, step.stage))
            };
            let values: Vec<_> = values.iter().filter(|value| !is_excused(value)).cloned().collect();
            if let Some(field) = member.brings(&values, other) {
                by_value.entry(field.shown.new_value()).or_default().push(other.address.clone());
            }
        }
        obstacles.extend(by_value.into_iter().map(|(value, addresses)| Obstacle::FailedBefore { addresses, value }));
        if obstacles.is_empty() && member.is_declared {
            for &seat in &member.seats {
                let known = self.untried.entry((seat.key(), member.address.resource(), step.version));
                obstacles.extend(known.or_insert_with(|| rollout.lack_of_proof(member, step, seat)).clone());
            }
        }
        obstacles
    }

    fn wait(&self, rollout: &Rollout, member: &Member, step: &Step, now: Timestamp) -> Option<Delay> {
        if step.action == Action::Wait {
            return None;
        }
        let soak = if step.action == Action::Create { self.soak_of_newcomer } else { self.soak };
        let soak = soak.filter(|_| !step.is_formality);
        // Nothing starts when the soak ends unless the window is open then.
        let earliest = soak.map_or(now, |(end, _)| end);
        let closed = rollout.closed_until(member, earliest);
        let soaking = soak.map(|(_, other)| {
            format!("wave {} soaks for {}", other.own_wave(), humantime::format_duration(other.soak()))
        });
        let closure = closed.as_ref().map(|closed| format!("cluster {} {}", member.cluster.name, closed.reason));
        let why: Vec<_> = soaking.into_iter().chain(closure).collect();
        (!why.is_empty()).then(|| Delay::Until(closed.map_or(earliest, |closed| closed.until), why.join(", and then ")))
    }
}

/// A mistyped label would otherwise send a change to the whole fleet with no canary.
fn empty_groups(member: &Member) -> Vec<Obstacle> {
    let mut obstacles = Vec::new();
    for Seat { choice, wave } in &member.seats {
        for group in choice.empty_groups.iter().filter(|group| group.next_wave <= *wave) {
            obstacles.push(Obstacle::EmptyGroup { placement: choice.name.clone(), group: group.name.clone() });
        }
    }
    obstacles
}

impl<'a> Rollout<'a> {
    /// What `--exclude` names has no say, which is the way past a gate.
    pub(super) fn excludes(&self, member: &Member) -> bool {
        self.setting.scope.excludes(member.address)
    }

    /// Removals follow every wave. In a fleet of one wave, though, nothing gates anything.
    pub(super) fn is_before(&self, member: &Member, stage: Stage) -> bool {
        let removal = member.step.as_ref().map(|step| step.stage).filter(|own| matches!(own, Stage::Removal(_)));
        match stage {
            Stage::Back => false,
            Stage::Wave(wave) => member.own_wave() < wave,
            Stage::Removal(_) if member.is_declared => self.setting.last_wave > 1,
            Stage::Removal(_) => removal.is_some_and(|own| own < stage),
        }
    }

    /// Whether the gate goes by the member's health. Outside `--target`, only the change's own family counts.
    pub(super) fn is_witness(&self, member: &Member, stage: Stage, is_of_family: bool) -> bool {
        self.is_before(member, stage)
            && (member.is_declared || matches!(stage, Stage::Removal(_)))
            && !self.excludes(member)
            && (is_of_family || self.setting.scope.includes(member.address))
    }

    pub fn closed_until(&self, member: &Member, time: Timestamp) -> Option<Closed> {
        let calendar = self.setting.calendars.get(&member.cluster.name).filter(|_| !self.setting.flags.ignores_windows);
        calendar?.closed_until(time)
    }

    /// A new cluster does not wait for what its own wave runs already, unless a soak is on record as under way.
    pub(super) fn must_soak(&self, member: &Member<'a>, is_newcomer: bool) -> bool {
        let is_excused = is_newcomer && member.evidence.record.seen == Seen::Unwatched;
        let soaks =
            !self.setting.flags.skips_soak && !member.soak().is_zero() && !member.is_paused && member.is_proof();
        soaks && !is_excused && !self.has_joined_late(member)
    }

    /// Nobody waits for the soak of a cluster that was given what its own group ran already.
    fn has_joined_late(&self, member: &Member<'a>) -> bool {
        let own = &member.evidence.record;
        let was_there_first = |other: &Member| {
            let theirs = &other.evidence.record;
            theirs.time() < own.time()
                && theirs.run() != own.run()
                && other.shares_group_with(member)
                && other.is_proof()
        };
        own.way == Way::Creation && self.family(member).any(was_there_first)
    }

    fn unread_clusters(&self, stage: Stage, noun: &str) -> Option<Obstacle> {
        let wave = if let Stage::Wave(wave) = stage { wave } else { self.setting.last_wave };
        let earlier = self.setting.unread.iter().filter(|unread| {
            let counts =
                unread.in_scope || (unread.address.noun() == noun && !self.setting.scope.excludes(&unread.address));
            counts && unread.earliest.may_precede(wave)
        });
        let addresses: Vec<_> = earlier.map(|unread| unread.address.clone()).collect();
        (!addresses.is_empty()).then_some(Obstacle::Unread(addresses))
    }

    /// What is unknown, and what is unhealthy or behind on more clusters than `maxFailures` allows.
    fn troubles(&self, stage: Stage, family: &str) -> Vec<Obstacle> {
        let (mut unknown, mut checks) = (BTreeMap::new(), BTreeMap::new());
        let mut failed = Vec::new();
        let mut unhealthy: BTreeMap<String, Vec<Address>> = BTreeMap::new();
        let mut failures = Failures::default();
        for member in self.members.iter().filter(|member| self.is_witness(member, stage, member.family == family)) {
            let (cluster, health) = (&member.cluster.name, &member.evidence.health);
            let check = |result: &str| Obstacle::Check { cluster: cluster.clone(), result: result.to_owned() };
            // What is paused, or still to be changed, need not be in sync yet.
            let is_due = member.is_declared && !member.is_paused && member.pending().is_none();
            let is_down =
                health.is_unhealthy() || (member.pending().is_none() && !health.is_healthy() && !health.is_unknown());
            if matches!(member.state(), Some(StepState::Failed | StepState::Dropped)) {
                failed.push(member.address.clone());
            } else if let Some(trouble) =
                (member.is_declared && is_down).then_some(&health.reason).or(member.lag.as_ref().filter(|_| is_due))
            {
                unhealthy.entry(format!("{trouble}{}", self.advice(member))).or_default().push(member.address.clone());
            } else if let Some(result) = member.failed_check() {
                checks.insert(cluster, check(&result.reason));
            } else {
                if is_due && health.is_unknown() {
                    unknown.insert(
                        cluster,
                        Obstacle::Unreadable { cluster: cluster.clone(), error: health.reason.clone() },
                    );
                } else if let Some(result) = member.failing_checks().filter(|_| !member.is_paused) {
                    unknown.insert(cluster, check(&result.reason));
                }
                continue;
            }
            failures.add(member);
        }

        let mut obstacles: Vec<_> = unknown.into_values().collect();
        if failures.are_too_many(self) {
            obstacles.extend((!failed.is_empty()).then_some(Obstacle::Failed(failed)));
            obstacles
                .extend(unhealthy.into_iter().map(|(trouble, addresses)| Obstacle::Unhealthy { addresses, trouble }));
            obstacles.extend(checks.into_values());
        }
        obstacles
    }

    fn advice(&self, member: &Member) -> &'static str {
        if member.is_paused {
            ", and paused: fix it, or name it in --exclude"
        } else if !self.setting.scope.includes(member.address) {
            ", and outside --target or -l: apply it first, or name it in --exclude"
        } else {
            ""
        }
    }

    /// A removal may be one half of a move, so it waits for the same resource on the other clusters.
    fn missing_successor(&self, removed: &Member<'a>) -> Option<String> {
        let has_failed = |other: &&Member| {
            let is_left_behind = other.lag.is_some() && other.cluster.paused.is_none();
            other.is_declared
                && other.address.resource() == removed.address.resource()
                && self.setting.scope.includes(other.address)
                && (is_left_behind || matches!(other.state(), Some(StepState::Failed | StepState::Dropped)))
        };
        if let Some(other) = self.family(removed).find(has_failed) {
            return Some(format!("{} did not succeed", other.address));
        }
        let reached =
            self.setting.unread.iter().filter(|unread| unread.is_placed && unread.earliest != Earliest::Never);
        let mut addresses = reached.map(|unread| &unread.address);
        let unread = addresses
            .find(|address| address.noun() == removed.address.noun() && !self.setting.scope.excludes(address))?;
        Some(format!("{unread} cannot be read; fix that, or name it in --exclude"))
    }
}

/// Failed clusters, counted against each group's `maxFailures`.
#[derive(Default)]
pub struct Failures<'a> {
    by_group: BTreeMap<GroupKey<'a>, (Seat<'a>, BTreeSet<&'a str>)>,
    /// What is in no group has no `maxFailures` either.
    has_ungrouped: bool,
}

impl<'a> Failures<'a> {
    pub fn add(&mut self, member: &Member<'a>) {
        self.has_ungrouped |= member.seats.is_empty();
        for &seat in &member.seats {
            let (_, clusters) = self.by_group.entry(seat.key()).or_insert((seat, BTreeSet::new()));
            clusters.insert(&member.cluster.name);
        }
    }

    /// A percent rounds up, so by itself it would excuse a lone canary. One cluster must always succeed.
    pub fn are_too_many_in(&self, seat: Seat<'a>, rollout: &Rollout<'a>) -> bool {
        let Some((_, failed)) = self.by_group.get(&seat.key()) else { return false };
        let survives = |member: &Member| {
            member.is_declared
                && !member.is_paused
                && !rollout.excludes(member)
                && !failed.contains(member.cluster.name.as_str())
                && member.seats.iter().any(|own| own.key() == seat.key())
        };
        failed.len() > seat.group().max_failures || !rollout.members.iter().any(survives)
    }

    pub fn are_too_many(&self, rollout: &Rollout<'a>) -> bool {
        let mut seats = self.by_group.values().map(|(seat, _)| *seat);
        self.has_ungrouped || seats.any(|seat| self.are_too_many_in(seat, rollout))
    }
}
