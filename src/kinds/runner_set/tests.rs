//! Table tests of the planner, over objects that its own earlier plans have made.

mod adoption;
mod cluster;
mod removal;

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use super::controller::Deployment;
use super::objects::RUNNER_SET;
use super::observe::{Details, Site};
use super::parts::Part;
use super::spec::Spec;
use super::write::{Step, Write};
use super::{RunnerSets, export, plan};
use crate::api::kube::object::{DEPLOYMENT, SECRET, items, text};
use crate::api::kube::{Object, Objects};
use crate::kind::Subject;
use crate::kinds::kubernetes::{self, OWNER_ANNOTATION};
use crate::model::{Action, Cluster, Difference, Outcome, losses};

const FROM_ENV: &str = "githubConfigSecret: {github_token: {fromEnv: TOKEN}}";
const APP: &str = "githubConfigSecret: {github_app_id: '1', github_app_installation_id: '2', github_app_private_key: {fromEnv: TOKEN}}";
const DIND: &str = "containerMode: {type: dind}";
const KUBERNETES: &str =
    "containerMode: {type: kubernetes, kubernetesModeWorkVolumeClaim: {accessModes: [ReadWriteOnce]}}";
const NO_VOLUME: &str = "containerMode: {type: kubernetes-novolume}";

/// The namespace `ci` of a cluster, with a controller and the Secret `github`.
struct Bench {
    objects: Objects,
    controllers: Vec<Object>,
    secret: Option<Object>,
    token: &'static str,
    kubernetes_minor: u32,
}

fn controller(account: &str, image_end: &str, watched: Option<&str>) -> Object {
    let container = json!({"name": "manager", "image": format!("example.com:5000/controller{image_end}")});
    let deployment = Object::new(
        DEPLOYMENT.id("arc", account),
        json!({"spec": {"template": {"spec": {"containers": [container]}}}}),
    )
    .with_label("app.kubernetes.io/version", "0.14.2")
    .with_label("actions.github.com/controller-service-account-name", account)
    .with_label("actions.github.com/controller-service-account-namespace", "arc");
    watched.into_iter().fold(deployment, |it, namespace| {
        it.with_label("actions.github.com/controller-watch-single-namespace", namespace)
    })
}

fn secret(pairs: &[(&str, &str)]) -> Object {
    let empty = Object::new(SECRET.id("ci", "github"), json!({}));
    pairs.iter().fold(empty, |secret, (key, value)| secret.with_secret(key, value))
}

/// The `managedFields` of one who has written all of `value`, which stands under `key`.
fn all_fields(key: &str, value: &Value) -> Value {
    let keyed = |by: &str| -> Value {
        let member = |item: &Value| (format!("k:{}", json!({by: item[by]})), all_fields("", item));
        items(value).iter().map(member).collect()
    };
    match (key, value) {
        ("containers" | "initContainers" | "env" | "volumes", _) => keyed("name"),
        ("volumeMounts", _) => keyed("mountPath"),
        (_, Value::Object(fields)) => {
            fields.iter().map(|(key, inner)| (format!("f:{key}"), all_fields(key, inner))).collect()
        }
        _ => json!({}),
    }
}

fn written_by(manager: &str, operation: &str, mut object: Object) -> Object {
    let mut body = object.json.clone();
    body.as_object_mut().unwrap().retain(|key, _| key != "apiVersion" && key != "kind");
    body["metadata"].as_object_mut().unwrap().remove("managedFields");
    let entry = json!({"manager": manager, "operation": operation, "fieldsV1": all_fields("", &body)});
    object.json["metadata"]["managedFields"] = json!([entry]);
    object
}

/// `fields` is the inside of a YAML flow map, and wins over the defaults.
fn spec(fields: &str) -> Spec {
    let mut values = json!({"name": "linux", "namespace": "ci", "githubConfigUrl": "https://github.com/acme", "githubConfigSecret": "github"});
    let given: serde_json::Map<_, _> = serde_yaml::from_str(&format!("{{{fields}}}")).unwrap();
    values.as_object_mut().unwrap().extend(given);
    Spec { values: values.clone(), ..serde_json::from_value(values).unwrap() }
}

impl Bench {
    fn new() -> Self {
        Self {
            objects: Objects::new(),
            controllers: vec![controller("arc", ":0.14.2", None)],
            secret: Some(secret(&[("github_token", "existing")])),
            token: "first",
            kubernetes_minor: 32,
        }
    }

    fn with(fields: &str) -> Self {
        Self::new().applied(fields)
    }

