//! `--target`, `--exclude` and `-l`: which addresses a run is about.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use globset::{GlobBuilder, GlobMatcher};

use super::selector::LabelSelector;
use super::{Address, Cluster};
use crate::text::suggest;

#[derive(Clone, Debug, Default)]
pub struct Scope {
    targets: Vec<Pattern>,
    excludes: Vec<Pattern>,
    selection: Option<Selection>,
}

#[derive(Clone, Debug)]
struct Selection {
    text: String,
    selector: LabelSelector,
    /// The names of the clusters that match. There are none until the fleet is known.
    clusters: HashSet<String>,
    /// A label or value that a negation names, and that no cluster has.
    idle_negation: Option<String>,
}

/// Matched segment by segment, so that `*us` cannot reach `prod-eu/addon/prometheus`.
#[derive(Clone, Debug)]
struct Pattern {
    flag: &'static str,
    text: String,
    /// `None` is `**`.
    segments: Vec<Option<GlobMatcher>>,
}

impl Pattern {
    fn new(flag: &'static str, text: &str) -> Result<Self> {
        let compile = |segment| match segment {
            "**" => Ok(None),
            _ => GlobBuilder::new(segment).build().map(|glob| Some(glob.compile_matcher())),
        };
        let segments = text.trim_end_matches('/').split('/').map(compile).collect::<Result<_, _>>();
        Ok(Self {
            flag,
            text: text.to_owned(),
            segments: segments.with_context(|| format!("{flag} {text} is no valid pattern"))?,
        })
    }

    /// Whether it matches the address, given as its parts, or something above it.
    fn covers(&self, parts: &[&str]) -> bool {
        overlap(&self.segments, parts) == Overlap::Whole
    }

    /// As [`Pattern::covers`], or whether it could match something under the address.
    fn touches(&self, parts: &[&str]) -> bool {
        overlap(&self.segments, parts) != Overlap::None
    }

    /// Whether it picks resources by name, rather than whole clusters or kinds.
    fn names_a_resource(&self) -> bool {
        let is_deep = self.segments.len() > 2 || self.segments.iter().any(Option::is_none);
        is_deep && self.text.rsplit('/').next().is_some_and(|last| !last.trim_matches('*').is_empty())
    }
}

/// How much of what lies at and under an address a pattern matches.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Overlap {
    None,
    Part,
    Whole,
}

fn overlap(segments: &[Option<GlobMatcher>], parts: &[&str]) -> Overlap {
    match (segments, parts) {
        ([], _) => Overlap::Whole,
        ([None, rest @ ..], _) => {
            (0..=parts.len()).map(|skip| overlap(rest, &parts[skip..])).fold(Overlap::None, Overlap::max)
        }
        (_, []) => Overlap::Part,
        ([Some(glob), rest @ ..], [part, parts @ ..]) if glob.is_match(part) => overlap(rest, parts),
        _ => Overlap::None,
    }
}

impl Scope {
    pub fn new(targets: &[String], excludes: &[String]) -> Result<Self> {
        let compile = |flag, texts: &[String]| texts.iter().map(|text| Pattern::new(flag, text)).collect::<Result<_>>();
        Ok(Self { targets: compile("--target", targets)?, excludes: compile("--exclude", excludes)?, selection: None })
    }

    /// Narrows it to the clusters that match all of the selectors, once [`Scope::select_from`] has seen the fleet.
    pub fn with_labels(self, selectors: &[String]) -> Result<Self> {
        if selectors.is_empty() {
            return Ok(self);
        }
        let text = selectors.join(",");
        let selector = LabelSelector::parse(&text).with_context(|| {
            format!("-l '{text}' is no label selector; write one such as env=prod, 'env in (dev,prod),tier!=web' or '!legacy'")
        })?;
        Ok(Self {
            selection: Some(Selection { text, selector, clusters: HashSet::new(), idle_negation: None }),
            ..self
        })
    }

    pub fn select_from(&mut self, fleet: &[Arc<Cluster>]) {
        if let Some(Selection { selector, clusters, idle_negation, .. }) = &mut self.selection {
            let matching = fleet.iter().filter(|cluster| selector.matches(&cluster.labels));
            *clusters = matching.map(|cluster| cluster.name.clone()).collect();
            *idle_negation = selector.idle_negation(fleet.iter().map(|cluster| &cluster.labels));
        }
    }

