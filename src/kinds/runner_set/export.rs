//! The entry that declares a live set.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::RunnerSets;
use super::objects::{self, CONTROLLER_METADATA, REVISION_ANNOTATION, SECTIONS, SET_COMPONENT, SET_METADATA};
use super::observe::{Details, Site};
use super::parts::{self, Part};
use crate::api::kube::Object;
use crate::kind::Draft;
use crate::model::export::Entry;
use crate::model::{Warning, shown};

/// Each key of an entry, with the field of the set's spec that it is read from.
const FIELDS: [(&str, &str); 13] = [
    ("githubConfigUrl", "githubConfigUrl"),
    ("githubConfigSecret", "githubConfigSecret"),
    ("runnerGroup", "runnerGroup"),
    ("minRunners", "minRunners"),
    ("maxRunners", "maxRunners"),
    ("proxy", "proxy"),
    ("githubServerTLS", "githubServerTLS"),
    ("scaleSetLabels", "runnerScaleSetLabels"),
    ("keyVault", "vaultConfig"),
    ("template", "template"),
    ("listenerTemplate", "listenerTemplate"),
    ("listenerMetrics", "listenerMetrics"),
    ("listenerConfig", "listenerConfig"),
];
/// What installers write on an object to find it again. It is no setting of the set.
const BOOKKEEPING: [&str; 5] = [
    "meta.helm.sh/",
    "kubectl.kubernetes.io/",
    "argocd.argoproj.io/",
    "helm.toolkit.fluxcd.io/",
    "kustomize.toolkit.fluxcd.io/",
];

pub fn entry(item: &Draft<RunnerSets>, warnings: &mut Vec<Warning>) -> Option<Entry> {
    if !item.in_scope {
        return None;
    }
    let live = item.live.as_deref()?;
    let main = live.main();
    let site = item.details.as_ref().and_then(Details::current)?;
    let set = site.set().filter(|set| !set.is_terminating())?;
    let mut left_out = Vec::new();
    let entry = if let Some(owner) = main.claims.others.keys().next() {
        left_out.push(format!("left out, since stack {owner} owns it"));
        None
    } else if let Some(name) =
        set["spec"]["runnerScaleSetName"].as_str().filter(|name| !name.is_empty() && *name != set.id.name)
    {
        left_out.push(format!("left out, since GitHub knows it by another name, {name}"));
        None
    } else {
        Some(declare(site, set, &mut left_out))
    };
    for other in &live.all()[1..] {
        let namespace = &other.namespace;
        left_out.push(format!(
            "the set in namespace {namespace} is left out, since a stack has one of a name on a cluster"
        ));
    }
    warnings.extend(left_out.into_iter().map(|what| Warning::new(&item.subject.address(), what)));
    Some(entry?.with("onRemove", main.claims.readable().next().map(|marker| marker.on_remove)))
}

/// The key of an entry that gives this field of the set's spec.
pub fn key_of(field: &str) -> Option<&'static str> {
    FIELDS.iter().find(|(_, own)| *own == field).map(|(key, _)| *key)
}

/// The values of the entry that gives the set as it is, by their keys. Nothing in them is hidden.
pub fn values(site: &Site, set: &Object) -> Value {
    take_apart(site, set).0.into_iter().collect()
}

/// The entry's values in order, and the fields of the spec for which an entry has no key. The pod is written out
/// in full, since `containerMode` is not recorded on a set.
fn take_apart(site: &Site, set: &Object) -> (Vec<(&'static str, Value)>, Map<String, Value>) {
    let mut spec = declared_spec(site, set);
    let mut values: Vec<_> = FIELDS.map(|(key, field)| (key, spec.remove(field).unwrap_or_default())).into();

    let mut by_object = own_metadata(site, set);
    for section in SECTIONS {
        values.push((section, take_common(&mut by_object, section)));
    }
    by_object.extend(CONTROLLER_METADATA.into_iter().filter_map(|(key, field)| Some((key, spec.remove(field)?))));
    let resource_meta: Value = by_object.into_iter().map(|(key, metadata)| (key, without_empty(metadata))).collect();
    values.push(("resourceMeta", without_empty(resource_meta)));
    (values, spec)
}

pub fn declare(site: &Site, set: &Object, left_out: &mut Vec<String>) -> Entry {
    let (values, spec) = take_apart(site, set);

    let mut entry = Entry::default().with("name", &set.id.name).with("namespace", &set.id.namespace);
    for (key, value) in values {
        if shown::field(&[key], &value) == value {
            entry = entry.with(key, value);
        } else {
            left_out.push(format!("`{key}` is left out, since it holds what looks like a credential"));
        }
    }
    left_out.extend(spec.keys().map(|field| format!("`spec.{field}` is left out, since an entry has no key for it")));

    let is_only_named = |id: &_| *id != site.id(Part::NoPermissionAccount) && site.objects.contains_key(id);
    let named: Vec<_> = parts::used_by(set).into_iter().filter(is_only_named).map(|id| id.short()).collect();
    if !named.is_empty() {
        left_out.push(format!("the entry uses these as they are, and would not make them again: {}", named.join(", ")));
    }
    entry
}

/// The set's spec without what trueup or the controller adds to any entry.
fn declared_spec(site: &Site, set: &Object) -> Map<String, Value> {
    let mut spec = objects::spec_without_credential_revision(set);
    if let Some(annotations) = spec.pointer_mut("/template/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.remove(REVISION_ANNOTATION);
    }
    if let Some(pod) = spec.pointer_mut("/template/spec").and_then(Value::as_object_mut) {
        pod.retain(|key, value| key != "serviceAccountName" || *value != *site.id(Part::NoPermissionAccount).name);
    }
    let mut fields = spec.as_object().cloned().unwrap_or_default();
    fields.remove("runnerScaleSetName");
    fields
}

/// The user's labels and annotations on each object that the entry will write, by its key under `resourceMeta`.
fn own_metadata(site: &Site, set: &Object) -> BTreeMap<&'static str, Value> {
    let of = |object: &Object, component: Option<&str>| -> Value {
        let section = |section: &'static str| {
            let mut pairs = object["metadata"][section].as_object().cloned().unwrap_or_default();
            pairs.retain(|key, _| {
                !objects::is_reserved(section, key, component) && !BOOKKEEPING.iter().any(|tool| key.starts_with(tool))
            });
            (section, Value::Object(pairs))
        };
        SECTIONS.map(section).into_iter().collect()
    };
    let mut by_object = BTreeMap::from([(SET_METADATA, of(set, Some(SET_COMPONENT)))]);
    let used = parts::used_by(set);
    for part in [Part::ManagerRole, Part::ManagerBinding, Part::NoPermissionAccount] {
        let is_written = part != Part::NoPermissionAccount || used.contains(&site.id(part));
        if is_written && let Some((key, object)) = part.metadata_key().zip(site.part(part)) {
            by_object.insert(key, of(object, part.component()));
        }
    }
    by_object
}

/// Moves out the labels, or the annotations, that every object has.
fn take_common(by_object: &mut BTreeMap<&str, Value>, section: &str) -> Value {
    let mut common = by_object[SET_METADATA][section].as_object().cloned().unwrap_or_default();
    common.retain(|key, value| by_object.values().all(|metadata| metadata[section][key] == *value));
    for pairs in by_object.values_mut().filter_map(|metadata| metadata[section].as_object_mut()) {
        pairs.retain(|key, _| !common.contains_key(key));
    }
    Value::Object(common)
}

fn without_empty(mut map: Value) -> Value {
    if let Some(fields) = map.as_object_mut() {
        fields.retain(|_, inner| *inner != json!({}));
    }
    map
}
