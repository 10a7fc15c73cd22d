//! The clusters that a placement has chosen, in waves.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

/// By the placement's name.
pub type Choices = BTreeMap<String, Choice>;

/// The key among [`Choices`] of the default placement's waves, cut from the whole fleet. No placement has this name.
pub const DEFAULT_WAVES: &str = "";

#[derive(Clone, Debug)]
pub struct Group {
    /// `None` for the clusters that no named group took.
    pub name: Option<String>,
    pub clusters: Vec<String>,
    pub max_failures: usize,
    /// How long it must have been healthy with a change before the next wave gets that. The last wave has none.
    pub soak: Duration,
}

/// A named group that matches no chosen cluster, and so has no wave.
#[derive(Clone, Debug, PartialEq)]
pub struct EmptyGroup {
    pub name: String,
    /// The wave that would have followed it.
    pub next_wave: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub name: String,
    pub groups: Vec<Group>,
    pub empty_groups: Vec<EmptyGroup>,
    /// The wave, from 1, of each chosen cluster.
    pub waves: HashMap<String, u32>,
    /// Why each other cluster is out.
    pub out: BTreeMap<String, String>,
    /// Unread clusters that count as out, though they may carry the mark and be in any wave.
    pub presumed_out: HashSet<String>,
    /// Unread clusters that count as chosen only in case they carry the mark. Nothing may be put on them.
    pub presumed_chosen: HashSet<String>,
    pub satisfied: bool,
    /// It is the one under [`DEFAULT_WAVES`].
    pub is_default: bool,
    /// Its `onFailure` is `rollback`.
    pub rolls_back: bool,
    pub warnings: Vec<String>,
}

impl Choice {
    /// Those whose waves a resource follows: its own placements, or else the default.
    pub fn pacing<'a>(placements: &BTreeSet<String>, choices: &'a Choices) -> impl Iterator<Item = &'a Choice> {
        let default = choices.get(DEFAULT_WAVES).filter(|_| placements.is_empty());
        placements.iter().filter_map(|name| choices.get(name)).chain(default)
    }
}
