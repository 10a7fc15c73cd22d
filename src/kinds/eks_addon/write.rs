//! Sends one step to EKS, and waits until it has ended.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use aws_sdk_eks::operation::RequestId;
use aws_sdk_eks::types as sdk;
use serde_json::json;
use tokio::time::Instant;

use super::configuration::{self, Hidden};
use super::details::Details;
use super::failure::{Failure, refusal, stale_if_moved};
use super::live::{AddonStatus, Live, next_command};
use super::spec::{Addon, Association, ResolveConflicts};
use super::{EksAddons, eks_of, read, removal, role};
use crate::api::aws::{EksClient, incomplete};
use crate::api::found;
use crate::api::retry::Repeat;
use crate::kind::{Interrupted, Stale, Subject, Task};
use crate::model::Address;
use crate::model::names::RoleArn;
use crate::model::tags::{TagEdit, Tags};
use crate::text::digest;

/// How long reads may still show the state from before a write.
const LONGEST_LAG: Duration = Duration::from_secs(60);
/// An update replaces pods, so asking about it sooner only spends requests.
const SHORTEST_UPDATE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Settings {
    pub version: Option<String>,
    pub configuration: Option<String>,
    pub role: Option<RoleArn>,
    pub associations: Option<BTreeSet<Association>>,
    /// Only a create takes tags.
    pub tags: Tags,
    /// The configuration that the add-on has now, which is not sent. It is here because EKS may quote it
    /// in an error, and its secrets must then be taken out of that message.
    pub live_configuration: String,
    /// The values of either configuration that came from the environment.
    pub hidden: Hidden,
}

/// What the add-on must be for a create or an update to count as done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Until {
    Healthy,
    /// ACTIVE or DEGRADED.
    Installed,
}

pub enum Write {
    /// Owned tags go while the marker still lists them; new ones come with the marker that does.
    Tag {
        arn: String,
        first_remove: Vec<String>,
        then: TagEdit,
    },
    Create {
        settings: Box<Settings>,
        replaces: Option<Doomed>,
    },
    Update {
        settings: Box<Settings>,
        until: Until,
        /// The status that a read which lags would show.
        from: AddonStatus,
    },
    Delete {
        software: Software,
        addon: Doomed,
    },
    Roles(Vec<role::Step>),
}

/// A write, with the state of the add-on that it was planned on.
pub struct Planned {
    pub(super) write: Write,
    /// EKS takes no precondition, so where other reads have followed the add-on's, it is read again last.
    based_on: Option<String>,
}

impl Planned {
    pub fn new(write: Write, live: Option<&Live>, details: &Details) -> Self {
        Self { write, based_on: live.filter(|_| details.has_later_reads()).map(settings_digest) }
    }
}

fn settings_digest(Live { arn, version, configuration, role, association_arns, tags, .. }: &Live) -> String {
    let associations = BTreeSet::from_iter(association_arns);
    digest(&json!([arn, version, configuration, role, associations, tags]).to_string())
}

/// What a delete does with the add-on's objects in the cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Software {
    Stays,
    Goes,
}

/// An add-on that is to be deleted.
pub struct Doomed {
    /// Tells it from one of the same name that something installs as soon as it has gone.
    arn: String,
    had_failed: bool,
    /// Its create failed on software that was there before, which no delete may take.
    is_blocked: bool,
}

impl Doomed {
    pub fn of(live: &Live) -> Self {
        Self {
            arn: live.arn.clone(),
            had_failed: live.status == AddonStatus::DeleteFailed,
            is_blocked: removal::is_blocked(live),
        }
    }
}

struct Writer<'a> {
    task: &'a Task,
    client: Arc<EksClient>,
    cluster: &'a str,
    name: &'a str,
    address: Address,
    spec: Option<&'a Addon>,
}

pub async fn write(task: &Task, subject: &Subject<EksAddons>, Planned { write, based_on }: Planned) -> Result<()> {
    let eks = eks_of(&subject.cluster)?;
    let client = task.session.api.aws.client(&eks.access, &eks.region).await?;
    let writer = Writer {
        task,
        client,
        cluster: &eks.name,
        name: &subject.name,
        address: subject.address(),
        spec: subject.spec.as_deref(),
    };
    if based_on.is_some() && based_on != writer.describe().await?.as_ref().map(settings_digest) {
        bail!(Stale::Moved("the add-on changed while the rest was read".to_owned()));
    }
    Box::pin(writer.send(subject, write)).await
}

impl Settings {
    fn sdk_associations(&self) -> Result<Option<Vec<sdk::AddonPodIdentityAssociations>>> {
        let build = |association: &Association| {
            sdk::AddonPodIdentityAssociations::builder()
                .service_account(&association.service_account)
                .role_arn(&*association.role_arn)
                .build()
        };
        Ok(self.associations.as_ref().map(|list| list.iter().map(build).collect::<Result<_, _>>()).transpose()?)
    }

    /// EKS may echo a configuration in its messages.
    pub fn scrub(&self, message: &str) -> String {
        let texts = self.configuration.iter().chain([&self.live_configuration]);
        let documents = texts.map(|text| configuration::parse_live(text, None).unwrap_or_default());
        documents.fold(message.to_owned(), |message, document| self.hidden.scrub(&message, &document))
    }
}

