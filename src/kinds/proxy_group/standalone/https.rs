//! HTTPS entries without the operator. Pod 0 gets each certificate into a Secret, and the others read it.
//!
//! An entry takes up to three writes: the pods log in, which gives the tailnet's name; they get the
//! entry's serve config and Secret; and once that holds the certificate, they advertise the entry.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::certificate::{check_namespace_is_private, domain, domains, is_certificate, is_issued, listing_warning};
use super::ingress::service_name;
use super::replica::{self, Replica};
use crate::api::kube::object::{SECRET, STATEFUL_SET};
use crate::api::kube::{Object, Objects};
use crate::kinds::proxy_group::anchor::GROUP_LABEL;
use crate::kinds::proxy_group::backend::{BackendService, Backends, speaks_tls, split_scheme};
use crate::kinds::proxy_group::observe::Details;
use crate::kinds::proxy_group::settings::{Blueprint, Certificates, Settings};
use crate::kinds::proxy_group::work::Work;
use crate::model::{Difference, Health};

pub const PORT: u16 = 443;
pub const SHARE_VARIABLE: &str = "TS_EXPERIMENTAL_CERT_SHARE";
/// Long enough for a second attempt, which comes after a minute. The third comes after ten more.
const PATIENCE: Duration = Duration::from_secs(600);
/// A pod does not take `no-https` back, so there must be time for a certificate all the same.
const PATIENCE_WITHOUT_HTTPS: Duration = Duration::from_secs(120);

/// Each entry's part of the serve config, by the name of its Service.
pub fn served(group: Blueprint) -> Vec<(String, Value)> {
    let serve = |(entry, backend): (&String, &String)| {
        let scheme = if speaks_tls(backend) { "https+insecure" } else { "http" };
        let (_, address) = split_scheme(backend);
        let site = format!("{}:{PORT}", domain(group, entry)?);
        let config = json!({
            "TCP": {PORT.to_string(): {"HTTPS": true}},
            "Web": {site: {"Handlers": {"/": {"Proxy": format!("{scheme}://{address}")}}}},
        });
        Some((service_name(entry), config))
    };
    group.settings.https.iter().filter_map(serve).collect()
}

/// The entries' backends, with `https://` before each whose port is named `https`. The applied settings record
/// that, so a backend keeps its TLS while it is missing or cannot be read.
pub fn with_tls_stated(wanted: Blueprint, applied: &Settings, backends: &Backends) -> BTreeMap<String, String> {
    let mut entries = wanted.settings.https.clone();
    for (entry, backend) in &mut entries {
        let Some(service) = BackendService::parse(backend, &wanted.form.namespace) else { continue };
        let stated = format!("https://{backend}");
        let is_named_for_tls = service.is_named_for_tls(backends).unwrap_or(applied.https.get(entry) == Some(&stated));
        if is_named_for_tls && service.stated_tls.is_none() && !speaks_tls(backend) {
            *backend = stated;
        }
    }
    entries
}

/// How far the entries can go now. Each advance restarts the pods, so it waits until the last
/// write is recorded, and cuts no login short.
pub fn progress(wanted: Blueprint, details: &Details) -> Certificates {
    let applied = details.group.as_ref().and_then(|group| group.applied.as_ref());
    let declared = applied.map(|applied| Settings { certificates: Certificates::default(), ..applied.clone() });
    let replicas = replica::all(wanted, &details.held);
    let is_at_rest =
        declared.as_ref() == Some(wanted.settings) && replicas.iter().all(|replica| replica.device_id.is_some());

    let tailnet = match &details.home.tailnet {
        Some(tailnet) if is_at_rest || !began_without_name(wanted, applied, &details.held) => tailnet,
        _ => return Certificates::default(),
    };
    let has_certificate = |entry: &&String| is_issued(&wanted.id(SECRET, &format!("{entry}.{tailnet}")), &details.held);
    let issued: BTreeSet<_> = wanted.settings.https.keys().filter(has_certificate).cloned().collect();
    let mut in_use = issued.clone();
    in_use.retain(|entry| replicas.iter().any(|replica| replica.advertises(entry)));

    let is_recorded = applied
        .map(|applied| &applied.certificates)
        .is_some_and(|recorded| recorded.tailnet.as_ref() == Some(tailnet) && in_use.is_subset(&recorded.advertised));
    // Certificates that come during a rollout share the next one.
    let may_advertise_more = is_at_rest && is_recorded && !details.standalone.pod_set.has_outdated_pods();
    Certificates { tailnet: Some(tailnet.clone()), advertised: if may_advertise_more { issued } else { in_use } }
}

