//! What a change does to what a resource runs, field by field, and what would undo it.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::change::Concealed;
use super::translation::translations;
use super::{Cluster, Difference};
use crate::text::{digest, redact};

/// By the kind's own name for each field. Null stands for absent.
pub type Values = BTreeMap<String, Value>;

const FIELD_DIGITS: usize = 4;
const VALUE_DIGITS: usize = 6;
/// Enough to tell two hidden values apart, and too few to confirm a guess at one.
const HIDDEN_VALUE_DIGITS: usize = 3;
/// Starts the token of a field that [`Edit::with_unseen`] added.
const UNSEEN: char = 'x';

/// A short digest of one field with one value. Markers store these, so the text is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Token(pub(super) String);

impl Token {
    /// `path` is the field's in a diff.
    pub fn new(path: &str, value: &Value) -> Self {
        Self(format!("{}{}", &digest(path)[..FIELD_DIGITS], &digest(&value.to_string())[..VALUE_DIGITS]))
    }

    /// Adds those of a document's values at every depth, as a diff would name them.
    pub fn add_all(path: &str, document: &Value, tokens: &mut Vec<Token>) {
        for (key, value) in document.as_object().into_iter().flatten() {
            let path = format!("{path}.{key}");
            tokens.push(Self::new(&path, value));
            Self::add_all(&path, value, tokens);
        }
    }

    /// The token of a hidden value is the start of the one that it would have if it were shown.
    pub fn is_in(&self, tokens: &[Token]) -> bool {
        tokens.iter().any(|other| self.0.starts_with(&other.0) || other.0.starts_with(&self.0))
    }

    pub fn is_of_field(&self, path: &str) -> bool {
        self.0.starts_with(&digest(path)[..FIELD_DIGITS])
    }

    /// Whether a resource that runs just these values may be running this one.
    pub fn may_be_among(&self, running: &[Token]) -> bool {
        let Some((field, value)) = self.0.split_at_checked(FIELD_DIGITS).filter(|_| !self.0.starts_with(UNSEEN)) else {
            return true;
        };
        let is_absent = || digest("null").starts_with(value) && !running.iter().any(|other| other.0.starts_with(field));
        self.is_in(running) || is_absent()
    }
}

/// Whether there are any of `tokens`, and all are among `others`.
pub fn all_in(tokens: &[Token], others: &[Token]) -> bool {
    !tokens.is_empty() && tokens.iter().all(|token| token.is_in(others))
}

/// One field that changes, with its true values.
#[derive(Clone)]
pub struct FieldEdit {
    /// The field as a plan may show it.
    pub shown: Difference,
    /// The kind's `runs` does not list this field.
    is_unseen: bool,
    /// It goes to something older, as in a downgrade.
    pub is_backward: bool,
}

impl FieldEdit {
    fn token(&self, value: &Value) -> Token {
        let Token(mut text) = Token::new(&self.shown.path, value);
        if self.shown.concealed.is_some() {
            text.truncate(FIELD_DIGITS + HIDDEN_VALUE_DIGITS);
        }
        Token(if self.is_unseen { format!("{UNSEEN}{text}") } else { text })
    }

    pub fn before(&self) -> &Value {
        self.shown.concealed.as_ref().map_or(&self.shown.before, |real| &real.before)
    }

    pub fn after(&self) -> &Value {
        self.shown.concealed.as_ref().map_or(&self.shown.after, |real| &real.after)
    }

    pub fn old_token(&self) -> Token {
        self.token(self.before())
    }

    pub fn new_token(&self) -> Token {
        self.token(self.after())
    }

    /// Whether only an edit of the entry changes what it should be. A version may follow a catalog, a hidden value the
    /// environment, and a role EKS's advice.
    pub fn follows_only_its_entry(&self) -> bool {
        self.shown.path != "version" && self.shown.concealed.is_none() && !self.is_unseen
    }

    pub fn hides_old_value(&self) -> bool {
        *self.before() != self.shown.before
    }

    /// Keeps the old value off the record.
    pub fn hide_old_value(&mut self) {
        self.shown.concealed = Some(Concealed { before: self.before().clone(), after: self.after().clone() });
        self.shown.before = redact::HIDDEN.into();
    }

