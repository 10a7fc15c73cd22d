//! Runner scale sets. A test on a real API server returns early where there is none.

mod adoption;
mod controller;
mod credentials;
mod faults;
mod health;
mod lifecycle;
mod metadata;
mod moves;
mod rights;
mod values;

use serde_json::{Value, json};
use trueup::sandbox::{Reply, Verdict};

use crate::support::*;

const LINUX: &str = "prod/runners/linux";
const SET: &str = "AutoscalingRunnerSet";
const PROTECTION: &str = "actions.github.com/cleanup-protection";
const TOKEN: &str = "first-credential-value";
const FROM_ENV: &str = "githubConfigSecret: {github_token: {fromEnv: GH_TOKEN}}";
const KUBERNETES_MODE: &str = "containerMode: {type: kubernetes, kubernetesModeWorkVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";

/// A world whose manifest has the stack `ci`, the cluster `prod` and the set `linux`. The Secret `github` exists.
struct Site {
    world: World,
    kube: Cluster,
}

impl std::ops::Deref for Site {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

/// `fields` is the inside of a YAML flow map, and wins over the defaults.
fn entry(namespace: &str, fields: &str) -> String {
    let defaults = format!(
        "name: linux, namespace: {namespace}, githubConfigUrl: 'https://github.com/acme', githubConfigSecret: github"
    );
    format!("{{<<: {{{defaults}}}, {fields}}}")
}

fn manifest(entries: &str) -> String {
    format!("stack: ci\nclusters: [{{name: prod, kube: {{context: prod}}}}]\nrunnerScaleSets: [{entries}]\n")
}

fn add_secret(kube: &Cluster) {
    kube.create_namespace();
    kube.apply("Secret", "github", json!({"stringData": {"github_token": "existing-credential"}}));
}

fn stand_in(world: &World, name: &str) -> Cluster {
    let kube = world.kube(name).within("runners");
    kube.install_runner_controller("0.14.2");
    add_secret(&kube);
    kube
}

impl Site {
    fn on(cluster: impl FnOnce(&World) -> Cluster) -> Self {
        let world = World::new();
        world.set_env("GH_TOKEN", TOKEN);
        let kube = cluster(&world);
        add_secret(&kube);
        Self { kube, world }
    }

    fn real() -> Self {
        Self::on(|world| world.runner_kube("prod"))
    }

    fn stand_in() -> Self {
        Self::on(|world| stand_in(world, "prod"))
    }

    fn declare(&self, fields: &str) -> &Self {
        self.manifest(&manifest(&entry(&self.kube.namespace, fields)));
        self
    }

    fn declare_none(&self) -> &Self {
        self.manifest(&manifest(""));
        self
    }

    fn set(&self) -> Value {
        self.kube.get(SET, "linux")
    }

    fn pod(&self) -> Value {
        self.set()["spec"]["template"]["spec"].clone()
    }

    fn listener_uid(&self) -> Value {
        self.sandbox.settle();
        let pods = self.kube.within("arc-systems").list("Pod");
        let is_ours =
            |pod: &&Value| pod["metadata"]["labels"]["actions.github.com/scale-set-namespace"] == *self.kube.namespace;
        pods.iter().find(is_ours).unwrap()["metadata"]["uid"].clone()
    }

    /// The set's planned differences, as `PATH BEFORE -> AFTER`.
    #[track_caller]
    fn diff(&self) -> Vec<String> {
        let line = |change: &Value| {
            format!("{} {} -> {}", change["path"].as_str().unwrap(), change["before"], change["after"])
        };
        self.plan().change(LINUX)["diff"].as_array().unwrap().iter().map(line).collect()
    }

    #[track_caller]
    fn refuses(&self, why: &str) -> Output {
        self.run_read_only(&["apply", "--auto-approve", "--allow-delete"]).fails().says(why)
    }
}

/// What is in the namespace, but for the existing Secret and the controller's own objects.
fn objects(kube: &Cluster) -> Vec<String> {
    let kinds = [SET, "Role", "RoleBinding", "Secret", "ServiceAccount"];
    let all = kinds.iter().flat_map(|kind| kube.names(kind).into_iter().map(move |name| format!("{kind}/{name}")));
    all.filter(|name| name != "Secret/github" && !name.ends_with("-listener")).collect()
}

/// What GitHub was told, as `+CLUSTER GROUP` or `-CLUSTER GROUP`.
fn registrations(world: &World) -> Vec<String> {
    let log = world.state().registrations.clone();
    log.iter()
        .map(|call| format!("{}{} {}", if call.registered { '+' } else { '-' }, call.cluster, call.group))
        .collect()
}

/// Every protected object is named by an annotation of the set, and the other way round.
#[track_caller]
fn assert_finalizers_are_paired(kube: &Cluster) {
    let annotations = kube.get(SET, "linux")["metadata"]["annotations"].clone();
    let cleanup =
        annotations.as_object().unwrap().iter().filter(|(key, _)| key.starts_with("actions.github.com/cleanup-"));
    let mut named: Vec<_> = cleanup.map(|(_, name)| name.as_str().unwrap().to_owned()).collect();
    let all = ["Role", "RoleBinding", "Secret", "ServiceAccount"].into_iter().flat_map(|kind| kube.list(kind));
    let protected = all.filter(|object| object["metadata"]["finalizers"] == json!([PROTECTION]));
    let mut protected: Vec<_> =
        protected.map(|object| object["metadata"]["name"].as_str().unwrap().to_owned()).collect();
    named.sort();
    protected.sort();
    assert_eq!(named, protected);
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|item| item["name"].as_str().unwrap()).collect()
}
