//! Collects a change's steps, and those of its differences that the manifest's own do not explain.

use anyhow::{Result, bail};

use super::observe::Details;
use super::settings::{egress_path, entry_of_service};
use super::write::Step;
use super::{ProxyGroups, operator, service_ports, standalone};
use crate::api::kube::object::ROLE;
use crate::api::kube::{Id, Object, Objects};
use crate::kind::Subject;
use crate::kinds::kubernetes::{FieldChange, Fields, compare, manager, whole};
use crate::model::{Action, Difference, Loss};

pub fn last_replica() -> Loss {
    Loss::of_part("last-replica", "its last replica goes, with its tailnet device")
}

pub struct Work<'a> {
    pub subject: &'a Subject<ProxyGroups>,
    pub details: &'a Details,
    pub action: Action,
    manager: String,
    /// The objects that the applied settings make.
    earlier: Objects,
    pub diff: Vec<Difference>,
    pub steps: Vec<Step>,
    /// They remove what earlier pods may use, so they wait until no other step is left and the group is healthy.
    pub last_steps: Vec<Step>,
    pub warnings: Vec<String>,
}

/// The error for an object that has one of the group's names and is not the group's.
pub fn refuse(foreign: &Object) -> Result<()> {
    if operator::owns(foreign) {
        bail!(
            "{} belongs to Tailscale's operator, so it is left alone; use `mode: operator`, or another name or namespace",
            foreign.id
        );
    }
    bail!(
        "{} exists and was not made for this group, so it is left alone; delete it, or use another name or namespace",
        foreign.id
    )
}

/// Whether the change concerns only what trueup has put on the object for its own use.
fn is_housekeeping(live: &Object, change: &FieldChange, manager: &str) -> bool {
    let is_our_key = change.path.last().is_some_and(|key| key.starts_with("trueup/"));
    // A Role lists the Secrets that exist, so it falls behind whenever one goes. Whoever edits its rules
    // takes that field from us, so rules that are still ours have not drifted.
    let is_trailing_role =
        live.id.of == ROLE && change.path == ["rules"] && Fields::of(live, manager).field("rules").is_ours();
    is_our_key || is_trailing_role || operator::undoes_waking(live, change) || standalone::ends_hold(live, change)
}

/// The first difference at one of these paths. If there is none, `otherwise` is added, so that a loss always has one.
pub fn find_or_add<'a>(diff: &'a mut Vec<Difference>, paths: &[String], otherwise: Difference) -> &'a mut Difference {
    match diff.iter().position(|difference| paths.contains(&difference.path)) {
        Some(index) => &mut diff[index],
        None => diff.push_mut(otherwise),
    }
}

impl<'a> Work<'a> {
    pub fn new(subject: &'a Subject<ProxyGroups>, details: &'a Details, action: Action, diff: Vec<Difference>) -> Self {
        Self {
            subject,
            details,
            action,
            manager: manager(&subject.stack),
            earlier: Objects::new(),
            diff,
            steps: Vec::new(),
            last_steps: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn expect(&mut self, earlier: Vec<Object>) {
        self.earlier = earlier.into_iter().map(|object| (object.id.clone(), object)).collect();
    }

    /// Whether the live object differs from `wanted`. A field is shown only if it differs from the
    /// earlier object too; otherwise it follows from a change of the settings, which is shown already.
    pub fn differs(&mut self, wanted: &Object) -> Result<bool> {
        let id = &wanted.id;
        if let Some(foreign) = self.details.foreign.get(id) {
            refuse(foreign)?;
        }
        let earlier = self.earlier.get(id);
        let Some(live) = self.details.held.get(id).filter(|live| !live.is_terminating()) else {
            if earlier.is_some() {
                self.diff.push(whole(id, (), "created"));
            }
            return Ok(true);
        };
        let mut changes = compare(wanted, live, &self.manager).changes;
        changes.retain(|change| !service_ports::is_set_aside(&change.before));
        let edited_ports = service_ports::differences(wanted, live);
        if changes.is_empty() && edited_ports.is_empty() {
            return Ok(false);
        }
        let drift = earlier.map(|earlier| compare(earlier, live, &self.manager).changes);
        let has_drifted = |change: &&FieldChange| match &drift {
            Some(drift) => drift.iter().any(|drifted| drifted.overlaps(change)),
            None => true,
        };
        for change in changes.iter().filter(has_drifted) {
            let routine = is_housekeeping(live, change, &self.manager);
            self.diff.push(Difference { routine, ..change.difference(id) });
        }
        self.diff.extend(edited_ports);
        Ok(true)
    }

    /// Whether applying `wanted` changes something under `path` in an object that exists.
    pub fn changes(&self, wanted: &Object, path: &[&str]) -> bool {
        self.details.held.get(&wanted.id).is_some_and(|live| {
            let changes = compare(wanted, live, &self.manager).changes;
            changes.iter().any(|change| change.path.iter().zip(path).all(|(own, given)| own == given))
        })
    }

    pub fn apply(&mut self, wanted: Object) -> Result<()> {
        if self.differs(&wanted)? {
            self.steps.push(Step::Apply(wanted));
        }
        Ok(())
    }

    pub fn remove(&mut self, id: &Id) {
        if !self.earlier.contains_key(id) {
            self.diff.push(whole(id, "left over", ()));
        }
        self.steps.push(Step::Delete(id.clone()));
    }

    /// Adds the removal of a part of the object `id`. It is shown with the first difference at one of these paths.
    pub fn mark_loss(&mut self, id: &Id, paths: &[String], loss: Loss) {
        find_or_add(&mut self.diff, paths, whole(id, "as it is", "changed")).loss = Some(loss);
    }

    /// Removes the object that stands for the entry at `path`.
    pub fn remove_entry(&mut self, path: Option<String>, id: &Id, loss: String) {
        self.remove(id);
        let paths: Vec<_> = path.into_iter().chain([id.short()]).collect();
        self.mark_loss(id, &paths, Loss::of_part(format!("object:{}", id.short()), loss));
    }

    pub fn remove_egress_service(&mut self, id: &Id) {
        let path = entry_of_service(&self.subject.name, &id.name).map(egress_path);
        self.remove_entry(path, id, format!("the {id} is deleted"));
    }
}
