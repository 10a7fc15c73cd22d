//! Decides whether a wave may start. Pure: what the earlier waves show comes in as data.
//!
//! A gate opens on evidence. Nothing in an earlier wave may speak against it: no resource there is sick or
//! behind, and none was rolled back from a version that the wave would get. And something must speak for
//! it: an earlier group runs each of its changes in good health.

mod evidence;
mod failures;
#[cfg(test)]
mod properties;
mod shut;
#[cfg(test)]
mod tests;
mod vouching;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use evidence::Condition;
pub use evidence::{Evidence, Witness};
pub use failures::FailedClusters;
use failures::{GroupId, groups_of};
pub use shut::{Obstacle, Shut};

use super::full::UnreadKind;
use crate::model::{Address, Choices, Scope, Versions};

/// A change that waits behind the gate of its wave.
pub struct Step<'a> {
    pub address: &'a Address,
    pub wave: u32,
    pub placements: &'a BTreeSet<String>,
    /// One that only waits for health needs nobody to vouch for it.
    pub writes: bool,
    pub versions: Option<&'a Versions>,
}

impl<'a> Step<'a> {
    /// The version that it brings to its cluster, if that is not there yet.
    fn destination(&self) -> Option<&'a str> {
        let versions = self.versions?;
        (versions.installed.as_ref() != Some(&versions.wanted)).then_some(versions.wanted.as_str())
    }

    fn title(&self) -> String {
        let resource = self.address.resource();
        self.destination().map_or_else(|| resource.to_owned(), |version| format!("{resource} {version}"))
    }
}

/// All that the gates of one rollout go by.
pub struct Rollout<'a> {
    pub choices: &'a Choices,
    pub scope: &'a Scope,
    pub witnesses: Vec<Witness<'a>>,
    pub steps: Vec<Step<'a>>,
    pub unread: &'a [UnreadKind],
    /// Each kind on a cluster that was paused, stopped or not read.
    pub silent: &'a [Address],
}

pub struct Gate<'a> {
    choices: &'a Choices,
    scope: &'a Scope,
    /// Without those that `--exclude` names, which is the way past a gate.
    witnesses: Vec<Witness<'a>>,
    by_cluster: HashMap<&'a str, Vec<usize>>,
    steps: Vec<Step<'a>>,
    unread: &'a [UnreadKind],
    silent: HashSet<&'a Address>,
    /// The clusters of each group that are neither paused nor excluded.
    working: HashMap<GroupId<'a>, HashSet<&'a str>>,
}

impl<'a> Gate<'a> {
    pub fn new(rollout: Rollout<'a>) -> Self {
        let Rollout { choices, scope, mut witnesses, steps, unread, silent } = rollout;
        witnesses.retain(|witness| !scope.excludes(witness.address));
        let mut by_cluster: HashMap<_, Vec<_>> = HashMap::new();
        let mut working: HashMap<_, HashSet<_>> = HashMap::new();
        for (index, witness) in witnesses.iter().enumerate() {
            let cluster = witness.address.cluster();
            by_cluster.entry(cluster).or_default().push(index);
            if witness.is_paused {
                continue;
            }
            for group in groups_of(witness.address, witness.placements, choices) {
                working.entry(group).or_default().insert(cluster);
            }
        }
        Self { choices, scope, witnesses, by_cluster, steps, unread, silent: silent.iter().collect(), working }
    }

