//! The `role` that declares an add-on's live roles, so that neither an export nor a comparison goes by their ARNs.

use anyhow::Result;
use serde_json::{Value, json};

use super::super::eks_of;
use super::super::live::Live;
use super::plan::is_own_inline;
use super::spec::{
    AccountPolicies, ManagedPolicy, PolicyArn, RoleFields, RoleSpec, RoleWord, ServiceAccountName, Trust,
};
use super::{LiveRole, Roles, document, naming};
use crate::kind::Session;
use crate::model::Cluster;

/// `None` for an add-on that has no role of the stack's.
pub fn exported(live: &Live, roles: &Roles) -> Option<RoleSpec> {
    let held: Vec<_> = roles.held().collect();
    let first = held.first()?;
    let is_irsa = live.role.as_ref().is_some_and(|arn| **arn == roles.owner.arn(&first.service_account));
    let mut fields = RoleFields {
        trust: if is_irsa { Trust::Irsa } else { Trust::PodIdentity },
        permissions_boundary: first.boundary.clone().map(PolicyArn),
        ..RoleFields::default()
    };
    if roles.are_as_recommended {
        if !is_irsa && first.boundary.is_none() {
            return Some(RoleSpec::Word(RoleWord::Recommended));
        }
    } else if held.len() == 1 {
        fields.service_account = Some(ServiceAccountName(first.service_account.clone()));
        AccountPolicies { policy_arns: fields.policy_arns, policy: fields.policy } = policies_of(first);
    } else {
        let accounts = held.iter().map(|role| (role.service_account.clone(), Some(policies_of(role))));
        fields.service_accounts = Some(accounts.collect());
    }
    Some(RoleSpec::Fields(Box::new(fields)))
}

fn policies_of(role: &LiveRole) -> AccountPolicies {
    let policy = role.policies.inline.iter().find(|(name, _)| is_own_inline(name)).map(|(_, policy)| policy.clone());
    let attached = role.policies.attached.iter().cloned().map(ManagedPolicy).collect();
    let is_inline_alone = policy.is_some() && role.policies.attached.is_empty();
    AccountPolicies { policy_arns: (!is_inline_alone).then_some(attached), policy }
}

/// A role that any stack has made has a name of its own on each cluster, so what it may do stands for it.
pub async fn comparable(session: &Session, cluster: &Cluster, arn: &str) -> Result<Value> {
    let by_name = json!({"roleArn": arn});
    let Some((_, name)) = arn.rsplit_once('/').filter(|_| naming::is_in_own_path(arn)) else { return Ok(by_name) };
    let iam = session.api.aws.iam(eks_of(cluster)?, arn, &naming::path(&session.stack)).await?;
    let (Some(role), Some(policies)) = (iam.role(name).await?, iam.policies(name).await?) else { return Ok(by_name) };
    let statements: Vec<_> = policies.inline.values().flat_map(document::statements).collect();
    let statements = document::statements(&document::of_statements(&statements));
    Ok(json!({
        "policyArns": policies.attached,
        "policy": (!statements.is_empty()).then_some(statements),
        "permissionsBoundary": role.boundary,
    }))
}
