//! Whether the earlier groups of a placement have tried a change.

use super::shut::Lack;
use super::{Gate, Obstacle, Step, Witness};
use crate::model::{Address, Choice, Group};

/// What one group has to say of a change.
enum Testimony {
    Vouches,
    /// `--exclude` names the clusters that would have to.
    Waived,
    Lacks(Lack),
}

impl<'a> Gate<'a> {
    /// `wave` is that of the step's cluster in this placement.
    ///
    /// A named group is there to try changes first, so each one that is given the resource must vouch
    /// for it. The other groups are cut by size alone, and one that is all paused, or pinned to an older
    /// version, should not stop the rest of the fleet. It is then enough that some earlier group vouches.
    pub(super) fn lack_of_proof(&self, step: &Step, choice: &Choice, wave: u32) -> Option<Obstacle> {
        let (earlier, rest) = choice.groups.split_at(wave as usize - 1);
        let mut first_doubt = None;
        let mut is_vouched = false;
        // A named group may be cut into several waves, which speak together.
        for waves in earlier.chunk_by(|a, b| a.name.is_some() && a.name == b.name) {
            let name = &waves[0].name;
            if is_vouched && name.is_none() {
                break;
            }
            let lack = match self.testimony(step, choice, waves) {
                Testimony::Vouches => {
                    is_vouched = true;
                    continue;
                }
                Testimony::Waived => continue,
                Testimony::Lacks(lack) => lack,
            };
            let is_given_it = !matches!(lack, Lack::Undeclared(_));
            let obstacle = Obstacle::Unvouched {
                change: step.title(),
                placement: choice.name.clone(),
                group: match name {
                    None => format!("wave {}", choice.waves[&waves[0].clusters[0]]),
                    Some(name) => format!("the group {name}"),
                },
                lack,
            };
            if is_given_it && name.is_some() && *name != rest[0].name {
                return Some(obstacle);
            }
            // This group cannot vouch, which shuts the gate unless another earlier group does. An unnamed group
            // that is not given the resource raises no doubt, since it was never meant to try it. The first
            // group that is given the resource then serves as the canary.
            if is_given_it || name.is_some() {
                first_doubt.get_or_insert(obstacle);
            }
        }
        if is_vouched { None } else { first_doubt }
    }

    fn testimony(&self, step: &Step, choice: &Choice, waves: &[Group]) -> Testimony {
        let clusters = waves.iter().flat_map(|group| &group.clusters);
        let (noun, name) = (step.address.noun(), step.address.name());
        let mut working = Vec::new();
        let mut paused = Vec::new();
        let mut is_waived = false;
        let mut is_vouched = false;
        for cluster in clusters.clone() {
            if self.scope.excludes(&Address::new(cluster, noun, name)) {
                is_waived = true;
                continue;
            }
            let witnesses = self.counterparts(step, choice, cluster);
            is_vouched |= witnesses.iter().any(|witness| witness.vouches_for(step.destination()));
            if witnesses.iter().any(|witness| !witness.is_paused) {
                working.push(cluster.clone());
            } else if !witnesses.is_empty() || self.silent.contains(&Address::new(cluster, noun, None)) {
                paused.push(cluster.clone());
            }
        }

        let is_named = waves[0].name.is_some();
        if is_vouched && !(is_named && working.is_empty()) {
            Testimony::Vouches
        } else if !working.is_empty() {
            Testimony::Lacks(Lack::Unproven(working))
        } else if !paused.is_empty() {
            Testimony::Lacks(Lack::Paused(paused))
        } else if is_waived {
            Testimony::Waived
        } else {
            Testimony::Lacks(Lack::Undeclared(clusters.cloned().collect()))
        }
    }

    /// What stands for the step's resource on another cluster: its namesake. Names such as a node pool's
    /// differ between clusters, so for a kind without versions it may be whatever the placement put there.
    fn counterparts(&self, step: &Step, choice: &Choice, cluster: &str) -> Vec<&Witness<'a>> {
        let on_cluster = self.by_cluster.get(cluster).into_iter().flatten().map(|index| &self.witnesses[*index]);
        let of_kind = on_cluster.filter(|witness| witness.address.noun() == step.address.noun());
        match of_kind.clone().find(|witness| witness.address.name() == step.address.name()) {
            Some(namesake) => vec![namesake],
            None if step.versions.is_some() => Vec::new(),
            None => of_kind.filter(|witness| witness.placements.contains(&choice.name)).collect(),
        }
    }
}
