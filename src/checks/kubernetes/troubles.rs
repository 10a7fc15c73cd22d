//! What is wrong with a cluster's pods and nodes, and since when.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ContainerStatus, Event, Node, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};

/// A new node has no network until its daemons have started, and they often crash once on the way.
const JOINING: SignedDuration = SignedDuration::from_mins(10);
/// A pod may wait for an address or a volume, and a node that is being terminated is NotReady before it goes.
const GRACE: SignedDuration = SignedDuration::from_mins(2);
/// The kubelet forgets a container's crashes once it has run for so long.
const RECOVERY: SignedDuration = SignedDuration::from_mins(10);
const STUCK_REASONS: [&str; 4] = ["FailedCreatePodSandBox", "NetworkNotReady", "FailedMount", "FailedAttachVolume"];
/// How the keys of the taints start with which autoscalers and clouds take a node away.
const LEAVING_TAINTS: [&str; 6] = [
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupt",
    "aws-node-termination-handler/",
    "node.cloudprovider.kubernetes.io/shutdown",
    "node.kubernetes.io/out-of-service",
    "node.kubernetes.io/unschedulable",
];

pub struct Snapshot {
    pub nodes: Vec<Node>,
    pub system_pods: Vec<Pod>,
    /// Of every namespace.
    pub pending_pods: Vec<Pod>,
    pub warnings: Vec<Event>,
    pub now: Timestamp,
}

pub struct Trouble {
    /// Of the pod or the node.
    pub uid: String,
    pub words: String,
    pub began: Timestamp,
    pub last_seen: Timestamp,
    pub is_present: bool,
    /// It has not lasted longer than it would on a sound cluster.
    pub may_pass: bool,
}

fn time(field: &Option<Time>) -> Option<Timestamp> {
    field.as_ref().map(|time| time.0)
}

fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}

fn created(metadata: &ObjectMeta) -> Timestamp {
    time(&metadata.creation_timestamp).unwrap_or(Timestamp::MIN)
}

fn full_name(pod: &Pod) -> String {
    format!("pod {}/{}", text(&pod.metadata.namespace), text(&pod.metadata.name))
}

fn first_seen(event: &Event) -> Option<Timestamp> {
    time(&event.first_timestamp).or(event.event_time.as_ref().map(|time| time.0))
}

fn is_leaving(node: &Node) -> bool {
    let mut taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    node.metadata.deletion_timestamp.is_some()
        || node.spec.as_ref().is_some_and(|spec| spec.unschedulable == Some(true))
        || taints.any(|taint| LEAVING_TAINTS.iter().any(|start| taint.key.starts_with(start)))
}

impl Snapshot {
    pub fn troubles(&self) -> Vec<Trouble> {
        let is_settled = |node: &&Node| !is_leaving(node) && self.age(created(&node.metadata)) >= JOINING;
        let (settled, moving): (Vec<_>, Vec<_>) = self.nodes.iter().partition(is_settled);
        let moving: HashSet<_> = moving.iter().map(|node| text(&node.metadata.name)).collect();
        let counts = |pod: &&Pod| {
            let node = pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref());
            pod.metadata.deletion_timestamp.is_none() && !node.is_some_and(|node| moving.contains(node))
        };
        let mut events: HashMap<&str, Vec<&Event>> = HashMap::new();
        for event in &self.warnings {
            events.entry(text(&event.involved_object.uid)).or_default().push(event);
        }
        let events_of = |pod: &Pod| events.get(text(&pod.metadata.uid)).map_or(&[][..], Vec::as_slice);

