//! The JSON Schema of one version's configuration, and what it refuses, in plain words.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use super::keys::{self, Key};
use crate::manifest::Shape;
use crate::text::redact::HIDDEN;
use crate::text::{nearest, suggest};

pub struct Schema {
    pub document: Value,
    /// `None` for a schema that cannot be used offline, such as one with a remote `$ref`.
    validator: Option<jsonschema::Validator>,
}

/// One thing that a schema refuses. It never quotes a value, which may be a secret.
pub(super) struct Fault {
    /// The keys and indexes that lead to it from under `configurationValues`.
    pub path: Vec<String>,
    /// The rest of a sentence that starts with the add-on and its version.
    pub complaint: String,
    /// What to write instead.
    pub advice: Option<String>,
}

impl Schema {
    pub fn parse(text: &str) -> Option<Self> {
        let document = serde_json::from_str::<Value>(text).ok().filter(Value::is_object)?;
        Some(Self { validator: jsonschema::options().should_validate_formats(false).build(&document).ok(), document })
    }

    pub fn can_check(&self) -> bool {
        self.validator.is_some()
    }

    pub fn accepts(&self, configuration: &Value) -> bool {
        self.validator.as_ref().is_none_or(|validator| validator.is_valid(configuration))
    }

    pub fn keys(&self) -> Vec<Key> {
        keys::list(&self.document)
    }

    pub(super) fn faults(&self, configuration: &Value) -> Vec<Fault> {
        let errors = self.validator.iter().flat_map(|validator| validator.iter_errors(configuration));
        errors.flat_map(|error| self.explain(&error, configuration)).collect()
    }

    fn explain(&self, error: &ValidationError, configuration: &Value) -> Vec<Fault> {
        let pointer = error.instance_path().as_str();
        let path: Vec<_> = pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
        let name = dotted(&path);
        let value = configuration.pointer(pointer).unwrap_or(&Value::Null);
        let fault = |complaint: String, advice: Option<String>| vec![Fault { path: path.clone(), complaint, advice }];
        let types = keys::types(&self.shapes_at(&path));
        let wrong_type = || fault(format!("needs `{name}` to be {}", in_words(&types)), None);
        let in_general = || fault(format!("refuses `{name}`: {}", error.masked_with("it")), None);
        match (error.kind(), value) {
            // This text stands in for an unset variable, whose value may well fit.
            (_, Value::String(text)) if text == HIDDEN => Vec::new(),
            (Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected }, _) => {
                unexpected.iter().map(|key| self.unknown_key(&path, key)).collect()
            }
            // So the validator reports a closed map that has no keys at all.
            (Kind::FalseSchema, Value::Object(map)) if !map.is_empty() => {
                map.keys().map(|key| self.unknown_key(&path, key)).collect()
            }
            (Kind::Required { property }, _) => {
                fault(format!("needs `{name}.{}`", property.as_str().unwrap_or_default()), Some("add it".to_owned()))
            }
            (Kind::Type { .. }, _) if !types.is_empty() => wrong_type(),
            (Kind::Enum { options }, _) => {
                let options = options.as_array().map_or(&[][..], Vec::as_slice);
                let meant = value.as_str().and_then(|word| nearest(word, options.iter().filter_map(Value::as_str)));
                let listed: Vec<_> = options.iter().map(Value::to_string).collect();
                let advice = meant.map(|word| format!("did you mean `{word}`?"));
                fault(format!("needs `{name}` to be one of {}", listed.join(", ")), advice)
            }
            (Kind::AnyOf { context } | Kind::OneOfNotValid { context }, _) => {
                let is_of_type = |inner: &ValidationError| {
                    matches!(inner.kind(), Kind::Type { .. }) && inner.instance_path().as_str() == pointer
                };
                let forms: Vec<_> = context.iter().filter(|errors| !errors.iter().any(is_of_type)).collect();
                match forms[..] {
                    [] if !types.is_empty() => wrong_type(),
                    [meant] => meant.iter().flat_map(|inner| self.explain(inner, configuration)).collect(),
                    _ if value.to_string().contains(HIDDEN) => Vec::new(),
                    _ => fault(format!("takes `{name}` in several forms, and this is none of them"), None),
                }
            }
            _ => in_general(),
        }
    }

    fn unknown_key(&self, parent: &[String], key: &str) -> Fault {
        let siblings = keys::names(&self.shapes_at(parent));
        let elsewhere = self.keys().into_iter().find(|found| found.path.rsplit('.').next() == Some(key));
        let advice = match elsewhere {
            Some(found) => format!("did you mean `configurationValues.{}`?", found.path),
            None if siblings.is_empty() => "remove it".to_owned(),
            None => suggest(key, siblings),
        };
        let path = [parent, &[key.to_owned()]].concat();
        Fault { complaint: format!("has no key `{}`", dotted(&path)), advice: Some(advice), path }
    }

    fn shapes_at(&self, path: &[String]) -> Vec<Shape<'_>> {
        let root = &self.document;
        let mut shapes = Shape::all(root, root);
        for step in path {
            let inner = shapes.iter().filter_map(|shape| shape.field(step).or_else(|| shape.0.get("items")));
            shapes = inner.flat_map(|schema| Shape::all(schema, root)).collect();
        }
        shapes
    }
}

