//! The two streams: results on standard output, diagnostics on standard error.

use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;
use terminal_size::{Height, Width, terminal_size_of};

use super::args::Format;
use crate::model::{Audit, FORMAT_VERSION, Plan, PlanError, Report, Warning};
use crate::render::markdown::{self, Comment};
use crate::render::table::Table;
use crate::render::{self, report, screen, text};

#[derive(Clone, Copy)]
pub struct Console {
    /// The command's name, for the title of a comment.
    pub command: &'static str,
    pub document: Document,
    pub format: Format,
    pub list_all: bool,
}

/// The sort of result that a command prints. A pipeline expects the same sort when the command fails.
#[derive(Clone, Copy)]
pub enum Document {
    Plan,
    /// What an apply did.
    Report,
    /// A JSON object that has `errors` beside what was read.
    Listing,
    Other,
}

/// A reader that has gone, as `| head` does, is no failure.
pub fn print(result: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    let written = stdout.write_all(result.as_bytes()).and_then(|()| stdout.flush());
    written
        .or_else(|error: io::Error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
        .context("cannot write the result")
}

pub fn diagnose(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Where the user can see it: on standard error, unless that goes to a log and standard output does not.
pub fn prompt(text: &str) {
    if io::stdout().is_terminal() && !io::stderr().is_terminal() { drop(print(text)) } else { diagnose(text) }
}

fn fitted(text: &str, terminal: Option<(Width, Height)>) -> String {
    screen::fit(text, terminal.map(|(width, _)| width.0.into()))
}

impl Console {
    pub fn errors(self, errors: &[PlanError]) {
        diagnose(&fitted(&text::errors(errors, self.list_all), terminal_size_of(io::stderr())));
    }

    pub fn plan(self, plan: &Plan) -> Result<()> {
        print(&match self.format {
            Format::Text => fitted(&text::plan(plan, self.list_all), terminal_size_of(io::stdout())),
            Format::Json => render::json(plan),
            Format::Markdown => markdown::plan(plan),
        })?;
        self.errors(&plan.errors);
        Ok(())
    }

    /// A result that is a table for people, with a closing line, and `document` for programs.
    pub fn table(self, table: &Table<&str>, closing: &str, document: &impl Serialize) -> Result<()> {
        print(&match self.format {
            Format::Json => render::json(document),
            Format::Text if table.rows.is_empty() => format!("{}\n", render::inert(closing)),
            Format::Text => format!("{}\n{}\n", table.text(), render::inert(closing)),
            Format::Markdown => {
                let mut comment = Comment::new(self.command, closing);
                if !table.rows.is_empty() {
                    comment.table(&table.markdown());
                }
                comment.finish()
            }
        })
    }

    /// The end of an apply. `refusals` say why the plan, or the rest of it, was not applied.
    pub fn report(self, plan: &Plan, report: &Report, refusals: &[PlanError], audit: Option<&Audit>) -> Result<()> {
        print(&match self.format {
            Format::Text => fitted(&report::text(report, self.list_all), terminal_size_of(io::stdout())),
            Format::Json => render::json(&report::json(plan, report, refusals, audit)),
            Format::Markdown => report::markdown(self.command, plan, report, refusals),
        })
    }

    /// Says why a command got no result. A pipeline that parses or posts the result gets one even so.
    pub fn failure(self, errors: Vec<PlanError>) -> u8 {
        let plan = Plan::of_failed_run(errors);
        let _ = match (self.document, self.format) {
            (Document::Report, _) => {
                self.report(&Plan::of_failed_run(Vec::new()), &Report::default(), &plan.errors, None)
            }
            (Document::Plan, Format::Json) => print(&render::json(&plan)),
            (Document::Plan, Format::Markdown) => print(&markdown::plan(&plan)),
            (Document::Listing, Format::Json) => {
                print(&render::json(&json!({"formatVersion": FORMAT_VERSION, "errors": plan.errors})))
            }
            (_, Format::Markdown) => {
                let mut comment = Comment::new(self.command, "No result.");
                comment.errors("Errors", &plan.errors, self.list_all);
                print(&comment.finish())
            }
            _ => Ok(()),
        };
        self.conclude(&[], &plan.errors)
    }

    /// Prints both, and gives the exit code that they call for.
    pub fn conclude(self, warnings: &[Warning], errors: &[PlanError]) -> u8 {
        diagnose(&fitted(&text::warnings(warnings, self.list_all), terminal_size_of(io::stderr())));
        self.errors(errors);
        u8::from(!errors.is_empty())
    }
}
