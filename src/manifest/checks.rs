//! The manifest's `checks`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::placements::TimeSpan;
use super::{Node, Problems, SectionFormat, typed};
use crate::clock::is_loopback;
use crate::model::names::{Name, RoleArn, patterned_text};

pub const CHECKS: SectionFormat = SectionFormat::plain("checks", true, CheckEntry::json_schema);

pub const PROBE_KEYS: [&str; 4] = ["kubernetes", "alarms", "prometheus", "command"];
const COMMAND_TIMEOUT: Duration = Duration::from_secs(5 * 60);

patterned_text!(VariableName, "^[A-Za-z_][A-Za-z0-9_]*$", "the name of an environment variable, with no `$`");
patterned_text!(Region, "^[a-z]+(-[a-z]+)+-[0-9]+$", "an AWS region such as us-east-1");

/// Evidence that a cluster works. It takes one of `kubernetes`, `alarms`, `prometheus` and `command`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckEntry {
    /// What messages and `--skip-check` call it.
    name: Name,
    /// Fail on system pods that crash, pods without a network or a volume, and nodes gone NotReady.
    kubernetes: Option<bool>,
    /// Fail when one of these CloudWatch alarms fires.
    alarms: Option<Alarms>,
    /// Fail when a query's result is out of bounds.
    prometheus: Option<Prometheus>,
    /// A program and its arguments, run with no shell. Exit 0 passes, 1 fails, and anything else is unknown.
    command: Option<Vec<String>>,
    /// The longest that `command` may take. The default is 5m.
    timeout: Option<TimeSpan>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Alarms {
    /// Every alarm whose name starts with this. There must be one.
    pub prefix: Option<String>,
    /// These alarms, all of which must exist.
    #[serde(default)]
    pub names: Vec<String>,
    /// The default is the EKS cluster's own. Only with a region does the check reach other clusters too.
    pub region: Option<Region>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Prometheus {
    /// The server, with any path that comes before `/api/v1`.
    pub url: String,
    /// In PromQL. Every series of its result must be within the bounds.
    pub query: String,
    /// The lowest value that passes.
    pub min: Option<f64>,
    /// The highest value that passes.
    pub max: Option<f64>,
    /// Count a result with no series as a pass. A misspelt metric then passes too.
    #[serde(default)]
    pub pass_if_empty: bool,
    /// As `{fromEnv: NAME}`.
    pub bearer_token: Option<FromEnv>,
    /// Sign the requests, for Amazon Managed Service for Prometheus.
    pub sigv4: Option<SigV4>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FromEnv {
    /// The environment variable that holds it.
    pub from_env: VariableName,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SigV4 {
    /// The workspace's.
    pub region: Region,
    /// A role to assume. The default is the identity that reaches the cluster.
    pub role_arn: Option<RoleArn>,
}

#[derive(Clone, Serialize)]
pub enum Probe {
    Kubernetes,
    Alarms(Alarms),
    Prometheus(Prometheus),
    Command { arguments: Vec<String>, timeout: Duration },
}

/// A merged entry's name and probe. `None` for one that is wrong, or not known without a cluster.
pub fn probe(node: &Node, problems: &mut Problems) -> Option<(String, Probe)> {
    if PROBE_KEYS.iter().filter(|key| node.get(key).is_some()).count() != 1 {
        problems.add(&node.at, "a check takes one of `kubernetes: true`, `alarms`, `prometheus` and `command`");
        return None;
    }
    let entry: CheckEntry = typed(node, problems).filter(|_| !node.any(&Node::is_unknown))?;
    let mut refuse = |key: &str, fault: &str| problems.add(node.locate(&[key]), fault);
    let timeout = entry.timeout.as_ref().map(|span| humantime::parse_duration(span).unwrap_or_default());
    if timeout.is_some_and(|limit| limit.is_zero() || entry.command.is_none()) {
        refuse("timeout", "`timeout` is for a `command`, and must be above zero");
    }
    let probe = match entry {
        CheckEntry { alarms: Some(alarms), .. } => {
            if alarms.prefix.as_ref().is_some_and(|prefix| !prefix.is_empty()) != alarms.names.is_empty() {
                refuse("alarms", "`alarms` takes either a `prefix` or some `names`");
            }
            Probe::Alarms(alarms)
        }
        CheckEntry { prometheus: Some(prometheus), .. } => {
            prometheus.fault().into_iter().for_each(|fault| refuse("prometheus", fault));
            Probe::Prometheus(prometheus)
        }
        CheckEntry { command: Some(arguments), .. } if arguments.first().is_some_and(|program| !program.is_empty()) => {
            Probe::Command { arguments, timeout: timeout.unwrap_or(COMMAND_TIMEOUT) }
        }
        CheckEntry { kubernetes: Some(true), .. } => Probe::Kubernetes,
        _ => {
            refuse("name", "this check would test nothing; to leave clusters out of a check, use `except`");
            return None;
        }
    };
    Some((entry.name.to_string(), probe))
}

impl Prometheus {
    fn fault(&self) -> Option<&'static str> {
        let url = Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let Some(url) = url else { return Some("`url` must start with https:// or http://") };
        let has_login = self.bearer_token.is_some() || self.sigv4.is_some();
        Some(match (self.min, self.max) {
            _ if url.password().is_some() => "`url` must hold no password; use `bearerToken: {fromEnv: NAME}`",
            _ if self.bearer_token.is_some() && self.sigv4.is_some() => "keep one of `bearerToken` and `sigv4`",
            _ if has_login && url.scheme() == "http" && !is_loopback(&self.url) => {
                "a credential is sent only over https; correct `url`"
            }
            (None, None) => "say which results pass, with `min`, `max` or both",
            (Some(min), Some(max)) if min > max => "`min` is above `max`, so nothing could pass",
            _ => return None,
        })
    }
}
