//! What a resource's marker remembers of its changes. It is all the memory that a rollout has.

mod text;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::edit::all_in;
use super::{Edit, FieldEdit, Health, Token, Values};
use crate::text::digest;

/// The marker has little room, and only recent history bears on a rollout.
const MOST_REMEMBERED: usize = 24;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// `None` until the stack has changed the resource, and for a change by a release that kept no time.
    pub stamp: Option<Stamp>,
    pub way: Way,
    /// Of the entry that asked for the last change. While that stands, a later write only repairs drift.
    pub entry: Option<String>,
    /// The values that the last change left, and those that it gave. They are recorded before it is made.
    pub old: Vec<Token>,
    pub new: Vec<Token>,
    /// The values that it ran before `old`: those of one change, or of more while each finds it unhealthy.
    pub earlier: Vec<Token>,
    /// The last change gave it again what it had been taken back from, and so was itself no way out of anything.
    pub is_retry: bool,
    /// What a rollback puts back, or after one what it did put back. `None` where that is not on record.
    pub replaced: Option<Values>,
    /// The values of others that the last change overwrote. Each comes back when its key is dropped.
    pub originals: Values,
    /// The fields of others that the last change removed. A rollback puts them back, and they are theirs again.
    pub cleared: Vec<String>,
    pub seen: Seen,
    /// The values that it left while unhealthy, or was taken back from, and has not been given since.
    pub failed: Vec<Token>,
    pub hold: Option<Hold>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    pub time: Timestamp,
    /// Tells which changes one run has made.
    pub run: String,
    pub commit: Option<String>,
}

/// What sort of change the last one was.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Way {
    #[default]
    Forward,
    Creation,
    /// It was unhealthy, and the manifest asked for what it ran before.
    Revert,
    Rollback,
}

/// How the last change has turned out so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Seen {
    /// No soak or check has asked.
    #[default]
    Unwatched,
    /// It was begun at this time, and a run has yet to see how it went.
    Awaited(Timestamp),
    HealthySince(Timestamp),
    UnhealthyAt(Timestamp),
}

impl Seen {
    /// Whether a run has yet to see the change work.
    pub fn is_unconfirmed(self) -> bool {
        matches!(self, Self::Awaited(_) | Self::UnhealthyAt(_))
    }
}

/// A change that was rolled back, and that no apply gives again unless it is told to.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub since: Timestamp,
    pub change: Vec<Token>,
}

/// What one read of a resource tells a rollout.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub health: Health,
    pub record: Record,
    /// The values that it runs, as far as a probe or its record shows them.
    pub running: Vec<Token>,
    /// The values of its last change that it does not run: the change fell short, or was undone by hand.
    pub given_up: Vec<Token>,
    /// For a kind whose versions have an order.
    pub version: Option<String>,
}

/// The time that a check is asked about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    /// Trouble that began earlier is not the change's.
    pub changed_at: Timestamp,
    /// Trouble that has passed counts if it came after this time. With `None`, only the present counts.
    pub since: Option<Timestamp>,
}

impl Period {
    /// The one that takes in both.
    pub fn join(self, other: Self) -> Self {
        Self {
            changed_at: self.changed_at.min(other.changed_at),
            since: self.since.into_iter().chain(other.since).min(),
        }
    }
}

/// Who is about to make a change, and when.
#[derive(Clone, Debug)]
pub struct Occasion {
    pub stamp: Stamp,
    /// A soak, a check or an automatic rollback will ask how the change went.
    pub is_watched: bool,
    /// The most bytes of old values, as JSON, that the marker may hold.
    pub budget: usize,
}

impl Occasion {
    /// That of the run with this number, which is also its time in seconds.
    #[cfg(test)]
    pub fn example(run: usize) -> Self {
        let time = Timestamp::from_second(run as i64).unwrap();
        Self { stamp: Stamp { time, run: run.to_string(), commit: None }, is_watched: false, budget: 40 }
    }

