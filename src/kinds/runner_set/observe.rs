//! Reads all that planning one set takes. It judges nothing, so that `status` can show a faulty set.

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::rbac::v1::RoleBinding;

use super::controller::Deployment;
use super::find::SameName;
use super::health::Listener;
use super::helm::Release;
use super::objects::{COMPONENT_LABEL, NAME_LABEL, NAMESPACE_LABEL, RUNNER_SET};
use super::parts::Part;
use super::spec::{Mode, Texts};
use super::{RunnerSets, controller, credentials};
use crate::api::kube::object::{NAMESPACE, POD, SECRET};
use crate::api::kube::{Id, KubeClient, Object, Objects, Which};
use crate::kind::{Session, Subject};
use crate::kinds::kubernetes;
use crate::model::Claims;

/// What has a set's names in one namespace, whoever made it.
#[derive(Default)]
pub struct Site {
    pub name: String,
    pub namespace: String,
    pub claims: Claims,
    /// The set and its parts.
    pub objects: Objects,
    /// What the entry and the live set refer to.
    pub referred: Objects,
    pub controllers: Vec<Deployment>,
    pub listeners: Vec<Listener>,
    /// The runners' pods, but for those that are being deleted.
    pub runners: Vec<Pod>,
    pub read_at: Timestamp,
}

#[derive(Default)]
pub struct Details {
    /// In the declared namespace, or else where the set is. `None` for what is none of our business.
    pub site: Option<Site>,
    /// Ours, in a namespace that is no longer the declared one.
    pub former: Option<Site>,
    pub has_crd: bool,
    pub lacks_namespace: bool,
    pub kubernetes_minor: Option<u32>,
    pub environment: Texts,
    pub helm_release: Option<Release>,
}

impl Details {
    /// Where the set is now.
    pub fn current(&self) -> Option<&Site> {
        self.former.as_ref().or(self.site.as_ref())
    }
}

impl Site {
    pub fn set(&self) -> Option<&Object> {
        self.objects.get(&RUNNER_SET.id(&self.namespace, &self.name))
    }

    pub fn id(&self, part: Part) -> Id {
        part.id(&self.namespace, &self.name)
    }

    pub fn part(&self, part: Part) -> Option<&Object> {
        self.objects.get(&self.id(part))
    }

    /// The Secret with which the controller registers and deregisters the live set.
    pub fn live_secret(&self) -> Option<Id> {
        let spec = &self.set()?["spec"];
        let name = spec["githubConfigSecret"].as_str()?;
        spec["vaultConfig"].is_null().then(|| SECRET.id(&self.namespace, name))
    }

    pub fn watching(&self) -> impl Iterator<Item = &Deployment> {
        self.controllers.iter().filter(|deployment| deployment.watches(&self.namespace))
    }

    /// The namespace of the account that the live binding gives the controller's rights to.
    fn bound_namespace(&self) -> Result<Option<String>> {
        let Some(binding) = self.part(Part::ManagerBinding) else { return Ok(None) };
        let subjects = binding.typed::<RoleBinding>()?.subjects;
        Ok(subjects.into_iter().flatten().next().and_then(|account| account.namespace))
    }
}