        let mut troubles: Vec<_> = settled.into_iter().filter_map(|node| self.not_ready(node)).collect();
        troubles.extend(self.system_pods.iter().filter(counts).flat_map(|pod| self.crashes(pod, events_of(pod))));
        troubles.extend(self.pending_pods.iter().filter(counts).filter_map(|pod| self.stuck(pod, events_of(pod))));
        troubles
    }

    fn age(&self, time: Timestamp) -> SignedDuration {
        self.now.duration_since(time)
    }

    fn present(&self, metadata: &ObjectMeta, words: String, began: Timestamp) -> Trouble {
        let (uid, may_pass) = (text(&metadata.uid).to_owned(), self.age(began) < GRACE);
        Trouble { uid, words, began, last_seen: self.now, is_present: true, may_pass }
    }

    fn not_ready(&self, node: &Node) -> Option<Trouble> {
        let conditions = node.status.as_ref()?.conditions.as_ref()?;
        let ready = conditions.iter().find(|condition| condition.type_ == "Ready" && condition.status != "True")?;
        let words = format!("node {} is NotReady ({})", text(&node.metadata.name), text(&ready.message));
        Some(self.present(&node.metadata, words, time(&ready.last_transition_time)?))
    }

    fn stuck(&self, pod: &Pod, events: &[&Event]) -> Option<Trouble> {
        let status = pod.status.as_ref()?;
        let conditions = || status.conditions.iter().flatten();
        // Its events outlast the trouble, and it may now be pending for another reason, such as its image.
        if conditions().any(|condition| condition.type_ == "PodReadyToStartContainers" && condition.status == "True") {
            return None;
        }
        // A Secret or a ConfigMap that does not exist is the fault of the pod's own team.
        let is_of_the_cluster = |event: &&&Event| {
            let message = text(&event.message);
            let lacks_own_object = ["secret \"", "configmap \""].iter().any(|noun| message.contains(noun))
                && message.ends_with("not found");
            STUCK_REASONS.contains(&text(&event.reason)) && !lacks_own_object
        };
        let first = events.iter().filter(is_of_the_cluster).min_by_key(|event| first_seen(event))?;
        let words = format!("{} is stuck ({}: {})", full_name(pod), text(&first.reason), text(&first.message));
        // Events expire, so a pod may have been stuck for longer than they show: since it was given its node.
        let scheduled = conditions().find(|condition| condition.type_ == "PodScheduled");
        let began = scheduled.and_then(|condition| time(&condition.last_transition_time));
        Some(self.present(&pod.metadata, words, began.unwrap_or(created(&pod.metadata))))
    }

    fn crashes(&self, pod: &Pod, events: &[&Event]) -> Vec<Trouble> {
        let is_of_a_job = pod.metadata.owner_references.iter().flatten().any(|owner| owner.kind == "Job");
        let Some(status) = pod.status.as_ref().filter(|_| !is_of_a_job) else { return Vec::new() };
        let mut conditions = status.conditions.iter().flatten();
        let unready = conditions.find(|condition| condition.type_ == "Ready" && condition.status == "False");
        // A pod shows only its last crash, so these tell when a loop of crashes began.
        let back_offs =
            events.iter().filter(|event| text(&event.reason) == "BackOff").filter_map(|event| first_seen(event));
        let looping_since = back_offs.chain(unready.and_then(|condition| time(&condition.last_transition_time))).min();
        let containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
        containers.filter_map(|container| self.crash(pod, container, looping_since)).collect()
    }

    fn crash(&self, pod: &Pod, container: &ContainerStatus, looping_since: Option<Timestamp>) -> Option<Trouble> {
        let mut ends =
            container.state.iter().chain(&container.last_state).filter_map(|state| state.terminated.as_ref());
        let end = ends.find(|end| end.exit_code != 0 || text(&end.reason) == "OOMKilled")?;
        let ended = time(&end.finished_at).unwrap_or(self.now);
        let was_starting = container.restart_count <= 1 && ended.duration_since(created(&pod.metadata)) < GRACE;
        if was_starting && container.ready && text(&end.reason) != "OOMKilled" {
            return None;
        }
        // A termination message is the program's own output, and may hold a secret.
        let (name, reason) = (&container.name, text(&end.reason));
        Some(Trouble {
            uid: text(&pod.metadata.uid).to_owned(),
            words: format!(
                "container {name} of {} exited with {} ({reason}) at {ended:.0}",
                full_name(pod),
                end.exit_code
            ),
            began: looping_since.map_or(ended, |since| since.min(ended)),
            last_seen: ended,
            is_present: self.age(ended) < RECOVERY,
            may_pass: was_starting && reason != "OOMKilled" && self.age(ended) < GRACE,
        })
    }
}
