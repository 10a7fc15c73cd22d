//! A resource's fields as they may be printed or saved.
//!
//! Credentials are guessed only inside free-form documents. Elsewhere a key is a typed field or a name that the
//! user chose, such as that of an ingress entry, and says nothing of secrets.

use serde_json::Value;

use crate::text::redact;

/// The fields, of any kind, whose keys and values are the user's own.
const FREE_FORM: [&str; 11] = [
    "configurationValues",
    "tags",
    "labels",
    "annotations",
    "env",
    "command",
    "args",
    "httpHeaders",
    "options",
    "volumeAttributes",
    "data",
];

/// The value at `path`, which starts at the resource or at one of its Kubernetes objects.
pub fn field(path: &[&str], value: &Value) -> Value {
    if let Some(start) = path.iter().position(|key| FREE_FORM.contains(key)) {
        return redact::at_path(&path[start..], value);
    }
    match value {
        Value::String(text) => redact::unmistakable(text).into(),
        Value::Array(items) => items.iter().map(|item| field(&[], item)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, inner)| (key.clone(), field(&[key], inner))).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_free_form_document_is_guessed_from() {
        let resource = |secret: &str| {
            json!({
                "ingress": {"auth": "https to login:8080", "external-secrets": {"80": "hook:80"}},
                "proxy": {"url": format!("http://ci:{secret}@proxy")},
                "containers": [{"name": "credentials", "image": "a", "env": [{"name": "TOKEN", "value": secret}]}],
            })
        };
        assert_eq!(field(&[], &resource("hunter2")), resource(redact::HIDDEN));
        assert_eq!(field(&["volumes", "secrets", "mountPath"], &json!("/etc/a")), "/etc/a");
        assert_eq!(field(&["containers", "a", "env", "TOKEN", "value"], &json!("hunter2")), redact::HIDDEN);
    }
}
