//! How a resource's tags stand to its rules now, whatever an apply would make of them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::holdings::{Holding, Holdings};
use super::rules::{Policy, Rule, Rules};
use super::{Tagged, Tags, shown};
use crate::model::Address;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Compliance {
    Ok,
    Missing,
    /// It has another value than its rule asks for, or should not be there.
    Wrong,
}

/// One tag that a resource has, or that a rule names.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TagStatus {
    /// With credentials hidden.
    pub value: Option<String>,
    /// `None` where no rule names the tag.
    pub status: Option<Compliance>,
    /// Why it is missing or wrong, as a sentence.
    pub problem: Option<String>,
    /// The stack that owns it.
    pub owner: Option<String>,
}

/// One AKS cluster or pool in a report.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceTags {
    pub address: Address,
    pub subscription: String,
    pub resource_group: String,
    /// Its name in Azure.
    pub cluster: String,
    pub pool: Option<String>,
    /// `None` where no rule reaches it.
    pub complies: Option<bool>,
    pub tags: BTreeMap<String, TagStatus>,
}

/// By key, in the rule's spelling where there is one. `of_cluster` are the tags that a pool may inherit.
pub fn assess(rules: &Rules, live: Tagged, stack: &str, of_cluster: &Tags) -> BTreeMap<String, TagStatus> {
    let mut problems: BTreeMap<String, Option<String>> = BTreeMap::new();
    for (key, rule) in rules {
        problems.insert(key.clone(), problem(key, rule, live, of_cluster));
    }
    for (key, old) in rules.iter().filter_map(|(key, rule)| Some((key, rule.renamed_from()?))) {
        if live.find(old).is_some() && live.keys.find(rules, old).is_none() {
            problems.insert(old.to_owned(), Some(format!("the tag `{old}` is to be renamed to `{key}`")));
        }
    }
    let is_free = |key: &&String| live.keys.marker_part(key).is_none() && live.keys.find(&problems, key).is_none();
    let free = live.tags.keys().filter(is_free).map(|key| (key.clone(), describe(key, live, stack)));
    let ruled = problems.iter().map(|(key, problem)| {
        let tag = describe(key, live, stack);
        let verdict = match (problem, &tag.value) {
            (None, _) => Compliance::Ok,
            (Some(_), None) => Compliance::Missing,
            (Some(_), Some(_)) => Compliance::Wrong,
        };
        (key.clone(), TagStatus { status: Some(verdict), problem: problem.clone(), ..tag })
    });
    free.chain(ruled).collect()
}

fn describe(key: &str, live: Tagged, stack: &str) -> TagStatus {
    let Some(value) = live.value(key) else { return TagStatus::default() };
    let ours = live.claims.ours.iter().map(|marker| (stack, marker));
    let others = live.claims.others.iter().map(|(stack, marker)| (stack.as_str(), marker));
    let owns = |hold: &Holding| hold.is_exclusive() || hold.added(value);
    let owner = ours.chain(others).find_map(|(stack, marker)| {
        Holdings::of(marker.as_ref().ok()?).get(key, live.keys).is_some_and(owns).then(|| stack.to_owned())
    });
    let value = if value.is_empty() { String::new() } else { shown(key, value) };
    TagStatus { value: Some(value), owner, ..TagStatus::default() }
}

fn problem(key: &str, rule: &Rule, live: Tagged, of_cluster: &Tags) -> Option<String> {
    match rule {
        Rule::Value(wanted) => departure(key, live.value(key), wanted),
        Rule::Absent => live.value(key).map(|_| format!("the tag `{key}` must be absent")),
        Rule::Policy(policy) => policy_problem(key, policy, live, of_cluster),
    }
}

fn departure(key: &str, value: Option<&String>, wanted: &str) -> Option<String> {
    match value {
        None => Some(format!("the tag `{key}` is missing")),
        Some(value) if value == wanted => None,
        Some(_) => Some(format!("the tag `{key}` should be {}", shown(key, wanted))),
    }
}

fn policy_problem(key: &str, policy: &Policy, live: Tagged, of_cluster: &Tags) -> Option<String> {
    let value = live.value(key);
    let has_old_key = policy.renamed_from.as_ref().is_some_and(|old| live.find(old).is_some());
    let is_expected = policy.inherit || policy.default.is_some() || has_old_key;
    let inherited = if policy.inherit { live.keys.value(of_cluster, key) } else { None };
    (policy.breach(key, value.map(String::as_str)))
        .or_else(|| inherited.and_then(|inherited| departure(key, value, inherited)))
        .or_else(|| (is_expected && value.is_none()).then(|| format!("the tag `{key}` is missing")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Claims;
    use crate::model::tags::Keys;

    #[test]
    fn each_rule_judges_the_tags_as_they_are() {
        use Compliance::{Missing, Ok, Wrong};
        type ByKey = &'static [(&'static str, Option<Compliance>)];
        let cases: &[(&str, &str, ByKey)] = &[
            (
                "{a: x, b: x, c: x}",
                "{A: x, b: y, d: y}",
                &[("a", Some(Ok)), ("b", Some(Wrong)), ("c", Some(Missing)), ("d", None)],
            ),
            ("{a: null, b: null}", "{a: x, trueup-other: x}", &[("a", Some(Wrong)), ("b", Some(Ok))]),
            ("{a: {default: x}, b: {default: x}}", "{a: y}", &[("a", Some(Ok)), ("b", Some(Missing))]),
            ("{a: {require: x}, b: {require: true}}", "{a: xx}", &[("a", Some(Wrong)), ("b", Some(Missing))]),
            ("{a: {renamedFrom: b}}", "{B: x}", &[("a", Some(Missing)), ("b", Some(Wrong))]),
            ("{a: {renamedFrom: b}}", "{}", &[("a", Some(Ok))]),
            ("{cc: {inherit: true}, a: {inherit: true}}", "{cc: x}", &[("a", Some(Missing)), ("cc", Some(Wrong))]),
            ("{cc: {inherit: true}}", "{cc: c}", &[("cc", Some(Ok))]),
        ];
        for (rules, tags, expected) in cases {
            let tags: Tags = serde_yaml::from_str(tags).unwrap();
            let live = Tagged { tags: &tags, claims: &Claims::default(), keys: Keys::AnyCase };
            let of_cluster = Tags::from([("CC".to_owned(), "c".to_owned())]);
            let found = assess(&serde_yaml::from_str(rules).unwrap(), live, "ours", &of_cluster);
            let verdicts: Vec<_> = found.iter().map(|(key, tag)| (key.as_str(), tag.status)).collect();
            assert_eq!(verdicts, *expected, "{rules}");
        }
    }
}
