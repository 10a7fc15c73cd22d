//! Whose a group is, and what happens when it is no longer declared.

use serde_json::json;

use super::*;

const ONE: &str = "type: egress, replicas: 1";
const ANCHOR: &str = "trueup-proxygroup-out";

#[test]
fn objects_of_others_with_the_same_names_are_never_overwritten() {
    let site = Site::stand_in();
    site.declare(ONE);
    site.kube.create_namespace();
    site.kube.apply(
        "Secret",
        "out-0",
        json!({"metadata": {"labels": {"trueup/stack": "net", "trueup/proxy-group": "out"}}}),
    );
    site.run_read_only(&["apply", "--auto-approve"]).fails().says("/out-0 exists and was not made for this group");

    let owner = json!({"apiVersion": "tailscale.com/v1alpha1", "kind": "ProxyGroup", "name": "out", "uid": "1", "controller": true});
    site.kube.apply("ServiceAccount", "out", json!({"metadata": {"ownerReferences": [owner]}}));
    site.run_read_only(&["apply", "--auto-approve"]).fails().says("belongs to Tailscale's operator");
}

#[test]
fn a_copied_label_does_not_get_an_object_deleted() {
    let site = Site::stand_in();
    site.declare(ONE).apply();
    let labels = site.kube.get("Secret", "out-0")["metadata"]["labels"].clone();
    site.kube.apply("Service", "out-copy", json!({"metadata": {"labels": labels}, "spec": {"ports": [{"port": 80}]}}));
    site.kube.apply("Secret", "out-5", json!({"metadata": {"labels": labels}}));
    site.assert_in_sync();
    site.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(objects(&site.kube), ["Secret/out-5", "Service/out-copy"]);
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_released_group_keeps_running_and_another_stack_can_adopt_it() {
    let site = Site::real();
    let group =
        "type: ingress, replicas: 1, ingress: [{name: web, ports: [{port: 80, backend: 'web.example.com:80'}]}]";
    site.declare(group).apply();
    let (before, template) = (objects(&site.kube), site.template());
    let as_other = |fields: &str| site.manifest(&manifest("other-", &site.kube.namespace, fields, ""));
    as_other(group);
    site.run_read_only(&["apply", "--auto-approve"]).fails().says("stack net owns it");
    site.run_read_only(&["destroy", "--release", "--auto-approve"]).succeeds();

    site.clear_log();
    site.declare(group).run(&["destroy", "--release", "--auto-approve"]).succeeds();
    assert_eq!(site.take_writes().len(), 1);
    assert!(site.kube.get("ConfigMap", ANCHOR)["metadata"]["annotations"]["trueup/owner"].is_null());

    as_other(group);
    assert_eq!(
        (site.plan().changes(), site.diff()),
        (vec![format!("adopt {OUT}")], vec![r#"onRemove null -> "release""#.to_owned()])
    );
    site.apply();
    assert_eq!((objects(&site.kube), site.template()), (before, template));
    assert_eq!(site.kube.get("StatefulSet", "out")["metadata"]["labels"]["trueup/stack"], "other");
    assert!(site.tailnet().services["svc:web"].comment.contains("stack:other- "));
    // Both stacks now own the Role's rules, and narrowing them must not pass for drift.
    as_other(&group.replace("replicas: 1", "replicas: 0"));
    site.apply();

    as_other("type: egress");
    site.run_read_only(&["plan"]).fails().says("set `onRemove: delete`");
    as_other(&format!("{group}, onRemove: delete"));
    site.apply();
    site.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(objects(&site.kube), [""; 0]);
    assert_tailnet(&site, &[]);
}

#[test]
fn on_remove_is_remembered_after_the_entry_has_gone() {
    let site = Site::stand_in();
    site.declare(&format!("{ONE}, onRemove: refuse")).apply();
    site.manifest(NO_GROUPS);
    site.run_read_only(&["apply", "--auto-approve", "--allow-delete"]).fails().says("onRemove: refuse");

    site.declare(&format!("{ONE}, onRemove: release"));
    assert_eq!(site.diff(), [r#"onRemove "refuse" -> "release""#]);
    site.apply();
    site.manifest(NO_GROUPS);
    site.remove_env("TAILSCALE_API_KEY");
    assert_eq!(site.plan().changes(), [format!("release {OUT}")]);
    site.apply();
    assert_tailnet(&site, &["out-0"]);
}

#[test]
fn a_marker_that_cannot_be_read_is_an_error_until_it_is_released() {
    let site = Site::stand_in();
    site.declare(ONE).apply();
    site.kube.patch("ConfigMap", ANCHOR, json!({"metadata": {"annotations": {"trueup/owner": "junk here"}}}));
    site.run_read_only(&["plan"]).fails().says("damaged");
    site.run_read_only(&["destroy", "--auto-approve"]).fails();
    site.run(&["destroy", "--release", "--auto-approve"]).succeeds();
    site.apply();
    assert_eq!(site.tailnet().keys.len(), 1);
}

#[test]
fn a_group_whose_anchor_was_deleted_is_adopted() {
    let site = Site::stand_in();
    site.declare(ONE).apply();
    site.kube.delete("ConfigMap", ANCHOR);
    assert_eq!(site.plan().changes(), [format!("adopt {OUT}")]);
    site.apply();
    assert_eq!(site.tailnet().keys.len(), 1);
}

#[test]
fn a_new_namespace_is_one_replacement() {
    let site = Site::stand_in();
    site.declare(ONE).apply();
    site.manifest(&manifest("net", "edge", ONE, ""));
    assert_eq!(
        (site.plan().changes(), site.diff()),
        (vec![format!("replace {OUT}")], vec![r#"namespace "tailscale" -> "edge""#.to_owned()])
    );
    site.apply();
    assert_eq!(objects(&site.kube), [""; 0]);
    assert_eq!(site.kube.within("edge").names("Pod"), ["out-0"]);
    assert_tailnet(&site, &["out-0"]);
}

#[test]
fn two_stacks_with_one_group_name_leave_each_others_keys_alone() {
    let world = World::new();
    world.kube("prod").actors(|actors| actors.logins_left = Some(0));
    world.kube("second");
    world.write("waiting.yaml", manifest("waiting", "tailscale", ONE, ""));
    world.run(&["apply", "--auto-approve", "-f", "waiting.yaml", "--timeout", "1s"]).fails();
    world.manifest(&manifest("net", "tailscale", ONE, "").replace("context: prod", "context: second"));
    world.apply();
    world.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(world.tailnet().live_keys().len(), 1);
}
