//! Finds the add-ons that have roles. IAM is asked only when the manifest, a marker or a trace speaks of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::super::live::Live;
use super::super::{EksAddons, eks_of};
use super::naming::{self, Owner};
use super::{FIELD, Hold};
use crate::kind::{Kind, Session, Subject, kind_address};
use crate::manifest::{Data, Node};
use crate::model::access::partition_of;
use crate::model::{Address, Cluster, Goal, Scope};

/// Keeps track, for one run, of the add-ons that may have roles.
#[derive(Default)]
pub struct Lookout(Mutex<State>);

#[derive(Default)]
struct State {
    /// `None` in a run that plans nothing, such as `describe`.
    goal: Option<Goal>,
    scope: Scope,
    /// The add-ons to which some entry gives a `role`.
    declared: BTreeSet<String>,
    /// By each cluster that was surveyed. An add-on stays here when its marker has gone with it.
    concerned: BTreeMap<String, BTreeSet<String>>,
    /// By add-on: whether it is in scope on any of those clusters.
    is_needed: BTreeMap<String, bool>,
}

pub(super) fn is_marked(live: &Live) -> bool {
    live.claims.our_readable().is_some_and(|marker| marker.fields.contains(FIELD))
}

impl State {
    fn includes(&self, cluster: &str, addon: &str) -> bool {
        self.goal.is_some() && self.scope.includes(&Address::new(cluster, EksAddons::NOUN, Some(addon)))
    }

    /// Takes in the add-ons that are known to have roles on a cluster, and counts those in scope.
    fn add_cluster(&mut self, cluster: &str, addons: &BTreeSet<String>) -> usize {
        self.is_needed.clear();
        self.concerned.entry(cluster.to_owned()).or_default().extend(addons.iter().cloned());
        addons.iter().filter(|addon| self.includes(cluster, addon)).count()
    }
}

