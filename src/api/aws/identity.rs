//! AWS credentials: fetched once per identity, shared by all regions, and renewed before they expire.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, future};
use futures::future::BoxFuture;

use super::authorities;
use super::client::{Channel, ClockWatch, incomplete};
use super::profile::{Assumption, Settings, Way};
use super::source::{Failure, Source};
use crate::api::limiter::Limiter;
use crate::api::retry::Repeat;
use crate::api::{ApiError, Memo, causes};
use crate::clock::Clock;

const RENEW_BEFORE: Duration = Duration::from_secs(60);
/// A source that did not answer is left alone for this long, or each step of a run would wait for it anew.
const LEFT_ALONE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Identity(Arc<Inner>);

struct Inner {
    clock: Clock,
    config: SdkConfig,
    source: Source,
    held: Memo<(), Held>,
    has_logged_in: AtomicBool,
    caller: Memo<(), String>,
    /// Names the identity in messages.
    label: String,
    advice: String,
}

#[derive(Clone)]
enum Held {
    Credentials(Credentials),
    Silence { until: Instant },
}

impl Held {
    fn is_fresh(&self) -> bool {
        match self {
            Self::Credentials(held) => held.expiry().is_none_or(|expiry| expiry > SystemTime::now() + RENEW_BEFORE),
            Self::Silence { until } => Instant::now() < *until,
        }
    }
}

/// The identities of profiles, and of the default chain. Profiles with one source share its login.
pub struct Profiles {
    clock: Clock,
    identities: Memo<Option<String>, Identity>,
}

impl Profiles {
    pub fn new(clock: &Clock) -> Self {
        Self { clock: clock.clone(), identities: Memo::default() }
    }

    /// `region` is that of a cluster which the identity is for.
    pub fn identity<'a>(&'a self, name: Option<&'a str>, region: &'a str) -> BoxFuture<'a, Result<Identity, ApiError>> {
        Box::pin(self.identities.get(name.map(str::to_owned), move || self.open(name, region)))
    }

    async fn open(&self, name: Option<&str>, region: &str) -> Result<Identity, ApiError> {
        let settings = Settings::load(name).await;
        let config = sdk_config(name, &settings, region).await?;
        let source = self.source(settings.way()?, &config, region).await?;
        Ok(match name {
            Some(name) => {
                let advice = format!(
                    "check that the profile exists, or run `aws login` or `aws sso login --profile {name}` for it"
                );
                Identity::new(&self.clock, config, source, format!("the AWS profile {name}"), advice)
            }
            None => {
                let advice = "set AWS_PROFILE or AWS_ACCESS_KEY_ID, run `aws login` or `aws sso login`, or give the cluster a `profile`";
                Identity::new(&self.clock, config, source, "the default AWS credentials".to_owned(), advice.to_owned())
            }
        })
    }

    fn source<'a>(
        &'a self,
        way: Way,
        config: &'a SdkConfig,
        region: &'a str,
    ) -> BoxFuture<'a, Result<Source, ApiError>> {
        Box::pin(async move {
            Ok(match way {
                Way::Sdk => Source::Provider(
                    config
                        .credentials_provider()
                        .ok_or_else(|| ApiError::fatal("found no source of AWS credentials"))?,
                ),
                Way::Keys(keys) => Source::Provider(keys),
                Way::Process(line) => Source::Process(line),
                Way::Profile(name) => Source::Identity(self.identity(Some(&name), region).await?),
                Way::Role(way, assumption) => {
                    Source::Role(Box::new(self.source(*way, config, region).await?), assumption)
                }
            })
        })
    }
}

async fn sdk_config(profile: Option<&str>, settings: &Settings, region: &str) -> Result<SdkConfig, ApiError> {
    let region = Region::new(settings.region(region));
    let mut loader = aws_config::defaults(BehaviorVersion::latest()).region(region.clone());
    let mut for_logins = ProviderConfig::without_region()
        .with_region(Some(region))
        .with_behavior_version(Some(BehaviorVersion::latest()));
    if let Some(path) = settings.ca_bundle() {
        let client = authorities::client_trusting(&path)?;
        loader = loader.http_client(client.clone());
        for_logins = for_logins.with_http_client(client);
    }
    if let Some(name) = profile {
        // The default chain tries the environment's keys first, even when it is given a profile.
        let provider = ProfileFileCredentialsProvider::builder().configure(&for_logins).profile_name(name).build();
        loader = loader.profile_name(name).credentials_provider(provider);
    }
    Ok(loader.load().await)
}

