//! `trueup plan` and `trueup show`.

use std::path::Path;

use anyhow::Result;

use super::args::{Global, PlanArgs};
use super::console::{self, Console};
use super::setup;
use crate::api::Intent;
use crate::model::{Goal, Pins};
use crate::plan::saved::{Options, SavedPlan};

pub fn run(args: &PlanArgs, global: &Global, console: Console) -> Result<u8> {
    let scope = args.scope.compile()?;
    let goal = if args.destroy { Goal::Destroy } else { Goal::Converge };
    let intent = if args.out.is_some() { Intent::Save } else { Intent::Read };
    setup::connected(global, args.manifest.load()?, intent, async |connection| {
        let mut planner = connection.planner(scope, goal).await?;
        planner.flags.retries = args.retry;
        let full = connection.plan(&planner, &Pins::new()).await?;
        if let Some(path) = &args.out {
            let options = Options {
                files: args.manifest.files.clone(),
                vars: args.manifest.vars.iter().map(|(name, value)| (name.clone(), Some(value.clone()))).collect(),
                targets: args.scope.target.clone(),
                excludes: args.scope.exclude.clone(),
                selectors: args.scope.selector.clone(),
                destroy: args.destroy,
                retry: args.retry,
                sandbox: global.sandbox.clone(),
            };
            SavedPlan::new(&planner, &full, options, connection.audit().await)?.write(path)?;
        }
        console.plan(&full.plan)?;
        if !full.plan.errors.is_empty() {
            return Ok(1);
        }
        Ok(if args.detailed_exitcode && full.has_work() { 2 } else { 0 })
    })
}

pub fn show(file: &Path, console: Console) -> Result<u8> {
    let saved = SavedPlan::read(file)?;
    if saved.options.sandbox.is_some() {
        console::diagnose("Sandbox: this plan was made against simulated clouds\n");
    }
    console.plan(&saved.plan).map(|()| 0)
}
