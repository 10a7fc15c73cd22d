//! Writes each change as it reads for any cluster, so that one which differs only by `${cluster.…}` is printed once.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::Value;

use super::export::text_referring;
use crate::model::{Change, Plan};

/// Each fact that is found in a value doubles the ways to spell it.
const MOST_FACTS: usize = 6;

/// One side of one difference, with what the same change on another cluster has in common with it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Slot {
    resource: String,
    path: String,
    is_after: bool,
}

/// The plan's changes, in order. Each value takes the spelling that the most clusters share, and in a tie the one
/// with the fewest references. So `prod` stays as it is where all clusters get it, even on the cluster `prod`.
pub fn changes(plan: &Plan) -> Vec<Cow<'_, Change>> {
    let mut changes: Vec<_> = plan.changes.iter().map(Change::in_general).collect();
    let mut counts: HashMap<(Slot, Value), usize> = HashMap::new();
    let mut choices = Vec::new();
    for (position, change) in changes.iter().enumerate() {
        let name = change.address.cluster();
        let facts = plan.clusters.get(name).map(|facts| facts.fields(name)).unwrap_or_default();
        // A reviewer must see every version, whatever label it was taken from.
        for (row, difference) in change.diff.iter().enumerate().filter(|(_, one)| one.path != "version") {
            for (is_after, value) in [(false, &difference.before), (true, &difference.after)] {
                let slot =
                    Slot { resource: change.address.resource().to_owned(), path: difference.path.clone(), is_after };
                let spellings = spellings(value, &facts);
                for spelling in &spellings {
                    *counts.entry((slot.clone(), spelling.clone())).or_default() += 1;
                }
                choices.extend((spellings.len() > 1).then_some((position, row, slot, spellings)));
            }
        }
    }
    for (position, row, slot, spellings) in choices {
        let best = spellings.into_iter().min_by_key(|spelling| Reverse(counts[&(slot.clone(), spelling.clone())]));
        let difference = &mut changes[position].to_mut().diff[row];
        *if slot.is_after { &mut difference.after } else { &mut difference.before } = best.unwrap_or_default();
    }
    changes
}

/// Every way to write the value with these facts, from the fewest references to the most.
fn spellings(value: &Value, all_facts: &[(String, &str)]) -> Vec<Value> {
    let facts = all_facts.iter().map(|(field, text)| (field.as_str(), *text));
    let mut choices = vec![Vec::new()];
    for fact in facts.filter(|fact| mentions(value, *fact)).take(MOST_FACTS) {
        let with_it: Vec<_> = choices.iter().map(|chosen: &Vec<_>| [chosen.as_slice(), &[fact]].concat()).collect();
        choices.extend(with_it);
    }
    choices.sort_by_key(Vec::len);
    let mut spellings = Vec::new();
    let as_words = choices.iter().map(|chosen| referring(value, chosen));
    let in_words = facts_in_words(value, all_facts);
    for spelling in as_words.chain(in_words) {
        if !spellings.contains(&spelling) {
            spellings.push(spelling);
        }
    }
    spellings
}

/// For a text such as `eks${cluster.name}`, and for one that has the fact again as plain text.
fn facts_in_words(value: &Value, facts: &[(String, &str)]) -> Vec<Value> {
    let text = value.as_str().unwrap_or_default();
    let found = facts.iter().filter(|(_, fact)| !fact.is_empty() && text.contains(fact));
    found.map(|(field, fact)| text.replacen(fact, &format!("${{cluster.{field}}}"), 1).into()).collect()
}

fn mentions(value: &Value, fact: (&str, &str)) -> bool {
    match value {
        Value::String(text) => text.contains(fact.1) && referring(value, &[fact]) != *value,
        Value::Array(items) => items.iter().any(|item| mentions(item, fact)),
        Value::Object(fields) => fields.values().any(|field| mentions(field, fact)),
        _ => false,
    }
}

fn referring(value: &Value, facts: &[(&str, &str)]) -> Value {
    match value {
        Value::String(text) if !facts.is_empty() => text_referring(text, facts).into(),
        Value::Array(items) => items.iter().map(|item| referring(item, facts)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), referring(field, facts))).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Action, Address, ClusterFacts, Difference};

    #[test]
    fn a_reference_stands_only_where_it_makes_clusters_alike() {
        for (path, values, expected) in [
            ("tags.a", ["prod", "prod-2", "lab"], ["${cluster.name}"; 3]),
            ("tags.a", ["prod"; 3], ["prod"; 3]),
            (
                "tags.a",
                ["prod/prod", "prod-2/prod-2", "other"],
                ["${cluster.name}/${cluster.name}", "${cluster.name}/${cluster.name}", "other"],
            ),
            ("tags.a", ["eksprod.prod", "eksprod-2.prod", "ekslab.prod"], ["eks${cluster.name}.prod"; 3]),
            ("tags.a", ["prod", "a", "b"], ["prod", "a", "b"]),
            ("tags.a", ["in eu", "in us", "in us"], ["in ${cluster.region}"; 3]),
            ("version", ["eu", "us", "us"], ["eu", "us", "us"]),
        ] {
            let mut plan = Plan::new("test");
            for ((name, region), value) in [("prod", "eu"), ("prod-2", "us"), ("lab", "us")].into_iter().zip(values) {
                let change = Change::example(Action::Update, vec![Difference::new([path], (), value)]);
                plan.changes.push(Change { address: Address::new(name, "tags", None), ..change });
                plan.clusters
                    .insert(name.into(), ClusterFacts { region: Some(region.into()), ..ClusterFacts::default() });
            }
            let shown: Vec<_> = changes(&plan).iter().map(|change| change.diff[0].after.clone()).collect();
            assert_eq!(shown, expected, "{values:?}");
        }
    }
}
