//! How actors reach a cluster: in memory for the stand-in, over HTTPS for a real server.

use std::sync::MutexGuard;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Actors, CONTROLLER_NAMESPACE};
use crate::sandbox::kube::{self, MERGE_PATCH, collection_path, object_path};
use crate::sandbox::server::Shared;
use crate::sandbox::state::{lock, rfc3339};
use crate::sandbox::wire::{items, text};
use crate::sandbox::{Reply, Request, State};

/// A real API server.
#[derive(Clone)]
pub struct Remote {
    http: reqwest::Client,
    url: String,
    token: String,
    namespace: Option<String>,
}

impl Remote {
    /// `ca` is PEM and `token` an administrator's. With a `namespace`, the server seems to hold
    /// no other but the runner controller's, so that many sandboxes can share it.
    pub fn new(url: &str, ca: &str, token: &str, namespace: Option<&str>) -> anyhow::Result<Self> {
        let http = reqwest::Client::builder()
            .tls_certs_only([reqwest::Certificate::from_pem(ca.as_bytes())?])
            .no_proxy()
            .timeout(Duration::from_secs(30))
            .build()?;
        Ok(Self { http, url: url.to_owned(), token: token.to_owned(), namespace: namespace.map(str::to_owned) })
    }

    /// Sends a request as the administrator.
    pub async fn send(&self, method: &str, target: &str, content_type: &str, body: &Value) -> Reply {
        let mut request = kube::request(method, target, content_type, body);
        request.headers.insert("authorization".into(), format!("Bearer {}", self.token));
        self.forward(&request).await
    }

    pub(in crate::sandbox) async fn forward(&self, request: &Request) -> Reply {
        let exchange = async {
            let url = format!("{}{}?{}", self.url, request.path, request.query);
            let mut outgoing = self.http.request(request.method.parse()?, url).body(request.body.clone());
            for name in ["authorization", "content-type", "accept", "user-agent"] {
                if let Some(value) = request.header(name) {
                    outgoing = outgoing.header(name, value);
                }
            }
            let response = outgoing.send().await?;
            let mut reply = Reply::empty(response.status().as_u16());
            for name in ["content-type", "retry-after", "warning"] {
                for value in response.headers().get_all(name) {
                    reply = reply.header(name, value.to_str()?);
                }
            }
            reply.body = response.text().await?;
            if request.method == "GET" && !request.path.contains("/namespaces/") {
                self.hide_other_namespaces(&mut reply);
            }
            anyhow::Ok(reply)
        };
        exchange.await.unwrap_or_else(|error| kube::error(502, "BadGateway", &format!("{error:#}")))
    }

    fn hide_other_namespaces(&self, reply: &mut Reply) {
        let Some(own) = &self.namespace else { return };
        let mut list = reply.value();
        if let Some(items) = list.get_mut("items").and_then(Value::as_array_mut) {
            items.retain(|item| ["", own, CONTROLLER_NAMESPACE].contains(&kube::namespace_of(item)));
            reply.body = list.to_string();
        }
    }
}

/// The end of an actor's step. The error is the server's refusal.
pub(super) type Step<T = ()> = Result<T, Reply>;

/// The `status` of a condition.
#[derive(Clone, Copy, Serialize)]
pub(super) enum Truth {
    True,
    False,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

pub(super) struct Client<'a> {
    shared: &'a Shared,
    remote: Option<Remote>,
    written: AtomicBool,
    pub cluster: &'a str,
    pub actors: Actors,
}

