//! Whether a plan may be applied.

use std::io::IsTerminal;

use anyhow::{Result, ensure};

use super::args::{ConsentArgs, Format};
use super::console::{self, Console};
use crate::model::{Change, Pins, Plan, PlanError, Servers};
use crate::plan::FullPlan;
use crate::plan::saved::SavedPlan;
use crate::render::text::{self, BOLD, RED};
use crate::rollout::Flags;
use crate::text::{counted, list_some};

pub enum Approval {
    Typed,
    Automatic(Losses),
    Saved(Box<SavedPlan>),
}

/// What an approval that nobody reads says of a plan's losses.
#[derive(Clone, Copy)]
pub enum Losses {
    Allowed,
    Refused,
}

impl Losses {
    pub fn allowed_if(is_allowed: bool) -> Self {
        if is_allowed { Self::Allowed } else { Self::Refused }
    }
}

/// What else bears on whether a plan may be applied.
pub struct Terms {
    pub flags: Flags,
    /// The Kubernetes API servers that the plan was read from.
    pub servers: Servers,
}

impl Approval {
    /// Fails before anything is read when nobody could be asked.
    pub fn new(run: &ConsentArgs, losses: Losses) -> Result<Self> {
        ensure!(
            run.auto_approve || std::io::stdin().is_terminal(),
            "there is no terminal to ask at; pass --auto-approve, or apply a saved plan"
        );
        Ok(if run.auto_approve { Self::Automatic(losses) } else { Self::Typed })
    }

    /// The versions that were approved.
    pub fn pins(&self, stack: &str) -> Result<Pins> {
        let Self::Saved(saved) = self else { return Ok(Pins::new()) };
        ensure!(
            saved.plan.stack == stack,
            "the saved plan is for stack {}, and the manifest is now for {stack}; plan again",
            saved.plan.stack
        );
        Ok(saved.versions.clone())
    }

    /// Why nothing may be written. Empty when the plan is approved.
    pub async fn refusals(&self, full: &FullPlan, terms: &Terms, console: Console) -> Result<Vec<PlanError>> {
        let plan = &full.plan;
        let since = |why: &str| vec![PlanError::of_run(format!("nothing was changed, since {why}"))];
        if let Self::Saved(saved) = self {
            let mut objections = saved.objections(full, &terms.servers)?;
            if !objections.is_empty() {
                objections.extend(since("the manifest or the fleet has moved since the plan was saved; plan again"));
                return Ok(objections);
            }
        }
        if plan.changes.is_empty() {
            return Ok(Vec::new());
        }
        if terms.flags.only_reverts && plan.reverts.is_empty() {
            return Ok(since("the plan is incomplete; fix the errors, or pass --keep-going to apply the rest"));
        }
        let due = plan
            .up_to(terms.flags.last_wave)
            .filter(|change| !terms.flags.only_reverts || plan.reverts.contains(&change.address));
        let losses: Vec<_> = due.flat_map(losses_of).collect();
        Ok(match self {
            Self::Automatic(Losses::Refused) if !losses.is_empty() => since(&format!(
                "the plan has {}: {}; pass --allow-delete if that is meant",
                counted(losses.len(), "loss", "losses"),
                list_some(&losses)
            )),
            Self::Typed if !ask(plan, losses.len(), terms.flags.last_wave, console).await? => {
                since("the answer was not `yes`")
            }
            Self::Automatic(_) | Self::Typed | Self::Saved(_) => Vec::new(),
        })
    }
}

fn losses_of(change: &Change) -> impl Iterator<Item = String> {
    change.losses.iter().map(|loss| format!("{} ({loss})", change.address))
}

async fn ask(plan: &Plan, losses: usize, last_wave: Option<u32>, console: Console) -> Result<bool> {
    // Nobody should approve a plan that went to a file.
    if console.format != Format::Text || !std::io::stdout().is_terminal() {
        console::prompt(&text::plan(plan, console.list_all));
    }
    let danger = match losses {
        0 => String::new(),
        count => format!("{RED}This plan has {}, marked with `!`.{RED:#}\n", counted(count, "loss", "losses")),
    };
    let extent = last_wave.map(|wave| format!(" up to wave {wave}")).unwrap_or_default();
    let question = format!("Apply this plan{extent} for stack {}?", plan.stack);
    console::prompt(&format!("\n{danger}{BOLD}{question}{BOLD:#} Only `yes` is accepted: "));
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await?.transpose()?;
    if answer.is_none() {
        console::prompt("\n");
    }
    Ok(answer.is_some_and(|answer| answer.trim() == "yes"))
}