/// Whether the pods were started with HTTPS entries before the tailnet's name was known.
fn began_without_name(group: Blueprint, applied: Option<&Settings>, held: &Objects) -> bool {
    applied.is_none_or(|applied| !applied.https.is_empty() && applied.certificates.tailnet.is_none())
        && held.contains_key(&group.id(STATEFUL_SET, group.name))
        && !held.keys().any(is_certificate)
}

/// A run can stop after it has withdrawn an entry and before it has recorded that. If the certificate
/// is back by the next run, the withdrawal would look like drift, so it is taken as recorded.
pub fn less_withdrawn(applied: &Settings, wanted: Blueprint, held: &Objects) -> Settings {
    let replicas = replica::all(wanted, held);
    let mut applied = applied.clone();
    for entry in &wanted.settings.certificates.advertised {
        if replicas.iter().any(|replica| replica.has_config() && !replica.advertises(entry)) {
            applied.certificates.advertised.remove(entry);
        }
    }
    applied
}

/// Makes the Secrets, and shows the progress that no edit of the manifest explains.
pub fn plan(wanted: Blueprint, earlier: Option<Blueprint>, secrets: Vec<Object>, work: &mut Work) -> Result<()> {
    if earlier.is_none_or(|earlier| earlier.settings.https.is_empty()) {
        work.warnings.extend(listing_warning(wanted));
    }
    for secret in secrets {
        if let Some(other) = work.details.foreign.get(&secret.id).and_then(|foreign| foreign.label(GROUP_LABEL)) {
            bail!(
                "{} holds the certificate of group {other}, and two groups cannot share it; remove the entry there and apply first, or use another namespace",
                secret.id
            );
        }
        work.apply(secret)?;
    }
    check_namespace_is_private(wanted, work.details)?;
    let Some(earlier) = earlier else { return Ok(()) };
    for entry in wanted.settings.https.keys().filter(|entry| earlier.settings.https.contains_key(*entry)) {
        let (before, after) = (stage(earlier, entry), stage(wanted, entry));
        if before != after {
            let path = format!("{}.certificate", service_name(entry));
            work.diff.push(Difference { path, ..Difference::new([], before, after) }.routine());
        }
    }
    Ok(())
}

fn stage(group: Blueprint, entry: &str) -> Option<String> {
    let word = if group.settings.certificates.advertised.contains(entry) { "served" } else { "requested" };
    domain(group, entry).map(|domain| format!("{word} for {domain}"))
}

/// For a group whose pods all run. With none, there is nobody to get a certificate.
pub fn waiting(group: Blueprint, details: &Details) -> Option<Health> {
    if group.settings.replicas() == 0 {
        return None;
    }
    let (held, pod) = (&details.held, replica::pod_name(group.name, 0));
    if let Some(domain) = domains(group).iter().find(|domain| details.standalone.expired.contains(domain)) {
        let reason = format!(
            "the certificate for {domain} has expired; see the log of pod {pod}, which renews it. Deleting the pod makes it try again"
        );
        return Some(Health::unhealthy(reason, PATIENCE));
    }
    let lacks_certificate = |domain: &String| !is_issued(&group.id(SECRET, domain), held);
    let Some(domain) = domains(group).into_iter().find(lacks_certificate) else {
        let entry =
            group.settings.https.keys().find(|entry| !group.settings.certificates.advertised.contains(*entry))?;
        return Some(Health::progressing(format!("{} is not advertised until an apply finishes", service_name(entry))));
    };
    let (advice, patience) = if Replica::read(group, 0, held).lacks_https {
        ("turn on HTTPS certificates for the tailnet", PATIENCE_WITHOUT_HTTPS)
    } else {
        ("see its log, and check that the tailnet policy's `autoApprovers.services` has the Service", PATIENCE)
    };
    let reason = format!("pod {pod} has no certificate for {domain}; {advice}. Deleting the pod makes it try again");
    Some(Health::unhealthy(reason, patience))
}

/// The URL of each entry that is served.
pub fn notes(group: Blueprint) -> Vec<String> {
    let note = |entry: &String| Some(format!("{}: open https://{}", service_name(entry), domain(group, entry)?));
    group.settings.certificates.advertised.iter().filter_map(note).collect()
}
