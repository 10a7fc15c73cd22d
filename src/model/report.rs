//! What became of each change.

use jiff::Timestamp;
use serde::Serialize;

use super::{Action, Address, Change};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Done,
    Failed,
    /// Begun, and left by a signal; the cloud carries on with what it had accepted.
    Running,
    NotStarted,
    /// It did harm, or its wave did, and it has been undone.
    RolledBack,
}

#[derive(Clone, Debug, Serialize)]
pub struct Ending {
    pub address: Address,
    pub action: Action,
    pub wave: u32,
    pub status: State,
    /// Why it is not done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub notes: Vec<String>,
    /// The ids of the cloud's operations for it.
    pub operations: Vec<String>,
    /// The resource, or its software, is still there after its removal.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stays: bool,
    /// It was not meant to start in this run, so that is no failure.
    #[serde(skip)]
    pub is_excused: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub results: Vec<Ending>,
    /// What stopped the rollout, and what to do about it.
    pub stopped: Vec<String>,
    /// When the rest can go on, and what it waits for.
    pub next_due: Option<(Timestamp, String)>,
    pub is_interrupted: bool,
}

impl Report {
    pub fn with(&self, state: State) -> impl Iterator<Item = &Ending> {
        self.results.iter().filter(move |ending| ending.status == state)
    }

    /// Whether something that was due is not done. What a signal cut short has an exit code of its own.
    pub fn has_failed(&self) -> bool {
        let is_missed = |ending: &Ending| match ending.status {
            State::Done => false,
            State::Failed | State::RolledBack => true,
            State::Running | State::NotStarted => !self.is_interrupted && !ending.is_excused,
        };
        !self.stopped.is_empty() || self.results.iter().any(is_missed)
    }
}

/// Hears of an apply as it goes.
pub trait Progress: Send + Sync {
    /// A stage of `total` changes begins.
    fn stage(&self, title: &str, total: usize);
    /// A stage begins that changes nothing, such as a soak.
    fn waiting(&self, title: &str);
    fn started(&self, change: &Change);
    fn status(&self, address: &Address, status: &str);
    fn finished(&self, ending: &Ending);
}
