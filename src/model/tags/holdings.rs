//! Which tags a stack holds on a resource, and how it came by each, as its marker records that.

use std::collections::BTreeMap;

use super::Keys;
use crate::model::Marker;
use crate::model::marker::checksum;

#[derive(Clone, Debug, PartialEq)]
pub enum Holding {
    /// The stack set the tag, so it goes when it is dropped.
    Added,
    /// The tag was there before the stack took it, so it stays.
    Taken,
    /// A `default` set it to a value with this checksum. Anybody may replace that value, and the
    /// tag is then theirs.
    Filled(String),
}

impl Holding {
    pub fn filled_with(value: &str) -> Self {
        Self::Filled(checksum(value))
    }

    /// Whether a tag that now has this value is one that the stack added.
    pub fn added(&self, value: &str) -> bool {
        match self {
            Self::Added => true,
            Self::Taken => false,
            Self::Filled(sum) => *sum == checksum(value),
        }
    }

    /// Whether no other stack may set the tag.
    pub fn is_exclusive(&self) -> bool {
        matches!(self, Self::Added | Self::Taken)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holdings(pub BTreeMap<String, Holding>);

impl Holdings {
    pub fn of(marker: &Marker) -> Self {
        let owned = marker.tags.iter().map(|key| {
            let hold = if marker.kept_tags.contains(key) { Holding::Taken } else { Holding::Added };
            (key.clone(), hold)
        });
        let filled = marker.default_tags.iter().filter_map(|item| item.rsplit_once('/'));
        Self(owned.chain(filled.map(|(key, sum)| (key.to_owned(), Holding::Filled(sum.to_owned())))).collect())
    }

    pub fn get(&self, key: &str, keys: Keys) -> Option<&Holding> {
        keys.value(&self.0, key)
    }

    pub fn record_in(&self, marker: Marker) -> Marker {
        let keys_that = |test: fn(&Holding) -> bool| {
            self.0.iter().filter(|(_, hold)| test(hold)).map(|(key, _)| key.clone()).collect()
        };
        let filled = self.0.iter().filter_map(|(key, hold)| match hold {
            Holding::Filled(sum) => Some(format!("{key}/{sum}")),
            Holding::Added | Holding::Taken => None,
        });
        Marker {
            tags: keys_that(Holding::is_exclusive),
            kept_tags: keys_that(|hold| *hold == Holding::Taken),
            default_tags: filled.collect(),
            ..marker
        }
    }
}