    fn seen(&self) -> Seen {
        if self.is_watched { Seen::Awaited(self.stamp.time) } else { Seen::Unwatched }
    }
}

impl Record {
    pub fn goes_back(&self) -> bool {
        matches!(self.way, Way::Revert | Way::Rollback)
    }

    /// Whether undoing the last change would bring back a value that it has failed with.
    pub fn is_way_out(&self) -> bool {
        !self.is_retry && self.old.iter().any(|token| token.is_in(&self.failed))
    }

    /// The values that the last change gave, whether or not that has been undone since.
    pub fn change(&self) -> &[Token] {
        if self.goes_back() { &self.old } else { &self.new }
    }

    /// Whether these values are all ones that it ran before its last change.
    pub fn ran_before(&self, values: &[Token]) -> bool {
        all_in(values, &[&self.earlier[..], &self.old].concat())
    }

    pub fn time(&self) -> Option<Timestamp> {
        self.stamp.as_ref().map(|stamp| stamp.time)
    }

    pub fn run(&self) -> Option<&str> {
        self.stamp.as_ref().map(|stamp| stamp.run.as_str())
    }

    /// It differs once a change has been made, has failed or has been rolled back.
    pub fn fingerprint(&self) -> String {
        let history = Self { seen: Seen::Unwatched, ..self.clone() };
        digest(&json!(Vec::from_iter(history.sections())).to_string())
    }

    /// The record to write before the last change is undone. The stamp stays that of the change, so that a second
    /// rollback picks the same one, and finishes it.
    pub fn rolled_back(&self, occasion: &Occasion) -> Self {
        if self.way == Way::Rollback {
            return self.clone();
        }
        Self {
            way: Way::Rollback,
            old: self.new.clone(),
            new: self.old.clone(),
            seen: occasion.seen(),
            failed: self.failures_with(self.new.clone(), &self.old),
            hold: Some(Hold { since: occasion.stamp.time, change: self.new.clone() }),
            ..self.clone()
        }
    }

    /// A repair of drift is no new change: a rollback must not bring the drift back.
    fn is_repaired_by(&self, edit: &Edit) -> bool {
        let is_restored = |field: &FieldEdit| field.follows_only_its_entry() || field.new_token().is_in(&self.new);
        self.way != Way::Rollback
            && self.entry.is_some()
            && self.entry == edit.entry
            && edit.fields.iter().all(is_restored)
    }

    /// Forgets the old values for which `is_hidden` holds, given the field's name. A value that was once written out
    /// may since have become a secret.
    pub fn forget_hidden(&mut self, is_hidden: impl Fn(&str, &Value) -> bool) {
        self.replaced.take_if(|values| values.iter().any(|(field, value)| is_hidden(field, value)));
        self.originals.retain(|field, value| !is_hidden(field, value));
    }

    /// Being given a value again wipes its slate: from then on, the resource's health speaks for it.
    fn failures_with(&self, added: Vec<Token>, given: &[Token]) -> Vec<Token> {
        let mut failed = self.failed.clone();
        failed.retain(|token| !token.is_in(&added));
        failed.extend(added);
        failed.retain(|token| !token.is_in(given));
        newest(failed)
    }
}

impl Evidence {
    /// For a resource that is not there, or could not be read.
    pub fn unknown(reason: impl Into<String>) -> Self {
        Self { health: Health::unknown(reason), ..Self::default() }
    }

    /// A check that failed counts too, until a run has seen it pass.
    pub fn is_working(&self) -> bool {
        self.health.is_healthy() && !matches!(self.record.seen, Seen::UnhealthyAt(_))
    }

    /// Whether it is unhealthy, or was when a run last checked.
    pub fn is_failing(&self) -> bool {
        self.health.is_unhealthy() || matches!(self.record.seen, Seen::UnhealthyAt(_))
    }

    /// Whether it is unhealthy with its last change, or has had one rolled back.
    pub fn has_failed(&self) -> bool {
        self.record.hold.is_some() || (self.health.is_unhealthy() && !self.record.new.is_empty())
    }

