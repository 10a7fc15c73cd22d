//! The manifest's JSON Schema, generated from the types that parse it.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::aim::Targeting;
use super::format::SectionFormat;
use super::inventory::{ClusterEntry, DiscoverEntry};
use super::placements::Placement;
use super::safeguards;
use crate::model::names::StackName;
use crate::model::sets::ClusterSet;

const REFERENCE: &str = r"\$\{(var|cluster)\.";

type Describe = fn(&mut SchemaGenerator) -> Schema;

const CORE_KEYS: [(&str, &str, Describe); 7] = [
    (
        "stack",
        "The owner's name, marked on every resource. One document must have it.",
        SchemaGenerator::subschema_for::<StackName>,
    ),
    (
        "vars",
        "Values for `${var.NAME}`; `--var NAME=VALUE` overrides them. Not for secrets.",
        SchemaGenerator::subschema_for::<Option<BTreeMap<String, String>>>,
    ),
    ("clusters", "The clusters, by name.", SchemaGenerator::subschema_for::<Vec<ClusterEntry>>),
    ("discover", "Where to find more clusters.", SchemaGenerator::subschema_for::<Vec<DiscoverEntry>>),
    ("clusterSets", "Named groups of clusters.", SchemaGenerator::subschema_for::<Vec<ClusterSet>>),
    (
        "bindings",
        "The stack sees only these sets' clusters. The default is `global`.",
        SchemaGenerator::subschema_for::<Vec<String>>,
    ),
    (
        "placements",
        "Rules that choose clusters and order them in waves.",
        SchemaGenerator::subschema_for::<Vec<Placement>>,
    ),
];

pub fn top_level_keys(kinds: &[SectionFormat]) -> Vec<&'static str> {
    let of_kinds =
        kinds.iter().flat_map(|kind| [Some(kind.key), kind.companion.map(|companion| companion.key)]).flatten();
    CORE_KEYS.iter().map(|(key, ..)| *key).chain(safeguards::FORMATS.map(|format| format.key)).chain(of_kinds).collect()
}

/// A schema that holds the definitions it refers to.
pub fn root(describe: impl FnOnce(&mut SchemaGenerator) -> Schema) -> Schema {
    let mut generator = SchemaGenerator::default();
    let mut schema = describe(&mut generator);
    schema.insert("$defs".to_owned(), generator.take_definitions(true).into());
    schema
}

/// A kind's own fields, and those that aim an entry at clusters.
pub fn entry(kind: &SectionFormat, generator: &mut SchemaGenerator) -> Schema {
    let mut schema = (kind.schema)(generator);
    let aims = Targeting::json_schema(generator).remove("properties");
    if let (Some(Value::Object(own)), Some(Value::Object(aims))) = (schema.get_mut("properties"), aims) {
        own.extend(aims);
    }
    schema
}

/// The schema of one document, for editors.
pub fn document(kinds: &[SectionFormat]) -> Value {
    let mut schema = root(|generator| {
        let mut properties = serde_json::Map::new();
        for (key, description, describe) in CORE_KEYS {
            let mut schema = describe(generator);
            schema.insert("description".to_owned(), description.into());
            properties.insert(key.to_owned(), schema.to_value());
        }
        let mut add_list = |key: &str, items: Schema| {
            properties.insert(
                key.to_owned(),
                json!({"type": "array", "description": items.get("description"), "items": items}),
            );
        };
        for kind in safeguards::FORMATS.iter().chain(kinds) {
            let mut items = entry(kind, generator);
            // Another entry may supply any other field, and the name may be spelt by an alias.
            items.remove("required");
            add_list(kind.key, items);
            if let Some(companion) = kind.companion {
                add_list(companion.key, (companion.schema)(generator));
            }
        }
        json_schema!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "trueup manifest",
            "type": "object",
            "properties": properties,
            "patternProperties": {"^x-": {"description": "Holds anchors; otherwise ignored."}},
            "additionalProperties": false,
        })
    });
    loosen(&mut schema);
    // Kubernetes documents its own types, at a length that would make up most of the file.
    let definitions = schema.get_mut("$defs").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, definition) in definitions.filter(|(name, _)| name.starts_with("io.k8s.")) {
        <&mut Schema>::try_from(definition).into_iter().for_each(undescribe);
    }
    schema.to_value()
}

fn undescribe(schema: &mut Schema) {
    schemars::transform::transform_subschemas(&mut undescribe, schema);
    schema.remove("description");
}

/// Inner schemas first, so that what [`accept_as_typed`] adds is not loosened again.
fn loosen(schema: &mut Schema) {
    schemars::transform::transform_subschemas(&mut loosen, schema);
    accept_as_typed(schema);
}

/// An editor sees the YAML before trueup does: `1.10` as a number, and `${var.X}` unreplaced.
fn accept_as_typed(schema: &mut Schema) {
    schema.remove("x-hints");
    schema.remove("x-expected");
    if schema.get("enum").or(schema.get("const")).is_some() {
        return accept_in_any_case(schema);
    }
    // A reference fits every keyword.
    if let Some(choices) = schema.remove("oneOf") {
        schema.insert("anyOf".to_owned(), choices);
    }
    let mut types: Vec<Value> = match schema.get("type") {
        Some(Value::Array(types)) => types.clone(),
        other => other.cloned().into_iter().collect(),
    };
    let has = |name: &str| types.iter().any(|listed| listed == name);
    let (added, pattern): (&[&str], _) = if has("string") {
        (&["number", "boolean"], schema.get("pattern").and_then(Value::as_str).map(|own| format!("{own}|{REFERENCE}")))
    } else if has("integer") || has("boolean") {
        (&["string"], Some(REFERENCE.to_owned()))
    } else {
        return;
    };
    let missing: Vec<Value> = added.iter().filter(|name| !has(name)).map(|name| Value::from(*name)).collect();
    types.extend(missing);
    schema.insert("type".to_owned(), types.into());
    if let Some(pattern) = pattern {
        schema.insert("pattern".to_owned(), pattern.into());
    }
}

/// The keywords stay as they are, for editors to offer; a pattern beside them takes the other spellings.
fn accept_in_any_case(schema: &mut Schema) {
    let listed = schema.get("enum").and_then(Value::as_array).into_iter().flatten().chain(schema.get("const"));
    let either_case = |c: char| match c.is_ascii_alphabetic() {
        true => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
        false => format!("[{c}]"),
    };
    let words: Vec<String> =
        listed.filter_map(Value::as_str).map(|word| word.chars().map(either_case).collect()).collect();
    let spellings = json!({"type": "string", "pattern": format!("^({})$|{REFERENCE}", words.join("|"))});
    let description = schema.get("description").cloned();
    *schema = json_schema!({"anyOf": [schema, spellings]});
    if let Some(description) = description {
        schema.insert("description".to_owned(), description);
    }
}
