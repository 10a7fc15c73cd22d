//! What a manifest may say of one tag, and what is wrong with that before any resource is read.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Keys, MOST_TAGS, shown};

/// By tag key.
pub type Rules = BTreeMap<String, Rule>;

/// A tag's value, a rule for it, or `null`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "TagRule")]
pub enum Rule {
    /// The tag has this value.
    #[schemars(extend("x-expected" = "text (in quotes if it is empty, `null` or starts with `#`)"))]
    Value(String),
    Policy(Policy),
    /// The tag is absent, whoever set it.
    Absent,
}

/// A rule that lets each resource have its own value.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(rename = "TagPolicy", extend(
    "x-expected" = "a rule such as {default: TEXT}",
    "x-hints" = {"value": "write a fixed value by itself, as `KEY: VALUE`"}
))]
pub struct Policy {
    /// Set only where the tag is missing. Another value is no drift.
    pub default: Option<String>,
    /// The key under which a resource may still have the value. It moves to this key.
    pub renamed_from: Option<String>,
    /// Never written, only checked: a regular expression for the whole value, or `true` for any value.
    #[schemars(with = "Option<Required>")]
    pub require: Requirement,
    /// For an AKS node pool: take the cluster's value.
    pub inherit: bool,
    /// What the rules that this one overrides require.
    #[serde(skip)]
    pub also_required: Vec<Requirement>,
}

