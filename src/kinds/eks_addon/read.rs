//! Reads add-ons, and what planning them takes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use aws_sdk_eks::types as sdk;
use futures::future::try_join_all;

use super::configuration::{self, Hidden};
use super::live::{AddonStatus, Live};
use super::spec::Association;
use super::{EksAddons, eks_of};
use crate::api::aws::{EksClient, incomplete};
use crate::api::retry::Repeat;
use crate::api::{ApiError, found};
use crate::kind::{Kind, Session, Stale};
use crate::model::names::RoleArn;
use crate::model::tags::{Keys, Tags};
use crate::model::{Absence, Cluster};

pub async fn describe(
    client: &EksClient,
    cluster: &str,
    name: &str,
    session: &Session,
) -> Result<Option<Live>, ApiError> {
    let reply = client
        .call(Repeat::Read, "DescribeAddon", |sdk| sdk.describe_addon().cluster_name(cluster).addon_name(name).send())
        .await;
    let Some(reply) = found(reply)? else { return Ok(None) };
    reply.addon.and_then(|addon| live_of(addon, name, session)).map(Some).ok_or_else(|| incomplete("DescribeAddon"))
}

/// `None` when the reply lacks what every add-on has.
fn live_of(addon: sdk::Addon, name: &str, session: &Session) -> Option<Live> {
    let tags: Tags = addon.tags.into_iter().flatten().collect();
    let mut claims = Keys::Exact.claims(&tags, &session.stack);
    let hidden = Hidden::of(&claims, session.environment.entries_for(EksAddons::KEY, name));
    for marker in claims.ours.iter_mut().chain(claims.others.values_mut()).flatten() {
        marker.record.forget_hidden(|field, value| hidden.hides(field, value));
    }
    let configuration = addon.configuration_values.unwrap_or_default();
    let status = AddonStatus::from_word(addon.status?.as_str());
    let issues = addon.health.and_then(|health| health.issues).unwrap_or_default();
    Some(Live {
        arn: addon.addon_arn?,
        version: addon.addon_version?,
        lacks_subscription: issues
            .iter()
            .any(|issue| issue.code() == Some(&sdk::AddonIssueCode::AddonSubscriptionNeeded)),
        has_conflict: issues.iter().any(|issue| issue.code() == Some(&sdk::AddonIssueCode::ConfigurationConflict)),
        issues: issues.iter().map(|issue| shown_issue(issue, &status, &hidden, &configuration)).collect(),
        status,
        hidden,
        role: addon.service_account_role_arn.filter(|role| !role.is_empty()).map(RoleArn),
        association_arns: addon.pod_identity_associations.unwrap_or_default(),
        namespace: addon.namespace_config.and_then(|config| config.namespace),
        claims,
        tags,
        configuration,
    })
}

/// EKS takes a failed update back, so its issue may echo a secret that nothing here knows: the live configuration
/// no longer has it, and the variable may be unset or rotated. The update's own record, which `describe` reads, does.
fn shown_issue(issue: &sdk::AddonIssue, status: &AddonStatus, hidden: &Hidden, configuration: &str) -> String {
    let code = issue.code().map_or("Issue", |code| code.as_str());
    let may_be_of_an_update = match status {
        AddonStatus::Updating | AddonStatus::UpdateFailed => true,
        AddonStatus::Creating | AddonStatus::CreateFailed => false,
        _ => issue.code() == Some(&sdk::AddonIssueCode::AdmissionRequestDenied),
    };
    if may_be_of_an_update && !hidden.is_empty() {
        return format!("{code}: its text may hold a secret, so see the updates in `trueup describe`");
    }
    let document = configuration::parse_live(configuration, None).unwrap_or_default();
    hidden.scrub(&format!("{code}: {}", issue.message().unwrap_or_default()), &document)
}

pub async fn survey(session: &Session, cluster: &Cluster) -> Result<BTreeMap<String, Live>> {
    let eks = eks_of(cluster)?;
    let client = session.api.aws.client(&eks.access, &eks.region).await?;
    let list = client.pages(
        "ListAddons",
        |sdk, token| sdk.list_addons().cluster_name(&eks.name).max_results(100).set_next_token(token).send(),
        |page| (page.addons, page.next_token),
    );
    // A missing cluster and a missing add-on share one error, so the cluster's own answer counts first.
    let (usable, names) = tokio::join!(session.api.aws.usable_cluster(eks, cluster.discovered), list);
    if usable?.is_local && names.as_ref().is_err_and(|error| error.is(400)) {
        bail!(Absence::Stopped("EKS has no add-ons for this local cluster on an Outpost".to_owned()));
    }
    let described = try_join_all(names?.into_iter().map(|name| async {
        match describe(&client, &eks.name, &name, session).await? {
            Some(live) => Ok(Some((name, live))),
            None => confirm_absent(&client, &eks.name, &name).await.map(|()| None),
        }
    }));
    Ok(described.await?.into_iter().flatten().collect())
}

