//! What became of each change.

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
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub results: Vec<Ending>,
    /// Why later waves were not started, when a gate stayed shut.
    pub stopped: Option<String>,
    /// `--wave`, after which nothing was meant to start.
    pub last_wave: Option<u32>,
    pub is_interrupted: bool,
}

impl Report {
    pub fn with(&self, state: State) -> impl Iterator<Item = &Ending> {
        self.results.iter().filter(move |ending| ending.status == state)
    }

    /// Whether something that was due is not done. What a signal cut short has an exit code of its own.
    pub fn has_failed(&self) -> bool {
        let is_due = |ending: &Ending| !self.is_interrupted && self.last_wave.is_none_or(|last| ending.wave <= last);
        let is_missed = |ending: &Ending| match ending.status {
            State::Done => false,
            State::Failed => true,
            State::Running | State::NotStarted => is_due(ending),
        };
        self.stopped.is_some() || self.results.iter().any(is_missed)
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
