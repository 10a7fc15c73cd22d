//! CreateAddon, UpdateAddon and DeleteAddon.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::cluster::{Task, Update, Work};
use super::eks::no_addon;
use super::{Addon, Association, EksCluster, Issue, Offer, Outcome, Release, Script};
use super::{cluster_key, error, invalid, tags};
use crate::sandbox::state::{Clock, after, guid};
use crate::sandbox::wire::{items, text};
use crate::sandbox::{Reply, Request};

pub(super) struct Writer<'a> {
    pub cluster: &'a mut EksCluster,
    pub catalog: &'a BTreeMap<String, Offer>,
    pub scripts: &'a mut [Script],
    pub clock: Clock,
    pub duration: Duration,
    pub hide_new_addons: bool,
}

/// Which scripts a request heeds.
#[derive(Clone, Copy, PartialEq)]
enum Verb {
    CreateOrUpdate,
    Delete,
}

fn in_use(message: &str) -> Reply {
    error(409, "ResourceInUseException", message)
}

fn optional(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

impl<'a> Writer<'a> {
    pub fn handle(mut self, request: &Request) -> Result<Value, Reply> {
        if !matches!(self.cluster.status.as_str(), "ACTIVE" | "UPDATING") {
            let message = format!("Cluster is in the {} state", self.cluster.status);
            return Err(error(400, "InvalidRequestException", &message));
        }
        let body = request.json();
        let token = optional(&body["clientRequestToken"]);
        if let Some(token) = &token {
            if !(33..=126).contains(&token.len()) {
                return Err(invalid("The client request token must have 33 to 126 characters."));
            }
            match self.cluster.replies.get(token) {
                Some((earlier, reply)) if *earlier == body => return Ok(reply.clone()),
                Some(_) => {
                    return Err(invalid("The client request token was used for another request."));
                }
                None => {}
            }
        }
        let name = request.segments().into_iter().nth(3).unwrap_or_default();
        let reply = match request.operation.as_str() {
            "CreateAddon" => self.create(text(&body["addonName"]), &body)?,
            "UpdateAddon" => self.update(&name, &body)?,
            _ => self.delete(&name, request.param("preserve").as_deref() == Some("true"))?,
        };
        if let Some(token) = token {
            self.cluster.replies.insert(token, (body, reply.clone()));
        }
        Ok(reply)
    }

    fn create(&mut self, name: &str, body: &Value) -> Result<Value, Reply> {
        if self.cluster.addons.contains_key(name) {
            return Err(in_use("Addon already exists."));
        }
        if body["resolveConflicts"] == "PRESERVE" {
            return Err(invalid("Conflicts cannot be resolved with PRESERVE when an addon is created"));
        }
        let (offer, release) = self.release(name, body["addonVersion"].as_str())?;
        let namespace = body["namespaceConfig"]["namespace"].as_str().unwrap_or(&offer.namespace);
        let is_label = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if !(1..=63).contains(&namespace.len()) || !namespace.chars().all(is_label) {
            return Err(invalid("The namespace must be a DNS label"));
        }
        self.check(name, namespace, offer, release, body)?;
        let mut addon = Addon::new(&release.version);
        if !body["tags"].is_null() {
            addon.tags = tags::merged(&addon.tags, &body["tags"]).map_err(|why| invalid(&why))?;
        }
        addon.created = self.clock.now();
        addon.status = "CREATING".into();
        addon.namespace = namespace.to_owned();
        addon.configuration = optional(&body["configurationValues"]);
        addon.role = optional(&body["serviceAccountRoleArn"]);

        self.replace_associations(name, namespace, body);
        let outcome = self.outcome(name, &release.version, body);
        let work = self.work(Task::Create, outcome);
        addon.work = Some(if self.hide_new_addons { work } else { Work { shows: 0, ..work } });
        self.cluster.preserved.remove(name);
        self.cluster.addons.insert(name.to_owned(), addon);
        Ok(self.cluster.describe_addon(name))
    }

    fn update(&mut self, name: &str, body: &Value) -> Result<Value, Reply> {
        let live = self.idle(name)?.clone();
        let version = body["addonVersion"].as_str().unwrap_or(&live.version);
        let (offer, release) = self.release(name, Some(version))?;
        if name == "vpc-cni" && offer.skips_a_minor(&live.version, version, &self.cluster.version) {
            return Err(invalid("Updating VPC-CNI can only go up or down 1 minor version at a time"));
        }
        self.check(name, &live.namespace, offer, release, body)?;

        self.replace_associations(name, &live.namespace, body);
        let id = guid();
        let task = Task::Update {
            id: id.clone(),
            version: version.to_owned(),
            configuration: optional(&body["configurationValues"]).or(live.configuration),
            // Unlike the other fields, a role that is left out is dropped.
            role: optional(&body["serviceAccountRoleArn"]),
        };
        let outcome = self.outcome(name, version, body);
        self.cluster.addon(name).work = Some(self.work(task, outcome));
        let update = Update {
            addon: name.to_owned(),
            version: version.to_owned(),
            configuration: optional(&body["configurationValues"]),
            status: "InProgress".into(),
            errors: Vec::new(),
            created: self.clock.now(),
        };
        self.cluster.updates.insert(id.clone(), update);
        Ok(self.cluster.describe_update(&id))
    }

    fn delete(&mut self, name: &str, preserve: bool) -> Result<Value, Reply> {
        let version = self.idle(name)?.version.clone();
        let outcome = self.scripted(name, &version, None, Verb::Delete).unwrap_or_default();
        self.cluster.addon(name).work = Some(self.work(Task::Delete { preserve }, outcome));
        let mut reply = self.cluster.describe_addon(name);
        reply["addon"]["status"] = "DELETING".into();
        Ok(reply)
    }

    fn idle(&self, name: &str) -> Result<&Addon, Reply> {
        match self.cluster.addons.get(name) {
            None => Err(no_addon(self.cluster, name)),
            Some(addon) if addon.is_busy() => Err(in_use(&format!("Addon {name} has an operation in progress"))),
            Some(addon) => Ok(addon),
        }
    }

    fn release(&self, name: &str, version: Option<&str>) -> Result<(&'a Offer, &'a Release), Reply> {
        let minor = &self.cluster.version;
        let unknown = || invalid(&format!("Addon {name} specified is not supported in {minor} kubernetes version"));
        let offer = self.catalog.get(name).ok_or_else(unknown)?;
        let release = match version {
            Some(version) => offer.release(version).filter(|found| found.runs_on(minor)),
            None => offer.releases.iter().find(|release| release.default_for.contains(minor)),
        };
        Ok((offer, release.ok_or_else(|| invalid("Addon version specified is not supported"))?))
    }

    fn check(&self, name: &str, namespace: &str, offer: &Offer, release: &Release, body: &Value) -> Result<(), Reply> {
        if !matches!(body["resolveConflicts"].as_str(), None | Some("NONE" | "OVERWRITE" | "PRESERVE")) {
            return Err(invalid("resolveConflicts must be NONE, OVERWRITE or PRESERVE"));
        }
        // What an update leaves out stays, and must suit the new version too.
        let live = self.cluster.addons.get(name).filter(|live| live.version != release.version);
        let kept = live.and_then(|live| live.configuration.as_deref()).filter(|text| !text.is_empty());
        let missing = (release.needs_configuration && !self.cluster.addons.contains_key(name)).then_some("{}");
        if let Some(configuration) = body["configurationValues"].as_str().or(kept).or(missing) {
            release
                .check(configuration)
                .map_err(|why| invalid(&format!("ConfigurationValue provided in request is not supported: {why}")))?;
        }
        let associations = items(&body["podIdentityAssociations"]);
        let roles = associations.iter().map(|association| &association["roleArn"]);
        let mut roles = roles.chain([&body["serviceAccountRoleArn"]]).filter_map(Value::as_str);
        if roles.any(|arn| arn.split(':').nth(4) != Some(&self.cluster.account)) {
            return Err(error(403, "AccessDeniedException", "Cross-account pass role is not allowed."));
        }
        if !associations.is_empty() && offer.describe_accounts(release).is_empty() {
            return Err(invalid("Pod Identity feature is not supported for addon version"));
        }
        for account in associations.iter().map(|association| text(&association["serviceAccount"])) {
            if !offer.service_accounts.iter().any(|known| known == account) {
                return Err(invalid(&format!("Service account {account} does not belong to addon {name}")));
            }
            let is_taken = self.cluster.associations.values().any(|found| {
                found.namespace == namespace && found.service_account == account && found.owner.as_deref() != Some(name)
            });
            if is_taken {
                return Err(in_use(&format!(
                    "The service account {account} is already associated with a different IAM role"
                )));
            }
        }
        Ok(())
    }

    fn replace_associations(&mut self, name: &str, namespace: &str, body: &Value) {
        let Some(wanted) = body["podIdentityAssociations"].as_array() else {
            return;
        };
        self.cluster.associations.retain(|_, found| found.owner.as_deref() != Some(name));
        for association in wanted {
            self.cluster.associate(Association {
                namespace: namespace.to_owned(),
                service_account: text(&association["serviceAccount"]).to_owned(),
                role: text(&association["roleArn"]).to_owned(),
                owner: Some(name.to_owned()),
            });
        }
    }

    fn outcome(&mut self, name: &str, version: &str, body: &Value) -> Outcome {
        match body["resolveConflicts"].as_str() {
            Some("OVERWRITE") => _ = self.cluster.conflicts.remove(name),
            None | Some("NONE") if self.cluster.conflicts.contains(name) => {
                let message = "Conflicts found when trying to apply. Will not continue due to resolve conflicts mode.";
                return Outcome::Fails(Issue::new("ConfigurationConflict", message));
            }
            _ => {}
        }
        const AGENT: &str = "eks-pod-identity-agent";
        let has_agent = (self.cluster.has_auto_mode && name != "vpc-cni")
            || self.cluster.preserved.contains(AGENT)
            || self.cluster.addons.get(AGENT).is_some_and(|agent| agent.status != "CREATING");
        if !has_agent && !items(&body["podIdentityAssociations"]).is_empty() {
            return Outcome::Degrades { heals_after: None };
        }
        self.scripted(name, version, body["configurationValues"].as_str(), Verb::CreateOrUpdate).unwrap_or_default()
    }

    fn scripted(&mut self, name: &str, version: &str, sent: Option<&str>, verb: Verb) -> Option<Outcome> {
        let key = cluster_key(&self.cluster.account, &self.cluster.region, &self.cluster.name);
        let live = self.cluster.addons.get(name);
        let kept = live.and_then(|live| live.configuration.as_deref());
        let configuration = sent.or(kept);
        let has_new_version = live.is_none_or(|live| live.version != version);
        let script = self.scripts.iter_mut().find(|script| {
            script.addon == name
                && script.times != Some(0)
                && script.cluster.as_ref().is_none_or(|cluster| *cluster == self.cluster.name || *cluster == key)
                && (has_new_version || configuration != kept || !script.takes_next_change)
                && script.configuration.as_deref().is_none_or(|wanted| Some(wanted) == configuration)
                && script.version.as_ref().is_none_or(|wanted| wanted == version)
                && matches!(script.outcome, Outcome::DeleteFails(_)) == (verb == Verb::Delete)
        })?;
        if std::mem::take(&mut script.takes_next_change) {
            script.version = has_new_version.then(|| version.to_owned());
            script.configuration = configuration.filter(|_| !has_new_version).map(str::to_owned);
        }
        script.times = script.times.map(|times| times - 1);
        Some(script.outcome.clone())
    }

    fn work(&self, task: Task, outcome: Outcome) -> Work {
        Work { task, shows: after(self.duration / 2), ends: after(self.duration), outcome }
    }
}
