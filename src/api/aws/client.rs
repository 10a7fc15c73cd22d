//! AWS clients of one identity, behind trueup's own limiter and retries.

use std::sync::Arc;

use aws_config::Region;
use aws_config::identity::IdentityCache;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_eks::config::interceptors::{
    BeforeDeserializationInterceptorContextRef, BeforeTransmitInterceptorContextRef,
};
use aws_sdk_eks::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_eks::error::{BoxError, ProvideErrorMetadata, SdkError};

use super::identity::Identity;
use super::refusal::Refusal;
use crate::api::limiter::Limiter;
use crate::api::retry::{self, Repeat};
use crate::api::{ApiError, Class, causes};
use crate::clock::{Clock, Server};

/// Beyond any real list; it stops a server that hands out tokens for ever.
pub(super) const MOST_PAGES: usize = 10_000;

pub struct EksClient {
    pub identity: Identity,
    pub region: String,
    sdk: aws_sdk_eks::Client,
    channel: Channel,
}

impl EksClient {
    pub(super) fn new(identity: Identity, region: &str, limiter: Arc<Limiter>) -> Self {
        let config = aws_sdk_eks::config::Builder::from(identity.config())
            .region(Region::new(region.to_owned()))
            .credentials_provider(identity.clone())
            .identity_cache(IdentityCache::no_cache())
            .interceptor(ClockWatch(identity.clock().clone()))
            .retry_config(RetryConfig::disabled())
            .timeout_config(TimeoutConfig::disabled());
        let channel = Channel { identity: identity.clone(), service: "eks", place: region.to_owned(), limiter };
        Self { sdk: aws_sdk_eks::Client::from_conf(config.build()), identity, region: region.to_owned(), channel }
    }

    /// `action` is the operation's name, which is also that of the IAM action it needs.
    pub async fn call<T, E, F>(
        &self,
        repeat: Repeat,
        action: &str,
        send: impl Fn(&aws_sdk_eks::Client) -> F,
    ) -> Result<T, ApiError>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
        E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
    {
        self.channel.call(repeat, action, || send(&self.sdk)).await
    }

    /// Every item of a paged list. `open` splits a reply into its items and the next token.
    pub async fn pages<T, E, F, Item>(
        &self,
        action: &str,
        send: impl Fn(&aws_sdk_eks::Client, Option<String>) -> F,
        open: impl Fn(T) -> (Option<Vec<Item>>, Option<String>),
    ) -> Result<Vec<Item>, ApiError>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
        E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
    {
        let mut items = Vec::new();
        let mut token = None;
        for _ in 0..MOST_PAGES {
            let (page, next) = open(self.call(Repeat::Read, action, |sdk| send(sdk, token.clone())).await?);
            items.extend(page.ok_or_else(|| incomplete(action))?);
            match next.filter(|next| !next.is_empty()) {
                None => return Ok(items),
                next if next == token => break,
                next => token = next,
            }
        }
        Err(ApiError::fatal(format!("the pages of {action} do not end")))
    }
}

/// Tells the clock where each request really goes, which only the SDK knows, and the time in its reply.
#[derive(Debug)]
pub(super) struct ClockWatch(pub Clock);

impl Intercept for ClockWatch {
    fn name(&self) -> &'static str {
        "ClockWatch"
    }

    fn read_before_transmit(
        &self,
        context: &BeforeTransmitInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        self.0.note_endpoint(context.request().uri());
        Ok(())
    }

    fn read_after_transmit(
        &self,
        context: &BeforeDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let reply = context.response();
        if reply.status().is_success() {
            self.0.note_date(Server::Cloud, reply.headers().get("date"));
        }
        Ok(())
    }
}

/// Sends one identity's requests to one service, and puts their failures into words.
pub(super) struct Channel {
    pub identity: Identity,
    /// As IAM actions name it, such as `eks`.
    pub service: &'static str,
    /// A region, or an account for a service that has no regions.
    pub place: String,
    pub limiter: Arc<Limiter>,
}

impl Channel {
    pub async fn call<T, E, F>(&self, repeat: Repeat, action: &str, send: impl Fn() -> F) -> Result<T, ApiError>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
        E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
    {
        // Fetched first, so that a slow source of credentials does not use up the request's time.
        self.identity.credentials().await?;
        retry::send(&self.limiter, repeat, action, || async {
            let credentials = self.identity.credentials().await?;
            let result = send().await.map_err(|error| self.explain(action, &error).caused_by(error));
            if result.as_ref().is_err_and(|error| error.class == Class::Expired) {
                self.identity.discard(&credentials).await;
            }
            result
        })
        .await
    }

    /// This is compiled once for each operation, so it only takes the error apart.
    fn explain<E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static>(
        &self,
        action: &str,
        error: &SdkError<E>,
    ) -> ApiError {
        match error.raw_response() {
            Some(reply) if !reply.status().is_success() => {
                let refusal = Refusal {
                    status: reply.status().as_u16(),
                    code: error.code().unwrap_or_default(),
                    said: error.message().unwrap_or_default(),
                    retry_after: reply.headers().get("retry-after"),
                };
                refusal.explain(self.service, action, self.identity.label())
            }
            _ if matches!(error, SdkError::ConstructionFailure(_)) => ApiError::fatal(self.no_reply(action, error)),
            _ => ApiError::unanswered(self.no_reply(action, error)),
        }
    }

    /// The message for a request that got no reply that the SDK could read.
    fn no_reply(&self, action: &str, error: &dyn std::error::Error) -> String {
        let cause = causes(error);
        let suspect =
            if cause.contains("certificate") { "AWS_CA_BUNDLE and SSL_CERT_FILE" } else { "the network path to AWS" };
        format!("{action} in {} failed: {cause}; check {suspect}", self.place)
    }
}

pub fn incomplete(action: &str) -> ApiError {
    ApiError::fatal(format!("the reply to {action} is incomplete; check AWS_ENDPOINT_URL and any proxy"))
}
