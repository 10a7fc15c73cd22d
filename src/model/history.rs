//! The versions that the stack has moved a resource through. Its marker holds them.

use std::collections::BTreeSet;

use crate::text::compare_versions;

/// The marker has little room, and only recent rollbacks bear on a rollout.
const MOST_ROLLBACKS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    /// Where the last move began.
    pub moved_from: Option<String>,
    /// Where the last move was headed. It is recorded before the move, which may not have got there.
    pub moved_to: Option<String>,
    /// Where the last upgrade began. Going below it is a loss.
    pub upgraded_from: Option<String>,
    /// Versions that it ran and was taken back from, and has not been given since.
    pub rolled_back_from: BTreeSet<String>,
}

impl History {
    /// The history to record before the stack moves a resource from `installed` to `wanted`.
    ///
    /// A move can take several writes and be cut off between them. So when the last move was headed
    /// for `wanted` already and `installed` lies on its way, this is the rest of that move, and its
    /// true beginning stays on record.
    pub fn before_move(&self, installed: &str, wanted: &str) -> Self {
        let direction = compare_versions(wanted, installed);
        let is_on_its_way = |from: &String| from == installed || compare_versions(installed, from) == direction;
        let is_resumed =
            self.moved_to.as_deref() == Some(wanted) && self.moved_from.as_ref().is_some_and(is_on_its_way);
        if direction.is_eq() || is_resumed {
            return self.clone();
        }
        let mut next =
            Self { moved_from: Some(installed.to_owned()), moved_to: Some(wanted.to_owned()), ..self.clone() };
        next.rolled_back_from.remove(wanted);
        if direction.is_gt() {
            next.upgraded_from = Some(installed.to_owned());
            return next;
        }
        // An upgrade that stopped part of the way is given up as a whole.
        let was_upgrading = self.moved_from == self.upgraded_from;
        let given_up = self.moved_to.clone().filter(|to| was_upgrading && compare_versions(to, installed).is_gt());
        let mut versions: Vec<_> =
            next.rolled_back_from.into_iter().chain(given_up).chain([installed.to_owned()]).collect();
        versions.sort_by(|a, b| compare_versions(b, a));
        versions.dedup();
        next.rolled_back_from = versions.into_iter().take(MOST_ROLLBACKS).collect();
        next
    }

    /// Whether the move goes below the version of the last upgrade's start, or goes down with none on record.
    pub fn is_lossy_downgrade(&self, installed: &str, wanted: &str) -> bool {
        compare_versions(wanted, installed).is_lt()
            && self.upgraded_from.as_ref().is_none_or(|floor| compare_versions(wanted, floor).is_lt())
    }
}

/// What a gate needs to know of a resource that has versions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Versions {
    /// `None` when it is not installed.
    pub installed: Option<String>,
    pub wanted: String,
    /// Whether what is installed works, whether or not it is as declared. False while it is changing.
    pub is_healthy: bool,
    /// As its live marker has it.
    pub history: History,
}

impl Versions {
    /// Whether it is unhealthy, and wants the version that it last moved from.
    ///
    /// The marker records the way back before its first step. From then on it shows as an unfinished
    /// move, from a version that was given up.
    pub fn is_going_back(&self) -> bool {
        if self.is_healthy {
            return false;
        }
        let Some(installed) = &self.installed else { return false };
        let History { moved_from, moved_to, rolled_back_from, .. } = &self.history;
        let is_under_way = moved_to.as_ref() == Some(&self.wanted)
            && *installed != self.wanted
            && moved_from.as_ref().is_some_and(|from| rolled_back_from.contains(from));
        is_under_way || moved_from.as_ref() == Some(&self.wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(moves: &[(&str, &str)]) -> History {
        moves.iter().fold(History::default(), |history, (from, to)| history.before_move(from, to))
    }

    #[test]
    fn a_downgrade_is_a_loss_only_below_the_start_of_the_last_upgrade() {
        let upgraded = after(&[("v1.9", "v1.11")]);
        for (history, wanted, is_lossy) in [
            (&upgraded, "v1.10", false),
            (&upgraded, "v1.9", false),
            (&upgraded, "v1.8", true),
            (&History::default(), "v1.10", true),
            (&History::default(), "v1.12", false),
        ] {
            assert_eq!(history.is_lossy_downgrade("v1.11", wanted), is_lossy, "{wanted} after {history:?}");
        }
    }

    #[test]
    fn only_what_is_unhealthy_goes_back_and_only_to_where_it_came_from() {
        let (upgraded, turned_back) = (after(&[("v2", "v3")]), after(&[("v2", "v3"), ("v3", "v2")]));
        for (history, installed, wanted, is_healthy, is_going_back) in [
            (&upgraded, "v3", "v2", false, true),
            (&upgraded, "v3", "v2", true, false),
            (&upgraded, "v3", "v1", false, false),
            (&upgraded, "v3", "v4", false, false),
            (&turned_back, "v3", "v2", false, true),
            (&turned_back, "v2", "v2", false, false),
        ] {
            let versions = Versions {
                installed: Some(installed.into()),
                wanted: wanted.into(),
                is_healthy,
                history: history.clone(),
            };
            assert_eq!(versions.is_going_back(), is_going_back, "{versions:?}");
        }
    }

    #[test]
    fn a_move_that_is_resumed_keeps_its_beginning() {
        assert_eq!(after(&[("v1", "v4"), ("v1", "v4"), ("v2", "v4"), ("v4", "v4")]), after(&[("v1", "v4")]));
        assert_eq!(after(&[("v4", "v1"), ("v3", "v1")]), after(&[("v4", "v1")]));
    }

    #[test]
    fn a_rollback_is_remembered_until_the_version_is_given_again() {
        let rolled_back = |moves| Vec::from_iter(after(moves).rolled_back_from);
        assert_eq!(rolled_back(&[("v1", "v2"), ("v2", "v1"), ("v1", "v3")]), ["v2"]);
        assert_eq!(rolled_back(&[("v1", "v4"), ("v2", "v1")]), ["v2", "v4"]);
        assert!(rolled_back(&[("v1", "v2"), ("v2", "v1"), ("v1", "v2")]).is_empty());
    }
}
