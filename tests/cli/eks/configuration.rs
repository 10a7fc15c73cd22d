//! `configurationValues`.

use super::*;

const SECRET: &str = "hunter2-do-not-print";

fn coredns(values: &str) -> String {
    format!("{{name: coredns, configurationValues: {values}}}")
}

#[test]
fn leaves_are_merged_diffed_and_cleared_one_by_one() {
    let world = prod_with("{name: coredns}");
    configure(&world, "coredns", "podLabels: {theirs: 1.10}\ntolerations: [{key: a}, {key: b}]");
    declare(&world, &coredns("{podLabels: {app.io/ours: x}, tolerations: [{key: c}]}"));
    let expected = json!([
        ["configurationValues.podLabels.app.io/ours", null, "x"],
        ["configurationValues.tolerations", [{"key": "a"}, {"key": "b"}], [{"key": "c"}]],
    ]);
    assert_eq!(diff(&world, "coredns"), expected);
    world.apply();
    converge(&world, "{name: coredns}");
    let expected = json!({"podLabels": {"theirs": "1.10"}, "tolerations": [{"key": "a"}, {"key": "b"}]});
    assert_eq!(live_configuration(&world, "coredns"), expected);
}

#[test]
fn unquoted_scalars_are_sent_as_the_schema_wants_them() {
    let world = prod_with(
        "{name: vpc-cni, configurationValues: {enableNetworkPolicy: true, env: {WARM_IP_TARGET: 5},
          nodeAgent: {enabled: true}, podLabels: {a: 1.10, b: 0042, c: no}, resources: {limits: {cpu: 1}},
          tolerations: [{tolerationSeconds: 30}]}}",
    );
    let expected = json!({
        "enableNetworkPolicy": "true", "env": {"WARM_IP_TARGET": "5"}, "nodeAgent": {"enabled": true},
        "podLabels": {"a": "1.10", "b": "0042", "c": "no"}, "resources": {"limits": {"cpu": "1"}},
        "tolerations": [{"tolerationSeconds": 30}],
    });
    assert_eq!(live_configuration(&world, "vpc-cni"), expected);
}

#[test]
fn what_the_schema_refuses_fails_in_the_plan_by_path() {
    let world = prod();
    declare(&world, &coredns("{replicaCount: many, autoScaling: {enabld: true}}"));
    refused(&world).says("configurationValues.replicaCount").says("configurationValues.autoScaling").says("enabld");
}

#[test]
fn live_configuration_is_checked_against_the_target_versions_schema() {
    let world = prod_with("{name: coredns}");
    configure(&world, "coredns", r#"{"autoScaling": {"enabled": true}}"#);
    declare(&world, "{name: coredns, version: v1.11.1-eksbuild.9}");
    refused(&world).says("coredns v1.11.1-eksbuild.9").says("autoScaling");
    converge(&world, "{name: coredns, version: v1.11.1-eksbuild.9, configurationValues: {autoScaling: null}}");
}

#[test]
fn a_remote_reference_in_a_schema_is_never_fetched() {
    let world = prod();
    let schema = json!({"$ref": format!("{}/schema.json", world.sandbox.endpoints().aws)});
    let reply = Reply::json(200, json!({"configurationSchema": schema.to_string()}));
    answer(&world, "DescribeAddonConfiguration", Verdict::Reply(reply));
    declare(&world, &coredns("{replicaCount: 3}"));
    world.plan().says("only EKS checks the configuration");
    world.apply();
    assert!(world.requests().iter().all(|request| request.path != "/schema.json"));
}

#[test]
fn secrets_are_sent_but_never_printed_or_saved() {
    let world = prod();
    let entry = |secret: &str| {
        format!(
            "{{name: {EBS}, configurationValues: {{controller: {{env: [{{name: API_TOKEN, value: {secret}}}],
              podAnnotations: {{password: {secret}, proxy: 'https://me:{secret}@proxy.test'}}}}}}}}"
        )
    };
    for secret in [SECRET.to_owned(), format!("{SECRET}-2")] {
        declare(&world, &entry(&secret));
        for format in ["text", "json", "markdown"] {
            world.run(&["plan", "-vv", "-o", format, "--out", "saved"]).succeeds().says("sensitive").never_says(SECRET);
        }
        assert!(!world.read("saved").contains(SECRET));
        world.apply().never_says(SECRET);
        assert_eq!(live_configuration(&world, EBS)["controller"]["env"][0]["value"], secret);
    }
    declare(&world, &format!("{{name: {EBS}}}"));
    world.apply().never_says(SECRET);
}

