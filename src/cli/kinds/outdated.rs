//! `trueup outdated`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::images::{self, Image};
use crate::api::Intent;
use crate::cli::args::{Format, Global, ManifestArgs, Output, minor};
use crate::cli::clusters::ClusterArgs;
use crate::cli::console::{self, Console};
use crate::cli::kinds;
use crate::cli::setup::{self, Connection};
use crate::kind::{Kind, kind_address};
use crate::kinds::eks_addon::EksAddons;
use crate::kinds::eks_addon::outdated::update::{Aim, Origins, Update, Updates};
use crate::kinds::eks_addon::outdated::{Findings, Inquiry, Insight, Pins, Row, Upgrade, rewrite};
use crate::manifest::source::{self, Source};
use crate::manifest::{Manifest, Problems};
use crate::model::{Cluster, FORMAT_VERSION, Goal, PlanError, Scope, Warning};
use crate::plan::{Planner, offline};
use crate::render::markdown::Comment;
use crate::render::table::Table;
use crate::render::{self, fold, inert};

#[derive(clap::Args)]
pub struct Args {
    /// Say what must be upgraded before the clusters move to this minor
    #[arg(long, value_name = "MINOR", value_parser = minor)]
    kubernetes: Option<String>,
    /// Rewrite the manifest's exact pins to these versions; with --kubernetes, to ones that run on both minors
    #[arg(long, value_name = "WHICH", ignore_case = true, conflicts_with_all = ["region", "aks"])]
    update: Option<Aim>,
    /// Exit with 2 when an add-on or an image has a newer version, something blocks --kubernetes, or --update changed a pin
    #[arg(long)]
    detailed_exitcode: bool,
    #[command(flatten)]
    clusters: ClusterArgs,
    #[command(flatten)]
    pub output: Output,
}

/// The EKS clusters to look at, with what the manifest pins on them.
#[derive(Default)]
struct Fleet {
    clusters: Vec<Arc<Cluster>>,
    pins: Pins,
    warnings: Vec<Warning>,
    errors: Vec<PlanError>,
}

/// What a run has to say.
struct Report {
    tables: Vec<Table>,
    closing: String,
    /// The JSON's own keys.
    document: Value,
    /// Whether `--detailed-exitcode` gives 2.
    calls_for_action: bool,
    warnings: Vec<Warning>,
    errors: Vec<PlanError>,
}

/// With a mere `context`, the problems would be listed as if they were in the files as they stand.
#[derive(Debug, thiserror::Error)]
#[error("no file is changed, since the result would not load")]
struct WouldNotLoad(#[source] Problems);

pub fn run(args: &Args, global: &Global, console: Console) -> Result<u8> {
    let scope = args.clusters.scope.compile()?;
    let files = &args.clusters.manifest;
    let (manifest, sources) = if args.update.is_some() {
        ensure!(
            files.files.iter().all(|file| file != Path::new("-")),
            "--update rewrites files; name one with -f FILE"
        );
        let sources = source::read(&files.files)?;
        (load(&sources, files)?, sources)
    } else {
        (args.clusters.load()?, Vec::new())
    };
    setup::connected(global, manifest, Intent::Read, async |connection| {
        let (fleet, planner) = read_fleet(args, connection, scope).await?;
        let scope = &planner.scope;
        let inquiry = Inquiry {
            kind: Arc::default(),
            session: &connection.session,
            scope,
            pins: &fleet.pins,
            next_minor: args.kubernetes.as_deref(),
        };
        let report = match args.update {
            Some(aim) => {
                let origins = Origins::new(&sources, files.vars.iter().map(|(name, _)| name.clone()).collect());
                let mut updates = inquiry.updates(&fleet.clusters, &origins, aim).await;
                updates.errors.extend(fleet.errors.clone());
                rewrite_files(updates, &sources, files, console)?
            }
            None => {
                let in_scope = fleet.clusters.iter().filter(|cluster| is_touched(scope, cluster));
                let mut findings = inquiry.find(&in_scope.cloned().collect::<Vec<_>>()).await;
                findings.errors.extend(fleet.errors.clone());
                match inquiry.next_minor {
                    Some(minor) => before_upgrade(findings, minor, console),
                    None => {
                        let images = images::find(&planner, &mut findings.warnings).await;
                        list(findings, &images, console)
                    }
                }
            }
        };
        let calls_for_action = args.detailed_exitcode && report.calls_for_action;
        let code = print(report, &fleet.warnings, console)?;
        Ok(if code == 0 && calls_for_action { 2 } else { code })
    })
}

fn load(sources: &[Source], files: &ManifestArgs) -> Result<Manifest, Problems> {
    offline::load(sources, &files.vars.iter().cloned().collect(), &kinds::all())
}

fn is_touched(scope: &Scope, cluster: &Cluster) -> bool {
    scope.touches(&kind_address::<EksAddons>(&cluster.name))
}

async fn read_fleet<'a>(args: &Args, connection: &'a Connection, scope: Scope) -> Result<(Fleet, Planner<'a>)> {
    let needs_pins = (args.update.is_some() || args.kubernetes.is_some())
        && connection.manifest.sections.get(EksAddons::KEY).is_some_and(|section| section.count() > 0);
    let planner = connection.planner(scope, if needs_pins { Goal::Converge } else { Goal::ListLive }).await?;
    let mut fleet = Fleet { errors: planner.fleet.errors.clone(), ..Fleet::default() };
    for cluster in planner.fleet.seen.iter().filter(|cluster| cluster.eks().is_some() && !cluster.retired) {
        if cluster.paused.is_none() {
            fleet.clusters.push(cluster.clone());
        } else if is_touched(&planner.scope, cluster) {
            fleet.warnings.push(Warning::of_run(format!("cluster {} is paused, so it is not read", cluster.name)));
        }
    }
    if needs_pins {
        let (choices, errors) = planner.choices().await;
        fleet.pins = Pins::declared(&connection.manifest, &fleet.clusters, &choices)?;
        fleet.errors = errors;
    }
    Ok((fleet, planner))
}

