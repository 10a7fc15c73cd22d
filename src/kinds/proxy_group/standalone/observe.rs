//! Reads a standalone group's pods, and its part of the tailnet.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Event, Pod};

use super::ingress::service_name;
use super::login::{Login, LoginReader};
use super::objects::monitor_id;
use super::{Memory, certificate};
use crate::api::kube::object::{NAMESPACE, POD, SECRET, SERVICE, STATEFUL_SET};
use crate::api::kube::{KubeClient, Object, Objects, Which};
use crate::api::tailscale::{Host, Service, Tailscale};
use crate::api::{ApiError, found};
use crate::kinds::proxy_group::anchor::GROUP_LABEL;
use crate::kinds::proxy_group::backend::{BackendService, Backends};
use crate::kinds::proxy_group::settings::Blueprint;

#[derive(Default)]
pub struct Observed {
    pub has_monitors: bool,
    pub set: Option<StatefulSet>,
    /// By name.
    pub pods: BTreeMap<String, Pod>,
    /// The StatefulSet's, when it lacks a pod.
    pub events: Vec<Event>,
    /// This run has made the StatefulSet's controller try again.
    pub was_nudged: bool,
    /// For each wanted replica, in order.
    pub logins: Vec<Login>,
    /// By name: all of the tailnet's, for an ingress group.
    pub services: BTreeMap<String, Service>,
    /// By Service, then by node id. `None` where the credentials may not ask.
    pub hosts: BTreeMap<String, Option<BTreeMap<String, Host>>>,
    /// The domains whose certificates have expired.
    pub expired: Vec<String>,
    /// Why a backend in the cluster cannot be reached.
    pub backend_faults: Vec<String>,
}

fn selector(group: Blueprint) -> String {
    format!("{GROUP_LABEL}={}", group.name)
}

/// The objects with the group's label, of the types whose names depend on its settings.
pub async fn list(kube: KubeClient<'_>, group: Blueprint<'_>) -> Result<Vec<Object>, ApiError> {
    let (namespace, selector) = (&group.form.namespace, selector(group));
    let (secrets, services) = tokio::try_join!(
        kube.list(SECRET, namespace, Which::Labelled(&selector)),
        kube.list(SERVICE, namespace, Which::Labelled(&selector))
    )?;
    Ok(secrets.into_iter().chain(services).collect())
}

/// For a read that only adds to a message, and so needs no rights. `None` when they are lacking.
fn if_allowed<T>(result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match result {
        Err(error) if error.is(403) => Ok(None),
        other => other.map(Some),
    }
}

impl Observed {
    pub async fn read_monitor(
        &mut self,
        kube: KubeClient<'_>,
        blueprints: &[Blueprint<'_>],
    ) -> Result<Option<Object>, ApiError> {
        let Some(id) = blueprints.first().copied().map(monitor_id) else { return Ok(None) };
        self.has_monitors = kube.serves(id.of).await?;
        if !self.has_monitors {
            return Ok(None);
        }
        match kube.get(&id).await {
            // Whoever has no use for ServiceMonitors needs no rights on them.
            Err(error) if error.is(403) && !blueprints.iter().any(|blueprint| blueprint.settings.wants_monitor()) => {
                Ok(None)
            }
            monitor => monitor,
        }
    }

    pub async fn read_pods(
        &mut self,
        kube: KubeClient<'_>,
        memory: &Memory,
        group: Blueprint<'_>,
        held: &Objects,
    ) -> Result<(), ApiError> {
        self.expired = certificate::expired(held, kube.clock().now().into());
        for pod in kube.list(POD, &group.form.namespace, Which::Labelled(&selector(group))).await? {
            self.pods.insert(pod.id.name.clone(), pod.typed()?);
        }
        let Some(set) = held.get(&group.id(STATEFUL_SET, group.name)) else { return Ok(()) };
        self.set = Some(set.typed()?);
        self.was_nudged = memory.has_nudged(set);
        if self.live_replicas() as usize > self.pods.len() {
            let events = if_allowed(kube.events(set).await)?.unwrap_or_default();
            self.events = events.iter().map(Object::typed).collect::<Result<_, _>>()?;
        }
        Ok(())
    }

    /// How many pods the StatefulSet asks for now.
    pub fn live_replicas(&self) -> u32 {
        self.set.as_ref().and_then(|set| set.spec.replicas).map_or(0, i32::unsigned_abs)
    }

    /// The revision that all pods should have. `None` until the controller has seen the present template.
    pub fn revision(&self) -> Option<&str> {
        let set = self.set.as_ref()?;
        let status = set.status.as_ref().filter(|status| status.observed_generation >= set.metadata.generation)?;
        status.update_revision.as_deref()
    }

    pub fn is_outdated(&self, pod: &Pod) -> bool {
        let own = pod.metadata.labels.as_ref().and_then(|labels| labels.get("controller-revision-hash"));
        own.is_some_and(|own| self.revision() != Some(own.as_str()))
    }

    pub fn has_outdated_pods(&self) -> bool {
        self.pods.values().any(|pod| self.is_outdated(pod))
    }

    pub async fn read_services(&mut self, tailscale: &Tailscale) -> Result<(), ApiError> {
        self.services =
            tailscale.services().await?.into_iter().map(|service| (service.name.clone(), service)).collect();
        Ok(())
    }

    /// It may put a newer state Secret into `held`.
    pub async fn read_logins(
        &mut self,
        kube: KubeClient<'_>,
        tailscale: &Tailscale,
        memory: &Memory,
        group: Blueprint<'_>,
        held: &mut Objects,
    ) -> Result<(), ApiError> {
        let reader = LoginReader { kube, tailscale, memory, group, held, pods: &self.pods };
        let reads: Vec<_> = (0..group.settings.replicas()).map(|ordinal| reader.read(ordinal)).collect();
        for (login, state) in try_join_all(reads).await? {
            self.logins.push(login);
            held.extend(state.map(|state| (state.id.clone(), state)));
        }
        Ok(())
    }

    pub async fn read_hosts(&mut self, tailscale: &Tailscale, group: Blueprint<'_>) -> Result<(), ApiError> {
        let has_device = self.logins.iter().any(|login| login.device.is_some());
        for entry in group.settings.offered() {
            let name = service_name(entry);
            if has_device && self.services.contains_key(&name) {
                let hosts = if_allowed(found(tailscale.hosts(&name).await))?;
                self.hosts.insert(name, hosts.map(Option::unwrap_or_default));
            }
        }
        Ok(())
    }

    pub async fn read_backends(&mut self, kube: KubeClient<'_>, group: Blueprint<'_>) -> Result<(), ApiError> {
        for backend in BackendService::of_all_entries(group) {
            let namespace = NAMESPACE.cluster_id(&backend.id.namespace);
            if backend.may_be_outside && if_allowed(kube.get(&namespace).await)?.flatten().is_none() {
                continue;
            }
            let Some(service) = if_allowed(kube.get(&backend.id).await)? else { continue };
            let mut backends = Backends::new();
            if let Some(service) = service {
                backends.insert(service.id.clone(), service.typed()?);
            }
            if let Err(fault) = backend.check_reachable(&backends) {
                self.backend_faults.push(format!("an ingress entry carries nothing: {fault}"));
            }
        }
        self.backend_faults.dedup();
        Ok(())
    }
}
