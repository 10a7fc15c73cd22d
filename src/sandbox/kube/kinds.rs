//! The kinds that a cluster serves, and their paths.

use serde_json::{Value, json};

use super::{KubeCluster, name_of, namespace_of};
use crate::sandbox::wire::{items, text};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// The API version, the kind, and whether it has a namespace.
const BUILT_IN: &[(&str, &str, bool)] = &[
    ("v1", "Namespace", false),
    ("v1", "Node", false),
    ("v1", "ConfigMap", true),
    ("v1", "Event", true),
    ("v1", "Pod", true),
    ("v1", "Secret", true),
    ("v1", "Service", true),
    ("v1", "ServiceAccount", true),
    ("apps/v1", "Deployment", true),
    ("apps/v1", "StatefulSet", true),
    ("policy/v1", "PodDisruptionBudget", true),
    ("networking.k8s.io/v1", "Ingress", true),
    ("networking.k8s.io/v1", "IngressClass", false),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition", false),
    (RBAC, "Role", true),
    (RBAC, "RoleBinding", true),
    (RBAC, "ClusterRole", false),
    (RBAC, "ClusterRoleBinding", false),
];

pub(super) struct Kind {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

impl KubeCluster {
    pub(super) fn kinds(&self, api_version: &str) -> Vec<Kind> {
        let kind = |kind: &str, namespaced| Kind {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            plural: plural(kind),
            namespaced,
        };
        let built_in = BUILT_IN.iter().filter(|row| row.0 == api_version).map(|row| kind(row.1, row.2));
        let custom = self.all("customresourcedefinitions").map(|crd| &crd["spec"]).filter(|spec| {
            let versions = items(&spec["versions"]);
            versions.iter().any(|version| format!("{}/{}", text(&spec["group"]), text(&version["name"])) == api_version)
        });
        built_in.chain(custom.map(|spec| kind(text(&spec["names"]["kind"]), spec["scope"] == "Namespaced"))).collect()
    }
}

fn plural(kind: &str) -> String {
    format!("{}{}", kind.to_lowercase(), if kind.ends_with('s') { "es" } else { "s" })
}

/// Where objects like this one are created and listed.
pub fn collection_path(object: &Value) -> String {
    let (api_version, plural) = (text(&object["apiVersion"]), plural(text(&object["kind"])));
    let root = if api_version == "v1" { "api" } else { "apis" };
    match namespace_of(object) {
        "" => format!("/{root}/{api_version}/{plural}"),
        namespace => format!("/{root}/{api_version}/namespaces/{namespace}/{plural}"),
    }
}

pub fn object_path(object: &Value) -> String {
    format!("{}/{}", collection_path(object), name_of(object))
}

#[derive(Clone, Copy, serde::Serialize)]
pub enum Scope {
    Namespaced,
    Cluster,
}

/// A CustomResourceDefinition that accepts any content.
pub fn crd(group: &str, version: &str, kind: &str, scope: Scope) -> Value {
    let plural = plural(kind);
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "names": {"kind": kind, "plural": plural},
            "scope": scope,
            "versions": [{
                "name": version, "served": true, "storage": true, "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}
