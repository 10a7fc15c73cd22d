//! Joins the clusters that a manifest names with those that discovery finds.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::discover::{self, Known, Listing};
use super::{Fleet, short_names};
use crate::api::Api;
use crate::manifest::{Discovery, Manifest, Problems};
use crate::model::{Cluster, PlanError};

pub(super) struct Roll<'a> {
    manifest: &'a Manifest,
    api: &'a Api,
    clusters: BTreeMap<String, Cluster>,
    known: Known,
    /// The regions and subscriptions whose clusters were listed.
    listed: Vec<String>,
    /// Those where a failed read has left some cluster's labels unknown.
    doubtful: Vec<String>,
    errors: Vec<PlanError>,
    problems: Problems,
}

impl<'a> Roll<'a> {
    pub fn new(manifest: &'a Manifest, api: &'a Api, problems: Problems) -> Self {
        Self {
            manifest,
            api,
            clusters: manifest.clusters.iter().map(|cluster| (cluster.name.clone(), cluster.clone())).collect(),
            known: Known::new(&manifest.clusters),
            listed: Vec::new(),
            doubtful: Vec::new(),
            errors: Vec::new(),
            problems,
        }
    }

    pub async fn add_listing(&mut self, discovery: &Discovery, listing: Listing) {
        let place = listing.place;
        let about = format!("discover/{place}");
        for name in &listing.unreadable {
            let message = format!("cannot read a listed cluster, {name}, since the reply about it is incomplete");
            self.errors.push(PlanError::at(&about, message));
        }
        match listing.found {
            Ok(found) => {
                for cluster in found {
                    self.add_cluster(discovery, &place, cluster).await;
                }
                self.listed.push(place);
            }
            Err(error) => {
                let message = format!("cannot list the clusters in {place} ({}): {error}", discovery.at);
                self.errors.push(PlanError::at(&about, message));
                self.doubtful.push(place);
            }
        }
    }

    async fn add_cluster(&mut self, discovery: &Discovery, place: &str, mut cluster: Cluster) {
        discover::respell_labels(&mut cluster, &self.manifest.selecting_keys);
        discover::give_context(&mut cluster, discovery, &self.manifest.vars, &mut self.problems);
        match self.known.name_of(self.api, &cluster).await {
            Ok(Some(name)) => {
                self.clusters.entry(name).and_modify(|first| discover::absorb(first, cluster));
            }
            Ok(None) => self.add_new_cluster(discovery, place, cluster),
            Err(error) => {
                let message = format!("cannot tell whether this is a cluster under `clusters`: {error}");
                self.errors.push(PlanError::at(&cluster.name, message));
                self.doubtful.push(place.to_owned());
            }
        }
    }

    fn add_new_cluster(&mut self, discovery: &Discovery, place: &str, mut cluster: Cluster) {
        if self.clusters.contains_key(&cluster.name) {
            if !discovery.entry.is_from_command_line {
                let message =
                    format!("two different clusters are named {}; tell them apart with `prefix`", cluster.name);
                self.problems.add(&discovery.at, message);
                return;
            }
            cluster.name = format!("{}.{place}", cluster.name);
        }
        self.known.add(&cluster);
        self.clusters.entry(cluster.name.clone()).or_insert(cluster);
    }

    pub fn finish(self) -> Result<Fleet, Problems> {
        let Self { manifest, mut clusters, listed, doubtful, errors, problems, .. } = self;
        problems.into_result()?;
        if manifest.discover.iter().any(|discovery| discovery.entry.is_from_command_line) {
            clusters = short_names::shorten(clusters, &manifest.clusters);
        }
        let fallbacks = Arc::new(manifest.fallbacks());
        let all: Vec<_> = clusters
            .into_values()
            .map(|cluster| Arc::new(Cluster { fallbacks: fallbacks.clone(), ..cluster }))
            .collect();
        let sure = all.iter().filter(|cluster| place_among(cluster, &doubtful).is_none());
        let seen = sure.filter(|cluster| manifest.sets.offers(cluster)).cloned().collect();
        let warnings = all.iter().filter_map(|cluster| stray_pause(cluster, &listed)).collect();
        Ok(Fleet { all, seen, errors, warnings })
    }
}

fn place_among<'a>(cluster: &'a Cluster, places: &[String]) -> Option<&'a str> {
    discover::place_of(cluster).filter(|own| places.iter().any(|place| place.eq_ignore_ascii_case(own)))
}

/// A pause under a mistyped name stops nothing, and a paused cluster is not always read to find that out.
fn stray_pause(cluster: &Cluster, listed: &[String]) -> Option<String> {
    if cluster.paused.is_none() || cluster.discovered {
        return None;
    }
    let place = place_among(cluster, listed)?;
    let (name, in_cloud) = (&cluster.name, cluster.cloud_name());
    Some(format!(
        "discovery finds no cluster {in_cloud} in {place}, so the pause of {name} stops none that it does find; check its name in the cloud"
    ))
}
