//! Checks a tree against the JSON Schema of the type that will hold it.
//!
//! Unlike serde, this goes on after a fault and knows the lines. It also settles what each scalar
//! is: text as typed where the schema wants text, and keywords in their canonical case.
//!
//! Two schema extensions improve messages: `x-hints` maps a key that people paste from other tools
//! to what they should write, and `x-expected` says in words what a `pattern` wants.

use std::cell::RefCell;
use std::collections::HashMap;

use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::hints;
use super::node::{Data, Field, Node, Spelling, Style};
use super::problems::Problems;
use super::shape::Shape;
use crate::text::{nearest, redact, suggest};

/// Marks a type of Kubernetes, which takes `null` for any field that it does not require, although its schema does not say so.
const TAKES_NULLS: &str = "x-takes-nulls";

pub struct Conformer {
    schema: Value,
    patterns: RefCell<HashMap<String, Option<Regex>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Other entries may supply what is missing.
    Partial,
    Whole,
}

impl Conformer {
    pub fn new(schema: schemars::Schema) -> Self {
        let mut schema = schema.to_value();
        let definitions = schema.get_mut("$defs").and_then(Value::as_object_mut).into_iter().flatten();
        for (_, definition) in definitions.filter(|(name, _)| name.starts_with("io.k8s.")) {
            definition[TAKES_NULLS] = true.into();
        }
        Self { schema, patterns: RefCell::default() }
    }

    /// The tree with its scalars settled and each wrong part replaced by [`Data::Unknown`].
    pub fn conform(&self, node: &Node, name: &str, extent: Extent, problems: &mut Problems) -> Node {
        self.value(node, &self.schema, name, extent, problems)
    }

    fn value(&self, node: &Node, schema: &Value, name: &str, extent: Extent, problems: &mut Problems) -> Node {
        let shapes = Shape::all(schema, &self.schema);
        let allowing = |json_type: &'static str| shapes.iter().copied().filter(move |shape| shape.allows(json_type));
        let fitted = match &node.data {
            _ if shapes.is_empty() => Some(node.clone()),
            Data::Unknown => Some(node.clone()),
            Data::Null(Spelling::Blank) => None,
            Data::Null(Spelling::Word | Spelling::Literal) => allowing("null").next().map(|_| node.clone()),
            Data::Scalar(text, style) => self.scalar(text, *style, &shapes).map(|data| node.with(data)),
            Data::Map(_) => {
                // In a tie, a form that has these keys by name says more than one that takes any key.
                let mut forms: Vec<_> = allowing("object").collect();
                let names =
                    |form: &Shape, field: &Field| form.properties().is_some_and(|keys| keys.contains_key(&*field.key));
                forms.sort_by_key(|form| !node.fields().iter().all(|field| names(form, field)));
                best(forms.into_iter(), problems, |shape, problems| self.map(node, shape, name, extent, problems))
            }
            Data::List(items) => best(allowing("array"), problems, |shape, problems| {
                let schema = shape.0.get("items").unwrap_or(&Value::Null);
                // Lists never merge, so each item must be whole.
                node.with(Data::List(
                    items.iter().map(|item| self.value(item, schema, name, Extent::Whole, problems)).collect(),
                ))
            }),
        };
        fitted.unwrap_or_else(|| {
            problems.add(&node.at, mismatch(node, name, &shapes));
            node.with(Data::Unknown)
        })
    }

    fn map(&self, node: &Node, shape: Shape, name: &str, extent: Extent, problems: &mut Problems) -> Node {
        let is_free_form = shape.properties().is_none() && !shape.0.contains_key("additionalProperties");
        let mut fields = Vec::with_capacity(node.fields().len());
        for field in node.fields() {
            match shape.field(&field.key) {
                Some(schema) => fields.extend(self.field(field, shape, schema, extent, problems)),
                None if is_free_form => fields.push(field.clone()),
                None => fields.extend(unknown_key(field, node, shape, name, problems)),
            }
        }
        if extent != Extent::Whole {
            return node.with_fields(fields);
        }
        for key in shape.required() {
            if !fields.iter().any(|field| &*field.key == key) {
                problems.add(&node.at, format!("`{name}` lacks `{key}`; add `{key}: …`"));
                fields.push(Field { key: key.into(), at: node.at.clone(), value: node.with(Data::Unknown) });
            }
        }
        node.with_fields(fields)
    }

