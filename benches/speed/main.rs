//! trueup against OpenTofu and against its own targets, on `trueup sandbox serve`.
//! Run it with `benches/run`, or some of its cases with `benches/run --bench speed -- CASE...`.
//! docs/performance.md has the method.

mod commands;
mod fleet;
mod growth;
mod measure;
mod opentofu;
mod rivals;

use std::io::Write;
use std::time::Duration;

use fleet::{Release, Server};
use measure::{Usage, median};
use serde_json::json;

const ROUNDS: usize = 5;
const LATENCY: [&str; 2] = ["--latency", "50ms"];
const NO_CHANGE: [&str; 2] = ["plan", "--detailed-exitcode"];
const APPLY: [&str; 3] = ["apply", "--auto-approve", "--quiet"];

fn row(work: &str, measured: String, target: &str, is_met: bool) {
    println!("| {work} | {measured} | {target} | {} |", if is_met { "yes" } else { "**no**" });
}

fn no_change_plan(clusters: usize) -> Usage {
    let options = [&LATENCY[..], &["--operation-time", "0s", "--ephemeral"]].concat();
    let server = Server::start(&fleet::eks(clusters, Release::Old), &options);
    server.trueup(&APPLY);
    median((0..ROUNDS).map(|_| server.trueup(&NO_CHANGE)))
}

fn a_thousand_clusters() {
    let usage = no_change_plan(1000);
    let ratio = usage.seconds / no_change_plan(100).seconds;
    let measured = format!("{:.2} s: {ratio:.1} times that of 100 x 5", usage.seconds);
    row("No-change plan, 1,000 x 5", measured, "12 times", ratio <= 12.0);
    row("Its memory", format!("{:.0} MiB", usage.mebibytes), "150 MiB", usage.mebibytes < 150.0);
}

fn ten_thousand_clusters() {
    // A sandbox that keeps its state writes all of it after each change, which at this size would take most of the time.
    let options = [&LATENCY[..], &["--operation-time", "0s", "--ephemeral"]].concat();
    let server = Server::start(&fleet::eks(10_000, Release::Old), &options);
    server.trueup(&APPLY);
    let usage = server.trueup(&NO_CHANGE);
    let measured = format!("{:.0} MiB, in {:.0} s", usage.mebibytes, usage.seconds);
    row("Memory of a no-change plan, 10,000 x 5", measured, "250 MiB", usage.mebibytes < 250.0);
}

/// A reading counts as old after a minute, so each wave takes longer than that.
fn a_rollout_in_waves(clusters: usize) {
    let server = Server::start(&fleet::in_waves_with_roles(clusters, Release::Old), &["--operation-time", "0s"]);
    // Making hundreds of roles at IAM's pace would take longer than the rollout.
    measure::run(server.command(fleet::binary()).env("TRUEUP_TIME_SCALE", "0.05").args(APPLY), 0);
    let server = server.restart(&["--operation-time", "61s"]);
    // The simulated IAM takes as long as an operation to show the new roles.
    std::thread::sleep(Duration::from_secs(61));
    server.trueup(&NO_CHANGE);
    server.declare(&fleet::in_waves_with_roles(clusters, Release::New));
    let (_, for_the_plan) = server.counted(Some("iam"), || server.trueup(&["plan"]));
    let ((_, to_iam), requests) = server.counted(None, || server.counted(Some("iam"), || server.trueup(&APPLY)));
    server.trueup(&NO_CHANGE);
    let each = requests as f64 / clusters as f64;
    let work = format!("Upgrade of one add-on on {clusters} x 5 with roles, in waves of 10 clusters and 61 s");
    let measured = format!("{each:.1} requests a cluster, {to_iam} to IAM; its plan alone has {for_the_plan}");
    row(&work, measured, "40, and none to IAM after the plan", each <= 40.0 && to_iam <= for_the_plan);
}

fn many_aks_clusters() {
    let server = Server::start(&fleet::aks(200), &[LATENCY, ["--operation-time", "0s"]].concat());
    server.trueup(&APPLY);
    let (usage, requests) = server.counting(&NO_CHANGE);
    row(
        "No-change plan, 200 AKS clusters of 5 pools",
        format!("{:.2} s, {requests} requests", usage.seconds),
        "2 pages and a token",
        requests <= 3,
    );
}

