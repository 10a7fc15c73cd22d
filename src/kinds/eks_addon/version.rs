//! Add-on versions: their order, what a wish resolves to, and the steps on the way.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::spec::Version;
use crate::api::aws::EksCluster;
pub use crate::text::compare_versions as compare;
pub use crate::text::version::is_minor;
use crate::text::version::{Component, components};

/// The only add-on that EKS moves one minor at a time.
const STEPPED_ADDON: &str = "vpc-cni";

/// What EKS offers of one add-on for one Kubernetes minor.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Oldest first.
    pub versions: Vec<String>,
    pub default: Option<String>,
    pub default_namespace: Option<String>,
    pub conditions: BTreeMap<String, Conditions>,
    /// The versions that the minor runs and the cluster at hand does not, each with the reason.
    pub barred: BTreeMap<String, String>,
}

/// What the catalog asks of those who run a version. An empty list asks nothing.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    /// Each is `*`, `eks.5`, or `eks.5+` for that and later ones.
    pub platform_versions: Vec<String>,
    pub architectures: Vec<String>,
    pub compute_types: Vec<String>,
    pub requires_configuration: bool,
    pub requires_iam: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wish<'a> {
    /// The default on create, and afterwards whatever is installed.
    Any,
    Default,
    Latest,
    Prefix(&'a str),
    Exact(&'a str),
}

#[derive(Debug, PartialEq)]
pub struct Resolved {
    pub version: String,
    /// What a wish that is not exact stands for in this plan.
    pub pin: Option<String>,
    pub warning: Option<String>,
}

impl Resolved {
    fn plain(version: &str) -> Self {
        Self { version: version.to_owned(), pin: None, warning: None }
    }
}

fn has_prefix(version: &str, prefix: &str) -> bool {
    components(version).starts_with(&components(prefix))
}

/// Whether this takes the add-on that moves by minors up to another one.
pub fn is_step_up(name: &str, from: &str, to: &str) -> bool {
    name == STEPPED_ADDON && components(from).get(..2) < components(to).get(..2)
}

impl<'a> Wish<'a> {
    pub fn of(version: Option<&'a Version>, minor: &str) -> Result<Self> {
        match version {
            None => Ok(Wish::Any),
            Some(Version::Always(text)) => Ok(Self::parse(text)),
            Some(Version::ByMinor(by_minor)) => by_minor.get(minor).map(|text| Self::parse(text)).ok_or_else(|| {
                anyhow!("the cluster runs Kubernetes {minor}, which `version` does not list; add \"{minor}\" to it")
            }),
        }
    }

    pub fn parse(text: &'a str) -> Self {
        let parts = components(text);
        match text.to_lowercase().as_str() {
            "default" => Wish::Default,
            "latest" => Wish::Latest,
            _ if parts.len() <= 3 && parts.iter().all(|part| matches!(part, Component::Number(_))) => {
                Wish::Prefix(text)
            }
            _ => Wish::Exact(text),
        }
    }

    fn word(self) -> &'a str {
        match self {
            Wish::Any | Wish::Default => "default",
            Wish::Latest => "latest",
            Wish::Prefix(text) | Wish::Exact(text) => text,
        }
    }

    /// Whether the installed version meets the wish, whatever the catalog says.
    pub fn is_met_by(self, installed: &str) -> bool {
        match self {
            Wish::Any => true,
            Wish::Default | Wish::Latest => false,
            Wish::Prefix(prefix) => has_prefix(installed, prefix),
            Wish::Exact(version) => compare(installed, version).is_eq(),
        }
    }
}

impl Conditions {
    /// Why the cluster cannot run the version, if it cannot.
    pub fn bar(&self, cluster: &EksCluster) -> Option<String> {
        if cluster.is_local
            && !self.compute_types.is_empty()
            && !self.compute_types.iter().any(|t| t == "local-cluster")
        {
            return Some("it is not offered for local clusters on Outposts".to_owned());
        }
        let platform = cluster.platform_version.as_deref().filter(|platform| !self.admits_platform(platform))?;
        Some(format!(
            "it needs platform version {}, and the cluster has {platform}",
            self.platform_versions.join(" or ")
        ))
    }

