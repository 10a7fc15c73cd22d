//! Cloud tags: the markers among them, the rules that a manifest gives for them, and the edit that
//! makes a resource follow those rules.

mod compliance;
mod holdings;
mod plan;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use compliance::{Compliance, ResourceTags, TagStatus, assess};
pub use plan::{TagPlan, Tagged};
pub use rules::{Dialect, Rule, Rules, faults};

use super::{Claims, Marker, Token};
use crate::text::redact;

const MARKER_PREFIX: &str = "trueup-";
/// In a record, a tag's name is this and then its key.
pub const TAG_FIELD: &str = "tags/";
pub const MOST_TAGS: usize = 50;
/// The most bytes of old values in a marker that is kept in tags. They then take four tags.
pub const RECORD_BUDGET: usize = 750;

pub type Tags = BTreeMap<String, String>;

/// The tags and the marker together are more than the cloud allows. The driver then tries a smaller record.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TooMany(pub String);

/// How a cloud compares tag keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keys {
    Exact,
    AnyCase,
}

impl Keys {
    pub fn same(self, a: &str, b: &str) -> bool {
        a == b || (self == Keys::AnyCase && a.to_lowercase() == b.to_lowercase())
    }

    /// The live spelling of a key, and its value.
    pub fn find<'a, V>(self, tags: &'a BTreeMap<String, V>, key: &str) -> Option<(&'a String, &'a V)> {
        tags.get_key_value(key).or_else(|| tags.iter().find(|(live, _)| self.same(live, key)))
    }

    pub fn value<'a, V>(self, tags: &'a BTreeMap<String, V>, key: &str) -> Option<&'a V> {
        self.find(tags, key).map(|(_, value)| value)
    }

    /// The stack and the part's number, if the key is a marker's.
    pub fn marker_part(self, key: &str) -> Option<(String, usize)> {
        let key = if self == Keys::AnyCase { key.to_lowercase() } else { key.to_owned() };
        let rest = key.strip_prefix(MARKER_PREFIX)?;
        let (stack, number) = match rest.split_once('.') {
            Some((stack, number)) => (stack, number.parse().ok().filter(|number| *number > 1)?),
            None => (rest, 1),
        };
        let is_stack_name = stack.starts_with(|c: char| c.is_ascii_lowercase())
            && stack.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        is_stack_name.then(|| (stack.to_owned(), number))
    }

    pub fn claims(self, tags: &Tags, stack: &str) -> Claims {
        let mut parts: BTreeMap<String, BTreeMap<usize, &str>> = BTreeMap::new();
        for (key, value) in tags {
            if let Some((owner, number)) = self.marker_part(key) {
                parts.entry(owner).or_default().insert(number, value);
            }
        }
        Claims::new(
            stack,
            parts.into_iter().map(|(owner, parts)| (owner, Marker::from_parts(|number| parts.get(&number).copied()))),
        )
    }
}

/// Each tag with its value, as a diff would name it.
pub fn tokens(tags: &Tags) -> impl Iterator<Item = Token> {
    tags.iter().map(|(key, value)| Token::new(&format!("tags.{key}"), &value.as_str().into()))
}

/// Why a manifest may not declare this key, in either cloud.
pub fn reserved_for_markers(key: &str) -> Option<String> {
    key.to_lowercase()
        .starts_with(MARKER_PREFIX)
        .then(|| format!("tag keys that start with `{MARKER_PREFIX}` hold ownership markers; rename `{key}`"))
}

/// A tag's value as a message may show it.
pub fn shown(key: &str, value: &str) -> String {
    match redact::at_path(&[key], &value.into()).as_str() {
        Some("") | None => "\"\"".to_owned(),
        Some(text) => text.to_owned(),
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TagEdit {
    pub set: Tags,
    pub remove: Vec<String>,
}

impl TagEdit {
    /// Sets what is declared and removes what was owned and is declared no longer.
    pub fn new(live: &Tags, declared: &Tags, owned: &BTreeSet<String>, keys: Keys) -> Self {
        let set = declared.iter().filter_map(|(key, value)| match keys.find(live, key) {
            Some((_, live_value)) if live_value == value => None,
            Some((spelling, _)) => Some((spelling.clone(), value.clone())),
            None => Some((key.clone(), value.clone())),
        });
        let dropped = owned.iter().filter(|key| keys.find(declared, key).is_none());
        Self { set: set.collect(), remove: dropped.filter_map(|key| Some(keys.find(live, key)?.0.clone())).collect() }
    }

    /// Makes the stack's marker tags say `marker`, or removes them.
    pub fn of_marker(live: &Tags, stack: &str, marker: Option<&Marker>, keys: Keys) -> Self {
        let key = |number| {
            if number == 1 { format!("{MARKER_PREFIX}{stack}") } else { format!("{MARKER_PREFIX}{stack}.{number}") }
        };
        let stored = |number| keys.value(live, &key(number)).map(String::as_str);
        // An earlier release's text stays for as long as it says the same.
        let parts = match marker {
            Some(marker) if Marker::from_parts(stored).as_ref() == Ok(marker) => {
                (1..=Marker::count_of_parts(stored(1))).filter_map(stored).map(str::to_owned).collect()
            }
            _ => marker.map(Marker::to_parts).unwrap_or_default(),
        };
        let wanted = (1..).map(key).zip(parts).collect();
        let present = live.keys().filter(|key| keys.marker_part(key).is_some_and(|(owner, _)| owner == stack));
        Self::new(live, &wanted, &present.cloned().collect(), keys)
    }

    pub fn is_empty(&self) -> bool {
        self.set.is_empty() && self.remove.is_empty()
    }

    pub fn applied_to(&self, live: &Tags) -> Tags {
        let mut tags = live.clone();
        tags.retain(|key, _| !self.remove.contains(key));
        tags.extend(self.set.clone());
        tags
    }
}
