//! Finds the entries or placements that may choose a cluster, so that a large fleet need not try them all.

use std::collections::{BTreeSet, HashMap};

use crate::model::Cluster;

/// Something that can be read off a cluster.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Sign {
    Name(String),
    PartOfName(String),
    Label { key: String, value: String },
}

/// A cluster must show one of these signs.
type Condition = Vec<Sign>;

/// One way to be chosen. A cluster must meet all of these conditions, and perhaps others that no sign stands for.
#[derive(Clone, Default)]
pub struct Way(Vec<Condition>);

impl Way {
    pub fn by_name(name: &str) -> Self {
        Self(vec![vec![Sign::Name(name.to_owned())]])
    }

    /// The literal parts of the pattern. Those among its brackets and escapes are passed over.
    pub fn by_pattern(pattern: &str) -> Self {
        let start = pattern.split(['[', '{', '\\']).next().unwrap_or_default();
        let end = pattern.rsplit_once([']', '}', '\\']).map_or("", |(_, end)| end);
        let parts = [start, end].into_iter().flat_map(|text| text.split(['*', '?', '/']));
        Self(parts.filter(|part| !part.is_empty()).map(|part| vec![Sign::PartOfName(part.to_owned())]).collect())
    }

    /// Each key comes with the values that it may have.
    pub fn by_labels<'a>(labels: impl Iterator<Item = (&'a String, &'a [String])>) -> Self {
        let condition = |(key, values): (&String, &[String])| {
            values.iter().map(|value| Sign::Label { key: key.clone(), value: value.clone() }).collect()
        };
        Self(labels.map(condition).collect())
    }
}

#[derive(Default)]
pub struct Index {
    by_sign: HashMap<Sign, Vec<usize>>,
    lengths_of_parts: BTreeSet<usize>,
    unconditional: Vec<usize>,
}

impl Index {
    /// Each item is a list of ways. A way is filed under the one condition that the fewest others share.
    pub fn new(items: &[Vec<Way>]) -> Self {
        let mut counts: HashMap<&Sign, usize> = HashMap::new();
        for sign in items.iter().flatten().flat_map(|way| &way.0).flatten() {
            *counts.entry(sign).or_default() += 1;
        }
        let mut index = Self::default();
        for (position, ways) in items.iter().enumerate() {
            for way in ways {
                match way.0.iter().min_by_key(|condition| condition.iter().map(|sign| counts[sign]).sum::<usize>()) {
                    Some(rarest) => rarest.iter().for_each(|sign| index.file(sign, position)),
                    None => index.unconditional.push(position),
                }
            }
        }
        index
    }

    fn file(&mut self, sign: &Sign, position: usize) {
        if let Sign::PartOfName(part) = sign {
            self.lengths_of_parts.insert(part.len());
        }
        self.by_sign.entry(sign.clone()).or_default().push(position);
    }

    /// The positions, in order, of the items that may choose the cluster. No other item does.
    pub fn candidates(&self, cluster: &Cluster) -> Vec<usize> {
        let labels = cluster.labels.iter().map(|(key, value)| Sign::Label { key: key.clone(), value: value.clone() });
        self.filed_under(self.signs_of_name(&cluster.name).chain(labels))
    }

    /// As [`Index::candidates`], for a cluster with no labels.
    pub fn candidates_by_name(&self, name: &str) -> Vec<usize> {
        self.filed_under(self.signs_of_name(name))
    }

    fn signs_of_name(&self, name: &str) -> impl Iterator<Item = Sign> {
        let of_length = move |length: usize| (0..name.len()).filter_map(move |start| name.get(start..start + length));
        let parts = self.lengths_of_parts.iter().copied().flat_map(of_length);
        parts.map(|part| Sign::PartOfName(part.to_owned())).chain([Sign::Name(name.to_owned())])
    }

    fn filed_under(&self, signs: impl Iterator<Item = Sign>) -> Vec<usize> {
        let mut positions = self.unconditional.clone();
        positions.extend(signs.filter_map(|sign| self.by_sign.get(&sign)).flatten());
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}

#[cfg(test)]
mod tests {
    use globset::Glob;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_pattern_that_matches_is_missed(pattern in r"(a|b|-|\*|\?|\[ab\]|\[!\]\]|\{a,b-\}|\\a){1,4}", name in "[ab-]{1,4}") {
            let matches = Glob::new(&pattern).is_ok_and(|glob| glob.compile_matcher().is_match(&name));
            let index = Index::new(&[vec![Way::by_pattern(&pattern)]]);
            prop_assert!(!matches || index.candidates_by_name(&name) == [0]);
        }
    }

    #[test]
    fn a_cluster_meets_only_the_items_that_share_its_rarest_sign() {
        let own = |number: usize| {
            let labels = [("env".to_owned(), ["prod".to_owned()]), ("id".to_owned(), [number.to_string()])];
            let by_labels = Way::by_labels(labels.iter().map(|(key, values)| (key, &values[..])));
            [vec![Way::by_pattern(&format!("prod-*-{number:03}"))], vec![by_labels]]
        };
        let items: Vec<_> = (0..100).flat_map(own).chain([vec![Way::default()]]).collect();
        let labels = [("env", "prod"), ("id", "7")].map(|(key, value)| (key.to_owned(), value.to_owned()));
        let cluster = Cluster { name: "prod-eu-007".into(), labels: labels.into(), ..Cluster::default() };
        assert_eq!(Index::new(&items).candidates(&cluster), [14, 15, 200]);
    }
}
