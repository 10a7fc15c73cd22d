use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, ListParams, Patch, PatchParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use trueup::sandbox::actors::{CONTROLLER_NAMESPACE, CONTROLLER_VERSION};
use trueup::sandbox::kube::READER_TOKEN;
use trueup::sandbox::tailscale::Key;

use crate::support::{Cluster, World, block_on};

fn config_maps(world: &World, namespace: Option<String>) -> Api<ConfigMap> {
    let kubeconfig = Kubeconfig::read_from(world.env("KUBECONFIG")).unwrap();
    block_on(async move {
        let options = KubeConfigOptions { context: Some("prod".into()), ..KubeConfigOptions::default() };
        let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.unwrap();
        config.proxy_url = None;
        let client = kube::Client::try_from(config).unwrap();
        namespace.map_or(Api::all(client.clone()), |namespace| Api::namespaced(client, &namespace))
    })
}

fn check_server_side_apply(world: &World, cluster: &Cluster) {
    cluster.create_namespace();
    let apply = |data: Value| {
        let api = config_maps(world, Some(cluster.namespace.clone()));
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c", "labels": {"a": "b"}}, "data": data});
        block_on(async move {
            match api.patch("c", &PatchParams::apply("mine"), &Patch::Apply(object)).await {
                Ok(_) => 200,
                Err(kube::Error::Api(status)) => status.code,
                Err(error) => panic!("{error}"),
            }
        })
    };
    assert_eq!(apply(json!({"kept": "1", "dropped": "2"})), 200);
    cluster.patch("ConfigMap", "c", json!({"data": {"foreign": "3"}}));
    assert_eq!(apply(json!({"kept": "1", "foreign": "4"})), 409);
    assert_eq!(apply(json!({"kept": "1"})), 200);
    assert_eq!(cluster.get("ConfigMap", "c")["data"], json!({"kept": "1", "foreign": "3"}));
    assert_eq!(world.writes().len(), 3);

    world.use_kube_token(READER_TOKEN);
    assert_eq!(apply(json!({})), 403);
    let api = config_maps(world, None);
    let listed = block_on(async move { api.list(&ListParams::default().labels("a=b")).await.unwrap() });
    let [found] = listed.items.as_slice() else { panic!("{listed:?}") };
    let mine = found.metadata.managed_fields.iter().flatten().find(|entry| entry.manager.as_deref() == Some("mine"));
    let owned = json!({"f:data": {"f:kept": {}}, "f:metadata": {"f:labels": {"f:a": {}}}});
    assert_eq!(mine.unwrap().fields_v1.as_ref().unwrap().0, owned);
}

#[test]
fn the_stand_in_applies_as_a_real_server_does() {
    let world = World::new();
    check_server_side_apply(&world, &world.kube("prod"));
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_real_server_applies_as_the_stand_in_does() {
    let world = World::new();
    check_server_side_apply(&world, &world.real_kube("prod"));
}

fn give_key(world: &World, cluster: &Cluster, secret: &str) {
    let key = Key { secret: secret.into(), expires: u64::MAX, preauthorized: true, ..Key::default() };
    world.state().tailnet.keys.insert(secret.into(), key);
    let config = json!({"Version": "alpha0", "Hostname": "out-0", "AuthKey": secret, "AdvertiseServices": ["svc:web"]});
    cluster.apply("Secret", "out-0-config", json!({"stringData": {"cap-106.hujson": config.to_string()}}));
}

fn apply_proxy(cluster: &Cluster, image: &str) {
    let egress = json!({"db": {"tailnetTarget": {"fqdn": "db.ts.net"}, "ports": [{"protocol": "TCP", "matchPort": 10000, "targetPort": 5432}]}});
    cluster.create_namespace();
    cluster.apply("ConfigMap", "out", json!({"data": {"egress-services": egress.to_string()}}));
    cluster.apply("Secret", "out-0", json!({}));
    cluster.apply(
        "Role",
        "out",
        json!({"rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "patch", "update"]}]}),
    );
    bind(cluster, "out");
    let container = json!({
        "name": "tailscale", "image": image,
        "env": [
            {"name": "TS_KUBE_SECRET", "value": "$(POD_NAME)"},
            {"name": "TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR", "value": "/etc/tsconfig/$(POD_NAME)"},
            {"name": "TS_EGRESS_PROXIES_CONFIG_PATH", "value": "/etc/proxies"},
        ],
        "volumeMounts": [{"name": "config", "mountPath": "/etc/tsconfig/out-0"}, {"name": "egress", "mountPath": "/etc/proxies"}],
    });
    let volumes = json!([{"name": "config", "secret": {"secretName": "out-0-config"}}, {"name": "egress", "configMap": {"name": "out"}}]);
    let spec = json!({
        "replicas": 1, "podManagementPolicy": "Parallel", "selector": {"matchLabels": {"app": "out"}},
        "template": {"metadata": {"labels": {"app": "out"}}, "spec": {"serviceAccountName": "out", "containers": [container], "volumes": volumes}},
    });
    cluster.apply("StatefulSet", "out", json!({"spec": spec}));
}

fn bind(cluster: &Cluster, name: &str) {
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name}],
    });
    cluster.apply("RoleBinding", name, binding);
}

