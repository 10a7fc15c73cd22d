//! Reads what planning one add-on takes. What comes from the catalog is shared by all clusters of a region.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::AGENT;
use super::catalog::{Schema, Terms};
use super::configuration;
use super::fields::{ASSOCIATIONS, Owned};
use super::live::{AddonStatus, Live};
use super::order::CNI;
use super::read::ListedAssociation;
use super::role::{Roles, Trust};
use super::spec::{Addon, Association, Setting};
use super::version::{Catalog, Resolved};
use super::{EksAddons, eks_of, read};
use crate::api::aws::{EksClient, EksCluster};
use crate::api::permit::Permit;
use crate::kind::{Session, Subject};
use crate::model::Marker;

#[derive(Default)]
pub struct Details {
    pub cluster_arn: String,
    /// The cluster's Kubernetes minor.
    pub minor: String,
    pub has_auto_mode: bool,
    /// For a declared add-on.
    pub target: Option<Resolved>,
    /// The versions to pass through on the way to it.
    pub steps: Vec<String>,
    /// The target version's, where there is a configuration to check.
    pub schema: Option<Arc<Schema>>,
    pub terms: Terms,
    /// Read only where they matter, since each costs a request.
    pub associations: Option<BTreeSet<Association>>,
    /// Those of its service accounts that are not the add-on's own. They too are read only where they matter.
    pub foreign_associations: Vec<ListedAssociation>,
    /// It is being installed, upgraded or taken over, needs IAM permissions, and nothing is known to give them.
    pub lacks_role: bool,
    /// For `export`: the cluster is not offered the installed version, so a pin of it would fail the plan.
    pub is_stranded: bool,
    /// Where a declared add-on is to run.
    pub namespace: Option<String>,
    /// The namespace that the add-on is installed in, when another one is declared.
    pub leaves_namespace: Option<String>,
    /// For an add-on that has, or is to get, IAM roles of the stack's.
    pub roles: Option<Box<Roles>>,
}

impl Details {
    /// Whether anything that can change was read after the add-on itself.
    pub fn has_later_reads(&self) -> bool {
        self.roles.is_some() || self.associations.is_some()
    }
}

impl EksAddons {
    pub(super) async fn details(
        &self,
        session: &Session,
        subject: &Subject<Self>,
        found: Option<&Live>,
    ) -> Result<Details> {
        let eks = eks_of(&subject.cluster)?;
        let client = session.api.aws.client(&eks.access, &eks.region).await?;
        let cluster = session.api.aws.usable_cluster(eks, subject.cluster.discovered).await?;
        let live = found.filter(|live| !live.is_deleting());
        let mut details = Details {
            cluster_arn: cluster.arn.clone(),
            minor: cluster.version.clone(),
            has_auto_mode: cluster.has_auto_mode,
            ..Details::default()
        };
        let unmarked = Marker::default();
        let mut inquiry = None;
        if let Some(spec) = &subject.spec {
            session.environment.require(spec.unset_variables())?;
            let marker = live.map(|live| live.claims.sole()).transpose()?.flatten().unwrap_or(&unmarked);
            let declared = Inquiry { kind: self, client: &client, cluster: &cluster, subject, spec, live, marker };
            inquiry.insert(declared).resolve(&mut details).await?;
        }
        if let Some(live) = live.filter(|_| self.lookout.is_export()) {
            details.is_stranded = !self.catalog_for(&client, &subject.name, &cluster).await?.offers(&live.version);
        }
        details.roles = self.read_roles(session, subject, found, &details).await?;
        let needs_associations = subject.in_full
            || details.roles.is_some()
            || details.leaves_namespace.is_some()
            || inquiry.as_ref().is_some_and(Inquiry::is_about_associations);
        if needs_associations && let Some(live) = live {
            details.associations = Some(read::associations(&client, &eks.name, &subject.name, live, session).await?);
        }
        if let Some(inquiry) = inquiry {
            Box::pin(inquiry.check_agent_for_rollback(session)).await?;
            Box::pin(inquiry.find_foreign_associations(&mut details)).await?;
        }
        Ok(details)
    }
}

