//! One resource of a known kind, as the kind's own code sees it.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::Kind;
use crate::model::{Action, Address, Cluster, Fingerprint, Outcome, Proposal, Removal};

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
    pub stack: String,
    pub cluster: Arc<Cluster>,
    pub name: K::Name,
    /// `None` when the manifest does not declare it here.
    pub spec: Option<Arc<K::Spec>>,
    /// The placements that chose the cluster for it; they belong in its marker.
    pub placements: BTreeSet<String>,
    pub wave: u32,
    pub removal: Removal,
    /// `status` and `export` want the details even of what the stack leaves alone.
    pub in_full: bool,
    /// The [`Outcome::pin`] to keep to.
    pub pin: Option<String>,
}

impl<K: Kind> Subject<K> {
    pub fn address(&self) -> Address {
        Address::new(&self.cluster.name, K::NOUN, self.name.in_address())
    }

    /// A subject of the stack `test` on a cluster, in wave 1.
    #[cfg(test)]
    pub fn example(cluster: Cluster, name: K::Name, spec: Option<K::Spec>) -> Self {
        Self {
            stack: "test".to_owned(),
            cluster: Arc::new(cluster),
            name,
            spec: spec.map(Arc::new),
            placements: BTreeSet::new(),
            wave: 1,
            removal: Removal::AsMarked,
            in_full: false,
            pin: None,
        }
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
    /// Of the merged entry, if there is one.
    pub(super) spec_digest: Option<Arc<Fingerprint>>,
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
            && let Err(refusal) = check_protection(&self.subject, live, proposal)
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

/// The kind's plan for one resource, under the rules that hold for all kinds.
pub(super) fn decide<K: Kind>(
    subject: &Subject<K>,
    live: Option<&K::Live>,
    details: &K::Details,
) -> Result<Outcome<K::Write>> {
    let mut outcome = K::plan(subject, live, details)?;
    if let Some((live, proposal)) = live.zip(outcome.proposal()) {
        check_protection(subject, live, proposal)?;
        outcome.instance = K::instance(live).map(str::to_owned);
        outcome.is_sick = outcome.versions.is_none() && K::status(live, Some(details)).healthy == Some(false);
    }
    Ok(outcome)
}

fn check_protection<K: Kind>(subject: &Subject<K>, live: &K::Live, proposal: &Proposal<K::Write>) -> Result<()> {
    let declared = subject.spec.as_deref().and_then(K::on_remove);
    K::claims(live).check_protection(declared, proposal.action, &proposal.diff)
}
