//! Plans a rollback: finds the newest change, and what undoes it on each resource that has it.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::{FullPlan, Planner};
use crate::kind::{Finding, MOST_AT_ONCE, Session, Undoing};
use crate::model::{Outcome, PlanError, Record, Values, Warning, Way, all_in};

/// The item's resource with its last change undone, and the plan for that.
///
/// `remembered` are the old values of a change that this run has made, which may hold what no marker does.
pub async fn undoing(
    session: &Session,
    item: &Finding,
    record: &Record,
    remembered: Option<&Values>,
) -> Result<Undoing> {
    ensure!(item.is_declared, "the manifest no longer declares it; apply the earlier file");
    ensure!(
        record.way != Way::Creation,
        "its last change created it, so there is nothing to go back to; declare other values for it, or name it in --exclude"
    );
    let Some(replaced) = record.replaced.as_ref().or(remembered) else {
        bail!(
            "its old values are not on record, being hidden, too large or a role's; apply the earlier file with `--target {} --no-soak --ignore-windows REASON`, and `--exclude` the clusters of earlier waves to skip their gates",
            item.address
        );
    };
    // What the manifest has changed besides must not come along.
    let standstill = item.outcome.as_ref().ok().and_then(|outcome| outcome.edit.standstill());
    let is_rest_kept = standstill.is_some();
    let mut values = standstill.unwrap_or_default();
    values.extend(replaced.clone());
    let undoing = item.resource.undoing(session, values).await.context("it cannot be rolled back")?;

    let (given, old) = (undoing.outcome.edit.new_tokens(), if record.goes_back() { &record.new } else { &record.old });
    ensure!(
        is_rest_kept || given.is_empty() || all_in(&given, old),
        "the manifest has a further change for it, which a rollback cannot leave out; apply the earlier file"
    );
    Ok(undoing)
}

/// The last change may itself have been the way out of a bad value, as after a `git revert`.
fn unless_it_does_harm(item: &Finding, undoing: Undoing) -> Result<Undoing> {
    let evidence = &item.evidence;
    let mut fields = undoing.outcome.edit.fields.iter().filter(|_| evidence.is_working() && !evidence.record.is_retry);
    if let Some(field) = fields.find(|field| field.new_token().is_in(&evidence.record.failed)) {
        bail!(
            "it is healthy, and would go back to {}, which it failed with or was taken back from; name only the clusters that still have the bad change, or apply a file with the values that you want",
            field.shown.new_value()
        );
    }
    Ok(undoing)
}

