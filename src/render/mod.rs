//! Views of plans and reports. Text from a file or an API is escaped here, for where it goes.

mod change;
pub mod description;
pub mod export;
mod general;
mod groups;
pub mod markdown;
mod messages;
pub mod progress;
pub mod report;
pub mod rollouts;
pub mod screen;
pub mod status;
pub mod table;
pub mod tags;
pub mod text;
pub mod yaml;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use crate::model::{Action, Change, Plan, PlanError, PlannedCheck, Sources};
use crate::text::{MOST_LISTED, counted};
pub use crate::text::{inert, json};

/// "a", "a, b", or "37 clusters: a, b, c, … (-v lists all)".
pub fn clusters(names: &[&str], list_all: bool) -> String {
    match names.len() {
        0..=3 => names.join(", "),
        count if list_all || count <= MOST_LISTED => format!("{count} clusters: {}", names.join(", ")),
        count => format!("{count} clusters: {}, … (-v lists all)", names[..3].join(", ")),
    }
}

/// Items with equal keys, in the order in which each key first comes.
pub fn fold<T, K: Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut positions = HashMap::new();
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(item);
    }
    groups
}

/// One change, and every cluster that gets the very same.
pub struct Folded<'a> {
    pub change: Cow<'a, Change>,
    pub by_wave: BTreeMap<Slot<'a>, Vec<&'a str>>,
}

/// When clusters get a change. Those of one wave differ in it where their groups or their windows do.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot<'a> {
    pub wave: u32,
    pub expected_at: Option<Timestamp>,
    pub group: Option<&'a str>,
}

pub fn minute(time: Timestamp) -> String {
    time.strftime("%F %R UTC").to_string()
}

impl Folded<'_> {
    pub fn clusters(&self) -> Vec<&str> {
        self.by_wave.values().flatten().copied().collect()
    }
}

/// With removals last, then by first wave and by resource.
pub fn fold_changes(plan: &Plan) -> Vec<Folded<'_>> {
    let general = general::changes(plan);
    let groups = fold(plan.changes.iter().zip(&general), |&(_, change)| {
        // Only what is shown counts, or the folding would tell which clusters share a hidden value.
        let shown: Vec<_> =
            change.diff.iter().map(|one| (&one.path, &one.before, &one.via, &one.after, &one.note)).collect();
        (change.address.resource(), change.action, shown, &change.losses, &change.notes)
    });
    let mut folded = Vec::new();
    for group in groups {
        let mut by_wave: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (change, _) in &group {
            let slot = Slot { wave: change.wave, expected_at: change.expected_at, group: change.group.as_deref() };
            by_wave.entry(slot).or_default().push(change.address.cluster());
        }
        let (first, in_general) = group[0];
        let change = if group.len() == 1 { Cow::Borrowed(first) } else { in_general.clone() };
        folded.push(Folded { change, by_wave });
    }
    folded.sort_by_cached_key(|Folded { change, .. }| {
        (matches!(change.action, Action::Delete | Action::Release), change.wave, change.address.resource().to_owned())
    });
    folded
}

/// What follows a closing line, so that part of a result is never taken for all of it.
pub fn incomplete(errors: &[PlanError]) -> String {
    match errors.len() {
        0 => String::new(),
        1 => " Incomplete: 1 error.".to_owned(),
        count => format!(" Incomplete: {count} errors."),
    }
}

/// "Read AWS account 1; tailnet t.", unless nothing outside Kubernetes was read.
pub fn sources(read: &Sources) -> Option<String> {
    let named = |noun: &str, names: &[String]| match names {
        [] => None,
        [name] => Some(format!("{noun} {name}")),
        names => Some(format!("{noun}s {}", names.join(", "))),
    };
    let places = [
        named("AWS account", &read.aws_accounts),
        named("Azure subscription", &read.azure_subscriptions),
        named("tailnet", read.tailnet.as_slice()),
    ];
    let places: Vec<_> = places.into_iter().flatten().collect();
    (!places.is_empty()).then(|| format!("Read {}.", places.join("; ")))
}

/// A line for each check that an apply would run.
pub fn checks(plan: &Plan, list_all: bool) -> Vec<String> {
    let line = |check: &PlannedCheck| {
        let names: Vec<_> = check.clusters.iter().map(String::as_str).collect();
        inert(&format!("check {} on {}: {}", check.name, clusters(&names, list_all), check.summary)).into_owned()
    };
    plan.checks.iter().map(line).collect()
}

/// The last line of a plan.
pub fn summary(plan: &Plan) -> String {
    let summary = &plan.summary;
    let kinds = summary.kinds.join(", ");
    let errors = incomplete(&plan.errors);
    if plan.errors.is_empty() && summary.kinds.is_empty() {
        return "No changes, since the manifest has a key for no kind of resource.".to_owned();
    }
    if plan.changes.is_empty() && plan.errors.is_empty() {
        return format!("No changes for {kinds}. {} in sync.", summary.in_sync);
    }
    if plan.changes.is_empty() && summary.kinds.is_empty() {
        return format!("No plan.{errors}");
    }
    let always = [Action::Create, Action::Update, Action::Delete];
    let sometimes = [Action::Replace, Action::Adopt, Action::Release, Action::Wait]
        .into_iter()
        .filter(|action| summary.count(*action) > 0);
    let count = |action: Action| {
        let rest = match action {
            Action::Wait => " for".to_owned(),
            Action::Adopt if summary.adopt_with_changes > 0 => {
                format!(" ({} with changes)", summary.adopt_with_changes)
            }
            _ => String::new(),
        };
        format!("{} to {}{rest}", summary.count(action), action.word())
    };
    let counts: Vec<_> = always.into_iter().chain(sometimes).map(count).collect();
    let losses = match summary.losses {
        0 => String::new(),
        count => format!(" {}.", counted(count, "loss", "losses")),
    };
    let waiting = plan.changes.iter().filter(|change| change.expected_at.is_some()).count();
    let not_due = if waiting == 0 { String::new() } else { format!(" {waiting} not due yet.") };
    format!("Plan for {kinds}: {}.{losses}{not_due} {} in sync.{errors}", counts.join(", "), summary.in_sync)
}
