//! A test's own hands on a Kubernetes cluster, real or not. What it sends is not logged.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use trueup::sandbox::actors::{self, Actors, Operator};
use trueup::sandbox::kube::{self, APPLY_PATCH, MERGE_PATCH};
use trueup::sandbox::{Reply, Running};

use super::RealKube;

/// The API version of each kind that tests name, and whether it has a namespace.
const KINDS: &[(&str, bool, &[&str])] = &[
    ("v1", false, &["Namespace", "Node"]),
    ("v1", true, &["ConfigMap", "Event", "Pod", "Secret", "Service", "ServiceAccount"]),
    ("apps/v1", true, &["Deployment", "StatefulSet"]),
    ("rbac.authorization.k8s.io/v1", true, &["Role", "RoleBinding"]),
    ("networking.k8s.io/v1", true, &["Ingress"]),
    ("networking.k8s.io/v1", false, &["IngressClass"]),
    ("apiextensions.k8s.io/v1", false, &["CustomResourceDefinition"]),
    ("monitoring.coreos.com/v1", true, &["ServiceMonitor"]),
    ("tailscale.com/v1alpha1", false, &["ProxyClass", "ProxyGroup", "Tailnet"]),
    ("policy/v1", true, &["PodDisruptionBudget"]),
    ("actions.github.com/v1alpha1", true, &["AutoscalingListener", "AutoscalingRunnerSet"]),
];

#[derive(Clone)]
pub struct Cluster {
    /// Where its methods look: `tailscale`, or the test's own namespace on a shared server.
    pub namespace: String,
    sandbox: Arc<Running>,
    key: String,
    real: Option<Arc<RealKube>>,
}

impl Cluster {
    pub(super) fn stand_in(sandbox: Arc<Running>, key: String) -> Self {
        Self { namespace: "tailscale".into(), sandbox, key, real: None }
    }

    pub(super) fn attach(mut self, server: Arc<RealKube>, is_shared: bool) -> Self {
        static NAMESPACES: AtomicUsize = AtomicUsize::new(0);
        self.real = Some(server.clone());
        if is_shared {
            self.namespace = format!("test-{}", NAMESPACES.fetch_add(1, Ordering::Relaxed));
            self.create_namespace();
        }
        self.sandbox.attach(&self.key, server.remote(is_shared.then_some(&self.namespace)));
        self
    }

    /// The same cluster, with methods that look in another namespace.
    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    /// Changes how the actors behave, and lets them act on it.
    pub fn actors(&self, edit: impl FnOnce(&mut Actors)) {
        edit(&mut self.sandbox.state().kube.get_mut(&self.key).unwrap().actors);
        self.sandbox.settle();
    }

    pub fn send(&self, method: &str, target: &str, content_type: &str, body: &Value) -> Reply {
        match &self.real {
            Some(server) => server.send(method, target, content_type, body),
            None => self.sandbox.state().kube.get_mut(&self.key).unwrap().send(method, target, content_type, body),
        }
    }

    #[track_caller]
    fn expect(&self, method: &str, target: &str, content_type: &str, body: &Value) -> Value {
        let reply = self.send(method, target, content_type, body);
        assert!(reply.status < 300, "{method} {target}: {}", reply.body);
        reply.value()
    }

    /// An object with only its type, name and namespace.
    #[track_caller]
    pub fn stub(&self, kind: &str, name: &str) -> Value {
        let (api_version, namespaced, _) = KINDS.iter().find(|row| row.2.contains(&kind)).expect("a known kind");
        let mut stub = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
        if *namespaced {
            stub["metadata"]["namespace"] = json!(self.namespace);
        }
        stub
    }

    #[track_caller]
    pub fn path(&self, kind: &str, name: &str) -> String {
        kube::object_path(&self.stub(kind, name))
    }

