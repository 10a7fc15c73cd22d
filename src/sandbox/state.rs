//! All that the stand-ins know, as plain data.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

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
    }
}

/// Milliseconds since the epoch: the unit of every moment in the state.
pub(super) fn now() -> u64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH);
    elapsed.unwrap_or_default().as_millis() as u64
}

pub(super) fn after(delay: Duration) -> u64 {
    now() + delay.as_millis() as u64
}

pub(super) fn rfc3339(moment: u64) -> String {
    let seconds = jiff::Timestamp::from_second((moment / 1000) as i64);
    seconds.unwrap_or(jiff::Timestamp::MAX).to_string()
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
