//! Values that look like credentials, in the forms that configurations hold them.

use serde_json::{Value, json};

use super::{declare, two_clouds};
use crate::support::*;

fn configure(world: &World, annotations: &Value, arguments: &[&str]) {
    let values = json!({"podAnnotations": annotations, "tolerations": [{"args": arguments}]});
    declare(world, &format!("eksAddons: [{{name: coredns, configurationValues: {values}}}]"));
}

#[test]
fn they_stay_out_of_every_output_and_still_reach_the_cloud() {
    let world = two_clouds();
    let annotations = json!({
        "dbPass": "hunter2",
        "sentryDsn": "hunter2",
        "basicAuth": "hunter2",
        "tls.key": "hunter2",
        "storage": "AccountName=logs;AccountKey=hunter2",
        "url": "https://example.com/login?user=app&client_secret=hunter2",
        "joined": "run --verbose --password=hunter2",
        "apart": "run --password hunter2",
        "header": "Bearer hunter2",
        "file": "db:\n  password:\n    hunter2",
        "identity": "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ4In0.hunter2",
        "chat": "xoxb-hunter2-hunter2",
    });
    configure(&world, &annotations, &["--token", "hunter2"]);
    for format in ["text", "json", "markdown"] {
        world.run(&["plan", "--out", "plan.json", "-o", format]).succeeds().says("(sensitive)").never_says("hunter2");
    }
    assert!(!world.read("plan.json").contains("hunter2"));
    world.run(&["apply", "plan.json", "-vv"]).succeeds().never_says("hunter2");
    world.assert_in_sync();
    let live: Value = serde_json::from_str(&world.addon("us", "coredns").unwrap().configuration.unwrap()).unwrap();
    assert_eq!(live["podAnnotations"], annotations);
    world.run(&["export", "--stack", "platform"]).succeeds().says("coredns").never_says("hunter2");
}

#[test]
fn a_wrong_command_line_does_not_repeat_one() {
    let world = two_clouds();
    world.run(&["plan", "--var", "password:hunter2"]).fails().stderr_has("NAME=VALUE").never_says("hunter2");
    world.run(&["plan", "postgres://app:hunter2@db"]).fails().stderr_has("unexpected").never_says("hunter2");
}

#[test]
fn a_variable_that_becomes_a_secret_on_some_cluster_is_not_saved() {
    let world = two_clouds();
    world.manifest(
        "
        stack: platform
        clusters: [{name: us, eks: {region: us-east-1}, vars: {login: '${var.second}'}}]
        eksAddons:
          - name: coredns
            configurationValues: {podAnnotations: {password: '${cluster.name}-${var.first}', token: '${var.login}'}}
        ",
    );
    let vars = ["--var", "first=hunter2-a", "--var", "second=hunter2-b"];
    world.run(&[&["plan", "--out", "plan.json"][..], &vars].concat()).succeeds().never_says("hunter2");
    assert!(!world.read("plan.json").contains("hunter2"), "{}", world.read("plan.json"));
    world.run(&[&["apply", "plan.json"][..], &vars].concat()).succeeds();
    world.run(&[&["plan", "--detailed-exitcode"][..], &vars].concat()).succeeds();
}

#[test]
fn a_variable_that_is_a_whole_secret_is_not_saved_though_the_plan_has_that_word() {
    let world = two_clouds();
    let values = "{podAnnotations: {url: 'postgres://app:${var.word}@db'}}";
    declare(&world, &format!("eksAddons: [{{name: coredns, configurationValues: {values}}}]"));
    world.run(&["plan", "--out", "plan.json", "--var", "word=postgres"]).succeeds();
    let saved: Value = serde_json::from_str(&world.read("plan.json")).unwrap();
    assert_eq!(saved["options"]["vars"], json!({"word": null}));
}

