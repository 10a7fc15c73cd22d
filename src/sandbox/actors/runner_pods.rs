//! The pods of a runner set: its listener and its runners.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::client::{Client, Step, digest, stub};
use super::kubelet::{self, PodState};
use super::rehearsal;
use crate::sandbox::kube::{name_of, namespace_of, secret_value};
use crate::sandbox::wire::{items, text};

const COMPONENT: &str = "app.kubernetes.io/component";
const REFUSED: &str = "sandbox/token-refused";

/// Whether GitHub refuses the token that is in the set's Secret now.
pub(super) async fn has_refused_token(client: &Client<'_>, set: &Value) -> Step<bool> {
    let secret =
        client.find(&stub("v1", "Secret", namespace_of(set), text(&set["spec"]["githubConfigSecret"]))).await?;
    let token = secret.and_then(|secret| secret_value(&secret, "github_token"));
    Ok(token.is_some_and(|token| client.actors.refused_github_tokens.contains(&token)))
}

/// A listener reads its credential once. With one that GitHub refuses, it runs for a moment and is replaced.
pub(super) async fn run_listener(client: &Client<'_>, set: &Value, mut wanted: Value) -> Step {
    if has_refused_token(client, set).await? {
        wanted["metadata"]["annotations"][REFUSED] = "true".into();
    }
    let mut pod = client.ensure(&wanted).await?;
    let age = client.state().now().duration_since(kubelet::created(&pod));
    rehearsal::note_revision(client, set);
    let state = match pod["metadata"]["annotations"].get(REFUSED) {
        _ if let Some(failure) = rehearsal::failure(client, name_of(set), &rehearsal::revision(set)) => failure.into(),
        _ if client.actors.failing_listeners => PodState::Crashing("409 Conflict".into()),
        Some(_) if age > SignedDuration::from_secs(2) => return client.delete(&pod).await,
        Some(_) => PodState::Ready,
        None => PodState::Lasting,
    };
    kubelet::report(client, &mut pod, state).await
}

/// Keeps `count` runners of the present template. A busy runner of an earlier one stays beside them.
/// Returns how many of them run.
pub(super) async fn run_runners(client: &Client<'_>, set: &Value, count: u64) -> Step<u64> {
    let template = &set["spec"]["template"];
    let names: Vec<_> =
        (0..count).map(|index| format!("{}-{}-runner-{index}", name_of(set), digest(template))).collect();
    let is_busy = |pod: &Value| {
        client.actors.busy_runner_sets.contains(name_of(set)) && name_of(pod).ends_with("-0") && kubelet::is_ready(pod)
    };
    for pod in client.list_in("v1", "Pod", namespace_of(set)).await? {
        let labels = &pod["metadata"]["labels"];
        let is_of_the_set =
            labels[COMPONENT] == "runner" && labels["actions.github.com/scale-set-name"] == name_of(set);
        if is_of_the_set && !is_busy(&pod) && !names.iter().any(|name| name == name_of(&pod)) {
            client.delete(&pod).await?;
        }
    }

    let container = |container: &Value| json!({"name": container["name"], "image": container["image"]});
    let mut running = 0;
    for name in names {
        let mut pod = stub("v1", "Pod", namespace_of(set), &name);
        pod["metadata"]["labels"] = set["metadata"]["labels"].clone();
        pod["metadata"]["labels"][COMPONENT] = "runner".into();
        pod["spec"] =
            json!({"containers": items(&template["spec"]["containers"]).iter().map(container).collect::<Value>()});
        let mut pod = client.ensure(&pod).await?;
        let failure = kubelet::failure(&client.actors, &pod).filter(|_| !kubelet::is_ready(&pod));
        running += u64::from(failure.is_none());
        kubelet::report(client, &mut pod, failure.map_or(PodState::Lasting, PodState::from)).await?;
    }
    Ok(running)
}
