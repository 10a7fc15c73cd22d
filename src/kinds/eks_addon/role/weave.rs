//! Joins the plan of an add-on's roles with that of the add-on.

use std::collections::BTreeSet;

use serde_json::Value;

use super::super::EksAddons;
use super::super::details::Details;
use super::super::live::Live;
use super::super::notes::MARKER_ONLY;
use super::super::spec::{Association, Setting};
use super::super::wanted::{Facts, Wanted};
use super::super::write::Write;
use super::plan::{self, RolePlan, UndeclaredBoundary};
use super::spec::Trust;
use super::write::Step;
use super::{BOUNDARY_FIELD, FIELD, Roles, Trace};
use crate::api::aws::RoleEdit;
use crate::kind::Subject;
use crate::model::names::RoleArn;
use crate::model::{Action, Decision, Difference, Fate, Health, Outcome, Proposal, Removal};

/// How the pods get the declared roles, and which these are.
fn declared(facts: Facts) -> Option<(Trust, BTreeSet<Association>)> {
    let roles = facts.details.roles.as_ref()?;
    let associations = roles.wanted.iter().map(|role| Association {
        service_account: role.service_account.clone(),
        role_arn: RoleArn(roles.owner.arn(&role.service_account)),
    });
    Some((facts.spec.role.as_ref()?.fields().trust, associations.collect()))
}

/// What the entry means for `serviceAccountRoleArn`, with its `role` taken into account.
pub fn irsa_setting(facts: Facts) -> Setting<RoleArn> {
    let Some((trust, associations)) = declared(facts) else { return facts.spec.service_account_role_arn.clone() };
    let mut arns = associations.into_iter().map(|association| association.role_arn);
    let live = facts.live.and_then(|live| live.role.as_ref());
    match trust {
        Trust::Irsa => arns.next().map_or(Setting::Cleared, Setting::Set),
        Trust::PodIdentity if arns.any(|arn| Some(&arn) == live) => Setting::Cleared,
        Trust::PodIdentity => facts.spec.service_account_role_arn.clone(),
    }
}

/// What the entry means for `podIdentityAssociations`, with its `role` taken into account.
pub fn association_setting(facts: Facts) -> Setting<BTreeSet<Association>> {
    match declared(facts) {
        None => facts.spec.pod_identity_associations.clone(),
        Some((Trust::PodIdentity, mut associations)) => {
            // An add-on cannot take over an association, and one that names the role already serves the pods.
            if let Some(roles) = &facts.details.roles {
                associations.retain(|association| !roles.is_used_elsewhere(&association.service_account));
            }
            Setting::Set(associations)
        }
        // EKS prefers any association to the IRSA role.
        Some((Trust::Irsa, _)) => Setting::Cleared,
    }
}

/// What the add-on's marker must list for its roles. Each stays until IAM shows that it is undone.
pub fn marker_fields(facts: Facts) -> Vec<String> {
    let Some(roles) = &facts.details.roles else { return Vec::new() };
    let has_roles = !roles.wanted.is_empty() || roles.held().next().is_some();
    let had_boundary = facts.before.fields.contains(BOUNDARY_FIELD) && roles.held().any(|role| role.boundary.is_some());
    let has_boundary = had_boundary || roles.wanted.iter().any(|role| role.boundary.is_some());
    let fields = [has_roles.then_some(FIELD), has_boundary.then_some(BOUNDARY_FIELD)];
    fields.into_iter().flatten().map(str::to_owned).collect()
}

pub fn with_declared(outcome: Outcome<Write>, facts: Facts, wanted: &Wanted) -> Outcome<Write> {
    let Some(roles) = &facts.details.roles else { return outcome };
    let boundary =
        if facts.before.fields.contains(BOUNDARY_FIELD) { UndeclaredBoundary::Goes } else { UndeclaredBoundary::Stays };
    let is_used = |arn: &str| names(arn, wanted.role.wanted.as_ref(), wanted.associations.wanted.as_ref());
    let mut plan = plan::plan(roles, boundary, is_used);
    if roles.wanted.is_empty() {
        remove_trace(&mut plan, roles);
    } else if !plan.first.is_empty() || matches!(outcome.action(), Some(Action::Create | Action::Replace)) {
        leave_trace(&mut plan, roles);
    }
    with_placeholders(join(outcome, plan, Action::Update, facts.live), roles)
}

