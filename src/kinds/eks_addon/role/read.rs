//! Reads the roles of one add-on.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::super::details::Details;
use super::super::live::Live;
use super::super::spec::Addon;
use super::super::{EksAddons, eks_of, read};
use super::lookout::is_marked;
use super::naming::{self, Owner};
use super::spec::{RoleFields, Trust};
use super::wanted::{self, Site, WantedRole};
use super::write::in_the_way;
use super::{Hold, LiveRole, Roles, Trace, document, plan};
use crate::api::aws::{EksClient, EksCluster, IamClient, Policies};
use crate::kind::{Session, Subject};
use crate::model::tags::MOST_TAGS;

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
        Ok(Some(Box::new(Box::pin(reader.roles(details)).await?)))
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
        let is_only_shown = self.subject.in_full && spec.is_none();
        let mut roles = Roles {
            owner: self.owner.clone(),
            wanted,
            live: Vec::new(),
            trace: self.trace(),
            are_as_recommended: false,
        };
        if !self.kind.lookout.needs_roles_of(&self.owner.addon) {
            // Nothing will be written to it, so the marker's word is enough for those that depend on the add-on.
            if self.live.is_some_and(is_marked) {
                roles.live = roles.wanted.iter().map(presumed).collect();
            }
            return Ok(roles);
        }
        roles.live = self.live_roles(&roles.wanted).await?;
        for wanted in &roles.wanted {
            self.check_references(wanted, roles.live(&wanted.service_account)).await?;
        }
        roles.are_as_recommended = is_only_shown && self.are_as_recommended(&roles.live).await?;
        Ok(roles)
    }

    /// What the role is about to name must exist in IAM.
    async fn check_references(&self, wanted: &WantedRole, live: Option<&LiveRole>) -> Result<()> {
        let is_trusted = live.is_some_and(|live| plan::trusts(&live.trust, &wanted.trust));
        if let Some(issuer) = wanted.issuer.as_ref().filter(|_| wanted.way == Trust::Irsa && !is_trusted) {
            let provider = self.owner.oidc_provider(issuer);
            ensure!(
                self.iam.has_oidc_provider(&provider).await?,
                "`trust: irsa` needs the cluster's OIDC provider, and IAM has no {provider}; create it, or use pod identity"
            );
        }
        for arn in wanted.policy_arns.iter().chain(&wanted.boundary) {
            let has_it = |live: &LiveRole| live.policies.attached.contains(arn) || live.boundary.as_ref() == Some(arn);
            ensure!(
                live.is_some_and(has_it) || !self.iam.lacks_policy(arn).await?,
                "the policy {arn} does not exist in IAM; create it, or correct its name and path"
            );
        }
        Ok(())
    }

    async fn wanted(&self, spec: &Addon, fields: &RoleFields, details: &Details) -> Result<Vec<WantedRole>> {
        let version = &details.target.as_ref().context("no version was resolved")?.version;
        let release = self.kind.release(&self.client, &self.owner.addon, version).await?;
        let namespace = details.namespace.as_deref();
        let namespace =
            namespace.context("EKS does not say which namespace its role must trust; declare `namespace`")?;
        let site = Site { owner: &self.owner, cluster: &self.cluster, namespace, version, release: &release };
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
        Ok(roles)
    }

    /// Only listed roles are read: under rights that are scoped to a path, IAM may deny a read of any other name.
    async fn live_roles(&self, wanted: &[WantedRole]) -> Result<Vec<LiveRole>> {
        let Owner { stack, cluster_arn, addon } = &self.owner;
        let mut roles = Vec::new();
        let names = self.iam.names().await?;
        for name in self.owner.may_have_among(&names) {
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
        if plan::trusts(trust, &wish.other_trust) {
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
        let cluster = &eks_of(&self.subject.cluster)?.name;
        for listed in read::all_associations(&self.client, cluster).await? {
            // The add-on may have been made a moment ago, so its own are told by its name.
            let is_own = self.live.is_some() && listed.addon.as_ref() == Some(&self.owner.addon);
            let is_in_namespace = namespace.is_none_or(|namespace| listed.namespace == namespace);
            if is_own || !is_in_namespace || listed.service_account != service_account {
                continue;
            }
            let association = read::association(&self.client, cluster, &listed.id).await?;
            if association.is_some_and(|found| *found.role_arn == self.owner.arn(service_account)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn trace(&self) -> Trace {
        let tags = &self.cluster.tags;
        if tags.contains_key(&self.owner.trace_key()) {
            Trace::Present
        } else if tags.keys().filter(|key| !key.starts_with("aws:")).count() < MOST_TAGS {
            Trace::Absent
        } else {
            Trace::NoRoom
        }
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

/// The role as it is when it is in sync.
fn presumed(wanted: &WantedRole) -> LiveRole {
    let inline = wanted.policy.iter().map(|policy| (plan::name_for(policy), policy.clone())).collect();
    LiveRole {
        service_account: wanted.service_account.clone(),
        hold: Hold::Held,
        trust: document::of_statements(&wanted.trust),
        boundary: wanted.boundary.clone(),
        policies: Policies { attached: wanted.policy_arns.clone(), inline },
        is_used_elsewhere: false,
    }
}
