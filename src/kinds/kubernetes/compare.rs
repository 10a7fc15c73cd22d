//! Works out what a server-side apply would change, from a GET and its `managedFields`.
//! A dry run would tell, but it needs the right to write, which a plan must do without.

use serde_json::Value;

use super::fields::{Fields, Identity};
use super::{OWNER_ANNOTATION, is_same_owner, quantity, sharing};
use crate::api::kube::object::{SECRET, items};
use crate::api::kube::{Id, Object};
use crate::model::Difference;

/// Lists merged by key in which the order has a meaning.
const ORDERED: [&str; 2] = ["env", "initContainers"];

/// One field that an apply sets or drops. It has no `Debug`, since it may hold a Secret's data.
pub struct FieldChange {
    /// Field names, with a list's item named by its key.
    pub path: Vec<String>,
    pub before: Value,
    pub after: Value,
}

#[derive(Default)]
pub struct Comparison {
    /// Empty when the object is in sync.
    pub changes: Vec<FieldChange>,
    /// The apply overwrites another manager's field: one of `changes`, or an equal value spelt otherwise.
    pub needs_force: bool,
    /// The `managedFields` to put in place first, without which a co-owner would keep what is dropped.
    pub owners: Option<Value>,
}

impl FieldChange {
    /// Whether one of the two paths leads through the other.
    pub fn overlaps(&self, other: &FieldChange) -> bool {
        self.path.iter().zip(&other.path).all(|(own, theirs)| own == theirs)
    }

    /// As a plan shows it, such as `Service/web.spec.type`, with a Secret's data hidden.
    pub fn difference(&self, id: &Id) -> Difference {
        let is_hidden = id.of == SECRET && self.path.first().is_some_and(|first| first != "metadata");
        let path = self.path.iter().map(String::as_str);
        let difference = if is_hidden {
            Difference::secret(path, &self.before, &self.after)
        } else {
            Difference::new(path, &self.before, &self.after)
        };
        Difference { path: format!("{}.{}", id.short(), difference.path), ..difference }
    }
}

/// What applying `wanted` as `manager` does to `live`. Server defaults and others' fields are no change.
pub fn compare(wanted: &Object, live: &Object, manager: &str) -> Comparison {
    let mut body = wanted.json.clone();
    // The items of a list reply do not repeat their type.
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|key, _| key != "apiVersion" && key != "kind");
    }
    let walk = |owners: &Value| {
        let mut walk = Walk::default();
        walk.map(&body, &live.json, &Fields::among(owners, manager));
        walk.found
    };
    let as_it_is = walk(&live["metadata"]["managedFields"]);
    let Some(owners) = sharing::without_earlier_writers(live, manager) else { return as_it_is };
    let unshared = walk(&owners);
    if unshared.changes.len() > as_it_is.changes.len() {
        Comparison { owners: Some(owners), ..unshared }
    } else {
        as_it_is
    }
}

#[derive(Default)]
struct Walk {
    path: Vec<String>,
    found: Comparison,
}

impl Walk {
    fn note(&mut self, before: &Value, after: &Value) {
        self.found.changes.push(FieldChange { path: self.path.clone(), before: before.clone(), after: after.clone() });
    }

    fn under(&mut self, step: String, visit: impl FnOnce(&mut Self)) {
        self.path.push(step);
        visit(self);
        self.path.pop();
    }

    fn value(&mut self, wanted: &Value, live: &Value, fields: &Fields) {
        match (wanted, fields.list_identity()) {
            (Value::Null, _) => self.dropped(live, fields),
            (Value::Object(_), _) if !fields.is_atomic() || live.is_null() => self.map(wanted, live, fields),
            (Value::Array(wanted), Some(identity)) => self.list(wanted, items(live), &identity, fields),
            // The server stores no zero value of most fields, but records that we sent it.
            _ if live.is_null() && (is_empty(wanted) || (fields.is_ours() && (*wanted == false || *wanted == 0))) => {}
            _ => {
                self.found.needs_force |= wanted != live && fields.involves_others();
                if !is_equivalent(wanted, live, &mut self.path) {
                    self.note(live, wanted);
                }
            }
        }
    }

    fn map(&mut self, wanted: &Value, live: &Value, fields: &Fields) {
        for (key, value) in wanted.as_object().into_iter().flatten() {
            self.under(key.clone(), |walk| walk.value(value, &live[key], &fields.field(key)));
        }
        for key in fields.our_field_names().into_iter().filter(|key| wanted.get(key).is_none()) {
            self.under(key.to_owned(), |walk| walk.dropped(&live[key], &fields.field(key)));
        }
    }

    fn list(&mut self, wanted: &[Value], live: &[Value], identity: &Identity, fields: &Fields) {
        let identities = |list: &[Value]| list.iter().map(|item| identity.of(item)).collect::<Vec<_>>();
        let (wanted_ids, live_ids) = (identities(wanted), identities(live));
        for (item, id) in wanted.iter().zip(&wanted_ids) {
            self.under(name_of(id), |walk| match live_ids.iter().position(|live_id| live_id == id) {
                Some(index) => walk.map(item, &live[index], &fields.item(id)),
                None => walk.note(&Value::Null, item),
            });
        }
        for (item, id) in live.iter().zip(&live_ids).filter(|(_, id)| !wanted_ids.contains(id)) {
            let owners = fields.item(id);
            if owners.is_ours() && !owners.is_held_by_others() {
                self.under(name_of(id), |walk| walk.note(item, &Value::Null));
            }
        }
        if self.path.last().is_some_and(|name| ORDERED.contains(&name.as_str())) {
            let order = |ids: &[Value], others: &[Value]| {
                ids.iter().filter(|id| others.contains(id)).map(name_of).collect::<Value>()
            };
            let (before, after) = (order(&live_ids, &wanted_ids), order(&wanted_ids, &live_ids));
            if before != after {
                self.under("(order)".to_owned(), |walk| walk.note(&before, &after));
            }
        }
    }

