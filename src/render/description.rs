//! One resource in full, for `describe`.

use jiff::Timestamp;
use serde_json::Value;

use super::inert;
use super::markdown::Comment;
use super::table::{paragraph, tidy};
use super::text::BOLD;
use crate::model::description::{CloudUpdate, Description, Event, Owner};

const INDENT: &str = "  ";
const UNDER: &str = "      ";
/// A comment is read in a browser, which has more room than a terminal.
const MARKDOWN_WIDTH: usize = 110;

pub fn text(description: &Description, width: usize) -> String {
    let mut out: String =
        paragraph(&headline(description), width, "").iter().map(|line| format!("{BOLD}{line}{BOLD:#}\n")).collect();
    for (title, lines) in sections(description, width) {
        out += &format!("\n{BOLD}{title}{BOLD:#}\n{}\n", lines.join("\n"));
    }
    out
}

pub fn markdown(description: &Description) -> String {
    let mut comment = Comment::new("describe", &headline(description));
    for (title, lines) in sections(description, MARKDOWN_WIDTH) {
        comment.section(&format!("**{title}**"), 0.5, &lines);
    }
    comment.finish()
}

fn headline(Description { address, status, .. }: &Description) -> String {
    match status.version.as_str() {
        "" => format!("{address} is {}", status.health),
        version => format!("{address} is {} at {version}", status.health),
    }
}

/// What is wrong comes first, and the settings, which may be long, last. Empty sections are left out.
fn sections(description: &Description, width: usize) -> Vec<(&'static str, Vec<String>)> {
    let Description { status, owners, particulars, .. } = description;
    let prose = |text: &String| paragraph(text, width, INDENT);
    let mut owners: Vec<_> = owners.iter().flat_map(|one| owner(one, width)).collect();
    if owners.is_empty() {
        owners.push(format!("{INDENT}no stack"));
    }
    let mut sections = vec![
        ("Health", status.details.iter().flat_map(prose).collect()),
        ("Last change", last_change(description).iter().flat_map(prose).collect()),
        ("Previous version", particulars.previous_version.iter().flat_map(prose).collect()),
        ("Recent updates", particulars.updates.iter().flat_map(|one| update(one, width)).collect()),
        ("Pod events", particulars.events.iter().flat_map(|one| event(one, width)).collect()),
        ("Owners", owners),
        ("Settings", settings(description)),
    ];
    sections.retain(|(_, lines): &(_, Vec<String>)| !lines.is_empty());
    sections
}

fn last_change(Description { address, status, last_change, .. }: &Description) -> Vec<String> {
    let Some(change) = last_change else { return Vec::new() };
    let commit = change.commit.as_ref().map(|commit| format!(", from commit {commit}")).unwrap_or_default();
    let what = if change.created { "Created" } else { "Changed" };
    let mut lines = vec![format!("{what} at {}{commit}", time(change.time))];
    let verb = if change.rolled_back_at.is_some() { "put back" } else { "replaced" };
    lines.extend(change.replaced.iter().flatten().map(|(field, value)| match value {
        Value::Null => format!("{verb} {field}: nothing"),
        value => format!("{verb} {field}: {value}"),
    }));
    lines.extend(change.rolled_back_at.map(|at| format!("Rolled back at {}, and held", time(Some(at)))));
    if change.can_roll_back && status.healthy == Some(false) {
        lines.push(format!("To go back, run: trueup rollback '*/{}'", address.resource()));
    } else if change.replaced.is_none() && !change.created {
        lines.push("What it replaced is not on record".to_owned());
    }
    lines
}

fn time(time: Option<Timestamp>) -> String {
    time.map_or_else(|| "-".to_owned(), |time| format!("{time:.0}"))
}

/// A line that says what happened, and others under it.
fn item<'a>(first: &str, rest: impl IntoIterator<Item = &'a String>, width: usize) -> Vec<String> {
    let rest = rest.into_iter().flat_map(|text| paragraph(text, width, UNDER));
    paragraph(first, width, INDENT).into_iter().chain(rest).collect()
}

fn update(update: &CloudUpdate, width: usize) -> Vec<String> {
    let first = format!("{}  {}  {}", time(update.time), update.status, update.version.as_deref().unwrap_or_default());
    item(&first, update.errors.iter().chain([&format!("id {}", update.id)]), width)
}

fn event(event: &Event, width: usize) -> Vec<String> {
    let times = if event.count > 1 { format!(" ({} times)", event.count) } else { String::new() };
    let first = format!("{}  {}  {}", time(event.time), event.level, event.object);
    item(&first, [&format!("{}: {}{times}", event.reason, event.message)], width)
}

fn owner(owner: &Owner, width: usize) -> Vec<String> {
    let terms = match (&owner.problem, owner.on_remove) {
        (None, Some(on_remove)) => {
            format!("{} it, onRemove is {}", if owner.adopted { "adopted" } else { "made" }, on_remove.word())
        }
        (problem, _) => problem.clone().unwrap_or_default(),
    };
    let lists = [("fields", &owner.fields), ("tags", &owner.tags), ("placements", &owner.placements)];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
    let lines: Vec<_> = lists.map(|(title, items)| format!("{title}: {}", items.join(", "))).collect();
    item(&format!("stack {}: {terms}", owner.stack), &lines, width)
}

/// As YAML, whose lines must not be wrapped.
fn settings(description: &Description) -> Vec<String> {
    let settings = &description.particulars.settings;
    if settings.is_empty() {
        return Vec::new();
    }
    let yaml = serde_yaml::to_string(settings).unwrap_or_default();
    yaml.lines().map(|line| tidy(&format!("{INDENT}{}", inert(line)))).collect()
}
