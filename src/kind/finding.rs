//! One resource after planning, whatever its kind.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::view::{Sighting, View};
use super::{Draft, Handle};
use crate::api::ApiError;
use crate::model::{
    Absence, Action, Address, Change, Cluster, Evidence, Health, Outcome, OwnMarkerUnreadable, Scope, Warning,
};
use crate::text::redact;

/// What planning found for one kind.
#[derive(Default)]
pub struct Findings {
    pub items: Vec<Finding>,
    pub warnings: Vec<Warning>,
}

pub struct Finding {
    pub address: Address,
    pub cluster: Arc<Cluster>,
    /// The kind's top-level key.
    pub kind: &'static str,
    pub naming: Naming,
    pub is_declared: bool,
    /// It has the stack's marker.
    pub is_owned: bool,
    pub in_scope: bool,
    /// Why its entry is paused. It is then reported, and not changed.
    pub paused: Option<String>,
    pub wave: u32,
    /// Whether a placement gives it that wave.
    pub is_paced: bool,
    /// Those that chose the cluster for it: by its entries or, where it has none, by its marker.
    pub placements: BTreeSet<String>,
    /// Without its write, which apply plans anew from a fresh read.
    pub outcome: Result<Outcome<()>>,
    pub evidence: Evidence,
    /// For what is live, when the goal is to describe it.
    pub sighting: Option<Box<Sighting>>,
    pub resource: Arc<dyn Handle>,
}

/// Where the names of a kind's resources come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// A catalog has them, so one name is one thing on every cluster.
    Catalog,
    /// An entry has one, which may differ between clusters.
    Entry,
    /// Entries have none, and all that reach a cluster merge.
    None,
}

impl Naming {
    /// Whether a name that so many clusters have means the same thing on each, and no other name does.
    pub fn is_shared(self, clusters: usize) -> bool {
        self == Self::Catalog || (self == Self::Entry && clusters > 1)
    }
}

impl Finding {
    pub(super) fn new<K: View>(draft: Draft<K>, scope: &Scope) -> Self {
        let Draft { mut subject, live, details, paused, outcome, .. } = draft;
        subject.pin = outcome.as_ref().ok().and_then(|outcome| outcome.pin.clone());
        let (live, details) = (live.as_deref(), details.as_ref());
        let mut finding = Self {
            address: subject.address(),
            cluster: subject.cluster.clone(),
            kind: K::KEY,
            naming: K::NAMING,
            is_declared: subject.spec.is_some(),
            is_owned: live.is_some_and(|live| K::claims(live).ours.is_some()),
            in_scope: scope.includes(&subject.address()),
            paused,
            wave: subject.wave.unwrap_or(1),
            is_paced: subject.wave.is_some(),
            placements: subject.placements.clone(),
            outcome: outcome.map(|outcome| outcome.map_write(drop)),
            evidence: subject.evidence(live, details),
            sighting: live.filter(|_| subject.in_full).map(|live| Box::new(Sighting::new(&subject, live, details))),
            resource: Arc::new(subject),
        };
        if let (true, Err(error)) = (finding.is_unread(), &finding.outcome)
            && !finding.evidence.health.is_unhealthy()
        {
            finding.evidence.health = Health::unknown(format!("{error:#}"));
        }
        finding
    }

    /// `None` when it is in sync, or could not be planned.
    pub fn action(&self) -> Option<Action> {
        self.outcome.as_ref().ok()?.action()
    }

    pub fn is_open_to_change(&self) -> bool {
        self.in_scope && self.paused.is_none() && self.cluster.paused.is_none()
    }

    /// Whether the plan lists it.
    pub fn has_change(&self) -> bool {
        self.is_open_to_change() && self.action().is_some()
    }

    /// Whether it goes back to values that it has never failed with, whatever the other clusters show.
    pub fn is_plain_revert(&self) -> bool {
        let has_failed = |outcome: &Outcome<()>| {
            outcome.edit.new_tokens().iter().any(|token| token.is_in(&self.evidence.record.failed))
        };
        self.outcome.as_ref().is_ok_and(|outcome| outcome.goes_back && !has_failed(outcome))
    }

    /// Whether a request failed, as opposed to a rule.
    pub fn is_unread(&self) -> bool {
        let mut causes = self.outcome.as_ref().err().into_iter().flat_map(|error| error.chain());
        causes.any(|cause| cause.is::<ApiError>() || cause.is::<Absence>())
    }

    pub fn has_unreadable_marker(&self) -> bool {
        self.outcome.as_ref().is_err_and(|error| error.chain().any(|cause| cause.is::<OwnMarkerUnreadable>()))
    }

    /// The changes that must succeed first.
    pub fn needs(&self) -> &[Address] {
        self.outcome.as_ref().map_or(&[], |outcome| &outcome.after)
    }

    /// The outcome of planning `resource`, which is this one's or a rollback of it, as a plan lists it.
    pub fn change(&self, resource: &dyn Handle, outcome: &Outcome<()>, action: Action) -> Change {
        let waits = outcome.waiting().map(|waiting| format!("waits: {}", waiting.reason));
        Change {
            wave: self.wave,
            instance: outcome.instance.clone(),
            notes: waits.iter().chain(&outcome.notes).map(|note| redact::scrub(note).into_owned()).collect(),
            placeholders: outcome.placeholders.clone(),
            digest: resource.digest(outcome.target.as_deref()),
            ..Change::new(self.address.clone(), action, outcome.diff().to_vec())
        }
    }
}
