//! The two of AKS's Deployment Safeguards that proxies meet: a floor under requests, and no privileged pods.

use serde_json::Value;

use super::error;
use crate::sandbox::wire::{Reply, items, text};

/// Each resource, with the unit and the amount of the least that may be requested.
const FLOORS: [(&str, &str, u64); 2] = [("cpu", "m", 100), ("memory", "Mi", 100)];

pub(super) fn admit(kind: &str, object: &mut Value) -> Result<(), Reply> {
    let is_privileged = |container: &Value| container["securityContext"]["privileged"] == true;
    if kind == "Pod" && items(&object["spec"]["containers"]).iter().any(is_privileged) {
        let message = "admission webhook \"validation.gatekeeper.sh\" denied the request: \
                       [azurepolicy-k8sazurev2noprivilege] Privileged container is not allowed";
        return Err(error(403, "Forbidden", message));
    }
    if kind == "StatefulSet" {
        let containers = object.pointer_mut("/spec/template/spec/containers").and_then(Value::as_array_mut);
        containers.into_iter().flatten().for_each(raise_requests);
    }
    Ok(())
}

fn raise_requests(container: &mut Value) {
    for (resource, unit, least) in FLOORS {
        let Some(request) = container.pointer_mut(&format!("/resources/requests/{resource}")) else { continue };
        if text(request)
            .strip_suffix(unit)
            .and_then(|amount| amount.parse::<u64>().ok())
            .is_some_and(|amount| amount < least)
        {
            *request = format!("{least}{unit}").into();
        }
    }
}
