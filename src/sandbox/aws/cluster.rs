//! An EKS cluster, its add-ons, and how work on them ends.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Outcome;
use crate::sandbox::state::{Tags, after, guid, now};
use crate::sandbox::wire::without_nulls;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EksCluster {
    pub account: String,
    pub region: String,
    pub name: String,
    pub version: String,
    pub status: String,
    pub tags: Tags,
    /// Its key in `State::kube`.
    pub kube: String,
    pub addons: BTreeMap<String, Addon>,
    /// By id.
    pub updates: BTreeMap<String, Update>,
    /// By id.
    pub associations: BTreeMap<String, Association>,
    /// Add-ons with fields edited inside the cluster: a write ends in ConfigurationConflict unless
    /// it says how to resolve that.
    pub conflicts: BTreeSet<String>,
    /// Add-ons that were deleted with `preserve`, whose software still runs.
    pub preserved: BTreeSet<String>,
    /// For each `clientRequestToken`, the request's body and the reply.
    pub(crate) replies: BTreeMap<String, (Value, Value)>,
    pub insights: Vec<Insight>,
    pub has_auto_mode: bool,
    /// It is one of the older local clusters on an Outpost, which have no add-ons.
    pub is_local: bool,
}

/// What EKS has found about a cluster's readiness for a Kubernetes minor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Insight {
    pub name: String,
    pub minor: String,
    pub status: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Addon {
    /// The last segment of its ARN.
    pub id: String,
    pub version: String,
    pub status: String,
    pub configuration: Option<String>,
    pub role: Option<String>,
    pub namespace: String,
    pub tags: Tags,
    pub issues: Vec<Issue>,
    /// The check that fails for as long as it runs its present version and configuration.
    pub failing_check: Option<String>,
    pub created: u64,
    pub work: Option<Work>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub code: String,
    pub message: String,
}

impl Issue {
    pub fn new(code: &str, message: &str) -> Self {
        Self { code: code.to_owned(), message: message.to_owned() }
    }

