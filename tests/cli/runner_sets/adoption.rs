//! Sets that Helm installed.

use super::*;

const DIND: &str = "runnerGroup: builders, maxRunners: 5, containerMode: {type: dind}, \
                    template: {spec: {containers: [{name: runner, image: 'example.com/runner:7', resources: {limits: {cpu: 2}}}]}}";

/// Installs the set as Helm does: the same objects, created outright, with its own labels and annotations.
pub fn helm_install(site: &Site, fields: &str) {
    site.declare(fields).try_apply().succeeds();
    let read = |object: &String| object.split_once('/').map(|(kind, name)| site.kube.get(kind, name)).unwrap();
    let written: Vec<_> = objects(&site.kube).iter().rev().map(read).collect();
    site.declare_none().try_apply().succeeds();
    for mut object in written {
        let old = object["metadata"].take();
        let is_set = object["kind"] == SET;
        let release = json!({
            "status": null,
            "metadata": {
                "name": old["name"], "namespace": old["namespace"], "labels": old["labels"], "annotations": old["annotations"],
                "finalizers": (!is_set).then_some([PROTECTION]),
            },
        });
        let marks = json!({"metadata": {
            "labels": {"trueup/stack": null, "app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": "gha-rs-0.14.2"},
            "annotations": {
                "trueup/owner": null, "runner-scale-set-id": null, "meta.helm.sh/release-name": "linux",
                "actions.github.com/values-hash": is_set.then_some("0123abcd"),
            },
        }});
        [release, marks].iter().for_each(|patch| trueup::sandbox::kube::merge_patch(&mut object, patch));
        let target = format!("{}?fieldManager=helm", trueup::sandbox::kube::collection_path(&object));
        let reply = site.kube.send("POST", &target, "application/json", &object);
        assert_eq!(reply.status, 201, "{}", reply.body);
    }
    site.sandbox.settle();
    site.state().registrations.clear();
    site.clear_log();
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_helm_release_is_adopted_in_place_without_a_restart() {
    let site = Site::real();
    let fields = format!("{FROM_ENV}, {DIND}");
    helm_install(&site, &fields);
    let (before, listener) = (site.set(), site.listener_uid());
    assert_eq!(site.declare(&fields).plan().changes(), [format!("adopt {LINUX}")]);
    assert_eq!(site.diff(), [r#"onRemove null -> "release""#]);
    site.apply().says("is taken over");

    let after = site.set();
    for key in ["uid", "generation", "annotations"] {
        assert_eq!(after["metadata"][key], before["metadata"][key], "{key}");
    }
    assert_eq!(after["metadata"]["labels"]["app.kubernetes.io/managed-by"], "Helm");
    assert_eq!(site.listener_uid(), listener);

    assert_eq!(site.declare_none().plan().changes(), [format!("release {LINUX}")]);
    site.apply();
    assert_eq!(site.set()["spec"], before["spec"]);
    assert_eq!(site.listener_uid(), listener);
    assert!(registrations(&site).is_empty());
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn what_the_entry_leaves_out_stays_as_helm_wrote_it() {
    let site = Site::real();
    site.kube.apply("ConfigMap", "ca", json!({"data": {"ca.crt": "…"}}));
    let tls = "githubServerTLS: {certificateFrom: {configMapKeyRef: {name: ca, key: ca.crt}}}";
    let template =
        "template: {spec: {restartPolicy: OnFailure, containers: [{name: runner, image: 'example.com/runner:7'}]}}";
    helm_install(&site, &format!("runnerGroup: builders, {KUBERNETES_MODE}, {tls}, {template}"));
    let (mut spec, all, role) =
        (site.set()["spec"].clone(), objects(&site.kube), site.kube.get("Role", "linux-gha-rs-manager"));
    site.declare("maxRunners: 8, runnerGroup: builders").apply();
    spec["maxRunners"] = json!(8);
    assert_eq!(site.set()["spec"], spec);
    assert_eq!(objects(&site.kube), all);
    assert_eq!(site.kube.get("Role", "linux-gha-rs-manager")["rules"], role["rules"]);
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn what_was_declared_and_then_dropped_is_cleared_although_helm_wrote_it_first() {
    let site = Site::real();
    let fields = format!("{DIND}, proxy: {{http: {{url: 'http://proxy:3128'}}}}");
    helm_install(&site, &fields);
    site.declare(&fields).apply();
    site.declare(&format!("runnerGroup: builders, {KUBERNETES_MODE}")).apply();
    let (set, pod) = (site.set(), site.pod());
    assert!(
        set["spec"]["maxRunners"].is_null() && set["spec"]["proxy"].is_null() && pod["initContainers"].is_null(),
        "{set:#}"
    );
    assert_eq!(names(&pod["volumes"]), ["work"]);
    assert!(pod["volumes"][0]["emptyDir"].is_null());
    assert_eq!(pod["containers"][0]["image"], "ghcr.io/actions/actions-runner:latest");
    assert_eq!(set["metadata"]["labels"]["helm.sh/chart"], "gha-rs-0.14.2");
    assert_finalizers_are_paired(&site.kube);
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn an_export_plans_as_adoptions_that_change_nothing() {
    let site = Site::real();
    let metadata = "labels: {team: core}, resourceMeta: {ephemeralRunner: {labels: {pool: spot}}}";
    helm_install(&site, &format!("{FROM_ENV}, {DIND}, {metadata}"));
    let spec = site.set()["spec"].clone();
    let exported = site.run_read_only(&["export", "--stack", "ci"]).succeeds().never_says(TOKEN);
    site.write("trueup.yaml", exported.stdout_has("pool: spot").stdout);
    assert_eq!(site.diff(), [r#"onRemove null -> "release""#]);
    site.apply();
    assert_eq!(site.set()["spec"], spec);
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_released_set_passes_whole_to_another_stack() {
    let site = Site::real();
    site.declare("maxRunners: 5").apply();
    site.run(&["destroy", "--release", "--auto-approve"]).succeeds();
    for fields in ["maxRunners: 5", ""] {
        site.manifest(&site.declare(fields).read("trueup.yaml").replace("stack: ci", "stack: next"));
        site.apply();
    }
    assert!(site.set()["spec"]["maxRunners"].is_null());
    assert_eq!(registrations(&site), ["+prod Default"]);
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn helms_token_is_not_left_beside_an_apps_values() {
    let site = Site::real();
    let app = "githubConfigSecret: {github_app_id: 1, github_app_installation_id: 2, github_app_private_key: {fromEnv: GH_TOKEN}}";
    helm_install(&site, FROM_ENV);
    site.declare(FROM_ENV).apply();
    site.declare(app).apply();
    assert_eq!(site.kube.secret("linux-gha-rs-github-secret", "github_token"), None);
}

#[test]
fn an_export_of_a_kubernetes_mode_keeps_the_runners_rights() {
    let site = Site::stand_in();
    let volume = "template: {spec: {volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0440}}]}}";
    site.declare(&format!("{KUBERNETES_MODE}, {volume}, keyVault: {{type: ''}}, githubServerTLS: {{}}")).apply();
    assert_eq!(site.pod()["volumes"][1]["secret"]["defaultMode"], 0o440);
    site.write("trueup.yaml", site.run(&["export", "--stack", "ci"]).succeeds().stdout);
    site.assert_in_sync();
}

#[test]
fn every_plan_warns_for_as_long_as_helm_could_uninstall_the_set() {
    let site = Site::stand_in();
    helm_install(&site, "");
    let record = |revision: &str, release: &str, status: &str| {
        let labels = json!({"owner": "helm", "name": release, "status": status});
        site.kube.apply(
            "Secret",
            &format!("sh.helm.release.v1.{release}.{revision}"),
            json!({"metadata": {"labels": labels}}),
        );
    };
    record("v1", "linux", "superseded");
    record("v2", "linux", "deployed");
    record("v1", "other", "deployed");
    let warning = "`kubectl -n runners delete secret -l owner=helm,name=linux`";
    site.declare("").apply().says(warning);
    site.plan().says(warning);
    site.kube.delete("Secret", "sh.helm.release.v1.linux.v2");
    site.plan().never_says("helm uninstall");

    site.before(|request, _| match request.path.ends_with("/secrets") {
        true => Verdict::Reply(Reply::empty(403)),
        false => Verdict::Proceed,
    });
    site.plan().says(warning).says("needs `list` on Secrets");
}
