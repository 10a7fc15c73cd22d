//! Decides what a rollout does next. It is pure: what the fleet shows comes in as data, and so does the time.
//!
//! `apply` loops around [`Rollout::next`], a plan's forecast runs it on supposed successes, and `status` prints
//! that forecast.

mod forecast;
mod gate;
mod holds;
mod member;
mod obstacle;
mod proof;
#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use jiff::Timestamp;

pub use forecast::Forecast;
pub use gate::Failures;
pub use member::{Earliest, Id, Member, Seat, Stage, Step, StepState, UnreadKind};
pub use obstacle::{Delay, Obstacle, Stall};

use crate::model::calendar::Calendar;
use crate::model::{Address, Scope};

#[derive(Debug, PartialEq)]
pub enum Next {
    /// Make these members' changes, and report each with [`Rollout::ended`].
    Start(Stage, Vec<Id>),
    /// Read these members and run their clusters' checks, and report each with [`Rollout::observed`].
    Observe(Vec<Id>),
    /// Nothing can start before this time. Report any pause with [`Rollout::time_passed`].
    WaitUntil(Timestamp, String),
    RollBack(RollBack),
    /// What is left cannot go on, for these reasons.
    Stop(Vec<String>),
    Done,
}

#[derive(Debug, PartialEq)]
pub struct RollBack {
    pub members: Vec<Id>,
    pub evidence: String,
}

/// What the command line changes about the rules.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub last_wave: Option<u32>,
    pub skips_soak: bool,
    pub ignores_windows: bool,
    pub retries: bool,
    /// The run is a rollback, or its plan has errors, which nothing but a revert gets past.
    pub only_reverts: bool,
}

/// What a rollout knows of the fleet, beside its members.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub scope: &'a Scope,
    pub last_wave: u32,
    pub unread: &'a [UnreadKind],
    /// Each kind on a cluster that was paused, stopped or not read.
    pub silent: &'a HashSet<Address>,
    /// By cluster, for those that have a window or a freeze.
    pub calendars: &'a HashMap<String, Calendar>,
    pub flags: Flags,
}

#[derive(Clone)]
pub struct Rollout<'a> {
    setting: Setting<'a>,
    pub members: Vec<Member<'a>>,
    by_family: HashMap<&'a str, Vec<Id>>,
    stages: BTreeMap<Stage, Vec<Id>>,
    /// It grows whenever time has passed, which outdates every reading.
    epoch: u32,
}

/// Why each pending change cannot start.
pub type Stalls = BTreeMap<Id, Rc<Stall>>;

impl<'a> Rollout<'a> {
    pub fn new(setting: Setting<'a>, mut members: Vec<Member<'a>>, read_at: Timestamp) -> Self {
        let mut by_family: HashMap<_, Vec<_>> = HashMap::new();
        for (id, member) in members.iter_mut().enumerate() {
            member.read_at = read_at;
            by_family.entry(member.family).or_default().push(id);
        }
        let mut rollout = Self { setting, members, by_family, stages: BTreeMap::new(), epoch: 1 };
        rollout.weigh_history();
        for (id, member) in rollout.members.iter().enumerate() {
            if let Some(step) = &member.step {
                rollout.stages.entry(step.stage).or_default().push(id);
            }
        }
        rollout
    }

    pub fn next(&self, now: Timestamp) -> Next {
        let reverts = self.pending(Stage::Back);
        if !reverts.is_empty() {
            return Next::Start(Stage::Back, reverts);
        }
        if let Some(next) = self.follow_up(&BTreeSet::new(), now) {
            return next;
        }
        let stalls = match self.walk_stages(now) {
            (Some(next), _) => return next,
            (None, stalls) => stalls,
        };
        // A change that is not due is no fix for now, so what it leaves unhealthy is judged as it is.
        let left_unhealthy = self.left_unhealthy(&stalls);
        if !left_unhealthy.is_empty()
            && let Some(next) = self.follow_up(&left_unhealthy, now)
        {
            return next;
        }
        let waits = stalls.values().filter_map(|stall| match &stall.delay {
            Delay::Until(time, why) => Some((*time, format!("{} waits, since {why}", stall.stage))),
            _ => None,
        });
        if let Some((time, why)) = waits.min() {
            return Next::WaitUntil(time, why);
        }
        let reasons = self.reasons_to_stop(&stalls);
        if reasons.is_empty() { Next::Done } else { Next::Stop(reasons) }
    }

    /// For when nothing more will start.
    pub fn stalls(&self, now: Timestamp) -> Stalls {
        self.walk_stages(now).1
    }

    /// What has gone wrong, as opposed to what only has to wait. The earliest stage comes first.
    pub fn reasons_to_stop(&self, stalls: &Stalls) -> Vec<String> {
        let blocks: BTreeSet<_> = stalls.values().filter_map(|stall| Some((stall.stage, stall.failure()?))).collect();
        let mut reasons: Vec<_> = blocks.into_iter().map(|(_, reason)| reason).collect();
        let unsaid = |trouble: &String| {
            !self.setting.flags.only_reverts && !reasons.iter().any(|reason| reason.contains(trouble))
        };
        reasons.extend(self.open_troubles(stalls).into_iter().filter(unsaid).collect::<Vec<_>>());
        reasons
    }

