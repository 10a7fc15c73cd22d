//! Each sort of check, against the program that it asks. `fleets/checked.rs` has what a result does to a rollout.

mod alarms;
mod kubernetes;
mod prometheus;

use axum::http::HeaderMap;
use serde_json::{Value, json};

use crate::support::*;

const OLD: &str = "v1.11.3-eksbuild.1";
const NEW: &str = "v1.11.4-eksbuild.2";

/// CoreDNS runs at [`OLD`] on `canary` and `prod`.
fn two_waves() -> World {
    let world = World::new();
    world.eks("canary");
    world.eks("prod");
    declare(&world, "", "", OLD);
    world.apply();
    world
}

fn declare(world: &World, check: &str, rollout: &str, version: &str) {
    let checks = if check.is_empty() { String::new() } else { format!("{{name: probe, {check}}}") };
    world.manifest(&format!(
        "
        stack: dns
        clusters:
          - {{name: canary, eks: {{region: {REGION}}}, kube: {{context: canary}}, labels: {{canary: 'yes'}}}}
          - {{name: prod, eks: {{region: {REGION}}}}}
        placements: [{{name: all, waves: [{{canary: 'yes'}}], rollout: {{{rollout}}}}}]
        checks: [{checks}]
        eksAddons: [{{name: coredns, placement: all, version: {version}}}]
        "
    ));
}

fn versions(world: &World) -> [String; 2] {
    ["canary", "prod"].map(|cluster| world.addon(cluster, "coredns").unwrap().version)
}

/// What `status --checks` says of the canary, as `RESULT: REASON`.
fn verdict(world: &World, check: &str) -> String {
    declare(world, check, "", OLD);
    let status = world.run_read_only(&["status", "--checks", "--target", "canary", "-o", "json"]).succeeds().json();
    let [result, reason] = ["result", "reason"].map(|key| status["checks"][0][key].as_str().unwrap().to_owned());
    format!("{result}: {reason}")
}

#[track_caller]
fn assert_verdict(world: &World, check: &str, result: &str, reason: &str) {
    let said = verdict(world, check);
    assert!(said.starts_with(result) && said.contains(reason), "{check} gave {said}");
}

/// Answers every request on loopback with what `reply` makes of its headers and body. Returns the URL.
fn serve(reply: impl Fn(&HeaderMap, &str) -> String + Clone + Send + Sync + 'static) -> String {
    block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let handler = move |headers: HeaderMap, body: String| std::future::ready(reply(&headers, &body));
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        url
    })
}

#[test]
fn a_command_gets_its_cluster_no_shell_and_a_time_limit() {
    let world = two_waves();
    world.program("smoke", r#"echo "$TRUEUP_CLUSTER in $TRUEUP_CLUSTER_REGION got $1"; exit 1"#);
    assert_verdict(&world, "command: [smoke, '; exit 0']", "fail", "canary in us-east-1 got ; exit 0");
    world.run(&["status", "--checks", "--detailed-exitcode"]).exits(2).stdout_has("Checks: 2 fail");
    world.run(&["validate"]).succeeds().stdout_has("probe");
    assert_verdict(&world, "command: [missing]", "unknown", "cannot be run");
    assert_verdict(&world, "command: [/bin/sleep, '60'], timeout: 1s", "unknown", "did not end within 1s");
}

#[test]
fn a_check_a_window_or_a_freeze_that_could_not_work_is_refused() {
    let world = World::new();
    for (section, cause) in [
        ("checks: [{name: a}]", "takes one of"),
        ("checks: [{name: a, kubernetes: false}]", "would test nothing"),
        ("checks: [{name: a, alarms: {}}]", "either a `prefix` or some `names`"),
        ("checks: [{name: a, prometheus: {url: 'https://example.com', query: up}}]", "say which results pass"),
        (
            "checks: [{name: a, prometheus: {url: 'http://example.com', query: up, min: 1, bearerToken: {fromEnv: T}}}]",
            "only over https",
        ),
        ("windows: [{from: '09:00', to: '16:00'}]", "zone"),
        ("windows: [{from: '09:00', to: '16:00', zone: Europe/Berln}]", "such as Europe/Berlin"),
        ("windows: [{from: '09:00', to: '09:00', zone: UTC}]", "needs a length"),
        ("freezes: [{from: 2027-02-30, to: 2027-03-01, zone: UTC}]", "there is no day 2027-02-30"),
        ("freezes: [{from: 2027-12-18, to: 2027-01-03, zone: UTC}]", "would end before it begins"),
    ] {
        world.manifest(&format!("stack: s\nclusters: [{{name: a, eks: {{region: {REGION}}}}}]\n{section}"));
        world.run(&["validate"]).fails().says("trueup.yaml:3:").says(cause);
    }
}
