//! The StatefulSet of a standalone group.

use k8s_openapi::api::apps::v1::{StatefulSet, StatefulSetSpec, StatefulSetUpdateStrategy};
use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, Container, EnvVar, EnvVarSource, HTTPGetAction, Lifecycle, LifecycleHandler,
    ObjectFieldSelector, PodSpec, PodTemplateSpec, Probe, SecretVolumeSource, SecurityContext,
    TopologySpreadConstraint, Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::{Value, json};

use super::objects::{config_map_id, selector, tailscaled_config};
use super::{https, replica};
use crate::api::kube::Object;
use crate::api::kube::object::{STATEFUL_SET, items};
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::spec::GroupType;
use crate::text::digest;

/// Every pod mounts this many optional config Secrets, so that scaling leaves the template as it is.
pub const MOST_REPLICAS: u32 = 32;
pub const HEALTH_PORT: u16 = 9002;
pub const CONTAINER: &str = "tailscale";
const CONFIG_HASH: &str = "trueup/config-hash";
const SPREAD_ANNOTATION: &str = "trueup/spread";
const PROXIES_FOLDER: &str = "/etc/proxies";
const ENABLE_FORWARDING: &str = "echo 1 > /proc/sys/net/ipv4/ip_forward && if [ -e /proc/sys/net/ipv6/conf/all/forwarding ]; then echo 1 > /proc/sys/net/ipv6/conf/all/forwarding; fi";
const POD_FIELDS: [&str; 10] = [
    "nodeSelector",
    "nodeName",
    "tolerations",
    "affinity",
    "topologySpreadConstraints",
    "priorityClassName",
    "imagePullSecrets",
    "securityContext",
    "dnsPolicy",
    "dnsConfig",
];

/// Variables that are fatal beside a config file, or that the group's wiring rests on.
pub fn is_reserved_variable(name: &str) -> bool {
    let fatal = [
        "TS_AUTHKEY",
        "TS_AUTH_KEY",
        "TS_HOSTNAME",
        "TS_EXTRA_ARGS",
        "TS_ROUTES",
        "TS_ACCEPT_DNS",
        "TS_CLIENT_ID",
        "TS_CLIENT_SECRET",
        "TS_ID_TOKEN",
        "TS_AUDIENCE",
    ];
    let wiring = [
        "POD_NAME",
        "POD_UID",
        "POD_IP",
        "POD_IPS",
        "TS_KUBE_SECRET",
        "TS_STATE_DIR",
        "TS_USERSPACE",
        "TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR",
        "TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT",
        "TS_ENABLE_HEALTH_CHECK",
        "TS_ENABLE_METRICS",
        "TS_LOCAL_ADDR_PORT",
        "TS_EGRESS_PROXIES_CONFIG_PATH",
        "TS_SERVE_CONFIG",
    ];
    fatal.contains(&name) || wiring.contains(&name)
}

/// Whether it was written with the default that spreads its pods over nodes.
pub fn is_spread(stateful_set: &Object) -> bool {
    stateful_set.annotation(SPREAD_ANNOTATION).is_some()
}

/// A preference only, so that a cluster with fewer nodes than replicas still runs them all.
fn spread_over_nodes(group: Blueprint) -> TopologySpreadConstraint {
    TopologySpreadConstraint {
        max_skew: 1,
        topology_key: "kubernetes.io/hostname".to_owned(),
        when_unsatisfiable: "ScheduleAnyway".to_owned(),
        label_selector: Some(LabelSelector { match_labels: Some(selector(group)), ..LabelSelector::default() }),
        ..TopologySpreadConstraint::default()
    }
}

/// With `spread`, the pods spread over nodes unless the class has constraints of its own.
pub fn stateful_set(group: Blueprint, spread: bool) -> Object {
    let spec = StatefulSetSpec {
        replicas: Some(group.settings.replicas().cast_signed()),
        selector: LabelSelector { match_labels: Some(selector(group)), ..LabelSelector::default() },
        // One replica that cannot log in must not hold up the others. Updates still go one by one.
        pod_management_policy: Some("Parallel".to_owned()),
        update_strategy: Some(StatefulSetUpdateStrategy {
            type_: Some("RollingUpdate".to_owned()),
            rolling_update: None,
        }),
        min_ready_seconds: Some(20),
        template: template(group),
        ..StatefulSetSpec::default()
    };
    let set = StatefulSet { spec, ..StatefulSet::default() };
    let mut set = group.object(group.id(STATEFUL_SET, group.name), &set);
    if spread {
        set = set.with_annotation(SPREAD_ANNOTATION, "true");
        set.json["spec"]["template"]["spec"]["topologySpreadConstraints"] = json!([spread_over_nodes(group)]);
    }
    add_class(&mut set.json, group);
    set
}

