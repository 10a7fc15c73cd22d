//! The command line: arguments, and one short file a command.

mod apply;
mod approval;
mod args;
mod clusters;
mod commit;
mod completions;
mod console;
mod describe;
mod export;
mod init;
mod kinds;
mod live;
mod placements;
mod plan;
#[cfg_attr(not(feature = "sandbox"), path = "no_sandbox.rs")]
mod sandbox;
mod sandbox_args;
mod setup;
mod signals;
mod status;
mod usage;
mod validate;

use std::process::ExitCode;

use anyhow::Result;
use clap::{ColorChoice, Parser};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::manifest::{Problems, schema};
use crate::model::PlanError;
use crate::render;
use args::{Cli, Command, Format, Global};
use console::{Console, Document};
use kinds::{catalog, diff, outdated, tags};

pub fn main() -> ExitCode {
    let Cli { command, global } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage::explain(error),
    };
    configure_output(&global);
    let console = console_for(&command, &global);
    ExitCode::from(dispatch(command, global, console).unwrap_or_else(|error| console.failure(errors_of(&error))))
}

fn dispatch(command: Command, global: Global, console: Console) -> Result<u8> {
    match command {
        Command::Plan(args) => plan::run(&args, &global, console),
        Command::Apply(args) => apply::apply(args, global, console),
        Command::Destroy(args) => apply::destroy(args, &global, console),
        Command::Rollback(args) => apply::rollback(args, &global, console),
        Command::Show { file, .. } => plan::show(&file, console),
        Command::Validate { manifest, .. } => validate::run(&manifest, console),
        Command::Init(args) => init::run(&args, &global, console),
        Command::Status(args) => status::run(&args, &global, console),
        Command::Describe(args) => describe::run(&args, &global, console),
        Command::Diff(args) => diff::run(&args, &global, console),
        Command::Tags(args) => tags::run(&args, &global, console),
        Command::Catalog(args) => catalog::run(&args, &global, console),
        Command::Outdated(args) => outdated::run(&args, &global, console),
        Command::Export(args) => export::run(&args, &global, console),
        Command::Placements { manifest, .. } => placements::run(&manifest, &global, console),
        Command::Schema => {
            let formats: Vec<_> = kinds::all().iter().map(|kind| kind.format()).collect();
            console::print(&render::json(&schema::document(&formats))).map(|()| 0)
        }
        Command::Completions(args) => completions::run(&args),
        Command::Sandbox(command) => sandbox::run(&command, &global, console),
    }
}

fn console_for(command: &Command, global: &Global) -> Console {
    let (name, format) = match command {
        Command::Plan(args) => ("plan", args.output.format),
        Command::Apply(args) => ("apply", args.run.output.format),
        Command::Destroy(args) => ("destroy", args.run.output.format),
        Command::Rollback(args) => ("rollback", args.output.format),
        Command::Show { output, .. } => ("show", output.format),
        Command::Validate { output, .. } => ("validate", output.format),
        Command::Status(args) => ("status", args.output.format),
        Command::Outdated(args) => ("outdated", args.output.format),
        Command::Export(args) => ("export", args.output.format),
        Command::Init(args) => ("init", args.output.format),
        Command::Describe(args) => ("describe", args.output.format),
        Command::Diff(args) => ("diff", args.output.format),
        Command::Tags(args) => ("tags", args.format()),
        Command::Catalog(args) => ("catalog", args.output.format),
        Command::Placements { output, .. } => ("placements", output.format),
        Command::Schema => ("schema", Format::Json),
        Command::Completions(_) => ("completions", Format::Text),
        Command::Sandbox(command) => command.name_and_format(),
    };
    Console { command: name, document: document_of(command), format, list_all: global.verbose > 0 }
}

fn document_of(command: &Command) -> Document {
    match command {
        Command::Plan(_) | Command::Show { .. } => Document::Plan,
        Command::Apply(_) | Command::Destroy(_) | Command::Rollback(_) => Document::Report,
        Command::Status(_)
        | Command::Describe(_)
        | Command::Diff(_)
        | Command::Tags(_)
        | Command::Outdated(_)
        | Command::Catalog(_) => Document::Listing,
        Command::Validate { .. }
        | Command::Export(_)
        | Command::Init(_)
        | Command::Placements { .. }
        | Command::Schema
        | Command::Completions(_)
        | Command::Sandbox(_) => Document::Other,
    }
}

fn configure_output(global: &Global) {
    match global.color {
        ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        ColorChoice::Auto => {}
    }
    if global.verbose >= 2 {
        // Only trueup's own events: those of the SDKs can hold credentials and request bodies.
        let lines =
            tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
        let _ = tracing::subscriber::set_global_default(
            tracing_subscriber::registry()
                .with(lines)
                .with(Targets::new().with_target("trueup", tracing::Level::DEBUG)),
        );
    }
}

/// A manifest's problems each have their place as the address.
fn errors_of(error: &anyhow::Error) -> Vec<PlanError> {
    match error.downcast_ref::<Problems>() {
        Some(problems) => problems.iter().map(|(at, message)| PlanError::at(at, message)).collect(),
        None => vec![PlanError::of_run(error)],
    }
}
