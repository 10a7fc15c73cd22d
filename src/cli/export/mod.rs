//! `trueup export`.

mod trial;

use anyhow::Result;
use serde_json::json;

use super::args::{Format, Global, Output};
use super::clusters::{ClusterArgs, from_command_line};
use super::console::{self, Console};
use super::setup::{self, Connection};
use super::{kinds, live, sandbox};
use crate::api::Intent;
use crate::kind::Sightings;
use crate::manifest::Manifest;
use crate::model::export::Exported;
use crate::model::{Cluster, Goal, PlanError, Scope, Warning};
use crate::plan::Planner;
use crate::render::markdown::Comment;
use crate::render::{self, export};

#[derive(clap::Args)]
pub struct Args {
    /// The stack that the manifest names
    #[arg(long, value_name = "NAME")]
    stack: String,
    #[command(flatten)]
    clusters: ClusterArgs,
    #[command(flatten)]
    pub output: Output,
}

/// What is live on the clusters that were read.
pub struct Live {
    pub clusters: Vec<Cluster>,
    pub kinds: Vec<Exported>,
    pub warnings: Vec<Warning>,
}

impl Live {
    /// Part of a fleet would look like all of it, so a failed read gives only its errors.
    pub async fn read(connection: &Connection, scope: Scope, global: &Global) -> Result<Result<Self, Vec<PlanError>>> {
        let stack = &connection.manifest.stack;
        let planner = connection.planner(scope, Goal::ListLive).await?;
        let drivers = kinds::all();
        drivers.iter().for_each(|driver| driver.preview(&connection.manifest, Goal::ListLive, &planner.scope));
        let sightings = live::sight(&planner, &drivers, |cluster| cluster.paused.is_none()).await;
        let mut errors = planner.fleet.errors.clone();
        errors.extend(sightings.iter().flat_map(|of_kind| of_kind.errors.clone()));
        if !errors.is_empty() {
            PlanError::sort(&mut errors);
            return Ok(Err(errors));
        }

        let clusters = planner.fleet.seen.iter().filter(|cluster| !cluster.retired);
        let clusters = clusters.filter(|cluster| planner.scope.touches_cluster(&cluster.name));
        let mut live = Self {
            clusters: clusters.map(|cluster| Cluster::clone(cluster)).collect(),
            kinds: Vec::new(),
            warnings: warnings(&planner, &sightings, stack),
        };
        // A cluster that was skipped, such as a FAILED one, would fail the plan once it is declared.
        live.clusters.retain(|cluster| {
            let mut held = drivers.iter().zip(&sightings).filter(|(driver, _)| driver.holds(cluster).is_ok());
            held.any(|(_, of_kind)| !of_kind.skipped.contains(&cluster.name))
        });
        for (driver, of_kind) in drivers.iter().zip(sightings) {
            let holders = planner.fleet.seen.iter().filter(|cluster| driver.holds(cluster).is_ok());
            live.kinds.push(Exported {
                key: driver.key(),
                companion_key: driver.format().companion.map(|companion| companion.key),
                holders: holders.map(|cluster| cluster.name.clone()).collect(),
                entries: of_kind.entries,
            });
        }
        if !live.clusters.is_empty()
            && let Err(errors) = live.keep_what_passes(connection).await?
        {
            return Ok(Err(errors));
        }
        if global.sandbox.is_some() {
            live.clusters.iter_mut().for_each(sandbox::restore_access);
        }
        Ok(Ok(live))
    }
}

fn warnings(planner: &Planner, sightings: &[Sightings], stack: &String) -> Vec<Warning> {
    let items = || sightings.iter().flat_map(|of_kind| &of_kind.items);
    let mut texts = planner.fleet.warnings.clone();
    texts.extend(planner.scope.idle_targets(&Vec::from_iter(items().map(|item| &item.address))));
    if items().any(|item| item.owners.contains(stack)) {
        texts.push(format!(
            "stack {stack} owns resources here already; with this manifest, what it owns and the export leaves out would be removed"
        ));
    }
    for cluster in planner.fleet.seen.iter().filter(|cluster| planner.scope.touches_cluster(&cluster.name)) {
        let left_out = || format!("what {} has is left out, since a paused cluster is not read", cluster.name);
        texts.extend(cluster.paused.is_some().then(left_out));
    }
    let of_kinds = sightings.iter().flat_map(|of_kind| of_kind.warnings.iter().chain(&of_kind.omissions)).cloned();
    let mut warnings = of_kinds.chain(texts.iter().map(Warning::of_run)).collect();
    Warning::drop_repeats(&mut warnings);
    warnings
}

/// The manifest's clusters, read as the stack that the command line names.
pub fn for_stack(mut manifest: Manifest, stack: &str) -> Result<Manifest> {
    manifest.stack = from_command_line(json!({"stack": stack}))?.stack;
    Ok(manifest)
}

pub fn run(args: &Args, global: &Global, console: Console) -> Result<u8> {
    let stack = args.stack.as_str();
    let args = &args.clusters;
    let scope = args.scope.compile()?;
    setup::connected(global, for_stack(args.load()?, stack)?, Intent::Read, async |connection| {
        let Live { clusters, kinds, mut warnings } = match Live::read(connection, scope, global).await? {
            Ok(live) => live,
            Err(errors) => return Ok(console.failure(errors)),
        };
        let document = export::manifest(stack, &clusters, &kinds, &mut warnings)?;
        console::print(&match console.format {
            Format::Text => export::yaml(&document)?,
            Format::Json => render::json(&document),
            Format::Markdown => {
                let mut comment = Comment::of_stack("export", stack, "A manifest for what is live.");
                comment.warnings(&warnings, console.list_all);
                let lines: Vec<_> = export::yaml(&document)?.lines().map(str::to_owned).collect();
                comment.folded_section("Manifest", 1.0, &lines);
                comment.finish()
            }
        })?;
        Ok(console.conclude(&warnings, &[]))
    })
}
