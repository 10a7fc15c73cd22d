//! The arguments of `trueup sandbox`, which a build without the sandbox parses too.

use std::time::Duration;

use clap::{Args, Subcommand};

use super::args::{Format, ManifestArgs, Output};

#[derive(Subcommand)]
pub enum Command {
    /// Run the sandbox for other clients, and print the environment that leads them to it
    #[command(after_help = "Example:\n  trueup sandbox serve -f examples/fleet.yaml --latency 50ms > sandbox.env &")]
    Serve(ServeArgs),
    /// Make the next version of an add-on go DEGRADED
    #[command(after_help = "Example:\n  trueup sandbox degrade coredns --cluster canary")]
    Degrade(TroubleArgs),
    /// Make the create or update that brings the next version of an add-on fail
    #[command(after_help = "Example:\n  trueup sandbox fail vpc-cni --version v1.20.4-eksbuild.1")]
    Fail(TroubleArgs),
    /// Undo `degrade` and `fail`, and make sick add-ons ACTIVE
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
pub struct TroubleArgs {
    /// The add-on's name
    pub addon: String,
    /// Only on the clusters that match; may repeat
    #[arg(long = "cluster", value_name = "GLOB")]
    pub clusters: Vec<String>,
    /// This version, in place of the next one that is applied
    #[arg(long)]
    pub version: Option<String>,
    #[command(flatten)]
    pub manifest: ManifestArgs,
}

#[derive(Args)]
pub struct HealArgs {
    /// Only this add-on
    pub addon: Option<String>,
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
    /// How far, such as `90m` or `1d`
    #[arg(value_name = "TIME", value_parser = humantime::parse_duration)]
    pub span: Duration,
    #[command(flatten)]
    pub manifest: ManifestArgs,
}
