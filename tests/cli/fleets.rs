//! Fleets: discovery, placements and waves.

mod checked;
mod choosing;
mod discovery;
mod every_kind;
mod example;
mod gate;
mod history;
mod incident;
mod pasting;
mod removals;
mod rollback;
mod rollback_limits;
mod schedule;
mod short_form;
mod steadiness;
mod trials;
mod versions;
mod waves;

use std::ops::Deref;

use serde_json::Value;
use trueup::sandbox::aws::{Issue, Outcome};
use trueup::sandbox::{Reply, Service, State, Verdict};

use crate::support::*;

const OLD: &str = "v1.11.3-eksbuild.1";
const NEW: &str = "v1.11.4-eksbuild.2";
const NEWEST: &str = "v1.11.4-eksbuild.10";
/// The canaries, then groups of two.
const CANARY_FIRST: &str = "decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 2, decisionGroups: \
    [{groupName: canary, groupClusterSelector: {labelSelector: {matchLabels: {canary: 'yes'}}}}]}}";
const CANARY: &str = "labels: {canary: 'yes'}";
const DEGRADES: Outcome = Outcome::Degrades { heals_after: None };

/// A world whose manifest is written again whenever a part of it changes.
struct Fleet {
    world: World,
    /// Each cluster's name, its cloud, and the rest of its entry.
    clusters: Vec<(String, String, String)>,
    placement: String,
    rest: String,
}

impl Deref for Fleet {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Fleet {
    /// EKS clusters, and coredns at [`OLD`] declared on the placement `main`.
    fn of(names: &[&str]) -> Self {
        let mut fleet =
            Self { world: World::new(), clusters: Vec::new(), placement: String::new(), rest: String::new() };
        fleet.want(OLD);
        for name in names {
            fleet.add(name, "");
        }
        fleet
    }

    /// The waves are `z-canary`; `a` and `b`; `c`.
    fn in_three_waves() -> Self {
        let mut fleet = Self::of(&["a", "b", "c"]);
        fleet.add("z-canary", CANARY).place(CANARY_FIRST);
        fleet
    }

    /// Applies what is declared, and forgets the requests.
    fn settle(&mut self) -> &mut Self {
        self.run(&["apply", "--auto-approve", "--no-soak"]).succeeds();
        self.clear_log();
        self
    }

    fn add(&mut self, name: &str, fields: &str) -> &mut Self {
        self.add_in(REGION, name, fields)
    }

    fn add_in(&mut self, region: &str, name: &str, fields: &str) -> &mut Self {
        self.world.eks_in(trueup::sandbox::aws::ACCOUNT, region, name);
        self.clusters.push((name.into(), format!("eks: {{region: {region}}}"), fields.into()));
        self.save()
    }

    fn add_aks(&mut self, name: &str, fields: &str) -> &mut Self {
        self.world.aks(name, &[]);
        let cloud = format!("aks: {{subscription: {SUBSCRIPTION}, resourceGroup: {GROUP}}}");
        self.clusters.push((name.into(), cloud, fields.into()));
        self.save()
    }

    /// Replaces the rest of the cluster's entry.
    fn set(&mut self, name: &str, fields: &str) -> &mut Self {
        self.clusters.iter_mut().find(|cluster| cluster.0 == name).unwrap().2 = fields.into();
        self.save()
    }

    /// Replaces the fields of the placement `main`.
    fn place(&mut self, fields: &str) -> &mut Self {
        self.placement = fields.into();
        self.save()
    }

    /// Replaces what follows the placement `main`, which may begin with more placements.
    fn declare(&mut self, yaml: &str) -> &mut Self {
        self.rest = textwrap::dedent(yaml);
        self.save()
    }

    fn want(&mut self, version: &str) -> &mut Self {
        self.declare(&format!("eksAddons: [{{name: coredns, placement: main, version: {version}}}]"))
    }

    fn save(&mut self) -> &mut Self {
        let entry = |(name, cloud, fields): &(String, String, String)| format!("{{name: {name}, {cloud}, {fields}}}");
        let clusters = self.clusters.iter().map(entry).collect::<Vec<_>>().join(", ");
        let Self { placement, rest, .. } = self;
        let text =
            format!("stack: platform\nclusters: [{clusters}]\nplacements:\n- {{name: main, {placement}}}\n{rest}\n");
        self.world.write("trueup.yaml", text);
        self
    }
}

/// The first placement, as `placements -o json` has it.
#[track_caller]
fn choice(world: &World) -> Value {
    world.run_read_only(&["placements", "-o", "json"]).succeeds().json()[0].clone()
}

#[track_caller]
fn chosen(world: &World) -> Vec<String> {
    serde_json::from_value(choice(world)["clusters"].clone()).unwrap()
}

#[track_caller]
fn apply_with(world: &World, flags: &[&str]) -> Output {
    world.run(&[&["apply", "--auto-approve", "--allow-delete"], flags].concat())
}

/// The cluster of each write, in order, without the marker's writes that come with an update. Clears the log.
fn written(world: &World) -> Vec<String> {
    let writes = world.writes();
    let is_updated =
        |cluster: &str| writes.iter().any(|write| write.cluster == cluster && write.operation == "UpdateAddon");
    let counted = writes.iter().filter(|write| write.operation != "TagResource" || !is_updated(&write.cluster));
    let clusters = counted.map(|write| write.cluster.clone()).collect();
    world.clear_log();
    clusters
}

/// As [`written`], for writes that run side by side.
fn written_sorted(world: &World) -> Vec<String> {
    let mut clusters = written(world);
    clusters.sort();
    clusters
}

fn denied(service: Service) -> Verdict {
    Verdict::Reply(Reply::error(service, 403, "AccessDeniedException", "not allowed"))
}

fn make_unreadable(world: &World, cluster: &'static str) {
    world.before(move |request, _| if request.cluster == cluster { denied(request.service) } else { Verdict::Proceed });
}

fn degrade(state: &mut State, cluster: &str) {
    let addon = state.aws.cluster(cluster).addon("coredns");
    (addon.status, addon.issues) = ("DEGRADED".into(), vec![Issue::too_few_replicas()]);
}

#[track_caller]
fn version_on(world: &World, cluster: &str) -> String {
    world.addon(cluster, "coredns").unwrap().version
}

#[track_caller]
fn configuration_on(world: &World, cluster: &str) -> Value {
    serde_json::from_str(world.addon(cluster, "coredns").unwrap().configuration.as_deref().unwrap_or("{}")).unwrap()
}
