//! A plan as plain data. Every output format and the saved file are views of it.

use std::collections::{BTreeMap, BTreeSet};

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
    /// Look at all that is live, of every kind, whatever the manifest's entries say. A plan for this goal
    /// also holds the entries that would declare it, which `export` prints.
    ListLive,
}

impl Goal {
    pub fn follows_entries(self) -> bool {
        matches!(self, Goal::Converge | Goal::Describe)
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
        Self { kinds, actions, in_sync, losses, adopt_with_changes }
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
pub struct ShutGate {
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shut_gate: Option<ShutGate>,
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
            shut_gate: None,
        }
    }

    /// What stands for the plan of a run that failed outright. Its stack may not be known, and is printed as empty.
    pub fn of_failed_run(errors: Vec<PlanError>) -> Self {
        Self { errors, ..Self::new("") }
    }

    pub fn wave_title(&self, wave: u32) -> String {
        let groups =
            self.waves.get(wave.saturating_sub(1) as usize).map(|wave| wave.groups.join(", ")).unwrap_or_default();
        match (self.waves.len(), groups.as_str()) {
            (0 | 1, _) => "Applying".to_owned(),
            (count, "") => format!("Wave {wave} of {count}"),
            (count, groups) => format!("Wave {wave} of {count} ({groups})"),
        }
    }
}
