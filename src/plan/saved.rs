//! A saved plan: the plan's JSON, with what it takes to tell later whether a change is still the same.
//! This is a stored format: docs/stored-formats.md specifies it, and later releases must read it.

mod file;
mod seal;
mod vars;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FullPlan, Planner};
use crate::checks::Check;
use crate::kind::Finding;
use crate::model::guard::Unapproved;
use crate::model::{Action, Address, Audit, Change, Difference, Digest, Pins, Plan, PlanError, Servers, guard};
use crate::text::digest;
use crate::text::redact::HIDDEN;
use seal::Sealer;

const NEWEST_VERSION: u64 = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    pub files: Vec<PathBuf>,
    /// A value that looks like a credential is null, and must be given again.
    pub vars: BTreeMap<String, Option<String>>,
    pub targets: Vec<String>,
    pub excludes: Vec<String>,
    #[serde(default)]
    pub selectors: Vec<String>,
    pub destroy: bool,
    #[serde(default)]
    pub retry: bool,
    /// The sandbox's folder, for a plan that was made in one.
    pub sandbox: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    /// The file's `formatVersion`, which moves apart from that of a printed plan.
    #[serde(skip)]
    version: u64,
    #[serde(flatten)]
    pub plan: Plan,
    pub options: Options,
    pub versions: Pins,
    digests: BTreeMap<Address, String>,
    // Version 1 has none of the fields below.
    #[serde(default)]
    pub audit: Option<Audit>,
    #[serde(default)]
    salt: String,
    /// For each change, the slow hashes of the values that its diff hides, by path.
    #[serde(default)]
    seals: BTreeMap<Address, BTreeMap<String, String>>,
    #[serde(default)]
    instances: BTreeMap<Address, String>,
    #[serde(default)]
    servers: Servers,
    // Version 2 has none of the fields below.
    /// For each change, a digest of what its resource's marker had on record.
    #[serde(default)]
    histories: BTreeMap<Address, String>,
    /// By cluster.
    #[serde(default)]
    check_digests: BTreeMap<String, String>,
}

/// Why a saved plan does not approve a change.
#[derive(Debug, thiserror::Error)]
enum Objection {
    #[error("it was planned on the Kubernetes cluster at {planned}, and {cluster} now leads to another, at {reached}")]
    OtherServer { cluster: String, planned: String, reached: String },
    #[error("it needs `{}`, which is not in the saved plan", .0.word())]
    Unlisted(Action),
    #[error("it was approved for wave {approved}, and is now in wave {now}")]
    OtherWave { approved: u32, now: u32 },
    #[error("this change has been rolled back since the plan was saved")]
    RolledBack,
    #[error("its placement's terms, such as `onFailure`, are not those of the saved plan")]
    OtherPolicy,
    #[error(transparent)]
    Unapproved(Unapproved),
}

impl SavedPlan {
    pub fn new(planner: &Planner, full: &FullPlan, mut options: Options, audit: Audit) -> Result<Self> {
        vars::withhold_secrets(&mut options.vars, planner, full);
        let salt = uuid::Uuid::new_v4().simple().to_string();
        let mut saved = Self {
            version: NEWEST_VERSION,
            plan: full.plan.clone(),
            options,
            versions: full.pins(),
            digests: BTreeMap::new(),
            audit: Some(audit),
            salt: salt.clone(),
            seals: BTreeMap::new(),
            instances: BTreeMap::new(),
            servers: planner.session.api.kube.servers(),
            histories: changing(full).map(|item| (item.address.clone(), item.evidence.record.fingerprint())).collect(),
            check_digests: check_digests(full),
        };
        let mut sealer = Sealer::new(&salt);
        for change in &full.plan.changes {
            let address = &change.address;
            let digest = saved.sealed(&change.digest, &mut sealer)?;
            saved.digests.insert(address.clone(), digest);
            saved.instances.extend(change.instance.clone().map(|instance| (address.clone(), instance)));
            for difference in &change.diff {
                let Some(values) = &difference.concealed else { continue };
                let seal = sealer.values(&values.before, &values.after)?;
                saved.seals.entry(address.clone()).or_default().insert(difference.path.clone(), seal);
            }
        }
        Ok(saved)
    }

