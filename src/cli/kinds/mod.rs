//! The only list of all kinds, and the commands that are about one of them.

pub mod catalog;
pub mod diff;
mod images;
pub mod outdated;
pub mod tags;

use crate::kind::{Driver, driver};
use crate::kinds::{aks_tags, eks_addon, proxy_group, runner_set};

/// In the order of a plan's summary.
pub fn all() -> Vec<Box<dyn Driver>> {
    vec![
        driver::<eks_addon::EksAddons>(),
        driver::<aks_tags::AksTags>(),
        driver::<proxy_group::ProxyGroups>(),
        driver::<runner_set::RunnerSets>(),
    ]
}
