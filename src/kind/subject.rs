//! One resource of a known kind, as the kind's own code sees it.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::Kind;
use crate::model::{Action, Address, Cluster, Fingerprint, Marker, Outcome, Proposal, Record, Removal, Tenure};

pub trait ResourceName: Clone + Ord + Send + Sync {
    /// The last part of an address. `None` where the kind's noun says it all.
    fn in_address(&self) -> Option<&str>;
}

impl ResourceName for String {
    fn in_address(&self) -> Option<&str> {
        Some(self)
    }
}

/// The address of all of a kind on a cluster.
pub fn kind_address<K: Kind>(cluster: &str) -> Address {
    Address::new(cluster, K::NOUN, None)
}

/// One resource that is declared, live, or both.
pub struct Subject<K: Kind> {
    pub(super) kind: Arc<K>,
    pub stack: String,
    pub cluster: Arc<Cluster>,
    pub name: K::Name,
    /// `None` when the manifest does not declare it here.
    pub spec: Option<Arc<K::Spec>>,
    /// The placements that chose the cluster for it; they belong in its marker.
    pub placements: BTreeSet<String>,
    /// `None` where no placement gives it one.
    pub wave: Option<u32>,
    pub removal: Removal,
    /// `status` and `export` want the details even of what the stack leaves alone.
    pub in_full: bool,
    /// The [`Outcome::pin`] to keep to.
    pub pin: Option<String>,
    /// What its marker is to say of its changes.
    pub record: Record,
    /// The spec undoes its last change.
    pub is_undoing: bool,
    /// Of the merged entry, if there is one.
    pub(super) spec_digest: Option<Arc<Fingerprint>>,
}

// A derived one would ask that the kind itself can be cloned.
impl<K: Kind> Clone for Subject<K> {
    fn clone(&self) -> Self {
        Self {
            kind: self.kind.clone(),
            stack: self.stack.clone(),
            cluster: self.cluster.clone(),
            name: self.name.clone(),
            spec: self.spec.clone(),
            placements: self.placements.clone(),
            pin: self.pin.clone(),
            record: self.record.clone(),
            spec_digest: self.spec_digest.clone(),
            ..*self
        }
    }
}

impl<K: Kind> Subject<K> {
    /// One that nothing declares.
    pub(super) fn new(kind: Arc<K>, stack: &str, cluster: Arc<Cluster>, name: K::Name) -> Self {
        Self {
            kind,
            stack: stack.to_owned(),
            cluster,
            name,
            spec: None,
            placements: BTreeSet::new(),
            wave: None,
            removal: Removal::AsMarked,
            in_full: false,
            pin: None,
            record: Record::default(),
            is_undoing: false,
            spec_digest: None,
        }
    }

    /// A marker with these terms, to which a kind adds what it owns.
    pub fn marker(&self, tenure: Tenure) -> Marker {
        Marker { record: self.record.clone(), ..tenure.marker(&self.placements) }
    }

    pub(super) fn check_protection(&self, live: &K::Live, proposal: &Proposal<K::Write>) -> Result<()> {
        let declared = self.spec.as_deref().and_then(K::on_remove);
        K::claims(live).check_protection(declared, proposal.action, &proposal.diff)
    }

    pub fn address(&self) -> Address {
        Address::new(&self.cluster.name, K::NOUN, self.name.in_address())
    }

    /// A subject of the stack `test`.
    #[cfg(test)]
    pub fn example(cluster: Cluster, name: K::Name, spec: Option<K::Spec>) -> Self {
        Self { spec: spec.map(Arc::new), ..Self::new(Arc::default(), "test", Arc::new(cluster), name) }
    }
}

/// A subject with all that is known of it, for the steps that look at many at once.
pub struct Draft<K: Kind> {
    pub subject: Subject<K>,
    pub live: Option<Box<K::Live>>,
    /// `None` when they could not be read; `outcome` then says why.
    pub details: Option<K::Details>,
    /// Outside `--target`, inside `--exclude`, or paused, a resource stays as it is.
    pub in_scope: bool,
    /// Why its entry is paused.
    pub(super) paused: Option<String>,
    pub outcome: Result<Outcome<K::Write>>,
}

impl<K: Kind> Draft<K> {
    /// `None` when it is in sync, or could not be planned.
    pub fn action(&self) -> Option<Action> {
        self.outcome.as_ref().ok()?.action()
    }

    pub fn shares_cluster_with(&self, other: &Self) -> bool {
        self.subject.cluster.name == other.subject.cluster.name
    }

    /// [`Kind::relate`] may mark a loss that only the other resources bring to light, and `onRemove: refuse`
    /// forbids that one as it does any other.
    pub(super) fn check_protection_again(&mut self) {
        if let Some(live) = &self.live
            && let Ok(outcome) = &self.outcome
            && let Some(proposal) = outcome.proposal()
            && let Err(refusal) = self.subject.check_protection(live, proposal)
        {
            self.outcome = Err(refusal);
        }
    }
}

/// The names of the clusters that can hold a kind, and were not read.
#[derive(Default)]
pub struct Unseen<'a> {
    pub failed: Vec<&'a str>,
    /// Paused, stopped, or named in `--exclude`.
    pub set_aside: Vec<&'a str>,
}
