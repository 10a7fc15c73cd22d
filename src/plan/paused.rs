//! Reads paused clusters, for a gate or for `status`. A pause stops writes, and hides no failure.

use std::sync::Arc;

use futures::future::join_all;

use super::{FullPlan, Planner};
use crate::kind::{Driver, Finding, Unread};
use crate::manifest::Problems;
use crate::model::{Cluster, Goal, Pins, Warning};

impl Planner<'_> {
    /// A paused cluster may be slow to fail, so it is read only where `status` shows it, or a gate goes by it.
    /// `is_needed` says which kinds the run reads on which clusters.
    pub(super) async fn add_paused(
        &self,
        full: &mut FullPlan,
        is_needed: impl Fn(&dyn Driver, &Cluster) -> bool,
    ) -> Result<(), Problems> {
        let is_gated = |item: &&Finding| item.has_change() && !item.is_plain_revert();
        let last_wave = full.items.iter().filter(is_gated).map(|item| item.wave).max().unwrap_or(0);
        let is_wanted = |driver: &dyn Driver, cluster: &Cluster| {
            let is_shown = self.goal == Goal::Describe && self.scope.touches(&driver.address(cluster));
            let is_earlier = last_wave > 0 && self.earliest_wave(driver, cluster, &full.choices).may_precede(last_wave);
            is_shown || (is_earlier && is_needed(driver, cluster) && !self.scope.excludes(&driver.address(cluster)))
        };
        let paused: Vec<Arc<Cluster>> =
            self.fleet.seen.iter().filter(|cluster| cluster.paused.is_some()).cloned().collect();
        let surveys = join_all(self.drivers().map(|driver| {
            let clusters = paused.iter().filter(|cluster| driver.holds(cluster).is_ok() && is_wanted(driver, cluster));
            driver.survey(self.session.clone(), clusters.cloned().collect())
        }))
        .await;
        // That it cannot be read may be why it is paused, so this fails no run.
        for (_, unread) in surveys.iter().flat_map(|survey| survey.unread()) {
            if let (Unread::Failed(error), Goal::Describe) = (unread, self.goal) {
                full.plan.warnings.push(Warning::of_run(&error.message));
            }
        }
        let findings = self.findings(surveys, &paused, &full.choices, &Pins::new()).await?;
        full.items.extend(findings.into_iter().flat_map(|of_kind| of_kind.items));
        Ok(())
    }
}