fn print(report: Report, fleet_warnings: &[Warning], console: Console) -> Result<u8> {
    let Report { mut tables, closing, mut document, mut warnings, mut errors, .. } = report;
    warnings.extend_from_slice(fleet_warnings);
    PlanError::sort(&mut errors);
    errors.dedup();
    tables.retain(|table| !table.rows.is_empty());
    let closing = closing + &render::incomplete(&errors);
    console::print(&match console.format {
        Format::Json => {
            document["formatVersion"] = json!(FORMAT_VERSION);
            document["warnings"] = json!(warnings);
            document["errors"] = json!(errors);
            render::json(&document)
        }
        Format::Text => {
            format!("{}{}\n", tables.iter().map(|table| table.text() + "\n").collect::<String>(), inert(&closing))
        }
        Format::Markdown => {
            let mut comment = Comment::new(console.command, &closing);
            tables.iter().for_each(|table| comment.table(&table.markdown()));
            comment.finish()
        }
    })?;
    Ok(console.conclude(&warnings, &errors))
}

/// A cluster that could not be read may not run what the others chose, so an error leaves every file as it is.
fn rewrite_files(found: Updates, sources: &[Source], files: &ManifestArgs, console: Console) -> Result<Report> {
    let Updates { mut updates, warnings, errors } = found;
    if !errors.is_empty() {
        updates.clear();
    }
    if !updates.is_empty() {
        let rewritten: Vec<_> =
            sources.iter().map(|source| rewrite::rewritten(source, &updates)).collect::<Result<_>>()?;
        load(&rewritten, files).map_err(WouldNotLoad)?;
        rewrite::save(sources, &rewritten)?;
    }
    let row = |Update { at, addon, from, kubernetes, to, clusters }: &Update| {
        let from = from.clone().or(kubernetes.as_ref().map(|minor| format!("none for {minor}"))).unwrap_or_default();
        let clusters = render::clusters(&clusters.iter().map(String::as_str).collect::<Vec<_>>(), console.list_all);
        [addon.clone(), from, to.clone(), at.to_string(), clusters].map(|cell| vec![cell]).to_vec()
    };
    Ok(Report {
        tables: vec![Table {
            header: vec!["ADD-ON", "FROM", "TO", "AT", "CLUSTERS"],
            rows: updates.iter().map(row).collect(),
        }],
        closing: match updates.len() {
            0 => "No pin is changed.".to_owned(),
            1 => "1 pin is changed; `trueup plan` shows what that does.".to_owned(),
            count => format!("{count} pins are changed; `trueup plan` shows what that does."),
        },
        document: json!({"updates": updates}),
        calls_for_action: !updates.is_empty(),
        warnings,
        errors,
    })
}

