//! Whatever slips in a manifest, `apply --auto-approve` loses nothing. What counts as lost is read
//! from the clouds and clusters, never from the plan.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::*;

const BASE: &str = "
stack: platform
clusters:
  - {name: us, eks: {region: us-east-1}, kube: {context: us}, labels: {env: prod}}
  - {name: eu, aks: {subscription: 00000000-0000-0000-0000-000000000000, resourceGroup: platform}, labels: {env: prod}}
eksAddons:
  - {name: coredns, version: v1.11.3-eksbuild.1, selector: {env: prod}, tags: {theirs: ours}}
  - {name: aws-ebs-csi-driver, clusters: [us]}
  - {name: eks-pod-identity-agent}
  - {name: external-dns}
aksTags:
  - {selector: {env: prod}, tags: {theirs: ours, team: core}, pools: {system: {team: core}}}
proxyGroups:
  - {name: out, type: egress, replicas: 1, egress: [{name: db, ip: 100.64.0.9, ports: [5432]}]}
  - {name: in, type: ingress, replicas: 1, ingress: [{name: web, ports: [{port: 80, backend: 'example.com:80'}]}]}
runnerScaleSets:
  - {name: build, namespace: runners, githubConfigUrl: 'https://github.com/acme', githubConfigSecret: github}
";
const OVERRIDES: &str = "
eksAddons:
  - {name: coredns, version: v1.11.4-eksbuild.10, clusters: [us], onRemove: refuse}
  - {name: aws-ebs-csi-driver, clusters: [us], serviceAccountRoleArn: 'arn:aws:iam::111122223333:role/ebs'}
  - {name: external-dns, role: {policyArns: ['arn:aws:iam::aws:policy/AmazonRoute53FullAccess']}}
proxyGroups:
  - {name: in, onRemove: refuse}
runnerScaleSets:
  - {name: build, onRemove: refuse}
";

#[derive(Clone, Copy, Debug)]
enum Slip {
    Drop,
    Mistype,
}

/// The JSON Pointer of each file, entry, key and value.
fn places(value: &Value, here: &str) -> Vec<String> {
    let inner: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), field)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    let mut found = Vec::new();
    for (step, value) in inner {
        let place = format!("{here}/{step}");
        found.extend(places(value, &place));
        found.push(place);
    }
    found
}

fn make(slip: Slip, place: &str, files: &mut Value) {
    let (parent, step) = place.rsplit_once('/').unwrap();
    match (slip, files.pointer_mut(place).unwrap()) {
        (Slip::Mistype, Value::String(text)) => text.push('x'),
        (Slip::Mistype, Value::Number(number)) => *number = 0.into(),
        _ => match files.pointer_mut(parent).unwrap() {
            Value::Object(fields) => drop(fields.remove(step)),
            list => drop(list.as_array_mut().unwrap().remove(step.parse().unwrap())),
        },
    }
}

fn declare(world: &World, files: &Value) {
    let documents: Vec<_> = files.as_array().unwrap().iter().map(Value::to_string).collect();
    world.write("trueup.yaml", documents.join("\n---\n"));
}

/// All that must outlive a slip.
fn valuables(world: &World) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let refuses = |marker: Option<&str>| marker.is_some_and(|marker| marker.contains("on-remove:refuse"));
    let addons = world.state().aws.cluster("us").addons.clone();
    for (name, addon) in addons {
        found.insert(format!("{name} {}", addon.version));
        found.extend(addon.role.map(|_| format!("the role of {name}")));
        found.extend(addon.tags.get("theirs").map(|_| format!("their tag on {name}")));
        found.extend(refuses(addon.tags.get("trueup-platform").map(String::as_str)).then(|| format!("{name} refuses")));
    }
    let roles = world.state().aws.iam.roles();
    for role in roles {
        found.extend(role.attached.iter().map(|policy| format!("{policy} on {}", role.name)));
    }
    let associations = world.state().aws.cluster("us").associations.len();
    found.extend((0..associations).map(|number| format!("association {number}")));
    let aks = world.aks_cluster("eu");
    for (holder, tags) in [("cluster", &aks.resource.tags), ("pool", &aks.pools["system"].tags)] {
        // A marker goes on in further tags only while it is long.
        let lasting = tags.keys().filter(|key| !key.starts_with("trueup-platform."));
        let lasting = lasting.filter(|key| *key != "team" || holder == "pool");
        found.extend(lasting.map(|key| format!("{key} on the {holder}")));
    }
    let tailnet = world.tailnet();
    found.extend(tailnet.services.keys().cloned());
    found.extend(tailnet.hostnames().iter().map(ToString::to_string));
    for (namespace, kind) in
        [("tailscale", "Service"), ("tailscale", "ConfigMap"), ("runners", "AutoscalingRunnerSet"), ("runners", "Role")]
    {
        let kube = world.cluster("us").within(namespace);
        for name in kube.names(kind) {
            let metadata = kube.get(kind, &name)["metadata"].take();
            found.insert(format!("{kind} {name} {}", metadata["uid"]));
            found.extend(refuses(metadata["annotations"]["trueup/owner"].as_str()).then(|| format!("{name} refuses")));
        }
    }
    found
}

#[test]
fn no_slip_makes_an_unattended_apply_lose_anything() {
    let start = World::new();
    let kube = start.eks("us").within("runners");
    start.aks("eu", &[]);
    kube.install_runner_controller("0.14.2");
    kube.create_namespace();
    kube.apply("Secret", "github", json!({"stringData": {"github_token": "existing"}}));
    start.install_addon("us", "coredns", "v1.11.4-eksbuild.10");
    start.edit_addon("us", "coredns", |addon| addon.tags = tags(&[("theirs", "theirs")]));
    start.tag_aks("eu", &[("theirs", "theirs")]);
    let files: Value = [BASE, OVERRIDES].iter().map(|text| serde_yaml::from_str::<Value>(text).unwrap()).collect();
    declare(&start, &files);
    start.apply();
    let before = valuables(&start);
    assert!(["svc:web", "coredns refuses", "association 0"].iter().all(|one| before.contains(*one)), "{before:#?}");

    let config = ProptestConfig {
        cases: few_or_all(4, 200),
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(12),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let slips = prop::collection::vec((prop::sample::select(vec![Slip::Drop, Slip::Mistype]), any::<Index>()), 1..3);
    let result = TestRunner::new(config).run(&slips, |slips| {
        let (world, mut files) = (start.fork(), files.clone());
        for (slip, index) in slips {
            make(slip, index.get::<String>(&places(&files, "")), &mut files);
        }
        declare(&world, &files);
        let output = world.run(&["apply", "--auto-approve", "--keep-going", "--timeout", "5s"]);
        let lost = &before - &valuables(&world);
        prop_assert!(lost.is_empty(), "lost {lost:?} by {files}\n{output}");
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}
