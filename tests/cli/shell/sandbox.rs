//! `--sandbox` and `trueup sandbox serve`.

use std::io::ErrorKind;
use std::net::TcpListener;

use super::in_repository;
use crate::pipeline::two_clouds;
use crate::support::*;

#[test]
fn it_keeps_its_state_in_its_folder_and_says_that_it_is_simulated() {
    let world = two_clouds();
    world.run(&["plan", "--sandbox", "--detailed-exitcode"]).exits(2).stderr_has("simulated");
    world.run(&["apply", "--sandbox", "--auto-approve"]).succeeds().stderr_has("simulated");
    world.run(&["plan", "--sandbox", "--detailed-exitcode"]).exits(0);
    world.run(&["plan", "--sandbox=another", "--detailed-exitcode"]).exits(2);
    std::fs::remove_dir_all(world.folder().join(".trueup-sandbox")).unwrap();
    world.run(&["plan", "--sandbox", "--detailed-exitcode"]).exits(2);
    assert!(world.requests().is_empty());
}

#[test]
fn it_ignores_every_real_credential_kubeconfig_proxy_and_endpoint() {
    let world = World::new();
    let trap = TcpListener::bind("127.0.0.1:0").unwrap();
    trap.set_nonblocking(true).unwrap();
    let url = format!("http://{}", trap.local_addr().unwrap());
    let endpoints = "AWS_ENDPOINT_URL AWS_ENDPOINT_URL_EKS AWS_ENDPOINT_URL_STS AWS_CONTAINER_CREDENTIALS_FULL_URI \
        AZURE_AUTHORITY_HOST AZURE_RESOURCE_MANAGER_ENDPOINT ACTIONS_ID_TOKEN_REQUEST_URL TAILSCALE_BASE_URL \
        HTTPS_PROXY https_proxy HTTP_PROXY http_proxy ALL_PROXY all_proxy";
    endpoints.split(' ').for_each(|name| world.set_env(name, &url));
    let credentials = "AWS_ACCESS_KEY_ID AWS_SESSION_TOKEN AWS_PROFILE AZURE_CLIENT_SECRET ARM_CLIENT_ID \
        ARM_CLIENT_SECRET ARM_ENVIRONMENT TAILSCALE_API_KEY TAILSCALE_OAUTH_CLIENT_SECRET TAILSCALE_TAILNET SSL_CERT_FILE";
    credentials.split(' ').for_each(|name| world.set_env(name, "the-real-one"));
    ["NO_PROXY", "AWS_CONFIG_FILE"].into_iter().for_each(|name| world.remove_env(name));
    world.write(".aws/config", format!("[default]\nendpoint_url = {url}\n[profile prod]\nendpoint_url = {url}\n"));
    let kubeconfig = format!(
        "clusters: [{{name: real, cluster: {{server: '{url}'}}}}]
contexts: [{{name: prod-us, context: {{cluster: real}}}}, {{name: own, context: {{cluster: real}}}}]"
    );
    world.set_env("KUBECONFIG", world.write(".kube/config", kubeconfig).to_str().unwrap());
    world.write("fleet/a.yaml", std::fs::read(in_repository("examples/fleet.yaml")).unwrap());
    world.write(
        "fleet/b.yaml",
        "clusters:
  - name: own
    eks: {region: eu-west-1, profile: prod, roleArn: 'arn:aws:iam::444455556666:role/deploy'}
    kube: {context: own, kubeconfig: .kube/config}
    labels: {env: staging}",
    );

    world.run(&["apply", "--sandbox", "--auto-approve", "-f", "fleet"]).succeeds().says("own");
    world.run(&["plan", "--sandbox", "--detailed-exitcode", "-f", "fleet"]).succeeds();
    assert_eq!(trap.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(!world.read(".trueup-sandbox/state.json").contains("the-real-one"));
}

#[test]
fn an_export_holds_the_manifests_profiles_and_none_of_the_sandboxs() {
    let world = World::new();
    world.manifest(
        "
        stack: platform
        clusters:
          - {name: a, eks: {region: us-east-1, account: '444455556666'}}
          - {name: b, eks: {region: us-east-1, profile: prod}}",
    );
    let output = world.run(&["export", "--sandbox", "--stack", "platform"]).succeeds();
    output.says("444455556666").says("profile: prod").never_says("account-");
}

#[test]
fn serve_prints_an_environment_that_leads_other_clients_to_it() {
    let world = two_clouds();
    let mut server = world.command(&["sandbox", "serve", "--operation-time", "10ms", "-o", "json"]).spawn();
    for (name, value) in server.wait_for("until interrupted").json().as_object().unwrap() {
        world.set_env(name, value.as_str().unwrap());
    }
    world.apply();
    server.signal(libc::SIGINT);
    server.wait().exits(130);
    world.run(&["plan", "--sandbox", "--detailed-exitcode"]).succeeds();
    assert!(world.requests().is_empty());
}

#[test]
fn serve_also_unsets_what_would_lead_a_shell_elsewhere() {
    let world = two_clouds();
    let mut server = world.command(&["sandbox", "serve", "--ephemeral"]).env("AWS_PROFILE", "prod").spawn();
    let output = server.wait_for("until interrupted");
    output.stdout_has("unset AWS_PROFILE\n").stdout_has("export AWS_ENDPOINT_URL='http://127.0.0.1:");
    server.signal(libc::SIGTERM);
    server.wait().exits(143);
    assert!(!world.folder().join(".trueup-sandbox").exists());
}

#[test]
fn serve_warns_of_a_kubeconfig_that_its_environment_cannot_replace() {
    let world = World::new();
    world.manifest(
        "
        stack: platform
        clusters: [{name: own, kube: {context: own, kubeconfig: config}}, {name: plain, kube: {context: plain}}]",
    );
    let output = world.command(&["sandbox", "serve", "--ephemeral"]).spawn().wait_for("until interrupted");
    output.stderr_has("cluster own names its own kubeconfig").never_says("cluster plain");
}

#[test]
fn a_bad_version_can_be_rehearsed_rolled_back_and_healed() {
    let world = World::new();
    let apply = |version: &str| {
        world.manifest(&format!(
            "stack: platform
clusters: [{{name: canary, eks: {{region: us-east-1, name: main}}}}, {{name: prod, eks: {{region: eu-west-1, name: main}}}}]
eksAddons: [{{name: coredns, version: {version}}}]"
        ));
        world.run(&["apply", "--sandbox", "--auto-approve"])
    };
    let statuses = || {
        let mut state: trueup::sandbox::State =
            serde_json::from_str(&world.read(".trueup-sandbox/state.json")).unwrap();
        state.advance();
        let of_prod_first = state.aws.clusters.values().map(|cluster| cluster.addons["coredns"].status.clone());
        of_prod_first.rev().collect::<Vec<_>>()
    };
    apply("v1.11.3-eksbuild.1").succeeds();
    world.run(&["sandbox", "fail", "coredns", "--cluster", "can*"]).succeeds().stdout_has("will fail on canary");
    apply("v1.11.4-eksbuild.2").fails();
    assert_eq!(statuses(), ["UPDATE_FAILED", "ACTIVE"]);
    apply("v1.11.3-eksbuild.1").succeeds();

    world.run(&["sandbox", "degrade", "coredns", "--version", "v1.11.3-eksbuild.1"]).succeeds();
    world.run(&["sandbox", "heal", "--cluster", "prod"]).succeeds().stdout_has("coredns on prod is ACTIVE");
    assert_eq!(statuses(), ["DEGRADED", "ACTIVE"]);
    world.run(&["sandbox", "heal"]).succeeds();
    apply("v1.11.4-eksbuild.2").succeeds();
}

#[test]
fn a_rehearsal_refuses_what_the_sandbox_lacks() {
    let world = World::new();
    world.run(&["sandbox", "upgrade", "prod"]).fails().says("no EKS cluster");
    world.manifest("stack: platform\nclusters: [{name: prod, eks: {region: us-east-1}}]");
    world.run(&["sandbox", "degrade", "core-dns"]).fails().says("no add-on named core-dns");
    world.run(&["sandbox", "fail", "coredns", "--version", "v9"]).fails().says("no coredns v9");
    world.run(&["sandbox", "upgrade", "prod", "stage"]).fails().says("matches stage");
    world.run(&["sandbox", "upgrade", "prod"]).succeeds().stdout_has("from Kubernetes 1.32 to 1.33");
    world.run(&["sandbox", "upgrade", "*"]).succeeds().stdout_has("to 1.34");
    world.run(&["sandbox", "upgrade", "prod"]).fails().says("the last that the sandbox has");
}

#[test]
fn the_time_is_the_servers_and_the_sandbox_can_move_it() {
    let days_ahead = |time: &serde_json::Value| {
        let time: jiff::Timestamp = time.as_str().unwrap().parse().unwrap();
        (time.duration_since(jiff::Timestamp::now()).as_hours() + 1) / 24
    };
    let time_of = |output: Output| days_ahead(&output.succeeds().json()["audit"]["time"]);
    let world = World::new();
    world.eks("one");
    world.aks("two", &[]);
    world.kube("three");
    world.advance("3d");
    for manifest in [
        "clusters: [{name: one, eks: {region: us-east-1}}]\neksAddons: [{name: coredns}]".to_owned(),
        format!(
            "clusters: [{{name: two, aks: {{subscription: {SUBSCRIPTION}, resourceGroup: {GROUP}}}}}]\naksTags: [{{tags: {{a: b}}}}]"
        ),
        "clusters: [{name: three, kube: {context: three}}]\nproxyGroups: []".to_owned(),
    ] {
        world.manifest(&format!("stack: platform\n{manifest}"));
        assert_eq!(time_of(world.run(&["apply", "--auto-approve", "-o", "json"])), 3, "{manifest}");
    }

    world.run(&["sandbox", "advance", "1d"]).succeeds().stdout_has("It is now");
    world.run(&["sandbox", "advance", "24h"]).succeeds();
    world.run(&["sandbox", "advance", "9000y"]).fails().says("at most 100 years");
    assert_eq!(time_of(world.run(&["apply", "--sandbox", "--auto-approve", "-o", "json"])), 2);
}

#[test]
fn a_bad_change_of_any_kind_can_be_rehearsed_and_rolls_itself_back() {
    let runners = "namespace: arc, githubConfigUrl: 'https://github.com/acme', githubConfigSecret: app, runnerGroup: '${cluster.name}'";
    let runner_pod = "template: {spec: {containers: [{name: runner, image: 'example.com/runner:${var.n}'}]}}";
    let check = |name: &str, entries: &str| {
        let world = World::new();
        world.manifest(&format!(
            "
            stack: s
            vars: {{n: 2}}
            clusters: [{{name: a, eks: {{region: {REGION}}}, kube: cloud}}, {{name: b, eks: {{region: {REGION}}}, kube: cloud}}]
            placements: [{{name: all, default: true, waves: [1], rollout: {{onFailure: rollback}}}}]
            {entries}
            "
        ));
        let outputs = world.follow(&format!(
            "```sh
            trueup apply
            trueup sandbox degrade {name} --cluster a
            trueup apply --var n=3 --timeout 20s  # exits 1
            trueup plan --detailed-exitcode
            trueup sandbox heal {name}
            trueup apply --var n=3 --retry
            trueup plan --var n=3 --detailed-exitcode
            ```"
        ));
        outputs[2].clone().says("wave 1 was rolled back");
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            check("coredns", "eksAddons: [{name: coredns, configurationValues: {replicaCount: '${var.n}'}}]")
        });
        scope.spawn(|| {
            check(
                "proxygroup/out",
                "proxyGroups: [{name: out, type: egress, image: 'tailscale/tailscale:v1.102.${var.n}'}]",
            )
        });
        check("runners/linux", &format!("runnerScaleSets: [{{name: linux, minRunners: 1, {runners}, {runner_pod}}}]"));
    });
}

#[test]
fn outdated_and_status_show_the_images_of_proxy_groups_and_runner_sets() {
    let world = World::new();
    for (example, image) in [("egress", "v1.102.3"), ("runners", "actions-runner")] {
        let file = super::in_repository(&format!("examples/{example}.yaml"));
        let run = |arguments: &[&str]| {
            world.run(&[arguments, &["--sandbox", "-f", file.to_str().unwrap()]].concat()).succeeds()
        };
        run(&["apply", "--auto-approve"]);
        run(&["status"]).stdout_has(image);
        run(&["outdated"]).stdout_has(image).never_says("0 of 0");
    }
}
