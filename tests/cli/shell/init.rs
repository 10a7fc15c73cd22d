//! `trueup init`.

use super::export::assert_only_adoptions;
use crate::pipeline::{deny_eks, many_clusters};
use crate::support::*;

const INIT: [&str; 5] = ["init", "--stack", "platform", "--region", REGION];

#[test]
fn a_fleet_folds_into_a_short_file_whose_plan_changes_nothing() {
    let world = World::new();
    many_clusters(&world, 12);
    world.aks("eu", &["system"]);
    for cluster in (1..=12).map(|number| format!("c-{number}")) {
        for (addon, version) in [
            ("coredns", if cluster == "c-7" { "v1.11.3-eksbuild.1" } else { "v1.11.4-eksbuild.2" }),
            ("vpc-cni", "v1.19.2-eksbuild.1"),
            ("eks-pod-identity-agent", "v1.3.4-eksbuild.1"),
            ("kube-proxy", "v1.32.0-eksbuild.2"),
        ] {
            world.install_addon(&cluster, addon, version);
            world.edit_addon(&cluster, addon, |addon| addon.tags = tags(&[("cluster", &cluster), ("team", "core")]));
        }
    }
    world
        .run_read_only(&[&INIT[..], &["--aks", SUBSCRIPTION]].concat())
        .succeeds()
        .says("13 clusters")
        .says("`trueup plan`");
    let written = world.read("trueup.yaml");
    assert!(written.lines().count() < 80 && written.contains("${cluster.name}"), "{written}");
    assert_eq!(written.matches(r#"account: "111122223333""#).count(), 12, "{written}");
    assert_only_adoptions(&world, &written);
}

#[test]
fn nothing_is_written_over_a_file_or_from_a_failed_or_empty_read() {
    let world = World::new();
    world.run(&INIT[..3]).fails().says("--region");
    world.run(&INIT).fails().says("no cluster was found");
    world.eks("us");
    deny_eks(&world, "not yours");
    world.run(&INIT).fails().says("not yours");
    assert!(!world.folder().join("trueup.yaml").exists());

    world.clear_hooks();
    let result = world.run(&[&INIT[..], &["--eks", "us", "-o", "json"]].concat()).succeeds().json();
    assert_eq!([&result["file"], &result["clusters"][0]], ["trueup.yaml", "us"]);
    let written = world.read("trueup.yaml");
    assert!(written.contains("account: "), "{written}");
    world.eks("another");
    world.run(&INIT).fails().says("exists already");
    assert_eq!(world.read("trueup.yaml"), written);
}

#[test]
fn a_difference_that_a_tag_explains_becomes_a_selector() {
    let world = World::new();
    many_clusters(&world, 12);
    for number in 1..=12 {
        let cluster = format!("c-{number}");
        let env = ["prod", "staging", "dev"][number % 3];
        world.tag_eks(&cluster, &[("env", env), ("Name", &cluster), ("owner", "core")]);
        let version = if env == "prod" { "v1.11.3-eksbuild.1" } else { "v1.11.4-eksbuild.2" };
        world.install_addon(&cluster, "coredns", version);
        if env != "dev" && number != 12 {
            world.install_addon(&cluster, "vpc-cni", "v1.19.2-eksbuild.1");
        }
        if number <= 4 {
            world.install_addon(&cluster, "kube-proxy", "v1.32.0-eksbuild.2");
        }
    }
    world.run(&INIT).succeeds().never_says("warning");
    let written = world.read("trueup.yaml");
    for part in [
        "selector: {env: prod}",
        "selector: {env: [prod, staging]}",
        "except: [c-12]",
        "clusters: [c-1, c-2, c-3, c-4]",
    ] {
        assert!(written.contains(part), "{part} in {written}");
    }
    assert_eq!(written.matches("labels: {env: ").count(), 12, "{written}");
    assert_only_adoptions(&world, &written);
    assert_eq!(world.plan().changes().len(), 12 + 7 + 4);
}

#[test]
fn several_profiles_cover_several_accounts() {
    let world = World::new();
    let mut places = vec!["--region", REGION];
    for (profile, account) in [("dev", "111111111111"), ("prod/admin", "222222222222"), ("test", "333333333333")] {
        world.profile(profile, account);
        world.eks_in(account, REGION, "main");
        places.extend(["--profile", profile]);
    }
    world.eks_in("333333333333", REGION, "extra");
    world.profile("second-for-dev", "111111111111");
    places.extend(["--profile", "second-for-dev"]);
    for cluster in world.state().aws.clusters.values_mut() {
        cluster.addons.insert("coredns".into(), trueup::sandbox::aws::Addon::new("v1.11.3-eksbuild.1"));
    }

    let run = |command: &[&str]| world.run_read_only(&[command, &places].concat()).succeeds();
    let status = run(&["status", "-o", "json"]).json();
    let addresses: Vec<_> = status["resources"].as_array().unwrap().iter().map(|row| &row["address"]).collect();
    let expected = ["dev.main", "extra", "prod-admin.main", "test.main"].map(|name| format!("{name}/addon/coredns"));
    assert_eq!(addresses, expected.iter().collect::<Vec<_>>());
    run(&["outdated"]).stdout_has("4 of 4 add-ons");
    run(&["describe", "test.main/addon/coredns"]);
    run(&INIT[..3]);
    world.apply();
    assert_eq!(world.writes().len(), 4);
}

#[test]
fn the_sandbox_has_an_account_for_each_profile() {
    let world = World::new();
    let run = |command: &[&str]| world.run(&[command, &["--sandbox"]].concat()).succeeds();
    let places = ["--region", REGION, "--profile", "dev", "--profile", "prod"];
    run(&[&INIT[..3], &places].concat());
    let written = world.read("trueup.yaml");
    world.write("trueup.yaml", format!("{written}eksAddons: [{{name: coredns, clusters: ['prod.*']}}]\n"));
    run(&["apply", "--auto-approve"]);
    run(&[&["status", "-v"][..], &places].concat()).stdout_has("prod.found-1").never_says("dev.found-1");
}
