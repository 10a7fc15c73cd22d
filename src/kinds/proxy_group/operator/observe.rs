//! Reads what a group in operator mode refers to, and does not own.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Event;
use k8s_openapi::api::networking::v1::IngressClass;
use serde_json::Value;

use super::objects::{self, GROUP_ANNOTATION};
use super::{Inherited, PROXY_CLASS, PROXY_GROUP, TAILNET, health, owns, rollout};
use crate::api::ApiError;
use crate::api::kube::object::{DEPLOYMENT, INGRESS, SECRET, SERVICE};
use crate::api::kube::{Id, KubeClient, Object, ObjectType, Objects, Which};
use crate::kinds::kubernetes::{if_allowed, is_applied_by_trueup};
use crate::kinds::proxy_group::anchor::GROUP_LABEL;
use crate::kinds::proxy_group::backend::{BackendService, Backends};
use crate::kinds::proxy_group::pod_set::PodSet;
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::spec::{GroupType, Mode};
use crate::kinds::proxy_group::standalone::egress_report;
use crate::text::list_some;

const INGRESS_CLASS: &ObjectType = &ObjectType::new("networking.k8s.io/v1", "IngressClass", "ingressclasses");
const INGRESS_CONTROLLER: &str = "tailscale.com/ts-ingress";

#[derive(Default)]
pub struct Observed {
    pub backends: Backends,
    /// The cluster's own class, for a group that names one.
    pub classes: Objects,
    /// For a group that declares only an image: the spec of the class that it had, or of the operator's default.
    pub base_class: Value,
    /// The group names a Tailnet that the cluster does not have.
    pub lacks_tailnet: bool,
    /// `None` where the operator's pods cannot be seen.
    pub pod_set: Option<PodSet>,
    /// The pods' reports on their egress rules, as far as their state Secrets may be read.
    pub egress_reports: Vec<Value>,
    /// The Services and Ingresses that use the group, and that trueup did not write.
    pub users: Vec<Id>,
    /// The group is read for `status` or `export`, which delete nothing.
    pub is_only_shown: bool,
    /// The name of the operator's IngressClass, for a group with an HTTPS entry.
    pub ingress_class: Option<String>,
    /// The objects by which others offer a Tailscale Service that this one is about to.
    pub rivals: Vec<Id>,
    /// The warnings on each Ingress that is not ready.
    pub complaints: BTreeMap<Id, Vec<Event>>,
    /// The group's objects at which this run has made the operator look again.
    pub nudged: BTreeSet<Id>,
    /// The address at which this run reaches the cluster, for a kube-apiserver group.
    pub server: Option<String>,
}

