//! `trueup outdated`.

use insta::assert_snapshot;
use serde_json::json;
use trueup::sandbox::aws::Insight;
use trueup::sandbox::{Reply, Service, Verdict};

use crate::pipeline::many_clusters;
use crate::support::*;

fn fleet() -> World {
    let world = World::new();
    world.manifest(&many_clusters(&world, 4));
    for cluster in ["c-1", "c-2", "c-3"] {
        world.install_addon(cluster, "coredns", "v1.11.3-eksbuild.1");
    }
    world.install_addon("c-1", "vpc-cni", "v1.17.1-eksbuild.1");
    world.install_addon("c-2", "vpc-cni", "v1.20.4-eksbuild.1");
    world.install_addon("c-4", "coredns", "v1.12.1-eksbuild.2");
    world.state().aws.cluster("c-4").version = "1.33".into();
    world
}

#[test]
fn it_compares_every_installed_add_on_with_the_default_and_the_latest() {
    assert_snapshot!(fleet().run_read_only(&["outdated"]).snapshot(), @r"
    exit code: 0
    --- stdout
    ADD-ON   K8S   INSTALLED           DEFAULT             LATEST               CLUSTERS
    coredns  1.32  v1.11.3-eksbuild.1  v1.11.4-eksbuild.2  v1.11.4-eksbuild.10  c-1, c-2, c-3
    coredns  1.33  v1.12.1-eksbuild.2  v1.12.1-eksbuild.2  v1.12.1-eksbuild.2   c-4
    vpc-cni  1.32  v1.17.1-eksbuild.1  v1.19.2-eksbuild.1  v1.20.4-eksbuild.1   c-1
    vpc-cni  1.32  v1.20.4-eksbuild.1  v1.19.2-eksbuild.1  v1.20.4-eksbuild.1   c-2

    4 of 6 add-ons have a newer version.
    --- stderr
    ");
}

#[test]
fn it_names_what_blocks_an_upgrade_and_a_version_that_runs_on_both_minors() {
    let world = fleet();
    assert_snapshot!(world.run_read_only(&["outdated", "--kubernetes", "1.33"]).snapshot(), @r"
    exit code: 0
    --- stdout
    ADD-ON   K8S   INSTALLED           BEFORE THE UPGRADE                               CLUSTERS
    coredns  1.32  v1.11.3-eksbuild.1  move to v1.11.4-eksbuild.10, which runs on both  c-1, c-2, c-3
    vpc-cni  1.32  v1.17.1-eksbuild.1  move to v1.19.5-eksbuild.3, which runs on both   c-1
    coredns  1.33  v1.12.1-eksbuild.2  nothing: the cluster is there already            c-4
    vpc-cni  1.32  v1.20.4-eksbuild.1  nothing                                          c-2

    4 of 6 add-ons block Kubernetes 1.33.
    --- stderr
    ");
    let output = world.run(&["outdated", "--kubernetes", "1.33", "--target", "c-1/addon/vpc-cni", "-o", "json"]);
    assert_snapshot!(output.snapshot(), @r#"
    exit code: 0
    --- stdout
    {
      "addons": [
        {
          "addon": "vpc-cni",
          "address": "c-1/addon/vpc-cni",
          "cluster": "c-1",
          "default": "v1.19.2-eksbuild.1",
          "installed": "v1.17.1-eksbuild.1",
          "kubernetes": "1.32",
          "latest": "v1.20.4-eksbuild.1",
          "outdated": true,
          "upgrade": {
            "blocks": true,
            "default": "v1.19.5-eksbuild.3",
            "kubernetes": "1.33",
            "runsOnBoth": "v1.19.5-eksbuild.3"
          }
        }
      ],
      "errors": [],
      "formatVersion": 1,
      "insights": [],
      "warnings": []
    }
    --- stderr
    "#);
}

#[test]
fn it_says_when_no_version_runs_on_both_or_the_add_on_is_withdrawn() {
    let world = fleet();
    {
        let catalog = &mut world.state().aws.catalog;
        catalog.get_mut("coredns").unwrap().releases.retain(|release| !release.version.starts_with("v1.11.4"));
        catalog.get_mut("vpc-cni").unwrap().releases.retain(|release| release.version.starts_with("v1.17"));
    }
    assert_snapshot!(world.run(&["outdated", "--kubernetes", "1.33", "--target", "c-1"]).snapshot(), @r"
    exit code: 0
    --- stdout
    ADD-ON   K8S   INSTALLED           BEFORE THE UPGRADE                                               CLUSTERS
    coredns  1.32  v1.11.3-eksbuild.1  no version runs on both: move to v1.12.1-eksbuild.2 right after  c-1
    vpc-cni  1.32  v1.17.1-eksbuild.1  remove it: EKS does not offer it for 1.33                        c-1

    2 of 2 add-ons block Kubernetes 1.33.
    --- stderr
    ");
}

#[test]
fn a_minor_that_eks_lacks_is_an_error_and_no_advice_to_remove_everything() {
    fleet().run(&["outdated", "--kubernetes", "1.43"]).fails().stderr_has("Kubernetes 1.43").never_says("remove it");
}

#[test]
fn it_works_with_no_manifest() {
    let world = fleet();
    world.manifest("not: [a manifest");
    let result = world.run(&["outdated", "--eks", "c-3", "--region", REGION, "-o", "json"]).succeeds().json();
    assert_eq!(result["addons"].as_array().unwrap().len(), 1);
    assert_eq!(
        [&result["addons"][0]["latest"], &result["addons"][0]["outdated"]],
        [&json!("v1.11.4-eksbuild.10"), &json!(true)]
    );
}

#[test]
fn the_detailed_exit_code_is_2_when_there_is_something_to_do() {
    let world = fleet();
    world.run(&["outdated", "--detailed-exitcode"]).exits(2);
    world.run(&["outdated", "--detailed-exitcode", "--target", "c-4"]).exits(0);
    world.run(&["outdated", "--detailed-exitcode", "--kubernetes", "1.43"]).exits(1);
}

fn two_clusters(rest: &str) -> World {
    let world = World::new();
    world.eks("a");
    world.eks("b");
    let clusters = "clusters: [{name: a, eks: {region: us-east-1}}, {name: b, eks: {region: us-east-1}}]";
    world.manifest(&format!("stack: platform\n{clusters}\n{rest}"));
    world
}

#[test]
fn a_pin_that_would_fail_on_the_next_minor_blocks_it_and_so_does_an_insight() {
    let world = two_clusters(
        "eksAddons:
  - {name: kube-proxy, version: {1.32: default}}
  - {name: coredns, version: {1.32: default, 1.33: v1.11.3}}",
    );
    world.install_addon("a", "kube-proxy", "v1.32.0-eksbuild.2");
    let insight = |name: &str, minor: &str, status: &str| Insight {
        name: name.into(),
        minor: minor.into(),
        status: status.into(),
        reason: "Deprecated API usage detected.".into(),
    };
    world.state().aws.cluster("b").insights = vec![
        insight("Old APIs", "1.33", "ERROR"),
        insight("Skew", "1.33", "PASSING"),
        insight("Later", "1.34", "ERROR"),
    ];
    let arguments = ["outdated", "--kubernetes", "1.33", "--detailed-exitcode"];
    (world.run_read_only(&arguments).exits(2))
        .stdout_has("add \"1.33\": v1.33.0-eksbuild.2 to the `version` at trueup.yaml:4:")
        .stdout_has("1 of 1 add-ons block Kubernetes 1.33, and 1 of EKS's insights.")
        .stdout_has("Old APIs")
        .never_says("Skew")
        .never_says("Later")
        .stderr_has("change v1.11.3 at trueup.yaml:5:");

    // EKS has insights only for the next minor, whichever later one is asked about.
    world.run(&["outdated", "--kubernetes", "1.34"]).succeeds().stdout_has("Old APIs");

    world.before(|request, _| match request.operation.as_str() {
        "ListInsights" => Verdict::Reply(Reply::error(Service::Eks, 403, "AccessDeniedException", "no")),
        _ => Verdict::Proceed,
    });
    let on_b = [&arguments[..], &["--target", "b"]].concat();
    world.run(&on_b).exits(2).stdout_has("fail there for 2 not yet installed").stderr_has("allow eks:ListInsights");
}

#[test]
fn update_rewrites_exact_pins_where_they_are_written_and_no_other_byte() {
    let world = World::new();
    world.eks("a");
    world.eks("b");
    let files = |[dns, own, cni, proxy]: [&str; 4]| {
        let main = format!(
            "\u{feff}stack: platform # v1.11.1-eksbuild.9\r
clusters:\r
  - {{name: a, eks: {{region: us-east-1}}}}\r
  - {{name: b, eks: {{region: us-east-1}}, vars: {{dns: '{own}'}}}}\r
eksAddons:\r
  - {{name: coredns, version: \"${{var.dns}}\"}}\r
  - name: vpc-cni\r
    version:   {cni}   # stays\r
  - {{name: kube-proxy, version: {{1.31: v1.31.3-eksbuild.2, 1.32: {proxy}}}}}\r
  - {{name: metrics-server, version: v0.7}}\r
  - {{name: fluent-bit, version: \"${{var.bit}}-eksbuild.1\"}}"
        );
        [main, format!("vars: {{dns: \"${{var.inner}}\", inner: {dns}, bit: v4.2.8}}\n")]
    };
    let [main, vars] = files(["v1.11.1-eksbuild.9", "v1.11.3-eksbuild.1", "v1.17.1-eksbuild.1", "v1.32.0-eksbuild.2"]);
    world.write("fleet/main.yaml", main);
    world.write("fleet/vars.yaml", vars);
    let on_disk = || [world.read("fleet/main.yaml"), world.read("fleet/vars.yaml")];
    let update = |more: &[&str]| world.run_read_only(&[&["outdated", "-f", "fleet", "--update"], more].concat());

    let output = update(&["default", "--target", "b", "-o", "json"]).succeeds();
    let output = output.says("it also pins a/addon/vpc-cni");
    let expected = json!([{
        "at": "fleet/main.yaml:4:53", "addon": "coredns", "from": "v1.11.3-eksbuild.1", "to": "v1.11.4-eksbuild.2",
        "clusters": ["b"],
    }]);
    assert_eq!(output.json()["updates"], expected);

    update(&["latest", "--detailed-exitcode"]).exits(2).stdout_has("4 pins are changed").says("not written out whole");
    assert_eq!(
        on_disk(),
        files(["v1.11.4-eksbuild.10", "v1.11.4-eksbuild.10", "v1.20.4-eksbuild.1", "v1.32.6-eksbuild.12"])
    );
    update(&["default", "--detailed-exitcode"]).exits(0).stdout_has("No pin is changed");
    update(&["latest", "--var", "inner=v1.11.3-eksbuild.1"]).succeeds().says("--var sets `inner`");
}

#[test]
fn update_keeps_to_what_every_cluster_runs_and_changes_nothing_when_one_is_unreadable() {
    let world = two_clusters("eksAddons: [{name: coredns, version: v1.11.3-eksbuild.1}]");
    let before = world.read("trueup.yaml");
    world.state().aws.cluster("b").status = "FAILED".into();
    world.run(&["outdated", "--update", "latest"]).fails();
    world.state().aws.cluster("b").status = "ACTIVE".into();
    world.state().aws.cluster("b").version = "1.34".into();
    world.run(&["outdated", "--update", "latest"]).succeeds().says("one pin for each minor");
    world.run(&["outdated", "--update", "latest", "-f", "-"]).fails().says("--update rewrites files");
    assert_eq!(world.read("trueup.yaml"), before);

    world.state().aws.cluster("b").version = "1.33".into();
    world.run(&["outdated", "--update", "latest"]).succeeds();
    assert_eq!(world.read("trueup.yaml"), before.replace("v1.11.3-eksbuild.1", "v1.11.4-eksbuild.10"));
}

#[test]
fn a_pin_by_minor_moves_within_its_minor_when_no_version_runs_on_both() {
    let world = two_clusters("eksAddons: [{name: coredns, version: {1.32: v1.11.1-eksbuild.9}}]");
    world.run(&["outdated", "--kubernetes", "1.34", "--update", "default"]).succeeds().never_says("one pin for each");
    assert!(world.read("trueup.yaml").contains(r#"{1.32: v1.11.4-eksbuild.2, "1.34": v1.12.3-eksbuild.1}"#));
}

#[test]
fn update_leaves_the_pin_of_a_paused_entry() {
    let world = two_clusters("eksAddons: [{name: coredns, version: v1.11.3-eksbuild.1, paused: incident}]");
    let before = world.read("trueup.yaml");
    world.run(&["outdated", "--update", "latest"]).succeeds().stdout_has("No pin is changed");
    assert_eq!(world.read("trueup.yaml"), before);
}

#[test]
fn the_guide_to_a_kubernetes_upgrade_works_as_written() {
    let world = World::new();
    let outputs = world.follow(include_str!("../../../docs/kubernetes-upgrade.md"));
    outputs[1].clone().stdout_has("3 of 3 add-ons block");
    outputs[2].clone().stdout_has("v1.11.4-eksbuild.2").stdout_has("v0.8.0-eksbuild.2").stdout_has("3 pins");
    let last = world.run(&["outdated", "--sandbox", "-o", "json"]).succeeds().json();
    for addon in last["addons"].as_array().unwrap() {
        assert_eq!([&addon["kubernetes"], &addon["installed"]], [&json!("1.33"), &addon["default"]]);
    }
}

#[test]
fn an_update_for_the_next_minor_adds_its_key_once_for_all_clusters() {
    let world = World::new();
    let clusters = crate::pipeline::many_clusters(&world, 2);
    world.state().aws.cluster("c-1").version = "1.31".into();
    let manifest = |of_proxy: &str, of_dns: &str| {
        let proxy = format!("      '1.31': v1.31.3-eksbuild.2\n      '1.32': v1.32.0-eksbuild.2  # stays\n{of_proxy}");
        let dns = format!("  - {{name: coredns, version: {{1.31: default, 1.32: latest{of_dns}}}}}\n");
        format!("{clusters}eksAddons:\n  - name: kube-proxy\n    version:\n{proxy}{dns}")
    };
    world.write("trueup.yaml", manifest("", ""));
    let update = ["outdated", "--kubernetes", "1.33", "--update", "default", "--detailed-exitcode", "-o", "json"];
    let added = &world.run_read_only(&update).exits(2).json()["updates"][0];
    assert_eq!(json!([added["from"], added["kubernetes"], added["clusters"]]), json!([null, "1.33", ["c-1", "c-2"]]));
    assert_eq!(world.read("trueup.yaml"), manifest("      \"1.33\": v1.33.0-eksbuild.2\n", r#", "1.33": latest"#));
    world.run(&update).succeeds();

    world.state().aws.cluster("c-2").version = "1.33".into();
    world.apply();
}

#[test]
fn a_key_is_added_for_a_cluster_that_is_there_already_and_never_for_one_outside_the_scope() {
    let world = two_clusters("eksAddons: [{name: kube-proxy, version: {'1.32': v1.32.0-eksbuild.2}}]");
    world.state().aws.cluster("b").version = "1.33".into();
    let update = |target| world.run(&["outdated", "--kubernetes", "1.33", "--update", "default", "--target", target]);
    update("a").succeeds().says("would pin it on b");
    assert!(!world.read("trueup.yaml").contains("1.33"));
    update("b").succeeds();
    world.apply();
}
