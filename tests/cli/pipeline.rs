//! trueup as a step of a pipeline: exit codes, formats, approval and saved plans.

mod approval;
mod formats;
mod identity;
mod inert;
mod options;
mod plan_file;
mod planted;
mod review;
mod saved;
mod secrets;
mod streams;
pub mod terminal;
mod text;
mod workflows;

use trueup::sandbox::{Reply, Service, Verdict};

use crate::support::*;

const CLUSTERS: &str = "stack: platform
clusters:
  - {name: us, eks: {region: us-east-1}}
  - {name: eu, aks: {subscription: 00000000-0000-0000-0000-000000000000, resourceGroup: platform}}
";
const ENTRIES: &str = "eksAddons: [{name: coredns, version: latest}]\naksTags: [{tags: {team: core}}]";

/// An EKS cluster `us` and an AKS cluster `eu`, with one change due on each.
pub fn two_clouds() -> World {
    let world = World::new();
    world.eks("us");
    world.aks("eu", &[]);
    declare(&world, ENTRIES);
    world
}

/// Writes the manifest of [`two_clouds`] with these entries.
pub fn declare(world: &World, entries: &str) {
    world.write("trueup.yaml", format!("{CLUSTERS}{}\n", textwrap::dedent(entries)));
}

/// Makes EKS clusters `c-1` and up, and gives the start of a manifest for them. The first is a canary.
pub fn many_clusters(world: &World, count: usize) -> String {
    let entry = |number| {
        world.eks(&format!("c-{number}"));
        format!("  - {{name: c-{number}, eks: {{region: us-east-1}}, labels: {{canary: '{}'}}}}\n", number == 1)
    };
    format!("stack: platform\nclusters:\n{}", (1..=count).map(entry).collect::<String>())
}

pub fn deny_eks(world: &World, message: &'static str) {
    world.before(move |request, _| match request.service {
        Service::Eks => Verdict::Reply(Reply::error(Service::Eks, 403, "AccessDeniedException", message)),
        _ => Verdict::Proceed,
    });
}
