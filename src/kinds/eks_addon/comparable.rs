//! A cluster's add-ons in the form in which `diff` compares them with another's.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::json;

use super::configuration;
use super::live::Live;
use super::{EksAddons, eks_of, read, role};
use crate::kind::{Kind, Session};
use crate::model::Cluster;
use crate::model::comparison::{Setting, Settings, add_leaves};

/// By the resource's address without its cluster.
pub async fn read(session: &Session, cluster: &Cluster) -> Result<BTreeMap<String, Settings>> {
    let addons = read::survey(session, cluster).await?;
    let all = addons.iter().map(async |(name, live)| {
        anyhow::Ok((format!("{}/{name}", EksAddons::NOUN), settings(session, cluster, name, live).await?))
    });
    Ok(try_join_all(all).await?.into_iter().collect())
}

async fn settings(session: &Session, cluster: &Cluster, name: &str, live: &Live) -> Result<Settings> {
    let mut settings = Settings::new();
    settings.insert("version".to_owned(), Setting::plain(json!(live.version)));
    settings.insert("namespace".to_owned(), Setting::plain(json!(live.namespace)));
    match configuration::parse_live(&live.configuration, None) {
        Ok(document) => {
            let shown = live.hidden.show_document(&document);
            add_leaves(&mut settings, configuration::KEY, &document, &shown);
        }
        Err(_) => drop(settings.insert(configuration::KEY.to_owned(), Setting::hidden(json!(live.configuration)))),
    }

    let eks = eks_of(cluster)?;
    let client = session.api.aws.client(&eks.access, &eks.region).await?;
    let associations = read::associations(&client, &eks.name, name, live, session).await?;
    let by_agent = associations.iter().map(|one| (format!("podIdentity.{}", one.service_account), &one.role_arn));
    for (path, arn) in live.role.iter().map(|arn| ("irsa".to_owned(), arn)).chain(by_agent) {
        let role = role::comparable(session, cluster, arn).await?;
        add_leaves(&mut settings, &path, &role, &role);
    }
    Ok(settings)
}
