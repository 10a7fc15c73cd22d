//! IAM's reads.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::super::Aws;
use super::super::identity::{escape, sts_error};
use super::{IamRole, existing_policy, no_role, state_after};
use crate::sandbox::{Reply, Request};

pub(super) struct Reader<'a> {
    pub aws: &'a Aws,
    pub request: &'a Request,
    pub account: &'a str,
    pub lag: Duration,
    pub page_size: usize,
}

fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escape(text))
}

/// IAM keeps no order in a list, and gives a list of one name as that name.
fn shuffled(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(key, inner)| (key.clone(), shuffled(inner))).collect(),
        Value::Array(items) if items.len() == 1 && items[0].is_string() => items[0].clone(),
        Value::Array(items) => items.iter().rev().map(shuffled).collect(),
        scalar => scalar.clone(),
    }
}

fn encoded(document: &Value) -> String {
    utf8_percent_encode(&shuffled(document).to_string(), NON_ALPHANUMERIC).to_string()
}

/// What a list tells of a role: no tags, and no boundary.
pub(super) fn summary(role: &IamRole) -> String {
    let fields = [
        ("Path", role.path.as_str()),
        ("RoleName", &role.name),
        ("RoleId", "AROASANDBOXROLE000000"),
        ("Arn", &role.arn()),
        ("CreateDate", "2025-01-01T00:00:00Z"),
        ("MaxSessionDuration", "3600"),
        ("Description", &role.description),
        ("AssumeRolePolicyDocument", &encoded(&role.trust)),
    ]
    .map(|(name, text)| element(name, text));
    fields.concat()
}

/// With its tags and its boundary.
fn in_full(role: &IamRole) -> String {
    let tag = |(key, value): (&String, &String)| {
        format!("<member>{}{}</member>", element("Key", key), element("Value", value))
    };
    let tags: String = role.tags.iter().map(tag).collect();
    let boundary = role.boundary.as_ref().map(|arn| {
        let arn = element("PermissionsBoundaryArn", arn);
        format!(
            "<PermissionsBoundary><PermissionsBoundaryType>Policy</PermissionsBoundaryType>{arn}</PermissionsBoundary>"
        )
    });
    format!("{}<Tags>{tags}</Tags>{}", summary(role), boundary.unwrap_or_default())
}

fn attached_policy(arn: &str) -> String {
    element("PolicyName", arn.rsplit('/').next().unwrap_or_default()) + &element("PolicyArn", arn)
}

fn inline_policy(name: &str, document: &Value) -> String {
    element("PolicyName", name) + &element("PolicyDocument", &encoded(document))
}

fn members(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("<member>{item}</member>")).collect()
}

fn with_policies(role: &IamRole) -> String {
    let attached = members(role.attached.iter().map(|arn| attached_policy(arn)));
    let inline = members(role.inline.iter().map(|(name, document)| inline_policy(name, document)));
    format!(
        "{}<AttachedManagedPolicies>{attached}</AttachedManagedPolicies><RolePolicyList>{inline}</RolePolicyList>",
        in_full(role)
    )
}

impl Reader<'_> {
    pub fn answer(&self) -> Result<String, Reply> {
        match self.request.operation.as_str() {
            "ListRoles" => {
                let prefix = self.field("PathPrefix");
                self.page("Roles", self.roles().filter(|role| role.path.starts_with(&prefix)), summary)
            }
            "GetAccountAuthorizationDetails" => self.page("RoleDetailList", self.roles(), with_policies),
            "GetRole" => Ok(format!("<Role>{}</Role>", in_full(self.role()?))),
            "ListAttachedRolePolicies" => {
                self.page("AttachedPolicies", self.role()?.attached.iter().map(String::as_str), attached_policy)
            }
            "ListRolePolicies" => self.page("PolicyNames", self.role()?.inline.keys().map(String::as_str), escape),
            "GetPolicy" => {
                let arn = existing_policy(self.aws, self.account, self.field("PolicyArn"))?;
                Ok(format!("<Policy>{}</Policy>", element("Arn", &arn)))
            }
            "GetRolePolicy" => {
                let (role, name) = (self.role()?, self.field("PolicyName"));
                let missing =
                    || sts_error(404, "NoSuchEntity", &format!("The role policy with name {name} cannot be found."));
                let document = role.inline.get(&name).ok_or_else(missing)?;
                Ok(element("RoleName", &role.name) + &inline_policy(&name, document))
            }
            "GetOpenIDConnectProvider" => self.provider(),
            _ => Err(sts_error(400, "InvalidAction", "Could not find the operation")),
        }
    }

    fn field(&self, name: &str) -> String {
        self.request.field(name).unwrap_or_default()
    }

    fn roles(&self) -> impl Iterator<Item = &IamRole> {
        let roles = self.aws.iam.histories.values().filter_map(|history| state_after(history, self.lag));
        roles.filter(|role| role.account == self.account)
    }

    fn role(&self) -> Result<&IamRole, Reply> {
        let name = self.field("RoleName");
        self.aws.iam.seen(self.account, &name, self.lag).ok_or_else(|| no_role(&name))
    }

    fn provider(&self) -> Result<String, Reply> {
        let arn = self.field("OpenIDConnectProviderArn");
        let prefix = format!("arn:aws:iam::{}:oidc-provider/", self.account);
        let is_known = |issuer: &&str| self.aws.clusters.values().any(|cluster| cluster.oidc_issuer() == *issuer);
        match arn.strip_prefix(&prefix).filter(is_known) {
            Some(issuer) if !self.aws.iam.missing.contains(&arn) => Ok(element("Url", issuer)),
            _ => Err(sts_error(404, "NoSuchEntity", &format!("OpenIDConnect Provider not found for arn {arn}"))),
        }
    }

    fn page<T>(&self, list: &str, all: impl Iterator<Item = T>, show: impl Fn(T) -> String) -> Result<String, Reply> {
        let number =
            |name: &str, default: usize| self.request.field(name).map_or(Some(default), |text| text.parse().ok());
        let (Some(start), Some(asked @ 1..=1000)) = (number("Marker", 0), number("MaxItems", 100)) else {
            return Err(sts_error(400, "ValidationError", "Marker or MaxItems is invalid"));
        };
        let size = asked.min(self.page_size);
        let mut rest = all.skip(start);
        let members = members(rest.by_ref().take(size).map(show));
        let end = match rest.next() {
            Some(_) => element("IsTruncated", "true") + &element("Marker", &(start + size).to_string()),
            None => element("IsTruncated", "false"),
        };
        Ok(format!("<{list}>{members}</{list}>{end}"))
    }
}
