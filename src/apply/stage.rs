//! Runs the changes of one stage side by side, each after what it depends on.

use std::collections::{HashMap, HashSet};

use tokio::task::JoinSet;

use super::schedule::Schedule;
use super::{Run, converge, ending};
use crate::kind::{Finding, Interrupted};
use crate::model::{Action, Address, Change, Ending, State};
use crate::plan::gate::FailedClusters;

/// How a stage has gone so far.
#[derive(Default)]
struct Tally<'a> {
    failures: FailedClusters<'a>,
    /// The clusters on which a change has started.
    begun: HashSet<&'a str>,
}

impl<'a> Run<'a> {
    pub(super) async fn stage(&mut self, title: &str, changes: Vec<&'a Change>) {
        if !self.stop.is_cancelled() {
            self.progress.stage(title, changes.len());
        }
        let by_address: HashMap<_, _> = changes.iter().map(|change| (&change.address, *change)).collect();
        let mut schedule = self.schedule(&changes);
        let mut tally = Tally::default();
        let mut running = JoinSet::new();
        loop {
            while running.len() < self.options.parallelism
                && let Some(address) = schedule.take_ready()
            {
                let change = by_address[address];
                if let Some(why) = self.obstacle(self.items[address], &tally) {
                    self.skip(change, why);
                    schedule.ended(address);
                } else {
                    tally.begun.insert(address.cluster());
                    running.spawn(self.job(change));
                }
            }
            let Some(joined) = running.join_next().await else { return };
            let ending: Ending = joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
            let change = by_address[&ending.address];
            if ending.status == State::Failed {
                let item = self.items[&change.address];
                tally.failures.add(&item.address, &item.placements, &self.gate);
            }
            self.finish(change, ending);
            schedule.ended(&change.address);
        }
    }

    fn schedule(&self, changes: &[&'a Change]) -> Schedule<'a> {
        let items: Vec<&'a Finding> = changes.iter().map(|change| self.items[&change.address]).collect();
        let ailing: Vec<_> = items.iter().copied().filter(|item| item.is_ailing()).collect();
        let mut awaited = Vec::new();
        for item in items {
            awaited.push((&item.address, item.needs().iter().chain(self.ailing_peers(item, &ailing)).collect()));
        }
        Schedule::new(&awaited)
    }

    /// What is sick already on other clusters of the item's group. It must recover, or count as a
    /// failure, first; otherwise each rerun would take a bad change to more of the group.
    fn ailing_peers(&self, item: &'a Finding, ailing: &[&'a Finding]) -> Vec<&'a Address> {
        // On a sick cluster, the change may be the cure.
        if self.is_revert(item) || ailing.iter().any(|sick| sick.cluster.name == item.cluster.name) {
            return Vec::new();
        }
        let groups = self.gate.groups_of(&item.address, &item.placements);
        let is_peer = |sick: &'a Finding| {
            self.gate.groups_of(&sick.address, &sick.placements).iter().any(|group| groups.contains(group))
        };
        ailing.iter().copied().filter(|sick| is_peer(sick)).map(|sick| &sick.address).collect()
    }

    fn is_revert(&self, item: &Finding) -> bool {
        self.full.plan.reverts.contains(&item.address)
    }

    /// Why the item's change must not start.
    fn obstacle(&self, item: &'a Finding, tally: &Tally<'a>) -> Option<String> {
        if self.stop.is_cancelled() {
            return Some("interrupted".to_owned());
        }
        if self.is_revert(item) {
            return None;
        }
        if let Some(needed) = item.needs().iter().find(|needed| self.has_failed(needed)) {
            return Some(format!("it needs {needed}, which did not succeed"));
        }
        // A cluster that has been begun is finished, so that it is not left half changed.
        let groups = self.gate.groups_of(&item.address, &item.placements);
        let is_halted = !tally.begun.contains(item.address.cluster())
            && groups.into_iter().any(|group| tally.failures.are_too_many_in(group, &self.gate));
        is_halted.then(|| "more clusters of its group failed than `maxFailures` allows".to_owned())
    }

    fn job(&self, change: &Change) -> impl Future<Output = Ending> + use<> {
        let item = self.items[&change.address];
        let task = self.task(&change.address);
        let (resource, change) = (item.resource.clone(), change.clone());
        let stays = item.outcome.as_ref().is_ok_and(|outcome| outcome.stays());
        self.progress.started(&change);
        async move {
            let ending = match converge::converge(&task, &*resource, &change).await {
                Ok(notes) => Ending { notes, stays, ..ending(&change, State::Done, None) },
                Err(error) => match error.downcast_ref::<Interrupted>() {
                    Some(Interrupted(state)) if task.has_written() || change.action == Action::Wait => {
                        ending(&change, State::Running, Some(state.clone()))
                    }
                    Some(_) => ending(&change, State::NotStarted, Some("interrupted".to_owned())),
                    None => ending(&change, State::Failed, Some(format!("{error:#}"))),
                },
            };
            Ending { operations: task.operations(), ..ending }
        }
    }
}