fn template(group: Blueprint) -> PodTemplateSpec {
    // A running proxy may miss a new Service in its file, so all but the key restarts the pods.
    // A pod does not report which serve config it has, so only a restart shows that a new one works.
    let configuration = json!([tailscaled_config(group, 0), super::ingress::serve_config(group)]);
    let hash = digest(&configuration.to_string())[..16].to_owned();
    let metadata = ObjectMeta {
        labels: Some(selector(group)),
        annotations: Some([(CONFIG_HASH.to_owned(), hash)].into()),
        ..ObjectMeta::default()
    };
    let spec = PodSpec {
        service_account_name: Some(group.name.to_owned()),
        init_containers: is_egress(group).then(|| vec![sysctler(group)]),
        containers: vec![proxy(group)],
        volumes: Some(volumes(group)),
        termination_grace_period_seconds: Some(45),
        ..PodSpec::default()
    };
    PodTemplateSpec { metadata: Some(metadata), spec: Some(spec) }
}

fn is_egress(group: Blueprint) -> bool {
    group.form.group_type == GroupType::Egress
}

fn privileged() -> SecurityContext {
    SecurityContext { privileged: Some(true), ..SecurityContext::default() }
}

fn slot(ordinal: u32) -> String {
    format!("tailscaledconfig-{ordinal}")
}

fn volumes(group: Blueprint) -> Vec<Volume> {
    let rules = ConfigMapVolumeSource { name: config_map_id(group).name, ..ConfigMapVolumeSource::default() };
    let mut volumes = vec![Volume { name: "proxies".to_owned(), config_map: Some(rules), ..Volume::default() }];
    for ordinal in 0..MOST_REPLICAS {
        let config = SecretVolumeSource {
            secret_name: Some(replica::config_name(group.name, ordinal)),
            optional: Some(true),
            ..SecretVolumeSource::default()
        };
        volumes.push(Volume { name: slot(ordinal), secret: Some(config), ..Volume::default() });
    }
    volumes
}

fn sysctler(group: Blueprint) -> Container {
    Container {
        name: "sysctler".to_owned(),
        image: Some(group.settings.image().to_owned()),
        command: Some(vec!["/bin/sh".to_owned(), "-c".to_owned()]),
        args: Some(vec![ENABLE_FORWARDING.to_owned()]),
        security_context: Some(privileged()),
        ..Container::default()
    }
}

fn local_request(path: &str) -> Option<HTTPGetAction> {
    let port = IntOrString::Int(HEALTH_PORT.into());
    Some(HTTPGetAction { path: Some(path.to_owned()), port, ..HTTPGetAction::default() })
}

/// It has no liveness probe, which would kill a pod that waits for a new key.
fn proxy(group: Blueprint) -> Container {
    let slots = (0..MOST_REPLICAS)
        .map(|ordinal| (slot(ordinal), format!("/etc/tsconfig/{}", replica::pod_name(group.name, ordinal))));
    let mounts = [("proxies".to_owned(), PROXIES_FOLDER.to_owned())].into_iter().chain(slots);
    let mount = |(name, mount_path)| VolumeMount { name, mount_path, read_only: Some(true), ..VolumeMount::default() };
    // /healthz answers up to 20 seconds before the pod carries traffic. The probe itself must outlast
    // that: Services ignore `minReadySeconds`, and so do most releases when they update a Parallel set.
    let probe = Probe {
        http_get: local_request("/healthz"),
        period_seconds: Some(5),
        success_threshold: Some(6),
        ..Probe::default()
    };
    let drain = LifecycleHandler {
        http_get: local_request("/internal-egress-services-preshutdown"),
        ..LifecycleHandler::default()
    };
    Container {
        name: CONTAINER.to_owned(),
        image: Some(group.settings.image().to_owned()),
        env: Some(environment(group)),
        volume_mounts: Some(mounts.map(mount).collect()),
        readiness_probe: Some(probe),
        security_context: is_egress(group).then(privileged),
        lifecycle: is_egress(group).then(|| Lifecycle { pre_stop: Some(drain), ..Lifecycle::default() }),
        ..Container::default()
    }
}

