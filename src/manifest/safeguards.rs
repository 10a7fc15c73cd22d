//! Checks, windows and freezes. They are aimed at clusters like any entry, and declare no resource.

use std::collections::BTreeMap;

use super::checks::{self, CHECKS, Probe};
use super::windows::{self, FREEZES, WINDOWS};
use super::{Manifest, Node, Problems, SectionFormat};
use crate::model::calendar::Calendar;
use crate::model::{Choices, Cluster};

pub const FORMATS: [SectionFormat; 3] = [CHECKS, WINDOWS, FREEZES];

impl Manifest {
    pub fn calendar(&self, cluster: &Cluster, choices: &Choices, problems: &mut Problems) -> Calendar {
        let mut entries = |key| match self.safeguards.get(key) {
            Some(section) => section.unmerged(&section.reaching(cluster, choices), cluster, &self.vars, problems),
            None => Vec::new(),
        };
        let (of_windows, of_freezes) = (entries(WINDOWS.key), entries(FREEZES.key));
        Calendar {
            windows: of_windows.iter().filter_map(|node| windows::window(node, problems)).collect(),
            freezes: of_freezes.iter().filter_map(|node| windows::freeze(node, problems)).collect(),
        }
    }

    /// By name, those that the cluster can hold. One that names the cluster and cannot run there is a problem.
    pub fn checks(&self, cluster: &Cluster, choices: &Choices, problems: &mut Problems) -> BTreeMap<String, Probe> {
        let mut found = BTreeMap::new();
        let Some(section) = self.safeguards.get(CHECKS.key) else { return found };
        let reaching = section.reaching(cluster, choices);
        for merged in section.merged(&reaching, cluster, &self.vars, problems) {
            let Some((name, probe)) = checks::probe(&merged.node, problems) else { continue };
            if !matches!(&probe, Probe::Alarms(alarms) if alarms.region.is_none() && cluster.eks().is_none()) {
                found.insert(name, probe);
                continue;
            }
            let mut naming = reaching.iter().filter(|reached| section.names_its_clusters(reached.index));
            if naming.any(|reached| name_of(&section.alone(reached.index)) == Some(&name)) {
                let fault = format!("cluster {} is not in EKS, so `alarms` needs a `region`", cluster.name);
                problems.add(merged.node.locate(&["alarms"]), fault);
            }
        }
        found
    }

    /// Each check's name with its sort, such as `prometheus`, whichever clusters it reaches.
    pub fn check_names(&self) -> BTreeMap<String, &'static str> {
        let mut names = BTreeMap::new();
        for entry in self.entries_of(CHECKS.key) {
            let sort = checks::PROBE_KEYS.into_iter().find(|key| entry.get(key).is_some());
            names.extend(name_of(&entry).map(str::to_owned).zip(sort));
        }
        names
    }

    /// Checks each entry by itself, as far as that is possible without a cluster.
    pub fn check_safeguards(&self, problems: &mut Problems) {
        self.safeguards.values().for_each(|section| section.refuse_pauses(problems));
        for entry in self.entries_of(WINDOWS.key) {
            windows::window(&self.safeguards[WINDOWS.key].as_whole(&entry, problems), problems);
        }
        for entry in self.entries_of(FREEZES.key) {
            windows::freeze(&self.safeguards[FREEZES.key].as_whole(&entry, problems), problems);
        }
        // Of several checks with one name, each may lack what another supplies.
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for entry in self.entries_of(CHECKS.key) {
            by_name.entry(name_of(&entry).map(str::to_owned)).or_default().push(entry);
        }
        for entries in by_name.values().filter(|entries| entries.len() == 1) {
            checks::probe(&self.safeguards[CHECKS.key].as_whole(&entries[0], problems), problems);
        }
    }

    fn entries_of(&self, key: &str) -> impl Iterator<Item = Node> {
        self.safeguards.get(key).into_iter().flat_map(|section| (0..section.count()).map(|index| section.alone(index)))
    }
}

fn name_of(entry: &Node) -> Option<&str> {
    entry.get("name")?.text()
}
