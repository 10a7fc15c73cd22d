//! The runners' pod: the entry's template, with what `containerMode` and `githubServerTLS` add.
//! Values and their order are the chart's, since any difference would restart an adopted set.

use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, Container, EnvVar, EnvVarSource, KeyToPath, ObjectFieldSelector, Volume, VolumeMount,
};
use serde::Serialize;
use serde_json::{Value, json};

use super::docker::Layout;
use super::parts::Part;
use super::spec::{Mode, Spec};
use crate::api::kube::object::{items, text};
use crate::kinds::kubernetes::Fields;

pub const RUNNER: &str = "runner";
const RUNNER_IMAGE: &str = "ghcr.io/actions/actions-runner";
pub const WORK: &str = "/home/runner/_work";

/// What others gave an adopted set's pod. A default of ours does not overwrite it.
#[derive(Default)]
pub struct Inherited<'a> {
    runner_image: Option<&'a str>,
    account: Option<&'a str>,
    has_restart_policy: bool,
    docker: Option<Layout>,
}

impl<'a> Inherited<'a> {
    pub fn of(pod: &'a Value, owners: &Fields) -> Self {
        let theirs = |value: &'a Value, owners: Fields| value.as_str().filter(|_| !owners.is_ours());
        let runner = owners.field("containers").item(&json!({"name": RUNNER}));
        Self {
            runner_image: named(&pod["containers"], RUNNER)
                .and_then(|live| theirs(&live["image"], runner.field("image"))),
            account: theirs(&pod["serviceAccountName"], owners.field("serviceAccountName")),
            has_restart_policy: theirs(&pod["restartPolicy"], owners.field("restartPolicy")).is_some(),
            docker: Layout::of(pod),
        }
    }
}

pub struct Pod {
    pub template: Value,
    /// The account that trueup must make for it.
    pub account: Option<Part>,
}

pub fn named<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    items(list).iter().find(|item| item["name"] == name)
}

/// Adds each item at the end of a list of the user's, unless that has one of its name.
pub fn append(list: &mut Value, added: &[impl Serialize]) {
    let missing = added.iter().map(|item| json!(item)).filter(|item| named(list, text(&item["name"])).is_none());
    *list = items(list).iter().cloned().chain(missing).collect();
}

/// Puts the items first, each replaced by the list's own of that name.
pub fn prepend(list: &mut Value, added: &[impl Serialize]) {
    let own_or = |item: Value| named(list, text(&item["name"])).cloned().unwrap_or(item);
    let mut first: Value = added.iter().map(|item| own_or(json!(item))).collect();
    append(&mut first, items(list));
    *list = first;
}

pub fn variable(name: &str, value: &str) -> EnvVar {
    EnvVar { name: name.to_owned(), value: Some(value.to_owned()), value_from: None }
}

pub fn mount(name: &str, path: &str) -> VolumeMount {
    VolumeMount { name: name.to_owned(), mount_path: path.to_owned(), ..VolumeMount::default() }
}

/// The entry's `runner` container, or else a default one.
fn runner_container(pod: &Value, inherited: &Inherited) -> Value {
    let mut runner = named(&pod["containers"], RUNNER).cloned().unwrap_or_else(|| {
        let image = inherited.runner_image.is_none().then(|| format!("{RUNNER_IMAGE}:latest"));
        json!(Container { name: RUNNER.to_owned(), image, ..Container::default() })
    });
    // GitHub's image has no entry point: with no command, each runner would exit at once.
    let is_githubs = text(&runner["image"]).split([':', '@']).next() == Some(RUNNER_IMAGE);
    if is_githubs && runner["command"].is_null() && runner["args"].is_null() {
        runner["command"] = json!(["/home/runner/run.sh"]);
    }
    runner
}

