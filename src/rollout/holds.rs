//! What earlier failures and rollbacks mean for the changes of this run.

use super::{Id, Member, Rollout, Stage, StepState};
use crate::model::{Hold, Token, Way, all_in};

impl Member<'_> {
    /// A new value of a tag, such as a commit's id, does not correct what runs.
    fn without_tags(&self, values: &[Token]) -> Vec<Token> {
        let paths = || self.step.iter().flat_map(|step| &step.edit.fields).map(|field| field.shown.path.as_str());
        let is_of_a_tag = |token: &&Token| paths().any(|path| path.starts_with("tags.") && token.is_of_field(path));
        values.iter().filter(|token| !is_of_a_tag(token)).cloned().collect()
    }

    /// Whether its change gives it a value that it has failed with. What it left for a retry has not failed.
    pub(super) fn tries_again(&self) -> bool {
        let record = &self.evidence.record;
        let ends_a_retry = record.is_retry && !record.goes_back();
        !ends_a_retry && self.brings(&record.failed, self).is_some()
    }

    /// The values that no later wave may get.
    pub(super) fn failed_values(&self) -> Vec<Token> {
        let evidence = &*self.evidence;
        // A change of its own that is still to come, or has just been made, gives it those values afresh.
        let retried = self.step.as_ref().filter(|step| step.state == StepState::Pending || self.is_outdated);
        let retried = retried.map(|step| step.edit.new_tokens()).unwrap_or_default();
        // Its failure stands where this run cannot see it recover.
        let cannot_be_checked = !self.is_declared || self.has_skipped_check;
        let running = evidence.record.new.iter().filter(|_| cannot_be_checked && !evidence.is_working());
        let values = evidence.record.failed.iter().chain(&evidence.given_up).chain(running);
        values.filter(|token| !token.is_in(&retried)).cloned().collect()
    }
}

impl<'a> Rollout<'a> {
    /// Holds the changes that were rolled back, and puts those that only look like reverts behind their gates.
    pub(super) fn weigh_history(&mut self) {
        let mut held = Vec::new();
        for family in self.by_family.values().filter(|_| !self.setting.flags.retries) {
            let mut weighed: Vec<&Hold> = Vec::new();
            for holder in family.iter().map(|id| &self.members[*id]) {
                let Some(hold) = holder.evidence.record.hold.as_ref().filter(|hold| !weighed.contains(hold)) else {
                    continue;
                };
                weighed.push(hold);
                held.extend(self.held_by(holder, hold, family));
            }
        }
        for (id, why) in held {
            let wave = self.members[id].wave;
            if let Some(step) = &mut self.members[id].step {
                step.stage = Stage::Wave(wave);
                step.hold.get_or_insert(why);
            }
        }

        for id in 0..self.members.len() {
            let (wave, is_retry) = (self.members[id].wave, self.is_disguised_retry(&self.members[id]));
            if let Some(step) = self.members[id].step.as_mut().filter(|_| is_retry) {
                step.stage = Stage::Wave(wave);
            }
        }
    }

    /// A change is the held one if it has all of its values. While the holder is still asked for those, a part of
    /// them is enough, since another cluster may override the rest.
    fn held_by(&self, holder: &Member<'a>, hold: &Hold, family: &[Id]) -> Vec<(Id, String)> {
        let was_retried = self.family(holder).any(|other| {
            let record = &other.evidence.record;
            record.way == Way::Forward && record.time() > Some(hold.since) && all_in(&hold.change, &record.new)
        });
        if was_retried {
            return Vec::new();
        }
        let is_still_asked = holder.brings_all(&hold.change, holder);
        let hold_on = |id: &Id| {
            let member = &self.members[*id];
            let field = member.brings(&hold.change, holder)?;
            let why = format!(
                "{} is held at what it runs, since {} was rolled back at {:.0}; change the manifest, or try it again with `apply --retry`",
                holder.address.resource(),
                field.shown.new_value(),
                hold.since
            );
            let has_all =
                [&hold.change, &member.without_tags(&hold.change)].iter().any(|all| member.brings_all(all, holder));
            (is_still_asked || has_all).then_some((*id, why))
        };
        family.iter().filter_map(hold_on).collect()
    }

    /// A resource that is slow to recover from a revert has last moved from the bad value, so asking for that one
    /// again looks like going back. It is not, if an earlier wave has failed with the value too.
    fn is_disguised_retry(&self, member: &Member<'a>) -> bool {
        if member.pending().is_none_or(|step| step.stage != Stage::Back) || !member.tries_again() {
            return false;
        }
        self.family(member).filter(|other| other.own_wave() < member.wave && !self.excludes(other)).any(|other| {
            let record = &other.evidence.record;
            let is_unhealthy_with_it =
                !other.evidence.is_working() && !record.goes_back() && member.brings(&record.new, other).is_some();
            let is_reverting_too = other.pending().is_some_and(|step| step.stage == Stage::Back);
            is_unhealthy_with_it
                || (member.brings(&record.failed, other).is_some()
                    && !(is_reverting_too && other.evidence.record.way == Way::Forward))
        })
    }
}
