//! An entry's `role`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::super::spec::{Addon, Setting};
use super::grammar::{self, Fault};
use crate::kinds::eks_addon::hints;
use crate::manifest::{Node, Problems};
use crate::model::names::patterned_text;

patterned_text!(
    /// The ARN of a managed IAM policy.
    PolicyArn,
    "^arn:aws[a-z-]*:iam::(aws|[0-9]{12}):policy/[!-~]+$",
    "a policy's ARN, such as arn:aws:iam::aws:policy/NAME or arn:aws:iam::111122223333:policy/NAME"
);
patterned_text!(
    /// The ARN of a managed IAM policy, or `recommended` for those that EKS recommends.
    ManagedPolicy,
    "^(recommended|arn:aws[a-z-]*:iam::(aws|[0-9]{12}):policy/[!-~]+)$",
    "`recommended`, or a policy's ARN, such as arn:aws:iam::aws:policy/NAME or arn:aws:iam::111122223333:policy/NAME"
);
patterned_text!(
    /// The name of a Kubernetes service account.
    ServiceAccountName,
    "^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$",
    "a service account's name, without its namespace"
);

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum RoleSpec {
    Word(RoleWord),
    Fields(Box<RoleFields>),
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RoleWord {
    /// The service accounts and policies that EKS's catalog gives.
    Recommended,
}

/// With neither `policy` nor `policyArns`, the roles get the policies that EKS recommends.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-hints" = hints::in_role()))]
pub struct RoleFields {
    /// The one service account that gets a role. The default is each that EKS's catalog lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account: Option<ServiceAccountName>,
    /// How the pods get the role.
    #[serde(default, skip_serializing_if = "Trust::is_default")]
    pub trust: Trust,
    /// Managed policies to attach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_arns: Option<BTreeSet<ManagedPolicy>>,
    /// An inline policy: a map, or a string of JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_document")]
    pub policy: Option<Value>,
    /// The service accounts that get a role, each with its own policies, or `{}` for the shared ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_accounts: Option<BTreeMap<String, Option<AccountPolicies>>>,
    /// A managed policy that caps what the role may do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permissions_boundary: Option<PolicyArn>,
}

/// With either key, they take the place of the shared policies.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AccountPolicies {
    /// Managed policies to attach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_arns: Option<BTreeSet<ManagedPolicy>>,
    /// An inline policy: a map, or a string of JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_document")]
    pub policy: Option<Value>,
}

/// The policies that an entry gives one service account.
pub struct Grant<'a> {
    pub has_recommended: bool,
    pub arns: Vec<&'a str>,
    pub policy: Option<&'a Value>,
}

impl Grant<'_> {
    pub fn is_only_recommended(&self) -> bool {
        self.has_recommended && self.arns.is_empty() && self.policy.is_none()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Trust {
    /// Through EKS Pod Identity, which needs its agent.
    #[default]
    PodIdentity,
    /// Through the cluster's OIDC provider, which must exist in IAM.
    Irsa,
}

impl Trust {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

fn any_document(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": ["object", "string", "null"]})
}

impl RoleSpec {
    pub fn fields(&self) -> &RoleFields {
        static RECOMMENDED: RoleFields = RoleFields {
            service_account: None,
            trust: Trust::PodIdentity,
            policy_arns: None,
            policy: None,
            service_accounts: None,
            permissions_boundary: None,
        };
        match self {
            Self::Word(RoleWord::Recommended) => &RECOMMENDED,
            Self::Fields(fields) => fields,
        }
    }
}

impl RoleFields {
    /// `None` when the entry leaves the choice to EKS's catalog.
    pub fn named_accounts(&self) -> Option<Vec<&str>> {
        if let Some(name) = &self.service_account {
            return Some(vec![name]);
        }
        let listed = self.service_accounts.as_ref()?.iter().filter(|(_, policies)| policies.is_some());
        Some(listed.map(|(name, _)| name.as_str()).collect())
    }

    pub fn grant(&self, service_account: &str) -> Grant<'_> {
        let own = self.service_accounts.as_ref().and_then(|accounts| accounts.get(service_account)?.as_ref());
        let (managed, policy) = match own {
            Some(own) if own.policy_arns.is_some() || own.policy.is_some() => (&own.policy_arns, &own.policy),
            _ => (&self.policy_arns, &self.policy),
        };
        let (words, arns): (Vec<_>, Vec<_>) =
            managed.iter().flatten().map(|item| item.as_str()).partition(|item| *item == "recommended");
        let has_recommended = !words.is_empty() || (managed.is_none() && policy.is_none());
        Grant { has_recommended, arns, policy: policy.as_ref() }
    }
}

/// A key with no value counts as not given, which whoever comments out its last item does not mean.
pub fn check_blanks(entry: &Node, problems: &mut Problems) {
    let Some(role) = entry.get("role") else { return };
    let accounts = role.get("serviceAccounts");
    let of_accounts = accounts.map_or(&[][..], Node::fields).iter().map(|account| &account.value);
    for blank in of_accounts.clone().chain(accounts).filter(|node| node.is_blank()) {
        problems.add(&blank.at, "this has no value; list each service account as `NAME: {}`, or with its own policies");
    }
    let lists = of_accounts.chain([role]).filter_map(|policies| policies.get("policyArns"));
    for blank in lists.filter(|node| node.is_blank()) {
        let advice = "write `policyArns: []` for none, or remove the key for the recommended ones";
        problems.add(&blank.at, format!("`policyArns` has no value; {advice}"));
    }
}

/// Checks an entry's `role` offline, and leaves its `policy` as the document to send.
pub fn check(addon: &mut Addon, entry: &Node, problems: &mut Problems) {
    let Some(role) = &mut addon.role else { return };
    let rivals = [
        ("serviceAccountRoleArn", matches!(addon.service_account_role_arn, Setting::Set(_))),
        ("podIdentityAssociations", matches!(&addon.pod_identity_associations, Setting::Set(list) if !list.is_empty())),
    ];
    for (key, _) in rivals.into_iter().filter(|(_, is_set)| *is_set) {
        let advice = format!("`role` makes a role, and `{key}` names one that exists; remove one, or set it to `null`");
        problems.add(entry.locate(&[key]), advice);
    }
    let RoleSpec::Fields(fields) = role else { return };
    let at_accounts = entry.locate(&["role", "serviceAccounts"]);
    if fields.service_account.is_some() && fields.service_accounts.is_some() {
        problems.add(at_accounts, "`serviceAccount` and `serviceAccounts` each say which get a role; remove one");
    } else if fields.named_accounts().is_some_and(|names| names.is_empty()) {
        problems.add(at_accounts, "`serviceAccounts` lists none; write `role: null` for no role");
    }
    check_policy(&mut fields.policy, entry, &["role", "policy"], problems);
    for (name, own) in fields.service_accounts.iter_mut().flatten() {
        if let Some(own) = own {
            check_policy(&mut own.policy, entry, &["role", "serviceAccounts", name, "policy"], problems);
        }
    }
}

fn check_policy(policy: &mut Option<Value>, entry: &Node, path: &[&str], problems: &mut Problems) {
    let written = entry.at_path(path).filter(|node| !node.any(&Node::is_unknown));
    let (Some(policy), Some(written)) = (policy, written) else { return };
    match grammar::prepare(policy) {
        Ok(document) => *policy = document,
        Err(faults) => {
            for Fault { statement, error } in faults {
                let statement = statement.and_then(|index| written.get("Statement")?.items().get(index));
                problems.add(&statement.unwrap_or(written).at, format!("`{}` {error:#}", path.join(".")));
            }
        }
    }
}
