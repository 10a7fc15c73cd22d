//! What the controller or a person writes on a set's objects.

use super::*;

const LEGACY: &str = "actions.github.com/integrity-hash";
const PROXY: &str = "proxy: {https: {url: 'http://proxy:3128', credentialSecretRef: {username: ci, password: {fromEnv: PROXY_PASSWORD}}}}";
const PROXY_SECRET: &str = "linux-gha-rs-https-proxy";

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn legacy_and_foreign_annotations_survive_an_update_and_are_no_drift() {
    let site = Site::real();
    site.set_env("PROXY_PASSWORD", "first");
    site.declare(PROXY).apply();
    assert!(site.writes().iter().all(|write| !write.body.contains("-hash")));
    let annotations = json!({LEGACY: "old", "example.com/note": "mine"});
    let objects = [("Secret", PROXY_SECRET), (SET, "linux"), ("Role", "linux-gha-rs-manager")];
    for (kind, name) in objects {
        site.kube.patch(kind, name, json!({"metadata": {"annotations": annotations}}));
    }
    site.kube.patch(SET, "linux", json!({"spec": {"runnerScaleSetName": "linux"}}));
    site.assert_in_sync();

    site.set_env("PROXY_PASSWORD", "second");
    site.declare(&format!("{PROXY}, maxRunners: 3, labels: {{team: core}}")).apply();
    assert_eq!(site.kube.secret(PROXY_SECRET, "password").unwrap(), "second");
    for (kind, name) in objects {
        let metadata = site.kube.get(kind, name)["metadata"].clone();
        assert_eq!([&metadata["annotations"][LEGACY], &metadata["annotations"]["example.com/note"]], ["old", "mine"]);
        assert_eq!(metadata["labels"]["team"], "core");
    }
    let set = site.set();
    assert_eq!(set["spec"]["proxy"]["https"]["credentialSecretRef"], PROXY_SECRET);
    assert_eq!(set["spec"]["runnerScaleSetName"], "linux");
    assert_eq!(set["metadata"]["labels"]["actions.github.com/organization"], "acme");
    assert_eq!(set["metadata"]["annotations"]["runner-scale-set-id"], "1");
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn an_object_that_cannot_be_changed_in_place_is_replaced_once() {
    let site = Site::real();
    site.declare(FROM_ENV).apply();
    let secret = "linux-gha-rs-github-secret";
    let old =
        site.kube.patch("Secret", secret, json!({"immutable": true, "metadata": {"annotations": {LEGACY: "old"}}}));
    site.assert_in_sync();
    site.set_env("GH_TOKEN", "second-credential-value");
    site.clear_log();
    site.apply().says("cannot be changed in place");
    assert_eq!(site.writes().iter().filter(|write| write.method == "DELETE").count(), 1);
    assert_ne!(site.kube.get("Secret", secret)["metadata"]["uid"], old["metadata"]["uid"]);
    assert_eq!(site.kube.secret(secret, "github_token").unwrap(), "second-credential-value");
    assert_finalizers_are_paired(&site.kube);
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn an_edit_to_what_is_declared_is_put_back() {
    let site = Site::real();
    site.declare("maxRunners: 5").apply();
    let rules = site.kube.get("Role", "linux-gha-rs-manager")["rules"].clone();
    site.kube.patch(SET, "linux", json!({"spec": {"maxRunners": 50, "minRunners": 1}}));
    site.kube.patch(
        "Role",
        "linux-gha-rs-manager",
        json!({"rules": [], "metadata": {"labels": {"app.kubernetes.io/component": null}}}),
    );
    site.kube.delete("ServiceAccount", "linux-gha-rs-no-permission");
    assert!(site.diff().contains(&"maxRunners 50 -> 5".to_owned()));
    site.apply();
    assert_eq!([&site.set()["spec"]["maxRunners"], &site.set()["spec"]["minRunners"]], [5, 1]);
    assert_eq!(site.kube.get("Role", "linux-gha-rs-manager")["rules"], rules);
    assert!(site.kube.get("ServiceAccount", "linux-gha-rs-no-permission")["metadata"]["deletionTimestamp"].is_null());
    assert_finalizers_are_paired(&site.kube);
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn the_controllers_copies_of_our_labels_are_never_taken_for_ours() {
    let site = Site::real();
    site.declare("").apply();
    let copy =
        site.kube.list("Role").into_iter().find(|role| role["metadata"]["name"] != "linux-gha-rs-manager").unwrap();
    assert_eq!(copy["metadata"]["labels"]["trueup/stack"], "ci");
    // Even with one of the set's names, and all of its labels.
    site.kube.apply("Role", "linux-gha-rs-kube-mode", json!({"metadata": {"labels": copy["metadata"]["labels"]}}));
    site.assert_in_sync();
    site.declare_none().apply();
    assert!(site.writes().iter().all(|write| !write.path.ends_with("-listener")));
    assert_eq!(objects(&site.kube), ["Role/linux-gha-rs-kube-mode"]);
}

#[test]
fn another_stacks_set_is_an_error_that_names_it() {
    let site = Site::stand_in();
    site.declare("").apply();
    let owner = &site.kube.get("Role", "linux-gha-rs-manager")["metadata"]["annotations"]["trueup/owner"];
    assert!(owner.as_str().unwrap().starts_with("ci v3 parts:1 "), "{owner}");
    site.manifest(&site.read("trueup.yaml").replace("stack: ci", "stack: rival"));
    site.refuses("stack ci owns it");
    site.manifest(&manifest("").replace("stack: ci", "stack: rival"));
    site.assert_in_sync();
}
