//! The Secrets in which pod 0 keeps the certificates of a group's HTTPS entries, and the other pods read them.

use std::time::SystemTime;

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Secret;
use x509_cert::Certificate;

use crate::api::ApiError;
use crate::api::kube::object::{SECRET, items};
use crate::api::kube::{Id, KubeClient, Object, Objects, Which};
use crate::kinds::kubernetes::is_applied_by;
use crate::kinds::proxy_group::anchor::GROUP_LABEL;
use crate::kinds::proxy_group::observe::Details;
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::spec::Mode;
use crate::text::list_some;

/// In operator mode, the certificates are the operator's business.
pub fn has_certificates(group: Blueprint) -> bool {
    group.form.mode == Mode::Standalone && !group.settings.https.is_empty()
}

pub fn listing_warning(group: Blueprint) -> Option<String> {
    has_certificates(group).then(|| {
        format!(
            "to see renewed certificates, the pods get the right to list, and so to read, every Secret of namespace {}",
            group.form.namespace
        )
    })
}

/// The entry's DNS name, which is also the name of its Secret.
pub fn domain(group: Blueprint, entry: &str) -> Option<String> {
    group.settings.certificates.tailnet.as_ref().map(|tailnet| format!("{entry}.{tailnet}"))
}

pub fn domains(group: Blueprint) -> Vec<String> {
    group.settings.https.keys().filter_map(|entry| domain(group, entry)).collect()
}

/// No other Secret of a group has a dot in its name.
pub fn is_certificate(id: &Id) -> bool {
    id.of == SECRET && id.name.contains('.')
}

/// The Secrets that the group still has for entries that it no longer has.
pub fn unwanted<'a>(group: Blueprint, held: &'a Objects) -> Vec<&'a Id> {
    let wanted = domains(group);
    held.keys().filter(|id| is_certificate(id) && !wanted.contains(&id.name)).collect()
}

/// They have no data, so that no apply can touch a certificate. That rules out the type
/// `kubernetes.io/tls`, which demands both keys. The pods look for renewals by these labels.
pub fn secrets(group: Blueprint) -> Vec<Object> {
    let secret = |domain: String| {
        group
            .object(group.id(SECRET, &domain), &Secret::default())
            .with_label("tailscale.com/managed", "true")
            .with_label("tailscale.com/secret-type", "certs")
            .with_label("tailscale.com/proxy-group", group.name)
    };
    domains(group).into_iter().map(secret).collect()
}

pub fn is_issued(secret: &Id, held: &Objects) -> bool {
    let has = |key| held.get(secret).and_then(|secret| secret.secret(key)).is_some_and(|value| !value.is_empty());
    has("tls.crt") && has("tls.key")
}

/// The domains whose certificates have expired.
pub fn expired(held: &Objects, now: SystemTime) -> Vec<String> {
    let secrets = held.values().filter(|object| is_certificate(&object.id));
    secrets.filter(|secret| expiry(secret).is_some_and(|end| end < now)).map(|secret| secret.id.name.clone()).collect()
}

/// The site's own certificate comes first in the chain.
fn expiry(secret: &Object) -> Option<SystemTime> {
    let pem = secret.secret("tls.crt").filter(|pem| !pem.trim().is_empty())?;
    let chain = Certificate::load_pem_chain(pem.as_bytes()).ok()?;
    Some(chain.first()?.tbs_certificate.validity.not_after.to_system_time())
}

/// Reads the namespace's other Secrets. Those that have the names of the group's certificates go into `details.foreign`.
pub async fn read_other_secrets(
    kube: KubeClient<'_>,
    wanted: Blueprint<'_>,
    details: &mut Details,
) -> Result<(), ApiError> {
    let certificates = domains(wanted);
    let pull_secrets = items(&wanted.settings.pod()["imagePullSecrets"]);
    for secret in kube.list(SECRET, &wanted.form.namespace, Which::All).await? {
        if details.held.contains_key(&secret.id) {
            continue;
        }
        let is_of_a_group = secret.label(GROUP_LABEL).is_some() && is_applied_by(wanted.stack, &secret);
        if !is_of_a_group && !pull_secrets.iter().any(|named| named["name"] == *secret.id.name) {
            details.standalone.exposed_secrets.push(secret.id.name.clone());
        }
        if certificates.contains(&secret.id.name) {
            details.foreign.insert(secret.id.clone(), secret);
        }
    }
    Ok(())
}

/// Refuses to give pods that face the tailnet the Secrets of others, such as the operator's OAuth client.
pub fn check_namespace_is_private(wanted: Blueprint, details: &Details) -> Result<()> {
    let exposed = &details.standalone.exposed_secrets;
    ensure!(
        exposed.is_empty(),
        "the pods of a standalone group with `https` may read every Secret of their namespace, and {} holds Secrets of others ({}); give the group a namespace of its own, as with `namespace: {}-proxies`",
        wanted.form.namespace,
        list_some(exposed),
        wanted.name
    );
    Ok(())
}

#[cfg(all(test, feature = "sandbox"))]
mod tests {
    use super::*;

    fn ending_in(year: i32) -> String {
        let mut params = rcgen::CertificateParams::default();
        params.not_after = rcgen::date_time_ymd(year, 1, 1);
        params.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem()
    }

    #[test]
    fn only_the_first_certificate_of_a_chain_can_have_expired() {
        let (past, future) = (ending_in(2020), ending_in(2999));
        for (chain, has_expired) in [
            (format!("{past}{future}"), true),
            (format!("{future}{past}"), false),
            ("\n".to_owned(), false),
            ("no certificate".to_owned(), false),
        ] {
            let secret = Object::new(SECRET.id("edge", "web.ts.net"), serde_json::json!({}));
            let held = [(secret.id.clone(), secret.with_secret("tls.crt", &chain))].into();
            assert_eq!(!expired(&held, SystemTime::now()).is_empty(), has_expired, "{chain}");
        }
    }
}
