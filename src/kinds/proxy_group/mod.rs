//! Tailnet proxy groups, run by trueup itself or by Tailscale's operator.
//!
//! A group's anchor is a ConfigMap that records the settings last applied in full. A plan compares
//! those with the manifest, which gives a short diff that stays the same while a change is under
//! way. It then adds each live field that neither of the two accounts for: that is drift.

mod anchor;
mod backend;
mod check;
mod class;
mod describe;
mod edit;
mod entries;
mod handover;
mod image;
mod observe;
mod operator;
mod plan;
mod pod_set;
mod prerequisites;
mod report;
mod service_ports;
mod settings;
mod spec;
mod standalone;
#[cfg(test)]
mod tests;
mod work;
mod write;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use schemars::JsonSchema;

use super::kubernetes;
use crate::api::kube::KubeClient;
use crate::kind::{Draft, Found, Kind, Prerequisite, Session, Subject, Task, Unseen, View};
use crate::manifest::{Companion, Context, Node, Problems};
use crate::model::description::Particulars;
use crate::model::export::Entry;
use crate::model::{Claims, Cluster, Health, Marker, OnRemove, Outcome, Status, Token, Values, Warning};
use settings::Blueprint;

const CLASSES_KEY: &str = "proxyClasses";

#[derive(Default)]
pub struct ProxyGroups {
    /// Clusters share a Tailscale Service, and its API has no precondition, so they take turns.
    service_turn: tokio::sync::Mutex<()>,
    memory: standalone::Memory,
}

impl Kind for ProxyGroups {
    const KEY: &'static str = "proxyGroups";
    const NOUN: &'static str = "proxygroup";
    const RECORD_BUDGET: usize = kubernetes::RECORD_BUDGET;
    const COMPANION: Option<Companion> = Some(Companion { key: CLASSES_KEY, schema: class::Class::json_schema });

    type Name = String;
    type Spec = spec::Spec;
    type Live = anchor::Group;
    type Details = observe::Details;
    type Write = write::Write;

    fn holds(cluster: &Cluster) -> Result<(), &'static str> {
        kubernetes::holds(cluster)
    }

    fn check(spec: &mut Self::Spec, node: &Node, context: &Context, problems: &mut Problems) {
        check::group(spec, node, context, problems);
    }

    fn check_fleet(declared: &[(&Cluster, &Self::Spec, &Node)], problems: &mut Problems) {
        check::fleet(declared, problems);
    }

    fn prerequisites(entries: &[Node]) -> Vec<Prerequisite> {
        prerequisites::of(entries)
    }

    fn resources(spec: &Arc<Self::Spec>, _: &Found<Self>) -> Vec<(String, Arc<Self::Spec>)> {
        vec![(spec.name.to_string(), spec.clone())]
    }

    async fn survey(&self, session: &Session, cluster: &Cluster) -> Result<BTreeMap<String, Self::Live>> {
        anchor::find(KubeClient::new(&session.api, cluster), &session.stack, None).await
    }

    async fn read(&self, session: &Session, subject: &Subject<Self>) -> Result<Option<Self::Live>> {
        let kube = KubeClient::new(&session.api, &subject.cluster);
        Ok(anchor::find(kube, &session.stack, Some(&subject.name)).await?.remove(&subject.name))
    }

    async fn inspect(
        &self,
        session: &Session,
        subject: &Subject<Self>,
        live: Option<&Self::Live>,
    ) -> Result<Self::Details> {
        observe::inspect(session, &self.memory, subject, live).await
    }

    async fn remains(&self, session: &Session, cluster: &Cluster) -> Option<String> {
        Some(standalone::remains(&session.api.tailscale, &session.stack, &cluster.name).await)
    }

    fn claims(live: &Self::Live) -> &Claims {
        &live.claims
    }

    fn on_remove(spec: &Self::Spec) -> Option<OnRemove> {
        spec.on_remove
    }

    fn instance(live: &Self::Live) -> Option<&str> {
        live.anchor.as_ref().map(|anchor| anchor.uid())
    }

    fn plan(
        subject: &Subject<Self>,
        _live: Option<&Self::Live>,
        details: &Self::Details,
    ) -> Result<Outcome<Self::Write>> {
        plan::plan(subject, details)
    }

    fn relate(drafts: &mut [Draft<Self>], unseen: &Unseen) {
        handover::relate(drafts, unseen);
    }

    async fn write(&self, task: &Task, subject: &Subject<Self>, write: Self::Write) -> Result<()> {
        write::run(self, task, subject, write).await
    }

    fn health(_: &Subject<Self>, live: &Self::Live, details: Option<&Self::Details>) -> Health {
        let settings = live.applied.clone().unwrap_or_default();
        let Some((form, details)) = live.form.as_ref().zip(details) else { return Health::unknown("it was not read") };
        // Only the objects that are written bear the stack's name, and this writes none.
        plan::health(Blueprint { stack: "", name: &live.name, form, settings: &settings }, details)
            .waiting
            .unwrap_or_default()
    }

    fn runs(live: &Self::Live) -> Option<Vec<Token>> {
        edit::runs(live)
    }

    fn with_values(spec: &Self::Spec, values: &Values) -> Result<Self::Spec> {
        edit::with_values(spec, values)
    }

    fn marking(
        _: &Subject<Self>,
        live: &Self::Live,
        _: Option<&Self::Details>,
        marker: &Marker,
    ) -> Result<Self::Write> {
        let anchor = live.anchor.clone().context("it has no anchor")?;
        let steps = vec![write::Step::Mark(Box::new(marker.clone()))];
        Ok(write::Write { anchor: anchor.id.clone(), known: [(anchor.id.clone(), anchor)].into(), steps })
    }
}

impl View for ProxyGroups {
    fn status(live: &Self::Live, details: Option<&Self::Details>) -> Status {
        report::status(live, details)
    }

    async fn particulars(
        &self,
        session: &Session,
        subject: &Subject<Self>,
        live: &Self::Live,
        _: Option<&Self::Details>,
    ) -> Particulars {
        describe::particulars(KubeClient::new(&session.api, &subject.cluster), live).await
    }

    fn export(cluster: &[Draft<Self>], warnings: &mut Vec<Warning>) -> Vec<Entry> {
        cluster.iter().filter_map(|item| report::export(item, warnings)).collect()
    }
}
