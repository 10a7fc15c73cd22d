//! Keeps sets from harming each other. Two with one registration take turns: while both exist one
//! listener fails, and deleting either takes the other off GitHub.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::registration::Registration;
use super::write::Step;
use super::{RunnerSets, credentials, parts, removal};
use crate::api::kube::{Id, Object};
use crate::kind::{Draft, Unseen};
use crate::model::{Action, Address};
use crate::text::list_some;

type Item = Draft<RunnerSets>;

/// A live set, wherever it is and whoever owns it.
#[derive(Clone, Copy)]
struct Holder<'a> {
    item: &'a Item,
    set: &'a Object,
}

#[derive(Default)]
struct Verdict {
    after: Vec<Address>,
    warnings: Vec<String>,
}

fn action(item: &Item) -> Option<Action> {
    if item.in_scope { item.action() } else { None }
}

fn holders(item: &Item) -> impl Iterator<Item = Holder<'_>> {
    item.live
        .iter()
        .flat_map(|live| live.all())
        .filter_map(move |installed| Some(Holder { item, set: installed.set.as_ref()? }))
}

/// The live set that the item's change is about.
fn own_set(item: &Item) -> Option<&Object> {
    item.details.as_ref()?.current()?.set()
}

impl Holder<'_> {
    fn is_own_set_of(&self, item: &Item) -> bool {
        std::ptr::eq(self.item, item) && own_set(item).is_some_and(|set| set.id == self.set.id)
    }

    /// Whether this run deletes it.
    fn goes(&self) -> bool {
        matches!(action(self.item), Some(Action::Delete | Action::Replace | Action::Create))
            && self.is_own_set_of(self.item)
    }

    fn place(&self) -> String {
        format!("{} on cluster {}", self.set.id, self.item.subject.cluster.name)
    }
}

pub fn relate(planned: &mut [Item], unseen: &Unseen) {
    let mut by_registration: HashMap<_, Vec<_>> = HashMap::new();
    for holder in planned.iter().flat_map(holders) {
        by_registration.entry(Registration::of(holder.set)).or_default().push(holder);
    }
    let mut verdicts = Vec::new();
    for cluster in planned.chunk_by(Item::shares_cluster_with) {
        verdicts.extend(cluster.iter().map(|item| {
            let mut verdict = take_turns(item, &by_registration, unseen)?;
            verdict.after.extend(users_of_dropped_parts(item, cluster)?);
            Ok(verdict)
        }));
    }
    for (item, verdict) in planned.iter_mut().zip(verdicts) {
        match (&mut item.outcome, verdict) {
            (Ok(outcome), Ok(Verdict { after, warnings })) => {
                outcome.after.extend(after);
                outcome.warnings.extend(warnings);
            }
            (outcome @ Ok(_), Err(error)) => *outcome = Err(error),
            (Err(_), _) => {}
        }
    }
}

type ByRegistration<'a> = HashMap<Registration, Vec<Holder<'a>>>;

/// The live sets with this registration, other than the item's own.
fn others<'a>(item: &Item, registration: &Registration, all: &ByRegistration<'a>) -> Vec<Holder<'a>> {
    all.get(registration).into_iter().flatten().filter(|holder| !holder.is_own_set_of(item)).copied().collect()
}

/// A set that shares its registration with one that stays may not be deleted, and gets a warning.
fn check_twins(item: &Item, all: &ByRegistration) -> Result<Option<String>> {
    let Some(held) = own_set(item).map(Registration::of) else { return Ok(None) };
    let Some(twin) = others(item, &held, all).into_iter().find(|twin| !twin.goes()) else { return Ok(None) };
    let shared = format!("it shares its registration with {}", twin.place());
    if action(item).is_some_and(Action::destroys) {
        bail!(
            "{shared}, which deleting it would take off GitHub too; delete both, then create the one that should stay"
        );
    }
    Ok(item.subject.spec.as_ref().map(|_| format!("{shared}, so only one of the listeners can work")))
}

/// A new set waits until every other with its registration has gone.
fn take_turns(item: &Item, all: &ByRegistration, unseen: &Unseen) -> Result<Verdict> {
    let mut verdict = Verdict { warnings: Vec::from_iter(check_twins(item, all)?), ..Verdict::default() };
    let (Some(spec), Some(Action::Create | Action::Replace)) = (&item.subject.spec, action(item)) else {
        return Ok(verdict);
    };
    let held = own_set(item).map(Registration::of);
    let wanted = Registration::declared(spec);
    for holder in others(item, &wanted, all) {
        let place = holder.place();
        if !holder.goes() {
            bail!(
                "{place} has the same URL, group and name, which GitHub takes for one set, and this run does not delete it; remove that one first, or change `runnerGroup`"
            );
        }
        if holder.item.subject.spec.as_deref().map(Registration::declared).is_some_and(|theirs| Some(theirs) == held) {
            bail!(
                "it would exchange its URL and group with {place}, and neither can go first; remove one of them for one apply"
            );
        }
        verdict.after.push(holder.item.subject.address());
    }
    if verdict.after.is_empty() && held != Some(wanted) {
        if !unseen.failed.is_empty() {
            bail!(
                "a set with the same URL, group and name may run on {}, which cannot be read; fix that, or name it in --exclude if it has none",
                list_some(&unseen.failed)
            );
        }
        if !unseen.set_aside.is_empty() {
            let clusters = list_some(&unseen.set_aside);
            verdict
                .warnings
                .push(format!("no set with the same URL, group and name may run on {clusters}, which was not read"));
        }
    }
    Ok(verdict)
}

/// The parts that the item's change deletes for good.
fn dropped_parts(item: &Item) -> Vec<Id> {
    let (Some(action), Some(details)) = (action(item), &item.details) else { return Vec::new() };
    let leaving = if action == Action::Delete { details.current() } else { details.former.as_ref() };
    if let Some(leaving) = leaving {
        return removal::own_parts(leaving, &item.subject.stack).map(|part| part.id.clone()).collect();
    }
    let proposal = item.outcome.as_ref().ok().and_then(|outcome| outcome.proposal());
    let steps = proposal.map_or(&[][..], |proposal| &proposal.write.steps);
    let is_rewritten = |id: &Id| steps.iter().any(|step| step.applied() == Some(id));
    steps.iter().filter_map(Step::dropped).filter(|id| !is_rewritten(id)).cloned().collect()
}

/// Another set may name one of this set's Secrets or accounts as its own.
fn users_of_dropped_parts(item: &Item, cluster: &[Item]) -> Result<Vec<Address>> {
    let dropped = dropped_parts(item);
    if dropped.is_empty() {
        return Ok(Vec::new());
    }
    for other in cluster.iter().filter(|other| !std::ptr::eq(*other, item)) {
        let Some(spec) = &other.subject.spec else { continue };
        let account = spec.values["template"]["spec"]["serviceAccountName"].as_str();
        let accounts = account.into_iter().flat_map(|name| parts::account(&spec.namespace, name));
        if let Some(id) = credentials::existing(spec).chain(accounts).find(|id| dropped.contains(id)) {
            bail!("{id} would be deleted, but the entry for {} names it; give that set its own first", spec.name);
        }
    }
    let mut after = Vec::new();
    for user in cluster.iter().flat_map(holders).filter(|holder| !holder.is_own_set_of(item)) {
        let Some(id) = parts::used_by(user.set).into_iter().find(|id| dropped.contains(id)) else { continue };
        if !user.goes() || user.item.subject.spec.is_some() {
            bail!("{id} would be deleted, but {} uses it; give that set its own first", user.set.id);
        }
        after.push(user.item.subject.address());
    }
    Ok(after)
}
