//! A manifest as text.
//!
//! `serde_yaml` has no way to ask for quotes, or for a value on one line. It would put a text's later
//! lines at the start of a line, where a CI runner obeys `::`, and leave `no` bare, which YAML 1.1 reads
//! as false. So such values pass through it as placeholders, and are put back as they should be written.

use anyhow::Result;
use serde_yaml::Value;

use crate::text::{inert, json};

pub fn yaml(document: &Value) -> Result<String> {
    let mut aside = Aside { placeholder: format!("q{}", uuid::Uuid::new_v4().simple()), written: Vec::new() };
    let plain = serde_yaml::to_string(&aside.replace(document, 0))?;
    let pieces = plain.split(&aside.placeholder).step_by(2).zip(aside.written.iter().map(String::as_str).chain([""]));
    Ok(pieces.flat_map(|(piece, written)| [piece, written]).collect())
}

/// The depths of the document's own keys, and of an entry's.
const TOP_LEVEL: usize = 0;
const IN_ENTRY: usize = 2;

struct Aside {
    placeholder: String,
    written: Vec<String>,
}

impl Aside {
    fn set(&mut self, written: String) -> Value {
        self.written.push(written);
        // Numbered, since the keys of a mapping must differ.
        format!("{0}{1}{0}", self.placeholder, self.written.len()).into()
    }

    fn replace(&mut self, value: &Value, depth: usize) -> Value {
        match value {
            Value::Sequence(items) => items.iter().map(|item| self.replace(item, depth + 1)).collect(),
            Value::Mapping(fields) => {
                let replaced =
                    fields.iter().map(|(key, field)| (self.replace(key, depth), self.field(key, field, depth)));
                Value::Mapping(replaced.collect())
            }
            Value::String(text) if needs_quotes(text) => self.set(quoted(text)),
            other => other.clone(),
        }
    }

    /// Each cluster takes one line, and so do the clusters that an entry names or leaves out.
    fn field(&mut self, key: &Value, value: &Value, depth: usize) -> Value {
        match (key.as_str(), value, depth) {
            (Some("clusters"), Value::Sequence(all), TOP_LEVEL) => {
                all.iter().map(|one| self.set(on_one_line(one))).collect()
            }
            (Some("clusters" | "except" | "selector"), _, IN_ENTRY) => self.set(on_one_line(value)),
            _ => self.replace(value, depth + 1),
        }
    }
}

fn on_one_line(value: &Value) -> String {
    let is_word =
        |text: &str| !needs_quotes(text) && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    match value {
        Value::Sequence(items) => format!("[{}]", items.iter().map(on_one_line).collect::<Vec<_>>().join(", ")),
        Value::Mapping(fields) => {
            let pair = |(key, field)| format!("{}: {}", on_one_line(key), on_one_line(field));
            format!("{{{}}}", fields.iter().map(pair).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) if is_word(text) => text.clone(),
        scalar => quoted(scalar),
    }
}

/// JSON is YAML too.
fn quoted(scalar: &impl serde::Serialize) -> String {
    json(scalar).trim_end().to_owned()
}

fn needs_quotes(text: &str) -> bool {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    !text.starts_with(char::is_alphabetic) || inert(text) != text || KEYWORDS.contains(&text.to_lowercase().as_str())
}
