//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, ColorChoice, Parser, Subcommand, ValueEnum, ValueHint, value_parser};

use super::kinds::{catalog, diff, outdated, tags};
use super::{completions, describe, export, init, sandbox_args, status};
use crate::model::Scope;

const SHARED: &str = "Options of every command";

/// Plan and apply EKS add-ons, AKS tags, tailnet proxy groups and runner scale sets across a fleet, with no state file.
#[derive(Parser)]
#[command(
    name = "trueup",
    bin_name = "trueup",
    version,
    max_term_width = 110,
    after_help = "Example:\n  trueup apply --sandbox -f examples/fleet.yaml"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = SHARED)]
pub struct Global {
    /// Use simulated clouds on loopback, with their state in DIR; no real credential is read
    #[arg(long, global = true, value_name = "DIR", num_args = 0..=1, require_equals = true, default_missing_value = ".trueup-sandbox")]
    pub sandbox: Option<PathBuf>,
    /// The most changes under way at once, and the most requests in flight to one account, subscription or cluster
    #[arg(long, global = true, value_name = "N", default_value_t = 512, value_parser = value_parser!(u16).range(1..))]
    pub parallelism: u16,
    /// When to use colour; NO_COLOR is honoured
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// List every cluster and every event; twice, also log each request
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// Print no progress
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a first trueup.yaml for all that is in some regions and subscriptions
    #[command(after_help = "Example:\n  trueup init --stack platform --region us-east-1")]
    Init(init::Args),
    /// Print the changes that would make the fleet match the manifest
    #[command(after_help = "Example:\n  trueup plan -f fleet/ --out plan.json -o markdown")]
    Plan(PlanArgs),
    /// Plan, print, ask, apply, and wait until everything is healthy
    #[command(
        after_help = "Examples:\n  trueup apply --target 'prod-*/addon/coredns'\n  trueup apply plan.json --wave 1"
    )]
    Apply(ApplyArgs),
    /// Remove what the stack owns, by each resource's onRemove, and list what stays
    #[command(after_help = "Example:\n  trueup destroy --release --target prod-us/addon/coredns")]
    Destroy(DestroyArgs),
    /// Undo the newest change to some resources, at once, and keep the next apply from making it again
    #[command(after_help = "Example:\n  trueup rollback '*/addon/coredns'")]
    Rollback(RollbackArgs),
    /// Print a saved plan, offline
    #[command(after_help = "Example:\n  trueup show plan.json -o markdown")]
    Show {
        /// A file from `plan --out`
        #[arg(value_name = "PLANFILE")]
        file: PathBuf,
        #[command(flatten)]
        output: Output,
    },
    /// Check the manifest, offline, and report every error at once
    #[command(after_help = "Example:\n  trueup validate -f fleet/ --var team=core")]
    Validate {
        #[command(flatten)]
        manifest: ManifestArgs,
        #[command(flatten)]
        output: Output,
    },
    /// Show what is live, the unhealthy first: version, health, and whether it is in sync
    #[command(after_help = "Examples:\n  trueup status\n  trueup status --eks prod --region us-east-1")]
    Status(status::Args),
    /// Show all that is known of one resource: settings, owners, health and recent updates
    #[command(
        after_help = "Examples:\n  trueup describe prod-us/addon/coredns\n  trueup describe prod/addon/coredns --region us-east-1"
    )]
    Describe(describe::Args),
    /// Show how two clusters differ in versions, configuration and roles
    #[command(after_help = "Examples:\n  trueup diff staging prod\n  trueup diff staging prod --region us-east-1")]
    Diff(diff::Args),
    /// Show AKS clusters and pools by tag keys, with what breaks the manifest's rules
    #[command(after_help = "Example:\n  trueup tags -o csv > tags.csv")]
    Tags(tags::Args),
    /// List the add-ons that EKS offers, or one add-on's versions, roles and configuration keys
    #[command(
        after_help = "Examples:\n  trueup catalog --region us-east-1\n  trueup catalog aws-ebs-csi-driver --kubernetes 1.33"
    )]
    Catalog(catalog::Args),
    /// Compare installed add-on versions with the default and the latest
    #[command(after_help = "Example:\n  trueup outdated --kubernetes 1.33")]
    Outdated(outdated::Args),
    /// Write a manifest for the add-ons and tags that are live; its plan holds only adoptions
    #[command(after_help = "Example:\n  trueup export --stack platform --eks prod --region us-east-1 > trueup.yaml")]
    Export(export::Args),
    /// Show each placement's clusters and waves, and why each other cluster is out
    #[command(after_help = "Example:\n  trueup placements -o json")]
    Placements {
        #[command(flatten)]
        manifest: ManifestArgs,
        #[command(flatten)]
        output: Output,
    },
    /// Print the manifest's JSON Schema, for editors
    #[command(after_help = "Example:\n  trueup schema > trueup.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  trueup completions zsh > ~/.zfunc/_trueup")]
    Completions(completions::Args),
    /// Work with the simulated clouds
    #[command(subcommand, after_help = "Example:\n  trueup sandbox serve -f examples/fleet.yaml")]
    Sandbox(sandbox_args::Command),
}

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    pub manifest: ManifestArgs,
    #[command(flatten)]
    pub scope: ScopeArgs,
    /// Save the plan, for `apply PLANFILE`
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Exit with 2 when there are changes, or an earlier one is still to be checked
    #[arg(long)]
    pub detailed_exitcode: bool,
    /// Plan the removal of what the stack owns
    #[arg(long)]
    pub destroy: bool,
    /// Plan to try again what was rolled back
    #[arg(long, conflicts_with = "destroy")]
    pub retry: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct ApplyArgs {
    /// A file from `plan --out`: apply exactly that, without asking
    #[arg(value_name = "PLANFILE", conflicts_with_all = ["target", "exclude", "selector", "retry"])]
    pub plan_file: Option<PathBuf>,
    #[command(flatten)]
    pub run: RunArgs,
    /// With --auto-approve, accept a plan with losses, such as a delete, a cleared role or a downgrade
    #[arg(long)]
    pub allow_delete: bool,
    /// Stop after this wave
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub wave: Option<u32>,
    /// Skip the soaks between waves
    #[arg(long)]
    pub no_soak: bool,
    /// Try again what was rolled back
    #[arg(long)]
    pub retry: bool,
    /// Go on without this check, as for a fix of what makes it fail; may repeat
    #[arg(long, value_name = "NAME")]
    pub skip_check: Vec<String>,
    #[command(flatten)]
    pub pace: PaceArgs,
}

