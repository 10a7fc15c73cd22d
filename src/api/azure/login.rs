//! Whom to log in to Azure as. Both the SDKs' and Terraform's variables are read.

use std::sync::Arc;
use std::time::Duration;

use azure_core::cloud::{CloudConfiguration, CustomConfiguration};
use azure_core::credentials::{AccessToken, TokenCredential};
use azure_core::error::ErrorKind;
use azure_core::http::{ClientMethodOptions, ClientOptions, ExponentialRetryOptions, RetryOptions};
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, ClientAssertion, ClientAssertionCredential,
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions, ManagedIdentityCredential,
    ManagedIdentityCredentialOptions, UserAssignedId,
};
use base64::prelude::*;
use serde_json::Value;

use super::cloud::Cloud;
use crate::api::{ApiError, causes, read_credential, setting};
use crate::clock::Clock;

const FIRST_RETRY: Duration = Duration::from_millis(500);

/// The settings of one application. Both families of variables may be set, for different ones.
struct Application {
    tenant: Option<String>,
    client: Option<String>,
    secret: Option<String>,
    assertion: Option<Assertion>,
    certificate: Option<String>,
}

impl Application {
    /// The `AZURE_` family if it holds a credential, else the `ARM_` one. Only an id that the family
    /// lacks comes from the other, so one application's secret is never sent for another.
    fn from_environment() -> Self {
        let family = |own: &str, other: &str, assertion| {
            let id = |name: &str| setting(&[&format!("{own}_{name}"), &format!("{other}_{name}")]);
            Self {
                tenant: id("TENANT_ID"),
                client: id("CLIENT_ID"),
                secret: setting(&[&format!("{own}_CLIENT_SECRET")]),
                assertion,
                certificate: setting(&[&format!("{own}_CLIENT_CERTIFICATE_PATH")]),
            }
        };
        let sdk = family("AZURE", "ARM", setting(&["AZURE_FEDERATED_TOKEN_FILE"]).map(Assertion::File));
        if sdk.secret.is_some() || sdk.assertion.is_some() {
            return sdk;
        }
        let file = setting(&["ARM_OIDC_TOKEN_FILE_PATH"]).map(Assertion::File);
        let terraform = family("ARM", "AZURE", file.or(setting(&["ARM_OIDC_TOKEN"]).map(Assertion::Given)));
        Self { certificate: terraform.certificate.or(sdk.certificate), ..terraform }
    }
}

/// A new token. The credential is made anew too, since its own cache would return a refused one.
pub async fn fetch_token(
    cloud: &Cloud,
    options: ClientOptions,
    http: &reqwest::Client,
    scope: &str,
    clock: &Clock,
) -> Result<AccessToken, ApiError> {
    // The default of eight retries outlasts the login's time limit, which would hide the cause.
    let initial_delay = clock.scaled(FIRST_RETRY).try_into().unwrap_or_default();
    let retry =
        RetryOptions::exponential(ExponentialRetryOptions { initial_delay, max_retries: 3, ..Default::default() });
    let (credential, advice) = credential(cloud, ClientOptions { retry, ..options }, http)?;
    let token = async { credential?.get_token(&[scope], None).await }.await;
    token.map_err(|error| {
        // The SDK wraps each failure in one that repeats it and adds a link.
        let error = error.downcast_ref::<azure_core::Error>().unwrap_or(&error);
        let advice = match error.kind() {
            ErrorKind::Connection | ErrorKind::Io => "check the network path to the login host, and SSL_CERT_FILE",
            ErrorKind::DataConversion => {
                "that is not a login's reply, so check AZURE_AUTHORITY_HOST and any proxy, or the version of `az`"
            }
            _ => advice,
        };
        ApiError::fatal(format!("cannot log in to Azure: {}; {advice}", causes(error).trim_end_matches('.')))
    })
}

/// Whom a token is for: a user's name, else an application's id. Entra does not promise that a token
/// can be read, so this is only for the record.
pub fn caller(token: &str) -> Option<String> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: Value = serde_json::from_slice(&claims).ok()?;
    let names = ["upn", "preferred_username", "unique_name", "appid", "azp", "oid"];
    names.iter().find_map(|name| claims[name].as_str()).map(str::to_owned)
}

