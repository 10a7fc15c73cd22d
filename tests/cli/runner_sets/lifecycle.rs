//! A set from its creation to its deletion.

use super::*;

/// The writes as `METHOD PLURAL/NAME`. Clears the log.
fn writes(site: &Site) -> Vec<String> {
    let short = |write: String| {
        let (method, path) = write.split_once(' ').unwrap();
        let mut steps = path.rsplit('/');
        let name = steps.next().unwrap();
        format!("{method} {}/{name}", steps.next().unwrap())
    };
    site.take_writes().into_iter().map(short).collect()
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_set_is_written_after_what_it_needs_and_is_ready_once_its_listener_runs() {
    let site = Site::real();
    site.declare(&format!("{FROM_ENV}, minRunners: 2, maxRunners: 5, runnerGroup: builders"));
    assert_eq!(site.plan().changes(), [format!("create {LINUX}")]);
    site.apply();
    assert_eq!(
        writes(&site),
        [
            "PATCH roles/linux-gha-rs-manager",
            "PATCH secrets/linux-gha-rs-github-secret",
            "PATCH serviceaccounts/linux-gha-rs-no-permission",
            "PATCH rolebindings/linux-gha-rs-manager",
            "PATCH autoscalingrunnersets/linux",
        ]
    );
    assert_eq!(registrations(&site), ["+prod builders"]);
    assert_finalizers_are_paired(&site.kube);
    assert_eq!(
        site.set()["spec"],
        json!({
            "githubConfigUrl": "https://github.com/acme", "githubConfigSecret": "linux-gha-rs-github-secret",
            "runnerGroup": "builders", "minRunners": 2, "maxRunners": 5,
            "template": {"spec": {
                "restartPolicy": "Never", "serviceAccountName": "linux-gha-rs-no-permission",
                "containers": [{"name": "runner", "image": "ghcr.io/actions/actions-runner:latest", "command": ["/home/runner/run.sh"]}],
            }},
        })
    );
    assert_eq!(
        site.kube.get("RoleBinding", "linux-gha-rs-manager")["subjects"],
        json!([{"kind": "ServiceAccount", "namespace": "arc-systems", "name": "arc-gha-rs-controller"}])
    );

    let row = site.run_read_only(&["status", "-o", "json"]).succeeds().json()["resources"][0].clone();
    assert_eq!([&row["health"], &row["version"]], ["ready", "0.14.2"]);
    assert_eq!(row["facts"]["runners"], json!({"current": 2, "running": 2, "pending": 0, "failed": 0}));
    site.run(&["status"]).succeeds().stdout_has("2 runners: 2 running, 0 pending, 0 failed");
    let pod = json!({"kind": "Pod", "name": "linux-x-runner-y", "namespace": site.set()["metadata"]["namespace"]});
    let event = json!({"involvedObject": pod, "reason": "Evicted", "message": "full"});
    site.kube.apply("Event", "evicted", event);
    let output = site.run_read_only(&["describe", row["address"].as_str().unwrap()]).succeeds();
    output.stdout_has("githubConfigUrl: https://").stdout_has("Evicted: full");
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn an_edit_is_made_in_place_and_waits_for_the_new_listener() {
    let site = Site::real();
    site.declare("maxRunners: 5, minRunners: 1").apply();
    let (set, listener) = (site.set()["metadata"]["uid"].clone(), site.listener_uid());
    site.clear_log();
    assert_eq!(site.declare("maxRunners: 9").diff(), ["maxRunners 5 -> 9", "minRunners 1 -> null"]);
    site.apply();
    assert_eq!(writes(&site), ["PATCH roles/linux-gha-rs-manager", "PATCH autoscalingrunnersets/linux"]);
    assert_eq!(site.set()["metadata"]["uid"], set);
    assert_ne!(site.listener_uid(), listener);
}

#[test]
fn an_edit_that_breaks_the_listener_fails_with_the_reason() {
    let site = Site::stand_in();
    site.declare("maxRunners: 5").apply();
    site.once(
        |request| request.is_write,
        |state| {
            state.kube.get_mut("prod").unwrap().actors.failing_listeners = true;
            trueup::sandbox::Verdict::Proceed
        },
    );
    site.declare("maxRunners: 9").try_apply().fails().says("CrashLoopBackOff");
    site.run(&["status"]).succeeds().stdout_has("not ready");
}

#[test]
fn a_set_that_github_does_not_register_fails_and_points_to_the_logs() {
    let site = Site::stand_in();
    site.kube.actors(|actors| actors.bad_github_credentials = true);
    site.declare("").try_apply().fails().says("not registered with GitHub").says("kubectl -n arc-systems logs");
    assert_eq!(site.plan().changes(), [format!("wait {LINUX}")]);
    site.kube.actors(|actors| actors.bad_github_credentials = false);
    site.apply();
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_delete_takes_the_set_first_and_waits_for_running_jobs() {
    let site = Site::real();
    site.declare(&format!("{FROM_ENV}, {KUBERNETES_MODE}")).apply();
    site.kube.actors(|actors| actors.busy_runner_sets = ["linux".into()].into());
    let before = objects(&site.kube);
    site.clear_log();
    site.declare_none().run_read_only(&["apply", "--auto-approve"]).fails().says("--allow-delete");

    let mut apply = site.command(&["apply", "--auto-approve", "--allow-delete"]).spawn();
    apply.wait_for("waiting for running jobs to finish");
    assert_eq!(objects(&site.kube), before);
    site.kube.actors(|actors| actors.busy_runner_sets.clear());
    apply.wait().succeeds();

    let writes = writes(&site);
    assert_eq!(writes.first().unwrap(), "DELETE autoscalingrunnersets/linux");
    assert_eq!(writes.last().unwrap(), "DELETE roles/linux-gha-rs-manager");
    assert!(objects(&site.kube).is_empty());
    assert_eq!(registrations(&site), ["+prod Default", "-prod Default"]);
    assert!(site.kube.find("Secret", "github").is_some());
    site.assert_in_sync();
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_change_of_mode_swaps_the_accounts_and_leaves_no_finalizer_hanging() {
    let site = Site::real();
    site.declare("containerMode: {type: dind}").apply();
    site.declare(KUBERNETES_MODE).apply();
    assert_eq!(
        objects(&site.kube),
        [
            "AutoscalingRunnerSet/linux",
            "Role/linux-gha-rs-kube-mode",
            "Role/linux-gha-rs-manager",
            "RoleBinding/linux-gha-rs-kube-mode",
            "RoleBinding/linux-gha-rs-manager",
            "ServiceAccount/linux-gha-rs-kube-mode",
        ]
    );
    assert!(site.pod()["initContainers"].is_null());
    assert_finalizers_are_paired(&site.kube);

    site.declare("template: {spec: {serviceAccountName: own}}").apply();
    assert!(site.kube.names("ServiceAccount").is_empty());
    assert_finalizers_are_paired(&site.kube);
    assert_eq!(registrations(&site), ["+prod Default"]);
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_new_group_and_labels_are_one_replacement() {
    let site = Site::real();
    site.declare("").apply();
    site.declare("runnerGroup: gpu, scaleSetLabels: [x64, large]");
    site.run_read_only(&["apply", "--auto-approve"]).fails().says("--allow-delete");
    site.apply();
    assert_eq!(registrations(&site), ["+prod Default", "-prod Default", "+prod gpu"]);
    assert_eq!(site.set()["spec"]["runnerScaleSetLabels"], json!(["x64", "large"]));
    assert_finalizers_are_paired(&site.kube);
}

#[test]
fn a_set_moves_to_another_namespace_by_one_replacement() {
    let site = Site::stand_in();
    site.declare(FROM_ENV).apply();
    site.manifest(&manifest(&entry("other", FROM_ENV)));
    site.refuses("namespace other does not exist");
    site.kube.within("other").create_namespace();
    assert_eq!(site.plan().changes(), [format!("replace {LINUX}")]);
    site.apply();
    assert!(objects(&site.kube).is_empty());
    assert_finalizers_are_paired(&site.kube.within("other"));
    assert_eq!(registrations(&site), ["+prod Default", "-prod Default", "+prod Default"]);
}
