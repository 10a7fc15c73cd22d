//! Whether a resource, or a check, shows that it does its job. Gates, waits and `status` all go by this.

use std::time::Duration;

use crate::clock::Clock;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    pub condition: Condition,
    /// Empty for what is healthy.
    pub reason: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Condition {
    #[default]
    Healthy,
    /// Work is under way, and only `--timeout` ends the wait for it.
    Progressing,
    /// It may still recover by itself. A change fails once this has lasted for `patience`.
    Unhealthy { patience: Duration },
    /// It could not be read, or is stopped or absent.
    Unknown,
}

impl Health {
    pub fn progressing(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), condition: Condition::Progressing }
    }

    pub fn unhealthy(reason: String, patience: Duration) -> Self {
        Self { reason, condition: Condition::Unhealthy { patience } }
    }

    /// Unhealthy until somebody acts, so there is no use in waiting.
    pub fn broken(reason: String) -> Self {
        Self::unhealthy(reason, Duration::ZERO)
    }

    pub fn unknown(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), condition: Condition::Unknown }
    }

    /// The same health, with `context` before its reason.
    pub fn after(self, context: &str) -> Self {
        Self { reason: format!("{context}: {}", self.reason), ..self }
    }

    pub fn is_healthy(&self) -> bool {
        self.condition == Condition::Healthy
    }

    pub fn is_unhealthy(&self) -> bool {
        matches!(self.condition, Condition::Unhealthy { .. })
    }

    pub fn is_progressing(&self) -> bool {
        self.condition == Condition::Progressing
    }

    pub fn is_unknown(&self) -> bool {
        self.condition == Condition::Unknown
    }

    pub fn is_broken(&self) -> bool {
        self.condition == Condition::Unhealthy { patience: Duration::ZERO }
    }

    /// Whether a change fails when this condition has lasted for so long.
    pub fn is_overdue(&self, lasted: Duration, clock: &Clock) -> bool {
        matches!(self.condition, Condition::Unhealthy { patience } if lasted >= clock.scaled(patience))
    }
}