pub fn build(spec: &Spec, inherited: &Inherited, kubernetes_minor: Option<u32>) -> Pod {
    let mut template = spec.runner_template();
    let pod = &mut template["spec"];
    let mut runner = runner_container(pod, inherited);
    let image = runner["image"].as_str().or(inherited.runner_image).unwrap_or_default().to_owned();
    match spec.mode() {
        Some(Mode::Dind) => {
            inherited.docker.unwrap_or(Layout::newest(kubernetes_minor)).add_to(pod, &mut runner, &image)
        }
        Some(Mode::Kubernetes) => {
            add_hooks(&mut runner, "k8s");
            add_work_volume(pod, &mut runner, spec);
        }
        Some(Mode::KubernetesNovolume) => {
            add_hooks(&mut runner, "k8s-novolume");
            append(&mut runner["env"], &[variable("ACTIONS_RUNNER_IMAGE", &image)]);
        }
        None => {}
    }
    add_certificate(pod, &mut runner, spec);
    // In a mode the chart puts the runner first; otherwise it stays where the entry has it.
    if spec.mode().is_some() || pod["containers"].is_null() {
        prepend(&mut pod["containers"], &[&runner]);
    }
    let mut containers = pod["containers"].as_array_mut().into_iter().flatten();
    if let Some(container) = containers.find(|container| container["name"] == RUNNER) {
        *container = runner;
    }

    if pod["restartPolicy"].is_null() && !inherited.has_restart_policy {
        pod["restartPolicy"] = json!("Never");
    }
    let account = if text(&pod["serviceAccountName"]).is_empty() { account(spec, inherited) } else { None };
    if let Some(part) = account {
        pod["serviceAccountName"] = json!(part.name(&spec.name));
    }
    Pod { template, account }
}

fn account(spec: &Spec, inherited: &Inherited) -> Option<Part> {
    let wanted = match spec.mode() {
        Some(Mode::Kubernetes | Mode::KubernetesNovolume) => Part::KubeModeAccount,
        Some(Mode::Dind) | None => Part::NoPermissionAccount,
    };
    let is = |part: Part| inherited.account.is_none_or(|name| name == part.name(&spec.name));
    let follows_mode = spec.mode().is_some() && (is(Part::KubeModeAccount) || is(Part::NoPermissionAccount));
    (is(wanted) || follows_mode).then_some(wanted)
}

fn add_hooks(runner: &mut Value, folder: &str) {
    let own_name = ObjectFieldSelector { field_path: "metadata.name".to_owned(), api_version: None };
    let variables = [
        variable("ACTIONS_RUNNER_CONTAINER_HOOKS", &format!("/home/runner/{folder}/index.js")),
        EnvVar {
            name: "ACTIONS_RUNNER_POD_NAME".to_owned(),
            value: None,
            value_from: Some(EnvVarSource { field_ref: Some(own_name), ..EnvVarSource::default() }),
        },
        variable("ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER", "true"),
    ];
    append(&mut runner["env"], &variables);
}

/// The claim is the user's, and passes through as it is written.
fn add_work_volume(pod: &mut Value, runner: &mut Value, spec: &Spec) {
    let claim = json!({"volumeClaimTemplate": {"spec": spec.work_volume_claim()}});
    prepend(&mut pod["volumes"], &[json!({"name": "work", "ephemeral": claim})]);
    append(&mut runner["volumeMounts"], &[mount("work", WORK)]);
}

fn add_certificate(pod: &mut Value, runner: &mut Value, spec: &Spec) {
    const VOLUME: &str = "github-server-tls-cert";
    let Some(tls) = &spec.github_server_tls else { return };
    let Some(folder) = tls.runner_mount_path.as_deref().filter(|folder| !folder.is_empty()) else { return };
    let source = &tls.certificate_from.config_map_key_ref;
    let (key, path) = (&source.key, format!("{}/{}", folder.trim_end_matches('/'), source.key));
    let files = ConfigMapVolumeSource {
        name: source.name.to_string(),
        items: Some(vec![KeyToPath { key: key.clone(), path: key.clone(), ..KeyToPath::default() }]),
        ..ConfigMapVolumeSource::default()
    };
    prepend(&mut pod["volumes"], &[Volume { name: VOLUME.to_owned(), config_map: Some(files), ..Volume::default() }]);
    append(&mut runner["env"], &[variable("NODE_EXTRA_CA_CERTS", &path), variable("RUNNER_UPDATE_CA_CERTS", "1")]);
    append(&mut runner["volumeMounts"], &[VolumeMount { sub_path: Some(key.clone()), ..mount(VOLUME, &path) }]);
}