    /// The record to write before the resource is created. `self` may be that of a predecessor.
    pub fn record_creation(&self, edit: &Edit, occasion: &Occasion) -> Record {
        if self.record.run() == Some(&occasion.stamp.run) {
            return self.record.clone();
        }
        Record {
            stamp: Some(occasion.stamp.clone()),
            way: Way::Creation,
            entry: edit.entry.clone(),
            new: edit.new_tokens(),
            seen: occasion.seen(),
            failed: self.record.failures_with(Vec::new(), &edit.new_tokens()),
            ..Record::default()
        }
    }

    /// The record to write before the edit is made.
    pub fn record_edit(&self, edit: &Edit, occasion: &Occasion) -> Record {
        let (last, given) = (&self.record, edit.new_tokens());
        // A change can take several writes, and each must keep its true beginning on record.
        if edit.is_empty() || last.run() == Some(&occasion.stamp.run) {
            return last.clone();
        }
        let is_resumed = all_in(&given, &last.new) && matches!(last.seen, Seen::Unwatched | Seen::Awaited(_));
        if is_resumed || last.is_repaired_by(edit) {
            let stamp =
                Stamp { run: occasion.stamp.run.clone(), ..last.stamp.clone().unwrap_or(occasion.stamp.clone()) };
            let seen = if last.goes_back() { last.seen } else { occasion.seen() };
            return Record { stamp: Some(stamp), seen, ..last.clone() };
        }

        let is_revert = !self.is_working() && last.ran_before(&given);
        let left = edit
            .fields
            .iter()
            .filter(|field| !self.is_working() || field.is_backward || field.new_token().is_in(&last.old));
        let failed = left.map(|field| field.old_token()).chain(self.given_up.iter().cloned());
        let earlier = match self.is_working() {
            true => last.old.iter().filter(|token| !token.is_in(&last.failed)).cloned().collect(),
            false => [&last.earlier[..], &last.old].concat(),
        };
        let originals = originals(last, edit, occasion.budget);
        let room = occasion.budget.saturating_sub(size(&originals));
        Record {
            stamp: Some(occasion.stamp.clone()),
            way: if is_revert { Way::Revert } else { Way::Forward },
            entry: edit.entry.clone(),
            old: edit.old_tokens(),
            earlier: newest(earlier),
            is_retry: given.iter().any(|token| token.is_in(&last.failed)) && (last.goes_back() || !last.is_retry),
            replaced: edit.recordable_undo().filter(|values| size(values) <= room).cloned(),
            originals,
            cleared: edit.cleared.clone(),
            seen: if is_revert { Seen::Unwatched } else { occasion.seen() },
            failed: last.failures_with(failed.collect(), &given),
            hold: last.hold.clone().filter(|hold| !all_in(&hold.change, &given)),
            new: given,
        }
    }
}

fn newest(mut tokens: Vec<Token>) -> Vec<Token> {
    tokens.split_off(tokens.len().saturating_sub(MOST_REMEMBERED))
}

fn size(values: &Values) -> usize {
    if values.is_empty() { 0 } else { json!(values).to_string().len() }
}

