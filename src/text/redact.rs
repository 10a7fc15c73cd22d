//! Keeps secrets, and values that look like them, out of everything that trueup prints or saves.
//!
//! It hides a value for its own key, or the part of a text that has a credential's form. It never
//! hides a map for its name, since a reviewer cannot approve what is hidden.

mod forms;
mod keys;
mod known;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::{Map, Value};

pub use keys::{holds_secret, looks_secret};
pub use known::remember;

pub const HIDDEN: &str = "(sensitive)";

/// A message without the secrets that the run knows, nor those whose form gives them away even in prose.
pub fn scrub(text: &str) -> Cow<'_, str> {
    match known::hide(text) {
        Cow::Borrowed(text) => hide(text, &forms::in_prose(text)),
        Cow::Owned(text) => Cow::Owned(hide(&text, &forms::in_prose(&text)).into_owned()),
    }
}

/// `parts` must be sorted and apart.
fn hide<'a>(text: &'a str, parts: &[Range<usize>]) -> Cow<'a, str> {
    let mut shown = Cow::Borrowed(text);
    for part in parts.iter().rev() {
        shown.to_mut().replace_range(part.clone(), HIDDEN);
    }
    shown
}

/// The value as it may be shown. `is_secret` says that its own key looks like a credential's.
pub fn value(original: &Value, is_secret: bool) -> Value {
    let mut shown = original.clone();
    visit(&mut shown, is_secret, &mut |leaf, text, parts| *leaf = hide(text, parts).into());
    shown
}

/// The value as it may be shown, given the keys that lead to it.
pub fn at_path(path: &[&str], original: &Value) -> Value {
    value(original, path.iter().fold(false, |parent_is_secret, key| holds_secret(key, parent_is_secret)))
}

/// Whether the map is a pair such as `{name: DB_PASSWORD, value: …}`.
pub fn names_a_secret(fields: &Map<String, Value>) -> bool {
    ["name", "key"].iter().filter_map(|key| fields.get(*key)?.as_str()).any(looks_secret)
}

/// Shows only whether there is a value.
pub fn whole(original: &Value) -> Value {
    if original.is_null() { Value::Null } else { HIDDEN.into() }
}

/// Whether any of this named text would be hidden.
pub fn hides(key: &str, text: &str) -> bool {
    value(&text.into(), looks_secret(key)) != text
}

/// Each text that would be hidden in the document.
pub fn secrets(document: &Value) -> Vec<String> {
    let mut found = Vec::new();
    // A whole document has no key of its own that could mark it as a secret.
    let is_secret = false;
    visit(&mut document.clone(), is_secret, &mut |_, text, parts| {
        found.extend(parts.iter().map(|part| text[part.clone()].to_owned()));
    });
    found
}

/// A message from an API without the secrets of `document`, which it may echo.
pub fn scrub_values(message: &str, document: &Value) -> String {
    const SHORTEST: usize = 4;
    let mut secrets = secrets(document);
    secrets.retain(|secret| secret.len() >= SHORTEST);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let mut message = message.to_owned();
    for secret in secrets {
        let quoted = Value::from(secret.as_str()).to_string();
        message = message.replace(&secret, HIDDEN).replace(&quoted[1..quoted.len() - 1], HIDDEN);
    }
    scrub(&message).into_owned()
}

/// Calls `each` on every string and number that holds a secret, with its text and the secret parts.
fn visit(value: &mut Value, is_secret: bool, each: &mut impl FnMut(&mut Value, &str, &[Range<usize>])) {
    match value {
        Value::Null | Value::Bool(_) => {}
        Value::Array(items) => visit_list(items, is_secret, each),
        Value::Object(fields) => {
            let is_secret = is_secret || names_a_secret(fields);
            for (key, field) in fields {
                visit(field, holds_secret(key, is_secret), each);
            }
        }
        leaf => {
            let text = leaf.as_str().map_or_else(|| leaf.to_string(), str::to_owned);
            let all = 0..text.len();
            let goes_whole = is_secret && !text.is_empty() && !forms::is_switch(&text);
            let parts = if goes_whole { vec![all] } else { forms::in_value(&text) };
            if !parts.is_empty() {
                each(leaf, &text, &parts);
            }
        }
    }
}

/// A list may be a command's arguments, in which a flag makes the next one a secret.
fn visit_list(items: &mut [Value], is_secret: bool, each: &mut impl FnMut(&mut Value, &str, &[Range<usize>])) {
    let words: Vec<_> = items.iter().map(|item| item.as_str().unwrap_or_default().to_owned()).collect();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    for (index, item) in items.iter_mut().enumerate() {
        let word = words[index];
        match forms::secret_argument(&words[..index], word).filter(|_| item.is_string() && !is_secret) {
            Some(start) => each(item, word, std::slice::from_ref(&(start..word.len()))),
            None => {
                let follows_flag = item.is_number() && forms::secret_argument(&words[..index], "0").is_some();
                visit(item, is_secret || follows_flag, each);
            }
        }
    }
}
