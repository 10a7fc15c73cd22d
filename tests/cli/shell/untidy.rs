//! `init` and `export` on fleets that other tools have worked on for years.

use fastrand::Rng;
use serde_json::json;
use trueup::sandbox::aws::{Addon, Association, Issue};
use trueup::sandbox::{Reply, Service, Verdict};

use super::export::assert_only_adoptions;
use crate::support::*;

const INIT: [&str; 5] = ["init", "--stack", "platform", "--region", REGION];
const ROLE: &str = "arn:aws:iam::111122223333:role/theirs";
const ADDONS: [&str; 8] = [
    "coredns",
    "vpc-cni",
    "kube-proxy",
    "aws-ebs-csi-driver",
    "adot",
    "external-dns",
    "aws-guardduty-agent",
    "vendor_withdrawn",
];
const STATUSES: [&str; 7] =
    ["DEGRADED", "CREATING", "UPDATING", "DELETING", "CREATE_FAILED", "UPDATE_FAILED", "DELETE_FAILED"];
const CONFIGURATIONS: [&str; 12] = [
    "",
    "{}",
    "[1]",
    "not: [yaml",
    r#"{"goneFromTheSchema": true}"#,
    r#"{"affinity": null, "podLabels": {"a": "${cluster}"}}"#,
    "podLabels: {mode: 0755, debug: off}",
    "extra: {mode: 0755, debug: off, size: 1.10}",
    r#"{"podAnnotations": {"password": "hunter2", "a.b/c": "{{ .Values }}"}}"#,
    r#"{"podAnnotations": {"fromEnv": "no such name"}}"#,
    r#"{"extra": {"fromEnv": "UNSET"}}"#,
    r#"{"tolerations": [{"key": "${var.x}"}], "${var.key}": 1}"#,
];
const TAGS: [(&str, &str); 7] = [
    ("team", "core"),
    ("aws:cloudformation:stack-name", "eks"),
    ("GuardDutyManaged", "true"),
    ("odd", "${HOME} #1, or 2?"),
    ("empty", ""),
    ("trueup-other", "damaged"),
    ("token", "hunter2"),
];

fn untidy_addon(rng: &mut Rng, offered: &[String]) -> Addon {
    let mut addon = Addon::new(rng.choice(offered).map_or("v0.1.0-eksbuild.1", String::as_str));
    if rng.u8(..4) == 0 {
        addon.status = rng.choice(STATUSES).unwrap().into();
        addon.issues = vec![Issue::new("ConfigurationConflict", "Conflicts found")];
    }
    addon.configuration = rng.choice(CONFIGURATIONS).filter(|_| rng.bool()).map(Into::into);
    let roles = [ROLE, "arn:aws:iam::999999999999:role/elsewhere"];
    addon.role = rng.choice(roles).filter(|_| rng.u8(..4) == 0).map(Into::into);
    addon.tags = tags(&Vec::from_iter(TAGS.into_iter().filter(|_| rng.u8(..8) == 0)));
    if rng.u8(..10) == 0 {
        let room = 50 - addon.tags.len();
        addon.tags.extend((0..room).map(|number| (format!("key-{number}"), "x".to_owned())));
    }
    addon
}

/// With the cluster `tidy`, whose coredns nothing is wrong with.
fn untidy_fleet(seed: u64) -> World {
    let mut rng = Rng::with_seed(seed);
    let world = World::new();
    world.eks("tidy");
    world.install_addon("tidy", "coredns", "v1.11.4-eksbuild.2");
    let catalog = world.state().aws.catalog.clone();
    for name in (1..=rng.u8(2..=5)).map(|number| format!("c-{number}")) {
        world.eks(&name);
        let mut state = world.state();
        let cluster = state.aws.cluster(&name);
        cluster.version = format!("1.{}", rng.u8(29..=34));
        cluster.has_auto_mode = rng.u8(..6) == 0;
        cluster.is_local = rng.u8(..12) == 0;
        if rng.u8(..5) == 0 {
            cluster.status = rng.choice(["FAILED", "CREATING", "DELETING", "UPDATING"]).unwrap().into();
        }
        for addon in ADDONS {
            if rng.u8(..4) == 0 {
                continue;
            }
            let offer = catalog.get(addon);
            let releases = offer.iter().flat_map(|offer| &offer.releases);
            let versions: Vec<_> = releases.map(|release| release.version.clone()).collect();
            cluster.addons.insert(addon.into(), untidy_addon(&mut rng, &versions));
            if let Some(account) = offer.and_then(|offer| offer.service_accounts.first()).filter(|_| rng.bool()) {
                let (namespace, owner) = ("kube-system".into(), rng.bool().then(|| addon.into()));
                cluster.associate(Association {
                    namespace,
                    service_account: account.clone(),
                    role: ROLE.into(),
                    owner,
                });
            }
        }
    }
    world
}

