//! Says in words what an add-on's new marker means, where no value shows it.

use serde_json::{Value, json};

use super::configuration;
use super::fields::{ASSOCIATIONS, ROLE};
use super::wanted::Wanted;
use crate::model::Marker;
use crate::text::{list_some, redact};

/// Of each field that is dropped from the manifest and keeps its value.
pub fn dropped(before: &Marker, wanted: &Wanted) -> Vec<String> {
    let stays_at = |label: &str, value: Value| {
        let value = if value == redact::HIDDEN { redact::HIDDEN.to_owned() } else { value.to_string() };
        format!("{label} stays at {value}; `null` clears it")
    };
    let note = |field: &String| match field.as_str() {
        _ if before.record.originals.contains_key(field) => {
            Some(format!("{} goes back to what it was before the stack set it", label(field)?))
        }
        ROLE => Some(stays_at(&label(field)?, json!(wanted.role.wanted.as_ref()?))),
        ASSOCIATIONS if wanted.associations.changes() => None,
        ASSOCIATIONS => Some("podIdentityAssociations stays as it is; `null` clears it".to_owned()),
        leaf => {
            let value = configuration::shown_leaf(&wanted.document().ok()?, leaf, &wanted.hidden())?;
            Some(stays_at(&label(leaf)?, value))
        }
    };
    // A leaf that has become a map of declared leaves is not dropped.
    let is_still_owned = |field: &String| {
        let mut owned = wanted.marker.kept.iter().chain(&wanted.marker.fields);
        owned.any(|owned| owned == field || owned.starts_with(&format!("{field}/")))
    };
    before.kept.iter().filter(|field| !is_still_owned(field)).filter_map(note).collect()
}

/// For a change that has nothing else to show.
pub fn marker_only(before: &Marker, after: &Marker) -> Vec<String> {
    let mut notes = Vec::new();
    let taken: Vec<_> = after.kept.difference(&before.kept).filter_map(|field| label(field)).collect();
    if !taken.is_empty() {
        notes.push(format!("takes over {}, with no change of value", list_some(&taken)));
    }
    if before.needs != after.needs {
        let needs = Vec::from_iter(&after.needs);
        let needs = if needs.is_empty() { "no other add-on".to_owned() } else { list_some(&needs) };
        notes.push(format!("records that it depends on {needs}"));
    }
    if notes.is_empty() {
        notes.push(MARKER_ONLY.to_owned());
    }
    notes
}

/// What the manifest calls a field that the marker lists.
pub fn label(field: &str) -> Option<String> {
    match field {
        ROLE => Some("serviceAccountRoleArn".to_owned()),
        ASSOCIATIONS => Some("podIdentityAssociations".to_owned()),
        leaf => configuration::label(leaf),
    }
}

pub const MARKER_ONLY: &str = "only its ownership marker is brought up to date";
