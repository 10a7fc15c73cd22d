//! trueup plans and applies a manifest against live clouds and clusters, with no state file.
//!
//! The library exists for the binary, its tests and its benchmarks; it is no stable interface.
//! Its folders are layers, listed here from the bottom up. docs/architecture.md describes them.
// Proving that a kind's nested futures are `Send` goes deeper than the default, which crashes incremental builds.
#![recursion_limit = "256"]
#![cfg_attr(not(feature = "sandbox"), allow(dead_code, reason = "only the sandbox asks for the kinds' prerequisites"))]

mod clock;
mod file;
mod text;

mod model;

mod api;
mod manifest;

mod checks;
mod fleet;
mod rollout;

mod kind;

mod kinds;
mod plan;

mod apply;
mod render;

mod cli;

#[cfg(feature = "sandbox")]
pub mod sandbox;

#[cfg(test)]
mod layers;

pub use cli::main;

/// What it takes to make a placement's choice, for its benchmark.
pub mod placement {
    pub use crate::fleet::placement::{Marks, choose};
    pub use crate::manifest::placements::Placement;
    pub use crate::model::Cluster;
    pub use crate::model::sets::Sets;
    pub use crate::model::taints::{Effect, Taint};
}
