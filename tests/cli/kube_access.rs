//! Reaching a cluster's Kubernetes API: contexts, exec plugins, limited rights and `kube: cloud`.

use base64::prelude::*;
use serde_json::{Value, json};
use trueup::sandbox::kube::ADMIN_TOKEN;
use trueup::sandbox::{Reply, Service, Verdict};

use crate::support::*;

const CONTEXT: &str = "kube: {context: prod}";

fn declare(world: &World, access: &str) {
    world.manifest(&format!(
        "stack: net\nclusters: [{{name: prod, {access}}}]\nproxyGroups: [{{name: out, type: egress, replicas: 0}}]"
    ));
}

fn on_stand_in() -> World {
    let world = World::new();
    world.kube("prod");
    declare(&world, CONTEXT);
    world
}

fn edit_kubeconfig(world: &World, edit: impl FnOnce(&mut Value)) {
    let mut kubeconfig: Value =
        serde_yaml::from_str(&std::fs::read_to_string(world.env("KUBECONFIG")).unwrap()).unwrap();
    edit(&mut kubeconfig);
    world.set_env("KUBECONFIG", world.write("edited", kubeconfig.to_string()).to_str().unwrap());
}

fn with_plugin(script: &str) -> World {
    let world = on_stand_in();
    world.program("login", script);
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "login", "args": ["one"], "env": [{"name": "WHO", "value": "me"}]});
    edit_kubeconfig(&world, |kubeconfig| kubeconfig["users"][0]["user"] = json!({"exec": exec}));
    world
}

fn credential(expires: &str) -> String {
    format!(
        r#"echo '{{"kind": "ExecCredential", "status": {{"token": "{ADMIN_TOKEN}", "expirationTimestamp": "{expires}"}}}}'"#
    )
}

fn refuse_one_request(world: &World) {
    world.once(
        |request| request.service == Service::Kube,
        |_| Verdict::Reply(Reply::error(Service::Kube, 401, "Unauthorized", "Unauthorized")),
    );
}

fn kube_identities(world: &World) -> Vec<String> {
    let mut identities: Vec<_> = world
        .requests()
        .into_iter()
        .filter(|request| request.service == Service::Kube)
        .map(|request| request.identity)
        .collect();
    identities.sort();
    identities.dedup();
    identities
}

#[test]
fn the_current_context_is_never_used() {
    let world = on_stand_in();
    let other = world.kube("other");
    edit_kubeconfig(&world, |kubeconfig| kubeconfig["current-context"] = json!("other"));
    world.apply();
    assert_eq!((world.cluster("prod").names("StatefulSet").len(), other.names("StatefulSet").len()), (1, 0));

    declare(&world, "kube: {context: prd}");
    world
        .run_read_only(&["apply", "--auto-approve"])
        .fails()
        .says("cluster prod")
        .says("no context `prd` (did you mean `prod`?)");
}

#[test]
fn kubeconfig_files_are_found_as_kubectl_finds_them() {
    let world = on_stand_in();
    let path = world.env("KUBECONFIG");
    world.set_env("KUBECONFIG", &format!("/nowhere:{path}"));
    world.plan();
    world.remove_env("KUBECONFIG");
    world.run(&["plan"]).fails().says("found no kubeconfig");
    declare(&world, &format!("kube: {{context: prod, kubeconfig: {path}}}"));
    world.plan();
    declare(&world, CONTEXT);
    world.write(".kube/config", std::fs::read(path).unwrap());
    world.plan();
}

#[test]
fn a_broken_kubeconfig_is_not_quoted() {
    let world = on_stand_in();
    world
        .set_env("KUBECONFIG", world.write("broken", "users: [{user: {token: hunter2}\nclusters: 3").to_str().unwrap());
    world.run(&["plan", "-vv"]).fails().says("malformed").never_says("hunter2");
}

