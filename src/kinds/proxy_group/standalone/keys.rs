//! A replica's writes to the tailnet. Wherever they stop, a later run finds every key by its
//! description, and every device by the replica's Secrets.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};

use super::Tailnet;
use super::objects::Config;
use super::replica::{self, Replica};
use crate::api::kube::object::{POD, SECRET};
use crate::api::kube::{Id, Object};
use crate::api::tailscale::AuthKey;
use crate::kind::Stale;
use crate::kinds::kubernetes::Writer;
use crate::kinds::proxy_group::anchor::GROUP_LABEL;
use crate::kinds::proxy_group::pod_set;

pub enum ReplicaStep {
    IssueKey {
        config: Config,
        tags: BTreeSet<String>,
        former_devices: Vec<String>,
    },
    /// Revokes any key that a stopped run has left.
    RevokeKeys,
    DeleteDevices(Vec<String>),
    Retag {
        device: String,
        tags: BTreeSet<String>,
    },
    /// Waits until a replica of a lower ordinal serves. With `unless_current`, it does not wait if this replica's
    /// pod has the present template, and so stays.
    AwaitAnother {
        unless_current: bool,
    },
    /// Waits until no other of this many replicas is restarting.
    AwaitTurn {
        replicas: u32,
    },
    /// Deletes the pod with this uid, unless it has logged in meanwhile.
    Restart(String),
    /// Removes all trace of a replica whose pod is going.
    Retire,
}

