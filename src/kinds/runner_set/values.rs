//! Takes an entry as a values.yaml has it to one form, so that entries merge.

use crate::manifest::{Data, Field, Node, Problems, Style, infer};

/// The chart's keys that win over the release's own name and namespace, each with the key that it replaces.
const OVERRIDES: [(&str, &str); 2] = [("runnerScaleSetName", "name"), ("namespaceOverride", "namespace")];
/// The chart's optional values. To Helm, a key with nothing after it is not given, here or further in.
const OPTIONAL: [&str; 19] = [
    "runnerScaleSetName",
    "namespaceOverride",
    "runnerGroup",
    "scaleSetLabels",
    "runnerScaleSetLabels",
    "minRunners",
    "maxRunners",
    "proxy",
    "githubServerTLS",
    "keyVault",
    "containerMode",
    "template",
    "listenerTemplate",
    "listenerMetrics",
    "listenerConfig",
    "controllerServiceAccount",
    "labels",
    "annotations",
    "resourceMeta",
];
/// Where the chart's own values.yaml has `""` for "not set".
const EMPTY_TEXTS: [&str; 8] = [
    "runnerScaleSetName",
    "namespaceOverride",
    "runnerGroup",
    "github_token",
    "github_app_id",
    "github_app_installation_id",
    "github_app_private_key",
    "type",
];

/// Where the chart takes `{}` for "not set".
const EMPTY_MAPS: [&str; 3] = ["githubServerTLS", "keyVault", "controllerServiceAccount"];

pub fn canonical(entry: &Node, problems: &mut Problems) -> Node {
    if entry.fields().is_empty() {
        return entry.clone();
    }
    let mut fields: Vec<Field> = without_empty_texts(entry).fields().iter().filter_map(tidied).collect();
    for (key, replaced) in OVERRIDES {
        rename(&mut fields, key, replaced);
    }
    let value_of = |key: &str| fields.iter().find(|field| &*field.key == key).map(|field| &field.value);
    if let (Some(ours), Some(other)) = (value_of("scaleSetLabels"), value_of("runnerScaleSetLabels"))
        && ours.to_json() != other.to_json()
    {
        problems.add(&other.at, format!("`scaleSetLabels` has another value at {}; remove one of the two", ours.at));
    }
    rename(&mut fields, "runnerScaleSetLabels", "scaleSetLabels");
    with_account_metadata_moved(entry.with_fields(fields))
}

/// `None` for a field that stands for "not given".
fn tidied(field: &Field) -> Option<Field> {
    let key = &*field.key;
    if OPTIONAL.contains(&key) && field.value.is_blank() {
        return None;
    }
    let mut value = field.value.clone();
    if OPTIONAL.contains(&key) || key == "githubConfigSecret" {
        value = without_blank_keys(&value);
    }
    if matches!(key, "githubConfigSecret" | "containerMode" | "keyVault") && !value.fields().is_empty() {
        value = without_empty_texts(&value);
    }
    if EMPTY_MAPS.contains(&key) && matches!(&value.data, Data::Map(fields) if fields.is_empty()) {
        return None;
    }
    Some(field.with(with_numbers(&value, Some(key))))
}

/// Gives a field another key, in place of any that has it.
fn rename(fields: &mut Vec<Field>, from: &str, to: &str) {
    if fields.iter().any(|field| &*field.key == from) {
        fields.retain(|field| &*field.key != to);
    }
    for field in fields.iter_mut().filter(|field| &*field.key == from) {
        field.key = to.into();
    }
}

/// `{a:b}` is a blank key as well, but a slip that must still be reported.
fn without_blank_keys(node: &Node) -> Node {
    match &node.data {
        Data::List(items) => node.with(Data::List(items.iter().map(without_blank_keys).collect())),
        Data::Map(fields) => {
            let given = fields.iter().filter(|field| !field.value.is_blank() || field.key.contains(':'));
            node.with_fields(given.map(|field| field.with(without_blank_keys(&field.value))))
        }
        _ => node.clone(),
    }
}

/// Only a `""` that was typed: one that a variable left must not pass for "not set".
fn without_empty_texts(map: &Node) -> Node {
    let is_unset = |field: &Field| {
        let key: &str = &field.key;
        EMPTY_TEXTS.contains(&key) && matches!(&field.value.data, Data::Scalar(text, Style::Text) if text.is_empty())
    };
    map.with_fields(map.fields().iter().filter(|field| !is_unset(field)).cloned())
}

/// Charts before 0.11 took the annotations of the runners' account under `containerMode`.
fn with_account_metadata_moved(entry: Node) -> Node {
    const ACCOUNT: &str = "kubernetesModeServiceAccount";
    let Some(mode) = entry.get("containerMode") else { return entry };
    let (moved, rest): (Vec<_>, Vec<_>) = mode.fields().iter().cloned().partition(|field| &*field.key == ACCOUNT);
    let metadata = entry.get("resourceMeta");
    if moved.is_empty() || metadata.is_some_and(|all| !matches!(all.data, Data::Map(_)) || all.get(ACCOUNT).is_some()) {
        return entry;
    }
    let metadata = metadata.map(Node::fields).unwrap_or_default().iter().cloned().chain(moved);
    let field = |key: &str, value: Node| Field { key: key.into(), at: mode.at.clone(), value };
    let changed = [field("containerMode", mode.with_fields(rest)), field("resourceMeta", mode.with_fields(metadata))];
    let others = entry.fields().iter().filter(|field| !matches!(&*field.key, "containerMode" | "resourceMeta"));
    entry.with_fields(others.cloned().chain(changed))
}

/// The CRD takes a quantity as a whole number or as text, so `cpu: 0.5` must go as text.
/// And to Helm, a file mode of `0755` is octal. `key` is the node's own, which a list's item lacks.
fn with_numbers(node: &Node, key: Option<&str>) -> Node {
    let are_amounts = matches!(key, Some("requests" | "limits"));
    match &node.data {
        Data::List(items) => node.with(Data::List(items.iter().map(|item| with_numbers(item, None)).collect())),
        Data::Map(fields) => node.with_fields(fields.iter().map(|field| match &field.value.data {
            Data::Scalar(text, Style::Plain) if are_amounts && infer(text).is_f64() => {
                field.with(field.value.with(Data::Scalar(text.clone(), Style::Text)))
            }
            _ => field.with(with_numbers(&field.value, Some(&field.key))),
        })),
        Data::Scalar(text, Style::Plain) if matches!(key, Some("mode" | "defaultMode")) => {
            let digits = text.strip_prefix("0o").or(text.strip_prefix('0'));
            let mode = digits.and_then(|digits| u32::from_str_radix(digits, 8).ok());
            mode.map_or_else(|| node.clone(), |mode| node.with(Data::Scalar(mode.to_string().into(), Style::Plain)))
        }
        _ => node.clone(),
    }
}
