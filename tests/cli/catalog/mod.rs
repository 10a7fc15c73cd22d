//! `trueup catalog`, and what a plan refuses by the catalog.

mod real;

use serde_json::{Value, json};
use trueup::sandbox::aws::Release;

use crate::support::*;

fn prod() -> World {
    let world = World::new();
    world.eks("prod");
    world
}

/// The first entry is on line 4.
fn declare(world: &World, entries: &[&str]) {
    let entries: String = entries.iter().map(|entry| format!("  - {entry}\n")).collect();
    world.manifest(&format!(
        "stack: platform\nclusters: [{{name: prod, eks: {{region: {REGION}}}}}]\neksAddons:\n{entries}"
    ));
}

/// Applies the entries, which must fail before any write, each with an error that has all of its phrases.
#[track_caller]
fn assert_refused(world: &World, cases: &[(&str, &[&str])]) {
    declare(world, &cases.iter().map(|(entry, _)| *entry).collect::<Vec<_>>());
    let plan = world.run_read_only(&["plan", "-o", "json"]).fails();
    let errors = plan.json()["errors"].as_array().unwrap().clone();
    assert_eq!(errors.len(), cases.len(), "{plan}");
    for (entry, phrases) in cases {
        let fits = |error: &Value| phrases.iter().all(|phrase| error["message"].as_str().unwrap().contains(phrase));
        assert!(errors.iter().any(fits), "no error for {entry} has {phrases:?}\n{plan}");
    }
}

fn edit_release(world: &World, addon: &str, version: &str, edit: impl FnOnce(&mut Release)) {
    let mut state = world.state();
    let releases = &mut state.aws.catalog.get_mut(addon).unwrap().releases;
    edit(releases.iter_mut().find(|release| release.version == version).unwrap());
}

fn updates(world: &World) -> Vec<Value> {
    let updates = world.requests().into_iter().filter(|request| request.operation == "UpdateAddon");
    updates.map(|request| request.json()).collect()
}

#[test]
fn it_lists_the_add_ons_of_a_region_and_a_minor() {
    let world = World::new();
    world.state().settings.page_size = 10;
    world.write(".aws/config", "[default]\nregion = eu-west-1\n");
    ["AWS_REGION", "AWS_DEFAULT_REGION", "AWS_CONFIG_FILE"].into_iter().for_each(|name| world.remove_env(name));
    let all = world.run_read_only(&["catalog", "-o", "json"]).succeeds().json();
    assert_eq!((&all["region"], all["addons"].as_array().unwrap().len()), (&json!("eu-west-1"), 29));

    let output = world.run(&["catalog", "--region", REGION, "--kubernetes", "1.32"]).succeeds();
    let coredns = output.stdout.lines().find(|line| line.starts_with("coredns")).unwrap();
    let cells: Vec<_> = coredns.split_whitespace().collect();
    assert_eq!(cells, ["coredns", "aws", "1.32", "v1.11.4-eksbuild.2", "v1.11.4-eksbuild.10", "-"]);
    output.stdout_has("28 add-ons for Kubernetes 1.32 in us-east-1");
    world.run(&["catalog", "--kubernetes", "1.99"]).fails().says("no add-ons for Kubernetes 1.99");
    world.run(&["catalog", "core-dns"]).fails().says("did you mean `coredns`?");
    world.run(&["catalog", "coredns", "--version", "v9"]).fails().says("no coredns v9");
}

#[test]
fn it_shows_an_add_on_with_its_roles_its_keys_and_an_entry() {
    let world = World::new();
    let addon = world.run(&["catalog", "aws-ebs-csi-driver", "-o", "json"]).succeeds().json()["addon"].clone();
    let policy = "arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy";
    assert_eq!(addon["serviceAccounts"], json!([{"name": "ebs-csi-controller-sa", "recommendedPolicies": [policy]}]));
    assert_eq!([&addon["version"], &addon["versions"][0]["version"]], ["v1.44.0-eksbuild.1", "v1.48.0-eksbuild.2"]);
    let keys = addon["configuration"].as_array().unwrap();
    let key = keys.iter().find(|key| key["path"] == "defaultStorageClass.enabled").unwrap();
    assert_eq!([&key["types"], &key["default"]], [&json!(["boolean"]), &json!(false)]);
    for format in ["text", "markdown"] {
        let output = world.run(&["catalog", "aws-ebs-csi-driver", "-o", format]).succeeds();
        output.stdout_has(policy).stdout_has("controller.replicaCount").stdout_has(addon["entry"].as_str().unwrap());
    }
    let old = world.run(&["catalog", "aws-ebs-csi-driver", "--version", "v1.9"]).succeeds();
    old.stdout_has("v1.9.0-eksbuild.1 does not support pod identity").never_says("role: recommended");
}

#[test]
fn what_eks_would_refuse_fails_the_plan_at_its_line() {
    let world = prod();
    world.install_addon("prod", "metrics-server", "v0.6.0-eksbuild.1");
    let associated = |fields: &str, account: &str| {
        let role = "arn:aws:iam::111122223333:role/driver";
        format!("{{{fields}, podIdentityAssociations: [{{serviceAccount: {account}, roleArn: '{role}'}}]}}")
    };
    assert_refused(
        &world,
        &[
            ("{name: core-dns}", &["trueup.yaml:4:", "no add-on named core-dns; did you mean `coredns`?"]),
            ("{name: aws-ec2-local-instance-store-csi-driver}", &[":5:", "Kubernetes 1.33-1.34, and not for 1.32"]),
            ("{name: metrics-server, version: v0.6.0-eksbuild.1}", &[":6:", "1.32 cannot run", "can run v0.8.0"]),
            ("{name: kube-proxy, version: {1.33: latest}}", &[":7:", "add \"1.32\""]),
            ("{name: amazon-sagemaker-hyperpod-observability}", &[":8:", "needs `configurationValues.ampWorkspace`"]),
            (&associated("name: aws-efs-csi-driver", "efs-csi-controller"), &[":9:", "mean `efs-csi-controller-sa`?"]),
            (
                &associated("name: aws-ebs-csi-driver, version: v1.9", "ebs-csi-controller-sa"),
                &[":10:", "v1.9.0-eksbuild.1 does not support pod identity"],
            ),
            (
                "{name: vpc-cni, serviceAccountRoleArn: 'arn:aws:iam::999999999999:role/cni'}",
                &[":11:", "in account 999999999999"],
            ),
            (
                "name: coredns\n    configurationValues:\n      autoscaling:\n        enabled: true",
                &[":14:7", "no key `configurationValues.autoscaling`; did you mean `autoScaling`?"],
            ),
        ],
    );
}

