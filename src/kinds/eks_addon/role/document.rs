//! Policy documents, and when two say the same.

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub const VERSION: &str = "2012-10-17";
/// For all the inline policies of one role together.
pub const MOST_INLINE_CHARACTERS: usize = 10_240;

/// One form for all that mean the same. IAM reorders lists, and gives a list of one as its item.
pub fn canonical(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let sorted: BTreeMap<_, _> = fields.iter().map(|(key, inner)| (key.clone(), canonical(inner))).collect();
            sorted.into_iter().collect()
        }
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(canonical).collect();
            items.sort_by_cached_key(Value::to_string);
            items.dedup();
            if items.len() == 1 { items.remove(0) } else { items.into() }
        }
        Value::Bool(_) | Value::Number(_) => value.to_string().into(),
        Value::String(_) | Value::Null => value.clone(),
    }
}

/// A document or a statement with each of its lists as a list, so that a check of the plan can iterate them.
pub fn with_lists(value: &Value) -> Value {
    const LISTS: [&str; 5] = ["Statement", "Action", "NotAction", "Resource", "NotResource"];
    let Value::Object(fields) = value else { return value.clone() };
    let field = |(key, inner): (&String, &Value)| match inner {
        _ if !LISTS.contains(&key.as_str()) => (key.clone(), inner.clone()),
        Value::Array(items) => (key.clone(), items.iter().map(with_lists).collect()),
        only => (key.clone(), json!([with_lists(only)])),
    };
    fields.iter().map(field).collect()
}

/// Each in its canonical form.
pub fn statements(document: &Value) -> Vec<Value> {
    match canonical(&document["Statement"]) {
        Value::Array(statements) => statements,
        Value::Null => Vec::new(),
        only => vec![only],
    }
}

pub fn of_statements(statements: &[Value]) -> Value {
    json!({"Version": VERSION, "Statement": statements})
}

/// As IAM counts it.
pub fn size(document: &Value) -> usize {
    document.to_string().chars().filter(|c| !c.is_whitespace()).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn yaml(text: &str) -> Value {
        serde_yaml::from_str(text).unwrap()
    }

    #[test]
    fn order_and_lists_of_one_make_no_difference() {
        let written = yaml("Statement: [{Action: [b, a], Resource: ['*']}, {Condition: {Bool: {k: true}}}]");
        let returned = yaml("Statement: [{Condition: {Bool: {k: ['true']}}}, {Resource: '*', Action: [a, b]}]");
        assert_eq!(canonical(&written), canonical(&returned));
        assert_ne!(canonical(&written), canonical(&yaml("Statement: [{Action: [a, b], Resource: '*'}]")));
    }
}
