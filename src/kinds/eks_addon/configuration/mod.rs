//! `configurationValues`: owned leaf by leaf, and merged over the live document.

mod declared;
mod hidden;
mod schema;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use serde_json::{Map, Value};

pub use declared::{Declared, parse_string};
pub use hidden::Hidden;
pub use schema::ambiguous;
use schema::{Expected, agrees};

use super::catalog::Schema;

use super::fields::Owned;
use crate::manifest::{Data, Field, Location, Node, Spelling, yaml};
use crate::model::Difference;
use crate::model::marker::is_within;
use crate::text::redact::{self, Clue};

pub const KEY: &str = "configurationValues";
/// In the marker, a leaf's name is this word and then its JSON Pointer.
const LEAF: &str = "config";
/// The same for a live null, and for a live `{}`, under which the stack has put leaves. Such a value often
/// switches a feature on, so it comes back when those leaves go.
const FORMER_NULL: &str = "null";
const FORMER_EMPTY_MAP: &str = "empty";

/// Absent, empty and `{}` are all the empty document.
pub fn parse_live(text: &str, schema: Option<&Schema>) -> Result<Value> {
    let from_yaml = || yaml::embedded(text, &Location::default()).map(|node| Expected::at_root(schema).value(&node));
    match serde_json::from_str(text).or_else(|_| from_yaml()) {
        Ok(Value::Null) => Ok(Value::Object(Map::new())),
        Ok(document @ Value::Object(_)) => Ok(document),
        _ => Err(anyhow!(
            "its live configurationValues is not a JSON or YAML map, so nothing can be merged into it; clear it with `configurationValues: null`"
        )),
    }
}

pub struct Edit {
    pub document: Value,
    pub diff: Vec<Difference>,
    /// For each difference, its leaf as the marker names it.
    pub fields: Vec<String>,
    /// Only the schema can tell whether an unquoted `1` means the live `"1"`.
    pub is_in_doubt: bool,
}

type Leaf<'a> = (Vec<String>, &'a Node);

/// Merges `declared` over the live text, and records in `owned` which leaves are then the stack's.
/// `None` when the stack has nothing to do with the configuration.
pub fn edit(
    live: &str,
    declared: Option<&Declared>,
    owned: &mut Owned,
    schema: Option<&Schema>,
) -> Result<Option<Edit>> {
    let values = declared.map(|declared| &declared.values);
    let mut to_undo = owned.before.fields.iter().chain(owned.before.record.originals.keys());
    if values.is_none() && !to_undo.any(|field| path_of(LEAF, field).is_some()) {
        owned.hidden.clone_from(&owned.before.hidden);
        return Ok(None);
    }
    let mut leaves = Vec::new();
    collect_leaves(values.map_or(&[], Node::fields), &mut Vec::new(), &mut leaves);
    let (before, mut document) = if values.is_some_and(clears) {
        (parse_live(live, schema).unwrap_or_else(|_| Value::from("(not a map)")), Value::Object(Map::new()))
    } else {
        let before = parse_live(live, schema)?;
        let document = without_dropped_leaves(&before, &leaves, owned);
        (before, document)
    };
    let is_in_doubt = leaves.iter().any(|(path, node)| {
        !clears(node) && get(&document, path).is_some_and(|live| *live != node.to_json() && !live.is_object())
    });
    for leaf in &leaves {
        merge_leaf(&mut document, leaf, owned, schema);
    }

    // A secret that the stack leaves in place stays hidden for as long as it is there.
    let was_hidden = Hidden::new(owned.before.hidden.iter().cloned());
    let from_environment = declared.iter().flat_map(|declared| declared.from_environment.iter().cloned());
    // A declared `{}` replaces nothing that is under it.
    let replacing = || leaves.iter().filter(|(_, node)| !matches!(node.data, Data::Map(_)));
    let is_declared = |field: &str| replacing().any(|(path, _)| is_within(field, &field_of(LEAF, path)));
    owned.hidden =
        was_hidden.present_in(&document).filter(|field| !is_declared(field)).chain(from_environment).collect();

    let hidden = Hidden::new(owned.hidden.union(&owned.before.hidden).cloned()).with(declared);
    let mut comparison = Comparison {
        hidden: &hidden,
        added: &owned.before.fields,
        path: Vec::new(),
        diff: Vec::new(),
        fields: Vec::new(),
    };
    comparison.compare(Some(&before), Some(&document), Clue::NONE);
    let Comparison { diff, fields, .. } = comparison;
    Ok(Some(Edit { document, diff, fields, is_in_doubt }))
}