pub async fn inspect(session: &Session, subject: &Subject<RunnerSets>, live: Option<&SameName>) -> Result<Details> {
    let kube = KubeClient::new(&session.api, &subject.cluster);
    let read = |namespace| read_site(kube, subject, live, namespace);
    let Some(spec) = &subject.spec else {
        let Some(main) = live.map(SameName::main).filter(|main| main.claims.ours.is_some() || subject.in_full) else {
            return Ok(Details::default());
        };
        return Ok(Details { site: Some(read(&main.namespace).await?), ..Details::default() });
    };
    kubernetes::check_namespace(&subject.cluster, &spec.namespace)?;
    let site = read(&spec.namespace).await?;
    let mut details = Details {
        has_crd: kube.serves(RUNNER_SET).await?,
        environment: credentials::read_environment(spec),
        ..Details::default()
    };
    session.environment.require(&credentials::unset(spec, &details.environment))?;
    if subject.is_undoing {
        credentials::check_all_known(spec, &details.environment, &site)?;
    }
    let mut all = live.into_iter().flat_map(SameName::all);
    if let Some(former) = all.find(|other| other.claims.ours.is_some() && other.namespace != *spec.namespace) {
        details.former = Some(read(&former.namespace).await?);
    }
    if site.part(Part::ManagerRole).is_none_or(Object::is_terminating) {
        details.lacks_namespace = match kube.get(&NAMESPACE.cluster_id(&spec.namespace)).await {
            // Whoever may not read namespaces has been given rights in this one.
            Err(error) if error.is(403) => false,
            found => found?.is_none_or(|namespace| namespace.is_terminating()),
        };
    }
    if spec.mode() == Some(Mode::Dind) {
        details.kubernetes_minor = Some(kube.minor_version().await?);
    }
    if let Some(set) = site.set() {
        details.helm_release = Release::of(kube, set).await?;
    }
    Ok(Details { site: Some(site), ..details })
}

async fn read_site(
    kube: KubeClient<'_>,
    subject: &Subject<RunnerSets>,
    live: Option<&SameName>,
    namespace: &str,
) -> Result<Site> {
    let name = &subject.name;
    let mut site = Site { name: name.clone(), namespace: namespace.to_owned(), ..Site::default() };
    site.objects = kube.get_all(Part::ALL.map(|part| part.id(namespace, name))).await?;
    let set = live.into_iter().flat_map(SameName::all).find(|installed| installed.namespace == namespace);
    site.objects.extend(set.and_then(|installed| installed.set.clone()).map(|set| (set.id.clone(), set)));
    site.claims =
        site.part(Part::ManagerRole).map(|anchor| kubernetes::claims(&subject.stack, anchor)).unwrap_or_default();

    let spec = subject.spec.as_deref().filter(|spec| *spec.namespace == namespace);
    let mut referred: Vec<_> = spec.into_iter().flat_map(credentials::existing).chain(site.live_secret()).collect();
    referred.sort();
    referred.dedup();
    let controller_namespace = match spec {
        Some(spec) => spec.controller_service_account.as_ref().map(|account| account.namespace.to_string()),
        None => site.bound_namespace()?,
    };
    let (referred, controllers) =
        tokio::try_join!(kube.get_all(referred), controller::list(kube, controller_namespace.as_deref()))?;
    let site = Site { referred, controllers, ..site };
    if site.set().is_none() {
        return Ok(site);
    }
    let (listeners, runners) = tokio::try_join!(read_listeners(kube, &site), read_runners(kube, &site))?;
    Ok(Site { listeners, runners, read_at: kube.clock().now(), ..site })
}

async fn read_runners(kube: KubeClient<'_>, site: &Site) -> Result<Vec<Pod>> {
    let selector = format!("{NAME_LABEL}={},{COMPONENT_LABEL}=runner", site.name);
    let pods = kube.list(POD, &site.namespace, Which::Labelled(&selector)).await?;
    Ok(pods.iter().filter(|pod| !pod.is_terminating()).map(Object::typed).collect::<Result<_, _>>()?)
}

async fn read_listeners(kube: KubeClient<'_>, site: &Site) -> Result<Vec<Listener>> {
    let Site { name, namespace, .. } = site;
    let selector = format!("{NAME_LABEL}={name},{NAMESPACE_LABEL}={namespace},{COMPONENT_LABEL}!=runner");
    let mut listeners = Vec::new();
    for deployment in site.watching() {
        for pod in kube.list(POD, &deployment.id.namespace, Which::Labelled(&selector)).await? {
            listeners.push(Listener::read(&pod)?);
        }
    }
    Ok(listeners)
}
