//! What the schema cannot check of runner scale sets, offline.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::objects::{self, CONTROLLER_METADATA, SECTIONS, SET_COMPONENT, SET_METADATA};
use super::parts::Part;
use super::registration::Registration;
use super::spec::{Mode, SecretSource, Spec};
use super::{credentials, docker, pod};
use crate::kinds::kubernetes::input::{annotation_faults, label_faults, resource_faults};
use crate::manifest::{Data, Node, Problems};
use crate::model::Cluster;
use crate::text::suggest;

/// The chart's limit, which leaves room for what the controller appends.
const LONGEST_NAME: usize = 45;

pub fn set(spec: &Spec, node: &Node, problems: &mut Problems) {
    single_values(spec, node, problems);
    secrets(spec, node, problems);
    work_volume(spec, node, problems);
    metadata(node, problems);
    for template in ["template", "listenerTemplate"].into_iter().filter_map(|key| node.get(key)) {
        pod_template(template, problems);
    }
    runner_pod(spec, node, problems);
}

fn report<'a>(faults: impl Iterator<Item = (&'a Node, String)>, problems: &mut Problems) {
    faults.for_each(|(node, message)| problems.add(&node.at, message));
}

/// Whether all of a field is there to be checked.
fn is_known(node: &Node, key: &str) -> bool {
    node.get(key).is_none_or(|value| !value.any(&Node::is_unknown))
}

/// A field that is `null` is not sent.
fn given<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    node.get(key).filter(|value| !matches!(value.data, Data::Null(_)))
}

fn single_values(spec: &Spec, node: &Node, problems: &mut Problems) {
    let mut fault = |path: &[&str], message: String| problems.add(node.locate(path), message);
    if spec.name.len() > LONGEST_NAME {
        let length = spec.name.len();
        fault(
            &["name"],
            format!("the name has {length} characters, and a runner set's at most {LONGEST_NAME}; shorten it"),
        );
    }
    if let Some((least, most)) = spec.min_runners.zip(spec.max_runners).filter(|(least, most)| least > most) {
        fault(
            &["minRunners"],
            format!("`minRunners` ({least}) is above `maxRunners` ({most}); lower it, or raise that"),
        );
    }
    if spec.runner_group.as_ref().is_some_and(|group| group.trim().is_empty()) {
        fault(
            &["runnerGroup"],
            "`runnerGroup` is empty here; give its variable a value, or write `default`".to_owned(),
        );
    }
}

fn secrets(spec: &Spec, node: &Node, problems: &mut Problems) {
    let mut fault = |path: &[&str], message: String| problems.add(node.locate(path), message);
    if let SecretSource::Written(given) = &spec.github_config_secret {
        if spec.key_vault.is_some() {
            fault(
                &["githubConfigSecret"],
                "with `keyVault`, `githubConfigSecret` is the name of a secret in the vault".to_owned(),
            );
        } else if is_known(node, "githubConfigSecret")
            && let Some(why) = credentials::declared_fault(given)
        {
            fault(&["githubConfigSecret"], format!("`githubConfigSecret` {why}"));
        }
    }
    let vault_proxy = spec.key_vault.iter().flat_map(|vault| &vault.proxy);
    if vault_proxy.flat_map(credentials::proxy_sources).any(|(_, source)| matches!(source, SecretSource::Written(_))) {
        fault(&["keyVault", "proxy"], "the vault's proxy takes only the name of an existing Secret".to_owned());
    }
}

fn work_volume(spec: &Spec, node: &Node, problems: &mut Problems) {
    let has_volume =
        spec.work_volume_claim().is_some() || pod::named(&spec.runner_template()["spec"]["volumes"], "work").is_some();
    let is_settled = is_known(node, "containerMode") && is_known(node, "template");
    if spec.mode() == Some(Mode::Kubernetes) && is_settled && !has_volume {
        problems.add(
            node.locate(&["containerMode"]),
            "`kubernetes` mode needs `kubernetesModeWorkVolumeClaim`, or a volume named `work`; add one, or use `kubernetes-novolume`",
        );
    }
    let resources = node.at_path(&["containerMode", "kubernetesModeWorkVolumeClaim", "resources"]);
    report(resources.into_iter().flat_map(resource_faults), problems);
}

fn labels_and_annotations(holder: &Node, problems: &mut Problems) {
    report(label_faults(holder.get("labels")).chain(annotation_faults(holder.get("annotations"))), problems);
}