type Attempt = (azure_core::Result<Arc<dyn TokenCredential>>, &'static str);

fn is_on(variable: &str) -> bool {
    setting(&[variable]).is_some_and(|value| value.eq_ignore_ascii_case("true") || value == "1")
}

fn attempt<C: TokenCredential + 'static>(credential: azure_core::Result<Arc<C>>, advice: &'static str) -> Attempt {
    (credential.map(|credential| credential as _), advice)
}

fn credential(cloud: &Cloud, mut client_options: ClientOptions, http: &reqwest::Client) -> Result<Attempt, ApiError> {
    let Application { tenant, client, secret, assertion, certificate } = Application::from_environment();
    let application = || {
        let missing = || {
            ApiError::fatal(
                "an Azure secret or token is set without its application; set AZURE_TENANT_ID and AZURE_CLIENT_ID too (or the ARM_ ones)",
            )
        };
        tenant.clone().zip(client.clone()).ok_or_else(missing)
    };
    let mut custom = CustomConfiguration::default();
    custom.authority_host.clone_from(&cloud.authority);
    client_options.cloud = Some(Arc::new(CloudConfiguration::Custom(custom)));

    if let Some(secret) = secret {
        let (tenant, client) = application()?;
        let options = ClientSecretCredentialOptions { client_options };
        let credential = ClientSecretCredential::new(&tenant, client, secret.into(), Some(options));
        return Ok(attempt(credential, "check the tenant, the client id and the client secret"));
    }
    let request = setting(&["ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL"])
        .zip(setting(&["ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"]));
    // GitHub sets its variables in any job that may ask for a token, also one that has logged `az` in.
    let request = request.filter(|_| application().is_ok() || is_on("ARM_USE_OIDC"));
    let assertion = assertion.or(request.map(|(url, token)| Assertion::GitHub { http: http.clone(), url, token }));
    if let Some(assertion) = assertion {
        let (tenant, client) = application()?;
        let options = ClientAssertionCredentialOptions { client_options };
        let credential = ClientAssertionCredential::new(tenant, client, assertion, Some(options));
        return Ok(attempt(credential, "check the tenant, the client id, and the application's federated credential"));
    }
    if certificate.is_some() {
        return Err(ApiError::fatal(
            "an Azure client certificate is set, which trueup cannot use; log `az` in with it and unset the variable, or use a federated token",
        ));
    }
    if is_on("ARM_USE_MSI") {
        let options =
            ManagedIdentityCredentialOptions { user_assigned_id: client.map(UserAssignedId::ClientId), client_options };
        return Ok(attempt(
            ManagedIdentityCredential::new(Some(options)),
            "check that this machine has a managed identity, or unset ARM_USE_MSI",
        ));
    }
    let credential =
        AzureCliCredential::new(Some(AzureCliCredentialOptions { tenant_id: tenant, ..Default::default() }));
    Ok(attempt(
        credential,
        "run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or AZURE_FEDERATED_TOKEN_FILE in place of the secret",
    ))
}

enum Assertion {
    File(String),
    Given(String),
    GitHub { http: reqwest::Client, url: String, token: String },
}

impl std::fmt::Debug for Assertion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Assertion")
    }
}

#[async_trait::async_trait]
impl ClientAssertion for Assertion {
    async fn secret(&self, _options: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        #[derive(serde::Deserialize)]
        struct Reply {
            value: String,
        }
        let assertion = match self {
            Assertion::File(path) => read_credential(path).map_err(|error| error.message),
            Assertion::Given(token) => Ok(token.clone()),
            Assertion::GitHub { http, url, token } => {
                let request = http.get(url).query(&[("audience", "api://AzureADTokenExchange")]).bearer_auth(token);
                let reply = async { request.send().await?.error_for_status()?.json::<Reply>().await }.await;
                reply.map(|reply| reply.value).map_err(|error| {
                    format!(
                        "GitHub gave no identity token ({}), so check that the job has `id-token: write`",
                        causes(&error.without_url())
                    )
                })
            }
        };
        assertion.map_err(|message| azure_core::Error::with_message(ErrorKind::Credential, message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tokens_caller_is_its_user_or_else_its_application() {
        let token = |claims: &str| format!("e30.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(claims));
        assert_eq!(caller(&token(r#"{"appid": "az", "upn": "ops@example.com"}"#)).unwrap(), "ops@example.com");
        assert_eq!(caller(&token(r#"{"appid": "1234", "oid": "5678"}"#)).unwrap(), "1234");
        assert_eq!(caller("opaque"), None);
    }
}
