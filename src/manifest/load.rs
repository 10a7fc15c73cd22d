//! Joins the documents of a manifest and checks all that can be checked offline.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::conform::{Conformer, Extent, typed};
use super::entries::Section;
use super::format::SectionFormat;
use super::inventory::{ClusterEntry, DiscoverEntry};
use super::node::{Data, Location, Node, Style};
use super::placements::{Placement, check_expressions};
use super::problems::Problems;
use super::source::Source;
use super::vars::{self, Place, Vars};
use super::{Discovery, Manifest, hints, safeguards, schema, yaml};
use crate::model::access::{AwsAccess, account_of};
use crate::model::cluster::{KubeSource, PROVIDER_LABEL, SET_LABEL};
use crate::model::names::StackName;
use crate::model::sets::{ClusterSet, GLOBAL, Sets};
use crate::model::{Cluster, Warning};
use crate::text::suggest;

/// A manifest as far as it could be read, for the kinds' own checks to add to its problems.
pub struct Loaded {
    pub manifest: Manifest,
    pub defined: Defined,
    pub problems: Problems,
}

/// Names as written, so that an entry with a fault of its own does not look undefined as well.
#[derive(Default)]
pub struct Defined {
    pub clusters: BTreeSet<String>,
    pub placements: BTreeSet<String>,
}

/// `overrides` are the `--var` options. It fails only when a file is not YAML.
pub fn load(
    sources: &[Source],
    overrides: &BTreeMap<String, String>,
    kinds: &[SectionFormat],
) -> Result<Loaded, Problems> {
    let mut problems = Problems::default();
    let mut reader = yaml::Reader::default();
    let parsed: Vec<_> =
        sources.iter().map(|source| reader.documents(&source.name, &source.text, &mut problems)).collect();
    // Without the whole text, other checks would report names that the unread part defines.
    let Some(documents) = parsed.into_iter().collect::<Option<Vec<_>>>() else { return Err(problems) };
    let start = Location {
        file: sources.first().map(|source| source.name.clone()).unwrap_or_default().into(),
        line: 1,
        column: 1,
    };
    let mut loader = Loader { documents: documents.concat(), vars: Vars::default(), problems };

    loader.check_top_level(kinds);
    loader.read_vars(overrides);
    let stack = loader.stack(&start);
    let clusters = loader.clusters();
    let discover = loader.discover();
    let sets = loader.sets();
    let placements = loader.placements(&sets);
    let sections: BTreeMap<_, _> =
        kinds.iter().filter_map(|kind| Some((kind.key, loader.entries(kind, &placements)?))).collect();

    let safeguards: BTreeMap<_, _> = safeguards::FORMATS
        .iter()
        .filter_map(|format| Some((format.key, loader.entries(format, &placements)?)))
        .collect();
    let of_sets = sets.declared.iter().flat_map(|set| &set.label_selector).flat_map(|selector| selector.keys());
    let selecting_keys = of_sets
        .chain(sections.values().chain(safeguards.values()).flat_map(Section::selector_keys))
        .chain(discover.iter().flat_map(|discovery| discovery.entry.match_tags.iter().flat_map(BTreeMap::keys)))
        .cloned()
        .chain(placements.iter().flat_map(Placement::selecting_keys))
        .collect();
    let warnings = undefined_sets(&clusters, &sets).into_iter().map(Warning::of_run).collect();
    let defined = Defined { clusters: loader.names("clusters"), placements: loader.names("placements") };
    let Loader { vars, problems, .. } = loader;
    let manifest = Manifest {
        stack,
        vars,
        clusters,
        discover,
        sets,
        placements,
        sections,
        safeguards,
        rehearsal_url: None,
        selecting_keys,
        warnings,
    };
    Ok(Loaded { manifest, defined, problems })
}

struct Loader {
    documents: Vec<Node>,
    vars: Vars,
    problems: Problems,
}

impl Loader {
    fn check_top_level(&mut self, kinds: &[SectionFormat]) {
        let known = schema::top_level_keys(kinds);
        for document in &self.documents {
            if !matches!(document.data, Data::Map(_)) {
                self.problems.add(&document.at, "a manifest is a map, such as `stack: platform`");
            }
            for field in document.fields() {
                if !field.key.starts_with("x-") && !field.is_one_of(&known) {
                    let advice = hints::at_top_level(&field.key, kinds)
                        .map_or_else(|| suggest(&field.key, known.iter().copied()), str::to_owned);
                    self.problems.add(&field.at, format!("unknown key `{}`; {advice}", field.key));
                }
            }
        }
    }

    fn all(&self, key: &str) -> Vec<Node> {
        self.documents.iter().filter_map(|document| document.get(key)).cloned().collect()
    }

