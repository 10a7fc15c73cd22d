//! The planning pipeline: survey every kind, place, plan each resource, and sum up.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use futures::future::join_all;

use super::full::{Earliest, FullPlan, UnreadKind};
use super::{offline, order};
use crate::fleet::Fleet;
use crate::fleet::placement::{self, Marks};
use crate::kind::{Driver, Finding, Findings, Inputs, Session, Survey, Unread};
use crate::manifest::{Manifest, Problems, Section};
use crate::model::export::Exported;
use crate::model::{
    Address, Change, Choices, Cluster, ClusterFacts, Decision, Goal, Outcome, Pins, Plan, PlanError, Scope, Summary,
    Warning,
};
use crate::text::{list_some, redact};

pub struct Planner<'a> {
    pub manifest: &'a Manifest,
    pub session: Arc<Session>,
    pub fleet: Fleet,
    pub scope: Scope,
    goal: Goal,
    drivers: Vec<Box<dyn Driver>>,
}

impl<'a> Planner<'a> {
    /// Lists the fleet, and checks the names that the manifest and the scope use against it.
    pub async fn new(
        manifest: &'a Manifest,
        session: Arc<Session>,
        mut drivers: Vec<Box<dyn Driver>>,
        mut scope: Scope,
        goal: Goal,
    ) -> Result<Self> {
        let mut fleet = Fleet::list(manifest, &session.api).await?;
        scope.select_from(&fleet.all);
        if goal != Goal::ListLive {
            fleet.warnings.extend(crate::fleet::retired_and_gone(&session.api, &fleet.seen, &scope).await);
        }
        if fleet.errors.is_empty() {
            let names: Vec<_> = fleet.all.iter().map(|cluster| cluster.name.as_str()).collect();
            scope.check(&names, &drivers.iter().map(|driver| driver.noun()).collect::<Vec<_>>())?;
        }
        if fleet.errors.is_empty() && !manifest.discover.is_empty() && goal.follows_entries() {
            let mut problems = Problems::default();
            for driver in &drivers {
                offline::check_cluster_names(manifest, driver.as_ref(), &fleet.all, &BTreeSet::new(), &mut problems);
            }
            problems.into_result()?;
        }
        drivers.retain(|driver| goal == Goal::ListLive || manifest.sections.contains_key(driver.key()));
        drivers.iter().for_each(|driver| driver.preview(manifest, goal, &scope));
        Ok(Self { manifest, session, fleet, scope, goal, drivers })
    }

    pub(super) fn drivers(&self) -> impl Iterator<Item = &dyn Driver> {
        self.drivers.iter().map(Box::as_ref)
    }

