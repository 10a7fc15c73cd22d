//! What the operator's conditions say of a group.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use k8s_openapi::api::core::v1::{Event, Service};
use k8s_openapi::api::networking::v1::Ingress;
use serde_json::Value;
use tokio::time::Instant;

use super::cleanup::has_no_replicas;
use super::objects::offered_name;
use super::{PROXY_CLASS, PROXY_GROUP, retry, rollout};
use crate::api::kube::object::{Condition, INGRESS, SERVICE, items, text};
use crate::api::kube::{Id, KubeClient, Object, Objects};
use crate::kind::Task;
use crate::kinds::kubernetes::pods::quote;
use crate::kinds::proxy_group::entries;
use crate::kinds::proxy_group::observe::Details;
use crate::kinds::proxy_group::plan::HealthReport;
use crate::kinds::proxy_group::report::Device;
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::spec::GroupType;
use crate::model::Health;

const SILENCE: Duration = Duration::from_secs(180);
/// For failures that the operator retries.
const RETRYING: Duration = Duration::from_secs(300);
/// A change of class or a retry leaves the group's generation as it is, so a verdict on the group may be from before it.
const SECOND_VERDICT: Duration = Duration::from_secs(15);
/// Long enough for a certificate, even after one failed attempt.
const CERTIFICATE: Duration = Duration::from_secs(600);
const CERTIFICATE_ADVICE: &str = "check that the tailnet has HTTPS certificates turned on, and that its policy has `autoApprovers.services` for the group's tags";

/// The condition, if it is about the object as it is now.
fn current(object: &Object, name: &str) -> Option<Condition> {
    let generation = object["metadata"]["generation"].as_i64().unwrap_or(0);
    object.condition(name).filter(|condition| match condition.observed_generation.unwrap_or(0) {
        // The operator does not count a Service's generations.
        0 if object.id.of == SERVICE => true,
        observed => observed == generation,
    })
}

fn not_ready(object: &Object, condition: &Condition) -> String {
    format!("{} is not ready: {}: {}", object.id, condition.reason, condition.message)
}

/// `None` when the condition is true of the object as it is now.
fn unmet(object: &Object, name: &str) -> Option<Health> {
    let Some(condition) = current(object, name) else {
        let reason =
            format!("Tailscale's operator has not reported on {}; check that it is running, and its logs", object.id);
        return Some(Health::unhealthy(reason, SILENCE));
    };
    if condition.status == "True" {
        return None;
    }
    let reason = not_ready(object, &condition);
    Some(match condition.reason.as_str() {
        "ProxyGroupInvalid" => Health::unhealthy(reason, SECOND_VERDICT),
        "ProxyGroupCreationFailed" | "ProxyGroupTailnetUnavailable" => Health::unhealthy(reason, RETRYING),
        word if word.ends_with("Invalid") => Health::broken(reason),
        _ => Health::progressing(reason),
    })
}

pub fn of_class(class: &Object) -> Option<Health> {
    unmet(class, "ProxyClassReady")
}

pub(super) fn api_server_refusal(group: &Object) -> Option<Condition> {
    current(group, "KubeAPIServerProxyValid").filter(|valid| valid.status == "False")
}

/// The operator never takes back that an ingress Service is invalid. So that is at most the reason for a wait.
pub(super) fn service_refusal(service: &Object) -> Option<Condition> {
    let invalid = service.condition("TailscaleIngressSvcValid").filter(|valid| valid.status == "False");
    invalid.filter(|_| unmet(service, "TailscaleIngressSvcConfigured").is_some())
}

/// The group's own condition is vague about its Tailscale Service, so this looks behind it.
pub(super) fn of_api_server(group: &Object) -> Option<Health> {
    let waiting = unmet(group, "ProxyGroupReady")?;
    let message = current(group, "ProxyGroupReady").map(|condition| condition.message).unwrap_or_default();
    if message.contains("spec.kubeAPIServer") {
        // It says "invalid" also while the verdict on a sound edit is still to come, and that takes a running pod.
        let unavailable = group.condition("ProxyGroupAvailable").filter(|available| available.status == "False");
        return match (api_server_refusal(group), unavailable) {
            (Some(invalid), _) => Some(Health::unhealthy(not_ready(group, &invalid), SECOND_VERDICT)),
            (None, Some(_)) if has_no_replicas(group) => None,
            (None, Some(unavailable)) => Some(Health::progressing(not_ready(group, &unavailable))),
            (None, None) => Some(Health::unhealthy(waiting.reason, SILENCE)),
        };
    }
    if message.contains("to start advertising") {
        // With no pods, it never advertises.
        let reason = format!("{}; {CERTIFICATE_ADVICE}", waiting.reason);
        return (!has_no_replicas(group)).then(|| Health::unhealthy(reason, CERTIFICATE));
    }
    Some(waiting)
}

pub(super) fn of_service(service: &Object) -> Option<Health> {
    if offered_name(service).is_none() {
        let invalid = unmet(service, "TailscaleEgressSvcValid").filter(Health::is_broken);
        return invalid.or_else(|| unmet(service, "TailscaleEgressSvcReady"));
    }
    let refused = service_refusal(service).map(|invalid| Health::unhealthy(not_ready(service, &invalid), SILENCE));
    refused.or_else(|| unmet(service, "TailscaleIngressSvcConfigured"))
}

