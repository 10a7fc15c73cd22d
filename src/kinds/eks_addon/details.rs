//! Reads what planning one add-on takes. What comes from the catalog is shared by all clusters of a region.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::catalog::{Schema, Terms};
use super::configuration;
use super::fields::{ASSOCIATIONS, Owned};
use super::live::Live;
use super::role::Roles;
use super::spec::{Addon, Association, Setting};
use super::version::{Catalog, Resolved};
use super::{EksAddons, eks_of, read};
use crate::api::aws::{EksClient, EksCluster};
use crate::kind::{Session, Subject};
use crate::model::Marker;

#[derive(Default)]
pub struct Details {
    pub cluster_arn: String,
    /// The cluster's Kubernetes minor.
    pub minor: String,
    /// For a declared add-on.
    pub target: Option<Resolved>,
    /// The versions to pass through on the way to it.
    pub steps: Vec<String>,
    /// The target version's, where there is a configuration to check.
    pub schema: Option<Arc<Schema>>,
    pub terms: Terms,
    /// Read only where they matter, since each costs a request.
    pub associations: Option<BTreeSet<Association>>,
    /// The namespace that the add-on is installed in, when another one is declared.
    pub leaves_namespace: Option<String>,
    /// For an add-on that has, or is to get, IAM roles of the stack's.
    pub roles: Option<Box<Roles>>,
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
        let mut details =
            Details { cluster_arn: cluster.arn.clone(), minor: cluster.version.clone(), ..Details::default() };
        let mut needs_associations = subject.in_full;

        if let Some(spec) = &subject.spec {
            session.environment.require(spec.unset_variables())?;
            let unmarked = Marker::default();
            let marker = live.map(|live| live.claims.sole()).transpose()?.flatten().unwrap_or(&unmarked);
            let inquiry = Inquiry { kind: self, client: &client, cluster: &cluster, subject, spec, live, marker };
            inquiry.resolve(&mut details).await?;
            needs_associations |= details.leaves_namespace.is_some()
                || spec.pod_identity_associations != Setting::Unmentioned
                || marker.fields.contains(ASSOCIATIONS);
        }
        details.roles = self.read_roles(session, subject, found, &details).await?;
        needs_associations |= details.roles.is_some();
        if needs_associations && let Some(live) = live {
            details.associations = Some(read::associations(&client, &eks.name, live).await?);
        }
        Ok(details)
    }
}

/// The questions that one declared add-on has for EKS's catalog.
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
        details.terms.catalog = catalog;
        details.target = Some(target);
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
