//! Whether the earlier groups of a placement run a resource successfully.

use std::collections::HashMap;

use super::member::Seat;
use super::obstacle::Lack;
use super::{Member, Obstacle, Rollout, Step, StepState};
use crate::model::{Address, Group};
use crate::text::compare_versions;

/// What one group shows of a change.
enum Showing {
    Runs,
    /// `--exclude` names the clusters that would have to run it.
    Waived,
    Lacks(Lack),
}

impl Member<'_> {
    /// Whether it is in sync and healthy.
    pub(super) fn is_proof(&self) -> bool {
        let is_in_sync = self.lag.is_none() && self.state().is_none_or(|state| state == StepState::Done);
        self.is_declared && is_in_sync && self.evidence.health.is_healthy() && self.failing_checks().is_none()
    }

    /// A cluster may override any other field for good, but one that is pinned to an older version has tried nothing.
    fn proves(&self, version: Option<&str>) -> bool {
        let runs = |version| self.evidence.version.as_ref().is_some_and(|own| compare_versions(own, version).is_ge());
        self.is_proof() && version.is_none_or(runs)
    }
}

impl<'a> Rollout<'a> {
    /// A named group is there to try changes first, so each one that is given the resource must run it. The
    /// other groups are cut by size alone, and one that is all paused, or pinned to an older version, should
    /// not stop the rest of the fleet. It is then enough that some earlier group runs it.
    pub(super) fn lack_of_proof(&self, member: &Member<'a>, step: &Step, seat: Seat) -> Option<Obstacle> {
        let (earlier, rest) = seat.choice.groups.split_at(seat.wave as usize - 1);
        let mut by_cluster: HashMap<&str, Vec<&Member>> = HashMap::new();
        for other in self.family(member).filter(|other| other.is_declared && other.own_wave() < seat.wave) {
            by_cluster.entry(&other.cluster.name).or_default().push(other);
        }
        let (mut first_doubt, mut is_proven) = (None, false);
        // A named group may be cut into several waves, which count together.
        for waves in earlier.chunk_by(|a, b| a.name.is_some() && a.name == b.name) {
            let name = &waves[0].name;
            if is_proven && name.is_none() {
                break;
            }
            let lack = match self.showing(member, step, waves, &by_cluster) {
                Showing::Lacks(lack) => lack,
                showing => {
                    is_proven |= matches!(showing, Showing::Runs);
                    continue;
                }
            };
            let is_given_it = !matches!(lack, Lack::Undeclared(_));
            let resource = member.address.resource();
            let obstacle = Obstacle::Untried {
                change: step.version.map_or_else(|| resource.to_owned(), |version| format!("{resource} {version}")),
                placement: seat.choice.name.clone(),
                group: match name {
                    None => format!("wave {}", seat.choice.waves[&waves[0].clusters[0]]),
                    Some(name) => format!("the group {name}"),
                },
                lack,
            };
            if is_given_it && name.is_some() && *name != rest[0].name {
                return Some(obstacle);
            }
            // A group that is not given the resource was never meant to try it, unless the entry names the
            // placement and the placement names the group. The first group that is given it is then the canary.
            if is_given_it || (name.is_some() && !seat.choice.is_default) {
                first_doubt.get_or_insert(obstacle);
            }
        }
        first_doubt.filter(|_| !is_proven)
    }

    fn showing(
        &self,
        member: &Member,
        step: &Step,
        waves: &[Group],
        by_cluster: &HashMap<&str, Vec<&Member>>,
    ) -> Showing {
        let clusters = waves.iter().flat_map(|group| &group.clusters);
        let (noun, name) = (member.address.noun(), member.address.name());
        let (mut working, mut paused) = (Vec::new(), Vec::new());
        let (mut is_waived, mut is_proven) = (false, false);
        for cluster in clusters.clone() {
            if self.setting.scope.excludes(&Address::new(cluster, noun, name)) {
                is_waived = true;
                continue;
            }
            let counterparts = by_cluster.get(cluster.as_str()).map_or(&[][..], Vec::as_slice);
            is_proven |= counterparts.iter().any(|other| other.proves(step.version));
            if counterparts.iter().any(|other| !other.is_paused) {
                working.push(cluster.clone());
            } else if !counterparts.is_empty() || self.setting.silent.contains(&Address::new(cluster, noun, None)) {
                paused.push(cluster.clone());
            }
        }

        if is_proven && !(waves[0].name.is_some() && working.is_empty()) {
            Showing::Runs
        } else if !working.is_empty() {
            Showing::Lacks(Lack::Unproven(working))
        } else if !paused.is_empty() {
            Showing::Lacks(Lack::Paused(paused))
        } else if is_waived {
            Showing::Waived
        } else {
            Showing::Lacks(Lack::Undeclared(clusters.cloned().collect()))
        }
    }
}
