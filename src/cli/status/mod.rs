//! `trueup status`.

mod checks;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;

use super::args::{Format, Global, Output};
use super::clusters::ClusterArgs;
use super::console::{self, Console};
use super::setup::{self, Connection};
use super::{kinds, live};
use crate::api::Intent;
use crate::kind::{Finding, Sighting};
use crate::model::{About, Action, Cluster, FORMAT_VERSION, Goal, Pins, PlanError, Scope, Seen, Status, Warning};
use crate::plan::{FullPlan, UnderWay};
use crate::render::markdown::Comment;
use crate::render::status::{self, Row, View};
use crate::render::{self, rollouts, table};
use checks::CheckResult;

#[derive(clap::Args)]
pub struct Args {
    /// Show only what is unhealthy
    #[arg(long)]
    unhealthy: bool,
    /// Also run the manifest's checks
    #[arg(long)]
    checks: bool,
    /// Exit with 2 when something is unhealthy, or a check does not pass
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
    rollouts: Vec<UnderWay>,
    checks: Vec<CheckResult>,
    warnings: Vec<Warning>,
    errors: Vec<PlanError>,
}

pub fn run(args: &Args, global: &Global, console: Console) -> Result<u8> {
    let clusters = &args.clusters;
    let (scope, manifest) = (clusters.scope.compile()?, clusters.load()?);
    ensure!(!args.checks || !manifest.check_names().is_empty(), "--checks needs a manifest that has `checks`");
    setup::connected(global, manifest, Intent::Read, async |connection| {
        let stack = clusters.stack_of(&connection.manifest);
        let compared_with = stack.filter(|_| args.checks || !connection.manifest.sections.is_empty());
        let mut found = match compared_with {
            Some(_) => against_manifest(connection, scope, args.checks).await?,
            None => all_that_is_live(connection, scope).await?,
        };
        found.rows.sort_by(|a, b| {
            (a.address.cluster(), a.address.resource()).cmp(&(b.address.cluster(), b.address.resource()))
        });
        for row in &mut found.rows {
            row.kubernetes = row.cluster.eks().and_then(|eks| connection.session.api.aws.known_minor(eks));
        }
        let Found { rows, rollouts, checks, warnings, errors } = found;
        let shown = rows.iter().filter(|row| row.is_unhealthy() || !args.unhealthy);
        let view = View { rows: shown.collect(), list_all: console.list_all };
        let of_checks = checks::table(&checks, args.unhealthy, console.list_all);
        let mut closing = status::summary(&rows, compared_with);
        closing.extend(args.checks.then(|| checks::summary(&checks)));
        closing.extend(Some(render::incomplete(&errors).trim().to_owned()).filter(|text| !text.is_empty()));
        console::print(&match console.format {
            Format::Text => {
                let width = table::page_width();
                let of_checks = of_checks.map(|table| table.text_with_notes(width) + "\n").unwrap_or_default();
                let closing = closing.iter().flat_map(|sentence| table::paragraph(sentence, width, ""));
                let closing: String = closing.map(|line| line + "\n").collect();
                [rollouts::text(&rollouts, width), view.text(width), of_checks, closing].concat()
            }
            Format::Markdown => {
                let mut comment = Comment::new(console.command, &closing.join(" "));
                rollouts::add_markdown(&mut comment, &rollouts);
                for table in of_checks.into_iter().chain([view.table()]).filter(|table| !table.rows.is_empty()) {
                    comment.table(&table.markdown());
                }
                comment.finish()
            }
            Format::Json => render::json(&json!({
                "formatVersion": FORMAT_VERSION,
                "stack": stack,
                "rollouts": rollouts,
                "resources": view.rows,
                "checks": checks,
                "counts": status::counts(&rows),
                "unhealthy": rows.iter().filter(|row| row.is_unhealthy()).count(),
                "warnings": warnings,
                "errors": errors,
            })),
        })?;
        let code = console.conclude(&warnings, &errors);
        let is_in_trouble = rows.iter().any(Row::is_unhealthy) || !checks.iter().all(CheckResult::passes);
        Ok(if code == 0 && args.detailed_exitcode && is_in_trouble { 2 } else { code })
    })
}

/// The kinds that the manifest has a key for, each resource with what a plan would do to it.
async fn against_manifest(connection: &Connection, scope: Scope, runs_checks: bool) -> Result<Found> {
    let planner = connection.planner(scope, Goal::Describe).await?;
    let full = planner.plan(&Pins::new()).await?;
    let checks = if runs_checks { checks::run(&planner, &full).await } else { Vec::new() };
    let FullPlan { plan, items, under_way, .. } = full;
    let rows = items.into_iter().filter(|item| item.in_scope).map(planned_row).collect();
    Ok(Found { rows, rollouts: under_way, checks, warnings: plan.warnings, errors: plan.errors })
}

fn planned_row(item: Finding) -> Row {
    let action = item.action();
    let manifest_has_a_say = item.outcome.is_ok() && (item.is_declared || action.is_some());
    let in_sync = manifest_has_a_say.then_some(matches!(action, None | Some(Action::Wait)));
    let (owners, mut status) =
        item.sighting.map_or_else(|| (Vec::new(), Status::absent()), |seen| (seen.owners, seen.status));
    // The entry may accept a state that is otherwise unhealthy, as `allowDegraded` does.
    if item.evidence.version.is_some() && item.evidence.health.is_healthy() {
        status.healthy = Some(true);
    }
    if let (Seen::UnhealthyAt(time), Some(true)) = (item.evidence.record.seen, status.healthy) {
        status.healthy = Some(false);
        status.details.push(format!("it or a check was failing at {time:.0}, and no apply has seen that pass since"));
    }
    let paused = item.paused.or_else(|| item.cluster.paused.clone());
    Row { owners, in_sync, action, paused, ..Row::new(item.address, item.kind, item.cluster, status) }
}

/// Every kind that the clusters can hold.
async fn all_that_is_live(connection: &Connection, scope: Scope) -> Result<Found> {
    let planner = connection.planner(scope, Goal::ListLive).await?;
    let fleet = &planner.fleet;
    let clusters: HashMap<&str, &Arc<Cluster>> =
        fleet.seen.iter().map(|cluster| (cluster.name.as_str(), cluster)).collect();
    let paused: BTreeSet<&str> =
        clusters.values().filter(|cluster| cluster.paused.is_some()).map(|cluster| cluster.name.as_str()).collect();
    let row = |Sighting { address, kind, owners, status }| {
        let cluster = Arc::clone(clusters[address.cluster()]);
        Row { owners, ..Row::new(address, kind, cluster, status) }
    };

    let mut found = Found::default();
    for of_kind in live::sight(&planner, &kinds::all(), |_| true).await {
        found.rows.extend(of_kind.items.into_iter().map(row));
        found.warnings.extend(of_kind.warnings);
        for error in of_kind.errors {
            if matches!(&error.about, About::Resource(address) if paused.contains(address.cluster())) {
                found.warnings.push(Warning::of_run(&error.message));
            } else {
                found.errors.push(error);
            }
        }
    }
    found.errors.extend(fleet.errors.clone());
    found.warnings.extend(fleet.warnings.iter().map(Warning::of_run));
    if found.errors.is_empty() {
        let addresses: Vec<_> = found.rows.iter().map(|row| &row.address).collect();
        found.warnings.extend(planner.scope.idle_targets(&addresses).iter().map(Warning::of_run));
    }
    PlanError::sort(&mut found.errors);
    Ok(found)
}