    fn applied(mut self, fields: &str) -> Self {
        for step in &self.plan(fields).unwrap().proposal().unwrap().write.steps {
            match step {
                Step::Apply(object) => {
                    self.objects.insert(object.id.clone(), written_by("trueup-test", "Apply", object.clone()));
                }
                Step::Drop(id) | Step::DeleteSet(id) => drop(self.objects.remove(id)),
                Step::Release(_) | Step::Mark(..) | Step::AwaitRestart(_) => {}
            }
        }
        self
    }

    /// The same objects, as if Helm had made them.
    fn by_helm(mut self) -> Self {
        for object in self.objects.values_mut() {
            if let Some(annotations) = object.json.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
                annotations.remove(OWNER_ANNOTATION);
            }
            object.json["metadata"].as_object_mut().unwrap().retain(|_, field| *field != json!({}));
            *object = written_by("helm", "Update", object.clone());
        }
        self
    }

    fn part(&mut self, part: Part) -> &mut Value {
        &mut self.objects.get_mut(&part.id("ci", "linux")).unwrap().json
    }

    fn set(&mut self) -> &mut Value {
        &mut self.objects.get_mut(&RUNNER_SET.id("ci", "linux")).unwrap().json
    }

    fn site(&self, namespace: &str) -> Site {
        let mut objects = self.objects.clone();
        objects.retain(|id, _| id.namespace == namespace);
        let anchor = objects.get(&Part::ManagerRole.id(namespace, "linux"));
        let referred = self.secret.iter().chain(objects.values()).map(|object| (object.id.clone(), object.clone()));
        Site {
            name: "linux".into(),
            namespace: namespace.into(),
            claims: anchor.map(|anchor| kubernetes::claims("test", anchor)).unwrap_or_default(),
            referred: referred.collect(),
            controllers: self.controllers.iter().map(|object| Deployment::read(object).unwrap()).collect(),
            objects,
            ..Site::default()
        }
    }

    fn decide(&self, spec: Option<Spec>) -> Result<Outcome<Write>> {
        let namespace = spec.as_ref().map_or("ci", |spec| spec.namespace.as_str());
        let details = Details {
            site: Some(self.site(namespace)),
            former: (namespace != "ci").then(|| self.site("ci")),
            has_crd: true,
            kubernetes_minor: Some(self.kubernetes_minor),
            environment: [("TOKEN".to_owned(), self.token.to_owned())].into(),
            ..Details::default()
        };
        let mut subject = Subject::<RunnerSets>::example(Cluster::default(), "linux".into(), None);
        subject.spec = spec.map(Arc::new);
        plan::plan(&subject, &details)
    }

    fn plan(&self, fields: &str) -> Result<Outcome<Write>> {
        self.decide(Some(spec(fields)))
    }

    fn diff(&self, fields: &str) -> Vec<Difference> {
        self.plan(fields).unwrap().diff().to_vec()
    }

    fn shown(&self, fields: &str) -> Vec<String> {
        self.diff(fields).iter().map(Difference::to_string).collect()
    }

    fn losses(&self, fields: &str) -> Vec<String> {
        losses(Action::Update, &self.diff(fields))
    }

    #[track_caller]
    fn refuses(&self, fields: &str, why: &str) {
        assert_refused(self.plan(fields), why);
    }
}

#[track_caller]
fn assert_refused(outcome: Result<Outcome<Write>>, why: &str) {
    let said = outcome.map_or_else(|error| format!("{error:#}"), |outcome| format!("{:?}", outcome.action()));
    assert!(said.contains(why), "expected {why:?} in {said:?}");
}

fn names(list: &Value) -> Vec<&str> {
    items(list).iter().map(|item| text(&item["name"])).collect()
}

fn with_rules(rules: &str) -> String {
    format!("containerMode: {{type: kubernetes-novolume, kubernetesModeAdditionalRoleRules: [{rules}]}}")
}

fn account(name: &str) -> String {
    format!("template: {{spec: {{serviceAccountName: {name}}}}}")
}

