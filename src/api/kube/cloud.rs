//! `kube: cloud`: the API server's address and a token from EKS or AKS, with no helper program.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use azure_core::http::Method;
use azure_mgmt_containerservice::models::CredentialResults;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig, NamedCluster, NamedContext};
use url::Url;

use super::connect::{Login, config_of};
use crate::api::aws::domain_of;
use crate::api::retry::Repeat;
use crate::api::{Api, ApiError, azure};
use crate::model::{Aks, Eks};

/// EKS accepts a token for 15 minutes, whatever its signature says.
const EKS_TOKEN_LIFE: Duration = Duration::from_secs(14 * 60);
/// The Entra application that stands for the API servers of AKS.
const AKS_SERVER_ID: &str = "6dae42f8-4368-4678-94ff-3960e28e3630";

pub async fn eks(api: &Api, eks: &Eks) -> Result<Login, ApiError> {
    let Eks { name, region, .. } = eks;
    let described = api.aws.cluster(eks).await?;
    let described = described.ok_or_else(|| ApiError::fatal(format!("EKS has no cluster {name} in {region} for these credentials; check the cluster's `eks`, or mark it `retired`")))?;
    if described.endpoint.is_none() {
        return Err(ApiError::fatal(format!(
            "EKS reports {name} as {}, with no endpoint; wait until it is ACTIVE",
            described.status
        )));
    }
    let cluster = Cluster {
        server: described.endpoint.clone(),
        certificate_authority_data: described.certificate_authority.clone(),
        ..Cluster::default()
    };
    let kubeconfig = Kubeconfig {
        clusters: vec![NamedCluster { name: name.clone(), cluster: Some(cluster), ..NamedCluster::default() }],
        contexts: vec![NamedContext {
            name: name.clone(),
            context: Some(Context { cluster: name.clone(), ..Context::default() }),
            ..NamedContext::default()
        }],
        ..Kubeconfig::default()
    };
    let source = format!("the endpoint that EKS gives for {name}");
    let mut config = config_of(kubeconfig, name, &source).await?;

    let identity = &api.aws.client(&eks.access, region).await?.identity;
    let credentials = identity.credentials().await?;
    let now = SystemTime::now();
    let expires = credentials.expiry().into_iter().chain([now + EKS_TOKEN_LIFE]).min();
    let token = eks_token(credentials, region, described.local_id.as_ref().unwrap_or(name), now)
        .map_err(|error| ApiError::fatal(format!("cannot sign a token for {name}: {error}")))?;
    config.auth_info.token = Some(token.into());
    Ok(Login { config, expires, source, advice: format!("give {} an EKS access entry on {name}", identity.label()) })
}

/// A presigned GetCallerIdentity, which the cluster sends to STS to learn who we are.
fn eks_token(credentials: Credentials, region: &str, cluster: &str, now: SystemTime) -> anyhow::Result<String> {
    let domain = domain_of(region);
    let mut url = Url::parse(&format!("https://sts.{region}.{domain}/?Action=GetCallerIdentity&Version=2011-06-15"))?;
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(Duration::from_secs(60));
    let identity = credentials.into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("sts")
        .time(now)
        .settings(settings)
        .build()?
        .into();
    let request =
        SignableRequest::new("GET", url.as_str(), [("x-k8s-aws-id", cluster)].into_iter(), SignableBody::Bytes(&[]))?;
    let (_, signed) = sign(request, &parameters)?.into_parts().0.into_parts();
    url.query_pairs_mut().extend_pairs(signed);
    Ok(format!("k8s-aws-v1.{}", URL_SAFE_NO_PAD.encode(url.as_str())))
}

pub async fn aks(api: &Api, aks: &Aks) -> Result<Login, ApiError> {
    let url = api.azure.url(aks, &["listClusterUserCredential"])?;
    let call = azure::Call { method: Method::Post, repeat: Repeat::Read, ..azure::Call::get(&url) };
    let reply = api.azure.arm.send(&aks.subscription, call).await.map_err(|error| {
        let advice =
            if error.is(403) { "; `kube: cloud` needs the Azure Kubernetes Service Cluster User Role" } else { "" };
        // This 404 is about the cluster, and must not pass for one about an object in it.
        ApiError::fatal(format!("cannot get the user credentials of {}: {error}{advice}", aks.name))
    })?;
    let kubeconfig = serde_json::from_value::<CredentialResults>(reply.body).ok().and_then(|results| {
        let bytes = STANDARD.decode(results.kubeconfigs.into_iter().next()?.value?).ok()?;
        Kubeconfig::from_yaml(str::from_utf8(&bytes).ok()?).ok()
    });
    let context = kubeconfig.as_ref().and_then(|kubeconfig| Some(kubeconfig.contexts.first()?.name.clone()));
    let (kubeconfig, context) =
        kubeconfig.zip(context).ok_or_else(|| azure::incomplete("the cluster's user credentials"))?;
    let source = format!("the kubeconfig that AKS gives for {}", aks.name);
    let mut config = config_of(kubeconfig, &context, &source).await?;

    let mut expires = None;
    if let Some(server) = entra_server(&config.auth_info) {
        let token = api.azure.arm.token(&format!("{server}/.default")).await?;
        expires = Some(SystemTime::from(token.expires_on));
        config.auth_info = AuthInfo { token: Some(token.token.secret().into()), ..AuthInfo::default() };
    }
    Ok(Login {
        config,
        expires,
        source,
        advice: format!("check that the Azure credentials belong to the tenant of {}", aks.name),
    })
}

/// The application to ask Entra for, where the kubeconfig leaves the login to kubelogin.
fn entra_server(user: &AuthInfo) -> Option<String> {
    let named = match (&user.exec, &user.auth_provider) {
        (Some(plugin), _) => plugin.args.iter().flatten().skip_while(|argument| *argument != "--server-id").nth(1),
        (None, Some(provider)) => provider.config.get("apiserver-id"),
        (None, None) => return None,
    };
    Some(named.map_or(AKS_SERVER_ID, String::as_str).to_owned())
}
