//! Makes a cluster's client, from a kubeconfig context or from its cloud.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use kube::config::{Config, KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::cloud;
use crate::api::{Api, ApiError, Memo, causes};
use crate::model::cluster::KubeSource;
use crate::model::{Cloud, Cluster};
use crate::text::suggest;

const RENEW_BEFORE: Duration = Duration::from_secs(60);

/// A client with its credential built in. Renewing the credential makes a new one.
pub struct Connection {
    pub client: kube::Client,
    pub server: String,
    pub url: String,
    /// Where the address and the credential came from, for messages.
    pub source: String,
    pub login_advice: String,
    renew_at: Option<SystemTime>,
}

pub struct Login {
    pub config: Config,
    pub expires: Option<SystemTime>,
    pub source: String,
    /// What to do when the server refuses it.
    pub advice: String,
}

impl Connection {
    pub fn is_fresh(&self) -> bool {
        self.renew_at.is_none_or(|at| SystemTime::now() < at)
    }
}

pub async fn connect(api: &Api, cluster: &Cluster) -> Result<Connection, ApiError> {
    let Login { mut config, expires, source, advice } =
        match (cluster.kube.as_ref().map(|access| &access.source), &cluster.cloud) {
            (Some(KubeSource::Context { context, kubeconfig }), _) => {
                from_context(api, context, kubeconfig.as_deref()).await?
            }
            (Some(KubeSource::Cloud), Some(Cloud::Eks(eks))) => cloud::eks(api, eks).await?,
            (Some(KubeSource::Cloud), Some(Cloud::Aks(aks))) => cloud::aks(api, aks).await?,
            _ => {
                return Err(ApiError::fatal(
                    "there is no way to its Kubernetes API; give the cluster `kube: {context: NAME}`",
                ));
            }
        };
    config.default_retry = false;
    let server = config
        .cluster_url
        .authority()
        .and_then(|authority| authority.as_str().rsplit('@').next())
        .unwrap_or_default()
        .to_owned();
    let url = without_login(&config.cluster_url.to_string());
    api.clock.note_endpoint(&url);
    let client = kube::Client::try_from(config)
        .map_err(|error| ApiError::fatal(format!("cannot use {source}: {}", causes(&error))))?;
    // A short-lived credential is used for half its life, rather than renewed for every request.
    let renew_at =
        expires.map(|end| end - RENEW_BEFORE.min(end.duration_since(SystemTime::now()).unwrap_or_default() / 2));
    Ok(Connection { client, server, url, source, login_advice: advice, renew_at })
}

/// A server's address in one spelling, and with no user or password.
fn without_login(server: &str) -> String {
    let Ok(url) = url::Url::parse(server) else { return String::new() };
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

/// Where a context leads, with no login and no request.
pub async fn url_of(api: &Api, context: &str, file: Option<&Path>) -> Option<String> {
    let all = api.kube.kubeconfigs.read(file).await.ok()?;
    let name = &all.contexts.iter().find(|named| named.name == context)?.context.as_ref()?.cluster;
    let cluster = all.clusters.iter().find(|named| named.name == *name)?.cluster.as_ref()?;
    cluster.server.as_deref().map(without_login)
}

/// The settings of one context, with `HTTPS_PROXY` and `NO_PROXY` taken into account.
pub async fn config_of(kubeconfig: Kubeconfig, context: &str, source: &str) -> Result<Config, ApiError> {
    let options = KubeConfigOptions { context: Some(context.to_owned()), ..KubeConfigOptions::default() };
    Config::from_custom_kubeconfig(kubeconfig, &options)
        .await
        .map_err(|error| ApiError::fatal(format!("cannot use {source}: {}", causes(&error))))
}

async fn from_context(api: &Api, context: &str, file: Option<&Path>) -> Result<Login, ApiError> {
    let all = api.kube.kubeconfigs.read(file).await?;
    let Some(named) = all.contexts.iter().find(|named| named.name == context) else {
        let known = suggest(context, all.contexts.iter().map(|named| named.name.as_str()));
        return Err(ApiError::fatal(format!(
            "the kubeconfig has no context `{context}` ({known}); check the cluster's `kube.context`, and KUBECONFIG"
        )));
    };
    // A fleet's kubeconfig is large, and loading a context consumes it, so only these parts are copied.
    let own = named.context.clone().unwrap_or_default();
    let kubeconfig = Kubeconfig {
        contexts: vec![named.clone()],
        clusters: all.clusters.iter().filter(|cluster| cluster.name == own.cluster).cloned().collect(),
        auth_infos: all.auth_infos.iter().filter(|user| Some(&user.name) == own.user.as_ref()).cloned().collect(),
        ..Kubeconfig::default()
    };
    let source = format!("the kubeconfig context {context}");
    let mut config = config_of(kubeconfig, context, &source).await?;
    let user = &mut config.auth_info;
    if let Some(provider) = user.auth_provider.as_ref().filter(|provider| provider.name != "oidc") {
        return Err(ApiError::fatal(format!(
            "{source} uses the auth provider `{}`, which Kubernetes has retired; switch it to an exec plugin",
            provider.name
        )));
    }
    let expires = match user.exec.take().filter(|_| user.token.is_none() && user.token_file.is_none()) {
        Some(plugin) => api.kube.plugins.log_in(&plugin, context, user).await?,
        None => None,
    };
    Ok(Login {
        config,
        expires,
        advice: format!("it does not accept the credentials of {source}, so renew or replace them"),
        source,
    })
}

/// By `kube.kubeconfig`; `None` is KUBECONFIG, or else ~/.kube/config.
#[derive(Default)]
pub struct Kubeconfigs(Memo<Option<PathBuf>, Arc<Kubeconfig>>);

impl Kubeconfigs {
    async fn read(&self, file: Option<&Path>) -> Result<Arc<Kubeconfig>, ApiError> {
        self.0.get(file.map(Path::to_owned), || async { merge(file).map(Arc::new) }).await
    }
}

fn merge(file: Option<&Path>) -> Result<Kubeconfig, ApiError> {
    let paths: Vec<_> = match (file, std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty())) {
        (Some(file), _) => vec![file.to_owned()],
        (None, Some(list)) => std::env::split_paths(&list).collect(),
        (None, None) => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    // Like kubectl, this passes over listed files that do not exist.
    if !paths.iter().any(|path| path.exists()) {
        let tried: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        return Err(ApiError::fatal(format!(
            "found no kubeconfig (tried: {}); set KUBECONFIG or the cluster's `kube.kubeconfig`, or use `kube: cloud`",
            tried.join(", ")
        )));
    }
    paths.iter().filter(|path| path.exists()).try_fold(Kubeconfig::default(), |merged, path| {
        Kubeconfig::read_from(path).and_then(|next| merged.merge(next)).map_err(|error| {
            // The parser quotes the lines around a fault, and they may hold a credential.
            let cause = if matches!(error, KubeconfigError::Parse(_)) {
                "it is malformed; `kubectl config view` says where".to_owned()
            } else {
                causes(&error)
            };
            ApiError::fatal(format!("cannot read the kubeconfig {}: {cause}", path.display()))
        })
    })
}
