//! Keeps each replica logged in, with the right tags and no spent key.

use anyhow::Result;

use super::keys::ReplicaStep;
use super::login::Login;
use super::objects::Config;
use super::replica::{self, Replica};
use crate::api::kube::Object;
use crate::api::tailscale::Device;
use crate::kinds::kubernetes::pods;
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::work::Work;
use crate::kinds::proxy_group::write::Step;
use crate::model::Difference;

/// `secrets` are each replica's state Secret and config Secret, the latter with the key and device that it has now.
pub fn plan(
    wanted: Blueprint,
    earlier: Option<Blueprint>,
    secrets: Vec<(Object, Object)>,
    work: &mut Work,
) -> Result<()> {
    let details = work.details;
    let mut restarts = Vec::new();
    for ((ordinal, (state, config)), login) in (0..).zip(secrets).zip(&details.standalone.logins) {
        work.apply(state)?;
        let changed_config = work.differs(&config)?.then_some(config);
        let repair = Repair { wanted, earlier, ordinal, login, replica: Replica::read(wanted, ordinal, &details.held) };
        if let Some(device) = &login.device {
            repair.tend(device, changed_config, work);
            continue;
        }
        // A running proxy notices neither that its device is gone nor that it has a new key.
        let pod = details.standalone.pod_set.pods.get(&replica::pod_name(wanted.name, ordinal));
        let (shown, key_step) = repair.provide_key(changed_config);
        let Some(pod) = pod.filter(|pod| pods::is_ready(pod)) else {
            work.diff.extend(shown);
            work.steps.extend(key_step);
            continue;
        };
        work.diff.extend(repair.with_restart(shown));
        // Its old device may still carry traffic, so that too waits for its turn.
        let replicas = details.standalone.pod_set.replicas().min(wanted.settings.replicas());
        restarts.push(repair.step(ReplicaStep::AwaitTurn { replicas }));
        restarts.extend(key_step);
        restarts.push(repair.step(ReplicaStep::Restart(pods::uid(pod))));
    }
    // They come last, since each waits for the other pods, which may need their keys first.
    work.steps.extend(restarts);
    Ok(())
}

struct Repair<'a> {
    wanted: Blueprint<'a>,
    earlier: Option<Blueprint<'a>>,
    ordinal: u32,
    login: &'a Login,
    replica: Replica,
}

impl Repair<'_> {
    fn step(&self, step: ReplicaStep) -> Step {
        Step::Replica(self.ordinal, step)
    }

    fn difference(&self, part: &str, before: impl serde::Serialize, after: impl serde::Serialize) -> Difference {
        replica::difference_in(self.wanted, self.ordinal, part, before, after)
    }

    fn logging_in(&self) -> Difference {
        replica::difference(self.wanted, self.ordinal, "logged out", "logged in")
    }

    /// For a replica with no device: what the plan shows, and any write that gives its config a good key.
    fn provide_key(&self, changed_config: Option<Object>) -> (Vec<Difference>, Option<Step>) {
        let (login, tags) = (self.login, self.wanted.tags());
        let mut shown = Vec::new();
        match &login.good_key {
            Some(key) if key.tags == tags => return (shown, changed_config.map(Step::Apply)),
            Some(key) if self.earlier.is_none_or(|earlier| earlier.tags() != key.tags) => {
                shown.push(self.difference("tags", &key.tags, &tags).noting("replaces its unused key"));
            }
            _ => {}
        }
        let is_new = self.earlier.is_none_or(|earlier| self.ordinal >= earlier.settings.replicas());
        if !(is_new || login.good_key.is_some()) || !login.former_devices.is_empty() {
            shown.push(self.logging_in().noting(self.why_logged_out()));
        }
        let config = Config::new(self.wanted, self.ordinal);
        (shown, Some(self.step(ReplicaStep::IssueKey { config, tags, former_devices: login.former_devices.clone() })))
    }

    fn with_restart(&self, mut shown: Vec<Difference>) -> Vec<Difference> {
        match shown.last_mut().and_then(|difference| difference.note.as_mut()) {
            Some(note) => note.push_str(", and restarts its pod"),
            None => shown.push(self.logging_in().noting("restarts its pod, which reads its key only then").routine()),
        }
        shown
    }

    fn why_logged_out(&self) -> String {
        let has_device = !self.login.former_devices.is_empty();
        let cause = match self.replica.node() {
            Some(_) if !has_device => "its device was deleted",
            _ if self.replica.asks_for_key() => "its pod asks for a new key",
            None if self.replica.key.is_none() => "its state is lost",
            _ => "its key has expired or is spent",
        };
        format!("{cause}; {}issues a new key", if has_device { "deletes its old device and " } else { "" })
    }

    /// For a replica that is logged in.
    fn tend(&self, device: &Device, changed_config: Option<Object>, work: &mut Work) {
        let (replica, tags) = (&self.replica, self.wanted.tags());
        if !self.login.former_devices.is_empty() {
            work.diff.push(self.difference("formerDevice", "left over", ()));
            work.steps.push(self.step(ReplicaStep::DeleteDevices(self.login.former_devices.clone())));
        }
        if device.tags != tags {
            if self.earlier.is_none_or(|earlier| earlier.tags() != device.tags) {
                work.diff.push(self.difference("tags", &device.tags, &tags));
            }
            work.steps.push(self.step(ReplicaStep::Retag { device: device.id.clone(), tags }));
        }
        let is_complete = replica.device_id.as_ref() == Some(&device.id);
        if is_complete && (replica.key.is_some() || replica.recorded_device != replica.device_id) {
            // A proxy that restarts would try a spent key again, and fail.
            let before = if replica.key.is_some() { "holds a spent key" } else { "lacks the device" };
            work.diff.push(self.difference("config", before, "tidied").routine());
            work.steps.push(self.step(ReplicaStep::RevokeKeys));
            work.steps.push(Step::Apply(Config::new(self.wanted, self.ordinal).secret(None, Some(&device.id))));
        } else {
            work.steps.extend(changed_config.map(Step::Apply));
        }
    }
}
