//! Standalone mode: trueup does at each apply what Tailscale's operator does all the time.

mod budget;
mod certificate;
mod egress;
mod health;
mod home;
mod hosts;
mod https;
mod ingress;
mod keys;
mod leftovers;
mod login;
mod membership;
mod objects;
mod observe;
mod plan;
mod repair;
mod replica;
mod rollout;
mod roster;
#[cfg(test)]
mod tests;
mod workload;

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

pub use certificate::{has_certificates, listing_warning, read_other_secrets};
pub use egress::{MOST_EGRESS_PORTS, report as egress_report};
pub use health::{devices, health};
pub use home::{confirm_home, remains};
pub use https::{SHARE_VARIABLE, less_withdrawn, progress, with_tls_stated};
pub use ingress::{check_services, departure, members, service_loss, service_name};
pub use keys::ReplicaStep;
pub use membership::ServiceStep;
pub use objects::ids;
pub use observe::{Observed, list};
pub use plan::{plan, tear_down};
pub use rollout::{NUDGE_ANNOTATION, ends_hold, nudge};
pub use roster::Member;
pub use workload::{MOST_REPLICAS, is_reserved_variable};

use super::ProxyGroups;
use crate::api::kube::Object;
use crate::api::tailscale::Tailscale;
use crate::kind::{Subject, Task};

/// What a run does only once, however often it reads a group.
#[derive(Default)]
pub struct Memory {
    /// The processes that were watched, and stayed unready.
    watched: Seen,
    /// The uids of the objects whose controller was made to try again.
    nudged: Seen,
}

impl Memory {
    pub fn has_nudged(&self, object: &Object) -> bool {
        self.nudged.contains(object.uid())
    }
}

#[derive(Default)]
struct Seen(Mutex<BTreeSet<String>>);

impl Seen {
    fn contains(&self, item: &str) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).contains(item)
    }

    fn insert(&self, item: String) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(item);
    }
}

/// One group's writes to the tailnet.
pub struct Tailnet<'a> {
    pub task: &'a Task,
    pub subject: &'a Subject<ProxyGroups>,
    pub namespace: &'a str,
    /// See [`super::anchor::instance`].
    pub instance: String,
}

impl Tailnet<'_> {
    fn api(&self) -> &Tailscale {
        &self.task.session.api.tailscale
    }
}
