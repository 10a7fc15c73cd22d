//! `configurationValues` as an entry declares it, with what it takes from the environment.

use std::collections::BTreeSet;

use super::{KEY, LEAF, field_of};
use crate::kind::environment::{FROM_ENV, Unset};
use crate::manifest::{Data, Field, Node, Problems, Spelling, Style, yaml};

pub struct Declared {
    /// With each `{fromEnv: NAME}` replaced by the variable's value. It is unknown where the variable is unset.
    pub values: Node,
    /// As the entry has it.
    pub(super) written: Node,
    /// Where those stand, as the marker names fields.
    pub from_environment: BTreeSet<String>,
    /// An unset variable is no fault of the manifest.
    pub unset: Vec<Unset>,
}

impl std::fmt::Debug for Declared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Declared").finish_non_exhaustive()
    }
}

impl Declared {
    pub fn new(written: &Node, environment: impl Fn(&str) -> Option<String>, problems: &mut Problems) -> Self {
        check_blanks(written, problems);
        if written.get(FROM_ENV).is_some() {
            let advice =
                format!("`{FROM_ENV}` stands for one value, not for all of `{KEY}`; put it under that value's key");
            problems.add(&written.at, advice);
        }
        let mut resolver = Resolver {
            environment: &environment,
            problems,
            path: Vec::new(),
            fields: BTreeSet::new(),
            unset: Vec::new(),
        };
        let values = resolver.within(written);
        Self { values, written: written.clone(), from_environment: resolver.fields, unset: resolver.unset }
    }
}

struct Resolver<'a> {
    environment: &'a dyn Fn(&str) -> Option<String>,
    problems: &'a mut Problems,
    path: Vec<String>,
    fields: BTreeSet<String>,
    unset: Vec<Unset>,
}

impl Resolver<'_> {
    fn within(&mut self, node: &Node) -> Node {
        match &node.data {
            Data::List(items) => {
                let items = items.iter().enumerate().map(|(index, item)| self.child(index.to_string(), item));
                node.with(Data::List(items.collect()))
            }
            Data::Map(fields) => {
                node.with_fields(fields.iter().map(|field| field.with(self.child(field.key.to_string(), &field.value))))
            }
            _ => node.clone(),
        }
    }

    fn child(&mut self, step: String, node: &Node) -> Node {
        self.path.push(step);
        let resolved = match node.get(FROM_ENV) {
            Some(name) => node.with(self.variable(node, name).unwrap_or(Data::Unknown)),
            None => self.within(node),
        };
        self.path.pop();
        resolved
    }

    /// The value is text unless only a number or a boolean fits the schema.
    fn variable(&mut self, reference: &Node, name: &Node) -> Option<Data> {
        if name.is_unknown() {
            return None;
        }
        let Some(name) = name.text().filter(|name| is_variable_name(name) && reference.fields().len() == 1) else {
            let advice = "write `{fromEnv: NAME}`, with the name of an environment variable, no `$` and no other key";
            self.problems.add(&reference.at, advice);
            return None;
        };
        self.fields.insert(field_of(LEAF, &self.path));
        let value = (self.environment)(name);
        if value.is_none() {
            self.unset.push(Unset { variable: name.to_owned(), key: format!("{KEY}.{}", self.path.join(".")) });
        }
        Some(Data::Scalar(value?.into(), Style::Substituted))
    }
}

fn is_variable_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// As a null, such a key would clear all that is live under it, whoever set it.
fn check_blanks(values: &Node, problems: &mut Problems) {
    for field in values.fields() {
        if field.value.is_blank() {
            let key = &field.key;
            problems
                .add(&field.at, format!("`{key}` has no value; write one, or `null` to clear it, or remove the key"));
        }
        check_blanks(&field.value, problems);
    }
}

/// The map that a configuration string holds. `None` for a node that is no string.
pub fn parse_string(written: &Node, problems: &mut Problems) -> Option<Node> {
    let why = match yaml::embedded(written.text()?, &written.at) {
        Ok(parsed) if matches!(parsed.data, Data::Map(_)) => return Some(with_literal_nulls(&parsed)),
        Ok(_) => "it is not a map".to_owned(),
        Err(why) => why,
    };
    problems.add(&written.at, format!("`{KEY}` must hold a JSON or YAML map: {why}"));
    Some(written.with(Data::Unknown))
}

/// A string means what it would mean to EKS, which takes a key with no value as a null too.
fn with_literal_nulls(node: &Node) -> Node {
    let literal = |field: &Field| field.with(with_literal_nulls(&field.value));
    match &node.data {
        Data::Null(_) => node.with(Data::Null(Spelling::Literal)),
        Data::Map(fields) => node.with_fields(fields.iter().map(literal)),
        _ => node.clone(),
    }
}
