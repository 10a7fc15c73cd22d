//! What ties an approval to all that a diff does not show. These are quick hashes, for use in
//! memory; a saved plan seals those that cover a secret with a slow one.

use serde_json::{Value, json};

use crate::text::{digest, redact};

/// Of a merged entry.
pub struct Fingerprint {
    whole: String,
    /// Of its values that look like credentials, if it has any.
    secrets: Option<String>,
    secrets_in_version_2: Option<String>,
    reads_environment: bool,
}

impl Fingerprint {
    pub fn of(entry: &Value) -> Self {
        let digest_of = |secrets: Vec<String>| (!secrets.is_empty()).then(|| digest(&json!(secrets).to_string()));
        Self {
            whole: digest(&entry.to_string()),
            secrets: digest_of(redact::secrets(entry)),
            secrets_in_version_2: digest_of(redact::secrets_outside_groups(entry)),
            reads_environment: reads_environment(entry),
        }
    }

    /// For a marker, so `None` where it could confirm a guess at a secret. Another release may have other defaults.
    pub fn short(&self) -> Option<String> {
        const DIGITS: usize = 6;
        self.secrets.is_none().then(|| digest(&[&self.whole, env!("CARGO_PKG_VERSION")].concat())[..DIGITS].to_owned())
    }
}

/// Whether the entry has a `fromEnv` key at any depth.
fn reads_environment(entry: &Value) -> bool {
    match entry {
        Value::Object(fields) => fields.contains_key("fromEnv") || fields.values().any(reads_environment),
        Value::Array(items) => items.iter().any(reads_environment),
        _ => false,
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Digest {
    /// Of the merged entry, the cluster and the target. Version 1 of a saved plan holds it as it is.
    pub whole: String,
    /// Of the entry's hidden values, which must be slow to guess. Clusters with equal secrets share it.
    pub secrets: Option<String>,
    /// The same for version 2 of a saved plan, which hid fewer values.
    pub secrets_in_version_2: Option<String>,
}

impl Digest {
    /// A kind that takes values from the environment may have put them into `target`.
    pub fn new(entry: Option<&Fingerprint>, cluster: &str, target: Option<&str>) -> Self {
        // Saved plans hold these digests, in which a missing entry or target is hashed as empty text.
        let target = target.unwrap_or_default();
        let whole = digest(&[entry.map_or("", |entry| &entry.whole), cluster, target].join("\n"));
        let Some(entry) = entry else { return Self { whole, ..Self::default() } };
        let with_environment = |secrets: &Option<String>| {
            if entry.reads_environment { Some(digest(&json!([secrets, target]).to_string())) } else { secrets.clone() }
        };
        Self {
            whole,
            secrets: with_environment(&entry.secrets),
            secrets_in_version_2: with_environment(&entry.secrets_in_version_2),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_from_env_key_reads_the_environment() {
        for (entry, expected) in [
            (json!([{"env": [{"value": {"fromEnv": "A"}}]}]), true),
            (json!([{"note": "fromEnv"}]), false),
            (json!([{"values": r#"{"fromEnv": "A"}"#}]), false),
        ] {
            assert_eq!(reads_environment(&entry), expected, "{entry}");
        }
    }
}
