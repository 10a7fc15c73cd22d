//! An AKS cluster and its pools, and how ARM shows them.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::sandbox::state::{Tags, after, guid, now};
use crate::sandbox::wire::without_nulls;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AksCluster {
    pub subscription: String,
    pub resource_group: String,
    pub name: String,
    /// The cluster's own tags, state and properties.
    pub resource: Resource,
    pub pools: BTreeMap<String, Resource>,
    /// Its key in `State::kube`.
    pub kube: String,
    /// User credentials name kubelogin instead of holding a token.
    pub entra: bool,
    /// Left out of lists, as when they lag.
    pub unlisted: bool,
}

/// What a cluster and a pool have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    pub tags: Tags,
    pub etag: String,
    pub provisioning_state: String,
    /// All other properties, `powerState` included.
    pub properties: Value,
    /// Tags that Azure Policy forces into every write.
    pub policy_tags: Tags,
    /// How the next write's operation fails.
    pub fail_next: Option<Failure>,
    pub(crate) operation: Option<Operation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// `Failed` or `Canceled`.
    pub status: String,
    pub code: String,
    pub message: String,
}

impl Failure {
    pub fn new(code: &str, message: &str) -> Self {
        Self { status: "Failed".into(), code: code.to_owned(), message: message.to_owned() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub(crate) ends: u64,
    pub(crate) failure: Option<Failure>,
}

impl Operation {
    /// The terminal state, once it is reached.
    pub(super) fn result(&self) -> Option<&str> {
        (self.ends <= now()).then(|| self.failure.as_ref().map_or("Succeeded", |failure| &failure.status))
    }
}

impl Resource {
    fn new(tag: (&str, &str), properties: Value) -> Self {
        Self {
            tags: Tags::from([(tag.0.to_owned(), tag.1.to_owned())]),
            etag: guid(),
            provisioning_state: "Succeeded".into(),
            properties,
            policy_tags: Tags::new(),
            fail_next: None,
            operation: None,
        }
    }

    /// A pool whose `mode` is `System` or `User`.
    pub(crate) fn pool(mode: &str) -> Self {
        let properties = json!({
            "count": 3, "vmSize": "Standard_D4ds_v5", "osDiskSizeGB": 128, "osDiskType": "Ephemeral",
            "kubeletDiskType": "OS", "maxPods": 110, "type": "VirtualMachineScaleSets", "mode": mode,
            "availabilityZones": ["1", "2", "3"], "enableAutoScaling": false, "scaleDownMode": "Delete",
            "powerState": {"code": "Running"}, "osType": "Linux", "osSKU": "AzureLinux",
            "orchestratorVersion": "1.32", "currentOrchestratorVersion": "1.32.7",
            "nodeImageVersion": "AKSAzureLinux-V3gen2-202509.23.0", "enableFIPS": false,
            "enableNodePublicIP": false, "nodeLabels": {"tier": "general"},
            "upgradeSettings": {"maxSurge": "10%", "maxUnavailable": "0", "undrainableNodeBehavior": "Cordon"},
            "securityProfile": {"enableVTPM": true, "enableSecureBoot": true, "sshAccess": "Disabled"},
            "localDNSProfile": {"mode": "Preferred"}, "podIPAllocationMode": "DynamicIndividual",
        });
        Self::new(("pool-owner", "infra"), properties)
    }

    /// Starts an operation that shows `state`, such as `Upgrading`, until it ends.
    pub fn pass_through(&mut self, state: &str, duration: Duration) -> Operation {
        self.provisioning_state = state.to_owned();
        self.etag = guid();
        self.operation.insert(Operation { ends: after(duration), failure: self.fail_next.take() }).clone()
    }

    /// Sets a tag as another client would, which renews the eTag.
    pub fn tag(&mut self, key: &str, value: &str) {
        self.tags.insert(key.to_owned(), value.to_owned());
        self.etag = guid();
    }

    pub fn stop(&mut self) {
        self.properties["powerState"]["code"] = "Stopped".into();
    }

    pub(super) fn is_busy(&self) -> bool {
        !matches!(self.provisioning_state.as_str(), "Succeeded" | "Failed" | "Canceled")
    }

    fn advance(&mut self) {
        if let Some(result) = self.operation.as_ref().and_then(Operation::result) {
            self.provisioning_state = result.to_owned();
            self.operation = None;
        }
    }

    fn shown_tags(&self) -> Value {
        json!((!self.tags.is_empty()).then_some(&self.tags))
    }

    fn pool_properties(&self, etags: bool) -> Value {
        let mut properties = self.properties.clone();
        properties["provisioningState"] = json!(self.provisioning_state);
        properties["tags"] = self.shown_tags();
        properties["eTag"] = json!(etags.then_some(&self.etag));
        without_nulls(properties)
    }
}

impl AksCluster {
    pub(crate) fn new(subscription: &str, resource_group: &str, name: &str, kube: String) -> Self {
        let properties = json!({
            "powerState": {"code": "Running"}, "kubernetesVersion": "1.32", "currentKubernetesVersion": "1.32.7",
            "dnsPrefix": name, "nodeResourceGroup": format!("MC_{resource_group}_{name}_westeurope"),
            "enableRBAC": true, "supportPlan": "KubernetesOfficial", "maxAgentPools": 100,
            "networkProfile": {
                "networkPlugin": "azure", "networkPluginMode": "overlay", "networkDataplane": "cilium",
                "networkPolicy": "cilium", "loadBalancerSku": "standard", "outboundType": "loadBalancer",
            },
            "autoUpgradeProfile": {"upgradeChannel": "patch", "nodeOSUpgradeChannel": "NodeImage"},
            "nodeProvisioningProfile": {"mode": "Manual"}, "bootstrapProfile": {"artifactSource": "Direct"},
        });
        Self {
            subscription: subscription.to_owned(),
            resource_group: resource_group.to_owned(),
            name: name.to_owned(),
            resource: Resource::new(("created-by", "terraform"), properties),
            pools: BTreeMap::from([("system".to_owned(), Resource::pool("System"))]),
            kube,
            entra: false,
            unlisted: false,
        }
    }

    /// Panics when there is no such pool.
    pub fn pool(&mut self, name: &str) -> &mut Resource {
        self.pools.get_mut(name).unwrap_or_else(|| panic!("no pool is named {name}"))
    }

    pub(in crate::sandbox) fn advance(&mut self) {
        self.resource.advance();
        self.pools.values_mut().for_each(Resource::advance);
    }

    /// Replies do not spell an id as requests do.
    fn id(&self, kind: &str) -> String {
        let Self { subscription, resource_group, name, .. } = self;
        format!(
            "/subscriptions/{subscription}/resourcegroups/{resource_group}/providers/Microsoft.ContainerService/{kind}/{name}"
        )
    }

    pub(super) fn describe(&self, etags: bool) -> Value {
        let profile = |(name, pool): (&String, &Resource)| {
            let mut profile = pool.pool_properties(etags);
            profile["name"] = json!(name);
            // A profile lacks some of the pool's settings, so a PUT built from it loses them.
            profile["scaleDownMode"] = Value::Null;
            without_nulls(profile)
        };
        let mut properties = self.resource.properties.clone();
        properties["provisioningState"] = json!(self.resource.provisioning_state);
        properties["agentPoolProfiles"] = self.pools.iter().map(profile).collect();
        if self.entra {
            properties["aadProfile"] = json!({"managed": true, "enableAzureRBAC": true, "tenantID": super::TENANT});
        }
        without_nulls(json!({
            "id": self.id("managedClusters"), "name": self.name, "location": "westeurope",
            "type": "Microsoft.ContainerService/ManagedClusters", "kind": "Base",
            "sku": {"name": "Base", "tier": "Standard"}, "identity": {"type": "SystemAssigned"},
            "tags": self.resource.shown_tags(), "eTag": etags.then_some(&self.resource.etag),
            "properties": properties,
        }))
    }

    pub(super) fn describe_pool(&self, name: &str, etags: bool) -> Value {
        json!({
            "id": format!("{}/agentPools/{name}", self.id("ManagedClusters")), "name": name,
            "type": "Microsoft.ContainerService/managedClusters/agentPools",
            "properties": self.pools[name].pool_properties(etags),
        })
    }
}