#[derive(Args, Default)]
pub struct PaceArgs {
    /// The longest to wait for the next step; if that is further off, exit with 3
    #[arg(long, value_name = "TIME", default_value = "2h", value_parser = humantime::parse_duration)]
    pub max_wait: Duration,
    /// Make changes outside windows and during freezes; the audit block keeps the reason
    #[arg(long, value_name = "REASON", value_parser = reason)]
    pub ignore_windows: Option<String>,
}

#[derive(Args)]
pub struct RollbackArgs {
    /// The resources to look at, as in 'prod-*/addon/coredns'
    #[arg(value_name = "PATTERN", required = true)]
    pub patterns: Vec<String>,
    /// Leave these addresses as they are; may repeat
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Only the clusters with these labels, in kubectl's syntax
    #[arg(short = 'l', long, value_name = "LABELS")]
    pub selector: Vec<String>,
    #[command(flatten)]
    pub manifest: ManifestArgs,
    #[command(flatten)]
    pub consent: ConsentArgs,
    /// With --auto-approve, accept a rollback with losses, such as of a Service that the change added
    #[arg(long)]
    pub allow_delete: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct DestroyArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// Remove only the stack's markers, and leave every resource in place
    #[arg(long)]
    pub release: bool,
    #[command(flatten)]
    pub pace: PaceArgs,
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub manifest: ManifestArgs,
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten)]
    pub consent: ConsentArgs,
    /// Apply the rest when part of the plan has errors; the exit code is still 1
    #[arg(long)]
    pub keep_going: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct ConsentArgs {
    /// Do not ask
    #[arg(long)]
    pub auto_approve: bool,
    /// The longest that one change may take
    #[arg(long, value_name = "TIME", default_value = "20m", value_parser = time_limit)]
    pub timeout: Duration,
}

#[derive(Args, Clone, Default)]
pub struct ManifestArgs {
    /// A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]
    #[arg(short, long = "file", value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub files: Vec<PathBuf>,
    /// Set a variable; may repeat
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    pub vars: Vec<(String, String)>,
}

#[derive(Args, Clone, Default)]
pub struct ScopeArgs {
    /// Only these addresses and what lies under them, as in 'prod-*/addon/coredns'; may repeat
    #[arg(long, value_name = "GLOB")]
    pub target: Vec<String>,
    /// Leave these addresses as they are; may repeat
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Only the clusters with these labels, in kubectl's syntax, as in 'env=prod,ring in (1,2)'
    #[arg(short = 'l', long, value_name = "LABELS")]
    pub selector: Vec<String>,
}

impl ScopeArgs {
    pub fn compile(&self) -> anyhow::Result<Scope> {
        Scope::new(&self.target, &self.exclude)?.with_labels(&self.selector)
    }
}

#[derive(Args, Clone, Copy)]
pub struct Output {
    /// The format of the result
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text", ignore_case = true)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write NAME=VALUE")
}

fn reason(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("say why, as in \"incident 42\"")
}

/// Zero would send each write and then fail it, and elsewhere it means "no limit".
fn time_limit(text: &str) -> Result<Duration, String> {
    let limit = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    Some(limit).filter(|limit| !limit.is_zero()).ok_or_else(|| "write a time above zero, such as 20m".to_owned())
}

pub fn minor(text: &str) -> Result<String, &'static str> {
    let text = text.trim_start_matches('v');
    crate::text::version::is_minor(text).then(|| text.to_owned()).ok_or("write a Kubernetes minor, such as 1.33")
}