#[test]
fn secrets_stay_out_of_complaints_about_the_configuration() {
    let world = prod();
    for values in [format!("{{replicaCount: {{password: {SECRET}}}}}"), format!("'{{\"password\": \"{SECRET}\"'")] {
        declare(&world, &coredns(&values));
        refused(&world).says("configurationValues").never_says(SECRET);
    }
}

#[test]
fn live_secrets_that_eks_echoes_are_hidden() {
    let world = prod_with("{name: coredns}");
    configure(&world, "coredns", &format!("podLabels: {{token: {SECRET}}}"));
    declare(&world, "{name: coredns, version: latest}");
    let echo = format!("cannot use {SECRET}");
    answer(&world, "UpdateAddon", refusal(400, "InvalidParameterException", &echo));
    world.try_apply().fails().says("cannot use").never_says(SECRET);
    world.clear_hooks();
    script_once(&world, "coredns", Outcome::Fails(Issue::new("AdmissionRequestDenied", &echo)));
    world.try_apply().fails().says("cannot use").never_says(SECRET);
    world.plan().says("cannot use").never_says(SECRET);
}

#[test]
fn live_yaml_that_could_be_read_two_ways_is_not_rewritten_by_guess() {
    let name = "amazon-cloudwatch-observability";
    let world = prod_with(&format!("{{name: {name}}}"));
    configure(&world, name, "agent: {debug: off, modes: [0755], name: 'on', size: 10}\ncontainerLogs: {enabled: yes}");
    declare(&world, &format!("{{name: {name}, configurationValues: {{agent: {{size: 20}}}}}}"));
    refused(&world).says("disagree on: configurationValues.agent.debug, configurationValues.agent.modes;");
    let exported =
        world.run_read_only(&["export", "--stack", "platform"]).succeeds().stderr_has("readers of YAML disagree");
    assert!(!exported.stdout.contains("debug") && !exported.stdout.contains("modes"), "{exported}");
    converge(
        &world,
        &format!("{{name: {name}, configurationValues: {{agent: {{size: 20, debug: false, modes: [493]}}}}}}"),
    );
    assert_eq!(
        live_configuration(&world, name),
        json!({"agent": {"debug": false, "modes": [493], "name": "on", "size": 20}, "containerLogs": {"enabled": true}})
    );
}

