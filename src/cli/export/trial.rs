//! Plans an exported manifest before anyone sees it, and takes out what would fail or change something.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::Regex;

use super::super::kinds;
use super::super::setup::Connection;
use super::Live;
use crate::api::ApiError;
use crate::kind::Finding;
use crate::manifest::source::Source;
use crate::manifest::{Manifest, Problems};
use crate::model::export::{Entry, Exported};
use crate::model::{Action, Address, Cluster, Goal, Pins, PlanError, Scope, Warning};
use crate::plan::{FullPlan, Planner, offline};
use crate::render::export;
use crate::text::list_some;

const SOURCE: &str = "the exported manifest";

/// Why one resource cannot be declared as it was exported.
struct Objection {
    /// The kind's top-level key.
    kind: &'static str,
    address: Address,
    reason: String,
    /// The stack would remove it if its entry were left out.
    is_owned: bool,
}

impl Live {
    /// Leaves only entries whose plan changes nothing but markers. The inner error is that of a failed read.
    pub async fn keep_what_passes(&mut self, connection: &Connection) -> Result<Result<(), Vec<PlanError>>> {
        let stack = &connection.manifest.stack;
        let mut manifest = match load(stack, &self.clusters, &self.kinds)? {
            Ok(manifest) => manifest,
            Err(_) => {
                self.leave_out_invalid_entries(stack)?;
                load(stack, &self.clusters, &self.kinds)??
            }
        };
        // An entry that goes may take away what another depends on, so the rest is planned again.
        loop {
            let session = connection.session.clone();
            let planner = Planner::new(&manifest, session, kinds::all(), Scope::default(), Goal::Converge).await?;
            let full = planner.plan(&Pins::new()).await?;
            if !full.unread.is_empty() || full.items.iter().any(has_failed_read) {
                return Ok(Err(full.plan.errors));
            }
            let objections = objections(&full);
            if objections.is_empty() {
                return Ok(Ok(()));
            }
            let settled = objections.iter().filter(|objection| self.settle(objection)).count();
            ensure!(settled > 0, "{} cannot be exported: {}", objections[0].address, objections[0].reason);
            manifest = load(stack, &self.clusters, &self.kinds)??;
        }
    }

    /// Pauses or removes the entry that declares the resource. Says whether there was one.
    fn settle(&mut self, Objection { kind, address, reason, is_owned }: &Objection) -> bool {
        let declares_it = |(cluster, entry): &(String, Entry)| {
            cluster == address.cluster() && entry.name().is_none_or(|name| Some(name) == address.name())
        };
        let Some(exported) = self.kinds.iter_mut().find(|exported| exported.key == *kind) else { return false };
        let Some(index) = exported.entries.iter().position(declares_it) else { return false };
        if *is_owned {
            let fields = &mut exported.entries[index].1.0;
            self.warnings.push(Warning::new(address, format!("its entry is paused, since {reason}")));
            return fields.insert("paused".into(), "the export is not in sync with it".into()).is_none();
        }
        exported.entries.remove(index);
        self.warnings.push(Warning::new(address, format!("left out, since {reason}")));
        true
    }

    /// A problem names only a line of the folded manifest, so each entry is loaded by itself.
    fn leave_out_invalid_entries(&mut self, stack: &str) -> Result<()> {
        for kind in &mut self.kinds {
            for (name, entry) in std::mem::take(&mut kind.entries) {
                let Some(cluster) = self.clusters.iter().find(|cluster| cluster.name == name) else { continue };
                let entries = vec![(name.clone(), entry.clone())];
                let alone = Exported { holders: vec![name.clone()], entries, ..*kind };
                let Err(problems) = load(stack, std::slice::from_ref(cluster), &[alone])? else {
                    kind.entries.push((name, entry));
                    continue;
                };
                let messages: Vec<_> = problems.iter().map(|(_, message)| message.as_str()).collect();
                let what = entry.name().unwrap_or(kind.key);
                let why = messages.join("; ");
                self.warnings
                    .push(Warning::of_run(format!("{what} on {name} is left out, since it is invalid: {why}")));
            }
        }
        Ok(())
    }
}

/// Reads back the very text that a user would get.
fn load(stack: &str, clusters: &[Cluster], kinds: &[Exported]) -> Result<Result<Manifest, Problems>> {
    let document = export::manifest(stack, clusters, kinds, &mut Vec::new())?;
    let source = Source { name: SOURCE.to_owned(), text: export::yaml(&document)? };
    Ok(offline::load(&[source], &Default::default(), &kinds::all()))
}

/// The lines that an error names are those of a text that the user never sees.
fn without_lines(message: &str) -> String {
    static LINE: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("{SOURCE}[:0-9]* ")).expect("a valid pattern"));
    LINE.replace_all(message, "").into_owned()
}

fn is_planned(item: &Finding) -> bool {
    item.is_declared && item.paused.is_none()
}

/// That says nothing about the entry, and leaving it out would pass a part of the fleet off as all of it.
fn has_failed_read(item: &Finding) -> bool {
    is_planned(item) && item.outcome.as_ref().is_err_and(|error| error.chain().any(|cause| cause.is::<ApiError>()))
}

fn objections(full: &FullPlan) -> Vec<Objection> {
    let mut objections = Vec::new();
    for item in full.items.iter().filter(|item| is_planned(item)) {
        let reason = match &item.outcome {
            Err(error) => format!("its plan would fail: {}", without_lines(&format!("{error:#}"))),
            Ok(outcome) => {
                let paths: Vec<_> = outcome
                    .diff()
                    .iter()
                    .filter(|one| !one.is_of_marker() || one.loss.is_some())
                    .map(|one| &one.path)
                    .collect();
                match outcome.action() {
                    None | Some(Action::Wait) => continue,
                    Some(Action::Adopt | Action::Update) if paths.is_empty() => continue,
                    Some(Action::Adopt | Action::Update) => format!("an apply would change {}", list_some(&paths)),
                    Some(action) => format!("an apply would {} it", action.word()),
                }
            }
        };
        objections.push(Objection { kind: item.kind, address: item.address.clone(), reason, is_owned: item.is_owned });
    }
    objections
}
