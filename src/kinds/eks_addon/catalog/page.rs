//! What `trueup catalog` reads.

use anyhow::Result;

use super::listing::{self, Listing, Published};
use super::{Key, ServiceAccount, refusal};
use crate::api::aws::EksClient;
use crate::kinds::eks_addon::version::Wish;
use crate::kinds::eks_addon::{AGENT, EksAddons};

/// One add-on, with what one of its versions takes.
pub struct Page {
    pub listing: Listing,
    pub version: String,
    pub service_accounts: Vec<ServiceAccount>,
    pub keys: Vec<Key>,
    /// YAML for a manifest.
    pub entry: String,
}

pub async fn index(client: &EksClient, minor: Option<&str>) -> Result<Vec<Listing>> {
    let listings = listing::read(client, None, minor).await?;
    match minor {
        Some(minor) if listings.is_empty() => Err(unknown_minor(minor)),
        _ => Ok(listings),
    }
}

pub(in crate::kinds::eks_addon) fn unknown_minor(minor: &str) -> anyhow::Error {
    refusal(format!("the catalog has no add-ons for Kubernetes {minor}; check --kubernetes"))
}

/// `wanted` is a version as a manifest would give it.
pub async fn read(client: &EksClient, name: &str, minor: Option<&str>, wanted: Option<&str>) -> Result<Page> {
    let kind = EksAddons::default();
    let Some(listing) = listing::read(client, Some(name), minor).await?.pop() else {
        return Err(refusal(kind.explain_absence(client, name, minor).await?));
    };
    let mut newest_first = listing.versions.iter().rev();
    let published = match wanted.map_or(Wish::Default, Wish::parse) {
        Wish::Any | Wish::Default => listing.foremost(),
        Wish::Latest => newest_first.next(),
        wish => newest_first.find(|published| wish.is_met_by(&published.version)),
    };
    let published = published.ok_or_else(|| {
        let place = minor.map(|minor| format!(" for Kubernetes {minor}")).unwrap_or_default();
        let wanted = wanted.unwrap_or_default();
        refusal(format!("the catalog has no {name} {wanted}{place}; `trueup catalog {name} -v` lists its versions"))
    })?;
    let release = kind.release(client, name, &published.version).await?;
    let keys = release.schema.as_ref().map(|schema| schema.keys()).unwrap_or_default();
    Ok(Page {
        version: published.version.clone(),
        entry: entry(name, published, &release.service_accounts, &keys),
        service_accounts: release.service_accounts.clone(),
        keys,
        listing,
    })
}

fn entry(name: &str, published: &Published, accounts: &[ServiceAccount], keys: &[Key]) -> String {
    let has_recommendation = !accounts.is_empty() && accounts.iter().all(|account| !account.policies.is_empty());
    let mut lines = vec!["eksAddons:".to_owned()];
    if has_recommendation {
        lines.push(format!("  - name: {AGENT}"));
    }
    lines.push(format!("  - name: {name}"));
    lines.push(format!("    version: {}", published.version));
    if has_recommendation {
        lines.push("    role: recommended".to_owned());
    } else if published.requires_iam_permissions {
        lines.push(
            "    # It needs IAM permissions, and AWS recommends no policy: add a `role` with your own.".to_owned(),
        );
    }
    if published.requires_configuration {
        let required = keys.iter().filter(|key| key.required && !key.path.contains('.'));
        let names: Vec<_> = required.map(|key| key.path.as_str()).collect();
        lines.push(if names.is_empty() {
            "    # Its publisher expects `configurationValues`.".to_owned()
        } else {
            format!("    # It needs `configurationValues` with {}.", names.join(", "))
        });
    }
    lines.iter().map(|line| format!("{}\n", crate::text::inert(line))).collect()
}
