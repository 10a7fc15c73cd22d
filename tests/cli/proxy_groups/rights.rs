//! The ClusterRoles in docs/kubernetes-access.md are enough, on a real API server.

use super::*;

const PAGE: &str = include_str!("../../../docs/kubernetes-access.md");

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn the_documented_roles_are_enough_to_plan_and_to_apply() {
    let site = Site::on(|world| world.private_kube("prod"));
    site.kube.install_operator();
    site.kube.install_service_monitor_crd();
    site.use_kube_token(NAMESPACE_TOKEN);
    let class = "metrics: {enable: true, serviceMonitor: {enable: true}}";
    let group = "type: egress, mode: standalone, egress: [{name: db, ip: 100.64.9.9, ports: [5432]}]";

    grant(&site.kube, documented_role(PAGE, "trueup-proxy-groups-plan"));
    assert_eq!(site.declare_with_class(group, class).plan().changes(), [format!("create {OUT}")]);

    let mut without_pods_rights = documented_role(PAGE, "trueup-proxy-groups-apply");
    without_pods_rights["rules"].as_array_mut().unwrap().pop();
    grant(&site.kube, without_pods_rights);
    site.try_apply().fails().says("attempting to grant");
    assert!(site.tailnet().keys.is_empty());

    grant(&site.kube, documented_role(PAGE, "trueup-proxy-groups-apply"));
    site.apply();
    site.state().tailnet.devices.pop_first();
    site.apply();

    site.kube.apply("Service", "web", serde_json::json!({"spec": {"ports": [{"port": 80}]}}));
    let https = "ingress: [{name: web, https: {backend: 'web:80'}}]";
    site.declare(&format!("type: ingress, mode: standalone, {https}")).apply();
    site.declare(&format!("type: ingress, mode: operator, image: example.com/proxy:7, {https}")).apply();
    site.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(objects(&site.kube), ["Service/web"]);
    assert_tailnet(&site, &[]);
}
