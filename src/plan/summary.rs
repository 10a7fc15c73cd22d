//! Turns what was found into the plan that people read.

use std::collections::{BTreeMap, BTreeSet};

use super::{FullPlan, Planner};
use crate::kind::Finding;
use crate::model::{Address, Change, ClusterFacts, Decision, PlanError, Summary, Warning};
use crate::text::list_some;

impl Planner<'_> {
    pub(super) fn sum_up(&self, full: &mut FullPlan) {
        let timed = self.forecast(full);
        let FullPlan { plan, items, unsurveyed, .. } = full;
        plan.changes = timed;
        let mut in_sync = 0;
        for item in items.iter().filter(|item| item.in_scope && item.cluster.paused.is_none()) {
            if let Some(why) = &item.paused {
                plan.warnings.push(pause_warning(item, why));
                continue;
            }
            let outcome = match &item.outcome {
                Ok(outcome) => outcome,
                Err(error) => {
                    plan.errors.push(PlanError::new(&item.address, error));
                    continue;
                }
            };
            plan.warnings.extend(outcome.warnings.iter().map(|warning| Warning::new(&item.address, warning)));
            in_sync += usize::from(item.is_declared && outcome.action().is_none());
        }
        if plan.errors.is_empty() {
            let addresses: Vec<_> = items.iter().map(|item| &item.address).collect();
            let unseen = likely_addresses(&addresses, unsurveyed.iter().filter(|kind| self.scope.touches(kind)));
            let likely: Vec<_> = addresses.iter().copied().chain(&unseen).collect();
            plan.warnings.extend(self.scope.idle_targets(&likely).iter().map(Warning::of_run));
            plan.errors.extend(self.scope.idle_excludes(&addresses, unsurveyed.iter()).iter().map(PlanError::of_run));
        }
        Warning::drop_repeats(&mut plan.warnings);
        PlanError::sort(&mut plan.errors);
        plan.changes.sort_by_cached_key(|Change { address, wave, .. }| {
            (plan.removals.contains(address), *wave, !plan.reverts.contains(address), address.clone())
        });
        let kinds = self.drivers().map(|driver| driver.key().to_owned()).collect();
        plan.summary = Summary::new(kinds, &plan.changes, in_sync);
        plan.read = self.session.api.sources();
        plan.clusters = self.facts_of_clusters(&plan.changes);
    }

    fn facts_of_clusters(&self, changes: &[Change]) -> BTreeMap<String, ClusterFacts> {
        let changing: BTreeSet<_> = changes.iter().map(|change| change.address.cluster()).collect();
        let mut facts = BTreeMap::new();
        for cluster in self.fleet.all.iter().filter(|cluster| changing.contains(cluster.name.as_str())) {
            let account = cluster.eks().and_then(|eks| self.session.api.aws.known_account(eks));
            facts.insert(cluster.name.clone(), ClusterFacts::new(cluster, account));
        }
        facts
    }
}

/// What a paused or stopped cluster may have, going by the others, so that a target there is not called idle.
fn likely_addresses<'a>(known: &[&Address], unsurveyed: impl Iterator<Item = &'a Address>) -> Vec<Address> {
    let resources: BTreeSet<_> = known.iter().map(|address| (address.noun(), address.name())).collect();
    let mut likely = Vec::new();
    for kind in unsurveyed {
        let of_kind = resources.iter().filter(|(noun, _)| *noun == kind.noun());
        likely.extend(of_kind.map(|(noun, name)| Address::new(kind.cluster(), noun, *name)));
        likely.push(kind.clone());
    }
    likely
}

/// Says what the pause holds back.
fn pause_warning(item: &Finding, why: &str) -> Warning {
    let state = match item.outcome.as_ref().map(|outcome| &outcome.decision) {
        Err(error) => format!("cannot be planned: {error:#}"),
        Ok(Decision::InSync) => "is in sync".to_owned(),
        Ok(Decision::Wait(waiting)) => format!("is not healthy: {}", waiting.reason),
        Ok(Decision::Change(proposal)) if proposal.diff.is_empty() => {
            format!("is left without its {}", proposal.action.word())
        }
        Ok(Decision::Change(proposal)) => {
            format!("is left without its {} ({})", proposal.action.word(), list_some(&proposal.diff))
        }
    };
    Warning::new(&item.address, format!("it is paused ({why}), and {state}"))
}
