//! What a set expects a cluster to have: the controller, its namespace, and what its entry names.

use k8s_openapi::api::core::v1::{ConfigMap, Secret};

use super::objects::RUNNER_SET;
use crate::api::kube::Object;
use crate::api::kube::object::{CONFIG_MAP, SECRET};
use crate::kind::Prerequisite;
use crate::manifest::Node;

pub fn of(entry: &Node) -> Vec<Prerequisite> {
    let text = |path: &[&str]| entry.at_path(path)?.text().map(str::to_owned);
    let mut needed = vec![Prerequisite::ControllerOf(RUNNER_SET)];
    let Some(namespace) = text(&["namespace"]) else { return needed };
    let secret = |name: &str| Object::from_typed(SECRET.id(&namespace, name), &Secret::default());
    if let Some(name) = text(&["githubConfigSecret"]) {
        needed.push(Prerequisite::Object(secret(&name).with_secret("github_token", "ghp_sandbox")));
    }
    for scheme in ["http", "https"] {
        if let Some(name) = text(&["proxy", scheme, "credentialSecretRef"]) {
            let login = secret(&name).with_secret("username", "sandbox").with_secret("password", "sandbox-password");
            needed.push(Prerequisite::Object(login));
        }
    }
    let certificate = |key| text(&["githubServerTLS", "certificateFrom", "configMapKeyRef", key]);
    if let Some((name, key)) = certificate("name").zip(certificate("key")) {
        let data = Some([(key, "a certificate".to_owned())].into());
        let object = Object::from_typed(CONFIG_MAP.id(&namespace, &name), &ConfigMap { data, ..ConfigMap::default() });
        needed.push(Prerequisite::Object(object));
    }
    needed.push(Prerequisite::namespace(&namespace));
    needed
}
