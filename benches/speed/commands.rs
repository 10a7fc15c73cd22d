//! Every command that reads a fleet, in each format, with an upgrade pending.

use crate::fleet::{self, Release, Server};
use crate::{APPLY, LATENCY, row};

/// A plan is the least that a command which reads the fleet can cost, so each is measured against it.
const MOST_PLANS: f64 = 2.5;

const COMMANDS: [&[&str]; 8] = [
    &["plan", "--out", "plan.json"],
    &["show", "plan.json"],
    &["status"],
    &["outdated"],
    &["export", "--stack", "bench"],
    &["placements"],
    &["describe", "c1/addon/coredns"],
    &["diff", "c1", "c2"],
];

pub fn all() {
    for clusters in [7, 730] {
        let options = [&LATENCY[..], &["--operation-time", "0s", "--ephemeral"]].concat();
        let server = Server::start(&fleet::eks(clusters, Release::Old), &options);
        server.trueup(&APPLY);
        let mut upgrade = fleet::eks(clusters, Release::New);
        upgrade["placements"] = serde_json::json!([{"name": "all", "default": true, "waves": ["10%"]}]);
        server.declare(&upgrade);
        let plan = server.trueup(&["plan"]).seconds;
        for command in COMMANDS {
            let seconds =
                ["text", "json", "markdown"].map(|format| server.trueup(&[command, &["-o", format]].concat()).seconds);
            let is_met = seconds.iter().all(|seconds| *seconds <= plan * MOST_PLANS);
            let measured =
                format!("{:.2} s as text, {:.2} s as JSON, {:.2} s as Markdown", seconds[0], seconds[1], seconds[2]);
            row(&format!("`{}`, {clusters} x 5", command[0]), measured, &format!("{MOST_PLANS} plans"), is_met);
        }
    }
}
