//! `onRemove` and `eks.exclusive`.

use super::*;

fn preserved(world: &World) -> Vec<String> {
    world.state().aws.cluster("prod").preserved.iter().cloned().collect()
}

#[test]
fn by_default_essentials_keep_their_software_and_adopted_add_ons_stay() {
    let world = prod();
    world.install_addon("prod", EBS, DEFAULT_EBS);
    let names = ["coredns", AGENT, "kube-proxy", "vpc-cni", "metrics-server", EBS];
    converge(&world, &names.map(|name| format!("{{name: {name}}}")).join(", "));
    converge(&world, "");
    assert_eq!(preserved(&world), names[..4]);
    assert_eq!(installed(&world), [EBS]);
    assert_eq!(live(&world, EBS).tags, Tags::new());
}

#[test]
fn refuse_fails_a_removal_and_a_destroy() {
    let world = prod_with("{name: coredns, onRemove: refuse}");
    world.run_read_only(&["destroy", "--auto-approve"]).fails().says("onRemove: refuse");
    declare(&world, "");
    refused(&world).says("onRemove: refuse");
}

#[test]
fn a_failed_delete_reports_its_issues_and_is_tried_again() {
    let world = prod_with("{name: metrics-server}");
    script_once(&world, "metrics-server", Outcome::DeleteFails(Issue::new("AccessDenied", "a finalizer holds it")));
    declare(&world, "");
    world.try_apply().fails().says("DELETE_FAILED").says("a finalizer holds it");
    world.apply();
    assert_eq!(world.take_writes(), ["DeleteAddon"; 2]);
}

#[test]
fn a_namesake_installed_right_after_a_delete_is_neither_awaited_nor_deleted() {
    let world = prod_with("{name: coredns}");
    world.after(|request, state| {
        if request.operation == "DeleteAddon" {
            state.aws.cluster("prod").addons.insert("coredns".into(), Addon::new(OLD_DNS));
        }
        Verdict::Proceed
    });
    assert_eq!(converge(&world, ""), ["DeleteAddon"]);
}

#[test]
fn an_add_on_whose_marker_goes_after_the_plan_is_not_deleted() {
    let world = prod_with("{name: metrics-server}");
    at_read(&world, "metrics-server", 2, |addon| addon.tags.clear());
    assert_eq!(converge(&world, ""), NO_WRITES);
}

#[test]
fn exclusive_removes_only_what_no_stack_owns() {
    let world = prod();
    declare_in(&world, "storage", "", "{name: metrics-server}");
    world.apply();
    world.install_addon("prod", "coredns", OLD_DNS);
    world.install_addon("prod", EBS, DEFAULT_EBS);
    declare_in(&world, "platform", "exclusive: true", "");
    world.apply().says("eks.exclusive");
    assert_eq!(installed(&world), ["metrics-server"]);
    assert_eq!(preserved(&world), ["coredns"]);
}

#[test]
fn exclusive_refuses_release_and_counts_an_adoption_as_a_create() {
    let world = prod();
    world.install_addon("prod", EBS, DEFAULT_EBS);
    let exclusively = |entries: &str| declare_in(&world, "platform", "exclusive: true", entries);
    exclusively("{name: aws-ebs-csi-driver, onRemove: release}");
    refused(&world).says("eks.exclusive");
    exclusively("{name: aws-ebs-csi-driver}");
    world.apply();
    exclusively("");
    assert_eq!(world.plan().changes(), ["delete prod/addon/aws-ebs-csi-driver"]);
}

#[test]
fn software_that_was_there_before_a_create_is_not_deleted_with_the_add_on() {
    const NAME: &str = "metrics-server";
    for (first, retry) in [
        ("", None),
        ("onRemove: delete", None),
        ("onRemove: delete", Some("onRemove: delete")),
        ("", Some("resolveConflicts: overwrite")),
    ] {
        let world = prod();
        world.state().aws.cluster("prod").conflicts.insert(NAME.into());
        for fields in [Some(first), retry].into_iter().flatten() {
            declare(&world, &format!("{{name: {NAME}, {fields}}}"));
            world.try_apply().exits(if fields.contains("overwrite") { 0 } else { 1 });
        }
        declare(&world, "");
        world.apply().says("its software keeps running");
        assert_eq!(preserved(&world), [NAME], "{first}, then {retry:?}");
    }
}

#[test]
fn moving_a_failed_create_to_another_namespace_leaves_the_software_that_was_in_its_way() {
    let world = prod();
    world.state().aws.cluster("prod").conflicts.insert("metrics-server".into());
    declare(&world, "{name: metrics-server, onRemove: delete}");
    world.try_apply().fails();
    world.state().aws.cluster("prod").conflicts.clear();
    declare(&world, "{name: metrics-server, onRemove: delete, namespace: metrics}");
    world.apply();
    assert_eq!(sent(&world, "DeleteAddon")[0].param("preserve").as_deref(), Some("true"));
}
