//! `trueup tags`.

use std::sync::Arc;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::json;

use crate::api::Intent;
use crate::cli::args::{Format, Global};
use crate::cli::clusters::ClusterArgs;
use crate::cli::console::{self, Console};
use crate::cli::setup;
use crate::kinds::aks_tags;
use crate::model::tags::ResourceTags;
use crate::model::{FORMAT_VERSION, Goal, Warning};
use crate::plan::Planner;
use crate::render;
use crate::render::tags::TagReport;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    clusters: ClusterArgs,
    /// The format of the result
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: ReportFormat,
    /// Exit 2 when a cluster or pool breaks a rule
    #[arg(long)]
    detailed_exitcode: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReportFormat {
    Text,
    Json,
    Markdown,
    Csv,
}

impl Args {
    pub fn format(&self) -> Format {
        match self.output {
            ReportFormat::Text | ReportFormat::Csv => Format::Text,
            ReportFormat::Json => Format::Json,
            ReportFormat::Markdown => Format::Markdown,
        }
    }
}

pub fn run(args: &Args, global: &Global, console: Console) -> Result<u8> {
    let scope = args.clusters.scope.compile()?;
    setup::connected(global, args.clusters.load()?, Intent::Read, async |connection| {
        let planner = connection.planner(scope, Goal::Describe).await?;
        let (choices, mut errors) = planner.choices().await;
        let fleet: Vec<_> = planner.fleet.seen.iter().map(Arc::as_ref).collect();
        let mut resources = Vec::new();
        for row in aks_tags::report(&connection.session, &connection.manifest, &fleet, &choices, &planner.scope).await?
        {
            match row {
                Ok(resource) => resources.push(resource),
                Err(error) if errors.contains(&error) => {}
                Err(error) => errors.push(error),
            }
        }
        let warnings = warnings(&planner, &resources);

        let report = TagReport::new(resources);
        let summary = report.summary();
        let closing = summary.sentence() + &render::incomplete(&errors);
        console::print(&match args.output {
            ReportFormat::Text => report.text(&closing),
            ReportFormat::Markdown => report.markdown(&closing),
            ReportFormat::Csv => report.csv()?,
            ReportFormat::Json => render::json(&json!({
                "formatVersion": FORMAT_VERSION,
                "stack": args.clusters.stack_of(&connection.manifest),
                "keys": report.keys,
                "resources": report.resources,
                "summary": summary,
                "warnings": warnings,
                "errors": errors,
            })),
        })?;
        Ok(match console.conclude(&warnings, &errors) {
            0 if args.detailed_exitcode && summary.has_breach() => 2,
            code => code,
        })
    })
}

fn warnings(planner: &Planner, resources: &[ResourceTags]) -> Vec<Warning> {
    let mut texts = planner.fleet.warnings.clone();
    let in_azure = planner.fleet.seen.iter().filter(|cluster| cluster.aks().is_some());
    for cluster in in_azure.filter(|cluster| planner.scope.touches_cluster(&cluster.name)) {
        texts.extend(
            cluster.paused.iter().map(|why| format!("cluster {} is paused ({why}), so it is left out", cluster.name)),
        );
    }
    let addresses: Vec<_> = resources.iter().map(|resource| &resource.address).collect();
    texts.extend(planner.scope.idle_targets(&addresses));
    texts.iter().map(Warning::of_run).collect()
}
