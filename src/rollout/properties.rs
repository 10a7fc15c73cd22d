//! What holds through any incident and any schedule, on fleets and moves that are made from a fixed seed.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::SignedDuration;
use jiff::civil::{Weekday, date};
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::tests::{PLACED, choices, clusters};
use super::*;
use crate::model::calendar::{Freeze, Window};
use crate::model::{Action, Choices, Cluster, Difference, Edit, Evidence, Health, Occasion, Record, Stamp, Way};

const FIELDS: [&str; 3] = ["version", "configurationValues.corefile", "image"];
/// One value for each field. Each is an index into [`Fleet::harms`], and only ever used for one field.
type Runs = [usize; 3];

#[derive(Clone, Debug)]
enum Move {
    /// Declares a new value for a field. Bit N is set where it makes cluster N unhealthy.
    Release(usize, u16),
    /// Declares the values from before the last release again, as `git revert` does.
    Revert,
    TogglePause(Index),
    PinBack(Index),
    PinForward(Index, usize),
    Unpin(Index),
    Rerun,
    Target(Index),
    Rollback,
    Retry,
}

fn moves() -> impl Strategy<Value = Move> {
    prop_oneof![
        4 => (0..FIELDS.len(), prop_oneof![Just(0), 1..4u16, any::<u16>()]).prop_map(|(field, harm)| Move::Release(field, harm)),
        2 => Just(Move::Revert),
        2 => any::<Index>().prop_map(Move::TogglePause),
        3 => any::<Index>().prop_map(Move::PinBack),
        2 => (any::<Index>(), 0..FIELDS.len()).prop_map(|(which, field)| Move::PinForward(which, field)),
        2 => any::<Index>().prop_map(Move::Unpin),
        1 => Just(Move::Rerun),
        1 => any::<Index>().prop_map(Move::Target),
        2 => Just(Move::Rollback),
        1 => Just(Move::Retry),
    ]
}

#[derive(Clone, Default)]
struct Site {
    runs: Runs,
    ran_before: Option<Runs>,
    changed_at: Option<Timestamp>,
    pins: [Option<usize>; 3],
    is_paused: bool,
    record: Record,
}

/// A write that a run has made.
struct Written {
    id: Id,
    stage: Stage,
    values: Vec<usize>,
}

struct Fleet {
    clusters: Vec<Arc<Cluster>>,
    addresses: Vec<Address>,
    choices: Choices,
    calendars: HashMap<String, Calendar>,
    sites: Vec<Site>,
    harms: Vec<u16>,
    declared: Runs,
    now: Timestamp,
    run: usize,
}

impl Fleet {
    fn new(canaries: usize, others: usize, placement: Value) -> Self {
        let canaries = (0..canaries).map(|number| format!("c{number}"));
        let names: Vec<_> = canaries.chain((0..others).map(|number| format!("p{number}"))).collect();
        let clusters = clusters(&names.iter().map(String::as_str).collect::<Vec<_>>());
        Self {
            addresses: names.iter().map(|name| Address::new(name, "addon", Some("dns"))).collect(),
            choices: choices(&clusters, placement),
            calendars: HashMap::new(),
            sites: vec![Site { runs: [0, 1, 2], ..Site::default() }; names.len()],
            harms: vec![0; 3],
            declared: [0, 1, 2],
            now: "2027-03-22T00:00:00Z".parse().unwrap(),
            run: 0,
            clusters,
        }
    }

    fn wave(&self, id: Id) -> u32 {
        self.choices["main"].waves[&self.clusters[id].name]
    }

    fn new_value(&mut self, harm: u16) -> usize {
        self.harms.push(harm);
        self.harms.len() - 1
    }

    fn harms(&self, value: usize, id: Id) -> bool {
        self.harms[value] & (1 << id) != 0
    }

    fn wanted(&self, id: Id) -> Runs {
        std::array::from_fn(|field| self.sites[id].pins[field].unwrap_or(self.declared[field]))
    }

    fn edit(&self, id: Id) -> Edit {
        let (runs, wanted) = (self.sites[id].runs, self.wanted(id));
        let changed = (0..FIELDS.len()).filter(|field| runs[*field] != wanted[*field]);
        Edit::new(
            changed.map(|field| Difference::new([FIELDS[field]], runs[field], wanted[field])),
            Some(Default::default()),
        )
    }

