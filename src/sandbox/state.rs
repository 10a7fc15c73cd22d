//! All that the stand-ins know, as plain data.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::actors::Registration;
use super::aws::Aws;
use super::azure::Azure;
use super::kube::KubeCluster;
use super::tailscale::Tailnet;

pub type Tags = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Added to every reply.
    pub latency: Duration,
    /// EKS requests a second, over all accounts. The excess is answered with 429.
    pub rate_limit: Option<u32>,
    /// How long an add-on change or an Azure operation takes.
    pub operation_time: Duration,
    /// The most items on a page of an EKS or ARM list.
    pub page_size: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { latency: Duration::ZERO, rate_limit: None, operation_time: Duration::from_secs(1), page_size: 100 }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    #[serde(skip)]
    pub settings: Settings,
    pub(super) clock: Clock,
    pub aws: Aws,
    pub azure: Azure,
    pub tailnet: Tailnet,
    pub kube: BTreeMap<String, KubeCluster>,
    /// For each kubeconfig context, its key in `kube`.
    pub contexts: BTreeMap<String, String>,
    /// What the runner controllers of all clusters have told GitHub, in order.
    pub registrations: Vec<Registration>,
}

impl State {
    /// Ends all cloud work that is due. A handler does this only for the cluster it reads.
    pub fn advance(&mut self) {
        self.aws.clusters.values_mut().for_each(|cluster| cluster.advance());
        self.azure.clusters.values_mut().for_each(|cluster| cluster.advance());
        self.kube.values_mut().for_each(|cluster| cluster.clock = self.clock);
    }

    /// The time that the stand-ins tell.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.clock.now() as i64).unwrap_or(Timestamp::MAX)
    }

    /// Moves the clock on. Work and Tailscale's keys age with it. Logins do not, since their holders time them.
    pub fn skip(&mut self, span: Duration) -> anyhow::Result<()> {
        const FURTHEST: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);
        let lead = Duration::from_millis(self.clock.lead).saturating_add(span);
        anyhow::ensure!(lead <= FURTHEST, "the sandbox's clock goes at most 100 years ahead");
        self.clock.lead = lead.as_millis() as u64;

        let addons = self.aws.clusters.values_mut().flat_map(|cluster| cluster.addons.values_mut());
        let work = addons.flat_map(|addon| &mut addon.work).flat_map(|work| [&mut work.shows, &mut work.ends]);
        let keys = self.tailnet.keys.values_mut().flat_map(|key| [&mut key.created, &mut key.expires]);
        for moment in work.chain(keys).chain(self.azure.operation_ends()) {
            *moment = moment.saturating_sub(span.as_millis() as u64);
        }
        self.advance();
        Ok(())
    }
}

/// The time that replies show: the wall clock's, and all that has been skipped.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Clock {
    lead: u64,
}

impl Clock {
    pub fn now(self) -> u64 {
        self.shown(now())
    }

    /// A moment by the wall clock, as a reply shows it.
    pub fn shown(self, moment: u64) -> u64 {
        moment + self.lead
    }
}

/// The wall clock, in milliseconds since the epoch: the unit of every moment in the state.
pub(super) fn now() -> u64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH);
    elapsed.unwrap_or_default().as_millis() as u64
}

pub(super) fn after(delay: Duration) -> u64 {
    now() + delay.as_millis() as u64
}

pub(super) fn rfc3339(moment: u64) -> String {
    let seconds = Timestamp::from_second((moment / 1000) as i64);
    seconds.unwrap_or(Timestamp::MAX).to_string()
}

pub(super) fn guid() -> String {
    uuid::Uuid::new_v4().to_string()
}

pub(super) fn random_text(length: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(length).collect()
}

/// A test that fails while it holds a lock must not take the server down with it.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
