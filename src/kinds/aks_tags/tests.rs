//! The planner, on clusters written as Azure describes them.

use serde_json::{Value, json};

use super::*;
use crate::model::{Cloud, losses};

const NO_ENTRY: &str = "no entry";
const BOTH: &str = "{tags: {team: core}, pools: {'*': {team: core}}}";

/// The cluster `prod` with the pools `gpu` and `system`.
struct Azure(Value);

impl Azure {
    fn new() -> Self {
        let pool = |name| json!({"name": name, "provisioningState": "Succeeded"});
        Self(json!({
            "id": "/subscriptions/s/resourcegroups/g/providers/Microsoft.ContainerService/managedClusters/prod",
            "properties": {"provisioningState": "Succeeded", "agentPoolProfiles": [pool("gpu"), pool("system")]},
        }))
    }

    fn with_tags(tags: Value) -> Self {
        let mut azure = Self::new();
        azure.0["tags"] = tags;
        azure
    }

    fn properties(&mut self, pool: Option<&str>) -> &mut Value {
        let Some(pool) = pool else { return &mut self.0["properties"] };
        let mut pools = self.0["properties"]["agentPoolProfiles"].as_array_mut().unwrap().iter_mut();
        pools.find(|profile| profile["name"] == pool).unwrap()
    }

    fn tags(&mut self, pool: Option<&str>) -> &mut Value {
        if pool.is_some() { &mut self.properties(pool)["tags"] } else { &mut self.0["tags"] }
    }

    fn plan(&self, entry: &str) -> BTreeMap<Holder, Result<Outcome<write::Write>>> {
        let live = resources_of(&Arc::new(AksCluster::parse(&self.0).unwrap()), "test");
        let live: BTreeMap<_, _> = live.into_iter().map(|(holder, live)| (holder, Box::new(live))).collect();
        let entry = (entry != NO_ENTRY).then(|| Arc::new(serde_yaml::from_str::<TagSet>(entry).unwrap()));
        let specs: BTreeMap<_, _> = entry.iter().flat_map(|entry| AksTags::resources(entry, &live)).collect();
        let aks = Aks { subscription: "s".into(), resource_group: "g (eu)".into(), name: "prod".into() };
        let cluster = Cluster { name: "prod".into(), cloud: Some(Cloud::Aks(aks)), ..Cluster::default() };
        let plan_one = |holder: &Holder| -> Result<_> {
            let mut subject = Subject::<AksTags>::example(cluster.clone(), holder.clone(), None);
            subject.spec = specs.get(holder).cloned();
            let outcome = plan::plan(&subject, live.get(holder).map(Box::as_ref))?;
            if let Some((live, proposal)) = live.get(holder).zip(outcome.proposal()) {
                let declared = subject.spec.as_ref().and_then(|spec| spec.on_remove);
                live.claims.check_protection(declared, proposal.action, &proposal.diff)?;
            }
            Ok(outcome)
        };
        live.keys().chain(specs.keys()).map(|holder| (holder.clone(), plan_one(holder))).collect()
    }

    /// One line for each resource that is not in sync.
    fn summary(&self, entry: &str) -> Vec<String> {
        let line = |(holder, outcome): (Holder, Result<Outcome<write::Write>>)| match outcome {
            Err(error) => Some(format!("{holder}: error: {error:#}")),
            Ok(outcome) => {
                let action = outcome.action()?;
                let lost = losses(action, outcome.diff()).into_iter().map(|loss| format!(", loses: {loss}"));
                let waits = outcome.waiting().map(|waiting| format!(", waits: {}", waiting.reason));
                Some(format!("{holder}: {}{}", action.word(), lost.chain(waits).collect::<String>()))
            }
        };
        self.plan(entry).into_iter().filter_map(line).collect()
    }

    /// Makes the writes of one plan, after which the next must be empty.
    fn apply(&mut self, entry: &str) {
        for (holder, outcome) in self.plan(entry) {
            if let Some(proposal) = outcome.unwrap().proposal() {
                assert!(proposal.diff.iter().all(|difference| difference.path != "marker"), "{entry}");
                *self.tags(holder.pool()) = json!(proposal.write.tags);
            }
        }
        assert_eq!(self.summary(entry), [""; 0], "{entry}");
    }

    fn plain_tags(&mut self, pool: Option<&str>) -> Value {
        let tags = self.tags(pool).as_object().cloned().unwrap_or_default();
        tags.into_iter().filter(|(key, _)| KEYS.marker_part(key).is_none()).collect()
    }
}