    fn evidence(&self, id: Id) -> Evidence {
        let is_harmed = self.sites[id].runs.iter().any(|value| self.harms(*value, id));
        let health = if is_harmed { Health::broken("DEGRADED".into()) } else { Health::default() };
        Evidence { health, record: self.sites[id].record.clone(), ..Evidence::default() }
    }

    fn occasion(&self, is_watched: bool) -> Occasion {
        Occasion { stamp: Stamp { time: self.now, run: self.run.to_string(), commit: None }, is_watched, budget: 750 }
    }

    fn write(&mut self, id: Id, runs: Runs, record: Record) {
        let site = &mut self.sites[id];
        (site.ran_before, site.runs, site.record, site.changed_at) = (Some(site.runs), runs, record, Some(self.now));
    }

    /// As `apply --max-wait 0s`, killed once it has made so many writes.
    fn apply(&mut self, targets: &[String], flags: Flags, mut writes_left: usize) -> Vec<Written> {
        (self.run, self.now) = (self.run + 1, self.now + SignedDuration::from_secs(1));
        let (clusters, addresses) = (self.clusters.clone(), self.addresses.clone());
        let (choices, calendars, silent) = (self.choices.clone(), self.calendars.clone(), HashSet::new());
        let scope = Scope::new(targets, &[]).unwrap();
        let edits: Vec<_> = (0..self.sites.len()).map(|id| self.edit(id)).collect();
        let member = |(id, edit): (Id, _)| {
            let (evidence, seats) = (self.evidence(id), Seat::all(&clusters[id].name, &PLACED, &choices));
            let mut member = Member::new(&addresses[id], &clusters[id], seats, Cow::Owned(evidence));
            member.is_paused = self.sites[id].is_paused;
            self.give_step(&mut member, edit, &scope);
            member
        };
        let members = edits.iter().enumerate().map(member).collect();
        let last_wave = choices["main"].groups.len() as u32;
        let setting = Setting { scope: &scope, last_wave, unread: &[], silent: &silent, calendars: &calendars, flags };
        let mut rollout = Rollout::new(setting, members, self.now);

        let mut written = Vec::new();
        loop {
            let (stage, ids) = match rollout.next(self.now) {
                Next::Start(stage, ids) => (Some(stage), ids),
                Next::Observe(ids) => (None, ids),
                _ => return written,
            };
            for id in ids {
                let Some(left) = writes_left.checked_sub(1) else { return written };
                writes_left = left;
                let Some(stage) = stage else {
                    let seen = rollout.observed(id, self.evidence(id), None, self.now);
                    self.sites[id].record.seen =
                        seen.filter(|_| rollout.may_write(&rollout.members[id])).unwrap_or(self.sites[id].record.seen);
                    continue;
                };
                if !edits[id].is_empty() {
                    let (runs, wanted) = (self.sites[id].runs, self.wanted(id));
                    let record =
                        self.evidence(id).record_edit(&edits[id], &self.occasion(rollout.members[id].is_watched()));
                    self.write(id, wanted, record);
                    written.push(Written {
                        id,
                        stage,
                        values: wanted.into_iter().filter(|value| !runs.contains(value)).collect(),
                    });
                }
                rollout
                    .ended(id, if self.evidence(id).health.is_healthy() { StepState::Done } else { StepState::Failed });
            }
        }
    }

