//! A rollout keeps one replica serving.

use trueup::sandbox::actors::PodFailure;

use super::*;

const NEW_IMAGE: &str = "type: egress, image: example.com/proxy:8";

fn image(site: &Site) -> Value {
    site.template()["spec"]["containers"][0]["image"].clone()
}

/// Leaves only out-1 serving, with out-0 unable to log in.
fn log_out_first_replica(site: &Site) {
    site.declare("type: egress").apply();
    site.kube.actors(|actors| actors.logins_left = Some(0));
    let device = site.device_of(0);
    site.state().tailnet.devices.remove(&device);
}

#[test]
fn a_bad_image_leaves_one_replica_serving_and_can_be_taken_back() {
    let site = Site::stand_in();
    site.declare("type: egress").apply();
    site.kube.actors(|actors| {
        actors.pod_failure = Some(PodFailure::ImagePull);
        actors.failing_image = Some("typo".into());
        actors.max_unavailable_gate = true;
    });
    site.declare("type: egress, image: example.com/typo:1").try_apply().fails().says("1/2 pods running");
    site.declare("type: egress").apply();
}

#[test]
fn the_only_pod_that_serves_restarts_after_another_is_repaired() {
    let site = Site::stand_in();
    log_out_first_replica(&site);
    let before = image(&site);
    let mut apply = site.declare(NEW_IMAGE).command(&["apply", "--auto-approve"]).spawn();
    apply.wait_for("waiting for another pod to serve before out-1 stops");
    assert_eq!(image(&site), before);
    site.kube.actors(|actors| actors.logins_left = None);
    without_secrets(apply.wait().succeeds());
    site.assert_in_sync();
    assert_eq!(image(&site), "example.com/proxy:8");
    assert_tailnet(&site, &["out-0", "out-1"]);
}

#[test]
fn the_only_pod_that_serves_stays_when_no_other_comes_up() {
    let site = Site::stand_in();
    log_out_first_replica(&site);
    let before = image(&site);
    site.set_env("TRUEUP_TIME_SCALE", "0.001");
    site.declare(NEW_IMAGE).try_apply().fails().says("only pod out-1 is serving, so it was not stopped");
    assert_eq!(image(&site), before);
}

/// Leaves only out-1 serving, with out-0 unable to pull an image whose name has `broken`.
fn break_first_pod(site: &Site) {
    site.declare("type: egress, image: example.com/broken:1").apply();
    site.kube.actors(|actors| {
        actors.pod_failure = Some(PodFailure::ImagePull);
        actors.failing_image = Some("broken".into());
    });
    site.kube.delete("Pod", "out-0");
    site.sandbox.settle();
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_change_is_tried_on_the_broken_pod_before_the_only_one_that_serves() {
    let site = Site::real();
    break_first_pod(&site);
    let serving = site.pod_uid(1);
    for change in ["image: example.com/broken:2", "image: example.com/broken:2, replicas: 1"] {
        let failure = site.declare(&format!("type: egress, {change}")).try_apply().fails();
        failure.says("only pod out-1 is serving, so it was not stopped").says("broken:2");
        site.sandbox.settle();
        assert_eq!(site.pod_uid(1), serving);
    }
    site.declare(NEW_IMAGE).apply();
    assert_ne!(site.pod_uid(1), serving);
    assert_eq!(site.kube.get("StatefulSet", "out")["spec"]["updateStrategy"]["type"], "RollingUpdate");
}

#[test]
fn a_fix_for_the_broken_pod_finishes_wherever_it_is_cut_off() {
    let prepare = || {
        let site = Site::stand_in();
        break_first_pod(&site);
        site.declare(NEW_IMAGE).run(&["plan", "--out", "saved.json"]).succeeds();
        site.world
    };
    sweep(prepare, &["apply", "saved.json"], |world| {
        let set = world.cluster("prod").get("StatefulSet", "out");
        assert_eq!(set["spec"]["updateStrategy"]["type"], "RollingUpdate");
    });
}

#[test]
fn a_device_that_tailnet_lock_keeps_out_is_unhealthy_until_it_is_signed() {
    let site = Site::stand_in();
    site.state().tailnet.is_locked = true;
    site.declare("type: egress, replicas: 1").try_apply().fails().says("`tailscale lock sign nodekey:0");
    assert_unhealthy(&site, "Tailnet Lock");
    assert_eq!(site.plan().changes(), [format!("wait {OUT}")]);
    let device = site.device_of(0);
    site.state().tailnet.devices.get_mut(&device).unwrap().is_unsigned = false;
    site.assert_in_sync();
}

#[test]
fn aks_safeguards_are_named_with_the_way_past_them() {
    let site = Site::stand_in();
    site.kube.actors(|actors| actors.safeguards = true);
    let requesting = |cpu: &str| {
        format!("statefulSet: {{pod: {{tailscaleContainer: {{resources: {{requests: {{cpu: {cpu}}}}}}}}}}}")
    };
    let raised = site.declare_with_class("type: ingress", &requesting("50m")).try_apply().fails();
    raised.says("an admission policy of the cluster").says(r#"requests.cpu as "100m" in place of "50m""#);
    site.declare_with_class("type: ingress", &requesting("100m")).apply();
    site.declare("type: egress").try_apply().fails().says("az aks safeguards update --excluded-ns tailscale");
}
