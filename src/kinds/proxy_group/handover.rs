//! What no group can tell alone of a Tailscale Service: who takes it over, and whether it goes.
//!
//! A Service that is left with no member for a moment is deleted, and comes back with new addresses.
//! So its new group joins first, and is healthy before the old one leaves. Within one cluster the
//! operator allows no overlap, and there the old group leaves first.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::spec::Mode;
use super::standalone::{self, Member, ServiceStep};
use super::write::Step;
use super::{ProxyGroups, anchor, report};
use crate::api::kube::Id;
use crate::kind::{Draft, Unseen};
use crate::model::{Address, Decision, Loss};

type Item = Draft<ProxyGroups>;

/// What one group in scope does, by the names of its ingress entries.
struct Moves<'a> {
    item: &'a Item,
    old_mode: Option<Mode>,
    new_mode: Option<Mode>,
    joins: BTreeSet<&'a str>,
    keeps: BTreeSet<&'a str>,
    leaves: BTreeSet<&'a str>,
    steps: &'a [Step],
    /// The objects of other groups that must go before its own can be made.
    rivals: &'a [Id],
}

impl<'a> Moves<'a> {
    fn of(item: &'a Item) -> Option<Self> {
        let details = item.details.as_ref().filter(|_| item.in_scope)?;
        let steps = item.outcome.as_ref().ok()?.proposal().map_or(&[][..], |proposal| &proposal.write.steps);
        let group = details.group.as_ref();
        let before =
            group.and_then(|group| group.applied.as_ref()).map(|settings| settings.offered()).unwrap_or_default();
        let after = details.wanted.as_ref().map(|(_, settings)| settings.offered()).unwrap_or_default();
        Some(Self {
            item,
            old_mode: group.and_then(|group| group.form.as_ref()).map(|form| form.mode),
            new_mode: details.wanted.as_ref().map(|(form, _)| form.mode),
            joins: &after - &before,
            keeps: &after & &before,
            leaves: &before - &after,
            steps,
            rivals: &details.operator.rivals,
        })
    }

    /// The Tailscale Services whose rosters it takes itself off.
    fn rosters_left(&self) -> impl Iterator<Item = &'a str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Service(name, ServiceStep::Leave) => Some(name.as_str()),
            _ => None,
        })
    }

    /// Whether its entries carry traffic as things stand: it has pods, is healthy, and no host awaits approval.
    fn is_serving(&self) -> bool {
        let details = self.item.details.as_ref();
        let Some(group) = details.and_then(|details| details.group.as_ref()) else { return false };
        let has_pods = group.applied.as_ref().is_some_and(|applied| applied.replicas() > 0);
        let awaits_approval = self.steps.iter().any(|step| matches!(step, Step::Service(_, ServiceStep::Approve(_))));
        has_pods && !awaits_approval && report::status(group, details).healthy == Some(true)
    }

    fn is_last_to_serve(&self, entry: &str, all: &[&Moves]) -> bool {
        self.is_serving() && !all.iter().any(|other| other.keeps.contains(entry) && other.is_serving())
    }

    /// Whether `leaver` may wait for this group. In operator mode, a group that gives up an entry or has
    /// a rival may itself have to wait for the leaver, and then neither would ever start.
    fn can_succeed(&self, leaver: &Self) -> bool {
        let is_free = self.rivals.is_empty() && self.leaves.is_empty();
        self.new_mode == leaver.old_mode && (self.new_mode == Some(Mode::Standalone) || is_free)
    }
}

/// What the other groups mean for one.
#[derive(Default)]
struct Ties {
    after: Vec<Address>,
    /// Each Tailscale Service that it leaves, with the loss if the plan leaves nobody to serve it.
    left: Vec<(String, Option<Loss>)>,
}

/// The groups that may still exist. A group whose namespace was deleted stays on its rosters, and serves nothing.
struct Census<'a> {
    /// The instances of the groups that were found.
    found: BTreeSet<String>,
    unread_clusters: Vec<&'a str>,
}

impl Census<'_> {
    /// For a cluster that was not read, all that tells is whether the Service has another host.
    fn may_exist(&self, member: &Member, stack: &str, is_unserved: bool) -> bool {
        member.stack != stack
            || member.instance.as_ref().is_some_and(|instance| self.found.contains(instance))
            || (!is_unserved && self.unread_clusters.iter().any(|cluster| member.is_on(stack, cluster)))
    }
}

fn instance(item: &Item) -> Option<String> {
    let inspected = item.details.as_ref().and_then(|details| details.group.as_ref());
    inspected.or(item.live.as_deref())?.anchor.as_ref().map(anchor::instance)
}

