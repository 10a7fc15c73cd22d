//! The record's sections of the marker. This is a stored format: docs/stored-formats.md specifies it.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{Hold, Record, Seen, Stamp, Way};
use crate::model::Token;

const WAYS: [(Way, &str); 3] = [(Way::Creation, "creation"), (Way::Revert, "revert"), (Way::Rollback, "rollback")];

impl Record {
    /// Those that have something to say, each with its name.
    pub(in crate::model) fn sections(&self) -> impl Iterator<Item = (&'static str, String)> {
        let stamp = |Stamp { time, run, commit }: &Stamp| match commit {
            Some(commit) => format!("{time}/{run}/{commit}"),
            None => format!("{time}/{run}"),
        };
        let seen = match self.seen {
            Seen::Unwatched => None,
            Seen::Awaited(time) => Some(format!("awaited/{time}")),
            Seen::HealthySince(time) => Some(format!("healthy/{time}")),
            Seen::UnhealthyAt(time) => Some(format!("failing/{time}")),
        };
        let sections = [
            ("changed", self.stamp.as_ref().map(stamp)),
            ("way", WAYS.iter().find(|(way, _)| *way == self.way).map(|(_, word)| (*word).to_owned())),
            ("entry", self.entry.clone()),
            ("old", Some(join(&self.old))),
            ("new", Some(join(&self.new))),
            ("earlier", Some(join(&self.earlier))),
            ("retry", self.is_retry.then(|| "true".to_owned())),
            ("replaced", self.replaced.as_ref().map(encode)),
            ("originals", (!self.originals.is_empty()).then(|| encode(&self.originals))),
            ("cleared", (!self.cleared.is_empty()).then(|| encode(&self.cleared))),
            ("seen", seen),
            ("failed", Some(join(&self.failed))),
            ("held", self.hold.as_ref().map(|hold| format!("{}/{}", hold.since, join(&hold.change)))),
        ];
        sections.into_iter().filter_map(|(name, text)| Some((name, text.filter(|text| !text.is_empty())?)))
    }

    /// `None` for a section that is not the record's, or is damaged.
    pub(in crate::model) fn read_section(&mut self, name: &str, text: &str) -> Option<()> {
        let (head, rest) = text.split_once('/').unwrap_or((text, ""));
        match (name, head) {
            ("changed", time) => {
                let (run, commit) = rest.split_once('/').map_or((rest, None), |(run, commit)| (run, Some(commit)));
                self.stamp = Some(Stamp { time: time.parse().ok()?, run: run.into(), commit: commit.map(Into::into) });
            }
            ("way", _) => self.way = WAYS.iter().find(|(_, word)| *word == text)?.0,
            ("entry", _) => self.entry = Some(text.to_owned()),
            ("old", _) => self.old = split(text),
            ("new", _) => self.new = split(text),
            ("earlier", _) => self.earlier = split(text),
            ("retry", _) => self.is_retry = text.parse().ok()?,
            ("replaced", _) => self.replaced = Some(decode(text)?),
            ("originals", _) => self.originals = decode(text)?,
            ("cleared", _) => self.cleared = decode(text)?,
            ("seen", "awaited") => self.seen = Seen::Awaited(rest.parse().ok()?),
            ("seen", "healthy") => self.seen = Seen::HealthySince(rest.parse().ok()?),
            ("seen", "failing") => self.seen = Seen::UnhealthyAt(rest.parse().ok()?),
            ("failed", _) => self.failed = split(text),
            ("held", since) => self.hold = Some(Hold { since: since.parse().ok()?, change: split(rest) }),
            _ => return None,
        }
        Some(())
    }

    /// Version 2 recorded only an add-on's versions, in sections that came in this order.
    pub(in crate::model) fn read_version_2(&mut self, name: &str, versions: impl IntoIterator<Item = String>) {
        for version in versions {
            let token = Token::new("version", &json!(version));
            match name {
                "from" => (self.old, self.replaced) = (vec![token], Some([("version".into(), json!(version))].into())),
                "to" => self.new = vec![token],
                _ => {
                    if token.is_in(&self.old) {
                        self.way = Way::Revert;
                    }
                    self.failed.push(token);
                }
            }
        }
    }
}

fn join(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.0.as_str()).collect::<Vec<_>>().join("+")
}

fn split(text: &str) -> Vec<Token> {
    text.split('+').filter(|token| !token.is_empty()).map(|token| Token(token.to_owned())).collect()
}

fn encode(values: &impl Serialize) -> String {
    URL_SAFE_NO_PAD.encode(json!(values).to_string())
}

fn decode<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text).ok()?).ok()
}
