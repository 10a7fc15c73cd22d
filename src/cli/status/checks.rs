//! `status --checks`: runs each check once, and shows the results.

use std::collections::HashMap;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde::Serialize;

use crate::checks::Check;
use crate::model::{Cluster, Period};
use crate::plan::{FullPlan, Planner};
use crate::render::table::Table;
use crate::render::{self, fold};

/// A command is a process, and a fleet may have thousands of clusters.
const MOST_AT_ONCE: usize = 32;

#[derive(Serialize)]
pub struct CheckResult {
    cluster: String,
    name: String,
    /// `pass`, `fail` or `unknown`.
    result: &'static str,
    reason: String,
}

impl CheckResult {
    pub fn passes(&self) -> bool {
        self.result == "pass"
    }
}

/// Only the present counts. Trouble from before a cluster's last change is passed over, as a gate would.
pub async fn run(planner: &Planner<'_>, full: &FullPlan) -> Vec<CheckResult> {
    let mut last_changes: HashMap<&str, Timestamp> = HashMap::new();
    for (item, time) in full.items.iter().filter_map(|item| Some((item, item.evidence.record.time()?))) {
        let last = last_changes.entry(&item.cluster.name).or_insert(time);
        *last = time.max(*last);
    }
    let run_one = async |(cluster, check): (&Cluster, &Check)| {
        let changed_at = last_changes.get(cluster.name.as_str()).copied().unwrap_or(Timestamp::MIN);
        let health = check.run_once(&planner.session.api, cluster, Some(Period { changed_at, since: None })).await;
        let result = match &health {
            health if health.is_healthy() => "pass",
            health if health.is_unhealthy() => "fail",
            _ => "unknown",
        };
        CheckResult { cluster: cluster.name.clone(), name: check.name.clone(), result, reason: health.reason }
    };
    let clusters = planner.fleet.seen.iter().filter(|cluster| planner.scope.touches_cluster(&cluster.name));
    let due = clusters
        .flat_map(|cluster| full.checks.get(&cluster.name).into_iter().flatten().map(|check| (&**cluster, check)));
    stream::iter(due).map(run_one).buffered(MOST_AT_ONCE).collect().await
}

/// Clusters with the same result share a row, and passes come last. `None` where there is nothing to show.
pub fn table(results: &[CheckResult], hides_passes: bool, list_all: bool) -> Option<Table> {
    let shown = results.iter().filter(|one| !(hides_passes && one.passes()));
    let mut groups = fold(shown, |one| (&one.name, one.result, &one.reason));
    groups.sort_by_key(|group| (group[0].passes(), &group[0].name));
    let row = |group: &Vec<&CheckResult>| {
        let CheckResult { name, result, reason, .. } = group[0];
        let clusters: Vec<_> = group.iter().map(|one| one.cluster.as_str()).collect();
        let clusters = format!("on {}", render::clusters(&clusters, list_all || !group[0].passes()));
        let details = [clusters, reason.clone()].into_iter().filter(|line| !line.is_empty()).collect();
        vec![vec![name.clone()], vec![(*result).to_owned()], details]
    };
    (!groups.is_empty())
        .then(|| Table { header: vec!["CHECK", "RESULT", "DETAILS"], rows: groups.iter().map(row).collect() })
}

pub fn summary(results: &[CheckResult]) -> String {
    let count = |word| results.iter().filter(|one| one.result == word).count();
    format!("Checks: {} fail, {} unknown, {} pass.", count("fail"), count("unknown"), count("pass"))
}
