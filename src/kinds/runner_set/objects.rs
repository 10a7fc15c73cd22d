//! The objects that an entry stands for.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};
use k8s_openapi::api::rbac::v1::{PolicyRule, Role};
use serde_json::{Value, json};

use super::controller::Controller;
use super::credentials::PRIVATE_KEY;
use super::parts::{PROTECTION, Part};
use super::pod::Pod;
use super::rights;
use super::spec::{Metadata, Proxy, ProxyServer, SecretSource, Spec, Texts};
use crate::api::kube::{Id, Object, ObjectType, Objects};
use crate::kinds::kubernetes;
use crate::kinds::kubernetes::input::without_nulls;

pub const RUNNER_SET: &ObjectType =
    &ObjectType::new("actions.github.com/v1alpha1", "AutoscalingRunnerSet", "autoscalingrunnersets");
pub const VERSION_LABEL: &str = "app.kubernetes.io/version";
pub const COMPONENT_LABEL: &str = "app.kubernetes.io/component";
pub const NAME_LABEL: &str = "actions.github.com/scale-set-name";
pub const NAMESPACE_LABEL: &str = "actions.github.com/scale-set-namespace";
const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
pub const REVISION_ANNOTATION: &str = "trueup/proxy-revision";
/// Counts the changes of the GitHub Secret's values, on that Secret and on the listener's pod.
pub const CREDENTIAL_REVISION: &str = "trueup/credential-revision";
pub const SET_COMPONENT: &str = "autoscaling-runner-set";
/// The two maps of an object's metadata that an entry adds to.
pub const SECTIONS: [&str; 2] = ["labels", "annotations"];

/// The set's own key under `resourceMeta`.
pub const SET_METADATA: &str = "autoscalingRunnerSet";
/// The keys under `resourceMeta` for what the controller makes, each with its field in the set's spec.
pub const CONTROLLER_METADATA: [(&str, &str); 8] = [
    ("autoscalingListener", "autoscalingListener"),
    ("listenerServiceAccount", "listenerServiceAccountMetadata"),
    ("listenerRole", "listenerRoleMetadata"),
    ("listenerRoleBinding", "listenerRoleBindingMetadata"),
    ("listenerConfigSecret", "listenerConfigSecretMetadata"),
    ("ephemeralRunnerSet", "ephemeralRunnerSetMetadata"),
    ("ephemeralRunner", "ephemeralRunnerMetadata"),
    ("ephemeralRunnerConfigSecret", "ephemeralRunnerConfigSecretMetadata"),
];

/// Whether trueup, the chart or the controller sets this key among an object's `labels` or `annotations`.
/// `component` is the object's own, which only three of them have.
pub fn is_reserved(section: &str, key: &str, component: Option<&str>) -> bool {
    if key.starts_with("actions.github.com/") || key.starts_with("trueup/") {
        return true;
    }
    match (section, key.strip_prefix("app.kubernetes.io/")) {
        ("labels", Some("name" | "instance" | "version" | "part-of" | "managed-by")) => true,
        ("labels", Some("component")) => component.is_some(),
        ("labels", _) => key == "helm.sh/chart",
        _ => key == "runner-scale-set-id",
    }
}

/// The set's spec without [`CREDENTIAL_REVISION`], and without the maps that hold nothing else.
pub fn spec_without_credential_revision(set: &Object) -> Value {
    fn remove(value: &mut Value, path: &[&str]) {
        let (Some(fields), [key, rest @ ..]) = (value.as_object_mut(), path) else { return };
        let Some(inner) = fields.get_mut(*key) else { return };
        remove(inner, rest);
        if rest.is_empty() || *inner == json!({}) {
            fields.remove(*key);
        }
    }
    let mut spec = set["spec"].clone();
    remove(&mut spec, &["listenerTemplate", "metadata", "annotations", CREDENTIAL_REVISION]);
    spec
}

pub struct Blueprint<'a> {
    pub stack: &'a str,
    pub spec: &'a Spec,
    pub controller: &'a Controller,
    pub secrets: &'a BTreeMap<Part, Texts>,
    pub pod: Pod,
    /// The set and its parts, as far as they exist and stay.
    pub live: &'a Objects,
    /// Something else gave the live set its `githubServerTLS`, which the controller must still be able to read.
    pub has_foreign_certificate: bool,
}

