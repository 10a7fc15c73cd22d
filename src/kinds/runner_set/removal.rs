//! Plans the end of a set: the set first, and its parts only once it is gone.

use anyhow::{Result, bail};

use super::observe::Site;
use super::parts::Part;
use super::write::{Step, Write};
use super::{controller, credentials, registration};
use crate::api::kube::{Id, Object};
use crate::kinds::kubernetes::is_applied_by;
use crate::model::{Action, Difference, Fate, Outcome, Proposal, Removal};

pub const JOBS_NOTE: &str = "running jobs finish first; then the set leaves GitHub";

pub fn undeclared(site: &Site, stack: &str, how: Removal) -> Result<Outcome<Write>> {
    let fate = site.claims.fate(how)?;
    let anchor = match site.part(Part::ManagerRole) {
        Some(anchor) if fate != Fate::NotOurs => anchor,
        _ => return Ok(Outcome::in_sync()),
    };
    // An approval to remove this set does not pass to a later one of the same name.
    let target = Some(anchor.uid().to_owned());
    let is_anothers = site.set().is_some_and(|set| !is_applied_by(stack, set));
    if fate != Fate::Delete || is_anothers {
        let why = if fate == Fate::Delete { ", since this stack never wrote the set" } else { "" };
        let notes = vec![format!("only the marker goes{why}; the runners stay")];
        let write = Write { known: site.objects.clone(), steps: vec![Step::Release(anchor.id.clone())] };
        return Ok(Outcome { notes, target, ..Outcome::change(Proposal::new(Action::Release, Vec::new(), write)) });
    }
    let mut diff = vec![Difference::new(["namespace"], &site.namespace, ())];
    for key in ["githubConfigUrl", "runnerGroup"] {
        diff.extend(site.set().and_then(|set| set["spec"].get(key)).map(|value| Difference::new([key], value, ())));
    }
    Ok(Outcome { target, ..tear_down(site, stack, Action::Delete, diff)? })
}

/// The next of the two writes that remove all of a site.
pub fn tear_down(site: &Site, stack: &str, action: Action, diff: Vec<Difference>) -> Result<Outcome<Write>> {
    let known = site.objects.clone();
    if let Some(set) = site.set() {
        check_deletable(site, set, &[])?;
        let write = Write { known, steps: vec![Step::DeleteSet(set.id.clone())] };
        let proposal = Proposal { step: Some("set"), ..Proposal::new(action, diff, write) };
        return Ok(Outcome::change(proposal).noting([JOBS_NOTE.to_owned()]));
    }
    let steps = own_parts(site, stack).map(|part| Step::Drop(part.id.clone())).collect();
    Ok(Outcome::change(Proposal { step: Some("parts"), ..Proposal::new(action, diff, Write { known, steps }) }))
}

/// In the order of removal.
pub fn own_parts<'a>(site: &'a Site, stack: &'a str) -> impl Iterator<Item = &'a Object> {
    Part::ALL.into_iter().rev().filter_map(move |part| {
        site.part(part).filter(|object| part == Part::ManagerRole || is_applied_by(stack, object))
    })
}

/// Refuses a delete that would stop the listener and then hang. `first` is written before it.
pub fn check_deletable(site: &Site, set: &Object, first: &[Step]) -> Result<()> {
    if set.finalizers().next().is_some() && site.watching().next().is_none() {
        bail!("only the controller can let {} go, and none watches its namespace; {}", set.id, controller::INSTALL);
    }
    if registration::id(set).is_none() {
        return Ok(());
    }
    let is_written = |id: &Id| first.iter().any(|step| step.applied() == Some(id));
    let rights = [Part::ManagerRole, Part::ManagerBinding].map(|part| site.id(part));
    if let Some(id) = rights.into_iter().find(|id| !site.objects.contains_key(id) && !is_written(id)) {
        bail!(
            "the controller needs {id} to take the set off GitHub; declare the set as it is and apply, which restores that"
        );
    }
    let secret = site.live_secret().filter(|id| !is_written(id));
    if let Some(why) = secret.and_then(|id| credentials::github_secret_fault(&id, &site.referred)) {
        bail!("the controller needs the set's credentials to take it off GitHub, but {why}; restore them first");
    }
    Ok(())
}
