//! Finds out whether a replica is logged in, from its Secrets, its pod and the tailnet.

use std::collections::BTreeMap;
use std::iter::repeat_n;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;

use super::Memory;
use super::replica::{self, Replica};
use super::workload::CONTAINER;
use crate::api::ApiError;
use crate::api::kube::object::{POD, SECRET};
use crate::api::kube::{KubeClient, Object, Objects};
use crate::api::tailscale::{AuthKey, Device, LiveKey, Tailscale};
use crate::kinds::kubernetes::pods;
use crate::kinds::proxy_group::settings::Blueprint;

/// A key dies by being used, before the pod writes down its login. On a busy node that takes many seconds.
const SECOND_LOOKS: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(500), Duration::from_millis(1500)];
/// Together, twice the time that a healthy proxy takes to pass its probe.
const LOOKS_AT_A_POD: usize = 20;
const BETWEEN_LOOKS: Duration = Duration::from_secs(3);

/// What the tailnet knows of one replica.
#[derive(Default)]
pub struct Login {
    /// The device that its pod is logged in as.
    pub device: Option<Device>,
    /// Its other devices that still exist.
    pub former_devices: Vec<String>,
    /// The key in its config, if that is yet to be tried.
    pub good_key: Option<LiveKey>,
}

pub struct LoginReader<'a> {
    pub kube: KubeClient<'a>,
    pub tailscale: &'a Tailscale,
    pub memory: &'a Memory,
    pub group: Blueprint<'a>,
    pub held: &'a Objects,
    pub pods: &'a BTreeMap<String, Pod>,
}

impl LoginReader<'_> {
    /// The replica's login, with the state Secret that it rests on.
    pub async fn read(&self, ordinal: u32) -> Result<(Login, Option<Object>), ApiError> {
        let name = replica::pod_name(self.group.name, ordinal);
        let state_id = self.group.id(SECRET, &name);
        let config = self.held.get(&self.group.id(SECRET, &replica::config_name(self.group.name, ordinal)));
        let mut state = self.held.get(&state_id).cloned();
        let starting =
            self.pods.get(&name).and_then(unready_process).filter(|process| !self.memory.watched.contains(process));
        let clock = self.kube.clock();
        let watch = repeat_n(clock.scaled(BETWEEN_LOOKS), if starting.is_some() { LOOKS_AT_A_POD } else { 0 });
        let mut pauses = SECOND_LOOKS.map(|pause| clock.scaled_limit(pause)).into_iter().chain(watch);
        loop {
            let replica = Replica::of(state.as_ref(), config);
            let login = self.login(&name, &replica).await?;
            let may_be_logging_in = state.is_some()
                && replica.key.is_some()
                && !replica.asks_for_key()
                && login.good_key.is_none()
                && login.device.is_none();
            if !may_be_logging_in {
                return Ok((login, state));
            }
            let Some(pause) = pauses.next() else {
                starting.into_iter().for_each(|process| self.memory.watched.insert(process));
                return Ok((login, state));
            };
            tokio::time::sleep(pause).await;
            state = self.kube.get(&state_id).await?.or(state);
        }
    }

    async fn login(&self, name: &str, replica: &Replica) -> Result<Login, ApiError> {
        let mut login = Login::default();
        for node in replica.nodes() {
            let Some(device) = self.tailscale.device(&node).await? else { continue };
            if replica.node() == Some(&node) && !self.is_locked_out(name, replica).await? {
                login.device = Some(device);
            } else {
                login.former_devices.push(node);
            }
        }
        if let Some(id) = replica.key.as_ref().and_then(AuthKey::id)
            && login.device.is_none()
            && !replica.asks_for_key()
        {
            login.good_key = self.tailscale.live_key(id).await?;
        }
        Ok(login)
    }

    /// Whether a pod whose device still exists really waits for a new key.
    ///
    /// A pod asks for a key whenever a login fails, in a network outage too, and does not take the
    /// request back once it has logged in after all. From then on it looks like a waiting pod each
    /// time that it starts. Only time tells the two apart, so the pod is watched, once a run.
    async fn is_locked_out(&self, name: &str, replica: &Replica) -> Result<bool, ApiError> {
        let Some(mut process) = self.pods.get(name).and_then(unready_process).filter(|_| replica.asks_for_key()) else {
            return Ok(false);
        };
        let (mut looks, mut has_restarted) = (0, false);
        while looks < LOOKS_AT_A_POD && !self.memory.watched.contains(&process) {
            tokio::time::sleep(self.kube.clock().scaled(BETWEEN_LOOKS)).await;
            let pod = self.kube.get(&self.group.id(POD, name)).await?.map(|pod| pod.typed()).transpose()?;
            match pod.as_ref().and_then(unready_process) {
                Some(now) if now == process => looks += 1,
                // A waiting proxy exits every ten minutes, and its successor may well log in.
                Some(successor) if !has_restarted => {
                    process = successor;
                    looks = 0;
                    has_restarted = true;
                }
                _ => return Ok(false),
            }
        }
        self.memory.watched.insert(process);
        Ok(true)
    }
}

/// Names the proxy's process, if that runs and fails its probe.
fn unready_process(pod: &Pod) -> Option<String> {
    let mut containers = pod.status.as_ref()?.container_statuses.iter().flatten();
    let proxy = containers.find(|container| container.name == CONTAINER)?;
    let is_unready = !pods::is_terminating(pod) && pods::is_running(proxy) && !proxy.ready;
    is_unready.then(|| format!("{}/{}", pod.metadata.uid.as_deref().unwrap_or_default(), proxy.restart_count))
}
