//! What a client needs to find the sandbox: addresses, files and variables.

use std::path::Path;

use anyhow::Result;
use base64::prelude::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::{State, aws, azure, kube, tailscale};
use crate::file::{self, Mode};

/// The origin of each stand-in.
#[derive(Clone, Debug)]
pub struct Endpoints {
    /// EKS, STS and SSO.
    pub aws: String,
    /// Entra, and GitHub's OIDC tokens at `/github/token`.
    pub entra: String,
    pub arm: String,
    pub tailscale: String,
    pub(crate) kube: String,
    /// The authority behind every HTTPS origin, in PEM.
    pub ca: String,
}

impl Endpoints {
    /// The API server address of a key in [`State::kube`].
    pub(crate) fn kube_server(&self, cluster: &str) -> String {
        format!("{}/{}", self.kube, utf8_percent_encode(cluster, NON_ALPHANUMERIC))
    }

    pub(crate) fn ca_base64(&self) -> String {
        BASE64_STANDARD.encode(&self.ca)
    }
}

pub(super) fn write_files(folder: &Path, endpoints: &Endpoints, state: &State) -> Result<()> {
    let (mut clusters, mut contexts) = (Vec::new(), Vec::new());
    for (context, cluster) in &state.contexts {
        clusters.push(json!({"name": context, "cluster": {
            "server": endpoints.kube_server(cluster),
            "certificate-authority": folder.join("ca.pem"),
        }}));
        contexts.push(json!({"name": context, "context": {"cluster": context, "user": "admin"}}));
    }
    let kubeconfig = json!({
        "apiVersion": "v1", "kind": "Config", "clusters": clusters, "contexts": contexts,
        "users": [{"name": "admin", "user": {"token": kube::ADMIN_TOKEN}}],
    });

    let (mut config, mut credentials) = (String::new(), String::new());
    for (profile, key) in &state.aws.profiles {
        config += &format!("[profile {profile}]\n");
        credentials +=
            &format!("[{profile}]\naws_access_key_id = {key}\naws_secret_access_key = {}\n", aws::SECRET_KEY);
    }

    let write = |name: &str, text: &str| file::write(&folder.join(name), text.as_bytes(), Mode::Private);
    write("ca.pem", &endpoints.ca)?;
    write("kubeconfig", &serde_yaml::to_string(&kubeconfig)?)?;
    write("aws-config", &config)?;
    write("aws-credentials", &credentials)
}

pub(super) fn variables(folder: &Path, endpoints: &Endpoints, state: &State) -> Vec<(String, String)> {
    let file = |name: &str| folder.join(name).display().to_string();
    let access_key = state.aws.profiles.get("default").map_or(aws::ACCESS_KEY, String::as_str);
    [
        ("AWS_ACCESS_KEY_ID", access_key),
        ("AWS_SECRET_ACCESS_KEY", aws::SECRET_KEY),
        ("AWS_CONFIG_FILE", &file("aws-config")),
        ("AWS_SHARED_CREDENTIALS_FILE", &file("aws-credentials")),
        ("AWS_ENDPOINT_URL", &endpoints.aws),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AZURE_TENANT_ID", azure::TENANT),
        ("AZURE_CLIENT_ID", azure::CLIENT_ID),
        ("AZURE_CLIENT_SECRET", azure::CLIENT_SECRET),
        ("AZURE_AUTHORITY_HOST", &endpoints.entra),
        ("AZURE_RESOURCE_MANAGER_ENDPOINT", &endpoints.arm),
        ("TAILSCALE_API_KEY", tailscale::API_KEY),
        ("TAILSCALE_BASE_URL", &endpoints.tailscale),
        ("KUBECONFIG", &file("kubeconfig")),
        ("SSL_CERT_FILE", &file("ca.pem")),
        ("NO_PROXY", "127.0.0.1,localhost"),
    ]
    .map(|(name, value)| (name.to_owned(), value.to_owned()))
    .into()
}
