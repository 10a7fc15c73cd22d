//! What counts as drift, on a real API server.

use serde_json::json;
use trueup::sandbox::Verdict;
use trueup::sandbox::kube::MERGE_PATCH;

use super::*;

const GROUP: &str = "type: egress, replicas: 1, egress: [{name: db, fqdn: db.tail1234.ts.net, ports: [5432]}]";
const FULL_CLASS: &str = "statefulSet: {labels: {tier: edge}, pod: {
    labels: {app: proxy}, annotations: {scrape: true}, nodeSelector: {pool: edge, zone: 1},
    tolerations: [{key: edge, operator: Exists, effect: NoSchedule, value: ''}], imagePullSecrets: [{name: registry}],
    securityContext: {runAsNonRoot: false, fsGroup: 0}, dnsPolicy: ClusterFirst, dnsConfig: {options: [{name: ndots, value: 2}]},
    affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
      {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {matchLabels: {app: proxy}}}}]}},
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}],
    tailscaleInitContainer: {resources: {}},
    tailscaleContainer: {image: example.com/proxy:7, imagePullPolicy: always,
      env: [{name: PORT, value: 8080}, {name: EMPTY, value: ''}, {name: TS_DEBUG_FIREWALL_MODE, value: nftables}],
      resources: {requests: {cpu: 0.5, memory: 1024Mi}, limits: {cpu: 2000m, memory: 1.5Gi}}}}}";

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_class_is_honoured_and_what_the_server_makes_of_it_is_no_drift() {
    let site = Site::real();
    site.declare_with_class(GROUP, FULL_CLASS).apply();
    let pod = &site.template()["spec"];
    assert_eq!(
        pod["containers"][0]["resources"],
        json!({"requests": {"cpu": "500m", "memory": "1Gi"}, "limits": {"cpu": "2", "memory": "1536Mi"}})
    );
    assert_eq!(
        (&pod["nodeSelector"], &pod["tolerations"][0]["key"]),
        (&json!({"pool": "edge", "zone": "1"}), &json!("edge"))
    );
    assert_eq!(
        (&pod["containers"][0]["image"], &pod["initContainers"][0]["image"]),
        (&json!("example.com/proxy:7"), &json!("example.com/proxy:7"))
    );
    assert!(pod["affinity"]["podAntiAffinity"].is_object());
    assert_eq!((site.variable("PORT"), site.variable("TS_DEBUG_FIREWALL_MODE")), (json!("8080"), json!("nftables")));

    site.declare_with_class(GROUP, "statefulSet: {pod: {nodeSelector: {pool: edge}}}");
    assert!(
        site.diff().iter().all(|line| line.starts_with("class.") || line.starts_with("image ")),
        "{:#?}",
        site.diff()
    );
    site.apply();
    let pod = &site.template()["spec"];
    assert_eq!((&pod["nodeSelector"], &pod["containers"][0]["resources"]), (&json!({"pool": "edge"}), &json!({})));
    assert!(pod["tolerations"].is_null() && site.variable("PORT").is_null());
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn edits_to_our_fields_are_put_back_and_others_survive() {
    let site = Site::real();
    site.declare_with_class(GROUP, "statefulSet: {labels: {tier: edge}, pod: {nodeSelector: {pool: edge}}}").apply();
    let mut containers = site.template()["spec"]["containers"].clone();
    containers[0]["env"].as_array_mut().unwrap().push(json!({"name": "THEIRS", "value": "1"}));
    let annotations = json!({"actions.github.com/integrity-hash": "old", "note": "mine"});
    site.kube.patch(
        "StatefulSet",
        "out",
        json!({"spec": {"revisionHistoryLimit": 3, "template": {"spec": {"containers": containers}}}}),
    );
    site.kube.patch("Secret", "out-0-config", json!({"metadata": {"annotations": annotations}}));
    site.assert_in_sync();

    containers[0]["image"] = json!("example.com/other:1");
    let pod = json!({"containers": containers, "nodeSelector": {"disk": "ssd"}});
    site.kube.patch(
        "StatefulSet",
        "out",
        json!({"metadata": {"labels": {"tier": null}}, "spec": {"template": {"spec": pod}}}),
    );
    site.kube.patch(
        "Secret",
        "out-0-config",
        json!({"stringData": {"cap-106.hujson": r#"{"Version":"alpha0","Hostname":"out-0"}"#}}),
    );
    site.kube.delete("Service", "out-db");
    assert_eq!(
        site.diff(),
        [
            r#"Secret/out-0-config.data.cap-106.hujson "(sensitive)" -> "(sensitive)""#,
            r#"StatefulSet/out.metadata.labels.tier null -> "edge""#,
            r#"StatefulSet/out.spec.template.spec.containers.tailscale.image "example.com/other:1" -> "tailscale/tailscale:v1.102.3""#,
            r#"StatefulSet/out.spec.template.spec.nodeSelector {"disk":"ssd","pool":"edge"} -> {"pool":"edge"}"#,
            r#"Service/out-db null -> "created""#,
        ]
    );
    site.clear_log();
    site.apply();
    let forced: Vec<_> = site
        .writes()
        .into_iter()
        .filter(|write| write.param("force").is_some())
        .map(|write| write.json()["kind"].clone())
        .collect();
    assert!(forced.contains(&json!("Secret")) && !forced.contains(&json!("Service")), "{forced:?}");
    assert_eq!(
        (site.variable("THEIRS"), &site.kube.get("StatefulSet", "out")["spec"]["revisionHistoryLimit"]),
        (json!("1"), &json!(3))
    );
    let kept = &site.kube.get("Secret", "out-0-config")["metadata"]["annotations"];
    assert_eq!((&kept["note"], &kept["actions.github.com/integrity-hash"]), (&json!("mine"), &json!("old")));
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn an_edited_port_number_is_put_back_even_by_a_run_that_is_stopped() {
    let site = Site::real();
    site.declare(GROUP).apply();
    let spec = || site.kube.get("Service", "out-db")["spec"].clone();
    let (before, theirs) = (spec(), json!({"name": "theirs", "port": 99, "protocol": "TCP", "targetPort": 99}));
    let mut edited = before["ports"][0].clone();
    edited["port"] = json!(5433);
    site.kube.patch("Service", "out-db", json!({"spec": {"ports": [edited]}}));
    assert_eq!(site.diff().last().unwrap(), r#"Service/out-db.spec.ports.5433/TCP "edited" -> null"#);
    site.apply();
    assert_eq!(spec(), before);

    site.kube.patch("Service", "out-db", json!({"spec": {"ports": [edited, theirs]}}));
    site.run(&["plan", "--out", "saved.json"]).succeeds();
    let killer = site.killer();
    site.once(|request| request.header("content-type") == Some(MERGE_PATCH), move |_| killer.kill());
    site.run(&["apply", "saved.json"]).exits(-libc::SIGKILL);
    site.run(&["apply", "saved.json"]).succeeds();
    site.assert_in_sync();
    let ports = spec()["ports"].as_array().unwrap().clone();
    assert!(ports.len() == 2 && ports.contains(&before["ports"][0]) && ports.contains(&theirs), "{ports:?}");
}

#[test]
fn drift_is_shown_beside_a_change_of_the_same_field() {
    let site = Site::stand_in();
    site.declare("type: egress").apply();
    site.kube.patch("StatefulSet", "out", json!({"spec": {"replicas": 4}}));
    site.declare("type: egress, replicas: 1");
    assert_eq!(site.diff(), ["replicas 2 -> 1 (deletes tailnet device out-1)", "StatefulSet/out.spec.replicas 4 -> 1"]);
    site.apply();
}

#[test]
fn objects_that_lost_their_labels_are_still_found() {
    let site = Site::stand_in();
    site.declare("type: egress").apply();
    for (kind, name) in [("ConfigMap", "trueup-proxygroup-out"), ("Secret", "out-1")] {
        site.kube.patch(kind, name, json!({"metadata": {"labels": {"trueup/proxy-group": null}}}));
    }
    site.declare("type: egress, replicas: 1");
    assert_eq!(site.plan().changes(), [format!("update {OUT}")]);
    site.apply();
    assert_tailnet(&site, &["out-0"]);
}

/// Runs `patch` as somebody else's apply just before trueup first writes that object.
fn race(site: &Site, kind: &str, name: &str, patch: Value) {
    let (kube, path, kind, name) = (site.kube.clone(), site.kube.path(kind, name), kind.to_owned(), name.to_owned());
    site.once(
        move |request| request.is_write && request.path == path,
        move |_| {
            kube.apply(&kind, &name, patch);
            Verdict::Proceed
        },
    );
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn an_edit_made_during_the_apply_is_not_overwritten_unseen() {
    let site = Site::real();
    site.declare("type: egress, replicas: 0").apply();
    race(&site, "StatefulSet", "out", json!({"spec": {"minReadySeconds": 5}}));
    site.declare("type: egress, replicas: 0, hostnamePrefix: new")
        .try_apply()
        .fails()
        .says("minReadySeconds: 5 -> 20 was not approved");
    assert_eq!(site.kube.get("StatefulSet", "out")["spec"]["minReadySeconds"], 5);
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn an_object_made_during_the_apply_is_not_taken_over() {
    let site = Site::real();
    race(&site, "ServiceAccount", "out", json!({"metadata": {"labels": {"theirs": "yes"}}}));
    site.declare("type: egress").try_apply().fails().says("was not made for this group");
    assert_eq!(site.kube.get("ServiceAccount", "out")["metadata"]["labels"], json!({"theirs": "yes"}));
}