#[test]
fn a_refused_token_is_explained_and_not_shown() {
    let world = on_stand_in();
    world.use_kube_token("hunter2");
    world.run(&["plan", "-vv"]).fails().says("credentials of the kubeconfig context prod").never_says("hunter2");
}

#[test]
fn an_exec_plugin_runs_once_and_again_when_its_token_is_refused() {
    let world = with_plugin(&format!(
        "echo \"$1 $WHO $KUBERNETES_EXEC_INFO\" >> calls\n{}",
        credential("2999-01-01T00:00:00Z")
    ));
    world.try_apply().succeeds();
    let calls = world.read("calls");
    assert!(
        calls.starts_with("one me {") && calls.contains(r#""interactive":false"#) && calls.lines().count() == 1,
        "{calls}"
    );
    refuse_one_request(&world);
    world.assert_in_sync();
    assert_eq!(world.read("calls").lines().count(), 3);
}

#[test]
fn an_exec_plugins_token_is_renewed_when_it_expires() {
    let world = with_plugin(&format!(
        "if [ -e calls ]; then {}; else {}; fi\necho call >> calls",
        credential("2999-01-01T00:00:00Z"),
        credential("2000-01-01T00:00:00Z")
    ));
    world.plan();
    assert_eq!(world.read("calls").lines().count(), 2);
}

#[test]
fn an_exec_plugins_output_reaches_no_message() {
    for (script, message) in [
        ("echo hunter2; echo hunter2 >&2; exit 3", "failed (exit status: 3)"),
        ("echo hunter2", "printed no credential"),
    ] {
        with_plugin(script)
            .run(&["plan", "-vv"])
            .fails()
            .says(message)
            .says("kubectl --context prod")
            .never_says("hunter2");
    }
}

#[test]
fn an_exec_plugin_that_hangs_holds_up_no_other_cluster() {
    let world = World::new();
    world.kube("prod");
    world.kube("well");
    world.program("login", "exec /bin/sleep 600");
    edit_kubeconfig(&world, |kubeconfig| {
        kubeconfig["users"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "slow", "user": {"exec": {"command": "login"}}}));
        kubeconfig["contexts"][0]["context"]["user"] = json!("slow");
    });
    declare(&world, &format!("{CONTEXT}}}, {{name: well, kube: {{context: well}}"));
    assert_eq!(
        world.run(&["plan", "-o", "json"]).fails().says("did not finish in time").changes(),
        ["create well/proxygroup/out"]
    );
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn rights_in_one_namespace_are_enough_with_kube_namespaces() {
    let world = World::new();
    let kube = world.real_kube("prod");
    kube.admit_namespace_user();
    world.use_kube_token(NAMESPACE_TOKEN);
    let namespace = &kube.namespace;
    let declare = |limit: &str, namespace: &str| {
        world.manifest(&format!(
            "stack: net\nclusters: [{{name: prod, kube: {{context: prod, {limit}}}}}]\n\
             proxyGroups: [{{name: out, type: egress, replicas: 1, namespace: {namespace}}}]"
        ))
    };
    declare("", namespace);
    world.run_read_only(&["plan"]).fails().says("`kube.namespaces`");
    declare(&format!("namespaces: [{namespace}]"), "elsewhere");
    world.run_read_only(&["plan"]).fails().says("namespace elsewhere is not among");
    declare(&format!("namespaces: [{namespace}]"), namespace);
    world.apply();
    world.run(&["destroy", "--auto-approve"]).succeeds();
}

#[test]
fn every_page_of_a_list_is_read() {
    let world = on_stand_in();
    world.apply();
    for number in 0..260 {
        world.cluster("prod").apply(
            "ConfigMap",
            &format!("a{number}"),
            json!({"metadata": {"labels": {"trueup/proxy-group": "x"}}}),
        );
    }
    world.manifest(&format!("stack: net\nclusters: [{{name: prod, {CONTEXT}}}]\nproxyGroups: []"));
    assert_eq!(world.plan().changes(), ["delete prod/proxygroup/out"]);
}

