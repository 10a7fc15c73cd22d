//! What `describe` says of one resource. It is documented JSON, and holds no secret.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Address, OnRemove, Record, Status, Values, Way};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    pub address: Address,
    /// The kind's top-level key.
    pub kind: &'static str,
    #[serde(flatten)]
    pub status: Status,
    pub owners: Vec<Owner>,
    pub last_change: Option<LastChange>,
    #[serde(flatten)]
    pub particulars: Particulars,
}

/// The newest change that a stack has on record.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LastChange {
    pub time: Option<Timestamp>,
    pub commit: Option<String>,
    pub created: bool,
    /// By field. `None` where that is not on record.
    pub replaced: Option<Map<String, Value>>,
    pub rolled_back_at: Option<Timestamp>,
    pub can_roll_back: bool,
}

impl LastChange {
    /// `label` gives what the manifest calls a field of the record.
    pub fn of(record: &Record, label: impl Fn(&str) -> String) -> Option<Self> {
        let labelled = |values: &Values| values.iter().map(|(field, value)| (label(field), value.clone())).collect();
        (record.stamp.is_some() || record.replaced.is_some()).then(|| Self {
            time: record.time(),
            commit: record.stamp.as_ref().and_then(|stamp| stamp.commit.clone()),
            created: record.way == Way::Creation,
            replaced: record.replaced.as_ref().map(labelled),
            rolled_back_at: record.hold.as_ref().filter(|_| record.way == Way::Rollback).map(|hold| hold.since),
            can_roll_back: record.way == Way::Forward && record.replaced.is_some(),
        })
    }
}

/// The part of a description that only the kind knows.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Particulars {
    /// As they are live, under the manifest's keys.
    pub settings: Map<String, Value>,
    pub previous_version: Option<String>,
    /// The newest first.
    pub updates: Vec<CloudUpdate>,
    /// The newest first.
    pub events: Vec<Event>,
    /// What could not be read. The rest is still worth showing.
    #[serde(skip)]
    pub gaps: Vec<String>,
}

impl Particulars {
    /// With the fields of the map `settings` that have a value.
    pub fn of(settings: Value) -> Self {
        let Value::Object(mut settings) = settings else { return Self::default() };
        settings.retain(|_, value| match value {
            Value::Null => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => true,
        });
        Self { settings, ..Self::default() }
    }
}

/// What one stack's marker says.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    pub stack: String,
    /// `None` when the marker cannot be read; `problem` then says why.
    pub on_remove: Option<OnRemove>,
    pub adopted: bool,
    pub tags: Vec<String>,
    pub fields: Vec<String>,
    pub placements: Vec<String>,
    pub problem: Option<String>,
}

/// An update that the cloud has on record, whoever asked for it.
#[derive(Serialize)]
pub struct CloudUpdate {
    pub id: String,
    pub time: Option<Timestamp>,
    pub status: String,
    pub version: Option<String>,
    pub errors: Vec<String>,
}

/// A Kubernetes event about a pod, or about what makes pods.
#[derive(Serialize)]
pub struct Event {
    pub time: Option<Timestamp>,
    /// As kubectl takes it, such as `Pod/web-0`.
    pub object: String,
    /// `Normal` or `Warning`.
    #[serde(rename = "type")]
    pub level: String,
    pub reason: String,
    pub message: String,
    pub count: u64,
}