    fn selects(&self, cluster: &str) -> bool {
        self.selection.as_ref().is_none_or(|selection| selection.clusters.contains(cluster))
    }

    pub fn includes(&self, address: &Address) -> bool {
        let is_targeted = self.targets.is_empty() || self.targets.iter().any(|target| target.covers(&address.parts()));
        is_targeted && self.selects(address.cluster()) && !self.excludes(address)
    }

    pub fn excludes(&self, address: &Address) -> bool {
        self.excludes.iter().any(|pattern| pattern.covers(&address.parts()))
    }

    /// Whether anything at or under the address may be included.
    pub fn touches(&self, address: &Address) -> bool {
        self.touches_parts(&address.parts())
    }

    pub fn touches_cluster(&self, name: &str) -> bool {
        self.touches_parts(&[name])
    }

    fn touches_parts(&self, parts: &[&str]) -> bool {
        let is_targeted = self.targets.is_empty() || self.targets.iter().any(|target| target.touches(parts));
        is_targeted && self.selects(parts[0]) && !self.excludes.iter().any(|pattern| pattern.covers(parts))
    }

    /// Whether every target names one of these clusters outright, so that no other cluster can be in scope.
    pub fn is_within(&self, clusters: &[&str]) -> bool {
        let is_named = |target: &Pattern| target.text.split('/').next().is_some_and(|first| clusters.contains(&first));
        !self.targets.is_empty() && self.targets.iter().all(is_named)
    }

    /// Refuses a pattern that can match nothing, since a misspelt `--exclude` would lead to a write.
    pub fn check(&self, clusters: &[&str], nouns: &[&str]) -> Result<()> {
        if let Some(Selection { text, .. }) = &self.selection
            && !clusters.iter().any(|cluster| self.touches_cluster(cluster))
        {
            let among = if self.targets.is_empty() && self.excludes.is_empty() {
                ""
            } else {
                " that --target and --exclude leave"
            };
            bail!("-l '{text}' matches no cluster{among}; labels and their values are case-sensitive");
        }
        if let Some(Selection { text, idle_negation: Some(label), .. }) = &self.selection {
            bail!(
                "-l '{text}' leaves out the clusters with {label}, and there are none; correct it, or leave that out"
            );
        }
        for pattern in self.targets.iter().chain(&self.excludes) {
            let Pattern { flag, text, .. } = pattern;
            let Some(cluster) = clusters.iter().find(|cluster| pattern.touches(&[cluster])) else {
                let first = text.split('/').next().unwrap_or_default();
                bail!(
                    "{flag} {text} matches no cluster; {} (an address starts with the cluster, as in '*/addon/coredns')",
                    suggest(first, clusters.iter().copied())
                );
            };
            if !nouns.iter().any(|noun| pattern.touches(&[cluster, noun])) {
                bail!(
                    "{flag} {text} matches no kind of resource; after the cluster comes one of {}, as in '*/addon/coredns'",
                    nouns.join(", ")
                );
            }
        }
        Ok(())
    }

    /// Errors for excludes of single resources that can be nowhere, as [`Self::check`] has them for clusters.
    /// `unsurveyed` are the kinds on clusters whose resources are not among `addresses`.
    pub fn idle_excludes<'a>(
        &self,
        addresses: &[&Address],
        unsurveyed: impl Iterator<Item = &'a Address> + Clone,
    ) -> Vec<String> {
        let mut errors = Vec::new();
        for pattern in self.excludes.iter().filter(|pattern| pattern.names_a_resource()) {
            let may_match = addresses.iter().any(|address| pattern.covers(&address.parts()))
                || unsurveyed.clone().any(|kind| pattern.touches(&kind.parts()));
            if !may_match {
                let text = &pattern.text;
                errors.push(format!(
                    "--exclude {text} matches nothing that is declared or live; correct it, or leave it out"
                ));
            }
        }
        errors
    }

    /// Warnings for targets that match none of the addresses.
    pub fn idle_targets(&self, addresses: &[&Address]) -> Vec<String> {
        let idle =
            self.targets.iter().filter(|target| !addresses.iter().any(|address| target.covers(&address.parts())));
        idle.map(|pattern| format!("--target {} matches nothing that is declared or live", pattern.text)).collect()
    }
}
