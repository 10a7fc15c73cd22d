//! What IAM refuses in an inline policy.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::document::{self, MOST_INLINE_CHARACTERS, VERSION};
use crate::text::suggest;

const DOCUMENT_KEYS: [&str; 3] = ["Version", "Id", "Statement"];
const STATEMENT_KEYS: [&str; 7] = ["Sid", "Effect", "Action", "NotAction", "Resource", "NotResource", "Condition"];
const OPERATORS: [&str; 27] = [
    "StringEquals",
    "StringNotEquals",
    "StringEqualsIgnoreCase",
    "StringNotEqualsIgnoreCase",
    "StringLike",
    "StringNotLike",
    "NumericEquals",
    "NumericNotEquals",
    "NumericLessThan",
    "NumericLessThanEquals",
    "NumericGreaterThan",
    "NumericGreaterThanEquals",
    "DateEquals",
    "DateNotEquals",
    "DateLessThan",
    "DateLessThanEquals",
    "DateGreaterThan",
    "DateGreaterThanEquals",
    "Bool",
    "BinaryEquals",
    "IpAddress",
    "NotIpAddress",
    "ArnEquals",
    "ArnNotEquals",
    "ArnLike",
    "ArnNotLike",
    "Null",
];

#[derive(Debug)]
pub struct Fault {
    /// The place in `Statement` of the one that is at fault. `None` for the document as a whole.
    pub statement: Option<usize>,
    /// It follows the policy's name in a sentence.
    pub error: anyhow::Error,
}

/// The document to send for a declared policy, or the first fault of each statement.
pub fn prepare(declared: &Value) -> Result<Value, Vec<Fault>> {
    let document = whole(declared).map_err(|error| vec![Fault { statement: None, error }])?;
    let mut sids = BTreeSet::new();
    let mut faults = Vec::new();
    for (index, statement) in items(&document["Statement"]).iter().enumerate() {
        if let Err(error) = check_sid(&statement["Sid"], &mut sids).and_then(|()| check_statement(statement)) {
            faults.push(Fault { statement: Some(index), error });
        }
    }
    if faults.is_empty() { Ok(document) } else { Err(faults) }
}

/// IAM takes one item in place of a list.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        only => std::slice::from_ref(only),
    }
}

fn whole(declared: &Value) -> Result<Value> {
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
    ensure!(!items(&document["Statement"]).is_empty(), "has no `Statement`");
    if let Some(stray) = document.to_string().chars().find(|c| *c > '\u{ff}') {
        bail!("has the character {stray}, which IAM does not allow");
    }
    ensure!(
        document::size(&document) <= MOST_INLINE_CHARACTERS,
        "is longer than IAM's {MOST_INLINE_CHARACTERS} characters; move some of it to a managed policy in `policyArns`"
    );
    Ok(document)
}

fn check_sid<'a>(sid: &'a Value, earlier: &mut BTreeSet<&'a str>) -> Result<()> {
    if sid.is_null() || sid == "" {
        return Ok(());
    }
    let text = sid.as_str().with_context(|| format!("has the `Sid` {sid}, which is no text; put it in quotes"))?;
    ensure!(
        text.chars().all(|c| c.is_ascii_alphanumeric()),
        "has the `Sid` {sid}, and IAM allows only letters and digits there"
    );
    ensure!(earlier.insert(text), "has the `Sid` {sid} twice; give each statement its own, or none");
    Ok(())
}

fn check_statement(statement: &Value) -> Result<()> {
    if !statement["Principal"].is_null() {
        bail!("has a `Principal`, which belongs in a trust policy; trueup writes that one itself");
    }
    check_keys(statement, &STATEMENT_KEYS)?;
    if statement["Effect"] != "Allow" && statement["Effect"] != "Deny" {
        bail!("has a statement without `Effect: Allow` or `Effect: Deny`");
    }
    let actions = one_of(statement, "Action", "NotAction")?;
    let resources = one_of(statement, "Resource", "NotResource")?;
    if let Some(action) = actions.iter().find(|action| !action.as_str().is_some_and(is_action)) {
        bail!("has the action {action}; write it with its service, as in \"s3:GetObject\"");
    }
    resources.iter().try_for_each(check_resource)?;
    statement.get("Condition").map_or(Ok(()), check_condition)
}

fn one_of<'a>(statement: &'a Value, key: &str, opposite: &str) -> Result<&'a [Value]> {
    let given = match (statement.get(key), statement.get(opposite)) {
        (Some(given), None) | (None, Some(given)) => items(given),
        _ => bail!("has a statement that needs exactly one of `{key}` and `{opposite}`"),
    };
    ensure!(!given.is_empty(), "has a statement with an empty `{key}` or `{opposite}`");
    Ok(given)
}

fn check_resource(resource: &Value) -> Result<()> {
    let parts: Vec<_> = resource.as_str().unwrap_or_default().split(':').collect();
    match parts[..] {
        ["*"] => Ok(()),
        ["arn", _, "iam", region, ..] | ["arn", _, "s3", region, "", ..] if is_literal(region) => {
            bail!("has the resource {resource}, whose kind of ARN takes no region")
        }
        // IAM completes a short ARN with wildcards.
        ["arn", _, ..] => Ok(()),
        _ => bail!("has the resource {resource}; write an ARN, or \"*\""),
    }
}

fn is_literal(part: &str) -> bool {
    !part.is_empty() && !part.contains(['*', '?', '$'])
}

