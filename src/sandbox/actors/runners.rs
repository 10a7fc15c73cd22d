//! The Actions Runner Controller.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Client, Step, digest, owner_reference, stub};
use super::runner_pods;
use crate::sandbox::kube::{Scope, crd, is_terminating, merge_patch, name_of, namespace_of, secret_value};
use crate::sandbox::wire::text;

pub const CONTROLLER_NAMESPACE: &str = "arc-systems";
pub const CONTROLLER_VERSION: &str = "0.14.2";

const CONTROLLER: &str = "arc-gha-rs-controller";
const API: &str = "actions.github.com/v1alpha1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const FINALIZER: &str = "autoscalingrunnerset.actions.github.com/finalizer";
const ID: &str = "runner-scale-set-id";

/// The annotations, after `actions.github.com/cleanup-`, that name objects whose finalizer goes with the set.
const CLEANUP: &[(&str, &str, &str)] = &[
    ("kubernetes-mode-role-binding-name", RBAC, "RoleBinding"),
    ("kubernetes-mode-role-name", RBAC, "Role"),
    ("kubernetes-mode-service-account-name", "v1", "ServiceAccount"),
    ("no-permission-service-account-name", "v1", "ServiceAccount"),
    ("github-secret-name", "v1", "Secret"),
    ("manager-role-binding", RBAC, "RoleBinding"),
    ("manager-role-name", RBAC, "Role"),
];

/// A scale set was registered with GitHub, or deregistered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registration {
    pub registered: bool,
    /// The same for all clusters that register one URL, group and name at a time.
    pub id: usize,
    pub cluster: String,
    pub url: String,
    pub group: String,
    pub name: String,
}

pub fn runner_crds() -> Vec<Value> {
    let [mut set, listener] = ["AutoscalingRunnerSet", "AutoscalingListener"]
        .map(|kind| crd("actions.github.com", "v1alpha1", kind, Scope::Namespaced));
    let containers =
        keyed("name", json!({"env": keyed("name", json!({})), "volumeMounts": keyed("mountPath", json!({}))}));
    let pod =
        open(json!({"containers": containers, "initContainers": containers, "volumes": keyed("name", json!({}))}));
    set["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        open(json!({"spec": open(json!({"template": open(json!({"spec": pod}))}))}));
    vec![set, listener]
}

fn open(properties: Value) -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": properties})
}

/// A list that server-side apply merges by `key`, which it does only where the schema says so.
fn keyed(key: &str, mut properties: Value) -> Value {
    properties[key] = json!({"type": "string"});
    let mut item = open(properties);
    item["required"] = json!([key]);
    json!({"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key], "items": item})
}

/// The controller's Namespace and Deployment. The actor takes its own version from the image's tag.
pub fn runner_controller(version: &str) -> Vec<Value> {
    let selector = json!({"app.kubernetes.io/name": "gha-rs-controller"});
    let image = format!("ghcr.io/actions/gha-runner-scale-set-controller:{version}");
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"namespace": CONTROLLER_NAMESPACE, "name": CONTROLLER, "labels": {
            "app.kubernetes.io/name": "gha-rs-controller", "app.kubernetes.io/part-of": "gha-rs-controller",
            "app.kubernetes.io/version": version,
            "actions.github.com/controller-service-account-name": CONTROLLER,
            "actions.github.com/controller-service-account-namespace": CONTROLLER_NAMESPACE,
        }},
        "spec": {"replicas": 1, "selector": {"matchLabels": selector}, "template": {
            "metadata": {"labels": selector},
            "spec": {"serviceAccountName": CONTROLLER, "containers": [{"name": "manager", "image": image}]},
        }},
    });
    vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": CONTROLLER_NAMESPACE}}), deployment]
}

pub(super) async fn reconcile(client: &Client<'_>) -> Step {
    if !client.actors.runner_controller {
        return Ok(());
    }
    let sets = client.list(API, "AutoscalingRunnerSet").await?;
    if sets.is_empty() {
        return Ok(());
    }
    let Some(controller) = client.find(&stub("apps/v1", "Deployment", CONTROLLER_NAMESPACE, CONTROLLER)).await? else {
        return Ok(());
    };
    let image = text(&controller["spec"]["template"]["spec"]["containers"][0]["image"]);
    let build = image.rsplit(':').next().unwrap_or_default();
    let mut outcome = Ok(());
    for mut set in sets {
        let step = if is_terminating(&set) {
            tear_down(client, &mut set).await
        } else if !accepts(build, text(&set["metadata"]["labels"]["app.kubernetes.io/version"])) {
            client.delete(&set).await
        } else {
            bring_up(client, &mut set, image).await
        };
        outcome = outcome.and(step);
    }
    outcome
}

