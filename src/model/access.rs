//! The AWS identity with which a cluster is reached.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::{RoleArn, patterned_text};

patterned_text!(
    /// An AWS account id.
    Account,
    "^[0-9]{12}$",
    "an AWS account id of 12 digits"
);

/// Which AWS identity to use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AwsAccess {
    /// Credentials for any other account are refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<Account>,
    /// A profile of the shared AWS configuration, used instead of the default credentials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// A role to assume.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role_arn: Option<RoleArn>,
    /// A role that read-only commands assume instead of `roleArn`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_role_arn: Option<RoleArn>,
    /// The external id that the roles' trust policies ask for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
}

impl AwsAccess {
    /// The account, as far as the manifest tells.
    pub fn account(&self) -> Option<&str> {
        let of_role = || account_of(self.role_arn.as_ref()?);
        self.account.as_ref().map(|account| account.as_str()).or_else(of_role)
    }
}

pub fn account_of(arn: &str) -> Option<&str> {
    arn.split(':').nth(4)
}

/// The second part of a region's ARNs. `None` for the isolated and sovereign clouds, which have a partition each.
pub fn partition_of(region: &str) -> Option<&'static str> {
    if region.contains("-iso") || region.starts_with("eusc-") {
        None
    } else if region.starts_with("cn-") {
        Some("aws-cn")
    } else if region.starts_with("us-gov-") {
        Some("aws-us-gov")
    } else {
        Some("aws")
    }
}
