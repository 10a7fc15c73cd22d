//! Puts back a Service's port whose number or protocol was edited.
//!
//! Those two are the item's key, so the edit leaves an item of the editor's own under our port's
//! name. An apply cannot remove that item, and the server refuses a second one of the same name.

use anyhow::Result;
use k8s_openapi::api::core::v1::{Service, ServicePort};
use serde_json::{Value, json};

use crate::api::kube::Object;
use crate::api::kube::object::{SERVICE, items, text};
use crate::kinds::kubernetes::{Writer, whole};
use crate::model::Difference;

/// The start of such an item's name between the two writes, by which a later run finds it.
const SET_ASIDE: &str = "trueup-edited-";

/// None, for an object that is no Service.
pub fn of(object: &Object) -> Vec<ServicePort> {
    if object.id.of != SERVICE {
        return Vec::new();
    }
    object.typed::<Service>().ok().and_then(|service| service.spec?.ports).unwrap_or_default()
}

/// [`differences`] shows such a port, the same before and after it was set aside.
pub fn is_set_aside(port: &Value) -> bool {
    text(&port["name"]).starts_with(SET_ASIDE)
}

fn protocol(port: &ServicePort) -> &str {
    port.protocol.as_deref().unwrap_or("TCP")
}

fn is_edited(port: &ServicePort, wanted: &[ServicePort]) -> bool {
    let is_wanted = wanted.iter().any(|own| own.port == port.port && protocol(own) == protocol(port));
    let has_our_name = wanted.iter().any(|own| own.name == port.name);
    let is_set_aside = port.name.as_ref().is_some_and(|name| name.starts_with(SET_ASIDE));
    !is_wanted && (has_our_name || is_set_aside)
}

fn edited(wanted: &Object, live: &Object) -> Vec<ServicePort> {
    let wanted = of(wanted);
    of(live).into_iter().filter(|port| is_edited(port, &wanted)).collect()
}

pub fn differences(wanted: &Object, live: &Object) -> Vec<Difference> {
    let difference = |port: &ServicePort| Difference {
        path: format!("{}.spec.ports.{}/{}", wanted.id.short(), port.port, protocol(port)),
        ..whole(&wanted.id, "edited", ())
    };
    edited(wanted, live).iter().map(difference).collect()
}

fn set_aside(port: &ServicePort) -> ServicePort {
    ServicePort {
        name: Some(format!("{SET_ASIDE}{}-{}", protocol(port).to_lowercase(), port.port)),
        port: port.port,
        protocol: port.protocol.clone(),
        ..ServicePort::default()
    }
}

/// As [`Writer::apply`]. A Service may not be without ports, so ours come before the edited ones go.
pub async fn apply(writer: &mut Writer<'_>, wanted: &Object) -> Result<()> {
    let edited = writer.known(&wanted.id).map(|live| edited(wanted, live)).unwrap_or_default();
    if edited.is_empty() {
        return writer.apply(wanted).await;
    }
    let ours = of(wanted);
    let both: Vec<_> = ours.iter().cloned().chain(edited.iter().map(set_aside)).collect();
    let mut with_both = wanted.clone();
    with_both.json["spec"]["ports"] = json!(both);
    writer.apply(&with_both).await?;

    // A merge patch replaces the whole list, so the items go back as they came, with any field that the type lacks.
    let mut kept = Vec::new();
    for item in writer.known(&wanted.id).map(|live| items(&live["spec"]["ports"])).unwrap_or_default() {
        if !is_edited(&serde_json::from_value(item.clone())?, &ours) {
            kept.push(item.clone());
        }
    }
    let step = format!("removing an edited port from {}", wanted.id);
    writer.patch(&wanted.id, json!({"spec": {"ports": kept}}), &step).await
}
