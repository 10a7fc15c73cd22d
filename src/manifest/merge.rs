//! Merges the entries that reach one resource, field by field and key by key.

use std::collections::HashMap;

use super::node::{Data, Field, Node};
use super::problems::Problems;

/// How closely an entry aims at a cluster. The closer one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rank {
    Everywhere,
    Placed,
    Selected,
    Named,
}

/// `layers` must not be empty.
pub fn merge(layers: &[(Rank, &Node)], path: &str, problems: &mut Problems) -> Node {
    let is_map = |node: &Node| matches!(node.data, Data::Map(_));
    let (top, winner) =
        layers.iter().skip(1).fold(layers[0], |best, layer| if layer.0 > best.0 { *layer } else { best });
    for (_, rival) in layers.iter().filter(|(rank, rival)| *rank == top && !(is_map(winner) && is_map(rival))) {
        if !agree(winner, rival) {
            problems.add(&rival.at, format!(
                "`{path}` has another value at {}, in an entry that reaches the same resource as closely; make them agree, or name the cluster in one of them",
                winner.at
            ));
        }
    }
    if layers.len() == 1 || !is_map(winner) {
        return winner.clone();
    }

    // A value that is no map hides the maps below it.
    let hidden_from = layers.iter().filter(|(rank, node)| *rank < top && !is_map(node)).map(|(rank, _)| *rank).max();
    let mut keys: Vec<(&Field, Vec<(Rank, &Node)>)> = Vec::new();
    let mut positions = HashMap::new();
    for (rank, node) in layers.iter().filter(|(rank, _)| Some(*rank) > hidden_from) {
        for field in node.fields() {
            let position = *positions.entry(&field.key).or_insert(keys.len());
            if position == keys.len() {
                keys.push((field, Vec::new()));
            }
            keys[position].1.push((*rank, &field.value));
        }
    }
    winner.with_fields(keys.iter().map(|(field, layers)| {
        let path = if path.is_empty() { field.key.to_string() } else { format!("{path}.{}", field.key) };
        field.with(merge(layers, &path, problems))
    }))
}

fn agree(a: &Node, b: &Node) -> bool {
    match (a.text(), b.text()) {
        (Some(a), Some(b)) => a == b,
        _ => std::ptr::eq(a, b) || a.any(&Node::is_unknown) || b.any(&Node::is_unknown) || a.to_json() == b.to_json(),
    }
}
