//! A YAML tree that remembers where each value stands and how it was typed.

use std::fmt;
use std::sync::Arc;

use serde_json::{Number, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub file: Arc<String>,
    /// Lines count from 1. See [`Location::named`] for a place that has none.
    pub line: u32,
    pub column: u32,
}

impl Location {
    /// A place that has a name and no line, such as an option or a whole section. It prints as that name.
    pub fn named(name: &str) -> Self {
        Self { file: Arc::new(name.to_owned()), ..Self::default() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}:{}", self.file, self.column),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Unquoted: text where text is wanted, else whatever YAML makes of it.
    Plain,
    /// Quoted, or known from the schema to be text.
    Text,
    /// Made from `${…}`: text, unless only a number or a boolean fits.
    Substituted,
    /// An unquoted `${var.…}` that is the whole value, of a variable that is unquoted too. It counts as `Plain`
    /// in an add-on's configuration.
    Variable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// `null` or `~`.
    Word,
    /// Nothing after the colon, which is as often a slip: a value that starts with `#`, or a failed template.
    Blank,
    /// Inside a string that holds a document, where it is data and clears nothing.
    Literal,
}

#[derive(Clone, Debug)]
pub enum Data {
    Null(Spelling),
    Scalar(Arc<str>, Style),
    List(Arc<[Node]>),
    Map(Arc<[Field]>),
    /// Already reported as wrong, or not known until a cluster is. Later checks pass over it.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub data: Data,
    pub at: Location,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub key: Arc<str>,
    pub at: Location,
    pub value: Node,
}

impl Field {
    pub fn is_one_of(&self, keys: &[&str]) -> bool {
        keys.contains(&self.key.as_ref())
    }

    pub fn with(&self, value: Node) -> Field {
        Field { key: self.key.clone(), at: self.at.clone(), value }
    }
}

impl Node {
    /// Other data at the same place.
    pub fn with(&self, data: Data) -> Node {
        Node { data, at: self.at.clone() }
    }

    pub fn with_fields(&self, fields: impl IntoIterator<Item = Field>) -> Node {
        self.with(Data::Map(fields.into_iter().collect()))
    }

    /// The node that stands for this very value. In a map, a null clears.
    pub fn from_json(value: &Value, at: &Location) -> Node {
        let field = |(key, value): (&String, &Value)| Field {
            key: key.as_str().into(),
            at: at.clone(),
            value: Node::from_json(value, at),
        };
        let data = match value {
            Value::Null => Data::Null(Spelling::Word),
            Value::String(text) => Data::Scalar(text.as_str().into(), Style::Text),
            Value::Array(items) => Data::List(items.iter().map(|item| Node::from_json(item, at)).collect()),
            Value::Object(fields) => Data::Map(fields.iter().map(field).collect()),
            other => Data::Scalar(other.to_string().into(), Style::Plain),
        };
        Node { data, at: at.clone() }
    }

    /// With `value` under this path of keys. Whatever is no map on the way becomes one.
    pub fn with_value_at(&self, path: &[String], value: Node) -> Node {
        let Some((key, rest)) = path.split_first() else { return value };
        let inner = self.get(key).cloned().unwrap_or_else(|| self.with_fields([]));
        let field = Field { key: key.as_str().into(), at: self.at.clone(), value: inner.with_value_at(rest, value) };
        self.with_fields(self.fields().iter().filter(|other| *other.key != **key).cloned().chain([field]))
    }

    pub fn fields(&self) -> &[Field] {
        match &self.data {
            Data::Map(fields) => fields,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Node] {
        match &self.data {
            Data::List(items) => items,
            _ => &[],
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.data {
            Data::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.fields().iter().find(|field| &*field.key == key).map(|field| &field.value)
    }

    pub fn at_path(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// Where a path of keys and list indexes leads, or its deepest part that exists.
    pub fn locate(&self, path: &[&str]) -> &Location {
        let Some((step, rest)) = path.split_first() else { return &self.at };
        let by_index = || self.items().get(step.parse::<usize>().ok()?);
        self.get(step).or_else(by_index).map_or(&self.at, |child| child.locate(rest))
    }

    /// Whether this node or any below it passes the test.
    pub fn any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        test(self)
            || self.items().iter().any(|item| item.any(test))
            || self.fields().iter().any(|field| field.value.any(test))
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.data, Data::Null(Spelling::Blank))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown)
    }

    /// The JSON value, without the unknown parts.
    pub fn to_json(&self) -> Value {
        match &self.data {
            Data::Null(_) | Data::Unknown => Value::Null,
            Data::Scalar(text, Style::Plain) => infer(text),
            Data::Scalar(text, _) => Value::String(text.to_string()),
            Data::List(items) => items.iter().filter(|item| !item.is_unknown()).map(Node::to_json).collect(),
            Data::Map(fields) => fields
                .iter()
                .filter(|field| !field.value.is_unknown())
                .map(|field| (field.key.to_string(), field.value.to_json()))
                .collect(),
        }
    }
}

/// What an unquoted scalar means where no schema says. Numbers are JSON's, so `0042` stays text.
pub fn infer(text: &str) -> Value {
    match text {
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => text.parse::<Number>().map_or_else(|_| Value::String(text.to_owned()), Value::Number),
    }
}
