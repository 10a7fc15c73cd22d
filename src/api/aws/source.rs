//! The ways to get AWS credentials, and how long each may take.

use std::io::{IsTerminal, Write, stderr, stdin};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use aws_config::SdkConfig;
use aws_config::identity::IdentityCache;
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};

use super::client::ClockWatch;
use super::identity::Identity;
use super::process;
use super::profile::Assumption;
use crate::api::setting;
use crate::clock::Clock;

const FETCH_LIMIT: Duration = Duration::from_secs(24);

pub enum Source {
    Provider(SharedCredentialsProvider),
    Process(String),
    Identity(Identity),
    Role(Box<Source>, Assumption),
}

pub enum Failure {
    NoAnswer,
    Because(anyhow::Error),
    /// That of another identity, whose message is whole.
    OfSource(crate::api::ApiError),
}

impl Source {
    /// Whether it may have a question for the person at the terminal.
    pub fn may_ask(&self) -> bool {
        match self {
            Self::Provider(_) => false,
            Self::Process(_) => process::is_attended(),
            Self::Identity(identity) => identity.may_ask(),
            Self::Role(source, assumption) => assumption.mfa_serial.is_some() || source.may_ask(),
        }
    }

    pub fn fetch<'a>(
        &'a self,
        config: &'a SdkConfig,
        clock: &'a Clock,
    ) -> futures::future::BoxFuture<'a, Result<Credentials, Failure>> {
        Box::pin(async move {
            match self {
                Self::Provider(provider) => in_time(clock, from_provider(provider)).await,
                Self::Process(line) if self.may_ask() => process::credentials(line).await.map_err(Failure::Because),
                Self::Process(line) => in_time(clock, process::credentials(line)).await,
                Self::Identity(identity) => identity.credentials().await.map_err(Failure::OfSource),
                Self::Role(source, assumption) => {
                    let credentials = source.fetch(config, clock).await?;
                    let code = match &assumption.mfa_serial {
                        Some(serial) => Some(ask_for_code(serial, &assumption.role).await.map_err(Failure::Because)?),
                        None => None,
                    };
                    in_time(clock, assume(config, clock, credentials, assumption, code)).await
                }
            }
        })
    }
}

async fn in_time(clock: &Clock, fetch: impl Future<Output = Result<Credentials>>) -> Result<Credentials, Failure> {
    let answer = tokio::time::timeout(clock.scaled_limit(FETCH_LIMIT), fetch).await;
    answer.map_err(|_| Failure::NoAnswer)?.map_err(Failure::Because)
}

async fn from_provider(provider: &SharedCredentialsProvider) -> Result<Credentials> {
    provider.provide_credentials().await.map_err(|error| match error {
        CredentialsError::CredentialsNotLoaded(_) => anyhow!("none were found"),
        error => error.into(),
    })
}

async fn assume(
    config: &SdkConfig,
    clock: &Clock,
    credentials: Credentials,
    assumption: &Assumption,
    code: Option<String>,
) -> Result<Credentials> {
    let config = aws_sdk_sts::config::Builder::from(config)
        .credentials_provider(credentials)
        .interceptor(ClockWatch(clock.clone()))
        .identity_cache(IdentityCache::no_cache());
    let session_name = assumption.session_name.clone().or_else(|| setting(&["AWS_ROLE_SESSION_NAME"]));
    let request = aws_sdk_sts::Client::from_conf(config.build())
        .assume_role()
        .role_arn(&assumption.role)
        .role_session_name(session_name.as_deref().unwrap_or("trueup"))
        .set_external_id(assumption.external_id.clone())
        .set_duration_seconds(assumption.seconds)
        .set_serial_number(assumption.mfa_serial.clone())
        .set_token_code(code);
    let reply = request.send().await?;
    let session = reply.credentials.context("the reply to AssumeRole is incomplete")?;
    let expiry = SystemTime::try_from(session.expiration).ok();
    Ok(Credentials::new(session.access_key_id, session.secret_access_key, Some(session.session_token), expiry, "role"))
}

async fn ask_for_code(serial: &str, role: &str) -> Result<String> {
    static TERMINAL: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    ensure!(
        stdin().is_terminal() && stderr().is_terminal(),
        "its `mfa_serial` asks for a code, and there is no terminal to type one at \
            (`aws configure export-credentials` gives keys that need none)"
    );
    let _turn = TERMINAL.lock().await;
    let question = format!("MFA code of {serial}, for {role}: ");
    let typed = tokio::task::spawn_blocking(move || {
        let mut line = String::new();
        stderr().write_all(question.as_bytes())?;
        stdin().read_line(&mut line).map(|_| line)
    });
    let code: String = typed.await.ok().and_then(Result::ok).unwrap_or_default().split_whitespace().collect();
    ensure!(!code.is_empty(), "no code was typed for its `mfa_serial`");
    Ok(code)
}
