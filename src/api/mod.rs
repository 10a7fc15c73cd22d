//! Clients for the outside APIs. None asks for credentials until a request needs them.

pub mod aws;
pub mod azure;
mod error;
pub mod kube;
pub mod limiter;
mod memo;
pub mod monitoring;
mod pace;
pub mod permit;
pub mod process;
pub mod retry;
pub mod tailscale;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

pub use error::{ApiError, Class, causes, found};
pub use memo::Memo;

use crate::clock::Clock;
use crate::model::Sources;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    /// The command only reads, so it uses `planRoleArn` where there is one.
    Read,
    /// As `Read`, for a plan that a later run applies.
    Save,
    Write,
    /// As `Write`, for a run that only puts recorded values back, and so needs no secret from the environment.
    RollBack,
}

pub struct Api {
    pub clock: Clock,
    pub aws: aws::Aws,
    pub azure: azure::Azure,
    pub kube: kube::Kube,
    pub monitoring: monitoring::Monitoring,
    pub tailscale: tailscale::Tailscale,
}

impl Api {
    /// `parallelism` caps the requests in flight against each quota.
    pub fn new(intent: Intent, parallelism: usize) -> Self {
        let clock = Clock::from_environment();
        Self {
            aws: aws::Aws::new(intent, parallelism, &clock),
            azure: azure::Azure::new(parallelism, &clock),
            kube: kube::Kube::new(parallelism, &clock),
            monitoring: monitoring::Monitoring::new(parallelism, &clock),
            tailscale: tailscale::Tailscale::new(parallelism, &clock),
            clock,
        }
    }

    /// The identities under which this run has called the APIs.
    pub async fn callers(&self) -> Vec<String> {
        let mut callers = self.aws.callers().await;
        callers.extend(self.azure.callers().iter().map(|caller| format!("azure:{caller}")));
        callers.extend(self.tailscale.caller().map(|caller| format!("tailscale:{caller}")));
        callers
    }

    pub fn sources(&self) -> Sources {
        Sources {
            aws_accounts: self.aws.accounts(),
            azure_subscriptions: self.azure.subscriptions(),
            tailnet: self.tailscale.tailnet(),
        }
    }

    /// Makes the next survey see the clouds as they are now.
    pub fn forget_reads(&self) {
        self.aws.forget_reads();
        self.azure.forget_reads();
        self.kube.forget_reads();
        self.monitoring.forget_reads();
    }
}

static IS_SIMULATED: AtomicBool = AtomicBool::new(false);

/// For a run whose clients lead to stand-ins, so that no message blames a cloud for what a stand-in lacks.
pub fn mark_simulated() {
    IS_SIMULATED.store(true, Ordering::Relaxed);
}

pub fn is_simulated() -> bool {
    IS_SIMULATED.load(Ordering::Relaxed)
}

/// The first of these environment variables that has a value. CI systems set unused ones to "".
pub fn setting(names: &[&str]) -> Option<String> {
    let values = names.iter().filter_map(|name| std::env::var(name).ok());
    values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
}

/// A credential that is kept in a file, read anew because such files are rotated.
pub fn read_credential(path: impl AsRef<Path>) -> Result<String, ApiError> {
    let path = path.as_ref();
    let text = std::fs::read(path).and_then(|bytes| crate::text::decode(&bytes));
    text.map(|text| text.trim().to_owned())
        .map_err(|error| ApiError::fatal(format!("cannot read the credential file {}: {error}", path.display())))
}

/// An HTTP client that follows no redirect, since one would carry a credential elsewhere.
pub fn http_client() -> Result<reqwest::Client, ApiError> {
    http_client_trusting(&["SSL_CERT_FILE"])
}

/// The first of these variables that is set names the file of authorities.
fn http_client_trusting(variables: &[&str]) -> Result<reqwest::Client, ApiError> {
    let build = || -> Result<_, Box<dyn std::error::Error>> {
        let mut builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("trueup/", env!("CARGO_PKG_VERSION")));
        // By itself, reqwest reads SSL_CERT_FILE neither on macOS nor on Windows.
        if let Some(path) = setting(variables) {
            builder = builder.tls_certs_only(reqwest::Certificate::from_pem_bundle(&std::fs::read(path)?)?);
        }
        Ok(builder.build()?)
    };
    build().map_err(|error| {
        ApiError::fatal(format!("cannot set up HTTPS: {}; check SSL_CERT_FILE and HTTPS_PROXY", causes(&*error)))
    })
}
