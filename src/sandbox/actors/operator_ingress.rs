//! What Tailscale's operator does for the Services and Ingresses of an ingress group.

use serde_json::{Value, json};

use super::client::{Client, Step, Truth};
use super::operator::{condition, finds_taken, has_pods};
use crate::sandbox::kube::{is_terminating, name_of, namespace_of};
use crate::sandbox::wire::{items, text};

const VALID: &str = "TailscaleIngressSvcValid";
const CONFIGURED: &str = "TailscaleIngressSvcConfigured";

fn group_name(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"]["tailscale.com/proxy-group"].as_str()
}

fn hostname(object: &Value) -> &str {
    let stated = object["metadata"]["annotations"]["tailscale.com/hostname"].as_str();
    stated.or(object["spec"]["tls"][0]["hosts"][0].as_str()).unwrap_or(name_of(object))
}

/// Why the operator does not offer the object, which is one of `all`.
fn fault(client: &Client<'_>, object: &Value, all: &[&Value]) -> Option<String> {
    let name = hostname(object);
    if all.iter().filter(|other| hostname(other) == name).count() > 1 {
        return Some(format!("found duplicate {} for hostname \"{name}\"", text(&object["kind"])));
    }
    finds_taken(client, object, name).then(|| format!("error ensuring ownership of Tailscale Service svc:{name}"))
}

pub(super) async fn reconcile(client: &Client<'_>, groups: &[Value], services: &[Value]) -> Step {
    // Without a pod of the group it does nothing, and lifts no finalizer.
    let is_served =
        |object: &Value| groups.iter().any(|group| group_name(object) == Some(name_of(group)) && has_pods(group));
    let is_exposed = |service: &&Value| service["spec"]["type"] == "LoadBalancer" && group_name(service).is_some();
    let services: Vec<_> = services.iter().filter(is_exposed).collect();
    for service in services.iter().filter(|service| is_served(service)) {
        let fault = fault(client, service, &services);
        reconcile_service(client, (*service).clone(), fault).await?;
    }

    let classes = client.list_in("networking.k8s.io/v1", "IngressClass", "").await?;
    let has_class =
        |ingress: &&Value| classes.iter().any(|class| ingress["spec"]["ingressClassName"] == name_of(class));
    let ingresses = client.list("networking.k8s.io/v1", "Ingress").await?;
    let ingresses: Vec<_> = ingresses.iter().filter(has_class).collect();
    for ingress in ingresses.iter().filter(|ingress| is_served(ingress)) {
        let fault = fault(client, ingress, &ingresses);
        reconcile_ingress(client, (*ingress).clone(), fault).await?;
    }
    Ok(())
}

async fn reconcile_service(client: &Client<'_>, mut service: Value, fault: Option<String>) -> Step {
    const FINALIZER: &str = "tailscale.com/service-pg-finalizer";
    if is_terminating(&service) {
        return client.lift_finalizer(&mut service, FINALIZER).await;
    }
    let mut status = json!({});
    // It sets the first of these conditions only ever to false.
    let mut verdict = match fault {
        Some(fault) => condition(&service, VALID, Truth::False, "IngressSvcInvalid", &fault),
        None => {
            client.add_finalizer(&mut service, FINALIZER).await?;
            let name = format!("{}.{}", hostname(&service), client.state().tailnet.dns_name);
            status["loadBalancer"] = json!({"ingress": [{"hostname": name, "ip": "100.80.1.1", "ipMode": "VIP"}]});
            condition(&service, CONFIGURED, Truth::True, "IngressSvcConfigured", "proxy backends ready and advertising")
        }
    };
    verdict["observedGeneration"] = 0.into();
    let others = items(&service["status"]["conditions"]).iter().filter(|found| found["type"] != verdict["type"]);
    status["conditions"] = others.chain([&verdict]).cloned().collect();
    client.patch_status(&mut service, status).await
}

async fn reconcile_ingress(client: &Client<'_>, mut ingress: Value, fault: Option<String>) -> Step {
    const FINALIZER: &str = "tailscale.com/ingress-pg-finalizer";
    if is_terminating(&ingress) {
        return client.lift_finalizer(&mut ingress, FINALIZER).await;
    }
    if let Some(fault) = fault {
        return complain(client, &ingress, "InvalidIngressConfiguration", &fault).await;
    }
    client.add_finalizer(&mut ingress, FINALIZER).await?;
    if !client.state().tailnet.has_https {
        return complain(
            client,
            &ingress,
            "HTTPSNotEnabled",
            "HTTPS is not enabled on the tailnet; ingress may not work",
        )
        .await;
    }
    // The name shows a turn before the certificate does.
    let mut address = json!({"hostname": format!("{}.{}", hostname(&ingress), client.state().tailnet.dns_name)});
    if !items(&ingress["status"]["loadBalancer"]["ingress"]).is_empty() {
        address["ports"] = json!([{"port": 443, "protocol": "TCP"}]);
    }
    client.patch_status(&mut ingress, json!({"loadBalancer": {"ingress": [address]}})).await
}

async fn complain(client: &Client<'_>, ingress: &Value, reason: &str, message: &str) -> Step {
    let namespace = namespace_of(ingress);
    let uid = text(&ingress["metadata"]["uid"]);
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "type": "Warning", "reason": reason, "message": message,
        "metadata": {"namespace": namespace, "name": format!("{uid}.{}", reason.to_lowercase())},
        "involvedObject": {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "namespace": namespace, "name": name_of(ingress), "uid": uid},
        "lastTimestamp": client.now(),
    });
    client.ensure(&event).await.map(drop)
}
