//! A group's anchor: the ConfigMap that is written first and deleted last, so that a group is found
//! from it however far a run got. It holds the marker, the group's form, and its applied settings.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;

use super::operator;
use super::settings::{Blueprint, Form, Settings};
use super::spec::DEFAULT_NAMESPACE;
use crate::api::kube::object::CONFIG_MAP;
use crate::api::kube::{Id, KubeClient, Object, Which};
use crate::kinds::kubernetes;
use crate::model::{Claims, Marker};
use crate::text::digest;

/// On every object of a group, and what selects its pods. Its value is the group's name.
pub const GROUP_LABEL: &str = "trueup/proxy-group";
const NAME_PREFIX: &str = "trueup-proxygroup-";
/// An anchor of version 1 names no version, and has no [`Home`].
const VERSION: &str = "2";

/// Where a standalone group's devices and Services are. It is brought up to date whenever the
/// anchor is written, and is never itself a reason to write.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Home {
    /// The suffix of the tailnet's MagicDNS names.
    pub tailnet: Option<String>,
    /// The id of the credential that last wrote the group.
    pub credential: Option<String>,
}

/// A group that exists: it has an anchor, or is a ProxyGroup that something else made.
#[derive(Clone)]
pub struct Group {
    pub name: String,
    pub claims: Claims,
    pub anchor: Option<Object>,
    /// `None` when the anchor is damaged or too new, or the ProxyGroup is of a type that trueup does not know.
    pub form: Option<Form>,
    /// `None` until the group has been written in full once.
    pub applied: Option<Settings>,
    pub home: Option<Home>,
}

pub fn id(namespace: &str, group: &str) -> Id {
    CONFIG_MAP.id(namespace, &format!("{NAME_PREFIX}{group}"))
}

pub fn object(group: Blueprint, marker: &Marker, applied: Option<&Settings>, home: Option<&Home>) -> Object {
    let entries = [
        ("mode", Some(group.form.mode.word().to_owned())),
        ("type", Some(group.form.group_type.word().to_owned())),
        ("applied", applied.map(|applied| json!(applied).to_string())),
        ("version", home.map(|_| VERSION.to_owned())),
        ("tailnet", home.and_then(|home| home.tailnet.clone())),
        ("credential", home.and_then(|home| home.credential.clone())),
    ];
    let data = entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
    let map = ConfigMap { data: Some(data), ..ConfigMap::default() };
    kubernetes::marked(group.object(id(&group.form.namespace, group.name), &map), group.stack, marker)
}

/// The anchor's entries. A damaged anchor has none.
fn data(anchor: &Object) -> BTreeMap<String, String> {
    anchor.typed::<ConfigMap>().ok().and_then(|map| map.data).unwrap_or_default()
}

fn newer_version(data: &BTreeMap<String, String>) -> Option<&String> {
    data.get("version").filter(|version| *version != VERSION)
}

fn form(data: &BTreeMap<String, String>, namespace: &str) -> Option<Form> {
    if newer_version(data).is_some() {
        return None;
    }
    Some(Form {
        mode: serde_json::from_value(json!(data.get("mode")?)).ok()?,
        group_type: serde_json::from_value(json!(data.get("type")?)).ok()?,
        namespace: namespace.to_owned(),
    })
}

/// Tells this group from others of its name in the tailnet, whatever their stacks and clusters are called.
pub fn instance(anchor: &Object) -> String {
    digest(anchor.uid())[..12].to_owned()
}

impl Group {
    pub fn from_anchor(stack: &str, anchor: Object) -> Self {
        let data = data(&anchor);
        let entry = |key: &str| data.get(key).cloned();
        Self {
            name: anchor.id.name.strip_prefix(NAME_PREFIX).unwrap_or_default().to_owned(),
            claims: kubernetes::claims(stack, &anchor),
            form: form(&data, &anchor.id.namespace),
            applied: entry("applied").and_then(|applied| serde_json::from_str(&applied).ok()),
            home: entry("version").map(|_| Home { tailnet: entry("tailnet"), credential: entry("credential") }),
            anchor: Some(anchor),
        }
    }

    pub fn known_form(&self) -> Result<&Form> {
        self.form.as_ref().ok_or_else(|| match &self.anchor {
            Some(anchor) => match newer_version(&data(anchor)) {
                Some(version) => anyhow!("{} has format version {version}, which needs a newer trueup", anchor.id),
                None => anyhow!("{} lacks a valid `mode` or `type`; put them back with kubectl", anchor.id),
            },
            None => anyhow!(
                "the cluster has a ProxyGroup of this name whose type trueup does not know; choose another name"
            ),
        })
    }
}

/// The groups of a cluster by name: all of them, or `only` that one.
pub async fn find(kube: KubeClient<'_>, stack: &str, only: Option<&str>) -> Result<BTreeMap<String, Group>> {
    let selector = only.map_or_else(|| GROUP_LABEL.to_owned(), |name| format!("{GROUP_LABEL}={name}"));
    let (maps, of_operator) =
        tokio::try_join!(kube.list_everywhere(CONFIG_MAP, Which::Labelled(&selector)), operator::list_groups(kube))?;
    let anchors = maps.into_iter().filter(|map| map.id.name.starts_with(NAME_PREFIX));
    let mut anchored: Vec<_> = anchors.map(|anchor| Group::from_anchor(stack, anchor)).collect();
    // Among groups of one name in several namespaces, the last one wins: ours, or else one that another stack owns.
    anchored.sort_by_key(|group| (group.claims.ours.is_some(), !group.claims.others.is_empty()));
    let unanchored = of_operator.iter().map(|object| operator::describe(object, DEFAULT_NAMESPACE));
    let mut groups = BTreeMap::new();
    groups.extend(unanchored.chain(anchored).map(|group| (group.name.clone(), group)));
    Ok(groups)
}
