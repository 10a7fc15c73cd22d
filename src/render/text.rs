//! A plan as a coloured diff.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::{change, checks, fold_changes, inert, messages, sources, summary};
use crate::model::{Plan, PlanError, Warning};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

pub fn plan(plan: &Plan, list_all: bool) -> String {
    let mut out: String = fold_changes(plan).iter().map(|group| change::text(plan, group, list_all)).collect();
    if !out.is_empty() {
        out.push('\n');
    }
    out.extend(checks(plan, list_all).into_iter().map(|line| line + "\n"));
    out.push_str(&warnings(&plan.warnings, list_all));
    if let Some(sources) = sources(&plan.read) {
        let _ = writeln!(out, "{DIM}{}{DIM:#}", inert(&sources));
    }
    let _ = writeln!(out, "{BOLD}{}{BOLD:#}", inert(&summary(plan)));
    out
}

pub fn errors(errors: &[PlanError], list_all: bool) -> String {
    messages::errors(errors, list_all).iter().map(|message| error(message)).collect()
}

pub fn error(message: &str) -> String {
    format!("{RED}{BOLD}error:{BOLD:#} {}\n", inert(message))
}

pub fn warnings(warnings: &[Warning], list_all: bool) -> String {
    messages::warnings(warnings, list_all)
        .iter()
        .map(|warning| format!("{YELLOW}warning:{YELLOW:#} {}\n", inert(warning)))
        .collect()
}
