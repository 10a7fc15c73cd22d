//! The closing report of an apply: what was done, what failed, and what was not started.

use std::fmt::Write;

use serde_json::{Value, json};

use super::markdown::{self, Comment};
use super::text::{BOLD, RED, YELLOW};
use super::{clusters, fold, inert};
use crate::model::{Audit, Ending, Plan, PlanError, Report, State};

const STATES: [(State, &str); 5] = [
    (State::Done, "done"),
    (State::Failed, "failed"),
    (State::RolledBack, "rolled back"),
    (State::Running, "still running"),
    (State::NotStarted, "not started"),
];

fn summary(report: &Report) -> String {
    let count = |state| report.with(state).count();
    let title = match count(State::Done) == report.results.len() {
        _ if report.has_failed() => "Apply failed",
        true => "Apply complete",
        false => "Apply stopped",
    };
    let counts: Vec<_> = STATES
        .iter()
        .filter(|(state, _)| *state == State::Done || count(*state) > 0)
        .map(|(state, word)| format!("{} {word}", count(*state)))
        .collect();
    let next = report.next_due.as_ref().map(|(time, why)| format!(" The next step is due at {time:.0}: {why}."));
    format!("{title}: {}.{}", counts.join(", "), inert(&next.unwrap_or_default()))
}

/// One entry for each thing that happened, however many clusters it happened on.
fn entries<'a>(endings: impl Iterator<Item = &'a Ending>, list_all: bool) -> Vec<String> {
    let groups = fold(endings, |ending| (ending.address.resource(), ending.action, &ending.message, &ending.notes));
    let describe = |group: Vec<&'a Ending>| {
        let first = group[0];
        let names: Vec<_> = group.iter().map(|ending| ending.address.cluster()).collect();
        let subject = if group.len() == 1 {
            first.address.to_string()
        } else {
            format!("{} on {}", first.address.resource(), clusters(&names, list_all))
        };
        let message = first.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
        let notes: String = first.notes.iter().map(|note| format!("\n      ({})", inert(note))).collect();
        format!("  {} {}{notes}", first.action.word(), inert(&format!("{subject}{message}")))
    };
    groups.into_iter().map(describe).collect()
}

struct Section {
    title: &'static str,
    state: State,
    entries: Vec<String>,
}

/// Those that have entries.
fn sections(report: &Report, list_all: bool) -> Vec<Section> {
    let section = |(title, state, stays)| {
        let endings = report.with(state).filter(|ending| ending.stays == stays);
        Section { title, state, entries: entries(endings, list_all) }
    };
    let sections = [
        ("Done", State::Done, false),
        ("Done, and left in place", State::Done, true),
        ("Failed", State::Failed, false),
        ("Rolled back", State::RolledBack, false),
        ("Still running in the cloud", State::Running, false),
        ("Not started", State::NotStarted, false),
    ];
    sections.into_iter().map(section).filter(|section| !section.entries.is_empty()).collect()
}

/// Empty when nothing was begun.
pub fn text(report: &Report, list_all: bool) -> String {
    if report.results.is_empty() {
        return String::new();
    }
    let mut out = String::from("\n");
    for Section { title, state, entries } in sections(report, list_all) {
        let style = match state {
            State::Done => BOLD,
            State::Failed | State::RolledBack => RED.bold(),
            State::Running | State::NotStarted => YELLOW.bold(),
        };
        let _ = writeln!(out, "{style}{title}:{style:#}\n{}", entries.join("\n"));
    }
    out + &format!("{BOLD}{}{BOLD:#}\n", summary(report))
}

/// `refusals` say why the plan, or the rest of it, was not applied.
pub fn markdown(command: &str, plan: &Plan, report: &Report, refusals: &[PlanError]) -> String {
    let list_all = true;
    let outcome = match (report.results.is_empty(), refusals.is_empty()) {
        (true, true) => super::summary(plan),
        (true, false) => "Nothing was changed.".to_owned(),
        (false, _) => summary(report),
    };
    let mut comment = Comment::of_stack(command, &plan.stack, &outcome);
    comment.errors("The plan was not carried out in full.", refusals, list_all);
    for Section { title, state, entries } in sections(report, list_all).iter().rev() {
        match state {
            State::Done => comment.folded_section(title, 0.15, entries),
            _ => comment.section(&format!("**{title}**"), 0.15, entries),
        }
    }
    markdown::add_plan(&mut comment, plan);
    comment.finish()
}

/// The plan's JSON, with `results` and their counts.
pub fn json(plan: &Plan, report: &Report, refusals: &[PlanError], audit: Option<&Audit>) -> Value {
    let mut document = json!(plan);
    document["audit"] = json!(audit);
    document["errors"] = json!([&plan.errors[..], refusals].concat());
    let count = |state| report.with(state).count();
    document["results"] = json!(report.results);
    document["outcome"] = json!({
        "done": count(State::Done),
        "failed": count(State::Failed),
        "running": count(State::Running),
        "notStarted": count(State::NotStarted),
    });
    if count(State::RolledBack) > 0 {
        document["outcome"]["rolledBack"] = json!(count(State::RolledBack));
    }
    document["nextDue"] = json!(report.next_due.as_ref().map(|(time, _)| time));
    document
}
