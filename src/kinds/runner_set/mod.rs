//! Runner scale sets: what the gha-runner-scale-set chart writes, for an installed Actions Runner
//! Controller to run. A set's anchor is its manager Role, which every set has, and which outlives it.

mod check;
mod coexist;
mod controller;
mod credentials;
mod describe;
mod diff;
mod docker;
mod edit;
mod export;
mod find;
mod health;
mod helm;
mod losses;
mod objects;
mod observe;
mod parts;
mod plan;
mod pod;
mod prerequisites;
mod registration;
mod relate;
mod removal;
mod report;
mod rights;
mod runners;
mod spec;
#[cfg(test)]
mod tests;
mod values;
mod work;
mod write;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::kubernetes;
use crate::api::kube::KubeClient;
use crate::kind::{Draft, Found, Kind, Prerequisite, Session, Subject, Task, Unseen, View};
use crate::manifest::{Context, Node, Problems};
use crate::model::description::Particulars;
use crate::model::export::Entry;
use crate::model::{Claims, Cluster, Health, Marker, OnRemove, Outcome, Status, Values, Warning};

#[derive(Default)]
pub struct RunnerSets;

impl Kind for RunnerSets {
    const KEY: &'static str = "runnerScaleSets";
    const NOUN: &'static str = "runners";
    const RECORD_BUDGET: usize = kubernetes::RECORD_BUDGET;
    const SPANS_CLUSTERS: bool = true;

    type Name = String;
    type Spec = spec::Spec;
    type Live = find::SameName;
    type Details = observe::Details;
    type Write = write::Write;

    fn holds(cluster: &Cluster) -> Result<(), &'static str> {
        kubernetes::holds(cluster)
    }

    fn prepare(entry: Node, problems: &mut Problems) -> Node {
        values::canonical(&entry, problems)
    }

    fn check(spec: &mut Self::Spec, node: &Node, _context: &Context, problems: &mut Problems) {
        spec.values = kubernetes::input::without_nulls(node.to_json());
        check::set(spec, node, problems);
    }

    fn check_fleet(declared: &[(&Cluster, &Self::Spec, &Node)], problems: &mut Problems) {
        check::fleet(declared, problems);
    }

    fn prerequisites(entries: &[Node]) -> Vec<Prerequisite> {
        entries.iter().flat_map(prerequisites::of).collect()
    }

    fn resources(spec: &Arc<Self::Spec>, _: &Found<Self>) -> Vec<(String, Arc<Self::Spec>)> {
        vec![(spec.name.to_string(), spec.clone())]
    }

    async fn survey(&self, session: &Session, cluster: &Cluster) -> Result<BTreeMap<String, Self::Live>> {
        find::all(KubeClient::new(&session.api, cluster), &session.stack).await
    }

    async fn read(&self, session: &Session, subject: &Subject<Self>) -> Result<Option<Self::Live>> {
        find::named(KubeClient::new(&session.api, &subject.cluster), &session.stack, &subject.name).await
    }

    async fn inspect(
        &self,
        session: &Session,
        subject: &Subject<Self>,
        live: Option<&Self::Live>,
    ) -> Result<Self::Details> {
        observe::inspect(session, subject, live).await
    }

    fn claims(live: &Self::Live) -> &Claims {
        &live.main().claims
    }

    fn on_remove(spec: &Self::Spec) -> Option<OnRemove> {
        spec.on_remove
    }

    fn instance(live: &Self::Live) -> Option<&str> {
        live.main().set.as_ref().map(|set| set.uid())
    }

    fn plan(
        subject: &Subject<Self>,
        _live: Option<&Self::Live>,
        details: &Self::Details,
    ) -> Result<Outcome<Self::Write>> {
        plan::plan(subject, details)
    }

    fn relate(drafts: &mut [Draft<Self>], unseen: &Unseen) {
        relate::relate(drafts, unseen);
    }

    async fn write(&self, task: &Task, subject: &Subject<Self>, write: Self::Write) -> Result<()> {
        write::run(task, &subject.cluster, write).await
    }

    fn health(_: &Subject<Self>, _: &Self::Live, details: Option<&Self::Details>) -> Health {
        let Some(site) = details.and_then(observe::Details::current) else { return Health::unknown("it was not read") };
        site.set()
            .map_or_else(|| Health::unknown("it does not exist"), |set| health::waiting(site, set).unwrap_or_default())
    }

    fn with_values(spec: &Self::Spec, values: &Values) -> Result<Self::Spec> {
        edit::with_values(spec, values)
    }

    fn falls_back(spec: &Self::Spec, field: &str) -> bool {
        spec.values.pointer(field).is_none()
    }

    fn marking(
        _: &Subject<Self>,
        _: &Self::Live,
        details: Option<&Self::Details>,
        marker: &Marker,
    ) -> Result<Self::Write> {
        let site = details.and_then(observe::Details::current).context("it was not read")?;
        let step = write::Step::Mark(site.id(parts::Part::ManagerRole), Box::new(marker.clone()));
        Ok(write::Write { known: site.objects.clone(), steps: vec![step] })
    }
}

impl View for RunnerSets {
    fn status(live: &Self::Live, details: Option<&Self::Details>) -> Status {
        report::status(live, details)
    }

    async fn particulars(
        &self,
        session: &Session,
        subject: &Subject<Self>,
        live: &Self::Live,
        details: Option<&Self::Details>,
    ) -> Particulars {
        describe::particulars(KubeClient::new(&session.api, &subject.cluster), live, details).await
    }

    fn export(cluster: &[Draft<Self>], warnings: &mut Vec<Warning>) -> Vec<Entry> {
        cluster.iter().filter_map(|item| export::entry(item, warnings)).collect()
    }
}
