//! Writes a cluster's tags by PATCH and a pool's by PUT, and sees the operation through.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use azure_core::http::Method;
use azure_mgmt_containerservice::models::TagsObject;
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::{AksTags, Holder, KEYS, aks_of, obstacle, plan};
use crate::api::azure::{Call, Provisioning, Reply, ResourceState, code_and_message};
use crate::api::retry::Repeat;
use crate::api::{ApiError, Class};
use crate::kind::{Kind, Stale, Subject, Task};
use crate::model::tags::Tags;
use crate::model::{Aks, Difference};

/// Read-only, except `nodeImageVersion`, which from API version 2026-04-01 asks for a rollback.
const NOT_ECHOED: [&str; 5] = ["nodeImageVersion", "eTag", "provisioningState", "currentOrchestratorVersion", "status"];
/// How long a read may still show the old tags after the operation has ended.
const LONGEST_LAG: Duration = Duration::from_secs(30);
/// An operation may end between Azure's refusal and our look at it, so a refusal is not final at once.
const MOST_IDLE_REFUSALS: u32 = 5;

pub struct Write {
    pub seen: ResourceState,
    /// The whole map, since both requests replace it.
    pub tags: Tags,
}

impl Write {
    /// A key that this write changes, and that `stored` does not have as it was sent.
    fn unmet_key(&self, stored: &Tags) -> Option<&String> {
        self.tags.keys().chain(self.seen.tags.keys()).find(|key| {
            let sent = KEYS.value(&self.tags, key);
            sent != KEYS.value(&self.seen.tags, key) && sent != KEYS.value(stored, key)
        })
    }
}

fn api_error<T>(result: &Result<T>) -> Option<&ApiError> {
    result.as_ref().err()?.downcast_ref()
}

fn pool_has_gone() -> Stale {
    Stale::Moved("the pool has gone".to_owned())
}

struct Writer<'a> {
    kind: &'a AksTags,
    task: &'a Task,
    subject: &'a Subject<AksTags>,
    aks: &'a Aks,
}

/// The request that writes the tags.
struct Request {
    method: Method,
    url: Url,
    body: Value,
    etag: Option<String>,
}

pub async fn write(kind: &AksTags, task: &Task, subject: &Subject<AksTags>, write: Write) -> Result<()> {
    let writer = Writer { kind, task, subject, aks: aks_of(&subject.cluster)? };
    let request = match &subject.name {
        Holder::Cluster => writer.cluster_request(&write)?,
        Holder::Pool(pool) => writer.pool_request(pool, &write).await?,
    };

    task.proceed("writing tags")?;
    // With no eTag, `*` still keeps a PUT from making a pool that has vanished.
    let if_match = Some(request.etag.as_deref().unwrap_or("*"));
    let call =
        Call { method: request.method, url: &request.url, repeat: Repeat::Never, body: Some(&request.body), if_match };
    match task.session.api.azure.arm.send(&writer.aks.subscription, call).await {
        Ok(reply) => {
            if let Some(id) = reply.operation_id() {
                task.record_operation(id);
            }
            writer.await_operation(&reply).await?;
        }
        // If the new tags show, only the reply was lost, and the write is verified like any other. That cannot
        // be left to the next round: after a removal there is no marker, so it would overlook a failed operation.
        Err(error) if error.is_inconclusive() => {
            let state = writer.state().await?;
            if state.tags == write.seen.tags || write.unmet_key(&state.tags).is_some() {
                return Err(error.into());
            }
        }
        Err(error) => return Err(writer.refusal(error).await?),
    }
    writer.verify(&write).await
}

