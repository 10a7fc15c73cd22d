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

impl Expression {
    /// One of `key=value`, `key==value`, `key!=value`, `key in (a,b)`, `key notin (a,b)`, `key` and `!key`.
    fn parse(text: &str) -> Option<Self> {
        let is_word = |word: &str| !word.contains(['=', '!', '(', ')', '<', '>']);
        let text = text.trim();
        let (key, operator, values) = if let Some((start, list)) = text.split_once('(') {
            let (key, word) = start.trim_end().rsplit_once(' ')?;
            let operator =
                [("in", Operator::In), ("notin", Operator::NotIn)].into_iter().find(|(known, _)| *known == word)?.1;
            (key, operator, list.strip_suffix(')').filter(|list| !list.trim().is_empty())?.split(',').collect())
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, Operator::NotIn, vec![value])
        } else if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
            (key, Operator::In, vec![value])
        } else if let Some(key) = text.strip_prefix('!') {
            (key, Operator::DoesNotExist, Vec::new())
        } else {
            (text, Operator::Exists, Vec::new())
        };
        let key = key.trim();
        let is_whole =
            !key.is_empty() && !key.contains(' ') && is_word(key) && values.iter().all(|value| is_word(value));
        let values = values.iter().map(|value| value.trim().to_owned()).collect();
        is_whole.then(|| Self { key: key.to_owned(), operator, values })
    }
}

impl LabelSelector {
    /// A label or value that it rules out, and that none of these has. A misspelt one would select every cluster.
    pub fn idle_negation<'a>(&self, fleet: impl Iterator<Item = &'a Labels> + Clone) -> Option<String> {
        self.match_expressions.iter().find_map(|Expression { key, operator, values }| {
            let live = || fleet.clone().filter_map(|labels| labels.get(key));
            match operator {
                Operator::DoesNotExist => live().next().is_none().then(|| key.clone()),
                Operator::NotIn => {
                    values.iter().find(|value| live().all(|live| live != *value)).map(|value| format!("{key}={value}"))
                }
                Operator::In | Operator::Exists => None,
            }
        })
    }

    /// In kubectl's syntax. Unlike kubectl it refuses an empty one, which is more likely an unset shell variable.
    pub fn parse(text: &str) -> Option<Self> {
        let mut is_in_list = false;
        let ends_expression = |c: char| {
            is_in_list = c == '(' || (is_in_list && c != ')');
            c == ',' && !is_in_list
        };
        let match_expressions = text.split(ends_expression).map(Expression::parse).collect::<Option<_>>()?;
        Some(Self { match_labels: Labels::new(), match_expressions })
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectls_syntax_selects_as_kubectl_does() {
        let labels = Labels::from([("env".into(), "prod".into()), ("trueup/region".into(), "eu".into())]);
        let matches = |text: &str| LabelSelector::parse(text).map(|selector| selector.matches(&labels));
        for text in [
            "env=prod",
            "env == prod",
            "env!=dev,tier!=web",
            "env in (dev, prod),!tier",
            "trueup/region",
            "tier notin(a)",
        ] {
            assert_eq!(matches(text), Some(true), "{text}");
        }
        for text in ["env=Prod", "env=", "env=prod,tier", "env notin (dev,prod)", "!env", "tier in (a)"] {
            assert_eq!(matches(text), Some(false), "{text}");
        }
        for text in ["", " ", "env=prod,", "=prod", "env in ()", "env in (a", "env of (a)", "env prod", "a=b=c", "a>1"]
        {
            assert_eq!(matches(text), None, "{text}");
        }
    }
}
