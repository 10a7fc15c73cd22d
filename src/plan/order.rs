//! Puts changes into waves so that nothing goes before what it depends on, and removals last.

use std::collections::{BTreeSet, HashMap};

use anyhow::anyhow;

use crate::kind::Finding;
use crate::model::Address;
use crate::text::list_some;

/// One resource, as far as its order goes.
struct Node {
    /// The wave of its own placements. `None` for what is not declared, and so at most removed.
    wave: Option<u32>,
    /// The indexes of those that must go first.
    needs: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Turn {
    Wave(u32),
    /// A removal that waits for every wave.
    Last,
    /// It lies on, or behind, a cycle.
    Never,
}

/// Settles each item's wave, and returns the addresses of the removals that wait for every wave.
pub fn settle(items: &mut [Finding], last_wave: u32) -> BTreeSet<Address> {
    let index_of: HashMap<&Address, usize> =
        items.iter().enumerate().map(|(index, item)| (&item.address, index)).collect();
    let node = |item: &Finding| Node {
        wave: item.is_declared.then_some(item.wave),
        needs: item.needs().iter().filter_map(|address| index_of.get(address).copied()).collect(),
    };
    let nodes: Vec<_> = items.iter().map(node).collect();
    let turns = turns(&nodes);

    let mut last_removals = BTreeSet::new();
    let order = dependencies_first(&nodes);
    for index in order.into_iter().chain((0..nodes.len()).filter(|index| turns[*index] == Turn::Never)) {
        match turns[index] {
            Turn::Wave(wave) => items[index].wave = wave,
            Turn::Last if items[index].action().is_none() => {}
            Turn::Last => {
                // One that no placement gives a wave any more goes with the last.
                let own = if items[index].is_paced { items[index].wave } else { last_wave };
                let removals = nodes[index].needs.iter().filter(|needed| turns[**needed] == Turn::Last);
                items[index].wave = removals.map(|needed| items[*needed].wave).fold(own, u32::max);
                last_removals.insert(items[index].address.clone());
            }
            Turn::Never => {
                let stuck = nodes[index].needs.iter().filter(|needed| turns[**needed] == Turn::Never);
                let others: Vec<_> = stuck.map(|needed| items[*needed].address.clone()).collect();
                items[index].outcome = Err(anyhow!(
                    "its dependencies form a cycle, through {}; remove one `dependsOn`, or make the change in two applies",
                    list_some(&others)
                ));
            }
        }
    }
    last_removals
}

fn turns(nodes: &[Node]) -> Vec<Turn> {
    let order = dependencies_first(nodes);
    let mut waves: Vec<_> = nodes.iter().map(|node| node.wave).collect();
    // What is declared joins the latest wave of what it depends on.
    for &index in order.iter().filter(|index| nodes[**index].wave.is_some()) {
        waves[index] = nodes[index].needs.iter().map(|needed| waves[*needed]).fold(waves[index], Option::max);
    }
    // A removal that something waits for, as in a move, joins the earliest wave that does.
    for &index in order.iter().rev() {
        for &needed in nodes[index].needs.iter().filter(|needed| nodes[**needed].wave.is_none()) {
            waves[needed] = waves[needed].into_iter().chain(waves[index]).min();
        }
    }
    let mut turns = vec![Turn::Never; nodes.len()];
    for index in order {
        turns[index] = waves[index].map_or(Turn::Last, Turn::Wave);
    }
    turns
}

/// The indexes that lie on, or behind, no cycle.
fn dependencies_first(nodes: &[Node]) -> Vec<usize> {
    let mut dependents = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        node.needs.iter().for_each(|needed| dependents[*needed].push(index));
    }
    let mut awaited: Vec<_> = nodes.iter().map(|node| node.needs.len()).collect();
    let mut order: Vec<_> = (0..nodes.len()).filter(|index| awaited[*index] == 0).collect();
    let mut next = 0;
    while let Some(&index) = order.get(next) {
        next += 1;
        for &dependent in &dependents[index] {
            awaited[dependent] -= 1;
            if awaited[dependent] == 0 {
                order.push(dependent);
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::Turn::{Last, Never, Wave};
    use super::*;

    fn declared(wave: u32, needs: &[usize]) -> Node {
        Node { wave: Some(wave), needs: needs.to_vec() }
    }

    fn removed(needs: &[usize]) -> Node {
        Node { wave: None, needs: needs.to_vec() }
    }

    #[test]
    fn nothing_goes_before_what_it_needs_and_removals_go_last() {
        for (case, nodes, expected) in [
            ("apart", [declared(2, &[]), declared(1, &[]), removed(&[])], [Wave(2), Wave(1), Last]),
            ("a chain", [declared(1, &[1]), declared(2, &[2]), declared(3, &[])], [Wave(3); 3]),
            ("after an earlier wave", [declared(3, &[1]), declared(1, &[]), removed(&[0])], [Wave(3), Wave(1), Last]),
            ("a move", [declared(3, &[2]), declared(2, &[2]), removed(&[])], [Wave(3), Wave(2), Wave(2)]),
            ("a chain of removals", [declared(2, &[1]), removed(&[2]), removed(&[])], [Wave(2); 3]),
            ("a cycle", [declared(1, &[1]), declared(1, &[0]), declared(2, &[])], [Never, Never, Wave(2)]),
            ("behind a cycle", [declared(1, &[0]), declared(1, &[0]), removed(&[1])], [Never; 3]),
        ] {
            assert_eq!(turns(&nodes), expected, "{case}");
        }
    }
}
