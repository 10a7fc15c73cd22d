//! Errors and warnings, each with what it is about.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Address;
use crate::text::redact;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub enum About {
    /// The run as a whole.
    Run,
    Resource(Address),
    /// Anything else that a reader can find: a line of a file, a cluster, a listing.
    Place(String),
}

impl About {
    /// As the `address` of an error in JSON.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Run => "",
            Self::Resource(address) => address.as_str(),
            Self::Place(place) => place,
        }
    }
}

impl From<About> for String {
    fn from(about: About) -> Self {
        about.as_str().to_owned()
    }
}

impl From<String> for About {
    fn from(text: String) -> Self {
        match Address::parse(&text) {
            Some(address) => Self::Resource(address),
            None if text.is_empty() => Self::Run,
            None => Self::Place(text),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanError {
    #[serde(rename = "address")]
    pub about: About,
    pub message: String,
}

fn cannot_read(address: &Address) -> String {
    format!("cannot read cluster {}:", address.cluster())
}

impl PlanError {
    pub fn new(address: &Address, message: impl fmt::Display) -> Self {
        Self::about(About::Resource(address.clone()), message)
    }

    /// `address` is that of all of a kind on the cluster.
    pub fn unread(address: &Address, cause: impl fmt::Display) -> Self {
        Self::new(address, format!("{} {cause:#}", cannot_read(address)))
    }

    /// The message as it reads for several clusters at once. A saved plan holds only the text, so this works on that.
    pub fn for_any_cluster(address: &Address, message: &str) -> String {
        message.replace(&cannot_read(address), "cannot read them:")
    }

    pub fn at(place: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self::about(About::Place(place.to_string()), message)
    }

    pub fn of_run(message: impl fmt::Display) -> Self {
        Self::about(About::Run, message)
    }

    fn about(about: About, message: impl fmt::Display) -> Self {
        Self { about, message: redact::scrub(&format!("{message:#}")).into_owned() }
    }

    pub fn sort(errors: &mut [Self]) {
        errors.sort_by(|a, b| (a.about.as_str(), &a.message).cmp(&(b.about.as_str(), &b.message)));
    }
}

/// In JSON it is one text, which starts with the address if there is one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub struct Warning {
    pub address: Option<Address>,
    pub message: String,
}

impl Warning {
    /// Keeps the first of each, and copies none: a large fleet can have one for each resource.
    pub fn drop_repeats(warnings: &mut Vec<Self>) {
        let mut said = HashSet::new();
        let is_first: Vec<_> = warnings.iter().map(|warning| said.insert(warning)).collect();
        let mut is_first = is_first.into_iter();
        warnings.retain(|_| is_first.next() == Some(true));
    }

    pub fn new(address: &Address, message: impl AsRef<str>) -> Self {
        Self { address: Some(address.clone()), ..Self::of_run(message) }
    }

    pub fn of_run(message: impl AsRef<str>) -> Self {
        Self { address: None, message: redact::scrub(message.as_ref()).into_owned() }
    }
}

impl From<Warning> for String {
    fn from(warning: Warning) -> Self {
        match warning.address {
            Some(address) => format!("{address}: {}", warning.message),
            None => warning.message,
        }
    }
}

impl From<String> for Warning {
    fn from(text: String) -> Self {
        let split = text.split_once(": ").and_then(|(start, message)| Some((Address::parse(start)?, message)));
        match split {
            Some((address, message)) => Self { address: Some(address), message: message.to_owned() },
            None => Self { address: None, message: text },
        }
    }
}