/// The questions that one declared add-on has for EKS.
struct Inquiry<'a> {
    kind: &'a EksAddons,
    client: &'a EksClient,
    cluster: &'a EksCluster,
    subject: &'a Subject<EksAddons>,
    spec: &'a Addon,
    live: Option<&'a Live>,
    marker: &'a Marker,
}

impl Inquiry<'_> {
    /// Finds the version to run, the way there, and that version's schema.
    async fn resolve(&self, details: &mut Details) -> Result<()> {
        let name = &self.subject.name;
        let catalog = self.kind.catalog_for(self.client, name, self.cluster).await?;
        let mut target = self.target(self.installed()).await?;
        details.leaves_namespace = self.namespace_to_leave(&catalog);
        if details.leaves_namespace.is_some() {
            target = self.target_after_replacement(&catalog, &target.version).await?;
        } else if let Some(installed) = self.installed().filter(|installed| *installed != target.version) {
            details.steps = catalog.steps(name, installed, &target.version);
        }
        let is_reinstalled = details.leaves_namespace.is_some() || self.installed() != Some(target.version.as_str());
        let has_settings = !matches!(self.live_configuration().trim(), "" | "{}");
        let needs_settings = catalog.conditions.get(&target.version).is_some_and(|c| c.requires_configuration);
        let needs_schema = self.may_change_configuration()? || (is_reinstalled && (has_settings || needs_settings));
        let has_associations = matches!(self.spec.pod_identity_associations, Setting::Set(_))
            || (is_reinstalled && self.live.is_some_and(|live| !live.association_arns.is_empty()));
        if needs_schema || has_associations {
            let release = self.kind.release(self.client, name, &target.version).await?;
            details.schema = if needs_schema { release.schema.clone() } else { None };
            details.terms.release = Some(release);
        }
        if has_settings {
            details.terms.step_schemas = self.kind.step_schemas(self.client, name, &details.steps).await?;
        }
        let needs_role = catalog.conditions.get(&target.version).is_some_and(|conditions| conditions.requires_iam);
        let is_unowned = self.live.is_some_and(|live| live.claims.ours.is_none());
        details.lacks_role = needs_role && (is_reinstalled || is_unowned) && !self.has_or_declines_role();
        let declared_namespace = self.spec.namespace.as_ref().map(ToString::to_string);
        let live_namespace = self.live.and_then(|live| live.namespace.clone());
        details.namespace = declared_namespace.or(live_namespace).or(catalog.default_namespace.clone());
        details.terms.catalog = catalog;
        details.target = Some(target);
        Ok(())
    }

    /// A rollback plans each add-on by itself, so nothing else would notice that the agent has gone meanwhile.
    async fn check_agent_for_rollback(&self, session: &Session) -> Result<()> {
        let gets_first = matches!(&self.spec.pod_identity_associations, Setting::Set(wanted) if !wanted.is_empty())
            && self.live.is_some_and(|live| live.association_arns.is_empty());
        let is_built_in = self.cluster.has_auto_mode && self.subject.name != CNI;
        if self.subject.is_undoing && gets_first && !is_built_in {
            let agent = read::describe(self.client, self.subject.cluster.cloud_name(), AGENT, session).await?;
            ensure!(
                agent.is_some_and(|agent| agent.status == AddonStatus::Active),
                "its pods would move to pod identity, and no healthy {AGENT} is there; apply the earlier file"
            );
        }
        Ok(())
    }

    /// An entry that says anything of roles, even `null`, has considered them.
    fn has_or_declines_role(&self) -> bool {
        self.spec.written.as_ref().is_some_and(|entry| entry.get("role").is_some())
            || self.spec.service_account_role_arn != Setting::Unmentioned
            || self.spec.pod_identity_associations != Setting::Unmentioned
            || self.live.is_some_and(|live| live.role.is_some() || !live.association_arns.is_empty())
    }

    fn is_about_associations(&self) -> bool {
        self.spec.pod_identity_associations != Setting::Unmentioned || self.marker.fields.contains(ASSOCIATIONS)
    }

    /// Whether a service account is to get an association that the add-on does not have there yet.
    fn gets_new_association(&self, details: &Details) -> bool {
        let wanted: Vec<&str> = match (&self.spec.role, &details.roles, &self.spec.pod_identity_associations) {
            (Some(role), Some(roles), _) if role.fields().trust == Trust::PodIdentity => {
                roles.wanted_accounts().collect()
            }
            (_, _, Setting::Set(list)) => list.iter().map(|association| &*association.service_account).collect(),
            _ => Vec::new(),
        };
        let own = details.associations.iter().flatten().filter(|_| details.leaves_namespace.is_none());
        wanted.iter().any(|account| own.clone().all(|association| association.service_account != *account))
    }

    async fn find_foreign_associations(&self, details: &mut Details) -> Result<()> {
        // Only the plan prints a warning, so a round of the apply spares that request.
        let is_needed = (details.lacks_role && !Permit::is_in_force()) || self.gets_new_association(details);
        let Some(target) = details.target.as_ref().filter(|_| is_needed) else { return Ok(()) };
        let name = &self.subject.name;
        let mut listed = match read::all_associations(self.client, &eks_of(&self.subject.cluster)?.name).await {
            // Without the right, it is left to EKS to refuse the write.
            Err(error) if error.is(403) => return Ok(()),
            listed => listed?,
        };
        listed.retain(|one| one.addon.as_ref() != Some(name) && Some(&one.namespace) == details.namespace.as_ref());
        if !listed.is_empty() {
            let release = self.kind.release(self.client, name, &target.version).await?;
            listed.retain(|one| release.service_accounts.iter().any(|account| account.name == one.service_account));
        }
        details.lacks_role &= listed.is_empty();
        details.foreign_associations = listed;
        Ok(())
    }

    fn installed(&self) -> Option<&str> {
        self.live.map(|live| live.version.as_str())
    }

    fn live_configuration(&self) -> &str {
        self.live.map_or("", |live| &live.configuration)
    }

    async fn target(&self, installed: Option<&str>) -> Result<Resolved> {
        self.kind.choose(self.client, self.cluster, self.spec, installed, self.subject.pin.as_deref()).await
    }

    fn namespace_to_leave(&self, catalog: &Catalog) -> Option<String> {
        let (live, declared) = self.live.zip(self.spec.namespace.as_ref())?;
        let current = live.namespace.as_ref().or(catalog.default_namespace.as_ref())?;
        (*current != **declared).then(|| current.clone())
    }

    /// The create that follows the delete must succeed, and must bring back the version that was planned.
    async fn target_after_replacement(&self, catalog: &Catalog, planned: &str) -> Result<Resolved> {
        if !catalog.offers(planned) {
            return Err(catalog.refusal(&self.subject.name, planned, &self.cluster.version));
        }
        // A run that is cut off after the delete has only the manifest to go by.
        let fresh = self.target(None).await?;
        ensure!(
            fresh.version == planned,
            "a new namespace replaces it, and it could come back at {} instead of {planned}; declare the exact `version` that it should have",
            fresh.version
        );
        Ok(fresh)
    }

    /// As far as can be told without the schema.
    fn may_change_configuration(&self) -> Result<bool> {
        let declared = self.spec.configuration_values.as_ref();
        let edit = configuration::edit(self.live_configuration(), declared, &mut Owned::new(self.marker), None)?;
        Ok(edit.is_some_and(|edit| !edit.diff.is_empty() || edit.is_in_doubt))
    }
}
