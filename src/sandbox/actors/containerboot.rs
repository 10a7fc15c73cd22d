//! The program in a Tailscale proxy pod: it reads its mounted files, logs in, and keeps its state Secret.

use std::collections::BTreeMap;
use std::net::IpAddr;

use base64::prelude::*;
use serde_json::{Value, json};

use super::certificates;
use super::client::{Client, Step, digest, stub};
use super::kubelet::{PodState, is_ready, pod_ip};
use crate::sandbox::kube::{decoded, name_of, namespace_of, secret_value};
use crate::sandbox::tailscale::Device;
use crate::sandbox::wire::{items, text};

/// Every private key in a state Secret starts with this, so a leak is easy to find.
pub const PRIVATE_KEY: &str = "privkey:5ec2e75ec2e7";

const CAPABILITY_VERSION: u32 = 142;
const PROFILE: &str = "profile-a1b2";
/// In the state Secret: the key with which a login failed.
const REQUEST: &str = "reissue_authkey";
const FATAL_VARIABLES: &[&str] = &[
    "TS_AUTHKEY",
    "TS_HOSTNAME",
    "TS_EXTRA_ARGS",
    "TS_ROUTES",
    "TS_ACCEPT_DNS",
    "TS_CLIENT_ID",
    "TS_CLIENT_SECRET",
    "TS_ID_TOKEN",
    "TS_AUDIENCE",
];
const CONFIG_FLAGS: &[&str] = &["locked", "acceptdns", "acceptroutes", "enabled", "nostatefulfiltering", "shieldsup"];
const CONFIG_VALUES: &[&str] =
    &["version", "hostname", "authkey", "serverurl", "advertiseservices", "advertiseroutes", "staticendpoints"];

/// What the pods of one namespace can mount, and the rules that bind them.
pub(super) struct Surroundings {
    secrets: Vec<Value>,
    config_maps: Vec<Value>,
    roles: Vec<Value>,
    bindings: Vec<Value>,
}

fn named<'a>(objects: &'a [Value], name: &str) -> Option<&'a Value> {
    objects.iter().find(|object| name_of(object) == name)
}

impl Surroundings {
    pub async fn read(client: &Client<'_>, namespace: &str) -> Step<Self> {
        const RBAC: &str = "rbac.authorization.k8s.io/v1";
        Ok(Self {
            secrets: client.list_in("v1", "Secret", namespace).await?,
            config_maps: client.list_in("v1", "ConfigMap", namespace).await?,
            roles: client.list_in(RBAC, "Role", namespace).await?,
            bindings: client.list_in(RBAC, "RoleBinding", namespace).await?,
        })
    }

    /// The first container's files by path, or `None` while a volume that it needs is missing.
    fn files(&self, pod: &Value) -> Option<BTreeMap<String, String>> {
        let mut files = BTreeMap::new();
        for mount in items(&pod["spec"]["containers"][0]["volumeMounts"]) {
            let volume = items(&pod["spec"]["volumes"]).iter().find(|volume| volume["name"] == mount["name"])?;
            let (source, found) = match (volume.get("secret"), volume.get("configMap")) {
                (Some(source), _) => (source, named(&self.secrets, text(&source["secretName"]))),
                (_, Some(source)) => (source, named(&self.config_maps, text(&source["name"]))),
                _ => continue,
            };
            let object = found.or((source["optional"] == true).then_some(&Value::Null))?;
            for field in ["data", "binaryData"] {
                let is_plain = field == "data" && object["kind"] == "ConfigMap";
                for (key, value) in object[field].as_object().into_iter().flatten() {
                    let content = if is_plain { text(value).to_owned() } else { decoded(value).unwrap_or_default() };
                    files.insert(format!("{}/{key}", text(&mount["mountPath"])), content);
                }
            }
        }
        Some(files)
    }

    pub fn secret(&self, name: &str) -> Option<&Value> {
        named(&self.secrets, name)
    }

    pub fn allows(&self, pod: &Value, verb: &str, secret: &str) -> bool {
        let has = |list: &Value, wanted: &str| items(list).iter().any(|item| item == wanted);
        let account = &pod["spec"]["serviceAccountName"];
        let bindings = self.bindings.iter();
        bindings
            .filter(|binding| items(&binding["subjects"]).iter().any(|subject| subject["name"] == *account))
            .filter_map(|binding| named(&self.roles, text(&binding["roleRef"]["name"])))
            .flat_map(|role| items(&role["rules"]))
            .filter(|rule| has(&rule["resources"], "secrets") && has(&rule["verbs"], verb))
            .any(|rule| items(&rule["resourceNames"]).is_empty() || has(&rule["resourceNames"], secret))
    }
}