    fn give_step<'a>(&self, member: &mut Member<'a>, edit: &'a Edit, scope: &Scope) {
        let evidence = &member.evidence;
        if member.is_paused || !scope.includes(member.address) {
            member.lag = (!edit.is_empty()).then(|| "out of sync".to_owned());
        } else if !edit.is_empty() || !evidence.health.is_healthy() {
            let goes_back = evidence.record_edit(edit, &self.occasion(false)).goes_back()
                && !edit.is_empty()
                && !evidence.is_working();
            member.step = Some(Step {
                stage: if goes_back { Stage::Back } else { Stage::Wave(member.wave) },
                action: if edit.is_empty() { Action::Wait } else { Action::Update },
                edit,
                version: None,
                is_formality: false,
                needs: &[],
                state: StepState::Pending,
                hold: None,
            });
        }
    }

    /// As `trueup rollback`. It returns the values that were taken back, for each cluster that it changed.
    fn rollback(&mut self) -> Vec<(Id, Vec<usize>)> {
        (self.run, self.now) = (self.run + 1, self.now + SignedDuration::from_secs(1));
        let newest = self.sites.iter().max_by_key(|site| site.record.time()).unwrap().record.clone();
        let mut undone = Vec::new();
        for id in 0..self.sites.len() {
            let Site { runs, ran_before, record, is_paused, .. } = self.sites[id].clone();
            let has_it = record.way == Way::Forward && record.new.iter().any(|token| token.is_in(&newest.new));
            if let Some(before) = ran_before.filter(|_| has_it && !is_paused) {
                self.write(id, before, record.rolled_back(&self.occasion(false)));
                undone.push((id, runs.into_iter().filter(|value| !before.contains(value)).collect()));
            }
        }
        undone
    }
}

/// What an onlooker knows, who sees every write and forgets nothing.
#[derive(Default)]
struct Incident {
    /// The values that have made a cluster of wave 1 unhealthy.
    proven_bad: HashSet<usize>,
    /// By cluster, the change that the last rollback took from it.
    held: HashMap<Id, Vec<usize>>,
    before_release: Option<Runs>,
}

impl Incident {
    /// Every move but a rollback ends in an apply.
    fn make(&mut self, fleet: &mut Fleet, next: &Move) -> Result<(), TestCaseError> {
        let count = fleet.sites.len();
        let (mut targets, mut flags) = (Vec::new(), Flags::default());
        match *next {
            Move::Release(field, harm) => {
                self.before_release = Some(fleet.declared);
                fleet.declared[field] = fleet.new_value(harm);
            }
            Move::Revert => fleet.declared = self.before_release.replace(fleet.declared).unwrap_or(fleet.declared),
            Move::TogglePause(which) => fleet.sites[which.index(count)].is_paused ^= true,
            Move::PinBack(which) => {
                let site = &mut fleet.sites[which.index(count)];
                site.pins = site.ran_before.map_or(site.pins, |before| before.map(Some));
            }
            Move::PinForward(which, field) => fleet.sites[which.index(count)].pins[field] = Some(fleet.new_value(0)),
            Move::Unpin(which) => fleet.sites[which.index(count)].pins = [None; 3],
            Move::Rerun => {}
            Move::Target(which) => targets.push(fleet.addresses[which.index(count)].to_string()),
            Move::Rollback => {
                self.held.extend(fleet.rollback());
                return Ok(());
            }
            Move::Retry => {
                self.held.clear();
                flags.retries = true;
            }
        }
        self.apply(fleet, &targets, flags)
    }

