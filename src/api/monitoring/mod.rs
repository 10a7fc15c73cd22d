//! The services that checks ask: CloudWatch and Prometheus.

mod cloudwatch;
mod prometheus;

use std::sync::{Arc, OnceLock};

use reqwest::{Client, Request};
use serde_json::Value;

pub use cloudwatch::{Alarm, CloudWatch};
pub use prometheus::{Login, Prometheus, Series};

use super::limiter::Limiters;
use super::{ApiError, Memo, causes, http_client, http_client_trusting};
use crate::clock::Clock;

/// Both services are shared with whatever else watches the fleet, and CloudWatch allows 9 requests a second.
const MOST_IN_FLIGHT: usize = 4;
/// Beyond any result that a check could use.
const MOST_BYTES: usize = 64 << 20;

pub struct Monitoring {
    clock: Clock,
    limiters: Limiters,
    client: OnceLock<Result<Client, ApiError>>,
    aws_client: OnceLock<Result<Client, ApiError>>,
    /// By identity, region and prefix.
    alarms: Memo<(String, String, String), Arc<Vec<Alarm>>>,
}

struct Reply {
    status: u16,
    retry_after: Option<String>,
    /// Null where it is not JSON.
    body: Value,
}

impl Monitoring {
    pub(super) fn new(parallelism: usize, clock: &Clock) -> Self {
        Self {
            clock: clock.clone(),
            limiters: Limiters::new(parallelism.min(MOST_IN_FLIGHT), clock),
            client: OnceLock::new(),
            aws_client: OnceLock::new(),
            alarms: Memo::default(),
        }
    }

    pub(super) fn forget_reads(&self) {
        self.alarms.clear();
    }

    fn client(&self) -> Result<&Client, ApiError> {
        self.client.get_or_init(http_client).as_ref().map_err(Clone::clone)
    }

    fn aws_client(&self) -> Result<&Client, ApiError> {
        let open = || http_client_trusting(&["AWS_CA_BUNDLE", "SSL_CERT_FILE"]);
        self.aws_client.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// The JSON at a URL that needs no login.
    pub async fn get(&self, url: &str, query: &[(&str, &str)]) -> Result<Value, ApiError> {
        let client = self.client()?;
        Ok(self.exchange(client, client.get(url).query(query).build().map_err(unformed)?).await?.body)
    }

    async fn exchange(&self, client: &Client, request: Request) -> Result<Reply, ApiError> {
        self.clock.note_endpoint(request.url().as_str());
        let host = request.url().host_str().unwrap_or_default().to_owned();
        let unanswered = |error: reqwest::Error| {
            let cause = causes(&error.without_url());
            ApiError::unanswered(format!("{host} did not answer: {cause}; check the network path and SSL_CERT_FILE"))
        };
        let mut reply = client.execute(request).await.map_err(unanswered)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(unanswered)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MOST_BYTES {
                return Err(ApiError::fatal(format!(
                    "the reply of {host} is past the limit of {} MiB",
                    MOST_BYTES >> 20
                )));
            }
        }
        let retry_after = reply.headers().get("retry-after").and_then(|value| Some(value.to_str().ok()?.to_owned()));
        Ok(Reply {
            status: reply.status().as_u16(),
            retry_after,
            body: serde_json::from_slice(&bytes).unwrap_or_default(),
        })
    }
}

fn unformed(error: reqwest::Error) -> ApiError {
    ApiError::fatal(format!("cannot form the request: {}", causes(&error.without_url())))
}