fn minor(version: &str) -> Option<(u32, u32)> {
    let mut parts = version.split('.');
    Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
}

fn accepts(build: &str, label: &str) -> bool {
    build == label
        || build == "dev"
        || build.starts_with("canary-")
        || minor(build) >= Some((0, 12)) && minor(build) == minor(label)
}

fn annotation<'a>(set: &'a Value, name: &str) -> Option<&'a str> {
    set["metadata"]["annotations"][name].as_str()
}

/// Whether the controller can read the set's credentials, and GitHub takes them.
async fn reaches_github(client: &Client<'_>, set: &Value) -> Step<bool> {
    let secret = stub("v1", "Secret", namespace_of(set), text(&set["spec"]["githubConfigSecret"]));
    let secret = client.find(&secret).await?.unwrap_or_default();
    let has = |key: &str| secret_value(&secret, key).is_some_and(|value| !value.is_empty());
    let has_app = ["github_app_id", "github_app_installation_id", "github_app_private_key"].into_iter().all(has);
    let mut has_rights = true;
    for kind in ["Role", "RoleBinding"] {
        let manager = stub(RBAC, kind, namespace_of(set), &format!("{}-gha-rs-manager", name_of(set)));
        has_rights &= client.find(&manager).await?.is_some();
    }
    let is_refused = client.actors.bad_github_credentials || runner_pods::has_refused_token(client, set).await?;
    Ok(has_rights && has("github_token") != has_app && !is_refused)
}

#[derive(PartialEq)]
enum GitHubCall {
    Register,
    Deregister,
}

fn tell_github(client: &Client<'_>, set: &Value, call: GitHubCall) -> Registration {
    let registered = call == GitHubCall::Register;
    let spec = &set["spec"];
    let log = &mut client.state().registrations;
    let mut entry = Registration {
        registered,
        id: log.len() + 1,
        cluster: client.cluster.to_owned(),
        url: text(&spec["githubConfigUrl"]).to_owned(),
        group: spec["runnerGroup"].as_str().unwrap_or("Default").to_owned(),
        name: spec["runnerScaleSetName"].as_str().unwrap_or(name_of(set)).to_owned(),
    };
    let last = log.iter().rfind(|old| (&old.url, &old.group, &old.name) == (&entry.url, &entry.group, &entry.name));
    if let Some(last) = last.filter(|last| last.registered) {
        entry.id = last.id;
    }
    // A step that lost a race is taken again, and is still one call to GitHub.
    if last.is_none_or(|last| (last.registered, &last.cluster) != (registered, &entry.cluster)) {
        log.push(entry.clone());
    }
    entry
}

/// The listener, its pod, its Role and its RoleBinding, by name only.
fn listener_objects(set: &Value) -> [Value; 4] {
    let (namespace, spec) = (namespace_of(set), &set["spec"]);
    let hash = digest(&json!([namespace, spec["runnerGroup"], spec["githubConfigUrl"]]));
    let name = format!("{}-{hash}-listener", name_of(set));
    [
        stub(API, "AutoscalingListener", CONTROLLER_NAMESPACE, &name),
        stub("v1", "Pod", CONTROLLER_NAMESPACE, &name),
        stub(RBAC, "Role", namespace, &name),
        stub(RBAC, "RoleBinding", namespace, &name),
    ]
}

async fn register(client: &Client<'_>, set: &mut Value) -> Step {
    if !reaches_github(client, set).await? {
        return Ok(());
    }
    let entry = tell_github(client, set, GitHubCall::Register);
    let mut path = entry.url.split('/').skip(3);
    let labels = match (path.next(), path.next()) {
        (Some("enterprises"), name) => json!({"actions.github.com/enterprise": name}),
        (owner, repository) => {
            json!({"actions.github.com/organization": owner, "actions.github.com/repository": repository})
        }
    };
    let annotations = json!({
        ID: entry.id.to_string(), "actions.github.com/runner-group-name": entry.group,
        "actions.github.com/runner-scale-set-name": entry.name,
    });
    client.patch(set, json!({"metadata": {"labels": labels, "annotations": annotations}})).await?;
    client.patch_status(set, json!({"phase": "Pending"})).await
}