/// For an add-on that is removed, that has gone, or that is not the stack's any more.
pub fn with_undeclared(
    outcome: Outcome<Write>,
    subject: &Subject<EksAddons>,
    live: Option<&Live>,
    details: &Details,
) -> Outcome<Write> {
    let Some(roles) = &details.roles else { return outcome };
    let fate = live.and_then(|live| live.claims.fate(subject.removal).ok());
    let keeps_all = subject.removal == Removal::MarkerOnly
        || outcome.stays()
        || matches!(fate, Some(Fate::Release | Fate::Preserve));
    let staying = live.filter(|live| !live.is_deleting() && outcome.action() != Some(Action::Delete));
    let is_used = |arn: &str| staying.is_some_and(|live| names(arn, live.role.as_ref(), details.associations.as_ref()));
    let mut plan = plan::plan(roles, UndeclaredBoundary::Stays, |arn| keeps_all || is_used(arn));

    let action = if plan.last.is_empty() {
        Action::Release
    } else if staying.is_some() {
        Action::Update
    } else {
        Action::Delete
    };
    if live.is_none() && !plan.diff.is_empty() {
        plan.notes.push("the add-on is not installed; only its IAM roles are left".to_owned());
    }
    if action == Action::Delete && live.is_some() {
        leave_trace(&mut plan, roles);
    }
    remove_trace(&mut plan, roles);
    with_placeholders(join(outcome, plan, action, live), roles)
}

fn with_placeholders(mut outcome: Outcome<Write>, roles: &Roles) -> Outcome<Write> {
    if outcome.proposal().is_some() {
        outcome.placeholders = roles.placeholders();
        let shown: String = outcome.diff().iter().map(ToString::to_string).collect();
        outcome.placeholders.retain(|_, particular| shown.contains(particular.as_str()));
    }
    outcome
}

fn names(arn: &str, role: Option<&RoleArn>, associations: Option<&BTreeSet<Association>>) -> bool {
    let associated = associations.into_iter().flatten().map(|association| &association.role_arn);
    role.into_iter().chain(associated).any(|named| named.as_str() == arn)
}

fn leave_trace(plan: &mut RolePlan, roles: &Roles) {
    if roles.trace == Trace::Absent {
        let key = roles.owner.trace_key();
        plan.notes.push(format!("the cluster has the tag {key} for as long as the stack holds these roles"));
        plan.first.insert(0, Step::LeaveTrace(key));
    }
}

/// The trace goes right after the step that lets go of the last role.
fn remove_trace(plan: &mut RolePlan, roles: &Roles) {
    if roles.trace != Trace::Present {
        return;
    }
    let key = roles.owner.trace_key();
    plan.diff.push(Difference::showing(&["clusterTag"], key.as_str().into(), Value::Null, Value::clone).routine());
    let steps = if plan.last.is_empty() { &mut plan.first } else { &mut plan.last };
    steps.push(Step::RemoveTrace(key));
}

/// The order is: the add-on's marker, the roles' first steps, the add-on's own write, the roles' last
/// steps. `alone` is what the change is called when the add-on itself needs no write.
fn join(mut outcome: Outcome<Write>, plan: RolePlan, alone: Action, live: Option<&Live>) -> Outcome<Write> {
    const FIRST: Option<&str> = Some("before the add-on");
    const LAST: Option<&str> = Some("after the add-on");
    let RolePlan { first, last, diff, notes } = plan;
    if first.is_empty() && last.is_empty() {
        return outcome;
    }
    let last_held_by = hold_on_last_steps(&outcome, &last, live);
    let mut proposal = match outcome.decision {
        Decision::Change(own) => {
            let is_marking = matches!(own.write, Write::Tag { .. }) && own.action != Action::Release;
            let is_next = is_marking || first.is_empty();
            if is_next { own } else { Proposal { write: Write::Roles(first), step: FIRST, ..own } }
        }
        Decision::InSync | Decision::Wait(_) => {
            if first.is_empty() {
                Proposal { step: LAST, held_by: last_held_by, ..Proposal::new(alone, Vec::new(), Write::Roles(last)) }
            } else {
                Proposal { step: FIRST, ..Proposal::new(alone, Vec::new(), Write::Roles(first)) }
            }
        }
    };
    proposal.diff.extend(diff);
    outcome.notes.retain(|note| note != MARKER_ONLY);
    outcome.decision = Decision::Change(proposal);
    outcome.noting(notes)
}

/// While the add-on is unhealthy, its old pods may be the ones at work, with the old role or the old way to it.
/// So a step that locks them out waits for the add-on to heal. Taking a policy away waits only while EKS is
/// busy with the add-on, since that may be the fix.
fn hold_on_last_steps(outcome: &Outcome<Write>, last: &[Step], live: Option<&Live>) -> Option<Health> {
    let locks_out = |step: &Step| matches!(step, Step::Edit { edit: RoleEdit::SetTrust(_) | RoleEdit::Delete, .. });
    match outcome.waiting() {
        Some(unhealthy) if last.iter().any(locks_out) => Some(unhealthy.clone()),
        _ => live.and_then(Live::busy),
    }
}
