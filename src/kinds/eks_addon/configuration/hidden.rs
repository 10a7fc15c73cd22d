//! The values of a configuration that came from the environment. They are never shown, whatever their key.
//!
//! The marker and the manifest both say which leaves hold one. A list is one leaf, and its items can move or be
//! rotated, so such a list shows only the values that the manifest itself spells out.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use super::{Declared, KEY, LEAF, field_of};
use crate::kind::environment::FROM_ENV;
use crate::manifest::{Data, Node};
use crate::model::Claims;
use crate::model::marker::is_within;
use crate::text::redact::{self, HIDDEN};

/// A shorter secret is hidden in a message only where it is a word by itself.
const SHORTEST_FRAGMENT: usize = 4;

#[derive(Clone, Default)]
pub struct Hidden {
    /// As the marker names them. What follows the name of a list is of no account.
    fields: BTreeSet<String>,
    /// The values that the manifest spells out inside lists, each with its list's name.
    spelt_out: BTreeSet<(String, String)>,
}

impl Hidden {
    pub fn new(fields: impl IntoIterator<Item = String>) -> Self {
        Self { fields: fields.into_iter().collect(), ..Self::default() }
    }

    /// What any stack's marker hides, and any of these entries. A marker that cannot be read may hide anything.
    pub fn of<'a>(claims: &Claims, entries: impl Iterator<Item = &'a Node>) -> Self {
        if claims.ours.iter().chain(claims.others.values()).any(Result::is_err) {
            return Self::new([LEAF.to_owned()]);
        }
        let mut hidden = Self::new(claims.readable().flat_map(|marker| marker.hidden.iter().cloned()));
        for written in entries.filter_map(|entry| entry.get(KEY)) {
            hidden.learn(written, LEAF);
        }
        hidden
    }

    pub fn with(mut self, declared: Option<&Declared>) -> Self {
        if let Some(declared) = declared {
            self.learn(&declared.written, LEAF);
            self.learn_values(&declared.written, &declared.values, LEAF);
        }
        self
    }

    fn learn(&mut self, written: &Node, field: &str) {
        let is_reference = |node: &Node| node.get(FROM_ENV).is_some();
        if matches!(written.data, Data::Map(_)) && !is_reference(written) {
            for inner in written.fields() {
                self.learn(&inner.value, &field_of(field, &[&inner.key]));
            }
        } else if written.any(&is_reference) {
            self.fields.insert(field.to_owned());
        }
    }

    /// `values` is `written` with its variables replaced.
    fn learn_values(&mut self, written: &Node, values: &Node, field: &str) {
        for (inner, value) in written.fields().iter().zip(values.fields()) {
            self.learn_values(&inner.value, &value.value, &field_of(field, &[&inner.key]));
        }
        if matches!(written.data, Data::List(_)) {
            let (mut plain, mut secret) = (BTreeSet::new(), BTreeSet::new());
            sort_values(written, values, &mut plain, &mut secret);
            self.spelt_out.extend(plain.difference(&secret).map(|text| (field.to_owned(), text.clone())));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// Each leaf of `earlier` that `now` does not have, or has with another value.
    pub fn where_it_differs(earlier: &Value, now: &Value) -> Self {
        fn walk<'a>(earlier: &'a Value, now: &Value, path: &mut Vec<&'a str>, fields: &mut Vec<String>) {
            let Some(map) = earlier.as_object() else {
                return fields.extend((earlier != now).then(|| field_of(LEAF, path)));
            };
            for (key, inner) in map {
                path.push(key);
                walk(inner, &now[key], path, fields);
                path.pop();
            }
        }
        let mut fields = Vec::new();
        walk(earlier, now, &mut Vec::new(), &mut fields);
        Self::new(fields)
    }

    /// The fields whose leaves the document has.
    pub(super) fn present_in<'a>(&'a self, document: &'a Value) -> impl Iterator<Item = String> + 'a {
        let is_present = |field: &&String| {
            let ends = field.match_indices('/').map(|(end, _)| &field[..end]);
            let mut on_the_way = ends.filter_map(|outer| value_of(outer, document));
            value_of(field, document).is_some() || on_the_way.any(Value::is_array)
        };
        self.fields.iter().filter(is_present).cloned()
    }

    /// A whole document as it may be shown, which also hides what only looks like a credential.
    pub fn show_document(&self, document: &Value) -> Value {
        redact::at_path(&[KEY], &self.show(LEAF, document))
    }

    /// The value of `field`, with the parts hidden that may have come from the environment.
    pub(super) fn show(&self, field: &str, value: &Value) -> Value {
        let mut shown = value.clone();
        self.visit(field, &mut shown, &mut |secret| *secret = HIDDEN.into());
        shown
    }

    pub fn hides(&self, field: &str, value: &Value) -> bool {
        self.show(field, value) != *value
    }

    /// Calls `each` on every scalar in the value of `field` that may have come from the environment.
    fn visit(&self, field: &str, value: &mut Value, each: &mut impl FnMut(&mut Value)) {
        if !self.fields.iter().any(|hidden| is_within(field, hidden) || is_within(hidden, field)) {
            return;
        }
        match value {
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(key, inner)| self.visit(&field_of(field, &[key]), inner, each));
            }
            leaf => for_each_scalar(leaf, &mut |scalar| {
                if !self.spelt_out.contains(&(field.to_owned(), text_of(scalar))) {
                    each(scalar);
                }
            }),
        }
    }

    /// A message from EKS or the cluster without the secrets of `document`, which it may echo.
    pub fn scrub(&self, message: &str, document: &Value) -> String {
        let mut texts = Vec::new();
        self.visit(LEAF, &mut document.clone(), &mut |secret| texts.push(text_of(secret)));
        texts.retain(|text| !text.is_empty());
        // One secret may be a part of another.
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        let mut message = message.to_owned();
        for text in texts {
            if text.len() >= SHORTEST_FRAGMENT {
                let quoted = Value::from(text.as_str()).to_string();
                message = message.replace(&text, HIDDEN).replace(&quoted[1..quoted.len() - 1], HIDDEN);
            } else if let Ok(word) = Regex::new(&format!(r"(?-u:\b){}(?-u:\b)", regex::escape(&text))) {
                message = word.replace_all(&message, HIDDEN).into_owned();
            }
        }
        redact::scrub_values(&message, document)
    }
}

fn value_of<'a>(field: &str, document: &'a Value) -> Option<&'a Value> {
    document.pointer(field.strip_prefix(LEAF)?)
}

fn text_of(scalar: &Value) -> String {
    scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned)
}

fn for_each_scalar(value: &mut Value, each: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|inner| for_each_scalar(inner, each)),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_scalar(item, each)),
        Value::Null => {}
        scalar => each(scalar),
    }
}

/// Sorts the scalars of `values` into those that are written out and those from the environment.
fn sort_values(written: &Node, values: &Node, plain: &mut BTreeSet<String>, secret: &mut BTreeSet<String>) {
    if let Some(text) = values.text() {
        let sort = if written.get(FROM_ENV).is_some() { &mut *secret } else { &mut *plain };
        sort.extend([text.to_owned(), text_of(&values.to_json())]);
    }
    let fields = written.fields().iter().zip(values.fields()).map(|(one, other)| (&one.value, &other.value));
    for (inner, value) in written.items().iter().zip(values.items()).chain(fields) {
        sort_values(inner, value, plain, secret);
    }
}