#[track_caller]
fn assert_lines(actual: &[String], expected: &[&str]) {
    let agree =
        actual.len() == expected.len() && actual.iter().zip(expected).all(|(line, start)| line.starts_with(start));
    assert!(agree, "{actual:#?} do not start with {expected:#?}");
}

#[test]
fn a_change_of_entry_is_this_action_with_these_losses_and_leaves_these_tags() {
    let last = "update, loses: the last tags that the stack owns on it are removed";
    let cases = [
        ("{}", "{tags: {old: x}}", "adopt", json!({"old": "x"})),
        ("{tags: {a: b, c: d}}", "{tags: {a: b}}", "update", json!({"old": "v", "a": "b"})),
        ("{tags: {a: b}}", "{tags: {}}", last, json!({"old": "v"})),
        ("{tags: {a: b}}", "{tags: {c: {require: true}}}", last, json!({"old": "v"})),
        ("{tags: {a: b}}", NO_ENTRY, "delete, loses: it is deleted", json!({"old": "v"})),
        ("{tags: {a: b, old: x}}", NO_ENTRY, "delete, loses: it is deleted", json!({"old": "x"})),
        ("{tags: {a: b, old: x}}", "{tags: {a: b}}", "update", json!({"old": "x", "a": "b"})),
        ("{tags: {old: x}}", NO_ENTRY, "release", json!({"old": "x"})),
        ("{tags: {old: x}}", "{tags: {}}", "release", json!({"old": "x"})),
        ("{tags: {a: b}, onRemove: release}", NO_ENTRY, "release", json!({"old": "v", "a": "b"})),
        ("{tags: {a: b}, onRemove: release}", "{}", "release", json!({"old": "v", "a": "b"})),
        ("{tags: {a: b}}", "{onRemove: release}", "release", json!({"old": "v", "a": "b"})),
        ("{tags: {a: b}}", "{tags: {c: {renamedFrom: a}}}", "update", json!({"old": "v", "c": "b"})),
        (
            "{}",
            "{tags: {old: null}}",
            "update, loses: the tag `old`, which the stack did not add, is removed",
            json!({}),
        ),
        (
            "{tags: {a: b}, onRemove: refuse}",
            "{tags: {a: b}}",
            "update, loses: onRemove gets weaker: refuse becomes delete",
            json!({"old": "v", "a": "b"}),
        ),
        (
            "{tags: {a: b}, onRemove: refuse}",
            "{onRemove: release}",
            "release, loses: onRemove gets weaker: refuse becomes release",
            json!({"old": "v", "a": "b"}),
        ),
    ];
    for (first, then, expected, tags) in cases {
        let mut azure = Azure::with_tags(json!({"old": "v"}));
        azure.apply(first);
        assert_eq!(azure.summary(then), [format!("the cluster: {expected}")], "{first} then {then}");
        azure.apply(then);
        assert_eq!(azure.plain_tags(None), tags, "{first} then {then}");
    }
}

#[test]
fn on_remove_refuse_stops_every_way_to_lose_a_tag() {
    let mut azure = Azure::with_tags(json!({"old": "v"}));
    azure.apply("{tags: {a: b}, onRemove: refuse}");
    for entry in [NO_ENTRY, "{}", "{tags: {a: null}}", "{tags: {c: {require: true}}}", "{tags: {a: b, old: null}}"] {
        let summary = azure.summary(entry).concat();
        assert!(summary.contains("error") && summary.contains("`onRemove: refuse`"), "{entry}: {summary}");
    }
}

#[test]
fn a_failure_holds_back_the_writes_that_could_resume_it() {
    for state in ["Failed", "Canceled"] {
        let mut azure = Azure::new();
        azure.properties(Some("gpu"))["provisioningState"] = json!(state);
        let held = format!("update, waits: pool gpu is {state}, and any write");
        let summary = azure.summary(BOTH);
        assert_lines(&summary, &[&format!("the cluster: {held}"), &format!("pool gpu: {held}"), "pool system"]);
        assert_eq!(summary[2], "pool system: update");
        let command =
            "az aks nodepool update --resource-group 'g (eu)' --cluster-name prod --name gpu --subscription s";
        assert!(summary[0].contains(command), "{summary:?}");

        let mut azure = Azure::new();
        azure.properties(None)["provisioningState"] = json!(state);
        let command = "`az aks update --resource-group 'g (eu)' --name prod --subscription s`";
        assert_eq!(azure.summary(BOTH).iter().filter(|line| line.contains(command)).count(), 3);
    }
}

