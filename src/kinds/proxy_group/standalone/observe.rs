//! Reads a standalone group's pods, and its part of the tailnet.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;

use super::budget::Budgets;
use super::ingress::{self, service_name};
use super::login::{Login, LoginReader};
use super::objects::monitor_id;
use super::{Memory, certificate, hosts};
use crate::api::ApiError;
use crate::api::kube::object::{NAMESPACE, POD, SECRET, SERVICE, STATEFUL_SET};
use crate::api::kube::{KubeClient, Object, Objects, Which};
use crate::api::tailscale::{Host, Service, Tailscale};
use crate::kinds::kubernetes::if_allowed;
use crate::kinds::proxy_group::anchor::GROUP_LABEL;
use crate::kinds::proxy_group::backend::{BackendService, Backends};
use crate::kinds::proxy_group::pod_set::PodSet;
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::spec::Mode;

#[derive(Default)]
pub struct Observed {
    pub has_monitors: bool,
    pub pod_set: PodSet,
    pub budgets: Budgets,
    /// This run has made the StatefulSet's controller try again.
    pub was_nudged: bool,
    /// For each wanted replica, in order.
    pub logins: Vec<Login>,
    /// By name: all of the tailnet's, for an ingress group.
    pub services: BTreeMap<String, Service>,
    /// By Service, then by node id. `None` where the credentials may not ask.
    pub hosts: BTreeMap<String, Option<BTreeMap<String, Host>>>,
    /// The Services that a host of another group carries traffic for, among those whose ports are to change.
    pub served_by_others: BTreeSet<String>,
    /// The Services that the group has no entry for, and that no other device serves.
    pub unserved: BTreeSet<String>,
    /// The domains whose certificates have expired.
    pub expired: Vec<String>,
    pub backends: Backends,
    /// The names of the Secrets of others that the pods of an HTTPS group could read.
    pub exposed_secrets: Vec<String>,
}

pub fn selector(group: &str) -> String {
    format!("{GROUP_LABEL}={group}")
}

/// The objects with the group's label, of the types whose names depend on its settings.
pub async fn list(kube: KubeClient<'_>, group: Blueprint<'_>) -> Result<Vec<Object>, ApiError> {
    let (namespace, selector) = (&group.form.namespace, selector(group.name));
    let (secrets, services) = tokio::try_join!(
        kube.list(SECRET, namespace, Which::Labelled(&selector)),
        kube.list(SERVICE, namespace, Which::Labelled(&selector))
    )?;
    Ok(secrets.into_iter().chain(services).collect())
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
        let pods = kube.list(POD, &group.form.namespace, Which::Labelled(&selector(group.name))).await?;
        let set = held.get(&group.id(STATEFUL_SET, group.name));
        self.pod_set = PodSet::new(kube, set, &pods).await?;
        self.was_nudged = set.is_some_and(|set| memory.has_nudged(set));
        Ok(())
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
        let reader = LoginReader { kube, tailscale, memory, group, held, pods: &self.pod_set.pods };
        let reads: Vec<_> = (0..group.settings.replicas()).map(|ordinal| reader.read(ordinal)).collect();
        for (login, state) in try_join_all(reads).await? {
            self.logins.push(login);
            held.extend(state.map(|state| (state.id.clone(), state)));
        }
        Ok(())
    }

    /// The node ids of the group's devices.
    pub fn devices(&self) -> Vec<String> {
        self.logins.iter().filter_map(|login| Some(login.device.as_ref()?.id.clone())).collect()
    }

    pub async fn read_hosts(&mut self, tailscale: &Tailscale, group: Blueprint<'_>) -> Result<(), ApiError> {
        let own = self.devices();
        let offered: BTreeSet<_> = group.settings.offered().into_iter().map(service_name).collect();
        for name in self.services.keys().filter(|name| !offered.contains(*name)) {
            if !hosts::is_served_by_others(tailscale, name, &own).await? {
                self.unserved.insert(name.clone());
            }
        }
        for (entry, ports) in ingress::ports(group) {
            let name = service_name(entry);
            let Some(service) = self.services.get(&name) else { continue };
            if service.ports.as_ref() != Some(&ports) && hosts::is_served_by_others(tailscale, &name, &own).await? {
                self.served_by_others.insert(name.clone());
            }
            if !own.is_empty() {
                self.hosts.insert(name.clone(), hosts::read(tailscale, &name).await?);
            }
        }
        Ok(())
    }

    /// Looks up the backends that are Services of the cluster, as far as the rights allow.
    pub async fn read_backends<'a>(
        &mut self,
        kube: KubeClient<'_>,
        blueprints: impl Iterator<Item = Blueprint<'a>>,
    ) -> Result<(), ApiError> {
        let standalone = blueprints.filter(|blueprint| blueprint.form.mode == Mode::Standalone);
        let backends = standalone.flat_map(BackendService::of_all_entries);
        let distinct: BTreeSet<_> = backends.map(|backend| (backend.id, backend.may_be_outside)).collect();
        for (id, may_be_outside) in distinct {
            if may_be_outside && if_allowed(kube.get(&NAMESPACE.cluster_id(&id.namespace)).await)?.flatten().is_none() {
                continue;
            }
            if let Some(service) = if_allowed(kube.get(&id).await)? {
                self.backends.insert(id, service.map(|service| service.typed()).transpose()?);
            }
        }
        Ok(())
    }
}
