//! Trouble to rehearse with: bad versions, their healing, and cluster upgrades.

use anyhow::{Context, Result, bail, ensure};
use globset::Glob;

use super::{Addon, Aws, EksCluster, Issue, Outcome, Script};
use crate::sandbox::State;

#[derive(Clone, Copy)]
pub enum Trouble {
    Degraded,
    Failed,
}

/// An EKS cluster that a command has named.
struct Named {
    /// As the manifest has it.
    name: String,
    /// Its key in [`Aws::clusters`].
    key: String,
}

impl Trouble {
    fn outcome(self) -> Outcome {
        match self {
            Self::Degraded => Outcome::Degrades { heals_after: None },
            Self::Failed => Outcome::Fails(Issue::new("AdmissionRequestDenied", "An admission webhook denied a pod.")),
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::Degraded => "will go DEGRADED",
            Self::Failed => "will fail",
        }
    }
}

/// The EKS clusters whose names match any of the patterns. Each pattern must match one.
fn named(state: &State, patterns: &[String]) -> Result<Vec<Named>> {
    let name = |(key, cluster): (&String, &EksCluster)| {
        let context = state.contexts.iter().find(|(_, kube)| **kube == cluster.kube).map(|(context, _)| context);
        Named { name: context.unwrap_or(&cluster.name).clone(), key: key.clone() }
    };
    let mut all: Vec<_> = state.aws.clusters.iter().map(name).collect();
    ensure!(!all.is_empty(), "the sandbox has no EKS cluster; name a manifest that has one with -f FILE");
    all.sort_by(|a, b| a.name.cmp(&b.name));
    let mut matchers = Vec::new();
    for pattern in patterns {
        let matcher = Glob::new(pattern).with_context(|| format!("{pattern} is no valid pattern"))?.compile_matcher();
        if !all.iter().any(|cluster| matcher.is_match(&cluster.name)) {
            let names: Vec<_> = all.iter().take(10).map(|cluster| cluster.name.as_str()).collect();
            bail!("no EKS cluster of the sandbox matches {pattern}; it has names such as {}", names.join(", "));
        }
        matchers.push(matcher);
    }
    all.retain(|cluster| matchers.is_empty() || matchers.iter().any(|matcher| matcher.is_match(&cluster.name)));
    Ok(all)
}

impl Aws {
    fn check_offered(&self, addon: &str, version: Option<&str>) -> Result<()> {
        let Some(offer) = self.catalog.get(addon) else {
            bail!("the sandbox has no add-on named {addon}; `trueup catalog --sandbox` lists those that it has");
        };
        if let Some(version) = version.filter(|version| offer.release(version).is_none()) {
            bail!("the sandbox has no {addon} {version}; `trueup catalog {addon} --sandbox` lists its versions");
        }
        Ok(())
    }

    fn named_cluster(&mut self, named: &Named) -> &mut EksCluster {
        self.clusters.get_mut(&named.key).expect("the key was just listed")
    }
}

/// Makes `version` of an add-on bad, or else the next one that is written. Returns what it did, in lines.
pub fn spoil(
    state: &mut State,
    addon: &str,
    version: Option<&str>,
    patterns: &[String],
    trouble: Trouble,
) -> Result<Vec<String>> {
    state.aws.check_offered(addon, version)?;
    let clusters = named(state, patterns)?;
    let script = |cluster: Option<&Named>| Script {
        addon: addon.to_owned(),
        cluster: cluster.map(|cluster| cluster.key.clone()),
        version: version.map(str::to_owned),
        takes_next_version: version.is_none(),
        times: None,
        outcome: trouble.outcome(),
    };
    let subject = version.map_or_else(|| format!("The next version of {addon}"), |known| format!("{addon} {known}"));
    let mut done = Vec::new();
    if patterns.is_empty() {
        state.aws.scripts.insert(0, script(None));
        done.push(format!("{subject} {} on every cluster.", trouble.words()));
    } else {
        for cluster in &clusters {
            state.aws.scripts.insert(0, script(Some(cluster)));
            done.push(format!("{subject} {} on {}.", trouble.words(), cluster.name));
        }
    }
    if !matches!(trouble, Trouble::Degraded) {
        return Ok(done);
    }
    for cluster in &clusters {
        let installed = state.aws.named_cluster(cluster).addons.get_mut(addon);
        if let Some(installed) = installed.filter(|found| Some(found.version.as_str()) == version && !found.is_busy()) {
            installed.status = "DEGRADED".into();
            installed.issues = vec![Issue::too_few_replicas()];
            done.push(format!("{addon} on {} is DEGRADED now.", cluster.name));
        }
    }
    Ok(done)
}

/// Undoes [`spoil`] and all that came of it, for one add-on or for all.
pub fn heal(state: &mut State, addon: Option<&str>, patterns: &[String]) -> Result<Vec<String>> {
    addon.map_or(Ok(()), |addon| state.aws.check_offered(addon, None))?;
    let clusters = named(state, patterns)?;
    let is_meant = |name: &str| addon.is_none_or(|addon| addon == name);
    let is_named = |key: &String| clusters.iter().any(|cluster| cluster.key == *key);
    let is_healed = |script: &mut Script| {
        is_meant(&script.addon) && (patterns.is_empty() || script.cluster.as_ref().is_some_and(is_named))
    };
    let mut done: Vec<_> =
        state.aws.scripts.extract_if(.., is_healed).map(|script| format!("{} is sound again.", script.addon)).collect();
    done.dedup();
    for cluster in &clusters {
        for (name, installed) in &mut state.aws.named_cluster(cluster).addons {
            if is_meant(name) && recover(installed) {
                done.push(format!("{name} on {} is ACTIVE.", cluster.name));
            }
        }
    }
    if done.is_empty() {
        done.push("There is nothing to heal.".to_owned());
    }
    Ok(done)
}

/// Says whether it was sick. Work that is under way ends well.
fn recover(addon: &mut Addon) -> bool {
    if let Some(work) = &mut addon.work {
        work.outcome = Outcome::Succeeds;
    }
    let is_sick = addon.status == "DEGRADED" || addon.status.ends_with("_FAILED");
    if is_sick {
        addon.status = "ACTIVE".into();
        addon.issues.clear();
    }
    is_sick
}

/// Moves clusters to the next Kubernetes minor. As in EKS, their add-ons stay as they are.
pub fn upgrade(state: &mut State, patterns: &[String]) -> Result<Vec<String>> {
    let mut done = Vec::new();
    for cluster in named(state, patterns)? {
        let now = state.aws.named_cluster(&cluster).version.clone();
        let next = now.strip_prefix("1.").and_then(|minor| minor.parse::<u32>().ok()).map(|n| format!("1.{}", n + 1));
        let mut releases = state.aws.catalog.values().flat_map(|offer| &offer.releases);
        let Some(next) = next.filter(|next| releases.any(|release| release.minors.contains(next))) else {
            bail!("{} runs Kubernetes {now}, the last that the sandbox has", cluster.name);
        };
        done.push(format!("{} moved from Kubernetes {now} to {next}.", cluster.name));
        state.aws.named_cluster(&cluster).version = next;
    }
    Ok(done)
}
