//! An add-on in `status` and `describe`.

use std::cmp::Reverse;

use anyhow::Result;
use aws_sdk_eks::types as sdk;
use futures::future::try_join_all;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::configuration::{self, Hidden};
use super::details::Details;
use super::edit::VERSION;
use super::live::{AddonStatus, Live};
use super::{EksAddons, eks_of, read};
use crate::api::kube::KubeClient;
use crate::kind::{Session, Subject};
use crate::kinds::kubernetes::events::{self, Workload};
use crate::model::description::{CloudUpdate, Particulars};
use crate::model::tags::Keys;
use crate::model::{Record, Status, Token, Way};

const MOST_UPDATES: usize = 5;
const SHARED_NAMESPACE: &str = "kube-system";
/// The add-ons whose pods are not named after them.
const POD_NAMES: [(&str, &str); 5] = [
    ("vpc-cni", "aws-node"),
    ("aws-ebs-csi-driver", "ebs-csi"),
    ("aws-efs-csi-driver", "efs-csi"),
    ("aws-fsx-csi-driver", "fsx-csi"),
    ("aws-mountpoint-s3-csi-driver", "s3-csi"),
];

pub fn status(live: &Live) -> Status {
    let healthy = match &live.status {
        AddonStatus::Active => Some(true),
        status if status.is_sick() || !live.issues.is_empty() => Some(false),
        _ => None,
    };
    let version = live.version.clone();
    let details = live.issues.clone();
    Status { version, health: live.status.to_string(), healthy, details, ..Status::default() }
}

pub async fn particulars(
    session: &Session,
    subject: &Subject<EksAddons>,
    live: &Live,
    details: Option<&Details>,
) -> Particulars {
    let hidden = &live.hidden;
    let document = configuration::parse_live(&live.configuration, None);
    let mut tags = live.tags.clone();
    tags.retain(|key, _| Keys::Exact.marker_part(key).is_none());
    let mut particulars = Particulars::of(json!({
        "namespace": live.namespace,
        "configurationValues": document.as_ref().ok().map(|document| hidden.show_document(document)),
        "serviceAccountRoleArn": live.role,
        "podIdentityAssociations": details.map(|details| &details.associations),
        "tags": tags,
    }));
    particulars.gaps.extend(document.is_err().then(|| "its configuration is not a JSON or YAML map".to_owned()));
    let document = document.unwrap_or_default();

    let updates = updates(session, subject).await.unwrap_or_else(|error| {
        particulars.gaps.push(format!("its recent updates are left out: {error:#}"));
        Vec::new()
    });
    particulars.previous_version = previous_version(live, &updates);
    let mut is_outdated = false;
    for update in updates.iter().take(MOST_UPDATES) {
        let sends_configuration = parameter(update, &sdk::UpdateParamType::ConfigurationValues).is_some();
        let mut shown = summary(update, hidden, &document);
        // It ran with a configuration that has been replaced since and is on no record, so its secrets are unknown.
        if is_outdated && !sends_configuration && !hidden.is_empty() {
            shown.errors = read::error_codes_of(update);
        }
        particulars.updates.push(shown);
        is_outdated |= sends_configuration && update.status() == Some(&sdk::UpdateStatus::Successful);
    }

    let cluster = subject.cluster.with_kube();
    events::add(&mut particulars, KubeClient::new(&session.api, &cluster), &[workload(&subject.name, live)]).await;
    let earlier: Vec<_> = updates.iter().take(MOST_UPDATES).map(configuration_sent).collect();
    for event in &mut particulars.events {
        let message = earlier.iter().fold(event.message.clone(), |text, sent| scrub_bygone(&text, sent, &document));
        event.message = hidden.scrub(&message, &document);
    }
    particulars
}

/// EKS does not say which pods are an add-on's. In a namespace of its own they all are.
fn workload<'a>(name: &'a str, live: &'a Live) -> Workload<'a> {
    let namespace = live.namespace.as_deref().unwrap_or(SHARED_NAMESPACE);
    let pods = POD_NAMES.iter().find(|(addon, _)| *addon == name).map_or(name, |(_, pods)| pods);
    Workload { namespace, name: (namespace == SHARED_NAMESPACE).then_some(pods) }
}

/// The newest first. EKS lists only ids, in no promised order, so each must be described.
async fn updates(session: &Session, subject: &Subject<EksAddons>) -> Result<Vec<sdk::Update>> {
    let eks = eks_of(&subject.cluster)?;
    let name = subject.name.as_str();
    let client = session.api.aws.client(&eks.access, &eks.region).await?;
    let ids = client.pages(
        "ListUpdates",
        |sdk, token| sdk.list_updates().name(&eks.name).addon_name(name).set_next_token(token).send(),
        |page| (Some(page.update_ids.unwrap_or_default()), page.next_token),
    );
    let ids = ids.await?;
    let described = try_join_all(ids.iter().map(|id| read::update(&client, &eks.name, name, id))).await?;
    let mut updates: Vec<_> = described.into_iter().flatten().collect();
    updates.sort_by_key(|update| Reverse(update.created_at));
    Ok(updates)
}

fn parameter<'a>(update: &'a sdk::Update, wanted: &sdk::UpdateParamType) -> Option<&'a str> {
    update.params().iter().find(|param| param.r#type() == Some(wanted))?.value()
}

fn configuration_sent(update: &sdk::Update) -> Value {
    let sent = parameter(update, &sdk::UpdateParamType::ConfigurationValues).unwrap_or_default();
    configuration::parse_live(sent, None).unwrap_or_default()
}

/// The marker no longer says which of an earlier configuration's values were secrets, so all that are gone count.
fn scrub_bygone(message: &str, sent: &Value, live: &Value) -> String {
    Hidden::where_it_differs(sent, live).scrub(message, sent)
}

fn summary(update: &sdk::Update, hidden: &Hidden, document: &Value) -> CloudUpdate {
    let sent = configuration_sent(update);
    let scrub = |error: &String| hidden.scrub(&scrub_bygone(error, &sent, document), document);
    CloudUpdate {
        id: update.id().unwrap_or_default().to_owned(),
        time: update.created_at().and_then(|time| Timestamp::from_second(time.secs()).ok()),
        status: update.status().map_or("", |status| status.as_str()).to_owned(),
        version: parameter(update, &sdk::UpdateParamType::AddonVersion).map(str::to_owned),
        errors: read::errors_of(update).iter().map(scrub).collect(),
    }
}

/// A marker knows where the move to this version began. After a move by anything else, only EKS's record can tell.
fn previous_version(live: &Live, updates: &[sdk::Update]) -> Option<String> {
    let is_move_to_here = |record: &&Record| Token::new(VERSION, &json!(live.version)).is_in(&record.new);
    let forward = || live.claims.readable().map(|marker| &marker.record).filter(|record| record.way != Way::Rollback);
    let marked = forward().filter(is_move_to_here).find_map(replaced_version);
    let successes = updates.iter().filter(|update| update.status() == Some(&sdk::UpdateStatus::Successful));
    let recorded = successes.filter_map(|update| parameter(update, &sdk::UpdateParamType::AddonVersion));
    let cut_short = forward().filter_map(replaced_version);
    let mut candidates = marked.into_iter().chain(recorded).chain(cut_short);
    candidates.find(|version| *version != live.version).map(str::to_owned)
}

fn replaced_version(record: &Record) -> Option<&str> {
    record.replaced.as_ref()?.get(VERSION)?.as_str()
}
