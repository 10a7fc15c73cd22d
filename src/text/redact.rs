//! Keeps secrets, and values that look like them, out of everything that trueup prints or saves.
//!
//! In a free-form document it hides a value for its key, or the part of a text that has a credential's
//! form. It never hides a map as a whole, since a reviewer cannot approve what is hidden.

mod forms;
mod keys;
mod known;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

pub use keys::Clue;
use keys::looks_secret;
pub use known::remember;

pub const HIDDEN: &str = "(sensitive)";

/// A message without the secrets that the run knows, nor those whose form gives them away even in prose.
pub fn scrub(text: &str) -> Cow<'_, str> {
    match known::hide(text) {
        Cow::Borrowed(text) => unmistakable(text),
        Cow::Owned(text) => Cow::Owned(unmistakable(&text).into_owned()),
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

/// A part of a free-form document as it may be shown.
pub fn value(original: &Value, clue: Clue) -> Value {
    let mut shown = original.clone();
    for_each_text(&mut shown, &mut |text| *text = known::hide(text).into_owned());
    visit(&mut shown, clue, &mut |leaf, text, parts| *leaf = hide(text, parts).into());
    shown
}

/// As [`value`], given the keys that lead to it.
pub fn at_path(path: &[&str], original: &Value) -> Value {
    value(original, path.iter().fold(Clue::NONE, |clue, key| clue.under(key)))
}

/// A typed field's text without the credentials that nothing else looks like, such as the password in a URL.
pub fn unmistakable(text: &str) -> Cow<'_, str> {
    hide(text, &forms::in_prose(text))
}

fn for_each_text(value: &mut Value, each: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => each(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_text(item, each)),
        Value::Object(fields) => fields.values_mut().for_each(|field| for_each_text(field, each)),
        _ => {}
    }
}

/// Shows only whether there is a value.
pub fn whole(original: &Value) -> Value {
    if original.is_null() { Value::Null } else { HIDDEN.into() }
}

/// Whether any of this named text would be hidden.
pub fn hides(key: &str, text: &str) -> bool {
    at_path(&[key], &text.into()) != text
}

/// Each text in the document that looks like a credential.
pub fn secrets(document: &Value) -> Vec<String> {
    secrets_given(document, Clue::NONE)
}

/// As [`secrets`], going only by a value's own key and form. Version 2 of a saved plan hashed these.
pub fn secrets_outside_groups(document: &Value) -> Vec<String> {
    secrets_given(document, Clue::IGNORING_GROUPS)
}

fn secrets_given(document: &Value, clue: Clue) -> Vec<String> {
    let mut found = Vec::new();
    visit(&mut document.clone(), clue, &mut |_, text, parts| {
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
fn visit(value: &mut Value, clue: Clue, each: &mut impl FnMut(&mut Value, &str, &[Range<usize>])) {
    match value {
        Value::Null | Value::Bool(_) => {}
        Value::Array(items) => visit_list(items, clue, each),
        Value::Object(fields) => {
            let clue = clue.beside(fields);
            for (key, field) in fields {
                visit(field, clue.under(key), each);
            }
        }
        leaf => {
            let text = leaf.as_str().map_or_else(|| leaf.to_string(), str::to_owned);
            let all = 0..text.len();
            let goes_whole = clue.is_secret && !text.is_empty() && !forms::is_switch(&text);
            let parts = if goes_whole { vec![all] } else { forms::in_value(&text) };
            if !parts.is_empty() {
                each(leaf, &text, &parts);
            }
        }
    }
}

/// A list may be a command's arguments, in which a flag makes the next one a secret.
fn visit_list(items: &mut [Value], clue: Clue, each: &mut impl FnMut(&mut Value, &str, &[Range<usize>])) {
    let words: Vec<_> = items.iter().map(|item| item.as_str().unwrap_or_default().to_owned()).collect();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    for (index, item) in items.iter_mut().enumerate() {
        let word = words[index];
        match forms::secret_argument(&words[..index], word).filter(|_| item.is_string() && !clue.is_secret) {
            Some(start) => each(item, word, std::slice::from_ref(&(start..word.len()))),
            None => {
                let follows_flag = item.is_number() && forms::secret_argument(&words[..index], "0").is_some();
                visit(item, clue.or_secret(follows_flag), each);
            }
        }
    }
}
