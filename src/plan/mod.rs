//! Planning: from a manifest and live reads to changes as plain data.

mod forecast;
mod full;
pub mod offline;
mod order;
mod paused;
mod planner;
pub mod saved;
mod summary;
mod undo;

pub use forecast::{UnderWay, WaveProgress};
pub use full::FullPlan;
pub use planner::Planner;
pub use undo::undoing;
