//! The user's own evidence that a cluster works. A result is a [`Health`]: a pass, a failure, too early to tell,
//! or unknown. Whatever cannot be read is unknown, and never a pass.

mod alarms;
mod command;
mod kubernetes;
mod prometheus;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::Api;
use crate::clock::is_loopback;
use crate::manifest::checks::Probe;
use crate::manifest::{Manifest, Problems};
use crate::model::{Choices, Cluster, Health, Period};
use crate::text::{list_some, redact};

const TRIES: u32 = 3;
const BETWEEN_TRIES: Duration = Duration::from_secs(10);

/// One check, as it is for one cluster.
pub struct Check {
    pub name: String,
    probe: Probe,
    /// For `alarms`: the start that all the names in its account and region share, so that one listing serves all.
    shared_prefix: String,
    baseline: kubernetes::Baseline,
    rehearsal_url: Option<String>,
}

/// By cluster, for those that have any.
pub type Checks = BTreeMap<String, Vec<Check>>;

pub fn of_fleet(manifest: &Manifest, clusters: &[&Cluster], choices: &Choices, problems: &mut Problems) -> Checks {
    let probes: Vec<_> =
        clusters.iter().map(|cluster| (*cluster, manifest.checks(cluster, choices, problems))).collect();
    let mut prefixes = alarms::SharedPrefixes::default();
    for (cluster, probes) in &probes {
        probes.values().for_each(|probe| prefixes.add(cluster, probe));
    }
    let mut checks = Checks::new();
    for (cluster, probes) in probes {
        for (name, mut probe) in probes {
            if let Probe::Prometheus(settings) = &mut probe {
                settings.query = prometheus::with_labels_escaped(&settings.query, cluster);
            }
            checks.entry(cluster.name.clone()).or_default().push(Check {
                name,
                shared_prefix: prefixes.of(cluster, &probe),
                probe,
                baseline: kubernetes::Baseline::default(),
                rehearsal_url: manifest.rehearsal_url.clone(),
            });
        }
    }
    checks
}

/// The same query to the same server cannot tell which of several clusters is in trouble.
pub fn warnings(checks: &Checks) -> Vec<String> {
    let mut askers: HashMap<(&String, &String, &String), Vec<&String>> = HashMap::new();
    for (cluster, check) in checks.iter().flat_map(|(cluster, all)| all.iter().map(move |check| (cluster, check))) {
        if let Probe::Prometheus(settings) = &check.probe {
            askers.entry((&check.name, &settings.url, &settings.query)).or_default().push(cluster);
        }
    }
    let shared = askers.into_iter().filter(|(_, clusters)| clusters.len() > 1);
    let warning = |((name, ..), clusters): ((&String, _, _), Vec<_>)| {
        let clusters = list_some(&clusters);
        format!(
            "the check {name} asks the same for {clusters}, so it may blame the wrong one; name `${{cluster.name}}` in its query"
        )
    };
    let mut warnings: Vec<_> = shared.map(warning).collect();
    warnings.sort();
    warnings
}

impl Check {
    /// What it does, in a line.
    pub fn summary(&self) -> String {
        let summary = match &self.probe {
            Probe::Kubernetes => "system pods, stuck pods and nodes".to_owned(),
            Probe::Alarms(settings) => alarms::summary(settings),
            Probe::Prometheus(settings) => prometheus::summary(settings),
            Probe::Command { arguments, .. } => command::summary(arguments),
        };
        redact::scrub(&summary).into_owned()
    }

    /// All that an approval of it covers.
    pub fn definition(&self) -> Value {
        json!([self.name, self.probe])
    }

    /// `period` is `None` before a change. An unknown result is tried a few times.
    pub async fn run(&self, api: &Api, cluster: &Cluster, period: Option<Period>) -> Health {
        let mut tries = 1;
        loop {
            let result = self.run_once(api, cluster, period).await;
            if tries == TRIES || !result.is_unknown() {
                return result;
            }
            tries += 1;
            tokio::time::sleep(api.clock.scaled(BETWEEN_TRIES)).await;
            api.forget_reads();
        }
    }

    pub async fn run_once(&self, api: &Api, cluster: &Cluster, period: Option<Period>) -> Health {
        let result = Box::pin(self.ask(api, cluster, period)).await;
        let result = result.unwrap_or_else(|error| Health::unknown(format!("{error:#}")));
        Health { reason: redact::scrub(&result.reason).into_owned(), ..result }
    }

    async fn ask(&self, api: &Api, cluster: &Cluster, period: Option<Period>) -> Result<Health> {
        if let Some(url) = &self.rehearsal_url {
            let region = cluster.region().unwrap_or_default();
            let query = [("cluster", cluster.cloud_name()), ("region", region), ("check", &self.name)];
            if let Some(failure) = api.monitoring.get(url, &query).await?["failure"].as_str() {
                return Ok(Health::broken(failure.to_owned()));
            }
            if self.asks_a_remote_service() {
                return Ok(Health::default());
            }
        }
        match &self.probe {
            Probe::Kubernetes => kubernetes::run(api, cluster, period, &self.baseline).await,
            Probe::Alarms(settings) => alarms::run(api, cluster, settings, &self.shared_prefix, period).await,
            Probe::Prometheus(settings) => prometheus::run(api, cluster, settings, period).await,
            Probe::Command { arguments, timeout } => command::run(arguments, *timeout, cluster, period).await,
        }
    }

    fn asks_a_remote_service(&self) -> bool {
        match &self.probe {
            Probe::Kubernetes | Probe::Command { .. } => false,
            Probe::Alarms(_) => true,
            Probe::Prometheus(settings) => !is_loopback(&settings.url),
        }
    }
}

/// A failure with these as its evidence, unless there are none.
fn failure(evidence: &[String]) -> Option<Health> {
    (!evidence.is_empty()).then(|| Health::broken(list_some(evidence)))
}
