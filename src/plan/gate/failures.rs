//! Failed clusters, counted against each group's `maxFailures`.

use std::collections::{BTreeMap, BTreeSet};

use super::Gate;
use crate::model::{Address, Choices};

/// A placement's name, and a wave of it.
pub type GroupId<'a> = (&'a str, u32);

/// The groups through which a resource came to its cluster.
pub fn groups_of<'a>(
    address: &'a Address,
    placements: &'a BTreeSet<String>,
    choices: &'a Choices,
) -> impl Iterator<Item = GroupId<'a>> {
    placements.iter().filter_map(|name| Some((name.as_str(), *choices.get(name)?.waves.get(address.cluster())?)))
}

#[derive(Default)]
pub struct FailedClusters<'a> {
    by_group: BTreeMap<GroupId<'a>, BTreeSet<&'a str>>,
    /// What has no placement has no `maxFailures` either.
    has_unplaced: bool,
}

impl<'a> FailedClusters<'a> {
    pub fn add(&mut self, address: &'a Address, placements: &'a BTreeSet<String>, gate: &Gate<'a>) {
        self.has_unplaced |= placements.is_empty();
        for group in groups_of(address, placements, gate.choices) {
            self.by_group.entry(group).or_default().insert(address.cluster());
        }
    }

    /// A percent rounds up, so by itself it would excuse a lone canary. One cluster must always succeed.
    pub fn are_too_many_in(&self, group: GroupId<'a>, gate: &Gate<'a>) -> bool {
        let Some(failed) = self.by_group.get(&group) else { return false };
        let (placement, wave) = group;
        let most = gate.choices[placement].groups[wave as usize - 1].max_failures;
        let has_survivor = gate.working.get(&group).into_iter().flatten().any(|cluster| !failed.contains(cluster));
        failed.len() > most || !has_survivor
    }

    pub fn are_too_many(&self, gate: &Gate<'a>) -> bool {
        self.has_unplaced || self.by_group.keys().any(|group| self.are_too_many_in(*group, gate))
    }
}