impl Observed {
    /// Returns the Services and Ingresses that trueup wrote for the group.
    pub async fn read(
        &mut self,
        kube: KubeClient<'_>,
        earlier: Blueprint<'_>,
        wanted: Option<Blueprint<'_>>,
        in_full: bool,
    ) -> Result<Vec<Object>> {
        let mut blueprints: Vec<_> = [earlier].into_iter().chain(wanted).collect();
        blueprints.retain(|blueprint| blueprint.form.mode == Mode::Operator);
        if blueprints.is_empty() {
            return Ok(Vec::new());
        }
        self.is_only_shown = in_full;
        let mut backends = BTreeSet::new();
        for blueprint in &blueprints {
            backends.extend(BackendService::of_all_entries(*blueprint).into_iter().map(|backend| backend.id));
        }
        self.backends.extend(backends.iter().map(|id| (id.clone(), None)));
        for (id, service) in kube.get_all(backends).await? {
            self.backends.insert(id, Some(service.typed()?));
        }
        if earlier.form.group_type == GroupType::KubeApiServer {
            self.server = Some(kube.server().await?);
        }
        let (mut own, mut others) = (Vec::new(), Vec::new());
        // No selector finds an annotation, so the whole list is read only when those of others matter.
        let adds_nothing = wanted.is_some_and(|wanted| {
            wanted.form == earlier.form && wanted.settings.offered().is_subset(&earlier.settings.offered())
        });
        let which = if adds_nothing && !in_full { Which::Labelled(GROUP_LABEL) } else { Which::All };
        for front in list_fronts(kube, &blueprints, which).await? {
            let Some(group) = front.annotation(GROUP_ANNOTATION).filter(|_| !owns(&front)) else { continue };
            if group == earlier.name && is_applied_by_trueup(&front) {
                own.push(front);
            } else {
                self.users.extend((group == earlier.name).then(|| front.id.clone()));
                others.push(front);
            }
        }
        if let Some(wanted) = wanted.filter(|wanted| wanted.form.mode == Mode::Operator) {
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

    /// The Services and Ingresses of others that use the group, in words. `None` if there are none.
    pub fn other_users(&self) -> Option<String> {
        (!self.users.is_empty()).then(|| list_some(&Vec::from_iter(self.users.iter().map(Id::to_string))))
    }

    /// Where the operator's pods run.
    pub fn namespace(&self) -> Option<&str> {
        self.pod_set.as_ref()?.set.as_ref()?.metadata.namespace.as_deref()
    }

    pub async fn read_pods(&mut self, kube: KubeClient<'_>, group: Blueprint<'_>) -> Result<(), ApiError> {
        self.pod_set = rollout::read(kube, group).await?;
        // The operator calls an egress Service ready even when its name does not resolve. Only the pods tell.
        let has_names = group.settings.egress.values().any(|entry| !entry.fqdn.is_empty());
        if let Some((observed, namespace)) = self.pod_set.as_ref().zip(self.namespace()).filter(|_| has_names) {
            let ids: Vec<_> = observed.pods.keys().map(|pod| SECRET.id(namespace, pod)).collect();
            let states = if_allowed(kube.get_all(ids).await)?.unwrap_or_default();
            self.egress_reports = states.values().map(egress_report).collect();
        }
        Ok(())
    }

    /// Reads the classes and the Tailnet that the wanted group refers to.
    pub async fn read_referred(
        &mut self,
        kube: KubeClient<'_>,
        wanted: Blueprint<'_>,
        inherited: &Inherited,
    ) -> Result<()> {
        let settings = inherited.fill(wanted.settings)?;
        self.classes = kube.get_all(objects::cluster_class(Blueprint { settings: &settings, ..wanted })).await?;
        if objects::has_only_an_image(wanted.settings) {
            let base = match inherited.class() {
                Some(name) => class_spec(kube, name).await,
                None => default_class(kube).await,
            };
            self.base_class = base.context(
                "cannot read the ProxyClass that the group would have without `image`, and must keep; give the group a class in `proxyClasses`, or fix this",
            )?;
        }
        if let Some(name) = &wanted.settings.tailnet {
            self.lacks_tailnet = !kube.serves(TAILNET).await?
                || if_allowed(kube.get(&TAILNET.cluster_id(name)).await)?.is_some_and(|found| found.is_none());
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

/// The cluster's Services, and for an ingress group its Ingresses.
async fn list_fronts(
    kube: KubeClient<'_>,
    blueprints: &[Blueprint<'_>],
    which: Which<'_>,
) -> Result<Vec<Object>, ApiError> {
    let mut fronts = kube.list_everywhere(SERVICE, which).await?;
    if blueprints.iter().any(|blueprint| blueprint.form.group_type == GroupType::Ingress) {
        match kube.list_everywhere(INGRESS, which).await {
            // Whoever has no use for Ingresses needs no rights on them.
            Err(error) if error.is(403) && blueprints.iter().all(|blueprint| blueprint.settings.https.is_empty()) => {}
            ingresses => fronts.extend(ingresses?),
        }
    }
    Ok(fronts)
}

async fn warnings(kube: KubeClient<'_>, ingress: &Object) -> Result<Vec<Event>, ApiError> {
    let events = if_allowed(kube.events(ingress).await)?.unwrap_or_default();
    let mut events: Vec<Event> = events.iter().map(Object::typed).collect::<Result<_, _>>()?;
    events.retain(|event| event.type_.as_deref() == Some("Warning"));
    Ok(events)
}

/// The spec of the class that the operator gives a group which names none. Only its Deployment says which that is.
async fn default_class(kube: KubeClient<'_>) -> Result<Value> {
    for deployment in kube.all_named(DEPLOYMENT, "operator").await? {
        if let Some(name) = default_class_name(deployment.typed()?) {
            return class_spec(kube, &name).await;
        }
    }
    Ok(Value::Null)
}

async fn class_spec(kube: KubeClient<'_>, name: &str) -> Result<Value> {
    let class = kube.get(&PROXY_CLASS.cluster_id(name)).await?;
    Ok(class.with_context(|| format!("its ProxyClass {name} does not exist"))?["spec"].clone())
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
