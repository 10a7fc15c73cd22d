//! The entries of one kind: which clusters each reaches, and what they add up to on a cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::aim::{Aim, Reach, is_pattern, is_targeting_key};
use super::conform::{Conformer, Extent};
use super::format::SectionFormat;
use super::index::Index;
use super::inventory::Pause;
use super::merge::{Rank, merge};
use super::node::{Data, Node};
use super::placements::Placement;
use super::problems::Problems;
use super::vars::{Place, Vars};
use super::{load, schema};
use crate::model::{Choices, Cluster};
use crate::text::suggest;

struct Entry {
    written: Node,
    /// Conformed, with what differs between clusters left unknown.
    general: Node,
    varies: bool,
}

/// Entries of one top-level key, with the means to settle them for a cluster.
struct Entries {
    key: &'static str,
    items: Vec<Entry>,
    conformer: Conformer,
    prepare: fn(Node, &mut Problems) -> Node,
}

pub struct Section {
    entries: Entries,
    companions: Option<Entries>,
    /// `None` where it is wrong, so that the entry reaches nothing.
    aims: Vec<Option<Aim>>,
    index: Index,
    /// The entries that name a placement.
    placed: Vec<usize>,
}

/// An entry that reaches a cluster.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reached {
    pub index: usize,
    rank: Rank,
}

/// A resource that its entry pauses.
pub struct EntryPause {
    /// `None` for a kind whose entries have no name: the pause is then for all of it on the cluster.
    pub name: Option<String>,
    pub reason: String,
}

/// One of the entries that merge into a resource.
struct Layer {
    rank: Rank,
    node: Node,
    placement: Option<String>,
}

/// One resource as the entries declare it.
pub struct Merged {
    pub node: Node,
    /// The entries that `node` was merged from.
    pub layers: Vec<Node>,
    pub placements: BTreeSet<String>,
}

/// What a kind may consult while it checks one merged entry.
pub struct Context<'a> {
    /// The entries of the kind's companion key, with variables replaced and the schema checked.
    pub companions: &'a [Node],
    /// The entries that were merged, with what closer ones override.
    pub layers: &'a [Node],
    /// Labels that choose clusters, where the cluster's cloud tags are labels too; else empty.
    pub selecting_tags: &'a BTreeSet<String>,
}

impl Entries {
    fn new(key: &'static str, schema: schemars::Schema, prepare: fn(Node, &mut Problems) -> Node) -> Self {
        Self { key, items: Vec::new(), conformer: Conformer::new(schema), prepare }
    }

    fn read(mut self, written: &[Node], extent: Extent, vars: &Vars, problems: &mut Problems) -> Self {
        for written in written {
            let substituted = vars.substitute(written, Place::AnyCluster, problems);
            let varies = substituted.any(&Node::is_unknown);
            let general = self.conformer.conform(&(self.prepare)(substituted, problems), self.key, extent, problems);
            self.items.push(Entry { written: written.clone(), general, varies });
        }
        self
    }

    fn settle(&self, index: usize, cluster: Option<&Cluster>, vars: &Vars, problems: &mut Problems) -> Node {
        let entry = &self.items[index];
        let Some(cluster) = cluster.filter(|_| entry.varies) else { return entry.general.clone() };
        let prepared = (self.prepare)(vars.substitute(&entry.written, Place::Cluster(cluster), problems), problems);
        self.conformer.conform(&prepared, self.key, Extent::Partial, problems)
    }
}

impl Section {
    pub(super) fn new(
        kind: &SectionFormat,
        written: &[Node],
        companions: &[Node],
        placements: &[Placement],
        vars: &Vars,
        problems: &mut Problems,
    ) -> Self {
        let schema = schema::root(|generator| schema::entry(kind, generator));
        let entries = Entries::new(kind.key, schema, kind.prepare).read(written, Extent::Partial, vars, problems);
        let companions = kind.companion.filter(|_| !companions.is_empty()).map(|companion| {
            let entries = Entries::new(companion.key, schema::root(companion.schema), |node, _| node).read(
                companions,
                Extent::Whole,
                vars,
                problems,
            );
            load::check_unique_names(companion.key, entries.items.iter().map(|entry| &entry.general), problems);
            entries
        });
        let aims: Vec<_> = entries.items.iter().map(|entry| read_aim(entry, kind, vars, problems)).collect();
        let of_placements: HashMap<_, _> = placements.iter().map(|one| (one.name.as_str(), one.ways())).collect();
        let ways = aims.iter().map(|aim| aim.as_ref().map(|aim| aim.ways(&of_placements)).unwrap_or_default());
        let index = Index::new(&ways.collect::<Vec<_>>());
        let placed = (0..aims.len()).filter(|&entry| aims[entry].as_ref().and_then(Aim::placement).is_some()).collect();
        Self { entries, companions, aims, index, placed }
    }