    fn section(&self, driver: &dyn Driver) -> &'a Section {
        &self.manifest.sections[driver.key()]
    }

    fn is_placed(&self, driver: &dyn Driver) -> bool {
        self.goal.follows_entries() && self.section(driver).uses_placements()
    }

    fn touches(&self, driver: &dyn Driver, cluster: &Cluster) -> bool {
        self.scope.touches(&driver.address(cluster))
    }

    /// Whether the kind must be read on every cluster, whatever the target.
    fn is_needed_whole(&self, driver: &dyn Driver) -> bool {
        self.is_placed(driver)
            || (driver.spans_clusters() && self.holders(driver).any(|cluster| self.touches(driver, cluster)))
    }

    fn holders(&self, driver: &dyn Driver) -> impl Iterator<Item = &Arc<Cluster>> {
        self.fleet.seen.iter().filter(move |cluster| driver.holds(cluster).is_ok())
    }

    async fn survey(&self, wanted: impl Fn(&dyn Driver, &Cluster) -> bool) -> Vec<Box<dyn Survey>> {
        join_all(self.drivers().map(|driver| {
            let clusters = self.holders(driver).filter(|cluster| cluster.paused.is_none() && wanted(driver, cluster));
            driver.survey(self.session.clone(), clusters.cloned().collect())
        }))
        .await
    }

    pub(super) async fn findings(
        &self,
        surveys: Vec<Box<dyn Survey>>,
        clusters: &[Arc<Cluster>],
        choices: &Choices,
        pins: &Pins,
    ) -> Result<Vec<Findings>, Problems> {
        let inputs = Inputs { manifest: self.manifest, clusters, choices, scope: &self.scope, goal: self.goal, pins };
        let (mut findings, mut problems) = (Vec::new(), Problems::default());
        for result in join_all(surveys.into_iter().map(|survey| survey.plan(&inputs))).await {
            match result {
                Ok(of_kind) => findings.push(of_kind),
                Err(found) => problems.absorb(found),
            }
        }
        problems.into_result().map(|()| findings)
    }

    fn place(&self, surveys: &[Box<dyn Survey>]) -> Choices {
        if !self.goal.follows_entries() {
            return Choices::new();
        }
        let mut marks = Marks::default();
        for (driver, survey) in self.drivers().zip(surveys).filter(|(driver, _)| self.is_placed(*driver)) {
            survey.add_marks(&mut marks);
            let paused = self.holders(driver).filter(|cluster| cluster.paused.is_some());
            marks.unread.extend(paused.map(|cluster| cluster.name.clone()));
        }
        let mut choices = Choices::new();
        for placement in &self.manifest.placements {
            let choice = placement::choose(placement, &self.fleet.all, &self.manifest.sets, &marks);
            choices.insert(placement.name.to_string(), choice);
        }
        choices
    }

    /// Each placement's choice, and what could not be read on the way.
    pub async fn choices(&self) -> (Choices, Vec<PlanError>) {
        if !self.fleet.errors.is_empty() {
            return (Choices::new(), self.fleet.errors.clone());
        }
        let needs_marks =
            self.manifest.placements.iter().any(|placement| placement::depends_on_marks(placement, &self.fleet.all));
        let surveys = self.survey(|driver, _| needs_marks && self.is_placed(driver)).await;
        let failed = surveys.iter().flat_map(|survey| survey.unread()).filter_map(|(_, unread)| match unread {
            Unread::Failed(error) => Some(error),
            Unread::Stopped(_) => None,
        });
        (self.place(&surveys), failed.collect())
    }

    /// `pins` are those of a saved plan.
    pub async fn plan(&self, pins: &Pins) -> Result<FullPlan, Problems> {
        let mut full = FullPlan::new(Plan::new(&self.manifest.stack));
        full.plan.errors.clone_from(&self.fleet.errors);
        // Choices and waves over part of a fleet would be wrong for all of it.
        if !self.fleet.errors.is_empty() && self.drivers().any(|driver| self.is_placed(driver)) {
            return Ok(full);
        }

        let whole: HashSet<_> =
            self.drivers().filter(|driver| self.is_needed_whole(*driver)).map(Driver::key).collect();
        let is_needed =
            |driver: &dyn Driver, cluster: &Cluster| whole.contains(driver.key()) || self.touches(driver, cluster);
        let surveys = self.survey(is_needed).await;
        full.choices = self.place(&surveys);
        full.plan.warnings = self.standing_warnings(&full.choices);
        for (driver, survey) in self.drivers().zip(&surveys) {
            let skipped =
                self.holders(driver).filter(|cluster| cluster.paused.is_some() || !is_needed(driver, cluster));
            full.unsurveyed.extend(skipped.map(|cluster| driver.address(cluster)));
            for (cluster, unread) in survey.unread() {
                self.note_unread(&mut full, driver, &cluster, unread);
            }
        }
        let findings = self.findings(surveys, &self.fleet.seen, &full.choices, pins).await?;
        for (driver, findings) in self.drivers().zip(findings) {
            // Extending an empty list would hold a large fleet's findings twice.
            if full.items.is_empty() {
                full.items = findings.items;
            } else {
                full.items.extend(findings.items);
            }
            full.plan.warnings.extend(findings.warnings);
            if self.goal == Goal::ListLive {
                full.exported.push(Exported {
                    key: driver.key(),
                    companion_key: driver.format().companion.map(|companion| companion.key),
                    holders: self.holders(driver).map(|cluster| cluster.name.clone()).collect(),
                    entries: findings.entries,
                });
            }
        }

        full.plan.waves = full.waves();
        full.last_removals = order::settle(&mut full.items, full.plan.waves.len() as u32);
        if self.goal == Goal::Converge {
            full.paused_items = self.paused_witnesses(&full, is_needed).await?;
        }
        full.plan.reverts = full.find_reverts(&self.scope);
        let put_off = full.put_off_changes();
        full.plan.warnings.extend(put_off);
        self.sum_up(&mut full);
        if self.goal == Goal::Converge {
            self.forecast(&mut full);
        }
        Ok(full)
    }

    fn note_unread(&self, full: &mut FullPlan, driver: &dyn Driver, cluster: &Cluster, unread: Unread) {
        let address = driver.address(cluster);
        let in_scope = self.scope.touches(&address);
        full.unsurveyed.push(address.clone());
        match unread {
            Unread::Stopped(why) if in_scope => {
                full.plan.warnings.push(Warning::of_run(format!("cluster {} is skipped: {why}", cluster.name)));
            }
            Unread::Stopped(_) => {}
            Unread::Failed(error) => {
                full.plan.errors.extend(in_scope.then_some(error));
                let earliest = self.earliest_wave(driver, cluster, &full.choices);
                full.unread.push(UnreadKind { address, in_scope, earliest });
            }
        }
    }

    pub(super) fn earliest_wave(&self, driver: &dyn Driver, cluster: &Cluster, choices: &Choices) -> Earliest {
        if !self.goal.follows_entries() || cluster.retired {
            Earliest::Never
        } else if self.is_placed(driver) && choices.values().any(|choice| choice.presumed_out.contains(&cluster.name)) {
            Earliest::InDoubt
        } else {
            self.section(driver).earliest_wave(cluster, choices).map_or(Earliest::Never, Earliest::Wave)
        }
    }

    /// The warnings that hold whatever is live.
    fn standing_warnings(&self, choices: &Choices) -> Vec<Warning> {
        let mut texts = self.fleet.warnings.clone();
        for cluster in self.fleet.seen.iter().filter(|cluster| self.scope.touches_cluster(&cluster.name)) {
            if let Some(why) = &cluster.paused {
                texts.push(format!("cluster {} is paused ({why}), so nothing is written there", cluster.name));
            }
        }
        texts.extend(choices.values().flat_map(|choice| choice.warnings.clone()));
        if self.goal.follows_entries() && self.fleet.errors.is_empty() {
            for driver in self.drivers() {
                let holders: Vec<_> = self.holders(driver).map(Arc::as_ref).collect();
                texts.extend(self.section(driver).idle_entries(&holders));
            }
        }
        self.manifest.warnings.iter().cloned().chain(texts.iter().map(Warning::of_run)).collect()
    }

    fn sum_up(&self, full: &mut FullPlan) {
        let FullPlan { plan, items, unsurveyed, last_removals, .. } = full;
        let mut in_sync = 0;
        for item in items.iter().filter(|item| item.in_scope) {
            if let Some(why) = &item.paused {
                plan.warnings.push(pause_warning(item, why));
                continue;
            }
            let outcome = match &item.outcome {
                Ok(outcome) => outcome,
                Err(error) => {
                    plan.errors.push(PlanError::new(&item.address, error));
                    continue;
                }
            };
            plan.warnings.extend(outcome.warnings.iter().map(|warning| Warning::new(&item.address, warning)));
            match change(item, outcome) {
                Some(mut change) if plan.reverts.contains(&item.address) => {
                    change.wave = 1;
                    change
                        .notes
                        .push("it is unhealthy and goes back, so it goes first, with no gate or soak".to_owned());
                    plan.changes.push(change);
                }
                Some(change) => plan.changes.push(change),
                None => in_sync += usize::from(item.is_declared),
            }
        }
        if plan.errors.is_empty() {
            let addresses: Vec<_> = items.iter().map(|item| &item.address).collect();
            let unseen = likely_addresses(&addresses, unsurveyed.iter().filter(|kind| self.scope.touches(kind)));
            let likely: Vec<_> = addresses.iter().copied().chain(&unseen).collect();
            plan.warnings.extend(self.scope.idle_targets(&likely).iter().map(Warning::of_run));
            plan.errors.extend(self.scope.idle_excludes(&addresses, unsurveyed).iter().map(PlanError::of_run));
        }
        Warning::drop_repeats(&mut plan.warnings);
        PlanError::sort(&mut plan.errors);
        plan.changes.sort_by_cached_key(|Change { address, wave, .. }| {
            (*wave, !plan.reverts.contains(address), last_removals.contains(address), address.clone())
        });
        let kinds = self.drivers().map(|driver| driver.key().to_owned()).collect();
        plan.summary = Summary::new(kinds, &plan.changes, in_sync);
        plan.read = self.session.api.sources();
        plan.clusters = self.facts_of_clusters(&plan.changes);
    }

    fn facts_of_clusters(&self, changes: &[Change]) -> BTreeMap<String, ClusterFacts> {
        let changing: BTreeSet<_> = changes.iter().map(|change| change.address.cluster()).collect();
        let mut facts = BTreeMap::new();
        for cluster in self.fleet.all.iter().filter(|cluster| changing.contains(cluster.name.as_str())) {
            let account = cluster.eks().and_then(|eks| self.session.api.aws.known_account(eks));
            facts.insert(cluster.name.clone(), ClusterFacts::new(cluster, account));
        }
        facts
    }
}

