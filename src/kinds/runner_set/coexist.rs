//! Fits the wanted objects to what others have written on the live ones, which an apply leaves in place.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::parts::Part;
use super::registration::Registration;
use super::{credentials, pod};
use crate::api::kube::Object;
use crate::api::kube::object::{items, text};
use crate::kinds::kubernetes::{FieldChange, Fields};

const AS_IT_IS: &str = "declare it as it is and apply, then change it";
const URL: &str = "githubConfigUrl";
const GROUP: &str = "runnerGroup";
const LABELS: &str = "runnerScaleSetLabels";
/// The controller sends these to GitHub only for a new set, or strands the listener when they change.
const FIXED: [&str; 3] = [URL, GROUP, LABELS];

/// Whether it takes a new set to make the change.
pub fn alters_fixed(change: &FieldChange) -> bool {
    match change.path.as_slice() {
        [section] if section == "spec" => FIXED.into_iter().any(|key| change.before[key] != change.after[key]),
        [section, key, ..] if section == "spec" => FIXED.contains(&key.as_str()),
        _ => false,
    }
}

/// Another spelling of the same URL, group or labels is no reason to replace a set.
pub fn keep_spellings(wanted: &mut Object, live: &Object) {
    let (ours, theirs) = (Registration::of(wanted), Registration::of(live));
    if ours.url == theirs.url {
        copy_field(wanted, live, URL);
    }
    if ours.group == theirs.group {
        copy_field(wanted, live, GROUP);
    }
    if labels(wanted) == labels(live) {
        copy_field(wanted, live, LABELS);
    }
}

fn labels(set: &Object) -> BTreeSet<String> {
    items(&set["spec"][LABELS]).iter().map(|label| text(label).to_lowercase()).collect()
}

/// Gives the wanted spec the live one's value for `key`, or none where that has none.
fn copy_field(wanted: &mut Object, live: &Object, key: &str) {
    let Some(spec) = wanted.json["spec"].as_object_mut() else { return };
    match live["spec"].get(key) {
        Some(value) => spec.insert(key.to_owned(), value.clone()),
        None => spec.remove(key),
    };
}

/// A volume or variable has one source, and an apply would leave another writer's beside ours.
fn check_sources(ours: &Value, theirs: &Value, owners: &Fields) -> Result<()> {
    let check = |ours: &Value, theirs: &Value, owners: Fields| {
        for item in items(ours) {
            let name = text(&item["name"]);
            let owners = owners.item(&json!({"name": name}));
            let mut keys = pod::named(theirs, name).and_then(Value::as_object).into_iter().flat_map(|live| live.keys());
            if let Some(key) = keys.find(|key| item.get(key).is_none() && !owners.field(key).is_ours()) {
                bail!(
                    "`{name}` in its pod has a `{key}` that something else wrote, which would stay beside the declared value; {AS_IT_IS}"
                );
            }
        }
        Ok(())
    };
    check(&ours["volumes"], &theirs["volumes"], owners.field("volumes"))?;
    for container in items(&ours["containers"]) {
        let name = &container["name"];
        let variables = pod::named(&theirs["containers"], text(name)).map_or(&Value::Null, |live| &live["env"]);
        check(&container["env"], variables, owners.field("containers").item(&json!({"name": name})).field("env"))?;
    }
    Ok(())
}

/// Refuses a set that would not work, or could not be removed or made again, with what stays on it.
pub fn check_set(wanted: &Object, live: &Object, manager: &str) -> Result<()> {
    let owners = Fields::of(live, manager).field("spec");
    // The controller deletes sets when it is upgraded, and this one would come back in another group.
    for key in FIXED.into_iter().filter(|key| wanted["spec"][key].is_null() && !owners.field(key).is_ours()) {
        if let Some(value) = live["spec"].get(key).filter(|value| **value != "" && **value != json!([])) {
            bail!(
                "it has `{key}: {value}`, which decides what jobs it gets and which the entry leaves out; declare that"
            );
        }
    }
    for key in Part::ALL.into_iter().filter_map(Part::cleanup_annotation) {
        if let Some((theirs, ours)) = live.annotation(&key).zip(wanted.annotation(&key)).filter(|(a, b)| a != b) {
            bail!(
                "it has the object {theirs} where trueup would write {ours}, so it cannot be taken over in place; uninstall the release first"
            );
        }
    }
    let (ours, theirs) = (&wanted["spec"]["template"]["spec"], &live["spec"]["template"]["spec"]);
    let owners = owners.field("template").field("spec");
    // An old CRD has lists replaced whole: nothing stays beside ours, and so nothing can be left to others.
    if owners.field("containers").is_atomic() {
        let has_image = pod::named(&ours["containers"], pod::RUNNER).is_some_and(|runner| !runner["image"].is_null());
        ensure!(
            has_image,
            "this cluster's CRD replaces a pod's containers as a whole; declare `template.spec.containers`"
        );
        return Ok(());
    }
    for (list, other) in [("containers", "initContainers"), ("initContainers", "containers")] {
        for name in items(&ours[list]).iter().map(|container| text(&container["name"])) {
            if pod::named(&theirs[other], name).is_some() && !owners.field(other).item(&json!({"name": name})).is_ours()
            {
                bail!("its pod has `{name}` under `{other}`, which would stay beside the declared one; {AS_IT_IS}");
            }
        }
    }
    check_sources(ours, theirs, &owners)
}

/// The controller refuses a Secret that has both a token and an App's values.
pub fn check_github_secret(wanted: &Object, live: &Object, manager: &str) -> Result<()> {
    let owners = Fields::of(live, manager).field("data");
    let staying = |key: &str| if owners.field(key).is_ours() { None } else { live.secret(key) };
    match credentials::stored_fault(|key| wanted.secret(key).or(staying(key))) {
        Some(why) => bail!("with the keys that something else wrote, {} {why}; {AS_IT_IS}", live.id),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fixed_field_counts_whether_it_changes_alone_or_with_the_whole_spec() {
        let cases: [(&[&str], Value, bool); 5] = [
            (&["spec", GROUP], json!("other"), true),
            (&["spec", "maxRunners"], json!(3), false),
            (&["spec"], json!({GROUP: "other"}), true),
            (&["spec"], json!({"maxRunners": 3}), false),
            (&["metadata", GROUP], json!("other"), false),
        ];
        for (path, after, expected) in cases {
            let path = path.iter().map(|step| (*step).to_owned()).collect();
            let change = FieldChange { path, before: Value::Null, after };
            assert_eq!(alters_fixed(&change), expected, "{:?}", change.path);
        }
    }
}
