//! The installed controller: its account, and the version label that it demands.
//! It deletes every set whose label is not its own version, so a doubt about that is an error.

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::core::v1::PodSpec;
use serde_json::json;

use super::objects::VERSION_LABEL;
use super::spec::{Account, Spec};
use crate::api::ApiError;
use crate::api::kube::object::DEPLOYMENT;
use crate::api::kube::{Id, KubeClient, Object, Which};

const SELECTOR: &str = "app.kubernetes.io/part-of=gha-rs-controller";
const ACCOUNT_LABEL: &str = "actions.github.com/controller-service-account-name";
const ACCOUNT_NAMESPACE_LABEL: &str = "actions.github.com/controller-service-account-namespace";
const WATCH_LABEL: &str = "actions.github.com/controller-watch-single-namespace";
pub const INSTALL: &str = "install the gha-runner-scale-set-controller chart";

pub struct Controller {
    pub account_namespace: String,
    pub account_name: String,
    pub version: String,
    /// `None` for a development build, which has every feature and takes any label.
    release: Option<Release>,
}

type Release = [u32; 3];

/// A controller as it is installed.
pub struct Deployment {
    pub id: Id,
    typed: apps::Deployment,
}

/// The controllers' Deployments: in `namespace`, where that is known.
pub async fn list(kube: KubeClient<'_>, namespace: Option<&str>) -> Result<Vec<Deployment>, ApiError> {
    let found = match namespace {
        Some(namespace) => kube.list(DEPLOYMENT, namespace, Which::Labelled(SELECTOR)).await?,
        None => kube.list_everywhere(DEPLOYMENT, Which::Labelled(SELECTOR)).await?,
    };
    found.iter().map(Deployment::read).collect()
}

impl Deployment {
    pub fn read(object: &Object) -> Result<Self, ApiError> {
        Ok(Self { id: object.id.clone(), typed: object.typed()? })
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.typed.metadata.labels.as_ref()?.get(key).map(String::as_str)
    }

    fn pod(&self) -> Option<&PodSpec> {
        self.typed.spec.template.spec.as_ref()
    }

    pub fn watches(&self, namespace: &str) -> bool {
        self.label(WATCH_LABEL).is_none_or(|watched| watched == namespace)
    }

    /// Whether it lets the runners of an earlier spec finish before it starts a new listener.
    pub fn waits_for_runners(&self) -> bool {
        let containers = self.pod().into_iter().flat_map(|pod| &pod.containers);
        containers
            .flat_map(|container| container.args.iter().flatten())
            .any(|word| word == "--update-strategy=eventual")
    }

    fn runs_as(&self, account: &Account) -> bool {
        let name = self.label(ACCOUNT_LABEL).or_else(|| self.pod()?.service_account_name.as_deref());
        name == Some(account.name.as_str())
    }

    fn is_being_rolled_out(&self) -> bool {
        let status = self.typed.status.as_ref();
        status.is_some_and(|status| status.replicas.unwrap_or(0) > status.updated_replicas.unwrap_or(0))
    }

    fn image_tag(&self) -> Option<&str> {
        let containers = &self.pod()?.containers;
        let manager = containers.iter().find(|container| container.name == "manager").or(containers.first())?;
        let last_segment = manager.image.as_ref()?.split('@').next()?.rsplit('/').next()?;
        last_segment.split_once(':').map(|(_, tag)| tag)
    }
}

impl Controller {
    pub fn choose(deployments: &[Deployment], spec: &Spec) -> Result<Self> {
        let given = spec.controller_service_account.as_ref();
        let deployment = watching(deployments, &spec.namespace, given)?;
        let id = &deployment.id;
        ensure!(
            !deployment.is_being_rolled_out(),
            "the controller, {id}, is being rolled out, so its version is in doubt; wait for that to end"
        );
        let (account_namespace, account_name) = match given {
            Some(account) => (account.namespace.as_str(), account.name.as_str()),
            None => {
                deployment.label(ACCOUNT_NAMESPACE_LABEL).zip(deployment.label(ACCOUNT_LABEL)).with_context(|| {
                    format!(
                        "the controller, {id}, does not name its account in its labels; set `controllerServiceAccount`"
                    )
                })?
            }
        };
        let (version, release) = version(deployment, spec.controller_version.as_ref().map(|version| version.as_str()))?;
        Ok(Self {
            account_namespace: account_namespace.to_owned(),
            account_name: account_name.to_owned(),
            version,
            release,
        })
    }

