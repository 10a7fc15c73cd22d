//! What the add-ons of one cluster have to do with each other.

mod prerequisites;

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};

use super::fields::ASSOCIATIONS;
use super::live::AddonStatus;
use super::role::Trust;
use super::spec::Setting;
use super::wanted::clears_role;
use super::{AGENT, EksAddons};
use crate::kind::Draft;
use crate::model::{Action, Address, Decision, Loss};

type Item = Draft<EksAddons>;

pub(super) const CNI: &str = "vpc-cni";

/// What the manifest says it depends on or, where it is not declared, what its markers say.
fn depends_on(item: &Item) -> BTreeSet<&str> {
    match &item.subject.spec {
        Some(spec) => spec.depends_on.iter().map(String::as_str).collect(),
        None => item
            .live
            .iter()
            .flat_map(|live| live.claims.readable())
            .flat_map(|marker| &marker.needs)
            .map(String::as_str)
            .collect(),
    }
}

/// How its pods get the roles that its entry has trueup make.
fn trust(item: &Item) -> Option<Trust> {
    Some(item.subject.spec.as_ref()?.role.as_ref()?.fields().trust)
}

fn has_associations(item: &Item) -> bool {
    item.live.as_deref().is_some_and(|live| !live.association_arns.is_empty())
}

/// Whether it will have pod identity associations once this run is over.
fn uses_agent(item: &Item) -> bool {
    if item.subject.name == AGENT {
        return false;
    }
    let spec = match &item.subject.spec {
        Some(spec) if item.in_scope => spec,
        _ => return has_associations(item),
    };
    if let Some(trust) = trust(item) {
        return trust == Trust::PodIdentity;
    }
    match &spec.pod_identity_associations {
        Setting::Set(associations) => !associations.is_empty(),
        Setting::Cleared => false,
        Setting::Unmentioned => {
            let mut markers = item.live.iter().flat_map(|live| live.claims.readable());
            let were_declared = markers.any(|marker| marker.fields.contains(ASSOCIATIONS));
            has_associations(item) && !were_declared
        }
    }
}

fn is_retreating(item: &Item) -> bool {
    item.outcome.as_ref().is_ok_and(|outcome| outcome.goes_back)
}

/// Orders the add-ons of one cluster.
pub fn relate(cluster: &mut [Item]) {
    prerequisites::warn(cluster);
    if !cluster.iter().any(is_active_agent) {
        // A declared agent goes first, and is healthy before those that need it start. Going back waits for nothing.
        let is_coming = cluster.iter().any(|item| item.subject.name == AGENT && item.subject.spec.is_some());
        cluster.iter_mut().filter(|item| !is_coming || is_retreating(item)).for_each(count_move_to_agent_as_loss);
    }
    let verdicts: Vec<_> =
        cluster.iter().map(|item| Ok([predecessors(item, cluster)?, dependents(item, cluster)?].concat())).collect();
    for (item, verdict) in cluster.iter_mut().zip(verdicts) {
        match (&mut item.outcome, verdict) {
            (Ok(outcome), Ok(after)) => outcome.after = after,
            (Ok(_), Err(error)) => item.outcome = Err(error),
            (Err(_), _) => {}
        }
    }
}

fn is_active_agent(item: &Item) -> bool {
    item.subject.name == AGENT && item.live.as_deref().is_some_and(|live| live.status == AddonStatus::Active)
}

/// An association takes the place of the IRSA role or the nodes' role, but gives credentials only where the agent
/// runs, and an add-on can be ACTIVE with none.
fn count_move_to_agent_as_loss(item: &mut Item) {
    if !prerequisites::needs(item, AGENT) {
        return;
    }
    // Nearly every cluster runs vpc-cni before it is an add-on.
    let is_running = item.live.is_some() || item.subject.name == CNI;
    let gets_first_association = is_running && !has_associations(item);
    let Ok(outcome) = &mut item.outcome else { return };
    let Decision::Change(proposal) = &mut outcome.decision else { return };
    let leaves_irsa = proposal.diff.iter().any(clears_role);
    for difference in proposal.diff.iter_mut().filter(|difference| difference.loss.is_none()) {
        let (code, what) = if clears_role(difference) {
            ("role", "its IRSA role is cleared")
        } else if difference.path == "podIdentityAssociations" && gets_first_association && !leaves_irsa {
            ("pod-identity", "its pods move to pod identity")
        } else {
            continue;
        };
        difference.loss = Some(Loss::new(code, format!("{what}, and no healthy {AGENT} is there to take over")));
    }
}

