//! `trueup status`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures::future::join_all;
use serde_json::json;

use super::args::{Format, Global, Output};
use super::clusters::ClusterArgs;
use super::console::{self, Console};
use super::kinds;
use super::setup::{self, Connection};
use crate::api::Intent;
use crate::kind::{Driver, Finding, Sighting};
use crate::model::{About, Action, Cluster, FORMAT_VERSION, Goal, PlanError, Scope, Status, Warning};
use crate::plan::{FullPlan, Planner};
use crate::render::status::{self, Row, View};
use crate::render::{self, table};

#[derive(clap::Args)]
pub struct Args {
    /// Show only what is unhealthy
    #[arg(long)]
    unhealthy: bool,
    /// Exit with 2 when something is unhealthy
    #[arg(long)]
    detailed_exitcode: bool,
    #[command(flatten)]
    clusters: ClusterArgs,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Default)]
struct Found {
    rows: Vec<Row>,
    warnings: Vec<Warning>,
    errors: Vec<PlanError>,
}

pub fn run(args: &Args, global: &Global, console: Console) -> Result<u8> {
    let clusters = &args.clusters;
    let scope = clusters.scope.compile()?;
    setup::connected(global, clusters.load()?, Intent::Read, async |connection| {
        let stack = clusters.stack_of(&connection.manifest);
        let compared_with = if connection.manifest.sections.is_empty() { None } else { stack };
        let Found { mut rows, warnings, errors } = match compared_with {
            Some(_) => against_manifest(connection, scope).await?,
            None => live(connection, scope).await?,
        };
        rows.sort_by(|a, b| {
            (a.address.cluster(), a.address.resource()).cmp(&(b.address.cluster(), b.address.resource()))
        });

        let shown = rows.iter().filter(|row| row.is_unhealthy() || !args.unhealthy);
        let view = View { rows: shown.collect(), list_all: console.list_all };
        let mut closing = status::summary(&rows, compared_with);
        closing.extend(Some(render::incomplete(&errors).trim().to_owned()).filter(|text| !text.is_empty()));
        if console.format == Format::Text {
            let width = table::page_width();
            let closing = closing.iter().flat_map(|sentence| table::paragraph(sentence, width, ""));
            console::print(&(view.text(width) + &closing.map(|line| line + "\n").collect::<String>()))?;
        } else {
            let document = json!({
                "formatVersion": FORMAT_VERSION,
                "stack": stack,
                "resources": view.rows,
                "counts": status::counts(&rows),
                "unhealthy": rows.iter().filter(|row| row.is_unhealthy()).count(),
                "warnings": warnings,
                "errors": errors,
            });
            console.table(&view.table(), &closing.join(" "), &document)?;
        }
        let code = console.conclude(&warnings, &errors);
        Ok(if code == 0 && args.detailed_exitcode && rows.iter().any(Row::is_unhealthy) { 2 } else { code })
    })
}

/// The kinds that the manifest has a key for, each resource with what a plan would do to it.
async fn against_manifest(connection: &Connection, scope: Scope) -> Result<Found> {
    let planner = connection.planner(scope, Goal::Describe).await?;
    let FullPlan { plan, mut items, choices, .. } = planner.plan(&BTreeMap::new()).await?;
    let mut warnings = plan.warnings;
    // After a failed listing the placements have chosen nothing, and all that they put there would seem undeclared.
    if planner.fleet.errors.is_empty() {
        let is_in_scope = |kind: &dyn Driver, cluster: &Cluster| planner.scope.touches(&kind.address(cluster));
        let on_paused = planner.read_paused(&choices, is_in_scope).await?;
        items.extend(on_paused.items);
        warnings.extend(on_paused.failures.iter().map(|failure| Warning::of_run(&failure.message)));
    }
    let rows = items.iter().filter(|item| item.in_scope).map(planned_row).collect();
    Ok(Found { rows, warnings, errors: plan.errors })
}

fn planned_row(item: &Finding) -> Row {
    let mut status = item.status.clone().map_or_else(Status::absent, Status::scrubbed);
    let outcome = item.outcome.as_ref().ok();
    // The entry may accept a state that is otherwise unhealthy, as `allowDegraded` does.
    if outcome.and_then(|outcome| outcome.versions.as_ref()).is_some_and(|versions| versions.is_healthy) {
        status.healthy = Some(true);
    }
    let action = item.action();
    let manifest_has_a_say = outcome.is_some() && (item.is_declared || action.is_some());
    let in_sync = manifest_has_a_say.then_some(matches!(action, None | Some(Action::Wait)));
    let paused = item.paused.clone().or_else(|| item.cluster.paused.clone());
    Row { address: item.address.clone(), kind: item.kind, owners: item.owners.clone(), in_sync, action, paused, status }
}

/// Every kind that the clusters can hold.
async fn live(connection: &Connection, scope: Scope) -> Result<Found> {
    let Planner { fleet, scope, .. } = connection.planner(scope, Goal::ListLive).await?;
    let kinds = kinds::all();
    let sightings = kinds.iter().map(|kind| {
        let holders = fleet.seen.iter().filter(|cluster| !cluster.retired && kind.holds(cluster).is_ok());
        let clusters = holders.filter(|cluster| scope.touches(&kind.address(cluster))).cloned().collect();
        kind.sight(&connection.session, clusters, &scope)
    });
    let paused = fleet.seen.iter().filter(|cluster| cluster.paused.is_some());
    let paused: BTreeSet<&str> = paused.map(|cluster| cluster.name.as_str()).collect();
    let mut found = Found::default();
    for of_kind in join_all(sightings).await {
        found.rows.extend(of_kind.items.into_iter().map(live_row));
        found.warnings.extend(of_kind.warnings);
        for error in of_kind.errors {
            if matches!(&error.about, About::Resource(address) if paused.contains(address.cluster())) {
                found.warnings.push(Warning::of_run(&error.message));
            } else {
                found.errors.push(error);
            }
        }
    }
    found.errors.extend(fleet.errors);
    found.warnings.extend(fleet.warnings.iter().map(Warning::of_run));
    if found.errors.is_empty() {
        let addresses: Vec<_> = found.rows.iter().map(|row| &row.address).collect();
        found.warnings.extend(scope.idle_targets(&addresses).iter().map(Warning::of_run));
    }
    PlanError::sort(&mut found.errors);
    Ok(found)
}

fn live_row(Sighting { address, kind, owners, status }: Sighting) -> Row {
    Row { address, kind, owners, in_sync: None, action: None, paused: None, status: status.scrubbed() }
}