pub(super) fn variable(pod: &Value, name: &str) -> Option<String> {
    let mut variables = items(&pod["spec"]["containers"][0]["env"]).iter();
    let found = variables.rfind(|variable| variable["name"] == name)?;
    Some(text(&found["value"]).replace("$(POD_NAME)", name_of(pod)))
}

/// What a pod finds in its files.
struct Setup {
    /// With lower-case field names: Go reads them in any case.
    config: Value,
    egress: Value,
    serve: Value,
}

impl Setup {
    /// The error is what the pod dies of.
    fn read(pod: &Value, files: &BTreeMap<String, String>) -> Result<Self, String> {
        if let Some(name) = FATAL_VARIABLES.iter().find(|name| variable(pod, name).is_some()) {
            return Err(format!("{name} cannot be set together with a config file"));
        }
        let parse = |path: &str| match files.get(path).filter(|content| !content.is_empty()) {
            None => Ok(Value::Null),
            Some(content) => serde_json::from_str(content).map_err(|_| format!("{path} is not valid JSON")),
        };
        let folder = variable(pod, "TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR").unwrap_or_default();
        let mut paths = (0..=CAPABILITY_VERSION).rev().map(|version| format!("{folder}/cap-{version}.hujson"));
        let path = paths.find(|path| files.contains_key(path)).ok_or("no tailscaled config file found")?;
        let mut config = json!({});
        for (name, value) in parse(&path)?.as_object().into_iter().flatten() {
            let field = name.to_lowercase();
            if !(CONFIG_VALUES.contains(&field.as_str())
                || CONFIG_FLAGS.contains(&field.as_str()) && value.is_boolean())
            {
                return Err(format!("error parsing config file: bad field {name}"));
            }
            config[field] = value.clone();
        }
        if config["version"] != "alpha0" {
            return Err("error parsing config file: unsupported version".into());
        }
        let serve = parse(&variable(pod, "TS_SERVE_CONFIG").unwrap_or_default())?;

        let folder = variable(pod, "TS_EGRESS_PROXIES_CONFIG_PATH").unwrap_or_default();
        let egress = parse(&format!("{folder}/egress-services"))?;
        for (name, service) in egress.as_object().into_iter().flatten() {
            let (ip, fqdn) = (text(&service["tailnetTarget"]["ip"]), text(&service["tailnetTarget"]["fqdn"]));
            let has_target = if ip.is_empty() { !fqdn.is_empty() } else { ip.parse::<IpAddr>().is_ok() };
            let is_known = |port: &Value| matches!(text(&port["protocol"]).to_lowercase().as_str(), "tcp" | "udp");
            if !has_target || !items(&service["ports"]).iter().all(is_known) {
                return Err(format!("egress service {name} has a bad target or protocol"));
            }
        }
        Ok(Self { config, egress, serve })
    }
}

/// Sets keys of the state Secret, and removes those with no value.
pub(super) async fn write(client: &Client<'_>, state: &mut Value, keys: &[(&str, Option<String>)]) -> Step {
    let changed: Vec<_> = keys.iter().filter(|(key, value)| secret_value(state, key) != *value).collect();
    if changed.is_empty() {
        return Ok(());
    }
    let data: BTreeMap<_, _> =
        changed.iter().map(|(key, value)| (key, value.as_ref().map(|value| BASE64_STANDARD.encode(value)))).collect();
    client.patch(state, json!({"data": data})).await
}

fn node_id(state: &Value) -> Option<String> {
    secret_value(state, "device_id").or_else(|| Some(profile(state)?["Config"]["NodeID"].as_str()?.to_owned()))
}

fn profile(state: &Value) -> Option<Value> {
    serde_json::from_str(&secret_value(state, &secret_value(state, "_current-profile")?)?).ok()
}

