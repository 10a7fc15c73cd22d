//! `trueup apply`, `trueup destroy` and `trueup rollback`.

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};

use super::approval::{Approval, Losses, Terms};
use super::args::{ApplyArgs, DestroyArgs, Format, Global, PaceArgs, RollbackArgs, RunArgs, ScopeArgs};
use super::commit;
use super::console::Console;
use super::setup::{self, Connection};
use super::signals::Signals;
use crate::api::Intent;
use crate::apply;
use crate::model::{Audit, Goal, PlanError, Progress, Report, State};
use crate::plan::saved::SavedPlan;
use crate::plan::{FullPlan, Planner};
use crate::render::progress::{Narrator, Verbosity};
use crate::rollout::Flags;
use crate::text::suggest;

const STOPPING: &str = "Stopping when requests in flight have ended. Signal again to exit at once.";

/// The exit code for a run in which nothing failed, and the rest is not due yet.
const NOT_DUE: u8 = 3;

struct Request {
    run: RunArgs,
    goal: Goal,
    approval: Approval,
    flags: Flags,
    pace: PaceArgs,
    skipped_checks: Vec<String>,
}

pub fn apply(args: ApplyArgs, mut global: Global, console: Console) -> Result<u8> {
    let ApplyArgs { plan_file, mut run, allow_delete, wave, no_soak, retry, skip_check, pace } = args;
    let mut flags = Flags { last_wave: wave, skips_soak: no_soak, retries: retry, ..Flags::default() };
    let (goal, approval) = match plan_file {
        Some(path) => {
            let saved = SavedPlan::read(&path)?;
            restore_options(&saved, &mut run, &mut global)?;
            flags.retries = saved.options.retry;
            (if saved.options.destroy { Goal::Destroy } else { Goal::Converge }, Approval::Saved(Box::new(saved)))
        }
        None => (Goal::Converge, Approval::new(&run.consent, Losses::allowed_if(allow_delete))?),
    };
    Request { run, goal, approval, flags, pace, skipped_checks: skip_check }.carry_out(&global, console)
}

pub fn destroy(DestroyArgs { run, release, pace }: DestroyArgs, global: &Global, console: Console) -> Result<u8> {
    let goal = if release { Goal::Release } else { Goal::Destroy };
    let approval = Approval::new(&run.consent, Losses::Allowed)?;
    Request { run, goal, approval, flags: Flags::default(), pace, skipped_checks: Vec::new() }
        .carry_out(global, console)
}

pub fn rollback(args: RollbackArgs, global: &Global, console: Console) -> Result<u8> {
    let RollbackArgs { patterns, exclude, selector, manifest, consent, allow_delete, output } = args;
    let request = Request {
        approval: Approval::new(&consent, Losses::allowed_if(allow_delete))?,
        run: RunArgs {
            manifest,
            scope: ScopeArgs { target: patterns, exclude, selector },
            consent,
            keep_going: true,
            output,
        },
        goal: Goal::Rollback,
        flags: Flags { retries: true, only_reverts: true, ..Flags::default() },
        pace: PaceArgs::default(),
        skipped_checks: Vec::new(),
    };
    request.carry_out(global, console)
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
        let checks = manifest.check_names();
        if let Some(name) = self.skipped_checks.iter().find(|name| !checks.contains_key(*name)) {
            bail!("--skip-check {name} names no check; {}", suggest(name, checks.keys().map(String::as_str)));
        }
        let intent = if self.goal == Goal::Rollback { Intent::RollBack } else { Intent::Write };
        setup::connected(global, manifest, intent, async |connection| {
            let mut planner = connection.planner(scope, self.goal).await?;
            planner.flags = Flags { ignores_windows: self.pace.ignore_windows.is_some(), ..self.flags };
            let full = connection.plan(&planner, &pins).await?;
            connection.reading.cancel();
            let plan = &full.plan;
            planner.flags.only_reverts |= !plan.errors.is_empty() && !self.run.keep_going;
            // The other formats are one document, which comes at the end.
            if console.format == Format::Text {
                console.plan(plan)?;
            } else {
                console.errors(&plan.errors);
            }

            // Asked first, since no request may follow a signal.
            let audit = if console.format == Format::Json { Some(self.audit(connection).await) } else { None };
            let terms = Terms { flags: planner.flags, servers: connection.session.api.kube.servers() };
            let mut refusals = self.approval.refusals(&full, &terms, console).await?;
            let mut report = Report::default();
            if refusals.is_empty() && full.has_work() {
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
            let code = if report.next_due.is_some() && !has_failed { NOT_DUE } else { has_failed.into() };
            Ok(connection.signals.exit_code().unwrap_or(code))
        })
    }

    async fn audit(&self, connection: &Connection) -> Audit {
        Audit { ignore_windows: self.pace.ignore_windows.clone(), ..connection.audit().await }
    }

    async fn execute(&self, planner: &Planner<'_>, full: &FullPlan, global: &Global, signals: &Signals) -> Report {
        if let Some(commit) = commit::of(&self.run.manifest.files) {
            planner.session.commit.get_or_init(|| commit);
        }
        let options = apply::Options {
            timeout: self.run.consent.timeout,
            parallelism: global.parallelism.into(),
            max_wait: self.pace.max_wait,
            skipped_checks: self.skipped_checks.clone(),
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
