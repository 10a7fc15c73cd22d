//! `trueup diff`.

use insta::assert_snapshot;
use serde_json::json;

use crate::pipeline::{deny_eks, many_clusters};
use crate::support::*;

/// Two clusters whose add-ons are alike but for their own names, and then these entries.
fn applied(overrides: &str) -> World {
    let world = World::new();
    let clusters = many_clusters(&world, 2);
    world.manifest(&format!(
        "{clusters}eksAddons:
  - {{name: eks-pod-identity-agent}}
  - {{name: aws-ebs-csi-driver, role: recommended}}
  - {{name: coredns, configurationValues: {{replicaCount: 2, podLabels: {{cluster: 'eks-${{cluster.name}}'}}}}}}
{overrides}"
    ));
    world.set_env("KEY", "hunter2");
    world.apply();
    world
}

#[test]
fn clusters_that_differ_only_in_their_own_names_and_roles_are_alike() {
    let world = applied("");
    for source in [&[][..], &["--region", REGION]] {
        let arguments = [&["diff", "c-1", "c-2", "--detailed-exitcode"], source].concat();
        world.run_read_only(&arguments).succeeds().stdout_has("c-1 and c-2 do not differ");
    }
    world.run(&["diff", "c-1", "c-22"]).fails().says("did you mean `c-2`");
    deny_eks(&world, "not yours");
    assert_eq!(world.run(&["diff", "c-1", "c-2"]).fails().says("not yours").stdout, "");
}

#[test]
fn versions_configuration_and_roles_are_shown_and_secrets_are_not() {
    let world = applied(
        "  - {name: coredns, clusters: [c-2], version: latest, configurationValues: {replicaCount: 3, podLabels: {key: {fromEnv: KEY}}}}
  - {name: aws-ebs-csi-driver, clusters: [c-2], role: {policyArns: ['arn:aws:iam::aws:policy/Own']}}
  - {name: kube-proxy, clusters: [c-1]}
",
    );
    world.state().aws.cluster("c-2").version = "1.33".into();
    world.edit_addon("c-1", "coredns", |addon| {
        let labels = json!({"cluster": "eks-c-1", "key": "hunter1"});
        addon.configuration = Some(json!({"replicaCount": 2, "podLabels": labels}).to_string());
    });
    let output = world.run_read_only(&["diff", "c-1", "c-2", "--detailed-exitcode"]).never_says("hunter");
    assert_snapshot!(output.snapshot(), @r"
    exit code: 2
    --- stdout
    RESOURCE                  SETTING                                       c-1                                                            c-2
    addon/aws-ebs-csi-driver  podIdentity.ebs-csi-controller-sa.policyArns  arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy  arn:aws:iam::aws:policy/Own
    addon/coredns             configurationValues.podLabels.key             (sensitive)                                                    (sensitive)
    addon/coredns             configurationValues.replicaCount              2                                                              3
    addon/coredns             version                                       v1.11.4-eksbuild.2                                             v1.11.4-eksbuild.10
    addon/kube-proxy                                                        v1.32.0-eksbuild.2                                             -
    kubernetes                version                                       1.32                                                           1.33

    c-1 and c-2 have 6 differences.
    --- stderr
    ");

    let ad_hoc = world.run(&["diff", "c-1", "c-2", "--region", REGION, "-o", "json"]).succeeds().never_says("hunter");
    let absent = json!({"resource": "addon/kube-proxy", "path": null, "values": ["v1.32.0-eksbuild.2", null]});
    assert_eq!(ad_hoc.json()["differences"][4], absent);
}

#[test]
fn the_settings_of_other_kinds_are_compared_too() {
    let world = World::new();
    for (cluster, env) in [("x", "prod"), ("y", "dev")] {
        world.aks(cluster, &[]);
        world.tag_aks(cluster, &[("env", env)]);
    }
    let output = world.run_read_only(&["diff", "x", "y", "--aks", SUBSCRIPTION, "-o", "json"]);
    let expected = json!({"resource": "tags", "path": "tags.env", "values": ["prod", "dev"]});
    assert_eq!(output.succeeds().json()["differences"][0], expected);
}