fn dotted(path: &[String]) -> String {
    path.iter().fold("configurationValues".to_owned(), |above, step| format!("{above}.{step}"))
}

fn in_words(types: &[String]) -> String {
    let word = |name: &String| match name.as_str() {
        "string" => "text",
        "integer" => "a whole number",
        "number" => "a number",
        "boolean" => "true or false",
        "array" => "a list",
        "object" => "a map",
        _ => "null",
    };
    types.iter().map(word).collect::<Vec<_>>().join(" or ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_refusal_names_its_key_and_what_to_write() {
        let schema = json!({"additionalProperties": false, "properties": {
            "replicas": {"type": "integer", "minimum": 2},
            "mode": {"enum": ["ipvs", "iptables"]},
            "share": {"anyOf": [{"type": "string", "pattern": "%$"}, {"type": "integer"}]},
            "env": {"additionalProperties": false, "properties": {"WARM_IPS": {"type": "string"}}},
            "scaling": {"required": ["enabled"], "properties": {"enabled": {"type": "boolean"}}},
            "hosts": {"type": "array", "items": {"properties": {"port": {"type": "integer"}}}},
            "sealed": {"type": "object", "additionalProperties": false},
        }});
        let schema = Schema::parse(&schema.to_string()).unwrap();
        for (configuration, expected) in [
            (json!({"replica": 2}), "has no key `.replica`; did you mean `replicas`?"),
            (json!({"WARM_IPS": "1"}), "has no key `.WARM_IPS`; did you mean `.env.WARM_IPS`?"),
            (json!({"env": {"a/b": "1"}}), "has no key `.env.a/b`; expected one of WARM_IPS"),
            (json!({"sealed": {"a": 1}}), "has no key `.sealed.a`; remove it"),
            (json!({"replicas": "hunter2"}), "needs `.replicas` to be a whole number"),
            (json!({"replicas": 1}), "refuses `.replicas`: it is less than the minimum of 2"),
            (json!({"mode": "IPVS"}), r#"needs `.mode` to be one of "ipvs", "iptables"; did you mean `ipvs`?"#),
            (json!({"share": true}), "needs `.share` to be text or a whole number"),
            (json!({"share": "hunter2"}), r#"refuses `.share`: it does not match "%$""#),
            (json!({"scaling": {}}), "needs `.scaling.enabled`; add it"),
            (json!({"hosts": [{"port": "x"}]}), "needs `.hosts.0.port` to be a whole number"),
        ] {
            let words =
                schema.faults(&configuration).into_iter().flat_map(|fault| [Some(fault.complaint), fault.advice]);
            assert_eq!(words.flatten().collect::<Vec<_>>().join("; ").replace("configurationValues", ""), expected);
        }
    }
}
