//! A plan, with all that was learnt in making it.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;

use super::UnderWay;
use crate::checks::Checks;
use crate::kind::Finding;
use crate::model::calendar::Calendar;
use crate::model::{Action, Address, Choice, Choices, Health, Pins, Plan, Scope, Wave};
use crate::rollout::{Flags, Member, Rollout, Seat, Setting, Stage, Step, StepState, UnreadKind};
use crate::text::list_some;

/// A plan, with what applying it takes.
pub struct FullPlan {
    pub plan: Plan,
    /// Every resource that was looked at, in scope or not, changed or not. Its index is its id in a rollout.
    pub items: Vec<Finding>,
    pub choices: Choices,
    pub unread: Vec<UnreadKind>,
    /// Each kind on a cluster that was paused, stopped or not read.
    pub unsurveyed: HashSet<Address>,
    pub checks: Checks,
    pub(super) calendars: HashMap<String, Calendar>,
    pub(super) read_at: Timestamp,
    pub under_way: Vec<UnderWay>,
}

impl FullPlan {
    pub(super) fn new(plan: Plan) -> Self {
        Self {
            plan,
            items: Vec::new(),
            choices: Choices::new(),
            unread: Vec::new(),
            unsurveyed: HashSet::new(),
            checks: BTreeMap::new(),
            calendars: HashMap::new(),
            read_at: Timestamp::MIN,
            under_way: Vec::new(),
        }
    }

    /// What each moving reference stands for in this plan.
    pub fn pins(&self) -> Pins {
        self.items
            .iter()
            .filter_map(|item| Some((item.address.clone(), item.outcome.as_ref().ok()?.pin.clone()?)))
            .collect()
    }

    /// Wave N is the Nth group of every placement that paces something.
    pub(super) fn waves(&self) -> Vec<Wave> {
        let paced = self.items.iter().filter(|item| item.is_declared || item.action().is_some());
        let used = paced.flat_map(|item| Choice::pacing(&item.placements, &self.choices));
        let used: BTreeMap<_, _> = used.map(|choice| ((&choice.name, choice.is_default), choice)).collect();
        let mut waves = vec![Wave::default()];
        for choice in used.values() {
            waves.resize_with(waves.len().max(choice.groups.len()), Wave::default);
            for (index, group) in choice.groups.iter().enumerate() {
                if let Some(name) = group.name.as_ref().filter(|name| !waves[index].groups.contains(name)) {
                    waves[index].groups.push(name.clone());
                }
                if let Some(next) = waves.get_mut(index + 1) {
                    next.soak_seconds = next.soak_seconds.max(group.soak.as_millis().div_ceil(1000) as u64);
                }
            }
        }
        waves
    }

    /// Whether an apply has anything to do: a change to make, or an earlier one to follow up.
    pub fn has_work(&self) -> bool {
        let is_open = |item: &Finding| item.is_open_to_change() && item.evidence.record.seen.is_unconfirmed();
        self.items.iter().any(|item| item.has_change() || (item.is_declared && is_open(item)))
    }

    pub(super) fn seats(&self, item: &Finding) -> Vec<Seat<'_>> {
        Seat::all(&item.cluster.name, &item.placements, &self.choices)
    }

    /// For each item, what it shares with those that stand for it on other clusters. That is its name, unless names
    /// differ between clusters, as those of node pools do; it is then the kind.
    pub(super) fn families(&self) -> Vec<&str> {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        self.items.iter().for_each(|item| *counts.entry(item.address.resource()).or_default() += 1);
        let goes_by_name = |item: &Finding| item.naming.is_shared(counts[item.address.resource()]);
        self.items
            .iter()
            .map(|item| if goes_by_name(item) { item.address.resource() } else { item.address.noun() })
            .collect()
    }

    /// The rollout of this plan, going by what was read for it.
    pub fn rollout<'a>(&'a self, scope: &'a Scope, flags: Flags) -> Rollout<'a> {
        let member = |(item, family): (&'a Finding, &'a str)| {
            let mut member = Member::new(&item.address, &item.cluster, self.seats(item), Cow::Borrowed(&item.evidence));
            (member.family, member.wave, member.is_declared) = (family, item.wave, item.is_declared);
            member.is_paused = item.paused.is_some() || item.cluster.paused.is_some();
            member.checks = self.checks.contains_key(&item.cluster.name).then(Health::default);
            member.step = self.step(item);
            member.lag = lag(item).filter(|_| member.step.is_none());
            member
        };
        let setting = Setting {
            scope,
            last_wave: self.plan.waves.len() as u32,
            unread: &self.unread,
            silent: &self.unsurveyed,
            calendars: &self.calendars,
            flags,
        };
        Rollout::new(setting, self.items.iter().zip(self.families()).map(member).collect(), self.read_at)
    }

    fn step<'a>(&self, item: &'a Finding) -> Option<Step<'a>> {
        let outcome = item.outcome.as_ref().ok().filter(|_| item.is_open_to_change())?;
        let action = outcome.action()?;
        let stage = match self.plan.removals.contains(&item.address) {
            true => Stage::Removal(item.wave),
            false if outcome.goes_back => Stage::Back,
            false => Stage::Wave(item.wave),
        };
        Some(Step {
            stage,
            action,
            edit: &outcome.edit,
            version: outcome.version.as_deref(),
            is_formality: matches!(action, Action::Adopt | Action::Update)
                && outcome.diff().iter().all(|one| one.is_of_marker()),
            needs: &outcome.after,
            state: StepState::Pending,
            hold: None,
        })
    }
}

/// How the resource differs from the manifest.
fn lag(item: &Finding) -> Option<String> {
    match &item.outcome {
        Err(error) => (!item.is_unread()).then(|| format!("{error:#}")),
        Ok(outcome) => {
            let paths: Vec<_> = outcome.proposal()?.diff.iter().map(|difference| &difference.path).collect();
            Some(format!("out of sync: {}", list_some(&paths)))
        }
    }
}
