//! What the kinds that live in Kubernetes share.
//!
//! A resource is a set of objects. One of them, the anchor, carries the marker as an annotation.
//! All of them carry the stack's label, and are written by server-side apply under its own manager.

mod compare;
pub mod events;
mod fields;
pub mod input;
pub mod pods;
mod quantity;
mod sharing;
mod writer;

use anyhow::{Result, bail};

pub use compare::{FieldChange, compare};
pub use fields::Fields;
pub use writer::Writer;

use crate::api::ApiError;
use crate::api::kube::{Id, Object};
use crate::model::marker::Unreadable;
use crate::model::{Claims, Cluster, Difference, Marker};

/// Its value, a stored format, is the stack's name, a space, and the marker's text.
pub const OWNER_ANNOTATION: &str = "trueup/owner";
/// For people and selectors. Controllers copy labels, so it proves nothing.
pub const STACK_LABEL: &str = "trueup/stack";
/// The most bytes of old values in a marker that is kept in an annotation.
pub const RECORD_BUDGET: usize = 16 << 10;
const MANAGER_PREFIX: &str = "trueup-";

/// For [`crate::kind::Kind::holds`].
pub fn holds(cluster: &Cluster) -> Result<(), &'static str> {
    cluster.kube.as_ref().map(drop).ok_or("it has no `kube`")
}

/// What is written outside `kube.namespaces` would never be found again.
pub fn check_namespace(cluster: &Cluster, namespace: &str) -> Result<()> {
    let listed = cluster.kube.as_ref().map(|access| access.namespaces.as_slice()).unwrap_or_default();
    if !listed.is_empty() && !listed.iter().any(|name| name == namespace) {
        bail!(
            "namespace {namespace} is not among the `kube.namespaces` of cluster {}; add it there, or use one of {}",
            cluster.name,
            listed.join(", ")
        );
    }
    Ok(())
}

pub fn manager(stack: &str) -> String {
    format!("{MANAGER_PREFIX}{stack}")
}

/// Whether any stack has applied the object, which is the proof that a label is not.
pub fn is_applied_by_trueup(object: &Object) -> bool {
    object.appliers().any(|manager| manager.starts_with(MANAGER_PREFIX))
}

/// Whether any stack has applied the field at `path`.
pub fn is_field_applied_by_trueup<'a>(object: &Object, path: impl Iterator<Item = &'a str> + Clone) -> bool {
    let owns = |manager| path.clone().fold(Fields::of(object, manager), |fields, name| fields.field(name)).is_ours();
    object.appliers().filter(|manager| manager.starts_with(MANAGER_PREFIX)).any(owns)
}

/// As [`is_applied_by_trueup`], for one stack.
pub fn is_applied_by(stack: &str, object: &Object) -> bool {
    object.appliers().any(|applier| applier == manager(stack))
}

/// A stack's name may end in a hyphen, and a label's value may not.
pub fn labelled(object: Object, stack: &str) -> Object {
    object.with_label(STACK_LABEL, stack.trim_end_matches('-'))
}

/// A difference in a whole object, rather than in one of its fields.
pub fn whole(id: &Id, before: impl serde::Serialize, after: impl serde::Serialize) -> Difference {
    Difference { path: id.short(), ..Difference::new([], before, after) }
}

pub fn marked(anchor: Object, stack: &str, marker: &Marker) -> Object {
    anchor.with_annotation(OWNER_ANNOTATION, &owner_text(stack, marker))
}

fn owner_text(stack: &str, marker: &Marker) -> String {
    format!("{stack} {}", marker.to_text())
}

/// An earlier release wrote a marker in other words, which is no reason to write it again.
fn is_same_owner(a: &str, b: &str) -> bool {
    let read = |text: &str| {
        text.split_once(' ').and_then(|(stack, rest)| Some((stack.to_owned(), Marker::from_text(rest).ok()?)))
    };
    read(a).is_some() && read(a) == read(b)
}

/// A marker too damaged to name its stack counts as ours, so that `destroy --release` can clear it.
pub fn claims(stack: &str, anchor: &Object) -> Claims {
    let claim = anchor.annotation(OWNER_ANNOTATION).map(|value| {
        let has_header =
            |rest: &str| rest.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        match value.split_once(' ').filter(|(owner, rest)| !owner.is_empty() && has_header(rest)) {
            Some((owner, text)) => (owner.to_owned(), Marker::from_text(text)),
            None => (stack.to_owned(), Err(Unreadable::Damaged("its header is not trueup's"))),
        }
    });
    Claims::new(stack, claim)
}

/// For a read that trueup can do without. `None` when the rights for it are lacking.
pub fn if_allowed<T>(result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match result {
        Err(error) if error.is(403) => Ok(None),
        other => other.map(Some),
    }
}
