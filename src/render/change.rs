//! One change of a plan: what it does, what it loses, and where and when it goes.

use std::time::Duration;

use anstyle::Style;
use serde_json::Value;
use textwrap::core::display_width;

use super::text::{BOLD, CYAN, DIM, GREEN, RED, YELLOW};
use super::{Folded, Slot, clusters, inert, minute, yaml};
use crate::model::{Action, Change, Difference, Plan};
use crate::text::counted;
use crate::text::redact::HIDDEN;

const INDENT: &str = "      ";
/// More names than this follow the diff, which they would push out of sight.
const MOST_NAMES_IN_HEADING: usize = 20;
/// A diff of more bytes than this comes after the clusters' names, since a comment may have to cut it.
const LONG_DIFF: usize = 2_000;
const MOST_WAVES_LISTED: usize = 6;

pub fn text(plan: &Plan, group: &Folded, list_all: bool) -> String {
    let (change, names) = (&*group.change, group.clusters());
    let mut lines = diff_lines(change);
    lines.extend(change.losses.iter().map(|loss| format!("{RED}{BOLD}! loss:{BOLD:#} {}", inert(loss))));
    lines.extend(change.notes.iter().map(|note| format!("{DIM}({}){DIM:#}", inert(note))));

    let mut place = clusters(&names, list_all);
    let mut place_lines = Vec::new();
    if plan.waves.len() > 1 || group.by_wave.keys().any(|slot| slot.expected_at.is_some()) {
        place_lines = wave_lines(plan, group, list_all);
        if names.len() > 1 {
            place = format!("{} clusters", names.len());
        }
    } else if list_all && names.len() > MOST_NAMES_IN_HEADING {
        place_lines.push(format!("on {}", inert(&names.join(", "))));
        place = format!("{} clusters", names.len());
    }
    let is_long = lines.iter().map(String::len).sum::<usize>() > LONG_DIFF;
    let lines = if is_long { [place_lines, lines] } else { [lines, place_lines] }.concat();
    let (sign, style) = sign(change);
    let resource = inert(change.address.resource());
    let heading = format!("  {style}{sign}{style:#} {BOLD}{resource}{BOLD:#} on {}\n", inert(&place));
    lines.iter().fold(heading, |text, line| text + INDENT + line + "\n")
}

fn sign(change: &Change) -> (&'static str, Style) {
    match change.action {
        Action::Create => ("+", GREEN),
        Action::Update => ("~", YELLOW),
        Action::Adopt if change.adopts_with_changes() => ("> adopt and change", YELLOW),
        Action::Adopt => ("> adopt", CYAN),
        Action::Replace => ("-/+ replace", RED),
        Action::Wait => (". wait for", CYAN),
        Action::Release => ("< release", CYAN),
        Action::Delete => ("- delete", RED),
    }
}

fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(display_width(text)) + 2)
}

fn diff_lines(change: &Change) -> Vec<String> {
    // A delete gains no value. One that it lists says how it is done, which its note has in words.
    let is_manner = |one: &Difference| change.action == Action::Delete && one.before.is_null() && one.note.is_some();
    let (manners, diff): (Vec<_>, Vec<_>) = change.diff.iter().partition(|difference| is_manner(difference));
    let labels: Vec<_> = diff.iter().map(|difference| label(difference, change)).collect();
    let width = labels.iter().map(|(_, label)| display_width(label)).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (difference, (style, label)) in diff.iter().zip(&labels) {
        let note =
            difference.note.as_ref().map(|note| format!("  {BOLD}({}){BOLD:#}", inert(note))).unwrap_or_default();
        if yaml::is_block(&difference.before) || yaml::is_block(&difference.after) {
            lines.push(format!("{style}{label}{style:#}{note}"));
            lines.extend(block_lines(&difference.before, &difference.after));
            continue;
        }
        let steps = [&difference.before].into_iter().chain(&difference.via).chain([&difference.after]);
        let values: Vec<_> =
            steps.filter(|value| !value.is_null()).map(|value| show(value, &difference.path)).collect();
        let said = values.join(" -> ") + &note;
        lines.push(format!("{style}{label}{style:#}{}{}", padding(label, width), said.trim_start()));
    }
    lines.extend(manners.iter().flat_map(|manner| &manner.note).map(|note| format!("({})", inert(note))));
    lines
}