impl std::fmt::Debug for Identity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.label)
    }
}

impl Identity {
    fn new(clock: &Clock, config: SdkConfig, source: Source, label: String, advice: String) -> Self {
        Self(Arc::new(Inner {
            clock: clock.clone(),
            config,
            source,
            held: Memo::default(),
            has_logged_in: AtomicBool::new(false),
            caller: Memo::default(),
            label,
            advice,
        }))
    }

    pub(super) fn assuming(&self, role: &str, external_id: Option<&str>) -> Self {
        let assumption =
            Assumption { role: role.to_owned(), external_id: external_id.map(str::to_owned), ..Assumption::default() };
        let source = Source::Role(Box::new(Source::Identity(self.clone())), assumption);
        let advice =
            format!("check that its trust policy admits {}, and the `externalId` if it asks for one", self.label());
        Self::new(self.clock(), self.0.config.clone(), source, format!("the role {role}"), advice)
    }

    pub fn config(&self) -> &SdkConfig {
        &self.0.config
    }

    pub(super) fn clock(&self) -> &Clock {
        &self.0.clock
    }

    pub fn label(&self) -> &str {
        &self.0.label
    }

    pub(super) fn may_ask(&self) -> bool {
        self.0.source.may_ask()
    }

    pub(super) fn has_logged_in(&self) -> bool {
        self.0.has_logged_in.load(Ordering::Relaxed)
    }

    pub async fn credentials(&self) -> Result<Credentials, ApiError> {
        match self.0.held.get_if((), Held::is_fresh, || self.fetch()).await? {
            Held::Credentials(credentials) => Ok(credentials),
            Held::Silence { .. } => Err(self.failure("their source did not answer in time")),
        }
    }

    async fn fetch(&self) -> Result<Held, ApiError> {
        match self.0.source.fetch(&self.0.config, self.clock()).await {
            Ok(credentials) => {
                self.0.has_logged_in.store(true, Ordering::Relaxed);
                Ok(Held::Credentials(credentials))
            }
            Err(Failure::NoAnswer) => {
                Ok(Held::Silence { until: Instant::now() + self.clock().scaled_limit(LEFT_ALONE) })
            }
            Err(Failure::Because(cause)) => Err(self.failure(&causes(&*cause))),
            Err(Failure::OfSource(error)) => Err(error),
        }
    }

    fn failure(&self, cause: &str) -> ApiError {
        ApiError::fatal(format!("cannot get credentials for {}: {cause}; {}", self.0.label, self.0.advice))
    }

    /// Drops credentials that AWS calls expired, unless another request has renewed them already.
    pub(in crate::api) async fn discard(&self, refused: &Credentials) {
        if self.credentials().await.is_ok_and(|held| held == *refused) {
            self.0.held.forget(&());
        }
    }

    /// The ARN under which AWS knows these credentials.
    pub(super) async fn caller(&self, limiter: Arc<Limiter>) -> Result<String, ApiError> {
        let ask = || async {
            let config = aws_sdk_sts::config::Builder::from(self.config())
                .credentials_provider(self.clone())
                .interceptor(ClockWatch(self.clock().clone()))
                .retry_config(RetryConfig::disabled());
            let sts = aws_sdk_sts::Client::from_conf(config.build());
            let place = self.config().region().map(ToString::to_string).unwrap_or_default();
            let channel = Channel { identity: self.clone(), service: "sts", place, limiter };
            let reply = channel.call(Repeat::Read, "GetCallerIdentity", || sts.get_caller_identity().send()).await?;
            reply.arn.ok_or_else(|| incomplete("GetCallerIdentity"))
        };
        self.0.caller.get((), ask).await
    }
}

impl ProvideCredentials for Identity {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async { self.credentials().await.map_err(CredentialsError::provider_error) })
    }
}
