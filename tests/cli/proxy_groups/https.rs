//! What takes a certificate: HTTPS entries, and kubectl over the tailnet.

use base64::prelude::*;
use serde_json::json;
use trueup::sandbox::actors::PodFailure;
use trueup::sandbox::tailscale::TailnetService;

use super::operator::{add_backend, with_operator};
use super::*;

const HTTPS: &str = "type: ingress, mode: operator, ingress: [{name: web, https: {backend: 'web.shop.svc:80'}}]";
const API: &str = "type: kube-apiserver, mode: operator";
const STANDALONE: &str = "type: ingress, ingress: [{name: web, https: {backend: 'web.example.com:80'}}]";
const TCP: &str = "type: ingress, ingress: [{name: web, ports: [{port: 443, backend: 'web.example.com:80'}]}]";
const DOMAIN: &str = "web.tail1234.ts.net";

fn advertised(site: &Site) -> Vec<String> {
    site.tailnet().devices.into_values().flat_map(|device| device.advertised).collect()
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_standalone_entry_gets_a_certificate_and_keeps_it_until_it_goes() {
    let site = Site::real();
    site.kube.actors(|actors| actors.advertise_needs_restart = true);
    site.declare(STANDALONE).apply().says("open https://web.tail1234.ts.net").says("every Secret of namespace");
    assert_eq!(site.tailnet().services["svc:web"].ports, ["tcp:443"]);
    assert_eq!(advertised(&site), ["svc:web", "svc:web"]);
    let certificate = site.kube.secret(DOMAIN, "tls.crt").unwrap();

    site.kube.patch("Secret", DOMAIN, json!({"metadata": {"labels": {"tailscale.com/secret-type": null}}}));
    site.declare(&STANDALONE.replace(":80", ":443")).apply().never_says(&certificate);
    assert_eq!(site.kube.secret(DOMAIN, "tls.crt").unwrap(), certificate);
    assert_eq!(site.kube.get("Secret", DOMAIN)["metadata"]["labels"]["tailscale.com/secret-type"], "certs");
    let files = site.kube.get("ConfigMap", "out-ingress-config")["data"].to_string();
    assert!(files.contains("https+insecure://web.example.com:443"), "{files}");

    site.declare("type: ingress").run(&["apply", "--auto-approve"]).fails().says("--allow-delete");
    assert_eq!(site.kube.secret(DOMAIN, "tls.crt").unwrap(), certificate);
    site.apply();
    assert!(site.kube.find("Secret", DOMAIN).is_none() && site.tailnet().services.is_empty());
    assert!(!site.kube.get("Role", "out")["rules"].to_string().contains("list"));
}

#[test]
fn a_standalone_entry_is_advertised_only_with_its_certificate() {
    let site = Site::stand_in();
    site.set_env("TRUEUP_TIME_SCALE", "0.004");
    site.state().tailnet.auto_approve = false;
    site.declare(STANDALONE).try_apply().fails().says("autoApprovers.services");
    assert_eq!(advertised(&site), [""; 0]);
    site.state().tailnet.auto_approve = true;
    site.sandbox.settle();
    site.apply();
    assert_eq!(advertised(&site), ["svc:web", "svc:web"]);

    site.state().tailnet.has_https = false;
    site.kube.delete("Secret", DOMAIN);
    site.try_apply().fails().says("turn on HTTPS certificates for the tailnet");
    assert_eq!(advertised(&site), [""; 0]);
    site.state().tailnet.has_https = true;
    site.sandbox.settle();
    site.apply();

    site.run(&["destroy", "--auto-approve"]).succeeds().says("deletes the certificate for web.tail1234.ts.net");
    site.sandbox.settle();
    assert_eq!(objects(&site.kube), [""; 0]);
}

#[test]
fn an_earlier_pod_keeps_its_serve_config_and_certificate_until_it_is_replaced() {
    let site = Site::stand_in();
    site.set_env("TRUEUP_TIME_SCALE", "0.005");
    let files = || site.kube.get("ConfigMap", "out-ingress-config")["data"].as_object().unwrap().clone();
    site.declare(TCP).apply();
    let template = site.template();
    site.declare(STANDALONE).apply();
    assert_ne!(site.variable("TS_SERVE_CONFIG"), "/etc/proxies/serve-config.json");
    assert!(!files().contains_key("serve-config.json"));
    let (of_https, role) = (files(), site.kube.get("Role", "out")["rules"].clone());

    let refusal = site.declare(TCP).run_read_only(&["apply", "--auto-approve"]).fails();
    refusal.says("the certificate for web.tail1234.ts.net is deleted").says("--allow-delete");
    site.kube.actors(|actors| {
        actors.pod_failure = Some(PodFailure::ImagePull);
        actors.failing_image = Some("typo".into());
    });
    site.declare(&format!("{TCP}, image: example.com/typo:1")).try_apply().fails().says("1/2 pods running");
    assert!(of_https.iter().all(|(name, content)| files().get(name) == Some(content)));
    assert_eq!(site.kube.get("Role", "out")["rules"], role);
    assert!(site.kube.secret(DOMAIN, "tls.crt").is_some());
    assert!(site.plan().change(OUT)["losses"].to_string().contains("certificate"));

    site.declare(TCP).apply();
    assert_eq!((site.template(), files().len()), (template, 1));
    assert!(site.kube.find("Secret", DOMAIN).is_none());
}

#[test]
fn an_entry_with_no_certificate_holds_back_no_other_and_an_expired_one_is_unhealthy() {
    let site = Site::stand_in();
    site.set_env("TRUEUP_TIME_SCALE", "0.004");
    site.declare(&format!("{TCP}, replicas: 1")).apply();
    site.state().tailnet.auto_approve = false;
    let node = site.device_of(0);
    site.state().tailnet.services.get_mut("svc:web").unwrap().approved.insert(node);
    let both = STANDALONE.replace("}]", "}, {name: shop, https: {backend: 'shop.example.com:80'}}], replicas: 1");
    site.declare(&both).try_apply().fails().says("no certificate for shop.");
    assert_eq!(advertised(&site), ["svc:web"]);

    site.declare(&format!("{STANDALONE}, replicas: 1")).apply();
    let mut expired = rcgen::CertificateParams::new([DOMAIN.to_owned()]).unwrap();
    expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let pem = expired.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem();
    site.kube.patch("Secret", DOMAIN, json!({"data": {"tls.crt": BASE64_STANDARD.encode(pem)}}));
    site.run_read_only(&["plan", "--detailed-exitcode"]).exits(2).says("for web.tail1234.ts.net has expired");
}

#[test]
fn a_replacement_warns_of_the_right_to_list_and_needs_the_certificates_name_free() {
    let site = Site::stand_in();
    site.declare("type: egress, replicas: 1").apply();
    site.declare(STANDALONE).run_read_only(&["plan"]).succeeds().says("every Secret of namespace");
    site.kube.apply("Secret", DOMAIN, json!({}));
    site.run_read_only(&["apply", "--auto-approve", "--allow-delete"]).fails().says("was not made for this group");
}

#[test]
fn the_pods_are_never_given_a_namespace_that_holds_the_secrets_of_others() {
    let site = Site::stand_in();
    site.kube.create_namespace();
    site.kube.apply("Secret", "operator-oauth", json!({"stringData": {"client_secret": "theirs"}}));
    let refuses = || {
        let output = site.declare(STANDALONE).run_read_only(&["apply", "--auto-approve", "--allow-delete"]).fails();
        output.says("Secrets of others (operator-oauth)").says("`namespace: out-proxies`");
    };
    refuses();
    site.declare("type: egress").apply();
    refuses();

    site.kube.delete("Secret", "operator-oauth");
    site.kube.apply("Secret", "registry", json!({}));
    site.declare_with_class(STANDALONE, "statefulSet: {pod: {imagePullSecrets: [{name: registry}]}}").apply();
    site.kube.apply("Secret", "operator-oauth", json!({}));
    site.run_read_only(&["plan"]).fails().says("Secrets of others (operator-oauth)");
    site.manifest(&manifest("net", "out-proxies", STANDALONE, ""));
    site.apply();
    assert_eq!(site.kube.names("Role"), [""; 0]);
}

fn add_login_service(site: &Site, port_name: &str) -> Cluster {
    let default = site.kube.within("default");
    default.apply("Service", "login", json!({"spec": {"ports": [{"port": 8443, "name": port_name}]}}));
    default
}

fn with_login(mode: &str, scheme: &str) -> String {
    format!(
        "type: ingress, mode: {mode}, replicas: 1, ingress: [{{name: login, https: {{backend: '{scheme}login.default.svc:8443'}}}}]"
    )
}

#[test]
fn a_standalone_backend_gets_tls_by_its_ports_name_or_by_its_scheme() {
    let site = Site::stand_in();
    let files = || site.kube.get("ConfigMap", "out-ingress-config")["data"].to_string();
    for (port_name, scheme, proxied) in [
        ("web", "", "http"),
        ("web", "https://", "https+insecure"),
        ("https", "http://", "http"),
        ("https", "", "https+insecure"),
    ] {
        add_login_service(&site, port_name);
        site.declare(&with_login("standalone", scheme)).apply();
        assert!(
            files().contains(&format!("\"{proxied}://login.default.svc:8443")),
            "{port_name} {scheme}: {}",
            files()
        );
    }
    site.kube.within("default").delete("Service", "login");
    assert_eq!(site.plan().changes(), [format!("wait {OUT}")], "a backend that is missing keeps its TLS");
}

#[test]
fn the_operator_is_told_of_tls_by_the_ports_name_and_a_scheme_that_it_cannot_follow_is_refused() {
    let site = with_operator(Site::stand_in());
    let default = add_login_service(&site, "web");
    site.declare(&with_login("operator", "https://"))
        .run_read_only(&["plan"])
        .fails()
        .says("give port 8443 of Service default/login that name");
    add_login_service(&site, "https");
    for (scheme, port) in [("https://", json!({"name": "https"})), ("http://", json!({"number": 8443}))] {
        site.declare(&with_login("operator", scheme)).apply();
        assert_eq!(default.get("Ingress", "out-login")["spec"]["defaultBackend"]["service"]["port"], port);
    }
}

#[test]
fn a_certificates_secret_is_one_groups_alone() {
    let site = Site::stand_in();
    let declare = |first: &str, second: &str| {
        let groups = format!("[{{name: out, {first}}}, {{name: other, {second}}}]");
        site.manifest(&NO_GROUPS.replace("[]", &groups));
    };
    declare(STANDALONE, STANDALONE);
    site.run(&["validate"]).fails().says("would both keep the certificate of svc:web");

    site.declare("type: ingress").apply();
    site.kube.apply("Secret", DOMAIN, json!({}));
    site.declare(STANDALONE).run_read_only(&["plan"]).fails().says("was not made for this group");
    site.kube.delete("Secret", DOMAIN);
    site.apply();
    declare("type: ingress", STANDALONE);
    site.run_read_only(&["plan"]).fails().says("holds the certificate of group out");
}

#[test]
fn an_https_entry_gives_its_url_or_the_operators_complaint() {
    let site = with_operator(Site::stand_in());
    add_backend(&site);
    site.set_env("TRUEUP_TIME_SCALE", "0.004");
    site.state().tailnet.has_https = false;
    site.declare(HTTPS).try_apply().fails().says("HTTPSNotEnabled: HTTPS is not enabled on the tailnet");
    site.state().tailnet.has_https = true;
    site.run(&["status", "-o", "json"]).succeeds().says("https://web.tail1234.ts.net");
    site.assert_in_sync();

    site.run(&["destroy", "--release", "--auto-approve"]).succeeds();
    site.manifest(&site.run(&["export", "--stack", "net"]).succeeds().stdout);
    assert_eq!(site.diff(), [r#"onRemove null -> "release""#]);
}

#[test]
fn an_api_server_group_gives_the_kubectl_command_or_says_what_it_lacks() {
    let site = with_operator(Site::stand_in());
    site.state().tailnet.services.insert("svc:out".into(), TailnetService::default());
    let for_other_types = "statefulSet: {pod: {tailscaleInitContainer: {imagePullPolicy: Always}}}";
    site.declare_with_class(API, for_other_types)
        .try_apply()
        .fails()
        .says("exclusive ownership of Tailscale Service svc:out");

    let renamed =
        format!("{API}, image: 'tailscale/k8s-proxy:stable', kubeAPIServer: {{hostname: prod, mode: noauth}}");
    site.declare_with_class(&renamed, for_other_types)
        .apply()
        .says("tailscale configure kubeconfig https://prod.tail1234.ts.net");
    assert_eq!(
        site.kube.get("ProxyGroup", "out")["spec"]["kubeAPIServer"],
        json!({"hostname": "prod", "mode": "noauth"})
    );

    site.state().tailnet.has_https = false;
    site.set_env("TRUEUP_TIME_SCALE", "0.001");
    site.try_apply().fails().says("HTTPS certificates turned on");
    site.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(site.kube.names("ProxyGroup"), [""; 0]);
}

#[test]
fn a_name_that_was_taken_is_used_once_it_is_free() {
    for (group, service) in [(HTTPS, "svc:web"), (API, "svc:out")] {
        let site = with_operator(Site::stand_in());
        add_backend(&site);
        site.state().tailnet.services.insert(service.into(), TailnetService::default());
        site.declare(group).try_apply().fails().says("ownership of Tailscale Service");
        site.sandbox.settle();
        site.state().tailnet.services.clear();
        site.set_env("TRUEUP_TIME_SCALE", "0.2");
        site.apply().says(".tail1234.ts.net");
    }
}
