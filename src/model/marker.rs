//! The ownership marker and its text. This is a stored format: docs/stored-formats.md specifies it,
//! and every later release must read what this one writes.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tags::TAG_FIELD;
use super::{Record, Way};
use crate::text::digest;

const NEWEST_VERSION: u32 = 3;
/// CloudFormation's limit for an add-on's tag value, one below that of both clouds.
const PART_LENGTH: usize = 255;
/// Room for `v3 parts:NN sum:XXXXXXXX `.
const FIRST_PART_BODY: usize = PART_LENGTH - 28;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-').remove(b'/');

/// What happens to a resource once the manifest no longer declares it.
// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum OnRemove {
    /// Delete it.
    #[default]
    Delete,
    /// Delete the EKS add-on, and leave its software running.
    Preserve,
    /// Remove only the marker.
    Release,
    /// Fail the plan.
    Refuse,
}

impl OnRemove {
    const ALL: [OnRemove; 4] = [Self::Delete, Self::Preserve, Self::Release, Self::Refuse];

    pub fn word(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Preserve => "preserve",
            Self::Release => "release",
            Self::Refuse => "refuse",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marker {
    pub on_remove: OnRemove,
    /// The resource existed before the stack took it.
    pub adopted: bool,
    /// The tag keys that the stack owns.
    pub tags: BTreeSet<String>,
    /// Those of `tags` that were there before the stack took them, and stay when they are dropped.
    pub kept_tags: BTreeSet<String>,
    /// The tags that a `default` has set, each as `KEY/SUM`. One is the stack's while its value has that checksum.
    pub default_tags: BTreeSet<String>,
    /// Owned fields that are cleared when they are no longer declared. The kind names them.
    pub fields: BTreeSet<String>,
    /// Owned fields that had a value before the stack took them, and keep theirs afterwards.
    pub kept: BTreeSet<String>,
    /// The placements that chose the cluster for this resource.
    pub placements: BTreeSet<String>,
    /// Resources of the same kind, on the same cluster, that this one depends on.
    pub needs: BTreeSet<String>,
    /// Fields whose values came from the environment. They are never shown, even when they go.
    pub hidden: BTreeSet<String>,
    /// The version at which its last upgrade began. Going below that is a loss.
    pub upgraded_from: Option<String>,
    pub record: Record,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unreadable {
    #[error("is damaged: {0}")]
    Damaged(&'static str),
    #[error("has format version {0}, which needs a newer trueup")]
    Newer(u32),
}

/// Whether `field` is `outer`, or lies inside it.
pub fn is_within(field: &str, outer: &str) -> bool {
    field.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Marker {
    /// Whether the stack owns this field, or some part of it.
    pub fn holds(&self, field: &str) -> bool {
        let is_tag = |key| self.kept_tags.iter().any(|own| own.eq_ignore_ascii_case(key));
        self.fields.iter().chain(&self.kept).any(|own| is_within(own, field))
            || field.strip_prefix(TAG_FIELD).is_some_and(is_tag)
    }

    /// Brings what the stack holds and its record into line. Once a field is no longer the stack's, its original
    /// value has been put back. What a rollback gives back to others was there before the stack, so it stays.
    pub fn settled(mut self) -> Self {
        let mut originals = std::mem::take(&mut self.record.originals);
        originals.retain(|field, _| self.holds(field));
        self.record.originals = originals;
        for cleared in self.record.cleared.iter().filter(|_| self.record.way == Way::Rollback) {
            self.kept.extend(self.fields.extract_if(.., |own| is_within(own, cleared)));
            let key = cleared.strip_prefix(TAG_FIELD).unwrap_or_default();
            self.kept_tags.extend(self.tags.iter().filter(|own| own.eq_ignore_ascii_case(key)).cloned());
        }
        self
    }

    /// Those that have items.
    fn sections(&self) -> impl Iterator<Item = (&'static str, Vec<&String>)> {
        let sections: [(_, Vec<_>); 9] = [
            ("tags", self.tags.iter().collect()),
            ("fields", self.fields.iter().collect()),
            ("kept", self.kept.iter().collect()),
            ("placements", self.placements.iter().collect()),
            ("needs", self.needs.iter().collect()),
            ("kept-tags", self.kept_tags.iter().collect()),
            ("default-tags", self.default_tags.iter().collect()),
            ("hidden", self.hidden.iter().collect()),
            ("upgraded-from", self.upgraded_from.iter().collect()),
        ];
        sections.into_iter().filter(|(_, items)| !items.is_empty())
    }

    fn header(parts: usize, body: &str) -> String {
        format!("v{NEWEST_VERSION} parts:{parts} sum:{}", checksum(body))
    }

    /// The readable part, with no header.
    pub fn body(&self) -> String {
        let mut body = format!("on-remove:{}", self.on_remove.word());
        if self.adopted {
            body.push_str(" adopted");
        }
        for (name, items) in self.sections() {
            let items: Vec<_> =
                items.iter().map(|item| utf8_percent_encode(item, ESCAPED).to_string().replace('%', "@")).collect();
            body.push_str(&format!(" {name}:{}", items.join("+")));
        }
        for (name, text) in self.record.sections() {
            body.push_str(&format!(" {name}:{text}"));
        }
        body
    }

    /// One value with no limit on its length, for an annotation.
    pub fn to_text(&self) -> String {
        let body = self.body();
        format!("{} {body}", Self::header(1, &body))
    }

    /// The values of the tags `trueup-STACK`, `trueup-STACK.2` and so on.
    pub fn to_parts(&self) -> Vec<String> {
        let body = self.body();
        let mut chunks = Vec::new();
        let mut rest = body.as_str();
        while !rest.is_empty() {
            let room = if chunks.is_empty() { FIRST_PART_BODY } else { PART_LENGTH - 1 };
            // Consoles trim values, so a space moves on to the next part.
            let chunk = rest[..room.min(rest.len())].trim_end();
            rest = &rest[chunk.len()..];
            chunks.push(chunk);
        }
        let first = format!("{} {}", Self::header(chunks.len(), &body), chunks[0]);
        std::iter::once(first).chain(chunks[1..].iter().map(|chunk| format!("+{chunk}"))).collect()
    }

    /// As the first part states it.
    pub fn count_of_parts(first: Option<&str>) -> usize {
        first.and_then(|first| first.split(' ').nth(1)?.strip_prefix("parts:")?.parse().ok()).unwrap_or(0)
    }

    pub fn from_text(text: &str) -> Result<Marker, Unreadable> {
        Self::from_parts(|number| (number == 1).then_some(text))
    }

    /// `part` gives the value with that number, from 1. Parts past the stated count are leftovers.
    pub fn from_parts<'a>(part: impl Fn(usize) -> Option<&'a str>) -> Result<Marker, Unreadable> {
        let damaged = Unreadable::Damaged;
        let mut words = part(1).ok_or(damaged("its first part is missing"))?.splitn(4, ' ');
        let mut next = |prefix| {
            words.next().and_then(|word| word.strip_prefix(prefix)).ok_or(damaged("its header is not trueup's"))
        };
        match next("v")?.parse() {
            Ok(1..=NEWEST_VERSION) => {}
            Ok(version) if version > NEWEST_VERSION => return Err(Unreadable::Newer(version)),
            _ => return Err(damaged("it has no format version")),
        }
        next("parts:")?;
        let count = Some(Self::count_of_parts(part(1)))
            .filter(|count| *count > 0)
            .ok_or(damaged("it has no count of parts"))?;
        let sum = next("sum:")?;
        let mut body = next("")?.to_owned();
        for number in 2..=count {
            body.push_str(
                part(number).and_then(|part| part.strip_prefix('+')).ok_or(damaged("one of its parts is missing"))?,
            );
        }
        if sum != checksum(&body) {
            return Err(damaged("its checksum does not match, so it was edited or cut"));
        }
        parse_body(&body).ok_or(damaged("it has a section that its version does not know"))
    }
}

pub(super) fn checksum(body: &str) -> String {
    digest(body)[..8].to_owned()
}

fn parse_body(body: &str) -> Option<Marker> {
    let mut sections = body.split(' ');
    let word = sections.next()?.strip_prefix("on-remove:")?;
    let mut marker =
        Marker { on_remove: OnRemove::ALL.into_iter().find(|choice| choice.word() == word)?, ..Marker::default() };
    for section in sections {
        if section == "adopted" {
            marker.adopted = true;
            continue;
        }
        let (name, text) = section.split_once(':')?;
        let unescape = |item: &str| Some(percent_decode_str(&item.replace('@', "%")).decode_utf8().ok()?.into_owned());
        let mut items: BTreeSet<_> = text.split('+').map(unescape).collect::<Option<_>>()?;
        match name {
            "tags" => marker.tags = items,
            "fields" => marker.fields = items,
            "kept" => marker.kept = items,
            "placements" => marker.placements = items,
            "needs" => marker.needs = items,
            "kept-tags" => marker.kept_tags = items,
            "default-tags" => marker.default_tags = items,
            "hidden" => marker.hidden = items,
            "upgraded-from" => marker.upgraded_from = items.pop_first(),
            "from" | "to" | "rolled-back" => marker.record.read_version_2(name, items),
            _ => marker.record.read_section(name, text)?,
        }
    }
    Some(marker)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::model::{Difference, Edit, Evidence, Occasion};

    fn any_marker() -> impl Strategy<Value = Marker> {
        let item = prop_oneof!["(?s).{0,12}", "[a-z@%+:, =]{1,8}", "(aws:)?[a-zA-Z]{100,512}", "\\PC{1,200}"];
        let list = || prop::collection::btree_set(item.clone(), 0..5);
        let choice = prop::sample::select(OnRemove::ALL.to_vec());
        let record = (list(), list(), any::<bool>()).prop_map(|(paths, values, is_rolled_back)| {
            let diff = paths.iter().zip(&values).map(|(path, value)| Difference::new([path.as_str()], value, 1));
            let undo = paths.iter().cloned().zip(values.iter().map(|value| value.as_str().into())).collect();
            let occasion = Occasion { is_watched: true, budget: 750, ..Occasion::example(1) };
            let record = Evidence::default().record_edit(&Edit::new(diff, Some(undo)), &occasion);
            if is_rolled_back { record.rolled_back(&occasion) } else { record }
        });
        let lists = [list(), list(), list(), list(), list(), list(), list(), list()];
        (choice, any::<bool>(), lists, prop::option::of(item.clone()), record).prop_map(
            |(on_remove, adopted, lists, upgraded_from, record)| {
                let [tags, kept_tags, default_tags, fields, kept, placements, needs, hidden] = lists;
                Marker {
                    on_remove,
                    adopted,
                    tags,
                    kept_tags,
                    default_tags,
                    fields,
                    kept,
                    placements,
                    needs,
                    hidden,
                    upgraded_from,
                    record,
                }
            },
        )
    }

    fn read(parts: &[String]) -> Result<Marker, Unreadable> {
        Marker::from_parts(|number| parts.get(number - 1).map(String::as_str))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_marker_round_trips_within_both_clouds_limits(marker in any_marker()) {
            let parts = marker.to_parts();
            for part in &parts {
                prop_assert!(part.len() <= 255 && part.trim() == part && !part.to_lowercase().contains("aws:"));
                prop_assert!(part.chars().all(|c| c.is_ascii_alphanumeric() || " +-._:/@".contains(c)));
            }
            prop_assert_eq!(read(&parts), Ok(marker.clone()));
            prop_assert_eq!(Marker::from_text(&marker.to_text()), Ok(marker));
        }

        #[test]
        fn a_cut_or_lost_part_is_damage(marker in any_marker(), which in any::<prop::sample::Index>()) {
            let mut parts = marker.to_parts();
            let index = which.index(parts.len());
            parts[index].pop();
            prop_assert!(read(&parts).is_err());
            parts.remove(index);
            prop_assert!(read(&parts).is_err());
        }
    }

    /// The text is what version 1 wrote. It must stay readable, so it is never regenerated.
    #[test]
    fn version_1_stays_readable() {
        let set = |items: &[&str]| items.iter().map(|item| item.to_string()).collect();
        let stored = "v1 parts:1 sum:76d87c4c on-remove:release adopted tags:cost@20center+team fields:config/env/WARM_IP_TARGET kept:role placements:prod needs:kube-proxy";
        let marker = Marker {
            on_remove: OnRemove::Release,
            adopted: true,
            tags: set(&["team", "cost center"]),
            fields: set(&["config/env/WARM_IP_TARGET"]),
            kept: set(&["role"]),
            placements: set(&["prod"]),
            needs: set(&["kube-proxy"]),
            ..Marker::default()
        };
        assert_eq!(marker.to_text(), stored.replace("v1 ", "v3 "));
        assert_eq!(Marker::from_text(stored), Ok(marker));
    }

    #[test]
    fn a_newer_version_is_not_taken_for_damage() {
        assert_eq!(Marker::from_text("v4 anything"), Err(Unreadable::Newer(4)));
    }
}
