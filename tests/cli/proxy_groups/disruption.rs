//! Standalone pods spread over nodes, and a drain stops one at a time.

use serde_json::json;
use trueup::sandbox::{Reply, Verdict};

use super::first_release::as_it_was_left;
use super::*;

const BUDGET: &str = "PodDisruptionBudget";

fn spread_keys(kube: &Cluster) -> Vec<Value> {
    let set = kube.get("StatefulSet", "out");
    let constraints = set["spec"]["template"]["spec"]["topologySpreadConstraints"].as_array();
    constraints.into_iter().flatten().map(|constraint| constraint["topologyKey"].clone()).collect()
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_new_group_has_both_unless_its_class_or_another_budget_says_otherwise() {
    let site = Site::real();
    site.declare("type: egress").apply();
    assert_eq!(spread_keys(&site.kube), ["kubernetes.io/hostname"]);
    let selector = json!({"matchLabels": site.template()["metadata"]["labels"]});
    let budget = json!({"maxUnavailable": 1, "selector": selector, "unhealthyPodEvictionPolicy": "AlwaysAllow"});
    assert_eq!(site.kube.get(BUDGET, "out")["spec"], budget);
    site.kube.patch(BUDGET, "out", json!({"spec": {"maxUnavailable": 0}}));
    assert_eq!(site.diff(), ["PodDisruptionBudget/out.spec.maxUnavailable 0 -> 1"]);

    let zones = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]";
    let of_edge = json!({"matchExpressions": [{"key": "tier", "operator": "In", "values": ["edge"]}]});
    site.kube.apply(BUDGET, "theirs", json!({"spec": {"minAvailable": 1, "selector": of_edge}}));
    site.declare_with_class("type: egress", &format!("statefulSet: {{pod: {{labels: {{tier: edge}}, {zones}}}}}"))
        .apply();
    assert_eq!((spread_keys(&site.kube), site.kube.names(BUDGET)), (vec![json!("zone")], vec!["theirs".to_owned()]));

    site.declare("type: egress").apply();
    assert_eq!(site.kube.names(BUDGET), ["out", "theirs"]);
    site.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(site.kube.names(BUDGET), ["theirs"]);
}

#[test]
fn an_earlier_group_gets_its_budget_with_its_next_change_and_spreads_with_its_next_restart() {
    let world = as_it_was_left();
    let kube = world.cluster("prod");
    let edit = |to: &str| world.manifest(&include_str!("first_release/trueup.yaml").replace("replicas: 1", to));
    world.assert_in_sync();
    let pod = kube.get("Pod", "out-0")["metadata"]["uid"].clone();
    edit("replicas: 2");
    world.apply();
    assert_eq!(kube.names(BUDGET), ["in", "out"]);
    assert_eq!((&kube.get("Pod", "out-0")["metadata"]["uid"], spread_keys(&kube).len()), (&pod, 0));
    edit("replicas: 2, image: example.com/proxy:8");
    world.apply();
    assert_eq!(spread_keys(&kube), ["kubernetes.io/hostname"]);
}

#[test]
fn a_group_does_without_its_budget_where_a_right_is_missing() {
    for may_list in [false, true] {
        let site = Site::stand_in();
        site.before(move |request, _| {
            match request.path.contains("/poddisruptionbudgets") && (request.is_write || !may_list) {
                true => Verdict::Reply(Reply::empty(403)),
                false => Verdict::Proceed,
            }
        });
        site.declare("type: egress").apply().says("no PodDisruptionBudget was found");
        site.run(&["destroy", "--auto-approve"]).succeeds();
    }
}
