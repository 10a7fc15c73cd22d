//! The steps of a standalone group, in an order that is safe to stop at any point.

use std::collections::BTreeSet;

use anyhow::Result;

use super::keys::ReplicaStep;
use super::membership::ServiceStep;
use super::objects::{Rendered, monitor_id};
use super::replica::{self, Replica};
use super::{budget, certificate, https, ingress, leftovers, repair, rollout, workload};
use crate::api::kube::Object;
use crate::api::kube::object::{SECRET, SERVICE, STATEFUL_SET};
use crate::kinds::proxy_group::observe::Details;
use crate::kinds::proxy_group::settings::{Blueprint, REPLICAS_PATH};
use crate::kinds::proxy_group::work::{Work, last_replica};
use crate::kinds::proxy_group::write::Step;
use crate::model::Difference;

pub fn plan(wanted: Blueprint, earlier: Option<Blueprint>, work: &mut Work) -> Result<()> {
    let Details { held, standalone: observed, .. } = work.details;
    let render = |group| Rendered::new(group, held, observed);
    work.expect(earlier.map(|earlier| render(earlier).into_objects()).unwrap_or_default());
    if wanted.settings.wants_monitor() && !observed.has_monitors {
        work.warnings.push("the cluster has no ServiceMonitor CRD, so there is no ServiceMonitor yet; apply again once the Prometheus operator is installed".to_owned());
    }
    ingress::check_new_backends(wanted, earlier, work.details)?;
    let Rendered { account, role, binding, config_map, secrets, certificates, stateful_set, fronts } = render(wanted);
    let surplus = replica::ordinals(wanted.name, held).split_off(&wanted.settings.replicas());

    ingress::join(wanted, earlier, work)?;
    remove_fronts(wanted, &fronts, work);
    // A pod cannot create the Secret, and would ask for a certificate that it cannot keep.
    https::plan(wanted, earlier, certificates, work)?;
    for object in [account, role, binding, config_map] {
        work.apply(object)?;
    }
    repair::plan(wanted, earlier, secrets, work)?;
    roll_out(wanted, stateful_set, &surplus, work)?;
    fronts.into_iter().try_for_each(|front| work.apply(front))?;
    retire(wanted, earlier, &surplus, work);
    ingress::leave(wanted, work);
    leftovers::plan(wanted, work);
    approve_hosts(wanted, work);
    if work.steps.is_empty() {
        rollout::unstick(wanted, work);
    }
    budget::plan(wanted, work)
}

fn roll_out(wanted: Blueprint, mut stateful_set: Object, surplus: &BTreeSet<u32>, work: &mut Work) -> Result<()> {
    let differs = work.differs(&stateful_set)?;
    // Spreading the pods restarts them, so a group that predates it waits for a change that does so anyway.
    if !workload::is_spread(&stateful_set) && work.changes(&stateful_set, &["spec", "template"]) {
        stateful_set = workload::stateful_set(wanted, true);
    }
    rollout::guard(wanted, &stateful_set, surplus, work);
    work.steps.extend(differs.then_some(Step::Apply(stateful_set)));
    Ok(())
}

/// Removes the Services, and the ServiceMonitor, that are not among `fronts`.
fn remove_fronts(wanted: Blueprint, fronts: &[Object], work: &mut Work) {
    let (details, monitor) = (work.details, monitor_id(wanted));
    for id in details.held.keys().filter(|id| fronts.iter().all(|front| front.id != **id)) {
        if id.of == SERVICE && id.name != monitor.name {
            work.remove_egress_service(id);
        } else if id.of == SERVICE || *id == monitor {
            work.remove(id);
        }
    }
}

fn retire(wanted: Blueprint, earlier: Option<Blueprint>, surplus: &BTreeSet<u32>, work: &mut Work) {
    let details = work.details;
    let note = |ordinals: &[u32]| deletion_note(earlier.unwrap_or(wanted), ordinals, details);
    let (planned, left_over): (Vec<u32>, Vec<u32>) =
        surplus.iter().partition(|ordinal| earlier.is_some_and(|earlier| **ordinal < earlier.settings.replicas()));
    if let Some(replicas) = work.diff.iter_mut().find(|difference| difference.path == REPLICAS_PATH) {
        replicas.note = note(&planned);
    }
    let mut paths = vec![REPLICAS_PATH.to_owned()];
    for ordinal in left_over {
        let difference = replica::difference(wanted, ordinal, "left over", ());
        paths.push(difference.path.clone());
        work.diff.push(Difference { note: note(&[ordinal]), ..difference });
    }
    if wanted.settings.replicas() == 0 && !surplus.is_empty() {
        work.mark_loss(&wanted.id(STATEFUL_SET, wanted.name), &paths, last_replica());
    }
    work.steps.extend(surplus.iter().map(|ordinal| Step::Replica(*ordinal, ReplicaStep::Retire)));
}

/// It gives the configured hostnames: a MagicDNS name may have a suffix that differs between clusters.
fn deletion_note(group: Blueprint, ordinals: &[u32], details: &Details) -> Option<String> {
    let with_device =
        ordinals.iter().filter(|ordinal| !Replica::read(group, **ordinal, &details.held).nodes().is_empty());
    let names: Vec<_> = with_device.map(|ordinal| group.hostname(*ordinal)).collect();
    (!names.is_empty())
        .then(|| format!("deletes tailnet device{} {}", if names.len() == 1 { "" } else { "s" }, names.join(", ")))
}

/// A host appears only once its pod runs, so no plan could have listed its approval.
fn approve_hosts(wanted: Blueprint, work: &mut Work) {
    let observed = &work.details.standalone;
    for (name, hosts) in &observed.hosts {
        for (ordinal, login) in (0..).zip(&observed.logins) {
            let Some(device) = &login.device else { continue };
            if hosts.as_ref().and_then(|hosts| hosts.get(&device.id)).is_some_and(|host| !host.is_approved) {
                work.diff.push(replica::difference_in(wanted, ordinal, name, "not approved", "approved").routine());
                work.steps.push(Step::Service(name.clone(), ServiceStep::Approve(device.id.clone())));
            }
        }
    }
}

/// The pods stop first, and their Secrets outlive their devices.
pub fn tear_down(group: Blueprint, cluster: &str, details: &Details) -> (Vec<Step>, Vec<String>) {
    let of_type = |of| details.held.keys().filter(move |id| id.of == of);
    let first = [SERVICE, STATEFUL_SET];
    let mut steps: Vec<_> = first.into_iter().flat_map(of_type).cloned().map(Step::Delete).collect();
    let ordinals = Vec::from_iter(replica::ordinals(group.name, &details.held));
    steps.extend(ordinals.iter().map(|ordinal| Step::Replica(*ordinal, ReplicaStep::Retire)));
    let mut notes = Vec::from_iter(deletion_note(group, &ordinals, details));
    for (name, others) in ingress::memberships(group, cluster, details) {
        steps.push(Step::Service(name.clone(), ServiceStep::Leave));
        notes.push(if others.members().is_empty() {
            format!("deletes the Tailscale Service {name}")
        } else {
            format!("leaves the Tailscale Service {name}, which goes with the last group in its comment")
        });
    }
    for id in details.held.keys().filter(|id| certificate::is_certificate(id)) {
        steps.push(Step::Delete(id.clone()));
        notes.push(format!("deletes the certificate for {}", id.name));
    }
    steps
        .extend(details.held.keys().filter(|id| !first.contains(&id.of) && id.of != SECRET).cloned().map(Step::Delete));
    (steps, notes)
}
