//! A group's change as a rollout records it, and the entry that undoes one. Repairs and drift are no such change.

use anyhow::Result;
use serde_json::json;

use super::anchor::Group;
use super::settings::Settings;
use super::spec::Spec;
use crate::model::{Edit, Token, Values, shown};

/// It is observed, so no change sets it and none undoes it.
const OBSERVED: &str = "certificates";

fn fields(settings: &Settings) -> Values {
    let mut fields: Values = serde_json::from_value(json!(settings)).unwrap_or_default();
    fields.remove(OBSERVED);
    fields
}

/// `before` is `None` for a group that is new. What others had set on a ProxyGroup is on record there.
pub fn edit(before: Option<&Settings>, wanted: &Settings) -> Edit {
    let diff = Settings::diff(before.unwrap_or(&Settings::default()), wanted);
    let Some(before) = before else { return Edit::new(diff, None) };
    let (old, new) = (fields(before), fields(wanted));
    let changed = old.keys().chain(new.keys()).filter(|field| old.get(*field) != new.get(*field));
    let undo: Values = changed.map(|field| (field.clone(), old.get(field).cloned().unwrap_or_default())).collect();
    let undo_is_hidden = undo.iter().any(|(field, value)| shown::field(&[field], value) != *value);
    Edit { undo_is_hidden, ..Edit::new(diff, Some(undo)) }
}

pub fn runs(group: &Group) -> Option<Vec<Token>> {
    let set = Settings::diff(&Settings::default(), group.applied.as_ref()?);
    Some(Edit::new(set, None).new_tokens())
}

pub fn with_values(spec: &Spec, values: &Values) -> Result<Spec> {
    let mut spec = spec.clone();
    spec.overrides.extend(values.clone());
    overridden(&Settings::default(), &spec.overrides)?;
    Ok(spec)
}

pub fn overridden(settings: &Settings, overrides: &Values) -> Result<Settings> {
    let mut all = fields(settings);
    all.extend(overrides.clone());
    all.retain(|_, value| !value.is_null());
    Ok(serde_json::from_value(json!(all))?)
}