    /// `None` for an optional map or list with nothing after its key. With its lines commented out, such a
    /// key counts as not given, and hides no other entry's value.
    fn field(
        &self,
        field: &Field,
        map: Shape,
        schema: &Value,
        extent: Extent,
        problems: &mut Problems,
    ) -> Option<Field> {
        if matches!(field.value.data, Data::Null(_)) {
            let shapes = Shape::all(schema, &self.schema);
            let allows = |json_type| shapes.iter().any(|shape| shape.allows(json_type));
            let takes_null =
                allows("null") || (map.0.contains_key(TAKES_NULLS) && map.required().all(|key| key != &*field.key));
            let is_collection = (allows("object") || allows("array")) && !allows("string");
            if takes_null && !field.value.is_blank() {
                return Some(field.clone());
            }
            if takes_null && is_collection {
                return None;
            }
        }
        Some(field.with(self.value(&field.value, schema, &field.key, extent, problems)))
    }

    fn scalar(&self, text: &str, style: Style, shapes: &[Shape]) -> Option<Data> {
        let as_text = |text: &str| Data::Scalar(text.into(), Style::Text);
        let keyword = shapes.iter().flat_map(|shape| shape.keywords()).find(|word| word.eq_ignore_ascii_case(text));
        let free_text = || {
            let fits = |shape: &Shape| {
                shape.allows("string") && shape.keywords().next().is_none() && self.fits_text(text, *shape)
            };
            shapes.iter().any(fits).then(|| as_text(text))
        };
        let typed = || {
            shapes.iter().find_map(|shape| non_text(text, *shape)).map(|plain| Data::Scalar(plain.into(), Style::Plain))
        };
        keyword.map(as_text).or_else(|| match style {
            Style::Text => free_text().or_else(typed),
            Style::Plain | Style::Substituted | Style::Variable => typed().or_else(free_text),
        })
    }

    fn fits_text(&self, text: &str, shape: Shape) -> bool {
        let length = || text.chars().count() as u64;
        let limit = |key| shape.0.get(key).and_then(Value::as_u64);
        let matches_pattern = shape.0.get("pattern").and_then(Value::as_str).is_none_or(|pattern| {
            let mut patterns = self.patterns.borrow_mut();
            let regex = patterns.entry(pattern.to_owned()).or_insert_with(|| Regex::new(pattern).ok());
            regex.as_ref().is_some_and(|regex| regex.is_match(text))
        });
        matches_pattern
            && limit("minLength").is_none_or(|least| length() >= least)
            && limit("maxLength").is_none_or(|most| length() <= most)
    }
}

/// Reports a key that `shape` does not have. It gives the field that was probably meant, so that
/// a misspelt key is not reported again as a missing one.
fn unknown_key(field: &Field, map: &Node, shape: Shape, name: &str, problems: &mut Problems) -> Option<Field> {
    let known = || shape.properties().into_iter().flat_map(|properties| properties.keys().map(String::as_str));
    let advice = match hints::instead_of(&field.key, shape) {
        Some(hint) => hint,
        None if field.key.contains(':') => "put a space after the colon".to_owned(),
        None => suggest(&field.key, known()),
    };
    let key = field.key.split(':').next().unwrap_or_default();
    problems.add(&field.at, format!("unknown key `{key}` in `{name}`; {advice}"));
    let meant = nearest(key, known()).filter(|meant| map.get(meant).is_none())?;
    Some(Field { key: meant.into(), at: field.at.clone(), value: field.value.with(Data::Unknown) })
}

/// The typed value of a conformed tree. `None` only with a problem reported, here or earlier,
/// or when a required part is not known yet.
pub fn typed<T: DeserializeOwned>(node: &Node, problems: &mut Problems) -> Option<T> {
    serde_json::from_value(node.to_json())
        .map_err(|error| {
            if !node.any(&Node::is_unknown) {
                problems.add(&node.at, redact::scrub_values(&error.to_string(), &node.to_json()));
            }
        })
        .ok()
}