fn reserved_keys(holder: &Node, component: Option<&str>, problems: &mut Problems) {
    for section in SECTIONS {
        let fields = holder.get(section).map(Node::fields).unwrap_or_default();
        for field in fields.iter().filter(|field| objects::is_reserved(section, &field.key, component)) {
            problems.add(&field.at, format!("trueup or the controller sets `{}`; remove it", field.key));
        }
    }
}

fn metadata(node: &Node, problems: &mut Problems) {
    labels_and_annotations(node, problems);
    reserved_keys(node, Some(SET_COMPONENT), problems);
    let passed_on = CONTROLLER_METADATA.map(|(key, _)| key);
    for field in node.get("resourceMeta").map(Node::fields).unwrap_or_default() {
        let key = &*field.key;
        labels_and_annotations(&field.value, problems);
        if key == SET_METADATA {
            reserved_keys(&field.value, Some(SET_COMPONENT), problems);
        } else if let Some(part) = Part::ALL.into_iter().find(|part| part.metadata_key() == Some(key)) {
            reserved_keys(&field.value, part.component(), problems);
        } else if !passed_on.contains(&key) {
            let known = Part::ALL.into_iter().filter_map(Part::metadata_key).chain([SET_METADATA]).chain(passed_on);
            problems.add(&field.at, format!("unknown key `{key}` in `resourceMeta`; {}", suggest(key, known)));
        }
    }
}

fn pod_template(template: &Node, problems: &mut Problems) {
    if let Some(holder) = template.get("metadata") {
        labels_and_annotations(holder, problems);
    }
    let Some(pod) = template.get("spec") else { return };
    report(label_faults(pod.get("nodeSelector")), problems);
    let containers = || list(pod, "initContainers").iter().chain(list(pod, "containers"));
    unique(containers(), "name", problems);
    unique(list(pod, "volumes").iter(), "name", problems);
    for container in containers() {
        unique(list(container, "env").iter(), "name", problems);
        unique(list(container, "volumeMounts").iter(), "mountPath", problems);
        report(container.get("resources").into_iter().flat_map(resource_faults), problems);
    }
}

fn list<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    node.get(key).map(Node::items).unwrap_or_default()
}

fn unique<'a>(items: impl Iterator<Item = &'a Node>, key: &str, problems: &mut Problems) {
    let mut seen = BTreeSet::new();
    for value in items.filter_map(|item| item.get(key)) {
        if let Some(text) = value.text().filter(|text| !seen.insert(*text)) {
            problems.add(&value.at, format!("`{text}` is given twice; rename or remove one"));
        }
    }
}

fn runner_pod(spec: &Spec, node: &Node, problems: &mut Problems) {
    let Some(pod) = node.at_path(&["template", "spec"]) else { return };
    let name = |container: &Node| container.get("name").and_then(Node::text).map(str::to_owned);
    let containers = list(pod, "containers");
    for container in containers.iter().chain(list(pod, "initContainers")) {
        let name = name(container).unwrap_or_default();
        if spec.mode() == Some(Mode::Dind) && docker::CONTAINERS.contains(&name.as_str()) {
            problems.add(
                &container.at,
                format!("`dind` mode adds the container `{name}` itself; remove it, or remove `containerMode` and write the whole pod"),
            );
        } else if given(container, "image").is_none() {
            problems.add(&container.at, format!("the container `{name}` lacks `image`; add `image: …`"));
        }
    }
    let lacks_runner = containers.iter().all(|container| name(container).is_some_and(|name| name != pod::RUNNER));
    if let Some(list) = given(pod, "containers").filter(|list| lacks_runner && !list.is_unknown()) {
        problems.add(&list.at, "the controller needs a container named `runner`; rename or add one");
    }
}

pub fn fleet(declared: &[(&Cluster, &Spec, &Node)], problems: &mut Problems) {
    let mut first_on = HashMap::new();
    let mut reported = HashSet::new();
    for (cluster, spec, node) in declared {
        if node.get("runnerGroup").is_some_and(Node::is_unknown) {
            continue;
        }
        // One message for each registration, however many clusters share it.
        let registration = Registration::declared(spec);
        let first = *first_on.entry(registration.clone()).or_insert(&cluster.name);
        if *first != cluster.name && reported.insert(registration) {
            problems.add(
                node.locate(&["name"]),
                format!(
                    "runner set {} has the same URL, group and name on clusters {first} and {}, which GitHub takes for one set; give each cluster its own, as with `runnerGroup: \"${{cluster.name}}\"`",
                    spec.name, cluster.name
                ),
            );
        }
    }
}
