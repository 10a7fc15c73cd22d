//! Chooses a placement's clusters and cuts them into groups. Pure: marks come in as data.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use crate::manifest::placements::{Amount, NamedGroup, Placement};
use crate::model::sets::Sets;
use crate::model::taints::Effect;
use crate::model::{Choice, Cluster, EmptyGroup, Group};
use crate::text::list_some;

/// What the live markers say about earlier choices.
#[derive(Debug, Default)]
pub struct Marks {
    /// The clusters that carry each placement's mark.
    pub by_placement: HashMap<String, HashSet<String>>,
    /// Clusters that may carry marks which could not be read.
    pub unread: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Present,
    Absent,
    Unread,
}

impl Marks {
    fn of(&self, placement: &str, cluster: &str) -> Mark {
        if self.by_placement.get(placement).is_some_and(|marked| marked.contains(cluster)) {
            Mark::Present
        } else if self.unread.contains(cluster) {
            Mark::Unread
        } else {
            Mark::Absent
        }
    }
}

struct Candidate<'a> {
    cluster: &'a Cluster,
    mark: Mark,
    /// Has a `NoSelectIfNew` taint, so it passes only if it was chosen before.
    only_if_marked: bool,
}

/// Why a cluster is out, whatever the count.
#[derive(Debug, thiserror::Error)]
enum Ineligible<'a> {
    #[error("retired")]
    Retired,
    #[error("set: it is in no bound set that the placement uses")]
    Set,
    #[error("selector: its labels do not match")]
    Selector,
    #[error("predicate: its labels match none")]
    Predicates,
    #[error("taint: {key} (NoSelect) is not tolerated")]
    Tainted { key: &'a str },
    #[error("taint: {key} (NoSelectIfNew) is not tolerated, and it was not chosen before")]
    TaintedAndNew { key: &'a str },
}

/// Whether the choice can differ with the marks, so that it is not known offline.
pub fn depends_on_marks(placement: &Placement, clusters: &[Arc<Cluster>]) -> bool {
    placement.number_of_clusters.is_some()
        || clusters.iter().any(|cluster| untolerated(placement, cluster, Effect::NoSelectIfNew).is_some())
}

/// `clusters` must be sorted by name.
pub fn choose(placement: &Placement, clusters: &[Arc<Cluster>], sets: &Sets, marks: &Marks) -> Choice {
    let mut choice =
        Choice { name: placement.name.to_string(), rolls_back: placement.rolls_back(), ..Choice::default() };
    let mut candidates = Vec::new();
    for cluster in clusters {
        match candidate(placement, cluster, sets, marks.of(&choice.name, &cluster.name)) {
            Ok(candidate) => candidates.push(candidate),
            Err(reason) => {
                choice.out.insert(cluster.name.clone(), reason.to_string());
            }
        }
    }

    let wanted = placement.number_of_clusters.map(|count| count as usize);
    let chosen = cut_to_count(placement, &candidates, wanted, &mut choice);
    choice.satisfied = !chosen.is_empty() && wanted.is_none_or(|wanted| chosen.len() >= wanted);
    if !choice.satisfied {
        let wish = wanted.map_or(String::new(), |wanted| format!(" of the {wanted} wanted"));
        choice.warnings.push(format!(
            "placement {} is not satisfied: it chose {}{wish} clusters; `trueup placements` gives the reasons",
            choice.name,
            chosen.len()
        ));
    }
    cut_into_groups(placement, &chosen, &mut choice);
    choice
}

/// The placement's waves over every cluster, whatever it chooses.
pub fn default_waves(placement: &Placement, clusters: &[Arc<Cluster>]) -> Choice {
    let name = placement.name.to_string();
    let mut choice = Choice { name, is_default: true, rolls_back: placement.rolls_back(), ..Choice::default() };
    let staying: Vec<_> = clusters.iter().map(Arc::as_ref).filter(|cluster| !cluster.retired).collect();
    cut_into_groups(placement, &staying, &mut choice);
    choice
}

fn candidate<'a>(
    placement: &Placement,
    cluster: &'a Cluster,
    sets: &Sets,
    mark: Mark,
) -> Result<Candidate<'a>, Ineligible<'a>> {
    if cluster.retired {
        return Err(Ineligible::Retired);
    }
    let is_offered = match placement.cluster_sets.as_slice() {
        [] => sets.offers(cluster),
        named => sets.offers_through(named, cluster),
    };
    if !is_offered {
        return Err(Ineligible::Set);
    }
    if !placement.admits(&cluster.labels) {
        return Err(if placement.selector.is_some() { Ineligible::Selector } else { Ineligible::Predicates });
    }
    if let Some(key) = untolerated(placement, cluster, Effect::NoSelect) {
        return Err(Ineligible::Tainted { key });
    }
    match untolerated(placement, cluster, Effect::NoSelectIfNew) {
        Some(key) if mark == Mark::Absent => Err(Ineligible::TaintedAndNew { key }),
        taint => Ok(Candidate { cluster, mark, only_if_marked: taint.is_some() }),
    }
}

