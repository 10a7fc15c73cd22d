//! Gathers a rollout's evidence: each resource's health and its cluster's checks. What they show goes on record.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use futures::stream::FuturesUnordered;
use futures::{StreamExt, stream};
use tokio::time::Instant;

use super::Run;
use crate::checks::Check;
use crate::kind::MOST_AT_ONCE;
use crate::model::{Cluster, Evidence, Health, Period, Record, Seen};
use crate::rollout::{Id, StepState};

impl Run<'_> {
    /// What is unhealthy gets as long to recover as it would after a change.
    pub(super) async fn observe(&mut self, mut ids: Vec<Id>) {
        let began = Instant::now();
        let mut backoff = self.clock().polling_backoff();
        loop {
            self.look(&ids).await;
            ids.retain(|id| self.rollout.members[*id].evidence.health.is_unhealthy());
            if ids.is_empty() {
                return;
            }
            let left_unhealthy = self.rollout.left_unhealthy(&self.rollout.stalls(self.clock().now()));
            for id in &ids {
                let member = &mut self.rollout.members[*id];
                let has_step = member.state().is_some_and(|state| state != StepState::Done);
                member.may_yet_recover = has_step && !left_unhealthy.contains(id);
            }
            ids.retain(|id| {
                let member = &self.rollout.members[*id];
                self.rollout.may_write(member)
                    && !member.may_yet_recover
                    && !member.evidence.health.is_overdue(began.elapsed(), self.clock())
            });
            if ids.is_empty() {
                return;
            }
            tokio::time::sleep(backoff.next_pause()).await;
        }
    }

    async fn look(&mut self, ids: &[Id]) {
        self.planner.session.api.forget_reads();
        let readings = stream::iter(ids).map(|id| self.read(*id)).buffer_unordered(MOST_AT_ONCE);
        let readings: Vec<_> = readings.collect().await;

        let mut periods: BTreeMap<&str, (&Cluster, Option<Period>)> = BTreeMap::new();
        let now = self.clock().now();
        for (id, evidence) in readings.iter().filter(|(id, _)| self.rollout.members[*id].checks.is_some()) {
            let cluster = self.rollout.members[*id].cluster;
            let (_, period) = periods.entry(&cluster.name).or_insert((cluster, None));
            *period = period.iter().copied().chain(self.rollout.period(*id, evidence, now)).reduce(Period::join);
        }
        let check = async |(name, (cluster, period))| (name, self.run_checks(cluster, period).await);
        let results: HashMap<_, _> =
            stream::iter(periods).map(check).buffer_unordered(self.options.parallelism).collect().await;

        let mut stamps = Vec::new();
        let now = self.clock().now();
        for (id, evidence) in readings {
            let checks = results.get(self.rollout.members[id].address.cluster()).cloned();
            let earlier = evidence.record.clone();
            let seen = self.rollout.observed(id, evidence, checks, now);
            stamps.extend(
                seen.filter(|_| self.rollout.may_write(&self.rollout.members[id])).map(|seen| (id, earlier, seen)),
            );
        }
        let writes = stream::iter(stamps).map(async |(id, earlier, seen)| (id, self.stamp(id, &earlier, seen).await));
        for (id, result) in writes.buffer_unordered(self.options.parallelism).collect::<Vec<_>>().await {
            let address = self.rollout.members[id].address;
            self.problems
                .extend(result.err().map(|error| format!("{address}: cannot record how its change went: {error:#}")));
        }
    }

    async fn read(&self, id: Id) -> (Id, Evidence) {
        let member = &self.rollout.members[id];
        let known = Evidence::clone(&member.evidence);
        if !member.is_declared {
            return (id, known);
        }
        // What it has on record still holds while it cannot be read.
        let unread = |error: anyhow::Error| Evidence { health: Health::unknown(format!("{error:#}")), ..known };
        (id, self.full.items[id].resource.probe(&self.planner.session).await.unwrap_or_else(unread))
    }

    /// It writes nothing where another run has changed the resource since it was read.
    async fn stamp(&self, id: Id, earlier: &Record, seen: Seen) -> Result<()> {
        let is_same_change = |record: &Record| (record.time(), record.way) == (earlier.time(), earlier.way);
        let amend = |record: &Record| is_same_change(record).then(|| Record { seen, ..record.clone() });
        self.full.items[id].resource.amend_record(&self.task(id), &amend).await
    }

    /// The worst result. A failure is worse than an unknown, since it is evidence, and is not kept waiting.
    async fn run_checks(&self, cluster: &Cluster, period: Option<Period>) -> Health {
        let checks =
            self.full.checks[&cluster.name].iter().filter(|check| !self.options.skipped_checks.contains(&check.name));
        let mut results: FuturesUnordered<_> = checks.map(|check| self.run_check(check, cluster, period)).collect();
        let mut worst = Health::default();
        while !worst.is_unhealthy()
            && let Some(result) = results.next().await
        {
            if !result.is_healthy() {
                worst = result;
            }
        }
        worst
    }

    async fn run_check(&self, check: &Check, cluster: &Cluster, period: Option<Period>) -> Health {
        let api = &self.planner.session.api;
        let (began, mut backoff) = (Instant::now(), self.clock().polling_backoff());
        let mut result = check.run(api, cluster, period).await;
        if result.is_progressing() {
            self.progress.waiting(&format!("On {}, the check {} waits: {}", cluster.name, check.name, result.reason));
        }
        while result.is_progressing() && began.elapsed() < self.options.timeout {
            tokio::time::sleep(backoff.next_pause()).await;
            result = check.run(api, cluster, period).await;
        }
        if result.is_unhealthy() {
            result.after(&format!("the check {} fails", check.name))
        } else if result.is_healthy() {
            result
        } else {
            Health::unknown(format!("the check {} gives no result: {}", check.name, result.reason))
        }
    }
}
