//! Proxy groups. A test on a real API server returns early where there is none.

mod adoption;
mod disruption;
mod drift;
mod egress;
mod export;
mod faults;
mod first_release;
mod https;
mod ingress;
mod lifecycle;
mod manifest;
mod operator;
mod ownership;
mod repair;
mod rights;
mod rollout;
mod sharing;
mod tailnet;

use serde_json::Value;
use trueup::sandbox::actors::PRIVATE_KEY;

use crate::support::*;

const OUT: &str = "prod/proxygroup/out";
const KINDS: [&str; 8] =
    ["ConfigMap", "Pod", "Role", "RoleBinding", "Secret", "Service", "ServiceAccount", "StatefulSet"];

/// A world whose manifest has the stack `net`, the cluster `prod` and the group `out`.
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

/// `fields` and `class` are the insides of YAML flow maps.
fn manifest(stack: &str, namespace: &str, fields: &str, class: &str) -> String {
    format!(
        "stack: {stack}\nclusters: [{{name: prod, kube: {{context: prod}}}}]\n\
         proxyClasses: [{{name: default, {class}}}]\n\
         proxyGroups: [{{name: out, namespace: {namespace}, {fields}}}]\n"
    )
}

const NO_GROUPS: &str = "stack: net\nclusters: [{name: prod, kube: {context: prod}}]\nproxyGroups: []\n";

impl Site {
    fn on(cluster: impl FnOnce(&World) -> Cluster) -> Self {
        let world = World::new();
        Self { kube: cluster(&world), world }
    }

    fn real() -> Self {
        Self::on(|world| world.real_kube("prod"))
    }

    fn stand_in() -> Self {
        Self::on(|world| world.kube("prod"))
    }

    fn declare(&self, fields: &str) -> &Self {
        self.declare_with_class(fields, "")
    }

    fn declare_with_class(&self, fields: &str, class: &str) -> &Self {
        self.manifest(&manifest("net", &self.kube.namespace, fields, class));
        self
    }

    /// As [`World::apply`], at full verbosity, which must show no secret.
    #[track_caller]
    fn apply(&self) -> Output {
        let output = without_secrets(self.run(&["apply", "--auto-approve", "--allow-delete", "-vv"]).succeeds());
        self.assert_in_sync();
        output
    }

    /// The group's planned differences, as `PATH BEFORE -> AFTER (NOTE)`.
    #[track_caller]
    fn diff(&self) -> Vec<String> {
        let line = |difference: &Value| {
            let note = difference["note"].as_str().map(|note| format!(" ({note})")).unwrap_or_default();
            format!(
                "{} {} -> {}{note}",
                difference["path"].as_str().unwrap(),
                difference["before"],
                difference["after"]
            )
        };
        without_secrets(self.plan()).change(OUT)["diff"].as_array().unwrap().iter().map(line).collect()
    }

    fn config(&self, ordinal: u32) -> Value {
        serde_json::from_str(&self.kube.secret(&format!("out-{ordinal}-config"), "cap-106.hujson").unwrap()).unwrap()
    }

    fn template(&self) -> Value {
        self.kube.get("StatefulSet", "out")["spec"]["template"].clone()
    }

    fn variable(&self, name: &str) -> Value {
        let template = self.template();
        let all = template["spec"]["containers"][0]["env"].as_array().unwrap();
        all.iter().find(|variable| variable["name"] == name).map_or(Value::Null, |variable| variable["value"].clone())
    }

    /// Leaves out-0 waiting for a new key, with its device still there: it started during an outage.
    fn lock_out_first_pod(&self) {
        self.kube.actors(|actors| actors.control_outage = true);
        self.kube.delete("Pod", "out-0");
        self.sandbox.settle();
        self.kube.actors(|actors| actors.control_outage = false);
    }

    fn pod_uid(&self, ordinal: u32) -> Value {
        self.kube.get("Pod", &format!("out-{ordinal}"))["metadata"]["uid"].clone()
    }

    fn device_of(&self, ordinal: u32) -> String {
        self.kube.secret(&format!("out-{ordinal}"), "device_id").unwrap()
    }
}

fn objects(kube: &Cluster) -> Vec<String> {
    KINDS.iter().flat_map(|kind| kube.names(kind).into_iter().map(move |name| format!("{kind}/{name}"))).collect()
}

fn deleted_hostnames(world: &World) -> Vec<String> {
    world.tailnet().deleted_devices.into_iter().map(|device| device.hostname).collect()
}

#[track_caller]
fn assert_tailnet(world: &World, hostnames: &[&str]) {
    let tailnet = world.tailnet();
    assert_eq!(tailnet.hostnames(), hostnames);
    assert!(tailnet.live_keys().is_empty(), "{:?}", tailnet.live_keys());
}

/// `status` shows the first resource as unhealthy, and says why.
#[track_caller]
fn assert_unhealthy(world: &World, why: &str) {
    let status = world.run_read_only(&["status", "-o", "json"]).succeeds().says(why);
    assert_eq!(status.json()["resources"][0]["healthy"], false, "{status}");
}

/// The start of a key, and of a state or config Secret, also in base64.
const SECRET_MARKS: [&str; 5] = ["tskey-", PRIVATE_KEY, "dHNrZXkt", "cHJpdmtleT", "eyJ"];

#[track_caller]
fn without_secrets(output: Output) -> Output {
    SECRET_MARKS.into_iter().fold(output, Output::never_says)
}