#[test]
fn the_plan_of_what_init_writes_passes_and_whatever_it_leaves_out_is_named() {
    for seed in 0..few_or_all(8, 100) {
        println!("seed {seed}");
        let world = untidy_fleet(seed);
        let output = world.run_read_only(&[&INIT[..], &["-o", "json"]].concat()).succeeds().never_says("hunter2");
        let warnings: Vec<String> = serde_json::from_value(output.json()["warnings"].take()).unwrap();
        let written = world.read("trueup.yaml");
        assert!(!written.contains("hunter2"), "{written}");
        assert_only_adoptions(&world, &written);
        let exported = world.run(&["export", "--stack", "platform", "--region", REGION]).succeeds().stdout;
        assert!(written.ends_with(&exported), "{written}\n{exported}");

        let adopted = world.plan().changes();
        assert!(adopted.contains(&"adopt tidy/addon/coredns".to_owned()), "{output}");
        let clusters = world.state().aws.clusters.clone();
        for cluster in clusters.values().filter(|cluster| cluster.status != "DELETING") {
            let name = &cluster.name;
            for addon in cluster.addons.iter().filter(|(_, live)| live.status != "DELETING").map(|(addon, _)| addon) {
                let mentions = [
                    format!("{name}/addon/{addon}: left out"),
                    format!("{addon} on {name} is left out"),
                    format!("cluster {name} is skipped"),
                ];
                let mut of_whole_entries = warnings.iter().filter(|line| !line.contains("like credentials"));
                let is_named = of_whole_entries.any(|line| mentions.iter().any(|mention| line.contains(mention)));
                assert_ne!(
                    adopted.contains(&format!("adopt {name}/addon/{addon}")),
                    is_named,
                    "{name}/{addon}\n{output}"
                );
            }
        }
    }
}

#[test]
fn a_stranded_add_on_keeps_its_entry_and_the_agent_of_guardduty_gets_none() {
    let world = World::new();
    world.eks("prod");
    world.install_addon("prod", "coredns", "v1.10.1-eksbuild.1");
    world.install_addon("prod", "aws-guardduty-agent", "v1.10.0-eksbuild.2");
    world.edit_addon("prod", "aws-guardduty-agent", |addon| addon.tags = tags(&[("GuardDutyManaged", "true")]));
    world.run(&INIT).succeeds().says("no longer offered v1.10.1-eksbuild.1").says("GuardDuty installed it");
    assert_eq!(world.plan().changes(), ["adopt prod/addon/coredns"]);
    world.apply();
}

#[test]
fn what_the_stack_owns_is_paused_rather_than_left_out() {
    let world = World::new();
    world.eks("prod");
    world.manifest(
        "stack: platform\nclusters: [{name: prod, eks: {region: us-east-1}}]\neksAddons: [{name: fluent-bit}]",
    );
    world.apply();
    world.edit_addon("prod", "fluent-bit", |addon| addon.status = "UPDATE_FAILED".into());
    let exported = world.run(&["export", "--stack", "platform"]).succeeds().stderr_has("its entry is paused");
    world.write("trueup.yaml", exported.stdout);
    assert_eq!(world.plan().json()["changes"], json!([]));
}

#[test]
fn a_read_that_fails_while_the_result_is_planned_writes_no_manifest() {
    let world = World::new();
    world.eks("prod");
    world.install_addon("prod", "coredns", "v1.11.4-eksbuild.2");
    let mut lists = 0..;
    world.before(move |request, _| match request.operation == "ListAddons" && lists.next() > Some(0) {
        true => Verdict::Reply(Reply::error(Service::Eks, 403, "AccessDeniedException", "no more")),
        false => Verdict::Proceed,
    });
    world.run(&INIT).fails().says("no more");
    assert!(!world.folder().join("trueup.yaml").exists());
}
