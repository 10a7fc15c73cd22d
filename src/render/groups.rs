//! Names a group of clusters by the labels that set it apart.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Cluster;

/// More would be harder to read than a count.
const MOST_KEYS: usize = 2;
const MOST_VALUES: usize = 3;

/// "env=prod (21)" when that is just the group, and "20 of env=prod" when it takes in other clusters too.
/// `None` where no label tells the group from any other cluster of the fleet.
pub fn by_labels(names: &[&str], fleet: &BTreeMap<&str, &Cluster>) -> Option<String> {
    let members: Vec<&Cluster> = names.iter().filter_map(|name| fleet.get(name).copied()).collect();
    let values_of = |key: &String| members.iter().map(|member| member.labels.get(key)).collect::<Option<BTreeSet<_>>>();
    let mut terms: Vec<_> = members.first()?.labels.keys().filter_map(|key| Some((key, values_of(key)?))).collect();
    terms.retain(|(_, values)| values.len() <= MOST_VALUES);

    let (mut matching, mut chosen): (Vec<&Cluster>, _) = (fleet.values().copied().collect(), Vec::new());
    while chosen.len() < MOST_KEYS && matching.len() > members.len() {
        let narrowed = terms.iter().map(|(key, values)| {
            let has_one = |cluster: &&Cluster| cluster.labels.get(*key).is_some_and(|value| values.contains(value));
            (matching.iter().copied().filter(has_one).collect::<Vec<_>>(), key, values)
        });
        let best = narrowed.min_by_key(|(left, key, values)| (left.len(), values.len(), key.contains('/')));
        let Some((left, key, values)) = best.filter(|(left, ..)| left.len() < matching.len()) else { break };
        chosen.push(format!("{key}={}", values.iter().map(|value| value.as_str()).collect::<Vec<_>>().join("|")));
        matching = left;
    }
    let (labels, count) = (chosen.join(", "), members.len());
    let is_exact = matching.len() == count;
    (!chosen.is_empty()).then(|| if is_exact { format!("{labels} ({count})") } else { format!("{count} of {labels}") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_goes_by_the_fewest_labels_that_tell_it_from_the_rest() {
        let clusters = ["dev us", "test us", "prod us", "prod eu", "prod eu"].map(|text| {
            let labels =
                ["env", "zone"].into_iter().zip(text.split(' ')).map(|(key, value)| (key.into(), value.into()));
            Cluster { labels: labels.collect(), ..Cluster::default() }
        });
        let fleet = ["a", "b", "c", "d", "e"].into_iter().zip(&clusters).collect();
        for (names, expected) in [
            ("c d e", Some("env=prod (3)")),
            ("a b", Some("env=dev|test (2)")),
            ("c", Some("env=prod, zone=us (1)")),
            ("c d", Some("2 of env=prod")),
            ("a b c d", None),
        ] {
            assert_eq!(by_labels(&Vec::from_iter(names.split(' ')), &fleet).as_deref(), expected, "{names}");
        }
    }
}