/// Takes a pod one step further. One that is not a Tailscale proxy is simply ready.
pub(super) async fn run(client: &Client<'_>, surroundings: &Surroundings, pod: &Value) -> Step<PodState> {
    let Some(files) = surroundings.files(pod) else {
        return Ok(PodState::Creating);
    };
    let Some(secret) = variable(pod, "TS_KUBE_SECRET") else {
        return Ok(PodState::Ready);
    };
    let setup = match Setup::read(pod, &files) {
        Ok(setup) => setup,
        Err(message) => return Ok(PodState::Crashing(message)),
    };
    let state = named(&surroundings.secrets, &secret).cloned();
    let uid = text(&pod["metadata"]["uid"]);
    let has_booted = state.as_ref().and_then(|state| secret_value(state, "pod_uid")).as_deref() == Some(uid);
    let Some(mut state) = state.filter(|_| has_booted || !is_ready(pod)) else {
        // A proxy that runs needs its Secret no more.
        let missing = PodState::Crashing(format!("the state Secret {secret} does not exist"));
        return Ok(if is_ready(pod) { PodState::Ready } else { missing });
    };
    if !has_booted {
        if !["get", "update", "patch"].iter().all(|verb| surroundings.allows(pod, verb, &secret)) {
            return Ok(PodState::Crashing(format!("missing permissions on the Secret {secret}")));
        }
        return boot(client, pod, &mut state, &setup).await.map(|()| PodState::Unready);
    }
    // Once it runs, it reads no key and does not notice that its device was deleted.
    let node = if is_ready(pod) { node_id(&state) } else { log_in(client, uid, &mut state, &setup).await? };
    let Some(node) = node else { return Ok(if is_ready(pod) { PodState::Ready } else { PodState::Unready }) };

    if !client.actors.logged_in.contains_key(uid) {
        client.edit_actors(|actors| _ = actors.logged_in.insert(uid.to_owned(), node.clone()));
    }
    let mut keys = update_device(client, &node, &setup).map(identity).unwrap_or_default();
    let has_rules = setup.egress.as_object().is_some_and(|services| !services.is_empty());
    if !client.actors.hold_egress_rules && (has_rules || secret_value(&state, "egress-services").is_some()) {
        keys.push(("egress-services", Some(egress_status(client, pod, &setup.egress).to_string())));
    }
    if !setup.serve.is_null() && secret_value(&state, "https_endpoint").is_none() {
        keys.push(("https_endpoint", certificates::https_endpoint(client, &node)));
    }
    write(client, &mut state, &keys).await?;
    certificates::issue(client, surroundings, pod, &node, &setup.serve).await.map(|()| PodState::Ready)
}

/// Whether the config has a key other than the one that the pod has asked to have replaced.
fn has_new_key(state: &Value, setup: &Setup) -> bool {
    let key = text(&setup.config["authkey"]);
    !key.is_empty() && secret_value(state, REQUEST).is_some_and(|failed| failed != key)
}

async fn boot(client: &Client<'_>, pod: &Value, state: &mut Value, setup: &Setup) -> Step {
    // Its predecessor may have been deleted by someone other than the controller.
    shut_down(client, pod).await?;
    let mut keys = vec![
        ("pod_uid", Some(text(&pod["metadata"]["uid"]).to_owned())),
        ("tailscale_capver", Some(CAPABILITY_VERSION.to_string())),
        ("egress-services", None),
        ("https_endpoint", None),
    ];
    keys.extend(has_new_key(state, setup).then_some((REQUEST, None)));
    write(client, state, &keys).await
}

/// The node that a starting proxy is logged in as. If that fails, for whatever reason, it asks for a
/// new key and waits. A later login with the old identity leaves the request where it is.
async fn log_in(client: &Client<'_>, uid: &str, state: &mut Value, setup: &Setup) -> Step<Option<String>> {
    if client.actors.waiting_for_key.contains(uid) {
        if has_new_key(state, setup) {
            // A different key makes the pod forget who it was.
            let forgotten =
                [REQUEST, "device_id", "device_fqdn", "device_ips", "_machinekey", "_current-profile", PROFILE];
            write(client, state, &forgotten.map(|key| (key, None))).await?;
            client.edit_actors(|actors| _ = actors.waiting_for_key.remove(uid));
        }
        return Ok(None);
    }
    if let Some(node) = client.actors.unrecorded_logins.get(uid) {
        return Ok((!client.actors.hold_login_records).then(|| node.clone()));
    }
    let key = text(&setup.config["authkey"]);
    if !client.actors.control_outage {
        let known = node_id(state).filter(|id| client.state().tailnet.devices.contains_key(id));
        if known.is_some() || client.actors.logins_left == Some(0) {
            return Ok(known);
        }
        if let Some(node) = register(client, key, text(&setup.config["hostname"])) {
            if !client.actors.hold_login_records {
                return Ok(Some(node));
            }
            client.edit_actors(|actors| _ = actors.unrecorded_logins.insert(uid.to_owned(), node));
            return Ok(None);
        }
        // Another pod of this turn may have taken the last login.
        if client.state().kube.get(client.cluster).is_some_and(|found| found.actors.logins_left == Some(0)) {
            return Ok(None);
        }
    }
    write(client, state, &[(REQUEST, Some(key.to_owned()))]).await?;
    client.edit_actors(|actors| _ = actors.waiting_for_key.insert(uid.to_owned()));
    Ok(None)
}

