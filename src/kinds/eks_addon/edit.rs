//! An add-on's change as a rollout records it, and the entry that undoes one.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::configuration;
use super::fields::{ASSOCIATIONS, ROLE};
use super::live::Live;
use super::spec::Addon;
use super::version;
use super::wanted::{ASSOCIATIONS_KEY, Facts, ROLE_KEY, Wanted};
use crate::manifest::{Node, Problems, typed};
use crate::model::tags::{self, TAG_FIELD};
use crate::model::{Difference, Edit, Overwritten, Token, Values};

pub const VERSION: &str = "version";
/// Among the values that undo a change: the fields whose old values must stay hidden.
const HIDDEN: &str = "hidden";

/// `of_roles` are the differences in its IAM roles, whose old state no entry could bring back.
pub fn edit(facts: Facts, wanted: &Wanted, of_roles: Vec<Difference>) -> Edit {
    let (associations, seen): (Vec<_>, Vec<_>) =
        wanted.diff().into_iter().partition(|one| one.path == ASSOCIATIONS_KEY);
    let changes_own_roles = facts.details.roles.is_some() && (wanted.role.changes() || wanted.associations.changes());
    let can_undo = of_roles.is_empty() && !changes_own_roles && facts.details.leaves_namespace.is_none();
    let mut edit = Edit::new(seen, None).with_unseen(associations.into_iter().chain(of_roles));
    let Some(live) = facts.live else { return edit };

    let mut names = vec![(VERSION, VERSION), (ROLE_KEY, ROLE), (ASSOCIATIONS_KEY, ASSOCIATIONS)];
    names.extend(wanted.changed_leaves());
    let (mut undo, mut hidden) = (Values::new(), Vec::new());
    for (path, name) in names {
        let Some(field) = edit.fields.iter_mut().find(|field| field.shown.path == path) else { continue };
        let value = field.before().clone();
        hidden.extend(field.hides_old_value().then_some(name));
        // The next read would take it off the record, so the plan must not promise that it is there.
        if !field.hides_old_value() && live.hidden.hides(name, &value) {
            field.hide_old_value();
        }
        if field.after().is_null() && !facts.before.fields.contains(name) {
            edit.cleared.push(name.to_owned());
        }
        let was_owned = facts.before.fields.contains(name) || facts.before.kept.contains(name);
        if !was_owned && !value.is_null() && wanted.marker.holds(name) {
            edit.overwritten.push(Overwritten { path: path.to_owned(), field: name.to_owned(), value: value.clone() });
        }
        undo.insert(name.to_owned(), value);
    }
    undo.extend((!hidden.is_empty()).then(|| (HIDDEN.to_owned(), json!(hidden))));

    let of_tags = wanted.tags.change();
    undo.extend(of_tags.undo.into_iter().flatten());
    edit.overwritten.extend(of_tags.overwritten);
    edit.cleared.extend(of_tags.cleared);
    let is_downgrade = version::compare(&live.version, wanted.version).is_gt();
    edit.fields.iter_mut().for_each(|field| field.is_backward = is_downgrade && field.shown.path == VERSION);
    Edit {
        undo: Some(undo)
            .filter(|undo| can_undo && undo.keys().all(|field| key_path(field).is_some() || field == HIDDEN)),
        ..edit
    }
}

/// Where a field stands in an entry.
fn key_path(field: &str) -> Option<Vec<String>> {
    match field {
        VERSION => Some(vec![VERSION.to_owned()]),
        ROLE => Some(vec![ROLE_KEY.to_owned()]),
        ASSOCIATIONS => Some(vec![ASSOCIATIONS_KEY.to_owned()]),
        _ => match field.strip_prefix(TAG_FIELD) {
            Some(key) => Some(vec!["tags".to_owned(), key.to_owned()]),
            None => configuration::key_path(field),
        },
    }
}

pub fn with_values(spec: &Addon, values: &Values) -> Result<Addon> {
    let mut node = spec.written.clone().context("its entry is not known")?;
    for (field, value) in values.iter().filter(|(field, _)| *field != HIDDEN) {
        let path =
            key_path(field).with_context(|| format!("its marker records `{field}`, which is no field of an add-on"))?;
        node = node.with_value_at(&path, Node::from_json(value, &node.at));
    }
    let mut problems = Problems::default();
    let mut spec: Addon = typed(&node, &mut problems).context("its old values make no entry")?;
    spec.check(&node, &mut problems);
    ensure!(problems.is_empty(), "its old values do not go with the rest of its entry: {problems}");
    let hidden = values.get(HIDDEN).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    if let Some(declared) = &mut spec.configuration_values {
        declared.from_environment.extend(hidden.map(str::to_owned));
    }
    Ok(spec)
}

/// `None` where its configuration cannot be read.
pub fn runs(live: &Live) -> Option<Vec<Token>> {
    let mut tokens = vec![Token::new(VERSION, &json!(live.version)), Token::new(ROLE_KEY, &json!(live.role))];
    tokens.extend(tags::tokens(&live.tags));
    Token::add_all(configuration::KEY, &configuration::parse_live(&live.configuration, None).ok()?, &mut tokens);
    Some(tokens)
}
