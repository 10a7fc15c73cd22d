//! Plans one resource, under the rules that hold for all kinds.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::Result;

use super::{Kind, Session, Subject};
use crate::model::tags::TooMany;
use crate::model::{Action, Decision, Evidence, FieldEdit, Loss, Occasion, Outcome, Record, Values, Way};
use crate::text::list_some;

/// Starts the code of the loss of an edit that was made after the change that is rolled back.
pub const EDITED_SINCE: &str = "edited:";
const FORGETS_FAILURE: &str =
    "the record of what failed here goes with its marker, and then no longer keeps that from later waves";

impl<K: Kind> Subject<K> {
    /// The details are `None` when they could not be read.
    pub(super) async fn plan(
        &self,
        session: &Session,
        live: Option<&K::Live>,
        occasion: &Occasion,
    ) -> (Option<K::Details>, Result<Outcome<K::Write>>) {
        let subject = match self.with_originals(live) {
            Ok(subject) => subject,
            Err(error) => return (None, Err(error)),
        };
        match self.kind.inspect(session, &subject, live).await {
            Ok(details) => {
                let outcome = subject.decide(live, &details, occasion);
                (Some(details), outcome)
            }
            Err(error) => (None, Err(error)),
        }
    }

    fn with_originals(&self, live: Option<&K::Live>) -> Result<Cow<'_, Self>> {
        let originals = live.and_then(|live| K::claims(live).our_readable()).map(|marker| &marker.record.originals);
        let Some((spec, originals)) = self.spec.as_ref().zip(originals) else { return Ok(Cow::Borrowed(self)) };
        let dropped = originals.iter().filter(|(field, _)| K::falls_back(spec, field));
        let values: Values = dropped.map(|(field, value)| (field.clone(), value.clone())).collect();
        if values.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        Ok(Cow::Owned(Self { spec: Some(Arc::new(K::with_values(spec, &values)?)), ..self.clone() }))
    }

    pub(super) fn evidence(&self, live: Option<&K::Live>, details: Option<&K::Details>) -> Evidence {
        let Some(live) = live else { return Evidence::unknown("it does not exist") };
        let record = K::claims(live).our_readable().map(|marker| marker.record.clone()).unwrap_or_default();
        let mut given_up = if record.way == Way::Forward { record.new.clone() } else { Vec::new() };
        let running = K::runs(live);
        given_up.retain(|token| running.as_ref().is_some_and(|running| !token.may_be_among(running)));
        let running = running.unwrap_or_else(|| record.new.clone());
        Evidence { health: K::health(self, live, details), record, running, given_up, version: K::version(live) }
    }

    /// The record depends on the change, and the kind's writes depend on the record, so a change is planned twice.
    pub fn decide(
        &self,
        live: Option<&K::Live>,
        details: &K::Details,
        occasion: &Occasion,
    ) -> Result<Outcome<K::Write>> {
        let evidence = self.evidence(live, Some(details));
        let (mut outcome, mut written) = self.plan_with(&evidence.record, live, details)?;
        outcome.edit.entry =
            self.spec_digest.as_ref().filter(|_| outcome.proposal().is_some()).and_then(|entry| entry.short());
        let record = match outcome.action() {
            _ if self.is_undoing => evidence.record.rolled_back(occasion),
            Some(Action::Create | Action::Replace) => evidence.record_creation(&outcome.edit, occasion),
            _ => evidence.record_edit(&outcome.edit, occasion),
        };
        if record != evidence.record {
            (outcome, written) = self.plan_with(&record, live, details)?;
        }
        if written.stamp != record.stamp {
            outcome.warnings.push(
                "it has no room for the tags that would record this change, so no soak or rollback can go by it"
                    .to_owned(),
            );
        }
        outcome.goes_back =
            self.is_undoing || (record.goes_back() && !outcome.edit.is_empty() && !evidence.is_working());
        outcome.is_on_record = written.way == Way::Forward && written.replaced.is_some() && !outcome.edit.is_empty();
        outcome.is_way_out = record.is_way_out();
        if self.is_undoing {
            mark_edited_since(&mut outcome, &evidence);
        } else {
            mark_unrecorded(&mut outcome, &written);
        }
        if self.wave.is_some()
            && matches!(outcome.action(), Some(Action::Delete | Action::Release))
            && evidence.has_failed()
        {
            outcome.warnings.push(FORGETS_FAILURE.to_owned());
        }
        if outcome.action() == Some(Action::Release) {
            outcome.warnings.extend(left_overwritten(&evidence.record.originals));
        }
        if let Some((live, proposal)) = live.zip(outcome.proposal()) {
            self.check_protection(live, proposal)?;
            outcome.instance = K::instance(live).map(str::to_owned);
        }
        Ok(outcome)
    }

    /// The outcome, with as much of the record as the resource's tags have room for.
    fn plan_with(
        &self,
        record: &Record,
        live: Option<&K::Live>,
        details: &K::Details,
    ) -> Result<(Outcome<K::Write>, Record)> {
        let attempt = |record: Record| {
            let subject = Self { record, ..self.clone() };
            K::plan(&subject, live, details).map(|outcome| (outcome, subject.record))
        };
        let if_too_large =
            |error: anyhow::Error, smaller| if error.is::<TooMany>() { attempt(smaller) } else { Err(error) };
        attempt(record.clone())
            .or_else(|error| if_too_large(error, Record { replaced: None, originals: Values::new(), ..record.clone() }))
            .or_else(|error| if_too_large(error, Record::default()))
    }
}

/// Applying the earlier file cannot bring back a value of someone else's that is not on record.
fn mark_unrecorded<W>(outcome: &mut Outcome<W>, record: &Record) {
    let Decision::Change(proposal) = &mut outcome.decision else { return };
    for lost in outcome.edit.overwritten.iter().filter(|one| !record.originals.contains_key(&one.field)) {
        for difference in proposal.diff.iter_mut().filter(|one| one.path == lost.path && one.loss.is_none()) {
            let text = format!(
                "`{}`, which the stack did not set, is overwritten, and its old value is hidden or too large to record",
                lost.path
            );
            difference.loss = Some(Loss::new(format!("overwrite:{}", lost.field), text));
        }
    }
}

/// A rollback must not quietly erase what somebody has put in the place of the change, such as a fix by hand.
fn mark_edited_since<W>(outcome: &mut Outcome<W>, evidence: &Evidence) {
    let Decision::Change(proposal) = &mut outcome.decision else { return };
    // An unhealthy add-on whose version is neither the old nor the new one has stopped at a step on the way.
    let is_on_the_way = |field: &FieldEdit| field.is_backward && !evidence.is_working();
    let fields = outcome.edit.fields.iter().filter(|field| !evidence.given_up.is_empty() && !is_on_the_way(field));
    for path in fields.filter(|field| !field.old_token().is_in(&evidence.record.new)).map(|field| &field.shown.path) {
        for difference in proposal.diff.iter_mut().filter(|one| one.path == *path && one.loss.is_none()) {
            let text = format!("`{path}` has been edited since the change, and that edit is lost");
            difference.loss = Some(Loss::new(format!("{EDITED_SINCE}{path}"), text));
        }
    }
}

/// A release changes nothing but the marker, and the old values go with that.
fn left_overwritten(originals: &Values) -> Option<String> {
    let values: Vec<_> = originals.iter().map(|(field, value)| format!("{field} was {value}")).collect();
    let advice = "to put it back, first apply the entry without that field";
    (!values.is_empty())
        .then(|| format!("what the stack overwrote stays overwritten ({}); {advice}", list_some(&values)))
}
