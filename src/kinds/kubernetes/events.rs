//! The recent events of a resource's pods, for `describe`.

use std::cmp::Reverse;
use std::time::Duration;

use k8s_openapi::api::core::v1 as core;

use crate::api::ApiError;
use crate::api::kube::object::EVENT;
use crate::api::kube::{KubeClient, Object, Which};
use crate::model::description::{Event, Particulars};
use crate::text::redact;

const MOST_EVENTS: usize = 15;
/// A private endpoint does not answer at all, and the rest of a description should not wait for it.
const PATIENCE: Duration = Duration::from_secs(8);
/// A pod that cannot be created has no events. What should have made it has them.
const KINDS: [&str; 6] = ["Pod", "ReplicaSet", "Deployment", "DaemonSet", "StatefulSet", "Job"];

/// The objects of one namespace whose name is `name`, or starts with it and a hyphen. With no name, all of them.
pub struct Workload<'a> {
    pub namespace: &'a str,
    pub name: Option<&'a str>,
}

impl Workload<'_> {
    fn includes(&self, object: &core::ObjectReference) -> bool {
        let has_name = |name| {
            let rest = text(&object.name).strip_prefix(name);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        KINDS.contains(&text(&object.kind)) && self.name.is_none_or(has_name)
    }

    async fn events(&self, kube: KubeClient<'_>) -> Result<Vec<Event>, ApiError> {
        let listed = kube.list(EVENT, self.namespace, Which::All).await?;
        // One garbled event must not hide the others.
        let all: Vec<core::Event> = listed.iter().flat_map(Object::typed).collect();
        Ok(all.iter().filter(|event| self.includes(&event.involved_object)).map(shown).collect())
    }
}

/// Adds the events, or else why they are missing. Where there are too many, warnings are kept first.
pub async fn add(particulars: &mut Particulars, kube: KubeClient<'_>, workloads: &[Workload<'_>]) {
    for workload in workloads {
        match tokio::time::timeout(kube.clock().scaled_limit(PATIENCE), workload.events(kube)).await {
            Ok(Ok(events)) => particulars.events.extend(events),
            Ok(Err(error)) => particulars.gaps.push(format!("pod events are left out: {error}")),
            Err(_) => particulars.gaps.push("pod events are left out: the Kubernetes API does not answer".to_owned()),
        }
    }
    particulars.gaps.dedup();
    particulars.events.sort_by_key(|event| (event.level != "Warning", Reverse(event.time)));
    particulars.events.truncate(MOST_EVENTS);
    particulars.events.sort_by_key(|event| Reverse(event.time));
}

/// The scheduler writes `eventTime` and `series`, and the kubelet the older `lastTimestamp` and `count`.
fn shown(event: &core::Event) -> Event {
    let series = event.series.as_ref();
    let last_in_series = series.and_then(|series| series.last_observed_time.as_ref()).map(|time| time.0);
    let last = event.last_timestamp.as_ref().map(|time| time.0);
    let first = event.event_time.as_ref().map(|time| time.0);
    let count = series.and_then(|series| series.count).or(event.count);
    let object = &event.involved_object;
    Event {
        time: last_in_series.or(last).or(first),
        object: format!("{}/{}", text(&object.kind), text(&object.name)),
        level: text(&event.type_).to_owned(),
        reason: text(&event.reason).to_owned(),
        message: redact::scrub(text(&event.message)).into_owned(),
        count: count.and_then(|count| count.try_into().ok()).unwrap_or(1),
    }
}

fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}
