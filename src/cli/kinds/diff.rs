//! `trueup diff`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::api::Intent;
use crate::cli::args::{Global, Output};
use crate::cli::clusters::{ClusterArgs, find_cluster, pin_account};
use crate::cli::console::Console;
use crate::cli::{kinds, setup};
use crate::fleet::Fleet;
use crate::kind::{Kind, Session};
use crate::kinds::eks_addon::{EksAddons, comparable};
use crate::model::cluster::REGION_LABEL;
use crate::model::comparison::{Mismatch, Setting, Settings, add_leaves, mismatches};
use crate::model::translation::translations;
use crate::model::{Cluster, FORMAT_VERSION, Scope};
use crate::render::table::Table;
use crate::render::yaml;

const KUBERNETES: &str = "kubernetes";

#[derive(clap::Args)]
#[command(mut_arg("target", |target| target.hide(true)), mut_arg("exclude", |exclude| exclude.hide(true)), mut_arg("selector", |selector| selector.hide(true)))]
pub struct Args {
    /// A cluster's name
    #[arg(value_name = "A", conflicts_with_all = ["target", "exclude", "selector"])]
    first: String,
    /// The cluster to compare it with
    #[arg(value_name = "B")]
    second: String,
    /// Exit with 2 when they differ
    #[arg(long)]
    detailed_exitcode: bool,
    #[command(flatten)]
    clusters: ClusterArgs,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &Args, global: &Global, console: Console) -> Result<u8> {
    setup::connected(global, args.clusters.load()?, Intent::Read, async |connection| {
        let session = &connection.session;
        let fleet = Fleet::list(&connection.manifest, &session.api).await?;
        if !fleet.errors.is_empty() {
            return Ok(console.failure(fleet.errors));
        }
        let names = [&args.first, &args.second];
        let side = async |name: &str| {
            let mut cluster = Cluster::clone(find_cluster(&fleet, name)?);
            pin_account(&session.api, &mut cluster).await.with_context(|| format!("cannot read cluster {name}"))?;
            let cluster = Arc::new(cluster);
            anyhow::Ok((read(session, &cluster).await?, cluster))
        };
        let ((mut first, one), (mut second, other)) = tokio::try_join!(side(names[0]), side(names[1]))?;
        // Only EKS's minor is read, and one that is not known is no difference.
        if one.eks().is_none() || other.eks().is_none() {
            first.remove(KUBERNETES);
            second.remove(KUBERNETES);
        }
        // A value that a label or a variable of the cluster gives is a difference.
        let [one, other] = [one, other].map(|cluster| Cluster {
            labels: cluster.region().map(|region| (REGION_LABEL.to_owned(), region.to_owned())).into_iter().collect(),
            vars: BTreeMap::new(),
            fallbacks: Arc::default(),
            ..Cluster::clone(&cluster)
        });
        let found = mismatches([&first, &second], |a, b| translations(a, &one, &other).contains(b));

        let [a, b] = names;
        let closing = match found.len() {
            0 => format!("{a} and {b} do not differ."),
            1 => format!("{a} and {b} have 1 difference."),
            count => format!("{a} and {b} have {count} differences."),
        };
        let table = Table { header: vec!["RESOURCE", "SETTING", a.as_str(), b], rows: found.iter().map(row).collect() };
        let document = json!({
            "formatVersion": FORMAT_VERSION,
            "clusters": names,
            "differences": found,
            "warnings": [],
            "errors": [],
        });
        console.table(&table, &closing, &document)?;
        Ok(if args.detailed_exitcode && !found.is_empty() { 2 } else { 0 })
    })
}

/// What could not be read would pass for a difference, so that is an error.
async fn read(session: &Arc<Session>, cluster: &Arc<Cluster>) -> Result<BTreeMap<String, Settings>> {
    let mut resources = BTreeMap::new();
    if let Some(eks) = cluster.eks() {
        let unread = || format!("cannot read cluster {}", cluster.name);
        resources = comparable::read(session, cluster).await.with_context(unread)?;
        let described = session.api.aws.usable_cluster(eks, cluster.discovered).await?;
        resources.insert(KUBERNETES.to_owned(), with_version(&described.version));
    }
    for kind in kinds::all().iter().filter(|kind| kind.key() != EksAddons::KEY && kind.holds(cluster).is_ok()) {
        let sightings = kind.sight(session, vec![cluster.clone()], &Scope::default()).await;
        let errors = sightings.errors.iter().map(|error| &error.message);
        if let Some(why) = errors.chain(sightings.warnings.iter().map(|skipped| &skipped.message)).next() {
            bail!("{why}");
        }
        for item in sightings.items {
            let mut settings = with_version(&item.status.version);
            settings.extend(
                item.status.facts.get("image").map(|image| ("image".to_owned(), Setting::plain(image.clone()))),
            );
            let particulars = kind.describe(session, cluster, &item.address).await?.particulars;
            for (key, value) in &particulars.settings {
                add_leaves(&mut settings, key, value, value);
            }
            resources.insert(item.address.resource().to_owned(), settings);
        }
    }
    Ok(resources)
}

fn with_version(version: &str) -> Settings {
    Settings::from_iter((!version.is_empty()).then(|| ("version".to_owned(), Setting::plain(version.into()))))
}

fn row(Mismatch { resource, path, values }: &Mismatch) -> Vec<Vec<String>> {
    let cell = |value: &Value| match value {
        Value::Null => vec!["-".to_owned()],
        Value::String(text) => text.lines().map(str::to_owned).collect(),
        Value::Array(items) if items.iter().any(Value::is_object) => yaml::lines(value),
        Value::Array(items) if !items.is_empty() => items.iter().map(text_of).collect(),
        other => vec![other.to_string()],
    };
    let mut cells = values.each_ref().map(cell);
    // As with the text "1" and the number 1.
    if cells[0] == cells[1] && values[0] != values[1] {
        cells = values.each_ref().map(|value| vec![value.to_string()]);
    }
    [vec![resource.clone()], vec![path.clone().unwrap_or_default()]].into_iter().chain(cells).collect()
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