fn many_updates() {
    let one_update = Duration::from_secs(5);
    let server = Server::start(&fleet::eks(100, Release::Old), &["--operation-time", "0s"]);
    server.trueup(&APPLY);
    let server = server.restart(&[LATENCY, ["--operation-time", &format!("{}s", one_update.as_secs())]].concat());
    server.declare(&fleet::eks(100, Release::New));
    let seconds = server.trueup(&APPLY).seconds;
    server.trueup(&NO_CHANGE);
    let ratio = seconds / one_update.as_secs_f64();
    row(
        "Apply of 100 x 5 updates of 5 s each",
        format!("{seconds:.1} s: {ratio:.1} times one update"),
        "3 times",
        ratio <= 3.0,
    );
}

/// Its API server takes connections and never answers.
fn one_dead_cluster() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut manifest = fleet::eks(100, Release::Old);
    let server = Server::start(&manifest, &LATENCY);
    let kubeconfig = json!({
        "clusters": [{"name": "dead", "cluster": {"server": format!("https://{}", silent.local_addr().unwrap())}}],
        "users": [{"name": "dead", "user": {"token": "unused"}}],
        "contexts": [{"name": "dead", "context": {"cluster": "dead", "user": "dead"}}],
    });
    std::fs::write(server.folder().join("dead.json"), kubeconfig.to_string()).unwrap();
    manifest["clusters"][0]["kube"] = json!({"context": "dead", "kubeconfig": "dead.json"});
    (manifest["proxyGroups"], manifest["runnerScaleSets"]) = (json!([]), json!([]));
    server.declare(&manifest);
    let seconds = measure::run(server.command(fleet::binary()).arg("plan"), 1).seconds;
    row("Plan of 100 x 5 with one dead cluster", format!("{seconds:.1} s"), "30 s", seconds <= 30.0);
}

fn oversized_input() {
    let bomb = (1..30).fold("x-0: &a0 [lol]\n".to_owned(), |text, level| {
        text + &format!("x-{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9))
    });
    // Written in pieces: a child's peak memory starts from that of the process which spawned it.
    let pieces =
        [("a: b\n", 20 << 10), ("[", 30 << 10), ("- 1\n", 7 << 10)].map(|(line, times)| (line.repeat(1 << 10), times));
    let usages: Vec<_> = pieces
        .into_iter()
        .chain([(bomb, 1)])
        .map(|(piece, times)| {
            let mut file = tempfile::NamedTempFile::new().unwrap();
            (0..times).for_each(|_| file.write_all(piece.as_bytes()).unwrap());
            fleet::refusal(file.path())
        })
        .collect();
    let (seconds, mebibytes) = usages
        .iter()
        .fold((0.0, 0.0), |(seconds, mebibytes), usage| (usage.seconds.max(seconds), usage.mebibytes.max(mebibytes)));
    let measured = format!("{seconds:.2} s and {mebibytes:.0} MiB at most");
    row(
        "Refusing 100 MiB, deep nesting, 7 million values, an alias bomb",
        measured,
        "1 s, 200 MiB",
        seconds < 1.0 && mebibytes < 200.0,
    );
}

/// They only wait, so they can share the machine.
fn rollouts_in_waves() {
    std::thread::scope(|scope| {
        scope.spawn(|| a_rollout_in_waves(100));
        a_rollout_in_waves(200);
    });
}

const CASES: [(&str, fn()); 12] = [
    ("opentofu", rivals::without_a_limit),
    ("roles", rivals::with_roles),
    ("thousand", a_thousand_clusters),
    ("commands", commands::all),
    ("memory", ten_thousand_clusters),
    ("waves", rollouts_in_waves),
    ("rate-limit", rivals::under_a_rate_limit),
    ("aks", many_aks_clusters),
    ("updates", many_updates),
    ("dead-cluster", one_dead_cluster),
    ("oversized", oversized_input),
    ("growth", growth::all),
];

fn main() {
    // Cargo adds flags of its own, such as `--bench`.
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names = CASES.map(|(name, _)| name);
    for name in &wanted {
        assert!(names.contains(&name.as_str()), "there is no case {name}; choose from {}", names.join(", "));
    }
    println!("| Work | Measured | Target | Met |\n|---|---|---|---|");
    for (name, run) in CASES {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            run();
        }
    }
}
