//! What a group takes from its live ProxyGroup, where the manifest leaves it out.
//!
//! When the manifest begins to set a field that somebody else had set, the ProxyGroup records the earlier value.
//! The field returns to that value once the manifest drops it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::objects::has_class;
use crate::api::kube::Object;
use crate::kinds::kubernetes::{is_applied_by_trueup, is_field_applied_by_trueup};
use crate::kinds::proxy_group::settings::Settings;

/// A stored format: a JSON map from each of [`FIELDS`] to the value that it had.
const DISPLACED_ANNOTATION: &str = "trueup/displaced";
const CLASS: &str = "proxyClass";
/// Paths that are the same in a ProxyGroup's spec, in [`Settings`] and in a plan.
const FIELDS: [&str; 7] =
    ["replicas", "tags", "tailnet", "hostnamePrefix", CLASS, "kubeAPIServer.mode", "kubeAPIServer.hostname"];

#[derive(Default)]
pub struct Inherited {
    displaced: BTreeMap<String, Value>,
    /// The live values that somebody else has set.
    of_others: BTreeMap<&'static str, Value>,
    /// The fields that trueup has applied.
    applied: BTreeSet<&'static str>,
}

fn value_at<'a>(spec: &'a Value, field: &str) -> &'a Value {
    field.split('.').fold(spec, |value, key| &value[key])
}

fn declares(settings: &Settings, field: &str) -> bool {
    if field == CLASS { has_class(settings) } else { !value_at(&json!(settings), field).is_null() }
}

impl Inherited {
    /// As the ProxyGroup has it now.
    pub fn recorded(live: Option<&Object>) -> Self {
        let Some(live) = live else { return Self::default() };
        let record = live.annotation(DISPLACED_ANNOTATION).and_then(|record| serde_json::from_str(record).ok());
        let mut inherited = Self { displaced: record.unwrap_or_default(), ..Self::default() };
        for field in FIELDS {
            let value = value_at(&live["spec"], field);
            if is_field_applied_by_trueup(live, ["spec"].into_iter().chain(field.split('.'))) {
                inherited.applied.insert(field);
            } else if !value.is_null() && *value != "" {
                inherited.of_others.insert(field, value.clone());
            }
        }
        inherited
    }

    /// As it is once the change from `earlier` to `wanted` is written. An edit to a field that was declared already
    /// is drift, and is not recorded.
    pub fn new(live: Option<&Object>, earlier: Option<&Settings>, wanted: &Settings) -> Self {
        let mut inherited = Self::recorded(live);
        let earlier = earlier.filter(|_| live.is_some_and(is_applied_by_trueup));
        for field in FIELDS {
            let was_declared =
                inherited.applied.contains(field) || earlier.is_some_and(|earlier| declares(earlier, field));
            if declares(wanted, field) && !was_declared {
                inherited.displaced.remove(field);
                inherited
                    .displaced
                    .extend(inherited.of_others.get(field).map(|value| (field.to_owned(), value.clone())));
            }
        }
        inherited
    }

    /// The fields that the manifest has dropped, each with the value that it returns to.
    pub fn restored(&self, settings: &Settings) -> Vec<(&'static str, &Value)> {
        let dropped = self.applied.iter().copied().filter(|field| !declares(settings, field));
        dropped.filter_map(|field| Some((field, self.displaced.get(field)?))).collect()
    }

    /// The settings to write: the declared ones, and those that are restored.
    pub fn fill(&self, settings: &Settings) -> Result<Settings> {
        let mut filled = json!(settings);
        for (field, value) in self.restored(settings) {
            *field.split('.').fold(&mut filled, |value, key| &mut value[key]) = value.clone();
        }
        Ok(serde_json::from_value(filled)?)
    }

    /// The cluster's own class that the group had, from which a class with only an image starts.
    pub fn class(&self) -> Option<&str> {
        self.displaced.get(CLASS)?.as_str()
    }

    /// The tags that the ProxyGroup has with these filled settings.
    pub fn tags(&self, settings: &Settings) -> Option<BTreeSet<String>> {
        settings.tags.clone().or_else(|| serde_json::from_value(self.of_others.get("tags")?.clone()).ok())
    }

    /// The tailnet that the ProxyGroup names with these filled settings.
    pub fn tailnet<'a>(&'a self, settings: &'a Settings) -> Option<&'a str> {
        settings.tailnet.as_deref().or_else(|| self.of_others.get("tailnet")?.as_str())
    }

    pub fn record_on(&self, group: Object) -> Object {
        if self.displaced.is_empty() {
            return group;
        }
        group.with_annotation(DISPLACED_ANNOTATION, &json!(self.displaced).to_string())
    }
}
