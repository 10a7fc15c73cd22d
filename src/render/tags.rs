//! The report of `trueup tags`: clusters and pools by tag keys.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Serialize;

use super::inert;
use super::markdown::{self, Comment};
use super::table::Table;
use crate::model::tags::{Compliance, ResourceTags, TagStatus};

/// A fleet whose clusters have keys of their own would otherwise make a table of mostly empty cells.
const MOST_COLUMNS: usize = 20;

pub struct TagReport {
    pub resources: Vec<ResourceTags>,
    /// Those that a rule names come first. Each has one spelling, whatever the resources have.
    pub keys: Vec<String>,
}

#[derive(Serialize)]
pub struct Summary {
    resources: usize,
    /// Those that a rule reaches.
    checked: usize,
    compliant: usize,
    /// Rounded down, so that 100 means all.
    percent: Option<usize>,
}

impl Summary {
    pub fn has_breach(&self) -> bool {
        self.compliant < self.checked
    }

    pub fn sentence(&self) -> String {
        let Self { resources, checked, compliant, percent } = self;
        match (percent, resources - checked) {
            (None, 0) => "No AKS cluster was found.".to_owned(),
            (None, _) => format!("Clusters and pools: {resources}. No rule reaches them."),
            (Some(percent), 0) => format!("{compliant} of {checked} comply ({percent}%)."),
            (Some(percent), rest) => {
                format!("{compliant} of {checked} comply ({percent}%). No rule reaches {rest} more.")
            }
        }
    }
}

impl TagReport {
    pub fn new(mut resources: Vec<ResourceTags>) -> Self {
        let mut seen: Vec<_> = resources.iter().flat_map(|resource| &resource.tags).collect();
        seen.sort_by_cached_key(|(key, tag)| (tag.status.is_none(), key.to_lowercase()));
        let mut spellings: BTreeMap<String, String> = BTreeMap::new();
        let mut keys = Vec::new();
        for (key, _) in seen {
            spellings.entry(key.to_lowercase()).or_insert_with(|| {
                keys.push(key.clone());
                key.clone()
            });
        }
        for resource in &mut resources {
            let tags = std::mem::take(&mut resource.tags).into_iter();
            resource.tags = tags.map(|(key, tag)| (spellings[&key.to_lowercase()].clone(), tag)).collect();
        }
        Self { resources, keys }
    }

    pub fn summary(&self) -> Summary {
        let count = |test: fn(&ResourceTags) -> bool| self.resources.iter().filter(|resource| test(resource)).count();
        let checked = count(|resource| resource.complies.is_some());
        let compliant = count(|resource| resource.complies == Some(true));
        Summary { resources: self.resources.len(), checked, compliant, percent: (compliant * 100).checked_div(checked) }
    }

    pub fn text(&self, closing: &str) -> String {
        let table = if self.resources.is_empty() { String::new() } else { self.table(str::to_owned).text() + "\n" };
        format!("{table}{closing}\n")
    }

    pub fn markdown(&self, closing: &str) -> String {
        let mut comment = Comment::new("tags", closing);
        if !self.resources.is_empty() {
            comment.table(&self.table(markdown::escape).markdown());
        }
        comment.finish()
    }

