//! Joins what was read of one kind with what is declared, and plans each resource.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt, stream};

use super::retired;
use super::specs::{self, Declared};
use super::survey::{MOST_AT_ONCE, Reading, Unread};
use super::view::View;
use super::{
    Draft, Finding, Findings, Inputs, Kind, Naming, ResourceName, Session, Subject, Survey, Unseen, kind_address,
};
use crate::fleet::placement::Marks;
use crate::manifest::{EntryPause, Problems};
use crate::model::{Choice, Choices, Cluster, Goal, Outcome, Removal, Warning};

pub struct Readings<K: Kind> {
    kind: Arc<K>,
    session: Arc<Session>,
    by_cluster: BTreeMap<String, (Arc<Cluster>, Reading<K>)>,
}

impl<K: View> Survey for Readings<K> {
    fn unread(&self) -> Vec<(Arc<Cluster>, Unread)> {
        let readings = self.by_cluster.values();
        readings.filter_map(|(cluster, reading)| Some((cluster.clone(), reading.as_ref().err()?.clone()))).collect()
    }

    fn add_marks(&self, marks: &mut Marks) {
        for (name, (_, reading)) in &self.by_cluster {
            let markers = reading.iter().flat_map(BTreeMap::values).filter_map(|live| K::claims(live).ours.as_ref());
            if reading.is_err() || markers.clone().any(Result::is_err) {
                marks.unread.insert(name.clone());
            }
            for placement in markers.flatten().flat_map(|marker| &marker.placements) {
                marks.by_placement.entry(placement.clone()).or_default().insert(name.clone());
            }
        }
    }

    fn plan<'a>(mut self: Box<Self>, inputs: &'a Inputs<'a>) -> LocalBoxFuture<'a, Result<Findings, Problems>> {
        async move {
            let holders: Vec<&Cluster> =
                inputs.clusters.iter().map(Arc::as_ref).filter(|cluster| K::holds(cluster).is_ok()).collect();
            let unseen = self.unseen(&holders, inputs);
            let warnings = self.retirement_warnings().await;
            let mut drafts = self.pair_up(&holders, inputs)?;
            self.plan_all(drafts.iter_mut(), inputs.choices).await;
            self.repin(&mut drafts, inputs.choices).await;
            // Paused clusters are planned by themselves, for a gate. They get no write to order or refuse.
            if drafts.iter().any(|draft| draft.subject.cluster.paused.is_none()) {
                K::relate(&mut drafts, &unseen);
                drafts.iter_mut().for_each(Draft::check_protection_again);
            }

            Ok(Findings {
                items: drafts.into_iter().map(|draft| Finding::new(draft, inputs.scope)).collect(),
                warnings,
            })
        }
        .boxed_local()
    }
}

impl<K: Kind> Readings<K> {
    pub fn new(
        kind: Arc<K>,
        session: Arc<Session>,
        readings: impl Iterator<Item = (Arc<Cluster>, Reading<K>)>,
    ) -> Self {
        let by_cluster = readings.map(|(cluster, reading)| (cluster.name.clone(), (cluster, reading))).collect();
        Self { kind, session, by_cluster }
    }

