//! What every read and write of one run shares.

use std::sync::OnceLock;

use super::environment::Environment;
use crate::api::Api;
use crate::model::{Occasion, Stamp};

/// How much of a commit's id a marker holds.
pub const COMMIT_DIGITS: usize = 12;
const RUN_DIGITS: usize = 6;

pub struct Session {
    pub stack: String,
    pub api: Api,
    pub environment: Environment,
    /// The commit that the manifest comes from, where that is known.
    pub commit: OnceLock<String>,
    /// Tells this run's changes from those of any other.
    run: String,
}

impl Session {
    pub fn new(stack: &str, api: Api, environment: Environment) -> Self {
        let run = uuid::Uuid::new_v4().simple().to_string()[..RUN_DIGITS].to_owned();
        Self { stack: stack.to_owned(), api, environment, commit: OnceLock::new(), run }
    }

    pub(super) fn stamp(&self) -> Stamp {
        Stamp { time: self.api.clock.now(), run: self.run.clone(), commit: self.commit.get().cloned() }
    }

    /// A plan reckons with the longest record that its apply could write, so that the marker is sure to fit.
    pub(super) fn foreseen(&self, budget: usize) -> Occasion {
        Occasion { stamp: Stamp { commit: Some("0".repeat(COMMIT_DIGITS)), ..self.stamp() }, is_watched: true, budget }
    }
}
