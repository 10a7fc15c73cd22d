//! What a plan shows of a set's objects. Each difference is given the true values, and hides them itself.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::objects::{self, VERSION_LABEL};
use super::parts::Part;
use super::spec::Texts;
use crate::api::kube::object::SECRET;
use crate::api::kube::{Id, Object};
use crate::kind::environment::FROM_ENV;
use crate::kinds::kubernetes::{FieldChange, whole};
use crate::model::Difference;
use crate::text::redact::HIDDEN;

/// The finalizers, labels and annotations that every set has. `component` is the object's, if the chart gives it one.
fn is_housekeeping(change: &FieldChange, component: Option<&str>) -> bool {
    match change.path.as_slice() {
        [first, section, key] => first == "metadata" && objects::is_reserved(section, key, component),
        [first, list] => first == "metadata" && list == "finalizers",
        [.., key] => key == objects::CREDENTIAL_REVISION,
        [] => false,
    }
}

/// Two hidden values look alike, so the plan says that they are not.
fn saying_changed(difference: Difference) -> Difference {
    if difference.before == difference.after { difference.noting("changed") } else { difference }
}

/// Named as in the entry, with no object in front.
pub fn of_set(change: &FieldChange) -> Difference {
    if change.path == ["metadata", "labels", VERSION_LABEL] {
        return Difference::new(["version"], &change.before, &change.after).noting("the controller's");
    }
    let difference = Difference::new(change.path[1..].iter().map(String::as_str), &change.before, &change.after);
    Difference { routine: is_housekeeping(change, Some(objects::SET_COMPONENT)), ..saying_changed(difference) }
}

/// `None` for a label or annotation that changes on the set as well, since the plan shows it once, for the set.
/// The set is written after its parts, so that line stays in the plan until every part has the change too.
pub fn of_part(change: &FieldChange, part: Part, id: &Id, of_set: &[FieldChange]) -> Option<Difference> {
    if of_set.iter().any(|other| other.path == change.path && other.after == change.after) {
        return None;
    }
    Some(Difference { routine: is_housekeeping(change, part.component()), ..saying_changed(change.difference(id)) })
}

/// A part that goes. The approval to delete a Secret is for the values that it held when it was planned.
pub fn of_surplus(part: &Object) -> Difference {
    let mut difference = whole(&part.id, "no longer needed", ());
    if part.id.of == SECRET {
        difference.concealed = Difference::secret([], &part["data"], ()).concealed;
    }
    difference.removing_part(format!("object:{}", part.id.short()), format!("{} is deleted", part.id.short()))
}

/// A new set, as it is declared.
pub fn of_entry(values: &Value, version: &str, environment: &Texts) -> Vec<Difference> {
    let mut shown = values.clone();
    if let Some(fields) = shown.as_object_mut() {
        fields.retain(|key, _| key != "name" && key != "onRemove");
    }
    shown["version"] = json!(version);
    let mut diff = Vec::new();
    walk(&mut Vec::new(), &Value::Null, &shown, environment, &mut diff);
    diff
}

/// Everything in which a successor's spec differs, whoever wrote the old one's.
pub fn of_successor(old: &Object, new: &Object) -> Vec<Difference> {
    let mut before = objects::spec_without_credential_revision(old);
    if let Some(fields) = before.as_object_mut() {
        fields.retain(|key, value| key != "runnerScaleSetName" || *value != *old.id.name);
    }
    let mut diff = Vec::new();
    walk(&mut Vec::new(), &before, &objects::spec_without_credential_revision(new), &Texts::new(), &mut diff);
    diff
}

fn walk(path: &mut Vec<String>, before: &Value, after: &Value, environment: &Texts, diff: &mut Vec<Difference>) {
    let is_branch = |value: &Value| value.is_null() || value.is_object();
    if before == after || (before.is_null() && *after == json!([])) {
        return;
    }
    if let Some(variable) = after[FROM_ENV].as_str() {
        let value = environment.get(variable).map_or(HIDDEN, String::as_str);
        diff.push(Difference::secret(path.iter().map(String::as_str), (), value).noting("from the environment"));
    } else if is_branch(before) && is_branch(after) {
        let keys: BTreeSet<_> =
            [before, after].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
        for key in keys {
            path.push(key.clone());
            walk(path, &before[key], &after[key], environment, diff);
            path.pop();
        }
    } else {
        diff.push(saying_changed(Difference::new(path.iter().map(String::as_str), before, after)));
    }
}