    async fn retirement_warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for (cluster, reading) in self.by_cluster.values() {
            if cluster.retired && reading.as_ref().is_ok_and(BTreeMap::is_empty) {
                warnings.extend(retired::warnings(&*self.kind, &self.session, cluster).await);
            }
        }
        warnings
    }

    fn unseen<'a>(&self, holders: &[&'a Cluster], inputs: &Inputs) -> Unseen<'a> {
        let mut unseen = Unseen::default();
        for name in holders.iter().map(|cluster| cluster.name.as_str()) {
            match self.by_cluster.get(name).map(|(_, reading)| reading) {
                Some(Ok(_)) => {}
                Some(Err(Unread::Failed(_))) if !inputs.scope.excludes(&kind_address::<K>(name)) => {
                    unseen.failed.push(name);
                }
                _ => unseen.set_aside.push(name),
            }
        }
        unseen
    }

    /// Each resource that is declared or live on a cluster that was read, not planned yet.
    fn pair_up(&mut self, holders: &[&Cluster], inputs: &Inputs) -> Result<Vec<Draft<K>>, Problems> {
        let mut problems = Problems::default();
        let declared = match inputs.manifest.sections.get(K::KEY) {
            Some(section) if inputs.goal.follows_entries() => {
                Some(specs::resolve::<K>(inputs.manifest, section, holders, inputs.choices, &mut problems))
            }
            _ => None,
        };
        problems.into_result()?;

        let mut resources = Vec::new();
        for (index, holder) in holders.iter().enumerate() {
            let Some((cluster, Ok(mut live))) = self.by_cluster.remove(&holder.name) else { continue };
            let mut wanted = BTreeMap::new();
            for entry in declared.iter().flat_map(|declared| declared[index].iter()) {
                for (name, spec) in K::resources(&entry.spec, &live) {
                    wanted.insert(name, (spec, entry));
                }
            }
            let leftovers = self.kind.leftovers(&cluster);
            let names: BTreeSet<_> = wanted.keys().chain(live.keys()).chain(&leftovers).cloned().collect();
            let pauses = Pauses::on::<K>(&cluster, inputs);
            for name in names {
                let wanted = wanted.remove(&name);
                let live = live.remove(&name);
                resources.push(self.unplanned(&cluster, name, wanted, live, &pauses, inputs));
            }
        }
        Ok(resources)
    }

    fn unplanned(
        &self,
        cluster: &Arc<Cluster>,
        name: K::Name,
        wanted: Option<(Arc<K::Spec>, &Declared<K>)>,
        live: Option<Box<K::Live>>,
        pauses: &Pauses,
        inputs: &Inputs,
    ) -> Draft<K> {
        let (spec, entry) = wanted.unzip();
        let marked = || Some(K::claims(live.as_deref()?).our_readable()?.placements.clone());
        let placements = entry.map(|entry| entry.placements.clone()).or_else(marked).unwrap_or_default();
        let waves = Choice::pacing(&placements, inputs.choices).filter_map(|choice| choice.waves.get(&cluster.name));
        let mut subject = Subject {
            spec,
            wave: waves.copied().max(),
            placements,
            removal: if inputs.goal == Goal::Release { Removal::MarkerOnly } else { Removal::AsMarked },
            in_full: inputs.goal == Goal::Describe,
            spec_digest: entry.map(|entry| entry.digest.clone()),
            ..Subject::new(self.kind.clone(), &self.session.stack, cluster.clone(), name)
        };
        let address = subject.address();
        subject.pin = inputs.pins.get(&address).cloned();
        let paused = pauses.of(&subject);
        let in_scope = inputs.scope.includes(&address) && paused.is_none();
        Draft { subject, live, details: None, in_scope, paused, outcome: Ok(Outcome::in_sync()) }
    }

    async fn plan_all<'a>(&self, drafts: impl IntoIterator<Item = &'a mut Draft<K>>, choices: &Choices) {
        let occasion = &self.session.foreseen(K::RECORD_BUDGET);
        let planning = stream::iter(drafts).for_each_concurrent(MOST_AT_ONCE, |draft| async move {
            let subject = &draft.subject;
            (draft.details, draft.outcome) = match check_confirmed(subject, choices) {
                Ok(()) => subject.plan(&self.session, draft.live.as_deref(), occasion).await,
                Err(error) => (None, Err(error)),
            };
        });
        planning.await;
    }

    /// Plans again those drafts that the kind holds to another pin. A saved plan's pins stand.
    async fn repin(&self, drafts: &mut [Draft<K>], choices: &Choices) {
        let mut pins = BTreeMap::from_iter(K::repin(drafts));
        let mut repinned = Vec::new();
        for (index, draft) in drafts.iter_mut().enumerate() {
            if draft.subject.pin.is_none()
                && let Some(pin) = pins.remove(&index)
            {
                draft.subject.pin = Some(pin);
                repinned.push(draft);
            }
        }
        self.plan_all(repinned, choices).await;
    }
}

/// What entries pause on one cluster.
#[derive(Default)]
struct Pauses {
    of_declared: Vec<EntryPause>,
    /// A paused entry also keeps what it put on a cluster that its placement no longer chooses.
    of_undeclared: Vec<EntryPause>,
}

impl Pauses {
    fn on<K: Kind>(cluster: &Cluster, inputs: &Inputs) -> Self {
        let Some(section) = inputs.manifest.sections.get(K::KEY) else { return Self::default() };
        let vars = &inputs.manifest.vars;
        Self {
            of_declared: section.pauses(&section.reaching(cluster, inputs.choices), cluster, vars),
            of_undeclared: section.pauses(&section.within_reach(cluster), cluster, vars),
        }
    }

    fn of<K: Kind>(&self, subject: &Subject<K>) -> Option<String> {
        let pauses = if subject.spec.is_some() { &self.of_declared } else { &self.of_undeclared };
        let is_for_it =
            |pause: &&EntryPause| K::NAMING == Naming::None || pause.name.as_deref() == subject.name.in_address();
        pauses.iter().find(is_for_it).map(|pause| pause.reason.clone())
    }
}

/// Nothing may be put on a cluster that a placement counts as chosen only because it could not be read.
fn check_confirmed<K: Kind>(Subject { cluster, placements, spec, .. }: &Subject<K>, choices: &Choices) -> Result<()> {
    // A paused cluster gets nothing in any case, and the gate must still see how it is.
    if cluster.paused.is_some() || spec.is_none() {
        return Ok(());
    }
    for placement in placements {
        if choices.get(placement).is_some_and(|choice| choice.presumed_chosen.contains(&cluster.name)) {
            bail!(
                "whether placement {placement} has chosen this cluster is not known until all of its markers can be read"
            );
        }
    }
    Ok(())
}
