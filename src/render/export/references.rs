//! The ways to write a live value in a manifest: as text that stands for itself, or with `${cluster.…}`.

use serde_yaml::{Mapping, Value};

use crate::manifest::leftovers::{self, Content, Form};
use crate::manifest::pieces;
use crate::model::{Cluster, Warning};

/// Makes every value read back as itself. A key has no escape, so one that would be refused is left out.
pub fn escape(fields: &mut Mapping, content: Content, warnings: &mut Vec<Warning>) {
    fields.retain(|key, value| {
        let key = key.as_str().unwrap_or_default();
        if leftovers::key_fault(key, content).is_some() {
            warnings.push(Warning::of_run(format!("the key `{key}` is left out, since a manifest cannot hold it")));
            return false;
        }
        let form = match value {
            Value::Mapping(_) => Form::Map,
            Value::Sequence(_) => Form::List,
            _ => Form::Scalar,
        };
        escape_value(value, content.under(key, form), warnings);
        true
    });
}

fn escape_value(value: &mut Value, content: Content, warnings: &mut Vec<Warning>) {
    match value {
        Value::String(text) => *text = pieces::escape(text, content),
        Value::Sequence(items) => items.iter_mut().for_each(|item| escape_value(item, content, warnings)),
        Value::Mapping(fields) => escape(fields, content, warnings),
        _ => {}
    }
}

/// A field of `${cluster.…}`, with its value.
type Fact<'a> = (&'static str, &'a str);

/// Those that the cluster's exported entry gives a value.
fn facts(cluster: &Cluster) -> Vec<Fact<'_>> {
    let mut facts = vec![("name", cluster.name.as_str()), ("cloudName", cluster.cloud_name())];
    if let Some(eks) = cluster.eks() {
        facts.push(("region", eks.region.as_str()));
        facts.extend(eks.access.account().map(|account| ("account", account)));
    }
    if let Some(aks) = cluster.aks() {
        facts.extend([("resourceGroup", aks.resource_group.as_str()), ("subscription", aks.subscription.as_str())]);
    }
    facts
}

/// Every way to write an escaped value for this cluster, starting with the value as it is.
pub fn spellings(value: &Value, cluster: &Cluster) -> Vec<Value> {
    let mut choices: Vec<Vec<Fact>> = vec![Vec::new()];
    for fact in facts(cluster).into_iter().filter(|fact| referring(value, &[*fact]) != *value) {
        let with_it: Vec<_> = choices.iter().map(|chosen| [chosen.as_slice(), &[fact]].concat()).collect();
        choices.extend(with_it);
    }
    let mut spellings = Vec::new();
    for spelling in choices.iter().map(|chosen| referring(value, chosen)) {
        if !spellings.contains(&spelling) {
            spellings.push(spelling);
        }
    }
    spellings
}

fn referring(value: &Value, facts: &[Fact]) -> Value {
    match value {
        // A reference beside an escape, or inside one, would mean something else.
        Value::String(text) if !text.contains('$') => text_referring(text, facts).into(),
        Value::Sequence(items) => items.iter().map(|item| referring(item, facts)).collect(),
        Value::Mapping(fields) => {
            Value::Mapping(fields.iter().map(|(key, field)| (key.clone(), referring(field, facts))).collect())
        }
        other => other.clone(),
    }
}

/// Only whole words are replaced, so that cluster `c-1` is not found in `c-10`.
pub fn text_referring(text: &str, facts: &[(&str, &str)]) -> String {
    let mut written = String::new();
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let starts_word = !written.ends_with(char::is_alphanumeric);
        let found = facts.iter().filter(|(_, value)| starts_word && !value.is_empty()).find_map(|(field, value)| {
            Some((field, rest.strip_prefix(value).filter(|after| !after.starts_with(char::is_alphanumeric))?))
        });
        if let Some((field, after)) = found {
            written.push_str(&format!("${{cluster.{field}}}"));
            rest = after;
        } else {
            written.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    written
}
