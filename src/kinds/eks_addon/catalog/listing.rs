//! DescribeAddonVersions: the add-ons, their versions, and the conditions on each.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_eks::types::{AddonInfo, AddonVersionInfo};
use serde::Serialize;

use crate::api::ApiError;
use crate::api::aws::EksClient;
use crate::kinds::eks_addon::version::{Catalog, Conditions, compare};
use crate::text::nearest;

#[derive(Debug, Default)]
pub struct Listing {
    pub name: String,
    /// Such as `networking`.
    pub category: Option<String>,
    /// `aws`, `community` or `aws-marketplace`.
    pub owner: Option<String>,
    pub publisher: Option<String>,
    pub namespace: Option<String>,
    /// Oldest first.
    pub versions: Vec<Published>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Published {
    pub version: String,
    /// Oldest minor first.
    pub compatibilities: Vec<Compatibility>,
    pub architectures: Vec<String>,
    pub compute_types: Vec<String>,
    pub requires_configuration: bool,
    pub requires_iam_permissions: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Compatibility {
    pub kubernetes: String,
    pub platform_versions: Vec<String>,
    pub default: bool,
}

/// The add-ons by name, with only this one and only this minor's versions if they are given.
pub async fn read(client: &EksClient, name: Option<&str>, minor: Option<&str>) -> Result<Vec<Listing>, ApiError> {
    let pages = client.pages(
        "DescribeAddonVersions",
        |sdk, token| {
            sdk.describe_addon_versions()
                .set_addon_name(name.map(str::to_owned))
                .set_kubernetes_version(minor.map(str::to_owned))
                .max_results(100)
                .set_next_token(token)
                .send()
        },
        |page| (Some(page.addons.unwrap_or_default()), page.next_token),
    );
    // One add-on's versions may be spread over several pages.
    let mut by_name: BTreeMap<String, Listing> = BTreeMap::new();
    for addon in pages.await? {
        if let Some(found) = addon.addon_name().filter(|found| name.is_none_or(|name| name == *found)) {
            by_name.entry(found.to_owned()).or_default().add(addon, minor);
        }
    }
    Ok(by_name.into_values().filter(|listing| !listing.versions.is_empty()).collect())
}

impl Published {
    fn new(offer: &AddonVersionInfo, minor: Option<&str>) -> Option<Self> {
        let compatibilities = offer.compatibilities().iter().filter_map(|fit| {
            Some(Compatibility {
                kubernetes: fit.cluster_version().filter(|found| minor.is_none_or(|minor| minor == *found))?.to_owned(),
                platform_versions: fit.platform_versions().to_vec(),
                default: fit.default_version(),
            })
        });
        let mut compatibilities: Vec<_> = compatibilities.collect();
        if compatibilities.is_empty() {
            return None;
        }
        compatibilities.sort_by(|a, b| compare(&a.kubernetes, &b.kubernetes));
        Some(Self {
            version: offer.addon_version()?.to_owned(),
            compatibilities,
            architectures: offer.architecture().to_vec(),
            compute_types: offer.compute_types().to_vec(),
            requires_configuration: offer.requires_configuration(),
            requires_iam_permissions: offer.requires_iam_permissions(),
        })
    }

    pub fn minors(&self) -> Vec<&str> {
        self.compatibilities.iter().map(|fit| fit.kubernetes.as_str()).collect()
    }

    pub fn default_for(&self) -> Vec<&str> {
        self.compatibilities.iter().filter(|fit| fit.default).map(|fit| fit.kubernetes.as_str()).collect()
    }
}

impl Listing {
    fn add(&mut self, addon: AddonInfo, minor: Option<&str>) {
        self.versions.extend(addon.addon_versions().iter().filter_map(|offer| Published::new(offer, minor)));
        self.versions.sort_by(|a, b| compare(&a.version, &b.version));
        self.name = addon.addon_name.unwrap_or_default();
        self.category = addon.r#type.or(self.category.take());
        self.owner = addon.owner.or(self.owner.take());
        self.publisher = addon.publisher.or(self.publisher.take());
        self.namespace = addon.default_namespace.or(self.namespace.take());
    }

    /// The Kubernetes minors that run any version, oldest first.
    pub fn minors(&self) -> Vec<&str> {
        let mut minors = Vec::from_iter(self.versions.iter().flat_map(Published::minors).collect::<BTreeSet<_>>());
        minors.sort_by(|a, b| compare(a, b));
        minors
    }

    /// The default on the newest minor that has one, or else the newest version.
    pub fn foremost(&self) -> Option<&Published> {
        let newest_minor =
            |published: &Published| published.default_for().last().copied().unwrap_or_default().to_owned();
        self.versions.iter().max_by(|a, b| compare(&newest_minor(a), &newest_minor(b)))
    }

    pub(super) fn for_minor(&self, minor: &str) -> Catalog {
        let mut catalog = Catalog { default_namespace: self.namespace.clone(), ..Catalog::default() };
        for published in &self.versions {
            let fits: Vec<_> = published.compatibilities.iter().filter(|fit| fit.kubernetes == minor).collect();
            if fits.is_empty() {
                continue;
            }
            if fits.iter().any(|fit| fit.default) {
                catalog.default = Some(published.version.clone());
            }
            let conditions = Conditions {
                platform_versions: fits.iter().flat_map(|fit| fit.platform_versions.clone()).collect(),
                architectures: published.architectures.clone(),
                compute_types: published.compute_types.clone(),
                requires_configuration: published.requires_configuration,
                requires_iam: published.requires_iam_permissions,
            };
            if catalog.conditions.insert(published.version.clone(), conditions).is_none() {
                catalog.versions.push(published.version.clone());
            }
        }
        catalog
    }
}

/// Minors in order, with each unbroken run as its two ends: `1.28, 1.30-1.33`.
pub fn span(minors: &[&str]) -> String {
    let number = |minor: &str| minor.split_once('.').and_then(|(_, number)| number.parse::<u32>().ok());
    let runs = minors.chunk_by(|a, b| number(a).is_some_and(|a| a.checked_add(1) == number(b)));
    let words = runs.map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run.concat(),
    });
    words.collect::<Vec<_>>().join(", ")
}

