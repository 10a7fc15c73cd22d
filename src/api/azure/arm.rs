//! Requests to Azure Resource Manager, through `azure_core`'s pipeline.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use azure_core::credentials::AccessToken;
use azure_core::http::headers::HeaderName;
use azure_core::http::{
    ClientOptions, Context, Method, Pipeline, PipelineSendOptions, Request, RetryOptions, Transport,
};
use azure_core::time::OffsetDateTime;
use serde_json::Value;
use url::Url;

use super::cloud::Cloud;
use super::login;
use crate::api::limiter::Limiters;
use crate::api::retry::{self, Repeat};
use crate::api::{ApiError, Class, Memo, causes, http_client, setting};
use crate::clock::{Clock, Server};

/// Stable, with eTags, and from before `nodeImageVersion` in a PUT came to mean a rollback.
const API_VERSION: &str = "2025-10-01";
const RENEW_BEFORE: Duration = Duration::from_secs(120);
const LOGIN_LIMIT: Duration = Duration::from_secs(24);

pub struct Arm {
    clock: Clock,
    limiters: Limiters,
    connection: OnceLock<Result<Connection, ApiError>>,
    tokens: Memo<String, AccessToken>,
    trail: Mutex<Trail>,
}

/// Where this run's requests went, and as whom.
#[derive(Default)]
pub(super) struct Trail {
    pub subscriptions: BTreeSet<String>,
    pub callers: BTreeSet<String>,
}

struct Connection {
    cloud: Cloud,
    http: reqwest::Client,
    pipeline: Pipeline,
}

pub struct Call<'a> {
    pub method: Method,
    pub url: &'a Url,
    pub repeat: Repeat,
    pub body: Option<&'a Value>,
    pub if_match: Option<&'a str>,
}

impl<'a> Call<'a> {
    pub fn get(url: &'a Url) -> Self {
        Self { method: Method::Get, url, repeat: Repeat::Read, body: None, if_match: None }
    }
}

pub struct Reply {
    pub status: u16,
    pub body: Value,
    pub async_operation: Option<String>,
    pub location: Option<String>,
    pub retry_after: Duration,
    request_id: Option<String>,
}

impl Reply {
    /// The id of the operation that a write started. Where the reply links to none, that of the request.
    pub fn operation_id(&self) -> Option<String> {
        let link = self.async_operation.as_ref().or(self.location.as_ref()).and_then(|link| Url::parse(link).ok());
        let in_link = link.and_then(|url| Some(url.path_segments()?.next_back()?.to_owned()));
        in_link.or_else(|| self.request_id.clone())
    }
}

fn client_options(http: &reqwest::Client) -> ClientOptions {
    ClientOptions { transport: Some(Transport::new(Arc::new(http.clone()))), ..ClientOptions::default() }
}

impl Arm {
    pub(super) fn new(parallelism: usize, clock: &Clock) -> Self {
        Self {
            clock: clock.clone(),
            limiters: Limiters::new(parallelism, clock),
            connection: OnceLock::new(),
            tokens: Memo::default(),
            trail: Mutex::default(),
        }
    }

    pub(super) fn trail(&self) -> MutexGuard<'_, Trail> {
        self.trail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connection(&self) -> Result<&Connection, ApiError> {
        let connect = || {
            let http = http_client()?;
            let options = ClientOptions { retry: RetryOptions::none(), ..client_options(&http) };
            let pipeline =
                Pipeline::new(Some("trueup"), Some(env!("CARGO_PKG_VERSION")), options, Vec::new(), Vec::new(), None);
            Ok(Connection { cloud: Cloud::from_environment()?, http, pipeline })
        };
        self.connection.get_or_init(connect).as_ref().map_err(Clone::clone)
    }

    /// The URL of these path segments, each escaped, at the pinned API version.
    pub fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Result<Url, ApiError> {
        let mut url = self.connection()?.cloud.arm.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url.query_pairs_mut()
            .append_pair("api-version", setting(&["TRUEUP_AKS_API_VERSION"]).as_deref().unwrap_or(API_VERSION));
        Ok(url)
    }

    /// A URL from a reply, which is refused unless it is ARM's own: the token goes nowhere else.
    pub fn follow(&self, link: &str) -> Result<Url, ApiError> {
        let arm = self.connection()?.cloud.arm.origin();
        let url = Url::parse(link).ok().filter(|url| url.origin() == arm);
        url.ok_or_else(|| {
            ApiError::fatal(format!(
                "Azure replied with a link outside {}, which trueup does not follow with a token",
                arm.ascii_serialization()
            ))
        })
    }

