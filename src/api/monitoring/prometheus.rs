//! Queries to Prometheus, and to servers with its API.

use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use super::{Monitoring, unformed};
use crate::api::ApiError;
use crate::api::aws::Identity;
use crate::api::retry::{self, Repeat};

/// The server refuses a range of more than 11,000 steps.
const MOST_STEPS: i64 = 10_000;
const SHORTEST_STEP_IN_SECONDS: i64 = 15;

pub struct Prometheus<'a> {
    pub monitoring: &'a Monitoring,
    pub url: &'a str,
    pub login: Login<'a>,
}

pub enum Login<'a> {
    None,
    Bearer(SecretString),
    SigV4 { identity: Identity, region: &'a str },
}

#[derive(Debug, PartialEq)]
pub struct Series {
    /// As PromQL writes them, such as `{pod="a"}`. Empty where there are none.
    pub labels: String,
    pub samples: Vec<(Timestamp, f64)>,
}

impl Prometheus<'_> {
    /// The query's result now, by the server's clock.
    pub async fn instant(&self, query: &str) -> Result<Vec<Series>, ApiError> {
        self.ask("query", &[("query", query)]).await
    }

    pub async fn range(&self, query: &str, start: Timestamp, end: Timestamp) -> Result<Vec<Series>, ApiError> {
        let step = (end.duration_since(start).as_secs() / MOST_STEPS + 1).max(SHORTEST_STEP_IN_SECONDS).to_string();
        let [start, end] = [start, end].map(|time| time.to_string());
        self.ask("query_range", &[("query", query), ("start", &start), ("end", &end), ("step", &step)]).await
    }

    async fn ask(&self, endpoint: &str, form: &[(&str, &str)]) -> Result<Vec<Series>, ApiError> {
        let url = locate(self.url, endpoint).ok_or_else(|| ApiError::fatal("its `url` is no valid URL"))?;
        let limiter = self.monitoring.limiters.of(url.origin().ascii_serialization());
        let body = retry::send(&limiter, Repeat::Read, "the query to Prometheus", || self.attempt(&url, form)).await?;
        if let Some(warning) = body["warnings"][0].as_str() {
            return Err(ApiError::fatal(format!("Prometheus warns that its result may be partial: {warning}")));
        }
        series(&body["data"])
            .ok_or_else(|| ApiError::fatal("its query must give a number, or an instant vector of numbers"))
    }

    async fn attempt(&self, url: &Url, form: &[(&str, &str)]) -> Result<Value, ApiError> {
        let is_aws = matches!(self.login, Login::SigV4 { .. });
        let client = if is_aws { self.monitoring.aws_client()? } else { self.monitoring.client()? };
        let mut request = client.post(url.clone()).form(form);
        if let Login::Bearer(token) = &self.login {
            request = request.bearer_auth(token.expose_secret());
        }
        let mut request = request.build().map_err(unformed)?;
        if let Login::SigV4 { identity, region } = &self.login {
            identity.sign(&mut request, "aps", region).await?;
        }
        let reply = self.monitoring.exchange(client, request).await?;
        // An error may carry data too, so only `status` tells.
        if reply.body["status"] == "success" {
            return Ok(reply.body);
        }
        let said = reply.body["error"].as_str().or(reply.body["message"].as_str()).unwrap_or("no result");
        let advice = match reply.status {
            401 | 403 if is_aws => "; allow aps:QueryMetrics",
            401 | 403 => "; check `bearerToken`",
            200..=399 | 404 | 405 => "; check `url`",
            _ => "",
        };
        let message = format!("Prometheus says HTTP {}: {said}{advice}", reply.status);
        Err(ApiError::from_reply(reply.status, "", message, reply.retry_after.as_deref()))
    }
}

/// Amazon's console shows URLs that already end in `/api/v1/`, or in `/api/v1/query`.
fn locate(base: &str, endpoint: &str) -> Option<Url> {
    let mut url = Url::parse(base).ok()?;
    let path = url.path().trim_end_matches('/');
    let prefix = path.strip_suffix("/api/v1/query").or(path.strip_suffix("/api/v1")).unwrap_or(path);
    url.set_path(&format!("{prefix}/api/v1/{endpoint}"));
    Some(url)
}

/// `None` for a string, and for a native histogram.
fn series(data: &Value) -> Option<Vec<Series>> {
    let sample = |pair: &Value| {
        let time = Timestamp::from_millisecond((pair[0].as_f64()? * 1000.0) as i64).ok()?;
        Some((time, pair[1].as_str()?.parse().ok()?))
    };
    let one = |element: &Value| {
        let labels = element["metric"].as_object()?.iter().filter(|(key, _)| *key != "__name__");
        let labels: Vec<_> = labels.map(|(key, value)| format!("{key}={value}")).collect();
        let pairs = element["values"].as_array().map_or(std::slice::from_ref(&element["value"]), Vec::as_slice);
        let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        Some(Series { labels, samples: pairs.iter().map(sample).collect::<Option<_>>()? })
    };
    match data["resultType"].as_str()? {
        "scalar" => Some(vec![Series { labels: String::new(), samples: vec![sample(&data["result"])?] }]),
        "vector" | "matrix" => data["result"].as_array()?.iter().map(one).collect(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_url_keeps_its_prefix_however_much_of_the_api_path_it_has() {
        for end in ["", "/", "/api/v1", "/api/v1/", "/api/v1/query"] {
            let url = locate(&format!("https://aps.example.com/workspaces/ws-1{end}"), "query_range").unwrap();
            assert_eq!(url.path(), "/workspaces/ws-1/api/v1/query_range");
        }
    }

    #[test]
    fn only_numbers_make_a_result() {
        let vector = |element: Value| series(&json!({"resultType": "vector", "result": [element]}));
        let found = vector(json!({"metric": {"__name__": "up", "pod": "a"}, "value": [0, "+Inf"]})).unwrap();
        assert_eq!(
            found,
            [Series { labels: "{pod=\"a\"}".into(), samples: vec![(Timestamp::UNIX_EPOCH, f64::INFINITY)] }]
        );
        assert_eq!(vector(json!({"metric": {}, "histogram": [0, {}]})), None);
        assert_eq!(series(&json!({"resultType": "string", "result": [0, "1"]})), None);
    }
}
