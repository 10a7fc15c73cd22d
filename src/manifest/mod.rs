//! Loading: from YAML files to a checked [`Manifest`], with no request sent.

mod aim;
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
pub mod schema;
mod shape;
pub mod source;
pub mod vars;
pub mod yaml;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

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
    /// The label keys that take part in choosing clusters.
    pub selecting_keys: BTreeSet<String>,
    pub warnings: Vec<Warning>,
}

impl Manifest {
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