/// Spends the key on a new device, which is not connected yet.
fn register(client: &Client<'_>, key: &str, hostname: &str) -> Option<String> {
    let state = &mut *client.state();
    let logins_left = &mut state.kube.get_mut(client.cluster)?.actors.logins_left;
    let node = (*logins_left != Some(0)).then(|| state.tailnet.log_in(key, hostname))??;
    *logins_left = logins_left.map(|left| left - 1);
    state.tailnet.devices.get_mut(&node)?.connected = false;
    Some(node)
}

/// Tells the tailnet what the config says, if the device still exists.
fn update_device(client: &Client<'_>, node: &str, setup: &Setup) -> Option<Device> {
    let config = &setup.config;
    let tailnet = &mut client.state().tailnet;
    let (device, hostname) = (tailnet.devices.get_mut(node)?, text(&config["hostname"]));
    if !device.connected || !client.actors.advertise_needs_restart {
        device.advertised = serde_json::from_value(config["advertiseservices"].clone()).unwrap_or_default();
    }
    if device.hostname != hostname {
        device.hostname = hostname.to_owned();
        device.name = format!("{hostname}.{}", tailnet.dns_name);
    }
    let ports = |served: &Value| {
        served["TCP"].as_object().into_iter().flatten().map(|(port, _)| format!("tcp:{port}")).collect()
    };
    let services = setup.serve["Services"].as_object().into_iter().flatten();
    device.ports = services.map(|(name, served)| (name.clone(), ports(served))).collect();
    device.connected = true;
    Some(device.clone())
}

/// What a proxy that is logged in keeps in its state Secret.
fn identity(device: Device) -> Vec<(&'static str, Option<String>)> {
    let profile = json!({
        "Config": {"NodeID": device.node_id, "PrivateNodeKey": format!("{PRIVATE_KEY}01")},
        "Hostname": device.hostname, "AdvertiseServices": device.advertised,
    });
    vec![
        ("_machinekey", Some(format!("{PRIVATE_KEY}02"))),
        ("_current-profile", Some(PROFILE.to_owned())),
        (PROFILE, Some(profile.to_string())),
        ("device_id", Some(device.node_id)),
        ("device_fqdn", Some(format!("{}.", device.name))),
        ("device_ips", Some(json!(device.addresses).to_string())),
    ]
}

pub(super) fn egress_status(client: &Client<'_>, pod: &Value, egress: &Value) -> Value {
    let state = client.state();
    let mut services = json!({});
    for (name, service) in egress.as_object().into_iter().flatten() {
        let target = &service["tailnetTarget"];
        let addresses = match (text(&target["ip"]), text(&target["fqdn"])) {
            ("", fqdn) if state.tailnet.unresolvable.contains(fqdn.trim_end_matches('.')) => Value::Null,
            ("", _) => json!([format!("100.100.0.{}", digest(target).bytes().fold(1, |sum, byte| sum ^ byte))]),
            (ip, _) => json!([ip]),
        };
        // A pod reports ports in any order.
        let ports: Vec<_> = items(&service["ports"]).iter().rev().collect();
        let target = json!({"ip": text(&target["ip"]), "fqdn": text(&target["fqdn"])});
        services[name] = json!({"ports": ports, "tailnetTarget": target, "tailnetTargetIPs": addresses});
    }
    json!({"podIPv4": pod_ip(pod), "services": services})
}

/// A stopping pod withdraws its Services and goes offline.
pub(super) async fn shut_down(client: &Client<'_>, pod: &Value) -> Step {
    let Some(secret) = variable(pod, "TS_KUBE_SECRET") else {
        return Ok(());
    };
    let state = client.find(&stub("v1", "Secret", namespace_of(pod), &secret)).await?;
    if let Some(id) = state.as_ref().and_then(node_id)
        && let Some(device) = client.state().tailnet.devices.get_mut(&id)
    {
        device.connected = false;
        device.advertised.clear();
    }
    Ok(())
}

/// The devices of pods that were deleted behind the controller's back go offline. They are still listed as hosts.
pub(super) fn disconnect_vanished(client: &Client<'_>, pods: &[Value]) {
    let exists = |uid: &str| pods.iter().any(|pod| pod["metadata"]["uid"] == uid);
    for (uid, node) in client.actors.logged_in.iter().filter(|(uid, _)| !exists(uid)) {
        client.state().tailnet.devices.entry(node.clone()).and_modify(|device| device.connected = false);
        client.edit_actors(|actors| _ = actors.logged_in.remove(uid));
    }
}
