//! Chooses a declared add-on's version from what its cluster is offered.

use std::sync::Arc;

use anyhow::Result;

use super::{Release, Schema, refusal};
use crate::api::aws::{EksClient, EksCluster};
use crate::kinds::eks_addon::EksAddons;
use crate::kinds::eks_addon::spec::Addon;
use crate::kinds::eks_addon::version::{Catalog, Resolved, Wish};
use crate::manifest::Location;

/// What the catalog says of the way to an add-on's target version.
#[derive(Default)]
pub struct Terms {
    pub catalog: Arc<Catalog>,
    /// The target version's, where there is something to check against it.
    pub release: Option<Arc<Release>>,
    /// The versions on the way, each with its schema, where there is a configuration to carry through them.
    pub step_schemas: Vec<(String, Arc<Schema>)>,
}

/// Where the manifest has a field of an entry, or else the nearest thing above it.
pub(super) fn locate(spec: &Addon, path: &[&str]) -> Location {
    spec.written.as_ref().map(|entry| entry.locate(path).clone()).unwrap_or_default()
}

impl EksAddons {
    /// `installed` is `None` for an add-on that is to be created. An error names the manifest's line.
    pub(in crate::kinds::eks_addon) async fn choose(
        &self,
        client: &EksClient,
        cluster: &EksCluster,
        spec: &Addon,
        installed: Option<&str>,
        pin: Option<&str>,
    ) -> Result<Resolved> {
        let name = spec.name.as_str();
        let minor = cluster.version.as_str();
        let at = || locate(spec, &["version", minor]);
        let wish = Wish::of(spec.version.as_ref(), minor).map_err(|error| error.context(at()))?;
        let catalog = self.catalog_for(client, name, cluster).await?;
        match catalog.resolve(name, minor, wish, installed, pin) {
            Ok(resolved) => Ok(resolved),
            Err(_) if catalog.conditions.is_empty() => {
                let why = self.explain_absence(client, name, Some(minor)).await?;
                Err(refusal(format!("{}: {why}", locate(spec, &["name"]))))
            }
            Err(error) => Err(refusal(format!("{}: {error}", at()))),
        }
    }

    pub(in crate::kinds::eks_addon) async fn step_schemas(
        &self,
        client: &EksClient,
        name: &str,
        steps: &[String],
    ) -> Result<Vec<(String, Arc<Schema>)>> {
        let mut schemas = Vec::new();
        for step in steps {
            let schema = self.release(client, name, step).await?.schema.clone();
            schemas.extend(schema.map(|schema| (step.clone(), schema)));
        }
        Ok(schemas)
    }
}
