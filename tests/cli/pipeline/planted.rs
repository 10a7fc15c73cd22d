//! Plants marked secrets by every route, lets random histories move them about, and looks for the mark in all
//! that trueup prints, saves or writes into a marker.

use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};
use trueup::sandbox::aws::{Addon, Issue, Outcome, Script};

use crate::support::*;

/// Every secret has this in it, and nothing else does. It looks like no credential.
const MARK: &str = "planted";
const ADDON: &str = "amazon-cloudwatch-observability";
const ADDRESS: &str = "us/addon/amazon-cloudwatch-observability";
const VARIABLES: [&str; 2] = ["PHRASE", "OTHER_PHRASE"];
const FORMATS: [&str; 3] = ["text", "json", "markdown"];

/// The ways into an add-on's configuration, each under a key of its own. The last ones rely on the guesser.
fn routes() -> Vec<(&'static str, Value)> {
    let [one, other] = VARIABLES.map(|name| json!({"fromEnv": name}));
    vec![
        ("motd", one.clone()),
        ("nested", json!({"a/b": {"greeting": other}})),
        ("words", json!(["first", one, "last"])),
        ("pairs", json!([{"name": "GREETING", "value": other}, {"name": "FAREWELL", "value": [one]}])),
        ("password", json!("${var.given}")),
        ("secrets", json!({"db": format!("{MARK}-in-a-group")})),
        ("link", json!(format!("postgres://app:{MARK}-in-a-url@db"))),
    ]
}

#[derive(Clone, Copy, Debug)]
enum Event {
    Declare,
    Rotate,
    Unset,
    Prepend,
    Shorten,
    LoseMarker,
    FailWithEcho,
    Apply,
}

const EVENTS: [Event; 8] = [
    Event::Declare,
    Event::Rotate,
    Event::Unset,
    Event::Prepend,
    Event::Shorten,
    Event::LoseMarker,
    Event::FailWithEcho,
    Event::Apply,
];

struct History {
    world: World,
    random: Rng,
    events: Vec<Event>,
    /// The value of each of [`VARIABLES`], set or not.
    values: Vec<String>,
    /// With no marker, only the manifest says what to hide, so it must go on naming the secrets.
    is_unmarked: bool,
}

impl History {
    fn new(seed: u64) -> Self {
        let world = World::new();
        world.eks("us");
        world.eks("bare");
        world.install_addon("bare", ADDON, "v3.7.0-eksbuild.1");
        let kube = world.kube("lab").within("runners");
        kube.install_runner_controller("0.14.2");
        kube.create_namespace();
        let random = Rng::with_seed(seed);
        let mut history = Self { world, random, events: Vec::new(), values: Vec::new(), is_unmarked: false };
        history.rotate();
        history.declare(routes());
        history.run(&["apply", "--auto-approve"]).succeeds();
        assert_eq!(history.configuration()["agent"]["motd"], history.values[0], "the secret must reach the cloud");
        history
    }

    fn declare(&mut self, routes: Vec<(&str, Value)>) {
        let mut agent = Value::from_iter(routes);
        agent["round"] = self.events.len().into();
        let mut values = json!({"agent": agent});
        if self.random.bool() {
            values = values.to_string().into();
        }
        let from = |index: usize| json!({"fromEnv": VARIABLES[index]});
        let manifest = json!({
            "stack": "platform",
            "vars": {"given": "unused"},
            "clusters": [{"name": "us", "eks": {"region": REGION}}, {"name": "bare", "eks": {"region": REGION}}, {"name": "lab", "kube": {"context": "lab"}}],
            "eksAddons": [{"name": ADDON, "clusters": ["us"], "configurationValues": values, "tags": {"token": "${var.given}"}}],
            "runnerScaleSets": [{
                "name": "linux", "namespace": "runners", "githubConfigUrl": "https://github.com/acme",
                "githubConfigSecret": {"github_token": from(0)},
                "proxy": {"https": {"url": "http://proxy", "credentialSecretRef": {"username": "ci", "password": from(1)}}},
            }],
        });
        self.world.manifest(&manifest.to_string());
    }

    fn rotate(&mut self) {
        self.values = VARIABLES.map(|_| format!("{MARK} \"{}\"", self.random.u32(..))).into();
        self.set_variables();
    }

    fn set_variables(&self) {
        for (name, value) in VARIABLES.iter().zip(&self.values) {
            self.world.set_env(name, value);
        }
    }

