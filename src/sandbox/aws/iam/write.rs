//! IAM's writes. Unlike its reads, they act on the true state.

use super::super::Aws;
use super::super::identity::sts_error;
use super::{IamRole, existing_policy, key, no_role, read, rules};
use crate::sandbox::{Reply, Request, Tags};

const MOST_ROLES: usize = 1000;

pub(super) fn answer(request: &Request, account: &str, aws: &mut Aws) -> Result<String, Reply> {
    let name = request.field("RoleName").unwrap_or_default();
    let writer = Writer { request, account, aws };
    let mut result = String::new();
    let role = match (request.operation.as_str(), writer.aws.iam.current(account, &name).cloned()) {
        ("CreateRole", Some(_)) => {
            return Err(sts_error(409, "EntityAlreadyExists", &format!("Role with name {name} already exists.")));
        }
        ("CreateRole", None) => {
            let role = writer.create(&name)?;
            result = format!("<Role>{}</Role>", read::summary(&role));
            Some(role)
        }
        (_, None) => return Err(no_role(&name)),
        ("DeleteRole", Some(role)) if role.attached.is_empty() && role.inline.is_empty() => None,
        ("DeleteRole", Some(_)) => {
            return Err(sts_error(409, "DeleteConflict", "Cannot delete entity, must detach all policies first."));
        }
        (_, Some(role)) => Some(writer.edit(role)?),
    };
    role.iter().try_for_each(rules::check_quotas)?;
    aws.iam.record(key(account, &name), role);
    Ok(result)
}

struct Writer<'a> {
    request: &'a Request,
    account: &'a str,
    aws: &'a Aws,
}

impl Writer<'_> {
    fn field(&self, name: &str) -> String {
        self.request.field(name).unwrap_or_default()
    }

    fn create(&self, name: &str) -> Result<IamRole, Reply> {
        let path = self.request.field("Path").unwrap_or_else(|| "/".to_owned());
        rules::check_name(name, 64)?;
        rules::check_path(&path)?;
        let roles = self.aws.iam.histories.values().filter_map(|history| history.last()?.1.as_ref());
        if roles.filter(|role| role.account == self.account).count() >= MOST_ROLES {
            return Err(sts_error(
                409,
                "LimitExceeded",
                &format!("Cannot exceed quota for RolesPerAccount: {MOST_ROLES}"),
            ));
        }
        let mut tags = Tags::new();
        rules::add_tags(&mut tags, self.request)?;
        Ok(IamRole {
            account: self.account.to_owned(),
            name: name.to_owned(),
            path,
            description: self.field("Description"),
            trust: rules::parse_trust(&self.field("AssumeRolePolicyDocument"))?,
            boundary: self.request.field("PermissionsBoundary").map(|arn| self.existing(arn)).transpose()?,
            tags,
            ..IamRole::default()
        })
    }

    fn edit(&self, mut role: IamRole) -> Result<IamRole, Reply> {
        let not_found = |what: String| sts_error(404, "NoSuchEntity", &format!("{what} was not found."));
        match self.request.operation.as_str() {
            "TagRole" => rules::add_tags(&mut role.tags, self.request)?,
            "UpdateAssumeRolePolicy" => role.trust = rules::parse_trust(&self.field("PolicyDocument"))?,
            "PutRolePermissionsBoundary" => role.boundary = Some(self.existing(self.field("PermissionsBoundary"))?),
            "DeleteRolePermissionsBoundary" => {
                role.boundary.take().ok_or_else(|| not_found("The permissions boundary".to_owned()))?;
            }
            "AttachRolePolicy" => _ = role.attached.insert(self.existing(self.field("PolicyArn"))?),
            "DetachRolePolicy" => {
                let arn = self.field("PolicyArn");
                role.attached.take(&arn).ok_or_else(|| not_found(format!("Policy {arn}")))?;
            }
            "PutRolePolicy" => {
                let name = self.field("PolicyName");
                rules::check_name(&name, 128)?;
                role.inline.insert(name, rules::parse_policy(&self.field("PolicyDocument"))?);
            }
            "DeleteRolePolicy" => {
                let name = self.field("PolicyName");
                role.inline.remove(&name).ok_or_else(|| not_found(format!("The role policy {name}")))?;
            }
            _ => return Err(sts_error(400, "InvalidAction", "Could not find the operation")),
        }
        Ok(role)
    }

    fn existing(&self, arn: String) -> Result<String, Reply> {
        existing_policy(self.aws, self.account, arn)
    }
}
