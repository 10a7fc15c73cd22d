//! Undoes a wave under `onFailure: rollback`, and lifts holds under `--retry`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use futures::future::join_all;
use futures::{StreamExt, stream};

use super::{ONLY_THE_LAST, Run, ending_of, stage};
use crate::kind::{EDITED_SINCE, Undoing};
use crate::model::{Action, Ending, Hold, Record, Seen, State};
use crate::plan::undoing;
use crate::rollout::{Id, RollBack, StepState};
use crate::text::list_some;

impl Run<'_> {
    pub(super) async fn roll_back(&mut self, RollBack { members, evidence }: RollBack) {
        self.progress.stage("Rolling back", members.len());
        let plans = join_all(members.iter().map(async |id| (*id, self.plan_undoing(*id).await))).await;
        let (mut undoable, mut endings) = (Vec::new(), Vec::new());
        for (id, plan) in plans {
            match plan {
                Ok(undoing) => undoable.push((id, undoing)),
                Err(error) => endings.push((id, self.undone(id, State::Failed, format!("{error:#}")))),
            }
        }

        self.gone_back.extend(undoable.iter().map(|(id, _)| *id));

        // Every hold is written before anything is undone, since a later run finishes the job from them.
        // The undoing writes the hold too, and reports what keeps it from that.
        stream::iter(undoable.iter().map(|(id, _)| *id))
            .for_each_concurrent(self.options.parallelism, async |id| drop(self.hold(id).await))
            .await;
        let jobs = stream::iter(undoable).map(async |(id, undoing)| (id, self.undo(id, undoing).await));
        endings.extend(jobs.buffer_unordered(self.options.parallelism).collect::<Vec<_>>().await);

        let mut waves = BTreeSet::new();
        for (id, mut ending) in endings {
            waves.insert(ending.wave);
            let earlier = self.endings.remove(&id).into_iter().flat_map(|earlier| earlier.operations);
            ending.operations.splice(0..0, earlier);
            self.finish(id, ending);
        }
        let is_whole = members.iter().all(|id| self.endings[id].status == State::RolledBack);
        let outcome = if is_whole { "was rolled back and is held" } else { "could not be rolled back in full" };
        self.problems.push(format!("wave {} {outcome}, since {evidence}", list_some(&Vec::from_iter(waves))));
        if self.gone_back.iter().any(|id| self.endings[id].status == State::Failed) {
            self.problems.push(ONLY_THE_LAST.to_owned());
        }
    }

    /// A retry that is not due yet falls to a later run, which has no `--retry`.
    pub(super) async fn lift_holds(&mut self) {
        let lifts = stream::iter(0..self.rollout.members.len()).map(|id| self.lift_hold(id));
        let results: Vec<_> = lifts.buffered(self.options.parallelism).collect().await;
        self.problems.extend(results.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")));
    }

    async fn lift_hold(&self, id: Id) -> Result<()> {
        let member = &self.rollout.members[id];
        let is_retried = |hold: &&Hold| member.pending().is_some() && member.brings(&hold.change, member).is_some();
        let Some(hold) = member.evidence.record.hold.as_ref().filter(is_retried) else { return Ok(()) };
        let lift =
            |record: &Record| (record.hold.as_ref() == Some(hold)).then(|| Record { hold: None, ..record.clone() });
        let lifted = self.full.items[id].resource.amend_record(&self.task(id), &lift).await;
        lifted.with_context(|| format!("{}: cannot record the retry", member.address))
    }

    async fn plan_undoing(&self, id: Id) -> Result<Undoing> {
        let (member, item) = (&self.rollout.members[id], &self.full.items[id]);
        let has_run = matches!(member.state(), Some(StepState::Done | StepState::Failed));
        let edit = item.outcome.as_ref().ok().map(|outcome| &outcome.edit).filter(|edit| has_run && !edit.is_empty());
        let remembered = edit.and_then(|edit| edit.undo.as_ref());
        let undoing = undoing(&self.planner.session, item, &member.evidence.record, remembered).await?;
        // Approving the change approved its undoing, but not that of somebody's later edit.
        let mut losses = undoing.outcome.diff().iter().filter_map(|difference| difference.loss.as_ref());
        if let Some(loss) = losses.find(|loss| loss.code.starts_with(EDITED_SINCE)) {
            bail!("{}; `trueup rollback --allow-delete` accepts that", loss.text);
        }
        Ok(undoing)
    }

    async fn hold(&self, id: Id) -> Result<()> {
        let task = self.task(id);
        let occasion = task.occasion(0);
        self.full.items[id].resource.amend_record(&task, &|record| Some(record.rolled_back(&occasion))).await
    }

    async fn undo(&self, id: Id, Undoing { resource, outcome }: Undoing) -> Ending {
        let change = self.full.items[id].change(&*resource, &outcome, outcome.action().unwrap_or(Action::Wait));
        self.progress.started(&change);
        let ending = stage::job(self.task(id), resource, change).await;
        if ending.status != State::Done {
            let why = format!("its rollback did not finish: {}", ending.message.as_deref().unwrap_or_default());
            return Ending { operations: ending.operations, ..self.undone(id, State::Failed, why) };
        }
        let finish = |record: &Record| Some(Record { seen: Seen::Unwatched, ..record.clone() });
        let undone = match self.full.items[id].resource.amend_record(&self.task(id), &finish).await {
            Ok(()) => self.undone(id, State::RolledBack, "its wave failed".to_owned()),
            Err(error) => {
                self.undone(id, State::Failed, format!("it is rolled back, but its marker does not say so: {error:#}"))
            }
        };
        Ending { operations: ending.operations, ..undone }
    }

    fn undone(&self, id: Id, status: State, message: String) -> Ending {
        let member = &self.rollout.members[id];
        let action = self.changes.get(&id).map_or(Action::Update, |change| change.action);
        ending_of(member.address, action, member.wave, status, Some(message))
    }
}