/// The path behind its sign. A key that could pass for something else is quoted.
fn label(difference: &Difference, change: &Change) -> (Style, String) {
    // The noun of the address need not be said again, as in `tags.team` under `tags`.
    let within_noun = difference.path.strip_prefix(change.address.noun()).and_then(|rest| rest.strip_prefix('.'));
    let path = within_noun.unwrap_or(&difference.path);
    let is_plain = path.starts_with(char::is_alphanumeric) && !path.contains(char::is_whitespace);
    let path = if is_plain { path.to_owned() } else { Value::from(path).to_string() };
    let (style, sign) = match (&difference.before, &difference.after) {
        // A literal null comes or goes, and the note says which.
        (Value::Null, Value::Null) => (YELLOW, '~'),
        (Value::Null, _) => (GREEN, '+'),
        (_, Value::Null) => (RED, '-'),
        _ => (YELLOW, '~'),
    };
    (style, format!("{sign} {}", inert(&path)))
}

/// A user's own values are always quoted, since there `"true"` differs from `true`.
fn show(value: &Value, path: &str) -> String {
    let is_word =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-:/".contains(c));
    match value {
        Value::String(text) if text == HIDDEN || (is_word(text) && !path.contains('.')) => text.clone(),
        Value::String(_) => inert(&value.to_string()).into_owned(),
        _ => yaml::inline(value),
    }
}

/// Both values as YAML, with the lines that they share at the start and the end said once.
fn block_lines(before: &Value, after: &Value) -> Vec<String> {
    let lines_of = |value: &Value| if value.is_null() { Vec::new() } else { yaml::lines(value) };
    let (before, after) = (lines_of(before), lines_of(after));
    let head = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
    let tail = before[head..].iter().rev().zip(after[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    let runs = [
        (DIM, ' ', &before[..head]),
        (RED, '-', &before[head..before.len() - tail]),
        (GREEN, '+', &after[head..after.len() - tail]),
        (DIM, ' ', &after[after.len() - tail..]),
    ];
    let mut lines = Vec::new();
    for (style, sign, run) in runs {
        lines.extend(run.iter().map(|line| format!("  {style}{sign}   {line}{style:#}")));
    }
    lines
}

fn wave_lines(plan: &Plan, group: &Folded, list_all: bool) -> Vec<String> {
    let rows = group.by_wave.iter().map(|(slot, names)| (wave_label(plan, slot), clusters(names, list_all)));
    let mut rows: Vec<_> = rows.collect();
    if !list_all && rows.len() > MOST_WAVES_LISTED {
        let shown = MOST_WAVES_LISTED - 1;
        let rest: usize = group.by_wave.values().skip(shown).map(Vec::len).sum();
        let label = counted(rows.len() - shown, "more wave", "more waves");
        rows.truncate(shown);
        rows.push((label, format!("{rest} clusters (-v lists all)")));
    }
    let width = rows.iter().map(|(label, _)| display_width(label)).max().unwrap_or(0);
    rows.iter()
        .map(|(label, names)| format!("{CYAN}{label}{CYAN:#}{}{}", padding(label, width), inert(names)))
        .collect()
}

/// As in "wave 2 (staging), after a soak of 10m, from 2027-01-04 09:00 UTC".
fn wave_label(plan: &Plan, slot: &Slot) -> String {
    let mut label = format!("wave {}", slot.wave);
    label.extend(slot.group.map(|group| format!(" ({})", inert(group))));
    let soak = plan.waves.get(slot.wave.saturating_sub(1) as usize).map_or(0, |wave| wave.soak_seconds);
    if soak > 0 && slot.expected_at.is_some() {
        label += &format!(", after a soak of {}", humantime::format_duration(Duration::from_secs(soak)));
    }
    label.extend(slot.expected_at.map(|time| format!(", from {}", minute(time))));
    label
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_line_up_and_nested_ones_read_as_yaml() {
        let diff = vec![
            Difference::new(["version"], "v1", "v2"),
            Difference::new(["values", "replicas"], (), 3),
            Difference::new(["values", "affinity"], (), ()).noting("its null is removed"),
            Difference::new(["values", "zones"], json!(["a", "1"]), ()),
            Difference::new(["values", "tolerations"], (), json!([{"key": "gpu", "operator": "Exists"}])),
            Difference::new(["values", "corefile"], "a {\n  b\n}", "a {\n::c\n}"),
        ];
        let lines = diff_lines(&Change::example(Action::Update, diff)).join("\n");
        insta::assert_snapshot!(anstream::adapter::strip_str(&lines), @r#"
        ~ version             v1 -> v2
        + values.replicas     3
        ~ values.affinity     (its null is removed)
        - values.zones        [a, "1"]
        + values.tolerations
          +   - key: gpu
          +     operator: Exists
        ~ values.corefile
              | a {
          -   |   b
          +   | ::c
              | }
        "#);
    }
}