impl Writer<'_> {
    /// Outlasts throttling until the change's deadline: a fleet's pools share one read a second.
    async fn patiently<T, F: Future<Output = Result<T>>>(&self, read: impl Fn() -> F) -> Result<T> {
        let mut watch = self.task.watch();
        loop {
            let result = read().await;
            let Some(error) = api_error(&result).filter(|error| error.class == Class::Throttled) else { return result };
            watch.pause_at_least(error.retry_after.unwrap_or_default(), "Azure is throttling").await?;
        }
    }

    async fn get(&self, url: &Url) -> Result<Reply> {
        let arm = &self.task.session.api.azure.arm;
        self.patiently(|| async { Ok(arm.send(&self.aks.subscription, Call::get(url)).await?) }).await
    }

    async fn state(&self) -> Result<ResourceState> {
        let live = self.patiently(|| self.kind.read(&self.task.session, self.subject)).await?;
        Ok(live.ok_or_else(pool_has_gone)?.state)
    }

    fn check_known(&self, state: &ResourceState) -> Result<()> {
        ensure!(state.provisioning != Provisioning::Unknown, plan::unknown_state(&self.subject.name));
        Ok(())
    }

    /// Whether there was an operation to wait for, on the cluster or on any pool.
    async fn await_idle_cluster(&self) -> Result<bool> {
        let read = || async { Ok(self.task.session.api.azure.cluster(self.aks).await?) };
        let mut watch = self.task.watch();
        let mut was_busy = false;
        while self.patiently(read).await?.is_some_and(|cluster| cluster.is_busy()) {
            was_busy = true;
            watch.pause("another operation is running on the cluster").await?;
        }
        Ok(was_busy)
    }

    /// A PATCH, since a PUT would revalidate the whole cluster, and has reimaged nodes.
    fn cluster_request(&self, write: &Write) -> Result<Request> {
        let body = serde_json::to_value(TagsObject { tags: Some(json!(write.tags)) })?;
        let url = self.task.session.api.azure.url(self.aks, &[])?;
        Ok(Request { method: Method::Patch, url, body, etag: write.seen.etag.clone() })
    }

    /// The pool's own JSON with the new tags. The cluster's profile of it has another shape, and a
    /// typed model would lose the fields that it does not know.
    async fn pool_request(&self, name: &str, write: &Write) -> Result<Request> {
        let url = self.task.session.api.azure.url(self.aks, &["agentPools", name])?;
        let reply = self.get(&url).await;
        if api_error(&reply).is_some_and(|error| error.is(404)) {
            bail!(pool_has_gone());
        }
        let mut pool = reply?.body;
        let now = ResourceState::of_pool(&pool["properties"]);
        self.check_known(&now)?;
        let has_same_tags = now.tags.len() == write.seen.tags.len()
            && now.tags.iter().all(|(key, value)| KEYS.value(&write.seen.tags, key) == Some(value));
        if !has_same_tags || now.provisioning.is_busy() {
            bail!(Stale::Moved("the pool has just changed".to_owned()));
        }
        let failure = obstacle::failed(self.aks, &self.subject.name, &now);
        if let Some(obstacle) = failure.or_else(|| obstacle::unfinished_upgrade(&now)) {
            bail!("{}", obstacle.reason);
        }
        // The cluster's profile may spell a key in another case than the pool itself.
        let spelling = |key| KEYS.find(&now.tags, key).map_or(key, |(live, _)| live.as_str());
        let tags: Tags = write.tags.iter().map(|(key, value)| (spelling(key).to_owned(), value.clone())).collect();
        let mut properties = pool["properties"].take();
        if let Some(fields) = properties.as_object_mut() {
            fields.retain(|key, _| !NOT_ECHOED.contains(&key.as_str()));
            fields.insert("tags".to_owned(), json!(tags));
        }
        Ok(Request { method: Method::Put, url, body: json!({"properties": properties}), etag: now.etag })
    }

    async fn refusal(&self, error: ApiError) -> Result<anyhow::Error> {
        let is_passing = match (error.status, error.code.as_str()) {
            (Some(404 | 412), _) => true,
            (_, code) if code.starts_with("AKSOperationPreempted") => true,
            // Trying again meanwhile would use up a pool's writes, which refill at one a minute.
            (_, "OperationNotAllowed" | "EtagMismatch") => {
                self.await_idle_cluster().await?
                    || self.kind.count_idle_refusal(self.subject.address()) < MOST_IDLE_REFUSALS
            }
            _ => false,
        };
        Ok(if is_passing { Stale::Refused(error).into() } else { error.into() })
    }

    /// A 200 only means accepted. With no URL that may be polled, `verify` watches the resource.
    async fn await_operation(&self, accepted: &Reply) -> Result<()> {
        let Some(link) = accepted.async_operation.as_ref().or(accepted.location.as_ref()) else { return Ok(()) };
        let Ok(url) = self.task.session.api.azure.arm.follow(link) else { return Ok(()) };
        let mut watch = self.task.watch();
        let mut retry_after = accepted.retry_after;
        loop {
            watch.pause_at_least(retry_after, "Azure is updating it").await?;
            let reply = self.get(&url).await;
            match api_error(&reply) {
                Some(error) if error.code.starts_with("AKSOperationPreempted") => bail!(Stale::Refused(error.clone())),
                // The operation lies outside the cluster, so a role on the cluster alone cannot read it.
                Some(error) if error.is(403) || error.is(404) || error.is_inconclusive() => return Ok(()),
                _ => {}
            }
            let reply = reply?;
            retry_after = reply.retry_after;
            if accepted.async_operation.is_none() && reply.status != 202 {
                return Ok(());
            }
            let status = reply.body["status"].as_str().unwrap_or_default();
            match (status.to_lowercase().as_str(), code_and_message(&reply.body)) {
                ("succeeded", _) => return Ok(()),
                ("failed" | "canceled", (code, said)) if code.starts_with("AKSOperationPreempted") => {
                    bail!(Stale::Moved(format!("a later operation displaced ours: {said}")))
                }
                ("failed" | "canceled", (code, said)) => bail!(
                    "Azure's operation ended as {status}: {code}: {said}; {}",
                    obstacle::how_to_clear(self.aks, &self.subject.name)
                ),
                _ => {}
            }
        }
    }

    /// Azure Policy may rewrite a request, so what was stored is compared with what was sent.
    async fn verify(&self, write: &Write) -> Result<()> {
        let mut watch = self.task.watch();
        let mut settled_since = None;
        loop {
            let state = self.state().await?;
            self.check_known(&state)?;
            if state.provisioning.is_busy() {
                watch.pause(&format!("it is {}", state.provisioning)).await?;
                continue;
            }
            let Some(complaint) = self.complaint(write, &state) else { return Ok(()) };
            let lag = settled_since.get_or_insert_with(Instant::now).elapsed();
            ensure!(lag < self.task.clock().scaled(LONGEST_LAG), complaint);
            watch.pause("waiting for the write to show").await?;
        }
    }

    /// What is wrong with the resource once its operation has ended.
    fn complaint(&self, write: &Write, state: &ResourceState) -> Option<String> {
        if state.provisioning.has_failed() {
            let advice = obstacle::how_to_clear(self.aks, &self.subject.name);
            return Some(format!(
                "Azure's operation left it {}, and its activity log says why; {advice}",
                state.provisioning
            ));
        }
        let key = write.unmet_key(&state.tags)?;
        let shown = Difference::new(["tags", key.as_str()], KEYS.value(&write.tags, key), KEYS.value(&state.tags, key));
        Some(if shown.before.is_null() {
            format!("the tag `{key}` was removed, and is still there; an Azure Policy probably puts it back")
        } else {
            format!(
                "the tag `{key}` was sent as {} and stored as {}; an Azure Policy probably overrides it, so declare the policy's value or drop the tag",
                shown.before, shown.after
            )
        })
    }
}
