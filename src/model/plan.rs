//! A plan as plain data. Every output format and the saved file are views of it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Action, Address, Change, ClusterFacts, PlanError, Sources, Warning};

pub const FORMAT_VERSION: u32 = 1;

/// What each moving reference, such as `latest`, stands for.
pub type Pins = BTreeMap<Address, String>;

/// What a run plans for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// Make the fleet match the manifest.
    Converge,
    /// Remove what the stack owns, by each `onRemove`.
    Destroy,
    /// Remove the stack's markers.
    Release,
    /// As `Converge`, with the details of all that is live.
    Describe,
    /// Undo the newest change.
    Rollback,
    /// Only list the fleet, for a command that reads it by itself.
    ListLive,
}

impl Goal {
    pub fn follows_entries(self) -> bool {
        matches!(self, Goal::Converge | Goal::Describe | Goal::Rollback)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The top-level keys that the plan covers.
    pub kinds: Vec<String>,
    /// The count of each action.
    #[serde(flatten)]
    pub actions: BTreeMap<String, usize>,
    pub in_sync: usize,
    #[serde(default)]
    pub losses: usize,
    /// How many of the adoptions also change something.
    #[serde(default)]
    pub adopt_with_changes: usize,
    /// How many of the changes an apply would not start now.
    #[serde(default)]
    pub not_due: usize,
}

impl Summary {
    pub fn new(kinds: Vec<String>, changes: &[Change], in_sync: usize) -> Self {
        use Action::{Adopt, Create, Delete, Release, Replace, Update, Wait};
        let count = |action: Action| {
            (action.word().to_owned(), changes.iter().filter(|change| change.action == action).count())
        };
        let actions = [Create, Adopt, Update, Replace, Wait, Release, Delete].map(count).into();
        let losses = changes.iter().map(|change| change.losses.len()).sum();
        let adopt_with_changes = changes.iter().filter(|change| change.adopts_with_changes()).count();
        let not_due = changes.iter().filter(|change| !change.due).count();
        Self { kinds, actions, in_sync, losses, adopt_with_changes, not_due }
    }

    pub fn count(&self, action: Action) -> usize {
        self.actions.get(action.word()).copied().unwrap_or(0)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wave {
    /// The names of the decision groups in it.
    pub groups: Vec<String>,
    /// How long the earlier waves must stay healthy before it starts, rounded up.
    #[serde(default)]
    pub soak_seconds: u64,
}

/// The first gate at which an apply would stop, as things stand.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClosedGate {
    /// The wave behind it.
    pub wave: u32,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub format_version: u32,
    pub stack: String,
    #[serde(default)]
    pub read: Sources,
    /// By name, each cluster that has a change.
    #[serde(default)]
    pub clusters: BTreeMap<String, ClusterFacts>,
    pub changes: Vec<Change>,
    pub warnings: Vec<Warning>,
    pub errors: Vec<PlanError>,
    pub summary: Summary,
    /// Every wave, from the first, whether or not it has changes.
    pub waves: Vec<Wave>,
    /// The changes that take an unhealthy resource back. They are listed in wave 1, and go before all of it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub reverts: BTreeSet<Address>,
    /// The removals that follow every wave.
    #[serde(skip)]
    pub removals: BTreeSet<Address>,
    #[serde(default, rename = "shutGate", skip_serializing_if = "Option::is_none")]
    pub closed_gate: Option<ClosedGate>,
    /// When the first change that has to wait is expected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_due: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<PlannedCheck>,
}

/// A check that an apply of the plan would run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlannedCheck {
    pub name: String,
    /// What it does on the first of its clusters.
    pub summary: String,
    pub clusters: Vec<String>,
}

impl Plan {
    /// A plan with nothing in it yet.
    pub fn new(stack: &str) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            stack: stack.to_owned(),
            read: Sources::default(),
            clusters: BTreeMap::new(),
            changes: Vec::new(),
            warnings: Vec::new(),
            errors: Vec::new(),
            summary: Summary::new(Vec::new(), &[], 0),
            waves: Vec::new(),
            reverts: BTreeSet::new(),
            removals: BTreeSet::new(),
            closed_gate: None,
            next_due: None,
            checks: Vec::new(),
        }
    }

    /// What stands for the plan of a run that failed outright. Its stack may not be known, and is printed as empty.
    pub fn of_failed_run(errors: Vec<PlanError>) -> Self {
        Self { errors, ..Self::new("") }
    }

    /// The changes that `--wave` leaves in. Removals come last, so any change that it leaves out takes them along.
    pub fn up_to(&self, last_wave: Option<u32>) -> impl Iterator<Item = &Change> {
        let is_within = move |change: &Change| last_wave.is_none_or(|last| change.wave <= last);
        let is_removal = |change: &Change| self.removals.contains(&change.address);
        let reaches_removals = self.changes.iter().all(|change| is_within(change) || is_removal(change));
        self.changes.iter().filter(move |change| is_within(change) && (reaches_removals || !is_removal(change)))
    }
}