fn check_pods(world: &World, cluster: &Cluster) {
    let status = || {
        world.sandbox.settle();
        cluster.get("StatefulSet", "out")["status"].clone()
    };
    cluster.actors(|actors| actors.logins_left = Some(0));
    apply_proxy(cluster, "tailscale:1");
    give_key(world, cluster, "first");
    assert_eq!((&status()["replicas"], &status()["readyReplicas"]), (&json!(1), &Value::Null));
    cluster.actors(|actors| actors.logins_left = None);
    assert_eq!(status()["readyReplicas"], 1);
    let device = world.tailnet().devices[&cluster.secret("out-0", "device_id").unwrap()].clone();
    assert_eq!(device.advertised, ["svc:web"]);
    assert!(cluster.secret("out-0", "egress-services").unwrap().contains("5432"));

    let old_pod = cluster.secret("out-0", "pod_uid");
    apply_proxy(cluster, "tailscale:2");
    assert_eq!(status()["currentRevision"], status()["updateRevision"]);
    assert_ne!(cluster.secret("out-0", "pod_uid"), old_pod);

    world.state().tailnet.devices.clear();
    assert_eq!(status()["readyReplicas"], 1, "a running proxy does not notice");
    cluster.delete("Pod", "out-0");
    assert_eq!(status()["readyReplicas"], Value::Null);
    assert_eq!(cluster.secret("out-0", "reissue_authkey").unwrap(), "first");
    give_key(world, cluster, "second");
    assert_eq!(status()["readyReplicas"], 1);
    assert_eq!(world.tailnet().hostnames(), ["out-0"]);

    cluster.delete("StatefulSet", "out");
    world.sandbox.settle();
    assert_eq!(cluster.names("Pod"), [""; 0]);
}

