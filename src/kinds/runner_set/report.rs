//! A set in `status`.

use serde_json::json;

use super::find::SameName;
use super::objects::VERSION_LABEL;
use super::observe::Details;
use super::runners::{self, Counts};
use super::{health, pod, registration};
use crate::model::{Status, shown};

pub fn status(live: &SameName, details: Option<&Details>) -> Status {
    let site = details.and_then(Details::current);
    let Some(set) = site.map_or(live.main().set.as_ref(), |site| site.set()) else {
        return Status::absent();
    };
    let counts = runners::count(set, site.map_or(&[], |site| &site.runners));
    let Counts { current, running, pending, failed } = counts;
    let waiting = site.map(|site| health::waiting(site, set));
    let mut lines = vec![format!("{current} runners: {running} running, {pending} pending, {failed} failed")];
    let runner = pod::named(&set["spec"]["template"]["spec"]["containers"], pod::RUNNER);
    let image = runner.and_then(|runner| runner["image"].as_str());
    lines.extend(image.map(|image| format!("image {image}")));
    lines.extend(waiting.iter().flatten().map(|waiting| waiting.reason.clone()));
    let elsewhere = live.all().iter().filter(|other| other.set.is_some() && other.namespace != set.id.namespace);
    lines.extend(elsewhere.map(|other| format!("namespace {} has another set of this name", other.namespace)));
    let spec = &set["spec"];
    let mut facts = vec![
        ("namespace", json!(set.id.namespace)),
        ("scaleSetId", json!(registration::id(set))),
        ("runners", json!(counts)),
    ];
    facts.push(("image", json!(image)));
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
