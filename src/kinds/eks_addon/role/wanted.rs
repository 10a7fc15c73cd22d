//! The roles that an entry asks for, given its cluster and EKS's catalog.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::document::canonical;
use super::grammar;
use super::naming::Owner;
use super::spec::{RoleFields, Trust};
use crate::api::aws::EksCluster;
use crate::kinds::eks_addon::catalog::{Release, ServiceAccount, refusal};
use crate::model::access::account_of;
use crate::text::list_some;

/// EKS gives an add-on's one IRSA role to a second service account as well: the add-on, its main one, and that one.
const SHARED_IRSA_ROLES: [(&str, &str, &str); 1] = [("aws-efs-csi-driver", "efs-csi-controller-sa", "efs-csi-node-sa")];

#[derive(Clone, Debug)]
pub struct WantedRole {
    pub service_account: String,
    pub namespace: String,
    pub way: Trust,
    /// The statements of its trust policy.
    pub trust: Vec<Value>,
    /// Those of the other way to get the role, which the pods may use until the add-on is updated.
    pub other_trust: Vec<Value>,
    /// Those of the namespace that the add-on is still in, when a replacement is to move it.
    pub outgoing_trust: Vec<Value>,
    /// The cluster's OIDC issuer, as a trust policy names it.
    pub issuer: Option<String>,
    pub policy_arns: BTreeSet<String>,
    pub policy: Option<Value>,
    pub boundary: Option<String>,
}

/// Where the roles are to be used.
pub struct Site<'a> {
    pub owner: &'a Owner,
    pub cluster: &'a EksCluster,
    pub namespace: &'a str,
    pub version: &'a str,
    pub release: &'a Release,
}

pub fn roles(fields: &RoleFields, site: &Site) -> Result<Vec<WantedRole>> {
    if let Some(boundary) = &fields.permissions_boundary {
        site.check_reach(boundary)?;
    }
    let accounts = site.service_accounts(fields)?;
    ensure!(
        fields.trust == Trust::PodIdentity || accounts.len() == 1,
        "with `trust: irsa` an add-on takes one role; choose among {} in `role.serviceAccount`",
        list_some(&accounts)
    );
    accounts.into_iter().map(|account| site.role(fields, account)).collect()
}

/// What EKS recommends, with the ARNs in the cluster's own partition.
pub fn recommended(account: &ServiceAccount, owner: &Owner) -> BTreeSet<String> {
    let in_partition = |arn: &String| arn.replacen("arn:aws:", &format!("arn:{}:", owner.partition()), 1);
    account.policies.iter().map(in_partition).collect()
}

impl<'a> Site<'a> {
    fn check_reach(&self, arn: &str) -> Result<()> {
        let (partition, account) = (self.owner.partition(), self.owner.account());
        ensure!(
            arn.starts_with(&format!("arn:{partition}:"))
                && account_of(arn).is_some_and(|of| of == "aws" || of == account),
            "a role cannot have the policy {arn}; name one of AWS's own or of the cluster's account, under arn:{partition}:iam::{account}:policy/"
        );
        Ok(())
    }

    fn service_accounts(&self, fields: &'a RoleFields) -> Result<Vec<&'a str>> {
        let (addon, version) = (&self.owner.addon, self.version);
        let named = fields.named_accounts();
        if self.release.service_accounts.is_empty() {
            let has_own_policies = |names: &[&str]| names.iter().all(|name| !fields.grant(name).has_recommended);
            return match named {
                Some(names) if fields.trust == Trust::Irsa && has_own_policies(&names) => Ok(names),
                _ => Err(refusal(format!(
                    "EKS's catalog gives {addon} {version} no service account for pod identity; remove `role`, choose a version that has one, or write `role: {{trust: irsa, serviceAccount: NAME, policyArns: […]}}`"
                ))),
            };
        }
        let gets_no_policy =
            |account: &ServiceAccount| account.policies.is_empty() && fields.grant(&account.name).is_only_recommended();
        let no_policy_for = |whom: &str| {
            refusal(format!(
                "EKS recommends no policy for {whom} of {addon} {version}; write your own in `role.policy` or `role.policyArns`"
            ))
        };
        if let Some(names) = named {
            for name in &names {
                ensure!(!gets_no_policy(self.release.service_account(addon, version, name)?), no_policy_for(name));
            }
            return Ok(names);
        }
        let offered = self.release.service_accounts.iter().filter(|account| !gets_no_policy(account));
        let mut names: Vec<_> = offered.map(|account| account.name.as_str()).collect();
        if fields.trust == Trust::Irsa {
            let sharing: Vec<_> = names.iter().flat_map(|name| self.sharing_irsa_role_of(name)).collect();
            names.retain(|name| !sharing.contains(name));
        }
        ensure!(!names.is_empty(), no_policy_for("any service account"));
        Ok(names)
    }

    fn sharing_irsa_role_of(&self, account: &str) -> Option<&'static str> {
        let row = SHARED_IRSA_ROLES.iter().find(|(addon, main, _)| *addon == self.owner.addon && *main == account);
        row.map(|(_, _, second)| *second)
    }

