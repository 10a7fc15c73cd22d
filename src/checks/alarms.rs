//! The check of CloudWatch alarms.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use super::failure;
use crate::api::Api;
use crate::api::monitoring::{Alarm, CloudWatch};
use crate::manifest::checks::{Alarms, Probe};
use crate::model::access::AwsAccess;
use crate::model::{Cluster, Health, Period};
use crate::text::list_some;

/// For each identity and region, the start that all of its checks' alarm names share.
#[derive(Default)]
pub struct SharedPrefixes(HashMap<(AwsAccess, String), String>);

impl SharedPrefixes {
    pub fn add(&mut self, cluster: &Cluster, probe: &Probe) {
        let Probe::Alarms(settings) = probe else { return };
        for name in settings.prefix.iter().chain(&settings.names) {
            let shared = self.0.entry(place(cluster, settings)).or_insert_with(|| name.clone());
            while !name.starts_with(shared.as_str()) {
                shared.pop();
            }
        }
    }

    pub fn of(&self, cluster: &Cluster, probe: &Probe) -> String {
        let Probe::Alarms(settings) = probe else { return String::new() };
        self.0.get(&place(cluster, settings)).cloned().unwrap_or_default()
    }
}

fn place(cluster: &Cluster, settings: &Alarms) -> (AwsAccess, String) {
    let (access, region) = cluster.eks().map(|eks| (eks.access.clone(), eks.region.clone())).unwrap_or_default();
    (access, settings.region.as_ref().map_or(region, ToString::to_string))
}

pub fn summary(settings: &Alarms) -> String {
    match &settings.prefix {
        Some(prefix) => format!("the CloudWatch alarms {prefix}*"),
        None => format!("the CloudWatch alarms {}", settings.names.join(", ")),
    }
}

pub async fn run(
    api: &Api,
    cluster: &Cluster,
    settings: &Alarms,
    shared_prefix: &str,
    period: Option<Period>,
) -> Result<Health> {
    let (access, region) = place(cluster, settings);
    let identity = api.aws.identity_of(&access, &region).await?;
    let cloudwatch = CloudWatch { monitoring: &api.monitoring, identity, region: &region };
    let listed = cloudwatch.alarms(shared_prefix).await?;
    let is_meant = |alarm: &&Alarm| match &settings.prefix {
        Some(prefix) => alarm.name.starts_with(prefix),
        None => settings.names.contains(&alarm.name),
    };
    let alarms: Vec<_> = listed.iter().filter(is_meant).collect();

    let firing = alarms.iter().filter(|alarm| alarm.state == "ALARM");
    let mut evidence: Vec<_> =
        firing.map(|alarm| format!("the alarm {} is firing ({})", alarm.name, alarm.reason)).collect();
    // Only its history shows an alarm that fired and cleared while nobody was looking.
    if let Some(since) = period.and_then(|period| period.since).filter(|_| evidence.is_empty()) {
        for alarm in alarms.iter().filter(|alarm| alarm.changed_at.is_some_and(|time| time >= since)) {
            let fired = cloudwatch.last_fired(&alarm.name, since).await?;
            evidence.extend(fired.map(|time| format!("the alarm {} fired at {time:.0}", alarm.name)));
        }
    }
    if let Some(failure) = failure(&evidence) {
        return Ok(failure);
    }

    // CloudWatch leaves out an alarm that does not exist, with no error.
    let missing: Vec<_> =
        settings.names.iter().filter(|name| alarms.iter().all(|alarm| alarm.name != **name)).collect();
    ensure!(missing.is_empty(), "{region} has no alarm named {}", list_some(&missing));
    ensure!(!alarms.is_empty(), "{region} has none of {}", summary(settings));
    if let Some(alarm) = alarms.iter().find(|alarm| alarm.state != "OK" || alarm.doubt.is_some()) {
        bail!("the alarm {} is in {}", alarm.name, alarm.doubt.as_ref().unwrap_or(&alarm.state));
    }
    Ok(Health::default())
}
