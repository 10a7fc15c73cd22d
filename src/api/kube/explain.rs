//! Turns a failed Kubernetes request into its cause and the next step.

use serde_json::Value;

use super::Call;
use super::connect::Connection;
use super::object::{items, text};
use crate::api::{ApiError, Class, causes};
use crate::text::redact;

/// The code of a 404 that says nothing of an object: a proxy's, or one for a type that is not served.
pub const NO_SUCH_PATH: &str = "NoSuchPath";

pub fn unanswered(connection: &Connection, error: &kube::Error) -> ApiError {
    let (server, cause) = (&connection.server, causes(error));
    // Only the text tells, since kube does not export the TLS library's error type.
    if cause.contains("certificate") {
        return ApiError::fatal(format!(
            "cannot set up TLS with Kubernetes at {server}: {cause}; check the certificates of {}, or SSL_CERT_FILE",
            connection.source
        ));
    }
    ApiError::unanswered(format!(
        "Kubernetes at {server} did not answer: {cause}; check the network path, HTTPS_PROXY and NO_PROXY"
    ))
}

pub fn refusal(connection: &Connection, call: &Call, head: &http::response::Parts, body: &Value) -> ApiError {
    let status = head.status.as_u16();
    let says_nothing = status == 404 && (body["kind"] != "Status" || body["details"]["name"].is_null());
    let code = if says_nothing { NO_SUCH_PATH } else { text(&body["reason"]) };
    let said = said(call, status, body);
    let namespace = call.body.and_then(|(_, sent)| sent["metadata"]["namespace"].as_str());
    let advice = match status {
        _ if let Some(advice) = safeguards_advice(&said, namespace.unwrap_or_default()) => advice,
        401 => format!("; {}", connection.login_advice),
        403 if said.contains("at the cluster scope") => {
            "; grant that, or name the namespaces that you may read in the cluster's `kube.namespaces`".to_owned()
        }
        403 if is_about_rights(&said) => "; grant that to this login".to_owned(),
        404 if says_nothing => {
            format!("; check that {} is the cluster's API server, and that it serves {}", connection.server, call.path)
        }
        429 => "; try again later, or lower --parallelism".to_owned(),
        500.. => "; try again later".to_owned(),
        _ => String::new(),
    };
    let name = if code.is_empty() || says_nothing { format!("HTTP {status}") } else { code.to_owned() };
    let detail =
        if said.is_empty() || said == name { String::new() } else { format!(": {}", said.trim_end_matches('.')) };
    let retry_after = head.headers.get("retry-after").and_then(|value| value.to_str().ok());
    let mut error = ApiError::from_reply(status, code, format!("Kubernetes says {name}{detail}{advice}"), retry_after);
    if status == 401 {
        error.class = Class::Expired;
    }
    if says_nothing {
        error.status = None;
    }
    error
}

/// What to add to a refusal by AKS's Deployment Safeguards, which no label of the namespace lifts.
pub fn safeguards_advice(message: &str, namespace: &str) -> Option<String> {
    let is_theirs = ["[azurepolicy-", "'aks-managed-"].iter().any(|policy| message.contains(policy));
    is_theirs.then(|| {
        format!("; if that is AKS's Deployment Safeguards, exempt the namespace with `az aks safeguards update --excluded-ns {namespace}`")
    })
}

fn is_about_rights(message: &str) -> bool {
    // The second is for a Role that gives more than its writer has.
    message.contains("is forbidden: User ") || message.contains("is attempting to grant RBAC permissions")
}

/// Validation and admission messages echo what was sent, in any encoding, so a Secret's are left out.
fn said(call: &Call, status: u16, body: &Value) -> String {
    let message = text(&body["message"]);
    let Some((_, sent)) = call.body else { return redact::scrub(message).into_owned() };
    if sent["kind"] != "Secret" || matches!(status, 401 | 404 | 429) || is_about_rights(message) {
        return redact::scrub_values(message, sent);
    }
    let fields: Vec<_> = items(&body["details"]["causes"]).iter().filter_map(|cause| cause["field"].as_str()).collect();
    let webhook = message.strip_prefix("admission webhook \"").and_then(|rest| rest.split('"').next());
    let by = webhook.map(|name| format!(" by the admission webhook {name}")).unwrap_or_default();
    let over = if fields.is_empty() { String::new() } else { format!(" over {}", fields.join(", ")) };
    format!("the Secret was refused{by}{over} (the server's message may quote it, and is not shown)")
}
