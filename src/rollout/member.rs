//! One resource, as a rollout sees it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;

use crate::model::{Action, Address, Choice, Choices, Cluster, Edit, Evidence, FieldEdit, Group, Health, Token};

/// A member's index in its rollout.
pub type Id = usize;

#[derive(Clone)]
pub struct Member<'a> {
    pub address: &'a Address,
    pub cluster: &'a Cluster,
    /// The members that stand for each other on different clusters share it.
    pub family: &'a str,
    /// The wave of its change. A dependency or a second placement may have put that off.
    pub wave: u32,
    pub seats: Vec<Seat<'a>>,
    pub is_declared: bool,
    /// Whether its cluster or its entry is.
    pub is_paused: bool,
    pub evidence: Cow<'a, Evidence>,
    /// How it differs from the manifest, where this run will not correct that.
    pub lag: Option<String>,
    pub step: Option<Step<'a>>,
    /// The worst result of its cluster's checks, which pass until they are run. `None` if there are none.
    pub checks: Option<Health>,
    /// `--skip-check` names one of those, which says that it fails.
    pub has_skipped_check: bool,
    /// It was read as unhealthy and given no time to recover, since its own change might come first.
    pub may_yet_recover: bool,
    pub(super) read_at: Timestamp,
    pub(super) read_in_epoch: u32,
    /// Its step has ended since it was read.
    pub(super) is_outdated: bool,
}

/// A cluster's place in one placement.
#[derive(Clone, Copy)]
pub struct Seat<'a> {
    pub choice: &'a Choice,
    pub wave: u32,
}

/// Tells a group from any other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKey<'a> {
    placement: &'a str,
    is_default: bool,
    wave: u32,
}

/// A member's change.
#[derive(Clone)]
pub struct Step<'a> {
    pub stage: Stage,
    pub action: Action,
    pub edit: &'a Edit,
    /// The version that it brings, for a kind whose versions have an order.
    pub version: Option<&'a str>,
    /// It changes nothing but the marker, so there is nothing for a soak to prove.
    pub is_formality: bool,
    pub needs: &'a [Address],
    pub state: StepState,
    /// Why a rollback holds it back.
    pub hold: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepState {
    Pending,
    Done,
    Failed,
    /// It will not start in this run.
    Dropped,
}

/// In the order in which they go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Reverts and rollbacks, which wait for nothing.
    Back,
    Wave(u32),
    Removal(u32),
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Back => f.write_str("the revert"),
            Self::Wave(wave) => write!(f, "wave {wave}"),
            Self::Removal(wave) => write!(f, "wave {wave} of the removals"),
        }
    }
}

/// A kind that could not be read on a cluster.
pub struct UnreadKind {
    pub address: Address,
    pub in_scope: bool,
    pub earliest: Earliest,
    /// An entry of the kind uses a placement, which may be moving a resource to this cluster.
    pub is_placed: bool,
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

impl<'a> Seat<'a> {
    /// The cluster's seats in these placements or, where there are none, in the default waves.
    pub fn all(cluster: &str, placements: &BTreeSet<String>, choices: &'a Choices) -> Vec<Self> {
        let seat = |choice: &'a Choice| Some(Self { choice, wave: *choice.waves.get(cluster)? });
        Choice::pacing(placements, choices).filter_map(seat).collect()
    }

    pub fn group(self) -> &'a Group {
        &self.choice.groups[self.wave as usize - 1]
    }

    pub fn key(self) -> GroupKey<'a> {
        GroupKey { placement: &self.choice.name, is_default: self.choice.is_default, wave: self.wave }
    }
}

impl<'a> Member<'a> {
    /// A declared member that is in sync, in the last of its seats' waves.
    pub fn new(address: &'a Address, cluster: &'a Cluster, seats: Vec<Seat<'a>>, evidence: Cow<'a, Evidence>) -> Self {
        Self {
            address,
            cluster,
            family: address.resource(),
            wave: seats.iter().map(|seat| seat.wave).max().unwrap_or(1),
            seats,
            is_declared: true,
            is_paused: false,
            evidence,
            lag: None,
            step: None,
            checks: None,
            has_skipped_check: false,
            may_yet_recover: false,
            read_at: Timestamp::MIN,
            read_in_epoch: 0,
            is_outdated: false,
        }
    }

    pub fn pending(&self) -> Option<&Step<'a>> {
        self.step.as_ref().filter(|step| step.state == StepState::Pending)
    }

    /// Its pending step, unless that only waits.
    pub fn pending_write(&self) -> Option<&Step<'a>> {
        self.pending().filter(|step| step.action != Action::Wait)
    }

    pub fn state(&self) -> Option<StepState> {
        self.step.as_ref().map(|step| step.state)
    }

    /// Its first place in a rollout.
    pub fn own_wave(&self) -> u32 {
        self.seats.iter().map(|seat| seat.wave).fold(self.wave, u32::min)
    }

    /// How long it must have been healthy with a change before the next wave gets that.
    pub fn soak(&self) -> Duration {
        self.seats.iter().map(|seat| seat.group().soak).max().unwrap_or_default()
    }

    pub fn rolls_back(&self) -> bool {
        self.seats.iter().any(|seat| seat.choice.rolls_back)
    }

    /// Whether a run will ask how its next change went.
    pub fn is_watched(&self) -> bool {
        self.is_declared && (self.checks.is_some() || self.rolls_back() || !self.soak().is_zero())
    }

    pub fn shares_group_with(&self, other: &Member) -> bool {
        self.seats.iter().any(|seat| other.seats.iter().any(|theirs| theirs.key() == seat.key()))
    }

    pub fn is_failing(&self) -> bool {
        self.evidence.is_failing() || self.failed_check().is_some()
    }

    /// The result of its cluster's checks, unless they pass.
    pub fn failing_checks(&self) -> Option<&Health> {
        self.checks.as_ref().filter(|checks| !checks.is_healthy())
    }

    /// As [`Member::failing_checks`], but a result that is unknown is no failure.
    pub fn failed_check(&self) -> Option<&Health> {
        self.checks.as_ref().filter(|checks| checks.is_unhealthy())
    }

    /// The first field that its change gives one of these values, which `other` has on record.
    pub fn brings(&self, values: &[Token], other: &Member) -> Option<&'a FieldEdit> {
        let mut fields = self.step.as_ref().filter(|_| !values.is_empty())?.edit.fields.iter();
        fields.find(|field| field.new_tokens_on(self.cluster, other.cluster).iter().any(|token| token.is_in(values)))
    }

    /// Whether its change gives it all of these values, which `other` has on record.
    pub fn brings_all(&self, values: &[Token], other: &Member) -> bool {
        !values.is_empty() && values.chunks(1).all(|value| self.brings(value, other).is_some())
    }
}