/// The hostname can appear before the certificate, and port 443 only with it.
pub(super) fn url(ingress: &Object) -> Option<String> {
    let address = ingress.typed::<Ingress>().ok()?.status?.load_balancer?.ingress?.into_iter().next()?;
    let has_certificate = address.ports.iter().flatten().any(|port| port.port == 443);
    address.hostname.filter(|name| has_certificate && !name.is_empty()).map(|name| format!("https://{name}"))
}

/// An Ingress has no conditions: the operator's complaints are Events, which outlast their causes.
pub(super) fn of_ingress(ingress: &Object, complaints: &[Event]) -> Option<Health> {
    if url(ingress).is_some() {
        return None;
    }
    let quotes: BTreeSet<_> = complaints.iter().map(quote).collect();
    Some(if quotes.is_empty() {
        Health::unhealthy(
            format!("{} has no certificate yet; if that lasts, {CERTIFICATE_ADVICE}", ingress.id),
            CERTIFICATE,
        )
    } else {
        let may_be_cured = complaints.iter().all(|complaint| retry::is_outdated(complaint, ingress));
        let patience = if may_be_cured { CERTIFICATE } else { SILENCE };
        Health::unhealthy(format!("{} is not ready: {}", ingress.id, Vec::from_iter(quotes).join("; ")), patience)
    })
}

/// Holds a group back until the operator has accepted its class.
pub async fn await_class(task: &Task, kube: KubeClient<'_>, id: &Id) -> Result<()> {
    let (mut watch, since) = (task.watch(), Instant::now());
    while let Some(waiting) = kube.get(id).await?.as_ref().and_then(of_class) {
        if waiting.is_overdue(since.elapsed(), task.clock()) {
            bail!("{}", waiting.reason);
        }
        watch.pause(&waiting.reason).await?;
    }
    Ok(())
}

pub fn devices(group: Blueprint, held: &Objects) -> Vec<Device> {
    let listed = held
        .get(&PROXY_GROUP.cluster_id(group.name))
        .map(|object| items(&object["status"]["devices"]))
        .unwrap_or_default();
    let device = |device: &Value| Device {
        hostname: text(&device["hostname"]).to_owned(),
        addresses: items(&device["tailnetIPs"]).iter().map(|ip| text(ip).to_owned()).collect(),
    };
    listed.iter().map(device).collect()
}

pub fn health(group: Blueprint, details: &Details) -> HealthReport {
    let of_type = |of| details.held.values().filter(move |object| object.id.of == of);
    let live = of_type(PROXY_GROUP).next();
    let of_group = || match live {
        None => Some(Health::progressing("its ProxyGroup is missing")),
        Some(live) if group.form.group_type == GroupType::KubeApiServer => of_api_server(live),
        Some(live) => unmet(live, "ProxyGroupReady"),
    };
    let complaints =
        |ingress: &Object| details.operator.complaints.get(&ingress.id).map(Vec::as_slice).unwrap_or_default();
    // With no pods, nothing rolls out and no entry ever becomes ready.
    let has_replicas = live.is_some_and(|live| !has_no_replicas(live));
    let observed = &details.operator;
    let of_pods =
        observed.pod_set.as_ref().filter(|_| has_replicas).and_then(|pods| rollout::health(group, &details.held, pods));
    let of_entries = || {
        let namespace = observed.namespace().unwrap_or(&group.form.namespace);
        entries::unresolved(group, namespace, observed.egress_reports.iter())
            .or_else(|| entries::unreachable(group, &observed.backends))
            .or_else(|| of_type(SERVICE).find_map(of_service))
            .or_else(|| of_type(INGRESS).find_map(|ingress| of_ingress(ingress, complaints(ingress))))
    };
    // While a pod cannot start, the operator says only that the group is being created.
    let of_group_and_pods = [of_group(), of_pods].into_iter().flatten().min_by_key(|waiting| !waiting.is_unhealthy());
    let waiting = of_type(PROXY_CLASS)
        .find_map(of_class)
        .or(of_group_and_pods)
        .or_else(|| has_replicas.then(of_entries).flatten());

    let mut notes: Vec<_> = devices(group, &details.held).iter().map(Device::to_string).collect();
    notes.extend(group.egress_notes());
    notes.extend(of_type(SERVICE).filter_map(tcp_note));
    notes.extend(
        of_type(INGRESS).filter_map(|ingress| Some(format!("svc:{}: {}", offered_name(ingress)?, url(ingress)?))),
    );
    notes.extend(observed.other_users().map(|users| format!("also used by {users}")));
    let api_server = live.and_then(|live| live["status"]["url"].as_str()).filter(|url| !url.is_empty());
    notes.extend(api_server.map(|url| format!("to set up kubectl: tailscale configure kubeconfig {url}")));
    HealthReport { waiting, notes, warnings: Vec::new() }
}

fn tcp_note(service: &Object) -> Option<String> {
    let address = service.typed::<Service>().ok()?.status?.load_balancer?.ingress?.into_iter().next()?;
    let (hostname, ip) = (address.hostname.unwrap_or_default(), address.ip.unwrap_or_default());
    Some(format!("svc:{}: {hostname} {ip}", offered_name(service)?))
}