#[test]
fn an_edit_is_an_update_unless_github_knows_the_set_by_it() {
    let bench = Bench::with("maxRunners: 5, scaleSetLabels: [a, b]");
    for (fields, action) in [
        ("maxRunners: 5, scaleSetLabels: [a, b]", None),
        (
            "maxRunners: 5, scaleSetLabels: [b, a], runnerGroup: Default, githubConfigUrl: 'https://github.com/Acme/'",
            None,
        ),
        ("scaleSetLabels: [a, b]", Some(Action::Update)),
        ("maxRunners: 5, scaleSetLabels: [a]", Some(Action::Replace)),
        ("maxRunners: 5, scaleSetLabels: [a, b], runnerGroup: gpu", Some(Action::Replace)),
        (
            "maxRunners: 5, scaleSetLabels: [a, b], githubConfigUrl: 'https://github.com/acme/site'",
            Some(Action::Replace),
        ),
    ] {
        assert_eq!(bench.plan(fields).unwrap().proposal().map(|proposal| proposal.action), action, "{fields}");
    }
    assert_eq!(Bench::with("runnerGroup: gpu").shown(""), [r#"runnerGroup: "gpu" -> null"#]);
    bench.refuses("runnerGroup: gpu, onRemove: release", "set `onRemove: delete`");
}

#[test]
fn ordinary_edits_lose_nothing() {
    let read = "{apiGroups: [''], resources: [configmaps], verbs: [get]}";
    for (before, after) in [
        ("maxRunners: 5, minRunners: 2, labels: {a: b}", "maxRunners: 0"),
        ("proxy: {http: {url: 'http://proxy'}}", ""),
        ("", DIND),
        (KUBERNETES, NO_VOLUME),
        ("", FROM_ENV),
        (FROM_ENV, APP),
        (FROM_ENV, "githubConfigSecret: linux-gha-rs-github-secret, maxRunners: 1"),
        (&account("one"), &account("other")),
        (&with_rules(read), &with_rules(&read.replace("[get]", "[list, get]"))),
        (&with_rules(read), &with_rules(&read.replace("[configmaps]", "['*']"))),
        ("onRemove: release", "onRemove: refuse"),
    ] {
        let bench = Bench::with(before);
        assert!(
            !bench.diff(after).is_empty() && bench.losses(after).is_empty(),
            "{before} to {after}: {:?}",
            bench.losses(after)
        );
    }
}

#[test]
fn an_update_that_takes_away_access_or_protection_is_a_loss() {
    let read = "{apiGroups: [''], resources: [configmaps], verbs: [get]}";
    let proxy = "proxy: {http: {url: 'http://proxy', credentialSecretRef: {username: ci, password: {fromEnv: TOKEN}}}}";
    let role = "resourceMeta: {noPermissionServiceAccount: {annotations: {eks.amazonaws.com/role-arn: arn}}}";
    for (before, after, loss) in [
        ("onRemove: refuse", "", "onRemove gets weaker: refuse becomes delete"),
        (FROM_ENV, "", "Secret/linux-gha-rs-github-secret is deleted"),
        (proxy, "", "Secret/linux-gha-rs-http-proxy is deleted"),
        ("", &account("own"), "ServiceAccount/linux-gha-rs-no-permission is deleted"),
        (KUBERNETES, DIND, "Role/linux-gha-rs-kube-mode is deleted"),
        (&account("own"), "", "its runners lose the rights of the account own"),
        (role, "", "ServiceAccount/linux-gha-rs-no-permission loses its role in the cloud"),
        (&with_rules(read), NO_VOLUME, "Role/linux-gha-rs-kube-mode grants fewer rights"),
        (
            &with_rules(read),
            &with_rules(&read.replace("verbs", "resourceNames: [a], verbs")),
            "Role/linux-gha-rs-kube-mode grants fewer rights",
        ),
    ] {
        let bench = Bench::with(before);
        assert!(bench.losses(after).contains(&loss.to_owned()), "{before} to {after}: {:?}", bench.losses(after));
        let removes_a_part =
            bench.diff(after).iter().any(|difference| difference.loss.as_ref().is_some_and(|loss| loss.is_part));
        assert_eq!(removes_a_part, loss.ends_with("is deleted"), "{loss}");
    }
}

#[test]
fn putting_back_a_part_is_a_loss_where_someone_gave_it_more() {
    let mut bench = Bench::with(FROM_ENV);
    bench.part(Part::GitHubSecret)["immutable"] = json!(true);
    bench.token = "second";
    let subjects = bench.part(Part::ManagerBinding)["subjects"].as_array_mut().unwrap();
    subjects.push(json!({"kind": "User", "name": "auditor"}));
    assert_eq!(
        bench.losses(FROM_ENV),
        [
            "Secret/linux-gha-rs-github-secret is deleted and made anew",
            "RoleBinding/linux-gha-rs-manager binds fewer accounts"
        ]
    );
}

#[test]
fn a_weaker_on_remove_is_a_loss_on_every_path() {
    let protected = || Bench::with(&format!("{FROM_ENV}, onRemove: refuse"));
    let set = RUNNER_SET.id("ci", "linux");
    let mut gone = protected();
    gone.objects.remove(&set);
    let mut remade = protected();
    remade.objects.entry(set).and_modify(|set| *set = written_by("helm", "Update", set.clone()));
    for (bench, fields, action) in [
        (gone, "minRunners: 0", Action::Create),
        (remade, "minRunners: 0", Action::Adopt),
        (protected(), "onRemove: delete, runnerGroup: gpu", Action::Replace),
        (protected(), "onRemove: delete, namespace: other", Action::Replace),
    ] {
        let fields = format!("{FROM_ENV}, {fields}");
        assert_eq!(bench.plan(&fields).unwrap().action(), Some(action));
        assert!(bench.losses(&fields).iter().any(|loss| loss.contains("refuse becomes")), "{action:?} with {fields}");
    }
}

#[test]
fn a_hidden_value_is_held_as_it_truly_is() {
    let variable = |value: &str| {
        format!(
            "template: {{spec: {{containers: [{{name: runner, image: a, env: [{{name: DB_PASSWORD, value: {value}}}]}}]}}}}"
        )
    };
    // Each gives a diff that hides the value, and must differ with the value all the same.
    let cases: [&dyn Fn(&'static str) -> Vec<Difference>; 6] = [
        &|token| Bench { token, ..Bench::new() }.diff(FROM_ENV),
        &|token| Bench { token, ..Bench::with(FROM_ENV) }.diff(FROM_ENV),
        &|token| Bench { token: "next", ..Bench { token, ..Bench::new() }.applied(FROM_ENV) }.diff(FROM_ENV),
        &|token| Bench { token, ..Bench::new() }.applied(FROM_ENV).diff(""),
        &|value| Bench::with(&variable(value)).diff(&variable("next")),
        &|value| Bench::with(&variable(value)).diff("runnerGroup: gpu"),
    ];
    for (index, diff) in cases.iter().enumerate() {
        let (one, other) = (diff("hunter2"), diff("swordfish"));
        assert_eq!(json!(one), json!(other), "case {index}");
        assert_ne!(one, other, "case {index}");
    }
}

#[test]
fn each_mode_gets_its_containers_and_rights() {
    let resources = |bench: &mut Bench| -> Value {
        items(&bench.part(Part::KubeModeRole)["rules"]).iter().map(|rule| rule["resources"][0].clone()).collect()
    };
    let mut bench = Bench::with(KUBERNETES);
    assert_eq!(resources(&mut bench), json!(["pods", "pods/exec", "pods/log", "jobs", "secrets"]));
    let pod = &bench.set()["spec"]["template"]["spec"];
    assert_eq!(pod["serviceAccountName"], "linux-gha-rs-kube-mode");
    assert_eq!(
        pod["volumes"][0]["ephemeral"]["volumeClaimTemplate"]["spec"],
        json!({"accessModes": ["ReadWriteOnce"]})
    );
    assert_eq!(pod["containers"][0]["env"][0]["value"], "/home/runner/k8s/index.js");

    let mut bench = Bench::with(&with_rules("{apiGroups: [''], resources: [configmaps], verbs: [get]}"));
    assert_eq!(resources(&mut bench), json!(["pods", "pods/exec", "pods/log", "secrets", "configmaps"]));
    let pod = &bench.set()["spec"]["template"]["spec"];
    assert!(pod["volumes"].is_null());
    assert_eq!(pod["containers"][0]["env"][0]["value"], "/home/runner/k8s-novolume/index.js");
    assert_eq!(pod["containers"][0]["env"][3]["value"], "ghcr.io/actions/actions-runner:latest");

    for (kubernetes_minor, containers) in [(28, &["runner", "dind"][..]), (29, &["runner"])] {
        let mut bench = Bench { kubernetes_minor, ..Bench::new() }.applied(DIND);
        assert_eq!(names(&bench.set()["spec"]["template"]["spec"]["containers"]), containers);
    }
}

#[test]
fn a_replacement_shows_what_it_does_not_carry_over() {
    let mut bench = Bench::with("");
    bench.set()["spec"]["maxRunners"] = json!(5);
    assert_eq!(bench.shown("runnerGroup: gpu"), ["maxRunners: 5 -> null", r#"runnerGroup: null -> "gpu""#]);
}

#[test]
fn a_runner_version_that_github_refuses_is_not_ready() {
    let mut bench = Bench::with("");
    bench.set()["status"] = json!({"phase": "Outdated"});
    assert!(bench.plan("").unwrap().waiting().unwrap().reason.contains("a newer image"));
}
