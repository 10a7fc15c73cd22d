//! Finds and reads roles. IAM is asked only when the manifest, a marker or a reminder speaks of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::super::details::Details;
use super::super::live::Live;
use super::super::spec::Addon;
use super::super::{EksAddons, eks_of};
use super::document;
use super::naming::{self, Owner};
use super::spec::{RoleFields, Trust};
use super::wanted::{self, Site, WantedRole};
use super::write::in_the_way;
use super::{FIELD, Hold, LiveRole, Reminder, Roles};
use crate::api::aws::{EksClient, EksCluster, IamClient, incomplete};
use crate::api::found;
use crate::api::retry::Repeat;
use crate::kind::{Session, Subject};
use crate::manifest::{Data, Node};
use crate::model::Cluster;

/// Keeps track, for one run, of the add-ons that may have roles.
#[derive(Default)]
pub struct Lookout {
    manifest_has_role: AtomicBool,
    /// By cluster. An add-on stays here when its marker has gone with it.
    concerned: Mutex<BTreeMap<String, BTreeSet<String>>>,
}

pub(super) fn is_marked(live: &Live) -> bool {
    live.claims.our_readable().is_some_and(|marker| marker.fields.contains(FIELD))
}

impl Lookout {
    pub fn preview(&self, entries: &[Node]) {
        let mut roles = entries.iter().filter_map(|entry| entry.get("role"));
        self.manifest_has_role.store(roles.any(|role| !matches!(role.data, Data::Null(_))), Ordering::Relaxed);
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<String, BTreeSet<String>>> {
        self.concerned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self, cluster: &Cluster, addon: &str) {
        self.all().entry(cluster.name.clone()).or_default().insert(addon.to_owned());
    }

    fn knows(&self, subject: &Subject<EksAddons>) -> bool {
        self.all().get(&subject.cluster.name).is_some_and(|addons| addons.contains(&subject.name))
    }

    pub fn concerned(&self, cluster: &Cluster) -> Vec<String> {
        self.all().get(&cluster.name).into_iter().flatten().cloned().collect()
    }

    /// Looks for roles that no add-on's marker leads to, as after a run that was cut off.
    pub async fn survey(&self, session: &Session, cluster: &Cluster, addons: &BTreeMap<String, Live>) -> Result<()> {
        let aws = &session.api.aws;
        let eks = eks_of(cluster)?;
        let stack = &session.stack;
        let described = aws.usable_cluster(eks, cluster.discovered).await?;
        let prefix = naming::reminder_prefix(stack);
        for addon in described.tags.keys().filter_map(|key| key.strip_prefix(&prefix)) {
            self.note(cluster, addon);
        }
        if !self.manifest_has_role.load(Ordering::Relaxed) {
            return Ok(());
        }
        let iam = aws.iam(eks, &described.arn, &naming::path(stack)).await?;
        let names = match iam.names().await {
            // The manifest's roles may all be in other accounts. If they are not, their own read fails.
            Err(error) if error.code == "AccessDenied" => return Ok(()),
            listed => listed?,
        };
        let owner =
            |addon: &String| Owner { stack: stack.clone(), cluster_arn: described.arn.clone(), addon: addon.clone() };
        let marked: Vec<_> = addons.iter().filter(|(_, live)| is_marked(live)).map(|(addon, _)| owner(addon)).collect();
        for name in names.iter() {
            if !naming::may_be_of_cluster(name, stack, &described.arn)
                || marked.iter().any(|owner| owner.may_have(name))
            {
                continue;
            }
            let label = iam.role(name).await?.and_then(|role| naming::label(name, &role, stack, &described.arn));
            if let Some(label) = label.filter(|label| label.hold == Hold::Held) {
                self.note(cluster, &label.addon);
            }
        }
        Ok(())
    }

    /// The roles of a cluster that is gone. They stay, since nothing shows whether they are in use.
    pub async fn remains(&self, session: &Session, cluster: &Cluster) -> Option<String> {
        if !self.manifest_has_role.load(Ordering::Relaxed) {
            return None;
        }
        let roles = match names_left_by(session, cluster).await {
            Some(names) if names.is_empty() => return None,
            Some(names) => format!("its IAM roles ({})", names.join(", ")),
            None => "any IAM roles that its add-ons had".to_owned(),
        };
        Some(format!("{roles} under {}; delete those in IAM", naming::path(&session.stack)))
    }

    /// Lists the stack's roles again, as the first read in each round of an apply. Requests to IAM are paced,
    /// so this one may queue for a long time. If the add-on were read before it, that read could be too old
    /// to write on by the time IAM answers.
    pub async fn refresh(&self, session: &Session, subject: &Subject<EksAddons>) -> Result<()> {
        if self.knows(subject) {
            let aws = &session.api.aws;
            let eks = eks_of(&subject.cluster)?;
            let cluster = aws.usable_cluster(eks, subject.cluster.discovered).await?;
            aws.iam(eks, &cluster.arn, &naming::path(&subject.stack)).await?.list_again().await?;
        }
        Ok(())
    }
}

/// `None` when IAM cannot be asked. EKS no longer tells the cluster's ARN, so it is put together.
async fn names_left_by(session: &Session, cluster: &Cluster) -> Option<Vec<String>> {
    let aws = &session.api.aws;
    let eks = cluster.eks()?;
    let stack = &session.stack;
    let partition = naming::partition_of(&eks.region)?;
    let account = aws.account_if_at_hand(eks).await?;
    let arn = format!("arn:{partition}:eks:{}:{account}:cluster/{}", eks.region, eks.name);
    let iam = aws.iam(eks, &arn, &naming::path(stack)).await.ok()?;
    let names = iam.names().await.ok()?;
    Some(names.iter().filter(|name| naming::may_be_of_cluster(name, stack, &arn)).cloned().collect())
}

impl EksAddons {
    /// `None` for an add-on that has nothing to do with roles of the stack's.
    pub(in crate::kinds::eks_addon) async fn read_roles(
        &self,
        session: &Session,
        subject: &Subject<Self>,
        live: Option<&Live>,
        details: &Details,
    ) -> Result<Option<Box<Roles>>> {
        let is_declared = subject.spec.as_ref().is_some_and(|spec| spec.role.is_some());
        if !is_declared && !live.is_some_and(is_marked) && !self.lookout.knows(subject) {
            return Ok(None);
        }
        self.lookout.note(&subject.cluster, &subject.name);
        let aws = &session.api.aws;
        let eks = eks_of(&subject.cluster)?;
        let cluster = aws.usable_cluster(eks, subject.cluster.discovered).await?;
        let reader = Reader {
            kind: self,
            subject,
            live,
            owner: Owner {
                stack: subject.stack.clone(),
                cluster_arn: cluster.arn.clone(),
                addon: subject.name.clone(),
            },
            client: aws.client(&eks.access, &eks.region).await?,
            iam: aws.iam(eks, &cluster.arn, &naming::path(&subject.stack)).await?,
            cluster,
        };
        match Box::pin(reader.roles(details)).await {
            // Showing an add-on takes no right in IAM.
            Err(_) if subject.in_full && subject.spec.is_none() => Ok(None),
            roles => Ok(Some(Box::new(roles?))),
        }
    }
}

struct Reader<'a> {
    kind: &'a EksAddons,
    subject: &'a Subject<EksAddons>,
    live: Option<&'a Live>,
    owner: Owner,
    cluster: Arc<EksCluster>,
    client: Arc<EksClient>,
    iam: Arc<IamClient>,
}