impl Lookout {
    pub fn preview(&self, entries: &[Node], goal: Goal, scope: &Scope) {
        let has_role = |entry: &&Node| entry.get("role").is_some_and(|role| !matches!(role.data, Data::Null(_)));
        let names = entries.iter().filter(has_role).map(|entry| entry.get("name").and_then(Node::text).unwrap_or(""));
        let mut state = self.state();
        state.declared = names.map(str::to_owned).collect();
        state.goal = Some(goal);
        state.scope = scope.clone();
        state.is_needed.clear();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note(&self, cluster: &Cluster, addon: &str) {
        self.state().concerned.entry(cluster.name.clone()).or_default().insert(addon.to_owned());
    }

    pub(super) fn knows(&self, subject: &Subject<EksAddons>) -> bool {
        self.state().concerned.get(&subject.cluster.name).is_some_and(|addons| addons.contains(&subject.name))
    }

    pub fn is_export(&self) -> bool {
        self.state().goal == Some(Goal::ListLive)
    }

    pub fn concerned(&self, cluster: &Cluster) -> Vec<String> {
        self.state().concerned.get(&cluster.name).into_iter().flatten().cloned().collect()
    }

    /// Whether the run has a use for the add-on's live roles. A gate asks whether the same add-on is in sync on
    /// the clusters of earlier waves, so it is enough that the add-on is in scope on any cluster.
    pub(super) fn needs_roles_of(&self, addon: &str) -> bool {
        let mut state = self.state();
        if let Some(is_needed) = state.is_needed.get(addon) {
            return *is_needed;
        }
        let is_needed = state.concerned.keys().any(|cluster| state.includes(cluster, addon));
        state.is_needed.insert(addon.to_owned(), is_needed);
        is_needed
    }

    /// Roles that an earlier release made have no trace. Where their add-on is gone too, only a list shows them.
    fn looks_for_strays(&self, cluster: &Cluster) -> bool {
        let state = self.state();
        let may_remove = state.goal.is_some_and(|goal| !matches!(goal, Goal::Describe | Goal::ListLive));
        let is_whole_in_scope = state.scope.includes(&kind_address::<EksAddons>(&cluster.name));
        may_remove && state.declared.iter().any(|addon| is_whole_in_scope || state.includes(&cluster.name, addon))
    }

    pub async fn survey(&self, session: &Session, cluster: &Cluster, addons: &BTreeMap<String, Live>) -> Result<()> {
        let aws = &session.api.aws;
        let eks = eks_of(cluster)?;
        let stack = &session.stack;
        let described = aws.usable_cluster(eks, cluster.discovered).await?;
        let prefix = naming::trace_prefix(stack);
        let traced = described.tags.keys().filter_map(|key| key.strip_prefix(&prefix));
        let marked = addons.iter().filter(|(_, live)| is_marked(live)).map(|(addon, _)| addon.as_str());
        let known: BTreeSet<_> = traced.chain(marked).map(str::to_owned).collect();

        let needed = self.state().add_cluster(&cluster.name, &known);
        let looks_for_strays = self.looks_for_strays(cluster);
        if needed == 0 && !looks_for_strays {
            return Ok(());
        }
        let iam = aws.iam(eks, &described.arn, &naming::path(stack)).await?;
        iam.expect_reads(needed);
        if !looks_for_strays {
            return Ok(());
        }
        let names = match iam.names().await {
            // The manifest's roles may all be in other accounts. If they are not, their own read fails.
            Err(error) if error.code == "AccessDenied" => return Ok(()),
            listed => listed?,
        };
        let owner = |addon| Owner { stack: stack.clone(), cluster_arn: described.arn.clone(), addon };
        let owners: Vec<_> = known.into_iter().map(owner).collect();
        let mut strays = naming::may_be_of_cluster(&names, stack, &described.arn);
        strays.retain(|name| !owners.iter().any(|owner| owner.may_have(name)));
        iam.expect_reads(strays.len());
        for name in &strays {
            let label = iam.role(name).await?.and_then(|role| naming::label(name, &role, stack, &described.arn));
            if let Some(label) = label.filter(|label| label.hold == Hold::Held) {
                self.note(cluster, &label.addon);
            }
        }
        Ok(())
    }

    /// The roles of a cluster that is gone. They stay, since nothing shows whether they are in use.
    pub async fn remains(&self, session: &Session, cluster: &Cluster) -> Option<String> {
        if self.state().declared.is_empty() {
            return None;
        }
        let roles = match names_left_by(session, cluster).await {
            Some(names) if names.is_empty() => return None,
            Some(names) => format!("its IAM roles ({})", names.join(", ")),
            None => "any IAM roles that its add-ons had".to_owned(),
        };
        Some(format!("{roles} under {}; delete those in IAM", naming::path(&session.stack)))
    }

    /// Begins a round of an apply, in which the roles and the trace may have changed. Requests to IAM are paced,
    /// so the list may queue for a long time, and any read before it would grow too old to write on.
    pub async fn refresh(&self, session: &Session, subject: &Subject<EksAddons>) -> Result<()> {
        if self.knows(subject) && self.needs_roles_of(&subject.name) {
            let aws = &session.api.aws;
            let eks = eks_of(&subject.cluster)?;
            let cluster = aws.usable_cluster(eks, subject.cluster.discovered).await?;
            aws.iam(eks, &cluster.arn, &naming::path(&subject.stack)).await?.list_again().await?;
            aws.forget_cluster(eks);
        }
        Ok(())
    }
}

/// `None` when IAM cannot be asked. EKS no longer tells the cluster's ARN, so it is put together.
async fn names_left_by(session: &Session, cluster: &Cluster) -> Option<Vec<String>> {
    let aws = &session.api.aws;
    let eks = cluster.eks()?;
    let stack = &session.stack;
    let partition = partition_of(&eks.region)?;
    let account = aws.account_if_at_hand(eks).await?;
    let arn = format!("arn:{partition}:eks:{}:{account}:cluster/{}", eks.region, eks.name);
    let iam = aws.iam(eks, &arn, &naming::path(stack)).await.ok()?;
    let names = iam.names().await.ok()?;
    Some(naming::may_be_of_cluster(&names, stack, &arn))
}
