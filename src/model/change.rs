//! One change of a plan, and the values that it changes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Address, Digest, Marker, shown};
use crate::text::redact;

// The paths under which a diff shows a change to the marker.
pub(super) const ON_REMOVE_PATH: &str = "onRemove";
const PLACEMENTS_PATH: &str = "placements";
const MARKER_PATH: &str = "marker";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Create,
    Adopt,
    Update,
    Replace,
    /// Nothing to write, but the resource is not healthy yet.
    Wait,
    Release,
    Delete,
}

impl Action {
    pub fn word(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Adopt => "adopt",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Wait => "wait",
            Self::Release => "release",
            Self::Delete => "delete",
        }
    }

    pub fn destroys(self) -> bool {
        matches!(self, Self::Delete | Self::Replace)
    }
}

/// One value that changes. Null stands for absent. Secrets are hidden when it is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Difference {
    pub path: String,
    pub before: Value,
    pub after: Value,
    /// Values that it passes through on the way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub via: Vec<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// trueup's own housekeeping, which any approved change to the resource may bring with it.
    #[serde(skip)]
    pub routine: bool,
    /// Set where applying the earlier file would not undo it, or it takes away access or protection.
    #[serde(skip)]
    pub loss: Option<Loss>,
    /// The true values, where `before` or `after` hides something. An approval holds them too.
    #[serde(skip)]
    pub concealed: Option<Concealed>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loss {
    /// What an approval holds, such as `downgrade` or `service:svc:web`. Saved plans store it, so it never changes.
    pub code: String,
    /// A clause for people, such as "its role is cleared".
    pub text: String,
    /// A part with an identity goes. `onRemove: refuse` forbids that, as it does for the whole.
    pub is_part: bool,
}

impl Loss {
    pub fn new(code: impl Into<String>, text: impl Into<String>) -> Self {
        Self { code: code.into(), text: text.into(), is_part: false }
    }

    pub fn of_part(code: impl Into<String>, text: impl Into<String>) -> Self {
        Self { is_part: true, ..Self::new(code, text) }
    }
}

/// Never printed or saved.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Concealed {
    pub before: Value,
    pub after: Value,
}

impl std::fmt::Debug for Concealed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(redact::HIDDEN)
    }
}

impl Difference {
    /// Pass `()` or `None` for a value that is absent. Credentials are hidden as [`shown::field`] does.
    pub fn new<'a>(path: impl IntoIterator<Item = &'a str>, before: impl Serialize, after: impl Serialize) -> Self {
        let steps: Vec<_> = path.into_iter().collect();
        Self::showing(&steps, to_value(before), to_value(after), |value| shown::field(&steps, value))
    }

    /// For values that are known to be secret, whatever their key or form.
    pub fn secret<'a>(path: impl IntoIterator<Item = &'a str>, before: impl Serialize, after: impl Serialize) -> Self {
        let steps: Vec<_> = path.into_iter().collect();
        Self::showing(&steps, to_value(before), to_value(after), redact::whole)
    }

    /// For a caller that knows which parts of the values are secret. `show` hides them.
    pub fn showing(path: &[&str], before: Value, after: Value, show: impl Fn(&Value) -> Value) -> Self {
        let (shown_before, shown_after) = (show(&before), show(&after));
        let hides_something = shown_before != before || shown_after != after;
        let seems_unchanged = before != after && shown_before == shown_after && shown_after != redact::HIDDEN;
        Self {
            path: path.join("."),
            before: shown_before,
            after: shown_after,
            via: Vec::new(),
            note: seems_unchanged.then(|| "a hidden part changes".to_owned()),
            routine: false,
            loss: None,
            concealed: hides_something.then_some(Concealed { before, after }),
        }
    }

    /// Marks it as the removal of a part with an identity.
    pub fn removing_part(self, code: impl Into<String>, text: impl Into<String>) -> Self {
        Self { loss: Some(Loss::of_part(code, text)), ..self }
    }

    /// Marks it as any other loss.
    pub fn losing(self, code: impl Into<String>, text: impl Into<String>) -> Self {
        Self { loss: Some(Loss::new(code, text)), ..self }
    }

    pub fn noting(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    pub fn routine(self) -> Self {
        Self { routine: true, ..self }
    }

    /// Whether it changes only trueup's own records, and nothing that runs.
    pub fn is_of_marker(&self) -> bool {
        self.routine || matches!(self.path.as_str(), ON_REMOVE_PATH | PLACEMENTS_PATH | MARKER_PATH)
    }

    /// Adds what a change of marker means to `diff`.
    pub fn of_marker(diff: &mut Vec<Difference>, before: &Marker, after: &Marker) {
        if before.on_remove != after.on_remove {
            let difference = Self::new([ON_REMOVE_PATH], before.on_remove, after.on_remove);
            diff.push(if after.on_remove < before.on_remove {
                difference.losing(
                    "protection",
                    format!("onRemove gets weaker: {} becomes {}", before.on_remove.word(), after.on_remove.word()),
                )
            } else {
                difference
            });
        }
        if before.placements != after.placements {
            diff.push(Self::new([PLACEMENTS_PATH], &before.placements, &after.placements));
        }
        if diff.is_empty() && before != after {
            diff.push(Self::of_marker_text(before, after));
        }
    }

    /// For a write that changes nothing but the marker's own text.
    pub fn of_marker_text(before: &Marker, after: &Marker) -> Self {
        Self::new([MARKER_PATH], before.body(), after.body()).routine()
    }
}

