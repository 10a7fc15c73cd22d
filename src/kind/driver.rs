//! Runs any [`super::Kind`] behind plain traits, so that planning and applying exist once.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use schemars::JsonSchema;

use super::drafts::Readings;
use super::survey::{Unread, survey_all};
use super::view::{self, Sightings, View};
use super::{Findings, Naming, Prerequisite, Session, specs};
use crate::fleet::placement::Marks;
use crate::manifest::{Manifest, Node, Problems, SectionFormat};
use crate::model::description::Description;
use crate::model::{Address, Choices, Cluster, Goal, Pins, Scope};

/// A kind, with its types hidden.
pub trait Driver {
    fn key(&self) -> &'static str;
    fn noun(&self) -> &'static str;
    fn format(&self) -> SectionFormat;
    fn spans_clusters(&self) -> bool;
    fn holds(&self, cluster: &Cluster) -> Result<(), &'static str>;
    fn prerequisites(&self, entries: &[Node]) -> Vec<Prerequisite>;
    /// Checks the kind's entries on these clusters, offline.
    fn check(&self, manifest: &Manifest, clusters: &[&Cluster], choices: &Choices, problems: &mut Problems);
    fn preview(&self, manifest: &Manifest, goal: Goal, scope: &Scope);
    fn survey(&self, session: Arc<Session>, clusters: Vec<Arc<Cluster>>) -> LocalBoxFuture<'_, Box<dyn Survey>>;
    /// What is live, whatever the manifest says.
    fn sight<'a>(
        &'a self,
        session: &'a Arc<Session>,
        clusters: Vec<Arc<Cluster>>,
        scope: &'a Scope,
    ) -> LocalBoxFuture<'a, Sightings>;
    fn describe<'a>(
        &'a self,
        session: &'a Session,
        cluster: &'a Arc<Cluster>,
        address: &'a Address,
    ) -> LocalBoxFuture<'a, anyhow::Result<Description>>;

    /// Of all of the kind on a cluster.
    fn address(&self, cluster: &Cluster) -> Address {
        Address::new(&cluster.name, self.noun(), None)
    }
}

/// One kind, read on its clusters.
pub trait Survey {
    fn unread(&self) -> Vec<(Arc<Cluster>, Unread)>;
    fn add_marks(&self, marks: &mut Marks);
    fn plan<'a>(self: Box<Self>, inputs: &'a Inputs<'a>) -> LocalBoxFuture<'a, Result<Findings, Problems>>;
}

/// What a survey is planned against.
pub struct Inputs<'a> {
    pub manifest: &'a Manifest,
    /// The clusters that the stack sees, read or not.
    pub clusters: &'a [Arc<Cluster>],
    pub choices: &'a Choices,
    pub scope: &'a Scope,
    pub goal: Goal,
    pub pins: &'a Pins,
}

pub fn driver<K: View>() -> Box<dyn Driver> {
    Box::new(Typed(Arc::new(K::default())))
}

struct Typed<K>(Arc<K>);

impl<K: View> Driver for Typed<K> {
    fn key(&self) -> &'static str {
        K::KEY
    }

    fn noun(&self) -> &'static str {
        K::NOUN
    }

    fn format(&self) -> SectionFormat {
        SectionFormat {
            key: K::KEY,
            top_level_hints: K::TOP_LEVEL_HINTS,
            is_named: K::NAMING != Naming::None,
            schema: K::Spec::json_schema,
            prepare: K::prepare,
            companion: K::COMPANION,
        }
    }

    fn spans_clusters(&self) -> bool {
        K::SPANS_CLUSTERS
    }

    fn holds(&self, cluster: &Cluster) -> Result<(), &'static str> {
        K::holds(cluster)
    }

    fn prerequisites(&self, entries: &[Node]) -> Vec<Prerequisite> {
        K::prerequisites(entries)
    }

    fn sight<'a>(
        &'a self,
        session: &'a Arc<Session>,
        clusters: Vec<Arc<Cluster>>,
        scope: &'a Scope,
    ) -> LocalBoxFuture<'a, Sightings> {
        async move { view::sight(&self.0, session, &clusters, scope).await }.boxed_local()
    }

    fn describe<'a>(
        &'a self,
        session: &'a Session,
        cluster: &'a Arc<Cluster>,
        address: &'a Address,
    ) -> LocalBoxFuture<'a, anyhow::Result<Description>> {
        view::describe(&self.0, session, cluster, address).boxed_local()
    }

    fn check(&self, manifest: &Manifest, clusters: &[&Cluster], choices: &Choices, problems: &mut Problems) {
        if let Some(section) = manifest.sections.get(K::KEY) {
            specs::resolve::<K>(manifest, section, clusters, choices, problems);
            specs::check_unreached::<K>(manifest, section, clusters, choices, problems);
        }
    }

    fn preview(&self, manifest: &Manifest, goal: Goal, scope: &Scope) {
        let section = manifest.sections.get(K::KEY).into_iter();
        let entries = section.flat_map(|section| (0..section.count()).map(|index| section.alone(index)));
        self.0.preview(&Vec::from_iter(entries), goal, scope);
    }

    fn survey(&self, session: Arc<Session>, clusters: Vec<Arc<Cluster>>) -> LocalBoxFuture<'_, Box<dyn Survey>> {
        async move {
            let readings = survey_all(&self.0, &session, &clusters).await;
            Box::new(Readings::new(self.0.clone(), session, clusters.into_iter().zip(readings))) as Box<dyn Survey>
        }
        .boxed_local()
    }
}
