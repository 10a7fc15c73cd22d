//! What `status` says of a live resource.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::text::redact;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Status {
    pub version: String,
    /// The cloud's own word, or one such as `ready`.
    pub health: String,
    /// `None` for what is neither, such as a resource that is changing, stopped or absent.
    pub healthy: Option<bool>,
    /// Lines for a person.
    pub details: Vec<String>,
    /// The same for a program; its keys are part of the documented JSON.
    pub facts: BTreeMap<&'static str, Value>,
}

impl Status {
    /// The health of what is declared and not live.
    const ABSENT: &str = "absent";

    pub fn absent() -> Self {
        Self { health: Self::ABSENT.to_owned(), ..Self::default() }
    }

    pub fn is_absent(&self) -> bool {
        self.health == Self::ABSENT
    }

    /// Details quote what an API has said, which may hold a credential.
    pub fn scrubbed(self) -> Self {
        Self { details: self.details.iter().map(|line| redact::scrub(line).into_owned()).collect(), ..self }
    }
}
