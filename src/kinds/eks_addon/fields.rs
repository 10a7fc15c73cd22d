//! Which of an add-on's fields are the stack's, and which had a value before it took them.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;

use super::spec::Setting;
use crate::model::Marker;

pub const ROLE: &str = "role";
pub const ASSOCIATIONS: &str = "associations";

pub struct Owned<'a> {
    pub before: &'a Marker,
    pub fields: BTreeSet<String>,
    pub kept: BTreeSet<String>,
    pub hidden: BTreeSet<String>,
}

impl<'a> Owned<'a> {
    pub fn new(before: &'a Marker) -> Self {
        Self { before, fields: BTreeSet::new(), kept: BTreeSet::new(), hidden: BTreeSet::new() }
    }

    pub fn take(&mut self, field: String, has_value: bool) {
        let keeps_its_value = self.before.kept.contains(&field) || (has_value && !self.before.fields.contains(&field));
        if keeps_its_value {
            self.kept.insert(field);
        } else {
            self.fields.insert(field);
        }
    }

    /// The value that a whole field should have.
    pub fn settle<T: Clone + DeserializeOwned>(
        &mut self,
        field: &str,
        declared: &Setting<T>,
        live: Option<&T>,
    ) -> Option<T> {
        match declared {
            Setting::Set(value) => {
                self.take(field.to_owned(), live.is_some());
                Some(value.clone())
            }
            Setting::Unmentioned if !self.before.fields.contains(field) => {
                let original = self.before.record.originals.get(field).and_then(|value| T::deserialize(value).ok());
                original.or_else(|| live.cloned())
            }
            Setting::Unmentioned | Setting::Cleared => None,
        }
    }
}
