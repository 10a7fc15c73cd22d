//! The check of a Prometheus query. `TRUEUP_PROMETHEUS` names the real server.

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use trueup::sandbox::Verdict;

use super::*;

const QUERY: &str = r#"dns_errors{cluster="${cluster.name}"}"#;

/// A real Prometheus that scrapes the canary's error rate, which a test sets.
struct Metrics {
    server: Daemon,
    canary: Arc<Mutex<f64>>,
}

impl Metrics {
    fn start(world: &World) -> Self {
        let canary = Arc::new(Mutex::new(0.0));
        let value = canary.clone();
        let exporter = serve(move |_, _| {
            format!("dns_errors{{cluster=\"canary\"}} {}\ndns_errors{{cluster=\"prod\"}} 0\n", value.lock().unwrap())
        });
        let target = exporter.trim_start_matches("http://");
        let job = format!("{{job_name: dns, scrape_interval: 200ms, static_configs: [{{targets: ['{target}']}}]}}");
        world.write("prometheus/prometheus.yml", format!("scrape_configs: [{job}]"));
        let mut command = Command::new(tool("TRUEUP_PROMETHEUS"));
        command.current_dir(world.folder().join("prometheus")).env_clear();
        // Some releases do not say which port they chose, so each server has a loopback address to itself.
        let address = format!("127.{}.{}.1:9090", fastrand::u8(1..), fastrand::u8(..));
        command.args(["--web.listen-address", &address, "--web.route-prefix=/metrics-api"]);
        let metrics = Self { server: Daemon::start(command), canary };
        metrics.set(world, 0.0, "pass");
        metrics
    }

    fn check(&self, query: &str, bounds: &str) -> String {
        format!("prometheus: {{url: '{}/metrics-api', query: '{query}', {bounds}}}", self.server.url())
    }

    fn errors(&self) -> String {
        self.check(QUERY, "max: 0.01")
    }

    fn set(&self, world: &World, value: f64, result: &str) {
        *self.canary.lock().unwrap() = value;
        eventually("the value is scraped", || verdict(world, &self.errors()).starts_with(result));
    }
}

#[test]
#[ignore = "needs Prometheus"]
fn in_a_real_prometheus_only_numbers_within_the_bounds_pass_and_a_breach_rolls_back() {
    let world = two_waves();
    let metrics = Metrics::start(&world);
    for (query, bounds, result, reason) in [
        ("dns_errros", "max: 1", "unknown", "no data"),
        ("dns_errors > 1", "max: 1, passIfEmpty: true", "pass", ""),
        ("dns_errors / dns_errors", "max: 1", "unknown", "NaN"),
        ("1 / dns_errors", "min: 1", "unknown", "inf"),
        ("dns_errors(", "max: 1", "unknown", "parse error"),
        ("scalar(count(dns_errors))", "min: 2, max: 2", "pass", ""),
        ("dns_errors or vector(5)", "max: 1", "fail", "gave 5"),
    ] {
        assert_verdict(&world, &metrics.check(query, bounds), result, reason);
    }

    let value = metrics.canary.clone();
    world.once(
        |request| request.operation == "UpdateAddon",
        move |_| {
            *value.lock().unwrap() = 0.5;
            Verdict::Proceed
        },
    );
    declare(&world, &metrics.errors(), "onFailure: rollback", NEW);
    world.try_apply().fails().stderr_has("its query gave 0.5").stderr_has("was rolled back");
    assert_eq!(versions(&world), [OLD; 2]);

    metrics.set(&world, 0.0, "pass");
    declare(&world, &metrics.errors(), "", NEW);
    world.run(&["apply", "--auto-approve", "--retry"]).succeeds();
    world.assert_in_sync();
}

#[test]
#[ignore = "needs Prometheus"]
fn a_real_prometheus_tells_of_a_breach_between_two_runs() {
    let world = two_waves();
    let metrics = Metrics::start(&world);
    declare(&world, &metrics.errors(), "minSuccessTime: 1d", NEW);
    world.try_apply().exits(3);
    metrics.set(&world, 0.5, "fail");
    // A range query has a point every 15 seconds.
    std::thread::sleep(Duration::from_secs(16));
    metrics.set(&world, 0.0, "pass");
    declare(&world, &metrics.errors(), "minSuccessTime: 1d", NEW);
    world.try_apply().fails().stderr_has("its query gave 0.5");
}

#[test]
fn a_query_carries_its_token_or_signature_and_shows_neither() {
    let world = two_waves();
    world.set_env("METRICS_TOKEN", "opaque-value");
    let url =
        serve(|headers, _| json!({"status": "error", "error": headers["authorization"].to_str().unwrap()}).to_string());
    let check = |login: &str| format!("prometheus: {{url: '{url}', query: up, min: 1, {login}}}");
    let said = verdict(&world, &check("bearerToken: {fromEnv: METRICS_TOKEN}"));
    assert!(said.contains("Bearer") && !said.contains("opaque-value"), "{said}");
    assert_verdict(&world, &check("bearerToken: {fromEnv: UNSET}"), "unknown", "not set");

    let url = serve(|headers, _| {
        let is_signed = headers["authorization"].to_str().unwrap().contains("/eu-west-1/aps/aws4_request");
        json!({"status": "success", "data": {"resultType": "scalar", "result": [0, u8::from(is_signed).to_string()]}})
            .to_string()
    });
    assert_verdict(
        &world,
        &format!("prometheus: {{url: '{url}', query: up, min: 1, sigv4: {{region: eu-west-1}}}}"),
        "pass",
        "",
    );
}
