//! EKS add-ons.

pub mod catalog;
pub mod comparable;
mod configuration;
mod describe;
mod details;
mod edit;
mod export;
mod failure;
mod fields;
mod hints;
mod live;
mod notes;
mod order;
pub mod outdated;
mod plan;
#[cfg(test)]
mod plan_tests;
mod read;
mod removal;
mod role;
mod rollout;
mod spec;
mod tags;
pub mod version;
mod wanted;
mod write;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use futures::future::try_join;

use crate::kind::{Draft, Found, Kind, Naming, Session, Subject, Task, Unseen, View};
use crate::kinds::tag_rules;
use crate::manifest::{Context, Node, Problems};
use crate::model::description::Particulars;
use crate::model::export::Entry;
use crate::model::tags::{Keys, RECORD_BUDGET};
use crate::model::{
    Claims, Cluster, Eks, Goal, Health, Marker, OnRemove, Outcome, Scope, Status, Token, Values, Warning,
};

const AGENT: &str = "eks-pod-identity-agent";

#[derive(Default)]
pub struct EksAddons {
    cache: catalog::Cache,
    lookout: role::Lookout,
}

fn eks_of(cluster: &Cluster) -> Result<&Eks> {
    cluster.eks().context("it is not an EKS cluster")
}

impl Kind for EksAddons {
    const KEY: &'static str = "eksAddons";
    const TOP_LEVEL_HINTS: &'static [(&'static str, &'static str)] = hints::AT_TOP_LEVEL;
    const CAN_PRESERVE: bool = true;
    const NOUN: &'static str = "addon";
    const NAMING: Naming = Naming::Catalog;
    const RECORD_BUDGET: usize = RECORD_BUDGET;
    const HEALS_SLOWLY: bool = true;

    type Name = String;
    type Spec = spec::Addon;
    type Live = live::Live;
    type Details = details::Details;
    type Write = write::Planned;

    fn holds(cluster: &Cluster) -> Result<(), &'static str> {
        cluster.eks().map(drop).ok_or("it has no `eks`")
    }

    fn prepare(entry: Node, problems: &mut Problems) -> Node {
        spec::prepare(entry, problems)
    }

    fn check(spec: &mut Self::Spec, node: &Node, context: &Context, problems: &mut Problems) {
        let layers = context.layers.iter().filter_map(|layer| layer.get("tags"));
        tag_rules::hold_to_requirements(&mut spec.tags, layers, Keys::Exact, problems);
        spec.check(node, problems);
    }

    fn resources(spec: &Arc<Self::Spec>, _: &Found<Self>) -> Vec<(String, Arc<Self::Spec>)> {
        vec![(spec.name.to_string(), spec.clone())]
    }

    async fn survey(&self, session: &Session, cluster: &Cluster) -> Result<BTreeMap<String, Self::Live>> {
        let addons = read::survey(session, cluster).await?;
        let roles = self.lookout.survey(session, cluster, &addons);
        Box::pin(try_join(roles, self.read_catalog_ahead(session, cluster, &addons))).await?;
        Ok(addons)
    }

    fn preview(&self, entries: &[Node], goal: Goal, scope: &Scope) {
        self.lookout.preview(entries, goal, scope);
        if goal.follows_entries() {
            let names = entries.iter().filter_map(|entry| entry.get("name")?.text());
            self.cache.declared.get_or_init(|| names.map(str::to_owned).collect());
        }
    }

    fn leftovers(&self, cluster: &Cluster) -> Vec<String> {
        self.lookout.concerned(cluster)
    }

    async fn read(&self, session: &Session, subject: &Subject<Self>) -> Result<Option<Self::Live>> {
        self.lookout.refresh(session, subject).await?;
        Ok(self.probe(session, subject).await?.0)
    }

    async fn inspect(
        &self,
        session: &Session,
        subject: &Subject<Self>,
        live: Option<&Self::Live>,
    ) -> Result<Self::Details> {
        self.details(session, subject, live).await
    }

    async fn remains(&self, session: &Session, cluster: &Cluster) -> Option<String> {
        Box::pin(self.lookout.remains(session, cluster)).await
    }

    fn claims(live: &Self::Live) -> &Claims {
        &live.claims
    }

    fn on_remove(spec: &Self::Spec) -> Option<OnRemove> {
        spec.on_remove
    }

    fn instance(live: &Self::Live) -> Option<&str> {
        Some(&live.arn)
    }

    fn plan(
        subject: &Subject<Self>,
        live: Option<&Self::Live>,
        details: &Self::Details,
    ) -> Result<Outcome<Self::Write>> {
        Ok(plan::plan(subject, live, details)?.map_write(|write| write::Planned::new(write, live, details)))
    }

    fn repin(drafts: &[Draft<Self>]) -> Vec<(usize, String)> {
        rollout::repin(drafts)
    }

    fn relate(drafts: &mut [Draft<Self>], _: &Unseen) {
        drafts.chunk_by_mut(Draft::shares_cluster_with).for_each(order::relate);
    }

    async fn write(&self, task: &Task, subject: &Subject<Self>, write: Self::Write) -> Result<()> {
        write::write(task, subject, write).await
    }

    async fn probe(
        &self,
        session: &Session,
        subject: &Subject<Self>,
    ) -> Result<(Option<Self::Live>, Option<Self::Details>)> {
        let eks = eks_of(&subject.cluster)?;
        let client = session.api.aws.client(&eks.access, &eks.region).await?;
        Ok((read::describe(&client, &eks.name, &subject.name, session).await?, None))
    }

    fn health(subject: &Subject<Self>, live: &Self::Live, _: Option<&Self::Details>) -> Health {
        live.health(&subject.address(), subject.spec.as_ref().is_some_and(|spec| spec.allow_degraded))
    }

    fn runs(live: &Self::Live) -> Option<Vec<Token>> {
        edit::runs(live)
    }

    fn version(live: &Self::Live) -> Option<String> {
        Some(live.version.clone())
    }

    fn with_values(spec: &Self::Spec, values: &Values) -> Result<Self::Spec> {
        edit::with_values(spec, values)
    }

    fn marking(
        subject: &Subject<Self>,
        live: &Self::Live,
        _: Option<&Self::Details>,
        marker: &Marker,
    ) -> Result<Self::Write> {
        Ok(write::Planned::new(tags::marking(live, &subject.stack, marker)?, None, &details::Details::default()))
    }
}

impl View for EksAddons {
    fn status(live: &Self::Live, _: Option<&Self::Details>) -> Status {
        describe::status(live)
    }

    fn field_label(field: &str) -> Option<String> {
        notes::label(field)
    }

    async fn particulars(
        &self,
        session: &Session,
        subject: &Subject<Self>,
        live: &Self::Live,
        details: Option<&Self::Details>,
    ) -> Particulars {
        describe::particulars(session, subject, live, details).await
    }

    fn export(cluster: &[Draft<Self>], warnings: &mut Vec<Warning>) -> Vec<Entry> {
        cluster.iter().filter_map(|item| export::entry(item, warnings)).collect()
    }
}
