//! IAM's roles, with the lag that its reads have, and the longer one with which EKS sees them.

mod read;
mod rules;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::identity::{caller, sts_error, xml};
use super::{Aws, EksCluster, invalid};
use crate::sandbox::state::{Tags, guid, now};
use crate::sandbox::wire::{Answer, items};
use crate::sandbox::{Reply, Request, State};

/// How many times as long as IAM's own reads EKS takes to see a write.
const EKS_LAG: u32 = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Iam {
    /// By account and lower-case name: each recent state of a role, with the moment it began.
    histories: BTreeMap<String, Vec<(u64, Option<IamRole>)>>,
    /// The ARNs of policies and OIDC providers that do not exist. The sandbox takes all others for granted.
    pub missing: BTreeSet<String>,
    /// How long reads show the state from before a write. The default is the time of an operation.
    pub lag: Option<Duration>,
    /// Another server stands in for IAM, so EKS cannot check the roles that it is given.
    pub is_elsewhere: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct IamRole {
    pub account: String,
    pub name: String,
    pub path: String,
    pub description: String,
    pub trust: Value,
    pub boundary: Option<String>,
    pub tags: Tags,
    pub attached: BTreeSet<String>,
    pub inline: BTreeMap<String, Value>,
}

impl IamRole {
    pub fn arn(&self) -> String {
        format!("arn:aws:iam::{}:role{}{}", self.account, self.path, self.name)
    }

    fn trusts_pod_identity(&self) -> bool {
        rules::statements(&self.trust).iter().any(|statement| {
            let names = |value: &Value, wanted: &str| value == wanted || items(value).iter().any(|item| item == wanted);
            statement["Effect"] == "Allow"
                && names(&statement["Principal"]["Service"], "pods.eks.amazonaws.com")
                && ["sts:AssumeRole", "sts:TagSession"].iter().all(|action| names(&statement["Action"], action))
        })
    }
}

fn key(account: &str, name: &str) -> String {
    format!("{account}/{}", name.to_lowercase())
}

/// The newest state that is at least this old.
fn state_after(history: &[(u64, Option<IamRole>)], lag: Duration) -> Option<&IamRole> {
    let moment = now().saturating_sub(lag.as_millis() as u64);
    history.iter().rev().find(|(began, _)| *began <= moment)?.1.as_ref()
}

impl Iam {
    /// Those of all accounts, as they truly are.
    pub fn roles(&self) -> Vec<IamRole> {
        self.histories.values().filter_map(|history| history.last()?.1.clone()).collect()
    }

    /// Adds or replaces a role, as if long ago.
    pub fn put(&mut self, role: IamRole) {
        self.histories.insert(key(&role.account, &role.name), vec![(0, Some(role))]);
    }

    fn seen(&self, account: &str, name: &str, lag: Duration) -> Option<&IamRole> {
        state_after(self.histories.get(&key(account, name))?, lag)
    }

    fn current(&self, account: &str, name: &str) -> Option<&IamRole> {
        self.histories.get(&key(account, name))?.last()?.1.as_ref()
    }

    fn record(&mut self, key: String, role: Option<IamRole>) {
        const MOST_STATES: usize = 32;
        let history = self.histories.entry(key).or_default();
        history.push((now(), role));
        if history.len() > MOST_STATES {
            history.remove(0);
        }
    }

    /// What EKS checks of the roles in a write to an add-on. Roles outside trueup's path are taken for granted.
    pub(super) fn check_passed_roles(&self, body: &Value, operation_time: Duration) -> Result<(), Reply> {
        if self.is_elsewhere {
            return Ok(());
        }
        let lag = self.lag.unwrap_or(operation_time) * EKS_LAG;
        let seen = |arn: &Value| {
            let Some(arn) = arn.as_str().filter(|arn| arn.contains(":role/trueup/")) else { return Ok(None) };
            let (account, name) =
                (arn.split(':').nth(4).unwrap_or_default(), arn.rsplit('/').next().unwrap_or_default());
            let role = self.seen(account, name, lag).filter(|role| role.arn() == arn);
            role.map(Some).ok_or_else(|| invalid("Role provided in the request does not exist."))
        };
        seen(&body["serviceAccountRoleArn"])?;
        for association in items(&body["podIdentityAssociations"]) {
            if seen(&association["roleArn"])?.is_some_and(|role| !role.trusts_pod_identity()) {
                return Err(invalid("Trust policy of the role provided is invalid."));
            }
        }
        Ok(())
    }
}

impl EksCluster {
    /// Without `https://`.
    pub fn oidc_issuer(&self) -> String {
        let hash = Sha256::digest(self.arn("cluster", ""));
        let id: String = hash.iter().take(16).map(|byte| format!("{byte:02X}")).collect();
        format!("oidc.eks.{}.amazonaws.com/id/{id}", self.region)
    }
}

/// The path is a part of a policy's ARN, so one that the catalog knows is not found under another.
fn existing_policy(aws: &Aws, account: &str, arn: String) -> Result<String, Reply> {
    let name = format!("/{}", arn.rsplit('/').next().unwrap_or_default());
    let mut known = aws.catalog.values().flat_map(|offer| offer.policies.values().flatten());
    let exists = match arn.split(':').nth(4) {
        Some("aws") => known.find(|known| known.ends_with(&name)).is_none_or(|known| *known == arn),
        owner => owner == Some(account),
    };
    if !exists || aws.iam.missing.contains(&arn) {
        return Err(sts_error(404, "NoSuchEntity", &format!("Policy {arn} does not exist or is not attachable.")));
    }
    Ok(arn)
}

fn no_role(name: &str) -> Reply {
    sts_error(404, "NoSuchEntity", &format!("The role with name {name} cannot be found."))
}

pub(in crate::sandbox) fn iam(request: &Request, state: &mut State) -> Answer {
    let State { aws, settings, .. } = state;
    let caller = caller(request, aws)?;
    let action = request.operation.as_str();
    let result = if !request.is_write {
        let lag = aws.iam.lag.unwrap_or(settings.operation_time);
        read::Reader { aws, request, account: &caller.account, lag, page_size: settings.page_size }.answer()?
    } else if caller.read_only {
        let message = format!("User: {} is not authorized to perform: iam:{action}", caller.arn);
        return Err(sts_error(403, "AccessDenied", &message));
    } else {
        write::answer(request, &caller.account, aws)?
    };
    let id = guid();
    let body = format!(
        "<{action}Response xmlns=\"https://iam.amazonaws.com/doc/2010-05-08/\"><{action}Result>{result}</{action}Result>\
         <ResponseMetadata><RequestId>{id}</RequestId></ResponseMetadata></{action}Response>"
    );
    Ok(xml(200, body).header("x-amzn-requestid", id))
}
