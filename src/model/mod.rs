//! Plain data and its rules. Nothing here reads a file or sends a request.

pub mod access;
mod address;
mod change;
mod choice;
pub mod cluster;
pub mod comparison;
pub mod description;
mod digest;
pub mod export;
pub mod guard;
mod health;
mod history;
pub mod marker;
mod message;
pub mod names;
mod outcome;
mod ownership;
mod plan;
mod provenance;
mod report;
mod scope;
pub mod selector;
pub mod sets;
pub mod shown;
mod status;
pub mod tags;
pub mod taints;

pub use address::Address;
#[cfg(test)]
pub use change::losses;
pub use change::{Action, Change, Difference, Loss, Placeholders};
pub use choice::{Choice, Choices, EmptyGroup, Group};
pub use cluster::{Absence, Aks, Cloud, Cluster, Eks};
pub use digest::{Digest, Fingerprint};
pub use health::Health;
pub use history::{History, Versions};
pub use marker::{Marker, OnRemove};
pub use message::{About, PlanError, Warning};
pub use outcome::{Decision, Outcome, Proposal};
pub use ownership::{Claims, Fate, IfUnowned, Removal, Standing, Tenure};
pub use plan::{FORMAT_VERSION, Goal, Pins, Plan, ShutGate, Summary, Wave};
pub use provenance::{Audit, Server, Servers, Sources};
pub use report::{Ending, Progress, Report, State};
pub use scope::Scope;
pub use status::Status;
