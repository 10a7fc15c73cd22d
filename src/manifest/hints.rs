//! What to write in place of a key that was pasted from another tool.

use serde_json::Value;

use super::SectionFormat;
use super::shape::Shape;

/// Terraform writes `role_arn`, eksctl `roleARN` and trueup `roleArn`.
fn is_same_word(one: &str, other: &str) -> bool {
    let letters = |key: &str| key.replace(['_', '-'], "").to_lowercase();
    letters(one) == letters(other)
}

/// For a key that `shape` does not have. The shape's own `x-hints` come first.
pub fn instead_of(key: &str, shape: Shape) -> Option<String> {
    let properties = shape.properties()?;
    let mut own = shape.0.get("x-hints").and_then(Value::as_object).into_iter().flatten();
    if let Some((_, hint)) = own.find(|(foreign, _)| is_same_word(foreign, key)) {
        return hint.as_str().map(str::to_owned);
    }
    properties.keys().find(|ours| is_same_word(ours, key)).map(|ours| format!("write `{ours}`"))
}

pub fn at_top_level(key: &str, kinds: &[SectionFormat]) -> Option<&'static str> {
    if matches!(key, "apiVersion" | "kind") {
        return Some("a manifest starts with `stack: NAME` instead; remove it");
    }
    let mut hints = kinds.iter().flat_map(|kind| kind.top_level_hints);
    hints.find(|(foreign, _)| *foreign == key).map(|(_, hint)| *hint)
}
