//! What an add-on's configuration schema makes of unquoted YAML scalars.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::kinds::eks_addon::catalog::Schema;
use crate::manifest::{Data, Field, Location, Node, Shape, Style, infer, yaml};
use crate::text::redact::HIDDEN;

/// The forms that a schema allows at one place in a document. With none, anything goes.
#[derive(Clone)]
pub(super) struct Expected<'a> {
    shapes: Vec<Shape<'a>>,
    root: &'a Value,
}

impl<'a> Expected<'a> {
    pub(super) fn at_root(schema: Option<&'a Schema>) -> Self {
        let root = schema.map_or(&Value::Null, |schema| &schema.document);
        Self { shapes: Shape::all(root, root), root }
    }

    fn within(&self, inner: impl Fn(Shape<'a>) -> Option<&'a Value>) -> Self {
        let shapes =
            self.shapes.iter().filter_map(|shape| inner(*shape)).flat_map(|schema| Shape::all(schema, self.root));
        Self { shapes: shapes.collect(), root: self.root }
    }

    fn of_items(&self) -> Self {
        self.within(|shape| shape.0.get("items"))
    }

    pub(super) fn of_field(&self, key: &str) -> Self {
        self.within(|shape| shape.field(key))
    }

    fn allows(&self, json_type: &str) -> bool {
        self.shapes
            .iter()
            .any(|shape| shape.allows(json_type) || (json_type == "string" && shape.keywords().next().is_some()))
    }

    /// The JSON of a node, with each unquoted scalar as the schema wants it.
    pub(super) fn value(&self, node: &Node) -> Value {
        match &node.data {
            Data::List(items) => {
                let inner = self.of_items();
                items.iter().map(|item| inner.value(item)).collect()
            }
            Data::Map(fields) => fields
                .iter()
                .map(|field| (field.key.to_string(), self.of_field(&field.key).value(&field.value)))
                .collect(),
            Data::Scalar(text, Style::Substituted) if self.shapes.is_empty() || self.allows("string") => {
                Value::from(&**text)
            }
            Data::Scalar(text, Style::Plain | Style::Substituted | Style::Variable) => match infer(text) {
                Value::Bool(_) if self.allows("string") && !self.allows("boolean") => Value::from(&**text),
                Value::Number(number)
                    if self.allows("string")
                        && !self.allows("number")
                        && (number.is_f64() || !self.allows("integer")) =>
                {
                    Value::from(&**text)
                }
                Value::String(word) if self.allows("boolean") && !self.allows("string") => {
                    yes_or_no(&word).map_or(Value::String(word), Value::Bool)
                }
                inferred => inferred,
            },
            // It stands in for an unset variable, in a plan that is only printed.
            Data::Unknown => HIDDEN.into(),
            _ => node.to_json(),
        }
    }
}

fn yes_or_no(word: &str) -> Option<bool> {
    match word.to_lowercase().as_str() {
        "yes" | "on" => Some(true),
        "no" | "off" => Some(false),
        _ => None,
    }
}

/// Whether the live value is one that the node could have been sent as.
pub(super) fn agrees(node: &Node, live: &Value, expected: &Expected) -> bool {
    match (&node.data, live) {
        (Data::Scalar(text, _), Value::String(live)) => {
            **text == **live && (expected.shapes.is_empty() || expected.value(node).is_string())
        }
        (Data::Scalar(_, Style::Text), _) => false,
        (Data::Scalar(text, _), Value::Number(live)) => infer(text).as_number().is_some_and(|number| {
            number == live || (number.is_f64() != live.is_f64() && number.as_f64() == live.as_f64())
        }),
        (Data::Scalar(text, _), Value::Bool(live)) => infer(text).as_bool().or_else(|| yes_or_no(text)) == Some(*live),
        (Data::List(items), Value::Array(live)) => {
            items.len() == live.len()
                && items.iter().zip(live).all(|(item, live)| agrees(item, live, &expected.of_items()))
        }
        (Data::Map(fields), Value::Object(live)) => {
            fields.len() == live.len()
                && fields.iter().all(|field| {
                    live.get(&*field.key).is_some_and(|live| agrees(&field.value, live, &expected.of_field(&field.key)))
                })
        }
        (Data::Null(_), Value::Null) => true,
        (Data::Unknown, Value::String(_) | Value::Number(_) | Value::Bool(_)) => true,
        _ => false,
    }
}

/// The live values that writing the document as JSON might change: YAML 1.1 reads an unquoted `off`,
/// `0755` or `1_000` otherwise than 1.2 does, and where the schema is silent, nothing says which is meant.
pub fn ambiguous(live: &str, declared: Option<&Node>, schema: Option<&Schema>) -> Vec<String> {
    fn walk(node: &Node, declared: Option<&Node>, expected: &Expected, path: &str) -> Vec<String> {
        match &node.data {
            _ if declared.is_some_and(|declared| !matches!(declared.data, Data::Map(_))) => Vec::new(),
            Data::Scalar(text, Style::Plain) if expected.shapes.is_empty() && is_ambiguous(text) => {
                vec![path.to_owned()]
            }
            Data::List(items) => items.iter().flat_map(|item| walk(item, None, &expected.of_items(), path)).collect(),
            _ => (node.fields().iter())
                .flat_map(|Field { key, value, .. }| {
                    walk(
                        value,
                        declared.and_then(|map| map.get(key)),
                        &expected.of_field(key),
                        &format!("{path}.{key}"),
                    )
                })
                .collect(),
        }
    }
    if serde_json::from_str::<Value>(live).is_ok() {
        return Vec::new();
    }
    let document = yaml::embedded(live, &Location::default());
    document.map(|node| walk(&node, declared, &Expected::at_root(schema), "configurationValues")).unwrap_or_default()
}

fn is_ambiguous(text: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?i-u:y|n|yes|no|on|off|[-+]?(0[0-9_]+|0[xob][0-9a-f_]+|[0-9]+(_[0-9]+)+|[0-9]{20,}))$")
            .expect("the pattern is fixed")
    });
    PATTERN.is_match(text)
}