    fn addon(&self) -> Addon {
        self.world.addon("us", ADDON).unwrap()
    }

    fn configuration(&self) -> Value {
        serde_json::from_str(&self.addon().configuration.unwrap()).unwrap()
    }

    fn edit_lists(&self, edit: fn(&mut Vec<Value>)) {
        let mut document = self.configuration();
        document["agent"].as_object_mut().unwrap().values_mut().filter_map(Value::as_array_mut).for_each(edit);
        self.world.edit_addon("us", ADDON, |addon| addon.configuration = Some(document.to_string()));
    }

    fn happen(&mut self, event: Event) {
        self.events.push(event);
        match event {
            Event::Declare if self.is_unmarked => {}
            Event::Declare => {
                let mut routes = routes();
                routes.retain(|_| self.random.bool());
                self.declare(routes);
            }
            Event::Rotate => self.rotate(),
            Event::Unset => VARIABLES.iter().for_each(|name| self.world.remove_env(name)),
            Event::Prepend => self.edit_lists(|items| items.insert(0, "theirs".into())),
            Event::Shorten => self.edit_lists(|items| drop(items.drain(..items.len().min(1)))),
            Event::LoseMarker => {
                self.declare(routes());
                self.world.edit_addon("us", ADDON, |addon| addon.tags.retain(|key, _| !key.starts_with("trueup-")));
                self.is_unmarked = true;
            }
            Event::FailWithEcho => self.fail_with_echo(),
            Event::Apply => {
                self.set_variables();
                self.run(&["plan", "--out", "plan.json"]).succeeds();
                self.run(&["show", "plan.json"]).succeeds();
                self.run(&["apply", "plan.json", "-vv"]).succeeds();
                self.is_unmarked = false;
            }
        }
    }

    /// EKS repeats a new secret in its complaint, and takes the update back.
    fn fail_with_echo(&mut self) {
        self.rotate();
        self.declare(routes());
        let issue = Issue::new("AdmissionRequestDenied", &format!("cannot use {}", self.values.join(" or ")));
        let script =
            Script { addon: ADDON.into(), times: Some(1), outcome: Outcome::Fails(issue), ..Script::default() };
        self.world.state().aws.scripts.push(script);
        self.run(&["apply", "--auto-approve", "--allow-delete"]).fails().says("cannot use");
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> Output {
        let given = format!("given={MARK}-on-the-command-line");
        let variables = if arguments[0] == "show" { Vec::new() } else { vec!["--var", &given] };
        let output = self.world.run(&[arguments, &variables].concat());
        assert!(!output.to_string().contains(MARK), "{arguments:?} after {:?}\n{output}", self.events);
        output
    }

    /// Runs each command that reads, and then looks at every file and marker.
    fn search(&mut self) {
        let commands: [&[&str]; 6] = [
            &["diff", "us", "bare"],
            &["plan", "-vv"],
            &["status"],
            &["describe", ADDRESS],
            &["describe", "lab/runners/linux"],
            &["export", "--stack", "platform"],
        ];
        for command in commands {
            let format = FORMATS[self.random.usize(..FORMATS.len())];
            self.run(&[command, &["-o", format]].concat()).succeeds();
        }
        let files = fs::read_dir(self.world.folder()).unwrap().map(|entry| entry.unwrap().path());
        for file in files.filter(|file| file.is_file() && !file.ends_with("trueup.yaml")) {
            assert!(!fs::read_to_string(&file).unwrap().contains(MARK), "{file:?} after {:?}", self.events);
        }
        let mut markers = self.addon().tags;
        markers.retain(|key, _| key.starts_with("trueup-"));
        // A long marker is cut into parts, each of which starts with `+`.
        let joined: String = markers.values().map(|part| part.trim_start_matches('+')).collect();
        let anchors = json!(self.world.cluster("lab").within("runners").list("Role"));
        assert!(!format!("{joined}{anchors}").contains(MARK), "{joined}{anchors} after {:?}", self.events);
    }
}

#[test]
fn a_marked_secret_is_in_no_output_file_or_marker() {
    for seed in 0..few_or_all(1, 16) {
        let mut history = History::new(seed);
        let mut events = EVENTS;
        history.random.shuffle(&mut events);
        for event in events {
            history.happen(event);
            history.search();
        }
        history.run(&["destroy", "--auto-approve", "-vv"]).succeeds();
    }
}