#[test]
fn the_certificate_file_and_the_proxy_variables_are_honoured() {
    let world = on_stand_in();
    world.manifest(&format!("stack: net\nclusters: [{{name: prod, {CONTEXT}}}]\nproxyGroups: []"));
    edit_kubeconfig(&world, |kubeconfig| {
        kubeconfig["clusters"][0]["cluster"].as_object_mut().unwrap().retain(|key, _| key == "server");
    });
    world.plan();
    world.command(&["plan"]).without_env("SSL_CERT_FILE").run().fails().says("SSL_CERT_FILE");

    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    world.set_env("HTTPS_PROXY", &format!("http://{}", proxy.local_addr().unwrap()));
    world.command(&["plan"]).env("NO_PROXY", "127.0.0.1").run().succeeds();
    let plan = world.command(&["plan"]).without_env("NO_PROXY").spawn();
    let mut first_line = String::new();
    std::io::BufRead::read_line(&mut std::io::BufReader::new(proxy.accept().unwrap().0), &mut first_line).unwrap();
    drop(proxy);
    assert!(first_line.starts_with("CONNECT 127.0.0.1:"), "{first_line}");
    plan.wait().fails().says("HTTPS_PROXY");
}

#[test]
fn eks_is_reached_with_a_presigned_token() {
    let world = World::new();
    world.eks("prod");
    world.remove_env("KUBECONFIG");
    declare(&world, "eks: {region: us-east-1}, kube: cloud");
    refuse_one_request(&world);
    world.run(&["apply", "--auto-approve", "-vv"]).succeeds().never_says("k8s-aws-v1");
    world.assert_in_sync();
    let token = kube_identities(&world).remove(0);
    let url =
        String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token.strip_prefix("k8s-aws-v1.").unwrap()).unwrap()).unwrap();
    assert!(url.starts_with("https://sts.us-east-1.amazonaws.com/?Action=GetCallerIdentity&"), "{url}");
    assert!(url.contains("X-Amz-SignedHeaders=host%3Bx-k8s-aws-id") && url.contains("X-Amz-Signature="), "{url}");
}

#[test]
fn a_retired_cluster_that_is_gone_is_no_error() {
    let world = World::new();
    declare(&world, "eks: {region: us-east-1}, kube: cloud");
    world.run(&["plan"]).fails().says("EKS has no cluster prod");
    declare(&world, "eks: {region: us-east-1}, kube: cloud, retired: true");
    world.assert_in_sync();
}

#[test]
fn aks_is_reached_with_its_user_credentials_or_an_entra_token() {
    for entra in [false, true] {
        let world = World::new();
        world.aks("prod", &[]);
        world.state().azure.cluster("prod").entra = entra;
        world.remove_env("KUBECONFIG");
        declare(&world, &format!("aks: {{subscription: {SUBSCRIPTION}, resourceGroup: {GROUP}}}, kube: cloud"));
        world.apply();
        assert_eq!(kube_identities(&world) == [ADMIN_TOKEN], !entra);
    }
}

#[test]
fn an_entra_token_is_renewed_during_a_wait() {
    let world = World::new();
    let kube = world.aks("prod", &[]);
    world.state().azure.cluster("prod").entra = true;
    world.state().azure.token_lifetime = std::time::Duration::from_secs(2);
    world.manifest(&format!(
        "stack: net\nclusters: [{{name: prod, aks: {{subscription: {SUBSCRIPTION}, resourceGroup: {GROUP}}}, kube: cloud}}]\n\
         proxyGroups: [{{name: out, type: egress, replicas: 1}}]"
    ));
    kube.actors(|actors| actors.logins_left = Some(0));
    let apply = world.command(&["apply", "--auto-approve"]).spawn();
    eventually("a second token is used", || kube_identities(&world).len() > 1);
    kube.actors(|actors| actors.logins_left = None);
    apply.wait().succeeds();
}
