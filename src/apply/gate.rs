//! Reads the earlier waves for the gate, and watches them through a soak.

use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::Instant;

use super::Run;
use crate::kind::MOST_AT_ONCE;
use crate::model::{Address, State};
use crate::plan::gate::{Evidence, FailedClusters, Obstacle, Shut};

/// The oldest reading that a gate goes by. It is no wait, so a simulation does not shorten it.
const OLDEST_READING: Duration = Duration::from_secs(60);
const SHORTEST_BETWEEN_CHECKS: Duration = Duration::from_secs(10);
const LONGEST_BETWEEN_CHECKS: Duration = Duration::from_secs(60);
/// A canary that sickens and recovers within a soak should still be seen.
const CHECKS_IN_A_SOAK: u32 = 10;

/// What a check reads again. Reading every earlier wave at every gate would take requests in proportion
/// to the square of the fleet.
#[derive(Clone, Copy, PartialEq)]
enum Refresh {
    /// What has been changed since its last reading, and what was read too long ago.
    Outdated,
    /// That, and all on the clusters of the first wave and of the last.
    FirstAndLast,
}

impl<'a> Run<'a> {
    /// `Err` says why `wave` must not start. It returns early, with `Ok`, after a signal.
    pub(super) async fn pass_gate(&mut self, wave: u32, soak: Duration) -> Result<(), Shut> {
        self.check_endings(wave)?;
        let stop = self.stop;
        stop.run_until_cancelled(self.watch(wave, soak)).await.unwrap_or(Ok(()))
    }

    /// Whether more of this run's changes before `wave` went wrong than `maxFailures` allows.
    pub(super) fn check_endings(&self, wave: u32) -> Result<(), Shut> {
        let unfinished = self.endings.values().filter(|ending| ending.wave < wave && ending.status != State::Done);
        let unfinished: Vec<_> = unfinished.map(|ending| ending.address.clone()).collect();
        let mut failures = FailedClusters::default();
        for item in unfinished.iter().map(|address| self.items[address]).filter(|item| item.is_declared) {
            failures.add(&item.address, &item.placements, &self.gate);
        }
        if failures.are_too_many(&self.gate) { Err(Shut(vec![Obstacle::Failed(unfinished)])) } else { Ok(()) }
    }

    /// The soak begins once the gate is seen open, and ends with a check.
    async fn watch(&mut self, wave: u32, soak: Duration) -> Result<(), Shut> {
        if soak.is_zero() {
            return self.check(wave, Refresh::FirstAndLast).await;
        }
        self.check(wave, Refresh::Outdated).await?;
        self.progress.waiting(&format!("Soaking for {} before wave {wave}", humantime::format_duration(soak)));
        let end = Instant::now() + soak;
        let clock = &self.planner.session.api.clock;
        let interval = (soak / CHECKS_IN_A_SOAK)
            .clamp(clock.scaled(SHORTEST_BETWEEN_CHECKS), clock.scaled(LONGEST_BETWEEN_CHECKS));
        loop {
            tokio::time::sleep_until(end.min(Instant::now() + interval)).await;
            let is_last = Instant::now() >= end;
            self.check(wave, Refresh::FirstAndLast).await?;
            if is_last {
                return Ok(());
            }
        }
    }

    async fn check(&mut self, wave: u32, refresh: Refresh) -> Result<(), Shut> {
        let afresh = self.gate.first_and_last_clusters(wave);
        let is_due = |address: &Address| {
            let is_recent = self.read_at.get(address).is_some_and(|at| at.elapsed() < OLDEST_READING);
            !is_recent || (refresh == Refresh::FirstAndLast && afresh.contains(address.cluster()))
        };
        let witnesses = self.gate.witnesses(wave);
        let due: Vec<_> = witnesses.iter().map(|witness| witness.address).filter(|address| is_due(address)).collect();
        if !due.is_empty() {
            self.planner.session.api.forget_reads();
        }
        let now = Instant::now();
        let readings = stream::iter(due).map(|address| self.read(address)).buffer_unordered(MOST_AT_ONCE);
        let readings: Vec<_> = readings.collect().await;
        for (address, evidence) in readings {
            self.gate.record(address, evidence);
            self.read_at.insert(address, now);
        }
        self.gate.verdict(wave)
    }

    async fn read(&self, address: &'a Address) -> (&'a Address, Evidence) {
        let task = self.task(address);
        let outcome = self.items[address].resource.examine(&task).await;
        (address, Evidence::of(&outcome.map(|outcome| outcome.map_write(drop))))
    }
}
