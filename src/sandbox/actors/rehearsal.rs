//! Trouble with proxy groups and runner sets to rehearse with: the pods of their next change do not work.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::PodFailure;
use super::client::{Client, digest};
use crate::sandbox::State;
use crate::sandbox::kube::{KubeCluster, name_of};
use crate::sandbox::rehearsal::{Named, matching};

/// What is in store for one StatefulSet or runner set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Spoilt {
    failure: PodFailure,
    /// The revision that it had when the trouble was set, if it existed.
    good: Option<String>,
    /// The first other revision that it was given.
    bad: Option<String>,
}

/// A change of a runner set's spec restarts its listener. Only one of a StatefulSet's template restarts its pods.
pub(super) fn revision(workload: &Value) -> String {
    digest(if workload["kind"] == "StatefulSet" { &workload["spec"]["template"] } else { &workload["spec"] })
}

/// Takes the workload's present revision for the bad one, if it is the first since the trouble was set.
pub(super) fn note_revision(client: &Client, workload: &Value) {
    let (name, revision) = (name_of(workload), Some(revision(workload)));
    if client.actors.spoilt.get(name).is_some_and(|spoilt| spoilt.bad.is_none() && spoilt.good != revision) {
        client.edit_actors(|actors| {
            actors.spoilt.get_mut(name).into_iter().for_each(|spoilt| spoilt.bad = revision.clone())
        });
    }
}

/// What befalls the pods that this revision of the workload has.
pub(super) fn failure(client: &Client, name: &str, revision: &str) -> Option<PodFailure> {
    let state = client.state();
    let spoilt = state.kube.get(client.cluster)?.actors.spoilt.get(name)?;
    (spoilt.bad.as_deref() == Some(revision)).then_some(spoilt.failure)
}

fn find<'a>(cluster: &'a KubeCluster, name: &str) -> Option<&'a Value> {
    cluster.all("statefulsets").chain(cluster.all("autoscalingrunnersets")).find(|object| name_of(object) == name)
}

pub(in crate::sandbox) fn exists(state: &State, name: &str) -> bool {
    state.kube.values().any(|cluster| find(cluster, name).is_some() || cluster.actors.spoilt.contains_key(name))
}

fn named(state: &State, patterns: &[String]) -> Result<Vec<Named>> {
    let all = state.contexts.iter().map(|(context, key)| Named { name: context.clone(), key: key.clone() });
    matching(all.collect(), patterns, "cluster")
}

pub(in crate::sandbox) fn spoil(
    state: &mut State,
    name: &str,
    patterns: &[String],
    never_starts: bool,
) -> Result<Vec<String>> {
    let (failure, words) =
        if never_starts { (PodFailure::ImagePull, "not start") } else { (PodFailure::CrashLoop, "crash") };
    let mut done = Vec::new();
    for named in named(state, patterns)? {
        let cluster = state.kube.entry(named.key).or_default();
        let good = find(cluster, name).map(revision);
        cluster.actors.spoilt.insert(name.to_owned(), Spoilt { failure, good, bad: None });
        done.push(format!("The pods of the next change of {name} will {words} on {}.", named.name));
    }
    Ok(done)
}

pub(in crate::sandbox) fn heal(state: &mut State, name: Option<&str>, patterns: &[String]) -> Result<Vec<String>> {
    let mut done = Vec::new();
    for named in named(state, patterns)? {
        let spoilt = &mut state.kube.entry(named.key).or_default().actors.spoilt;
        let healed = spoilt.extract_if(.., |own, _| name.is_none_or(|name| name == own));
        done.extend(healed.map(|(name, _)| format!("{name} on {} is healthy again.", named.name)));
    }
    Ok(done)
}
