//! The time by the servers, and the pauses of trueup's own choosing, which a simulation may speed up.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;
use url::{Host, Url};

/// A `Date` header has whole seconds and takes a while to arrive, so a local clock this far ahead of it is right.
const AGREEMENT: SignedDuration = SignedDuration::from_secs(2);

/// One run's clock. Its clones share all that it learns.
#[derive(Clone, Debug)]
pub struct Clock(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    asked_scale: f64,
    has_left_loopback: AtomicBool,
    started: Instant,
    started_locally: Timestamp,
    readings: Mutex<Readings>,
}

/// Whose `Date` header it is.
#[derive(Clone, Copy)]
pub enum Server<'a> {
    /// AWS or Azure.
    Cloud,
    /// The Kubernetes API of the cluster of this name.
    Cluster(&'a str),
}

/// How far each server is ahead of the local clock.
#[derive(Debug, Default)]
struct Readings {
    cloud: Option<SignedDuration>,
    clusters: HashMap<String, Option<SignedDuration>>,
    /// The last time that was told by them.
    told: Option<Timestamp>,
}

impl Readings {
    /// A cluster's clock is only as good as its owner keeps it, so the clouds come first, and then the majority.
    fn lead(&self) -> Option<SignedDuration> {
        self.cloud.or_else(|| {
            let mut leads: Vec<_> = self.clusters.values().flatten().copied().collect();
            leads.sort();
            leads.get(leads.len().checked_sub(1)? / 2).copied()
        })
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::with_scale(1.0)
    }
}

impl Clock {
    pub fn from_environment() -> Self {
        let scale = std::env::var("TRUEUP_TIME_SCALE").ok().and_then(|scale| scale.parse::<f64>().ok());
        Self::with_scale(scale.filter(|scale| (0.001..=100.0).contains(scale)).unwrap_or(1.0))
    }

    fn with_scale(asked_scale: f64) -> Self {
        Self(Arc::new(Inner {
            asked_scale,
            has_left_loopback: AtomicBool::new(false),
            started: Instant::now(),
            started_locally: Timestamp::now(),
            readings: Mutex::default(),
        }))
    }

    /// The time by the servers, which is never scaled and never runs backwards, so that a machine whose own
    /// clock is wrong cannot shorten a soak. Before any reply it is the local time, which the first reply overrules.
    pub fn now(&self) -> Timestamp {
        let mut readings = self.readings();
        let local = self.local();
        let Some(lead) = readings.lead() else { return to_the_millisecond(local) };
        let now = local.checked_add(lead).unwrap_or(Timestamp::MAX).max(readings.told.unwrap_or(Timestamp::MIN));
        to_the_millisecond(*readings.told.insert(now))
    }

    /// Takes in the `Date` header of a successful reply. An error may come from a proxy, whose clock is its own.
    pub fn note_date(&self, server: Server<'_>, header: Option<&str>) {
        let Some(date) = header.and_then(|text| DateTimeParser::new().parse_timestamp(text).ok()) else { return };
        let lead = date.duration_since(self.local());
        let mut readings = self.readings();
        let known = match server {
            Server::Cloud => &mut readings.cloud,
            Server::Cluster(name) => readings.clusters.entry(name.to_owned()).or_default(),
        };
        let agreed = (lead >= -AGREEMENT).then_some(SignedDuration::ZERO);
        // A header is always a little old, so the one that shows the latest time is the best.
        *known = known.or(agreed).max(Some(lead));
    }

    /// It does not jump when the machine's clock is set.
    fn local(&self) -> Timestamp {
        self.0.started_locally.checked_add(self.0.started.elapsed()).unwrap_or(Timestamp::MAX)
    }

    fn readings(&self) -> MutexGuard<'_, Readings> {
        self.0.readings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Every client calls this before it sends to a URL. From the first one that is not on loopback, nothing
    /// is scaled, so that a variable left over from a test cannot cut a real grace period.
    pub fn note_endpoint(&self, url: &str) {
        if self.0.asked_scale != 1.0 && !is_loopback(url) {
            self.0.has_left_loopback.store(true, Ordering::Relaxed);
        }
    }

    fn scale(&self) -> f64 {
        if self.0.has_left_loopback.load(Ordering::Relaxed) { 1.0 } else { self.0.asked_scale }
    }

    /// A poll interval, back-off or grace period, times `TRUEUP_TIME_SCALE`.
    pub fn scaled(&self, span: Duration) -> Duration {
        span.mul_f64(self.scale())
    }