    fn role(&self, fields: &RoleFields, account: &str) -> Result<WantedRole> {
        let (by_agent, by_oidc) = (vec![self.pod_identity_trust(account)], self.irsa_trusts(account));
        let (trust, other_trust) = match fields.trust {
            Trust::PodIdentity => (by_agent, by_oidc),
            Trust::Irsa => (by_oidc, by_agent),
        };
        ensure!(!trust.is_empty(), "`trust: irsa` needs an OIDC issuer, and the cluster has none");
        let grant = fields.grant(account);
        ensure!(
            !(grant.is_only_recommended() && self.cluster.is_ipv6 && self.owner.addon == "vpc-cni"),
            "the policy that EKS recommends for vpc-cni does not serve an IPv6 cluster; write AWS's policy for IPv6 in `role.policy`"
        );
        grant.arns.iter().try_for_each(|arn| self.check_reach(arn))?;
        let partition = self.owner.partition();
        if let Some(arn) = grant.policy.and_then(|policy| grammar::foreign_resource(policy, partition)) {
            bail!(
                "its policy has the resource {arn}, which IAM refuses in the partition {partition}; write `arn:${{cluster.partition}}:`"
            );
        }
        let mut policy_arns: BTreeSet<_> = grant.arns.iter().map(ToString::to_string).collect();
        if grant.has_recommended {
            let offered = self.release.service_accounts.iter().filter(|offered| offered.name == account);
            policy_arns.extend(offered.flat_map(|offered| recommended(offered, self.owner)));
        }
        Ok(WantedRole {
            service_account: account.to_owned(),
            namespace: self.namespace.to_owned(),
            way: fields.trust,
            trust,
            other_trust,
            outgoing_trust: Vec::new(),
            issuer: self.issuer().map(str::to_owned),
            policy_arns,
            policy: grant.policy.cloned(),
            boundary: fields.permissions_boundary.as_ref().map(ToString::to_string),
        })
    }

    /// The statements for both ways to get a role.
    pub fn trusts(&self, account: &str) -> Vec<Value> {
        std::iter::once(self.pod_identity_trust(account)).chain(self.irsa_trusts(account)).collect()
    }

    /// The agent tags each session with these. `aws:SourceArn` would not tell service accounts apart.
    fn pod_identity_trust(&self, account: &str) -> Value {
        canonical(&json!({
            "Effect": "Allow",
            "Principal": {"Service": "pods.eks.amazonaws.com"},
            "Action": ["sts:AssumeRole", "sts:TagSession"],
            "Condition": {"StringEquals": {
                "aws:RequestTag/eks-cluster-arn": self.owner.cluster_arn,
                "aws:RequestTag/kubernetes-namespace": self.namespace,
                "aws:RequestTag/kubernetes-service-account": account,
            }},
        }))
    }

    fn issuer(&self) -> Option<&str> {
        self.cluster.oidc_issuer.as_deref().map(|url| url.trim_start_matches("https://"))
    }

    /// A statement for each service account, so that trusting one more takes nothing away.
    fn irsa_trusts(&self, account: &str) -> Vec<Value> {
        let accounts = [Some(account), self.sharing_irsa_role_of(account)];
        accounts.into_iter().flatten().filter_map(|account| self.irsa_trust(account)).collect()
    }

    fn irsa_trust(&self, account: &str) -> Option<Value> {
        let issuer = self.issuer()?;
        Some(canonical(&json!({
            "Effect": "Allow",
            "Principal": {"Federated": self.owner.oidc_provider(issuer)},
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": {"StringEquals": {
                format!("{issuer}:aud"): "sts.amazonaws.com",
                format!("{issuer}:sub"): format!("system:serviceaccount:{}:{account}", self.namespace),
            }},
        })))
    }
}
