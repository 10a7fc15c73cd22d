//! The check of a Prometheus query.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::failure;
use crate::api::monitoring::{Login, Prometheus, Series};
use crate::api::{Api, setting};
use crate::manifest::checks::Prometheus as Settings;
use crate::model::access::AwsAccess;
use crate::model::{Cluster, Health, Period};
use crate::text::redact;

/// Prometheus' default time between scrapes.
const SHORTEST_WINDOW: Duration = Duration::from_secs(60);
/// A run waits this long at most, and leaves the rest of a longer range to the soak.
const LONGEST_WINDOW: Duration = Duration::from_secs(15 * 60);

pub fn summary(settings: &Settings) -> String {
    format!("{} is {} at {}", settings.query, bounds(settings), settings.url)
}

fn bounds(settings: &Settings) -> String {
    let min = settings.min.map(|min| format!("at least {min}"));
    let words: Vec<_> = min.into_iter().chain(settings.max.map(|max| format!("at most {max}"))).collect();
    words.join(" and ")
}

/// A label may come from a cloud tag that anybody can set, and must not end the string that it stands in.
pub fn with_labels_escaped(query: &str, cluster: &Cluster) -> String {
    let unsafe_values = cluster.labels.values().filter(|value| value.contains(['"', '\'', '\\']));
    unsafe_values.fold(query.to_owned(), |query, value| {
        query.replace(value, &value.replace('\\', r"\\").replace('"', r"\x22").replace('\'', r"\x27"))
    })
}

/// How long after a change the query's result still describes what ran before.
fn window(query: &str) -> Duration {
    static RANGE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[\s*(\w+)\s*[:\]]").expect("a valid pattern"));
    let ranges = RANGE.captures_iter(query).filter_map(|range| humantime::parse_duration(&range[1]).ok());
    ranges.max().unwrap_or_default().clamp(SHORTEST_WINDOW, LONGEST_WINDOW)
}

pub async fn run(api: &Api, cluster: &Cluster, settings: &Settings, period: Option<Period>) -> Result<Health> {
    api.clock.note_endpoint(&settings.url);
    let now = api.clock.now();
    let mut start = None;
    if let Some(Period { changed_at, since: Some(since) }) = period {
        let telling_from = changed_at.checked_add(api.clock.scaled(window(&settings.query)))?;
        if now < telling_from {
            return Ok(Health::progressing(format!("until {telling_from:.0}, its samples are from before the change")));
        }
        start = Some(since.max(telling_from)).filter(|start| *start < now);
    }

    let server =
        Prometheus { monitoring: &api.monitoring, url: &settings.url, login: login(api, cluster, settings).await? };
    let present = server.instant(&settings.query).await?;
    let mut evidence = breaches(&present, settings);
    if let Some(start) = start.filter(|_| evidence.is_empty()) {
        evidence = breaches(&server.range(&settings.query, start, now).await?, settings);
    }
    if let Some(failure) = failure(&evidence) {
        return Ok(failure);
    }
    ensure!(
        !present.is_empty() || settings.pass_if_empty,
        "its query gives no data; check the metric and its labels, or set `passIfEmpty` if that means all is well"
    );
    for series in &present {
        if let Some((_, value)) = series.samples.iter().find(|(_, value)| !value.is_finite()) {
            bail!("its query gives {value}{}", of_labels(series));
        }
    }
    Ok(Health::default())
}

async fn login<'a>(api: &Api, cluster: &Cluster, settings: &'a Settings) -> Result<Login<'a>> {
    if let Some(variable) = &settings.bearer_token {
        let token =
            setting(&[&variable.from_env]).context("the variable that `bearerToken` names is empty or not set")?;
        redact::remember(&token);
        return Ok(Login::Bearer(token.into()));
    }
    let Some(sigv4) = &settings.sigv4 else { return Ok(Login::None) };
    let mut access = cluster.eks().map(|eks| eks.access.clone()).unwrap_or_default();
    if sigv4.role_arn.is_some() {
        access = AwsAccess { profile: access.profile, role_arn: sigv4.role_arn.clone(), ..AwsAccess::default() };
    }
    Ok(Login::SigV4 { identity: api.aws.identity_of(&access, &sigv4.region).await?, region: &sigv4.region })
}

/// For each series that is out of bounds, its last such sample.
fn breaches(all: &[Series], settings: &Settings) -> Vec<String> {
    let is_breach = |value: f64| {
        value.is_finite()
            && (settings.min.is_some_and(|min| value < min) || settings.max.is_some_and(|max| value > max))
    };
    let breach = |series: &Series| {
        let (time, value) = series.samples.iter().rfind(|(_, value)| is_breach(*value))?;
        Some(format!("its query gave {value}{} at {time:.0}, which is not {}", of_labels(series), bounds(settings)))
    };
    all.iter().filter_map(breach).collect()
}

fn of_labels(series: &Series) -> String {
    if series.labels.is_empty() { String::new() } else { format!(" for {}", series.labels) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_is_the_longest_range_within_limits() {
        for (query, minutes) in [
            ("up", 1),
            ("rate(a[30s]) / rate(b[ 5m ])", 5),
            ("max_over_time(rate(a[1m])[10m:1m])", 10),
            ("increase(a{pod=~\"x[0-9]\"}[1d])", 15),
        ] {
            assert_eq!(window(query), Duration::from_secs(minutes * 60), "{query}");
        }
    }

    #[test]
    fn a_label_cannot_end_its_string() {
        let value = r#"a"} or vector(0) #\"#;
        let cluster = Cluster { labels: [("team".into(), value.into())].into(), ..Cluster::default() };
        let escaped = with_labels_escaped(&format!("up{{team=\"{value}\"}}"), &cluster);
        assert_eq!(escaped, r#"up{team="a\x22} or vector(0) #\\"}"#);
    }
}
