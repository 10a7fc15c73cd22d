//! AKS behind Azure Resource Manager, and the Entra logins for it.

mod arm;
mod cluster;
mod login;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

pub(super) use arm::arm;
use cluster::Operation;
pub use cluster::{AksCluster, Failure, Resource};
pub(super) use login::{login, login_error};

use super::Reply;
use super::state::now;

pub const TENANT: &str = "11111111-1111-1111-1111-111111111111";
pub const CLIENT_ID: &str = "22222222-2222-2222-2222-222222222222";
/// A client with the same secret, whose writes are refused.
pub const READ_ONLY_CLIENT_ID: &str = "33333333-3333-3333-3333-333333333333";
pub const CLIENT_SECRET: &str = "sandbox-azure-client-secret";
/// The assertion that Entra accepts at first, and that the GitHub token URL gives.
pub const ASSERTION: &str = "sandbox-federated-assertion";
/// The bearer that the GitHub token URL wants.
pub const GITHUB_REQUEST_TOKEN: &str = "sandbox-github-request-token";
/// The application that every Entra-enabled AKS API server takes tokens for.
pub(crate) const AKS_SERVER_ID: &str = "6dae42f8-4368-4678-94ff-3960e28e3630";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Azure {
    /// By `SUBSCRIPTION/GROUP/NAME`, in lower case.
    pub clusters: BTreeMap<String, AksCluster>,
    /// By id.
    pub(crate) operations: BTreeMap<String, Operation>,
    /// By the token itself.
    #[serde(skip)]
    pub tokens: BTreeMap<String, Token>,
    pub token_lifetime: Duration,
    /// The client assertions that Entra accepts.
    pub assertions: BTreeSet<String>,
    pub omit_etags: bool,
    pub polling: Polling,
    /// Answer 403 on operation URLs, as for a role that is scoped to the cluster.
    pub forbid_operations: bool,
    /// Seconds to send as `Retry-After` with an operation.
    pub retry_after: Option<u32>,
}

impl Default for Azure {
    fn default() -> Self {
        Self {
            clusters: BTreeMap::new(),
            operations: BTreeMap::new(),
            tokens: BTreeMap::new(),
            token_lifetime: Duration::from_secs(3600),
            assertions: BTreeSet::from([ASSERTION.to_owned()]),
            omit_etags: false,
            polling: Polling::AsyncOperation,
            forbid_operations: false,
            retry_after: None,
        }
    }
}

impl Azure {
    /// The first cluster of this name in any subscription and group. Panics when there is none.
    pub fn cluster(&mut self, name: &str) -> &mut AksCluster {
        let found = self.clusters.values_mut().find(|cluster| cluster.name == name);
        let cluster = found.unwrap_or_else(|| panic!("no AKS cluster is named {name}"));
        cluster.advance();
        cluster
    }

    /// When each operation ends.
    pub(super) fn operation_ends(&mut self) -> impl Iterator<Item = &mut u64> {
        let clusters = self.clusters.values_mut();
        let resources = clusters.flat_map(|cluster| cluster.pools.values_mut().chain([&mut cluster.resource]));
        let under_way = resources.flat_map(|resource| &mut resource.operation);
        under_way.chain(self.operations.values_mut()).map(|operation| &mut operation.ends)
    }

    pub(super) fn live_token(&self, bearer: &str) -> Option<&Token> {
        self.tokens.get(bearer).filter(|token| now() < token.expires)
    }
}

#[derive(Clone, Debug)]
pub struct Token {
    pub scope: String,
    pub read_only: bool,
    pub expires: u64,
}

/// How a write tells the client to follow its operation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Polling {
    /// 200 with `Azure-AsyncOperation`.
    AsyncOperation,
    /// 202 with `Location` and no body.
    Location,
    /// 200 with neither header.
    ProvisioningState,
}

pub(crate) fn cluster_key(subscription: &str, resource_group: &str, name: &str) -> String {
    format!("{subscription}/{resource_group}/{name}").to_lowercase()
}

/// An error in ARM's shape.
pub(super) fn error(status: u16, code: &str, message: &str) -> Reply {
    Reply::json(status, json!({"error": {"code": code, "message": message}}))
}

/// An error in AKS's own, flat shape.
fn aks_error(status: u16, code: &str, message: &str) -> Reply {
    Reply::json(status, json!({"code": code, "message": message, "subcode": "", "details": null}))
}