async fn bring_up(client: &Client<'_>, set: &mut Value, image: &str) -> Step {
    client.add_finalizer(set, FINALIZER).await?;
    if annotation(set, ID).is_none() {
        return register(client, set).await;
    }

    let hash = digest(&json!([set["spec"], annotation(set, "actions.github.com/values-hash")]));
    let marks = json!({"actions.github.com/change-hash": hash});
    client.patch(set, json!({"metadata": {"annotations": marks}})).await?;
    let mut objects = listener_objects(set);
    let shared = json!({"metadata": {"labels": set["metadata"]["labels"], "annotations": marks}});
    let own_labels = json!({"metadata": {"labels": {
        "app.kubernetes.io/component": "runner-scale-set-listener",
        "actions.github.com/scale-set-name": name_of(set), "actions.github.com/scale-set-namespace": namespace_of(set),
    }}});
    for object in &mut objects {
        merge_patch(object, &shared);
        merge_patch(object, &own_labels);
    }
    let [mut listener, mut pod, mut role, mut binding] = objects;
    let name = name_of(&listener).to_owned();
    listener["spec"] = json!({
        "autoscalingRunnerSetName": name_of(set), "autoscalingRunnerSetNamespace": namespace_of(set),
        "githubConfigUrl": set["spec"]["githubConfigUrl"],
    });
    let listener = client.ensure(&listener).await?;
    if annotation(&listener, "actions.github.com/change-hash") != Some(&hash) {
        client.delete(&pod).await?;
        return client.delete(&listener).await;
    }
    role["rules"] =
        json!([{"apiGroups": ["actions.github.com"], "resources": ["ephemeralrunnersets"], "verbs": ["patch"]}]);
    binding["roleRef"] = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name});
    binding["subjects"] = json!([{"kind": "ServiceAccount", "namespace": CONTROLLER_NAMESPACE, "name": name}]);
    pod["metadata"]["ownerReferences"] = owner_reference(&listener);
    pod["spec"] = json!({"containers": [{"name": "listener", "image": image}]});
    client.ensure(&role).await?;
    client.ensure(&binding).await?;
    runner_pods::run_listener(client, set, pod).await?;

    let jobs = u64::from(client.actors.busy_runner_sets.contains(name_of(set)));
    let runners = set["spec"]["minRunners"].as_u64().unwrap_or(0).max(jobs);
    let running = runner_pods::run_runners(client, set, runners).await?;
    let status = if minor(image.rsplit(':').next().unwrap_or_default()) >= Some((0, 15)) {
        json!({"phase": "Running", "observedGeneration": set["metadata"]["generation"]})
    } else {
        json!({
            "phase": "Running", "currentRunners": runners, "runningEphemeralRunners": running,
            "pendingEphemeralRunners": runners - running, "failedEphemeralRunners": 0,
        })
    };
    client.patch_status(set, status).await
}

async fn tear_down(client: &Client<'_>, set: &mut Value) -> Step {
    for object in listener_objects(set) {
        client.delete(&object).await?;
    }
    runner_pods::run_runners(client, set, 0).await?;
    if client.actors.busy_runner_sets.contains(name_of(set)) {
        return Ok(());
    }
    if annotation(set, ID).is_some() {
        if !reaches_github(client, set).await? {
            return Ok(());
        }
        tell_github(client, set, GitHubCall::Deregister);
        client.patch(set, json!({"metadata": {"annotations": {ID: null}}})).await?;
    }
    for (suffix, api_version, kind) in CLEANUP {
        if let Some(name) = annotation(set, &format!("actions.github.com/cleanup-{suffix}"))
            && let Some(mut object) = client.find(&stub(api_version, kind, namespace_of(set), name)).await?
        {
            client.lift_finalizer(&mut object, "actions.github.com/cleanup-protection").await?;
        }
    }
    client.lift_finalizer(set, FINALIZER).await
}
