//! Checks a map of tag rules where it stands in the manifest.

use crate::manifest::{Data, Field, Node, Problems, typed};
use crate::model::tags::{self, Dialect, Keys, Rules};

/// `written` are the maps that `rules` were read from; a fault is reported in the first that has its key.
pub fn check(rules: &Rules, written: &[&Node], dialect: &Dialect, problems: &mut Problems) {
    let fields = || written.iter().flat_map(|map| map.fields());
    let mut known = rules.clone();
    // A value that differs between clusters, or is wrong, is missing from `rules`. Its key still counts.
    for field in fields().filter(|field| field.value.is_unknown()) {
        known.entry(field.key.to_string()).or_insert(tags::Rule::Value(String::new()));
    }
    for (key, fault) in tags::faults(&known, dialect) {
        if let Some(field) = fields().find(|field| &*field.key == key) {
            problems.add(&field.at, fault);
        }
    }
    let is_empty_map = |field: &&Field| matches!(&field.value.data, Data::Map(rule) if rule.is_empty());
    for field in fields().filter(is_empty_map) {
        problems.add(
            &field.at,
            format!("the tag `{}` has no value and no rule; write one, or `null` to remove the tag", field.key),
        );
    }
}

/// Holds `rules` to each `require` in `layers`: the maps of all entries that reach the resource, the overridden ones too.
pub fn hold_to_requirements<'a>(
    rules: &mut Rules,
    layers: impl Iterator<Item = &'a Node>,
    keys: Keys,
    problems: &mut Problems,
) {
    for field in layers.flat_map(Node::fields) {
        let Some(written) = field.value.get("require") else { continue };
        let Some((key, rule)) = rules.iter_mut().find(|(key, _)| keys.same(key, &field.key)) else { continue };
        let Some(required) = typed(written, &mut Problems::default()) else { continue };
        if let Some(breach) = rule.hold_to(key, required) {
            problems.add(&written.at, format!("with the rule that overrides this one, {breach}; a requirement always holds, so change that value, or aim this entry at fewer clusters or pools"));
        }
    }
}
