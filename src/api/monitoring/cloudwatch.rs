//! CloudWatch's alarms, over its JSON protocol.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Monitoring, unformed};
use crate::api::aws::{Identity, Refusal, domain_of, incomplete};
use crate::api::retry::{self, Repeat};
use crate::api::{ApiError, Class, setting};

/// Unless they are named, only metric alarms come back.
const TYPES: [&str; 3] = ["MetricAlarm", "CompositeAlarm", "LogAlarm"];
/// Beyond any real list; it stops a server that hands out tokens for ever.
const MOST_PAGES: usize = 1_000;

pub struct CloudWatch<'a> {
    pub monitoring: &'a Monitoring,
    pub identity: Identity,
    pub region: &'a str,
}

pub struct Alarm {
    pub name: String,
    /// `OK`, `ALARM` or `INSUFFICIENT_DATA`.
    pub state: String,
    pub reason: String,
    /// Why the state is in doubt, such as `PARTIAL_DATA`.
    pub doubt: Option<String>,
    pub changed_at: Option<Timestamp>,
}

fn time(seconds: &Value) -> Option<Timestamp> {
    Timestamp::from_millisecond((seconds.as_f64()? * 1000.0) as i64).ok()
}

fn alarm(fields: &Value) -> Option<Alarm> {
    let text = |key: &str| fields[key].as_str().map(str::to_owned);
    Some(Alarm {
        name: text("AlarmName")?,
        state: text("StateValue")?,
        reason: text("StateReason").unwrap_or_default(),
        doubt: text("EvaluationState"),
        changed_at: time(&fields["StateTransitionedTimestamp"]),
    })
}

impl CloudWatch<'_> {
    /// Those whose names start with `prefix`. All who ask before reads are forgotten share one listing.
    pub async fn alarms(&self, prefix: &str) -> Result<Arc<Vec<Alarm>>, ApiError> {
        let list = || async {
            let filter = if prefix.is_empty() { json!({}) } else { json!({"AlarmNamePrefix": prefix}) };
            let items = self.pages("DescribeAlarms", filter, &["MetricAlarms", "CompositeAlarms", "LogAlarms"]).await?;
            items.iter().map(alarm).collect::<Option<_>>().map(Arc::new).ok_or_else(|| incomplete("DescribeAlarms"))
        };
        let key = (self.identity.label().to_owned(), self.region.to_owned(), prefix.to_owned());
        self.monitoring.alarms.get(key, list).await
    }

    /// The last time that the alarm went into ALARM, if that was after `since`.
    pub async fn last_fired(&self, name: &str, since: Timestamp) -> Result<Option<Timestamp>, ApiError> {
        let filter = json!({"AlarmName": name, "HistoryItemType": "StateUpdate", "StartDate": since.as_second()});
        let fired_at = |item: &Value| {
            let data: Value = serde_json::from_str(item["HistoryData"].as_str()?).ok()?;
            time(&item["Timestamp"]).filter(|time| *time >= since && data["newState"]["stateValue"] == "ALARM")
        };
        Ok(self.pages("DescribeAlarmHistory", filter, &["AlarmHistoryItems"]).await?.iter().filter_map(fired_at).max())
    }

    async fn pages(&self, action: &str, mut body: Value, lists: &[&str]) -> Result<Vec<Value>, ApiError> {
        body["AlarmTypes"] = json!(TYPES);
        body["MaxRecords"] = json!(100);
        let limiter = self.monitoring.limiters.of(format!("{}/{}", self.identity.label(), self.region));
        // Fetched first, so that a slow source of credentials does not use up the request's time.
        self.identity.credentials().await?;
        let mut items = Vec::new();
        for _ in 0..MOST_PAGES {
            let page = retry::send(&limiter, Repeat::Read, action, || self.attempt(action, &body)).await?;
            items.extend(lists.iter().filter_map(|list| page[list].as_array()).flatten().cloned());
            match page["NextToken"].as_str().filter(|token| !token.is_empty()) {
                Some(token) => body["NextToken"] = json!(token),
                None => return Ok(items),
            }
        }
        Err(ApiError::fatal(format!("the pages of {action} do not end")))
    }

    async fn attempt(&self, action: &str, body: &Value) -> Result<Value, ApiError> {
        let client = self.monitoring.aws_client()?;
        let request = client
            .post(self.endpoint())
            .header("content-type", "application/x-amz-json-1.0")
            .header("x-amz-target", format!("GraniteServiceVersion20100801.{action}"))
            .body(body.to_string());
        let mut request = request.build().map_err(unformed)?;
        let credentials = self.identity.credentials().await?;
        self.identity.sign(&mut request, "monitoring", self.region).await?;
        let reply = self.monitoring.exchange(client, request).await?;
        if reply.status == 200 {
            return Some(reply.body).filter(Value::is_object).ok_or_else(|| incomplete(action));
        }
        let refusal = Refusal {
            status: reply.status,
            code: reply.body["__type"].as_str().and_then(|name| name.rsplit('#').next()).unwrap_or_default(),
            said: reply.body["message"].as_str().or(reply.body["Message"].as_str()).unwrap_or_default(),
            retry_after: reply.retry_after.as_deref(),
        };
        let error = refusal.explain("cloudwatch", action, self.identity.label());
        if error.class == Class::Expired {
            self.identity.discard(&credentials).await;
        }
        Err(error)
    }

    fn endpoint(&self) -> String {
        let config = self.identity.config();
        let host = if config.use_fips() == Some(true) { "monitoring-fips" } else { "monitoring" };
        let configured = setting(&["AWS_ENDPOINT_URL_CLOUDWATCH"]).or(config.endpoint_url().map(str::to_owned));
        configured.unwrap_or_else(|| format!("https://{host}.{}.{}/", self.region, domain_of(self.region)))
    }
}