impl Planner<'_> {
    /// Puts the rollback in the place of what an apply would do.
    pub(super) async fn plan_rollback(&self, full: &mut FullPlan) {
        let seeds = newest_changes(&full.items, &full.families()).unwrap_or_else(|error| {
            full.plan.errors.push(PlanError::of_run(error));
            Vec::new()
        });
        let changed_at = seeds.iter().map(|id| full.items[*id].evidence.record.time()).min().flatten();
        let families = full.families();
        let seeded: HashSet<_> = seeds.iter().map(|id| families[*id]).collect();
        let is_candidate = |(id, item): &(usize, &Finding)| {
            let record = &item.evidence.record;
            let was_made_earlier = record.way == Way::Creation && record.time() < changed_at;
            let may_have_it = !was_made_earlier && !record.new.is_empty() && seeded.contains(families[*id]);
            item.in_scope && record.way != Way::Revert && (seeds.contains(id) || may_have_it)
        };
        let plan_one = async |(id, item): (usize, &Finding)| {
            let undoing = undoing(&self.session, item, &item.evidence.record, None).await;
            let has_change_of = |seed: &Finding| {
                let (own, theirs) = (item.evidence.record.change(), seed.evidence.record.change());
                let fields = undoing.iter().flat_map(|undoing| &undoing.outcome.edit.fields);
                let running = fields.flat_map(|field| field.old_tokens_on(&item.cluster, &seed.cluster));
                own.iter().cloned().chain(running).any(|token| token.is_in(theirs))
            };
            let mut of_family = seeds.iter().filter(|seed| families[**seed] == families[id]);
            let has_it = seeds.contains(&id) || of_family.any(|seed| has_change_of(&full.items[*seed]));
            has_it.then(|| (id, undoing.and_then(|undoing| unless_it_does_harm(item, undoing))))
        };
        let candidates = full.items.iter().enumerate().filter(is_candidate);
        let planned: Vec<_> = stream::iter(candidates).map(plan_one).buffer_unordered(MOST_AT_ONCE).collect().await;

        // What the manifest would do to the others is no part of this plan, but that one cannot be read is.
        for item in full.items.iter_mut().filter(|item| !item.is_unread() && !item.has_unreadable_marker()) {
            item.outcome = Ok(Outcome::in_sync());
        }
        for (id, undoing) in planned.into_iter().flatten() {
            let item = &mut full.items[id];
            match undoing {
                Ok(undoing) => (item.resource, item.outcome) = (undoing.resource, Ok(undoing.outcome)),
                Err(error) => item.outcome = Err(error),
            }
        }
        if seeds.is_empty() && full.plan.errors.is_empty() {
            full.plan.errors.push(PlanError::of_run("no change is on record for anything that the patterns match"));
        } else if !full.items.iter().any(|item| item.has_change() || item.outcome.is_err()) {
            full.plan.warnings.push(Warning::of_run("the newest change there has been taken back already"));
        }
    }
}

/// The items that the newest run to change any of them has changed. A cluster that has joined the fleet since is no
/// newer change, but where nothing else is unhealthy, it is likely to be what the user means.
fn newest_changes(items: &[Finding], families: &[&str]) -> Result<Vec<usize>> {
    let is_creation = |item: &Finding| item.evidence.record.way == Way::Creation;
    let mut first_runs: HashMap<&str, (Option<Timestamp>, Option<&str>)> = HashMap::new();
    for (item, family) in items.iter().zip(families).filter(|(item, _)| item.in_scope && item.is_owned) {
        let own = (item.evidence.record.time(), item.evidence.record.run());
        first_runs.entry(family).and_modify(|first| *first = own.min(*first)).or_insert(own);
    }
    let joined_later = |id: usize, item: &Finding| {
        is_creation(item) && first_runs.get(families[id]).is_some_and(|(_, run)| *run != item.evidence.record.run())
    };
    let has_record = |item: &Finding| item.evidence.record.stamp.is_some() || !item.evidence.record.new.is_empty();
    let changed =
        || items.iter().enumerate().filter(|(id, item)| item.in_scope && has_record(item) && !joined_later(*id, item));
    let Some((_, newest)) = changed().max_by_key(|(_, item)| item.evidence.record.time()) else {
        return Ok(Vec::new());
    };
    let unhealthy =
        || items.iter().enumerate().filter(|(_, item)| item.in_scope && item.is_declared && item.evidence.is_failing());
    let is_newcomer = |(id, item): (usize, &Finding)| {
        joined_later(id, item) && item.evidence.record.time() > newest.evidence.record.time()
    };
    if let Some((_, item)) = unhealthy().next().filter(|_| unhealthy().all(is_newcomer)) {
        bail!(
            "{} is unhealthy, but its last change created it, so there is nothing to go back to; to roll the healthy ones back, name it in --exclude",
            item.address
        );
    }
    let run = newest.evidence.record.run();
    let seeds: Vec<_> = changed().filter(|(_, item)| item.evidence.record.run() == run).collect();
    match seeds.iter().find(|(_, item)| run.is_none() && item.evidence.record.new != newest.evidence.record.new) {
        Some((_, other)) => Err(anyhow!(
            "{} and {} were last changed by a release that kept no time, so the newer change is not known; name one of them",
            newest.address,
            other.address
        )),
        None => Ok(seeds.into_iter().map(|(id, _)| id).collect()),
    }
}
