//! Reads what a group in operator mode refers to, and does not own.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Event;
use k8s_openapi::api::networking::v1::IngressClass;
use serde_json::Value;

use super::objects::{self, GROUP_ANNOTATION};
use super::{PROXY_CLASS, PROXY_GROUP, health};
use crate::api::ApiError;
use crate::api::kube::object::{DEPLOYMENT, INGRESS, SERVICE};
use crate::api::kube::{Id, KubeClient, Object, ObjectType, Objects, Which};
use crate::kinds::proxy_group::anchor::GROUP_LABEL;
use crate::kinds::proxy_group::backend::{BackendService, Backends};
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::spec::{GroupType, Mode};

const INGRESS_CLASS: &ObjectType = &ObjectType::new("networking.k8s.io/v1", "IngressClass", "ingressclasses");
const INGRESS_CONTROLLER: &str = "tailscale.com/ts-ingress";

#[derive(Default)]
pub struct Observed {
    pub backends: Backends,
    /// The cluster's own class, for a group that names one.
    pub classes: Objects,
    /// The spec of the operator's default class, for a group that declares only an image.
    pub default_class: Value,
    /// The name of the operator's IngressClass, for a group with an HTTPS entry.
    pub ingress_class: Option<String>,
    /// The objects by which other groups offer a Tailscale Service that this one is about to.
    pub rivals: Vec<Id>,
    /// The warnings on each Ingress that is not ready.
    pub complaints: BTreeMap<Id, Vec<Event>>,
    /// The group's objects at which this run has made the operator look again.
    pub nudged: BTreeSet<Id>,
    /// The address at which this run reaches the cluster, for a kube-apiserver group.
    pub server: Option<String>,
}

impl Observed {
    /// Returns the Services and Ingresses that have the group's label.
    pub async fn read(
        &mut self,
        kube: KubeClient<'_>,
        earlier: Blueprint<'_>,
        wanted: Option<Blueprint<'_>>,
    ) -> Result<Vec<Object>> {
        let mut blueprints: Vec<_> = [earlier].into_iter().chain(wanted).collect();
        blueprints.retain(|blueprint| blueprint.form.mode == Mode::Operator);
        if blueprints.is_empty() {
            return Ok(Vec::new());
        }
        let mut backends = BTreeSet::new();
        for blueprint in &blueprints {
            backends.extend(BackendService::of_all_entries(*blueprint).into_iter().map(|backend| backend.id));
        }
        for (id, service) in kube.get_all(backends).await? {
            self.backends.insert(id, service.typed()?);
        }
        if earlier.form.group_type == GroupType::KubeApiServer {
            self.server = Some(kube.server().await?);
        }
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for front in list_fronts(kube, &blueprints).await? {
            match front.annotation(GROUP_ANNOTATION) {
                Some(group) if group == earlier.name => own.push(front),
                Some(_) => others.push(front),
                None => {}
            }
        }
        if let Some(wanted) = wanted.filter(|wanted| wanted.form.mode == Mode::Operator) {
            self.read_classes(kube, wanted).await?;
            let offered: BTreeSet<_> = own.iter().filter_map(objects::offered_name).collect();
            let is_sought =
                |name: String| wanted.settings.offered().contains(name.as_str()) && !offered.contains(&name);
            others.retain(|front| objects::offered_name(front).is_some_and(is_sought));
            self.rivals = others.into_iter().map(|front| front.id).collect();
        }
        for ingress in own.iter().filter(|front| front.id.of == INGRESS && health::url(front).is_none()) {
            self.complaints.insert(ingress.id.clone(), warnings(kube, ingress).await?);
        }
        Ok(own)
    }

    async fn read_classes(&mut self, kube: KubeClient<'_>, wanted: Blueprint<'_>) -> Result<()> {
        self.classes = kube.get_all(objects::cluster_class(wanted)).await?;
        if objects::has_only_an_image(wanted.settings) {
            self.default_class = default_class(kube).await.context(
                "cannot tell whether the operator has a default ProxyClass, which `image` must not displace; give the group a class in `proxyClasses`, or mend this",
            )?;
        }
        if !wanted.settings.https.is_empty() {
            for class in kube.list_cluster(INGRESS_CLASS, Which::All).await? {
                let controller = class.typed::<IngressClass>()?.spec.and_then(|spec| spec.controller);
                if controller.as_deref() == Some(INGRESS_CONTROLLER) {
                    self.ingress_class.get_or_insert(class.id.name);
                }
            }
        }
        Ok(())
    }
}

/// The Services and Ingresses of all groups of the cluster.
async fn list_fronts(kube: KubeClient<'_>, blueprints: &[Blueprint<'_>]) -> Result<Vec<Object>, ApiError> {
    let mut fronts = kube.list_everywhere(SERVICE, Which::Labelled(GROUP_LABEL)).await?;
    if blueprints.iter().any(|blueprint| blueprint.form.group_type == GroupType::Ingress) {
        match kube.list_everywhere(INGRESS, Which::Labelled(GROUP_LABEL)).await {
            // Whoever has no use for Ingresses needs no rights on them.
            Err(error) if error.is(403) && blueprints.iter().all(|blueprint| blueprint.settings.https.is_empty()) => {}
            ingresses => fronts.extend(ingresses?),
        }
    }
    Ok(fronts)
}

async fn warnings(kube: KubeClient<'_>, ingress: &Object) -> Result<Vec<Event>, ApiError> {
    let events = match kube.events(ingress).await {
        // Events only explain a wait.
        Err(error) if error.is(403) => Vec::new(),
        events => events?,
    };
    let mut events: Vec<Event> = events.iter().map(Object::typed).collect::<Result<_, _>>()?;
    events.retain(|event| event.type_.as_deref() == Some("Warning"));
    Ok(events)
}

/// The spec of the class that the operator gives a group which names none. Only its Deployment says which that is.
async fn default_class(kube: KubeClient<'_>) -> Result<Value> {
    for deployment in kube.namesakes(DEPLOYMENT, "operator").await? {
        if let Some(name) = default_class_name(deployment.typed()?) {
            let class = kube.get(&PROXY_CLASS.cluster_id(&name)).await?;
            return Ok(class.with_context(|| format!("its ProxyClass {name} does not exist"))?["spec"].clone());
        }
    }
    Ok(Value::Null)
}

fn default_class_name(operator: Deployment) -> Option<String> {
    let containers = operator.spec.template.spec?.containers;
    let mut variables = containers.into_iter().flat_map(|container| container.env.unwrap_or_default());
    variables.find(|variable| variable.name == "PROXY_DEFAULT_CLASS")?.value.filter(|name| !name.is_empty())
}

/// Those of the objects that exist. An operator that was uninstalled may have taken its types with it.
pub async fn get_served(kube: KubeClient<'_>, mut ids: Vec<Id>) -> Result<Objects, ApiError> {
    for of in [PROXY_GROUP, PROXY_CLASS] {
        if ids.iter().any(|id| id.of == of) && !kube.serves(of).await? {
            ids.retain(|id| id.of != of);
        }
    }
    kube.get_all(ids).await
}
