//! Operator mode: trueup writes a ProxyGroup, its ProxyClass, Services and Ingresses, and the operator does the rest.

mod cleanup;
mod health;
mod inherited;
mod objects;
mod observe;
mod plan;
mod retry;
mod rollout;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Deserialize;
use serde_json::Value;

pub use cleanup::{await_available, undoes_waking, wake};
pub use health::{await_class, devices, health};
pub use inherited::Inherited;
pub use observe::{Observed, get_served};
pub use plan::{check, ids, plan, tear_down};

use super::ProxyGroups;
use super::anchor::Group;
use super::settings::{Form, Settings};
use super::spec::{KubeApiServer, Mode};
use crate::api::ApiError;
use crate::api::kube::{KubeClient, Object, ObjectType, Which};
use crate::kind::Subject;
use crate::kinds::kubernetes;
use crate::model::Claims;

pub const PROXY_GROUP: &ObjectType = &ObjectType::new("tailscale.com/v1alpha1", "ProxyGroup", "proxygroups");
pub const PROXY_CLASS: &ObjectType = &ObjectType::new("tailscale.com/v1alpha1", "ProxyClass", "proxyclasses");
pub const TAILNET: &ObjectType = &ObjectType::new("tailscale.com/v1alpha1", "Tailnet", "tailnets");

/// Whether the operator made the object for a ProxyGroup.
pub fn owns(object: &Object) -> bool {
    let owners = Vec::<OwnerReference>::deserialize(&object["metadata"]["ownerReferences"]).unwrap_or_default();
    let is_controlled = owners.iter().any(|owner| owner.kind == PROXY_GROUP.kind);
    is_controlled
        || (object.label("tailscale.com/managed") == Some("true") && !kubernetes::is_applied_by_trueup(object))
}

pub async fn list_groups(kube: KubeClient<'_>) -> Result<Vec<Object>, ApiError> {
    if !kube.serves(PROXY_GROUP).await? {
        return Ok(Vec::new());
    }
    match kube.list_cluster(PROXY_GROUP, Which::All).await {
        // No write rests on this list: a group in operator mode reads its ProxyGroup by name.
        Err(error) if error.is(403) && !kube.namespaces().is_empty() => Ok(Vec::new()),
        listed => listed,
    }
}

/// A ProxyGroup with no anchor. It has no namespace, so it is given the one that its anchor would get.
pub fn describe(object: &Object, namespace: &str) -> Group {
    let spec = &object["spec"];
    let group_type = serde_json::from_value(spec["type"].clone()).ok();
    let fields = ["replicas", "tags", "tailnet", "hostnamePrefix", "proxyClass", "kubeAPIServer"];
    let settings: Value = fields.into_iter().filter_map(|key| Some((key, spec.get(key)?.clone()))).collect();
    Group {
        name: object.id.name.clone(),
        claims: Claims::default(),
        anchor: None,
        form: group_type.map(|group_type| Form { mode: Mode::Operator, group_type, namespace: namespace.to_owned() }),
        applied: serde_json::from_value(settings).ok(),
        home: None,
    }
}

pub async fn find_unanchored(
    kube: KubeClient<'_>,
    subject: &Subject<ProxyGroups>,
    namespace: &str,
) -> Result<Option<Group>> {
    let Some(object) = kube.get(&PROXY_GROUP.cluster_id(&subject.name)).await? else { return Ok(None) };
    if let Some(home) = object.label(objects::NAMESPACE_LABEL) {
        kubernetes::check_namespace(&subject.cluster, home)
            .with_context(|| format!("{} may be another stack's, and its marker cannot be read", object.id))?;
    }
    Ok(Some(describe(&object, namespace)))
}

/// The live values of the fields that the manifest declares. The others stay with whoever set them.
pub fn declared_part(live: &Settings, wanted: &Settings) -> Settings {
    Settings {
        replicas: wanted.replicas.and(live.replicas),
        tags: wanted.tags.as_ref().and(live.tags.clone()),
        tailnet: wanted.tailnet.as_ref().and(live.tailnet.clone()),
        hostname_prefix: wanted.hostname_prefix.as_ref().and(live.hostname_prefix.clone()),
        proxy_class: live
            .proxy_class
            .clone()
            .filter(|_| objects::has_class(wanted) && !objects::has_only_an_image(wanted)),
        kube_api_server: KubeApiServer {
            mode: wanted.kube_api_server.mode.and(live.kube_api_server.mode),
            hostname: wanted.kube_api_server.hostname.as_ref().and(live.kube_api_server.hostname.clone()),
        },
        ..Settings::default()
    }
}