#[test]
fn a_saved_plan_does_not_overwrite_a_secret_that_was_rotated_since() {
    let world = two_clouds();
    declare(&world, "aksTags: [{tags: {password: hunter2-new}}]");
    world.tag_aks("eu", &[("password", "hunter2-old")]);
    let digests = |name: &str| {
        world.run(&["plan", "--out", name]).succeeds();
        serde_json::from_str::<Value>(&world.read(name)).unwrap()["digests"].take()
    };
    assert_ne!(digests("plan.json"), digests("again.json"), "each file has a salt of its own");

    world.tag_aks("eu", &[("password", "hunter2-rotated")]);
    world.run_read_only(&["apply", "plan.json"]).fails().says("a hidden value in tags.password").never_says("hunter2");
    world.tag_aks("eu", &[("password", "hunter2-old")]);
    world.run(&["apply", "plan.json"]).succeeds();
    world.assert_in_sync();
}

#[test]
fn a_saved_create_holds_to_the_value_that_the_environment_had() {
    let world = two_clouds();
    declare(&world, "eksAddons: [{name: coredns, configurationValues: {podLabels: {motd: {fromEnv: MOTD}}}}]");
    world.set_env("MOTD", "hunter2-planned");
    world.run(&["plan", "--out", "plan.json"]).succeeds().says("1 to create");
    world.set_env("MOTD", "hunter2-other");
    let refused = world.run_read_only(&["apply", "plan.json"]).fails();
    refused.says("a hidden value in configurationValues.podLabels.motd").never_says("hunter2");
    world.set_env("MOTD", "hunter2-planned");
    world.run(&["apply", "plan.json"]).succeeds();
    world.assert_in_sync();
}

#[test]
fn the_texts_in_a_map_of_credentials_are_hidden_and_its_names_are_not() {
    let world = two_clouds();
    let name = "amazon-cloudwatch-observability";
    let values = "{agent: {secrets: {create: true, name: logs-login, db: hunter2}, credentials: {id: hunter2}}}";
    declare(&world, &format!("eksAddons: [{{name: {name}, configurationValues: {values}}}]"));
    world.apply().says("logs-login").never_says("hunter2");
    for command in [&["describe", &format!("us/addon/{name}")][..], &["export", "--stack", "platform"]] {
        world.run(command).succeeds().says("logs-login").says("create: true").never_says("hunter2");
    }
}

#[test]
fn a_name_that_the_user_chose_hides_nothing() {
    let world = World::new();
    world.kube("lab");
    world.manifest(
        "
        stack: platform
        clusters: [{name: lab, kube: {context: lab}}]
        proxyGroups:
          - name: in
            type: ingress
            mode: standalone
            ingress: [{name: external-secrets, ports: [{port: 80, backend: 'hook.example.com:80'}]}]
          - {name: out, type: egress, mode: standalone, egress: [{name: onepassword, ip: 100.64.0.9, ports: [443]}]}
        ",
    );
    world.plan().says("port 80 to hook.example").says("100.64.0.9 port 443").never_says("(sensitive)");
}

/// Release 0.2.0 made these files, so they are never regenerated. It hid an entry named `onepassword`, showed
/// what is under `secrets`, and gave a policy's list of one as its item.
#[test]
fn a_plan_that_was_saved_when_other_values_were_hidden_still_applies() {
    let world = World::new();
    world.write("hidden.yaml", include_str!("../stored/v2-hidden/hidden.yaml"));
    world.write("hidden.json", include_str!("../stored/v2-hidden/hidden.json"));
    world.write(".trueup-sandbox/state.json", include_str!("../stored/v2-hidden/state.json"));
    world.set_env("PHRASE", "other words");
    world.run(&["apply", "hidden.json"]).fails().says("configurationValues.agent.words");
    world.set_env("PHRASE", "words of the day");
    world.run(&["apply", "hidden.json"]).succeeds().says("4 done");
    world.run(&["plan", "--sandbox", "-f", "hidden.yaml", "--detailed-exitcode"]).succeeds();
}