    /// Refuses an entry with a setting that this version does not have.
    pub fn check_features(&self, spec: &Spec) -> Result<()> {
        let has_labels = spec.scale_set_labels.as_ref().is_some_and(|labels| !labels.is_empty());
        let has_listener_config = spec.listener_config.as_ref().is_some_and(|config| *config != json!({}));
        for (key, is_given, minor) in [("scaleSetLabels", has_labels, 14), ("listenerConfig", has_listener_config, 15)]
        {
            ensure!(
                !is_given || self.release.is_none_or(|release| release >= [0, minor, 0]),
                "`{key}` needs controller 0.{minor}, and this one is {}; upgrade it, or remove `{key}`",
                self.version
            );
        }
        Ok(())
    }
}

fn watching<'a>(deployments: &'a [Deployment], namespace: &str, given: Option<&Account>) -> Result<&'a Deployment> {
    let known: Vec<_> =
        deployments.iter().filter(|deployment| given.is_none_or(|account| deployment.runs_as(account))).collect();
    let watching: Vec<_> = known.iter().copied().filter(|deployment| deployment.watches(namespace)).collect();
    let is_mixed = known.len() > 1 && known.iter().any(|deployment| deployment.label(WATCH_LABEL).is_none());
    match (watching.as_slice(), given) {
        ([one], _) if !is_mixed => Ok(one),
        ([], Some(account)) if known.is_empty() => bail!(
            "no controller runs as the account {}/{}; correct `controllerServiceAccount`, or {INSTALL}",
            account.namespace,
            account.name
        ),
        ([], None) if known.is_empty() => bail!(
            "no Actions Runner Controller was found (a Deployment labelled {SELECTOR}); {INSTALL}, or set `controllerServiceAccount` if it is outside `kube.namespaces`"
        ),
        ([], _) => bail!(
            "no Actions Runner Controller watches namespace {namespace}; use one that is watched, or {INSTALL} for it"
        ),
        _ => bail!(
            "the cluster has several controllers ({}); say which is this set's with `controllerServiceAccount`",
            known.iter().map(|deployment| deployment.id.to_string()).collect::<Vec<_>>().join(", ")
        ),
    }
}

/// The label for sets. The Deployment's own label is its chart's, while the image is what runs.
fn version(deployment: &Deployment, stated: Option<&str>) -> Result<(String, Option<Release>)> {
    let id = &deployment.id;
    let tag = deployment.image_tag();
    let label = deployment.label(VERSION_LABEL);
    let claimed = stated.or(label).filter(|version| !version.is_empty());
    if let Some(tag) = tag.filter(|tag| *tag == "dev" || tag.starts_with("canary-")) {
        return Ok((claimed.unwrap_or(tag).to_owned(), None));
    }
    let danger = "and it deletes every set that is labelled with another version than its own";
    let built = tag.and_then(|tag| release(tag.trim_start_matches('v')));
    let release = match (tag.zip(built), stated) {
        (Some((_, built)), _) if claimed.and_then(release).is_some_and(|claimed| accepts(built, claimed)) => built,
        (Some((tag, _)), Some(stated)) => bail!(
            "the controller, {id}, runs the image tag {tag}, not `controllerVersion` {stated}, {danger}; correct or remove `controllerVersion`"
        ),
        (Some((tag, _)), None) => bail!(
            "the controller, {id}, runs the image tag {tag} but has the version label `{}`, {danger}; make its chart and image agree, or confirm the image's version in `controllerVersion`",
            label.unwrap_or_default()
        ),
        (None, _) => stated.and_then(release).with_context(|| {
            format!("the image of the controller, {id}, has no version in its tag, {danger}; state it in `controllerVersion`")
        })?,
    };
    Ok((release.map(|number| number.to_string()).join("."), Some(release)))
}

fn release(version: &str) -> Option<Release> {
    let numbers = version.split(['-', '+', '_']).next()?.split('.').map(|number| number.parse().ok());
    numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
}

fn accepts(built: Release, label: Release) -> bool {
    built == label || (built >= [0, 12, 0] && built[..2] == label[..2])
}
