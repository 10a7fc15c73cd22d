//! AWS: clients by identity and region, and the EKS clusters themselves.

mod authorities;
mod client;
mod duplicates;
mod iam;
mod identity;
mod process;
mod profile;
mod refusal;
mod signing;
mod source;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::bail;
use aws_sdk_eks::types::{ClusterStatus, IpFamily};
use futures::future::join_all;

pub use client::{EksClient, incomplete};
use duplicates::Duplicates;
pub use iam::{IamClient, Policies, Role, RoleEdit};
pub use identity::Identity;
use identity::Profiles;
pub(super) use refusal::Refusal;
pub(super) use signing::domain_of;

use super::limiter::{Limiter, Limiters};
use super::retry::Repeat;
use super::{ApiError, Intent, Memo, found};
use crate::clock::Clock;
use crate::model::access::{AwsAccess, account_of};
use crate::model::tags::Tags;
use crate::model::{Absence, Eks};

/// How long one identity may hold up the clusters of the others.
const SLOW: Duration = Duration::from_secs(2);

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Who {
    profile: Option<String>,
    role: Option<AssumedRole>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct AssumedRole {
    arn: String,
    external_id: Option<String>,
}

#[derive(Clone, Debug)]
pub struct EksCluster {
    pub arn: String,
    /// The Kubernetes minor, such as `1.33`.
    pub version: String,
    /// Such as `eks.12`.
    pub platform_version: Option<String>,
    /// Its control plane runs on an Outpost.
    pub is_local: bool,
    /// What the tokens for a local cluster sign, in place of its name.
    pub local_id: Option<String>,
    /// EKS runs pod identity, networking, DNS and block storage on the nodes that it manages.
    pub has_auto_mode: bool,
    /// The URL under which IAM knows the tokens of its service accounts.
    pub oidc_issuer: Option<String>,
    /// Its pods have IPv6 addresses.
    pub is_ipv6: bool,
    pub status: ClusterStatus,
    pub tags: Tags,
    pub endpoint: Option<String>,
    /// Base64 of PEM.
    pub certificate_authority: Option<String>,
}

pub struct Aws {
    intent: Intent,
    limiters: Limiters,
    iam_limiters: Limiters,
    pub duplicates: Duplicates,
    profiles: Profiles,
    identities: Mutex<HashMap<Who, Identity>>,
    /// Where each identity has read a cluster.
    accounts: Mutex<HashMap<Who, String>>,
    clients: Memo<(Who, String), Arc<EksClient>>,
    /// By identity and path.
    iam_clients: Mutex<HashMap<(Who, String), Arc<IamClient>>>,
    clusters: Memo<(Who, String, String), Option<Arc<EksCluster>>>,
}

impl Aws {
    pub(super) fn new(intent: Intent, parallelism: usize, clock: &Clock) -> Self {
        Self {
            intent,
            limiters: Limiters::new(parallelism, clock),
            iam_limiters: Limiters::new(parallelism.min(iam::MOST_IN_FLIGHT), clock),
            duplicates: Duplicates::default(),
            profiles: Profiles::new(clock),
            identities: Mutex::default(),
            accounts: Mutex::default(),
            clients: Memo::default(),
            iam_clients: Mutex::default(),
            clusters: Memo::default(),
        }
    }

    pub(super) fn forget_reads(&self) {
        self.clusters.clear();
        self.iam_clients.lock().unwrap_or_else(PoisonError::into_inner).values().for_each(|iam| iam.forget_reads());
    }

    /// Makes the next look at the cluster describe it again.
    pub fn forget_cluster(&self, eks: &Eks) {
        self.clusters.forget(&self.cluster_key(eks));
    }

    fn cluster_key(&self, eks: &Eks) -> (Who, String, String) {
        (self.who(&eks.access), eks.region.clone(), eks.name.clone())
    }

    fn who(&self, access: &AwsAccess) -> Who {
        let arn = match &access.plan_role_arn {
            Some(arn) if matches!(self.intent, Intent::Read | Intent::Save) => Some(arn),
            _ => access.role_arn.as_ref(),
        };
        let role = arn.map(|arn| AssumedRole { arn: arn.to_string(), external_id: access.external_id.clone() });
        Who { profile: access.profile.clone(), role }
    }

    async fn identity(&self, who: &Who, region: &str) -> Result<Identity, ApiError> {
        let base = self.profiles.identity(who.profile.as_deref(), region).await?;
        let mut identities = self.identities.lock().unwrap_or_else(PoisonError::into_inner);
        let identity = identities.entry(who.clone()).or_insert_with(|| match &who.role {
            Some(role) => base.assuming(&role.arn, role.external_id.as_deref()),
            None => base,
        });
        Ok(identity.clone())
    }

    /// For one account's quota in a region, or in STS.
    fn limiter(&self, who: &Who, place: &str) -> Arc<Limiter> {
        let account = who.role.as_ref().and_then(|role| account_of(&role.arn)).or(who.profile.as_deref());
        self.limiters.of(format!("{}/{place}", account.unwrap_or_default()))
    }

    pub async fn client(&self, access: &AwsAccess, region: &str) -> Result<Arc<EksClient>, ApiError> {
        let who = self.who(access);
        let open = || async {
            let identity = self.identity(&who, region).await?;
            Ok(Arc::new(EksClient::new(identity, region, self.limiter(&who, region))))
        };
        self.clients.get((who.clone(), region.to_owned()), open).await
    }

    /// For the roles below `path` in the cluster's account. All identities share the account's limiter.
    pub async fn iam(&self, eks: &Eks, cluster_arn: &str, path: &str) -> Result<Arc<IamClient>, ApiError> {
        let who = self.who(&eks.access);
        let account = account_of(cluster_arn).unwrap_or_default();
        let identity = self.identity(&who, &eks.region).await?;
        let open = || Arc::new(IamClient::new(identity, account, path, self.iam_limiters.of(account.to_owned())));
        let mut clients = self.iam_clients.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(clients.entry((who, path.to_owned())).or_insert_with(open).clone())
    }

    /// The cluster's account: as the manifest has it, or else from STS, if that is quick and asks nobody.
    pub async fn account_if_at_hand(&self, eks: &Eks) -> Option<String> {
        if let Some(account) = eks.access.account() {
            return Some(account.to_owned());
        }
        let who = self.who(&eks.access);
        let identity = self.identity(&who, &eks.region).await.ok().filter(|identity| !identity.may_ask())?;
        let caller = tokio::time::timeout(SLOW, identity.caller(self.limiter(&who, "sts"))).await.ok()?.ok()?;
        account_of(&caller).map(str::to_owned)
    }

    /// The ARNs of the identities that this run has used, sorted, less any that STS does not tell.
    pub async fn callers(&self) -> Vec<String> {
        let identities = self.identities.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut lookups = Vec::new();
        for (who, identity) in &identities {
            if identity.has_logged_in() {
                lookups.push(identity.caller(self.limiter(who, "sts")));
            }
        }
        let callers: BTreeSet<_> = join_all(lookups).await.into_iter().flatten().collect();
        callers.into_iter().collect()
    }

    /// The accounts of the clusters that were read, sorted.
    pub fn accounts(&self) -> Vec<String> {
        let accounts = self.accounts.lock().unwrap_or_else(PoisonError::into_inner);
        BTreeSet::from_iter(accounts.values()).into_iter().cloned().collect()
    }

    /// The cluster's account, as far as the reads so far or the manifest tell.
    pub fn known_account(&self, eks: &Eks) -> Option<String> {
        let accounts = self.accounts.lock().unwrap_or_else(PoisonError::into_inner);
        accounts.get(&self.who(&eks.access)).map(String::as_str).or(eks.access.account()).map(str::to_owned)
    }

    /// The Kubernetes minor of a cluster that this run has described.
    pub fn known_minor(&self, eks: &Eks) -> Option<String> {
        Some(self.clusters.peek(&self.cluster_key(eks))??.version.clone())
    }

    /// For a service that has no client here.
    pub async fn identity_of(&self, access: &AwsAccess, region: &str) -> Result<Identity, ApiError> {
        self.identity(&self.who(access), region).await
    }

    /// `seen` is the account in a reply's ARN. Without one, STS is asked.
    async fn check_account(&self, access: &AwsAccess, client: &EksClient, seen: Option<&str>) -> Result<(), ApiError> {
        let Some(expected) = &access.account else { return Ok(()) };
        let actual = match seen {
            Some(account) => account.to_owned(),
            None => {
                let caller = client.identity.caller(self.limiter(&self.who(access), "sts")).await?;
                account_of(&caller).ok_or_else(|| incomplete("GetCallerIdentity"))?.to_owned()
            }
        };
        if actual == **expected {
            return Ok(());
        }
        Err(ApiError::fatal(format!(
            "the manifest says account {expected}, but {} lead to account {actual}; switch credentials, or set the cluster's `profile` or `roleArn`",
            client.identity.label()
        )))
    }

    pub async fn cluster_names(&self, access: &AwsAccess, region: &str) -> Result<Vec<String>, ApiError> {
        let client = self.client(access, region).await?;
        let names = client
            .pages(
                "ListClusters",
                |sdk, token| sdk.list_clusters().max_results(100).set_next_token(token).send(),
                |page| (page.clusters, page.next_token),
            )
            .await?;
        if names.is_empty() {
            self.check_account(access, &client, None).await?;
        }
        Ok(names)
    }

    /// `None` only when the right account says that there is no such cluster.
    pub async fn cluster(&self, eks: &Eks) -> Result<Option<Arc<EksCluster>>, ApiError> {
        let client = self.client(&eks.access, &eks.region).await?;
        let describe = || async {
            let Some(reply) = found(
                client.call(Repeat::Read, "DescribeCluster", |sdk| sdk.describe_cluster().name(&eks.name).send()).await,
            )?
            else {
                return Ok(None);
            };
            let cluster = reply.cluster.and_then(|cluster| {
                Some(EksCluster {
                    arn: cluster.arn?,
                    version: cluster.version.unwrap_or_default(),
                    platform_version: cluster.platform_version,
                    is_local: cluster.outpost_config.is_some(),
                    local_id: cluster.outpost_config.and(cluster.id),
                    has_auto_mode: cluster.compute_config.and_then(|compute| compute.enabled) == Some(true),
                    oidc_issuer: cluster.identity.and_then(|identity| identity.oidc?.issuer),
                    is_ipv6: cluster.kubernetes_network_config.and_then(|network| network.ip_family)
                        == Some(IpFamily::Ipv6),
                    status: cluster.status?,
                    tags: cluster.tags.into_iter().flatten().collect(),
                    endpoint: cluster.endpoint,
                    certificate_authority: cluster.certificate_authority.and_then(|authority| authority.data),
                })
            });
            Ok(Some(Arc::new(cluster.ok_or_else(|| incomplete("DescribeCluster"))?)))
        };
        let cluster = self.clusters.get(self.cluster_key(eks), describe).await?;
        let account = cluster.as_ref().and_then(|cluster| account_of(&cluster.arn));
        self.check_account(&eks.access, &client, account).await?;
        if let Some(account) = account {
            self.duplicates.settle(eks, account).map_err(ApiError::fatal)?;
            self.accounts
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(self.who(&eks.access), account.to_owned());
        }
        Ok(cluster)
    }

    /// The cluster, if it can take add-ons. One that was only discovered may be skipped for now.
    pub async fn usable_cluster(&self, eks: &Eks, is_discovered: bool) -> anyhow::Result<Arc<EksCluster>> {
        let Eks { name, region, .. } = eks;
        let Some(cluster) = self.cluster(eks).await? else {
            let client = self.client(&eks.access, region).await?;
            let who = client.identity.label();
            bail!(Absence::Gone {
                finding: format!("EKS has no cluster {name} in {region} for {who}"),
                advice: "check `eks.name`, `eks.region` and the account, or mark the cluster `retired`",
            });
        };
        match &cluster.status {
            ClusterStatus::Deleting => {
                bail!(Absence::Gone {
                    finding: format!("EKS is deleting {name}"),
                    advice: "mark the cluster `retired`"
                })
            }
            status @ (ClusterStatus::Creating | ClusterStatus::Pending | ClusterStatus::Failed) if is_discovered => {
                bail!(Absence::Stopped(format!("EKS reports it as {status}")))
            }
            status @ (ClusterStatus::Creating | ClusterStatus::Pending | ClusterStatus::Failed) => {
                bail!("EKS reports {name} as {status}; wait until it is ACTIVE, or mark the cluster `paused`")
            }
            _ => Ok(cluster),
        }
    }
}