    pub fn ended(&mut self, id: Id, state: StepState) {
        let member = &mut self.members[id];
        member.is_outdated = true;
        if let Some(step) = &mut member.step {
            step.state = state;
        }
    }

    pub fn time_passed(&mut self) {
        self.epoch += 1;
    }

    /// Makes the member's change one of those that wait for nothing.
    fn put_first(&mut self, id: Id) {
        let Some(step) = &mut self.members[id].step else { return };
        self.stages.entry(step.stage).or_default().retain(|other| *other != id);
        step.stage = Stage::Back;
        self.stages.entry(Stage::Back).or_default().push(id);
    }

    fn pending(&self, stage: Stage) -> Vec<Id> {
        let ids = self.stages.get(&stage).into_iter().flatten().copied();
        ids.filter(|id| self.members[*id].pending().is_some()).collect()
    }

    fn family(&self, member: &Member<'a>) -> impl Iterator<Item = &Member<'a>> {
        self.by_family[member.family].iter().map(|id| &self.members[*id])
    }

    /// Finds the first stage in which there is something to do, and why each change before that must wait.
    fn walk_stages(&self, now: Timestamp) -> (Option<Next>, Stalls) {
        let mut stalls = Stalls::new();
        let mut behind = Behind::default();
        for &stage in self.stages.keys() {
            let mut candidates = Vec::new();
            for id in self.pending(stage) {
                match self.standing_stall(&self.members[id], stage, &behind) {
                    Some(stall) => drop(stalls.insert(id, stall)),
                    None => candidates.push(id),
                }
            }
            let unread = self.due_for_reading(stage, &candidates, now);
            if !unread.is_empty() {
                return (Some(Next::Observe(unread)), stalls);
            }
            let ready = self.pass_gate(stage, candidates, now, &mut stalls);
            if !ready.is_empty() {
                let unchecked = self.due_for_baseline(&ready);
                let next = if unchecked.is_empty() { Next::Start(stage, ready) } else { Next::Observe(unchecked) };
                return (Some(next), stalls);
            }
            for id in self.pending(stage) {
                behind.add(self.members[id].family, &stalls[&id]);
            }
        }
        (None, stalls)
    }

    /// What keeps a change from its gate, whatever that would say.
    fn standing_stall(&self, member: &Member, stage: Stage, behind: &Behind) -> Option<Rc<Stall>> {
        let Flags { last_wave, only_reverts, .. } = self.setting.flags;
        let own = |delay| Some(Rc::new(Stall { stage, delay }));
        if only_reverts {
            return own(Delay::Asked("the plan is incomplete".to_owned()));
        }
        if let Some(last) = last_wave.filter(|last| member.wave > *last) {
            return own(Delay::Asked(format!("--wave {last} stops before it")));
        }
        if let Some(why) = member.step.as_ref().and_then(|step| step.hold.clone()) {
            return own(Delay::Held(why));
        }
        let of_any = behind.any.as_ref().filter(|_| matches!(stage, Stage::Removal(_)));
        behind.by_family.get(member.family).or(of_any).cloned()
    }

    /// The candidates that may start now. Each other one gets its stall.
    fn pass_gate(&self, stage: Stage, candidates: Vec<Id>, now: Timestamp, stalls: &mut Stalls) -> Vec<Id> {
        let mut gate = gate::Gate::new(self, stage, now);
        let mut ready = Vec::new();
        for id in candidates {
            match gate.stall(&self.members[id]) {
                Some(stall) => drop(stalls.insert(id, stall)),
                None => ready.push(id),
            }
        }
        // What depends on a change that must wait, waits with it.
        loop {
            let stalled: HashMap<_, _> =
                stalls.iter().map(|(id, stall)| (self.members[*id].address, stall.clone())).collect();
            let count = ready.len();
            ready.retain(|id| {
                let needs = self.members[*id].step.iter().flat_map(|step| step.needs);
                let stall = needs.filter_map(|needed| stalled.get(needed)).next();
                stalls.extend(stall.map(|stall| (*id, stall.clone())));
                stall.is_none()
            });
            if ready.len() == count {
                return ready;
            }
        }
    }
}

/// The stalls of earlier stages. A change waits behind its own kind's, and a removal behind any.
#[derive(Default)]
struct Behind<'a> {
    by_family: HashMap<&'a str, Rc<Stall>>,
    any: Option<Rc<Stall>>,
}

impl<'a> Behind<'a> {
    fn add(&mut self, family: &'a str, stall: &Rc<Stall>) {
        self.by_family.entry(family).or_insert_with(|| stall.clone());
        if !matches!(stall.delay, Delay::Held(_)) {
            self.any.get_or_insert_with(|| stall.clone());
        }
    }
}
