//! A world in memory for the planner's table tests, and the tests that hold for both modes.

use anyhow::Result;
use serde_json::{Value, json};

use super::anchor::Group;
use super::observe::Details;
use super::operator::PROXY_GROUP;
use super::settings::{Form, Settings};
use super::spec::{Mode, Spec};
use super::standalone::{ReplicaStep, ServiceStep};
use super::write::{Step, Write};
use super::{ProxyGroups, plan};
use crate::api::kube::Object;
use crate::kind::Subject;
use crate::model::{Action, Cluster, Outcome, losses};

pub struct Case {
    pub subject: Subject<ProxyGroups>,
    pub details: Details,
}

impl Case {
    /// The group `out`, with these fields of a YAML flow map, on an empty cluster.
    pub fn new(fields: &str) -> Self {
        let cluster = Cluster { name: "prod".to_owned(), ..Cluster::default() };
        let mut case = Self { subject: Subject::example(cluster, "out".to_owned(), None), details: Details::default() };
        case.declare(fields);
        case
    }

    pub fn declare(&mut self, fields: &str) -> &mut Self {
        let spec: Spec = serde_yaml::from_str(&format!("{{name: out, {fields}}}")).unwrap();
        let mode = spec.mode.unwrap_or(Mode::Standalone);
        let form = Form { mode, group_type: spec.group_type, namespace: spec.namespace().to_owned() };
        self.details.wanted = Some((form, Settings::of(&spec, mode)));
        self.subject.spec = Some(spec.into());
        self
    }

    pub fn plan(&self) -> Result<Outcome<Write>> {
        let outcome = plan::plan(&self.subject, &self.details)?;
        if let Some((group, proposal)) = self.details.group.as_ref().zip(outcome.proposal()) {
            let declared = self.subject.spec.as_ref().and_then(|spec| spec.on_remove);
            group.claims.check_protection(declared, proposal.action, &proposal.diff)?;
        }
        Ok(outcome)
    }

    pub fn error(&self) -> String {
        self.plan().err().map(|error| error.to_string()).unwrap_or_default()
    }

    /// Stores the objects that the plan writes, and leaves its other steps to the test.
    pub fn store(&mut self) -> &mut Self {
        let outcome = self.plan().unwrap();
        for step in &outcome.proposal().unwrap().write.steps {
            if let Step::Apply(object) = step {
                self.hold(object.clone());
            }
        }
        self
    }

    pub fn hold(&mut self, mut object: Object) {
        object.json["metadata"]["uid"] = json!(object.id.short());
        if object.id.of == PROXY_GROUP {
            object.json["metadata"]["managedFields"] = json!([{"manager": "trueup-test", "operation": "Apply"}]);
        }
        if object.id.name == "trueup-proxygroup-out" {
            self.details.group = Some(Group::from_anchor("test", object));
        } else {
            self.details.held.insert(object.id.clone(), object);
        }
    }

    /// A held object, by a name such as `Service/out-db`.
    pub fn object(&mut self, name: &str) -> &mut Value {
        &mut self.details.held.values_mut().find(|object| object.id.short() == name).unwrap().json
    }

    /// In words, and without the anchor's.
    pub fn steps(&self) -> Vec<String> {
        let outcome = self.plan().unwrap();
        let steps = outcome.proposal().into_iter().flat_map(|proposal| &proposal.write.steps);
        steps.map(describe).filter(|step| !step.ends_with("trueup-proxygroup-out")).collect()
    }

    pub fn losses(&self) -> Vec<String> {
        let outcome = self.plan().unwrap();
        losses(outcome.action().unwrap(), outcome.diff())
    }
}

fn describe(step: &Step) -> String {
    match step {
        Step::Apply(object) => format!("apply {}", object.id.short()),
        Step::Delete(id) => format!("delete {}", id.short()),
        Step::AwaitGone(id) => format!("await no {}", id.short()),
        Step::AwaitAvailable(_) => "await a pod".to_owned(),
        Step::Wake(_) => "wake".to_owned(),
        Step::Nudge(_) => "nudge".to_owned(),
        Step::Replica(ordinal, ReplicaStep::IssueKey { former_devices, .. }) => {
            format!("key {ordinal} {former_devices:?}")
        }
        Step::Replica(ordinal, ReplicaStep::AwaitTurn { .. }) => format!("turn {ordinal}"),
        Step::Replica(ordinal, ReplicaStep::Restart(_)) => format!("restart {ordinal}"),
        Step::DeletePod(id, _) => format!("restart {}", id.name.trim_start_matches("out-")),
        Step::Replica(ordinal, ReplicaStep::Retag { .. }) => format!("retag {ordinal}"),
        Step::Replica(ordinal, ReplicaStep::Retire) => format!("retire {ordinal}"),
        Step::Replica(_, ReplicaStep::AwaitAnother { .. }) => "await another".to_owned(),
        Step::Service(name, ServiceStep::Join(_)) => format!("join {name}"),
        Step::Service(name, ServiceStep::Leave) => format!("leave {name}"),
        _ => "other".to_owned(),
    }
}

#[test]
fn what_cannot_change_in_place_replaces_the_group_if_it_may_go() {
    for changed in ["type: ingress", "type: egress, mode: operator", "type: egress, namespace: edge"] {
        let mut case = Case::new("type: egress, replicas: 0");
        case.store().declare(changed);
        assert_eq!(case.plan().unwrap().action(), Some(Action::Replace), "{changed}");
        case.declare(&format!("{changed}, onRemove: release"));
        assert!(case.error().contains("set `onRemove: delete`"), "{changed}");
    }
}

#[test]
fn an_undeclared_group_goes_as_its_marker_says() {
    for (choice, action) in [("delete", Some(Action::Delete)), ("release", Some(Action::Release)), ("refuse", None)] {
        let mut case = Case::new(&format!("type: egress, replicas: 0, onRemove: {choice}"));
        case.store().subject.spec = None;
        assert_eq!(case.plan().ok().and_then(|outcome| outcome.action()), action, "{choice}");
    }
}

#[test]
fn an_anchor_of_a_later_version_is_left_alone() {
    let mut case = Case::new("type: egress, replicas: 0");
    let mut anchor = case.store().details.group.take().unwrap().anchor.unwrap();
    anchor.json["data"]["version"] = json!("3");
    case.hold(anchor);
    assert!(case.error().contains("needs a newer trueup"));
}
