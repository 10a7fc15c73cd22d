//! Plans an add-on that is installed and not declared.

use anyhow::{Result, bail};

use super::live::{AddonStatus, Live};
use super::write::{Doomed, Software, Write};
use super::{AGENT, EksAddons, eks_of, tags};
use crate::kind::Subject;
use crate::model::{Action, Difference, Fate, Health, OnRemove, Outcome, Proposal, Removal};

/// Deleting one of these with its software takes a cluster's network or DNS down.
const ESSENTIAL: [&str; 4] = ["vpc-cni", "coredns", "kube-proxy", AGENT];
pub const EXCLUSIVE_REFUSAL: &str = "`onRemove: release` cannot hold with `eks.exclusive`, which would remove the add-on as unowned; use `preserve`, `delete` or `refuse`";

/// In the marker of an add-on whose create met an installation that was there before, such as Helm's.
pub const FOUND_SOFTWARE: &str = "found-software";

/// A retry is an update, and EKS then no longer shows that it was the create which failed.
pub fn has_found_software(live: &Live) -> bool {
    (live.status == AddonStatus::CreateFailed && live.has_conflict)
        || live.claims.our_readable().is_some_and(|marker| marker.fields.contains(FOUND_SOFTWARE))
}

/// Whether the software in the cluster is still that earlier installation, which a delete would purge.
pub fn is_blocked(live: &Live) -> bool {
    has_found_software(live) && live.status.has_failed()
}

/// For an add-on that the stack has made.
pub fn default_on_remove(name: &str, live: Option<&Live>) -> OnRemove {
    if ESSENTIAL.contains(&name) || live.is_some_and(has_found_software) {
        OnRemove::Preserve
    } else {
        OnRemove::Delete
    }
}

pub fn plan(subject: &Subject<EksAddons>, live: &Live) -> Result<Outcome<Write>> {
    let is_unowned = live.claims.ours.is_none() && live.claims.others.is_empty();
    let prunes_unowned = eks_of(&subject.cluster)?.exclusive && subject.removal == Removal::AsMarked;
    let fate = match live.claims.fate(subject.removal)? {
        Fate::NotOurs if prunes_unowned && is_unowned => Fate::under(default_on_remove(&subject.name, Some(live)))?,
        Fate::NotOurs => return Ok(Outcome::in_sync()),
        Fate::Release if prunes_unowned => bail!(EXCLUSIVE_REFUSAL),
        // Two stacks that raced for it have both marked it; it stays with the other.
        _ if !live.claims.others.is_empty() => Fate::Release,
        fate => fate,
    };
    if live.is_deleting() {
        return Ok(Outcome::wait(Health::progressing("the add-on is DELETING")));
    }
    if fate == Fate::Release {
        let proposal = Proposal::new(Action::Release, Vec::new(), tags::release(live, &subject.stack));
        return Ok(Outcome::change(proposal).noting(["only the marker goes; the add-on stays as it is".to_owned()]));
    }
    let software = if fate == Fate::Preserve || is_blocked(live) { Software::Stays } else { Software::Goes };
    let has_failed = live.status == AddonStatus::DeleteFailed;
    Ok(Outcome::change(deletion(live, software))
        .noting(is_unowned.then(|| "no stack owns it, and the cluster has `eks.exclusive`".to_owned()))
        .noting(is_blocked(live).then(|| "its software was there before the add-on".to_owned()))
        .noting(has_failed.then(|| format!("an earlier delete ended in {}", live.condition()))))
}

fn deletion(live: &Live, software: Software) -> Proposal<Write> {
    let stays = software == Software::Stays;
    let effect =
        if stays { "its software keeps running, unmanaged" } else { "its software is removed from the cluster" };
    // As a difference, `preserve` is guarded: an approval to leave the software never covers removing it.
    let diff =
        vec![Difference::new(["version"], &live.version, ()), Difference::new(["preserve"], (), stays).noting(effect)];
    let write = Write::Delete { software, addon: Doomed::of(live) };
    Proposal { held_by: live.busy(), stays, ..Proposal::new(Action::Delete, diff, write) }
}