    fn aims(&self) -> impl Iterator<Item = (&Aim, &Node)> {
        self.aims.iter().zip(&self.entries.items).filter_map(|(aim, entry)| Some((aim.as_ref()?, &entry.general)))
    }

    pub fn key(&self) -> &'static str {
        self.entries.key
    }

    pub fn count(&self) -> usize {
        self.entries.items.len()
    }

    pub(super) fn selector_keys(&self) -> impl Iterator<Item = &String> {
        let selectors = self.aims().filter_map(|(aim, _)| match &aim.reach {
            Reach::Selector(labels) => Some(labels),
            _ => None,
        });
        selectors.flat_map(|labels| labels.keys())
    }

    pub fn uses_placements(&self) -> bool {
        !self.placed.is_empty()
    }

    pub fn check_placement_names(&self, defined: &BTreeSet<String>, problems: &mut Problems) {
        for (aim, node) in self.aims() {
            if let Some(name) = aim.placement().filter(|name| !defined.contains(*name)) {
                problems.add(
                    node.locate(&["placement"]),
                    format!("unknown placement `{name}`; {}", suggest(name, defined.iter().map(String::as_str))),
                );
            }
        }
    }

    /// Reports each cluster that an entry names and `fault` objects to.
    pub fn check_cluster_names(&self, mut fault: impl FnMut(&str) -> Option<String>, problems: &mut Problems) {
        let names = self.aims().filter_map(|(_, node)| node.get("clusters")).flat_map(Node::items);
        for name in names {
            if let Some(message) = name.text().filter(|text| !is_pattern(text)).and_then(&mut fault) {
                problems.add(&name.at, message);
            }
        }
    }

    /// Reports each pattern under `clusters` that matches none of `holders`, and each item of `except`
    /// that matches none of `known`. Either slip would otherwise change or delete what was not meant.
    pub fn check_patterns(&self, holders: &BTreeSet<&str>, known: &BTreeSet<&str>, problems: &mut Problems) {
        let mut matching = BTreeSet::new();
        for name in holders {
            for aim in self.index.candidates_by_name(name).into_iter().filter_map(|entry| self.aims[entry].as_ref()) {
                if let Reach::Clusters(list) = &aim.reach {
                    matching.extend(list.patterns_matching(name));
                }
            }
        }
        for (aim, node) in self.aims() {
            if let Reach::Clusters(list) = &aim.reach {
                for pattern in list.patterns().filter(|pattern| !matching.contains(pattern)) {
                    let message = format!("`{pattern}` matches no cluster that can hold `{}`", self.entries.key);
                    problems.add(node.locate(&["clusters"]), format!("{message}; correct it, or remove it"));
                }
            }
            let unknown = aim.except.names.iter().map(String::as_str).filter(|name| !known.contains(name));
            for text in unknown.chain(aim.except.idle_patterns(known)) {
                let advice = suggest(text, known.iter().copied());
                problems.add(node.locate(&["except"]), format!("`{text}` in `except` matches no cluster; {advice}"));
            }
        }
    }

    /// Refuses a selector with a label that no cluster has, which would silently switch a safeguard off.
    pub fn check_selector_keys(&self, clusters: &[Arc<Cluster>], problems: &mut Problems) {
        let known: BTreeSet<_> =
            clusters.iter().flat_map(|cluster| cluster.labels.keys()).map(String::as_str).collect();
        for (aim, node) in self.aims() {
            let Reach::Selector(labels) = &aim.reach else { continue };
            for key in labels.keys().filter(|key| !known.contains(key.as_str())) {
                problems.add(
                    &node.at,
                    format!("no cluster has the label `{key}`; {}", suggest(key, known.iter().copied())),
                );
            }
        }
    }

    /// Warnings for entries that reach none of the clusters which can hold the kind.
    pub fn idle_entries<'a>(&'a self, holders: &'a [&Cluster]) -> impl Iterator<Item = String> {
        self.aims().filter_map(|(aim, node)| {
            let is_idle = match aim.names() {
                Some(_) => holders.is_empty(),
                None => holders.iter().all(|cluster| aim.rank(cluster).is_none()),
            };
            is_idle.then(|| format!("{}: this entry reaches no cluster that can hold `{}`", node.at, self.entries.key))
        })
    }

    /// Those of `entries` that aim at the cluster, with the ones that name their clusters last.
    fn aiming_at(&self, cluster: &Cluster, mut entries: Vec<usize>) -> impl Iterator<Item = (Reached, &Aim)> {
        entries.sort_unstable_by_key(|&index| (self.names_its_clusters(index), index));
        entries.dedup();
        entries.into_iter().filter_map(|index| {
            let aim = self.aims[index].as_ref()?;
            Some((Reached { index, rank: aim.rank(cluster)? }, aim))
        })
    }

    /// The first wave in which an entry reaches the cluster.
    pub fn earliest_wave(&self, cluster: &Cluster, choices: &Choices) -> Option<u32> {
        self.aiming_at(cluster, self.index.candidates(cluster)).filter_map(|(_, aim)| aim.wave(cluster, choices)).min()
    }

    /// The entries that reach the cluster.
    pub fn reaching(&self, cluster: &Cluster, choices: &Choices) -> Vec<Reached> {
        let aiming = self.aiming_at(cluster, self.index.candidates(cluster));
        aiming.filter(|(_, aim)| aim.wave(cluster, choices).is_some()).map(|(reached, _)| reached).collect()
    }

    /// The entries that reach the cluster if every placement chooses it.
    pub fn within_reach(&self, cluster: &Cluster) -> Vec<Reached> {
        let entries = [self.index.candidates(cluster), self.placed.clone()].concat();
        self.aiming_at(cluster, entries).map(|(reached, _)| reached).collect()
    }

    /// What these entries pause. Of those for one resource the closest decides, and a pause wins a tie.
    pub fn pauses(&self, entries: &[Reached], cluster: &Cluster, vars: &Vars) -> Vec<EntryPause> {
        let mut by_name: BTreeMap<Option<String>, (Rank, Option<String>)> = BTreeMap::new();
        for &Reached { index, rank } in entries {
            let reason = match self.aims[index].as_ref().and_then(|aim| aim.pause.as_ref()) {
                None => continue,
                Some(Pause::Reason(reason)) => Some(reason.clone()),
                Some(Pause::Flag(is_paused)) => is_paused.then(|| "no reason given".to_owned()),
            };
            let node = self.entries.settle(index, Some(cluster), vars, &mut Problems::default());
            let name = node.get("name").and_then(Node::text).map(str::to_owned);
            let closest = by_name.entry(name).or_insert((rank, None));
            *closest = closest.clone().max((rank, reason));
        }
        by_name.into_iter().filter_map(|(name, (_, reason))| Some(EntryPause { name, reason: reason? })).collect()
    }

    /// Whether these entries add up to the same on every cluster.
    pub fn is_uniform(&self, entries: &[Reached]) -> bool {
        let companions = self.companions.iter().flat_map(|companions| &companions.items);
        !entries.iter().map(|reached| &self.entries.items[reached.index]).chain(companions).any(|entry| entry.varies)
    }

    pub fn companions(&self, cluster: Option<&Cluster>, vars: &Vars, problems: &mut Problems) -> Vec<Node> {
        let Some(companions) = &self.companions else { return Vec::new() };
        (0..companions.items.len()).map(|index| companions.settle(index, cluster, vars, problems)).collect()
    }

    pub fn names_its_clusters(&self, index: usize) -> bool {
        self.aims[index].as_ref().is_none_or(|aim| aim.names().is_some())
    }

    /// One entry by itself, for any cluster, without its targeting.
    pub fn alone(&self, index: usize) -> Node {
        without_targeting(&self.entries.items[index].general)
    }

    /// Each entry's keys, as far as they show with no cluster. A string that holds a document is parsed once its
    /// references are replaced, so an entry that differs between clusters also comes as it was written.
    pub fn outlines(&self) -> impl Iterator<Item = Node> {
        let Entries { items, prepare, .. } = &self.entries;
        let varying = items.iter().filter(|entry| entry.varies);
        let as_written = varying.map(|entry| prepare(entry.written.clone(), &mut Problems::default()));
        items.iter().map(|entry| entry.general.clone()).chain(as_written)
    }

    /// The entry, checked as one to which no other adds anything.
    pub(super) fn as_whole(&self, entry: &Node, problems: &mut Problems) -> Node {
        self.entries.conformer.conform(entry, self.entries.key, Extent::Whole, problems)
    }

    /// For a section whose entries each stand by themselves.
    pub(super) fn unmerged(
        &self,
        entries: &[Reached],
        cluster: &Cluster,
        vars: &Vars,
        problems: &mut Problems,
    ) -> Vec<Node> {
        let settle = |reached: &Reached| {
            let entry = without_targeting(&self.entries.settle(reached.index, Some(cluster), vars, problems));
            self.as_whole(&entry, problems)
        };
        entries.iter().map(settle).collect()
    }

    pub(super) fn refuse_pauses(&self, problems: &mut Problems) {
        for pause in self.aims().filter_map(|(_, node)| node.get("paused")) {
            problems
                .add(&pause.at, format!("`{}` cannot be paused; remove the entry, or use `except`", self.entries.key));
        }
    }

    pub fn merged(&self, entries: &[Reached], cluster: &Cluster, vars: &Vars, problems: &mut Problems) -> Vec<Merged> {
        let mut by_name: BTreeMap<Option<String>, Vec<Layer>> = BTreeMap::new();
        for &Reached { index, rank } in entries {
            let Some(aim) = &self.aims[index] else { continue };
            let node = without_targeting(&self.entries.settle(index, Some(cluster), vars, problems));
            // A faulty name has been reported, and its entry must merge with no other.
            let name = node.get("name").map(|name| name.text().map_or_else(|| name.at.to_string(), str::to_owned));
            by_name.entry(name).or_default().push(Layer { rank, node, placement: aim.placement().cloned() });
        }
        let finish = |entries: Vec<Layer>| {
            let layers: Vec<_> = entries.iter().map(|entry| (entry.rank, &entry.node)).collect();
            let placements = entries.iter().filter_map(|entry| entry.placement.clone()).collect();
            let node = self.as_whole(&merge(&layers, "", problems), problems);
            Merged { node, layers: entries.into_iter().map(|entry| entry.node).collect(), placements }
        };
        by_name.into_values().map(finish).collect()
    }
}

