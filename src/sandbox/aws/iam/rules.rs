//! What IAM refuses in names, tags and documents, and its default quotas.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::super::identity::sts_error;
use super::IamRole;
use crate::sandbox::{Reply, Request, Tags};

fn invalid(message: &str) -> Reply {
    sts_error(400, "ValidationError", message)
}

fn malformed(message: &str) -> Reply {
    sts_error(400, "MalformedPolicyDocument", message)
}

pub(super) fn check_name(name: &str, longest: usize) -> Result<(), Reply> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c);
    let is_valid = (1..=longest).contains(&name.len()) && name.chars().all(is_allowed);
    if is_valid {
        Ok(())
    } else {
        Err(invalid(&format!("The name must have 1 to {longest} of: letters, digits and +=,.@_-")))
    }
}

pub(super) fn check_path(path: &str) -> Result<(), Reply> {
    let is_valid = path.len() <= 512 && path.starts_with('/') && path.ends_with('/');
    if is_valid { Ok(()) } else { Err(invalid("The path must begin and end with /")) }
}

/// Merges the request's tags into `tags`. Keys ignore case.
pub(super) fn add_tags(tags: &mut Tags, request: &Request) -> Result<(), Reply> {
    let part = |number: usize, part: &str| request.field(&format!("Tags.member.{number}.{part}"));
    for (key, value) in (1..).map_while(|number| part(number, "Key").zip(part(number, "Value"))) {
        let is_allowed = |c: char| c.is_alphanumeric() || " _.:/=+-@".contains(c);
        let fits = (1..=128).contains(&key.chars().count()) && value.chars().count() <= 256;
        if !fits || !key.chars().chain(value.chars()).all(is_allowed) || key.to_lowercase().starts_with("aws:") {
            return Err(invalid(&format!("The tag {key} is invalid")));
        }
        let spelling = tags.keys().find(|live| live.eq_ignore_ascii_case(&key)).cloned();
        tags.insert(spelling.unwrap_or(key), value);
    }
    Ok(())
}

pub(super) fn statements(document: &Value) -> &[Value] {
    listed(&document["Statement"])
}

fn listed(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        only => std::slice::from_ref(only),
    }
}

fn check_grammar(statement: &Value) -> Result<(), Reply> {
    static FORMS: LazyLock<[(&str, Regex); 3]> = LazyLock::new(|| {
        [("Sid", "^[0-9A-Za-z]*$"), ("Action", r"^(\*|[0-9A-Za-z.-]+:[^:]*)$"), ("Resource", r"^(\*$|arn:)")]
            .map(|(key, form)| (key, Regex::new(form).expect("a valid pattern")))
    });
    static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
        let compared =
            "String(Not)?(Equals(IgnoreCase)?|Like)|(Numeric|Date)((Not)?Equals|(Less|Greater)Than(Equals)?)";
        let others = "Bool|BinaryEquals|(Not)?IpAddress|Arn(Not)?(Equals|Like)";
        Regex::new(&format!("^(ForAllValues:|ForAnyValue:)?(Null|({compared}|{others})(IfExists)?)$"))
            .expect("a valid pattern")
    });
    for (key, form) in &*FORMS {
        let mut values = listed(&statement[key]).iter().chain(listed(&statement[format!("Not{key}")]));
        if let Some(value) = values.find(|value| !value.as_str().is_some_and(|text| form.is_match(text))) {
            return Err(malformed(&format!("{key} {value} is not in a valid format.")));
        }
    }
    static MISPLACED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^arn:(aws-[a-z-]+:|[^:]*:(iam:[a-z0-9-]+:|s3:[a-z0-9-]+::))").expect("a valid pattern")
    });
    let resources = listed(&statement["Resource"]).iter().chain(listed(&statement["NotResource"]));
    if let Some(arn) = resources.filter_map(Value::as_str).find(|arn| MISPLACED.is_match(arn)) {
        return Err(malformed(&format!("The partition or the region of resource {arn} is not valid.")));
    }
    let mut conditions = statement["Condition"].as_object().into_iter().flatten();
    if conditions.any(|(operator, tests)| !OPERATOR.is_match(operator) || !tests.is_object()) {
        return Err(malformed("Syntax errors in policy."));
    }
    Ok(())
}

/// `needs` and `forbids` are keys of each statement. `Not` before the first does as well.
fn parse(text: &str, needs: &str, forbids: &str) -> Result<Value, Reply> {
    if text.chars().any(|c| c > '\u{ff}') {
        return Err(invalid("The policy document has characters above U+00FF"));
    }
    let document: Value = serde_json::from_str(text).map_err(|_| malformed("This policy contains invalid Json"))?;
    let is_valid = |statement: &Value| {
        let has = |key: &str| !statement[key].is_null() || !statement[format!("Not{key}")].is_null();
        matches!(statement["Effect"].as_str(), Some("Allow" | "Deny")) && has("Action") && has(needs) && !has(forbids)
    };
    if statements(&document).is_empty() || !statements(&document).iter().all(is_valid) {
        return Err(malformed("Syntax errors in policy."));
    }
    statements(&document).iter().try_for_each(check_grammar)?;
    let sids = statements(&document).iter().filter_map(|statement| statement["Sid"].as_str());
    let mut seen = BTreeSet::new();
    if !sids.filter(|sid| !sid.is_empty()).all(|sid| seen.insert(sid)) {
        return Err(malformed("Statement IDs (SID) in a single policy must be unique."));
    }
    Ok(document)
}

pub(super) fn parse_trust(text: &str) -> Result<Value, Reply> {
    parse(text, "Principal", "Resource")
}

pub(super) fn parse_policy(text: &str) -> Result<Value, Reply> {
    parse(text, "Resource", "Principal")
}

pub(super) fn check_quotas(role: &IamRole) -> Result<(), Reply> {
    let size = |document: &Value| document.to_string().chars().filter(|c| !c.is_whitespace()).count();
    let quotas = [
        ("PoliciesPerRole", role.attached.len(), 10),
        ("TagsPerRole", role.tags.len(), 50),
        ("ACLSizePerRole", size(&role.trust), 2048),
        ("the size of inline policies", role.inline.values().map(size).sum(), 10_240),
    ];
    match quotas.into_iter().find(|(_, used, most)| used > most) {
        Some((quota, _, most)) => {
            Err(sts_error(409, "LimitExceeded", &format!("Cannot exceed quota for {quota}: {most}")))
        }
        None => Ok(()),
    }
}
