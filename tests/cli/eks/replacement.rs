//! `namespace`, which only a replacement can change.

use super::*;

const MOVED: &str = "{name: metrics-server, namespace: metrics}";

#[test]
fn a_namespace_that_is_not_declared_is_no_difference() {
    let world = prod_with(MOVED);
    assert_eq!(live(&world, "metrics-server").namespace, "metrics");
    assert_eq!(converge(&world, "{name: metrics-server}"), NO_WRITES);
}

#[test]
fn another_namespace_replaces_the_add_on_once() {
    let world = prod_with("{name: metrics-server}");
    tag(&world, "metrics-server", "aws:cloudformation:stack-name", "old");
    declare(&world, MOVED);
    assert_eq!(world.plan().changes(), ["replace prod/addon/metrics-server"]);
    world.run_read_only(&["apply", "--auto-approve"]).fails().says("--allow-delete");
    assert_eq!(converge(&world, MOVED), ["DeleteAddon", "CreateAddon"]);
    assert_eq!(live(&world, "metrics-server").namespace, "metrics");
}

#[test]
fn a_replacement_needs_on_remove_delete() {
    let world = prod_with("{name: coredns}");
    declare(&world, "{name: coredns, namespace: dns}");
    refused(&world).says("set `onRemove: delete`");
}

#[test]
fn a_replacement_is_refused_while_it_could_lose_undeclared_values() {
    let world = prod_with("{name: aws-ebs-csi-driver}");
    configure(&world, EBS, "controller: {replicaCount: 3, podLabels: {a: b}}");
    tag(&world, EBS, "billing", "shared");
    world.edit_addon("prod", EBS, |addon| addon.role = Some(ROLE.into()));
    associate(&world, Some(EBS), "ebs-csi-controller-sa");
    declare(
        &world,
        "{name: aws-ebs-csi-driver, namespace: storage, configurationValues: {controller: {replicaCount: 3}}}",
    );
    refused(&world).says(
        "declare: configurationValues.controller.podLabels, serviceAccountRoleArn, podIdentityAssociations, tags.billing;",
    );
}

#[test]
fn a_replacement_killed_at_any_write_loses_nothing() {
    for (index, fault) in [(0, Fault::KillAfter), (1, Fault::KillBefore), (1, Fault::KillAfter)] {
        let world = prod_with("{name: metrics-server}");
        configure(&world, "metrics-server", "podLabels: {tier: 1}");
        tag(&world, "metrics-server", "billing", "shared");
        declare(
            &world,
            "{name: metrics-server, namespace: metrics, tags: {billing: shared}, configurationValues: {podLabels: {tier: 1}}}",
        );
        world.fault_at_write(index, fault);
        world.try_apply().exits(-libc::SIGKILL);
        world.clear_hooks();
        world.apply();
        assert_eq!(live(&world, "metrics-server").tags["billing"], "shared");
        assert_eq!(live_configuration(&world, "metrics-server"), json!({"podLabels": {"tier": "1"}}));
    }
}

#[test]
fn a_version_that_could_not_be_installed_again_is_not_deleted() {
    let world = prod_with("{name: metrics-server}");
    world.state().aws.cluster("prod").version = "1.34".into();
    declare(&world, MOVED);
    refused(&world).says("cannot run metrics-server v0.7.2-eksbuild.1");
}

#[test]
fn a_replacement_never_comes_back_at_another_version() {
    let world = prod_with("{name: metrics-server, version: latest}");
    let newest = live(&world, "metrics-server").version;
    declare(&world, MOVED);
    refused(&world).says(&format!("instead of {newest}; declare the exact `version`"));
    converge(&world, "{name: metrics-server, namespace: metrics, version: latest}");
    assert_eq!(live(&world, "metrics-server").version, newest);
}

#[test]
fn replacing_an_unmarked_add_on_says_that_it_is_taken_over() {
    let world = prod();
    world.install_addon("prod", EBS, DEFAULT_EBS);
    declare(&world, "{name: aws-ebs-csi-driver, namespace: storage, onRemove: delete}");
    world.plan().says("replace").says("is taken over");
}