    pub fn too_few_replicas() -> Self {
        let message = "The add-on is unhealthy because it doesn't have the desired number of replicas.";
        Self::new("InsufficientNumberOfReplicas", message)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Update {
    pub addon: String,
    pub version: String,
    pub status: String,
    pub errors: Vec<Issue>,
    pub created: u64,
    /// As it was sent, if it was.
    #[serde(default)]
    pub configuration: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Association {
    pub namespace: String,
    pub service_account: String,
    pub role: String,
    /// The name of the add-on that owns it.
    pub owner: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub(crate) task: Task,
    /// Until then, DescribeAddon shows the add-on as it was.
    pub(crate) shows: u64,
    pub(crate) ends: u64,
    pub(crate) outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Task {
    Create,
    Update {
        id: String,
        version: String,
        configuration: Option<String>,
        role: Option<String>,
    },
    Delete {
        preserve: bool,
    },
    /// Become ACTIVE, with no other change.
    Settle,
}

impl Addon {
    /// An ACTIVE add-on with no tags.
    pub fn new(version: &str) -> Self {
        Self {
            id: guid(),
            version: version.to_owned(),
            status: "ACTIVE".into(),
            namespace: "kube-system".into(),
            created: now(),
            ..Self::default()
        }
    }

    /// Shows `status` for a while. Then a DELETING add-on is gone, and any other is ACTIVE.
    pub fn pass_through(&mut self, status: &str, duration: Duration) {
        let task = if status == "DELETING" { Task::Delete { preserve: false } } else { Task::Settle };
        self.status = status.to_owned();
        self.work = Some(Work { task, shows: 0, ends: after(duration), outcome: Outcome::Succeeds });
    }

    pub(super) fn is_busy(&self) -> bool {
        self.status.ends_with("ING") || self.work.as_ref().is_some_and(|work| work.task != Task::Settle)
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.task == Task::Create && now() < work.shows)
    }

    fn show(&mut self, task: &Task) {
        match task {
            Task::Update { version, configuration, role, .. } => {
                self.status = "UPDATING".into();
                self.version.clone_from(version);
                self.configuration.clone_from(configuration);
                self.role.clone_from(role);
            }
            Task::Delete { .. } => self.status = "DELETING".into(),
            Task::Create | Task::Settle => {}
        }
    }

    fn finish(&mut self, work: &Work) {
        let failed = if work.task == Task::Create { "CREATE_FAILED" } else { "UPDATE_FAILED" };
        let (status, issues) = match &work.outcome {
            Outcome::Succeeds | Outcome::FailsCheck(_) | Outcome::NeverEnds => ("ACTIVE", Vec::new()),
            Outcome::Degrades { .. } | Outcome::TimesOut { .. } => ("DEGRADED", vec![Issue::too_few_replicas()]),
            Outcome::Fails(issue) => (failed, vec![issue.clone()]),
            Outcome::Cancelled => (failed, Vec::new()),
            Outcome::DeleteFails(issue) => ("DELETE_FAILED", vec![issue.clone()]),
        };
        self.status = status.to_owned();
        self.issues = issues;
        self.failing_check = if let Outcome::FailsCheck(name) = &work.outcome { Some(name.clone()) } else { None };
        self.work = match work.outcome {
            Outcome::Degrades { heals_after: Some(delay) } | Outcome::TimesOut { heals_after: Some(delay) } => {
                Some(Work {
                    task: Task::Settle,
                    shows: 0,
                    ends: work.ends + delay.as_millis() as u64,
                    outcome: Outcome::Succeeds,
                })
            }
            _ => None,
        };
    }
}

impl Update {
    fn finish(&mut self, outcome: &Outcome, issues: &[Issue]) {
        let status = match outcome {
            Outcome::Succeeds | Outcome::FailsCheck(_) | Outcome::NeverEnds | Outcome::Degrades { .. } => "Successful",
            Outcome::Cancelled => "Cancelled",
            Outcome::TimesOut { .. } | Outcome::Fails(_) | Outcome::DeleteFails(_) => {
                self.errors = issues.to_vec();
                "Failed"
            }
        };
        self.status = status.to_owned();
    }
}

impl EksCluster {
    pub(crate) fn new(account: &str, region: &str, name: &str, kube: String) -> Self {
        Self {
            account: account.to_owned(),
            region: region.to_owned(),
            name: name.to_owned(),
            version: "1.32".into(),
            status: "ACTIVE".into(),
            tags: Tags::from([("created-by".into(), "terraform".into())]),
            kube,
            ..Self::default()
        }
    }

    /// Panics when the add-on is not installed.
    pub fn addon(&mut self, name: &str) -> &mut Addon {
        self.addons.get_mut(name).unwrap_or_else(|| panic!("{name} is not installed"))
    }

    /// Adds a pod identity association and returns its id.
    pub fn associate(&mut self, association: Association) -> String {
        let id = format!("a-{}", &guid().replace('-', "")[..17]);
        self.associations.insert(id.clone(), association);
        id
    }

    pub(crate) fn associations_of(&self, addon: &str) -> impl Iterator<Item = (&String, &Association)> {
        self.associations.iter().filter(move |(_, found)| found.owner.as_deref() == Some(addon))
    }

    pub(in crate::sandbox) fn advance(&mut self) {
        let now = now();
        self.addons.retain(|name, addon| {
            while let Some(work) = addon.work.clone().filter(|work| work.shows <= now) {
                addon.show(&work.task);
                if now < work.ends || work.outcome == Outcome::NeverEnds {
                    break;
                }
                addon.finish(&work);
                match work.task {
                    Task::Update { id, .. } => {
                        if let Some(update) = self.updates.get_mut(&id) {
                            update.finish(&work.outcome, &addon.issues);
                        }
                    }
                    Task::Delete { preserve } if work.outcome == Outcome::Succeeds => {
                        self.associations.retain(|_, association| {
                            association.owner.take_if(|owner| owner == name).is_none() || preserve
                        });
                        if preserve {
                            self.preserved.insert(name.clone());
                        }
                        return false;
                    }
                    _ => {}
                }
            }
            true
        });
    }

    pub(super) fn arn(&self, kind: &str, rest: &str) -> String {
        format!("arn:aws:eks:{}:{}:{kind}/{}{rest}", self.region, self.account, self.name)
    }

    pub(super) fn addon_arn(&self, name: &str) -> Option<String> {
        Some(self.arn("addon", &format!("/{name}/{}", self.addons.get(name)?.id)))
    }

    pub(super) fn association_arn(&self, id: &str) -> String {
        self.arn("podidentityassociation", &format!("/{id}"))
    }

    pub(super) fn describe_addon(&self, name: &str) -> Value {
        let addon = &self.addons[name];
        let associations: Vec<_> = self.associations_of(name).map(|(id, _)| self.association_arn(id)).collect();
        let addon = without_nulls(json!({
            "addonName": name, "clusterName": self.name, "addonArn": self.addon_arn(name),
            "addonVersion": addon.version, "status": addon.status, "health": {"issues": addon.issues},
            "configurationValues": addon.configuration, "serviceAccountRoleArn": addon.role,
            "podIdentityAssociations": (!associations.is_empty()).then_some(associations),
            "namespaceConfig": {"namespace": addon.namespace}, "tags": addon.tags,
            "createdAt": addon.created / 1000, "modifiedAt": addon.created / 1000,
        }));
        json!({"addon": addon})
    }

    pub(super) fn describe_update(&self, id: &str) -> Value {
        let update = &self.updates[id];
        let errors = update.errors.iter();
        let errors: Vec<_> =
            errors.map(|issue| json!({"errorCode": issue.code, "errorMessage": issue.message})).collect();
        let mut params = vec![json!({"type": "AddonVersion", "value": update.version})];
        params.extend(update.configuration.iter().map(|text| json!({"type": "ConfigurationValues", "value": text})));
        json!({"update": {
            "id": id, "status": update.status, "type": "AddonUpdate", "errors": errors, "params": params,
            "createdAt": update.created / 1000,
        }})
    }
}
