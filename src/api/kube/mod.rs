//! Kubernetes: one client per cluster, made when it is first needed, and requests on JSON objects.

mod cloud;
mod connect;
mod exec;
mod explain;
mod identity;
pub mod object;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use http::Method;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, Preconditions};
use serde_json::{Value, json};
use url::form_urlencoded::Serializer;

use connect::{Connection, Kubeconfigs};
pub use explain::safeguards_advice;
pub use object::{Id, Object, ObjectType, Objects};

use super::limiter::Limiters;
use super::retry::{self, Repeat};
use super::{Api, ApiError, Class, Memo, found};
use crate::clock::{Clock, Server};
use crate::model::{Cluster, Servers};

const PAGE_SIZE: &str = "250";
/// Beyond any real list; it stops a server that hands out tokens for ever.
const MOST_PAGES: usize = 10_000;

/// What the clients of one run share. Clusters are known by their name in the manifest.
pub struct Kube {
    limiters: Limiters,
    kubeconfigs: Kubeconfigs,
    plugins: exec::Plugins,
    connections: Memo<String, Arc<Connection>>,
    served: Memo<(String, &'static str), Arc<Value>>,
    /// Those that have answered.
    servers: Mutex<Servers>,
}

impl Kube {
    pub(super) fn new(parallelism: usize, clock: &Clock) -> Self {
        Self {
            limiters: Limiters::new(parallelism, clock),
            kubeconfigs: Kubeconfigs::default(),
            plugins: exec::Plugins::new(clock),
            connections: Memo::default(),
            served: Memo::default(),
            servers: Mutex::default(),
        }
    }

    pub(super) fn forget_reads(&self) {
        self.served.clear();
    }
}

/// The Kubernetes API of one cluster.
#[derive(Clone, Copy)]
pub struct KubeClient<'a> {
    api: &'a Api,
    cluster: &'a Cluster,
}

/// The objects that a list takes in.
#[derive(Clone, Copy)]
pub enum Which<'a> {
    All,
    /// A label selector.
    Labelled(&'a str),
    /// A field selector.
    Fields(&'a str),
}

impl<'a> Which<'a> {
    fn parameter(self) -> Option<(&'a str, &'a str)> {
        match self {
            Self::All => None,
            Self::Labelled(selector) => Some(("labelSelector", selector)),
            Self::Fields(selector) => Some(("fieldSelector", selector)),
        }
    }
}

struct Call<'a> {
    method: Method,
    path: String,
    query: &'a [(&'a str, &'a str)],
    /// With its content type.
    body: Option<(&'static str, &'a Value)>,
}

impl<'a> Call<'a> {
    fn get(path: String, query: &'a [(&'a str, &'a str)]) -> Self {
        Self { method: Method::GET, path, query, body: None }
    }
}

fn incomplete(what: &str) -> ApiError {
    ApiError::fatal(format!("Kubernetes' reply about {what} is incomplete; check the server's address and any proxy"))
}

impl<'a> KubeClient<'a> {
    pub fn new(api: &'a Api, cluster: &'a Cluster) -> Self {
        Self { api, cluster }
    }

