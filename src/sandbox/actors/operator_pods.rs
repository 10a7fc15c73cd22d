//! The StatefulSet that Tailscale's operator runs for a group, and its pods' reports on egress rules.

use base64::prelude::*;
use serde_json::{Value, json};

use super::client::{Client, Step, digest, owner_reference, stub};
use super::containerboot::egress_status;
use crate::sandbox::kube::name_of;
use crate::sandbox::wire::{text, without_nulls};

const NAMESPACE: &str = "tailscale";

fn replicas(group: &Value) -> u64 {
    group["spec"]["replicas"].as_u64().unwrap_or(2)
}

/// An object of the operator's namespace that goes with the group.
fn owned(group: &Value, api_version: &str, kind: &str, name: &str) -> Value {
    let mut object = stub(api_version, kind, NAMESPACE, name);
    object["metadata"]["ownerReferences"] = owner_reference(group);
    object["metadata"]["labels"] = json!({
        "tailscale.com/managed": "true", "tailscale.com/parent-resource-type": "proxygroup",
        "tailscale.com/parent-resource": name_of(group),
    });
    object
}

/// `class` is the spec of the group's class, or null.
pub(super) async fn provide(client: &Client<'_>, group: &Value, class: &Value) -> Step {
    let pod = &class["statefulSet"]["pod"];
    let program = if group["spec"]["type"] == "kube-apiserver" { "k8s-proxy" } else { "tailscale" };
    let image =
        pod["tailscaleContainer"]["image"].as_str().map_or(format!("tailscale/{program}:v1.102.3"), str::to_owned);
    let mut set = owned(group, "apps/v1", "StatefulSet", name_of(group));
    let labels = set["metadata"]["labels"].clone();
    set["metadata"]["annotations"] = class["statefulSet"]["annotations"].clone();
    // The digest stands for the rest of the class, a change of which replaces the pods too.
    set["spec"] = json!({
        "replicas": replicas(group), "selector": {"matchLabels": labels},
        "template": {
            "metadata": {"labels": labels, "annotations": {"sandbox/class": digest(pod)}},
            "spec": {"containers": [{"name": program, "image": image}]},
        },
    });
    let set = without_nulls(set);
    client.ensure(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})).await?;
    let mut live = client.ensure(&set).await?;
    // The server fills in a container's defaults, so the template is sent only when the class has changed.
    let mut patch = json!({"metadata": set["metadata"], "spec": {"replicas": replicas(group)}});
    if live["spec"]["template"]["metadata"]["annotations"] != set["spec"]["template"]["metadata"]["annotations"] {
        patch["spec"]["template"] = set["spec"]["template"].clone();
    }
    client.patch(&mut live, patch).await
}

/// Writes into each replica's state Secret what its pod makes of the group's egress Services.
pub(super) async fn report_egress(client: &Client<'_>, group: &Value, services: &[Value]) -> Step {
    let mut rules = json!({});
    for service in services {
        let annotations = &service["metadata"]["annotations"];
        if annotations["tailscale.com/proxy-group"] == name_of(group) && service["spec"]["type"] == "ExternalName" {
            let target = |key: &str| text(&annotations[format!("tailscale.com/tailnet-{key}")]);
            rules[name_of(service)] = json!({"tailnetTarget": {"fqdn": target("fqdn"), "ip": target("ip")}});
        }
    }
    let report = BASE64_STANDARD.encode(egress_status(client, group, &rules).to_string());
    for ordinal in 0..replicas(group) {
        let mut state = client.ensure(&owned(group, "v1", "Secret", &format!("{}-{ordinal}", name_of(group)))).await?;
        client.patch(&mut state, json!({"data": {"egress-services": report}})).await?;
    }
    Ok(())
}

/// Does the garbage collector's work for a group that goes.
pub(super) async fn remove(client: &Client<'_>, group: &Value) -> Step {
    for (api_version, kind) in [("apps/v1", "StatefulSet"), ("v1", "Secret")] {
        for object in client.list_in(api_version, kind, NAMESPACE).await? {
            if object["metadata"]["ownerReferences"][0]["uid"] == group["metadata"]["uid"] {
                client.delete(&object).await?;
            }
        }
    }
    Ok(())
}
