//! The controller and its version.

use super::*;

const VERSION: &str = "app.kubernetes.io/version";
const CONTROLLER: &str = "arc-gha-rs-controller";

#[test]
fn a_missing_crd_is_named_and_an_upgrade_loses_no_set_for_good() {
    let site = Site::on(|world| world.kube("prod").within("runners"));
    site.declare_none().assert_in_sync();
    site.declare(FROM_ENV).refuses("no AutoscalingRunnerSet CRD");
    site.kube.install_runner_controller("0.13.1");
    site.declare(FROM_ENV).apply();
    assert_eq!(site.set()["metadata"]["labels"][VERSION], "0.13.1");

    // The new controller deletes the set, which the next apply brings back.
    site.kube.install_runner_controller("0.14.0");
    assert_eq!(site.plan().changes(), [format!("create {LINUX}")]);
    site.apply();
    assert_eq!(site.set()["metadata"]["labels"][VERSION], "0.14.0");
    assert_finalizers_are_paired(&site.kube);
}

#[test]
fn a_set_is_relabelled_in_place_while_the_upgraded_controller_is_down() {
    let site = Site::stand_in();
    site.declare("").apply();
    site.kube.actors(|actors| actors.runner_controller = false);
    for object in trueup::sandbox::actors::runner_controller("0.15.0").into_iter().skip(1) {
        site.kube.within("arc-systems").apply("Deployment", CONTROLLER, object);
    }
    assert_eq!(site.diff(), [r#"version "0.14.2" -> "0.15.0""#]);
    site.apply();
    site.kube.actors(|actors| actors.runner_controller = true);
    site.assert_in_sync();
    assert_eq!(registrations(&site), ["+prod Default"]);
}

#[test]
fn each_cluster_gets_its_own_controllers_version() {
    let site = Site::stand_in();
    let old = stand_in(&site, "old");
    old.install_runner_controller("0.11.0");
    site.manifest(
        &manifest(&entry("runners", "runnerGroup: '${cluster.name}'"))
            .replace("clusters: [", "clusters: [{name: old, kube: {context: old}}, "),
    );
    site.apply();
    let label = |kube: &Cluster| kube.get(SET, "linux")["metadata"]["labels"][VERSION].clone();
    assert_eq!([label(&old), label(&site.kube)], ["0.11.0", "0.14.2"]);
}
