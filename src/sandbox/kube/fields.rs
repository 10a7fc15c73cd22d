//! Server-side apply: which manager owns which field, kept in `managedFields`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::status;
use crate::sandbox::Reply;
use crate::sandbox::wire::{items, text};

/// The steps to a field as `fieldsV1` spells them: `f:NAME`, `k:KEY`, `v:VALUE`, and `.` for an item itself.
type Path = Vec<String>;

/// By manager and operation.
type Owners = BTreeMap<(String, String), BTreeSet<Path>>;

const ATOMIC_MAPS: &[&str] = &["nodeSelector", "selector", "roleRef", "fieldRef", "secretKeyRef"];

/// The step that names `item` in the list `field`, unless that list is replaced whole.
fn item_step(field: &str, item: &Value) -> Option<String> {
    let key = match field {
        "finalizers" => return Some(format!("v:{item}")),
        "containers" | "initContainers" | "volumes" | "env" | "imagePullSecrets" => "name",
        "volumeMounts" => "mountPath",
        "ownerReferences" => "uid",
        "ports" => {
            let key = if item["containerPort"].is_null() { "port" } else { "containerPort" };
            let protocol = item["protocol"].as_str().unwrap_or("TCP");
            return Some(format!("k:{}", json!({key: item.get(key)?, "protocol": protocol})));
        }
        _ => return None,
    };
    Some(format!("k:{}", json!({key: item.get(key)?})))
}

fn item_steps(field: &str, list: &Value) -> Option<Vec<String>> {
    let list = list.as_array().filter(|list| !list.is_empty())?;
    list.iter().map(|item| item_step(field, item)).collect()
}

fn is_granular_map(field: &str, value: &Value) -> bool {
    value.as_object().is_some_and(|fields| !fields.is_empty()) && !ATOMIC_MAPS.contains(&field)
}

/// Every field of `object` that a manager can own.
fn leaves(object: &Value) -> BTreeMap<Path, Value> {
    fn walk(field: &str, value: &Value, path: Path, found: &mut BTreeMap<Path, Value>) {
        let under = |step: String| [path.as_slice(), &[step]].concat();
        if is_granular_map(field, value) {
            for (name, child) in value.as_object().into_iter().flatten() {
                walk(name, child, under(format!("f:{name}")), found);
            }
        } else if let Some(steps) = item_steps(field, value) {
            for (step, item) in steps.into_iter().zip(items(value)) {
                let path = under(step);
                if item.is_object() {
                    found.insert([path.as_slice(), &[".".into()]].concat(), Value::Null);
                }
                walk("", item, path, found);
            }
        } else if !value.is_null() {
            found.insert(path, value.clone());
        }
    }
    let mut found = BTreeMap::new();
    walk("", object, Path::new(), &mut found);
    found.retain(|path, _| match path.as_slice() {
        [] => false,
        [top, field, ..] if top == "f:metadata" => {
            matches!(field.as_str(), "f:labels" | "f:annotations" | "f:finalizers" | "f:ownerReferences")
        }
        [top, ..] => !matches!(top.as_str(), "f:apiVersion" | "f:kind" | "f:status" | "f:metadata"),
    });
    found
}

fn read_owners(object: &Value) -> Owners {
    fn walk(tree: &Value, path: Path, found: &mut BTreeSet<Path>) {
        match tree.as_object().filter(|steps| !steps.is_empty()) {
            None => _ = found.insert(path),
            Some(steps) => {
                for (step, child) in steps {
                    walk(child, [path.as_slice(), std::slice::from_ref(step)].concat(), found);
                }
            }
        }
    }
    let mut owners = Owners::new();
    for entry in items(&object["metadata"]["managedFields"]) {
        let owner = (text(&entry["manager"]).to_owned(), text(&entry["operation"]).to_owned());
        walk(&entry["fieldsV1"], Path::new(), owners.entry(owner).or_default());
    }
    owners
}

fn write_owners(object: &mut Value, owners: Owners) {
    let entries = owners.into_iter().filter(|(_, paths)| !paths.is_empty()).map(|((manager, operation), paths)| {
        let mut tree = json!({});
        for path in paths {
            *path.iter().fold(&mut tree, |node, step| &mut node[step]) = json!({});
        }
        json!({
            "manager": manager, "operation": operation, "apiVersion": object["apiVersion"],
            "fieldsType": "FieldsV1", "fieldsV1": tree,
        })
    });
    object["metadata"]["managedFields"] = entries.collect();
}

