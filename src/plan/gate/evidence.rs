//! What one resource shows a gate.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::api::ApiError;
use crate::model::{Absence, Address, Decision, Outcome, Proposal, Versions};
use crate::text::{compare_versions, list_some};

/// A declared resource, which may speak for or against the waves after its own.
pub struct Witness<'a> {
    pub address: &'a Address,
    pub wave: u32,
    pub placements: &'a BTreeSet<String>,
    /// Whether its cluster or its entry is.
    pub is_paused: bool,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    pub condition: Condition,
    pub versions: Option<Versions>,
}

/// Each text says in a few words what is the matter.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// In sync and healthy.
    Sound,
    /// Not as declared, and not known to be unhealthy.
    Behind(String),
    Sick(String),
    Unreadable(String),
}

impl Evidence {
    pub fn of(outcome: &Result<Outcome<()>>) -> Self {
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) => {
                let is_unread = error.chain().any(|cause| cause.is::<ApiError>() || cause.is::<Absence>());
                let condition = if is_unread { Condition::Unreadable } else { Condition::Behind };
                return Self { condition: condition(format!("{error:#}")), versions: None };
            }
        };
        let versions = outcome.versions.as_deref();
        let condition = match &outcome.decision {
            Decision::InSync => Condition::Sound,
            Decision::Wait(waiting) => Condition::Sick(without_advice(&waiting.reason)),
            Decision::Change(_) if outcome.is_sick => Condition::Sick("it is not healthy".to_owned()),
            Decision::Change(proposal) => before_change(proposal, versions),
        };
        Self { condition, versions: versions.cloned() }
    }

    /// What it will show once its change has succeeded.
    pub fn once_applied(&self) -> Self {
        let applied = |versions: &Versions| Versions {
            installed: Some(versions.wanted.clone()),
            wanted: versions.wanted.clone(),
            is_healthy: true,
            history: match &versions.installed {
                Some(installed) => versions.history.before_move(installed, &versions.wanted),
                None => versions.history.clone(),
            },
        };
        Self { condition: Condition::Sound, versions: self.versions.as_ref().map(applied) }
    }
}

fn before_change(proposal: &Proposal<()>, versions: Option<&Versions>) -> Condition {
    if let Some(waiting) = proposal.held_by.as_ref().filter(|waiting| waiting.is_unhealthy()) {
        return Condition::Sick(without_advice(&waiting.reason));
    }
    if let Some(installed) = versions.filter(|versions| !versions.is_healthy).and_then(|sick| sick.installed.as_ref()) {
        return Condition::Sick(format!("it is not healthy at {installed}"));
    }
    let paths: Vec<_> = proposal.diff.iter().map(|difference| &difference.path).collect();
    Condition::Behind(format!("out of sync: {}", list_some(&paths)))
}

/// A reason goes on, after a semicolon, to further issues and to advice, which a list has no room for.
fn without_advice(reason: &str) -> String {
    reason.split_once("; ").map_or(reason, |(first, _)| first).to_owned()
}

impl Witness<'_> {
    /// Whether it is in sync and healthy, and runs the version, if one is given, or a newer one.
    pub(super) fn vouches_for(&self, version: Option<&str>) -> bool {
        let installed = self.evidence.versions.as_ref().and_then(|versions| versions.installed.as_deref());
        let runs = |version: &str| installed.is_some_and(|installed| compare_versions(installed, version).is_ge());
        self.evidence.condition == Condition::Sound && version.is_none_or(runs)
    }

    /// Whether it was given this version, and taken back from it.
    ///
    /// Its history says so when trueup did that. When it was done by hand, or the update never took,
    /// the history shows only a move to a version that it does not run. That counts too, unless the
    /// move is still to be finished: the gate then waits for it as for any change.
    pub(super) fn was_rolled_back_from(&self, version: &str) -> bool {
        let Some(Versions { installed, wanted, history, .. }) = &self.evidence.versions else { return false };
        let fell_short = history.moved_to.as_deref() == Some(version) && installed.as_deref() != Some(version);
        let is_newer = installed.as_ref().is_some_and(|installed| compare_versions(installed, version).is_gt());
        let is_given_up = fell_short && !is_newer && (self.is_paused || wanted != version);
        is_given_up || history.rolled_back_from.contains(version)
    }
}
