//! A set's change as a rollout records it, and the entry that undoes one.

use std::collections::BTreeMap;

use anyhow::Result;
use k8s_openapi::api::core::v1::Secret;
use serde_json::{Value, json};

use super::objects::VERSION_LABEL;
use super::observe::Site;
use super::parts::Part;
use super::spec::{Spec, Texts};
use super::{diff, export};
use crate::api::kube::Object;
use crate::kinds::kubernetes::{FieldChange, Fields, input, manager};
use crate::model::{Difference, Edit, Overwritten, Values, shown};

/// The keys of an entry that give the set's own labels and annotations, and those of what the controller makes.
const METADATA_KEYS: [&str; 3] = ["labels", "annotations", "resourceMeta"];
/// Among the values that undo a change: the old data of each Secret, by the Secret's name.
const SECRETS: &str = "/secrets";

/// A new set's values, under the paths by which an update would change them.
pub fn of_creation(set: &Object) -> Edit {
    let mut leaves = Vec::new();
    add_leaves(&mut Vec::new(), &set["spec"], &mut leaves);
    Edit::new(leaves, None)
}

fn add_leaves<'a>(path: &mut Vec<&'a str>, value: &'a Value, leaves: &mut Vec<Difference>) {
    let named = |item: &'a Value| Some((item["name"].as_str()?, item));
    let children: Option<Vec<_>> = match value {
        Value::Object(fields) => Some(fields.iter().map(|(key, inner)| (key.as_str(), inner)).collect()),
        Value::Array(items) => items.iter().map(named).collect(),
        _ => None,
    };
    // An update shows a new item of a list whole.
    if children.is_none() || value["name"].as_str() == path.last().copied() {
        leaves.push(Difference::new(path.iter().copied(), (), value));
    }
    for (key, child) in children.into_iter().flatten() {
        path.push(key);
        add_leaves(path, child, leaves);
        path.pop();
    }
}

/// `changes` are those to the set itself, and `secrets` is the data that its Secrets are to have.
pub fn of_update(
    site: &Site,
    live: &Object,
    stack: &str,
    changes: &[FieldChange],
    secrets: &BTreeMap<Part, Texts>,
) -> Edit {
    // The version label follows the controller, whatever the entry says.
    let is_setting =
        |change: &&FieldChange| !diff::of_set(change).routine && change.path != ["metadata", "labels", VERSION_LABEL];
    let changes: Vec<_> = changes.iter().filter(is_setting).collect();
    let mut fields: Vec<_> = changes.iter().map(|change| diff::of_set(change)).collect();

    let entry = export::values(site, live);
    let (mut undo, mut overwritten) = (Values::new(), Vec::new());
    for change in &changes {
        let key = export::key_of(&change.path[1]).filter(|_| change.path[0] == "spec");
        for key in key.map_or(METADATA_KEYS.to_vec(), |key| vec![key]) {
            undo.insert(format!("/{key}"), entry[key].clone());
        }
        overwritten.extend(key.and_then(|key| value_of_others(change, key, &entry, live, stack)));
    }
    // The old pod is written out in full, with whatever a mode had added to it.
    if undo.contains_key("/template") {
        undo.insert("/containerMode".to_owned(), Value::Null);
    }
    let undo_is_hidden = undo.iter().any(|(field, value)| shown::field(&[&field[1..]], value) != *value);

    for (part, wanted) in secrets {
        let Some((secret, old)) = site.part(*part).and_then(|secret| Some((secret, data_of(secret)?))) else {
            continue;
        };
        if old != *wanted {
            fields.push(Difference::secret([secret.id.name.as_str()], &old, wanted));
            undo.entry(SECRETS.to_owned()).or_default()[&secret.id.name] = json!(old);
        }
    }
    Edit { undo_is_hidden, overwritten, keeps_originals: true, ..Edit::new(fields, Some(undo)) }
}

fn data_of(secret: &Object) -> Option<Texts> {
    let data = secret.typed::<Secret>().ok()?.data?;
    data.into_iter().map(|(key, bytes)| Some((key, String::from_utf8(bytes.0).ok()?))).collect()
}

/// What the change overwrites, if another manager set that. An entry gives a list whole, so it is kept whole.
fn value_of_others(change: &FieldChange, key: &str, entry: &Value, live: &Object, stack: &str) -> Option<Overwritten> {
    let (mut owners, mut value) = (Fields::of(live, &manager(stack)), &live.json);
    for step in &change.path {
        (owners, value) = match value.as_array() {
            Some(items) => (owners.item(&json!({"name": step})), items.iter().find(|item| item["name"] == **step)?),
            None => (owners.field(step), value.get(step)?),
        };
    }
    if owners.is_ours() || change.after.is_null() {
        return None;
    }
    let (mut field, mut value) = (format!("/{key}"), &entry[key]);
    for step in &change.path[2..] {
        let Some(inner) = value.as_object().and_then(|fields| fields.get(step)) else { break };
        field = format!("{field}/{}", step.replace('~', "~0").replace('/', "~1"));
        value = inner;
    }
    Some(Overwritten { path: diff::of_set(change).path, field, value: value.clone() })
}

/// The fields are JSON Pointers into the entry.
pub fn with_values(spec: &Spec, values: &Values) -> Result<Spec> {
    let mut entry = spec.values.clone();
    for (field, value) in values.iter().filter(|(field, _)| *field != SECRETS) {
        let steps = field.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
        *steps.fold(&mut entry, |parent, step| &mut parent[step]) = value.clone();
    }
    let entry = input::without_nulls(entry);
    let old_secrets = values.get(SECRETS).cloned().map(serde_json::from_value).transpose()?;
    Ok(Spec {
        values: entry.clone(),
        old_secrets: old_secrets.unwrap_or_else(|| spec.old_secrets.clone()),
        ..serde_json::from_value(entry)?
    })
}
