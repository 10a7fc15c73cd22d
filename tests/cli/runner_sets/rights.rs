//! The ClusterRoles in docs/runner-sets.md are enough, on a real API server.

use super::*;

const PAGE: &str = include_str!("../../../docs/runner-sets.md");

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn the_documented_roles_are_enough_to_plan_and_to_apply() {
    let site = Site::on(|world| world.private_kube("prod"));
    site.kube.install_runner_controller("0.14.2");
    site.use_kube_token(NAMESPACE_TOKEN);
    grant(&site.kube, documented_role(PAGE, "trueup-runner-sets-plan"));
    assert_eq!(site.declare(&format!("{FROM_ENV}, {KUBERNETES_MODE}")).plan().changes(), [format!("create {LINUX}")]);
    site.try_apply().fails().says("cannot patch resource");

    grant(&site.kube, documented_role(PAGE, "trueup-runner-sets-apply"));
    site.apply();
    site.declare("containerMode: {type: dind}").apply();
    site.run(&["destroy", "--auto-approve"]).succeeds();
    assert!(objects(&site.kube).is_empty());
}
