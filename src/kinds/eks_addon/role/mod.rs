//! The IAM roles that trueup makes for an add-on: one for each of its service accounts.
//!
//! A role is planned as a part of its add-on. What widens it goes before the add-on's own write, and
//! what narrows or deletes it goes after.

mod document;
mod export;
mod grammar;
mod lookout;
mod naming;
mod plan;
mod read;
mod spec;
#[cfg(test)]
mod tests;
mod wanted;
mod weave;
mod write;

use std::collections::BTreeSet;

use serde_json::Value;

pub use export::{comparable, exported};
pub use lookout::Lookout;
pub use naming::is_in_own_path;
pub use plan::check_room;
pub use spec::{RoleSpec, Trust, check, check_blanks};
pub use weave::{association_setting, irsa_setting, marker_fields, with_declared, with_undeclared};
pub use write::{Step, write};

use crate::api::aws::{Policies, RoleEdit};
use crate::model::Placeholders;
use naming::Owner;
use wanted::WantedRole;

/// In the add-on's marker for as long as it may have roles, so that they are found without the entry.
const FIELD: &str = "iam";
/// In the add-on's marker for as long as its roles may have a boundary that the stack set.
const BOUNDARY_FIELD: &str = "iam/boundary";

/// All that is known of one add-on's roles.
pub struct Roles {
    owner: Owner,
    wanted: Vec<WantedRole>,
    /// Only those that the stack made.
    live: Vec<LiveRole>,
    trace: Trace,
    /// For `export`: whether the live roles have just the policies that EKS recommends.
    are_as_recommended: bool,
}

#[derive(Clone, Debug)]
struct LiveRole {
    service_account: String,
    hold: Hold,
    trust: Value,
    boundary: Option<String>,
    policies: Policies,
    /// An association that is not the add-on's names it, such as one that `preserve` has left.
    is_used_elsewhere: bool,
}

/// What a role's own marker says.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Hold {
    /// The stack deletes it once nothing uses it.
    Held,
    /// The stack has left it to whatever uses it.
    Released,
}

/// A tag on the cluster, set before an add-on's first role is made and removed after its last. It leads later runs
/// to the roles when neither the manifest nor an add-on's marker does.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Trace {
    Present,
    /// That alone is no change to plan, since the tool that made the cluster may remove the tag on each run.
    Absent,
    /// It is absent, and the cluster has all the tags that it can.
    NoRoom,
}

impl Roles {
    /// The managed policies that each service account is to have, for an approval to hold. The entry does
    /// not name the recommended ones, and EKS may recommend others by the time that a plan is applied.
    pub fn grants(&self) -> String {
        let mut words = String::new();
        for role in &self.wanted {
            for word in std::iter::once(&role.service_account).chain(&role.policy_arns) {
                words.push(' ');
                words.push_str(word);
            }
        }
        words
    }

    pub fn wanted_accounts(&self) -> impl Iterator<Item = &str> {
        self.wanted.iter().map(|role| role.service_account.as_str())
    }

    fn live(&self, service_account: &str) -> Option<&LiveRole> {
        self.live.iter().find(|role| role.service_account == service_account)
    }

    fn is_used_elsewhere(&self, service_account: &str) -> bool {
        self.live(service_account).is_some_and(|role| role.is_used_elsewhere)
    }

    fn placeholders(&self) -> Placeholders {
        let mut found = Placeholders::from([("<the cluster's ARN>".to_owned(), self.owner.cluster_arn.clone())]);
        let issuer = self.wanted.iter().find_map(|role| role.issuer.clone());
        found.extend(issuer.map(|issuer| ("<the cluster's OIDC issuer>".to_owned(), issuer)));
        let wanted = self.wanted.iter().map(|role| &role.service_account);
        for account in wanted.chain(self.live.iter().map(|role| &role.service_account)) {
            found.insert(format!("<the stack's role for {account}>"), self.owner.arn(account));
        }
        found
    }

    fn held(&self) -> impl Iterator<Item = &LiveRole> {
        self.live.iter().filter(|role| role.hold == Hold::Held)
    }

    /// Those that the stack holds and wants no longer.
    fn surplus(&self) -> impl Iterator<Item = &LiveRole> {
        let wanted: BTreeSet<_> = self.wanted.iter().map(|role| &role.service_account).collect();
        self.held().filter(move |role| !wanted.contains(&role.service_account))
    }

    fn step(&self, service_account: &str, edit: RoleEdit) -> Step {
        Step::Edit { role: self.owner.name(service_account), edit }
    }
}
