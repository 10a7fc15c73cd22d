//! The `version` that the manifest gives each add-on on each cluster.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::kind::Kind;
use crate::kinds::eks_addon::EksAddons;
use crate::kinds::eks_addon::version::{Catalog, Wish, compare};
use crate::manifest::{Data, Field, Manifest, Node, Problems};
use crate::model::{Choices, Cluster};

/// By cluster, then by add-on.
#[derive(Default)]
pub struct Pins {
    declared: HashMap<String, BTreeMap<String, Pin>>,
    /// The add-ons whose entries are paused.
    paused: HashMap<String, Vec<String>>,
}

/// A `version` with its variables replaced: one for all minors, or a map by minor.
pub(super) struct Pin(Node);

impl Pins {
    pub fn declared(manifest: &Manifest, clusters: &[Arc<Cluster>], choices: &Choices) -> Result<Self, Problems> {
        let Some(section) = manifest.sections.get(EksAddons::KEY) else { return Ok(Self::default()) };
        let mut pins = Self::default();
        let mut problems = Problems::default();
        for cluster in clusters {
            let reaching = section.reaching(cluster, choices);
            let entries = section.merged(&reaching, cluster, &manifest.vars, &mut problems);
            let pinned = entries.iter().filter_map(|entry| {
                let version = entry.node.get("version").filter(|version| !matches!(version.data, Data::Null(_)))?;
                Some((entry.node.get("name")?.text()?.to_owned(), Pin(version.clone())))
            });
            pins.declared.insert(cluster.name.clone(), pinned.collect());
            let pauses = section.pauses(&reaching, cluster, &manifest.vars);
            pins.paused.insert(cluster.name.clone(), pauses.into_iter().filter_map(|pause| pause.name).collect());
        }
        problems.into_result().map(|()| pins)
    }

    pub(super) fn on(&self, cluster: &Cluster) -> impl Iterator<Item = (&str, &Pin)> {
        self.declared.get(&cluster.name).into_iter().flatten().map(|(addon, pin)| (addon.as_str(), pin))
    }

    pub(super) fn is_paused(&self, cluster: &Cluster, addon: &str) -> bool {
        self.paused.get(&cluster.name).is_some_and(|addons| addons.iter().any(|paused| paused == addon))
    }
}

impl Pin {
    pub fn is_by_minor(&self) -> bool {
        self.0.text().is_none()
    }

    /// The scalar that counts on a minor.
    pub fn for_minor(&self, minor: &str) -> Option<&Node> {
        if self.is_by_minor() { self.0.get(minor) } else { Some(&self.0) }
    }

    /// For a map that lacks `minor`, the field of the latest minor before it.
    pub fn key_before_missing(&self, minor: &str) -> Option<&Field> {
        let earlier = self.0.fields().iter().filter(|field| compare(&field.key, minor).is_lt());
        earlier.max_by(|a, b| compare(&a.key, &b.key)).filter(|_| self.0.get(minor).is_none())
    }

    /// The scalars that count on any minor.
    pub fn scalars(&self) -> Vec<&Node> {
        if self.is_by_minor() { self.0.fields().iter().map(|field| &field.value).collect() } else { vec![&self.0] }
    }

    /// What to change so that a plan does not fail once the cluster runs `minor`, whose catalog this is.
    pub fn advice_for(&self, minor: &str, catalog: &Catalog) -> Option<String> {
        let example = catalog.default.as_ref().or(catalog.versions.last())?;
        let Some(scalar) = self.for_minor(minor) else {
            return Some(format!("add \"{minor}\": {example} to the `version` at {}", self.0.at));
        };
        let text = scalar.text()?;
        let wish = Wish::parse(text);
        (matches!(wish, Wish::Exact(_) | Wish::Prefix(_)) && !catalog.can_meet(wish))
            .then(|| format!("change {text} at {}, which {minor} cannot run; its default is {example}", scalar.at))
    }
}
