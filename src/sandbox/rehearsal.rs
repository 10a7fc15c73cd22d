//! Trouble to rehearse with, for whatever a name stands for: an add-on, a proxy group or a runner set.

use anyhow::{Context, Result, bail, ensure};
use globset::Glob;

use super::State;
use super::actors::rehearsal as workloads;
use super::aws::rehearsal as addons;

pub use addons::upgrade;

#[derive(Clone, PartialEq)]
pub enum Trouble {
    Degraded,
    Failed,
    /// An add-on stays ACTIVE while the check of this name fails.
    FailsCheck(String),
}

/// A cluster that a command has named.
pub(super) struct Named {
    /// As the manifest has it.
    pub name: String,
    /// Its key in the part of the state that it comes from.
    pub key: String,
}

/// Those of the clusters whose names match any of the patterns. Each pattern must match one.
pub(super) fn matching(mut all: Vec<Named>, patterns: &[String], noun: &str) -> Result<Vec<Named>> {
    ensure!(!all.is_empty(), "the sandbox has no {noun}; name a manifest that has one with -f FILE");
    all.sort_by(|a, b| a.name.cmp(&b.name));
    let mut matchers = Vec::new();
    for pattern in patterns {
        let matcher = Glob::new(pattern).with_context(|| format!("{pattern} is no valid pattern"))?.compile_matcher();
        if !all.iter().any(|cluster| matcher.is_match(&cluster.name)) {
            let names: Vec<_> = all.iter().take(10).map(|cluster| cluster.name.as_str()).collect();
            bail!("no {noun} of the sandbox matches {pattern}; it has names such as {}", names.join(", "));
        }
        matchers.push(matcher);
    }
    all.retain(|cluster| matchers.is_empty() || matchers.iter().any(|matcher| matcher.is_match(&cluster.name)));
    Ok(all)
}

/// The name of a proxy group or a runner set, if that is what `name` stands for: it has its kind before it, as
/// in an address, or one of that name exists.
fn workload<'a>(state: &State, name: &'a str) -> Option<&'a str> {
    let of_address = name.strip_prefix("proxygroup/").or(name.strip_prefix("runners/"));
    of_address.or_else(|| (!state.aws.catalog.contains_key(name) && workloads::exists(state, name)).then_some(name))
}

fn addon(name: &str) -> &str {
    name.strip_prefix("addon/").unwrap_or(name)
}

/// Makes `version` of an add-on bad, or else the next change. Returns what it did, in lines.
pub fn spoil(
    state: &mut State,
    name: &str,
    version: Option<&str>,
    patterns: &[String],
    trouble: &Trouble,
) -> Result<Vec<String>> {
    let Some(workload) = workload(state, name) else {
        return addons::spoil(state, addon(name), version, patterns, trouble);
    };
    ensure!(version.is_none() && !matches!(trouble, Trouble::FailsCheck(_)), "--version and --check are for add-ons");
    workloads::spoil(state, workload, patterns, *trouble == Trouble::Failed)
}

/// Undoes [`spoil`] and all that came of it, for one name or for all.
pub fn heal(state: &mut State, name: Option<&str>, patterns: &[String]) -> Result<Vec<String>> {
    let mut done = match name.map(|name| (name, workload(state, name))) {
        Some((_, Some(workload))) => workloads::heal(state, Some(workload), patterns)?,
        Some((name, None)) => addons::heal(state, Some(addon(name)), patterns)?,
        // A pattern need not match a cluster of EKS here, as long as it matches some cluster.
        None => {
            [workloads::heal(state, None, patterns)?, addons::heal(state, None, patterns).unwrap_or_default()].concat()
        }
    };
    if done.is_empty() {
        done.push("There is nothing to heal.".to_owned());
    }
    Ok(done)
}
