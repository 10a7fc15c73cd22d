//! The same, on a recording of EKS's own catalog. `TRUEUP_EKS_CATALOG` names a folder that has, for each add-on, its
//! entry in DescribeAddonVersions as `NAME/addon.json` and its schemas as `NAME/configurations/VERSION.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use trueup::sandbox::aws::Offer;

use super::*;

/// A world whose EKS serves the recording, and the sandbox's own catalog.
fn recorded() -> (World, BTreeMap<String, Offer>) {
    let folder = tool("TRUEUP_EKS_CATALOG");
    let folders = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let world = prod();
    let own = std::mem::replace(&mut world.state().aws.catalog, folders.map(|folder| offer(&folder)).collect());
    (world, own)
}

fn read(path: &Path) -> Option<Value> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn offer(folder: &Path) -> (String, Offer) {
    let addon = read(&folder.join("addon.json")).unwrap();
    let offer = Offer {
        category: text(&addon["type"]),
        owner: text(&addon["owner"]),
        namespace: text(&addon["defaultNamespace"]),
        service_accounts: Vec::new(),
        policies: BTreeMap::new(),
        releases: addon["addonVersions"].as_array().unwrap().iter().map(|entry| release(folder, entry)).collect(),
    };
    (text(&addon["addonName"]), offer)
}

fn release(folder: &Path, entry: &Value) -> Release {
    let version = text(&entry["addonVersion"]);
    let fits = || entry["compatibilities"].as_array().unwrap().iter();
    let texts = |key: &str| entry[key].as_array().unwrap().iter().map(text).collect();
    Release {
        minors: fits().map(|fit| text(&fit["clusterVersion"])).collect(),
        default_for: fits()
            .filter(|fit| fit["defaultVersion"] == true)
            .map(|fit| text(&fit["clusterVersion"]))
            .collect(),
        least_platform: None,
        architecture: texts("architecture"),
        compute_types: texts("computeTypes"),
        needs_configuration: entry["requiresConfiguration"] == true,
        needs_iam: entry["requiresIamPermissions"] == true,
        has_pod_identity: false,
        schema: read(&folder.join(format!("configurations/{version}.json"))).unwrap_or(json!({})).into(),
        version,
    }
}

#[test]
#[ignore = "needs a recording of the catalog"]
fn the_sandbox_has_the_add_ons_and_top_level_keys_of_aws_and_the_community() {
    let (world, own) = recorded();
    let mut real = world.state().aws.catalog.clone();
    real.retain(|_, offer| offer.owner != "aws-marketplace");
    assert!(own.keys().eq(real.keys()));
    let keys = |release: &Release| {
        let inner = release.schema["$ref"].as_str().and_then(|reference| release.schema.pointer(&reference[1..]));
        let named = inner.unwrap_or(&release.schema)["properties"].as_object();
        named.into_iter().flat_map(|named| named.keys().cloned()).collect::<BTreeSet<_>>()
    };
    let facts = |offer: &Offer| {
        let newest = &offer.releases[0];
        let conditions = (newest.needs_iam, newest.needs_configuration, newest.architecture.len());
        let compute_types = BTreeSet::from_iter(newest.compute_types.clone());
        (offer.category.clone(), offer.owner.clone(), offer.namespace.clone(), conditions, compute_types)
    };
    for (name, offer) in &real {
        assert_eq!(facts(&own[name]), facts(offer), "{name}");
        let known: BTreeSet<_> = own[name].releases.iter().flat_map(keys).collect();
        assert_eq!(Vec::from_iter(keys(&offer.releases[0]).difference(&known)), Vec::<&String>::new(), "{name}");
    }
}

#[test]
#[ignore = "needs a recording of the catalog"]
fn every_add_on_can_be_shown_and_plans_unless_its_schema_needs_configuration() {
    let (world, _) = recorded();
    let listed = world.run(&["catalog", "--kubernetes", "1.32", "-o", "json"]).succeeds().json();
    let (mut entries, mut needy) = (Vec::new(), BTreeSet::new());
    for name in listed["addons"].as_array().unwrap().iter().map(|addon| text(&addon["name"])) {
        let addon = world.run(&["catalog", &name, "--kubernetes", "1.32", "-o", "json"]).succeeds().json();
        entries.push(format!("{{name: {name}, version: {}}}", addon["addon"]["version"]));
        needy.extend((addon["addon"]["requiresConfiguration"] == true).then(|| format!("prod/addon/{name}")));
    }
    declare(&world, &entries.iter().map(String::as_str).collect::<Vec<_>>());
    let plan = world.run_read_only(&["plan", "-o", "json"]).fails();
    let failed = plan.json()["errors"].as_array().unwrap().iter().map(|error| text(&error["address"])).collect();
    // The schemas of the others that are flagged accept an empty configuration.
    assert!(needy.is_superset(&failed) && needy.len() > failed.len(), "{plan}");

    let entries: Vec<_> = entries.iter().map(|entry| entry.replace('}', ", configurationValues: {zzz: 1}}")).collect();
    declare(&world, &entries.iter().map(String::as_str).collect::<Vec<_>>());
    let plan = world.run(&["plan"]).fails().never_says("Additional properties");
    // Snyk's schema has `required: true`, which its own draft of JSON Schema forbids.
    let mut unchecked = plan.stdout.lines().filter(|line| line.contains("cannot be used offline"));
    assert!(unchecked.all(|line| line.contains("snyk")), "{plan}");
}

#[test]
#[ignore = "needs a recording of the catalog"]
fn mistakes_are_named_as_on_the_sandboxs_catalog() {
    let (world, _) = recorded();
    world.install_addon("prod", "kube-proxy", "v1.27.6-eksbuild.2");
    assert_refused(
        &world,
        &[
            ("{name: core-dns}", &["did you mean `coredns`?"]),
            ("{name: coredns, configurationValues: {replicacount: 2}}", &["did you mean `replicaCount`?"]),
            (
                "{name: vpc-cni, configurationValues: {WARM_IP_TARGET: 2}}",
                &["`configurationValues.env.WARM_IP_TARGET`?"],
            ),
            ("{name: amazon-sagemaker-hyperpod-inference}", &["executionRoleArn", "tlsCertificateS3Bucket"]),
            ("{name: kube-proxy, version: v1.27.6-eksbuild.2}", &["1.32 cannot run"]),
        ],
    );
}

#[test]
#[ignore = "needs a recording of the catalog"]
fn vpc_cni_climbs_from_a_minor_that_is_gone_and_rolls_back_past_a_new_key() {
    let (world, _) = recorded();
    world.install_addon("prod", "vpc-cni", "v1.15.5-eksbuild.1");
    declare(&world, &["{name: vpc-cni, version: v1.20, configurationValues: {env: {ENABLE_MULTI_NIC: true}}}"]);
    world.apply();
    declare(&world, &["{name: vpc-cni, version: v1.18.6-eksbuild.1}"]);
    world.apply();
    let minors: Vec<_> = updates(&world).iter().map(|update| text(&update["addonVersion"])[..5].to_owned()).collect();
    assert_eq!(minors, ["v1.17", "v1.18", "v1.19", "v1.20", "v1.19", "v1.18"]);
}