    #[track_caller]
    pub fn find(&self, kind: &str, name: &str) -> Option<Value> {
        let reply = self.send("GET", &self.path(kind, name), "", &Value::Null);
        assert!(matches!(reply.status, 200 | 404), "{kind} {name}: {}", reply.body);
        (reply.status == 200).then(|| reply.value())
    }

    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Value {
        self.expect("GET", &self.path(kind, name), "", &Value::Null)
    }

    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        let list = self.expect("GET", &kube::collection_path(&self.stub(kind, "")), "", &Value::Null);
        list["items"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn names(&self, kind: &str) -> Vec<String> {
        self.list(kind).iter().map(|object| object["metadata"]["name"].as_str().unwrap().into()).collect()
    }

    /// A key of a Secret, decoded.
    #[track_caller]
    pub fn secret(&self, name: &str, key: &str) -> Option<String> {
        kube::secret_value(&self.get("Secret", name), key)
    }

    /// A forced server-side apply of `fields`, which need no type, name or namespace.
    #[track_caller]
    pub fn apply_as(&self, manager: &str, kind: &str, name: &str, fields: Value) -> Value {
        let mut object = self.stub(kind, name);
        kube::merge_patch(&mut object, &fields);
        self.apply_object(manager, &object)
    }

    #[track_caller]
    pub fn apply(&self, kind: &str, name: &str, fields: Value) -> Value {
        self.apply_as("someone-else", kind, name, fields)
    }

    #[track_caller]
    fn apply_object(&self, manager: &str, object: &Value) -> Value {
        let target = format!("{}?fieldManager={manager}&force=true", kube::object_path(object));
        self.expect("PATCH", &target, APPLY_PATCH, object)
    }

    /// A merge patch, as `kubectl edit` would send.
    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: Value) -> Value {
        let target = format!("{}?fieldManager=kubectl-edit", self.path(kind, name));
        self.expect("PATCH", &target, MERGE_PATCH, &patch)
    }

    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        self.expect("DELETE", &self.path(kind, name), "", &Value::Null);
    }

    pub fn create_namespace(&self) {
        self.apply("Namespace", &self.namespace, json!({}));
    }

    /// Makes the user with [`super::NAMESPACE_TOKEN`] an administrator of this namespace only.
    pub fn admit_namespace_user(&self) {
        let group = "rbac.authorization.k8s.io";
        let binding = json!({
            "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"apiGroup": group, "kind": "User", "name": "tenant"}],
        });
        self.apply("RoleBinding", "tenant", binding);
    }

    pub fn install_operator(&self) {
        self.install(&published_or("tailscale", actors::operator_objects()));
        self.actors(|actors| actors.operator = Some(Operator::Working));
    }

    /// Installs the controller, or upgrades it to `version`.
    pub fn install_runner_controller(&self, version: &str) {
        self.install(&runner_controller(version));
        self.actors(|actors| actors.runner_controller = true);
    }

    pub fn install_service_monitor_crd(&self) {
        self.install(&[kube::crd("monitoring.coreos.com", "v1", "ServiceMonitor", kube::Scope::Namespaced)]);
    }

    pub fn install(&self, objects: &[Value]) {
        match &self.real {
            Some(server) => server.install(objects),
            None => objects.iter().for_each(|object| _ = self.apply_object("installer", object)),
        }
    }
}

pub(super) fn runner_controller(version: &str) -> Vec<Value> {
    [published_or("arc", actors::runner_crds()), actors::runner_controller(version)].concat()
}

/// Each CRD as its project publishes it, where a copy lies beside the checkout.
fn published_or(project: &str, minimal: Vec<Value>) -> Vec<Value> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/crds").join(project);
    let published = |crd: &Value| {
        let (plural, group) = crd["metadata"]["name"].as_str()?.split_once('.')?;
        let yaml = std::fs::read_to_string(folder.join(format!("{group}_{plural}.yaml"))).ok()?;
        Some(serde_yaml::from_str(&yaml).unwrap())
    };
    minimal.into_iter().map(|crd| published(&crd).unwrap_or(crd)).collect()
}
