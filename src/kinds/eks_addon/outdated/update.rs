//! Chooses new versions for the manifest's exact pins. A pin gets one that every cluster which it reaches can run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use futures::future::join_all;
use serde::Serialize;

pub use super::origins::Origins;
use super::{Inquiry, address};
use crate::kind::kind_address;
use crate::kinds::eks_addon::EksAddons;
use crate::kinds::eks_addon::version::{Catalog, Wish, compare};
use crate::manifest::{Location, Node};
use crate::model::{Absence, Cluster, PlanError, Warning};
use crate::text::list_some;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Aim {
    Default,
    Latest,
}

#[derive(Debug, Serialize)]
pub struct Update {
    #[serde(serialize_with = "as_text")]
    pub at: Location,
    pub addon: String,
    /// `None` where a key is added after the one at `at`.
    pub from: Option<String>,
    /// The minor whose key is added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes: Option<String>,
    pub to: String,
    pub clusters: Vec<String>,
}

fn as_text<S: serde::Serializer>(at: &Location, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(at)
}

#[derive(Default)]
pub struct Updates {
    /// In the order of the files.
    pub updates: Vec<Update>,
    pub warnings: Vec<Warning>,
    pub errors: Vec<PlanError>,
}

/// One add-on on one cluster that goes by an exact pin.
struct User<'a> {
    cluster: &'a Cluster,
    addon: &'a str,
    pin: &'a Node,
    reach: Reach,
}

enum Reach {
    /// With the catalogs that must all offer the new version.
    InScope(Vec<Arc<Catalog>>),
    /// The run leaves the add-on out, so its pin must not change.
    OutOfScope,
}

/// A pin that cannot be rewritten.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Staying<'a> {
    at: Location,
    version: &'a str,
    why: String,
}

impl User<'_> {
    fn version(&self) -> &str {
        self.pin.text().unwrap_or_default()
    }

    fn is_in_scope(&self) -> bool {
        matches!(self.reach, Reach::InScope(_))
    }
}

fn is_exact(pin: &&Node) -> bool {
    pin.text().is_some_and(|text| matches!(Wish::parse(text), Wish::Exact(_)))
}

impl Inquiry<'_> {
    /// `clusters` includes those outside the scope, whose pins must stay.
    pub async fn updates(&self, clusters: &[Arc<Cluster>], origins: &Origins, aim: Aim) -> Updates {
        let mut result = Updates::default();
        let mut users = Vec::new();
        for (cluster, found) in clusters.iter().zip(join_all(clusters.iter().map(|cluster| self.users(cluster))).await)
        {
            match found {
                Ok(found) => users.extend(found),
                Err(error) if matches!(error.downcast_ref(), Some(Absence::Stopped(_))) => {
                    result.warnings.push(Warning::of_run(format!("cluster {} is skipped: {error}", cluster.name)));
                }
                Err(error) => result.errors.push(PlanError::new(&kind_address::<EksAddons>(&cluster.name), error)),
            }
        }

        let mut by_origin: BTreeMap<Location, Vec<&User>> = BTreeMap::new();
        let mut staying = BTreeSet::new();
        for user in &users {
            match origins.of(&user.pin.at, user.cluster) {
                Ok(places) => {
                    for at in places {
                        by_origin.entry(at).or_default().push(user);
                    }
                }
                Err(why) if user.is_in_scope() => {
                    staying.insert(Staying { at: user.pin.at.clone(), version: user.version(), why: why.to_string() });
                }
                Err(_) => {}
            }
        }
        for (at, users) in by_origin {
            match update(&at, &users, aim) {
                Ok(update) => result.updates.extend(update),
                Err(why) => {
                    staying.insert(Staying { at, version: users[0].version(), why: why.to_string() });
                }
            }
        }
        if result.errors.is_empty() {
            self.add_missing_keys(clusters, origins, aim, &mut result).await;
        }
        for Staying { at, version, why } in staying {
            result.warnings.push(Warning::of_run(format!("{version} at {at} stays, since {why}")));
        }
        result
    }

    async fn users<'a>(&'a self, cluster: &'a Cluster) -> Result<Vec<User<'a>>> {
        let mut users = Vec::new();
        for (addon, pin) in self.pins.on(cluster).filter(|(_, pin)| pin.scalars().iter().any(is_exact)) {
            // Its pin may be the way back from an incident.
            if self.pins.is_paused(cluster, addon) {
                continue;
            }
            if !self.includes(cluster, addon) {
                // The cluster is not read, so any of its minors may be the one that counts.
                users.extend(pin.scalars().into_iter().filter(is_exact).map(|pin| User {
                    cluster,
                    addon,
                    pin,
                    reach: Reach::OutOfScope,
                }));
                continue;
            }
            let site = self.site(cluster).await?;
            let mut catalogs = vec![site.catalog(addon).await?];
            if let Some(minor) = site.next_minor {
                let next = site.next_catalog(addon, minor).await?;
                if pin.is_by_minor()
                    && let Some(pin) = pin.for_minor(minor).filter(is_exact)
                {
                    users.push(User { cluster, addon, pin, reach: Reach::InScope(vec![next.clone()]) });
                }
                // Where no version runs on both minors, a pin by minor is all that can be had.
                if !pin.is_by_minor() || catalogs[0].versions.iter().any(|version| next.offers(version)) {
                    catalogs.push(next);
                }
            }
            if let Some(pin) = pin.for_minor(&site.described.version).filter(is_exact) {
                users.push(User { cluster, addon, pin, reach: Reach::InScope(catalogs) });
            }
        }
        Ok(users)
    }
}

