//! Plans an add-on's roles: what differs, what goes before the add-on's own write, and what goes after.
//!
//! Each statement and each attached policy is a difference of its own. So whatever is left after any
//! of the steps is a part of what was approved.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::document::{self, MOST_INLINE_CHARACTERS, canonical};
use super::wanted::WantedRole;
use super::write::Step;
use super::{Hold, LiveRole, Roles, Trace};
use crate::api::aws::{Policies, RoleEdit};
use crate::model::Difference;
use crate::text::digest;

/// The start of the name of each inline policy that trueup writes.
const INLINE_PREFIX: &str = "trueup-";
/// The start of the `Sid` of a trust statement that trueup keeps only until the add-on has changed its way to the
/// role. Without it, the same statement is one that someone else has added.
const OUTGOING_SID: &str = "TrueupOutgoing";
/// IAM's default quota of managed policies for one role.
const MOST_ATTACHED: usize = 10;

#[derive(Default)]
pub struct RolePlan {
    pub first: Vec<Step>,
    pub last: Vec<Step>,
    pub diff: Vec<Difference>,
    pub notes: Vec<String>,
}

/// What becomes of a role's permissions boundary when the entry names none.
#[derive(Clone, Copy, PartialEq)]
pub enum UndeclaredBoundary {
    /// Someone else set it.
    Stays,
    Goes,
}

/// `stays` tells whether a role that is wanted no longer must be kept, by its ARN.
pub fn plan(roles: &Roles, boundary: UndeclaredBoundary, stays: impl Fn(&str) -> bool) -> RolePlan {
    let mut plan = RolePlan::default();
    for wanted in &roles.wanted {
        let mut planner = Planner { roles, account: &wanted.service_account, plan: &mut plan };
        match roles.live(&wanted.service_account) {
            None => planner.create(wanted),
            Some(live) => planner.update(wanted, live, boundary),
        }
    }
    for live in roles.surplus() {
        let mut planner = Planner { roles, account: &live.service_account, plan: &mut plan };
        if live.is_used_elsewhere || stays(&roles.owner.arn(&live.service_account)) {
            planner.release();
        } else {
            planner.delete(live);
        }
    }
    plan
}

/// New policies are attached before the old ones go. A role that has or is to get more than the default
/// quota may be in an account that has raised it, so that is left to IAM.
pub fn check_room(roles: &Roles) -> Result<()> {
    for wanted in &roles.wanted {
        let Some(live) = roles.live(&wanted.service_account) else {
            ensure!(
                roles.trace != Trace::NoRoom,
                "the cluster has no room for the tag {}, by which later runs find the add-on's IAM roles; remove one of the cluster's tags",
                roles.owner.trace_key()
            );
            continue;
        };
        let (before, after) = (&live.policies.attached, &wanted.policy_arns);
        let meanwhile = before.union(after).count();
        ensure!(
            meanwhile <= MOST_ATTACHED || before.len().max(after.len()) > MOST_ATTACHED,
            "the IAM role of {} would have {meanwhile} policies until the old ones are detached, and IAM's default quota is {MOST_ATTACHED}; make the change in two applies, and leave {} of the new ones out of `role.policyArns` in the first",
            wanted.service_account,
            meanwhile - MOST_ATTACHED
        );
    }
    Ok(())
}

/// Whether the live trust policy has each of these statements.
pub fn trusts(policy: &Value, wanted: &[Value]) -> bool {
    let live: Vec<_> = document::statements(policy).into_iter().map(TrustStatement::read).collect();
    wanted.iter().all(|wanted| live.iter().any(|statement| statement.terms == *wanted))
}

pub fn is_own_inline(name: &str) -> bool {
    name.starts_with(INLINE_PREFIX)
}

/// Adds one role to a plan.
struct Planner<'a> {
    roles: &'a Roles,
    account: &'a str,
    plan: &'a mut RolePlan,
}