    /// A form that is not known is left for EKS to judge.
    fn admits_platform(&self, platform: &str) -> bool {
        let number = |text: &str| text.strip_prefix("eks.")?.trim_end_matches('+').parse::<u32>().ok();
        let admits = |wanted: &String| match (number(wanted), number(platform)) {
            (Some(least), Some(actual)) if wanted.ends_with('+') => actual >= least,
            (Some(only), Some(actual)) => actual == only,
            _ => true,
        };
        self.platform_versions.is_empty() || self.platform_versions.iter().any(admits)
    }
}

/// What is in `before` and not in `after`, unless that is silent.
fn dropped<'a>(before: &'a [String], after: &[String]) -> Vec<&'a str> {
    before.iter().filter(|item| !after.is_empty() && !after.contains(item)).map(String::as_str).collect()
}

impl Catalog {
    pub fn offers(&self, version: &str) -> bool {
        self.versions.iter().any(|offered| offered == version)
    }

    /// Without the versions for which `bar` gives a reason. Nearly always that is none, and nothing is copied.
    pub fn without(self: Arc<Self>, bar: impl Fn(&Conditions) -> Option<String>) -> Arc<Self> {
        let barred: BTreeMap<_, _> = (self.conditions.iter())
            .filter_map(|(version, conditions)| bar(conditions).map(|reason| (version.clone(), reason)))
            .collect();
        if barred.is_empty() {
            return self;
        }
        let mut rest = Arc::unwrap_or_clone(self);
        rest.versions.retain(|version| !barred.contains_key(version));
        rest.default.take_if(|default| barred.contains_key(default));
        Arc::new(Self { barred, ..rest })
    }

    /// Whether `to` runs on every processor that `from` does. Which of them the nodes have is not known.
    pub fn keeps_architectures(&self, from: &str, to: &str) -> bool {
        let both = self.conditions.get(from).zip(self.conditions.get(to));
        both.is_none_or(|(from, to)| dropped(&from.architectures, &to.architectures).is_empty())
    }

    /// The architectures and compute types that `from` runs on and `to` does not.
    pub fn nodes_lost(&self, from: &str, to: &str) -> Vec<&str> {
        let Some((from, to)) = self.conditions.get(from).zip(self.conditions.get(to)) else { return Vec::new() };
        [dropped(&from.architectures, &to.architectures), dropped(&from.compute_types, &to.compute_types)].concat()
    }

    /// The versions that a wish could stand for, newest first.
    fn matching(&self, wish: Wish) -> impl Iterator<Item = &String> {
        self.versions.iter().rev().filter(move |version| match wish {
            Wish::Any | Wish::Default => self.default.as_ref() == Some(*version),
            Wish::Latest => true,
            Wish::Prefix(_) | Wish::Exact(_) => wish.is_met_by(version),
        })
    }

    pub fn can_meet(&self, wish: Wish) -> bool {
        self.matching(wish).next().is_some()
    }

    pub fn refusal(&self, name: &str, wanted: &str, minor: &str) -> anyhow::Error {
        const MOST_LISTED: usize = 15;
        let newest: Vec<_> = self.versions.iter().rev().take(MOST_LISTED).map(String::as_str).collect();
        let instead = match self.versions.len() - newest.len() {
            _ if newest.is_empty() => String::new(),
            0 => format!("; it can run {}", newest.join(", ")),
            older => format!("; it can run {}, and {older} older", newest.join(", ")),
        };
        let wish = Wish::parse(wanted);
        let is_meant = |version: &str| matches!(wish, Wish::Default | Wish::Latest) || wish.is_met_by(version);
        match self.barred.iter().rfind(|(version, _)| is_meant(version)) {
            Some((_, reason)) => anyhow!("the cluster cannot run {name} {wanted}, since {reason}{instead}"),
            None => anyhow!("Kubernetes {minor} cannot run {name} {wanted}{instead}"),
        }
    }