    pub fn clock(&self) -> &'a Clock {
        &self.api.clock
    }

    /// The cluster's `kube.namespaces`; empty when all of it may be read.
    pub fn namespaces(&self) -> &'a [String] {
        self.cluster.kube.as_ref().map_or(&[], |access| &access.namespaces)
    }

    /// Whether a custom type is installed. Asking for its objects would not tell: without rights
    /// on them the answer is 403 either way.
    pub async fn serves(&self, of: &'static ObjectType) -> Result<bool, ApiError> {
        let discover = || async {
            match self.send(Call::get(of.group_path(), &[])).await {
                Err(error) if error.is(404) || error.code == explain::NO_SUCH_PATH => Ok(Arc::default()),
                reply => reply.map(Arc::new),
            }
        };
        let group = self.api.kube.served.get((self.cluster.name.clone(), of.api_version), discover).await?;
        Ok(object::items(&group["resources"]).iter().any(|resource| resource["name"] == of.plural))
    }

    /// The URL at which this run reaches the API server.
    pub async fn server(&self) -> Result<String, ApiError> {
        Ok(format!("https://{}", self.connection().await?.server))
    }

    /// The 32 of Kubernetes 1.32.
    pub async fn minor_version(&self) -> Result<u32, ApiError> {
        let read = || async { self.send(Call::get("/version".to_owned(), &[])).await.map(Arc::new) };
        let version = self.api.kube.served.get((self.cluster.name.clone(), "version"), read).await?;
        // Managed clusters say `32+`.
        object::text(&version["minor"]).trim_end_matches('+').parse().map_err(|_| incomplete("its version"))
    }

    pub async fn get(&self, id: &Id) -> Result<Option<Object>, ApiError> {
        let reply = found(self.send(Call::get(id.path(), &[])).await)?;
        reply.map(|json| Object::from_reply(id.of, json).ok_or_else(|| incomplete(id.of.plural))).transpose()
    }

    /// Those of the objects that exist.
    pub async fn get_all(&self, ids: impl IntoIterator<Item = Id>) -> Result<Objects, ApiError> {
        let reads: Vec<_> = ids.into_iter().map(|id| async move { self.get(&id).await }).collect();
        let found = futures::future::try_join_all(reads).await?;
        Ok(found.into_iter().flatten().map(|object| (object.id.clone(), object)).collect())
    }

    pub async fn list(
        &self,
        of: &'static ObjectType,
        namespace: &str,
        which: Which<'_>,
    ) -> Result<Vec<Object>, ApiError> {
        self.pages(of, of.path(namespace), which).await
    }

    /// Of the whole cluster, whatever `kube.namespaces` says.
    pub async fn list_cluster(&self, of: &'static ObjectType, which: Which<'_>) -> Result<Vec<Object>, ApiError> {
        self.pages(of, of.cluster_path(), which).await
    }

    /// In each of `kube.namespaces`, or else in the whole cluster.
    pub async fn list_everywhere(&self, of: &'static ObjectType, which: Which<'_>) -> Result<Vec<Object>, ApiError> {
        let namespaces: BTreeSet<_> = self.namespaces().iter().collect();
        if namespaces.is_empty() {
            return self.list_cluster(of, which).await;
        }
        let reads: Vec<_> = namespaces.into_iter().map(|namespace| self.list(of, namespace, which)).collect();
        Ok(futures::future::try_join_all(reads).await?.into_iter().flatten().collect())
    }

    /// The objects of this name, wherever [`Self::list_everywhere`] looks.
    pub async fn all_named(&self, of: &'static ObjectType, name: &str) -> Result<Vec<Object>, ApiError> {
        self.list_everywhere(of, Which::Fields(&format!("metadata.name={name}"))).await
    }

    pub async fn events(&self, about: &Object) -> Result<Vec<Object>, ApiError> {
        self.list(object::EVENT, &about.id.namespace, Which::Fields(&format!("involvedObject.uid={}", about.uid())))
            .await
    }

    async fn pages(&self, of: &'static ObjectType, path: String, which: Which<'_>) -> Result<Vec<Object>, ApiError> {
        let mut objects = Vec::new();
        let mut token: Option<String> = None;
        for _ in 0..MOST_PAGES {
            let mut query = Vec::from_iter(which.parameter());
            query.push(("limit", PAGE_SIZE));
            query.extend(token.as_deref().map(|token| ("continue", token)));
            let mut page = self.send(Call::get(path.clone(), &query)).await?;
            let Some(Value::Array(items)) = page.get_mut("items").map(Value::take) else {
                return Err(incomplete(of.plural));
            };
            for item in items {
                objects.push(Object::from_reply(of, item).ok_or_else(|| incomplete(of.plural))?);
            }
            match object::text(&page["metadata"]["continue"]) {
                "" => return Ok(objects),
                next if token.as_deref() == Some(next) => break,
                next => token = Some(next.to_owned()),
            }
        }
        Err(ApiError::fatal(format!("the pages of Kubernetes' list of {} do not end", of.plural)))
    }

    /// Server-side apply.
    pub async fn apply(&self, object: &Object, manager: &str, force: bool) -> Result<Object, ApiError> {
        let mut query = vec![("fieldManager", manager), ("fieldValidation", "Strict")];
        query.extend(force.then_some(("force", "true")));
        self.patch(&object.id, &query, ("application/apply-patch+yaml", &object.json)).await
    }

    /// A JSON merge patch.
    pub async fn merge(&self, id: &Id, manager: &str, patch: &Value) -> Result<Object, ApiError> {
        self.patch(id, &[("fieldManager", manager)], ("application/merge-patch+json", patch)).await
    }

    async fn patch(&self, id: &Id, query: &[(&str, &str)], body: (&'static str, &Value)) -> Result<Object, ApiError> {
        let reply = self.send(Call { method: Method::PATCH, path: id.path(), query, body: Some(body) }).await?;
        Object::from_reply(id.of, reply).ok_or_else(|| incomplete(id.of.plural))
    }

    /// Starts to delete this very object: one of the same name that has replaced it gives 409.
    pub async fn delete(&self, object: &Object) -> Result<(), ApiError> {
        let options = json!(DeleteOptions {
            api_version: Some("v1".to_owned()),
            kind: Some("DeleteOptions".to_owned()),
            propagation_policy: Some("Background".to_owned()),
            preconditions: Some(Preconditions { uid: Some(object.uid().to_owned()), resource_version: None }),
            ..DeleteOptions::default()
        });
        let call = Call {
            method: Method::DELETE,
            path: object.id.path(),
            query: &[],
            body: Some(("application/json", &options)),
        };
        found(self.send(call).await).map(drop)
    }

    async fn connection(&self) -> Result<Arc<Connection>, ApiError> {
        let connect = || async { connect::connect(self.api, self.cluster).await.map(Arc::new) };
        self.api.kube.connections.get_if(self.cluster.name.clone(), |held| held.is_fresh(), connect).await
    }

    async fn send(&self, call: Call<'_>) -> Result<Value, ApiError> {
        let name = &self.cluster.name;
        let what = format!("{} {} on {name}", call.method, call.path);
        // Every patch names the version that it was planned from. A delete names only the object.
        let repeat = match call.method {
            Method::GET => Repeat::Read,
            Method::PATCH => Repeat::Conditional,
            _ => Repeat::Never,
        };
        // Made first, so that a slow login does not use up the request's time.
        self.connection().await?;
        retry::send(&self.api.kube.limiters.of(name.clone()), repeat, &what, || async {
            let connection = self.connection().await?;
            let result = attempt(*self, &connection, &call).await;
            if result.is_ok() {
                self.api.kube.note_server(name, &connection.url);
            }
            if result.as_ref().is_err_and(|error| error.class == Class::Expired)
                && Arc::ptr_eq(&connection, &self.connection().await?)
            {
                self.api.kube.connections.forget(name);
            }
            result
        })
        .await
    }
}