#[test]
fn pods_log_in_roll_and_ask_for_a_new_key() {
    let world = World::new();
    check_pods(&world, &world.kube("prod"));
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn pods_behave_the_same_on_a_real_server() {
    let world = World::new();
    check_pods(&world, &world.real_kube("prod"));
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_real_pod_security_refusal_becomes_an_event() {
    let world = World::new();
    let cluster = world.real_kube("prod");
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    cluster.patch("Namespace", &cluster.namespace, json!({"metadata": {"labels": labels}}));
    apply_proxy(&cluster, "tailscale:1");
    world.sandbox.settle();
    assert!(cluster.list("Event")[0]["message"].as_str().unwrap().contains("violates PodSecurity"));
}

fn check_runner_controller(world: &World, cluster: &Cluster) {
    cluster.create_namespace();
    cluster.apply("Secret", "github", json!({"stringData": {"github_token": "x"}}));
    cluster.apply(
        "Role",
        "linux-gha-rs-manager",
        json!({"metadata": {"finalizers": ["actions.github.com/cleanup-protection"]}}),
    );
    bind(cluster, "linux-gha-rs-manager");
    let apply = |version: &str| {
        let set = json!({
            "metadata": {
                "labels": {"app.kubernetes.io/version": version},
                "annotations": {"actions.github.com/cleanup-manager-role-name": "linux-gha-rs-manager"},
            },
            "spec": {"githubConfigUrl": "https://github.com/acme", "githubConfigSecret": "github"},
        });
        cluster.apply("AutoscalingRunnerSet", "linux", set);
        world.sandbox.settle();
    };
    apply(CONTROLLER_VERSION);
    assert_eq!(cluster.get("AutoscalingRunnerSet", "linux")["status"]["currentRunners"], 0);
    let pods = cluster.within(CONTROLLER_NAMESPACE).list("Pod");
    let listener = pods
        .iter()
        .find(|pod| pod["metadata"]["labels"]["actions.github.com/scale-set-namespace"] == cluster.namespace);
    assert_eq!(listener.unwrap()["status"]["phase"], "Running");

    cluster.actors(|actors| _ = actors.busy_runner_sets.insert("linux".into()));
    apply("0.13.1");
    assert!(cluster.get("AutoscalingRunnerSet", "linux")["metadata"]["deletionTimestamp"].is_string());
    cluster.actors(|actors| actors.busy_runner_sets.clear());
    assert_eq!(cluster.find("AutoscalingRunnerSet", "linux"), None);
    cluster.delete("Role", "linux-gha-rs-manager");
    assert_eq!(cluster.names("Role"), [""; 0]);
    let calls: Vec<_> = world.state().registrations.iter().map(|call| call.registered).collect();
    assert_eq!(calls, [true, false]);
}

#[test]
fn the_runner_controller_registers_a_set_and_deletes_one_of_another_version() {
    let world = World::new();
    let cluster = world.kube("prod");
    cluster.install_runner_controller(CONTROLLER_VERSION);
    check_runner_controller(&world, &cluster);
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn the_runner_controller_behaves_the_same_on_a_real_server() {
    let world = World::new();
    check_runner_controller(&world, &world.runner_kube("prod"));
}

fn check_operator(world: &World, cluster: &Cluster) {
    cluster.install_operator();
    cluster.create_namespace();
    let ready = |kind, name| {
        world.sandbox.settle();
        let object = cluster.get(kind, name);
        object["status"]["conditions"].as_array().unwrap().last().unwrap()["status"] == "True"
    };
    cluster.apply("ProxyGroup", "out", json!({"spec": {"type": "egress", "proxyClass": "small"}}));
    let metadata = json!({"annotations": {"tailscale.com/proxy-group": "out"}});
    cluster.apply(
        "Service",
        "db",
        json!({"metadata": metadata, "spec": {"type": "ExternalName", "externalName": "unset"}}),
    );
    let spec = json!({"type": "LoadBalancer", "loadBalancerClass": "tailscale", "ports": [{"port": 80}]});
    cluster.apply("Service", "web", json!({"metadata": metadata, "spec": spec}));
    assert!(!ready("ProxyGroup", "out"));
    cluster.apply("ProxyClass", "small", json!({"spec": {}}));
    assert!(ready("ProxyGroup", "out") && ready("Service", "db") && ready("Service", "web"));
    cluster.delete("ProxyGroup", "out");
    world.sandbox.settle();
    assert_eq!(cluster.find("ProxyGroup", "out"), None);
}

#[test]
fn the_operator_readies_a_group_once_its_class_exists() {
    let world = World::new();
    check_operator(&world, &world.kube("prod"));
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn the_operator_behaves_the_same_on_a_real_server() {
    let world = World::new();
    check_operator(&world, &world.private_kube("prod"));
}
