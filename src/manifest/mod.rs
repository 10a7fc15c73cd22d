//! Loading: from YAML files to a checked [`Manifest`], with no request sent.

mod aim;
pub mod checks;
mod conform;
mod entries;
mod format;
mod hints;
mod index;
pub mod inventory;
pub mod leftovers;
mod load;
mod merge;
mod node;
pub mod pasted;
pub mod pieces;
pub mod placements;
mod problems;
mod safeguards;
pub mod schema;
mod shape;
pub mod source;
pub mod vars;
mod windows;
pub mod yaml;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use regex::Regex;

pub use conform::typed;
pub use entries::{Context, EntryPause, Reached, Section};
pub use format::{Companion, SectionFormat};
pub use load::{Defined, Loaded, load};
pub use node::{Data, Field, Location, Node, Spelling, Style, infer};
pub use problems::Problems;
pub use shape::Shape;
pub use vars::{Place, Vars};

use index::Index;
use placements::Placement;

use crate::model::cluster::Fallbacks;
use crate::model::sets::Sets;
use crate::model::{Cluster, Warning};

pub struct Manifest {
    pub stack: String,
    pub vars: Vars,
    pub clusters: Vec<Cluster>,
    pub discover: Vec<Discovery>,
    pub sets: Sets,
    pub placements: Vec<Placement>,
    /// By top-level key. A kind whose key is absent has none, and is neither read nor pruned.
    pub sections: BTreeMap<&'static str, Section>,
    /// `checks`, `windows` and `freezes`, as far as it has them.
    pub safeguards: BTreeMap<&'static str, Section>,
    /// Where a rehearsal says which checks fail. Those that would ask a remote service then ask only there.
    pub rehearsal_url: Option<String>,
    /// The label keys that take part in choosing clusters.
    pub selecting_keys: BTreeSet<String>,
    pub warnings: Vec<Warning>,
}

impl Manifest {
    pub fn fallbacks(&self) -> Fallbacks {
        static WITH_DEFAULT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$\{cluster\.labels\.([^}:]+):-([^}]*)\}").expect("the pattern is fixed"));
        let entries = self.sections.values().flat_map(Section::outlines).map(|entry| entry.to_json().to_string());
        let mut labels = BTreeSet::new();
        for text in entries.chain(self.vars.top_level.values().cloned()).filter(|text| text.contains(":-")) {
            labels.extend(WITH_DEFAULT.captures_iter(&text).map(|found| (found[1].to_owned(), found[2].to_owned())));
        }
        let overridden = self.vars.top_level.iter().filter(|(name, _)| self.vars.per_cluster.contains(*name));
        Fallbacks { vars: overridden.map(|(name, value)| (name.clone(), value.clone())).collect(), labels }
    }

    /// Each placement with those of `clusters` whose labels it admits. It chooses among these as among all.
    pub fn admitted(&self, clusters: &[Arc<Cluster>]) -> impl Iterator<Item = (&Placement, Vec<Arc<Cluster>>)> {
        let index = Index::new(&self.placements.iter().map(Placement::ways).collect::<Vec<_>>());
        let mut admitted = vec![Vec::new(); self.placements.len()];
        for cluster in clusters {
            for position in index.candidates(cluster) {
                if self.placements[position].admits(&cluster.labels) {
                    admitted[position].push(cluster.clone());
                }
            }
        }
        self.placements.iter().zip(admitted)
    }
}

pub struct Discovery {
    pub entry: inventory::DiscoverEntry,
    /// `kube.context` as written, since it differs from cluster to cluster.
    pub context: Option<Node>,
    pub at: Location,
}
