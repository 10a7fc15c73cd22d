//! The images of proxy groups and runner sets, for `outdated`. No registry is asked, so each is compared only
//! with what the rest of the fleet runs.

use serde::Serialize;

use crate::cli::{kinds, live};
use crate::kind::Kind;
use crate::kinds::proxy_group::ProxyGroups;
use crate::kinds::runner_set::RunnerSets;
use crate::model::{Address, Warning};
use crate::plan::Planner;
use crate::render::table::Table;
use crate::render::{self, fold};
use crate::text::compare_versions;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    address: Address,
    image: String,
    /// The highest version that any cluster runs of the same repository, if that is above this one's.
    pub newer_in_fleet: Option<String>,
}

/// The repository and the tag, where that is a version.
fn versioned(image: &str) -> Option<(&str, &str)> {
    let (repository, tag) = image.split('@').next()?.rsplit_once(':')?;
    let is_version = tag.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) && !tag.contains('/');
    is_version.then_some((repository, tag))
}

/// Of the kinds that the manifest has a key for. A job that only checks add-ons may have no way into the
/// clusters, so what cannot be read is a warning.
pub async fn find(planner: &Planner<'_>, warnings: &mut Vec<Warning>) -> Vec<Image> {
    let mut drivers = kinds::all();
    drivers.retain(|driver| [ProxyGroups::KEY, RunnerSets::KEY].contains(&driver.key()));
    drivers.retain(|driver| planner.manifest.sections.contains_key(driver.key()));
    let mut running = Vec::new();
    for of_kind in live::sight(planner, &drivers, |cluster| cluster.paused.is_none()).await {
        warnings.extend(
            of_kind.errors.iter().map(|error| Warning::of_run(format!("images are left out: {}", error.message))),
        );
        for item in of_kind.items {
            let image = item.status.facts.get("image").and_then(|image| image.as_str());
            running.extend(image.map(|image| (item.address.clone(), image.to_owned())));
        }
    }
    let mut versions: Vec<_> = running.iter().filter_map(|(_, image)| versioned(image)).collect();
    versions.sort_by(|a, b| compare_versions(b.1, a.1));
    versions.dedup();
    let newer = |image: &str| {
        let (repository, tag) = versioned(image)?;
        let (_, newest) = versions.iter().find(|(other, _)| *other == repository)?;
        compare_versions(newest, tag).is_gt().then(|| (*newest).to_owned())
    };
    let row = |(address, image): &(Address, String)| Image {
        address: address.clone(),
        newer_in_fleet: newer(image),
        image: image.clone(),
    };
    running.iter().map(row).collect()
}

pub fn table(images: &[Image], list_all: bool) -> Table {
    let row = |group: Vec<&Image>| {
        let Image { address, image, newer_in_fleet } = group[0];
        let clusters = render::clusters(&Vec::from_iter(group.iter().map(|one| one.address.cluster())), list_all);
        let newer = newer_in_fleet.as_deref().unwrap_or("-");
        [address.resource(), image, newer, &clusters].map(|cell| vec![cell.to_owned()]).to_vec()
    };
    let rows = fold(images, |one| (one.address.resource(), &one.image)).into_iter().map(row).collect();
    Table { header: vec!["RESOURCE", "IMAGE", "NEWER IN THE FLEET", "CLUSTERS"], rows }
}