/// An add-on that was listed and then not found was either deleted just now, or is unreadable.
async fn confirm_absent(client: &EksClient, cluster: &str, name: &str) -> Result<(), ApiError> {
    let names = client
        .pages(
            "ListAddons",
            |sdk, token| sdk.list_addons().cluster_name(cluster).set_next_token(token).send(),
            |page| (page.addons, page.next_token),
        )
        .await?;
    if names.iter().any(|listed| listed == name) {
        return Err(ApiError::fatal(format!("EKS lists the add-on {name} but cannot describe it; try again")));
    }
    Ok(())
}

/// The add-on's own. An update replaces them, so one that is not found counts as absent only if the add-on
/// still lists it afterwards.
pub async fn associations(
    client: &EksClient,
    cluster: &str,
    name: &str,
    live: &Live,
    session: &Session,
) -> Result<BTreeSet<Association>> {
    const MOST_TRIES: usize = 3;
    let mut arns = live.association_arns.clone();
    for _ in 0..MOST_TRIES {
        let ids = arns.iter().map(|arn| arn.rsplit('/').next().unwrap_or_default());
        let described = try_join_all(ids.map(|id| association(client, cluster, id))).await?;
        if described.contains(&None) {
            let now =
                describe(client, cluster, name, session).await?.map(|live| live.association_arns).unwrap_or_default();
            if now != arns {
                arns = now;
                continue;
            }
        }
        return Ok(described.into_iter().flatten().collect());
    }
    bail!(Stale::Moved("its pod identity associations keep changing".to_owned()))
}

pub async fn association(client: &EksClient, cluster: &str, id: &str) -> Result<Option<Association>, ApiError> {
    const ACTION: &str = "DescribePodIdentityAssociation";
    let send = |sdk: &aws_sdk_eks::Client| {
        sdk.describe_pod_identity_association().cluster_name(cluster).association_id(id).send()
    };
    let Some(reply) = found(client.call(Repeat::Read, ACTION, send).await)? else { return Ok(None) };
    let association = reply.association.and_then(|found| {
        Some(Association { service_account: found.service_account?, role_arn: RoleArn(found.role_arn?) })
    });
    association.map(Some).ok_or_else(|| incomplete(ACTION))
}

/// What a list tells of a pod identity association.
pub struct ListedAssociation {
    pub id: String,
    pub namespace: String,
    pub service_account: String,
    /// The name of the add-on that it belongs to.
    pub addon: Option<String>,
}

pub async fn all_associations(client: &EksClient, cluster: &str) -> Result<Vec<ListedAssociation>, ApiError> {
    const ACTION: &str = "ListPodIdentityAssociations";
    let summaries = client.pages(
        ACTION,
        |sdk, token| {
            sdk.list_pod_identity_associations().cluster_name(cluster).max_results(100).set_next_token(token).send()
        },
        |page| (page.associations, page.next_token),
    );
    let listed = |summary: &sdk::PodIdentityAssociationSummary| {
        // An add-on's ARN ends in `addon/CLUSTER/NAME/ID`.
        let owner = summary.owner_arn().and_then(|arn| arn.split_once(":addon/")?.1.split('/').nth(1));
        Some(ListedAssociation {
            id: summary.association_id()?.to_owned(),
            namespace: summary.namespace()?.to_owned(),
            service_account: summary.service_account()?.to_owned(),
            addon: owner.map(str::to_owned),
        })
    };
    summaries.await?.iter().map(listed).collect::<Option<_>>().ok_or_else(|| incomplete(ACTION))
}

pub async fn update(client: &EksClient, cluster: &str, name: &str, id: &str) -> Result<Option<sdk::Update>, ApiError> {
    let send = |sdk: &aws_sdk_eks::Client| sdk.describe_update().name(cluster).addon_name(name).update_id(id).send();
    Ok(found(client.call(Repeat::Read, "DescribeUpdate", send).await)?.and_then(|reply| reply.update))
}

/// They may echo the configuration, so they are scrubbed before they are shown.
pub fn errors_of(update: &sdk::Update) -> Vec<String> {
    let describe = |error: &sdk::ErrorDetail| {
        let code = error.error_code().map_or("Error", |code| code.as_str());
        format!("{code}: {}", error.error_message().unwrap_or_default())
    };
    update.errors().iter().map(describe).collect()
}

pub fn error_codes_of(update: &sdk::Update) -> Vec<String> {
    update.errors().iter().filter_map(sdk::ErrorDetail::error_code).map(|code| code.as_str().to_owned()).collect()
}