    /// Each change of `now` that this plan does not approve. `servers` are those that `now` was read from.
    pub fn objections(&self, full: &FullPlan, servers: &Servers) -> Result<Vec<PlanError>> {
        let now = &full.plan;
        if self.check_digests != check_digests(full) {
            return Ok(vec![PlanError::of_run(
                "the checks, or the clusters that they run on, are not those of the saved plan",
            )]);
        }
        if let Some((planned, reached)) = self.plan.read.tailnet.as_ref().zip(now.read.tailnet.as_ref())
            && planned != reached
        {
            let objection =
                format!("the plan was made on the tailnet {planned}, and these credentials lead to {reached}");
            return Ok(vec![PlanError::of_run(objection)]);
        }
        let listed: HashMap<_, _> = self.plan.changes.iter().map(|change| (&change.address, change)).collect();
        let mut sealer = Sealer::new(&self.salt);
        let rolled_back: HashSet<_> =
            changing(full).filter(|item| self.was_rolled_back(item)).map(|item| &item.address).collect();
        let mut objections = Vec::new();
        for change in now.changes.iter().filter(|change| change.action != Action::Wait) {
            let cluster = change.address.cluster();
            let is_removal = matches!(change.action, Action::Delete | Action::Release);
            // Health decides whether a revert goes first, and may have changed either way since.
            let is_revert = self.plan.reverts.contains(&change.address) || now.reverts.contains(&change.address);
            let objection = match (listed.get(&change.address), self.servers.get(cluster).zip(servers.get(cluster))) {
                (_, Some((planned, reached))) if !planned.is_same_as(reached) => Some(Objection::OtherServer {
                    cluster: cluster.to_owned(),
                    planned: planned.url.clone(),
                    reached: reached.url.clone(),
                }),
                (None, _) => Some(Objection::Unlisted(change.action)),
                _ if rolled_back.contains(&change.address) => Some(Objection::RolledBack),
                (Some(listed), _) if listed.rolls_back != change.rolls_back && !is_revert => {
                    Some(Objection::OtherPolicy)
                }
                (Some(listed), _) if listed.wave != change.wave && !is_removal && !is_revert => {
                    Some(Objection::OtherWave { approved: listed.wave, now: change.wave })
                }
                (Some(listed), _) => {
                    let approved = self.restore(listed, change, &mut sealer)?;
                    guard::covers(&approved, change).err().map(Objection::Unapproved)
                }
            };
            objections.extend(objection.map(|objection| PlanError::new(&change.address, objection)));
        }
        Ok(objections)
    }

    /// Whether the resource has been taken back from a value of its change, and was not yet when the plan was saved.
    fn was_rolled_back(&self, item: &Finding) -> bool {
        let record = &item.evidence.record;
        let given = item.outcome.as_ref().map(|outcome| outcome.edit.new_tokens()).unwrap_or_default();
        given.iter().any(|token| token.is_in(&record.failed))
            && self.histories.get(&item.address) != Some(&record.fingerprint())
    }

    /// A change's digest as this version of the file holds it.
    fn sealed(&self, digest: &Digest, sealer: &mut Sealer) -> Result<String> {
        let secrets = match self.version {
            1 => None,
            2 => digest.secrets_in_version_2.as_deref(),
            _ => digest.secrets.as_deref(),
        };
        sealer.digest(&digest.whole, secrets)
    }

    /// The release that saved the plan may have hidden more or less than this one, so the true values count.
    fn stands_for(
        &self,
        listed: &Difference,
        seal: Option<&String>,
        now: &Difference,
        sealer: &mut Sealer,
    ) -> Result<bool> {
        let (before, after) = true_values(now);
        Ok(match seal {
            _ if self.version == 1 => version_1_showed(listed, now),
            Some(seal) => sealer.values(before, after)? == *seal,
            None if self.version == 2 && now.path.starts_with("role.") => {
                listed.before == policy_in_version_2(before) && listed.after == policy_in_version_2(after)
            }
            None => (&listed.before, &listed.after) == (before, after),
        })
    }

    /// The change as it was approved. The file holds only hashes of what is hidden, so each such
    /// value is taken from `now` where its hash matches.
    fn restore(&self, listed: &Change, now: &Change, sealer: &mut Sealer) -> Result<Change> {
        let address = &listed.address;
        let mut approved = Change { instance: self.instances.get(address).cloned(), ..listed.clone() };
        if self.digests.get(address) == Some(&self.sealed(&now.digest, sealer)?) {
            approved.digest = now.digest.clone();
        }
        for difference in &mut approved.diff {
            let seal = self.seals.get(address).and_then(|seals| seals.get(&difference.path));
            for current in &now.diff {
                if current.path == difference.path && self.stands_for(difference, seal, current, sealer)? {
                    *difference = Difference { via: std::mem::take(&mut difference.via), ..current.clone() };
                    break;
                }
            }
        }
        // Version 1 names no losses, and version 2 has them only in words. Whoever approved either saw the
        // values that they follow from.
        if self.version == 1 || (self.version == 2 && now.losses.len() <= listed.losses.len()) {
            approved.loss_codes.clone_from(&now.loss_codes);
        }
        Ok(approved)
    }
}

fn changing(full: &FullPlan) -> impl Iterator<Item = &Finding> {
    full.items.iter().filter(|item| item.has_change())
}

fn check_digests(full: &FullPlan) -> BTreeMap<String, String> {
    let of_cluster = |checks: &[Check]| digest(&checks.iter().map(Check::definition).collect::<Value>().to_string());
    full.checks.iter().map(|(cluster, checks)| (cluster.clone(), of_cluster(checks))).collect()
}

fn true_values(difference: &Difference) -> (&Value, &Value) {
    difference.concealed.as_ref().map_or((&difference.before, &difference.after), |real| (&real.before, &real.after))
}

/// Version 2 showed a policy's list of one as its item.
fn policy_in_version_2(value: &Value) -> Value {
    match value {
        Value::Array(items) if items.len() == 1 => policy_in_version_2(&items[0]),
        Value::Array(items) => items.iter().map(policy_in_version_2).collect(),
        Value::Object(fields) => fields.iter().map(|(key, inner)| (key.clone(), policy_in_version_2(inner))).collect(),
        other => other.clone(),
    }
}

/// Version 1 hid other values than are hidden now, and kept nothing of them.
fn version_1_showed(listed: &Difference, now: &Difference) -> bool {
    let (before, after) = true_values(now);
    let stands_for =
        |shown: &Value, real: &Value| shown == real || (!real.is_null() && shown.to_string().contains(HIDDEN));
    stands_for(&listed.before, before) && stands_for(&listed.after, after)
}
