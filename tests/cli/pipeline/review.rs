//! What a reviewer, or a policy check, gets to see of a large plan.

use std::process::Command;

use serde_json::json;

use super::{declare, many_clusters, two_clouds};
use crate::support::*;

#[test]
fn a_change_that_differs_only_by_a_reference_is_printed_once() {
    let world = World::new();
    let clusters = many_clusters(&world, 4);
    world.manifest(&format!(
        "{clusters}eksAddons: [{{name: coredns, tags: {{owner: 'dns/${{cluster.name}}', first: c-1}}}}]"
    ));
    let plan = world.run(&["plan", "--out", "plan.json"]).succeeds();
    for output in [plan, world.run(&["show", "plan.json", "-o", "markdown"]).succeeds()] {
        assert_eq!(output.stdout.matches("addon/coredns on").count(), 1, "{output}");
        output.stdout_has(r#""dns/${cluster.name}""#).stdout_has(r#""c-1""#);
    }
    world.plan().stdout_has("dns/c-3").never_says("${");
    world.apply();

    world.manifest(&format!("{clusters}eksAddons: [{{name: coredns}}]"));
    world.run(&["plan"]).succeeds().stdout_has("addon/coredns on 4 clusters").stdout_has("dns/${cluster.name}");
}

#[test]
fn a_plan_says_where_its_clusters_are() {
    let clusters = two_clouds().plan().json()["clusters"].take();
    let (us, eu) = (&clusters["us"], &clusters["eu"]);
    assert_eq!(us["labels"], json!({"trueup/provider": "eks", "trueup/region": REGION}));
    assert_eq!([&us["account"], &us["region"]], [trueup::sandbox::aws::ACCOUNT, REGION]);
    assert_eq!([&eu["subscription"], &eu["account"]], [&json!(SUBSCRIPTION), &json!(null)]);
}

#[test]
fn the_policy_check_of_the_guide_stops_an_admin_policy_in_production() {
    let guide = include_str!("../../../docs/ci.md");
    let script =
        guide.split("## Policy checks").nth(1).unwrap().split("```").nth(1).unwrap().strip_prefix("sh").unwrap();
    let world = two_clouds();
    let allowing = |actions: &str| format!("{{policy: {{Statement: {{Effect: Allow, {actions}, Resource: '*'}}}}}}");
    let passes = |env: &str, role: &str| {
        declare(
            &world,
            &format!("eksAddons: [{{name: eks-pod-identity-agent}}, {{name: aws-ebs-csi-driver, role: {role}}}]"),
        );
        let labelled = world.read("trueup.yaml").replace("name: us,", &format!("name: us, labels: {{env: {env}}},"));
        world.write("trueup.yaml", labelled);
        world.run(&["plan", "--out", "plan.json"]).succeeds();
        let output = Command::new("sh").args(["-c", script]).current_dir(world.folder()).output().unwrap();
        assert!(output.stderr.is_empty(), "this test needs jq: {output:?}");
        output.status.success()
    };
    let by_arn = "{policyArns: ['arn:aws:iam::aws:policy/AdministratorAccess']}".to_owned();
    for admin in
        ["Action: '*'", "Action: ['kms:Decrypt', '*']", "NotAction: 's3:*'"].map(allowing).iter().chain([&by_arn])
    {
        assert!(!passes("prod", admin) && passes("dev", admin), "{admin}");
    }
    assert!(passes("prod", &allowing("Action: 'kms:Decrypt'")));
}

#[test]
fn labels_narrow_a_run_and_never_turn_into_a_delete() {
    let world = World::new();
    let clusters = many_clusters(&world, 3);
    world.manifest(&format!("{clusters}eksAddons: [{{name: metrics-server}}]"));
    world.apply();
    world.manifest(&format!("{clusters}eksAddons: [{{name: metrics-server, tags: {{team: core}}}}]"));
    let planned = |flags: &[&str]| world.run(&[&["plan", "-o", "json"], flags].concat()).succeeds().changes();
    assert_eq!(planned(&["-l", "canary=true"]), ["update c-1/addon/metrics-server"]);
    assert_eq!(planned(&["-l", "canary notin (true)", "--exclude", "c-3"]), ["update c-2/addon/metrics-server"]);
    for command in [&["status"][..], &["outdated", "-o", "json"], &["export", "--stack", "platform"]] {
        world.run(&[command, &["-l", "canary=true"]].concat()).succeeds().says("c-1").never_says("c-2");
    }
    world.run_read_only(&["apply", "--auto-approve", "-l", "canary=True"]).fails().says("matches no cluster");
    for misspelt in ["canry!=true", "canary!=ture", "!canry"] {
        world.run_read_only(&["destroy", "--auto-approve", "-l", misspelt]).fails().says("and there are none");
    }
    world.run_read_only(&["destroy", "--auto-approve", "-l", ""]).fails().says("is no label selector");

    world.run(&["plan", "-l", "canary=true", "--out", "plan.json"]).succeeds();
    world.run(&["apply", "plan.json"]).succeeds();
    assert_eq!(planned(&[]).len(), 2);
    world.run(&["destroy", "--auto-approve", "-l", "canary=true"]).succeeds();
    assert!(world.addon("c-1", "metrics-server").is_none());
    world.apply();
}
