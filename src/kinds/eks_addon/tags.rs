//! An add-on's tags: what EKS takes, what a plan does to them, and the requests that it takes.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::live::Live;
use super::spec::Addon;
use super::write::Write;
use crate::kinds::tag_rules;
use crate::manifest::{Node, Problems};
use crate::model::tags::{self, Dialect, Keys, MOST_TAGS, Rules, TagEdit, Tagged, Tags, TooMany};
use crate::model::{Claims, Difference, Edit, Marker};

const DIALECT: Dialect = Dialect { keys: Keys::Exact, refusal: fault, may_inherit: false };
static NO_TAGS: Tags = Tags::new();
static NO_CLAIMS: Claims = Claims { ours: None, others: BTreeMap::new() };

/// Checks an entry's `tags`, offline.
pub fn check(rules: &Rules, entry: &Node, problems: &mut Problems) {
    if let Some(written) = entry.get("tags") {
        tag_rules::check(rules, &[written], &DIALECT, problems);
    }
}

/// Why a manifest may not declare this tag.
pub fn fault(key: &str, value: &str) -> Option<String> {
    if is_reserved(key) || is_reserved(value) {
        Some(format!("AWS reserves `aws:` at the start of tag keys and values; change the tag `{key}`"))
    } else if !(1..=128).contains(&key.chars().count()) {
        Some("an EKS tag's key has 1 to 128 characters".to_owned())
    } else if value.chars().count() > 256 {
        Some(format!("an EKS tag's value has at most 256 characters; shorten that of `{key}`"))
    } else {
        tags::reserved_for_markers(key)
    }
}

fn is_reserved(text: &str) -> bool {
    text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("aws:"))
}

/// AWS promises only these characters, without saying that EKS refuses all others.
fn doubt(key: &str, value: &str) -> Option<String> {
    let is_safe = key.chars().chain(value.chars()).all(|c| c.is_alphanumeric() || " +-=._:/@".contains(c));
    (!is_safe).then(|| format!("EKS may refuse the tag `{key}`; keep to letters, digits, spaces and + - = . _ : / @"))
}

/// What an entry's rules do to the live tags.
pub struct AddonTags<'a> {
    rules: &'a Rules,
    plan: tags::TagPlan<'a>,
}

impl<'a> AddonTags<'a> {
    pub fn new(spec: &'a Addon, live: Option<&'a Live>) -> Result<Self> {
        Ok(Self { rules: &spec.tags, plan: tags::TagPlan::new(&spec.tags, tagged(live))? })
    }

    pub fn diff(&self) -> Vec<Difference> {
        self.plan.diff()
    }

    pub fn change(&self) -> Edit {
        self.plan.change()
    }

    pub fn notes(&self) -> Vec<String> {
        self.plan.notes()
    }

    pub fn warnings(&self) -> Vec<String> {
        let doubts = self.plan.edit().set.into_iter().filter_map(|(key, value)| doubt(&key, &value));
        doubts.chain(self.plan.warnings()).collect()
    }

    /// `marker`, with the tags that the stack will hold.
    pub fn claimed_in(&self, marker: Marker) -> Marker {
        self.plan.record_in(marker)
    }

    /// The tags that the add-on will have, less those that AWS and the markers put there.
    fn ordinary(&self) -> Tags {
        let mut tags = self.plan.result();
        tags.retain(|key, _| !is_reserved(key) && Keys::Exact.marker_part(key).is_none());
        tags
    }

    /// The keys of the tags that stay, and that the manifest alone could not bring back.
    pub fn undeclared(&self) -> Result<Vec<String>> {
        let from_scratch = tags::TagPlan::new(self.rules, tagged(None))?.result();
        let at_risk = self.ordinary().into_iter().filter(|(key, value)| from_scratch.get(key) != Some(value));
        Ok(at_risk.map(|(key, _)| key).collect())
    }

    /// All the tags of a new add-on.
    pub fn for_creation(&self, stack: &str, marker: &Marker) -> Result<Tags> {
        let tags = TagEdit::of_marker(&NO_TAGS, stack, Some(marker), Keys::Exact).applied_to(&self.ordinary());
        check_count(count(&tags))?;
        Ok(tags)
    }

    /// The next write that the tags and the marker take, if any, with the name of its step.
    ///
    /// EKS sets and removes tags in separate requests. A dropped tag goes first, while the marker still
    /// lists it. A marker's spare parts go last, and so does a renamed tag, once its value is safe.
    pub fn next_write(&self, live: &Live, stack: &str, marker: &Marker) -> Result<Option<(&'static str, Write)>> {
        let TagEdit { set, remove } = self.plan.edit();
        let mut then = TagEdit::of_marker(&live.tags, stack, Some(marker), Keys::Exact);
        if set.is_empty() && remove.is_empty() && then.is_empty() {
            return Ok(None);
        }
        let (renamed, first_remove): (Vec<_>, Vec<_>) = remove.into_iter().partition(|key| self.plan.is_renamed(key));
        let needed = count(&then.applied_to(&self.plan.result())) + renamed.len();
        check_count(needed)?;
        // New tags that need the room of the spare parts wait for the next step.
        let has_room = needed + then.remove.len() <= MOST_TAGS;
        if has_room {
            then.set.extend(set);
            then.remove.extend(renamed);
        }
        let write = Write::Tag { arn: live.arn.clone(), first_remove, then };
        Ok(Some((if has_room { "tag" } else { "marker" }, write)))
    }
}

fn tagged(live: Option<&Live>) -> Tagged<'_> {
    let (tags, claims) = live.map_or((&NO_TAGS, &NO_CLAIMS), |live| (&live.tags, &live.claims));
    Tagged { tags, claims, keys: Keys::Exact }
}

pub fn marking(live: &Live, stack: &str, marker: &Marker) -> Result<Write> {
    let then = TagEdit::of_marker(&live.tags, stack, Some(marker), Keys::Exact);
    check_count(count(&then.applied_to(&live.tags)))?;
    Ok(Write::Tag { arn: live.arn.clone(), first_remove: Vec::new(), then })
}

/// Removes the stack's marker, and nothing else.
pub fn release(live: &Live, stack: &str) -> Write {
    let edit = TagEdit::of_marker(&live.tags, stack, None, Keys::Exact);
    Write::Tag { arn: live.arn.clone(), first_remove: edit.remove, then: TagEdit::default() }
}

fn count(tags: &Tags) -> usize {
    tags.keys().filter(|key| !is_reserved(key)).count()
}

fn check_count(count: usize) -> Result<()> {
    ensure!(
        count <= MOST_TAGS,
        TooMany(format!(
            "it would have {count} tags with the ownership marker, and EKS allows {MOST_TAGS}; remove some"
        ))
    );
    Ok(())
}
