//! Errors and warnings. Those that differ only in the cluster's name are said once.

use super::{clusters, fold};
use crate::model::{About, Address, PlanError, Warning};

struct Message<'a> {
    about: About,
    text: &'a str,
}

impl Message<'_> {
    fn address(&self) -> Option<&Address> {
        match &self.about {
            About::Resource(address) => Some(address),
            About::Run | About::Place(_) => None,
        }
    }

    /// What it is about and what it says, without the cluster's name.
    fn for_any_cluster(&self) -> (&str, String) {
        let Some(address) = self.address() else { return (self.about.as_str(), self.text.to_owned()) };
        (address.resource(), PlanError::for_any_cluster(address, self.text))
    }
}

fn describe(alike: &[&Message], list_all: bool) -> String {
    let first = alike[0];
    let names: Vec<_> = alike.iter().filter_map(|message| message.address()).map(Address::cluster).collect();
    if names.len() > 1 {
        let (resource, text) = first.for_any_cluster();
        format!("{resource} on {}: {text}", clusters(&names, list_all))
    } else if first.about == About::Run {
        first.text.to_owned()
    } else {
        format!("{}: {}", first.about.as_str(), first.text)
    }
}

fn lines(messages: &[Message], list_all: bool) -> Vec<String> {
    fold(messages, |message| message.for_any_cluster()).iter().map(|alike| describe(alike, list_all)).collect()
}

pub fn errors(errors: &[PlanError], list_all: bool) -> Vec<String> {
    let messages = errors.iter().map(|error| Message { about: error.about.clone(), text: &error.message });
    lines(&messages.collect::<Vec<_>>(), list_all)
}

pub fn warnings(warnings: &[Warning], list_all: bool) -> Vec<String> {
    let messages = warnings.iter().map(|warning| Message {
        about: warning.address.clone().map_or(About::Run, About::Resource),
        text: &warning.message,
    });
    lines(&messages.collect::<Vec<_>>(), list_all)
}
