//! `trueup export`.

mod trial;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde_json::json;

use super::args::{Format, Global, Output};
use super::clusters::{ClusterArgs, from_command_line};
use super::console::{self, Console};
use super::setup::{self, Connection};
use super::{kinds, sandbox};
use crate::api::Intent;
use crate::manifest::Manifest;
use crate::model::export::Exported;
use crate::model::{Cluster, Goal, Plan, PlanError, Scope, Warning};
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
        let full = planner.plan(&BTreeMap::new()).await?;
        let Plan { mut warnings, errors, .. } = full.plan;
        if !errors.is_empty() {
            return Ok(Err(errors));
        }
        if full.items.iter().any(|item| item.owners.contains(stack)) {
            warnings.push(Warning::of_run(format!(
                "stack {stack} owns resources here already; with this manifest, what it owns and the export leaves out would be removed"
            )));
        }
        let mut clusters: Vec<Cluster> = planner.fleet.seen.iter().map(|cluster| Cluster::clone(cluster)).collect();
        clusters.retain(|cluster| !cluster.retired && planner.scope.touches_cluster(&cluster.name));
        for cluster in clusters.iter().filter(|cluster| cluster.paused.is_some()) {
            let name = &cluster.name;
            warnings.push(Warning::of_run(format!("what {name} has is left out, since a paused cluster is not read")));
        }
        // A cluster that was skipped, such as a FAILED one, would fail the plan once it is declared.
        let mut unread_kinds: HashMap<&str, usize> = HashMap::new();
        full.unsurveyed.iter().for_each(|kind| *unread_kinds.entry(kind.cluster()).or_default() += 1);
        clusters.retain(|cluster| {
            let held = kinds::all().iter().filter(|kind| kind.holds(cluster).is_ok()).count();
            cluster.paused.is_some() || unread_kinds.get(cluster.name.as_str()) != Some(&held)
        });

        let mut live = Self { clusters, kinds: full.exported, warnings };
        drop(full.items);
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