pub fn relate(planned: &mut [Item], unseen: &Unseen) {
    let census = Census {
        found: planned.iter().filter_map(instance).collect(),
        unread_clusters: [unseen.failed.as_slice(), &unseen.set_aside].concat(),
    };
    let moves: Vec<_> = planned.iter().map(Moves::of).collect();
    let all: Vec<_> = moves.iter().flatten().collect();
    let unplanned = planned.iter().filter(|item| item.in_scope && item.outcome.is_err());
    let unknown: Vec<_> =
        unplanned.map(|item| item.subject.cluster.name.as_str()).chain(unseen.failed.iter().copied()).collect();
    let writers = moves.iter().map(|own| own.as_ref().filter(|own| !own.steps.is_empty()));
    let all_ties: Vec<_> = writers.map(|own| own.map(|own| judge(own, &all, &unknown, &census))).collect();
    for (item, ties) in planned.iter_mut().zip(all_ties) {
        match ties {
            Some(Ok(ties)) => record(item, ties),
            Some(Err(error)) => item.outcome = Err(error),
            None => {}
        }
    }
}

/// The group that must be done before `own` gives up the entry. One is enough to keep the Service.
fn successor<'a>(own: &Moves, entry: &str, all: &[&'a Moves<'a>]) -> Option<&'a Moves<'a>> {
    let fit = all.iter().copied().filter(|other| other.can_succeed(own));
    let wave = |other: &&Moves| other.item.subject.wave;
    if let Some(joiner) = fit.clone().filter(|other| other.joins.contains(entry)).min_by_key(wave) {
        return Some(joiner);
    }
    // A group that joined in an earlier run may have failed there, and serve nothing yet. Only a group that
    // serves waits for one that does not, so going back from a bad change waits for nobody.
    let keepers = fit.filter(|other| other.keeps.contains(entry));
    if own.is_last_to_serve(entry, all) { keepers.min_by_key(wave) } else { None }
}

/// Refuses to give up an entry that only a group on an `unknown` cluster may go on serving.
fn check_keepers_known(own: &Moves, entry: &str, all: &[&Moves], unknown: &[&str]) -> Result<()> {
    let (subject, name) = (&own.item.subject, standalone::service_name(entry));
    // A group that goes altogether is a loss, which has its own consent.
    let (Some(details), Some(_)) = (&own.item.details, &subject.spec) else { return Ok(()) };
    let members = standalone::members(details, &name);
    for &cluster in unknown {
        let has_another_member =
            cluster != subject.cluster.name && members.iter().any(|member| member.is_on(&subject.stack, cluster));
        if has_another_member && own.is_last_to_serve(entry, all) {
            bail!(
                "it may be the last to serve {name}, since the group on cluster {cluster} cannot be planned; fix that, or leave it out with --exclude"
            );
        }
    }
    Ok(())
}

fn judge<'a>(own: &Moves, all: &[&'a Moves<'a>], unknown: &[&str], census: &Census) -> Result<Ties> {
    let mut ties = Ties::default();
    let mut handed_over = BTreeSet::new();
    for name in &own.leaves {
        if let Some(successor) = successor(own, name, all) {
            ties.after.push(successor.item.subject.address());
            handed_over.insert(standalone::service_name(name));
        } else {
            check_keepers_known(own, name, all, unknown)?;
        }
    }
    for name in own.rosters_left() {
        let leaving = all.iter().filter(|other| other.rosters_left().any(|left| left == name));
        let leaving: Vec<_> = leaving.map(|other| instance(other.item)).collect();
        let mut staying =
            own.item.details.as_ref().map(|details| standalone::members(details, name)).unwrap_or_default();
        staying.retain(|member| !leaving.contains(&member.instance));
        let is_unserved = own.item.details.as_ref().is_some_and(|details| details.standalone.unserved.contains(name));
        let is_kept = handed_over.contains(name)
            || staying.iter().any(|member| census.may_exist(member, &own.item.subject.stack, is_unserved));
        ties.left.push((name.to_owned(), (!is_kept).then(|| standalone::service_loss(name, &staying))));
    }
    for rival in own.rivals {
        let deletes_it = |other: &Moves| other.steps.iter().any(|step| matches!(step, Step::Delete(id) if id == rival));
        let Some(leaver) = all.iter().find(|other| other.item.shares_cluster_with(own.item) && deletes_it(other))
        else {
            bail!(
                "{rival} offers the same Tailscale Service, which the operator refuses within one cluster; remove that first, or in the same apply, or rename this entry"
            );
        };
        // Groups that swap entries run side by side: each deletes its old objects, then waits for the other's to go.
        ties.after.extend(leaver.rivals.is_empty().then(|| leaver.item.subject.address()));
    }
    Ok(ties)
}

fn record(item: &mut Item, ties: Ties) {
    let Ok(outcome) = &mut item.outcome else { return };
    outcome.after.extend(ties.after);
    // Where the whole group goes, that is the loss.
    if let Decision::Change(proposal) = &mut outcome.decision
        && !proposal.action.destroys()
    {
        for (name, loss) in ties.left {
            standalone::departure(&mut proposal.diff, &name).loss = loss;
        }
    }
}