pub(super) fn explain_absence(everything: &[Listing], name: &str, minor: Option<&str>) -> String {
    if let (Some(listing), Some(minor)) = (everything.iter().find(|listing| listing.name == name), minor) {
        return format!("{name} is offered for Kubernetes {}, and not for {minor}", span(&listing.minors()));
    }
    let names = || everything.iter().map(|listing| listing.name.as_str());
    // People leave out the publisher's part of a name, as in `cloudwatch`.
    let longer: Vec<_> = names().filter(|known| known.contains(&name.to_lowercase())).collect();
    let meant = match longer[..] {
        [only] => Some(only),
        _ => nearest(name, names()),
    };
    match meant {
        Some(meant) => format!("the catalog has no add-on named {name}; did you mean `{meant}`?"),
        None => format!("the catalog has no add-on named {name}; `trueup catalog` lists those that it has"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unbroken_runs_of_minors_are_ranges() {
        for (minors, expected) in
            [("1.33", "1.33"), ("1.9 1.10 1.11", "1.9-1.11"), ("1.28 1.30 1.31 1.33", "1.28, 1.30-1.31, 1.33")]
        {
            assert_eq!(span(&minors.split(' ').collect::<Vec<_>>()), expected);
        }
    }

    #[test]
    fn an_unknown_name_gets_the_nearest_one() {
        let names = ["coredns", "external-dns", "amazon-cloudwatch-observability", "aws-ebs-csi-driver"];
        let everything = names.map(|name| Listing { name: name.to_owned(), ..Listing::default() });
        for (wrong, advice) in [
            ("core-dns", "`coredns`?"),
            ("CoreDNS", "`coredns`?"),
            ("cloudwatch", "`amazon-cloudwatch-observability`?"),
            ("ebs-csi", "`aws-ebs-csi-driver`?"),
            ("karpenter", "lists those that it has"),
        ] {
            let message = explain_absence(&everything, wrong, Some("1.32"));
            assert!(message.ends_with(advice), "{message}");
        }
    }
}
