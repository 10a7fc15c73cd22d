//! EKS's three tag calls, and its rules for tags.

use serde_json::{Value, json};

use super::{EksCluster, error};
use crate::sandbox::{Reply, Request, Tags};

fn is_reserved(text: &str) -> bool {
    text.to_lowercase().starts_with("aws:")
}

/// `live` with `added` over it, or the rule that this breaks.
pub(super) fn merged(live: &Tags, added: &Value) -> Result<Tags, String> {
    let added: Tags = serde_json::from_value(added.clone()).unwrap_or_default();
    if added.is_empty() {
        return Err("Tags must be a map with at least one entry".into());
    }
    let is_allowed = |c: char| c.is_alphanumeric() || " +-=._:/@".contains(c);
    for (key, value) in &added {
        if !(1..=128).contains(&key.chars().count()) || value.chars().count() > 256 {
            return Err(format!("Tag {key}: keys have 1 to 128 characters, and values at most 256"));
        }
        if !key.chars().chain(value.chars()).all(is_allowed) {
            return Err(format!("Tag {key} contains invalid characters"));
        }
        if is_reserved(key) || is_reserved(value) {
            return Err(format!("Tag {key} uses the reserved prefix aws:"));
        }
    }
    let tags: Tags = live.clone().into_iter().chain(added).collect();
    if tags.keys().filter(|key| !is_reserved(key)).count() > 50 {
        return Err("A resource can have at most 50 tags".into());
    }
    Ok(tags)
}

pub(super) fn handle(request: &Request, cluster: Option<&mut EksCluster>) -> Result<Value, Reply> {
    let bad_request = |message: &str| error(400, "BadRequestException", message);
    let arn = &request.segments()[1];
    let tags = cluster.and_then(|cluster| tags_of(cluster, arn));
    let tags = tags.ok_or_else(|| error(404, "NotFoundException", &format!("{arn} was not found")))?;
    match request.operation.as_str() {
        "TagResource" => *tags = merged(tags, &request.json()["tags"]).map_err(|why| bad_request(&why))?,
        "UntagResource" => {
            let keys = request.params("tagKeys");
            if !(1..=50).contains(&keys.len()) || keys.iter().any(|key| is_reserved(key)) {
                return Err(bad_request("tagKeys must name 1 to 50 keys, none of them reserved"));
            }
            tags.retain(|key, _| !keys.contains(key));
        }
        _ => return Ok(json!({"tags": tags})),
    }
    Ok(json!({}))
}

fn tags_of<'a>(cluster: &'a mut EksCluster, arn: &str) -> Option<&'a mut Tags> {
    cluster.advance();
    if cluster.arn("cluster", "") == arn {
        return Some(&mut cluster.tags);
    }
    let name = arn.split('/').nth(2)?;
    if cluster.addon_arn(name)? != arn {
        return None;
    }
    Some(&mut cluster.addons.get_mut(name)?.tags)
}
