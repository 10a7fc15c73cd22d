//! Creating, scaling, configuring and removing a standalone group.

use serde_json::json;
use trueup::sandbox::actors::PodFailure;

use super::*;

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_new_group_gets_its_objects_and_one_key_a_replica() {
    let site = Site::real();
    site.declare_with_class("type: egress", "statefulSet: {annotations: {owner: platform}}");
    site.kube.actors(|actors| actors.logins_left = Some(0));
    assert_eq!(site.plan().changes(), [format!("create {OUT}")]);

    let mut apply = site.command(&["apply", "--auto-approve"]).spawn();
    apply.wait_for("0/2 pods running");
    let writes = site.writes();
    assert!(writes[0].path.ends_with("/configmaps/trueup-proxygroup-out"), "{}", writes[0]);
    for write in writes.iter().filter(|write| write.method == "PATCH") {
        let sent = ["fieldManager", "fieldValidation", "force"].map(|name| write.param(name));
        assert_eq!(sent, [Some("trueup-net".into()), Some("Strict".into()), None]);
        assert_eq!(write.json()["metadata"]["labels"]["trueup/stack"], "net");
    }
    let keys = site.tailnet().keys;
    assert_eq!(keys.len(), 2);
    assert!(keys.values().all(|key| !key.reusable && !key.ephemeral && key.preauthorized && key.tags == ["tag:k8s"]));
    assert_eq!(site.kube.get("StatefulSet", "out")["metadata"]["annotations"]["owner"], "platform");
    let pod = &site.template()["spec"];
    assert_eq!(
        pod["containers"][0]["volumeMounts"][0],
        json!({"name": "proxies", "mountPath": "/etc/proxies", "readOnly": true})
    );
    assert_eq!(pod["volumes"][0]["configMap"]["name"], "out-egress-config");
    assert_eq!(site.variable("TS_INTERNAL_APP"), "k8s-operator-proxygroup-egress");
    let hash = site.template()["metadata"]["annotations"].clone();

    site.kube.actors(|actors| actors.logins_left = None);
    let output = without_secrets(apply.wait().succeeds());
    for device in site.tailnet().devices.values() {
        output.clone().says(&format!("device {}: {}", device.hostname, device.addresses.join(", ")));
    }
    assert_tailnet(&site, &["out-0", "out-1"]);
    let expected = "ConfigMap/out-egress-config ConfigMap/trueup-proxygroup-out Pod/out-0 Pod/out-1 Role/out RoleBinding/out \
        Secret/out-0 Secret/out-0-config Secret/out-1 Secret/out-1-config ServiceAccount/out StatefulSet/out";
    assert_eq!(objects(&site.kube).join(" "), expected);
    let config = json!({"Version": "alpha0", "Locked": false, "Hostname": "out-1", "acceptDNS": false, "acceptRoutes": false, "AdvertiseServices": []});
    assert_eq!(site.config(1), config, "a spent key leaves the config");
    assert_eq!(site.template()["metadata"]["annotations"], hash);
    site.assert_in_sync();
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn scaling_touches_only_the_replicas_that_come_or_go() {
    let site = Site::real();
    site.declare("type: egress").apply();
    let (template, pod) = (site.template(), site.kube.get("Pod", "out-0")["metadata"]["uid"].clone());

    site.declare("type: egress, replicas: 3");
    assert_eq!(site.diff(), ["replicas 2 -> 3"]);
    site.kube.actors(|actors| actors.logins_left = Some(0));
    let mut apply = site.command(&["apply", "--auto-approve"]).spawn();
    apply.wait_for("2/3 pods running");
    site.kube.actors(|actors| actors.logins_left = None);
    apply.wait().succeeds().says("device out-2");
    assert_eq!(site.tailnet().keys.len(), 3);

    site.declare("type: egress, replicas: 1");
    assert_eq!(site.diff(), ["replicas 3 -> 1 (deletes tailnet devices out-1, out-2)"]);
    site.apply();
    assert_eq!(deleted_hostnames(&site), ["out-1", "out-2"]);
    assert_eq!(site.kube.names("Secret"), ["out-0", "out-0-config"]);
    assert_eq!(site.kube.get("Role", "out")["rules"][1]["resourceNames"], json!(["out-0", "out-0-config"]));
    assert_eq!((site.template(), &site.kube.get("Pod", "out-0")["metadata"]["uid"]), (template, &pod));
}

#[test]
fn a_device_outlives_its_pod() {
    let site = Site::stand_in();
    site.declare("type: egress").apply();
    site.kube.actors(|actors| actors.hold_pod_deletion = true);
    let mut apply = site.declare("type: egress, replicas: 1").command(&["apply", "--auto-approve"]).spawn();
    apply.wait_for("waiting for pod out-1 to stop");
    assert_tailnet(&site, &["out-0", "out-1"]);
    site.kube.actors(|actors| actors.hold_pod_deletion = false);
    apply.wait().succeeds();
    assert_tailnet(&site, &["out-0"]);
}

#[test]
fn a_changed_configuration_changes_the_hash() {
    let site = Site::stand_in();
    site.declare("type: egress, replicas: 1").apply();
    let hash = || site.template()["metadata"]["annotations"]["trueup/config-hash"].as_str().unwrap().to_owned();
    let before = hash();
    site.declare_with_class("type: egress, replicas: 1", "tailscale: {acceptRoutes: true}");
    assert_eq!(site.diff(), ["class.tailscale.acceptRoutes null -> true"]);
    site.apply();
    assert_ne!(hash(), before);
    assert_eq!(site.config(0)["acceptRoutes"], true);
    assert_eq!(site.tailnet().keys.len(), 1);
}

#[test]
fn metrics_get_a_service_and_then_a_monitor_and_all_goes_with_the_group() {
    let site = Site::stand_in();
    site.declare("type: egress, replicas: 1").apply();
    site.declare_with_class(
        "type: egress, replicas: 1",
        "metrics: {enable: true, serviceMonitor: {enable: true, labels: {team: core}}}",
    );
    site.apply().says("no ServiceMonitor CRD");
    let service = site.kube.get("Service", "out-metrics");
    assert_eq!(
        (&service["spec"]["ports"][0]["port"], &service["metadata"]["labels"]["ts_prom_job"]),
        (&json!(9002), &json!("ts_proxygroup_out"))
    );
    assert_eq!((site.variable("TS_ENABLE_METRICS"), site.variable("TS_LOCAL_ADDR_PORT")), (json!("true"), Value::Null));

    site.kube.install_service_monitor_crd();
    assert_eq!(site.diff(), [r#"ServiceMonitor/out-metrics null -> "created""#]);
    site.apply().never_says("no ServiceMonitor CRD");
    assert_eq!(site.kube.get("ServiceMonitor", "out-metrics")["metadata"]["labels"]["team"], "core");

    site.manifest(NO_GROUPS);
    site.run(&["apply", "--auto-approve"]).fails().says("deletes tailnet device out-0").says("--allow-delete");
    site.clear_log();
    site.apply();
    assert!(site.take_writes().last().unwrap().ends_with("/configmaps/trueup-proxygroup-out"));
    assert_tailnet(&site, &[]);
    assert_eq!([objects(&site.kube), site.kube.names("ServiceMonitor")].concat(), [""; 0]);
    assert!(site.kube.find("Namespace", "tailscale").is_some());
}

#[test]
fn status_counts_egress_and_ingress_groups_apart() {
    let site = Site::stand_in();
    site.manifest(
        &NO_GROUPS
            .replace("[]", "[{name: a, type: egress}, {name: b, type: egress, replicas: 0}, {name: c, type: ingress}]"),
    );
    site.apply();
    let status = without_secrets(site.run_read_only(&["status", "-o", "json"]).succeeds()).json();
    assert_eq!(status["counts"], json!({"egress proxyGroups": 2, "ingress proxyGroups": 1}));
    let row = &status["resources"][2];
    assert_eq!(
        (&row["health"], &row["inSync"], &row["facts"]["devices"][1]["hostname"]),
        (&json!("ready"), &json!(true), &json!("c-1"))
    );
    site.run(&["status"]).succeeds().says("v1.102.3").says("device a-0");
    let event = json!({"involvedObject": {"kind": "Pod", "name": "a-0"}, "reason": "Pulled", "message": "at last"});
    site.kube.apply("Event", "a-0.pulled", event);
    let output = without_secrets(site.run_read_only(&["describe", "prod/proxygroup/a"]).succeeds());
    output.stdout_has("type: egress").stdout_has("stack net").stdout_has("Pulled: at last");
}

#[test]
fn a_pod_that_cannot_start_fails_the_apply_with_the_reason() {
    let site = Site::stand_in();
    site.kube.actors(|actors| actors.pod_failure = Some(PodFailure::CrashLoop));
    site.set_env("TRUEUP_TIME_SCALE", "0.002");
    site.declare("type: egress").try_apply().fails().says("exited with code 1").never_says("timed out");
    assert_eq!(site.plan().changes(), [format!("wait {OUT}")]);

    site.kube.actors(|actors| actors.pod_failure = None);
    site.apply();
    assert_tailnet(&site, &["out-0", "out-1"]);
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn pod_security_refuses_egress_pods_until_the_cure_and_admits_ingress_pods() {
    let site = Site::real();
    let enforce = |level: &str| {
        let labels = json!({"pod-security.kubernetes.io/enforce": level});
        site.kube.patch("Namespace", &site.kube.namespace, json!({"metadata": {"labels": labels}}));
    };
    enforce("baseline");
    site.declare("type: egress, replicas: 1").try_apply().fails().says("violates PodSecurity");
    enforce("privileged");
    site.apply();

    enforce("baseline");
    site.declare("type: ingress, replicas: 1");
    assert_eq!(site.plan().changes(), [format!("replace {OUT}")]);
    site.apply();
    assert_eq!(site.variable("TS_INTERNAL_APP"), "k8s-operator-proxygroup-ingress");
    assert_eq!(site.kube.names("ConfigMap"), ["out-ingress-config", "trueup-proxygroup-out"]);
    assert_tailnet(&site, &["out-0"]);
}

#[test]
fn the_same_change_on_two_clusters_is_printed_once() {
    let world = World::new();
    world.kube("a");
    world.kube("b");
    let declare = |replicas| {
        world.manifest(&format!(
            "stack: net\nclusters: [{{name: a, kube: {{context: a}}}}, {{name: b, kube: {{context: b}}}}]\n\
             proxyGroups: [{{name: out, type: egress, replicas: {replicas}}}]"
        ))
    };
    declare(3);
    world.apply();
    declare(1);
    let plan = world.run(&["plan"]).succeeds();
    assert_eq!(plan.stdout.matches("deletes tailnet devices out-1, out-2").count(), 1, "{plan}");

    world.run(&["destroy", "--auto-approve", "--target", "a"]).succeeds();
    let survivor = world.cluster("b").secret("out-0", "device_id").unwrap();
    assert_tailnet(&world, &["out-0", "out-1", "out-2"]);
    assert!(world.tailnet().devices.contains_key(&survivor));
}
