//! Requests to Tailscale's API, with a token that is renewed when it runs out.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use http::Method;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use super::login::{self, Credential};
use crate::api::limiter::Limiters;
use crate::api::retry::{self, Repeat};
use crate::api::{ApiError, Class, Memo, causes, http_client};
use crate::clock::Clock;
use crate::text::redact;

const RENEW_BEFORE: Duration = Duration::from_secs(120);

pub struct Client {
    clock: Clock,
    limiters: Limiters,
    connection: OnceLock<Result<(reqwest::Client, Url), ApiError>>,
    token: Memo<(), Arc<Token>>,
    /// Set at the first login, with the credential's id if it has one.
    caller: OnceLock<Option<String>>,
}

struct Token {
    secret: SecretString,
    renew_at: Option<Instant>,
    variables: String,
}

pub struct Call<'a> {
    pub method: Method,
    /// Under `/api/v2`.
    pub path: &'a [&'a str],
    pub query: Option<&'a str>,
    pub body: Option<Value>,
    /// The OAuth scope that it takes, for the message when that is missing.
    pub scope: &'a str,
}

impl<'a> Call<'a> {
    pub fn new(method: Method, path: &'a [&'a str], scope: &'a str) -> Self {
        Self { method, path, query: None, body: None, scope }
    }

    pub fn with(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }
}

pub fn incomplete(what: &str) -> ApiError {
    ApiError::fatal(format!("Tailscale's reply about {what} is incomplete; check TAILSCALE_BASE_URL and any proxy"))
}

impl Client {
    pub fn new(parallelism: usize, clock: &Clock) -> Self {
        Self {
            clock: clock.clone(),
            limiters: Limiters::new(parallelism, clock),
            connection: OnceLock::new(),
            token: Memo::default(),
            caller: OnceLock::new(),
        }
    }

    pub fn has_logged_in(&self) -> bool {
        self.caller.get().is_some()
    }

    pub fn caller(&self) -> Option<String> {
        self.caller.get()?.clone()
    }

    fn locate(&self, path: &[&str]) -> Result<(&reqwest::Client, Url), ApiError> {
        let (http, base) =
            self.connection.get_or_init(|| Ok((http_client()?, login::base_url()?))).as_ref().map_err(Clone::clone)?;
        self.clock.note_endpoint(base.as_str());
        let mut url = base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["api", "v2"]).extend(path);
        }
        Ok((http, url))
    }

    async fn token(&self) -> Result<Arc<Token>, ApiError> {
        let is_fresh = |token: &Arc<Token>| token.renew_at.is_none_or(|at| Instant::now() < at);
        self.token.get_if((), is_fresh, || async { self.log_in().await.map(Arc::new) }).await
    }

    async fn log_in(&self) -> Result<Token, ApiError> {
        let credential = Credential::from_environment()?;
        let variables = credential.variables();
        self.caller.get_or_init(|| credential.id());
        match &credential {
            Credential::ApiKey(key) => Ok(Token { secret: key.clone(), renew_at: None, variables }),
            Credential::Client { id, secret } => {
                let form = [
                    ("grant_type", "client_credentials"),
                    ("client_id", id),
                    ("client_secret", secret.expose_secret()),
                ];
                self.request_token("token", &form, secret, variables).await
            }
            Credential::Federated { id, token } => {
                let form = [("client_id", id.as_str()), ("jwt", token.expose_secret())];
                self.request_token("token-exchange", &form, token, variables).await
            }
        }
    }

    /// `secret` is the part of `form` that no message may show, and `variables` are where it came from.
    async fn request_token(
        &self,
        endpoint: &str,
        form: &[(&str, &str)],
        secret: &SecretString,
        variables: String,
    ) -> Result<Token, ApiError> {
        let (http, url) = self.locate(&["oauth", endpoint])?;
        let advise = |status, _: &str| if status < 429 { format!("; check {variables}") } else { String::new() };
        let request = || exchange(http.post(url.clone()).form(form), secret, &advise);
        // A limiter of its own: the requests that wait for this token hold the other one's slots.
        let reply =
            retry::send(&self.limiters.of("login".to_owned()), Repeat::Read, "the login to Tailscale", request).await;
        let reply = reply.map_err(|error| ApiError::fatal(format!("cannot log in: {error}")))?;
        let secret = reply["access_token"].as_str().ok_or_else(|| incomplete("the login"))?.into();
        let life = reply["expires_in"].as_u64().map(Duration::from_secs);
        Ok(Token {
            secret,
            renew_at: life.and_then(|life| Instant::now().checked_add(life - RENEW_BEFORE.min(life / 2))),
            variables,
        })
    }

    pub async fn send(&self, call: Call<'_>) -> Result<Value, ApiError> {
        // Fetched first, so that a slow login does not use up the request's time.
        self.token().await?;
        let (http, mut url) = self.locate(call.path)?;
        url.set_query(call.query);
        let what = format!("{} {}", call.method, url.path());
        let repeat = if call.method == Method::GET { Repeat::Read } else { Repeat::Never };
        retry::send(&self.limiters.of("api".to_owned()), repeat, &what, || async {
            let token = self.token().await?;
            let mut request = http.request(call.method.clone(), url.clone()).bearer_auth(token.secret.expose_secret());
            if let Some(body) = &call.body {
                request = request.json(body);
            }
            let mut result =
                exchange(request, &token.secret, &|status, said| advice(status, said, &call, &token)).await;
            if let Err(error) = &mut result
                && error.is(401)
                && token.renew_at.is_some()
            {
                error.class = Class::Expired;
                if Arc::ptr_eq(&token, &self.token().await?) {
                    self.token.forget(&());
                }
            }
            result
        })
        .await
    }
}