    fn apply(&mut self, fleet: &mut Fleet, targets: &[String], flags: Flags) -> Result<(), TestCaseError> {
        let is_revert = |id: &Id| {
            let site = &fleet.sites[*id];
            let has_failed_with_it = fleet.edit(*id).new_tokens().iter().any(|token| token.is_in(&site.record.failed));
            let is_asked_back = site.ran_before == Some(fleet.wanted(*id)) && !has_failed_with_it;
            is_asked_back && !fleet.evidence(*id).health.is_healthy() && !site.is_paused
        };
        let is_free = targets.is_empty() && fleet.sites.iter().all(|site| site.record.hold.is_none());
        let reverts: Vec<_> = (0..fleet.sites.len()).filter(|id| is_free && is_revert(id)).collect();
        let were_healthy: Vec<_> = (0..fleet.sites.len()).map(|id| fleet.evidence(id).health.is_healthy()).collect();

        let written = fleet.apply(targets, flags, usize::MAX);
        for id in reverts {
            let went_first = written.iter().any(|write| write.id == id && write.stage == Stage::Back);
            prop_assert!(went_first, "the revert of {} waits for a gate", fleet.addresses[id]);
        }
        for Written { id, stage, values } in written {
            let address = &fleet.addresses[id];
            prop_assert!(stage != Stage::Back || !were_healthy[id], "{address} is healthy, and passed no gate");
            let is_bad = stage > Stage::Wave(1) && values.iter().any(|value| self.proven_bad.contains(value));
            prop_assert!(!is_bad, "one of {values:?} has failed on a canary, and reached {address}");
            let is_held = self.held.values().any(|change| change.iter().all(|value| values.contains(value)));
            prop_assert!(!is_held, "{values:?} was rolled back, and reached {address} with no --retry");
            self.proven_bad.extend(values.iter().filter(|value| fleet.wave(id) == 1 && fleet.harms(**value, id)));
        }
        Ok(())
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(13), cases: 600, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_value_that_harmed_a_canary_goes_no_further_and_a_revert_always_gets_through(
        (canaries, others, size) in (1..4usize, 1..5usize, 1..3usize),
        moves in prop::collection::vec(moves(), 1..14),
    ) {
        let mut fleet = Fleet::new(canaries, others, json!({"waves": [{"ring": "c"}, size]}));
        let mut incident = Incident::default();
        for next in &moves {
            incident.make(&mut fleet, next)?;
        }

        // A gate that never opened would pass too, so a good release must then reach the whole fleet.
        for site in &mut fleet.sites {
            (site.pins, site.is_paused) = ([None; 3], false);
        }
        fleet.declared = [(); 3].map(|()| fleet.new_value(0));
        incident.make(&mut fleet, &Move::Rerun)?;
        prop_assert!(fleet.sites.iter().all(|site| site.runs == fleet.declared));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(24), cases: 100, failure_persistence: None, ..ProptestConfig::default() })]

    /// The runs cross Berlin's change to summer time, on 28 March.
    #[test]
    fn whenever_runs_come_and_are_killed_no_change_is_early_or_outside_its_window_and_each_arrives(
        (canaries, others, size) in (1..3usize, 1..5usize, 1..3usize),
        runs in prop::collection::vec((1..900i64, prop_oneof![Just(usize::MAX), 0..6usize]), 20..60),
    ) {
        let waves = json!([{"selector": {"ring": "c"}, "soak": "2d"}, size]);
        let mut fleet = Fleet::new(canaries, others, json!({"waves": waves, "rollout": {"minSuccessTime": "5h"}}));
        let zone = TimeZone::get("Europe/Berlin").unwrap();
        let (days, [from, to]) = (Weekday::Monday.cycle_forward().take(4).collect(), [9, 16].map(SignedDuration::from_hours));
        let (first_day, last_day) = (date(2027, 3, 24), date(2027, 3, 25));
        let calendar = Calendar {
            windows: vec![Window { days, from, to, zone: zone.clone() }],
            freezes: vec![Freeze { first_day, last_day, zone, reason: None }],
        };
        fleet.calendars = fleet.clusters[canaries..].iter().map(|cluster| (cluster.name.clone(), calendar.clone())).collect();
        fleet.declared[0] = fleet.new_value(0);

        let hourly = std::iter::repeat_n((60, usize::MAX), 24 * 14);
        for (minutes, writes) in runs.into_iter().chain(hourly) {
            fleet.now += SignedDuration::from_mins(minutes);
            for Written { id, .. } in fleet.apply(&[], Flags::default(), writes) {
                let local = fleet.now.in_tz("Europe/Berlin").unwrap();
                let is_open = local.weekday().to_monday_one_offset() <= 4 && (9..16).contains(&local.hour());
                let is_frozen = local.month() == 3 && (24..=25).contains(&local.day());
                prop_assert!(id < canaries || (is_open && !is_frozen), "{} was changed at {local}", fleet.addresses[id]);
                for earlier in (0..id).filter(|earlier| fleet.wave(*earlier) < fleet.wave(id)) {
                    let soak = SignedDuration::from_hours(if earlier < canaries { 48 } else { 5 });
                    let is_served = fleet.sites[earlier].changed_at.is_some_and(|time| time + soak <= fleet.now);
                    prop_assert!(is_served, "{} was changed early, at {local}", fleet.addresses[id]);
                }
            }
            if fleet.sites.iter().all(|site| site.runs == fleet.declared) {
                return Ok(());
            }
        }
        prop_assert!(false, "the change has not arrived after two more weeks of hourly runs");
    }
}
