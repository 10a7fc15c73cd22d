//! `trueup catalog`.

use anyhow::Result;
use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;
use serde_json::{Value, json};

use crate::api::Intent;
use crate::cli::args::{Format, Global, Output, minor};
use crate::cli::console::{self, Console};
use crate::cli::{clusters, setup};
use crate::kinds::eks_addon::catalog::Key;
use crate::kinds::eks_addon::catalog::listing::{Listing, Published, span};
use crate::kinds::eks_addon::catalog::page::{self, Page};
use crate::model::FORMAT_VERSION;
use crate::model::access::AwsAccess;
use crate::render::markdown::Comment;
use crate::render::table::Table;
use crate::render::{self, inert};

/// How many of an add-on's newest versions are shown without `-v`, besides the defaults.
const MOST_VERSIONS: usize = 10;
const LONGEST_DEFAULT: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// An add-on to show in full
    name: Option<String>,
    /// The region whose catalog to read [default: that of your AWS settings, or us-east-1]
    #[arg(long)]
    region: Option<String>,
    /// The AWS profile to read it with
    #[arg(long)]
    profile: Option<String>,
    /// Only what this Kubernetes minor runs
    #[arg(long, value_name = "MINOR", value_parser = minor)]
    kubernetes: Option<String>,
    /// The version whose service accounts and keys to show: exact, a prefix, or latest [default: default]
    #[arg(long, requires = "name")]
    version: Option<String>,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &Args, global: &Global, console: Console) -> Result<u8> {
    let manifest = clusters::empty_manifest()?;
    // The sandbox has only the profiles of a manifest, and one catalog for all.
    let profile = if global.sandbox.is_some() { None } else { args.profile.clone() };
    let access = AwsAccess { profile, ..AwsAccess::default() };
    let minor = args.kubernetes.as_deref();
    setup::connected(global, manifest, Intent::Read, async |connection| {
        let region = match &args.region {
            Some(region) => region.clone(),
            None => configured_region(access.profile.as_deref()).await,
        };
        let client = connection.session.api.aws.client(&access, &region).await?;
        let heading = json!({"formatVersion": FORMAT_VERSION, "region": region, "kubernetes": minor});
        let place = minor.map_or_else(|| format!("in {region}"), |minor| format!("for Kubernetes {minor} in {region}"));
        match &args.name {
            None => show_index(&page::index(&client, minor).await?, heading, &place, console)?,
            Some(name) => {
                show_page(&page::read(&client, name, minor, args.version.as_deref()).await?, heading, &place, console)?
            }
        }
        Ok(0)
    })
}

async fn configured_region(profile: Option<&str>) -> String {
    let of_profile = match profile {
        Some(name) => ProfileFileRegionProvider::builder().profile_name(name).build(),
        None => ProfileFileRegionProvider::new(),
    };
    let chain = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new()).or_else(of_profile);
    chain.region().await.map_or_else(|| "us-east-1".to_owned(), |region| region.to_string())
}