#[test]
fn the_conditions_on_a_version_count_when_one_is_chosen() {
    let world = prod();
    edit_release(&world, "coredns", "v1.11.4-eksbuild.10", |release| release.least_platform = Some(13));
    edit_release(&world, "fluent-bit", "v4.2.8-eksbuild.1", |release| release.needs_configuration = true);
    assert_refused(
        &world,
        &[("{name: coredns, version: v1.11.4-eksbuild.10}", &["platform version eks.13+, and the cluster has eks.12"])],
    );
    // The flag of fluent-bit asks for configuration, and its schema for none.
    declare(&world, &["{name: coredns, version: latest}", "{name: fluent-bit}"]);
    world.apply();
    assert_eq!(world.addon("prod", "coredns").unwrap().version, "v1.11.4-eksbuild.2");
}

#[test]
fn a_missing_role_and_a_stranded_version_get_warnings() {
    let world = prod();
    world.install_addon("prod", "coredns", "v1.10.1-eksbuild.1");
    let entries = ["{name: aws-ebs-csi-driver}", "{name: coredns}", "{name: vpc-cni, serviceAccountRoleArn: null}"];
    declare(&world, &entries);
    let plan = world.plan().says("aws-ebs-csi-driver: it needs IAM permissions").never_says("vpc-cni: it needs");
    plan.says("coredns: v1.10.1-eksbuild.1 is not offered for Kubernetes 1.32");
}

#[test]
fn an_update_at_a_stranded_version_fails_the_plan_and_its_tags_can_still_change() {
    let world = prod();
    world.install_addon("prod", "coredns", "v1.11.3-eksbuild.1");
    world.state().aws.cluster("prod").version = "1.33".into();
    let configured = "name: coredns, configurationValues: {replicaCount: 3}";
    assert_refused(&world, &[(&format!("{{{configured}}}"), &["EKS cannot update coredns at v1.11.3-eksbuild.1"])]);
    for entry in ["{name: coredns, tags: {team: core}}", &format!("{{{configured}, version: default}}")] {
        declare(&world, &[entry]);
        world.apply();
    }
}

#[test]
fn vpc_cni_steps_over_a_minor_that_is_not_offered() {
    let world = prod();
    world.install_addon("prod", "vpc-cni", "v1.15.0-eksbuild.1");
    declare(&world, &["{name: vpc-cni, version: v1.18}"]);
    world.apply();
    let versions: Vec<_> = updates(&world).iter().map(|update| update["addonVersion"].clone()).collect();
    assert_eq!(versions, ["v1.17.1-eksbuild.1", "v1.18.6-eksbuild.1"]);
}

#[test]
fn a_vpc_cni_rollback_drops_a_newer_key_at_the_first_step_that_lacks_it() {
    let world = prod();
    let with_key = |version| {
        format!("{{name: vpc-cni, version: {version}, configurationValues: {{env: {{ENABLE_MULTI_NIC: true}}}}}}")
    };
    declare(&world, &[&with_key("v1.20.4-eksbuild.1")]);
    world.apply();
    assert_refused(
        &world,
        &[(&with_key("v1.18.6-eksbuild.1"), &["no key `configurationValues.env.ENABLE_MULTI_NIC`"])],
    );
    declare(&world, &["{name: vpc-cni, version: v1.18.6-eksbuild.1}"]);
    world.apply();
    let sent: Vec<_> =
        updates(&world).iter().map(|update| json!([update["addonVersion"], update["configurationValues"]])).collect();
    assert_eq!(sent, [json!(["v1.19.5-eksbuild.3", "{}"]), json!(["v1.18.6-eksbuild.1", null])]);
}

#[test]
fn a_step_that_takes_neither_configuration_fails_the_plan() {
    let world = prod();
    let entry =
        |version| format!("{{name: vpc-cni, version: {version}, configurationValues: {{podLabels: {{a: b}}}}}}");
    declare(&world, &[&entry("v1.18")]);
    world.apply();
    let closed = json!({"type": "object", "additionalProperties": false, "properties": {"env": {}}});
    edit_release(&world, "vpc-cni", "v1.19.5-eksbuild.3", |release| release.schema = closed.into());
    assert_refused(&world, &[(&entry("v1.20"), &["v1.19.5-eksbuild.3, which is on the way, has no key"])]);
}

#[test]
fn the_sandbox_owns_up_to_its_small_catalog() {
    let world = World::new();
    declare(
        &world,
        &["{name: coredns, configurationValues: {computeType: Fargate}}", "{name: eks-node-monitoring-agent}"],
    );
    world.run(&["plan", "--sandbox"]).succeeds();
    for entry in ["{name: datadog_operator}", "{name: coredns, version: v1.11.4-eksbuild.40}"] {
        declare(&world, &[entry]);
        world.run(&["plan", "--sandbox"]).fails().says("the sandbox's small catalog");
    }
}