impl Tailnet<'_> {
    pub async fn replica(&self, writer: &mut Writer<'_>, ordinal: u32, step: ReplicaStep) -> Result<()> {
        let name = replica::pod_name(&self.subject.name, ordinal);
        match step {
            ReplicaStep::IssueKey { config, tags, former_devices } => {
                let (state, _) = self.secrets(ordinal);
                if writer.kube.get(&state).await?.as_ref().map(Object::version)
                    != writer.known(&state).map(Object::version)
                {
                    bail!(Stale::Moved(format!("{name} may have just logged in")));
                }
                self.delete_devices(&name, former_devices).await?;
                self.issue_key(writer, ordinal, config, &tags).await
            }
            ReplicaStep::RevokeKeys => {
                let stored = Replica::of(None, writer.known(&self.secrets(ordinal).1)).key;
                self.revoke_keys(ordinal, stored.as_ref(), None).await
            }
            ReplicaStep::DeleteDevices(devices) => self.delete_devices(&name, devices).await,
            ReplicaStep::Retag { device, tags } => {
                self.task.proceed(&format!("tagging the device of {name}"))?;
                self.api().set_tags(&device, &tags).await.with_context(|| format!("cannot tag the device of {name}"))
            }
            ReplicaStep::AwaitAnother { unless_current } => {
                self.await_another(writer.kube, ordinal, unless_current).await
            }
            ReplicaStep::AwaitTurn { replicas } => self.await_turn(writer.kube, ordinal, replicas).await,
            ReplicaStep::Restart(uid) => match self.serves(writer.kube, ordinal).await? {
                true => Ok(()),
                false => pod_set::delete_pod(self.task, writer.kube, &POD.id(self.namespace, &name), &uid).await,
            },
            ReplicaStep::Retire => self.retire(writer, ordinal).await,
        }
    }

    /// The state Secret and the config Secret.
    fn secrets(&self, ordinal: u32) -> (Id, Id) {
        let group = &self.subject.name;
        (
            SECRET.id(self.namespace, &replica::pod_name(group, ordinal)),
            SECRET.id(self.namespace, &replica::config_name(group, ordinal)),
        )
    }

    fn key_prefix(&self, ordinal: u32) -> String {
        format!("trueup {:.24}-{ordinal} ", self.subject.name)
    }

    /// At most 50 letters, digits, hyphens and spaces.
    fn key_description(&self, ordinal: u32) -> String {
        self.key_prefix(ordinal) + &self.instance
    }

    async fn issue_key(
        &self,
        writer: &mut Writer<'_>,
        ordinal: u32,
        config: Config,
        tags: &BTreeSet<String>,
    ) -> Result<()> {
        let name = replica::pod_name(&self.subject.name, ordinal);
        let (_, config_id) = self.secrets(ordinal);
        let replaced = Replica::of(None, writer.known(&config_id)).key;
        self.task.proceed(&format!("issuing a key for {name}"))?;
        let key = self
            .api()
            .create_key(tags, &self.key_description(ordinal))
            .await
            .with_context(|| format!("cannot issue a key for {name}"))?;
        if let Err(error) = writer.store(&config.secret(Some(&key), None)).await {
            // The write may have gone through with only its reply lost.
            let stored = writer
                .kube
                .get(&config_id)
                .await
                .ok()
                .flatten()
                .and_then(|config| Replica::of(None, Some(&config)).key);
            match key.id() {
                Some(id) if stored.as_ref().and_then(AuthKey::id) != Some(id) => {
                    self.api().revoke_key(id).await.with_context(|| {
                        format!(
                            "{error:#}; the unused key {id} stays until the next apply, since it could not be revoked"
                        )
                    })?;
                }
                _ => self.revoke_keys(ordinal, replaced.as_ref(), Some(&key)).await?,
            }
            return Err(error);
        }
        self.revoke_keys(ordinal, replaced.as_ref(), Some(&key)).await
    }

    /// Revokes the replica's live keys but for `kept`. `stored` may be from before the anchor, and so described otherwise.
    async fn revoke_keys(&self, ordinal: u32, stored: Option<&AuthKey>, kept: Option<&AuthKey>) -> Result<()> {
        // A key whose id cannot be told would be taken for a stray.
        if kept.is_some_and(|key| key.id().is_none()) {
            return Ok(());
        }
        let mut ids = self.api().keys_described(&self.key_description(ordinal)).await?;
        // A key that somebody has put into the config by hand may be in use elsewhere.
        if let Some(id) = stored.and_then(AuthKey::id)
            && self.api().live_key(id).await?.is_some_and(|key| key.description.starts_with(&self.key_prefix(ordinal)))
        {
            ids.insert(id.to_owned());
        }
        for id in ids.iter().filter(|id| kept.and_then(AuthKey::id) != Some(id)) {
            self.task.proceed(&format!("revoking the unused key {id}"))?;
            self.api().revoke_key(id).await.with_context(|| format!("cannot revoke the unused key {id}"))?;
        }
        Ok(())
    }

    async fn delete_devices(&self, name: &str, devices: impl IntoIterator<Item = String>) -> Result<()> {
        for device in devices {
            self.task.proceed(&format!("deleting the tailnet device of {name}"))?;
            self.api()
                .delete_device(&device)
                .await
                .with_context(|| format!("cannot delete the tailnet device of {name}"))?;
        }
        Ok(())
    }

    async fn retire(&self, writer: &mut Writer<'_>, ordinal: u32) -> Result<()> {
        let (state, config) = self.secrets(ordinal);
        let pod = POD.id(self.namespace, &state.name);
        let mut watch = self.task.watch();
        while writer.kube.get(&pod).await?.is_some_and(|pod| pod.label(GROUP_LABEL) == Some(&self.subject.name)) {
            watch.pause(&format!("waiting for pod {} to stop", pod.name)).await?;
        }
        // The pod may have logged in since the plan.
        let last_state = match writer.known(&state) {
            Some(known) => {
                writer.kube.get(&state).await?.filter(|now| now.uid() == known.uid()).or_else(|| Some(known.clone()))
            }
            None => None,
        };
        let replica = Replica::of(last_state.as_ref(), writer.known(&config));
        self.revoke_keys(ordinal, replica.key.as_ref(), None).await?;
        self.delete_devices(&state.name, replica.nodes()).await?;
        writer.delete(&state).await?;
        writer.delete(&config).await
    }
}
