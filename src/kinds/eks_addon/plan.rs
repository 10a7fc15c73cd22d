//! Plans one add-on. Each write is one step; apply reads and plans again before the next.

use anyhow::{Result, ensure};

use super::catalog::check;
use super::details::Details;
use super::live::{AddonStatus, Live};
use super::removal::{self, EXCLUSIVE_REFUSAL, default_on_remove};
use super::spec::Addon;
use super::wanted::{Facts, Wanted};
use super::write::{Doomed, Until, Write};
use super::{EksAddons, edit, eks_of, notes, role, version};
use crate::kind::Subject;
use crate::kind::environment::Unset;
use crate::model::{Action, Difference, Health, IfUnowned, Marker, OnRemove, Outcome, Proposal, Standing, Tenure};

pub fn plan(subject: &Subject<EksAddons>, live: Option<&Live>, details: &Details) -> Result<Outcome<Write>> {
    let outcome = match (&subject.spec, live) {
        (Some(spec), _) => declared(subject, spec, live, details)?,
        (None, Some(live)) => role::with_undeclared(removal::plan(subject, live)?, subject, Some(live), details),
        (None, None) => role::with_undeclared(Outcome::in_sync(), subject, None, details),
    };
    let grants = details.roles.as_ref().map(|roles| roles.grants()).unwrap_or_default();
    Ok(Outcome { target: Some(format!("{}{grants}", details.cluster_arn)), ..outcome })
}

fn declared(
    subject: &Subject<EksAddons>,
    spec: &Addon,
    found: Option<&Live>,
    details: &Details,
) -> Result<Outcome<Write>> {
    let is_exclusive = eks_of(&subject.cluster)?.exclusive;
    ensure!(!(is_exclusive && spec.on_remove == Some(OnRemove::Release)), EXCLUSIVE_REFUSAL);
    // One that is being deleted is created anew, once it has gone.
    let live = found.filter(|live| !live.is_deleting());
    let ours = live.map(|live| live.claims.sole()).transpose()?.flatten();
    let standing = if live.is_some() { Standing::of_existing(ours) } else { Standing::New };
    let default = default_on_remove(&subject.name, live);
    let tenure = if is_exclusive {
        Tenure::outright(standing, spec.on_remove, default)
    } else {
        Tenure::new(standing, spec.on_remove, default)
    };
    let unmarked = Marker::default();
    let facts = Facts { subject, spec, live, details, before: ours.unwrap_or(&unmarked), tenure };
    let wanted = Wanted::new(facts)?;
    let warnings = check(facts, &wanted)?;
    if let Some(roles) = &details.roles {
        role::check_room(roles)?;
    }

    let mut outcome = match (live, &details.leaves_namespace) {
        (None, _) => creation(facts, &wanted, found.and_then(Live::busy))?,
        (Some(live), Some(namespace)) => replacement(facts, &wanted, live, namespace)?,
        (Some(live), None) => in_place(facts, &wanted, live)?,
    };
    outcome = role::with_declared(outcome, facts, &wanted);
    let of_roles =
        outcome.diff().iter().filter(|difference| difference.path.starts_with("role.") && !difference.routine);
    outcome.edit = edit::edit(facts, &wanted, of_roles.cloned().collect());
    outcome.version = wanted.changes_version().then(|| wanted.version.to_owned());
    if let Some(target) = &details.target {
        outcome.pin.clone_from(&target.pin);
        outcome.warnings.extend(target.warning.clone());
    }
    outcome.warnings.extend(warnings);
    outcome.warnings.extend(spec.unset_variables().iter().filter(|_| !subject.is_undoing).map(Unset::warning));
    outcome.warnings.extend(wanted.tags.warnings());
    if outcome.proposal().is_some() && details.schema.as_ref().is_some_and(|schema| !schema.can_check()) {
        outcome
            .warnings
            .push("its configuration schema cannot be used offline, so only EKS checks the configuration".to_owned());
    }
    Ok(outcome)
}

fn creation(facts: Facts, wanted: &Wanted, held_by: Option<Health>) -> Result<Outcome<Write>> {
    let mut diff = wanted.diff();
    diff.extend(facts.spec.namespace.iter().map(|namespace| Difference::new(["namespace"], (), namespace)));
    let write = Write::Create { settings: Box::new(wanted.creation()?), replaces: None };
    Ok(Outcome::change(Proposal { held_by, ..Proposal::new(Action::Create, diff, write) }))
}

