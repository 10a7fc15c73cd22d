//! `trueup apply` and `trueup destroy`.

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};

use super::approval::{Approval, Losses, Terms};
use super::args::{ApplyArgs, DestroyArgs, Format, Global, RunArgs};
use super::console::Console;
use super::setup;
use super::signals::Signals;
use crate::api::Intent;
use crate::apply;
use crate::model::{Goal, PlanError, Progress, Report, State};
use crate::plan::saved::SavedPlan;
use crate::plan::{FullPlan, Planner};
use crate::render::progress::{Narrator, Verbosity};

const STOPPING: &str = "Stopping when requests in flight have ended. Signal again to exit at once.";

struct Request {
    run: RunArgs,
    goal: Goal,
    approval: Approval,
    last_wave: Option<u32>,
    no_soak: bool,
}

pub fn apply(args: ApplyArgs, mut global: Global, console: Console) -> Result<u8> {
    let ApplyArgs { plan_file, mut run, allow_delete, wave, no_soak } = args;
    let (goal, approval) = match plan_file {
        Some(path) => {
            let saved = SavedPlan::read(&path)?;
            restore_options(&saved, &mut run, &mut global)?;
            (if saved.options.destroy { Goal::Destroy } else { Goal::Converge }, Approval::Saved(Box::new(saved)))
        }
        None => {
            let losses = if allow_delete { Losses::Allowed } else { Losses::Refused };
            (Goal::Converge, Approval::new(&run, losses)?)
        }
    };
    Request { run, goal, approval, last_wave: wave, no_soak }.carry_out(&global, console)
}

pub fn destroy(args: DestroyArgs, global: &Global, console: Console) -> Result<u8> {
    let goal = if args.release { Goal::Release } else { Goal::Destroy };
    let approval = Approval::new(&args.run, Losses::Allowed)?;
    Request { run: args.run, goal, approval, last_wave: None, no_soak: false }.carry_out(global, console)
}

/// `-f` and `--var` may be given anew, since the digests still hold the result to the plan.
fn restore_options(saved: &SavedPlan, run: &mut RunArgs, global: &mut Global) -> Result<()> {
    let options = &saved.options;
    if run.manifest.files.is_empty() {
        ensure!(
            !(options.files.iter().any(|file| file == "-") && std::io::stdin().is_terminal()),
            "this plan's manifest came from standard input; pipe it in again, or name it with -f"
        );
        run.manifest.files.clone_from(&options.files);
    }
    let given = std::mem::take(&mut run.manifest.vars);
    for (name, value) in options.vars.iter().filter(|(name, _)| !given.iter().any(|(other, _)| other == *name)) {
        let value = value.clone().ok_or_else(|| {
            anyhow!("the variable {name} looks like a credential, so it was not saved; pass --var {name}=… again")
        })?;
        run.manifest.vars.push((name.clone(), value));
    }
    run.manifest.vars.extend(given);
    run.scope.target.clone_from(&options.targets);
    run.scope.exclude.clone_from(&options.excludes);
    run.scope.selector.clone_from(&options.selectors);
    match (&options.sandbox, &global.sandbox) {
        (None, Some(_)) => {
            bail!("this plan was made against the real APIs; plan again with --sandbox, or leave it out")
        }
        (Some(folder), None) => global.sandbox = Some(folder.clone()),
        _ => {}
    }
    Ok(())
}

impl Request {
    fn carry_out(&self, global: &Global, console: Console) -> Result<u8> {
        let scope = self.run.scope.compile()?;
        let manifest = self.run.manifest.load()?;
        let pins = self.approval.pins(&manifest.stack)?;
        setup::connected(global, manifest, Intent::Write, async |connection| {
            let planner = connection.planner(scope, self.goal).await?;
            let full = connection.plan(&planner, &pins).await?;
            connection.reading.cancel();
            let plan = &full.plan;
            // The other formats are one document, which comes at the end.
            if console.format == Format::Text {
                console.plan(plan)?;
            } else {
                console.errors(&plan.errors);
            }

            // Asked first, since no request may follow a signal.
            let audit = if console.format == Format::Json { Some(connection.audit().await) } else { None };
            let terms = Terms {
                keep_going: self.run.keep_going,
                last_wave: self.last_wave,
                servers: connection.session.api.kube.servers(),
            };
            let mut refusals = self.approval.refusals(plan, &terms, console).await?;
            let mut report = Report::default();
            if refusals.is_empty() && !plan.changes.is_empty() {
                report = self.execute(&planner, &full, global, &connection.signals).await;
                refusals.extend(report.stopped.iter().map(PlanError::of_run));
            }
            console.report(plan, &report, &refusals, audit.as_ref())?;
            // Progress has named the failures already, unless it is off.
            if global.quiet {
                console.errors(&failures(&report));
            }
            console.errors(&refusals);

            let has_failed = !plan.errors.is_empty() || !refusals.is_empty() || report.has_failed();
            Ok(connection.signals.exit_code().unwrap_or(has_failed.into()))
        })
    }

    async fn execute(&self, planner: &Planner<'_>, full: &FullPlan, global: &Global, signals: &Signals) -> Report {
        let options = apply::Options {
            timeout: self.run.timeout,
            parallelism: global.parallelism.into(),
            last_wave: self.last_wave,
            no_soak: self.no_soak,
        };
        let progress = Arc::new(Narrator::new(verbosity(global)));
        let display = progress.clone();
        let clock = planner.session.api.clock.clone();
        let animation = tokio::spawn(async move { display.animate(clock).await });
        signals.wind_down_first();
        let listener: Arc<dyn Progress> = progress.clone();
        let mut work = std::pin::pin!(apply::run(planner, full, &options, &listener, &signals.stop));
        let report = tokio::select! {
            biased;
            () = signals.stop.cancelled() => {
                progress.announce(STOPPING);
                work.await
            }
            report = &mut work => report,
        };
        animation.abort();
        progress.finish();
        report
    }
}

fn verbosity(global: &Global) -> Verbosity {
    if global.quiet {
        Verbosity::Quiet
    } else if global.verbose > 0 {
        Verbosity::ListAll
    } else {
        Verbosity::Normal
    }
}

fn failures(report: &Report) -> Vec<PlanError> {
    let failed = report.with(State::Failed);
    failed.map(|ending| PlanError::new(&ending.address, ending.message.as_deref().unwrap_or_default())).collect()
}