    /// An Entra token for the scope, renewed shortly before it expires.
    pub async fn token(&self, scope: &str) -> Result<AccessToken, ApiError> {
        let Connection { cloud, http, .. } = self.connection()?;
        let is_fresh = |token: &AccessToken| token.expires_on > OffsetDateTime::now_utc() + RENEW_BEFORE;
        let fetch = || async {
            let token = tokio::time::timeout(
                self.clock.scaled_limit(LOGIN_LIMIT),
                login::fetch_token(cloud, client_options(http), http, scope, &self.clock),
            )
            .await;
            let token = token.unwrap_or_else(|_| {
                Err(ApiError::fatal(
                    "cannot log in to Azure: no answer in time; check the network path to the login host",
                ))
            })?;
            self.trail().callers.extend(login::caller(token.token.secret()));
            Ok(token)
        };
        self.tokens.get_if(scope.to_owned(), is_fresh, fetch).await
    }

    pub async fn send(&self, subscription: &str, call: Call<'_>) -> Result<Reply, ApiError> {
        let connection = self.connection()?;
        let scope = &connection.cloud.arm_scope;
        let what = format!("{} {}", call.method, call.url.path());
        self.clock.note_endpoint(call.url.as_str());
        // Fetched first, so that a slow login does not use up the request's time.
        self.token(scope).await?;
        self.trail().subscriptions.insert(subscription.to_lowercase());
        retry::send(&self.limiters.of(subscription.to_lowercase()), call.repeat, &what, || async {
            let token = self.token(scope).await?;
            let result = attempt(&connection.pipeline, &call, &token, &self.clock).await;
            if result.as_ref().is_err_and(|error| error.class == Class::Expired)
                && self.token(scope).await?.token.secret() == token.token.secret()
            {
                self.tokens.forget(scope);
            }
            result
        })
        .await
    }
}

async fn attempt(pipeline: &Pipeline, call: &Call<'_>, token: &AccessToken, clock: &Clock) -> Result<Reply, ApiError> {
    let mut request = Request::new(call.url.clone(), call.method);
    request.insert_header("authorization", format!("Bearer {}", token.token.secret()));
    if let Some(tag) = call.if_match {
        request.insert_header("if-match", tag.to_owned());
    }
    if let Some(body) = call.body {
        request.insert_header("content-type", "application/json");
        request.set_body(body.to_string());
    }
    let options = PipelineSendOptions { skip_checks: true, ..PipelineSendOptions::default() };
    let reply = pipeline.send(&Context::new(), &mut request, Some(options)).await;
    let reply = reply.map_err(|error| {
        ApiError::unanswered(format!(
            "Azure did not answer: {}; check the network path and SSL_CERT_FILE",
            causes(&error)
        ))
        .caused_by(error)
    })?;

    let header = |name| reply.headers().get_optional_string(&HeaderName::from_static(name));
    let status = u16::from(reply.status());
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    if !(200..300).contains(&status) {
        return Err(explain(status, &body, header("retry-after").as_deref()));
    }
    clock.note_date(Server::Cloud, header("date").as_deref());
    let retry_after = Duration::from_secs(header("retry-after").and_then(|seconds| seconds.parse().ok()).unwrap_or(0));
    Ok(Reply {
        status,
        body,
        async_operation: header("azure-asyncoperation"),
        location: header("location"),
        retry_after,
        request_id: header("x-ms-request-id"),
    })
}

/// The code and message of an error, in ARM's nested shape or AKS's flat one.
pub fn code_and_message(body: &Value) -> (&str, &str) {
    let error = body.get("error").unwrap_or(body);
    (error["code"].as_str().unwrap_or_default(), error["message"].as_str().unwrap_or_default().trim_end_matches('.'))
}

fn explain(status: u16, body: &Value, retry_after: Option<&str>) -> ApiError {
    let (code, said) = code_and_message(body);
    let advice = match (status, code) {
        (_, "LinkedAuthorizationFailed") => {
            "; a pool's PUT names its subnets and other linked resources, so grant the action above on them too"
        }
        (_, "RequestDisallowedByPolicy") => "; change the tags to suit that policy, or ask for an exemption",
        (_, "ScopeLocked") => "; remove the lock, or pause the cluster",
        (_, "NoRegisteredProviderFound") => "; set TRUEUP_AKS_API_VERSION to a stable version that this cloud has",
        (300..=399, _) => "; trueup follows no redirect, so check AZURE_RESOURCE_MANAGER_ENDPOINT and any proxy",
        (401, _) => "; check the Azure credentials and their tenant",
        (403, _) => "; grant the action above in a role on the cluster or its subscription",
        (429, _) => "; try again later, or lower --parallelism",
        (500.., _) => "; try again later",
        _ => "",
    };
    let name = if code.is_empty() { format!("HTTP {status}") } else { code.to_owned() };
    let colon = if said.is_empty() { "" } else { ": " };
    let mut error = ApiError::from_reply(status, code, format!("Azure says {name}{colon}{said}{advice}"), retry_after);
    if status == 401 {
        error.class = Class::Expired;
    }
    // A proxy's 404, or one for the whole subscription, does not show that a cluster is gone.
    if status == 404 && (code.is_empty() || code == "SubscriptionNotFound") {
        error.status = None;
    }
    error
}