/// What a paused or stopped cluster may have, going by the others, so that a target there is not called idle.
fn likely_addresses<'a>(known: &[&Address], unsurveyed: impl Iterator<Item = &'a Address>) -> Vec<Address> {
    let resources: BTreeSet<_> = known.iter().map(|address| (address.noun(), address.name())).collect();
    let mut likely = Vec::new();
    for kind in unsurveyed {
        let of_kind = resources.iter().filter(|(noun, _)| *noun == kind.noun());
        likely.extend(of_kind.map(|(noun, name)| Address::new(kind.cluster(), noun, *name)));
        likely.push(kind.clone());
    }
    likely
}

/// Says what the pause holds back.
fn pause_warning(item: &Finding, why: &str) -> Warning {
    let state = match item.outcome.as_ref().map(|outcome| &outcome.decision) {
        Err(error) => format!("cannot be planned: {error:#}"),
        Ok(Decision::InSync) => "is in sync".to_owned(),
        Ok(Decision::Wait(waiting)) => format!("is not healthy: {}", waiting.reason),
        Ok(Decision::Change(proposal)) if proposal.diff.is_empty() => {
            format!("is left without its {}", proposal.action.word())
        }
        Ok(Decision::Change(proposal)) => {
            format!("is left without its {} ({})", proposal.action.word(), list_some(&proposal.diff))
        }
    };
    Warning::new(&item.address, format!("it is paused ({why}), and {state}"))
}

/// `None` for a resource that is in sync.
fn change(item: &Finding, outcome: &Outcome<()>) -> Option<Change> {
    let action = outcome.action()?;
    let waits = outcome.waiting().map(|waiting| format!("waits: {}", waiting.reason));
    let notes = waits.iter().chain(&outcome.notes).map(|note| redact::scrub(note).into_owned()).collect();
    Some(
        Change {
            address: item.address.clone(),
            action,
            wave: item.wave,
            diff: outcome.diff().to_vec(),
            losses: Vec::new(),
            loss_codes: Vec::new(),
            instance: outcome.instance.clone(),
            notes,
            placeholders: outcome.placeholders.clone(),
            digest: item.resource.digest(outcome.target.as_deref()),
        }
        .with_losses(),
    )
}
