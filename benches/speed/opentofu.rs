//! The same add-ons in OpenTofu's fastest form: one resource block each, and no data source.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use crate::fleet::{ADDONS, AGENT, REGION, Release, Server, WITH_ROLES};
use crate::measure::{self, Usage};

pub struct OpenTofu<'a> {
    server: &'a Server,
    /// A conda environment with `opentofu` and `terraform-provider-aws`.
    prefix: PathBuf,
}

impl<'a> OpenTofu<'a> {
    /// Creates the add-ons, which is also a check of the sandbox by a client that is not ours.
    pub fn apply(server: &'a Server, clusters: usize) -> Self {
        let mut resources = Map::new();
        for (cluster, (name, versions)) in
            (0..clusters).flat_map(|number| ADDONS.map(|addon| (format!("c{number}"), addon)))
        {
            let resource =
                json!({"cluster_name": cluster, "addon_name": name, "addon_version": versions[Release::Old as usize]});
            resources.insert(format!("{cluster}-{name}"), resource);
        }
        Self::create(server, json!({"aws_eks_addon": resources}))
    }

    /// What [`crate::fleet::with_roles`] declares. A role names its own policy, which spares a resource.
    pub fn apply_with_roles(server: &'a Server, clusters: usize) -> Self {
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
        Self::create(server, json!({"aws_eks_addon": addons, "aws_iam_role": roles}))
    }

    fn create(server: &'a Server, resources: Value) -> Self {
        let endpoint = &server.environment["AWS_ENDPOINT_URL"];
        let configuration = json!({
            "terraform": {"required_providers": {"aws": {"source": "registry.terraform.io/hashicorp/aws"}}},
            "provider": {"aws": {
                "region": REGION,
                "skip_metadata_api_check": true,
                "skip_credentials_validation": true,
                "skip_requesting_account_id": true,
                "endpoints": [{"eks": endpoint, "sts": endpoint, "iam": endpoint}],
                // Lets trueup mark the same add-ons without that being a change to OpenTofu.
                "ignore_tags": [{"key_prefixes": ["trueup-"]}],
            }},
            "resource": resources,
        });
        std::fs::write(server.folder().join("main.tf.json"), configuration.to_string()).unwrap();

        let tofu = Self { server, prefix: std::env::var_os("TOFU_PREFIX").expect("run this with benches/run").into() };
        tofu.run(&["init", &format!("-plugin-dir={}", tofu.prefix.join("plugins").display())]);
        tofu.run(&["apply", "-auto-approve", "-parallelism=100"]);
        tofu
    }

    fn run(&self, arguments: &[&str]) -> Usage {
        let mut command = self.server.command(self.prefix.join("bin/tofu"));
        measure::run(command.env("CHECKPOINT_DISABLE", "1").args(arguments).args(["-input=false", "-no-color"]), 0)
    }

    /// Fails unless there are no changes.
    pub fn plan(&self) -> Usage {
        self.run(&["plan", "-detailed-exitcode"])
    }
}