impl Policy {
    /// How a tag with this value, or with none, falls short of the first requirement that it breaks.
    pub fn breach(&self, key: &str, value: Option<&str>) -> Option<String> {
        [&self.require].into_iter().chain(&self.also_required).find_map(|required| required.breach(key, value))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum Required {
    Present(bool),
    Pattern(String),
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Option<Required>")]
pub enum Requirement {
    #[default]
    Nothing,
    AnyValue,
    /// [`faults`] reports one that does not compile.
    Pattern(String),
}

impl From<Option<Required>> for Requirement {
    fn from(written: Option<Required>) -> Self {
        match written {
            None | Some(Required::Present(false)) => Self::Nothing,
            Some(Required::Present(true)) => Self::AnyValue,
            Some(Required::Pattern(text)) => Self::Pattern(text),
        }
    }
}

type Compiled = Result<Arc<Regex>, regex::Error>;

/// The pattern for a whole value. One that has `\w` can take megabytes, so clusters share it and few are kept.
fn compiled(text: &str) -> Compiled {
    const MOST_KEPT: usize = 16;
    static KEPT: Mutex<Vec<(String, Compiled)>> = Mutex::new(Vec::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, whole)) = kept.iter().find(|(known, _)| known == text) {
        return whole.clone();
    }
    // By itself first, since the brackets around it could balance a stray one.
    let whole = Regex::new(text).and_then(|_| Regex::new(&format!("^(?:{text})$"))).map(Arc::new);
    // The newest makes way, since the patterns that all clusters share come early.
    kept.truncate(MOST_KEPT - 1);
    kept.push((text.to_owned(), whole.clone()));
    whole
}

impl Requirement {
    /// How a tag with this value, or with none, falls short.
    pub fn breach(&self, key: &str, value: Option<&str>) -> Option<String> {
        match (self, value) {
            (Self::Nothing, _) | (Self::AnyValue, Some(_)) => None,
            (_, None) => Some(format!("the required tag `{key}` is missing")),
            (Self::Pattern(text), Some(value)) if compiled(text).is_ok_and(|whole| whole.is_match(value)) => None,
            (Self::Pattern(text), Some(value)) => {
                Some(format!("the tag `{key}` is {}, which does not match the required `{text}`", shown(key, value)))
            }
        }
    }
}

impl Rule {
    pub fn policy(&self) -> Option<&Policy> {
        match self {
            Self::Policy(policy) => Some(policy),
            Self::Value(_) | Self::Absent => None,
        }
    }

    /// Holds the rule to the requirement of one that it overrides. A fixed value is checked at once, and the
    /// result says how it falls short.
    pub fn hold_to(&mut self, key: &str, required: Requirement) -> Option<String> {
        match self {
            Self::Value(value) => required.breach(key, Some(value)),
            Self::Absent => required.breach(key, None),
            Self::Policy(policy) => {
                if policy.require != required {
                    policy.also_required.push(required);
                }
                None
            }
        }
    }

    pub fn renamed_from(&self) -> Option<&str> {
        self.policy()?.renamed_from.as_deref()
    }

    pub fn inherits(&self) -> bool {
        self.policy().is_some_and(|policy| policy.inherit)
    }

    /// False for a rule that only checks.
    pub fn can_write(&self) -> bool {
        self.policy().is_none_or(|policy| policy.default.is_some() || policy.renamed_from.is_some() || policy.inherit)
    }

    /// The value that the manifest itself gives.
    fn text(&self) -> Option<&str> {
        match self {
            Self::Value(value) => Some(value),
            Self::Policy(policy) => policy.default.as_deref(),
            Self::Absent => None,
        }
    }
}

/// What one sort of resource allows in its tags.
pub struct Dialect {
    pub keys: Keys,
    /// Why the cloud would refuse this key with this value.
    pub refusal: fn(key: &str, value: &str) -> Option<String>,
    pub may_inherit: bool,
}

/// All that is wrong with one resource's rules, each with the key that it is about.
pub fn faults<'a>(rules: &'a Rules, dialect: &Dialect) -> Vec<(&'a str, String)> {
    let mut faults = Vec::new();
    for (key, rule) in rules {
        let twin = rules.keys().take_while(|other| *other != key).find(|other| dialect.keys.same(other, key));
        let found = [
            (dialect.refusal)(key, rule.text().unwrap_or_default()),
            twin.map(|twin| format!("`{key}` and `{twin}` are one tag to Azure, which ignores case; use one spelling")),
            rule.policy().and_then(|policy| policy_fault(key, policy, dialect)),
            rule.renamed_from().and_then(|old| rename_fault(key, old, rules, dialect)),
        ];
        faults.extend(found.into_iter().flatten().map(|fault| (key.as_str(), fault)));
    }
    let mut present = rules.iter().filter(|(_, rule)| !matches!(rule, Rule::Absent));
    if let Some((key, _)) = present.nth(MOST_TAGS - 1) {
        faults
            .push((key, format!("a resource takes {MOST_TAGS} tags, the ownership marker among them; declare fewer")));
    }
    faults
}

fn policy_fault(key: &str, policy: &Policy, dialect: &Dialect) -> Option<String> {
    if policy.inherit && !dialect.may_inherit {
        return Some(format!(
            "`inherit` gives an AKS node pool its cluster's value, so it belongs under `pools`; give `{key}` a value or another rule"
        ));
    }
    if let Requirement::Pattern(text) = &policy.require
        && let Err(error) = compiled(text)
    {
        // The lines before the last draw the pattern with a caret under it.
        let explanation = error.to_string();
        let cause = explanation.lines().last().unwrap_or_default().trim_start_matches("error: ");
        return Some(format!("`require` of `{key}` is no regular expression: {cause}; write `.*` for any text"));
    }
    let breach = policy.breach(key, Some(policy.default.as_deref()?))?;
    Some(format!("with its `default`, {breach}; change one of the two"))
}

fn rename_fault(key: &str, old: &str, rules: &Rules, dialect: &Dialect) -> Option<String> {
    let keys = dialect.keys;
    let also_takes_it = |(other, rule): &(&String, &Rule)| {
        *other != key && rule.renamed_from().is_some_and(|from| keys.same(from, old))
    };
    if keys.same(key, old) {
        Some(format!("`{key}` is renamed from itself, since `{old}` is the same tag; name the old key"))
    } else if let Some((other, _)) = rules.iter().find(also_takes_it) {
        Some(format!("`{key}` and `{other}` are both renamed from `{old}`; keep one of the two"))
    } else if keys.value(rules, old).is_some_and(|rule| !matches!(rule, Rule::Absent)) {
        Some(format!("`{key}` is renamed from `{old}`, which is declared too; drop `{old}`"))
    } else {
        (dialect.refusal)(old, "")
    }
}