/// In the map form `null` clears. In a string it is a value like any other.
fn clears(node: &Node) -> bool {
    matches!(node.data, Data::Null(Spelling::Word | Spelling::Blank))
}

/// The values that hold no leaf, each with its word in the marker.
fn hollow_values() -> [(&'static str, Value); 2] {
    [(FORMER_NULL, Value::Null), (FORMER_EMPTY_MAP, Value::Object(Map::new()))]
}

/// The live document without the leaves that the stack added and no longer declares. Those that its last change
/// overwrote have their earlier values.
fn without_dropped_leaves(live: &Value, leaves: &[Leaf], owned: &Owned) -> Value {
    let mut document = live.clone();
    let added = owned.before.fields.iter().filter_map(|field| path_of(LEAF, field));
    for path in added.filter(|path| !leaves.iter().any(|(declared, _)| declared == path)) {
        // A map with keys in it holds what others have put there since.
        if get(&document, &path).and_then(Value::as_object).is_none_or(Map::is_empty) {
            remove(&mut document, &path);
        }
    }
    for (field, original) in &owned.before.record.originals {
        let is_declared = |path: &Vec<String>| {
            leaves.iter().any(|(declared, _)| declared.starts_with(path) || path.starts_with(declared))
        };
        if let Some(path) = path_of(LEAF, field).filter(|path| !is_declared(path)) {
            set(&mut document, &path, original.clone());
        }
    }
    for (word, hollow) in hollow_values() {
        for path in owned.before.kept.iter().filter_map(|field| path_of(word, field)) {
            if get(live, &path).is_some() && get(&document, &path).is_none() {
                set(&mut document, &path, hollow.clone());
            }
        }
    }
    document
}

fn merge_leaf(document: &mut Value, (path, node): &Leaf, owned: &mut Owned, schema: Option<&Schema>) {
    if clears(node) {
        remove(document, path);
        return;
    }
    for parent in (1..path.len()).map(|length| &path[..length]) {
        let is_foreign = !owned.before.fields.contains(&field_of(LEAF, parent));
        for (word, hollow) in hollow_values() {
            let field = field_of(word, parent);
            if (is_foreign && get(document, parent) == Some(&hollow)) || owned.before.kept.contains(&field) {
                owned.kept.insert(field);
            }
        }
    }
    let live = get(document, path);
    owned.take(field_of(LEAF, path), live.is_some());
    let expected = path.iter().fold(Expected::at_root(schema), |expected, key| expected.of_field(key));
    let is_empty_map = matches!(node.data, Data::Map(_));
    if !live.is_some_and(|live| agrees(node, live, &expected) || (is_empty_map && live.is_object())) {
        set(document, path, expected.value(node));
    }
}

/// Where the leaf with this name in the marker stands in an entry. `None` for a field that is no leaf.
pub fn key_path(field: &str) -> Option<Vec<String>> {
    Some([vec![KEY.to_owned()], path_of(LEAF, field)?].concat())
}

/// What a plan calls that leaf.
pub fn label(field: &str) -> Option<String> {
    Some(key_path(field)?.join("."))
}

/// The value of the leaf with this name in the marker, as it may be shown.
pub fn shown_leaf(document: &Value, field: &str, hidden: &Hidden) -> Option<Value> {
    let path = path_of(LEAF, field)?;
    get(document, &path)?;
    Some(get(&hidden.show_document(document), &path).cloned().unwrap_or_else(|| redact::HIDDEN.into()))
}

/// The paths in `document` that lead to no part of `declared`.
pub fn undeclared(document: &Value, declared: Option<&Node>, path: &str) -> Vec<String> {
    let within = |(key, inner): (&String, &Value)| match declared.and_then(|node| node.get(key)) {
        Some(node) => undeclared(inner, Some(node), &format!("{path}.{key}")),
        None => vec![format!("{path}.{key}")],
    };
    document.as_object().into_iter().flatten().flat_map(within).collect()
}

fn collect_leaves<'a>(fields: &'a [Field], path: &mut Vec<String>, leaves: &mut Vec<Leaf<'a>>) {
    for field in fields {
        path.push(field.key.to_string());
        match field.value.fields() {
            [] => leaves.push((path.clone(), &field.value)),
            inner => collect_leaves(inner, path, leaves),
        }
        path.pop();
    }
}

