//! A group in `status` and `export`.

use serde_json::json;

use super::anchor::Group;
use super::observe::Details;
use super::settings::{Blueprint, Settings};
use super::spec::Mode;
use super::{CLASSES_KEY, ProxyGroups, image, operator, plan, standalone};
use crate::kind::Draft;
use crate::model::export::Entry;
use crate::model::{Status, Warning, shown};
use crate::text::digest;

#[derive(serde::Serialize)]
pub struct Device {
    pub hostname: String,
    pub addresses: Vec<String>,
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "device {}: {}", self.hostname, self.addresses.join(", "))
    }
}

pub fn status(group: &Group, details: Option<&Details>) -> Status {
    let mut status = Status { health: "unknown".to_owned(), ..Status::default() };
    let Some(form) = &group.form else { return status };
    let settings = group.applied.clone().unwrap_or_default();
    status.details.push(format!("{}, {}", form.group_type.word(), form.mode.word()));
    status.facts.extend([
        ("type", json!(form.group_type)),
        ("mode", json!(form.mode)),
        ("replicas", json!(settings.replicas())),
    ]);
    status.facts.insert("namespace", json!(group.anchor.as_ref().map(|_| &form.namespace)));
    let image = match form.mode {
        Mode::Standalone => group.applied.as_ref().map(Settings::image),
        Mode::Operator => {
            details.and_then(|details| details.operator.pod_set.as_ref()?.image()).or(settings.image.as_deref())
        }
    };
    status.version = image.map(image::tag).unwrap_or_default().to_owned();
    status.details.extend(image.map(|image| format!("image {image}")));
    status.facts.insert("image", json!(image));
    let Some(details) = details else { return status };

    // Only the objects that are written bear the stack's name, and this writes none.
    let blueprint = Blueprint { stack: "", name: &group.name, form, settings: &settings };
    let health = plan::health(blueprint, details);
    let devices = match form.mode {
        Mode::Standalone => standalone::devices(blueprint, &details.held),
        Mode::Operator => operator::devices(blueprint, &details.held),
    };
    status.healthy = Some(health.waiting.is_none());
    status.health = if health.waiting.is_some() { "not ready" } else { "ready" }.to_owned();
    status.details.extend(health.waiting.map(|waiting| waiting.reason).into_iter().chain(health.notes));
    status.facts.insert("devices", json!(devices));
    status
}

pub fn export(item: &Draft<ProxyGroups>, warnings: &mut Vec<Warning>) -> Option<Entry> {
    let group = item.live.as_deref().filter(|_| item.in_scope)?;
    let mut skip = |why: &str| {
        warnings.push(Warning::new(&item.subject.address(), format!("left out, since {why}")));
        None
    };
    if let Some(owner) = group.claims.others.keys().next() {
        return skip(&format!("stack {owner} owns it"));
    }
    let (Some(form), Some(settings)) = (&group.form, &group.applied) else {
        return skip("it is not a complete group of a type that trueup knows");
    };
    let Settings {
        replicas,
        tags,
        tailnet,
        hostname_prefix,
        image,
        proxy_class,
        class,
        egress,
        ingress,
        https,
        kube_api_server,
        certificates: _,
    } = settings;
    if shown::field(&[], class) != *class {
        return skip("its class holds what looks like a credential");
    }
    if let Some(users) = item.details.as_ref().and_then(|details| details.operator.other_users()) {
        let left_out = format!("left out, since trueup did not write them: {users}; they keep using the group");
        warnings.push(Warning::new(&item.subject.address(), left_out));
    }
    // Groups with equal classes share one.
    let class_name = (!class.is_null()).then(|| format!("class-{}", &digest(&class.to_string())[..6]));
    let class = class_name.iter().map(|name| {
        class.as_object().into_iter().flatten().fold(named(name), |entry, (key, value)| entry.with(key, value))
    });
    let egress = egress.iter().map(|(name, entry)| {
        named(name).with(if entry.ip.is_empty() { "fqdn" } else { "ip" }, entry.host()).with("ports", &entry.ports)
    });
    let forward = |(port, backend)| Entry::default().with("port", port).with("backend", backend);
    let ingress =
        ingress.iter().map(|(name, ports)| named(name).with("ports", ports.iter().map(forward).collect::<Vec<_>>()));
    let https =
        https.iter().map(|(name, backend)| named(name).with("https", Entry::default().with("backend", backend)));
    let entry = named(&group.name)
        .with("type", form.group_type)
        .with("mode", form.mode)
        .with("namespace", group.anchor.as_ref().map(|_| &form.namespace))
        .with("replicas", replicas)
        .with("tags", tags)
        .with("tailnet", tailnet)
        .with("hostnamePrefix", hostname_prefix)
        .with("image", image)
        .with("proxyClass", class_name.as_ref().or(proxy_class.as_ref()))
        .with("onRemove", group.claims.readable().next().map(|marker| marker.on_remove))
        .with("egress", egress.collect::<Vec<_>>())
        .with("ingress", ingress.chain(https).collect::<Vec<_>>())
        .with("kubeAPIServer", Some(kube_api_server).filter(|settings| !settings.is_unset()));
    Some(entry.with(CLASSES_KEY, class.collect::<Vec<_>>()))
}

fn named(name: &str) -> Entry {
    Entry::default().with("name", name)
}
