//! The planning pipeline: survey every kind, place, plan each resource, and sum up.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use futures::future::join_all;

use super::{FullPlan, offline, order};
use crate::checks;
use crate::fleet::Fleet;
use crate::fleet::placement::{self, Marks};
use crate::kind::{Driver, Findings, Inputs, Session, Survey, Unread};
use crate::manifest::{Manifest, Problems, Section};
use crate::model::{Choices, Cluster, DEFAULT_WAVES, Goal, Pins, Plan, PlanError, Scope, Warning};
use crate::rollout::{Earliest, Flags, UnreadKind};

pub struct Planner<'a> {
    pub manifest: &'a Manifest,
    pub session: Arc<Session>,
    pub fleet: Fleet,
    pub scope: Scope,
    pub flags: Flags,
    pub(super) goal: Goal,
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
        drivers.retain(|driver| manifest.sections.contains_key(driver.key()));
        if fleet.errors.is_empty() && !manifest.discover.is_empty() && goal.follows_entries() {
            let (mut problems, excused) = (Problems::default(), BTreeSet::new());
            for driver in &drivers {
                let (section, holds) = (&manifest.sections[driver.key()], |cluster: &Cluster| driver.holds(cluster));
                offline::check_cluster_names(manifest, section, holds, &fleet.all, &excused, &mut problems);
            }
            for section in manifest.safeguards.values().filter(|_| goal != Goal::Rollback) {
                offline::check_cluster_names(manifest, section, |_| Ok(()), &fleet.all, &excused, &mut problems);
                section.check_selector_keys(&fleet.all, &mut problems);
            }
            problems.into_result()?;
        }
        drivers.iter().for_each(|driver| driver.preview(manifest, goal, &scope));
        Ok(Self { manifest, session, fleet, scope, flags: Flags::default(), goal, drivers })
    }

    /// Whether its changes are judged afterwards. A rollback is not.
    pub fn is_rolling_out(&self) -> bool {
        self.goal == Goal::Converge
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

    /// Whether its changes go in waves, so that each cluster's depend on the others.
    fn is_paced(&self, driver: &dyn Driver) -> bool {
        let has_default = self.manifest.placements.iter().any(|placement| placement.default);
        self.is_placed(driver) || (has_default && self.goal.follows_entries())
    }

    fn touches(&self, driver: &dyn Driver, cluster: &Cluster) -> bool {
        self.scope.touches(&driver.address(cluster))
    }

    /// Whether the kind must be read on every cluster, whatever the target.
    fn is_needed_whole(&self, driver: &dyn Driver) -> bool {
        let spans = || driver.spans_clusters() && self.holders(driver).any(|cluster| self.touches(driver, cluster));
        self.goal != Goal::Rollback && (self.is_paced(driver) || spans())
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

    /// `was_read` says where each kind's survey has looked. For a removal of everything, only the waves count.
    fn place(&self, surveys: &[Box<dyn Survey>], was_read: impl Fn(&dyn Driver, &Cluster) -> bool) -> Choices {
        let mut marks = Marks::default();
        for (driver, survey) in
            self.drivers().zip(surveys).filter(|(driver, _)| self.section(*driver).uses_placements())
        {
            survey.add_marks(&mut marks);
            let unread = self.holders(driver).filter(|cluster| cluster.paused.is_some() || !was_read(driver, cluster));
            marks.unread.extend(unread.map(|cluster| cluster.name.clone()));
        }
        let mut choices = Choices::new();
        for placement in &self.manifest.placements {
            let choice = placement::choose(placement, &self.fleet.all, &self.manifest.sets, &marks);
            choices.insert(placement.name.to_string(), choice);
            if placement.default {
                choices.insert(DEFAULT_WAVES.to_owned(), placement::default_waves(placement, &self.fleet.seen));
            }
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
        (self.place(&surveys, |_, _| true), failed.collect())
    }

    /// `pins` are those of a saved plan.
    pub async fn plan(&self, pins: &Pins) -> Result<FullPlan, Problems> {
        let mut full = FullPlan::new(Plan::new(&self.manifest.stack));
        let whole: HashSet<_> =
            self.drivers().filter(|driver| self.is_needed_whole(*driver)).map(Driver::key).collect();
        let is_needed =
            |driver: &dyn Driver, cluster: &Cluster| whole.contains(driver.key()) || self.touches(driver, cluster);
        let surveys = self.survey(is_needed).await;
        full.read_at = self.session.api.clock.now();
        full.choices = self.place(&surveys, is_needed);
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
        for findings in findings {
            // Extending an empty list would hold a large fleet's findings twice.
            if full.items.is_empty() {
                full.items = findings.items;
            } else {
                full.items.extend(findings.items);
            }
            full.plan.warnings.extend(findings.warnings);
        }
        self.note_failed_listings(&mut full);

        full.plan.waves = full.waves();
        if self.goal == Goal::Rollback {
            self.plan_rollback(&mut full).await;
        } else {
            full.plan.removals = order::settle(&mut full.items, full.plan.waves.len() as u32);
            self.add_paused(&mut full, is_needed).await?;
            self.add_safeguards(&mut full)?;
        }
        self.sum_up(&mut full);
        Ok(full)
    }

    /// Choices and waves over part of a fleet may be wrong for all of it, so of what they pace only a revert goes on.
    fn note_failed_listings(&self, full: &mut FullPlan) {
        if self.fleet.errors.is_empty() {
            return;
        }
        let known: Vec<_> = self.fleet.seen.iter().map(|cluster| cluster.name.as_str()).collect();
        if self.scope.is_within(&known) {
            full.plan.warnings.extend(self.fleet.errors.iter().map(|error| Warning::of_run(&error.message)));
        } else {
            full.plan.errors.extend(self.fleet.errors.iter().cloned());
        }
        let paced: Vec<_> = self.drivers().filter(|driver| self.is_paced(*driver)).map(Driver::key).collect();
        for item in full.items.iter_mut().filter(|item| paced.contains(&item.kind) && self.goal != Goal::Rollback) {
            if item.outcome.as_ref().is_ok_and(|outcome| outcome.proposal().is_some() && !outcome.goes_back) {
                item.outcome = Err(anyhow!("its change cannot be placed until the whole fleet can be listed"));
            }
        }
    }

    /// Each cluster's windows, freezes and checks. A release changes nothing that runs, so it needs none.
    fn add_safeguards(&self, full: &mut FullPlan) -> Result<(), Problems> {
        if self.goal == Goal::Release || self.manifest.safeguards.is_empty() {
            return Ok(());
        }
        let mut problems = Problems::default();
        for cluster in &self.fleet.seen {
            let calendar = self.manifest.calendar(cluster, &full.choices, &mut problems);
            if !calendar.is_always_open() {
                full.calendars.insert(cluster.name.clone(), calendar);
            }
        }
        let clusters: Vec<_> = self.fleet.seen.iter().filter(|cluster| !cluster.retired).map(Arc::as_ref).collect();
        if self.goal.follows_entries() {
            full.checks = checks::of_fleet(self.manifest, &clusters, &full.choices, &mut problems);
            full.plan.warnings.extend(checks::warnings(&full.checks).iter().map(Warning::of_run));
        }
        for section in self.manifest.safeguards.values().filter(|_| self.fleet.errors.is_empty()) {
            full.plan.warnings.extend(section.idle_entries(&clusters).map(Warning::of_run));
        }
        problems.into_result()
    }

    fn note_unread(&self, full: &mut FullPlan, driver: &dyn Driver, cluster: &Cluster, unread: Unread) {
        let address = driver.address(cluster);
        let in_scope = self.scope.touches(&address);
        full.unsurveyed.insert(address.clone());
        match unread {
            Unread::Stopped(why) if in_scope => {
                full.plan.warnings.push(Warning::of_run(format!("cluster {} is skipped: {why}", cluster.name)));
            }
            Unread::Stopped(_) => {}
            Unread::Failed(error) => {
                full.plan.errors.extend(in_scope.then_some(error));
                let earliest = self.earliest_wave(driver, cluster, &full.choices);
                full.unread.push(UnreadKind { address, in_scope, earliest, is_placed: self.is_placed(driver) });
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
        if matches!(self.goal, Goal::Converge | Goal::Describe) && self.fleet.errors.is_empty() {
            texts.extend(choices.values().flat_map(|choice| choice.warnings.clone()));
            for driver in self.drivers() {
                let holders: Vec<_> = self.holders(driver).map(Arc::as_ref).collect();
                texts.extend(self.section(driver).idle_entries(&holders));
            }
        }
        self.manifest.warnings.iter().cloned().chain(texts.iter().map(Warning::of_run)).collect()
    }
}
