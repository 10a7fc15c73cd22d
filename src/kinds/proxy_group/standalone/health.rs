//! Whether a standalone group carries traffic, and if not, what it waits for.

use std::net::Ipv4Addr;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use serde_json::Value;

use super::egress::{self, PortMap};
use super::ingress::{self, service_name};
use super::replica::{self, Replica};
use super::{budget, https};
use crate::api::kube::Objects;
use crate::api::kube::object::{items, text};
use crate::kinds::kubernetes::pods;
use crate::kinds::proxy_group::entries;
use crate::kinds::proxy_group::observe::Details;
use crate::kinds::proxy_group::plan::HealthReport;
use crate::kinds::proxy_group::report::Device;
use crate::kinds::proxy_group::settings::Blueprint;
use crate::model::Health;

/// Long enough for a pod to load its serve config, and to report that.
const HOST_PATIENCE: Duration = Duration::from_secs(300);
/// Long enough for a program that signs new devices.
const SIGNING_PATIENCE: Duration = Duration::from_secs(90);

pub fn devices(group: Blueprint, held: &Objects) -> Vec<Device> {
    replica::all(group, held).into_iter().filter_map(|replica| replica.shown).collect()
}

pub struct Member<'a> {
    pub name: String,
    pub pod: Option<&'a Pod>,
    pub replica: Replica,
    /// False where the tailnet was asked, and does not know its device.
    pub is_known: bool,
}

impl Member<'_> {
    /// The device's keys outlive a pod, so only `pod_uid` shows that this pod is the one logged in.
    pub fn is_running(&self) -> bool {
        let is_up = self.pod.is_some_and(|pod| pods::is_ready(pod) && self.replica.pod_uid == pod.metadata.uid);
        is_up && self.is_known && self.replica.device_id.is_some()
    }

    /// A pod that waits for a new key exits on purpose, and may sit out a long back-off.
    pub fn obstacle(&self) -> Option<Health> {
        let awaits_key = self.replica.was_refused() && !self.is_known;
        pods::obstacle(self.pod.filter(|_| !awaits_key)?)
    }
}

pub fn members<'a>(group: Blueprint, details: &'a Details) -> Vec<Member<'a>> {
    (0..group.settings.replicas()).map(|ordinal| member(group, ordinal, details)).collect()
}

pub fn member<'a>(group: Blueprint, ordinal: u32, details: &'a Details) -> Member<'a> {
    let (observed, name) = (&details.standalone, replica::pod_name(group.name, ordinal));
    let is_known = observed.logins.get(ordinal as usize).is_none_or(|login| login.device.is_some());
    Member {
        pod: observed.pod_set.pods.get(&name),
        replica: Replica::read(group, ordinal, &details.held),
        name,
        is_known,
    }
}

pub fn health(group: Blueprint, details: &Details) -> HealthReport {
    let (observed, members) = (&details.standalone, members(group, details));
    let rules = egress::rules(group, &PortMap::new(group, &details.held));
    let reports = members.iter().map(|member| &member.replica.egress_report);
    let waiting = of_tailnet_lock(&members, details)
        .or_else(|| of_pods(&members, details))
        .or_else(|| observed.pod_set.rollout(group.settings.replicas()))
        .or_else(|| of_rules(&rules, &members))
        .or_else(|| entries::unresolved(group, &group.form.namespace, reports))
        .or_else(|| entries::unreachable(group, &observed.backends))
        .or_else(|| https::waiting(group, details))
        .or_else(|| of_hosts(&members, details));

    let mut warnings = Vec::new();
    for (name, _) in observed.hosts.iter().filter(|(_, hosts)| hosts.is_none()) {
        warnings.push(format!("the hosts of {name} may still need approval; checking takes the Tailscale scopes `services` and `devices:core`"));
    }
    let tailnet = members.iter().find_map(|member| member.replica.tailnet.as_deref());
    let offered = group.settings.ingress.iter().filter_map(|(entry, forwards)| {
        let service = observed.services.get(&service_name(entry))?;
        let addresses: Vec<_> = service.rest.get("addrs").map(items).unwrap_or_default().iter().map(text).collect();
        let ports: Vec<_> = forwards.keys().map(u16::to_string).collect();
        let name = tailnet.map(|tailnet| format!("; connect to {entry}.{tailnet} port {}", ports.join(",")));
        Some(format!("{}: {}{}", service.name, addresses.join(", "), name.unwrap_or_default()))
    });
    let devices = devices(group, &details.held);
    let notes = devices
        .iter()
        .map(Device::to_string)
        .chain(group.egress_notes())
        .chain(offered)
        .chain(https::notes(group))
        .chain(budget::note(group, details))
        .chain(warnings.iter().cloned())
        .collect();
    HealthReport { waiting, notes, warnings }
}

fn of_pods(members: &[Member], details: &Details) -> Option<Health> {
    let running = members.iter().filter(|member| member.is_running()).count();
    if running == members.len() {
        return None;
    }
    let progress = format!("{running}/{} pods running", members.len());
    // A pod of an earlier template is about to be replaced, so its troubles say nothing of this one.
    let is_current = |member: &&Member| member.pod.is_some_and(|pod| !details.standalone.pod_set.is_outdated(pod));
    let stuck = members.iter().filter(is_current).find_map(Member::obstacle);
    Some(match stuck.or_else(|| pods::refusal(&details.standalone.pod_set.events)) {
        Some(stuck) => stuck.after(&progress),
        None => Health::progressing(progress),
    })
}

/// Such a pod passes its probe. Only a trusted node can sign it, and a new key would give another unsigned device.
fn of_tailnet_lock(members: &[Member], details: &Details) -> Option<Health> {
    members.iter().zip(&details.standalone.logins).find_map(|(member, login)| {
        let device = login.device.as_ref()?;
        let reason = format!(
            "Tailnet Lock keeps the device of pod {} from connecting: {}; sign it on a signing node with `tailscale lock sign {}`",
            member.name,
            device.lock_error.as_ref()?,
            device.node_key
        );
        Some(Health::unhealthy(reason, SIGNING_PATIENCE))
    })
}

fn of_rules(rules: &Value, members: &[Member]) -> Option<Health> {
    members.iter().find_map(|member| {
        let report = &member.replica.egress_report;
        let address = member.pod?.status.as_ref().and_then(|status| status.pod_ip.as_deref()).unwrap_or_default();
        let is_its_own = address.parse::<Ipv4Addr>().is_err() || report["podIPv4"] == address;
        let mut rules = rules.as_object().into_iter().flatten();
        let (name, _) =
            rules.find(|(name, rule)| !is_its_own || !egress::is_in_force(rule, &report["services"][name]))?;
        Some(Health::progressing(format!("pod {} has not reported the rules for egress `{name}`", member.name)))
    })
}

fn of_hosts(members: &[Member], details: &Details) -> Option<Health> {
    details.standalone.hosts.iter().find_map(|(name, hosts)| {
        let hosts = hosts.as_ref()?;
        members.iter().find_map(|member| {
            let Some(host) = member.replica.node().and_then(|node| hosts.get(node)) else {
                return Some(Health::progressing(format!("pod {} does not advertise {name}", member.name)));
            };
            let word = host.misconfigured.as_ref().filter(|_| !ingress::has_moved_ahead(details, name))?;
            let reason = format!("Tailscale reports pod {} as `{word}` for {name}; see the pod's log", member.name);
            Some(Health::unhealthy(reason, HOST_PATIENCE))
        })
    })
}