impl Planner<'_> {
    fn first(&mut self, edit: RoleEdit) {
        self.plan.first.push(self.roles.step(self.account, edit));
    }

    fn last(&mut self, edit: RoleEdit) {
        self.plan.last.push(self.roles.step(self.account, edit));
    }

    /// A policy names secrets and holds none, so nothing in it is hidden.
    fn difference(&self, field: &str, before: impl Serialize, after: impl Serialize) -> Difference {
        let [before, after] = [json!(before), json!(after)].map(|value| document::with_lists(&value));
        Difference::showing(&["role", self.account, field], before, after, Value::clone)
    }

    fn show(&mut self, field: &str, before: impl Serialize, after: impl Serialize) {
        self.plan.diff.push(self.difference(field, before, after));
    }

    fn show_loss(&mut self, field: &str, before: impl Serialize, what: &str) {
        let loss = format!("the IAM role of {} loses {what}", self.account);
        self.plan.diff.push(self.difference(field, before, ()).losing(format!("policy:{}", self.account), loss));
    }

    fn create(&mut self, wanted: &WantedRole) {
        let owner = &self.roles.owner;
        self.show("arn", (), owner.arn(self.account));
        wanted.trust.iter().for_each(|statement| self.show("trust", (), statement));
        if let Some(boundary) = &wanted.boundary {
            self.show("permissionsBoundary", (), boundary);
        }
        self.first(RoleEdit::Create {
            trust: document::of_statements(&wanted.trust),
            boundary: wanted.boundary.clone(),
            description: format!(
                "Made by trueup for {} of the add-on {} on {}",
                self.account, owner.addon, owner.cluster_arn
            ),
            tags: owner.tags(self.account),
        });
        self.attached(wanted, &Policies::default());
        self.inline(wanted, &Policies::default());
    }

    fn update(&mut self, wanted: &WantedRole, live: &LiveRole, boundary: UndeclaredBoundary) {
        if live.hold == Hold::Released {
            let difference = self.difference("arn", (), self.roles.owner.arn(self.account));
            self.plan.diff.push(difference.noting("the stack made it earlier, and takes it back"));
            self.first(RoleEdit::Tag(self.roles.owner.marker_tags(Hold::Held)));
        }
        if live.is_used_elsewhere {
            self.plan.notes.push(format!("{} keeps its association, which is not the add-on's own", self.account));
        }
        // The boundary goes on before any policy does, and comes off after them.
        if wanted.boundary != live.boundary
            && let Some(arn) = &wanted.boundary
        {
            self.set_boundary(live, arn);
        }
        self.trust(wanted, live);
        self.attached(wanted, &live.policies);
        self.inline(wanted, &live.policies);
        if wanted.boundary.is_none() && live.boundary.is_some() && boundary == UndeclaredBoundary::Goes {
            self.show_loss("permissionsBoundary", &live.boundary, "its permissions boundary");
            self.last(RoleEdit::RemoveBoundary);
        }
    }

    /// Another boundary allows either more or less than the one before, which may be somebody else's.
    fn set_boundary(&mut self, live: &LiveRole, arn: &str) {
        let difference = self.difference("permissionsBoundary", &live.boundary, arn);
        let loss = format!("the IAM role of {} has its permissions boundary replaced by {arn}", self.account);
        let code = format!("boundary:{}", self.account);
        self.plan.diff.push(if live.boundary.is_some() { difference.losing(code, loss) } else { difference });
        self.first(RoleEdit::SetBoundary(arn.to_owned()));
    }

    /// While the pods move from one namespace, or one way of getting the role, to another, it trusts both.
    fn trust(&mut self, wanted: &WantedRole, live: &LiveRole) {
        let now: Vec<_> = document::statements(&live.trust).into_iter().map(TrustStatement::read).collect();
        let is_live = |wanted: &Value| now.iter().any(|live| live.terms == *wanted);
        let is_about_to_move = !wanted.trust.iter().any(is_live);
        let mut needs_fix = false;
        for statement in wanted.trust.iter().filter(|statement| !is_live(statement)) {
            self.show("trust", (), statement);
            needs_fix = true;
        }
        let mut outgoing = Vec::new();
        for TrustStatement { terms, is_outgoing } in now.iter().filter(|live| !wanted.trust.contains(&live.terms)) {
            if wanted.other_trust.contains(terms) && (is_about_to_move || *is_outgoing) {
                let difference = self.difference("trust", terms, ());
                self.plan.diff.push(difference.noting("once the add-on is healthy without it"));
            } else {
                self.show_loss("trust", terms, "a statement of its trust policy");
            }
            if wanted.other_trust.contains(terms) || wanted.outgoing_trust.contains(terms) {
                outgoing.push(as_outgoing(terms, outgoing.len()));
            } else {
                needs_fix = true;
            }
        }
        if needs_fix {
            self.first(RoleEdit::SetTrust(document::of_statements(&[&wanted.trust[..], &outgoing].concat())));
        }
        if !outgoing.is_empty() {
            self.last(RoleEdit::SetTrust(document::of_statements(&wanted.trust)));
        }
    }

    fn attached(&mut self, wanted: &WantedRole, live: &Policies) {
        for arn in wanted.policy_arns.difference(&live.attached) {
            self.show("policyArns", (), arn);
            self.first(RoleEdit::Attach(arn.clone()));
        }
        for arn in live.attached.difference(&wanted.policy_arns) {
            self.show_loss("policyArns", arn, &format!("the policy {arn}"));
            self.last(RoleEdit::Detach(arn.clone()));
        }
    }

    /// A new document goes in beside the old one, which the pods may need until the add-on is updated.
    fn inline(&mut self, wanted: &WantedRole, live: &Policies) {
        let document = wanted.policy.as_ref().map(canonical);
        let is_current = |(name, live): &(&String, &Value)| is_own_inline(name) && Some(canonical(live)) == document;
        let mut kept = live.inline.iter().find(is_current).map(|(name, _)| name.clone());
        let outdated: Vec<_> = live.inline.iter().filter(|(name, _)| Some(*name) != kept.as_ref()).collect();
        if kept.is_none()
            && let Some(policy) = &wanted.policy
        {
            if !outdated.iter().any(|(name, _)| is_own_inline(name)) {
                self.show("policy", (), &document);
            }
            let name = inline_name(policy, live);
            self.first(RoleEdit::PutInline { name: name.clone(), document: policy.clone() });
            kept = Some(name);
        }
        for (name, old) in outdated {
            match (is_own_inline(name), &document) {
                (true, Some(document)) => self.show_new_inline(name, old, document),
                (true, None) => self.show_loss("policy", canonical(old), "its inline policy"),
                (false, _) => self.show_loss("policy", canonical(old), &format!("the inline policy {name}")),
            }
            if Some(name) != kept.as_ref() {
                self.last(RoleEdit::DeleteInline(name.clone()));
            }
        }
    }

    /// An inline policy is named after its content. Where the two disagree, the content is not what trueup
    /// wrote there, and applying an earlier file would not bring it back.
    fn show_new_inline(&mut self, name: &str, old: &Value, new: &Value) {
        let mut difference = self.difference("policy", canonical(old), new);
        let staying = document::statements(new);
        if name != name_for(old) && document::statements(old).iter().any(|statement| !staying.contains(statement)) {
            let loss = format!("the IAM role of {} loses an edit of its inline policy {name}", self.account);
            difference = difference.losing(format!("policy:{}", self.account), loss);
        }
        self.plan.diff.push(difference);
    }

    fn release(&mut self) {
        self.plan.notes.push(format!("the IAM role of {} stays, and is no longer the stack's", self.account));
        self.first(RoleEdit::Tag(self.roles.owner.marker_tags(Hold::Released)));
    }

    fn delete(&mut self, live: &LiveRole) {
        let difference = self.difference("arn", self.roles.owner.arn(self.account), ());
        let loss = format!("the IAM role of {} is deleted", self.account);
        self.plan.diff.push(difference.removing_part(format!("iam-role:{}", self.account), loss));
        for arn in &live.policies.attached {
            self.show("policyArns", arn, ());
            self.last(RoleEdit::Detach(arn.clone()));
        }
        for (name, document) in &live.policies.inline {
            self.show("policy", canonical(document), ());
            self.last(RoleEdit::DeleteInline(name.clone()));
        }
        self.last(RoleEdit::Delete);
    }
}

