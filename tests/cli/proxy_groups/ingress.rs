//! Ingress entries of a standalone group, and the Tailscale Services behind them.

use serde_json::json;
use trueup::sandbox::tailscale::{OAUTH_CLIENT_ID, OAUTH_CLIENT_SECRET, TailnetService};
use trueup::sandbox::{Reply, Service, Verdict};

use super::*;

const WEB: &str = "type: ingress, ingress: [{name: web, ports: [{port: 80, backend: 'web.example.com:8080'}]}]";

fn advertised(world: &World) -> Vec<Vec<String>> {
    world.tailnet().devices.into_values().map(|device| device.advertised).collect()
}

#[test]
fn an_entry_becomes_a_service_that_every_replica_advertises() {
    let site = Site::stand_in();
    site.kube.actors(|actors| actors.advertise_needs_restart = true);
    site.declare("type: ingress").apply();
    let serve_config = || {
        serde_json::from_str::<Value>(
            site.kube.get("ConfigMap", "out-ingress-config")["data"]["serve-config.json"].as_str().unwrap(),
        )
        .unwrap()
    };

    let output = site.declare(WEB).apply();
    let service = site.tailnet().services["svc:web"].clone();
    output.says(&format!("svc:web: {}", service.addrs[0])).says("connect to web.tail1234.ts.net port 80");
    assert_eq!((service.ports, service.tags), (vec!["tcp:80".to_owned()], vec!["tag:k8s".to_owned()]));
    assert_eq!(
        serve_config(),
        json!({"Services": {"svc:web": {"TCP": {"80": {"TCPForward": "web.example.com:8080"}}}}})
    );
    assert_eq!(advertised(&site), [["svc:web"], ["svc:web"]]);

    site.state().tailnet.services.get_mut("svc:web").unwrap().annotations = tags(&[("note", "theirs")]);
    site.declare(&WEB.replace("port: 80", "port: 81"));
    assert_eq!(site.diff().len(), 1);
    site.apply();
    let updated = site.tailnet().services["svc:web"].clone();
    assert_eq!(
        (updated.ports, updated.addrs, updated.annotations),
        (vec!["tcp:81".to_owned()], service.addrs, tags(&[("note", "theirs")]))
    );

    site.clear_log();
    site.declare("type: ingress").apply();
    let writes = site.take_writes();
    let position = |end: &str| writes.iter().position(|write| write.ends_with(end)).unwrap();
    assert!(
        position("out-ingress-config") < position("out-0-config") && position("out-1-config") < position("web"),
        "{writes:#?}"
    );
    assert_eq!(serve_config(), json!({}));
    assert!(site.tailnet().services.is_empty() && advertised(&site).concat().is_empty());
}

#[test]
fn hosts_are_approved_or_the_missing_approval_is_explained() {
    let site = Site::stand_in();
    site.state().tailnet.auto_approve = false;
    site.before(|request, _| match request.path.ends_with("/approved") {
        true => Verdict::Reply(Reply::error(Service::Tailscale, 403, "", "not allowed")),
        false => Verdict::Proceed,
    });
    site.declare(WEB).try_apply().fails().says("autoApprovers.services");
    site.clear_hooks();
    site.apply();
    assert_eq!(site.tailnet().services["svc:web"].approved.len(), 2);
}

#[test]
fn read_only_scopes_are_enough_to_plan() {
    let site = Site::stand_in();
    site.declare(WEB).apply();
    site.remove_env("TAILSCALE_API_KEY");
    site.set_env("TAILSCALE_OAUTH_CLIENT_ID", OAUTH_CLIENT_ID);
    site.set_env("TAILSCALE_OAUTH_CLIENT_SECRET", OAUTH_CLIENT_SECRET);
    site.state().tailnet.scopes =
        Some(["auth_keys:read", "devices:core:read", "services:read"].map(String::from).into());
    for status in [403, 400] {
        site.clear_hooks();
        site.before(move |request, _| match request.path.ends_with("web/devices") {
            true => Verdict::Reply(Reply::error(Service::Tailscale, status, "", "not allowed")),
            false => Verdict::Proceed,
        });
        site.run_read_only(&["plan", "--detailed-exitcode"]).succeeds().says("may still need approval");
    }
}

#[test]
fn a_service_that_is_not_ours_is_refused() {
    let site = Site::stand_in();
    let comment = "trueup v1 stack:other members:prod/out@0123456789ab";
    let service = TailnetService { comment: comment.into(), ..TailnetService::default() };
    site.state().tailnet.services.insert("svc:web".into(), service);
    site.declare(WEB).run_read_only(&["apply", "--auto-approve"]).fails().says("belongs to stack other");

    site.declare("type: ingress, replicas: 0").apply();
    site.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(site.tailnet().services["svc:web"].comment, comment);
}

#[test]
fn a_new_backend_must_exist_and_one_that_goes_makes_the_group_unhealthy() {
    let site = Site::stand_in();
    let (default, group) = (site.kube.within("default"), WEB.replace("example.com", "default.svc.cluster.local"));
    let refuses = |why: &str| site.run_read_only(&["apply", "--auto-approve", "--allow-delete"]).fails().says(why);
    site.declare(&group);
    refuses("the backend Service default/web does not exist");
    site.declare("type: egress").apply();
    site.declare(&group);
    refuses("the backend Service default/web does not exist");
    default.apply("Service", "web", json!({"spec": {"ports": [{"port": 8080}]}}));
    site.apply();
    site.declare(&group.replace("8080", "8081"));
    refuses("has no TCP port 8081");

    default.delete("Service", "web");
    assert_eq!(site.declare(&group).plan().changes(), [format!("wait {OUT}")]);
    assert_unhealthy(&site, "an ingress entry carries nothing");
    site.declare("type: ingress").apply();
}

#[test]
fn a_host_that_is_not_configured_is_reported() {
    let site = Site::stand_in();
    site.declare(WEB).apply();
    site.state().tailnet.host_state = "missing ports".into();
    site.set_env("TRUEUP_TIME_SCALE", "0.001");
    site.try_apply().fails().says("pod out-0 as `missing ports` for svc:web");
}

#[test]
fn a_shared_service_goes_with_its_last_cluster() {
    let world = World::new();
    for context in ["a", "b", "c"] {
        world.kube(context);
    }
    let declare = |first: &str, clusters: &str| {
        world.manifest(&format!(
            "stack: net\nclusters: [{{name: {first}, kube: {{context: a}}}}, {{name: b, kube: {{context: b}}}}, {{name: c, kube: {{context: c}}}}]\n\
             proxyGroups: [{{name: in, replicas: 1, clusters: [{clusters}], {WEB}}}]"
        ));
        world.apply();
        let comment = world.tailnet().services["svc:web"].comment.clone();
        let members = comment.strip_prefix("trueup v1 stack:net members:").unwrap().split('+');
        members.map(|member| member.split('@').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(declare("a", "a, b, c"), ["a/in", "b/in", "c/in"]);
    assert_eq!(declare("renamed", "renamed, b"), ["b/in", "renamed/in"]);
    world.run(&["destroy", "--auto-approve"]).succeeds();
    assert!(world.tailnet().services.is_empty());
    assert_tailnet(&world, &[]);
}
