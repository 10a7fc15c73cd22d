//! A configuration schema as a flat list of keys.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use crate::manifest::Shape;

/// Beyond any real schema; they stop one whose references multiply.
const MOST_KEYS: usize = 10_000;
const DEEPEST: usize = 12;

#[derive(Debug, PartialEq, Serialize)]
pub struct Key {
    /// With dots, from under `configurationValues`.
    pub path: String,
    /// JSON's names. Empty when anything goes.
    pub types: Vec<String>,
    /// The only words that it takes, if it is an enumeration.
    pub values: Vec<String>,
    pub default: Option<Value>,
    pub description: Option<String>,
    /// Whether the map that holds it must have it.
    pub required: bool,
}

/// The keys that hold a value, in the order of their paths. A map with keys of its own is listed only if it is required.
pub(super) fn list(root: &Value) -> Vec<Key> {
    let mut walk = Walk { root, above: Vec::new(), keys: Vec::new() };
    walk.enter(&Shape::all(root, root), "");
    walk.keys
}

pub(super) fn names<'a>(shapes: &[Shape<'a>]) -> BTreeSet<&'a str> {
    shapes.iter().filter_map(|shape| shape.properties()).flat_map(|named| named.keys()).map(String::as_str).collect()
}

pub(super) fn types(shapes: &[Shape]) -> Vec<String> {
    const ALL: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];
    ALL.into_iter().filter(|name| shapes.iter().any(|shape| shape.allows(name))).map(str::to_owned).collect()
}

struct Walk<'a> {
    root: &'a Value,
    /// The schemas on the way down to the current key.
    above: Vec<&'a Value>,
    keys: Vec<Key>,
}

impl<'a> Walk<'a> {
    fn enter(&mut self, shapes: &[Shape<'a>], prefix: &str) {
        for name in names(shapes) {
            let schema = shapes.iter().find_map(|shape| shape.properties()?.get(name));
            let mut required = shapes.iter().filter_map(|shape| shape.0.get("required")?.as_array()).flatten();
            if let Some(schema) = schema
                && self.keys.len() < MOST_KEYS
            {
                let key = Key { required: required.any(|found| found == name), ..self.key(schema, prefix, name) };
                self.add(schema, key);
            }
        }
    }

    fn add(&mut self, schema: &'a Value, key: Key) {
        let shapes = Shape::all(schema, self.root);
        let is_cycle = self.above.iter().any(|above| std::ptr::eq(*above, schema));
        if names(&shapes).is_empty() || is_cycle || self.above.len() >= DEEPEST {
            return self.keys.push(key);
        }
        let prefix = format!("{}.", key.path);
        if key.required {
            self.keys.push(key);
        }
        self.above.push(schema);
        self.enter(&shapes, &prefix);
        self.above.pop();
    }

    fn key(&self, schema: &Value, prefix: &str, name: &str) -> Key {
        let shapes = Shape::all(schema, self.root);
        let stated = |word: &str| schema.get(word).or_else(|| shapes.iter().find_map(|shape| shape.0.get(word)));
        Key {
            path: format!("{prefix}{name}"),
            types: types(&shapes),
            values: shapes.iter().flat_map(|shape| shape.keywords()).map(str::to_owned).collect(),
            default: stated("default").cloned(),
            description: stated("description").and_then(Value::as_str).map(str::to_owned),
            required: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_are_dotted_paths_through_references_and_cycles() {
        let schema = json!({"$ref": "#/$defs/top", "$defs": {
            "top": {"required": ["url"], "properties": {
                "url": {"type": "string"},
                "budget": {"properties": {"most": {"anyOf": [{"type": "string"}, {"type": "integer"}], "default": 1}}},
                "tree": {"$ref": "#/$defs/tree"},
            }},
            "tree": {"properties": {"child": {"$ref": "#/$defs/tree"}}},
        }});
        let brief = |key: &Key| json!([key.path, key.types, key.default, key.required]);
        assert_eq!(
            list(&schema).iter().map(brief).collect::<Value>(),
            json!([
                ["budget.most", ["string", "integer"], 1, false],
                ["tree.child.child", ["object"], null, false],
                ["url", ["string"], null, true],
            ])
        );
    }
}