#[test]
fn with_the_tags_right_only_the_resource_that_is_unwell_waits() {
    for state in ["Failed", "Canceled", "Upgrading"] {
        let mut azure = Azure::new();
        azure.apply(BOTH);
        azure.properties(Some("gpu"))["provisioningState"] = json!(state);
        assert_lines(&azure.summary(BOTH), &[&format!("pool gpu: wait, waits: pool gpu is {state}")]);
    }
}

#[test]
fn a_version_that_is_not_running_yet_holds_back_its_pool_and_the_cluster() {
    let mut azure = Azure::new();
    azure.properties(Some("gpu"))["orchestratorVersion"] = json!("1.33");
    azure.properties(Some("gpu"))["currentOrchestratorVersion"] = json!("1.32.7");
    let held = azure.summary(BOTH).iter().map(|line| line.contains("upgrade to 1.33 has stopped")).collect::<Vec<_>>();
    assert_eq!(held, [true, true, false]);
}

#[test]
fn rules_that_only_check_take_no_write_whatever_the_state() {
    let mut azure = Azure::new();
    azure.properties(None)["provisioningState"] = json!("Failed");
    let entry = "{tags: {owner: {require: true}}}";
    assert_eq!(azure.summary(entry), [""; 0]);
    assert_eq!(azure.plan(entry)[&Holder::Cluster].as_ref().unwrap().warnings, ["the required tag `owner` is missing"]);
}

#[test]
fn a_pool_inherits_the_value_that_its_cluster_gets_in_the_same_apply() {
    for (rule, expected) in [("new", "new"), ("{renamedFrom: old}", "v"), ("{default: d}", "d")] {
        let mut azure = Azure::with_tags(json!({"old": "v"}));
        azure.apply(&format!("{{tags: {{cc: {rule}}}, pools: {{'*': {{cc: {{inherit: true}}}}, gpu: {{CC: own}}}}}}"));
        assert_eq!(azure.plain_tags(Some("system")), json!({"cc": expected}));
        assert_eq!(azure.plain_tags(Some("gpu")), json!({"CC": "own"}));
    }
}

#[test]
fn the_wildcard_passes_over_pools_that_take_no_write_and_naming_one_is_an_error() {
    for (field, value, complaint) in [
        ("mode", "ManagedSystem", "AKS runs the pool"),
        ("mode", "Machines", "AKS runs the pool"),
        ("name", "aksmanagedap", "AKS runs the pool"),
        ("provisioningState", "Deleting", "the cluster has no pool named"),
    ] {
        let mut azure = Azure::new();
        azure.properties(Some("gpu"))[field] = json!(value);
        assert_eq!(azure.summary("{pools: {'*': {a: b}}}"), ["pool system: update"]);
        let name = if field == "name" { value } else { "gpu" };
        let summary = azure.summary(&format!("{{pools: {{{name}: {{a: b}}}}}}"));
        assert_lines(&summary, &[&format!("pool {name}: error: {complaint}")]);
    }
}

#[test]
fn an_odd_pool_fails_only_itself_and_only_where_it_is_declared() {
    let mut azure = Azure::new();
    azure.properties(Some("gpu"))["provisioningState"] = Value::Null;
    let summary = azure.summary(BOTH);
    assert_lines(&summary, &["the cluster: update", "pool gpu: error: Azure's reply", "pool system: update"]);
    assert_eq!(azure.summary("{tags: {a: b}}"), ["the cluster: update"]);
}

#[test]
fn the_limits_count_foreign_tags_and_every_part_of_the_marker() {
    let long_key = format!("{{tags: {{{}: v}}}}", "k".repeat(300));
    for (is_private, foreign, entry, expected) in [
        (false, 48, "{tags: {a: b}}", "update"),
        (false, 49, "{tags: {a: b}}", "error: it would have 51 tags with the ownership marker, and Azure allows 50"),
        (false, 48, &long_key, "error: it would have 51 tags"),
        (true, 13, "{tags: {a: b}}", "update"),
        (true, 14, "{tags: {a: b}}", "error: it would have 16 tags with the ownership marker, and a private cluster's"),
        (true, 20, "{tags: {a: {renamedFrom: k0}}}", "update"),
    ] {
        let mut azure = Azure::with_tags((0..foreign).map(|number| (format!("k{number}"), "v")).collect());
        azure.properties(None)["apiServerAccessProfile"] = json!({"enablePrivateCluster": is_private});
        assert_lines(&azure.summary(entry), &[&format!("the cluster: {expected}")]);
    }
}
