//! Label selectors: the short form, and that of Kubernetes.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::cluster::Labels;

/// Matches the clusters that have all of these labels. A list of values means any of them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct LabelSet(BTreeMap<String, LabelValues>);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
enum LabelValues {
    One(String),
    AnyOf(Vec<String>),
}

impl LabelValues {
    fn as_slice(&self) -> &[String] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::AnyOf(values) => values,
        }
    }
}

impl LabelSet {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|(key, values)| labels.get(key).is_some_and(|value| values.as_slice().contains(value)))
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Each label with the values that it may have.
    pub fn required(&self) -> impl Iterator<Item = (&String, &[String])> {
        self.0.iter().map(|(key, values)| (key, values.as_slice()))
    }
}

/// As in `env=prod|staging,ring=1`.
impl fmt::Display for LabelSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> =
            self.0.iter().map(|(key, values)| format!("{key}={}", values.as_slice().join("|"))).collect();
        f.write_str(&pairs.join(","))
    }
}

/// Matches the clusters that meet every condition. An empty selector matches all.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LabelSelector {
    /// Labels that must have these values.
    #[serde(default)]
    pub match_labels: Labels,
    /// Conditions on single labels.
    #[serde(default)]
    pub match_expressions: Vec<Expression>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expression {
    /// The label.
    pub key: String,
    /// How the label is tested. `NotIn` also matches a cluster that lacks it.
    pub operator: Operator,
    /// Needed by `In` and `NotIn`, refused by the others.
    #[serde(default)]
    pub values: Vec<String>,
}

/// `NotIn` also matches a cluster that lacks the label.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

pub fn has_all(labels: &Labels, wanted: &Labels) -> bool {
    wanted.iter().all(|(key, value)| labels.get(key) == Some(value))
}

impl LabelSelector {
    pub fn matches(&self, labels: &Labels) -> bool {
        has_all(labels, &self.match_labels)
            && self.match_expressions.iter().all(|expression| {
                let value = labels.get(&expression.key);
                let listed = || value.is_some_and(|value| expression.values.contains(value));
                match expression.operator {
                    Operator::In => listed(),
                    Operator::NotIn => !listed(),
                    Operator::Exists => value.is_some(),
                    Operator::DoesNotExist => value.is_none(),
                }
            })
    }

    /// Each label that must be there with one of some values.
    pub fn required(&self) -> impl Iterator<Item = (&String, &[String])> {
        let listed = self.match_expressions.iter().filter(|expression| matches!(expression.operator, Operator::In));
        let exact = self.match_labels.iter().map(|(key, value)| (key, std::slice::from_ref(value)));
        exact.chain(listed.map(|expression| (&expression.key, expression.values.as_slice())))
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.match_labels.keys().chain(self.match_expressions.iter().map(|expression| &expression.key))
    }
}
