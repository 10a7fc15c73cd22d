//! The same add-ons in OpenTofu's fastest form: one resource block each, and no data source.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use crate::fleet::{ADDONS, AGENT, REGION, Release, Server, WITH_ROLES};
use crate::measure::{self, Usage};

/// As many operations at once as make it fastest. Its default is 10.
pub const TUNED: usize = 100;
pub const DEFAULT: usize = 10;

/// The conda environment that `benches/run` makes.
pub fn prefix() -> PathBuf {
    std::env::var_os("TOFU_PREFIX").expect("run this with benches/run").into()
}

/// Creates the add-ons, which is also a check of the sandbox by a client that is not ours.
pub fn apply(server: &Server, clusters: usize) {
    let mut resources = Map::new();
    for (cluster, (name, versions)) in
        (0..clusters).flat_map(|number| ADDONS.map(|addon| (format!("c{number}"), addon)))
    {
        let resource =
            json!({"cluster_name": cluster, "addon_name": name, "addon_version": versions[Release::Old as usize]});
        resources.insert(format!("{cluster}-{name}"), resource);
    }
    create(server, &json!({"aws_eks_addon": resources}));
}

/// What [`crate::fleet::with_roles`] declares. A role names its own policy, which spares a resource.
pub fn apply_with_roles(server: &Server, clusters: usize) {
    let statement = json!({
        "Effect": "Allow",
        "Principal": {"Service": "pods.eks.amazonaws.com"},
        "Action": ["sts:AssumeRole", "sts:TagSession"],
    });
    let trust = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
    let (mut addons, mut roles) = (Map::new(), Map::new());
    for cluster in (0..clusters).map(|number| format!("c{number}")) {
        addons.insert(format!("{cluster}-agent"), json!({"cluster_name": cluster, "addon_name": AGENT}));
        for (name, service_account, policy) in WITH_ROLES {
            let key = format!("{cluster}-{name}");
            let policies = [format!("arn:aws:iam::aws:policy/{policy}")];
            roles.insert(
                key.clone(),
                json!({"name": key, "assume_role_policy": trust, "managed_policy_arns": policies}),
            );
            let role = format!("${{aws_iam_role.{key}.arn}}");
            let addon = json!({
                "cluster_name": cluster,
                "addon_name": name,
                "pod_identity_association": [{"service_account": service_account, "role_arn": role}],
                "depends_on": [format!("aws_eks_addon.{cluster}-agent")],
            });
            addons.insert(key, addon);
        }
    }
    create(server, &json!({"aws_eks_addon": addons, "aws_iam_role": roles}));
}

fn create(server: &Server, resources: &Value) {
    let configuration = json!({
        "terraform": {"required_providers": {"aws": {"source": "registry.terraform.io/hashicorp/aws"}}},
        "provider": {"aws": {
            "region": REGION,
            "skip_metadata_api_check": true,
            "skip_credentials_validation": true,
            "skip_requesting_account_id": true,
            // Lets trueup mark the same add-ons without that being a change to OpenTofu.
            "ignore_tags": [{"key_prefixes": ["trueup-"]}],
        }},
        "resource": resources,
    });
    std::fs::write(server.folder().join("main.tf.json"), configuration.to_string()).unwrap();

    run(server, &["init", &format!("-plugin-dir={}", prefix().join("plugins").display())]);
    run(server, &["apply", "-auto-approve", &format!("-parallelism={TUNED}")]);
}

/// The sandbox's address is in the environment, so the configuration outlives a restart.
fn run(server: &Server, arguments: &[&str]) -> Usage {
    let mut command = server.command(prefix().join("bin/tofu"));
    measure::run(command.env("CHECKPOINT_DISABLE", "1").args(arguments).args(["-input=false", "-no-color"]), 0)
}

/// Fails unless there are no changes.
pub fn plan(server: &Server, parallelism: usize) -> Usage {
    run(server, &["plan", "-detailed-exitcode", &format!("-parallelism={parallelism}")])
}