impl Reader<'_> {
    async fn roles(&self, details: &Details) -> Result<Roles> {
        let spec = self.subject.spec.as_deref();
        let wanted = match spec.and_then(|spec| Some((spec, spec.role.as_ref()?.fields()))) {
            Some((spec, fields)) => self.wanted(spec, fields, details).await?,
            None => Vec::new(),
        };
        let live = self.live_roles(&wanted).await?;
        let are_as_recommended = self.subject.in_full && spec.is_none() && self.are_as_recommended(&live).await?;
        Ok(Roles { owner: self.owner.clone(), wanted, live, reminder: self.reminder().await?, are_as_recommended })
    }

    async fn wanted(&self, spec: &Addon, fields: &RoleFields, details: &Details) -> Result<Vec<WantedRole>> {
        let version = &details.target.as_ref().context("no version was resolved")?.version;
        let release = self.kind.release(&self.client, &self.owner.addon, version).await?;
        let namespace = self.namespace(spec).await?;
        let site =
            Site { owner: &self.owner, cluster: &self.cluster, namespace: &namespace, version, release: &release };
        let mut roles = wanted::roles(fields, &site).map_err(|error| match &spec.written {
            Some(entry) => error.context(entry.locate(&["role"]).to_string()),
            None => error,
        })?;
        if let Some(namespace) = details.leaves_namespace.as_deref() {
            let outgoing = Site { namespace, ..site };
            for role in &mut roles {
                role.outgoing_trust = outgoing.trusts(&role.service_account);
            }
        }
        if fields.trust == Trust::Irsa
            && let Some(provider) = site.oidc_provider()
        {
            ensure!(
                self.iam.has_oidc_provider(&provider).await?,
                "`trust: irsa` needs the cluster's OIDC provider, and IAM has no {provider}; create it, or use pod identity"
            );
        }
        Ok(roles)
    }

    async fn namespace(&self, spec: &Addon) -> Result<String> {
        let installed = self.live.filter(|live| !live.is_deleting()).and_then(|live| live.namespace.clone());
        if let Some(namespace) = spec.namespace.as_ref().map(ToString::to_string).or(installed) {
            return Ok(namespace);
        }
        let catalog = self.kind.catalog(&self.client, &self.owner.addon, &self.cluster.version).await?;
        catalog
            .default_namespace
            .clone()
            .context("EKS does not say which namespace its role must trust; declare `namespace`")
    }

    /// Only listed roles are read: under rights that are scoped to a path, IAM may deny a read of any other name.
    async fn live_roles(&self, wanted: &[WantedRole]) -> Result<Vec<LiveRole>> {
        let Owner { stack, cluster_arn, addon } = &self.owner;
        let mut roles = Vec::new();
        for name in self.iam.names().await?.iter() {
            if !self.owner.may_have(name) {
                continue;
            }
            let Some(role) = self.iam.role(name).await? else { continue };
            let wish = wanted.iter().find(|wish| self.owner.name(&wish.service_account) == *name);
            let is_wanted = wish.is_some();
            let label = match naming::label(name, &role, stack, cluster_arn) {
                Some(label) if label.addon == *addon && (is_wanted || label.hold == Hold::Held) => label,
                _ if is_wanted => return Err(in_the_way(name)),
                _ => continue,
            };
            let Some(policies) = self.iam.policies(name).await? else { continue };
            let is_used_elsewhere = match wish {
                Some(wish) if wish.way == Trust::Irsa => {
                    self.check_not_overridden(wish, &role.trust).await?;
                    false
                }
                Some(wish) => {
                    self.own_associations() < wanted.len()
                        && self.is_used_elsewhere(&wish.service_account, Some(wish.namespace.as_str())).await?
                }
                None => !self.subject.in_full && self.is_used_elsewhere(&label.service_account, None).await?,
            };
            roles.push(LiveRole {
                is_used_elsewhere,
                service_account: label.service_account,
                hold: label.hold,
                trust: role.trust,
                boundary: role.boundary,
                policies,
            });
        }
        Ok(roles)
    }

    fn own_associations(&self) -> usize {
        self.live.filter(|live| !live.is_deleting()).map_or(0, |live| live.association_arns.len())
    }

    /// EKS prefers any association to the IRSA role, so its pods would lose the role with the agent's trust.
    async fn check_not_overridden(&self, wish: &WantedRole, trust: &Value) -> Result<()> {
        let account = &wish.service_account;
        if wish.other_trust.as_ref().is_some_and(|by_agent| document::statements(trust).contains(by_agent)) {
            let is_overridden = self.is_used_elsewhere(account, Some(wish.namespace.as_str())).await?;
            ensure!(
                !is_overridden,
                "{account} has a pod identity association that is not the add-on's own, and EKS prefers that to IRSA; delete it, or remove `trust: irsa`"
            );
        }
        Ok(())
    }

    /// Whether an association that is not the add-on's own names the role, in this namespace if one is given.
    /// IAM would delete such a role. Only its own service account can assume it.
    async fn is_used_elsewhere(&self, service_account: &str, namespace: Option<&str>) -> Result<bool> {
        const ACTION: &str = "DescribePodIdentityAssociation";
        let cluster = &eks_of(&self.subject.cluster)?.name;
        let listed = self.client.pages(
            "ListPodIdentityAssociations",
            |sdk, token| {
                sdk.list_pod_identity_associations().cluster_name(cluster).max_results(100).set_next_token(token).send()
            },
            |page| (page.associations, page.next_token),
        );
        // The add-on may have been made a moment ago, so its own are told by its name.
        let of_addon = format!(":addon/{cluster}/{}/", self.owner.addon);
        for summary in listed.await? {
            let is_own = self.live.is_some() && summary.owner_arn().is_some_and(|owner| owner.contains(&of_addon));
            let is_in_namespace = namespace.is_none() || summary.namespace() == namespace;
            if is_own || !is_in_namespace || summary.service_account() != Some(service_account) {
                continue;
            }
            let id = summary.association_id().ok_or_else(|| incomplete("ListPodIdentityAssociations"))?;
            let send = |sdk: &aws_sdk_eks::Client| {
                sdk.describe_pod_identity_association().cluster_name(cluster).association_id(id).send()
            };
            let Some(reply) = found(self.client.call(Repeat::Read, ACTION, send).await)? else { continue };
            let role = reply.association.and_then(|found| found.role_arn).ok_or_else(|| incomplete(ACTION))?;
            if role == self.owner.arn(service_account) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn reminder(&self) -> Result<Reminder> {
        let key = self.owner.reminder_key();
        let is_needless = self.kind.lookout.manifest_has_role.load(Ordering::Relaxed) || self.subject.spec.is_some();
        let without = if is_needless { Reminder::Needless } else { Reminder::Absent };
        if self.subject.in_full || (is_needless && !self.cluster.tags.contains_key(&key)) {
            return Ok(without);
        }
        // The cluster was described when the run began, and this run may have changed its tags since.
        let name = &eks_of(&self.subject.cluster)?.name;
        let reply = self.client.call(Repeat::Read, "DescribeCluster", |sdk| sdk.describe_cluster().name(name).send());
        let cluster = reply.await?.cluster.ok_or_else(|| incomplete("DescribeCluster"))?;
        Ok(if cluster.tags.is_some_and(|tags| tags.contains_key(&key)) { Reminder::Present } else { without })
    }

    async fn are_as_recommended(&self, roles: &[LiveRole]) -> Result<bool> {
        let Some(live) = self.live else { return Ok(false) };
        let release = self.kind.release(&self.client, &self.owner.addon, &live.version).await?;
        let advised = release.service_accounts.iter().filter(|account| !account.policies.is_empty());
        let advised: BTreeMap<_, _> =
            advised.map(|account| (&account.name, wanted::recommended(account, &self.owner))).collect();
        let attached: BTreeMap<_, _> =
            roles.iter().map(|role| (&role.service_account, role.policies.attached.clone())).collect();
        Ok(attached == advised && roles.iter().all(|role| role.policies.inline.is_empty()))
    }
}
