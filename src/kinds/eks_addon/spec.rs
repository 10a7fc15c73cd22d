//! An `eksAddons` entry.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::configuration::{self, Declared};
use super::hints;
use super::role::{self, RoleSpec};
use super::tags;
use crate::kind::environment::{self, Unset};
use crate::manifest::{Field, Node, Problems};
use crate::model::OnRemove;
use crate::model::names::{DnsLabel, Name, RoleArn, patterned_text};
use crate::model::tags::Rules;

patterned_text!(
    /// An exact version, a prefix of one, `default` or `latest`.
    VersionText,
    "^[A-Za-z0-9][A-Za-z0-9._+-]*$",
    "a version such as v1.19.2-eksbuild.1, a prefix such as v1.19, `default` or `latest`"
);

/// An EKS add-on.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-hints" = hints::in_addon()))]
pub struct Addon {
    /// The add-on's name in EKS, such as `vpc-cni`.
    pub name: Name,
    /// Only an exact version ever downgrades. With none, the default is installed and then left alone.
    pub version: Option<Version>,
    /// A map, or a JSON or YAML string. It is merged over the live document leaf by leaf. In a map, `null` clears. Write a secret as `{fromEnv: NAME}`.
    #[serde(default, deserialize_with = "ignore")]
    #[schemars(schema_with = "any_configuration")]
    pub configuration_values: Option<Declared>,
    /// The IAM roles that trueup makes for it: `recommended`, or a map with your own policies.
    pub role: Option<RoleSpec>,
    /// The IAM role of its service account. A live role stays if this is left out; `null` clears it.
    #[serde(default)]
    #[schemars(with = "Option<RoleArn>")]
    pub service_account_role_arn: Setting<RoleArn>,
    /// The roles of its service accounts through EKS Pod Identity. The list replaces the live one.
    #[serde(default)]
    #[schemars(with = "Option<Vec<Association>>")]
    pub pod_identity_associations: Setting<BTreeSet<Association>>,
    /// What EKS does about fields that were edited inside the cluster.
    #[serde(default)]
    pub resolve_conflicts: ResolveConflicts,
    /// Tags on the add-on, each a value, a rule or `null`. Those that others set are kept.
    #[serde(default)]
    pub tags: Rules,
    /// Where it is installed. Changing this replaces the add-on.
    pub namespace: Option<DnsLabel>,
    /// Add-ons on the same cluster that go first, and are removed after it.
    #[serde(default)]
    pub depends_on: BTreeSet<String>,
    /// Count DEGRADED as healthy, as on a cluster that has no nodes yet.
    #[serde(default)]
    pub allow_degraded: bool,
    /// The default is `release` if it was adopted, `preserve` for vpc-cni, coredns, kube-proxy and the pod identity agent, else `delete`.
    pub on_remove: Option<OnRemove>,
    /// The merged entry, for messages that name a file and a line.
    #[serde(skip)]
    #[schemars(skip)]
    pub written: Option<Node>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Version {
    Always(VersionText),
    /// By the cluster's Kubernetes minor, such as `"1.33"`.
    ByMinor(BTreeMap<String, VersionText>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-hints" = hints::in_association()))]
pub struct Association {
    /// The name of one of the add-on's service accounts.
    pub service_account: String,
    /// The IAM role that its pods get.
    pub role_arn: RoleArn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ResolveConflicts {
    /// Fail.
    #[default]
    None,
    /// Reset them.
    Overwrite,
    /// Keep them, on an update.
    Preserve,
}

/// A field for which `null` differs from saying nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Setting<T> {
    #[default]
    Unmentioned,
    Cleared,
    Set(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Setting<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Self::Cleared, Self::Set))
    }
}

/// The configuration is taken from the tree instead, where each scalar is still as typed.
fn ignore<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Declared>, D::Error> {
    serde::de::IgnoredAny::deserialize(deserializer).map(|_| None)
}

fn any_configuration(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": ["object", "string", "null"]})
}

/// Parses a configuration that is given as a string, so that it merges like a map.
pub fn prepare(entry: Node, problems: &mut Problems) -> Node {
    role::check_blanks(&entry, problems);
    let Some(parsed) = entry.get(configuration::KEY).and_then(|values| configuration::parse_string(values, problems))
    else {
        return entry;
    };
    let replace =
        |field: &Field| if &*field.key == configuration::KEY { field.with(parsed.clone()) } else { field.clone() };
    entry.with_fields(entry.fields().iter().map(replace))
}

impl Addon {
    pub fn unset_variables(&self) -> &[Unset] {
        self.configuration_values.as_ref().map_or(&[], |declared| &declared.unset)
    }

    pub fn check(&mut self, node: &Node, problems: &mut Problems) {
        self.configuration_values =
            node.get(configuration::KEY).map(|values| Declared::new(values, environment::read, problems));
        self.written = Some(node.clone());
        tags::check(&self.tags, node, problems);
        role::check(self, node, problems);
        for field in node
            .get("version")
            .map_or(&[][..], Node::fields)
            .iter()
            .filter(|field| !super::version::is_minor(&field.key))
        {
            problems.add(&field.at, format!("`{}` is no Kubernetes minor; write one such as \"1.33\"", field.key));
        }
        if self.depends_on.contains(&*self.name) {
            problems.add(
                node.locate(&["dependsOn"]),
                format!("{} cannot depend on itself; remove it from `dependsOn`", self.name),
            );
        }
        if let Setting::Set(associations) = &self.pod_identity_associations {
            let accounts: BTreeSet<_> = associations.iter().map(|association| &association.service_account).collect();
            if accounts.len() < associations.len() {
                problems.add(
                    node.locate(&["podIdentityAssociations"]),
                    "a service account takes one role; list each one once",
                );
            }
        }
    }
}

#[cfg(test)]
impl Addon {
    /// The spec of one entry, written as YAML.
    pub fn example(entry: &str) -> Self {
        let mut problems = Problems::default();
        let written = crate::manifest::yaml::embedded(entry, &Default::default()).unwrap();
        let node = prepare(written, &mut problems);
        let mut spec: Self = crate::manifest::typed(&node, &mut problems).unwrap();
        spec.check(&node, &mut problems);
        assert!(problems.is_empty(), "{entry}");
        spec
    }
}
