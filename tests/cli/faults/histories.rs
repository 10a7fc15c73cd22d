//! Any sequence of manifests and foreign edits converges, leaves what is foreign alone, and plans
//! the same twice. The model says what each tag and configuration leaf must be after each apply.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{World, few_or_all};

type Pairs = BTreeMap<String, String>;

/// The maps that both trueup and others write to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Map {
    AddonTags,
    NodeSelector,
    ClusterTags,
    PoolTags,
}

const MAPS: [Map; 4] = [Map::AddonTags, Map::NodeSelector, Map::ClusterTags, Map::PoolTags];
const VERSIONS: [&str; 3] = ["v1.11.1-eksbuild.9", "v1.11.3-eksbuild.1", "v1.11.4-eksbuild.10"];

#[derive(Clone, Debug)]
struct Step {
    /// A value of `None` removes the key.
    foreign_edits: Vec<(Map, String, Option<String>)>,
    declared: [Pairs; 4],
    version: &'static str,
    has_extra_addon: bool,
}

fn any_step() -> impl Strategy<Value = Step> {
    // The long key makes the marker grow into a second tag and shrink again.
    let key = || prop_oneof![4 => "[a-c]", 1 => "[a-b]".prop_map(|letter| letter.repeat(120))];
    let value = || prop::sample::select(vec!["x", "1.10", "no", ""]).prop_map(str::to_owned);
    let pairs = || prop::collection::btree_map(key(), value(), 0..4);
    let edit = (prop::sample::select(MAPS.to_vec()), key(), prop::option::weighted(0.8, value()));
    (
        prop::collection::vec(edit, 0..5),
        [pairs(), pairs(), pairs(), pairs()],
        prop::sample::select(VERSIONS.to_vec()),
        any::<bool>(),
    )
        .prop_map(|(foreign_edits, declared, version, has_extra_addon)| Step {
            foreign_edits,
            declared,
            version,
            has_extra_addon,
        })
}

impl Step {
    fn manifest(&self) -> Value {
        let [addon_tags, node_selector, cluster_tags, pool_tags] = &self.declared;
        let configuration = if node_selector.is_empty() { json!({}) } else { json!({"nodeSelector": node_selector}) };
        let coredns = json!({"name": "coredns", "version": self.version, "tags": addon_tags, "configurationValues": configuration});
        let extra = self.has_extra_addon.then(|| json!({"name": "metrics-server"}));
        let addons: Vec<_> = [coredns].into_iter().chain(extra).collect();
        json!({
            "stack": "platform",
            "clusters": [
                {"name": "us", "eks": {"region": "us-east-1"}},
                {"name": "eu", "aks": {"subscription": crate::support::SUBSCRIPTION, "resourceGroup": "platform"}},
            ],
            "eksAddons": addons,
            "aksTags": [{"tags": cluster_tags, "pools": {"system": pool_tags}}],
        })
    }
}

fn with_live<T>(world: &World, map: Map, visit: impl FnOnce(&mut Pairs) -> T) -> T {
    let state = &mut *world.state();
    match map {
        Map::AddonTags => visit(&mut state.aws.cluster("us").addon("coredns").tags),
        Map::ClusterTags => visit(&mut state.azure.cluster("eu").resource.tags),
        Map::PoolTags => visit(&mut state.azure.cluster("eu").pool("system").tags),
        Map::NodeSelector => {
            let text = &mut state.aws.cluster("us").addon("coredns").configuration;
            let mut document: Value = serde_json::from_str(text.as_deref().unwrap()).unwrap();
            assert_eq!(document["replicaCount"], 7, "the foreign leaf was lost");
            let mut pairs = serde_json::from_value(document["nodeSelector"].take()).unwrap_or_default();
            let result = visit(&mut pairs);
            document["nodeSelector"] = json!(pairs);
            *text = Some(document.to_string());
            result
        }
    }
}

fn without_markers(world: &World, map: Map) -> Pairs {
    with_live(world, map, |pairs| pairs.clone().into_iter().filter(|(key, _)| !key.starts_with("trueup-")).collect())
}

/// The keys of one map that the stack owns, and those of them that outlive their declaration.
#[derive(Default)]
struct Model {
    owned: BTreeSet<String>,
    /// Each with the value that it had before the stack took it.
    kept: Pairs,
}

impl Model {
    /// What the map may hold after an apply. A dropped key of others keeps its value, or gets its original back
    /// while that is still on record.
    fn expect(&mut self, mut live: Pairs, declared: &Pairs, actual: &Pairs) -> Pairs {
        let taken_over = live.iter().filter(|(key, _)| declared.contains_key(*key) && !self.owned.contains(*key));
        self.kept.extend(taken_over.map(|(key, value)| (key.clone(), value.clone())));
        live.retain(|key, _| !self.owned.contains(key) || self.kept.contains_key(key));
        live.extend(self.kept.clone().into_iter().filter(|(key, original)| actual.get(key) == Some(original)));
        live.extend(declared.clone());
        self.kept.retain(|key, _| declared.contains_key(key));
        self.owned = declared.keys().cloned().collect();
        live
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: few_or_all(2, 8), max_shrink_iters: 30, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_history_converges_and_leaves_what_is_foreign_alone(steps in prop::collection::vec(any_step(), 3..6)) {
        let world = World::new();
        world.eks("us");
        world.aks("eu", &[]);
        world.install_addon("us", "aws-guardduty-agent", "v1.8.1-eksbuild.2");
        world.install_addon("us", "coredns", VERSIONS[0]);
        world.edit_addon("us", "coredns", |addon| addon.configuration = Some(r#"{"replicaCount": 7}"#.into()));
        let pool_settings = world.state().azure.cluster("eu").pool("system").properties.clone();
        let mut models: [Model; 4] = Default::default();

        for step in steps {
            for (map, key, value) in step.foreign_edits.clone() {
                with_live(&world, map, |pairs| match value {
                    Some(value) => pairs.insert(key, value),
                    None => pairs.remove(&key),
                });
            }
            let before = MAPS.map(|map| without_markers(&world, map));
            world.write("trueup.yaml", step.manifest().to_string());
            prop_assert_eq!(world.plan().stdout, world.plan().stdout);
            world.apply();

            for (index, live) in before.into_iter().enumerate() {
                let actual = without_markers(&world, MAPS[index]);
                prop_assert_eq!(&actual, &models[index].expect(live, &step.declared[index], &actual));
            }
            prop_assert_eq!(world.addon("us", "coredns").unwrap().version, step.version);
            prop_assert_eq!(world.addon("us", "metrics-server").is_some(), step.has_extra_addon);
            prop_assert!(world.addon("us", "aws-guardduty-agent").unwrap().tags.is_empty());
            prop_assert_eq!(world.state().azure.cluster("eu").pool("system").properties.clone(), pool_settings.clone());
        }
    }
}
