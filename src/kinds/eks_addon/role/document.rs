//! Policy documents: what IAM takes, and when two say the same.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::text::suggest;

const VERSION: &str = "2012-10-17";
/// For all the inline policies of one role together.
pub const MOST_INLINE_CHARACTERS: usize = 10_240;
const DOCUMENT_KEYS: [&str; 3] = ["Version", "Id", "Statement"];
const STATEMENT_KEYS: [&str; 7] = ["Sid", "Effect", "Action", "NotAction", "Resource", "NotResource", "Condition"];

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

/// The document to send for a declared policy, or what is wrong with it.
pub fn prepare(declared: &Value) -> Result<Value> {
    let mut document = match declared {
        Value::String(text) if text.starts_with("arn:") => bail!("is an ARN; write `policyArns: [ARN]`"),
        Value::String(text) => serde_json::from_str(text).context("is not JSON")?,
        map => map.clone(),
    };
    check_keys(&document, &DOCUMENT_KEYS)?;
    // IAM's own default is the version of 2008, in which `${aws:…}` is plain text.
    if document["Version"].is_null() {
        document["Version"] = VERSION.into();
    }
    ensure!(
        [VERSION, "2008-10-17"].iter().any(|version| document["Version"] == *version),
        "has a `Version` that IAM does not know; write \"{VERSION}\""
    );
    let statements = statements(&document);
    ensure!(!statements.is_empty(), "has no `Statement`");
    statements.iter().try_for_each(check_statement)?;
    if let Some(stray) = document.to_string().chars().find(|c| *c > '\u{ff}') {
        bail!("has the character {stray}, which IAM does not allow");
    }
    ensure!(
        size(&document) <= MOST_INLINE_CHARACTERS,
        "is longer than IAM's {MOST_INLINE_CHARACTERS} characters; move some of it to a managed policy in `policyArns`"
    );
    Ok(document)
}

fn check_statement(statement: &Value) -> Result<()> {
    if !statement["Principal"].is_null() {
        bail!("has a `Principal`, which belongs in a trust policy; trueup writes that one itself");
    }
    check_keys(statement, &STATEMENT_KEYS)?;
    if statement["Effect"] != "Allow" && statement["Effect"] != "Deny" {
        bail!("has a statement without `Effect: Allow` or `Effect: Deny`");
    }
    for (key, opposite) in [("Action", "NotAction"), ("Resource", "NotResource")] {
        if statement[key].is_null() == statement[opposite].is_null() {
            bail!("has a statement that needs exactly one of `{key}` and `{opposite}`");
        }
        if statement[key] == json!([]) || statement[opposite] == json!([]) {
            bail!("has a statement with an empty `{key}` or `{opposite}`");
        }
    }
    Ok(())
}

fn check_keys(map: &Value, known: &[&str]) -> Result<()> {
    let fields = map.as_object().context("must be a map with `Statement`, and each statement a map")?;
    if let Some(key) = fields.keys().find(|key| !known.contains(&key.as_str())) {
        bail!("has the unknown key `{key}`; {}", suggest(key, known.iter().copied()));
    }
    Ok(())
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

    #[test]
    fn a_policy_that_iam_would_refuse_is_refused_with_the_cause() {
        let good = "Effect: Allow, Action: 's3:*', Resource: '*'";
        let expected = yaml(&format!("{{Version: '2012-10-17', Statement: [{{{good}}}]}}"));
        assert_eq!(prepare(&yaml(&format!("Statement: [{{{good}}}]"))).unwrap(), expected);
        assert_eq!(prepare(&expected.to_string().into()).unwrap(), expected);
        for (policy, cause) in [
            ("'arn:aws:iam::aws:policy/X'".to_owned(), "policyArns"),
            ("'{Statement'".to_owned(), "not JSON"),
            ("'[]'".to_owned(), "must be a map"),
            ("Statement: []".to_owned(), "no `Statement`"),
            (format!("Statements: [{{{good}}}]"), "unknown key `Statements`"),
            (format!("{{Version: '2024-01-01', Statement: [{{{good}}}]}}"), "`Version`"),
            (format!("Statement: [{{{good}, Principal: '*'}}]"), "trust policy"),
            (format!("Statement: [{{{good}, NotAction: a}}]"), "exactly one of `Action`"),
            ("Statement: {Effect: Allow, Action: a}".to_owned(), "exactly one of `Resource`"),
            ("Statement: {Effect: Allow, Action: [], Resource: b}".to_owned(), "empty `Action`"),
            ("Statement: {Effect: allow, Action: a, Resource: b}".to_owned(), "`Effect: Allow`"),
            (format!("Statement: [{{{good}, Sid: “a”}}]"), "character “"),
            (format!("Statement: [{{{good}, Sid: {}}}]", "a".repeat(MOST_INLINE_CHARACTERS)), "longer"),
        ] {
            let fault = prepare(&yaml(&policy)).unwrap_err().to_string();
            assert!(fault.contains(cause), "{fault}");
        }
    }
}