fn advice(status: u16, said: &str, call: &Call, token: &Token) -> String {
    match status {
        400 if said.contains("tags") => "; an OAuth client may ask only for exactly its own set of tags, or for tags that those own in the tailnet policy's `tagOwners`, so change `tags` or the policy".to_owned(),
        401 => format!("; renew or replace {}", token.variables),
        403 => format!("; give the credentials in {} the scope {}", token.variables, call.scope),
        429 => "; try again later, or lower --parallelism".to_owned(),
        501 => "; the device is in another tailnet, so check the credentials and TAILSCALE_TAILNET".to_owned(),
        500.. => "; try again later".to_owned(),
        _ => String::new(),
    }
}

async fn exchange(
    request: reqwest::RequestBuilder,
    secret: &SecretString,
    advise: &(dyn Fn(u16, &str) -> String + Sync),
) -> Result<Value, ApiError> {
    let unanswered = |error: reqwest::Error| {
        if error.is_builder() {
            return ApiError::fatal("the Tailscale credential has characters that no header can hold; set it again");
        }
        let error = error.without_url();
        let advice = "check the network path, HTTPS_PROXY and SSL_CERT_FILE";
        ApiError::unanswered(format!("Tailscale did not answer: {}; {advice}", causes(&error))).caused_by(error)
    };
    let reply = request.send().await.map_err(unanswered)?;
    let status = reply.status().as_u16();
    let retry_after = reply.headers().get("retry-after").and_then(|value| value.to_str().ok()).map(str::to_owned);
    let body: Value = serde_json::from_slice(&reply.bytes().await.map_err(unanswered)?).unwrap_or_default();
    if (200..300).contains(&status) {
        return Ok(body);
    }
    let said = ["message", "error_description", "error"].iter().find_map(|key| body[key].as_str());
    let shown =
        redact::scrub(&said.unwrap_or("no message").replace(secret.expose_secret(), redact::HIDDEN)).into_owned();
    let message = format!("Tailscale says HTTP {status}: {}{}", shown.trim_end_matches('.'), advise(status, &shown));
    let mut error = ApiError::from_reply(status, "", message, retry_after.as_deref());
    // A proxy's or a wrong endpoint's 404 does not show that a device is gone.
    if status == 404 && said.is_none() {
        error.status = None;
    }
    Err(error)
}