    /// The groups through which a resource came to its cluster.
    pub fn groups_of(&self, address: &'a Address, placements: &'a BTreeSet<String>) -> Vec<GroupId<'a>> {
        groups_of(address, placements, self.choices).collect()
    }

    fn witness_mut(&mut self, address: &Address) -> Option<&mut Witness<'a>> {
        let on_cluster = self.by_cluster.get(address.cluster())?;
        let index = *on_cluster.iter().find(|index| self.witnesses[**index].address == address)?;
        self.witnesses.get_mut(index)
    }

    /// Takes in a new reading of a resource.
    pub fn record(&mut self, address: &Address, evidence: Evidence) {
        if let Some(witness) = self.witness_mut(address) {
            witness.evidence = evidence;
        }
    }

    /// Supposes that the resource's change has succeeded, to foresee the gates after it.
    pub fn suppose_applied(&mut self, address: &Address) {
        if let Some(witness) = self.witness_mut(address) {
            witness.evidence = witness.evidence.once_applied();
        }
    }

    /// Its first place in a rollout. A dependency or another placement may put its change off to a later wave.
    fn own_wave(&self, witness: &Witness<'a>) -> u32 {
        groups_of(witness.address, witness.placements, self.choices).map(|(_, wave)| wave).fold(witness.wave, u32::min)
    }

    /// The resources that the gate before `wave` goes by. Outside `--target`, only the namesakes of what
    /// is still to be rolled out count.
    pub fn witnesses(&self, wave: u32) -> Vec<&Witness<'a>> {
        let rolling: HashSet<_> = self.steps_from(wave).map(|step| step.address.resource()).collect();
        let counts = |address: &Address| rolling.contains(address.resource()) || self.scope.includes(address);
        self.witnesses.iter().filter(|witness| self.own_wave(witness) < wave && counts(witness.address)).collect()
    }

    fn steps_from(&self, wave: u32) -> impl Iterator<Item = &Step<'a>> {
        self.steps.iter().filter(move |step| step.wave >= wave)
    }

    /// The clusters of the first wave, which has run a change longest, and of the last one before `wave`.
    pub fn first_and_last_clusters(&self, wave: u32) -> HashSet<&'a str> {
        let is_in_waves = |witness: &Witness| {
            witness.placements.iter().filter_map(|name| self.choices.get(name)).any(|choice| choice.groups.len() > 1)
        };
        let mut by_wave: BTreeMap<u32, Vec<&'a str>> = BTreeMap::new();
        for witness in self.witnesses(wave).into_iter().filter(|witness| is_in_waves(witness)) {
            by_wave.entry(self.own_wave(witness)).or_default().push(witness.address.cluster());
        }
        by_wave.values().next().into_iter().chain(by_wave.values().next_back()).flatten().copied().collect()
    }

    /// How long the gate must stay open before `wave` starts.
    pub fn soak(&self, wave: u32) -> Duration {
        let placements = self.witnesses(wave).into_iter().flat_map(|witness| witness.placements);
        placements.filter_map(|name| self.choices.get(name)).map(|choice| choice.soak).max().unwrap_or_default()
    }

    pub fn verdict(&self, wave: u32) -> Result<(), Shut> {
        let witnesses = self.witnesses(wave);
        let steps: Vec<_> = self.steps.iter().filter(|step| step.wave == wave && step.writes).collect();
        let mut obstacles = self.empty_groups(&steps);
        obstacles.extend(self.unread_clusters(wave));
        obstacles.extend(self.troubles(&witnesses, wave));
        obstacles.extend(rollbacks(&witnesses, &steps));
        // What speaks against a change also keeps its group from vouching, which need not be said twice.
        if obstacles.is_empty() {
            obstacles = self.unvouched(&steps);
        }
        if obstacles.is_empty() { Ok(()) } else { Err(Shut(obstacles)) }
    }

    /// A mistyped label would otherwise send a change to the whole fleet with no canary.
    fn empty_groups(&self, steps: &[&Step<'a>]) -> Vec<Obstacle> {
        let mut skipped = BTreeSet::new();
        for (placement, wave) in steps.iter().flat_map(|step| self.groups_of(step.address, step.placements)) {
            let before_it = self.choices[placement].empty_groups.iter().filter(|group| group.next_wave <= wave);
            skipped.extend(before_it.map(|group| (placement, group.name.as_str())));
        }
        let obstacle = |(placement, group): (&str, &str)| Obstacle::EmptyGroup {
            placement: placement.to_owned(),
            group: group.to_owned(),
        };
        skipped.into_iter().map(obstacle).collect()
    }

    fn unread_clusters(&self, wave: u32) -> Option<Obstacle> {
        let rolling: HashSet<_> = self.steps_from(wave).map(|step| step.address.noun()).collect();
        let counts = |unread: &UnreadKind| {
            unread.in_scope || (rolling.contains(unread.address.noun()) && !self.scope.excludes(&unread.address))
        };
        let earlier = self.unread.iter().filter(|unread| unread.earliest.may_precede(wave) && counts(unread));
        let addresses: Vec<_> = earlier.map(|unread| unread.address.clone()).collect();
        (!addresses.is_empty()).then_some(Obstacle::Unread(addresses))
    }

    /// What is unreadable, and what is sick or behind on more clusters than `maxFailures` allows.
    fn troubles(&self, witnesses: &[&Witness<'a>], wave: u32) -> Vec<Obstacle> {
        let mut unreadable = BTreeMap::new();
        let mut unhealthy: BTreeMap<String, Vec<Address>> = BTreeMap::new();
        let mut failures = FailedClusters::default();
        for witness in witnesses {
            // What is paused, or put off to this wave or a later one, is not expected to be in sync yet.
            let is_due = !witness.is_paused && witness.wave < wave;
            let trouble = match &witness.evidence.condition {
                Condition::Sick(trouble) => trouble,
                Condition::Behind(trouble) if is_due => trouble,
                Condition::Unreadable(error) if is_due => {
                    unreadable.insert(witness.address.cluster(), error);
                    continue;
                }
                _ => continue,
            };
            failures.add(witness.address, witness.placements, self);
            unhealthy.entry(format!("{trouble}{}", self.advice(witness))).or_default().push(witness.address.clone());
        }

        let mut obstacles = Vec::new();
        for (cluster, error) in unreadable {
            obstacles.push(Obstacle::Unreadable { cluster: cluster.to_owned(), error: error.clone() });
        }
        if failures.are_too_many(self) {
            obstacles
                .extend(unhealthy.into_iter().map(|(trouble, addresses)| Obstacle::Unhealthy { addresses, trouble }));
        }
        obstacles
    }

    fn advice(&self, witness: &Witness) -> &'static str {
        if witness.is_paused {
            ", and paused: mend it, or name it in --exclude"
        } else if !self.scope.includes(witness.address) {
            ", and outside --target: apply it first, or name it in --exclude"
        } else {
            ""
        }
    }

    fn unvouched(&self, steps: &[&Step<'a>]) -> Vec<Obstacle> {
        let mut asked = HashSet::new();
        let mut obstacles = Vec::new();
        for step in steps {
            for (placement, wave) in self.groups_of(step.address, step.placements) {
                if asked.insert((placement, wave, step.address.resource(), step.destination())) {
                    obstacles.extend(self.lack_of_proof(step, &self.choices[placement], wave));
                }
            }
        }
        obstacles
    }
}

/// No `maxFailures` excuses these: someone has judged the version bad.
fn rollbacks(witnesses: &[&Witness], steps: &[&Step]) -> Vec<Obstacle> {
    let moves: BTreeSet<_> =
        steps.iter().filter_map(|step| Some((step.address.resource(), step.destination()?))).collect();
    let mut obstacles = Vec::new();
    for (resource, version) in moves {
        let namesakes = witnesses.iter().filter(|witness| witness.address.resource() == resource);
        let rolled_back = namesakes.filter(|witness| witness.was_rolled_back_from(version));
        let addresses: Vec<_> = rolled_back.map(|witness| witness.address.clone()).collect();
        if !addresses.is_empty() {
            obstacles.push(Obstacle::RolledBack { addresses, version: version.to_owned() });
        }
    }
    obstacles
}