/// Removes the field at `path`, and the maps and lists that this empties.
fn remove(field: &str, value: &mut Value, path: &[String]) {
    let [step, rest @ ..] = path else { return };
    if let (Some(name), Some(fields)) = (step.strip_prefix("f:"), value.as_object_mut()) {
        let Some(child) = fields.get_mut(name) else {
            return;
        };
        remove(name, child, rest);
        let is_empty = *child == json!({}) || *child == json!([]);
        if is_empty || rest.is_empty() && !is_granular_map(name, child) {
            fields.remove(name);
        }
    } else if let Some(list) = value.as_array_mut()
        && let Some(index) = list.iter().position(|item| item_step(field, item).as_ref() == Some(step))
    {
        if rest.is_empty() || rest == ["."] {
            list.remove(index);
        } else {
            remove("", &mut list[index], rest);
        }
    }
}

fn merge(field: &str, live: &mut Value, applied: &Value) {
    if !ATOMIC_MAPS.contains(&field)
        && let Some(fields) = applied.as_object()
    {
        if !live.is_object() {
            *live = Map::new().into();
        }
        for (name, child) in fields.iter().filter(|(_, child)| !child.is_null()) {
            merge(name, &mut live[name], child);
        }
    } else if let Some(steps) = item_steps(field, applied) {
        let mut others = items(live).to_vec();
        let mut merged = Vec::new();
        for (step, item) in steps.iter().zip(items(applied)) {
            let index = others.iter().position(|other| item_step(field, other).as_ref() == Some(step));
            let mut base = index.map_or(Value::Null, |index| others.remove(index));
            merge("", &mut base, item);
            merged.push(base);
        }
        *live = merged.into_iter().chain(others).collect();
    } else if *applied != json!([]) || item_steps(field, live).is_none() {
        live.clone_from(applied);
    }
}

/// `live` after `manager` has applied `applied` to it.
pub(super) fn apply(mut live: Value, applied: &Value, manager: &str, force: bool) -> Result<Value, Reply> {
    let (current, wanted) = (leaves(&live), leaves(applied));
    let mut owners = read_owners(&live);
    let me = (manager.to_owned(), "Apply".to_owned());
    let earlier = owners.remove(&me).unwrap_or_default();

    let mut conflicts = Vec::new();
    for ((other, _), paths) in &mut owners {
        paths.retain(|path| {
            let differs = wanted.get(path).zip(current.get(path)).is_some_and(|(new, old)| new != old);
            if differs {
                let field = path.iter().map(|step| format!(".{}", step.trim_start_matches("f:"))).collect::<String>();
                conflicts.push((format!("conflict with \"{other}\""), field));
            }
            !differs
        });
    }
    if !force && !conflicts.is_empty() {
        return Err(refuse(&conflicts));
    }

    for path in &earlier {
        if !wanted.contains_key(path) && !owners.values().any(|paths| paths.contains(path)) {
            remove("", &mut live, path);
        }
    }
    merge("", &mut live, applied);
    owners.insert(me, wanted.into_keys().collect());
    write_owners(&mut live, owners);
    Ok(live)
}

fn refuse(conflicts: &[(String, String)]) -> Reply {
    let listed: Vec<_> = conflicts.iter().map(|(message, field)| format!("{message}: {field}")).collect();
    let message = format!("Apply failed with {} conflicts: {}", conflicts.len(), listed.join(", "));
    let causes = conflicts.iter();
    let causes =
        causes.map(|(message, field)| json!({"reason": "FieldManagerConflict", "message": message, "field": field}));
    let mut body = status(409, "Conflict", &message);
    body["details"]["causes"] = causes.collect();
    Reply::json(409, body)
}

/// Gives `manager` the fields that differ between `old` and `new`.
pub(super) fn record_update(old: &Value, new: &mut Value, manager: &str) {
    let (before, after) = (leaves(old), leaves(new));
    // A request may set `managedFields` itself.
    let mut owners = read_owners(if new["metadata"]["managedFields"].is_array() { new } else { old });
    for paths in owners.values_mut() {
        paths.retain(|path| before.get(path) == after.get(path));
    }
    let changed = after.into_iter().filter(|(path, value)| before.get(path) != Some(value));
    owners.entry((manager.to_owned(), "Update".to_owned())).or_default().extend(changed.map(|(path, _)| path));
    write_owners(new, owners);
}
