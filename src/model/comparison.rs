//! How the resources of two clusters differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use crate::text::redact::HIDDEN;

/// One value of a live resource.
pub struct Setting {
    /// It is compared, and never printed.
    pub value: Value,
    pub shown: Value,
}

/// By path.
pub type Settings = BTreeMap<String, Setting>;

impl Setting {
    pub fn plain(value: Value) -> Self {
        Self { shown: value.clone(), value }
    }

    pub fn hidden(value: Value) -> Self {
        Self { value, shown: HIDDEN.into() }
    }
}

/// A list is one leaf, and so is a map that is hidden whole.
pub fn add_leaves(settings: &mut Settings, path: &str, value: &Value, shown: &Value) {
    match (value, shown) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().for_each(|(key, inner)| add_leaves(settings, &format!("{path}.{key}"), inner, &shown[key]));
        }
        _ => drop(settings.insert(path.to_owned(), Setting { value: value.clone(), shown: shown.clone() })),
    }
}

/// It is documented JSON. Null stands for absent.
#[derive(Debug, PartialEq, Serialize)]
pub struct Mismatch {
    /// An address without its cluster.
    pub resource: String,
    /// `None` for a resource that only one cluster has. Its value is then its version.
    pub path: Option<String>,
    pub values: [Value; 2],
}

/// Each side has its resources' settings. `are_alike` says whether two values mean the same on their clusters.
pub fn mismatches(
    sides: [&BTreeMap<String, Settings>; 2],
    are_alike: impl Fn(&Value, &Value) -> bool,
) -> Vec<Mismatch> {
    let mut found = Vec::new();
    for resource in BTreeSet::from_iter(sides.into_iter().flat_map(BTreeMap::keys)) {
        let both = sides.map(|side| side.get(resource));
        let [Some(first), Some(second)] = both else {
            let version = |settings: &Settings| settings.get("version").map_or("present".into(), |v| v.shown.clone());
            let values = both.map(|settings| settings.map(version).unwrap_or_default());
            found.push(Mismatch { resource: resource.clone(), path: None, values });
            continue;
        };
        for path in BTreeSet::from_iter(first.keys().chain(second.keys())) {
            let pair = [first.get(path), second.get(path)];
            let [one, other] = pair.map(|setting| setting.map_or(&Value::Null, |setting| &setting.value));
            if one == other || are_alike(one, other) {
                continue;
            }
            // What is a secret on one cluster is one on the other too, even where no marker says so there.
            let is_secret = pair.iter().flatten().any(|setting| setting.shown != setting.value);
            let show = |setting: &Setting| if is_secret { HIDDEN.into() } else { setting.shown.clone() };
            let values = pair.map(|setting| setting.map(show).unwrap_or_default());
            found.push(Mismatch { resource: resource.clone(), path: Some(path.clone()), values });
        }
    }
    found
}
