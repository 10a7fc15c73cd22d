//! Inputs whose cost could grow faster than they do.

use serde_json::{Value, json};

use crate::fleet::{self, Release, Server};
use crate::measure::Usage;
use crate::row;

/// Three times the input takes nine times as long where the cost is quadratic.
const MOST_GROWTH: f64 = 4.5;

/// `measure` gets a number of clusters, first a third of `clusters` and then all.
fn at_two_sizes(work: &str, clusters: usize, most_mebibytes: f64, measure: impl Fn(usize) -> Usage) {
    let (small, large) = (measure(clusters / 3), measure(clusters));
    let growth = large.seconds / small.seconds;
    let measured = format!("{:.0} MiB, {:.2} s: {growth:.1} times a third's", large.mebibytes, large.seconds);
    let is_met = large.mebibytes < most_mebibytes && growth <= MOST_GROWTH;
    row(work, measured, &format!("{most_mebibytes} MiB, linear"), is_met);
}

fn saved_plan_with_a_secret(clusters: usize) -> Usage {
    let mut manifest = fleet::eks(clusters, Release::Old);
    manifest["eksAddons"][1]["configurationValues"] = json!({"podAnnotations": {"motd": {"fromEnv": "MOTD"}}});
    let mut server = Server::start(&manifest, &[]);
    server.environment.insert("MOTD".into(), "words of the day".into());
    server.trueup(&["plan", "--out", "plan.json"])
}

fn required_pattern(clusters: usize) -> Usage {
    let mut manifest = fleet::aks(clusters);
    manifest["aksTags"][0]["tags"] = json!({"name": "${cluster.name}", "owner": {"require": r"\w{1,64}@example\.com"}});
    fleet::validation(&manifest)
}

fn report_of_own_keys(clusters: usize) -> Usage {
    let mut manifest = fleet::aks(clusters);
    let entry = |number| json!({"clusters": [format!("c{number}")], "tags": {format!("key-{number}"): "own"}});
    manifest["aksTags"] = (0..clusters).map(entry).collect();
    Server::start(&manifest, &["--ephemeral"]).trueup(&["tags"])
}

/// Each cluster has a label and an entry of its own, which `aim` gives one key.
fn with_an_entry_each(clusters: usize, aim: impl Fn(usize) -> (&'static str, Value)) -> Value {
    let mut manifest = fleet::eks(clusters, Release::Old);
    for (number, cluster) in manifest["clusters"].as_array_mut().unwrap().iter_mut().enumerate() {
        cluster["name"] = format!("c{number}-prod").into();
        cluster["labels"] = json!({"site": format!("s{number}")});
    }
    let entry = |(key, value): (&str, Value)| json!({"name": "coredns", key: value});
    manifest["eksAddons"] = (0..clusters).map(aim).map(entry).collect();
    manifest
}

fn a_placement_each(clusters: usize) -> Usage {
    let mut manifest = with_an_entry_each(clusters, |number| ("placement", json!(format!("p{number}"))));
    let placement = |number| json!({"name": format!("p{number}"), "selector": {"site": format!("s{number}")}});
    manifest["placements"] = (0..clusters).map(placement).collect();
    fleet::validation(&manifest)
}

fn a_pattern_each(clusters: usize) -> Usage {
    fleet::validation(&with_an_entry_each(clusters, |number| ("clusters", json!([format!("c{number}-*")]))))
}

pub fn all() {
    at_two_sizes("`plan --out`, one secret on 100 clusters", 100, 150.0, saved_plan_with_a_secret);
    at_two_sizes("`validate`, 100 clusters, `require` and `${cluster.name}`", 100, 100.0, required_pattern);
    at_two_sizes("`tags`, 1,000 clusters with a key each", 1000, 100.0, report_of_own_keys);
    at_two_sizes("`validate`, 3,000 clusters with a placement each", 3000, 100.0, a_placement_each);
    at_two_sizes("The same with a pattern entry each", 3000, 100.0, a_pattern_each);
}