fn to_value(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

impl Difference {
    /// The field with the value that it gets, such as `version v1.2.0`, short enough for a sentence.
    pub fn new_value(&self) -> String {
        const LONGEST: usize = 60;
        let value = match &self.after {
            Value::Null => return format!("no {}", self.path),
            Value::String(text) if !text.contains(char::is_whitespace) => text.clone(),
            other => other.to_string(),
        };
        match value.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{} {}…", self.path, &value[..end]),
            None => format!("{} {value}", self.path),
        }
    }
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {} -> {}", self.path, self.before, self.after)
    }
}

/// What a kind derives from the cluster, such as a role's ARN, each under words that fit every cluster.
/// With those words in their place, one change to many clusters can be printed once.
pub type Placeholders = BTreeMap<String, String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub address: Address,
    pub action: Action,
    pub wave: u32,
    /// The named group that its cluster is in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Whether an apply would start it with no wait for a soak, a window or a person.
    #[serde(default)]
    pub due: bool,
    /// When a change that only has to wait is expected to start.
    #[serde(default, rename = "expectedAt", skip_serializing_if = "Option::is_none")]
    pub expected_at: Option<Timestamp>,
    /// Its placement has `onFailure: rollback`.
    #[serde(default, rename = "rollsBack", skip_serializing_if = "std::ops::Not::not")]
    pub rolls_back: bool,
    pub diff: Vec<Difference>,
    /// What `--auto-approve` refuses without `--allow-delete`.
    #[serde(default)]
    pub losses: Vec<String>,
    /// The same losses as approvals compare them.
    #[serde(default, rename = "lossCodes")]
    pub loss_codes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub placeholders: Placeholders,
    /// Covers what the diff does not show: the merged entry, the target's identity, hidden values.
    #[serde(skip)]
    pub digest: Digest,
    /// Tells the live resource from one of the same name that is made later.
    #[serde(skip)]
    pub instance: Option<String>,
}

impl Change {
    pub fn new(address: Address, action: Action, diff: Vec<Difference>) -> Self {
        Self {
            address,
            action,
            wave: 1,
            group: None,
            due: true,
            expected_at: None,
            rolls_back: false,
            diff,
            losses: Vec::new(),
            loss_codes: Vec::new(),
            notes: Vec::new(),
            placeholders: Placeholders::new(),
            digest: Digest::default(),
            instance: None,
        }
        .with_losses()
    }

    /// The change with the losses that follow from its action and its diff, each said once.
    pub fn with_losses(mut self) -> Self {
        let of_whole = match self.action {
            Action::Delete => Some(Loss::new("delete", "it is deleted")),
            Action::Replace => Some(Loss::new("replace", "it is deleted and made anew")),
            _ => None,
        };
        (self.losses, self.loss_codes) = (Vec::new(), Vec::new());
        for loss in of_whole.iter().chain(self.diff.iter().filter_map(|difference| difference.loss.as_ref())) {
            let text = redact::scrub(&loss.text).into_owned();
            if !self.losses.contains(&text) {
                self.losses.push(text);
                self.loss_codes.push(loss.code.clone());
            }
        }
        self
    }

    /// Whether it takes a resource over and also changes more than its marker.
    pub fn adopts_with_changes(&self) -> bool {
        self.action == Action::Adopt && !self.diff.iter().all(Difference::is_of_marker)
    }

    /// The change as it reads for any cluster that gets its like.
    pub fn in_general(&self) -> Cow<'_, Self> {
        let mut general = Cow::Borrowed(self);
        for (words, particular) in &self.placeholders {
            for difference in &mut general.to_mut().diff {
                replace_in(&mut difference.before, particular, words);
                replace_in(&mut difference.after, particular, words);
            }
        }
        general
    }

    #[cfg(test)]
    pub fn example(action: Action, diff: Vec<Difference>) -> Self {
        Self::new(Address::new("prod", "addon", Some("coredns")), action, diff)
    }
}

/// The texts of all that such a change loses.
#[cfg(test)]
pub fn losses(action: Action, diff: &[Difference]) -> Vec<String> {
    Change::example(action, diff.to_vec()).losses
}

fn replace_in(value: &mut Value, from: &str, to: &str) {
    match value {
        Value::String(text) => *text = text.replace(from, to),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_in(item, from, to)),
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                replace_in(&mut field, from, to);
                fields.insert(key.replace(from, to), field);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_in_only_the_hidden_part_of_a_value_says_so() {
        let note = |before: &str, after: &str| Difference::new(["url"], before, after).note;
        assert_eq!(note("db://app:one@db", "db://app:two@db").as_deref(), Some("a hidden part changes"));
        assert_eq!(note("db://app:one@db", "db://app:two@other"), None);
    }
}
