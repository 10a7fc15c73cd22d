//! A plan, with all that was learnt in making it.

use std::collections::{BTreeSet, HashMap, HashSet};

use tokio::time::Instant;

use super::gate::{Evidence, Gate, Rollout, Step, Witness};
use crate::kind::Finding;
use crate::model::export::Exported;
use crate::model::{Action, Address, Choices, Pins, Plan, Scope, Warning, Wave};

/// A kind that could not be read on a cluster.
pub struct UnreadKind {
    pub address: Address,
    pub in_scope: bool,
    pub earliest: Earliest,
}

/// The first wave that has something for an unread cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Earliest {
    /// No entry reaches the cluster.
    Never,
    /// A placement may have chosen it before, so it may belong before every wave that is known.
    InDoubt,
    Wave(u32),
}

impl Earliest {
    pub fn may_precede(self, wave: u32) -> bool {
        match self {
            Self::Never => false,
            Self::InDoubt => true,
            Self::Wave(earliest) => earliest < wave,
        }
    }
}

/// A plan, with what applying it takes.
pub struct FullPlan {
    pub plan: Plan,
    /// Every resource that was looked at, in scope or not, changed or not.
    pub items: Vec<Finding>,
    pub choices: Choices,
    pub unread: Vec<UnreadKind>,
    /// Each kind on a cluster of which `items` says nothing.
    pub unsurveyed: Vec<Address>,
    /// The removals that wait for every wave.
    pub last_removals: HashSet<Address>,
    /// What is on the paused clusters of earlier waves. Only the gates go by it.
    pub(super) paused_items: Vec<Finding>,
    /// When the reading began.
    pub read_at: Instant,
    pub exported: Vec<Exported>,
}

impl FullPlan {
    pub(super) fn new(plan: Plan) -> Self {
        Self {
            plan,
            items: Vec::new(),
            choices: Choices::new(),
            unread: Vec::new(),
            unsurveyed: Vec::new(),
            last_removals: HashSet::new(),
            paused_items: Vec::new(),
            read_at: Instant::now(),
            exported: Vec::new(),
        }
    }

    /// What each moving reference stands for in this plan.
    pub fn pins(&self) -> Pins {
        self.items
            .iter()
            .filter_map(|item| Some((item.address.clone(), item.outcome.as_ref().ok()?.pin.clone()?)))
            .collect()
    }

    /// Wave N is the Nth group of every placement that has put something on a cluster.
    pub(super) fn waves(&self) -> Vec<Wave> {
        let used: BTreeSet<_> = self.items.iter().flat_map(|item| &item.placements).collect();
        let mut waves = vec![Wave::default()];
        for choice in used.iter().filter_map(|name| self.choices.get(*name)) {
            waves.resize_with(waves.len().max(choice.groups.len()), Wave::default);
            for (wave, group) in waves.iter_mut().zip(&choice.groups) {
                if let Some(name) = group.name.as_ref().filter(|name| !wave.groups.contains(name)) {
                    wave.groups.push(name.clone());
                }
            }
        }
        // A gate waits for the longest soak among the placements of the waves before it. Every placement has a
        // group in wave 1, so all of them count at every gate, and each wave after the first gets the same soak.
        let soak = used.iter().filter_map(|name| self.choices.get(*name)).map(|choice| choice.soak).max();
        for wave in &mut waves[1..] {
            wave.soak_seconds = soak.unwrap_or_default().as_millis().div_ceil(1000) as u64;
        }
        waves
    }

    /// With what is on paused clusters.
    pub fn items_by_address(&self) -> HashMap<&Address, &Finding> {
        self.items.iter().chain(&self.paused_items).map(|item| (&item.address, item)).collect()
    }

    /// The gates of this plan, going by what was read for it.
    pub fn gate<'a>(&'a self, scope: &'a Scope) -> Gate<'a> {
        let declared = self.items.iter().chain(&self.paused_items).filter(|item| item.is_declared);
        let witnesses = declared.map(|item| Witness {
            address: &item.address,
            wave: item.wave,
            placements: &item.placements,
            is_paused: item.paused.is_some() || item.cluster.paused.is_some(),
            evidence: Evidence::of(&item.outcome),
        });
        let steps = self.gated_items().map(|item| Step {
            address: &item.address,
            wave: item.wave,
            placements: &item.placements,
            writes: item.action() != Some(Action::Wait),
            versions: item.versions(),
        });
        Gate::new(Rollout {
            choices: &self.choices,
            scope,
            witnesses: witnesses.collect(),
            steps: steps.collect(),
            unread: &self.unread,
            silent: &self.unsurveyed,
        })
    }

    /// Those that the plan has a change for.
    pub(super) fn changing_items(&self) -> impl Iterator<Item = &Finding> {
        self.items.iter().filter(|item| item.in_scope && item.paused.is_none() && item.action().is_some())
    }

    /// Those whose change waits for its wave.
    fn gated_items(&self) -> impl Iterator<Item = &Finding> {
        self.changing_items().filter(|item| !self.plan.reverts.contains(&item.address))
    }

    /// Warnings for the changes that come later than their placement has them, and so prove nothing in time.
    pub(super) fn put_off_changes(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for item in self.gated_items() {
            for choice in item.placements.iter().filter_map(|name| self.choices.get(name)) {
                let own_wave = choice.waves.get(&item.cluster.name).copied().unwrap_or(1);
                if own_wave < item.wave && (own_wave as usize) < choice.groups.len() {
                    let message = format!(
                        "it is in wave {own_wave} of placement {}, but a dependency or another placement puts it off to wave {}",
                        choice.name, item.wave
                    );
                    warnings.push(Warning::new(&item.address, message));
                }
            }
        }
        warnings
    }
}
