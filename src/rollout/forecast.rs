//! Runs a rollout on supposed successes, to tell when each change is expected and where an apply would stop.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Id, Next, Rollout, Stalls, StepState};
use crate::model::{Action, Evidence, Health, Occasion, Stamp};

#[derive(Default)]
pub struct Forecast {
    /// When each change is expected to start, if it takes the earlier ones no time to succeed.
    pub starts: BTreeMap<Id, Timestamp>,
    /// For each change that is not due now: the last thing that it waits for.
    pub waits: BTreeMap<Id, String>,
    /// The changes that would never start.
    pub stalls: Stalls,
    /// Why an apply would begin by rolling back.
    pub rollback: Option<String>,
}

impl Rollout<'_> {
    /// It supposes that each write succeeds and each check passes, and that what is unhealthy and gets no write stays so.
    pub fn forecast(mut self, start: Timestamp) -> Forecast {
        let mut forecast = Forecast::default();
        let (mut now, mut last_wait) = (start, None);
        loop {
            match self.next(now) {
                Next::Start(_, ids) => {
                    for id in ids {
                        forecast.starts.insert(id, now);
                        forecast.waits.extend(last_wait.clone().map(|why| (id, why)));
                        self.suppose_started(id, now);
                    }
                }
                Next::Observe(ids) => {
                    for id in ids {
                        let member = &self.members[id];
                        self.observed(id, Evidence::clone(&member.evidence), member.checks.clone(), now);
                    }
                }
                Next::WaitUntil(time, why) if time > now => (now, last_wait) = (time, Some(why)),
                Next::RollBack(rollback) => {
                    forecast.rollback = Some(rollback.evidence);
                    return forecast;
                }
                Next::WaitUntil(..) | Next::Stop(_) | Next::Done => {
                    forecast.stalls = self.stalls(now);
                    return forecast;
                }
            }
        }
    }

    fn suppose_started(&mut self, id: Id, now: Timestamp) {
        let member = &mut self.members[id];
        let (Some(step), is_watched) = (member.step.clone(), member.is_watched()) else { return };
        if step.action == Action::Wait && member.evidence.health.is_unhealthy() {
            return self.ended(id, StepState::Failed);
        }
        let stamp = Stamp { time: now, run: "forecast".to_owned(), commit: None };
        let occasion = Occasion { stamp, is_watched, budget: 0 };
        let record = match step.action {
            Action::Create | Action::Replace => member.evidence.record_creation(step.edit, &occasion),
            _ => member.evidence.record_edit(step.edit, &occasion),
        };
        let version = step.version.map(str::to_owned).or_else(|| member.evidence.version.clone());
        let given_up = if step.edit.is_empty() { member.evidence.given_up.clone() } else { Vec::new() };
        let running = step.edit.new_tokens();
        member.evidence = Cow::Owned(Evidence { health: Health::default(), record, running, given_up, version });
        self.ended(id, StepState::Done);
    }
}