impl<'a> Client<'a> {
    pub fn new(shared: &'a Shared, cluster: &'a str) -> Option<Self> {
        let actors = lock(&shared.state).kube.get(cluster)?.actors.clone();
        let remote = lock(&shared.remotes).get(cluster).cloned();
        Some(Self { shared, remote, written: AtomicBool::new(false), cluster, actors })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.shared.state)
    }

    /// As Kubernetes writes a time.
    pub fn now(&self) -> String {
        rfc3339(self.state().clock.now())
    }

    /// Changes what the actors remember. They see it from their next turn on.
    pub fn edit_actors(&self, edit: impl FnOnce(&mut Actors)) {
        if let Some(cluster) = self.state().kube.get_mut(self.cluster) {
            edit(&mut cluster.actors);
            self.written.store(true, Ordering::Relaxed);
        }
    }

    pub fn has_written(&self) -> bool {
        self.written.load(Ordering::Relaxed)
    }

    async fn send(&self, method: &str, target: &str, body: &Value) -> Step<Value> {
        let content_type = if method == "PATCH" { MERGE_PATCH } else { "application/json" };
        let reply = match &self.remote {
            Some(remote) => remote.send(method, target, content_type, body).await,
            None => match self.state().kube.get_mut(self.cluster) {
                Some(cluster) => cluster.send(method, target, content_type, body),
                None => Reply::empty(503),
            },
        };
        if reply.status >= 300 {
            return Err(reply);
        }
        Ok(reply.value())
    }

    /// The objects of a namespaced kind in every namespace that the actors serve.
    pub async fn list(&self, api_version: &str, kind: &str) -> Step<Vec<Value>> {
        let namespace = self.remote.as_ref().and_then(|remote| remote.namespace.as_deref());
        self.list_in(api_version, kind, namespace.unwrap_or_default()).await
    }

    /// An empty `namespace` means the whole cluster.
    pub async fn list_in(&self, api_version: &str, kind: &str, namespace: &str) -> Step<Vec<Value>> {
        let path = collection_path(&stub(api_version, kind, namespace, ""));
        let mut list = self.send("GET", &path, &Value::Null).await?;
        let Some(Value::Array(mut objects)) = list.get_mut("items").map(Value::take) else { return Ok(Vec::new()) };
        for object in &mut objects {
            object["apiVersion"] = api_version.into();
            object["kind"] = kind.into();
        }
        Ok(objects)
    }

    /// The live form of `object`, if there is one.
    pub async fn find(&self, object: &Value) -> Step<Option<Value>> {
        match self.send("GET", &object_path(object), &Value::Null).await {
            Err(refusal) if refusal.status == 404 => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn create(&self, object: &Value) -> Step<Value> {
        let created =
            self.send("POST", &format!("{}?fieldManager=controller", collection_path(object)), object).await?;
        self.written.store(true, Ordering::Relaxed);
        Ok(created)
    }

    /// The live form of `object`, which is created when it is missing.
    pub async fn ensure(&self, object: &Value) -> Step<Value> {
        match self.find(object).await? {
            Some(live) => Ok(live),
            None => self.create(object).await,
        }
    }

    /// Deletes `object`, if it is there.
    pub async fn delete(&self, object: &Value) -> Step {
        match self.send("DELETE", &object_path(object), &json!({"gracePeriodSeconds": 0})).await {
            Err(refusal) if refusal.status == 404 => {}
            Err(refusal) => return Err(refusal),
            Ok(_) => _ = self.written.fetch_or(!kube::is_terminating(object), Ordering::Relaxed),
        }
        Ok(())
    }

    /// Sends a merge patch, unless it would change nothing, and brings `object` up to date.
    pub async fn patch(&self, object: &mut Value, patch: Value) -> Step {
        self.patch_at(object, "", patch).await
    }

    pub async fn patch_status(&self, object: &mut Value, status: Value) -> Step {
        self.patch_at(object, "/status", json!({"status": status})).await
    }

    async fn patch_at(&self, object: &mut Value, subresource: &str, patch: Value) -> Step {
        if would_change(object, &patch) {
            let target = format!("{}{subresource}?fieldManager=controller", object_path(object));
            let updated = self.send("PATCH", &target, &patch).await?;
            let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
            self.written
                .fetch_or(version(&updated) != version(object) || kube::is_terminating(object), Ordering::Relaxed);
            *object = updated;
        }
        Ok(())
    }

    pub async fn add_finalizer(&self, object: &mut Value, finalizer: &str) -> Step {
        if has_finalizer(object, finalizer) {
            return Ok(());
        }
        let mut finalizers = items(&object["metadata"]["finalizers"]).to_vec();
        finalizers.push(finalizer.into());
        self.write_finalizers(object, finalizers).await
    }

    pub async fn lift_finalizer(&self, object: &mut Value, finalizer: &str) -> Step {
        if !has_finalizer(object, finalizer) {
            return Ok(());
        }
        let mut finalizers = items(&object["metadata"]["finalizers"]).to_vec();
        finalizers.retain(|found| found != finalizer);
        self.write_finalizers(object, finalizers).await
    }

    async fn write_finalizers(&self, object: &mut Value, finalizers: Vec<Value>) -> Step {
        let version = text(&object["metadata"]["resourceVersion"]);
        let patch = json!({"metadata": {"finalizers": finalizers, "resourceVersion": version}});
        self.patch(object, patch).await
    }
}

fn has_finalizer(object: &Value, finalizer: &str) -> bool {
    items(&object["metadata"]["finalizers"]).iter().any(|found| found == finalizer)
}

/// Whether a merge patch would change `target`. Actors ask this on every turn, so it copies nothing.
fn would_change(target: &Value, patch: &Value) -> bool {
    let (Some(fields), Some(changes)) = (target.as_object(), patch.as_object()) else { return target != patch };
    changes.iter().any(|(name, change)| match fields.get(name) {
        Some(field) => change.is_null() || would_change(field, change),
        None => !change.is_null(),
    })
}

/// An object with nothing but its type and name.
pub(super) fn stub(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}})
}

pub(super) fn owner_reference(owner: &Value) -> Value {
    json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": true,
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
    }])
}

/// A short digest, for names that must change with their content.
pub(super) fn digest(value: &Value) -> String {
    use sha2::{Digest, Sha256};
    Sha256::digest(value.to_string())[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}
