//! `trueup init`.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::ArgGroup;
use futures::future::try_join_all;
use serde_json::json;

use super::args::{Format, Global, Output};
use super::clusters::{CloudArgs, pin_account};
use super::console::{self, Console};
use super::export::{self, Live};
use super::setup;
use crate::api::Intent;
use crate::file::{self, Mode};
use crate::model::{FORMAT_VERSION, Scope};
use crate::render::export::{manifest, yaml};
use crate::render::markdown::Comment;
use crate::render::{self, inert};

const FILE: &str = "trueup.yaml";
const HEADER: &str = "# What was live when `trueup init` ran. Delete the lines that trueup should not own.\n";

#[derive(clap::Args)]
#[command(group(ArgGroup::new("places").args(["region", "aks"]).required(true).multiple(true)))]
pub struct Args {
    /// The stack's name, which marks what it owns
    #[arg(long, value_name = "NAME")]
    stack: String,
    #[command(flatten)]
    cloud: CloudArgs,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &Args, global: &Global, console: Console) -> Result<u8> {
    ensure!(
        Path::new(FILE).symlink_metadata().is_err(),
        "{FILE} exists already, and is left as it is; run `trueup plan`, or `trueup export` to print what is live"
    );
    let to_read = export::for_stack(args.cloud.manifest()?, &args.stack)?;
    let scope = Scope::new(&[], &[])?;
    setup::connected(global, to_read, Intent::Read, async |connection| {
        let mut live = match Live::read(connection, scope, global).await? {
            Ok(live) => live,
            Err(errors) => return Ok(console.failure(errors)),
        };
        ensure!(
            !live.clusters.is_empty(),
            "no cluster was found there; check --region and --aks, and that the credentials are for the right account"
        );
        // With its account in the file, a cluster refuses the credentials of any other.
        try_join_all(live.clusters.iter_mut().map(|cluster| pin_account(&connection.session.api, cluster))).await?;
        let document = manifest(&args.stack, &live.clusters, &live.kinds, &mut live.warnings)?;
        let text = format!("{HEADER}{}", yaml(&document)?);
        file::write(Path::new(FILE), text.as_bytes(), Mode::New)?;
        report(args, &live, global, console)?;
        Ok(console.conclude(&live.warnings, &[]))
    })
}

fn report(args: &Args, live: &Live, global: &Global, console: Console) -> Result<()> {
    let sandbox = match global.sandbox.as_deref() {
        None => String::new(),
        Some(folder) if folder == Path::new(".trueup-sandbox") => " --sandbox".to_owned(),
        Some(folder) => format!(" --sandbox={}", folder.display()),
    };
    let [plan, apply] = ["plan", "apply"].map(|command| format!("trueup {command}{sandbox}"));
    let names: Vec<_> = live.clusters.iter().map(|cluster| &cluster.name).collect();
    let count = if names.len() == 1 { "1 cluster".to_owned() } else { format!("{} clusters", names.len()) };
    let closing = [
        format!("Wrote {FILE} with the add-ons and tags of {count}."),
        "Proxy groups and runner sets were not read; for those, give a cluster `kube` and run `trueup export`."
            .to_owned(),
        format!("Next, run `{plan}`, which shows only adoptions that change nothing, and then `{apply}`."),
    ];
    let document = json!({
        "formatVersion": FORMAT_VERSION,
        "file": FILE,
        "stack": args.stack,
        "clusters": names,
        "next": [plan, apply],
        "warnings": live.warnings,
    });
    console::print(&match console.format {
        Format::Text => closing.map(|line| format!("{}\n", inert(&line))).concat(),
        Format::Json => render::json(&document),
        Format::Markdown => Comment::of_stack("init", &args.stack, &closing.join(" ")).finish(),
    })
}