fn field_of(prefix: &str, path: &[impl AsRef<str>]) -> String {
    let steps = path.iter().map(|key| format!("/{}", key.as_ref().replace('~', "~0").replace('/', "~1")));
    std::iter::once(prefix.to_owned()).chain(steps).collect()
}

fn path_of(prefix: &str, field: &str) -> Option<Vec<String>> {
    let pointer = field.strip_prefix(prefix)?.strip_prefix('/')?;
    Some(pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect())
}

fn get<'a>(document: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(document, |value, key| value.as_object()?.get(key))
}

fn set(document: &mut Value, path: &[String], value: Value) {
    let slot = path.iter().fold(document, |parent, key| {
        if !parent.is_object() {
            *parent = Value::Object(Map::new());
        }
        &mut parent[key]
    });
    *slot = value;
}

/// Removes the value, and each map that only held it. Says whether there was one.
fn remove(document: &mut Value, path: &[String]) -> bool {
    let (Some(fields), [key, rest @ ..]) = (document.as_object_mut(), path) else { return false };
    if rest.is_empty() {
        return fields.remove(key).is_some();
    }
    let was_there = fields.get_mut(key).is_some_and(|inner| remove(inner, rest));
    if was_there && fields[key].as_object().is_some_and(Map::is_empty) {
        fields.remove(key);
    }
    was_there
}

/// Finds the leaves in which two documents differ.
struct Comparison<'a> {
    hidden: &'a Hidden,
    /// The leaves that the stack added, as the marker names them.
    added: &'a BTreeSet<String>,
    path: Vec<&'a str>,
    diff: Vec<Difference>,
    fields: Vec<String>,
}

impl<'a> Comparison<'a> {
    fn compare(&mut self, before: Option<&'a Value>, after: Option<&'a Value>, clue: Clue) {
        if before == after {
            return;
        }
        let count = self.diff.len();
        if before.is_none_or(|value| value.is_null() || value.is_object()) && after.is_none_or(Value::is_object) {
            let maps = || [before, after].into_iter().flatten().filter_map(Value::as_object);
            let clue = maps().fold(clue, Clue::beside);
            for key in maps().flat_map(Map::keys).collect::<BTreeSet<_>>() {
                self.path.push(key);
                self.compare(before.and_then(|map| map.get(key)), after.and_then(|map| map.get(key)), clue.under(key));
                self.path.pop();
            }
        }
        if self.diff.len() == count {
            self.diff.push(self.difference(before, after, clue));
            self.fields.push(field_of(LEAF, &self.path));
        }
    }

    fn difference(&self, before: Option<&Value>, after: Option<&Value>, clue: Clue) -> Difference {
        let steps = [&[KEY][..], &self.path[..]].concat();
        let field = field_of(LEAF, &self.path);
        let (from, to) = (before.cloned().unwrap_or_default(), after.cloned().unwrap_or_default());
        let show = |value: &Value| redact::value(&self.hidden.show(&field, value), clue);
        let mut difference = Difference::showing(&steps, from, to, show);
        let is_cleared =
            after.is_none() || before.is_some_and(|document| self.path.is_empty() && !document.is_object());
        if is_cleared && !self.added.contains(&field) {
            let text = format!("`{}`, which the stack did not add, is cleared", difference.path);
            difference = difference.losing(field, text);
        }
        // A difference has null for a value that is absent, so a null that is data takes words.
        match (before, after) {
            (_, Some(Value::Null)) => difference.noting("set to null, which is sent"),
            (Some(Value::Null), None) => difference.noting("its null is removed"),
            _ => difference,
        }
    }
}