    /// The joined items under `key`, or `None` when no document has it.
    fn list(&mut self, key: &str) -> Option<Vec<Node>> {
        let lists = self.all(key);
        for list in &lists {
            match list.data {
                Data::List(_) => {}
                Data::Null(_) => self.problems.add(
                    &list.at,
                    format!("`{key}` has no value; write `{key}: []` if you mean none, or remove the key"),
                ),
                _ => self.problems.add(&list.at, format!("`{key}` must be a list; start each entry with `- `")),
            }
        }
        (!lists.is_empty()).then(|| lists.iter().flat_map(Node::items).cloned().collect())
    }

    fn names(&self, key: &str) -> BTreeSet<String> {
        let name = |item: &Node| {
            let name = self.vars.substitute(item.get("name")?, Place::Beside(item), &mut Problems::default());
            name.text().map(str::to_owned)
        };
        self.all(key).iter().flat_map(Node::items).filter_map(name).collect()
    }

    fn read_vars(&mut self, overrides: &BTreeMap<String, String>) {
        let conformer = Conformer::new(schemars::schema_for!(Option<BTreeMap<String, String>>));
        let mut first_seen: HashMap<String, Location> = HashMap::new();
        for vars in self.all("vars").into_iter().filter(|vars| !vars.is_blank()) {
            for field in conformer.conform(&vars, "vars", Extent::Whole, &mut self.problems).fields() {
                let (name, value) = (field.key.to_string(), field.value.text().unwrap_or_default());
                let first = first_seen.entry(name.clone()).or_insert_with(|| field.at.clone());
                if self.vars.top_level.insert(name, value.to_owned()).is_some_and(|earlier| earlier != value) {
                    self.problems.add(
                        &field.at,
                        format!("the variable `{}` has another value at {first}; keep one of them", field.key),
                    );
                }
            }
        }
        for list in [self.all("clusters"), self.all("discover")].concat() {
            let own = list.items().iter().filter_map(|entry| entry.get("vars")).flat_map(Node::fields);
            self.vars.per_cluster.extend(own.map(|field| field.key.to_string()));
        }
        let entries = [self.all("clusters"), self.all("discover")].concat();
        let holders = self.documents.iter().chain(entries.iter().flat_map(Node::items));
        for field in holders.filter_map(|holder| holder.get("vars")).flat_map(Node::fields) {
            if let Data::Scalar(text, Style::Text) = &field.value.data {
                self.vars.quoted.insert((field.key.to_string(), text.to_string()));
            }
        }
        for (name, value) in overrides {
            let reference = format!("${{var.{name}}}");
            let uses_it = |node: &Node| node.text().is_some_and(|text| text.contains(&reference));
            if !self.vars.top_level.contains_key(name) && !self.documents.iter().any(|document| document.any(&uses_it))
            {
                let at = Location::named("--var");
                let advice = suggest(name, self.vars.top_level.keys().map(String::as_str));
                self.problems.add(&at, format!("the manifest has no variable `{name}`; {advice}"));
            }
            // A shell takes quotes away, so the value is text if the one that it replaces is.
            let replaced = self.vars.top_level.insert(name.clone(), vars::escape(value));
            if replaced.is_some_and(|replaced| self.vars.quoted.contains(&(name.clone(), replaced))) {
                self.vars.quoted.insert((name.clone(), vars::escape(value)));
            }
        }
    }

    fn stack(&mut self, start: &Location) -> String {
        let written = self.all("stack");
        if written.is_empty() {
            self.problems.add(start, "the manifest lacks `stack`; add the owner's name, such as `stack: platform`");
        }
        let names: Vec<(StackName, Node)> = self.parse("stack", &written);
        let Some((first, first_node)) = names.first() else { return "stack".to_owned() };
        for (name, node) in names.iter().filter(|(name, _)| name != first) {
            self.problems.add(
                &node.at,
                format!("`stack` is {name} here and {first} at {}; one run has one stack", first_node.at),
            );
        }
        first.to_string()
    }

    /// Each item that can be typed, with its conformed tree.
    fn parse<T: DeserializeOwned + JsonSchema>(&mut self, key: &str, items: &[Node]) -> Vec<(T, Node)> {
        if items.is_empty() {
            return Vec::new();
        }
        let conformer = Conformer::new(schemars::schema_for!(T));
        let mut parse_one = |item: &Node| {
            let substituted = match item.data {
                Data::Map(_) => item.with_fields(item.fields().iter().map(|field| match (key, &*field.key) {
                    // A variable is expanded where it is used, and so is a discovered cluster's context.
                    (_, "vars") => field.clone(),
                    ("discover", "kube") => {
                        field.with(self.vars.substitute(&field.value, Place::AnyCluster, &mut self.problems))
                    }
                    _ => field.with(self.vars.substitute(&field.value, Place::Beside(item), &mut self.problems)),
                })),
                _ => self.vars.substitute(item, Place::TopLevel, &mut self.problems),
            };
            let node = conformer.conform(&substituted, key, Extent::Whole, &mut self.problems);
            Some((typed(&node, &mut self.problems)?, node))
        };
        items.iter().filter_map(&mut parse_one).collect()
    }