/// The changes that go before this add-on's own.
fn predecessors(item: &Item, cluster: &[Item]) -> Result<Vec<Address>> {
    // What an unhealthy add-on depends on may be unhealthy because of it, so going back waits for none of them.
    if item.subject.spec.is_none() || is_retreating(item) {
        return Ok(Vec::new());
    }
    let find = |name: &str| cluster.iter().find(|other| other.subject.name == name);
    let mut needed = Vec::new();
    for name in depends_on(item) {
        needed.push(find(name).with_context(|| format!("it depends on {name}, which is neither declared nor installed on this cluster; declare it, or drop it from `dependsOn`"))?);
    }
    // Nothing in this run will fix, or wait for, an add-on that is not declared.
    let is_changing = item.action().is_some_and(|action| action != Action::Wait);
    for other in needed.iter().filter(|other| is_changing && other.subject.spec.is_none()) {
        if let Some(live) = other.live.as_deref().filter(|live| live.status != AddonStatus::Active) {
            let name = &other.subject.name;
            bail!("it depends on {name}, which is {}; fix or declare that first", live.status);
        }
    }
    needed.extend(cluster.iter().filter(|other| prerequisites::needs(item, &other.subject.name)));
    needed.retain(|other| other.subject.spec.is_some());
    let is_left_out = |other: &Item| !other.in_scope && (other.outcome.is_err() || other.action().is_some());
    if item.action().is_some()
        && let Some(other) = needed.iter().find(|other| is_left_out(other))
    {
        bail!(
            "it goes after {}, which needs a change and is left out of this run; include that too",
            other.subject.address()
        );
    }
    Ok(needed.iter().map(|other| other.subject.address()).collect())
}

/// The removals that go before this add-on's own.
fn dependents(item: &Item, cluster: &[Item]) -> Result<Vec<Address>> {
    if !item.action().is_some_and(Action::destroys) {
        return Ok(Vec::new());
    }
    let name = item.subject.name.as_str();
    let is_dependent = |other: &&Item| depends_on(other).contains(name) || prerequisites::needs(other, name);
    let mut after = Vec::new();
    for other in cluster.iter().filter(is_dependent) {
        let is_named_in_manifest = other.subject.spec.as_ref().is_some_and(|spec| spec.depends_on.contains(name));
        let keeps_running = !is_removed(other) || software_stays(other);
        let would_run_without_it = keeps_running && !software_stays(item);
        if is_named_in_manifest || would_run_without_it {
            bail!(
                "it would be deleted, but {} stays and depends on it; keep it declared, or remove that add-on too",
                other.subject.name
            );
        }
        if is_removed(other) {
            after.push(other.subject.address());
        }
    }
    if name == AGENT {
        // An add-on that gives up its associations in this run needs the agent until it has.
        let weaned = cluster.iter().filter(|other| has_associations(other) && !uses_agent(other));
        after.extend(weaned.map(|other| other.subject.address()).filter(|address| *address != item.subject.address()));
    }
    Ok(after)
}

/// Whether this run deletes it, or sees its deletion through.
fn is_removed(item: &Item) -> bool {
    let is_going = item.live.as_deref().is_some_and(|live| live.is_deleting()) || item.action() == Some(Action::Delete);
    item.in_scope && item.subject.spec.is_none() && is_going
}

fn software_stays(item: &Item) -> bool {
    item.outcome.as_ref().is_ok_and(|outcome| outcome.stays())
}