/// A new name, unless IAM has no room for both documents. The new one then takes the old one's place.
fn inline_name(policy: &Value, live: &Policies) -> String {
    let size: usize = live.inline.values().chain([policy]).map(document::size).sum();
    match live.inline.keys().find(|name| is_own_inline(name)) {
        Some(old) if size > MOST_INLINE_CHARACTERS => old.clone(),
        _ => name_for(policy),
    }
}

pub fn name_for(policy: &Value) -> String {
    format!("{INLINE_PREFIX}{}", &digest(&canonical(policy).to_string())[..8])
}

/// A statement of a live trust policy.
struct TrustStatement {
    /// Without trueup's own `Sid`.
    terms: Value,
    is_outgoing: bool,
}

impl TrustStatement {
    fn read(mut terms: Value) -> Self {
        let is_outgoing = terms["Sid"].as_str().is_some_and(|sid| sid.starts_with(OUTGOING_SID));
        if is_outgoing && let Some(fields) = terms.as_object_mut() {
            fields.retain(|key, _| key != "Sid");
        }
        Self { terms, is_outgoing }
    }
}

fn as_outgoing(terms: &Value, number: usize) -> Value {
    let mut statement = terms.clone();
    statement["Sid"] = format!("{OUTGOING_SID}{number}").into();
    statement
}
