//! The add-ons on offer, as catalog.yaml lists them.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::{Value, json};

use super::schema;

#[derive(Clone, Debug)]
pub struct Offer {
    pub category: String,
    pub owner: String,
    pub namespace: String,
    /// Those that may have a pod identity association.
    pub service_accounts: Vec<String>,
    /// The ARNs of the recommended policies, by service account.
    pub policies: BTreeMap<String, Vec<String>>,
    pub releases: Vec<Release>,
}

#[derive(Clone, Debug)]
pub struct Release {
    pub version: String,
    /// The Kubernetes versions that run it.
    pub minors: Vec<String>,
    /// The Kubernetes versions whose default it is.
    pub default_for: Vec<String>,
    /// The first platform version that runs it, as the number in `eks.N`.
    pub least_platform: Option<u32>,
    pub architecture: Vec<String>,
    pub compute_types: Vec<String>,
    pub needs_configuration: bool,
    pub needs_iam: bool,
    pub has_pod_identity: bool,
    pub schema: Arc<Value>,
}

impl Offer {
    pub(crate) fn release(&self, version: &str) -> Option<&Release> {
        self.releases.iter().find(|release| release.version == version)
    }

    /// Its entry in DescribeAddonVersions, if `minor` runs any release.
    pub(super) fn describe(&self, name: &str, minor: Option<&str>) -> Option<Value> {
        let versions: Vec<_> = self.releases.iter().filter_map(|release| release.describe(minor)).collect();
        (!versions.is_empty()).then(|| {
            json!({
                "addonName": name, "addonVersions": versions, "defaultNamespace": self.namespace,
                "type": self.category, "publisher": "eks", "owner": self.owner,
            })
        })
    }

    /// A release's `podIdentityConfiguration`.
    pub(super) fn describe_accounts(&self, release: &Release) -> Vec<Value> {
        let describe = |account: &String| {
            let policies = self.policies.get(account).cloned().unwrap_or_default();
            json!({"serviceAccount": account, "recommendedManagedPolicies": policies})
        };
        self.service_accounts.iter().filter(|_| release.has_pod_identity).map(describe).collect()
    }

    /// Whether a move between two versions passes over a minor of the add-on that `kubernetes` runs.
    pub(super) fn skips_a_minor(&self, from: &str, to: &str, kubernetes: &str) -> bool {
        let minor = |version: &str| numbers(version).get(1).copied();
        let (low, high) = (minor(from).min(minor(to)), minor(from).max(minor(to)));
        let mut offered = self.releases.iter().filter(|release| release.minors.iter().any(|runs| runs == kubernetes));
        offered.any(|release| low < minor(&release.version) && minor(&release.version) < high)
    }
}

impl Release {
    fn describe(&self, minor: Option<&str>) -> Option<Value> {
        let platform = self.least_platform.map_or("*".to_owned(), |least| format!("eks.{least}+"));
        let compatibility = |minor: &String| {
            let is_default = self.default_for.contains(minor);
            json!({"clusterVersion": minor, "platformVersions": [platform], "defaultVersion": is_default})
        };
        let minors = self.minors.iter().filter(|found| minor.is_none_or(|minor| minor == *found));
        let compatibilities: Vec<_> = minors.map(compatibility).collect();
        (!compatibilities.is_empty()).then(|| {
            json!({
                "addonVersion": self.version, "architecture": self.architecture, "computeTypes": self.compute_types,
                "compatibilities": compatibilities, "requiresConfiguration": self.needs_configuration,
                "requiresIamPermissions": self.needs_iam,
            })
        })
    }

    pub(super) fn runs_on(&self, minor: &str) -> bool {
        self.minors.iter().any(|runs| runs == minor) && self.least_platform.is_none_or(|least| least <= PLATFORM)
    }

    pub(super) fn check(&self, configuration: &str) -> Result<(), String> {
        let document: Value = serde_json::from_str(configuration)
            .or_else(|_| serde_yaml::from_str(configuration))
            .map_err(|_| "it is neither JSON nor YAML")?;
        jsonschema::validate(&self.schema, &document)
            .map_err(|error| format!("Json schema validation failed with error: {error}"))
    }
}