    /// The new value as it is, and as it would be on another cluster if it follows from `${cluster.…}`.
    pub fn new_tokens_on(&self, own: &Cluster, other: &Cluster) -> Vec<Token> {
        translations(self.after(), own, other).iter().map(|value| self.token(value)).collect()
    }

    /// As [`FieldEdit::new_tokens_on`], for the old value.
    pub fn old_tokens_on(&self, own: &Cluster, other: &Cluster) -> Vec<Token> {
        translations(self.before(), own, other).iter().map(|value| self.token(value)).collect()
    }
}

/// A value that somebody else has set, and that the change replaces.
#[derive(Clone)]
pub struct Overwritten {
    /// Of the difference that shows it.
    pub path: String,
    pub field: String,
    pub value: Value,
}

/// Empty for a resource that runs what it should, and for a write that touches only the marker.
#[derive(Clone, Default)]
pub struct Edit {
    pub fields: Vec<FieldEdit>,
    /// What the kind's `with_values` takes to keep the resource as it is. `None` where nothing would.
    pub undo: Option<Values>,
    /// `undo` holds a hidden value, though no field that changes has one.
    pub undo_is_hidden: bool,
    pub overwritten: Vec<Overwritten>,
    /// The fields of others that it removes.
    pub cleared: Vec<String>,
    /// Tells the entry that asks for it from any other.
    pub entry: Option<String>,
    /// For a kind that would lose a field altogether once the value of others there had left the record.
    pub keeps_originals: bool,
}

impl Edit {
    pub fn new(differences: impl IntoIterator<Item = Difference>, undo: Option<Values>) -> Self {
        let field = |shown| FieldEdit { shown, is_unseen: false, is_backward: false };
        Self { fields: differences.into_iter().map(field).collect(), undo, ..Self::default() }
    }

    /// Adds fields whose live values take further requests to read, so that a gate does not see them.
    pub fn with_unseen(mut self, differences: impl IntoIterator<Item = Difference>) -> Self {
        let field = |shown| FieldEdit { shown, is_unseen: true, is_backward: false };
        self.fields.extend(differences.into_iter().map(field));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    pub fn old_tokens(&self) -> Vec<Token> {
        self.fields.iter().map(FieldEdit::old_token).collect()
    }

    pub fn new_tokens(&self) -> Vec<Token> {
        self.fields.iter().map(FieldEdit::new_token).collect()
    }

    /// The values that leave the resource as it is, for which an empty edit takes none.
    pub fn standstill(&self) -> Option<Values> {
        if self.is_empty() { Some(Values::new()) } else { self.undo.clone() }
    }

    /// What a marker may hold of `undo`.
    pub fn recordable_undo(&self) -> Option<&Values> {
        self.undo.as_ref().filter(|_| !self.undo_is_hidden && !self.fields.iter().any(FieldEdit::hides_old_value))
    }

    pub fn field(&self, path: &str) -> Option<&FieldEdit> {
        self.fields.iter().find(|field| field.shown.path == path)
    }
}

/// The true values may be secrets.
impl fmt::Debug for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.fields.iter().map(|field| &field.shown.path)).finish()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_is_among_what_runs_with_its_value_or_with_none_for_an_absent_one() {
        let running = [Token::new("a", &json!(1)), Token::new("b", &json!("x"))];
        for (path, value, expected) in
            [("a", json!(1), true), ("a", json!("1"), false), ("a", json!(null), false), ("c", json!(null), true)]
        {
            assert_eq!(Token::new(path, &value).may_be_among(&running), expected, "{path}: {value}");
        }
        let unseen = Edit::default().with_unseen([Difference::new(["c"], (), 1)]).new_tokens();
        assert!(unseen[0].may_be_among(&running));
    }

    #[test]
    fn a_hidden_value_leaves_twelve_bits_and_no_way_back() {
        let edit = Edit::new([Difference::secret(["key"], "old", "new")], Some([("key".into(), json!("old"))].into()));
        assert_eq!(edit.new_tokens()[0].0.len(), FIELD_DIGITS + 3);
        assert!(edit.new_tokens()[0].is_in(&[Token::new("key", &json!("new"))]));
        assert_eq!(edit.recordable_undo(), None);
    }
}