/// EKS fixes the namespace at creation, so another one takes a delete and a create.
fn replacement(facts: Facts, wanted: &Wanted, live: &Live, from: &str) -> Result<Outcome<Write>> {
    let to = facts.spec.namespace.as_ref().map_or("", |namespace| namespace.as_str());
    let effect = if removal::is_blocked(live) {
        "the add-on is installed anew, and the software that was there before it stays"
    } else {
        "the add-on and its software are deleted, then installed anew"
    };
    let mut diff = vec![Difference::new(["namespace"], from, to).noting(effect)];
    facts.tenure.check_replacement(&diff, "the add-on", IfUnowned::Allow)?;
    let at_risk = wanted.undeclared()?;
    ensure!(
        at_risk.is_empty(),
        "moving it from namespace {from} to {to} replaces it, which could lose what the manifest does not declare: {}; declare these (`trueup export` prints them), or remove them first",
        at_risk.join(", ")
    );
    diff.extend(wanted.diff());
    let write = Write::Create { settings: Box::new(wanted.creation()?), replaces: Some(Doomed::of(live)) };
    let proposal = Proposal { held_by: hold(facts, wanted, live), ..Proposal::new(Action::Replace, diff, write) };
    Ok(Outcome::change(proposal).noting(wanted.tags.notes()).noting(facts.tenure.adoption_note()))
}

/// The tags and the marker go first, so that the marker lists a field, and the way back from a version,
/// before the update that needs it. After the update, the marker drops what was cleared.
fn in_place(facts: Facts, wanted: &Wanted, live: &Live) -> Result<Outcome<Write>> {
    let needs_update = live.status.has_failed() || wanted.takes_an_update();
    let marker = if needs_update { widened(&wanted.marker, facts) } else { wanted.marker.clone() };
    let (step, write) = match wanted.tags.next_write(live, &facts.subject.stack, &marker)? {
        Some(tagging) => tagging,
        None if needs_update => ("update", update(facts, wanted, live)),
        None => return Ok(health(facts, live)),
    };

    let mut diff = wanted.diff();
    if live.status.has_failed() {
        let note = format!("an update retries {}", live.condition());
        diff.push(Difference::new(["status"], live.status.word(), AddonStatus::Active.word()).noting(note));
    }
    let mut notes = Vec::new();
    if let Some(adoption) = facts.tenure.adoption_note() {
        notes.extend([adoption, format!("onRemove is {}", marker.on_remove.word())]);
    } else {
        // Only the terms show as differences. The rest of a marker is put into words.
        let terms = Marker { on_remove: marker.on_remove, placements: marker.placements, ..facts.before.clone() };
        Difference::of_marker(&mut diff, facts.before, &terms);
    }
    notes.extend(notes::dropped(facts.before, wanted));
    notes.extend(wanted.tags.notes());
    if diff.is_empty() && notes.is_empty() {
        notes = notes::marker_only(facts.before, &wanted.marker);
    }
    let proposal = Proposal::new(facts.tenure.action(), diff, write);
    Ok(Outcome::change(Proposal { held_by: hold(facts, wanted, live), step: Some(step), ..proposal }).noting(notes))
}

/// Until the update has cleared a dropped field or replaced a secret, the marker must still list it.
fn widened(wanted: &Marker, Facts { subject, before, .. }: Facts) -> Marker {
    Marker {
        record: subject.record.clone(),
        fields: &wanted.fields | &before.fields,
        kept: &wanted.kept | &before.kept,
        hidden: &wanted.hidden | &before.hidden,
        ..wanted.clone()
    }
}

/// On an add-on's way back, the versions that it only passes through need not be healthy.
fn update(facts: Facts, wanted: &Wanted, live: &Live) -> Write {
    let is_passing_through = !facts.details.steps.is_empty() && facts.subject.record.goes_back();
    let until = if is_passing_through { Until::Installed } else { Until::Healthy };
    Write::Update { settings: Box::new(wanted.update()), until, from: live.status.clone() }
}

/// What must end before a write. Besides EKS's own work, that is a DEGRADED vpc-cni on its way up:
/// what stopped one run between two of its minors must stop the next as well.
fn hold(facts: Facts, wanted: &Wanted, live: &Live) -> Option<Health> {
    let climbs_while_sick = live.status == AddonStatus::Degraded
        && !facts.spec.allow_degraded
        && version::is_step_up(&facts.subject.name, &live.version, wanted.version)
        && !facts.subject.record.goes_back();
    live.busy().or_else(|| climbs_while_sick.then(|| live.healing(&facts.subject.address())))
}

/// Of an add-on that needs no write.
fn health(facts: Facts, live: &Live) -> Outcome<Write> {
    if live.status != AddonStatus::Degraded {
        Outcome::settled(live.busy())
    } else if facts.spec.allow_degraded {
        Outcome { warnings: vec![format!("`allowDegraded` accepts {}", live.condition())], ..Outcome::in_sync() }
    } else {
        Outcome::wait(live.healing(&facts.subject.address()))
    }
}
