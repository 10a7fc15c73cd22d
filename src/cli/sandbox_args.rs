//! The arguments of `trueup sandbox`, which a build without the sandbox parses too.

use std::time::Duration;

use clap::{Args, Subcommand};
use jiff::Timestamp;

use super::args::{Format, ManifestArgs, Output};

#[derive(Subcommand)]
pub enum Command {
    /// Run the sandbox for other clients, and print the environment that leads them to it
    #[command(after_help = "Example:\n  trueup sandbox serve -f examples/fleet.yaml --latency 50ms > sandbox.env &")]
    Serve(ServeArgs),
    /// Make the next change of an add-on, a proxy group or a runner set unhealthy
    #[command(after_help = "Example:\n  trueup sandbox degrade coredns --cluster canary")]
    Degrade(DegradeArgs),
    /// Make the next change of an add-on fail, or keep the pods of that of another kind from starting
    #[command(after_help = "Example:\n  trueup sandbox fail vpc-cni --version v1.20.4-eksbuild.1")]
    Fail(TroubleArgs),
    /// Undo `degrade` and `fail`, and all that came of them
    #[command(after_help = "Example:\n  trueup sandbox heal coredns")]
    Heal(HealArgs),
    /// Move EKS clusters to the next Kubernetes minor
    #[command(after_help = "Example:\n  trueup sandbox upgrade 'prod-*'")]
    Upgrade(UpgradeArgs),
    /// Move the sandbox's clock on
    #[command(after_help = "Example:\n  trueup sandbox advance 1d")]
    Advance(AdvanceArgs),
}

impl Command {
    pub fn name_and_format(&self) -> (&'static str, Format) {
        match self {
            Self::Serve(args) => ("sandbox serve", args.output.format),
            Self::Degrade(_) => ("sandbox degrade", Format::Text),
            Self::Fail(_) => ("sandbox fail", Format::Text),
            Self::Heal(_) => ("sandbox heal", Format::Text),
            Self::Upgrade(_) => ("sandbox upgrade", Format::Text),
            Self::Advance(_) => ("sandbox advance", Format::Text),
        }
    }
}

#[derive(Args)]
pub struct ServeArgs {
    #[command(flatten)]
    pub manifest: ManifestArgs,
    /// Delay every reply by this long
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub latency: Option<Duration>,
    /// Answer 429 past this many EKS requests a second
    #[arg(long, value_name = "N")]
    pub rate_limit: Option<u32>,
    /// How long a create, an update or a delete takes
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub operation_time: Option<Duration>,
    /// Keep the state in memory only
    #[arg(long)]
    pub ephemeral: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct DegradeArgs {
    #[command(flatten)]
    pub trouble: TroubleArgs,
    /// Leave the add-on ACTIVE, and make this check of the manifest fail
    #[arg(long, value_name = "NAME")]
    pub check: Option<String>,
}

#[derive(Args)]
pub struct TroubleArgs {
    /// An add-on, proxygroup/NAME or runners/NAME
    pub name: String,
    /// Only on the clusters that match; may repeat
    #[arg(long = "cluster", value_name = "GLOB")]
    pub clusters: Vec<String>,
    /// This version of the add-on, in place of its next change
    #[arg(long)]
    pub version: Option<String>,
    #[command(flatten)]
    pub manifest: ManifestArgs,
}

#[derive(Args)]
pub struct HealArgs {
    /// Only this add-on, proxygroup/NAME or runners/NAME
    pub name: Option<String>,
    /// Only on the clusters that match; may repeat
    #[arg(long = "cluster", value_name = "GLOB")]
    pub clusters: Vec<String>,
    #[command(flatten)]
    pub manifest: ManifestArgs,
}

#[derive(Args)]
pub struct UpgradeArgs {
    /// The clusters' names, or patterns for them
    #[arg(value_name = "GLOB", required = true)]
    pub clusters: Vec<String>,
    #[command(flatten)]
    pub manifest: ManifestArgs,
}

#[derive(Args)]
pub struct AdvanceArgs {
    /// How far, such as `90m` or `1d`; or to when, such as 2035-12-17T08:00Z
    #[arg(value_name = "TIME", value_parser = advance)]
    pub time: Advance,
    #[command(flatten)]
    pub manifest: ManifestArgs,
}

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "sandbox"), expect(dead_code))]
pub enum Advance {
    By(Duration),
    To(Timestamp),
}

fn advance(text: &str) -> Result<Advance, &'static str> {
    let advance = humantime::parse_duration(text).map(Advance::By).or_else(|_| text.parse().map(Advance::To));
    advance.map_err(|_| "write a span such as 1d, or a time with its offset, such as 2035-12-17T08:00Z")
}