fn list(Findings { rows, warnings, errors, .. }: Findings, images: &[Image], console: Console) -> Report {
    let outdated = rows.iter().filter(|row| row.outdated).count();
    let behind = images.iter().filter(|image| image.newer_in_fleet.is_some()).count();
    let of_addons = format!("{outdated} of {} add-ons have a newer version.", rows.len());
    let of_images = format!("{behind} of {} images are behind another cluster's; no registry was asked.", images.len());
    let or_dash = |version: &Option<String>| vec![version.as_deref().unwrap_or("-").to_owned()];
    let versions = |row: &Row| vec![or_dash(&row.default), or_dash(&row.latest)];
    Report {
        tables: vec![
            addon_table(&rows, &["DEFAULT", "LATEST"], versions, console),
            images::table(images, console.list_all),
        ],
        closing: match (rows.is_empty(), images.is_empty()) {
            (_, true) => of_addons,
            (true, false) => of_images,
            (false, false) => format!("{of_addons} {of_images}"),
        },
        document: json!({"addons": rows, "images": images}),
        calls_for_action: outdated + behind > 0,
        warnings,
        errors,
    }
}

fn before_upgrade(findings: Findings, minor: &str, console: Console) -> Report {
    let Findings { rows, insights, blocking_to_come, warnings, errors } = findings;
    let blocking = rows.iter().filter(|row| row.blocks()).count();
    let failing = insights.iter().filter(|insight| insight.blocks()).count();
    let of_insights = if failing > 0 { format!(", and {failing} of EKS's insights") } else { String::new() };
    let of_pins = match blocking_to_come {
        0 => String::new(),
        count => format!(" The plan would fail there for {count} not yet installed."),
    };
    Report {
        tables: vec![
            addon_table(&rows, &["BEFORE THE UPGRADE"], |row| vec![advice(row.upgrade.as_ref())], console),
            insight_table(&insights, console),
        ],
        closing: format!("{blocking} of {} add-ons block Kubernetes {minor}{of_insights}.{of_pins}", rows.len()),
        document: json!({"addons": rows, "insights": insights}),
        calls_for_action: blocking + failing + blocking_to_come > 0,
        warnings,
        errors,
    }
}

/// Clusters that stand alike share a row. What blocks an upgrade comes first.
fn addon_table(
    rows: &[Row],
    titles: &[&'static str],
    cells: impl Fn(&Row) -> Vec<Vec<String>>,
    console: Console,
) -> Table {
    let facts = |row: &Row| {
        [[&row.addon, &row.kubernetes, &row.installed].map(|cell| vec![cell.clone()]).to_vec(), cells(row)].concat()
    };
    let mut groups = fold(rows, |row| facts(row));
    groups.sort_by_key(|group| (!group[0].blocks(), facts(group[0])));
    let line = |group: &Vec<&Row>| {
        let names: Vec<_> = group.iter().map(|row| row.cluster.as_str()).collect();
        facts(group[0]).into_iter().chain([vec![render::clusters(&names, console.list_all)]]).collect()
    };
    Table {
        header: [&["ADD-ON", "K8S", "INSTALLED"], titles, &["CLUSTERS"]].concat(),
        rows: groups.iter().map(line).collect(),
    }
}

fn insight_table(insights: &[Insight], console: Console) -> Table {
    let facts = |insight: &Insight| [insight.name.clone(), insight.status.clone(), insight.reason.clone()];
    let mut groups = fold(insights, |insight| facts(insight));
    groups.sort_by_key(|group| (!group[0].blocks(), facts(group[0])));
    let line = |group: &Vec<&Insight>| {
        let names: Vec<_> = group.iter().map(|insight| insight.cluster.as_str()).collect();
        facts(group[0]).into_iter().chain([render::clusters(&names, console.list_all)]).map(|cell| vec![cell]).collect()
    };
    Table { header: vec!["EKS INSIGHT", "STATUS", "REASON", "CLUSTERS"], rows: groups.iter().map(line).collect() }
}

/// A line for the add-on, and one for its pin.
fn advice(upgrade: Option<&Upgrade>) -> Vec<String> {
    let Some(upgrade) = upgrade else { return vec!["nothing: the cluster is there already".to_owned()] };
    let movement = match upgrade {
        Upgrade { must_move: false, pin: None, .. } => Some("nothing".to_owned()),
        Upgrade { must_move: false, .. } => None,
        Upgrade { runs_on_both: Some(version), .. } => Some(format!("move to {version}, which runs on both")),
        Upgrade { default: Some(version), .. } => {
            Some(format!("no version runs on both: move to {version} right after"))
        }
        Upgrade { kubernetes, .. } => Some(format!("remove it: EKS does not offer it for {kubernetes}")),
    };
    movement.into_iter().chain(upgrade.pin.clone()).collect()
}
