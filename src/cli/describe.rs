//! `trueup describe`.

use anyhow::{Result, bail};
use serde_json::json;

use super::args::{Format, Global, Output};
use super::clusters::{CloudArgs, ClusterArgs, find_cluster};
use super::console::{self, Console};
use super::{kinds, setup};
use crate::api::Intent;
use crate::fleet::Fleet;
use crate::manifest::Manifest;
use crate::model::{Address, FORMAT_VERSION, Warning};
use crate::render::{self, description, table};

#[derive(clap::Args)]
#[command(mut_arg("target", |target| target.hide(true)), mut_arg("exclude", |exclude| exclude.hide(true)), mut_arg("selector", |selector| selector.hide(true)))]
pub struct Args {
    /// The resource, as in prod/addon/coredns
    #[arg(value_parser = address, conflicts_with_all = ["target", "exclude", "selector"])]
    address: Address,
    #[command(flatten)]
    clusters: ClusterArgs,
    #[command(flatten)]
    pub output: Output,
}

fn address(text: &str) -> Result<Address, &'static str> {
    Address::parse(text.trim_end_matches('/')).ok_or("write CLUSTER/KIND/NAME, as in prod/addon/coredns")
}

impl Args {
    /// A region by itself and the address name one EKS cluster, so no others are listed.
    fn manifest(&self) -> Result<Manifest> {
        let CloudArgs { region, eks, profile, aks } = &self.clusters.cloud;
        if region.len() != 1 || profile.len() > 1 || !eks.is_empty() || !aks.is_empty() {
            return self.clusters.load();
        }
        let eks = vec![self.address.cluster().to_owned()];
        CloudArgs { region: region.clone(), eks, profile: profile.clone(), aks: Vec::new() }.manifest()
    }
}

pub fn run(args: &Args, global: &Global, console: Console) -> Result<u8> {
    let (address, kinds) = (&args.address, kinds::all());
    let Some(kind) = kinds.iter().find(|kind| kind.noun() == address.noun()) else {
        let nouns: Vec<_> = kinds.iter().map(|kind| kind.noun()).collect();
        bail!("{address} names no kind of resource; after the cluster comes one of {}", nouns.join(", "));
    };
    setup::connected(global, args.manifest()?, Intent::Read, async |connection| {
        let fleet = Fleet::list(&connection.manifest, &connection.session.api).await?;
        let cluster = match find_cluster(&fleet, address.cluster()) {
            Err(_) if !fleet.errors.is_empty() => return Ok(console.failure(fleet.errors.clone())),
            found => found?,
        };
        let found = kind.describe(&connection.session, cluster, address).await?;
        let warnings: Vec<_> = found.particulars.gaps.iter().map(|gap| Warning::new(address, gap)).collect();
        console::print(&match console.format {
            Format::Text => description::text(&found, table::page_width()),
            Format::Markdown => description::markdown(&found),
            Format::Json => {
                let mut document = json!(found);
                document["formatVersion"] = json!(FORMAT_VERSION);
                document["warnings"] = json!(warnings);
                document["errors"] = json!([]);
                render::json(&document)
            }
        })?;
        Ok(console.conclude(&warnings, &[]))
    })
}
