//! The clusters that a command reads: those of a manifest, or some that the command line names.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::args::{ManifestArgs, ScopeArgs};
use super::kinds;
use crate::api::Api;
use crate::fleet::Fleet;
use crate::manifest::source::Source;
use crate::manifest::{Location, Manifest, Problems};
use crate::model::access::{Account, account_of};
use crate::model::{Cloud, Cluster};
use crate::plan::offline;
use crate::text::suggest;

/// A manifest must name a stack, so one that is made from the command line gets this name. Nothing is written
/// under it.
const AD_HOC_STACK: &str = "no-stack";
/// What messages name in place of a file.
const COMMAND_LINE: &str = "the command line";

/// The clusters of a manifest, or some named outright.
#[derive(Args)]
#[command(
    mut_arg("region", |region| region.conflicts_with_all(["files", "vars"])),
    mut_arg("aks", |aks| aks.conflicts_with_all(["files", "vars"]))
)]
pub struct ClusterArgs {
    #[command(flatten)]
    pub manifest: ManifestArgs,
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten)]
    pub cloud: CloudArgs,
}

/// Clusters, regions and subscriptions to read with no manifest.
#[derive(Args)]
pub struct CloudArgs {
    /// Read every EKS cluster of this region, with no manifest; may repeat
    #[arg(long)]
    pub region: Vec<String>,
    /// Read only this EKS cluster of the region; may repeat
    #[arg(long, value_name = "NAME", requires = "region")]
    pub eks: Vec<String>,
    /// The AWS profile for --region; repeat it for several accounts
    #[arg(long, requires = "region")]
    pub profile: Vec<String>,
    /// Read every AKS cluster of a subscription, or only one, with no manifest; may repeat
    #[arg(long, value_name = "SUBSCRIPTION[/GROUP/NAME]", value_parser = AksTarget::parse)]
    pub aks: Vec<AksTarget>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AksTarget {
    Subscription(String),
    Cluster { subscription: String, group: String, name: String },
}

impl AksTarget {
    fn parse(text: &str) -> Result<Self, &'static str> {
        match text.split('/').collect::<Vec<_>>()[..] {
            [id] | ["", _, id] if uuid::Uuid::try_parse(id).is_ok() => Ok(Self::Subscription(id.to_lowercase())),
            [subscription, group, name] | ["", _, subscription, _, group, _, _, _, name]
                if !subscription.is_empty() =>
            {
                Ok(Self::Cluster { subscription: subscription.into(), group: group.into(), name: name.into() })
            }
            _ => Err("write a subscription's id, SUBSCRIPTION/GROUP/NAME, or a cluster's resource id"),
        }
    }

    fn is_cluster_named(&self, wanted: &str) -> bool {
        matches!(self, Self::Cluster { name, .. } if name == wanted)
    }
}

impl ClusterArgs {
    pub fn is_ad_hoc(&self) -> bool {
        !self.cloud.is_empty()
    }

    /// `None` when the command line names the clusters, since no stack is then meant.
    pub fn stack_of<'a>(&self, manifest: &'a Manifest) -> Option<&'a str> {
        if self.is_ad_hoc() { None } else { Some(&manifest.stack) }
    }

    /// The manifest, or one that holds only the clusters named on the command line.
    pub fn load(&self) -> Result<Manifest> {
        if self.is_ad_hoc() {
            return self.cloud.manifest();
        }
        ensure!(
            !self.manifest.files.is_empty() || Path::new("trueup.yaml").exists(),
            "there is no trueup.yaml in this folder; name a manifest with -f FILE, or read with none: --region REGION, --eks NAME --region REGION or --aks SUBSCRIPTION"
        );
        self.manifest.load()
    }
}

impl CloudArgs {
    pub fn is_empty(&self) -> bool {
        self.region.is_empty() && self.aks.is_empty()
    }

