//! The operator does not watch the tailnet. Once it has refused an object, as for a Tailscale
//! Service's name that is taken, it looks again only when something changes in the cluster.

use k8s_openapi::api::core::v1::Event;

use super::{Observed, PROXY_GROUP, cleanup, health};
use crate::api::kube::{Id, Object};
use crate::kinds::kubernetes::whole;
use crate::kinds::proxy_group::standalone::NUDGE_ANNOTATION;
use crate::kinds::proxy_group::work::Work;
use crate::kinds::proxy_group::write::Step;

/// Makes the operator look again at what it has refused, once a run.
pub fn plan(group: &Id, work: &mut Work) {
    let details = work.details;
    // Another write may fix it, and with no pod the operator looks at nothing.
    if !work.steps.is_empty() || details.held.get(group).is_none_or(cleanup::has_no_replicas) {
        return;
    }
    let untried = details.held.values().filter(|object| !details.operator.nudged.contains(&object.id));
    for object in untried.filter(|object| is_refused(object, &details.operator)) {
        work.diff.push(whole(&object.id, "refused", "tried again").routine());
        work.steps.push(Step::Nudge(object.id.clone()));
    }
}

fn is_refused(object: &Object, observed: &Observed) -> bool {
    if object.id.of == PROXY_GROUP {
        return health::api_server_refusal(object).is_some();
    }
    health::service_refusal(object).is_some()
        || observed.complaints.get(&object.id).is_some_and(|complaints| !complaints.is_empty())
}

/// Whether the operator has not repeated a complaint since it was made to look at the object again.
pub fn is_outdated(complaint: &Event, object: &Object) -> bool {
    let nudged = object.annotation(NUDGE_ANNOTATION).and_then(|time| time.parse::<jiff::Timestamp>().ok());
    nudged.zip(complaint.last_timestamp.as_ref()).is_some_and(|(nudged, last)| last.0.as_second() < nudged.as_second())
}
