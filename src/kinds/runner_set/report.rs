//! A set in `status`.

use serde_json::{Value, json};

use super::find::Namesakes;
use super::objects::VERSION_LABEL;
use super::observe::Details;
use super::{health, registration};
use crate::model::{Status, shown};

/// Each count's name in `status -o json`, and in the set's own status.
const COUNTS: [(&str, &str); 4] = [
    ("current", "currentRunners"),
    ("running", "runningEphemeralRunners"),
    ("pending", "pendingEphemeralRunners"),
    ("failed", "failedEphemeralRunners"),
];

pub fn status(live: &Namesakes, details: Option<&Details>) -> Status {
    let site = details.and_then(Details::current);
    let Some(set) = site.map_or(live.main().set.as_ref(), |site| site.set()) else {
        return Status::absent();
    };
    let [current, running, pending, failed] = COUNTS.map(|(_, key)| health::runners(set, key));
    let waiting = site.map(|site| health::waiting(site, set));
    let mut lines = vec![format!("{current} runners: {running} running, {pending} pending, {failed} failed")];
    lines.extend(waiting.iter().flatten().map(|waiting| waiting.reason.clone()));
    let elsewhere = live.all().iter().filter(|other| other.set.is_some() && other.namespace != set.id.namespace);
    lines.extend(elsewhere.map(|other| format!("namespace {} has another set of this name", other.namespace)));
    let counts: Value = COUNTS.into_iter().map(|(name, key)| (name, health::runners(set, key))).collect();
    let spec = &set["spec"];
    let mut facts =
        vec![("namespace", json!(set.id.namespace)), ("scaleSetId", json!(registration::id(set))), ("runners", counts)];
    facts.extend(
        ["githubConfigUrl", "runnerGroup", "minRunners", "maxRunners"]
            .map(|key| (key, shown::field(&[key], &spec[key]))),
    );
    Status {
        version: set.label(VERSION_LABEL).unwrap_or_default().to_owned(),
        healthy: waiting.as_ref().map(Option::is_none),
        health: waiting.map_or("unknown", |waiting| if waiting.is_some() { "not ready" } else { "ready" }).to_owned(),
        details: lines,
        facts: facts.into_iter().collect(),
    }
}