/// `None` for a pin that needs no change. An error says why one that does must stay.
fn update(at: &Location, users: &[&User], aim: Aim) -> Result<Option<Update>> {
    let (inside, outside): (Vec<&User>, Vec<&User>) = users.iter().copied().partition(|user| user.is_in_scope());
    let Some(first) = inside.first() else { return Ok(None) };
    let mut catalogs: Vec<&Catalog> = Vec::new();
    for user in users {
        if let Reach::InScope(own) = &user.reach {
            catalogs.extend(own.iter().map(Arc::as_ref));
        }
    }
    let from = first.version();
    let to = choose(from, &catalogs, aim).context(
        "neither it nor a later version runs on all of the Kubernetes minors concerned; check it with `trueup catalog NAME`, or give `version` one pin for each minor",
    )?;
    if compare(from, to).is_eq() {
        return Ok(None);
    }
    if !outside.is_empty() {
        let addresses: BTreeSet<_> = outside.iter().map(|user| address(user.cluster, user.addon).to_string()).collect();
        bail!("it also pins {}, outside this run's scope", list_some(&Vec::from_iter(addresses)));
    }
    let clusters: BTreeSet<_> = inside.iter().map(|user| user.cluster.name.clone()).collect();
    Ok(Some(Update {
        at: at.clone(),
        addon: first.addon.to_owned(),
        from: Some(from.to_owned()),
        kubernetes: None,
        to: to.to_owned(),
        clusters: clusters.into_iter().collect(),
    }))
}

/// A version that all of the catalogs offer, no older than the pin and on no fewer architectures.
pub(super) fn choose<'a>(pin: &str, catalogs: &[&'a Catalog], aim: Aim) -> Option<&'a str> {
    let suits = |version: &str| {
        compare(version, pin).is_ge()
            && catalogs.iter().all(|catalog| catalog.offers(version) && catalog.keeps_architectures(pin, version))
    };
    let candidates: Vec<_> = catalogs.first()?.versions.iter().map(String::as_str).filter(|one| suits(one)).collect();
    let is_default = |version: &str| catalogs.iter().any(|catalog| catalog.default.as_deref() == Some(version));
    let chosen = match aim {
        Aim::Latest => candidates.last(),
        Aim::Default => (candidates.iter().rfind(|one| is_default(one)))
            .or_else(|| candidates.first().filter(|oldest| compare(oldest, pin).is_eq()))
            .or(candidates.last()),
    };
    chosen.copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Versions, oldest first, with a star on the default.
    fn catalog(text: &str) -> Catalog {
        let default = text.split(' ').find_map(|version| version.strip_suffix('*')).map(str::to_owned);
        Catalog {
            versions: text.replace('*', "").split(' ').map(str::to_owned).collect(),
            default,
            ..Catalog::default()
        }
    }

    #[test]
    fn a_pin_moves_up_to_what_all_of_its_catalogs_offer() {
        for (pin, offered, default, latest) in [
            ("v1", &["v1 v2* v10"][..], Some("v2"), Some("v10")),
            ("v3", &["v1 v2* v3 v4"], Some("v3"), Some("v4")),
            ("v1", &["v1 v2* v3 v4", "v2 v3* v4 v5"], Some("v3"), Some("v4")),
            ("v1", &["v1 v2* v3", "v2 v3 v4*"], Some("v2"), Some("v3")),
            ("v1", &["v1* v2 v3", "v2 v3 v4*"], Some("v3"), Some("v3")),
            ("v1", &["v1* v2", "v3*"], None, None),
            ("v3", &["v1* v2"], None, None),
        ] {
            let catalogs: Vec<_> = offered.iter().map(|text| catalog(text)).collect();
            let chosen = [Aim::Default, Aim::Latest].map(|aim| choose(pin, &Vec::from_iter(&catalogs), aim));
            assert_eq!(chosen, [default, latest], "{pin} in {offered:?}");
        }
    }
}