    /// The keys that get a column in a table: those that the most resources have or need, in their usual order.
    fn columns(&self) -> Vec<&str> {
        let mut weights: HashMap<&str, (usize, usize)> = HashMap::new();
        for (key, tag) in self.resources.iter().flat_map(|resource| &resource.tags) {
            let (ruled, present) = weights.entry(key).or_default();
            *ruled += usize::from(tag.status.is_some());
            *present += 1;
        }
        let mut ranked: Vec<_> = self.keys.iter().map(String::as_str).enumerate().collect();
        ranked.sort_by_key(|(_, key)| Reverse(weights[key]));
        ranked.truncate(MOST_COLUMNS);
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, key)| key).collect()
    }

    /// A table escapes its cells, and leaves its titles to `escape`.
    fn table(&self, escape: fn(&str) -> String) -> Table<String> {
        let columns = self.columns();
        let row = |resource: &ResourceTags| {
            let complies = Some(verdict(resource)).filter(|word| !word.is_empty()).unwrap_or("-");
            let mut cells = vec![vec![resource.address.to_string()], vec![complies.to_owned()]];
            cells.extend(columns.iter().map(|key| vec![cell(resource.tags.get(*key))]));
            let others = resource.tags.iter().filter(|(key, _)| !columns.contains(&key.as_str()));
            let others = others.map(|(key, tag)| format!("{key}: {}", cell(Some(tag))));
            // That a tag is missing is plain from its cell.
            let wrong = resource.tags.values().filter(|tag| tag.status == Some(Compliance::Wrong));
            cells.push(others.chain(wrong.filter_map(|tag| tag.problem.clone())).collect());
            cells
        };
        let keys = columns.iter().copied();
        Table {
            header: ["ADDRESS", "COMPLIES"].into_iter().chain(keys).chain(["DETAILS"]).map(escape).collect(),
            rows: self.resources.iter().map(row).collect(),
        }
    }

    /// A tag's column holds only its value, so that a spreadsheet can group by it.
    pub fn csv(&self) -> Result<String> {
        let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
        let fixed =
            ["address", "subscription", "resourceGroup", "complies", "missing", "wrong", "owned", "cluster", "pool"];
        // A reader that goes by the header would lose one of two columns with the same name.
        let is_taken = |key: &str| fixed.iter().any(|name| name.eq_ignore_ascii_case(key));
        let of_tags = self.keys.iter().map(|key| if is_taken(key) { format!("tags/{key}") } else { as_text(key) });
        writer.write_record(fixed.into_iter().map(as_text).chain(of_tags))?;
        for resource in &self.resources {
            let keys_that = |test: fn(&TagStatus) -> bool| {
                let keys = resource.tags.iter().filter(|(_, tag)| test(tag));
                as_text(&keys.map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(", "))
            };
            let mut record = vec![
                as_text(resource.address.as_str()),
                inert(&resource.subscription).into_owned(),
                as_text(&resource.resource_group),
                verdict(resource).to_owned(),
                keys_that(|tag| tag.status == Some(Compliance::Missing)),
                keys_that(|tag| tag.status == Some(Compliance::Wrong)),
                keys_that(|tag| tag.owner.is_some()),
                as_text(&resource.cluster),
                as_text(resource.pool.as_deref().unwrap_or_default()),
            ];
            let value = |key: &String| resource.tags.get(key)?.value.as_deref();
            record.extend(self.keys.iter().map(|key| value(key).map(as_text).unwrap_or_default()));
            writer.write_record(record)?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}

fn verdict(resource: &ResourceTags) -> &'static str {
    match resource.complies {
        Some(true) => "yes",
        Some(false) => "no",
        None => "",
    }
}

fn cell(tag: Option<&TagStatus>) -> String {
    let Some(tag) = tag else { return "-".to_owned() };
    let value = match tag.value.as_deref() {
        None if tag.status == Some(Compliance::Missing) => return "(missing)".to_owned(),
        None => return "-".to_owned(),
        Some(value @ ("" | "-")) => format!("\"{value}\""),
        Some(value) => value.to_owned(),
    };
    match (tag.status == Some(Compliance::Wrong), tag.owner.is_some()) {
        (true, true) => format!("{value} (wrong, owned)"),
        (true, false) => format!("{value} (wrong)"),
        (false, true) => format!("{value} (owned)"),
        (false, false) => value,
    }
}

/// A spreadsheet runs `=…` as a formula, and makes numbers, dates and truth values of `0042`, `Mar-1` and
/// `true`, in quotes or not. A leading apostrophe is its own sign for text.
fn as_text(text: &str) -> String {
    static CONVERTED: LazyLock<Regex> = LazyLock::new(|| {
        let month = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/., ]*[0-9]";
        Regex::new(&format!(r"(?i)^(\P{{L}}|(true|false)\s*$|{month})")).expect("the pattern is fixed")
    });
    let sign = if CONVERTED.is_match(text) { "'" } else { "" };
    format!("{sign}{}", inert(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_twenty_keys_the_rarer_ones_go_under_details() {
        let resource = |number: usize| {
            let tag = TagStatus { value: Some("x".into()), ..TagStatus::default() };
            ResourceTags {
                address: crate::model::Address::new(&format!("c{number}"), "tags", None),
                subscription: String::new(),
                resource_group: String::new(),
                cluster: String::new(),
                pool: None,
                complies: None,
                tags: [(format!("own-{number:02}"), tag.clone()), ("team".to_owned(), tag)].into(),
            }
        };
        let table = TagReport::new((0..30).map(resource).collect()).table(str::to_owned);
        assert_eq!(table.header[20..], ["own-18", "team", "DETAILS"]);
        assert_eq!(table.rows[29].last().unwrap(), &["own-29: x"]);
        assert!(table.rows[0].last().unwrap().is_empty());
    }

    #[test]
    fn only_what_a_spreadsheet_would_convert_gets_an_apostrophe() {
        for text in ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "0042", "1.10", "2026-01-02", "Mar-1", "TRUE", "'a", "＝1"]
        {
            assert_eq!(as_text(text), format!("'{text}"));
        }
        for text in ["", "core", "marketing", "trueup", "a=1", "Übung"] {
            assert_eq!(as_text(text), text);
        }
        assert_eq!(as_text("\t=1\n::error::x"), r"'\t=1\n::error::x");
    }
}