/// Those that the edit overwrites, as far as they fit, and the earlier ones of the fields that it changes again.
fn originals(last: &Record, edit: &Edit, budget: usize) -> Values {
    let mut originals = last.originals.clone();
    originals
        .retain(|field, _| edit.keeps_originals || edit.undo.as_ref().is_some_and(|undo| undo.contains_key(field)));
    for one in &edit.overwritten {
        originals.insert(one.field.clone(), one.value.clone());
        if size(&originals) > budget || edit.field(&one.path).is_some_and(|field| field.hides_old_value()) {
            originals.remove(&one.field);
        }
    }
    originals
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Difference;
    use crate::model::edit::Overwritten;

    fn edit(before: &str, after: &str) -> Edit {
        Edit::new([Difference::new(["image"], before, after)], Some([("image".into(), json!(before))].into()))
    }

    fn token(value: &str) -> Token {
        Token::new("image", &json!(value))
    }

    /// The record after a run for each move. `!` marks a value that it is unhealthy with.
    fn after(moves: &[(&str, &str)]) -> Record {
        let mut evidence = Evidence::default();
        for (run, (before, after)) in moves.iter().enumerate() {
            evidence.health = if before.ends_with('!') { Health::broken("down".into()) } else { Health::default() };
            evidence.record = evidence.record_edit(&edit(before.trim_end_matches('!'), after), &Occasion::example(run));
        }
        evidence.record
    }

    #[test]
    fn a_value_has_failed_once_it_is_left_unhealthy_or_taken_back_until_it_is_given_again() {
        for (moves, failed, way) in [
            (&[("a", "b"), ("b", "c")][..], &[][..], Way::Forward),
            (&[("a", "b"), ("b!", "c")], &["b"], Way::Forward),
            (&[("a", "b"), ("b", "a")], &["b"], Way::Forward),
            (&[("a", "b"), ("b!", "a")], &["b"], Way::Revert),
            (&[("a", "b"), ("b!", "a"), ("a", "c")], &["b"], Way::Forward),
            (&[("a", "b"), ("b!", "c"), ("c!", "d"), ("d!", "a")], &["b", "c", "d"], Way::Revert),
            (&[("a", "b"), ("b", "c"), ("c!", "a")], &["c"], Way::Revert),
            (&[("a", "b"), ("b!", "c"), ("c", "d"), ("d!", "b")], &["d"], Way::Forward),
            (&[("a", "b"), ("b!", "c"), ("c", "d"), ("d!", "a")], &["b", "d"], Way::Forward),
            (&[("a", "b"), ("b!", "c"), ("c", "d"), ("d", "b")], &[], Way::Forward),
        ] {
            let record = after(moves);
            assert_eq!(
                (record.failed, record.way),
                (failed.iter().map(|value| token(value)).collect(), way),
                "{moves:?}"
            );
        }
    }

    #[test]
    fn a_value_that_comes_back_after_its_revert_is_a_retry_and_the_next_revert_is_not() {
        let moves = [("a", "b"), ("b", "a"), ("a", "b"), ("b", "a")];
        assert_eq!([1, 2, 3, 4].map(|count| after(&moves[..count]).is_retry), [false, false, true, false]);
    }

    #[test]
    fn a_change_that_is_resumed_keeps_its_beginning() {
        let record = after(&[("a", "d"), ("a", "d"), ("b", "d")]);
        assert_eq!((record.time(), record.run()), (Some(Timestamp::UNIX_EPOCH), Some("2")));
        assert_eq!((record.old, record.replaced), (vec![token("a")], edit("a", "d").undo));
    }

    #[test]
    fn a_rollback_holds_the_change_and_is_not_rolled_back_itself() {
        let record = after(&[("a", "b")]).rolled_back(&Occasion::example(1));
        assert_eq!((&record.hold.as_ref().unwrap().change, &record.failed), (&vec![token("b")], &vec![token("b")]));
        assert_eq!(record.rolled_back(&Occasion::example(2)), record);

        let evidence = Evidence { record, ..Evidence::default() };
        assert!(evidence.record_edit(&edit("a", "c"), &Occasion::example(2)).hold.is_some());
        assert!(evidence.record_edit(&edit("a", "b"), &Occasion::example(2)).hold.is_none());
    }

    #[test]
    fn the_values_of_others_come_first_in_the_budget() {
        for (length, originals, has_undo) in [(1, 1, true), (20, 1, false), (40, 0, false)] {
            let old = "a".repeat(length);
            let overwritten = vec![Overwritten { path: "image".into(), field: "image".into(), value: json!(old) }];
            let record =
                Evidence::default().record_edit(&Edit { overwritten, ..edit(&old, "b") }, &Occasion::example(0));
            assert_eq!((record.originals.len(), record.replaced.is_some()), (originals, has_undo), "{length}");
        }
    }
}