impl Writer<'_> {
    async fn send(&self, subject: &Subject<EksAddons>, write: Write) -> Result<()> {
        match write {
            Write::Tag { arn, first_remove, then } => {
                self.untag(&arn, &first_remove).await?;
                self.tag(&arn, &then.set).await?;
                self.untag(&arn, &then.remove).await
            }
            Write::Create { settings, replaces } => {
                if let Some(addon) = replaces {
                    self.delete(&addon, Software::Goes).await?;
                }
                self.create(&settings).await
            }
            Write::Update { settings, until, from } => self.update(&settings, until, &from).await,
            Write::Delete { software, addon } => self.delete(&addon, software).await,
            Write::Roles(steps) => role::write(self.task, subject, steps).await,
        }
    }

    async fn describe(&self) -> Result<Option<Live>> {
        Ok(read::describe(&self.client, self.cluster, self.name, &self.task.session).await?)
    }

    /// Only an update has an id of its own. CloudTrail knows every other write by its request's.
    fn record(&self, reply: &impl RequestId) {
        if let Some(id) = reply.request_id() {
            self.task.record_operation(id);
        }
    }

    async fn tag(&self, arn: &str, tags: &Tags) -> Result<()> {
        if !tags.is_empty() {
            self.task.proceed("setting tags")?;
            let send = |sdk: &aws_sdk_eks::Client| {
                sdk.tag_resource().resource_arn(arn).set_tags(Some(tags.clone().into_iter().collect())).send()
            };
            self.record(&self.client.call(Repeat::Never, "TagResource", send).await.map_err(stale_if_moved)?);
        }
        Ok(())
    }

    async fn untag(&self, arn: &str, keys: &[String]) -> Result<()> {
        if !keys.is_empty() {
            self.task.proceed("removing tags")?;
            let send = |sdk: &aws_sdk_eks::Client| {
                sdk.untag_resource().resource_arn(arn).set_tag_keys(Some(keys.to_vec())).send()
            };
            self.record(&self.client.call(Repeat::Never, "UntagResource", send).await.map_err(stale_if_moved)?);
        }
        Ok(())
    }

    fn conflict_mode(&self) -> sdk::ResolveConflicts {
        match self.spec.map(|spec| spec.resolve_conflicts).unwrap_or_default() {
            ResolveConflicts::None => sdk::ResolveConflicts::None,
            ResolveConflicts::Overwrite => sdk::ResolveConflicts::Overwrite,
            ResolveConflicts::Preserve => sdk::ResolveConflicts::Preserve,
        }
    }

    async fn create(&self, settings: &Settings) -> Result<()> {
        let associations = settings.sdk_associations()?;
        let namespace = self
            .spec
            .and_then(|spec| spec.namespace.as_ref())
            .map(|namespace| sdk::AddonNamespaceConfigRequest::builder().namespace(&**namespace).build());
        let conflict_mode = match self.conflict_mode() {
            // A create has nothing to preserve, and EKS has refused the word there.
            sdk::ResolveConflicts::Preserve => sdk::ResolveConflicts::None,
            mode => mode,
        };
        self.task.proceed("creating")?;
        let token = uuid::Uuid::new_v4().to_string();
        let send = |sdk: &aws_sdk_eks::Client| {
            (sdk.create_addon().cluster_name(self.cluster).addon_name(self.name).client_request_token(&token))
                .set_addon_version(settings.version.clone())
                .set_configuration_values(settings.configuration.clone())
                .set_service_account_role_arn(settings.role.as_ref().map(ToString::to_string))
                .set_pod_identity_associations(associations.clone())
                .set_namespace_config(namespace.clone())
                .resolve_conflicts(conflict_mode.clone())
                .set_tags(Some(settings.tags.clone().into_iter().collect()))
                .send()
        };
        let reply = self.client.call(Repeat::Never, "CreateAddon", send).await;
        self.record(&reply.map_err(|error| refusal(settings, error))?);
        self.settle(settings, Until::Healthy, None).await
    }

    async fn update(&self, settings: &Settings, until: Until, from: &AddonStatus) -> Result<()> {
        let associations = settings.sdk_associations()?;
        let step =
            settings.version.as_ref().map_or_else(|| "updating".to_owned(), |version| format!("updating to {version}"));
        self.task.proceed(&step)?;
        let token = uuid::Uuid::new_v4().to_string();
        let send = |sdk: &aws_sdk_eks::Client| {
            (sdk.update_addon().cluster_name(self.cluster).addon_name(self.name).client_request_token(&token))
                .set_addon_version(settings.version.clone())
                .set_configuration_values(settings.configuration.clone())
                .set_service_account_role_arn(settings.role.as_ref().map(ToString::to_string))
                .set_pod_identity_associations(associations.clone())
                .resolve_conflicts(self.conflict_mode())
                .send()
        };
        let reply =
            self.client.call(Repeat::Never, "UpdateAddon", send).await.map_err(|error| refusal(settings, error))?;
        let id = reply.update.and_then(|update| update.id).ok_or_else(|| incomplete("UpdateAddon"))?;
        self.task.record_operation(&id);
        match self.await_update(settings, &id, &step).await? {
            None => self.settle(settings, until, Some(from)).await,
            Some(failure) => self.after_failed_update(settings, until, failure).await,
        }
    }

    /// Why the update failed, if it did. DescribeAddon may show the old ACTIVE for a while, so only the update tells.
    async fn await_update(&self, settings: &Settings, id: &str, step: &str) -> Result<Option<Failure>> {
        let mut watch = self.task.watch().starting_at(SHORTEST_UPDATE);
        loop {
            watch.pause(step).await?;
            let Some(update) = read::update(&self.client, self.cluster, self.name, id).await? else { continue };
            match update.status() {
                Some(sdk::UpdateStatus::Successful) => return Ok(None),
                Some(status @ (sdk::UpdateStatus::Failed | sdk::UpdateStatus::Cancelled)) => {
                    return Ok(Some(Failure::of_update(&update, status, settings)));
                }
                _ => {}
            }
        }
    }

    /// EKS does not roll back an update that timed out, and the add-on often heals on the new version.
    async fn after_failed_update(&self, settings: &Settings, until: Until, mut failure: Failure) -> Result<()> {
        let Some(live) = self.describe().await? else { bail!("{}; the add-on is gone", failure.message) };
        let has_arrived = settings.version.as_ref() == Some(&live.version)
            && settings.role == live.role
            && matches!(live.status, AddonStatus::Active | AddonStatus::Degraded);
        if !has_arrived || failure.is_conflict {
            failure.lacks_subscription = live.lacks_subscription;
            failure.message += &format!("; the add-on is now {} at {}", live.status, live.version);
            return Err(failure.with_advice(&self.address));
        }
        let settled = self.settle(settings, until, None).await;
        settled.map_err(|error| if error.is::<Interrupted>() { error } else { error.context(failure.message) })
    }

    /// Waits until reads show the write, and then until the add-on is well. A healthy coredns can stay
    /// DEGRADED for a quarter of an hour, so nothing but `--timeout` ends that wait.
    async fn settle(&self, settings: &Settings, until: Until, from: Option<&AddonStatus>) -> Result<()> {
        let accepts_degraded = until == Until::Installed || self.spec.is_some_and(|spec| spec.allow_degraded);
        let mut watch = self.task.watch();
        let lag = Lag::from_now(self.task);
        loop {
            let has_version = |live: &Live| settings.version.as_ref().is_none_or(|version| *version == live.version);
            let Some(live) = self.describe().await?.filter(has_version) else {
                if lag.is_over() {
                    bail!("EKS accepted the write, but the add-on does not show it; something else may be changing it");
                }
                watch.pause("waiting for the write to show").await?;
                continue;
            };
            let state = settings.scrub(&format!("the add-on is {}", live.condition()));
            let may_be_old = from == Some(&live.status) && !lag.is_over();
            match live.status {
                AddonStatus::Active => return Ok(()),
                AddonStatus::Degraded if accepts_degraded => return Ok(()),
                AddonStatus::Degraded => {
                    watch.pause(&format!("{state}; {}", next_command(&self.address))).await?;
                }
                _ if live.status.has_failed() && !may_be_old => {
                    let failure = Failure {
                        message: state,
                        is_conflict: live.has_conflict,
                        lacks_subscription: live.lacks_subscription,
                    };
                    return Err(failure.with_advice(&self.address));
                }
                _ => watch.pause(&state).await?,
            }
        }
    }

    async fn delete(&self, addon: &Doomed, software: Software) -> Result<()> {
        self.task.proceed("deleting")?;
        let preserve = software == Software::Stays || addon.is_blocked;
        let send = |sdk: &aws_sdk_eks::Client| {
            sdk.delete_addon().cluster_name(self.cluster).addon_name(self.name).preserve(preserve).send()
        };
        let reply = found(self.client.call(Repeat::Never, "DeleteAddon", send).await).map_err(stale_if_moved)?;
        if let Some(reply) = reply {
            self.record(&reply);
        }
        let mut watch = self.task.watch();
        // The failure of an earlier delete may still show, until another status has been seen.
        let mut lag = addon.had_failed.then(|| Lag::from_now(self.task));
        while let Some(live) = self.describe().await?.filter(|live| live.arn == addon.arn) {
            if live.status != AddonStatus::DeleteFailed {
                lag = None;
            } else if lag.as_ref().is_none_or(Lag::is_over) {
                bail!("the add-on is {}; fix that in the cluster, and apply again", live.condition());
            }
            watch.pause(&format!("the add-on is {}", live.status)).await?;
        }
        Ok(())
    }
}

/// The time after a write during which a read may not show it yet.
struct Lag(Instant);

impl Lag {
    fn from_now(task: &Task) -> Self {
        Self(Instant::now() + task.clock().scaled(LONGEST_LAG))
    }

    fn is_over(&self) -> bool {
        Instant::now() >= self.0
    }
}
