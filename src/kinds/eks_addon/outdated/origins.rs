//! Follows a value back through `${var.…}` to where it is written out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};

use crate::manifest::source::Source;
use crate::manifest::{Location, Node, Problems, yaml};
use crate::model::Cluster;

/// The files of a manifest that has loaded, as they are written.
pub struct Origins {
    documents: Vec<Node>,
    /// The scalars that have a `${…}`.
    templates: BTreeMap<Location, String>,
    /// The names that `--var` sets.
    overridden: BTreeSet<String>,
}

impl Origins {
    pub fn new(sources: &[Source], overridden: BTreeSet<String>) -> Self {
        let mut reader = yaml::Reader::default();
        let read = |source: &Source| reader.documents(&source.name, &source.text, &mut Problems::default());
        let documents: Vec<_> = sources.iter().filter_map(read).flatten().collect();
        let mut templates = BTreeMap::new();
        documents.iter().for_each(|document| collect_templates(document, &mut templates));
        Self { documents, templates, overridden }
    }

    /// The places that hold the value of the scalar at `at`, or why there is none to rewrite. Several files may
    /// define one variable.
    pub fn of(&self, at: &Location, cluster: &Cluster) -> Result<Vec<Location>> {
        let Some(template) = self.templates.get(at) else { return Ok(vec![at.clone()]) };
        let name = template.strip_prefix("${var.").and_then(|rest| rest.strip_suffix('}'));
        let name =
            name.filter(|name| !name.contains('}')).context("it is not written out whole, here or in a variable")?;
        if self.overridden.contains(name) && !cluster.vars.contains_key(name) {
            bail!("--var sets `{name}`");
        }
        let definitions = self.definitions(name, cluster);
        if definitions.is_empty() {
            bail!("no `vars` define `{name}`");
        }
        let places: Result<Vec<_>> = definitions.iter().map(|value| self.of(&value.at, cluster)).collect();
        Ok(places?.concat())
    }

    fn definitions(&self, name: &str, cluster: &Cluster) -> Vec<&Node> {
        let Some(own) = cluster.vars.get(name) else {
            return self.documents.iter().filter_map(|document| document.at_path(&["vars", name])).collect();
        };
        let entries = |key| self.documents.iter().filter_map(move |document| document.get(key)).flat_map(Node::items);
        let is_named = |entry: &&Node| entry.get("name").and_then(Node::text) == Some(&cluster.name);
        if let Some(value) = entries("clusters").find(is_named).and_then(|entry| entry.at_path(&["vars", name])) {
            return vec![value];
        }
        // A cluster does not know which entry found it, so the entries that agree move together.
        let key = if cluster.discovered { "discover" } else { "clusters" };
        entries(key)
            .filter_map(|entry| entry.at_path(&["vars", name]))
            .filter(|value| value.text() == Some(own))
            .collect()
    }
}

fn collect_templates(node: &Node, templates: &mut BTreeMap<Location, String>) {
    if let Some(text) = node.text().filter(|text| text.contains("${")) {
        templates.insert(node.at.clone(), text.to_owned());
    }
    for inner in node.items().iter().chain(node.fields().iter().map(|field| &field.value)) {
        collect_templates(inner, templates);
    }
}