fn without_targeting(entry: &Node) -> Node {
    entry.with_fields(entry.fields().iter().filter(|field| !is_targeting_key(&field.key)).cloned())
}

fn read_aim(entry: &Entry, kind: &SectionFormat, vars: &Vars, problems: &mut Problems) -> Option<Aim> {
    let node = &entry.general;
    if !matches!(node.data, Data::Map(_)) {
        return None;
    }
    if kind.is_named && node.get("name").is_none() {
        problems.add(&node.at, format!("`{}` lacks `name`; add `name: …`", kind.key));
        return None;
    }
    let keys = node.with_fields(node.fields().iter().filter(|field| is_targeting_key(&field.key)).cloned());
    let Some(unknown) = keys.fields().iter().find(|field| field.value.any(&Node::is_unknown)) else {
        return Aim::read(&keys, problems);
    };
    // A value is unknown either for a fault that has been reported, or since it differs between clusters.
    let mut faults = Problems::default();
    let written = entry.written.get(&unknown.key).filter(|written| !written.any(&Node::is_unknown))?;
    if vars.substitute(written, Place::AnyCluster, &mut faults).any(&Node::is_unknown) && faults.is_empty() {
        let role = if &*unknown.key == "paused" { "holds for the whole entry" } else { "chooses the clusters" };
        problems.add(&unknown.at, format!("`{}` {role}, so it cannot use a cluster's own values", unknown.key));
    }
    None
}
