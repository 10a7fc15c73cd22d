//! As `histories`, for the kinds that live in Kubernetes. A step may also be cut off and never finished.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::*;

const KINDS: [&str; 8] =
    ["AutoscalingRunnerSet", "ConfigMap", "Role", "RoleBinding", "Secret", "Service", "ServiceAccount", "StatefulSet"];
const NAMESPACE: &str = "work";

#[derive(Clone, Debug)]
struct Step {
    group: Option<Value>,
    set: Option<Value>,
    meddling: Vec<Meddling>,
    /// The run is killed after this many writes, and the next step's manifest follows.
    cut_off: Option<usize>,
}

#[derive(Clone, Debug)]
enum Meddling {
    Annotate,
    Scale,
    DeleteDevice,
    Delete(&'static str, &'static str),
}

fn any_group() -> impl Strategy<Value = Value> {
    let entries = prop::sample::subsequence(vec!["a", "b"], 0..=2);
    (any::<bool>(), 0..3, entries, prop::sample::select(vec!["tag:k8s", "tag:other"])).prop_map(|(is_egress, replicas, names, tag)| {
        let (direction, entry) = match is_egress {
            true => ("egress", json!({"ip": "100.64.9.9", "ports": [53]})),
            false => ("ingress", json!({"ports": [{"port": 80, "backend": "web.example.com:80"}]})),
        };
        let named = |name| {
            let mut entry = entry.clone();
            entry["name"] = json!(name);
            entry
        };
        let entries: Value = names.into_iter().map(named).collect();
        json!({"name": "g", "namespace": NAMESPACE, "type": direction, "replicas": replicas, "tags": [tag], direction: entries})
    })
}

fn any_set() -> impl Strategy<Value = Value> {
    let mode = prop::option::of(prop::sample::select(vec!["dind", "kubernetes-novolume"]));
    let secret = prop::sample::select(vec![json!("github"), json!({"github_token": {"fromEnv": "GH_TOKEN"}})]);
    (mode, secret, prop::option::of(1..3), prop::option::weighted(0.3, Just("gpu"))).prop_map(|(mode, secret, most, group)| {
        json!({
            "name": "s", "namespace": NAMESPACE, "githubConfigUrl": "https://github.com/acme", "githubConfigSecret": secret,
            "containerMode": {"type": mode}, "maxRunners": most, "runnerGroup": group,
        })
    })
}

fn any_step() -> impl Strategy<Value = Step> {
    let meddling = prop::sample::select(vec![
        Meddling::Annotate,
        Meddling::Scale,
        Meddling::DeleteDevice,
        Meddling::Delete("StatefulSet", "g"),
        Meddling::Delete("RoleBinding", "g"),
        Meddling::Delete("AutoscalingRunnerSet", "s"),
        Meddling::Delete("RoleBinding", "s-gha-rs-manager"),
    ]);
    let (group, set) = (prop::option::weighted(0.8, any_group()), prop::option::weighted(0.8, any_set()));
    (group, set, prop::collection::vec(meddling, 0..3), prop::option::weighted(0.35, 0..10usize))
        .prop_map(|(group, set, meddling, cut_off)| Step { group, set, meddling, cut_off })
}

fn all_objects(kube: &Cluster) -> Vec<(&'static str, Value)> {
    KINDS.iter().flat_map(|kind| kube.list(kind).into_iter().map(move |object| (*kind, object))).collect()
}

/// Returns the uids of the objects that it has annotated.
fn meddle(world: &World, kube: &Cluster, meddling: &Meddling) -> Vec<Value> {
    let patch = |kind, name: &str, patch| {
        kube.find(kind, name).map(|_| kube.patch(kind, name, patch)["metadata"]["uid"].clone())
    };
    match *meddling {
        Meddling::Annotate => {
            let annotate = |(kind, object): (_, Value)| {
                patch(
                    kind,
                    object["metadata"]["name"].as_str()?,
                    json!({"metadata": {"annotations": {"foreign": "x"}}}),
                )
            };
            return all_objects(kube).into_iter().filter_map(annotate).collect();
        }
        Meddling::Scale => drop(patch("StatefulSet", "g", json!({"spec": {"replicas": 1}}))),
        Meddling::DeleteDevice => drop(world.state().tailnet.devices.pop_first()),
        Meddling::Delete(kind, name) => kube.find(kind, name).into_iter().for_each(|_| kube.delete(kind, name)),
    }
    world.sandbox.settle();
    Vec::new()
}

fn declare(world: &World, group: &Option<Value>, set: &Option<Value>) {
    let clusters = json!([{"name": "prod", "kube": {"context": "prod"}}]);
    let manifest = json!({"stack": "platform", "clusters": clusters, "proxyGroups": group.as_slice(), "runnerScaleSets": set.as_slice()});
    world.write("trueup.yaml", manifest.to_string());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: few_or_all(1, 12), max_shrink_iters: 30, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_history_converges_and_leaves_nothing_behind(steps in prop::collection::vec(any_step(), 3..7)) {
        let world = World::new();
        world.set_env("GH_TOKEN", "a-credential");
        let kube = world.kube("prod").within(NAMESPACE);
        kube.install_runner_controller("0.14.2");
        kube.create_namespace();
        kube.apply("Secret", "github", json!({"stringData": {"github_token": "existing"}}));
        let mut annotated = Vec::new();

        for Step { group, set, meddling, cut_off } in steps {
            annotated.extend(meddling.iter().flat_map(|meddling| meddle(&world, &kube, meddling)));
            declare(&world, &group, &set);
            prop_assert_eq!(world.plan().stdout, world.plan().stdout);
            if let Some(writes) = cut_off {
                world.fault_at_write(writes, Fault::KillAfter);
                prop_assert!([0, -libc::SIGKILL].contains(&world.try_apply().code));
                world.clear_hooks();
                world.sandbox.settle();
                continue;
            }
            world.apply();

            let replicas = group.as_ref().map_or(0, |group| group["replicas"].as_u64().unwrap());
            prop_assert_eq!(world.tailnet().hostnames(), (0..replicas).map(|ordinal| format!("g-{ordinal}")).collect::<Vec<_>>());
            prop_assert!(world.tailnet().live_keys().is_empty());
            let live_set = kube.find("AutoscalingRunnerSet", "s");
            prop_assert_eq!(live_set.map(|live| live["spec"]["maxRunners"].clone()), set.map(|set| set["maxRunners"].clone()));
            for (kind, object) in all_objects(&kube).into_iter().filter(|(_, object)| annotated.contains(&object["metadata"]["uid"])) {
                prop_assert_eq!(&object["metadata"]["annotations"]["foreign"], "x", "{} {}", kind, object["metadata"]["name"]);
            }
        }

        declare(&world, &None, &None);
        world.apply();
        let left: Vec<_> = all_objects(&kube).into_iter().map(|(_, object)| object["metadata"]["name"].clone()).collect();
        prop_assert_eq!(left, ["github"]);
        let tailnet = world.tailnet();
        prop_assert!(tailnet.hostnames().is_empty() && tailnet.live_keys().is_empty() && tailnet.services.is_empty());
        prop_assert!(world.state().registrations.last().is_none_or(|call| !call.registered));
    }
}
