//! Tailscale's operator, as far as its finalizers and statuses show it.

use serde_json::{Value, json};

use super::client::{Client, Step, Truth, digest};
use super::{Operator, operator_ingress, operator_pods};
use crate::sandbox::kube::{Scope, crd, is_terminating, name_of};
use crate::sandbox::wire::{items, text, without_nulls};

const API: &str = "tailscale.com/v1alpha1";
const FINALIZER: &str = "tailscale.com/finalizer";
const API_SERVER_FINALIZER: &str = "tailscale.com/kube-apiserver-finalizer";
const PROXY_VALID: &str = "KubeAPIServerProxyValid";

/// What installing the operator adds to a cluster.
pub fn operator_objects() -> Vec<Value> {
    let mut objects = Vec::from(
        ["ProxyClass", "ProxyGroup", "Tailnet"].map(|kind| crd("tailscale.com", "v1alpha1", kind, Scope::Cluster)),
    );
    objects.push(json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "IngressClass",
        "metadata": {"name": "tailscale"}, "spec": {"controller": "tailscale.com/ts-ingress"},
    }));
    objects
}

pub(super) fn condition(object: &Value, name: &str, status: Truth, reason: &str, message: &str) -> Value {
    without_nulls(json!({
        "type": name, "status": status, "reason": reason, "message": message,
        "observedGeneration": object["metadata"]["generation"],
        "lastTransitionTime": object["metadata"]["creationTimestamp"],
    }))
}

/// Whether somebody else has the Tailscale Service svc:NAME. The operator does not watch the tailnet,
/// so its answer stands until `object` is edited.
pub(super) fn finds_taken(client: &Client<'_>, object: &Value, name: &str) -> bool {
    let edition = digest(&json!([object["metadata"]["uid"], object["metadata"]["annotations"], object["spec"]]));
    if client.actors.refused_by_operator.contains(&edition) {
        return true;
    }
    let service = client.state().tailnet.services.get(&format!("svc:{name}")).cloned();
    let is_taken = service.is_some_and(|service| is_api_server(object) || service.annotations.is_empty());
    if is_taken {
        client.edit_actors(|actors| _ = actors.refused_by_operator.insert(edition));
    }
    is_taken
}

pub(super) fn has_pods(group: &Value) -> bool {
    !items(&group["status"]["devices"]).is_empty()
}

/// The condition `name`, if it is about the object's present generation.
fn current<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let mut conditions = items(&object["status"]["conditions"]).iter();
    conditions.find(|found| found["type"] == name && found["observedGeneration"] == object["metadata"]["generation"])
}

fn has_ready(objects: &[Value], name: &str, condition: &str) -> bool {
    let found = objects.iter().find(|object| name_of(object) == name);
    found.and_then(|object| current(object, condition)).is_some_and(|found| found["status"] == "True")
}

pub(super) async fn reconcile(client: &Client<'_>) -> Step {
    let Some(mood) = client.actors.operator.as_ref().filter(|mood| **mood != Operator::Silent) else {
        return Ok(());
    };
    let mut classes = client.list_in(API, "ProxyClass", "").await?;
    for class in &mut classes {
        reconcile_class(client, class, mood).await?;
    }
    let services = client.list("v1", "Service").await?;
    let mut groups = client.list_in(API, "ProxyGroup", "").await?;
    for group in &mut groups {
        reconcile_group(client, group, &classes, mood).await?;
        if group["spec"]["type"] == "egress" && has_pods(group) && !is_terminating(group) {
            operator_pods::report_egress(client, group, &services).await?;
        }
    }
    for service in services.iter().filter(|service| service["spec"]["type"] == "ExternalName") {
        if let Some(group) = service["metadata"]["annotations"]["tailscale.com/proxy-group"].as_str() {
            reconcile_egress(client, service.clone(), has_ready(&groups, group, "ProxyGroupReady")).await?;
        }
    }
    operator_ingress::reconcile(client, &groups, &services).await
}

async fn reconcile_class(client: &Client<'_>, class: &mut Value, mood: &Operator) -> Step {
    if is_terminating(class) {
        return client.lift_finalizer(class, FINALIZER).await;
    }
    client.add_finalizer(class, FINALIZER).await?;
    let ready = match mood {
        Operator::RefusesClasses(message) => {
            condition(class, "ProxyClassReady", Truth::False, "ProxyClassInvalid", message)
        }
        _ => condition(class, "ProxyClassReady", Truth::True, "ProxyClassValid", "ProxyClassValid"),
    };
    client.patch_status(class, json!({"conditions": [ready]})).await
}

async fn reconcile_group(client: &Client<'_>, group: &mut Value, classes: &[Value], mood: &Operator) -> Step {
    // It takes a replica's name to find the certificate, which goes with the Tailscale Service.
    let finds_certificate = is_api_server(group) && has_pods(group);
    if is_terminating(group) {
        if finds_certificate {
            client.lift_finalizer(group, API_SERVER_FINALIZER).await?;
        }
        operator_pods::remove(client, group).await?;
        return client.lift_finalizer(group, FINALIZER).await;
    }
    if finds_certificate {
        client.add_finalizer(group, API_SERVER_FINALIZER).await?;
    }
    client.add_finalizer(group, FINALIZER).await?;
    if hindrance(group, classes, mood).is_none() && !client.actors.hold_operator_pods {
        let class = classes.iter().find(|class| group["spec"]["proxyClass"] == name_of(class));
        operator_pods::provide(client, group, class.map_or(&Value::Null, |class| &class["spec"])).await?;
    }
    let status = group_status(client, group, classes, mood);
    client.patch_status(group, status).await
}

