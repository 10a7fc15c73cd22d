//! Which keys name a credential.

use serde_json::{Map, Value};

/// Found anywhere in a key, whatever its case and separators.
const ANYWHERE: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "requirepass",
    "secret",
    "token",
    "credential",
    "connectionstring",
    "authorization",
    "bearer",
    "dockerconfig",
    "htpasswd",
];
/// These are credentials only as a word of their own: `dbPass` is one, and `bypass` is not.
const AS_A_WORD: &[&str] = &["pass", "pwd", "pw", "auth", "pat", "dsn", "jwt", "psk", "creds", "cookie"];
/// What turns `key` into a credential. Most other keys are those of a map, a label or a log record.
const SORTS_OF_KEY: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "application",
    "auth",
    "client",
    "deploy",
    "encryption",
    "gpg",
    "hmac",
    "ingest",
    "ingestion",
    "insert",
    "instrumentation",
    "integration",
    "licence",
    "license",
    "master",
    "pgp",
    "private",
    "root",
    "routing",
    "rsa",
    "sas",
    "service",
    "session",
    "shared",
    "signing",
    "ssh",
    "ssl",
    "storage",
    "subscription",
    "tls",
    "unseal",
    "write",
];
/// A key that ends in one of these says where a credential is kept or how it is used, not what it is.
const ABOUT_A_SECRET: &[&str] = &[
    "algorithm",
    "arn",
    "audience",
    "backend",
    "class",
    "count",
    "days",
    "dir",
    "directory",
    "domain",
    "driver",
    "duration",
    "enabled",
    "endpoint",
    "expiration",
    "expiry",
    "file",
    "filename",
    "format",
    "host",
    "interval",
    "issuer",
    "length",
    "lifetime",
    "limit",
    "manager",
    "method",
    "minutes",
    "mode",
    "path",
    "period",
    "plugin",
    "policy",
    "port",
    "provider",
    "region",
    "role",
    "rotation",
    "scheme",
    "scope",
    "scopes",
    "seconds",
    "selector",
    "size",
    "source",
    "store",
    "through",
    "timeout",
    "ttl",
    "type",
    "uri",
    "url",
    "version",
];
/// So does one that ends in one of these, and even among credentials it holds none.
const NAMES: &[&str] = &["name", "names", "namespace", "ref", "refs", "user", "username"];
/// Keys that say nothing themselves, so that `password: {value: …}` is a password still.
const NEUTRAL: &[&str] = &["value", "values", "data", "default", "plain", "plaintext", "raw", "string", "text"];
/// A map whose key ends in one of these holds credentials under any key.
const GROUPS: [&str; 2] = ["secrets", "credentials"];

/// What the keys on the way to a value say of it.
#[derive(Clone, Copy)]
pub struct Clue {
    pub(super) is_secret: bool,
    group: Group,
}

#[derive(Clone, Copy, PartialEq)]
enum Group {
    Outside,
    Inside,
    Ignored,
}

impl Clue {
    /// For the root of a document.
    pub const NONE: Self = Self { is_secret: false, group: Group::Outside };
    pub(super) const IGNORING_GROUPS: Self = Self { is_secret: false, group: Group::Ignored };

    /// The clue for one field of a map that has this clue.
    pub fn under(self, key: &str) -> Self {
        let is_named = looks_secret(key);
        let is_in_group = self.group == Group::Inside && !is_name(&words(key));
        let opens_group = is_named && self.group == Group::Outside && ends_in(&words(key), &GROUPS);
        Self {
            is_secret: is_named || is_in_group || (self.is_secret && NEUTRAL.contains(&key)),
            group: if opens_group { Group::Inside } else { self.group },
        }
    }

    /// The map may be a pair such as `{name: DB_PASSWORD, value: …}`.
    pub fn beside(self, fields: &Map<String, Value>) -> Self {
        self.or_secret(["name", "key"].iter().filter_map(|key| fields.get(*key)?.as_str()).any(looks_secret))
    }

    pub(super) fn or_secret(self, is_secret: bool) -> Self {
        Self { is_secret: self.is_secret || is_secret, ..self }
    }
}

/// Whether a key, or the `name` of a name/value pair, suggests that its value is a credential.
pub fn looks_secret(key: &str) -> bool {
    let words = words(key);
    let letters = words.concat();
    let is_key_of = |sort: &&str| letters.match_indices("key").any(|(at, _)| letters[..at].ends_with(*sort));
    let is_named = ANYWHERE.iter().any(|part| letters.contains(part))
        || SORTS_OF_KEY.iter().any(is_key_of)
        || words.iter().any(|word| AS_A_WORD.contains(&word.as_str()));
    is_named && !is_reference(&words)
}

/// Whether a key with these words is about a credential that is kept elsewhere.
fn is_reference(words: &[String]) -> bool {
    ends_in(words, ABOUT_A_SECRET) || is_name(words)
}

/// Whether a key with these words holds the name of something.
fn is_name(words: &[String]) -> bool {
    let letters = words.concat();
    ends_in(words, NAMES)
        || letters.starts_with("existing")
        || ["pullsecret", "pullsecrets", "githubconfigsecret", "secretname"].iter().any(|end| letters.ends_with(end))
}

fn ends_in(words: &[String], endings: &[&str]) -> bool {
    words.last().is_some_and(|last| endings.contains(&last.as_str()))
}

/// In lower case, split at separators, digits and the humps of camel case.
fn words(key: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for c in key.chars() {
        if c.is_ascii_alphabetic() {
            let starts_word =
                !previous.is_ascii_alphabetic() || (c.is_ascii_uppercase() && previous.is_ascii_lowercase());
            match words.last_mut().filter(|_| !starts_word) {
                Some(word) => word.push(c.to_ascii_lowercase()),
                None => words.push(c.to_ascii_lowercase().to_string()),
            }
        }
        previous = c;
    }
    words
}