/// The order matters: `$(X)` expands only an earlier variable.
fn environment(group: Blueprint) -> Vec<EnvVar> {
    let own = [
        ("POD_NAME", "metadata.name"),
        ("POD_UID", "metadata.uid"),
        ("POD_IP", "status.podIP"),
        ("POD_IPS", "status.podIPs"),
    ];
    let own = own.map(|(name, path)| {
        let field = ObjectFieldSelector { api_version: Some("v1".to_owned()), field_path: path.to_owned() };
        let source = EnvVarSource { field_ref: Some(field), ..EnvVarSource::default() };
        EnvVar { name: name.to_owned(), value: None, value_from: Some(source) }
    });
    let app = format!("k8s-operator-proxygroup-{}", group.form.group_type.word());
    let serve_config = format!("{PROXIES_FOLDER}/{}", super::ingress::serve_config_name(group));
    let mut fixed = vec![
        ("TS_KUBE_SECRET", "$(POD_NAME)"),
        ("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR", "/etc/tsconfig/$(POD_NAME)"),
        ("TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT", "false"),
        ("TS_ENABLE_HEALTH_CHECK", "true"),
        ("TS_ENABLE_METRICS", if group.settings.wants_metrics() { "true" } else { "false" }),
        ("TS_INTERNAL_APP", &app),
    ];
    if is_egress(group) {
        fixed.extend([
            ("TS_USERSPACE", "false"),
            ("TS_DEBUG_FIREWALL_MODE", "auto"),
            ("TS_EGRESS_PROXIES_CONFIG_PATH", PROXIES_FOLDER),
        ]);
    } else {
        // tailscaled forwards TCP in its own network stack, which needs no privilege.
        fixed.extend([("TS_USERSPACE", "true"), ("TS_SERVE_CONFIG", &serve_config)]);
    }
    if !group.settings.https.is_empty() {
        // Without the second, a renewal fails once pod 0 has lost its state, and with it its ACME account.
        fixed.extend([(https::SHARE_VARIABLE, "true"), ("TS_DEBUG_ACME_FORCE_RENEWAL", "true")]);
    }
    let fixed = fixed.into_iter().map(|(name, value)| EnvVar {
        name: name.to_owned(),
        value: Some(value.to_owned()),
        value_from: None,
    });
    own.into_iter().chain(fixed).collect()
}

/// The class's values go in as JSON, so that they reach Kubernetes as they were written.
fn add_class(set: &mut Value, group: Blueprint) {
    let pod = group.settings.pod();
    add_metadata(&group.settings.class["statefulSet"], &mut set["metadata"]);
    let template = &mut set["spec"]["template"];
    add_metadata(pod, &mut template["metadata"]);
    let spec = &mut template["spec"];
    copy(pod, spec, &POD_FIELDS);
    customise(&mut spec["containers"][0], &pod["tailscaleContainer"]);
    if is_egress(group) {
        let (class, container) = (&pod["tailscaleInitContainer"], &mut spec["initContainers"][0]);
        copy(class, container, &["image"]);
        customise(container, class);
    }
}

fn add_metadata(class: &Value, metadata: &mut Value) {
    for map in ["labels", "annotations"] {
        for (key, value) in class[map].as_object().into_iter().flatten() {
            metadata[map][key] = value.clone();
        }
    }
}

fn copy(from: &Value, to: &mut Value, keys: &[&str]) {
    for key in keys.iter().filter(|key| !from[**key].is_null()) {
        to[*key] = from[*key].clone();
    }
}

fn customise(container: &mut Value, class: &Value) {
    copy(class, container, &["imagePullPolicy", "resources", "securityContext"]);
    let added = items(&class["env"]);
    if !added.is_empty() {
        let kept =
            items(&container["env"]).iter().filter(|own| added.iter().all(|variable| variable["name"] != own["name"]));
        container["env"] = kept.chain(added).cloned().collect();
    }
}
