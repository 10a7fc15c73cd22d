//! The clusters that a sandbox starts with.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::actors::{self, Operator};
use super::aws::{self, EksCluster};
use super::azure::{self, AksCluster, Resource};
use super::kube::KubeCluster;
use super::{State, Tags};

#[derive(Clone, Debug, Default)]
pub struct Seed {
    pub clusters: Vec<SeedCluster>,
    /// AWS profiles and their accounts. The one named `default` gives the environment its keys.
    pub profiles: Vec<(String, Option<String>)>,
}

#[derive(Clone, Debug, Default)]
pub struct SeedCluster {
    /// The kubeconfig context to write. Empty for none.
    pub context: String,
    pub cloud: SeedCloud,
    pub tags: BTreeMap<String, String>,
    /// The API versions whose controllers to install, with their CRDs.
    pub controllers: BTreeSet<String>,
    /// Any other objects. They are made last, each with its namespace.
    pub objects: Vec<Value>,
}

#[derive(Clone, Debug, Default)]
pub enum SeedCloud {
    #[default]
    None,
    Eks {
        account: Option<String>,
        region: String,
        name: String,
    },
    Aks {
        subscription: String,
        resource_group: String,
        name: String,
        pools: Vec<String>,
    },
}

impl Seed {
    pub(super) fn add_to(&self, state: &mut State) {
        for (profile, account) in &self.profiles {
            state.aws.add_profile(profile, account.as_deref().unwrap_or(aws::ACCOUNT));
        }
        for cluster in &self.clusters {
            let key = cluster.add_to_cloud(state);
            if !cluster.context.is_empty() {
                state.contexts.insert(cluster.context.clone(), key.clone());
            }
            cluster.add_to_kubernetes(state.kube.entry(key).or_default());
        }
    }
}

impl SeedCluster {
    /// Returns the cluster's key in [`State::kube`].
    fn add_to_cloud(&self, state: &mut State) -> String {
        let known = state.contexts.get(&self.context).unwrap_or(&self.context);
        let kube_key = |cloud_key: &str| if known.is_empty() { cloud_key } else { known }.to_owned();
        match &self.cloud {
            SeedCloud::None => known.clone(),
            SeedCloud::Eks { account, region, name } => {
                let account = account.as_deref().unwrap_or(aws::ACCOUNT);
                let key = aws::cluster_key(account, region, name);
                let kube = kube_key(&key);
                let cluster = state.aws.clusters.entry(key);
                let cluster = cluster.or_insert_with(|| EksCluster::new(account, region, name, kube));
                self.add_tags(&mut cluster.tags);
                cluster.kube.clone()
            }
            SeedCloud::Aks { subscription, resource_group, name, pools } => {
                let key = azure::cluster_key(subscription, resource_group, name);
                let kube = kube_key(&key);
                let cluster = state.azure.clusters.entry(key);
                let cluster = cluster.or_insert_with(|| AksCluster::new(subscription, resource_group, name, kube));
                for pool in pools {
                    let pool = cluster.pools.entry(pool.to_lowercase());
                    pool.or_insert_with(|| Resource::pool("User"));
                }
                self.add_tags(&mut cluster.resource.tags);
                cluster.kube.clone()
            }
        }
    }

    fn add_tags(&self, tags: &mut Tags) {
        for (key, value) in &self.tags {
            tags.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }

    fn add_to_kubernetes(&self, cluster: &mut KubeCluster) {
        let namespaces = self.objects.iter().filter_map(|object| object["metadata"]["namespace"].as_str());
        let mut objects: Vec<Value> = namespaces
            .chain(["default", "kube-system"])
            .map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
            .collect();
        for controller in &self.controllers {
            match controller.as_str() {
                "tailscale.com/v1alpha1" => {
                    objects.extend(actors::operator_objects());
                    cluster.actors.operator.get_or_insert(Operator::Working);
                }
                "actions.github.com/v1alpha1" => {
                    objects.extend(actors::runner_crds());
                    objects.extend(actors::runner_controller(actors::CONTROLLER_VERSION));
                    cluster.actors.runner_controller = true;
                }
                other => panic!("a kind asks for the controller of {other}, which has no stand-in among the actors"),
            }
        }
        for object in objects.into_iter().chain(self.objects.iter().cloned()) {
            cluster.add(object);
        }
    }
}
