//! Manifest entries that are made from what is live.

use serde::Serialize;
use serde_yaml::{Mapping, Value};

/// Fields in the order in which they are added. Empty ones are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(transparent)]
pub struct Entry(pub Mapping);

impl Entry {
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        match serde_yaml::to_value(value).unwrap_or_default() {
            Value::Null => {}
            Value::Mapping(fields) if fields.is_empty() => {}
            Value::Sequence(items) if items.is_empty() => {}
            value => drop(self.0.insert(key.into(), value)),
        }
        self
    }

    pub fn name(&self) -> Option<&str> {
        self.0.get("name")?.as_str()
    }
}

/// What one kind has to export.
pub struct Exported {
    /// The kind's top-level key.
    pub key: &'static str,
    /// An entry carries the companions that it refers to as a list under this key.
    pub companion_key: Option<&'static str>,
    /// The names of the clusters that can hold the kind.
    pub holders: Vec<String>,
    /// Each cluster's name with one of its entries.
    pub entries: Vec<(String, Entry)>,
}