    fn section<T: DeserializeOwned + JsonSchema>(&mut self, key: &str) -> Vec<(T, Node)> {
        let items = self.list(key).unwrap_or_default();
        let parsed = self.parse(key, &items);
        check_unique_names(key, parsed.iter().map(|(_, node)| node), &mut self.problems);
        parsed
    }

    /// `None` when no document has the kind's key. Its companions are checked even then.
    fn entries(&mut self, kind: &SectionFormat, placements: &[Placement]) -> Option<Section> {
        let companions = kind.companion.and_then(|companion| self.list(companion.key));
        let entries = self.list(kind.key);
        if entries.is_none() && companions.is_none() {
            return None;
        }
        let written = entries.as_deref().unwrap_or_default();
        let section =
            Section::new(kind, written, &companions.unwrap_or_default(), placements, &self.vars, &mut self.problems);
        entries.map(|_| section)
    }

    fn clusters(&mut self) -> Vec<Cluster> {
        let mut first_seen: HashMap<String, String> = HashMap::new();
        let mut clusters = Vec::new();
        for (entry, node) in self.section::<ClusterEntry>("clusters") {
            let has_cloud = node.get("eks").or(node.get("aks")).is_some();
            if entry.eks.is_some() && entry.aks.is_some() {
                self.problems.add(&node.at, "a cluster is in one cloud; keep `eks` or `aks`");
            } else if !has_cloud && node.get("kube").is_none() {
                self.problems.add(
                    &node.at,
                    "say where the cluster is with `eks`, `aks` or `kube`, such as `eks: {region: us-east-1}`",
                );
            }
            if let Some(eks) = &entry.eks {
                check_access(&eks.access, node.locate(&["eks"]), &mut self.problems);
            }
            if entry.labels.as_ref().is_some_and(|labels| labels.contains_key(PROVIDER_LABEL)) {
                self.problems.add(node.locate(&["labels", PROVIDER_LABEL]), "trueup sets this label itself; remove it");
            }
            check_kube(&node, has_cloud, &mut self.problems);
            let cluster = Cluster::from(entry);
            let context = cluster
                .kube
                .as_ref()
                .filter(|kube| kube.source != KubeSource::Cloud)
                .map(|kube| format!("{:?}", kube.source));
            for identity in [Some(cluster.identity()), context].into_iter().flatten() {
                let first = first_seen.entry(identity).or_insert_with(|| cluster.name.clone());
                if *first != cluster.name {
                    self.problems.add(
                        &node.at,
                        format!("{} and {first} lead to the same cluster; declare it once", cluster.name),
                    );
                }
            }
            clusters.push(cluster);
        }
        clusters
    }

    fn discover(&mut self) -> Vec<Discovery> {
        let written: HashMap<_, _> = self
            .all("discover")
            .iter()
            .flat_map(Node::items)
            .map(|item| ((item.at.file.clone(), item.at.line, item.at.column), item.clone()))
            .collect();
        let mut discoveries = Vec::new();
        for (entry, node) in self.section::<DiscoverEntry>("discover") {
            if node.get("eks").is_some() == node.get("aks").is_some() {
                self.problems.add(
                    &node.at,
                    "a `discover` entry takes one of `eks: {regions: […]}` and `aks: {subscriptions: […]}`",
                );
            }
            if entry.aks.is_some() && entry.access != AwsAccess::default() {
                self.problems.add(&node.at, "AWS credential fields belong with `eks`; remove them here");
            }
            check_access(&entry.aws_access(), &node.at, &mut self.problems);
            // Discovery finds its clusters in a cloud.
            let has_cloud = true;
            check_kube(&node, has_cloud, &mut self.problems);
            let context = |entry: &Node| entry.get("kube")?.get("context").cloned();
            if let Some(fixed) = context(&node).filter(|context| context.text().is_some()) {
                self.problems.add(&fixed.at, "every cluster found would use this one context; put `${cluster.cloudName}` in it, or write `kube: cloud`");
            }
            let context = written.get(&(node.at.file.clone(), node.at.line, node.at.column)).and_then(context);
            discoveries.push(Discovery { entry, context, at: node.at });
        }
        discoveries
    }

