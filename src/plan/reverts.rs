//! Which changes go back, and so wait for no gate.

use std::collections::BTreeSet;

use super::FullPlan;
use crate::kind::Finding;
use crate::model::{Address, Scope};

/// The version that it wants, if it has been rolled back from that very version.
///
/// A resource that is slow to heal after a rollback has last moved from the bad version. To declare that
/// one again then looks like going back, just as it does after a downgrade that went wrong.
fn retried_version(item: &Finding) -> Option<&str> {
    let versions = item.versions()?;
    versions.history.rolled_back_from.contains(&versions.wanted).then_some(versions.wanted.as_str())
}

/// Whether it is a revert, whatever the other clusters show.
pub(super) fn is_plain_revert(item: &Finding) -> bool {
    item.is_going_back() && retried_version(item).is_none()
}

/// Whether it is sick at the version, or was rolled back from it.
fn speaks_against(item: &Finding, version: &str) -> bool {
    item.versions().is_some_and(|versions| {
        let is_sick_at_it = !versions.is_healthy && versions.installed.as_deref() == Some(version);
        is_sick_at_it || versions.history.rolled_back_from.contains(version)
    })
}

impl FullPlan {
    pub(super) fn find_reverts(&self, scope: &Scope) -> BTreeSet<Address> {
        let reverts = self.changing_items().filter(|item| item.is_going_back() && !self.is_bad_retry(item, scope));
        reverts.map(|item| item.address.clone()).collect()
    }

    /// Whether the change only looks like a revert, and in truth tries a bad version again.
    ///
    /// That is so when the resource was rolled back from the version that it now wants, and its namesake in an
    /// earlier wave is sick at that version or was rolled back from it too. Such a change must wait for its gate.
    fn is_bad_retry(&self, item: &Finding, scope: &Scope) -> bool {
        let Some(version) = retried_version(item) else { return false };
        self.items.iter().chain(&self.paused_items).any(|other| {
            other.wave < item.wave
                && other.address.resource() == item.address.resource()
                && !scope.excludes(&other.address)
                && speaks_against(other, version)
        })
    }
}
