//! What to write in place of a key that was pasted from Terraform or eksctl.

use serde_json::{Value, json};

const CLUSTERS: &str = "write `clusters: [{name: NAME, eks: {region: REGION}}]`";
const NO_CLUSTERS: &str = "trueup makes no clusters; leave this to eksctl";
const RESOLVE_CONFLICTS: &str = "write `resolveConflicts` with the same value; it holds for creates and updates alike";
const EVERY_CLUSTER: &str = "remove it: an entry reaches every cluster, or those of its `clusters` or `selector`";
const CATALOG_FILTER: &str = "it only narrows eksctl's search, and `name` is enough; remove it";
const OWN_ACCOUNT: &str = "the add-on makes its own service account; remove it";
const NOT_FOR_ADDONS: &str = "EKS takes only `serviceAccount` and `roleArn` for an add-on; remove it";

/// For the keys of a whole eksctl ClusterConfig, and of Terraform's EKS module.
pub const AT_TOP_LEVEL: &[(&str, &str)] = &[
    ("addons", "write `eksAddons`"),
    ("cluster_addons", "write `eksAddons`, as a list of entries that each have a `name`"),
    ("metadata", CLUSTERS),
    ("cluster_name", CLUSTERS),
    ("addonsConfig", "for `autoApplyPodIdentityAssociations`, write `role: recommended` in each add-on that needs one"),
    ("iam", "an add-on's own role goes in its entry, as `role`; leave the rest to eksctl"),
    ("vpc", NO_CLUSTERS),
    ("nodeGroups", NO_CLUSTERS),
    ("managedNodeGroups", NO_CLUSTERS),
    ("fargateProfiles", NO_CLUSTERS),
    ("cloudWatch", NO_CLUSTERS),
    ("accessConfig", NO_CLUSTERS),
];

pub fn in_addon() -> Value {
    json!({
        "attachPolicyARNs": "write `role: {trust: irsa, policyArns: […]}`",
        "policyArns": "write `role: {policyArns: […]}`",
        "policyArn": "write `role: {policyArns: [ARN]}`",
        "managedPolicyArns": "write `role: {policyArns: […]}`",
        "attachPolicy": "write `role: {trust: irsa, policy: …}`",
        "inlinePolicy": "write `role: {policy: …}`",
        "policy": "write `role: {policy: …}`",
        "assumeRolePolicy": "trueup writes the trust policy; write `role: {trust: podIdentity}` or `role: {trust: irsa}`",
        "wellKnownPolicies": "write `role: {trust: irsa}` for the recommended policies, or add the policy itself as `policy`",
        "permissionsBoundary": "write `role: {permissionsBoundary: ARN}`",
        "useDefaultPodIdentityAssociations": "write `role: recommended`",
        "serviceAccountRoleARN": "write `serviceAccountRoleArn`",
        "namespaceConfig": "write `namespace: NAME`",
        "addonName": "write `name`",
        "addonVersion": "write `version`",
        "preserve": "write `onRemove: preserve`",
        "most_recent": "write `version: latest`, or `version: default` in place of false",
        "resolve_conflicts_on_create": RESOLVE_CONFLICTS,
        "resolve_conflicts_on_update": RESOLVE_CONFLICTS,
        "pod_identity_association": "write `podIdentityAssociations: [{serviceAccount: NAME, roleArn: ARN}]`",
        "cluster_name": "write `clusters: [NAME]`",
        "for_each": EVERY_CLUSTER,
        "count": EVERY_CLUSTER,
        "region": "write it on the cluster, as `eks: {region: REGION}`",
        "provider": "write the region and the `profile` or `roleArn` on the cluster, under `eks`",
        "tags_all": "write `tags`",
        "timeouts": "remove it, and pass `--timeout DURATION` to apply",
        "lifecycle": "write `onRemove: refuse` for `prevent_destroy`; what an entry leaves out is ignored already",
        "before_compute": "write `allowDegraded: true` while the cluster has no nodes, or remove it",
        "publishers": CATALOG_FILTER,
        "types": CATALOG_FILTER,
        "owners": CATALOG_FILTER,
    })
}

pub fn in_association() -> Value {
    json!({
        "serviceAccountName": "write `serviceAccount`",
        "roleARN": "write `roleArn`",
        "namespace": "the add-on's own namespace is used; remove it",
        "permissionPolicyARNs": "write `role: {policyArns: […]}` in place of `podIdentityAssociations`",
        "permissionPolicy": "write `role: {policy: …}` in place of `podIdentityAssociations`",
        "permissionPolicyName": "write `role: {policy: …}` in place of `podIdentityAssociations`; trueup names the policy",
        "permissionsBoundaryARN": "write `role: {permissionsBoundary: ARN}` in place of `podIdentityAssociations`",
        "roleName": "write `role: recommended` in place of `podIdentityAssociations`; trueup names the role",
        "wellKnownPolicies": "write `role: recommended` in place of `podIdentityAssociations`",
        "createServiceAccount": OWN_ACCOUNT,
        "targetRoleARN": NOT_FOR_ADDONS,
        "disableSessionTags": NOT_FOR_ADDONS,
        "policy": NOT_FOR_ADDONS,
        "tags": NOT_FOR_ADDONS,
    })
}

pub fn in_role() -> Value {
    json!({
        "attachPolicyARNs": "write `policyArns`, with `trust: irsa`",
        "permissionPolicyARNs": "write `policyArns`",
        "managedPolicyArns": "write `policyArns`",
        "policyArn": "write `policyArns: [ARN]`",
        "attachPolicy": "write `policy`, with `trust: irsa`",
        "permissionPolicy": "write `policy`",
        "inlinePolicy": "write `policy`, with the document alone",
        "permissionsBoundaryARN": "write `permissionsBoundary`",
        "serviceAccountName": "write `serviceAccount`",
        "assumeRolePolicy": "trueup writes the trust policy; write `trust: podIdentity` or `trust: irsa`",
        "namespace": "the add-on's own namespace is used; remove it",
        "name": "trueup names the role; remove it",
        "roleName": "trueup names the role; remove it",
        "path": "trueup makes the role under /trueup/STACK/; remove it",
        "roleArn": "for a role that exists, write `podIdentityAssociations: [{serviceAccount: …, roleArn: …}]` in place of `role`",
        "createServiceAccount": OWN_ACCOUNT,
        "targetRoleARN": NOT_FOR_ADDONS,
        "disableSessionTags": NOT_FOR_ADDONS,
        "tags": "trueup tags the role itself; remove it",
    })
}
