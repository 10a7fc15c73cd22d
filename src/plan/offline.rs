//! Checks entries against the clusters, as far as that is possible with no request.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::fleet::placement::{self, Marks};
use crate::kind::Driver;
use crate::manifest::source::Source;
use crate::manifest::{self, Defined, Loaded, Manifest, Problems, Section};
use crate::model::Cluster;
use crate::text::suggest;

/// Each one takes a look at every cluster.
const MOST_SUGGESTIONS: usize = 20;

/// Reads a manifest, and reports all that is wrong with it at once. `overrides` are the `--var` options.
pub fn load(
    sources: &[Source],
    overrides: &BTreeMap<String, String>,
    kinds: &[Box<dyn Driver>],
) -> Result<Manifest, Problems> {
    let formats: Vec<_> = kinds.iter().map(|kind| kind.format()).collect();
    let Loaded { manifest, defined, mut problems } = manifest::load(sources, overrides, &formats)?;
    check(&manifest, &defined, kinds, &mut problems);
    problems.into_result().map(|()| manifest)
}

fn check(manifest: &Manifest, defined: &Defined, kinds: &[Box<dyn Driver>], problems: &mut Problems) {
    let mut clusters: Vec<_> = manifest.clusters.iter().cloned().map(Arc::new).collect();
    clusters.sort_by(|a, b| a.name.cmp(&b.name));
    // Discovery adds clusters, and gives declared ones more labels.
    let is_complete = manifest.discover.is_empty();
    let mut choices = BTreeMap::new();
    for (placement, admitted) in manifest.admitted(&clusters) {
        if is_complete && !placement::depends_on_marks(placement, &admitted) {
            let choice = placement::choose(placement, &admitted, &manifest.sets, &Marks::default());
            choices.insert(placement.name.to_string(), choice);
        }
    }

    for kind in kinds {
        let Some(section) = manifest.sections.get(kind.key()) else { continue };
        section.check_placement_names(&defined.placements, problems);
        if is_complete {
            check_cluster_names(
                manifest,
                section,
                |cluster| kind.holds(cluster),
                &clusters,
                &defined.clusters,
                problems,
            );
        }
        let holders: Vec<_> = clusters
            .iter()
            .map(Arc::as_ref)
            .filter(|cluster| is_complete && kind.holds(cluster).is_ok() && manifest.sets.offers(cluster))
            .collect();
        kind.check(manifest, &holders, &choices, problems);
    }

    manifest.check_safeguards(problems);
    for section in manifest.safeguards.values() {
        section.check_placement_names(&defined.placements, problems);
    }
    if is_complete {
        for section in manifest.safeguards.values() {
            check_cluster_names(manifest, section, |_| Ok(()), &clusters, &defined.clusters, problems);
            section.check_selector_keys(&clusters, problems);
        }
        for cluster in clusters.iter().filter(|cluster| manifest.sets.offers(cluster) && !cluster.retired) {
            manifest.calendar(cluster, &choices, problems);
            manifest.checks(cluster, &choices, problems);
        }
    }
}

/// Every cluster that an entry names must exist, be bound, and be able to hold the kind.
pub fn check_cluster_names(
    manifest: &Manifest,
    section: &Section,
    holds: impl Fn(&Cluster) -> Result<(), &'static str>,
    clusters: &[Arc<Cluster>],
    excused: &BTreeSet<String>,
    problems: &mut Problems,
) {
    let by_name: HashMap<_, _> = clusters.iter().map(|cluster| (cluster.name.as_str(), cluster)).collect();
    let mut suggestions_made = 0;
    let fault = |name: &str| match by_name.get(name) {
        None if excused.contains(name) => None,
        None if suggestions_made == MOST_SUGGESTIONS => Some(format!("unknown cluster `{name}`")),
        None => {
            suggestions_made += 1;
            let known: BTreeSet<_> = by_name.keys().copied().chain(excused.iter().map(String::as_str)).collect();
            Some(format!("unknown cluster `{name}`; {}", suggest(name, known)))
        }
        Some(cluster) if !manifest.sets.offers(cluster) => {
            Some(format!("cluster {name} is in no bound set; add its set to `bindings`, or do not name it"))
        }
        Some(cluster) => {
            holds(cluster).err().map(|lack| format!("cluster {name} cannot hold `{}`: {lack}", section.key()))
        }
    };
    section.check_cluster_names(fault, problems);

    let excused = excused.iter().map(String::as_str).filter(|name| !by_name.contains_key(name));
    let holders = clusters.iter().filter(|cluster| manifest.sets.offers(cluster) && holds(cluster).is_ok());
    let holders = holders.map(|cluster| cluster.name.as_str()).chain(excused.clone()).collect();
    section.check_patterns(&holders, &by_name.keys().copied().chain(excused).collect(), problems);
}