async fn attempt(kube: KubeClient<'_>, connection: &Connection, call: &Call<'_>) -> Result<Value, ApiError> {
    let query = Serializer::new(String::new()).extend_pairs(call.query).finish();
    let mut request = http::Request::builder()
        .method(call.method.clone())
        .uri(if query.is_empty() { call.path.clone() } else { format!("{}?{query}", call.path) })
        .header("accept", "application/json")
        .header("user-agent", concat!("trueup/", env!("CARGO_PKG_VERSION")));
    if let Some((content_type, _)) = call.body {
        request = request.header("content-type", content_type);
    }
    let body = call.body.map(|(_, body)| body.to_string().into_bytes()).unwrap_or_default();
    let request = request
        .body(body.into())
        .map_err(|error| ApiError::fatal(format!("cannot form a request for {}: {error}", call.path)))?;

    let unanswered = |error: kube::Error| explain::unanswered(connection, &error).caused_by(error);
    let (head, body) = connection.client.send(request).await.map_err(unanswered)?.into_parts();
    let body: Value = serde_json::from_slice(&body.collect_bytes().await.map_err(unanswered)?).unwrap_or_default();
    match head.status.is_success() {
        true if body.is_object() => {
            let date = head.headers.get("date").and_then(|date| date.to_str().ok());
            kube.clock().note_date(Server::Cluster(&kube.cluster.name), date);
            Ok(body)
        }
        true => Err(incomplete(&call.path)),
        false => Err(explain::refusal(connection, call, &head, &body)),
    }
}