#[test]
fn a_null_in_a_string_reaches_eks_and_comes_back_in_an_export() {
    let world = prod_with(&coredns(r#"'{"replicaCount": 2, "affinity": null}'"#));
    assert_eq!(live_configuration(&world, "coredns"), json!({"replicaCount": 2, "affinity": null}));
    world.manifest(&world.run(&["export", "--stack", "platform"]).succeeds().stdout_has("null").stdout);
    world.assert_in_sync();
}

#[test]
fn a_value_from_the_environment_is_never_shown_whatever_its_key() {
    let world = prod();
    declare(&world, &coredns("{podLabels: {motd: {fromEnv: MOTD}}}"));
    world.run(&["validate"]).succeeds();
    refused(&world).says("variable MOTD").says("configurationValues.podLabels.motd");
    for value in [SECRET.to_owned(), format!("{SECRET}-2")] {
        world.set_env("MOTD", &value);
        world.run(&["plan", "-vv", "--out", "saved"]).succeeds().says("(sensitive)").never_says(SECRET);
        assert!(!world.read("saved").contains(SECRET));
        world.run(&["apply", "saved", "-vv"]).succeeds().never_says(SECRET);
        assert_eq!(live_configuration(&world, "coredns"), json!({"podLabels": {"motd": value}}));
    }
    world.assert_in_sync();

    world.remove_env("MOTD");
    declare(&world, "{name: coredns}");
    world.run(&["export", "--stack", "platform"]).succeeds().says("podLabels.motd").never_says(SECRET);
    answer(&world, "UpdateAddon", refusal(400, "InvalidParameterException", &format!("cannot drop {SECRET}-2")));
    world.try_apply().fails().says("cannot drop").never_says(SECRET);
    world.clear_hooks();
    world.apply().says("podLabels.motd").never_says(SECRET);
}

#[test]
fn a_value_from_the_environment_is_hidden_in_echoes_even_if_it_never_went_live() {
    let world = prod_with("{name: coredns}");
    world.set_env("MOTD", SECRET);
    declare(&world, &coredns("{podLabels: {motd: {fromEnv: MOTD}}}"));
    script_once(
        &world,
        "coredns",
        Outcome::Fails(Issue::new("AdmissionRequestDenied", &format!("cannot use {SECRET}"))),
    );
    world.try_apply().fails().says("cannot use").never_says(SECRET);
    world.remove_env("MOTD");
    for command in [&["plan"][..], &["plan", "-o", "json"], &["status"]] {
        world.run(command).succeeds().says("AdmissionRequestDenied").never_says(SECRET);
    }
    world.run(&["describe", "prod/addon/coredns"]).succeeds().says("cannot use (sensitive)").never_says(SECRET);
}

#[test]
fn a_plan_that_is_only_printed_needs_no_variable() {
    let world = prod();
    let values = |count: u32| format!("{{replicaCount: {{fromEnv: COUNT}}, podLabels: {{size: '{count}'}}}}");
    declare(&world, &coredns(&values(1)));
    world.plan().says("variable COUNT").says("was not compared").says("(sensitive)");
    world.run(&["plan", "--out", "saved"]).fails().says("`plan --out` and `apply` need it");
    world.run_read_only(&["apply", "saved"]).fails();

    world.set_env("COUNT", "3");
    world.apply();
    world.remove_env("COUNT");
    world.assert_in_sync();
    declare(&world, &coredns(&values(2)));
    assert_eq!(diff(&world, "coredns"), json!([["configurationValues.podLabels.size", "1", "2"]]));
    refused(&world).says("variable COUNT");
}

#[test]
fn the_manifest_says_what_to_hide_while_there_is_no_marker() {
    let world = prod();
    world.install_addon("prod", "coredns", DEFAULT_DNS);
    configure(
        &world,
        "coredns",
        &format!("{{podLabels: {{motd: {SECRET}, team: core}}, tolerations: [{{key: {SECRET}}}]}}"),
    );
    declare(&world, &coredns("{podLabels: {motd: {fromEnv: A}}, tolerations: [{key: a}, {key: {fromEnv: A}}]}"));
    for command in [&["describe", "prod/addon/coredns"][..], &["export", "--stack", "platform"]] {
        world.run(command).succeeds().says("team: core").never_says(SECRET);
    }
    world.plan().never_says(SECRET);
}

#[test]
fn clearing_what_the_stack_did_not_add_needs_consent() {
    let world = prod_with(&coredns("{replicaCount: 3}"));
    configure(&world, "coredns", "{replicaCount: 3, corefile: '.:53 { ready }'}");
    declare(&world, &coredns("null"));
    let losses = &world.plan().change("prod/addon/coredns")["losses"];
    assert_eq!(*losses, json!(["`configurationValues.corefile`, which the stack did not add, is cleared"]));
    world.run_read_only(&["apply", "--auto-approve"]).fails().says("--allow-delete");
    world.apply();
}

#[test]
fn a_variable_that_is_a_whole_value_keeps_its_type_where_the_schema_is_silent() {
    let world = prod();
    world.manifest(
        r#"
        stack: platform
        vars: {detail: true, seconds: 60, id: "7"}
        clusters: [{name: prod, eks: {region: us-east-1}, vars: {seconds: 30}}]
        eksAddons:
          - name: amazon-cloudwatch-observability
            configurationValues:
              agent:
                detail: ${var.detail}
                seconds: ${var.seconds}
                quoted: "${var.seconds}"
                id: ${var.id}
                arn: arn:${cluster.partition}:s3:::logs
        "#,
    );
    world.apply();
    let agent = || live_configuration(&world, "amazon-cloudwatch-observability")["agent"].take();
    assert_eq!(agent(), json!({"detail": true, "seconds": 30, "quoted": "30", "id": "7", "arn": "arn:aws:s3:::logs"}));
    world.run(&["apply", "--auto-approve", "--var", "detail=false", "--var", "id=8"]).succeeds();
    assert_eq!((&agent()["detail"], &agent()["id"]), (&json!(false), &json!("8")));
}

#[test]
fn an_export_escapes_the_placeholders_that_are_live() {
    let world = prod_with("{name: coredns}");
    let labels = json!({"owner": "${cluster}", "host": "{{ .Name }}"});
    for document in [json!({"podLabels": labels}), json!({"podLabels": labels, "affinity": null})] {
        configure(&world, "coredns", &document.to_string());
        world.manifest(&world.run(&["export", "--stack", "platform"]).succeeds().stdout);
        world.apply();
        assert_eq!(live_configuration(&world, "coredns"), document);
    }
}