    /// The version to run. `pin` is what the wish has stood for so far in this rollout.
    pub fn resolve(
        &self,
        name: &str,
        minor: &str,
        wish: Wish,
        installed: Option<&str>,
        pin: Option<&str>,
    ) -> Result<Resolved> {
        let word = wish.word();
        if let Some(installed) = installed.filter(|installed| wish.is_met_by(installed)) {
            let can_stay = wish == Wish::Any || self.offers(installed) || self.can_meet(wish);
            return if can_stay { Ok(Resolved::plain(installed)) } else { Err(self.refusal(name, word, minor)) };
        }
        let found = self.best_match(wish, installed);
        // Some publishers' whole versions look like a prefix, as `1.4.2` does.
        let is_exact = matches!(wish, Wish::Exact(_)) || found.is_some_and(|found| compare(found, word).is_eq());
        if !is_exact
            && let Wish::Prefix(prefix) = wish
            && let Some(installed) = installed
            && compare(installed, prefix).is_gt()
        {
            let warning = format!("{installed} is newer than {prefix} and stays; only an exact version downgrades");
            return Ok(Resolved { warning: Some(warning), ..Resolved::plain(installed) });
        }
        let found = found.ok_or_else(|| self.refusal(name, word, minor))?;
        if is_exact {
            return Ok(Resolved::plain(found));
        }
        let target = pin.unwrap_or(found);
        // Only an exact version downgrades.
        let version = match installed {
            Some(installed) if compare(installed, target).is_gt() => installed,
            _ => target,
        };
        if Some(version) != installed && !self.offers(version) {
            return Err(self.refusal(name, version, minor));
        }
        let warning = self.why_not_newest(wish, found, version);
        Ok(Resolved { version: version.to_owned(), pin: Some(version.to_owned()), warning })
    }

    /// The newest match that runs wherever the installed version does. If none does, the newest of all matches.
    fn best_match(&self, wish: Wish, installed: Option<&str>) -> Option<&String> {
        let keeps_nodes = |version: &&String| installed.is_none_or(|from| self.keeps_architectures(from, version));
        self.matching(wish).find(keeps_nodes).or_else(|| self.matching(wish).next())
    }

    /// The warning for a wish that resolves to `chosen`, if it could stand for something newer.
    fn why_not_newest(&self, wish: Wish, best_match: &str, chosen: &str) -> Option<String> {
        let word = wish.word();
        if compare(chosen, best_match).is_lt() {
            return Some(format!(
                "`{word}` is {best_match} by now; this rollout keeps to {chosen}, and the next one moves on"
            ));
        }
        let newest = self.matching(wish).next().filter(|newest| *newest != best_match)?;
        Some(format!("`{word}` passes over {newest}, which runs on fewer architectures; pin it if your nodes suit it"))
    }

    /// The versions to pass through between two, in order: the newest of each minor that is on offer.
    pub fn steps(&self, name: &str, from: &str, to: &str) -> Vec<String> {
        let (Some(start), Some(end)) = (line_of(from), line_of(to)) else { return Vec::new() };
        if name != STEPPED_ADDON {
            return Vec::new();
        }
        let lines = self.versions.iter().filter_map(|version| Some((line_of(version)?, version)));
        let between = lines.filter(|(line, _)| start.min(end) < *line && *line < start.max(end));
        // Of the versions that share a key, the map keeps the last.
        let mut newest = BTreeMap::new();
        newest.extend(between);
        let mut steps: Vec<_> = newest.into_values().cloned().collect();
        if start > end {
            steps.reverse();
        }
        steps
    }
}