    /// A manifest that reads every kind on these clusters, and declares nothing.
    pub fn manifest(&self) -> Result<Manifest> {
        let regions = BTreeSet::from_iter(&self.region);
        let profiles = BTreeSet::from_iter(&self.profile);
        ensure!(
            self.eks.is_empty() || (regions.len() == 1 && profiles.len() <= 1),
            "--eks takes one --region and one --profile; leave out --eks to read every cluster of several"
        );
        let mut clusters: Vec<Value> = Vec::new();
        let mut discover: Vec<Value> = Vec::new();
        for name in BTreeSet::from_iter(&self.eks) {
            clusters.push(json!({"name": name, "eks": {"region": regions.first(), "profile": profiles.first()}}));
        }
        if profiles.len() > 1 {
            for (profile, prefix) in profiles.iter().zip(prefixes(&profiles)) {
                discover.push(json!({"eks": {"regions": regions, "profile": profile}, "prefix": prefix}));
            }
        } else if self.eks.is_empty() && !regions.is_empty() {
            discover.push(json!({"eks": {"regions": regions, "profile": profiles.first()}}));
        }
        let in_azure = BTreeSet::from_iter(&self.aks);
        for target in &in_azure {
            match target {
                AksTarget::Subscription(id) => discover.push(json!({"aks": {"subscriptions": [id]}})),
                AksTarget::Cluster { subscription, group, name } => {
                    let same_name = in_azure.iter().filter(|other| other.is_cluster_named(name)).count();
                    let is_shared = same_name > 1 || self.eks.contains(name);
                    clusters.push(json!({
                        "name": if is_shared { format!("{name}.{group}") } else { name.clone() },
                        "aks": {"subscription": subscription, "resourceGroup": group, "name": name},
                    }));
                }
            }
        }
        let mut document = json!({"stack": AD_HOC_STACK, "clusters": clusters, "discover": discover});
        for kind in kinds::all() {
            document[kind.key()] = json!([]);
        }
        let mut manifest = from_command_line(document)?;
        for discovery in &mut manifest.discover {
            discovery.entry.is_from_command_line = true;
        }
        Ok(manifest)
    }
}

/// What tells apart the clusters of one name in several accounts. A profile's name may hold any character.
fn prefixes(profiles: &BTreeSet<&String>) -> Vec<String> {
    let mut prefixes = Vec::new();
    for (number, profile) in (1..).zip(profiles) {
        let words = profile.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let prefix = format!("{}.", words.collect::<Vec<_>>().join("-"));
        let is_usable = prefix != "." && !prefixes.contains(&prefix);
        prefixes.push(if is_usable { prefix } else { format!("profile_{number}.") });
    }
    prefixes
}

/// Fills in the account of an EKS cluster that states none.
pub async fn pin_account(api: &Api, cluster: &mut Cluster) -> Result<()> {
    if let Some(Cloud::Eks(eks)) = &mut cluster.cloud
        && eks.access.account.is_none()
    {
        let described = api.aws.cluster(eks).await?.with_context(|| format!("EKS has no cluster {}", eks.name))?;
        eks.access.account = account_of(&described.arn).map(|account| Account(account.to_owned()));
    }
    Ok(())
}

pub fn find_cluster<'a>(fleet: &'a Fleet, name: &str) -> Result<&'a Arc<Cluster>> {
    let names = fleet.all.iter().map(|cluster| cluster.name.as_str());
    let found = fleet.all.iter().find(|cluster| cluster.name == name);
    found.with_context(|| format!("there is no cluster {name}; {}", suggest(name, names)))
}

/// For a command that reads no cluster.
pub fn empty_manifest() -> Result<Manifest> {
    from_command_line(json!({"stack": AD_HOC_STACK}))
}

/// Checks values from the command line as those of a manifest are checked.
pub fn from_command_line(document: Value) -> Result<Manifest> {
    let source = Source { name: COMMAND_LINE.to_owned(), text: document.to_string().replace("${", "$${") };
    let without_lines = |problems: Problems| {
        anyhow::anyhow!("{}", problems.iter().map(|(_, message)| message.as_str()).collect::<Vec<_>>().join("; "))
    };
    let mut manifest = offline::load(&[source], &Default::default(), &kinds::all()).map_err(without_lines)?;
    for discovery in &mut manifest.discover {
        discovery.at = Location::named(COMMAND_LINE);
    }
    Ok(manifest)
}