fn is_api_server(group: &Value) -> bool {
    group["spec"]["type"] == "kube-apiserver"
}

/// Why the operator makes no pods for the group's present generation, as a reason and a message.
fn hindrance<'a>(group: &Value, classes: &[Value], mood: &'a Operator) -> Option<(&'a str, String)> {
    let spec = &group["spec"];
    let (replicas, class) = (spec["replicas"].as_u64().unwrap_or(2), text(&spec["proxyClass"]));
    let found = classes.iter().find(|found| name_of(found) == class);
    let has_init_container =
        found.is_some_and(|class| !class["spec"]["statefulSet"]["pod"]["tailscaleInitContainer"].is_null());
    match mood {
        Operator::RefusesGroups { reason, message } => Some((reason.as_str(), message.clone())),
        _ if !class.is_empty() && !has_ready(classes, class, "ProxyClassReady") => Some((
            "ProxyGroupCreating",
            format!("the ProxyGroup's ProxyClass \"{class}\" is not yet in a ready state, waiting..."),
        )),
        _ if is_api_server(group) && has_init_container => {
            Some(("ProxyGroupInvalid", "invalid ProxyGroup spec: this type has no init container".to_owned()))
        }
        // Each generation is seen being created before it is ready.
        _ if *mood == Operator::Creating || current(group, "ProxyGroupReady").is_none() => {
            Some(("ProxyGroupCreating", format!("0/{replicas} ProxyGroup pods running")))
        }
        _ => None,
    }
}

fn group_status(client: &Client<'_>, group: &Value, classes: &[Value], mood: &Operator) -> Value {
    let mut hindrance = hindrance(group, classes, mood);
    let mut status = json!({"devices": group["status"]["devices"]});
    let mut conditions = Vec::new();
    if hindrance.is_none() {
        let prefix = group["spec"]["hostnamePrefix"].as_str().unwrap_or(name_of(group));
        let device = |n| json!({"hostname": format!("{prefix}-{n}"), "tailnetIPs": [format!("100.80.0.{}", n + 1)]});
        status["devices"] = (0..group["spec"]["replicas"].as_u64().unwrap_or(2)).map(device).collect();
    }
    let has_pods = !items(&status["devices"]).is_empty();
    if hindrance.is_none() && is_api_server(group) {
        let name = group["spec"]["kubeAPIServer"]["hostname"].as_str().unwrap_or(name_of(group));
        let is_free = !finds_taken(client, group, name);
        let tailnet = &client.state().tailnet;
        conditions.push(if is_free {
            condition(group, PROXY_VALID, Truth::True, PROXY_VALID, PROXY_VALID)
        } else {
            let message = format!("error ensuring exclusive ownership of Tailscale Service svc:{name}");
            condition(group, PROXY_VALID, Truth::False, "KubeAPIServerProxyInvalid", &message)
        });
        // The group's own condition lags a turn behind that verdict.
        if !is_free || current(group, PROXY_VALID).is_none() {
            hindrance =
                Some(("ProxyGroupInvalid", "waiting for config in spec.kubeAPIServer to be marked valid".to_owned()));
        } else if !tailnet.has_https || !has_pods {
            let message = "waiting for proxies to start advertising the kube-apiserver proxy's hostname";
            hindrance = Some(("ProxyGroupCreating", message.to_owned()));
        }
        status["url"] = json!(hindrance.is_none().then(|| format!("https://{name}.{}", tailnet.dns_name)));
    }
    let is_ready = hindrance.is_none();
    let (reason, message) = hindrance.unwrap_or(("ProxyGroupReady", "ProxyGroupReady".to_owned()));
    let mut available = condition(group, "ProxyGroupAvailable", has_pods.into(), reason, &message);
    available["observedGeneration"] = 0.into();
    conditions.extend([available, condition(group, "ProxyGroupReady", is_ready.into(), reason, &message)]);
    status["conditions"] = conditions.into();
    status
}

async fn reconcile_egress(client: &Client<'_>, mut service: Value, is_ready: bool) -> Step {
    if is_terminating(&service) {
        return client.lift_finalizer(&mut service, FINALIZER).await;
    }
    client.add_finalizer(&mut service, FINALIZER).await?;
    let target = format!("ts-{}-x7k2p.tailscale.svc.cluster.local", name_of(&service));
    client.patch(&mut service, json!({"spec": {"externalName": target}})).await?;
    let reason = if is_ready { "Ready" } else { "ProxyGroupNotReady" };
    let ready = condition(&service, "TailscaleEgressSvcReady", is_ready.into(), reason, reason);
    client.patch_status(&mut service, json!({"conditions": [ready]})).await
}