    /// A limit on real work, which shrinks by half at most: a busy machine is no faster in a simulation.
    pub fn scaled_limit(&self, span: Duration) -> Duration {
        span.mul_f64(self.scale().max(0.5))
    }

    /// For repeating a request that failed.
    pub fn retry_backoff(&self) -> Backoff {
        Backoff { clock: self.clone(), next: Duration::from_millis(200), longest: Duration::from_secs(3), growth: 2.0 }
    }

    /// For watching work that takes from seconds to many minutes.
    pub fn polling_backoff(&self) -> Backoff {
        Backoff { clock: self.clone(), next: Duration::from_millis(500), longest: Duration::from_secs(15), growth: 1.4 }
    }
}

/// Markers store times, and have little room.
fn to_the_millisecond(time: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time)
}

pub fn is_loopback(url: &str) -> bool {
    match Url::parse(url).as_ref().ok().and_then(Url::host) {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// Growing, jittered pauses.
pub struct Backoff {
    clock: Clock,
    next: Duration,
    longest: Duration,
    growth: f64,
}

impl Backoff {
    pub fn starting_at(self, first: Duration) -> Self {
        Self { next: first, ..self }
    }

    pub fn next_pause(&mut self) -> Duration {
        let pause = self.next.mul_f64(0.6 + 0.4 * fastrand::f64());
        self.next = self.next.mul_f64(self.growth).min(self.longest);
        self.clock.scaled(pause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn hear(clock: &Clock, server: Server<'_>, time: &str) {
        clock.note_date(server, Some(&format!("Mon, 06 Jan 2020 {time} GMT")));
    }

    fn shown(clock: &Clock) -> String {
        clock.now().to_string()
    }

    #[test]
    fn only_a_run_that_keeps_to_loopback_is_scaled() {
        for (url, is_scaled) in [
            ("http://127.0.0.1:1/eks", true),
            ("https://[::1]", true),
            ("https://localhost:6443/", true),
            ("https://eks.example.com", false),
            ("https://localhost.example.com", false),
            ("https://127.0.0.1@example.com", false),
            ("", false),
        ] {
            let clock = Clock::with_scale(0.5);
            clock.clone().note_endpoint(url);
            clock.note_endpoint("http://127.0.0.1");
            assert_eq!(clock.scaled(MINUTE), if is_scaled { MINUTE / 2 } else { MINUTE }, "{url}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_first_reply_overrules_the_local_clock_and_then_time_only_goes_on() {
        let clock = Clock::with_scale(0.01);
        clock.note_date(Server::Cloud, Some("yesterday"));
        assert_eq!(clock.now(), to_the_millisecond(clock.0.started_locally));
        hear(&clock, Server::Cloud, "09:00:00");
        tokio::time::advance(MINUTE).await;
        assert_eq!(shown(&clock), "2020-01-06T09:01:00Z");
        hear(&clock, Server::Cloud, "08:00:00");
        assert_eq!(shown(&clock), "2020-01-06T09:01:00Z");
        hear(&clock, Server::Cloud, "10:00:00");
        assert_eq!(shown(&clock), "2020-01-06T10:00:00Z");
    }

    #[tokio::test(start_paused = true)]
    async fn one_cluster_with_a_wrong_clock_does_not_set_the_time() {
        let clock = Clock::default();
        for (name, time) in [("fast", "23:00:00"), ("right", "09:00:00"), ("slow", "01:00:00")] {
            hear(&clock, Server::Cluster(name), time);
        }
        assert_eq!(shown(&clock), "2020-01-06T09:00:00Z");
        hear(&clock, Server::Cloud, "08:59:00");
        tokio::time::advance(MINUTE / 2).await;
        assert_eq!(shown(&clock), "2020-01-06T09:00:00Z", "it stands still until the cloud has caught up");
        tokio::time::advance(MINUTE).await;
        assert_eq!(shown(&clock), "2020-01-06T09:00:30Z");
    }

    #[tokio::test(start_paused = true)]
    async fn a_local_clock_that_agrees_keeps_its_fractions_of_a_second() {
        let clock = Clock::default();
        let local = clock.now();
        clock.note_date(Server::Cloud, Some(&local.strftime("%a, %d %b %Y %T GMT").to_string()));
        assert_eq!(clock.now(), local);
    }
}