/// Fits the value to each shape and keeps the fit with the fewest problems.
fn best<'a>(
    shapes: impl Iterator<Item = Shape<'a>>,
    problems: &mut Problems,
    fit: impl Fn(Shape<'a>, &mut Problems) -> Node,
) -> Option<Node> {
    let attempts = shapes.map(|shape| {
        let mut found = Problems::default();
        (fit(shape, &mut found), found)
    });
    let (node, found) = attempts.min_by_key(|(_, found)| found.len())?;
    problems.absorb(found);
    Some(node)
}

fn non_text(text: &str, shape: Shape) -> Option<String> {
    if shape.allows("boolean") {
        match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => return Some("true".to_owned()),
            "false" | "no" | "off" => return Some("false".to_owned()),
            _ => {}
        }
    }
    // A leading zero is octal to Kubernetes' YAML and decimal to others, so it is no number here.
    let number = text.parse::<serde_json::Number>().ok()?;
    let fits_type = shape.allows("number") || (shape.allows("integer") && !number.is_f64());
    let bound = |key| shape.0.get(key).and_then(Value::as_f64);
    let value = number.as_f64()?;
    let in_range =
        bound("minimum").is_none_or(|least| value >= least) && bound("maximum").is_none_or(|most| value <= most);
    (fits_type && in_range).then(|| number.to_string())
}

fn mismatch(node: &Node, name: &str, shapes: &[Shape]) -> String {
    let mut forms: Vec<String> = shapes.iter().filter_map(|shape| describe(*shape)).collect();
    forms.dedup();
    let are_words = forms.iter().all(|form| form.starts_with('`'));
    let expected = if are_words { format!("one of {}", forms.join(", ")) } else { forms.join(" or ") };
    let allows = |json_type| shapes.iter().any(|shape| shape.allows(json_type));
    match &node.data {
        Data::Null(_) if name.contains(':') => {
            format!("put a space after the colon in `{}:…`", name.split(':').next().unwrap_or_default())
        }
        Data::Null(_) if allows("array") => {
            format!("`{name}` has no value; write `{name}: []` if you mean none, or remove the key")
        }
        Data::Null(_) if allows("object") => format!("`{name}` has no value; write {expected}, or remove the key"),
        Data::Null(_) => {
            format!("`{name}` has no value; write {expected}, in quotes if it is empty, `null` or starts with `#`")
        }
        Data::Scalar(text, _) if redact::hides(name, text) => format!("`{name}` must be {expected}"),
        Data::Scalar(text, _) => {
            let shown: String = text.chars().take(80).collect();
            let example = if allows("array") { format!(", such as [{shown}]") } else { String::new() };
            format!("`{name}` must be {expected}{example}, not `{shown}`")
        }
        Data::List(_) => format!("`{name}` must be {expected}, not a list"),
        _ => format!("`{name}` must be {expected}, not a map"),
    }
}

fn describe(shape: Shape) -> Option<String> {
    let get = |key| shape.0.get(key);
    let keywords: Vec<_> = shape.keywords().map(|word| format!("`{word}`")).collect();
    Some(if let Some(expected) = get("x-expected").and_then(Value::as_str) {
        expected.to_owned()
    } else if !keywords.is_empty() {
        keywords.join(", ")
    } else if shape.allows("object") {
        "a map of `key: value`".to_owned()
    } else if shape.allows("array") {
        "a list".to_owned()
    } else if shape.allows("boolean") {
        "true or false".to_owned()
    } else if shape.allows("integer") || shape.allows("number") {
        match (get("minimum"), get("maximum")) {
            (Some(least), Some(most)) => format!("a whole number from {least} to {most}"),
            (Some(least), None) => format!("a whole number, {least} or more"),
            _ => "a number".to_owned(),
        }
    } else if shape.allows("string") {
        match (get("pattern").and_then(Value::as_str), get("maxLength")) {
            (Some(pattern), Some(most)) => format!("text of at most {most} characters that matches {pattern}"),
            (Some(pattern), None) => format!("text that matches {pattern}"),
            (None, Some(most)) => format!("text of at most {most} characters"),
            (None, None) => "text".to_owned(),
        }
    } else {
        return None;
    })
}