impl Blueprint<'_> {
    fn id(&self, part: Part) -> Id {
        part.id(&self.spec.namespace, &self.spec.name)
    }

    /// In the order of writing.
    pub fn parts(&self) -> Vec<(Part, Object)> {
        let finish = |part: Part| {
            let own = part.metadata_key().and_then(|key| self.spec.metadata_of(key));
            let mut object = self.described(self.content(part)?, own, part.component());
            if part.cleanup_annotation().is_some() {
                object.json["metadata"]["finalizers"] = json!([PROTECTION]);
            }
            Some((part, object))
        };
        Part::ALL.into_iter().filter_map(finish).collect()
    }

    /// `None` for a part that this set does not have.
    fn content(&self, part: Part) -> Option<Object> {
        let role = |rules| Object::from_typed(self.id(part), &Role { rules: Some(rules), ..Role::default() });
        let binding = |role: Part, namespace: &str, account: &str| {
            Object::from_typed(self.id(part), &rights::binding(&self.id(role).name, namespace, account))
        };
        let in_kube_mode = self.pod.account == Some(Part::KubeModeAccount);
        match part {
            Part::ManagerRole => Some(role(self.manager_rules())),
            Part::ManagerBinding => {
                Some(binding(Part::ManagerRole, &self.controller.account_namespace, &self.controller.account_name))
            }
            Part::GitHubSecret | Part::HttpProxySecret | Part::HttpsProxySecret => self.secret(part),
            Part::NoPermissionAccount | Part::KubeModeAccount => {
                (self.pod.account == Some(part)).then(|| Object::from_typed(self.id(part), &ServiceAccount::default()))
            }
            Part::KubeModeRole => in_kube_mode.then(|| role(rights::of_runners(self.spec))),
            Part::KubeModeBinding => in_kube_mode
                .then(|| binding(Part::KubeModeRole, &self.spec.namespace, &self.id(Part::KubeModeAccount).name)),
        }
    }

    fn secret(&self, part: Part) -> Option<Object> {
        // Keys dropped from `stringData` would stay behind, so this fills `data`.
        let data = self.data(part)?.into_iter().map(|(key, value)| (key, ByteString(value.into_bytes()))).collect();
        let secret = Object::from_typed(self.id(part), &Secret { data: Some(data), ..Secret::default() });
        Some(match self.revision(part) {
            0 => secret,
            revision => secret.with_annotation(revision_key(part), &revision.to_string()),
        })
    }

    /// The values of a Secret that trueup writes.
    fn data(&self, part: Part) -> Option<Texts> {
        let mut data = self.secrets.get(&part)?.clone();
        let stored_key = self.live.get(&self.id(part)).and_then(|live| live.secret(PRIVATE_KEY));
        // A variable loses the line break at the end of a key file, which is no change.
        if let Some((key, stored)) =
            data.get_mut(PRIVATE_KEY).zip(stored_key).filter(|(key, stored)| stored.trim() == *key)
        {
            *key = stored;
        }
        Some(data)
    }

    /// How often a Secret's values have changed, this change included. Only a new listener reads them, and only
    /// new runners a proxy's, so the count goes into those pods' templates as well.
    fn revision(&self, part: Part) -> u64 {
        let count = |text: Option<&str>| text.and_then(|count| count.parse::<u32>().ok()).map_or(0, u64::from);
        let set =
            self.live.get(&RUNNER_SET.id(&self.spec.namespace, &self.spec.name)).filter(|_| part == Part::GitHubSecret);
        let of_listener =
            count(set.and_then(|set| {
                set["spec"]["listenerTemplate"]["metadata"]["annotations"][CREDENTIAL_REVISION].as_str()
            }));
        let Some(data) = self.data(part) else { return of_listener };
        // A Secret that is made again may not have the values that the listener started with.
        let Some(live) = self.live.get(&self.id(part)) else { return of_listener + u64::from(set.is_some()) };
        let has_changed = data.iter().any(|(key, value)| live.secret(key).as_ref() != Some(value));
        count(live.annotation(revision_key(part))).max(of_listener) + u64::from(has_changed)
    }

    fn manager_rules(&self) -> Vec<PolicyRule> {
        let mut rules = rights::of_controller();
        if self.has_foreign_certificate || self.spec.github_server_tls.is_some() {
            rules.push(rights::read_certificate());
        }
        rules
    }

    /// The Secret that the entry names, or else the one that trueup writes as `part`.
    fn secret_name<T>(&self, source: &SecretSource<T>, part: Part) -> String {
        match source {
            SecretSource::Existing(name) => name.to_string(),
            SecretSource::Written(_) => self.id(part).name,
        }
    }

    fn proxy(&self, proxy: &Proxy) -> Value {
        let server = |server: &ProxyServer, part: Part| {
            let secret = server.credential_secret_ref.as_ref().map(|source| self.secret_name(source, part));
            json!({"url": server.url, "credentialSecretRef": secret})
        };
        json!({
            "http": proxy.http.as_ref().map(|http| server(http, Part::HttpProxySecret)),
            "https": proxy.https.as_ref().map(|https| server(https, Part::HttpsProxySecret)),
            "noProxy": proxy.no_proxy,
        })
    }

    /// It has no cleanup annotations yet.
    pub fn set(&self) -> Object {
        let entry = self.spec;
        let certificate = entry.github_server_tls.as_ref().map(|tls| &tls.certificate_from.config_map_key_ref);
        let mut spec = json!({
            "githubConfigUrl": entry.url(),
            "githubConfigSecret": self.secret_name(&entry.github_config_secret, Part::GitHubSecret),
            "runnerGroup": entry.runner_group,
            "runnerScaleSetLabels": entry.scale_set_labels.as_ref().filter(|labels| !labels.is_empty()),
            "minRunners": entry.min_runners,
            "maxRunners": entry.max_runners,
            "proxy": entry.proxy.as_ref().map(|proxy| self.proxy(proxy)),
            "githubServerTLS": certificate.map(|at| json!({"certificateFrom": {"configMapKeyRef": {"name": at.name, "key": at.key}}})),
            "template": self.pod.template,
            "listenerTemplate": entry.listener_template,
            "listenerMetrics": entry.listener_metrics,
            "listenerConfig": entry.listener_config,
        });
        if let Some(vault) = &entry.key_vault {
            let proxy = vault.proxy.as_ref().map(|proxy| self.proxy(proxy));
            spec["vaultConfig"] = json!({"type": vault.sort, "azureKeyVault": vault.azure_key_vault, "proxy": proxy});
        }
        for (key, field) in CONTROLLER_METADATA {
            spec[field] = json!(entry.metadata_of(key));
        }
        let revision = self.revision(Part::HttpProxySecret) + self.revision(Part::HttpsProxySecret);
        if revision > 0 {
            spec["template"]["metadata"]["annotations"][REVISION_ANNOTATION] = json!(revision.to_string());
        }
        let revision = self.revision(Part::GitHubSecret);
        if revision > 0 {
            spec["listenerTemplate"]["metadata"]["annotations"][CREDENTIAL_REVISION] = json!(revision.to_string());
        }
        let mut spec = without_nulls(spec);
        if let Some(fields) = spec.as_object_mut() {
            // The chart leaves out an empty map, which the controller would take for a setting.
            fields.retain(|_, value| *value != json!({}));
        }
        if let Some(pod) = spec.pointer_mut("/listenerTemplate/spec").and_then(Value::as_object_mut) {
            // The CRD wants containers in a pod's spec.
            pod.entry("containers").or_insert_with(|| json!([{"name": "listener"}]));
        }
        let set = Object::new(RUNNER_SET.id(&entry.namespace, &entry.name), json!({"spec": spec}));
        self.described(set, entry.metadata_of(SET_METADATA), Some(SET_COMPONENT))
    }

    /// Adds the entry's labels and annotations, then the object's `own`, and then the chart's labels.
    fn described(&self, mut object: Object, own: Option<&Metadata>, component: Option<&str>) -> Object {
        let own_labels = own.and_then(|own| own.labels.as_ref());
        for (key, value) in self.spec.labels.iter().chain(own_labels).flatten() {
            object = object.with_label(key, value);
        }
        let own_annotations = own.and_then(|own| own.annotations.as_ref());
        for (key, value) in self.spec.annotations.iter().chain(own_annotations).flatten() {
            object = object.with_annotation(key, value);
        }
        let name = self.spec.name.as_str();
        // Helm takes an object back only while this label names it.
        let is_managed_by_another = self
            .live
            .get(&object.id)
            .and_then(|live| live.label(MANAGED_BY_LABEL))
            .is_some_and(|tool| tool != "trueup");
        let labels = [
            ("app.kubernetes.io/name", Some(name)),
            ("app.kubernetes.io/instance", Some(name)),
            ("app.kubernetes.io/part-of", Some("gha-rs")),
            (MANAGED_BY_LABEL, (!is_managed_by_another).then_some("trueup")),
            (VERSION_LABEL, Some(self.controller.version.as_str())),
            (COMPONENT_LABEL, component),
            (NAME_LABEL, Some(name)),
            (NAMESPACE_LABEL, Some(self.spec.namespace.as_str())),
        ];
        let present = labels.into_iter().filter_map(|(key, value)| Some((key, value?)));
        kubernetes::labelled(present.fold(object, |object, (key, value)| object.with_label(key, value)), self.stack)
    }
}

fn revision_key(secret: Part) -> &'static str {
    if secret == Part::GitHubSecret { CREDENTIAL_REVISION } else { REVISION_ANNOTATION }
}