/// A version's major and minor.
fn line_of(version: &str) -> Option<(u64, u64)> {
    match components(version)[..] {
        [Component::Number(major), Component::Number(minor), ..] => Some((major, minor)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split_whitespace().map(str::to_owned).collect()
    }

    fn catalog() -> Catalog {
        let versions = words("v1.9.0-b.1 v1.17.1-b.1 v1.18.3-b.2 v1.18.3-b.10 v1.19.2-b.1 v1.21.0-b.1");
        Catalog { versions, default: Some("v1.18.3-b.2".into()), ..Catalog::default() }
    }

    /// The version and its warning, or the error. An empty text stands for none.
    fn resolve(catalog: &Catalog, wish: &str, installed: &str, pin: &str) -> String {
        let wish = if wish.is_empty() { Wish::Any } else { Wish::parse(wish) };
        let [installed, pin] = [installed, pin].map(|text| Some(text).filter(|text| !text.is_empty()));
        match catalog.resolve("cni", "1.32", wish, installed, pin) {
            Ok(Resolved { version, warning: Some(warning), .. }) => format!("{version}: {warning}"),
            Ok(Resolved { version, .. }) => format!("{version}."),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_wish_resolves_against_what_is_offered_and_installed() {
        for (wish, installed, pin, expected) in [
            ("", "", "", "v1.18.3-b.2."),
            ("", "v1.17.1-b.1", "", "v1.17.1-b.1."),
            ("", "v1.2.0-b.1", "", "v1.2.0-b.1."),
            ("default", "v1.17.1-b.1", "", "v1.18.3-b.2."),
            ("default", "v1.19.2-b.1", "", "v1.19.2-b.1."),
            ("LATEST", "", "", "v1.21.0-b.1."),
            ("1.18", "", "", "v1.18.3-b.10."),
            ("v1", "", "", "v1.21.0-b.1."),
            ("v1.18", "v1.18.3-b.2", "", "v1.18.3-b.2."),
            ("v1.18", "v1.18.0-b.1", "", "v1.18.0-b.1."),
            ("v1.17", "v1.19.2-b.1", "", "v1.19.2-b.1: v1.19.2-b.1 is newer than v1.17 and stays"),
            ("1.17.1-b.1", "v1.19.2-b.1", "", "v1.17.1-b.1."),
            ("latest", "v1.17.1-b.1", "v1.19.2-b.1", "v1.19.2-b.1: `latest` is v1.21.0-b.1 by now"),
            ("latest", "v1.17.1-b.1", "v1.20.0-b.1", "Kubernetes 1.32 cannot run cni v1.20.0-b.1;"),
            ("1.1", "", "", "Kubernetes 1.32 cannot run cni 1.1; it can run v1.21.0-b.1, v1.19.2-b.1, v1.18.3-b.10,"),
            ("v1.15.0-b.1", "v1.15.0-b.1", "", "Kubernetes 1.32 cannot run cni v1.15.0-b.1;"),
            ("v1.15", "v1.15.0-b.1", "", "Kubernetes 1.32 cannot run cni v1.15;"),
        ] {
            let result = resolve(&catalog(), wish, installed, pin);
            assert!(result.starts_with(expected), "{wish} over {installed}: {result}");
        }
    }

    #[test]
    fn only_an_exact_version_gives_up_an_architecture() {
        let mut catalog = catalog();
        for (version, architectures) in [("v1.17.1-b.1", "amd64 arm64"), ("v1.21.0-b.1", "arm64")] {
            let conditions = Conditions { architectures: words(architectures), ..Conditions::default() };
            catalog.conditions.insert(version.into(), conditions);
        }
        assert!(resolve(&catalog, "latest", "v1.17.1-b.1", "").starts_with("v1.19.2-b.1: `latest` passes over v1.21"));
        assert_eq!(resolve(&catalog, "v1.21.0-b.1", "v1.17.1-b.1", ""), "v1.21.0-b.1.");
        assert_eq!(catalog.nodes_lost("v1.17.1-b.1", "v1.21.0-b.1"), ["amd64"]);
    }

    #[test]
    fn platform_versions_compare_as_numbers() {
        for (wanted, actual, expected) in [
            ("", "eks.1", true),
            ("*", "eks.1", true),
            ("eks.9+", "eks.12", true),
            ("eks.9+", "eks.8", false),
            ("eks.3 eks.5", "eks.5", true),
            ("eks.3", "eks.4", false),
            ("eks.3+", "eks-local-outposts.1", true),
        ] {
            let conditions = Conditions { platform_versions: words(wanted), ..Conditions::default() };
            assert_eq!(conditions.admits_platform(actual), expected, "{wanted} on {actual}");
        }
    }

    #[test]
    fn vpc_cni_steps_through_each_minor_that_is_offered() {
        for (name, from, to, expected) in [
            ("vpc-cni", "v1.17.1-b.1", "v1.18.3-b.2", ""),
            ("vpc-cni", "v1.17.1-b.1", "v1.21.0-b.1", "v1.18.3-b.10 v1.19.2-b.1"),
            ("vpc-cni", "v1.21.0-b.1", "v1.17.1-b.1", "v1.19.2-b.1 v1.18.3-b.10"),
            ("vpc-cni", "v1.15.0-b.1", "v1.18.3-b.2", "v1.17.1-b.1"),
            ("vpc-cni", "beta", "v1.21.0-b.1", ""),
            ("coredns", "v1.17.1-b.1", "v1.21.0-b.1", ""),
        ] {
            assert_eq!(catalog().steps(name, from, to), words(expected), "{name} from {from} to {to}");
        }
    }

    #[test]
    fn a_minor_is_two_numbers() {
        for (text, expected) in [("1.33", true), ("v1.33", false), ("1.33.1", false), ("1-33", false), ("1", false)] {
            assert_eq!(is_minor(text), expected, "{text}");
        }
    }
}