/// The chosen candidates, in name order.
///
/// Clusters that were chosen before come first, and an unread cluster may or may not be one of them.
/// So the choice is made twice, once under each guess. If both agree on every readable cluster, the
/// unread ones do not matter. If they differ, either guess could create or delete by mistake, and the
/// placement holds still: the marked clusters stay, and no other readable one is added.
fn cut_to_count<'a>(
    placement: &Placement,
    candidates: &[Candidate<'a>],
    wanted: Option<usize>,
    choice: &mut Choice,
) -> Vec<&'a Cluster> {
    let if_unmarked = pick(candidates, wanted, Mark::Absent);
    let if_marked = pick(candidates, wanted, Mark::Present);
    let with_mark = |mark: Mark| candidates.iter().filter(move |candidate| candidate.mark == mark);
    let is_held = (0..candidates.len())
        .any(|index| candidates[index].mark != Mark::Unread && if_unmarked[index] != if_marked[index]);
    let reason = if is_held {
        let unread: Vec<_> = with_mark(Mark::Unread).map(|candidate| &candidate.cluster.name).collect();
        choice.warnings.push(format!(
            "placement {} holds still: its choice depends on {}, which is paused, stopped or unreadable",
            choice.name,
            list_some(&unread)
        ));
        "count: the placement holds still until every cluster can be read".to_owned()
    } else {
        format!("count: numberOfClusters is {}", wanted.unwrap_or_default())
    };

    let room_for_unread = wanted.unwrap_or(usize::MAX).saturating_sub(with_mark(Mark::Present).count());
    let mut unread_chosen = 0;
    let mut chosen = Vec::new();
    for (index, &Candidate { cluster, mark, .. }) in candidates.iter().enumerate() {
        let is_chosen = match mark {
            // It keeps its place in the groups, so that the others' waves do not move.
            Mark::Unread => if_marked[index] && unread_chosen < room_for_unread,
            _ if is_held => mark == Mark::Present,
            _ => if_unmarked[index],
        };
        if is_chosen {
            chosen.push(cluster);
        } else {
            choice.out.insert(cluster.name.clone(), reason.clone());
        }
        if mark != Mark::Unread {
            continue;
        }
        unread_chosen += usize::from(is_chosen);
        if is_chosen && (is_held || !if_unmarked[index]) {
            choice.presumed_chosen.insert(cluster.name.clone());
        } else if !is_chosen && room_for_unread > 0 && placement.has_waves() {
            choice.presumed_out.insert(cluster.name.clone());
        }
    }
    chosen
}

fn untolerated<'a>(placement: &Placement, cluster: &'a Cluster, effect: Effect) -> Option<&'a str> {
    let mut taints = cluster.taints.iter().filter(|taint| taint.effect == effect);
    taints
        .find(|taint| !placement.tolerations.iter().any(|toleration| toleration.tolerates(taint)))
        .map(|taint| taint.key.as_str())
}

/// Marked clusters first, then the others, each in name order, under one guess about the unread.
fn pick(candidates: &[Candidate], wanted: Option<usize>, guess: Mark) -> Vec<bool> {
    let is_marked = |index: &usize| match candidates[*index].mark {
        Mark::Unread => guess == Mark::Present,
        mark => mark == Mark::Present,
    };
    let marked = (0..candidates.len()).filter(is_marked);
    let others = (0..candidates.len()).filter(|index| !is_marked(index) && !candidates[*index].only_if_marked);
    let mut picked = vec![false; candidates.len()];
    for index in marked.chain(others).take(wanted.unwrap_or(usize::MAX)) {
        picked[index] = true;
    }
    picked
}

/// The named groups in order, and then the rest. Each is cut into waves of the placement's size.
fn cut_into_groups(placement: &Placement, chosen: &[&Cluster], choice: &mut Choice) {
    let named = placement.named_groups();
    let mut lots = vec![Vec::new(); named.len()];
    let mut rest = Vec::new();
    for cluster in chosen {
        let first_match = named.iter().position(|group| group.matches(&cluster.labels));
        first_match.map_or(&mut rest, |index| &mut lots[index]).push(cluster.name.clone());
    }

    let size = |amount: Option<&Amount>| amount.map_or(chosen.len(), |amount| amount.of(chosen.len())).max(1);
    for (group, lot) in named.iter().zip(&lots) {
        let name = group.name();
        choice.groups.extend(waves_of(placement, Some(group), lot, size(placement.size_of_named_groups())));
        if lot.is_empty() {
            let is_shadowed = chosen.iter().any(|cluster| group.matches(&cluster.labels));
            let but =
                if is_shadowed { " that an earlier group has not taken; list the narrower one first" } else { "" };
            choice.warnings.push(format!("placement {}: the group {name} matches no chosen cluster{but}", choice.name));
            choice.empty_groups.push(EmptyGroup { name, next_wave: choice.groups.len() as u32 + 1 });
        }
    }
    choice.groups.extend(waves_of(placement, None, &rest, size(placement.size_of_the_rest())));
    match choice.groups.last_mut() {
        Some(last) => last.soak = Duration::ZERO,
        None => choice.groups.push(Group { name: None, clusters: Vec::new(), max_failures: 0, soak: Duration::ZERO }),
    }
    for (group, wave) in choice.groups.iter().zip(1..) {
        choice.waves.extend(group.clusters.iter().map(|cluster| (cluster.clone(), wave)));
    }
}

fn waves_of(placement: &Placement, named: Option<&NamedGroup>, lot: &[String], size: usize) -> Vec<Group> {
    let tolerance = placement.rollout.as_ref().and_then(|rollout| rollout.max_failures.as_ref());
    let group = |clusters: &[String]| {
        // As in Open Cluster Management, a number above the group's size tolerates nothing.
        let most = tolerance.map(|amount| amount.of(clusters.len())).filter(|most| *most <= clusters.len());
        Group {
            name: named.map(NamedGroup::name),
            clusters: clusters.to_vec(),
            max_failures: most.unwrap_or(0),
            soak: placement.soak(named),
        }
    };
    lot.chunks(size).map(group).collect()
}
