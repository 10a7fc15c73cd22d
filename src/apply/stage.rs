//! Runs the changes of one stage side by side, each after what it depends on.

use std::collections::HashSet;
use std::sync::Arc;

use tokio::task::JoinSet;

use super::schedule::Schedule;
use super::{Run, converge, ending};
use crate::kind::{Handle, Interrupted, Task};
use crate::model::{Action, Address, Change, Ending, State};
use crate::rollout::{Failures, Id, Member, Obstacle, Stage};

/// How a stage has gone so far.
#[derive(Default)]
struct Tally<'a> {
    failures: Failures<'a>,
    /// The clusters on which a change has started. Each is finished, so that it is not left half changed.
    begun: HashSet<&'a str>,
}

impl<'a> Run<'a> {
    pub(super) async fn stage(&mut self, stage: Stage, ids: Vec<Id>) {
        self.progress.stage(&self.title(stage, &ids), ids.len());
        let mut schedule = self.schedule(stage, &ids);
        let mut tally = Tally::default();
        let mut running = JoinSet::new();
        loop {
            while running.len() < self.options.parallelism
                && let Some(address) = schedule.take_ready()
            {
                let id = self.ids[address];
                if let Some(why) = self.obstacle(stage, id, &tally) {
                    self.finish(id, ending(self.changes[&id], State::NotStarted, Some(why)));
                } else if !self.has_missed_its_window(stage, id, &tally) {
                    tally.begun.insert(address.cluster());
                    let (item, change) = (&self.full.items[id], self.changes[&id]);
                    let stays = item.outcome.as_ref().is_ok_and(|outcome| outcome.stays());
                    self.progress.started(change);
                    let job = job(self.task(id), item.resource.clone(), change.clone());
                    running.spawn(async move { Ending { stays, ..job.await } });
                    continue;
                }
                schedule.ended(address);
            }
            let Some(joined) = running.join_next().await else { return };
            let mut ending: Ending = joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
            ending.stays &= ending.status == State::Done;
            let id = self.ids[&ending.address];
            if ending.status == State::Failed {
                tally.failures.add(&self.rollout.members[id]);
            }
            schedule.ended(&ending.address);
            self.finish(id, ending);
        }
    }

    /// It names a group only if all of the stage's clusters are in that.
    fn title(&self, stage: Stage, ids: &[Id]) -> String {
        let count = self.full.plan.waves.len();
        let groups: HashSet<_> = ids.iter().map(|id| self.changes[id].group.as_ref()).collect();
        let group = match Vec::from_iter(groups)[..] {
            [Some(name)] => format!(" ({name})"),
            _ => String::new(),
        };
        match stage {
            Stage::Back => "Going back".to_owned(),
            Stage::Wave(_) if count == 1 => "Applying".to_owned(),
            Stage::Removal(_) if count == 1 => "Removals".to_owned(),
            Stage::Wave(wave) => format!("Wave {wave} of {count}{group}"),
            Stage::Removal(wave) => format!("Removals, wave {wave} of {count}{group}"),
        }
    }

    fn schedule(&self, stage: Stage, ids: &[Id]) -> Schedule<'a> {
        let members: Vec<_> = ids.iter().map(|id| &self.rollout.members[*id]).collect();
        let only_waits = |member: &Member| member.pending().is_some_and(|step| step.action == Action::Wait);
        let unhealthy: Vec<_> =
            members.iter().filter(|member| only_waits(member) && member.evidence.health.is_unhealthy()).collect();
        let mut awaited = Vec::new();
        for member in &members {
            let mut needs: Vec<&'a Address> = member.step.iter().flat_map(|step| step.needs).collect();
            // What is unhealthy on other clusters of the group must first recover, or count as a failure. Otherwise
            // each rerun would take a bad change to more of the group. On its own cluster, the change may be the fix.
            if stage != Stage::Back && !unhealthy.iter().any(|other| other.cluster.name == member.cluster.name) {
                needs.extend(
                    unhealthy.iter().filter(|other| other.shares_group_with(member)).map(|other| other.address),
                );
            }
            awaited.push((member.address, needs));
        }
        Schedule::new(&awaited)
    }

    /// Why the change must not start.
    fn obstacle(&self, stage: Stage, id: Id, tally: &Tally<'a>) -> Option<String> {
        if self.stop.is_cancelled() {
            return Some("interrupted".to_owned());
        }
        if stage == Stage::Back {
            return None;
        }
        if let Some(needed) = self.full.items[id].needs().iter().find(|needed| self.has_failed(needed)) {
            return Some(format!("it needs {needed}, which did not succeed"));
        }
        let member = &self.rollout.members[id];
        let is_halted = !tally.begun.contains(member.address.cluster())
            && member.seats.iter().any(|seat| tally.failures.are_too_many_in(*seat, &self.rollout));
        is_halted.then(|| Obstacle::GroupFailed.to_string())
    }

    /// Whether the resource's change went wrong, could not be planned, or is held back by its entry's pause.
    fn has_failed(&self, address: &Address) -> bool {
        let Some(&id) = self.ids.get(address) else { return false };
        if let Some(ending) = self.endings.get(&id) {
            return ending.status != State::Done;
        }
        let item = &self.full.items[id];
        item.in_scope && (item.outcome.is_err() || (item.paused.is_some() && item.action().is_some()))
    }

    /// A window can close while a cluster waits its turn. Its change then stays pending.
    fn has_missed_its_window(&self, stage: Stage, id: Id, tally: &Tally) -> bool {
        let member = &self.rollout.members[id];
        stage != Stage::Back
            && self.changes[&id].action != Action::Wait
            && !tally.begun.contains(member.address.cluster())
            && self.rollout.closed_until(member, self.clock().now()).is_some()
    }
}

/// Makes one approved change.
pub(super) async fn job(task: Task, resource: Arc<dyn Handle>, change: Change) -> Ending {
    let ending = match converge::converge(&task, &*resource, &change).await {
        Ok(notes) => Ending { notes, ..ending(&change, State::Done, None) },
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
