//! The differences and steps that bring a set's parts into line.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Secret;

use super::objects::NAME_LABEL;
use super::observe::Site;
use super::parts::{self, PROTECTION, Part};
use super::write::Step;
use super::{coexist, diff, losses, removal};
use crate::api::kube::Object;
use crate::api::kube::object::{ROLE_BINDING, SECRET};
use crate::kinds::kubernetes::{FieldChange, compare, is_applied_by, manager, whole};
use crate::model::Difference;

/// The objects to have.
pub struct Wanted {
    /// In the order of writing.
    pub parts: Vec<(Part, Object)>,
    pub set: Object,
}

pub struct Work<'a> {
    site: &'a Site,
    stack: &'a str,
    pub diff: Vec<Difference>,
    pub steps: Vec<Step>,
}

impl<'a> Work<'a> {
    /// `diff` is what the plan shows of the set itself, which comes first.
    pub fn new(site: &'a Site, stack: &'a str, diff: Vec<Difference>) -> Self {
        Self { site, stack, diff, steps: Vec::new() }
    }

    /// `of_set` are the changes to the set, which the parts' differences need not repeat.
    pub fn write_parts(&mut self, wanted: &Wanted, of_set: &[FieldChange]) -> Result<()> {
        for (part, object) in &wanted.parts {
            if let Some(live) = self.site.part(*part) {
                self.update_part(*part, object, live, of_set)?;
                continue;
            }
            if self.site.set().is_some() {
                self.diff.push(whole(&object.id, (), "created"));
            }
            self.steps.push(Step::Apply(object.clone()));
        }
        Ok(())
    }

    fn update_part(&mut self, part: Part, wanted: &Object, live: &Object, of_set: &[FieldChange]) -> Result<()> {
        let id = &wanted.id;
        ensure!(
            was_made_for(self.site, self.stack, live),
            "{id} exists and was not made for this set, so it is left alone; delete it, or use another name or namespace"
        );
        if part == Part::GitHubSecret {
            coexist::check_github_secret(wanted, live, &manager(self.stack))?;
        }
        let changes = compare(wanted, live, &manager(self.stack)).changes;
        for change in &changes {
            match losses::of_part(part, live, wanted, change)? {
                Some(loss) => self.diff.push(change.difference(id).losing(format!("rights:{}", id.short()), loss)),
                None => self.diff.extend(diff::of_part(change, part, id, of_set)),
            }
        }
        let anew = whole(id, (), "created");
        if live.is_terminating() {
            self.diff.push(anew.noting("it is being deleted"));
            self.steps.push(Step::Drop(id.clone()));
        } else if touches_what_is_immutable(live, &changes)? {
            let loss = format!("{} is deleted and made anew", id.short());
            self.diff.push(anew.noting("it cannot be changed in place").losing(format!("object:{}", id.short()), loss));
            self.steps.push(Step::Drop(id.clone()));
        } else if changes.is_empty() {
            return Ok(());
        }
        self.steps.push(Step::Apply(wanted.clone()));
        Ok(())
    }

    /// Deletes the stack's own parts that the set neither has nor names any longer.
    pub fn drop_surplus(&mut self, wanted: &Wanted) {
        let written = wanted.parts.iter().map(|(_, object)| object.id.clone());
        let needed: BTreeSet<_> = written.chain(parts::used_by(&wanted.set)).collect();
        for part in removal::own_parts(self.site, self.stack).filter(|part| !needed.contains(&part.id)) {
            self.diff.push(diff::of_surplus(part));
            self.steps.push(Step::Drop(part.id.clone()));
        }
    }
}

/// Before 0.11 the chart gave the runners' Role and binding no labels, only its finalizer.
pub fn was_made_for(site: &Site, stack: &str, part: &Object) -> bool {
    is_applied_by(stack, part)
        || part
            .label(NAME_LABEL)
            .map_or_else(|| part.finalizers().any(|name| name == PROTECTION), |set| set == site.name)
}

fn touches_what_is_immutable(live: &Object, changes: &[FieldChange]) -> Result<bool> {
    let touches = |field: &str| changes.iter().any(|change| change.path.first().is_some_and(|first| first == field));
    if live.id.of == SECRET && touches("data") {
        return Ok(live.typed::<Secret>()?.immutable == Some(true));
    }
    Ok(live.id.of == ROLE_BINDING && touches("roleRef"))
}
