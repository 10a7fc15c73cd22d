//! Trouble with add-ons to rehearse with: bad changes, their healing, and cluster upgrades.

use anyhow::{Result, bail};

use super::{Addon, Aws, EksCluster, Issue, Outcome, Script};
use crate::sandbox::rehearsal::{Named, Trouble, matching};
use crate::sandbox::{Request, State};

impl Trouble {
    fn outcome(&self) -> Outcome {
        match self {
            Self::Degraded => Outcome::Degrades { heals_after: None },
            Self::Failed => Outcome::Fails(Issue::new("AdmissionRequestDenied", "An admission webhook denied a pod.")),
            Self::FailsCheck(name) => Outcome::FailsCheck(name.clone()),
        }
    }

    fn words(&self) -> String {
        match self {
            Self::Degraded => "will go DEGRADED".to_owned(),
            Self::Failed => "will fail".to_owned(),
            Self::FailsCheck(name) => format!("will make the check {name} fail"),
        }
    }
}

fn named(state: &State, patterns: &[String]) -> Result<Vec<Named>> {
    let name = |(key, cluster): (&String, &EksCluster)| {
        let context = state.contexts.iter().find(|(_, kube)| **kube == cluster.kube).map(|(context, _)| context);
        Named { name: context.unwrap_or(&cluster.name).clone(), key: key.clone() }
    };
    matching(state.aws.clusters.iter().map(name).collect(), patterns, "EKS cluster")
}

/// Why the check that the request asks about fails, if it does.
pub fn check_failure(request: &Request, state: &mut State) -> Option<String> {
    let (name, region, check) = (request.param("cluster")?, request.param("region")?, request.param("check")?);
    let cluster = state.aws.clusters.values_mut().find(|cluster| cluster.name == name && cluster.region == region)?;
    cluster.advance();
    let (culprit, _) = cluster.addons.iter().find(|(_, addon)| addon.failing_check.as_ref() == Some(&check))?;
    Some(format!("the sandbox rehearses harm from {culprit}"))
}

impl Aws {
    fn check_offered(&self, addon: &str, version: Option<&str>) -> Result<()> {
        let Some(offer) = self.catalog.get(addon) else {
            bail!(
                "the sandbox has no add-on named {addon}; `trueup catalog --sandbox` lists those that it has, and another kind is named as in proxygroup/NAME or runners/NAME"
            );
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

/// Makes `version` of an add-on bad, or else its next change. Returns what it did, in lines.
pub fn spoil(
    state: &mut State,
    addon: &str,
    version: Option<&str>,
    patterns: &[String],
    trouble: &Trouble,
) -> Result<Vec<String>> {
    state.aws.check_offered(addon, version)?;
    let clusters = named(state, patterns)?;
    let script = |cluster: Option<&Named>| Script {
        addon: addon.to_owned(),
        cluster: cluster.map(|cluster| cluster.key.clone()),
        version: version.map(str::to_owned),
        configuration: None,
        takes_next_change: version.is_none(),
        times: None,
        outcome: trouble.outcome(),
    };
    let subject = version.map_or_else(|| format!("The next change of {addon}"), |known| format!("{addon} {known}"));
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
    for cluster in &clusters {
        let installed = state.aws.named_cluster(cluster).addons.get_mut(addon);
        match (installed.filter(|found| Some(found.version.as_str()) == version && !found.is_busy()), trouble) {
            (Some(installed), Trouble::Degraded) => {
                installed.status = "DEGRADED".into();
                installed.issues = vec![Issue::too_few_replicas()];
                done.push(format!("{addon} on {} is DEGRADED now.", cluster.name));
            }
            (Some(installed), Trouble::FailsCheck(name)) => {
                installed.failing_check = Some(name.clone());
                done.push(format!("The check {name} fails on {} now.", cluster.name));
            }
            _ => {}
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
    let mut done: Vec<_> = state
        .aws
        .scripts
        .extract_if(.., is_healed)
        .map(|script| format!("{} is healthy again.", script.addon))
        .collect();
    done.dedup();
    for cluster in &clusters {
        for (name, installed) in &mut state.aws.named_cluster(cluster).addons {
            if is_meant(name) && recover(installed) {
                done.push(format!("{name} on {} is ACTIVE.", cluster.name));
            }
        }
    }
    Ok(done)
}

/// Says whether it was unhealthy. Work that is under way ends well.
fn recover(addon: &mut Addon) -> bool {
    if let Some(work) = &mut addon.work {
        work.outcome = Outcome::Succeeds;
    }
    let is_unhealthy = addon.status == "DEGRADED" || addon.status.ends_with("_FAILED");
    if is_unhealthy {
        addon.status = "ACTIVE".into();
        addon.issues.clear();
    }
    addon.failing_check.take().is_some() || is_unhealthy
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