/// A resource of the policy that lies in another partition than this one. IAM refuses those.
pub fn foreign_resource<'a>(policy: &'a Value, partition: &str) -> Option<&'a str> {
    let statements = items(&policy["Statement"]).iter();
    let resources = statements.flat_map(|statement| ["Resource", "NotResource"].map(|key| items(&statement[key])));
    let is_foreign = |arn: &&str| arn.split(':').nth(1).is_some_and(|its| is_literal(its) && its != partition);
    resources.flatten().filter_map(Value::as_str).find(is_foreign)
}

fn is_action(text: &str) -> bool {
    let Some((service, operation)) = text.split_once(':') else { return text == "*" };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-.".contains(c);
    !service.is_empty() && service.chars().all(is_plain) && !operation.contains(':')
}

fn check_condition(condition: &Value) -> Result<()> {
    const FORM: &str = "has a `Condition` of another form than `{OPERATOR: {KEY: VALUES}}`";
    for (operator, tests) in condition.as_object().context(FORM)? {
        let name = ["ForAllValues:", "ForAnyValue:"].iter().find_map(|set| operator.strip_prefix(set));
        let name = name.unwrap_or(operator);
        let name = name.strip_suffix("IfExists").filter(|name| *name != "Null").unwrap_or(name);
        ensure!(
            OPERATORS.contains(&name),
            "has the unknown condition operator `{operator}`; {}",
            suggest(name, OPERATORS)
        );
        let is_scalar = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
        for values in tests.as_object().context(FORM)?.values() {
            ensure!(!values.is_null() && items(values).iter().all(is_scalar), "{FORM}");
            // Every form of a date that IAM takes begins with a digit.
            let is_no_date = |value: &&Value| value.as_str().is_some_and(|text| text.starts_with(char::is_alphabetic));
            if let Some(value) = items(values).iter().find(is_no_date).filter(|_| name.starts_with("Date")) {
                bail!("compares a date with {value}; write a time such as \"2027-01-31T00:00:00Z\"");
            }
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

    const GOOD: &str = "Effect: Allow, Action: 's3:*', Resource: '*'";

    fn yaml(text: &str) -> Value {
        serde_yaml::from_str(text).unwrap()
    }

    #[test]
    fn what_iam_accepts_passes_and_gets_a_version() {
        let expected = yaml(&format!("{{Version: '2012-10-17', Statement: [{{{GOOD}}}]}}"));
        assert_eq!(prepare(&yaml(&format!("Statement: [{{{GOOD}}}]"))).unwrap(), expected);
        assert_eq!(prepare(&expected.to_string().into()).unwrap(), expected);
        for statements in [
            format!("{{{GOOD}, Sid: ''}}, {{{GOOD}, Sid: ''}}"),
            format!("{{{GOOD}, Condition: {{'ForAnyValue:StringLikeIfExists': {{k: [a]}}, 'Null': {{k: false}}}}}}"),
            "{Effect: Allow, Action: '*', Resource: ['arn:aws:s3:::b', 'arn:aws:s3:eu-west-1:1:accesspoint/a']}"
                .to_owned(),
            "{Effect: Deny, NotAction: ['*', 'eks-auth:Assume*'], NotResource: 'arn:*:ec2:*'}".to_owned(),
        ] {
            prepare(&yaml(&format!("Statement: [{statements}]"))).unwrap();
        }
    }

    #[test]
    fn a_policy_that_iam_would_refuse_is_refused_with_the_cause() {
        for (policy, cause) in [
            ("'arn:aws:iam::aws:policy/X'".to_owned(), "policyArns"),
            ("'{Statement'".to_owned(), "not JSON"),
            ("'[]'".to_owned(), "must be a map"),
            ("Statement: []".to_owned(), "no `Statement`"),
            (format!("Statements: [{{{GOOD}}}]"), "unknown key `Statements`"),
            (format!("{{Version: '2024-01-01', Statement: [{{{GOOD}}}]}}"), "`Version`"),
            (format!("Statement: [{{{GOOD}, Principal: '*'}}]"), "trust policy"),
            (format!("Statement: [{{{GOOD}, NotAction: a}}]"), "exactly one of `Action`"),
            ("Statement: {Effect: Allow, Action: a}".to_owned(), "exactly one of `Resource`"),
            ("Statement: {Effect: Allow, Action: [], Resource: b}".to_owned(), "empty `Action`"),
            ("Statement: {Effect: allow, Action: a, Resource: b}".to_owned(), "`Effect: Allow`"),
            ("Statement: {Effect: Allow, Action: '*:Get', Resource: '*'}".to_owned(), "with its service"),
            ("Statement: {Effect: Allow, Action: {s3: Get}, Resource: '*'}".to_owned(), "with its service"),
            (format!("Statement: [{{{GOOD}, Condition: {{StringEquals: x}}}}]"), "another form"),
            (format!("Statement: [{{{GOOD}, Condition: {{NullIfExists: {{k: true}}}}}}]"), "unknown condition"),
            (format!("Statement: [{{{GOOD}, Condition: {{DateLessThan: {{k: tomorrow}}}}}}]"), "compares a date"),
            ("Statement: {Effect: Allow, Action: '*', Resource: 'arn:aws:s3:eu-west-1::b'}".to_owned(), "no region"),
            ("Statement: {Effect: Allow, Action: '*', Resource: 'arn:aws:iam:eu-west-1:1:a'}".to_owned(), "no region"),
            (format!("Statement: [{{{GOOD}, Sid: 1}}]"), "in quotes"),
            (format!("Statement: [{{{GOOD}, Sid: “a”}}]"), "character “"),
            (format!("Statement: [{{{GOOD}, Sid: {}}}]", "a".repeat(MOST_INLINE_CHARACTERS)), "longer"),
        ] {
            let fault = prepare(&yaml(&policy)).unwrap_err()[0].error.to_string();
            assert!(fault.contains(cause), "{fault}");
        }
    }
}
