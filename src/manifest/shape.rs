//! Looks into a JSON Schema: which forms may a value take?

use serde_json::{Map, Value};

/// One form of a value: a schema object with its references and choices resolved.
#[derive(Clone, Copy)]
pub struct Shape<'a>(pub &'a Map<String, Value>);

impl<'a> Shape<'a> {
    /// Every form that `schema` offers. None means that anything goes.
    pub fn all(schema: &'a Value, root: &'a Value) -> Vec<Shape<'a>> {
        let mut shapes = Vec::new();
        collect(schema, root, 0, &mut shapes);
        shapes
    }

    pub fn allows(self, json_type: &str) -> bool {
        match self.0.get("type") {
            Some(Value::Array(types)) => types.iter().any(|name| name == json_type),
            Some(name) => name == json_type,
            None => json_type == "object" && self.0.contains_key("properties"),
        }
    }

    /// The words of an enumeration.
    pub fn keywords(self) -> impl Iterator<Item = &'a str> {
        let listed = self.0.get("enum").and_then(Value::as_array).into_iter().flatten();
        listed.chain(self.0.get("const")).filter_map(Value::as_str)
    }

    pub fn properties(self) -> Option<&'a Map<String, Value>> {
        self.0.get("properties")?.as_object()
    }

    pub fn required(self) -> impl Iterator<Item = &'a str> {
        self.0.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
    }

    /// The schema of the value under `key`, if the shape has one.
    pub fn field(self, key: &str) -> Option<&'a Value> {
        let named = self.properties().and_then(|properties| properties.get(key));
        let by_pattern = || self.0.get("patternProperties")?.as_object()?.values().next();
        let other = || self.0.get("additionalProperties").filter(|schema| **schema != false);
        named.or_else(other).or_else(by_pattern)
    }
}

fn collect<'a>(schema: &'a Value, root: &'a Value, depth: usize, shapes: &mut Vec<Shape<'a>>) {
    // References may form a cycle.
    const MAX_HOPS: usize = 8;
    if depth >= MAX_HOPS {
        return;
    }
    let Some(object) = schema.as_object() else { return };
    if ["type", "enum", "const", "properties"].iter().any(|key| object.contains_key(*key)) {
        shapes.push(Shape(object));
    }
    let referred = object.get("$ref").and_then(|reference| root.pointer(reference.as_str()?.strip_prefix('#')?));
    let choices = ["anyOf", "oneOf", "allOf"].iter().filter_map(|key| object.get(*key)?.as_array()).flatten();
    for inner in referred.into_iter().chain(choices) {
        collect(inner, root, depth + 1, shapes);
    }
}