fn table<const N: usize>(header: [&'static str; N], rows: impl Iterator<Item = [String; N]>) -> Table {
    let cell = |text: String| vec![if text.is_empty() { "-".to_owned() } else { text }];
    Table { header: header.to_vec(), rows: rows.map(|row| row.map(cell).to_vec()).collect() }
}

/// The conditions on a version, other than the usual ones.
fn needs(published: &Published) -> String {
    let mut needs = Vec::new();
    needs.extend(published.requires_iam_permissions.then_some("IAM"));
    needs.extend(published.requires_configuration.then_some("configuration"));
    if let [only] = &published.architectures[..] {
        needs.push(only);
    }
    if !published.compute_types.iter().any(|found| found == "ec2") {
        needs.extend(published.compute_types.iter().map(String::as_str));
    }
    for platform in published.compatibilities.iter().flat_map(|fit| &fit.platform_versions) {
        if platform != "*" && !needs.contains(&platform.as_str()) {
            needs.push(platform);
        }
    }
    needs.join(", ")
}

fn default_of(listing: &Listing) -> Option<&Published> {
    listing.foremost().filter(|published| !published.default_for().is_empty())
}

fn summary(listing: &Listing) -> Value {
    let foremost = listing.foremost();
    json!({
        "name": listing.name, "type": listing.category, "owner": listing.owner, "publisher": listing.publisher,
        "namespace": listing.namespace, "minors": listing.minors(),
        "default": default_of(listing).map(|published| &published.version),
        "latest": listing.versions.last().map(|published| &published.version),
        "requiresConfiguration": foremost.is_some_and(|published| published.requires_configuration),
        "requiresIamPermissions": foremost.is_some_and(|published| published.requires_iam_permissions),
    })
}

fn show_index(listings: &[Listing], mut document: Value, place: &str, console: Console) -> Result<()> {
    let mut listings: Vec<_> = listings.iter().collect();
    listings.sort_by_key(|listing| listing.owner.as_deref() == Some("aws-marketplace"));
    let version = |published: Option<&Published>| published.map(|found| found.version.clone()).unwrap_or_default();
    let rows = listings.iter().map(|listing| {
        [
            listing.name.clone(),
            listing.owner.clone().unwrap_or_default(),
            span(&listing.minors()),
            version(default_of(listing)),
            version(listing.versions.last()),
            listing.foremost().map(needs).unwrap_or_default(),
        ]
    });
    document["addons"] = listings.iter().copied().map(summary).collect();
    let closing = format!("{} add-ons {place}. `trueup catalog NAME` shows one in full.", listings.len());
    console.table(&table(["ADD-ON", "OWNER", "K8S", "DEFAULT", "LATEST", "NEEDS"], rows), &closing, &document)
}

/// A sentence, and the table that it introduces.
type Section = (String, Table);

fn versions(listing: &Listing, place: &str, console: Console) -> Section {
    let is_shown = |(age, published): &(usize, &Published)| {
        console.list_all || *age < MOST_VERSIONS || !published.default_for().is_empty()
    };
    let rows = listing.versions.iter().rev().enumerate().filter(is_shown).map(|(_, published)| {
        [published.version.clone(), span(&published.minors()), span(&published.default_for()), needs(published)]
    });
    let table = table(["VERSION", "K8S", "DEFAULT FOR", "NEEDS"], rows);
    let sentence = match listing.versions.len() {
        count if count > table.rows.len() => {
            format!("{} of its {count} versions {place} (-v lists all):", table.rows.len())
        }
        _ => format!("Its versions {place}:"),
    };
    (sentence, table)
}

fn service_accounts(page: &Page) -> Section {
    let rows = page.service_accounts.iter().map(|account| [account.name.clone(), account.policies.join(" ")]);
    let sentence = match page.service_accounts[..] {
        [] => format!("Version {} does not support pod identity.", page.version),
        _ => format!("The service accounts of {}:", page.version),
    };
    (sentence, table(["SERVICE ACCOUNT", "RECOMMENDED POLICIES"], rows))
}

fn keys(page: &Page, console: Console) -> Section {
    let row = |key: &Key| {
        let takes = if key.values.is_empty() { &key.types } else { &key.values };
        let takes = if takes.is_empty() { "any".to_owned() } else { takes.join(" | ") };
        let mut default = key.default.as_ref().map(Value::to_string).unwrap_or_default();
        if let Some((end, _)) = default.char_indices().nth(LONGEST_DEFAULT).filter(|_| !console.list_all) {
            default.replace_range(end.., "…");
        }
        [key.path.clone(), if key.required { format!("{takes} (required)") } else { takes }, default]
    };
    let sentence = match page.keys[..] {
        [] => format!("Version {} lists no configuration keys.", page.version),
        _ => format!("The `configurationValues` of {}:", page.version),
    };
    (sentence, table(["KEY", "TYPE", "DEFAULT"], page.keys.iter().map(row)))
}

fn show_page(page: &Page, mut document: Value, place: &str, console: Console) -> Result<()> {
    let Listing { name, owner, namespace, .. } = &page.listing;
    let from = owner.as_ref().map(|owner| format!(", from {owner}")).unwrap_or_default();
    let within = namespace.as_ref().map(|namespace| format!(", in the namespace {namespace}")).unwrap_or_default();
    let title = format!("Add-on {name}{from}{within}");
    let sections = [versions(&page.listing, place, console), service_accounts(page), keys(page, console)];
    console::print(&match console.format {
        Format::Json => {
            let mut addon = summary(&page.listing);
            addon["versions"] = json!(page.listing.versions.iter().rev().collect::<Vec<_>>());
            addon["version"] = json!(page.version);
            addon["serviceAccounts"] = json!(page.service_accounts);
            addon["configuration"] = json!(page.keys);
            addon["entry"] = json!(page.entry);
            document["addon"] = addon;
            render::json(&document)
        }
        Format::Text => {
            let section = |(sentence, table): &Section| {
                format!("\n{}\n{}", inert(sentence), if table.rows.is_empty() { String::new() } else { table.text() })
            };
            let body: String = sections.iter().map(section).collect();
            format!("{}\n{body}\nAn entry to paste:\n{}", inert(&title), page.entry)
        }
        Format::Markdown => {
            let mut comment = Comment::new(console.command, &title);
            comment.section("An entry to paste:", 0.1, std::slice::from_ref(&page.entry));
            for (sentence, table) in &sections {
                let grid = if table.rows.is_empty() { String::new() } else { table.markdown() };
                comment.table(&format!("{}\n\n{grid}", render::markdown::escape(sentence)));
            }
            comment.finish()
        }
    })
}
