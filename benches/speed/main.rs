//! trueup against OpenTofu and against its own targets, on `trueup sandbox serve`.
//! Run it with `benches/run`, or some of its cases with `benches/run --bench speed -- CASE...`.
//! docs/performance.md has the method.

mod fleet;
mod growth;
mod measure;
mod opentofu;

use std::io::Write;
use std::time::Duration;

use fleet::{ADDONS, Release, Server};
use measure::{Usage, median};
use opentofu::OpenTofu;
use serde_json::json;

const ROUNDS: usize = 5;
const LATENCY: [&str; 2] = ["--latency", "50ms"];
const NO_CHANGE: [&str; 2] = ["plan", "--detailed-exitcode"];
const APPLY: [&str; 3] = ["apply", "--auto-approve", "--quiet"];

fn row(work: &str, measured: String, target: &str, is_met: bool) {
    println!("| {work} | {measured} | {target} | {} |", if is_met { "yes" } else { "**no**" });
}

/// Both tools plan the same add-ons, turn about. OpenTofu creates them and trueup adopts them.
fn against_opentofu(clusters: usize, least_ratio: f64) -> Usage {
    let server = Server::start(&fleet::eks(clusters, Release::Old), &[LATENCY, ["--operation-time", "0s"]].concat());
    let tofu = OpenTofu::apply(&server, clusters);
    server.trueup(&APPLY);
    let rounds: Vec<_> = (0..ROUNDS).map(|_| (server.counting(&NO_CHANGE), tofu.plan())).collect();
    let (ours, theirs) = (median(rounds.iter().map(|round| round.0.0)), median(rounds.iter().map(|round| round.1)));
    let requests = rounds.iter().map(|round| round.0.1).max().unwrap_or(0) as usize;

    let work = format!("No-change plan, {clusters} x {}", ADDONS.len());
    let ratio = theirs.seconds / ours.seconds;
    let times = format!("{:.2} s against {:.1} s: {ratio:.0} times faster", ours.seconds, theirs.seconds);
    row(&work, times, &format!("{least_ratio} times"), ratio >= least_ratio);
    if clusters > 1 {
        let sizes = format!("{:.0} MiB against {:.0} MiB", ours.mebibytes, theirs.mebibytes);
        row("Its memory", sizes, "a tenth", ours.mebibytes * 10.0 <= theirs.mebibytes);
        let most = clusters * (2 + ADDONS.len()) + ADDONS.len();
        row("Its requests", requests.to_string(), "7 a cluster, and 5 for the catalog", requests <= most);
    }
    ours
}

/// Neither tool takes over the other's roles, so each has a sandbox of its own. OpenTofu reads its roles by name,
/// so the roles of others make no difference to it.
fn roles_against_opentofu() {
    const CLUSTERS: usize = 30;
    let options = [LATENCY, ["--operation-time", "0s"]].concat();
    let [mut server, of_tofu] = [(); 2].map(|()| Server::start(&fleet::with_roles(CLUSTERS), &options));
    let tofu = OpenTofu::apply_with_roles(&of_tofu, CLUSTERS);
    server.trueup(&[&APPLY[..], &["--timeout", "30m"]].concat());
    for (others, least_ratio, most_requests) in [(0, 10.0, 10), (3000, 1.0, 90)] {
        server = server.restart_with_other_roles(others, &options);
        let rounds: Vec<_> = (0..ROUNDS).map(|_| (server.counting_for(Some("iam"), &NO_CHANGE), tofu.plan())).collect();
        let (ours, theirs) = (median(rounds.iter().map(|round| round.0.0)), median(rounds.iter().map(|round| round.1)));
        let requests = rounds.iter().map(|round| round.0.1).max().unwrap_or(0);

        let work = format!("No-change plan, {CLUSTERS} x 4 with 90 roles, and {others} roles of others");
        let ratio = theirs.seconds / ours.seconds;
        let times = format!("{:.2} s against {:.1} s: {ratio:.1} times faster", ours.seconds, theirs.seconds);
        row(&work, times, &format!("{least_ratio} times"), ratio >= least_ratio);
        row("Its requests to IAM", requests.to_string(), &most_requests.to_string(), requests <= most_requests);
    }
}

fn a_thousand_clusters(a_hundred: Usage) {
    let server = Server::start(&fleet::eks(1000, Release::Old), &[LATENCY, ["--operation-time", "0s"]].concat());
    server.trueup(&APPLY);
    let usage = median((0..ROUNDS).map(|_| server.trueup(&NO_CHANGE)));
    let ratio = usage.seconds / a_hundred.seconds;
    row(
        "No-change plan, 1,000 x 5",
        format!("{:.2} s: {ratio:.1} times that of 100 x 5", usage.seconds),
        "12 times",
        ratio <= 12.0,
    );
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

fn a_rollout_in_waves(clusters: usize) {
    let mut manifest = fleet::in_waves_of_five(clusters);
    let server = Server::start(&manifest, &["--operation-time", "0s"]);
    server.trueup(&[&APPLY[..], &["--no-soak"]].concat());
    manifest["eksAddons"][1]["version"] = ADDONS[1].1[Release::New as usize].into();
    server.declare(&manifest);
    let (_, requests) = server.counting(&APPLY);
    server.trueup(&NO_CHANGE);
    let each = requests as f64 / clusters as f64;
    let work = format!("Upgrade of one add-on on {clusters} x 5, at 5 clusters a wave");
    row(&work, format!("{each:.1} requests a cluster"), "40", each <= 40.0);
}

fn under_a_rate_limit() {
    const RATE: f64 = 50.0;
    let server = Server::start(&fleet::eks(100, Release::Old), &["--operation-time", "0s"]);
    server.trueup(&APPLY);
    let (_, needed) = server.counting(&NO_CHANGE);
    let server = server.restart(&[LATENCY, ["--rate-limit", &RATE.to_string()]].concat());
    let (usage, sent) = server.counting(&NO_CHANGE);
    let ratio = usage.seconds / (needed as f64 / RATE);
    let measured =
        format!("{:.1} s: {ratio:.2} times requests over rate; {} refused, none failed", usage.seconds, sent - needed);
    row("100 x 5 at 50 requests a second", measured, "1.3 times", ratio <= 1.3);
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
    let seconds = measure::run(server.command(env!("CARGO_BIN_EXE_trueup")).arg("plan"), 1).seconds;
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

fn plans_against_opentofu() {
    against_opentofu(1, 30.0);
    a_thousand_clusters(against_opentofu(100, 15.0));
}

fn rollouts_in_waves() {
    a_rollout_in_waves(100);
    a_rollout_in_waves(200);
}

const CASES: [(&str, fn()); 9] = [
    ("opentofu", plans_against_opentofu),
    ("roles", roles_against_opentofu),
    ("memory", ten_thousand_clusters),
    ("waves", rollouts_in_waves),
    ("rate-limit", under_a_rate_limit),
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
