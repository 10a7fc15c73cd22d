//! Keeps the waves of a placement on one version.
//!
//! `latest`, `default` and a prefix stand for whatever the catalog offers, which differs between regions and
//! can change between two waves. A later wave must not get a version that the first wave has not tried, so it
//! is pinned to the first wave's. Once the first wave runs a version in good health, it is pinned there too
//! until the later waves have caught up, or each new release would start the rollout over.

use std::collections::BTreeMap;

use super::EksAddons;
use super::edit::VERSION;
use super::live::AddonStatus;
use super::version::{Wish, compare};
use crate::kind::Draft;
use crate::model::{Record, Seen, Token};

/// The clusters that share all of these move together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rollout<'a> {
    addon: &'a str,
    minor: &'a str,
    wish: Wish<'a>,
}

/// The add-on on one cluster of a rollout.
#[derive(Clone, Copy)]
struct Member<'a> {
    /// Its place among the drafts.
    index: usize,
    wave: u32,
    installed: Option<&'a str>,
    is_active: bool,
    record: Option<&'a Record>,
    /// What the wish stands for on this cluster alone.
    target: &'a str,
}

impl Member<'_> {
    /// A rollout that has failed cannot finish, so it must give way to a newer release.
    fn has_failed_with(&self, version: &str) -> bool {
        self.record.is_some_and(|record| {
            let is_failing = self.installed == Some(version) && matches!(record.seen, Seen::UnhealthyAt(_));
            is_failing || Token::new(VERSION, &version.into()).is_in(&record.failed)
        })
    }

    /// A cluster that has all that its region offers cannot catch up, and must not hold the others for ever.
    fn has_yet_to_reach(&self, version: &str) -> bool {
        let Some(installed) = self.installed else { return true };
        compare(installed, version).is_lt() && compare(installed, self.target).is_lt()
    }
}

/// The drafts, by index, that must aim for an older version than they were planned with, and that version.
pub fn repin(drafts: &[Draft<EksAddons>]) -> Vec<(usize, String)> {
    let mut rollouts: BTreeMap<Rollout, Vec<Member>> = BTreeMap::new();
    for (index, draft) in drafts.iter().enumerate() {
        if let Some((rollout, member)) = membership(index, draft) {
            rollouts.entry(rollout).or_default().push(member);
        }
    }
    rollouts.iter().flat_map(|(rollout, members)| pins(rollout.wish, members)).collect()
}

/// `None` for an add-on that no placement gives a wave, or whose `version` does not follow the catalog.
fn membership(index: usize, draft: &Draft<EksAddons>) -> Option<(Rollout<'_>, Member<'_>)> {
    let subject = &draft.subject;
    let details = draft.details.as_ref()?;
    let wish = Wish::of(subject.spec.as_ref()?.version.as_ref(), &details.minor).ok()?;
    let follows_catalog = matches!(wish, Wish::Default | Wish::Latest | Wish::Prefix(_));
    if !follows_catalog {
        return None;
    }
    let live = draft.live.as_deref();
    let member = Member {
        index,
        wave: subject.wave?,
        installed: live.map(|live| live.version.as_str()),
        is_active: live.is_some_and(|live| live.status == AddonStatus::Active),
        record: live.and_then(|live| live.claims.our_readable()).map(|marker| &marker.record),
        target: &details.target.as_ref()?.version,
    };
    Some((Rollout { addon: &subject.name, minor: &details.minor, wish }, member))
}

fn pins(wish: Wish, members: &[Member]) -> Vec<(usize, String)> {
    let first_wave = members.iter().map(|member| member.wave).min();
    let (first, later): (Vec<Member>, Vec<Member>) = members.iter().partition(|member| Some(member.wave) == first_wave);
    if let Some(proven) = proven_version(wish, &first)
        && later.iter().any(|member| member.has_yet_to_reach(proven))
        && !members.iter().any(|member| member.has_failed_with(proven))
    {
        return hold_at(proven, members);
    }
    match oldest(first.iter().map(|member| member.target)) {
        Some(ceiling) => hold_at(ceiling, &later),
        None => Vec::new(),
    }
}

/// The oldest version in the first wave, if all of that wave is healthy.
fn proven_version<'a>(wish: Wish, first_wave: &[Member<'a>]) -> Option<&'a str> {
    if !first_wave.iter().all(|member| member.is_active) {
        return None;
    }
    let version = oldest(first_wave.iter().filter_map(|member| member.installed))?;
    // A canary that is still outside the prefix has proved nothing about it.
    let is_outside_prefix = matches!(wish, Wish::Prefix(_)) && !wish.is_met_by(version);
    if is_outside_prefix { None } else { Some(version) }
}

fn oldest<'a>(versions: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    versions.min_by(|a, b| compare(a, b))
}

/// A pin for each member that would go past `ceiling`.
fn hold_at(ceiling: &str, members: &[Member]) -> Vec<(usize, String)> {
    let ahead = members.iter().filter(|member| compare(member.target, ceiling).is_gt());
    ahead.map(|member| (member.index, ceiling.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its wave, what it runs, and its target. It runs `-` when it is absent, and `!` marks one that is unhealthy.
    fn member(index: usize, text: &str) -> Member<'_> {
        let words: Vec<_> = text.split(' ').collect();
        let installed = Some(words[1].trim_end_matches('!')).filter(|version| *version != "-");
        let is_active = installed.is_some() && !words[1].ends_with('!');
        Member { index, wave: words[0].parse().unwrap(), installed, is_active, record: None, target: words[2] }
    }

    #[test]
    fn no_wave_goes_past_the_first_which_waits_for_the_rest() {
        for (wish, members, expected) in [
            ("latest", "1 v1 v2, 2 v1 v2", ""),
            ("latest", "1 v1 v2, 2 v1 v3", "1 at v2"),
            ("latest", "1 - v2, 1 - v3, 2 - v3", "2 at v2"),
            ("latest", "1 v2 v3, 2 v1 v3", "0 at v2, 1 at v2"),
            ("latest", "1 v2 v3, 2 - v3", "0 at v2, 1 at v2"),
            ("latest", "1 v2! v3, 2 v1 v3", ""),
            ("latest", "1 v2 v3, 2 v1 v1", ""),
            ("v3", "1 v2 v3.1, 2 v1 v3.1", ""),
            ("v3", "1 v3.0 v3.0, 2 v1 v3.1", "1 at v3.0"),
        ] {
            let all: Vec<_> = members.split(", ").enumerate().map(|(index, text)| member(index, text)).collect();
            let pins = pins(Wish::parse(wish), &all);
            let held: Vec<_> = pins.iter().map(|(index, version)| format!("{index} at {version}")).collect();
            assert_eq!(held.join(", "), expected, "{wish} over {members}");
        }
    }
}
