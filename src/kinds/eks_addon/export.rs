//! Entries that declare the add-ons which a cluster has.

use serde_json::{Map, Value};

use super::configuration;
use super::{EksAddons, role, tags};
use crate::kind::Draft;
use crate::model::Warning;
use crate::model::export::Entry;
use crate::model::tags::Tags;
use crate::text::redact;

const GUARDDUTY_TAG: &str = "GuardDutyManaged";

pub fn entry(item: &Draft<EksAddons>, warnings: &mut Vec<Warning>) -> Option<Entry> {
    let live = item.live.as_deref().filter(|live| item.in_scope && !live.is_deleting())?;
    let mut warn = |message: String| warnings.push(Warning::new(&item.subject.address(), message));
    if let Some(owner) = live.claims.others.keys().next() {
        warn(format!("left out, since stack {owner} owns it"));
        return None;
    }
    if live.claims.ours.is_none() && live.tags.contains_key(GUARDDUTY_TAG) {
        warn("left out, since GuardDuty installed it and updates it".to_owned());
        return None;
    }
    let mut left_out = Vec::new();
    let document = configuration::parse_live(&live.configuration, None).unwrap_or_else(|_| {
        warn("its configuration is left out, since it cannot be read".to_owned());
        Value::Null
    });
    let shown = live.hidden.show_document(&document);
    let ambiguous = configuration::ambiguous(&live.configuration, None, None);
    if !ambiguous.is_empty() {
        warn(format!("these values are left out, since readers of YAML disagree on them: {}", ambiguous.join(", ")));
    }
    let document = declarable(&document, &shown, configuration::KEY, &ambiguous, &mut left_out).map(as_declared);
    let (tags, secret): (Tags, Tags) = live
        .tags
        .clone()
        .into_iter()
        .filter(|(key, value)| tags::fault(key, value).is_none())
        .partition(|(key, value)| !redact::hides(key, value));
    left_out.extend(secret.keys().map(|key| format!("tags.{key}")));
    if !left_out.is_empty() {
        warn(format!("left out, since they look like credentials: {}", left_out.join(", ")));
    }
    let own_role = item.details.as_ref().and_then(|details| role::exported(live, details.roles.as_ref()?));
    let has_own_role = own_role.is_some();
    let associations = if has_own_role { None } else { item.details.as_ref().map(|details| &details.associations) };
    let is_stranded = item.details.as_ref().is_some_and(|details| details.is_stranded);
    if is_stranded {
        warn(format!("its `version` is left out, since the cluster is no longer offered {}", live.version));
    }
    let version = (!is_stranded).then_some(&live.version);
    let marker = live.claims.our_readable();
    let entry = (Entry::default().with("name", &item.subject.name).with("version", version))
        .with("configurationValues", document)
        .with("role", own_role)
        .with("serviceAccountRoleArn", live.role.as_ref().filter(|arn| !(has_own_role && role::is_in_own_path(arn))))
        .with("podIdentityAssociations", associations)
        .with("tags", tags)
        .with("dependsOn", marker.map(|marker| &marker.needs))
        .with("onRemove", marker.map(|marker| marker.on_remove));
    Some(entry)
}

/// A document with a null is written as a string, since in the map form that null would clear.
fn as_declared(document: Value) -> Value {
    fn has_null_leaf(map: &Value) -> bool {
        map.as_object().into_iter().flat_map(Map::values).any(|value| value.is_null() || has_null_leaf(value))
    }
    if has_null_leaf(&document) { document.to_string().into() } else { document }
}

/// Drops each leaf that is `ambiguous`, and each that `shown` has changed, which it adds to `secrets`.
fn declarable(
    value: &Value,
    shown: &Value,
    path: &str,
    ambiguous: &[String],
    secrets: &mut Vec<String>,
) -> Option<Value> {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let keep = |(key, inner): (&String, &Value)| {
                Some((key.clone(), declarable(inner, &shown[key], &format!("{path}.{key}"), ambiguous, secrets)?))
            };
            Some(fields.iter().filter_map(keep).collect::<Map<_, _>>())
                .filter(|kept| !kept.is_empty())
                .map(Value::Object)
        }
        leaf if leaf == shown => (!ambiguous.iter().any(|one| one == path)).then(|| leaf.clone()),
        _ => {
            secrets.push(path.to_owned());
            None
        }
    }
}
