//! An entry's `role`.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::super::spec::{Addon, Setting};
use super::document;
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
    pub policy_arns: Option<BTreeSet<PolicyArn>>,
    /// An inline policy: a map, or a string of JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_document")]
    pub policy: Option<Value>,
    /// A managed policy that caps what the role may do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permissions_boundary: Option<PolicyArn>,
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
            permissions_boundary: None,
        };
        match self {
            Self::Word(RoleWord::Recommended) => &RECOMMENDED,
            Self::Fields(fields) => fields,
        }
    }
}

impl RoleFields {
    pub fn is_recommended(&self) -> bool {
        self.policy.is_none() && self.policy_arns.is_none()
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
    let written = entry.at_path(&["role", "policy"]).filter(|node| !node.any(&Node::is_unknown));
    if let (Some(policy), Some(written)) = (&mut fields.policy, written) {
        match document::prepare(policy) {
            Ok(document) => *policy = document,
            Err(fault) => problems.add(&written.at, format!("`role.policy` {fault:#}")),
        }
    }
}