    /// A field that is no longer wanted goes, unless another manager shares it.
    fn dropped(&mut self, live: &Value, fields: &Fields) {
        if !fields.is_ours() || is_empty(live) {
            return;
        }
        match fields.list_identity() {
            Some(identity) => self.list(&[], items(live), &identity, fields),
            None if live.is_object() && !fields.is_atomic() => self.map(&Value::Null, live, fields),
            None if fields.involves_others() => {}
            None => self.note(live, &Value::Null),
        }
    }
}

fn name_of(identity: &Value) -> String {
    match identity {
        Value::Object(keys) => keys.values().map(name_of).collect::<Vec<_>>().join("/"),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

/// Compares a value that is replaced as a whole, so that anything extra in it is a change.
fn is_equivalent(wanted: &Value, live: &Value, path: &mut Vec<String>) -> bool {
    if path.last().is_some_and(|key| key == OWNER_ANNOTATION) {
        return wanted == live || wanted.as_str().zip(live.as_str()).is_some_and(|(a, b)| is_same_owner(a, b));
    }
    match (wanted, live) {
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key))).all(|key| {
                path.push(key.clone());
                let is_same = is_equivalent(&wanted[key], &live[key], path);
                path.pop();
                is_same
            })
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len()
                && ours.iter().zip(theirs).all(|(ours, theirs)| is_equivalent(ours, theirs, path))
        }
        (Value::Null, _) => is_empty(live) || path.last().is_some_and(|key| is_default(key, live)),
        (_, Value::Null) => is_empty(wanted) || *wanted == false,
        // The server stores 1.0 as 1.
        (Value::Number(ours), Value::Number(theirs)) if ours.is_f64() => ours.as_f64() == theirs.as_f64(),
        _ => {
            wanted == live
                || (holds_quantity(path)
                    && quantity::thousandths(wanted).is_some_and(|amount| Some(amount) == quantity::thousandths(live)))
        }
    }
}

/// What the server fills in inside values that are replaced as a whole.
fn is_default(key: &str, live: &Value) -> bool {
    match key {
        "apiVersion" => *live == "v1",
        "apiGroup" => *live == "rbac.authorization.k8s.io",
        "divisor" => *live == "0",
        "protocol" => *live == "TCP",
        "volumeMode" => *live == "Filesystem",
        _ => false,
    }
}

fn holds_quantity(path: &[String]) -> bool {
    match path {
        [.., last] if last == "sizeLimit" || last == "divisor" => true,
        [.., parent, _] => ["limits", "requests", "overhead"].contains(&parent.as_str()),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::kube::object::POD;

    /// The changes to a `spec`, as text, and whether they need force.
    fn changes(wanted: Value, live: Value, ours: Value, theirs: Value) -> (Vec<String>, bool) {
        let entry = |manager, operation, fields| json!({"manager": manager, "operation": operation, "fieldsV1": {"f:spec": fields}});
        let metadata = json!({"managedFields": [entry("us", "Apply", ours), entry("argocd", "Apply", theirs)]});
        let live = Object::new(POD.id("n", "p"), json!({"metadata": metadata, "spec": live}));
        let found = compare(&Object::new(POD.id("n", "p"), json!({"spec": wanted})), &live, "us");
        (
            found
                .changes
                .iter()
                .map(|change| format!("{} {} {}", change.path[1..].join("."), change.before, change.after))
                .collect(),
            found.needs_force,
        )
    }

    #[test]
    fn a_key_added_to_an_atomic_map_is_taken_back_by_force() {
        let found = changes(
            json!({"nodeSelector": {"a": "1"}}),
            json!({"nodeSelector": {"a": "1", "b": "2"}}),
            json!({}),
            json!({"f:nodeSelector": {}}),
        );
        assert_eq!(found, (vec![r#"nodeSelector {"a":"1","b":"2"} {"a":"1"}"#.to_owned()], true));
    }

    #[test]
    fn only_our_own_unshared_items_are_dropped() {
        let item = |name: &str| (format!(r#"k:{{"name":"{name}"}}"#), json!({".": {}, "f:name": {}}));
        let owning = |names: [&str; 2]| json!({"f:env": names.into_iter().map(item).collect::<Value>()});
        let live = json!({"env": [{"name": "OURS"}, {"name": "SHARED"}, {"name": "THEIRS"}]});
        let found = changes(json!({}), live, owning(["OURS", "SHARED"]), owning(["SHARED", "THEIRS"]));
        assert_eq!(found, (vec![r#"env.OURS {"name":"OURS"} null"#.to_owned()], false));
    }

    #[test]
    fn a_zero_that_the_server_omits_differs_from_one_that_was_removed() {
        let wanted = json!({"hostNetwork": false, "priority": 0});
        assert_eq!(changes(wanted, json!({}), json!({"f:hostNetwork": {}}), json!({})).0, ["priority null 0"]);
    }

    #[test]
    fn only_quantities_may_be_respelled() {
        let spec = |amount| json!({"limits": {"cpu": amount}, "value": amount});
        let ours = json!({"f:limits": {"f:cpu": {}}, "f:value": {}});
        assert_eq!(changes(spec("0.5"), spec("500m"), ours, json!({})).0, [r#"value "500m" "0.5""#]);
    }
}
