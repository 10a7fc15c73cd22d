//! Writes objects, each on the condition that it is still as it was when the change was checked.

use anyhow::{Context, Result, anyhow, ensure};
use k8s_openapi::api::core::v1::Namespace;
use serde_json::{Value, json};

use super::{OWNER_ANNOTATION, compare, labelled, manager, owner_text};
use crate::api::ApiError;
use crate::api::kube::object::NAMESPACE;
use crate::api::kube::{Id, KubeClient, Object, Objects};
use crate::kind::{Stale, Task};
use crate::model::{Cluster, Difference, Marker};
use crate::text::list_some;

/// An apply has no "must not exist". But a create ignores the version that is sent, and no object
/// has this one, so one that has appeared in the meantime gives a conflict.
const VERSION_OF_NOTHING: &str = "1";

/// Every method but [`Writer::store`] calls [`Task::proceed`] itself.
pub struct Writer<'a> {
    task: &'a Task,
    pub kube: KubeClient<'a>,
    manager: String,
    /// The objects as the plan read them, kept up with our own writes. Any other is taken as absent.
    known: Objects,
}

impl<'a> Writer<'a> {
    pub fn new(task: &'a Task, cluster: &'a Cluster, known: Objects) -> Self {
        Self { task, kube: KubeClient::new(&task.session.api, cluster), manager: manager(&task.session.stack), known }
    }

    pub fn known(&self, id: &Id) -> Option<&Object> {
        self.known.get(id)
    }

    pub async fn create_namespace(&mut self, name: &str) -> Result<()> {
        let namespace = Object::from_typed(NAMESPACE.cluster_id(name), &Namespace::default());
        self.apply(&labelled(namespace, &self.task.session.stack)).await
    }

    /// Creates or updates the object. One that is in sync costs no request.
    pub async fn apply(&mut self, wanted: &Object) -> Result<()> {
        let verb = match self.known.get(&wanted.id) {
            // Applying to a terminating object can succeed, and then vanish with it.
            Some(live) if live.is_terminating() => self.delete(&wanted.id).await.map(|()| "creating")?,
            Some(live) if compare(wanted, live, &self.manager).changes.is_empty() => return Ok(()),
            Some(_) => "updating",
            None => "creating",
        };
        self.task.proceed(&format!("{verb} {}", wanted.id))?;
        self.store(wanted).await
    }

    /// An apply that a signal does not stop, for a value that would otherwise be lost.
    pub async fn store(&mut self, wanted: &Object) -> Result<()> {
        let comparison =
            self.known.get(&wanted.id).map(|live| compare(wanted, live, &self.manager)).unwrap_or_default();
        if let Some(owners) = comparison.owners {
            self.merge(&wanted.id, json!({"metadata": {"managedFields": owners}})).await?;
        }
        let live = self.known.get(&wanted.id);
        let mut body = wanted.clone();
        body.json["metadata"]["resourceVersion"] = json!(live.map_or(VERSION_OF_NOTHING, Object::version));
        if let Some(live) = live {
            body.json["metadata"]["uid"] = json!(live.uid());
        }
        let result = self.kube.apply(&body, &self.manager, comparison.needs_force).await;
        self.keep(&wanted.id, result).await?;
        self.check_stored_as_sent(wanted)
    }

    /// The reply to an apply is the object as it was stored, so only admission can have changed a value in it.
    fn check_stored_as_sent(&self, sent: &Object) -> Result<()> {
        let changes = self.known.get(&sent.id).map(|stored| compare(sent, stored, &self.manager).changes);
        let overruled = changes.iter().flatten().filter(|change| !change.after.is_null()).map(|change| {
            let Difference { path, before, after, .. } = change.difference(&sent.id);
            format!("{path} as {before} in place of {after}")
        });
        let overruled: Vec<_> = overruled.collect();
        ensure!(
            overruled.is_empty(),
            "an admission policy of the cluster, such as AKS's Deployment Safeguards, stored {}; declare what it stores, or exempt the namespace from it",
            list_some(&overruled)
        );
        Ok(())
    }

    pub async fn patch_metadata(&mut self, id: &Id, metadata: Value, step: &str) -> Result<()> {
        self.patch(id, json!({"metadata": metadata}), step).await
    }

    /// A merge patch, which leaves the rest of what we have applied as it is.
    pub async fn patch(&mut self, id: &Id, patch: Value, step: &str) -> Result<()> {
        self.task.proceed(step)?;
        self.merge(id, patch).await
    }

    async fn merge(&mut self, id: &Id, mut patch: Value) -> Result<()> {
        let Some(live) = self.known.get(id) else { return Ok(()) };
        patch["metadata"]["resourceVersion"] = json!(live.version());
        let result = self.kube.merge(id, &self.manager, &patch).await;
        self.keep(id, result).await
    }

    /// Writes the marker, and nothing else.
    pub async fn mark(&mut self, anchor: &Id, marker: &Marker) -> Result<()> {
        let annotations = json!({"annotations": {OWNER_ANNOTATION: owner_text(&self.task.session.stack, marker)}});
        self.patch_metadata(anchor, annotations, &format!("updating the marker on {anchor}")).await
    }

    /// Takes the marker off, and nothing else.
    pub async fn release(&mut self, anchor: &Id) -> Result<()> {
        self.patch_metadata(
            anchor,
            json!({"annotations": {OWNER_ANNOTATION: null}}),
            &format!("removing the marker from {anchor}"),
        )
        .await
    }

    async fn keep(&mut self, id: &Id, result: Result<Object, ApiError>) -> Result<()> {
        let error = match result {
            Ok(written) => {
                self.known.insert(id.clone(), written);
                return Ok(());
            }
            Err(error) => error,
        };
        // 409 is also a clash with another manager, and the uid of an earlier object gives 422, so a read decides.
        if [404, 409, 422].into_iter().any(|status| error.is(status))
            && self.kube.get(id).await?.as_ref().map(Object::version) != self.known.get(id).map(Object::version)
        {
            return Err(Stale::Moved(format!("{id} has changed since it was read")).into());
        }
        Err(error).with_context(|| format!("cannot write {id}"))
    }

    /// Deletes the object, if it is known, and waits until it is gone. No finalizer is lifted.
    pub async fn delete(&mut self, id: &Id) -> Result<()> {
        self.delete_saying(id, |left| match left.finalizers().collect::<Vec<_>>().join(", ") {
            held if held.is_empty() => format!("waiting for {id} to go"),
            held => format!("waiting for {id} to go, which the controller of {held} must allow"),
        })
        .await
    }

    /// As [`Writer::delete`], with `state` to say what holds the object.
    pub async fn delete_saying(&mut self, id: &Id, state: impl Fn(&Object) -> String) -> Result<()> {
        let Some(live) = self.known.remove(id) else { return Ok(()) };
        if !live.is_terminating() {
            self.task.proceed(&format!("deleting {id}"))?;
            self.kube.delete(&live).await.map_err(|error| match error.is(409) {
                true => anyhow!(Stale::Moved(format!("{id} has been replaced since it was read"))),
                false => anyhow!(error).context(format!("cannot delete {id}")),
            })?;
        }
        let mut watch = self.task.watch();
        while let Some(left) = self.kube.get(id).await?.filter(|left| left.uid() == live.uid()) {
            watch.pause(&state(&left)).await?;
        }
        Ok(())
    }
}
