//! A set is ready only when its listener and its runners work.

use trueup::sandbox::actors::PodFailure;

use super::*;

fn with_image(image: &str) -> String {
    format!("minRunners: 2, template: {{spec: {{containers: [{{name: runner, image: 'example.com/{image}'}}]}}}}")
}

fn row(site: &Site) -> Value {
    site.run_read_only(&["status", "-o", "json"]).succeeds().json()["resources"][0].clone()
}

#[test]
fn runners_that_cannot_start_fail_the_apply_though_an_earlier_one_still_runs_a_job() {
    let cases = [
        ("0.14.2", PodFailure::ImagePull, "ImagePullBackOff"),
        ("0.15.0", PodFailure::Unschedulable, "Insufficient cpu"),
        ("0.15.0", PodFailure::CrashLoop, "CrashLoopBackOff"),
    ];
    for (version, failure, reason) in cases {
        let site = Site::stand_in();
        site.set_env("TRUEUP_TIME_SCALE", "0.004");
        site.kube.install_runner_controller(version);
        site.declare(&with_image("runner:7")).apply();
        assert_eq!(row(&site)["facts"]["runners"], json!({"current": 2, "running": 2, "pending": 0, "failed": 0}));
        site.kube.actors(|actors| {
            actors.busy_runner_sets.insert("linux".into());
            actors.pod_failure = Some(failure);
            actors.failing_image = Some("typo".into());
        });
        site.declare(&with_image("typo:7")).try_apply().fails().says("no runner works").says(reason);
        assert_eq!(row(&site)["healthy"], false);
        site.declare(&with_image("runner:7")).apply();
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_new_credential_restarts_the_listener_and_one_that_github_refuses_fails() {
    let site = Site::real();
    site.kube.actors(|actors| _ = actors.refused_github_tokens.insert("oops".into()));
    site.declare(FROM_ENV).apply();
    let (listener, pod) = (site.listener_uid(), site.pod());
    site.set_env("GH_TOKEN", "oops");
    site.try_apply().fails().says("its listener has not stayed up").says("check the credentials");
    assert_eq!(row(&site)["healthy"], false);

    site.set_env("GH_TOKEN", "the-next-token");
    site.run(&["plan", "--out", "saved.json"]).succeeds().says("restarts the listener");
    site.fault_at_write(0, Fault::KillAfter);
    site.run(&["apply", "saved.json"]).exits(-libc::SIGKILL);
    site.run(&["apply", "saved.json"]).succeeds();
    site.assert_in_sync();
    assert_ne!(site.listener_uid(), listener);
    assert_eq!(site.pod(), pod, "the runners do not restart");

    let exported = site.run(&["export", "--stack", "ci"]).succeeds().never_says("listenerTemplate");
    site.write("trueup.yaml", exported.stdout);
    site.assert_in_sync();
}

#[test]
fn the_listeners_config_passes_through_to_a_controller_that_has_it() {
    let site = Site::stand_in();
    site.declare("listenerConfig: {scaler: {qps: 50, burst: 100}}").refuses("`listenerConfig` needs controller 0.15");
    site.kube.install_runner_controller("0.15.1");
    site.apply();
    assert_eq!(site.set()["spec"]["listenerConfig"], json!({"scaler": {"qps": 50, "burst": 100}}));
    site.run(&["export", "--stack", "ci"]).succeeds().stdout_has("qps: 50");
}