    fn sets(&mut self) -> Sets {
        let mut sets = Sets::default();
        for (set, node) in self.section::<ClusterSet>("clusterSets") {
            if *set.name == GLOBAL {
                self.problems.add(&node.at, "the set `global` is built in; remove this entry or rename it");
            }
            check_expressions(&node, &mut self.problems);
            sets.declared.push(set);
        }
        let Some(bindings) = self.list("bindings") else {
            sets.bound.push(GLOBAL.to_owned());
            return sets;
        };
        for (name, node) in self.parse::<String>("bindings", &bindings) {
            self.check_set_name(&name, &node.at, &sets);
            sets.bound.push(name);
        }
        sets
    }

    fn check_set_name(&mut self, name: &str, at: &Location, sets: &Sets) -> bool {
        let is_known = sets.names().any(|known| known == name);
        if !is_known {
            self.problems.add(at, format!("unknown cluster set `{name}`; {}", suggest(name, sets.names())));
        }
        is_known
    }

    fn placements(&mut self, sets: &Sets) -> Vec<Placement> {
        let mut placements = Vec::new();
        for (placement, node) in self.section::<Placement>("placements") {
            placement.check(&node, &mut self.problems);
            check_expressions(&node, &mut self.problems);
            let at = node.locate(&["clusterSets"]);
            let known: Vec<_> =
                placement.cluster_sets.iter().filter(|name| self.check_set_name(name, at, sets)).collect();
            if !known.is_empty() && !known.iter().any(|name| sets.bound.contains(name)) {
                self.problems.add(
                    at,
                    format!(
                        "none of these sets is bound, so nothing could be chosen; add `{}` to `bindings`",
                        known[0]
                    ),
                );
            }
            if placement.default
                && let Some(first) = placements.iter().find(|other: &&Placement| other.default)
            {
                let message = format!("placement {} is the default already; keep `default` on one", first.name);
                self.problems.add(node.locate(&["default"]), message);
            }
            placements.push(placement);
        }
        placements
    }
}

pub(super) fn check_unique_names<'a>(key: &str, entries: impl Iterator<Item = &'a Node>, problems: &mut Problems) {
    let mut first_seen = HashMap::new();
    for name in entries.filter_map(|entry| entry.get("name")) {
        if let Some((text, first)) = name.text().and_then(|text| Some((text, first_seen.insert(text, &name.at)?))) {
            problems.add(&name.at, format!("`{key}` has `{text}` twice, first at {first}; rename one of them"));
        }
    }
}

fn check_access(access: &AwsAccess, at: &Location, problems: &mut Problems) {
    let roles = || access.role_arn.iter().chain(&access.plan_role_arn);
    if let Some(role) = roles().find(|role| access.account().is_some() && account_of(role) != access.account()) {
        problems.add(
            at,
            format!("the role {role} is not in account {}; correct one of them", access.account().unwrap_or_default()),
        );
    }
    if access.external_id.is_some() && roles().next().is_none() {
        problems.add(at, "`externalId` is sent when a role is assumed; add `roleArn`, or remove it");
    }
}

fn check_kube(entry: &Node, has_cloud: bool, problems: &mut Problems) {
    let Some(kube) = entry.get("kube").filter(|kube| !matches!(kube.data, Data::Unknown | Data::Null(_))) else {
        return;
    };
    let from_cloud = kube.text().is_some() || kube.get("cloud").and_then(Node::text) == Some("true");
    let has_context = kube.get("context").is_some_and(|context| !matches!(context.data, Data::Null(_)));
    if from_cloud && (has_context || kube.get("kubeconfig").is_some()) {
        problems.add(&kube.at, "`cloud: true` uses no kubeconfig; remove it, or remove `context` and `kubeconfig`");
    } else if from_cloud && !has_cloud {
        problems.add(
            &kube.at,
            "`kube: cloud` needs the cluster's `eks` or `aks`; add one, or write `kube: {context: NAME}`",
        );
    } else if !from_cloud && !has_context {
        problems.add(
            &kube.at,
            "`kube` lacks `context`; name one, since the shell's current context is never used, or add `cloud: true`",
        );
    }
}

fn undefined_sets(clusters: &[Cluster], sets: &Sets) -> Vec<String> {
    let undefined: BTreeSet<_> = clusters
        .iter()
        .filter_map(|cluster| cluster.labels.get(SET_LABEL))
        .filter(|set| !sets.names().any(|known| known == *set))
        .collect();
    undefined
        .into_iter()
        .map(|set| {
            format!("a cluster has `set: {set}`, which `clusterSets` does not define; {}", suggest(set, sets.names()))
        })
        .collect()
}
