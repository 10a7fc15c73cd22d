//! No-change plans beside OpenTofu's, and beside a script that only reads.

use crate::fleet::{self, ADDONS, REGION, Release, Server};
use crate::measure::{self, Usage, median};
use crate::opentofu::{self, DEFAULT, TUNED};
use crate::{APPLY, LATENCY, NO_CHANGE, ROUNDS, row};

const AT_ONCE: [&str; 2] = ["--operation-time", "0s"];

fn compare(work: &str, ours: Usage, theirs: Usage, least_ratio: f64) {
    let ratio = theirs.seconds / ours.seconds;
    let times = format!("{:.2} s against {:.2} s: {ratio:.1} times as fast", ours.seconds, theirs.seconds);
    row(work, times, &format!("{least_ratio} times"), ratio >= least_ratio);
}

/// Each runs several times, turn about.
fn medians<const N: usize>(runs: [&dyn Fn() -> Usage; N]) -> [Usage; N] {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| runs.map(|run| run())).collect();
    std::array::from_fn(|index| median(rounds.iter().map(|round| round[index])))
}

/// OpenTofu creates the add-ons, and trueup adopts them.
fn shared_fleet(clusters: usize) -> Server {
    let server = Server::start(&fleet::eks(clusters, Release::Old), &[LATENCY, AT_ONCE].concat());
    opentofu::apply(&server, clusters);
    server.trueup(&APPLY);
    server
}

fn script(server: &Server, clusters: usize) -> Usage {
    let mut python = server.command(opentofu::prefix().join("bin/python"));
    measure::run(python.args(["-c", include_str!("read_addons.py"), REGION, &clusters.to_string()]), 0)
}

pub fn without_a_limit() {
    let server = shared_fleet(1);
    let [ours, tofu, read] =
        medians([&|| server.trueup(&NO_CHANGE), &|| opentofu::plan(&server, TUNED), &|| script(&server, 1)]);
    compare("1 x 5, tuned OpenTofu", ours, tofu, 20.0);
    compare("1 x 5, the script", ours, read, 2.0);

    let server = shared_fleet(100);
    let [ours, tuned, default, read] = medians([
        &|| server.trueup(&NO_CHANGE),
        &|| opentofu::plan(&server, TUNED),
        &|| opentofu::plan(&server, DEFAULT),
        &|| script(&server, 100),
    ]);
    compare("100 x 5, OpenTofu's defaults", ours, default, 20.0);
    compare("100 x 5, tuned OpenTofu", ours, tuned, 20.0);
    compare("100 x 5, the script", ours, read, 2.0);
    let sizes = format!("{:.0} MiB against {:.0} MiB", ours.mebibytes, tuned.mebibytes);
    row("Memory, tuned OpenTofu", sizes, "a tenth", ours.mebibytes * 10.0 <= tuned.mebibytes);
    let (_, requests) = server.counting(&NO_CHANGE);
    let most = 100 * (2 + ADDONS.len()) + ADDONS.len();
    row("Requests", requests.to_string(), "7 a cluster, and 5 for the catalog", requests <= most as u64);
}

pub fn under_a_rate_limit() {
    let mut server = shared_fleet(100);
    let (_, we_need) = server.counting(&NO_CHANGE);
    let (_, they_need) = server.counted(None, || opentofu::plan(&server, TUNED));
    for rate in ["20", "50"] {
        let options = [LATENCY, ["--rate-limit", rate]].concat();
        server = server.restart(&options);
        let (ours, we_sent) = server.counting(&NO_CHANGE);
        let (default, default_sent) = server.counted(None, || opentofu::plan(&server, DEFAULT));
        let (tuned, tuned_sent) = server.counted(None, || opentofu::plan(&server, TUNED));
        compare(&format!("100 x 5 at {rate} requests a second, OpenTofu's defaults"), ours, default, 1.0);
        compare("The same, tuned OpenTofu", ours, tuned, 1.0);
        let [ours, default, tuned] = [(we_sent, we_need), (default_sent, they_need), (tuned_sent, they_need)]
            .map(|(sent, needed)| 100.0 * (sent - needed) as f64 / sent as f64);
        row("Requests refused", format!("{ours:.0}% against {default:.0}% and {tuned:.0}%"), "10%", ours < 10.0);
    }
}

/// Neither tool takes over the other's roles, so each has a sandbox of its own. OpenTofu reads its roles by name,
/// so the roles of others make no difference to it.
pub fn with_roles() {
    const CLUSTERS: usize = 30;
    let options = [LATENCY, AT_ONCE].concat();
    let [mut server, of_tofu] = [(); 2].map(|()| Server::start(&fleet::with_roles(CLUSTERS), &options));
    opentofu::apply_with_roles(&of_tofu, CLUSTERS);
    server.trueup(&APPLY);
    for (others, least_ratio, most_requests) in [(0, 10.0, 10), (3000, 1.0, 90)] {
        server = server.restart_with_other_roles(others, &options);
        let [ours, theirs] = medians([&|| server.trueup(&NO_CHANGE), &|| opentofu::plan(&of_tofu, TUNED)]);
        compare(
            &format!("{CLUSTERS} x 4 with 90 roles, and {others} of others, tuned OpenTofu"),
            ours,
            theirs,
            least_ratio,
        );
        let (_, requests) = server.counted(Some("iam"), || server.trueup(&NO_CHANGE));
        row("Requests to IAM", requests.to_string(), &most_requests.to_string(), requests <= most_requests);
    }
}