/// Every cluster's platform version, as the number in `eks.N`.
pub(super) const PLATFORM: u32 = 12;

/// An add-on as catalog.yaml has it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Entry {
    #[serde(rename = "type")]
    category: String,
    owner: Option<String>,
    namespace: Option<String>,
    architecture: Option<Vec<String>>,
    compute_types: Option<Vec<String>>,
    #[serde(default)]
    service_accounts: BTreeMap<String, Vec<String>>,
    pod_identity_since: Option<String>,
    /// For an add-on that needs permissions and has no service account to take them.
    #[serde(default)]
    needs_iam: bool,
    versions: Vec<(String, u32, u32, Vec<u32>)>,
    #[serde(default)]
    since: BTreeMap<String, String>,
    #[serde(default)]
    required: Vec<String>,
    keys: Value,
}

impl Entry {
    fn offer(&self) -> Offer {
        let arns = |names: &[String]| names.iter().map(|name| format!("arn:aws:iam::aws:policy/{name}")).collect();
        Offer {
            category: self.category.clone(),
            owner: self.owner.as_deref().unwrap_or("aws").to_owned(),
            namespace: self.namespace.as_deref().unwrap_or("kube-system").to_owned(),
            service_accounts: self.service_accounts.keys().cloned().collect(),
            policies: self.service_accounts.iter().map(|(account, names)| (account.clone(), arns(names))).collect(),
            releases: self.versions.iter().map(|row| self.release(row)).collect(),
        }
    }

    fn release(&self, (version, first, last, default_for): &(String, u32, u32, Vec<u32>)) -> Release {
        let minor = |minor: u32| format!("1.{minor}");
        let listed_or = |listed: &Option<Vec<String>>, usual: &[&str]| {
            listed.clone().unwrap_or_else(|| usual.iter().map(|&word| word.to_owned()).collect())
        };
        Release {
            version: version.clone(),
            minors: (*first..=*last).map(minor).collect(),
            default_for: default_for.iter().copied().map(minor).collect(),
            least_platform: None,
            architecture: listed_or(&self.architecture, &["amd64", "arm64"]),
            compute_types: listed_or(&self.compute_types, &["ec2", "auto", "fargate", "hybrid"]),
            needs_configuration: !self.required.is_empty(),
            needs_iam: self.needs_iam || !self.service_accounts.is_empty(),
            has_pod_identity: self.pod_identity_since.as_ref().is_none_or(|since| numbers(since) <= numbers(version)),
            schema: Arc::new(schema::document(&self.keys_of(version), &self.required)),
        }
    }

    fn keys_of(&self, version: &str) -> Value {
        let mut keys = self.keys.clone();
        for (path, _) in self.since.iter().filter(|(_, since)| numbers(version) < numbers(since)) {
            let (parent, key) = match path.split_once('.') {
                Some((parent, key)) => (&mut keys[parent], key),
                None => (&mut keys, path.as_str()),
            };
            parent.as_object_mut().and_then(|parent| parent.remove(key)).expect("`since` names a key");
        }
        keys
    }
}

fn numbers(version: &str) -> Vec<u32> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}

pub(super) fn offers() -> BTreeMap<String, Offer> {
    static OFFERS: LazyLock<BTreeMap<String, Offer>> = LazyLock::new(|| {
        let read = || -> Result<BTreeMap<String, Entry>, serde_yaml::Error> {
            let mut file: serde_yaml::Value = serde_yaml::from_str(include_str!("catalog.yaml"))?;
            // Each pass resolves one level of `<<`, and the shared maps use it themselves.
            file.apply_merge()?;
            file.apply_merge()?;
            serde_yaml::from_value(file["addons"].clone())
        };
        read().expect("catalog.yaml is valid").into_iter().map(|(name, entry)| (name, entry.offer())).collect()
    });
    OFFERS.clone()
}
