//! What the loader needs to know of a kind of resource.

use schemars::{Schema, SchemaGenerator};

use super::{Node, Problems};

/// The form of one kind's section of a manifest.
#[derive(Clone, Copy)]
pub struct SectionFormat {
    /// The top-level key.
    pub key: &'static str,
    /// Top-level keys that people paste from other tools, each with what to write instead.
    pub top_level_hints: &'static [(&'static str, &'static str)],
    /// Whether entries have a `name`, by which they merge. Otherwise all that reach a cluster do.
    pub is_named: bool,
    /// Of one entry, without its targeting.
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    /// Rewrites one entry into its canonical form, after variables and before the schema.
    pub prepare: fn(Node, &mut Problems) -> Node,
    pub companion: Option<Companion>,
}

/// A second top-level list, of named and untargeted entries, that a kind's own entries refer to.
#[derive(Clone, Copy)]
pub struct Companion {
    pub key: &'static str,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

impl SectionFormat {
    /// Of a section whose entries are taken as they are written.
    pub const fn plain(key: &'static str, is_named: bool, schema: fn(&mut SchemaGenerator) -> Schema) -> Self {
        Self { key, top_level_hints: &[], is_named, schema, prepare: |entry, _| entry, companion: None }
    }
}
