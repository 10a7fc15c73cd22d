//! EKS add-ons, their IAM roles, and the STS and SSO calls that give credentials for them.

mod catalog;
mod cluster;
mod eks;
mod iam;
mod identity;
pub(crate) mod rehearsal;
mod schema;
mod tags;
mod write;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

pub use catalog::{Offer, Release};
pub(super) use cluster::EksCluster;
pub use cluster::{Addon, Association, Insight, Issue};
pub(super) use eks::eks;
pub use iam::IamRole;
pub(super) use iam::iam;
pub use identity::Role;
pub(super) use identity::{accepts_kube_token, sso, sts, sts_error};

use iam::Iam;
use identity::Identity;

use super::{Reply, Request, Service};

pub const ACCOUNT: &str = "111122223333";
pub const ACCESS_KEY: &str = "AKIASANDBOXDEFAULT00";
/// An identity in [`ACCOUNT`] whose writes are refused.
pub const READ_ONLY_ACCESS_KEY: &str = "AKIASANDBOXREADONLY0";
/// Goes with every access key: signatures are not checked.
pub const SECRET_KEY: &str = "sandbox-aws-secret-access-key";
pub const SSO_TOKEN: &str = "sandbox-sso-access-token";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Aws {
    /// By `ACCOUNT/REGION/NAME`.
    pub clusters: BTreeMap<String, EksCluster>,
    /// By access key. Sessions are added as they are issued.
    #[serde(skip)]
    pub(crate) identities: BTreeMap<String, Identity>,
    /// The access key of each profile.
    #[serde(skip)]
    pub profiles: BTreeMap<String, String>,
    /// By ARN. Anyone may assume a role that is not listed.
    pub roles: BTreeMap<String, Role>,
    pub iam: Iam,
    pub(crate) session_lifetime: Duration,
    #[serde(skip)]
    pub catalog: BTreeMap<String, Offer>,
    /// The first that matches a write decides how it ends.
    pub scripts: Vec<Script>,
    /// Answer 404 for a new add-on during the first half of its creation.
    pub hide_new_addons: bool,
}

impl Default for Aws {
    fn default() -> Self {
        let reader = Identity { read_only: true, ..Identity::user(ACCOUNT, "reader") };
        Self {
            clusters: BTreeMap::new(),
            identities: BTreeMap::from([
                (ACCESS_KEY.to_owned(), Identity::user(ACCOUNT, "sandbox")),
                (READ_ONLY_ACCESS_KEY.to_owned(), reader),
            ]),
            profiles: BTreeMap::new(),
            roles: BTreeMap::new(),
            iam: Iam::default(),
            session_lifetime: Duration::from_secs(3600),
            catalog: catalog::offers(),
            scripts: Vec::new(),
            hide_new_addons: false,
        }
    }
}

impl Aws {
    /// The first cluster of this name in any account and region. Panics when there is none.
    pub fn cluster(&mut self, name: &str) -> &mut EksCluster {
        let found = self.clusters.values_mut().find(|cluster| cluster.name == name);
        let cluster = found.unwrap_or_else(|| panic!("no EKS cluster is named {name}"));
        cluster.advance();
        cluster
    }

    pub(super) fn add_profile(&mut self, profile: &str, account: &str) {
        let key = format!("AKIA{account}{:04}", self.identities.len());
        self.identities.insert(key.clone(), Identity::user(account, profile));
        self.profiles.insert(profile.to_owned(), key);
    }
}

/// How writes to an add-on end, when not in success.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Script {
    pub addon: String,
    /// Only on the cluster of this name, or of this key in [`Aws::clusters`].
    pub cluster: Option<String>,
    /// Only for writes that lead to this version.
    pub version: Option<String>,
    /// Only for writes that lead to this configuration.
    #[serde(default)]
    pub configuration: Option<String>,
    /// Sleeps until a write brings a new version or configuration, and is for that one from then on.
    #[serde(default, alias = "takes_next_version")]
    pub takes_next_change: bool,
    /// Only for this many writes.
    pub times: Option<u32>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    #[default]
    Succeeds,
    /// The write succeeds and leaves the add-on DEGRADED.
    Degrades { heals_after: Option<Duration> },
    /// The write succeeds and leaves the add-on ACTIVE, while the check of this name fails on its cluster.
    FailsCheck(String),
    /// The update fails, yet the new version stays and is DEGRADED.
    TimesOut { heals_after: Option<Duration> },
    /// CREATE_FAILED or UPDATE_FAILED, with the new values showing.
    Fails(Issue),
    /// The update is cancelled, with the new values showing.
    Cancelled,
    /// The create or update stays in progress.
    NeverEnds,
    /// DELETE_FAILED. The only outcome that applies to a delete.
    DeleteFails(Issue),
}

pub(crate) fn cluster_key(account: &str, region: &str, name: &str) -> String {
    format!("{account}/{region}/{name}")
}

pub(super) fn error(status: u16, code: &str, message: &str) -> Reply {
    Reply::json(status, json!({"message": message})).header("x-amzn-errortype", code)
}

fn invalid(message: &str) -> Reply {
    error(400, "InvalidParameterException", message)
}

fn not_found(message: &str) -> Reply {
    error(404, "ResourceNotFoundException", message)
}

/// A part of the signature's `Credential=KEY/DATE/REGION/SERVICE/aws4_request`.
fn credential_part(request: &Request, index: usize) -> Option<&str> {
    let (_, scope) = request.header("authorization")?.split_once("Credential=")?;
    scope.split('/').nth(index)
}

pub(super) fn classify(request: &mut Request) {
    request.identity = credential_part(request, 0).unwrap_or_default().to_owned();
    if request.service == Service::Eks {
        let (operation, cluster) = eks::route(request);
        request.operation = operation.to_owned();
        request.cluster = cluster;
        request.is_write &= operation != "ListInsights";
    } else {
        request.operation = request.field("Action").unwrap_or_else(|| "GetRoleCredentials".into());
        let only_reads = ["Get", "List"].iter().any(|verb| request.operation.starts_with(verb));
        request.is_write = request.service == Service::Iam && !only_reads;
    }
}
