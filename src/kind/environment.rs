//! The values that a manifest takes from the environment, with `{fromEnv: NAME}`.

use std::fmt;

use anyhow::{Result, ensure};

use crate::api::{Intent, setting};
use crate::manifest::{Manifest, Node};
use crate::text::redact;

pub const FROM_ENV: &str = "fromEnv";

/// A variable's value, which no output shows from then on.
pub fn read(name: &str) -> Option<String> {
    setting(&[name]).inspect(|value| redact::remember(value))
}

/// A variable that an entry names, and that has no value.
#[derive(Clone, Debug)]
pub struct Unset {
    pub variable: String,
    /// Where the entry names it.
    pub key: String,
}

impl Unset {
    /// For a plan that is only printed.
    pub fn warning(&self) -> String {
        format!("{self}, so that value was not compared; `plan --out` and `apply` need it")
    }
}

impl fmt::Display for Unset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The name is left out unless it looks like one, since a token may have been put in its place.
        let name =
            if self.variable.contains(char::is_lowercase) { String::new() } else { format!(" {}", self.variable) };
        write!(f, "the environment variable{name} that `{}` names is empty or not set", self.key)
    }
}

/// What one run's manifest takes from the environment.
#[derive(Default)]
pub struct Environment {
    entries: Vec<Entry>,
    /// The run writes no value from the environment: its plan is only printed, or it is a rollback.
    allows_unset: bool,
}

/// An entry that has a `fromEnv`.
struct Entry {
    kind: &'static str,
    /// `None` where it differs between clusters.
    name: Option<String>,
    node: Node,
}

impl Environment {
    pub fn new(manifest: &Manifest, intent: Intent) -> Self {
        let has_reference = |node: &Node| node.get(FROM_ENV).is_some();
        let mut entries = Vec::new();
        for (&kind, section) in &manifest.sections {
            for node in section.outlines().filter(|node| node.any(&has_reference)) {
                let name = node.get("name").and_then(Node::text).filter(|name| !name.contains("${"));
                entries.push(Entry { kind, name: name.map(str::to_owned), node });
            }
        }
        Self { entries, allows_unset: matches!(intent, Intent::Read | Intent::RollBack) }
    }

    /// The entries with a `fromEnv` that may be for a resource of this name, whichever clusters they aim at.
    /// They say what to hide where there is no marker to say so.
    pub fn entries_for<'a>(&'a self, kind: &'a str, name: &'a str) -> impl Iterator<Item = &'a Node> {
        let is_for_it = move |entry: &&Entry| entry.kind == kind && entry.name.as_ref().is_none_or(|own| own == name);
        self.entries.iter().filter(is_for_it).map(|entry| &entry.node)
    }

    /// Fails for any unset variable, unless the run writes none.
    pub fn require(&self, unset: &[Unset]) -> Result<()> {
        let faults: Vec<_> = unset.iter().map(Unset::to_string).collect();
        ensure!(self.allows_unset || faults.is_empty(), "{}; `plan --out` and `apply` need it", faults.join("; "));
        Ok(())
    }
}
