//! Finds a cluster's sets, and the anchors that outlive them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::objects::{COMPONENT_LABEL, RUNNER_SET};
use super::parts::Part;
use crate::api::ApiError;
use crate::api::kube::object::ROLE;
use crate::api::kube::{KubeClient, Object, Which};
use crate::kinds::kubernetes;
use crate::model::Claims;

/// A set of one name in one namespace, or only its anchor.
#[derive(Clone, Default)]
pub struct Installed {
    pub namespace: String,
    pub claims: Claims,
    pub set: Option<Object>,
}

/// An address has no namespace, so it stands for all sets of a name. Never empty.
pub struct SameName(Vec<Installed>);

impl SameName {
    /// Ours, or else one that is owned, or else the first.
    pub fn main(&self) -> &Installed {
        &self.0[0]
    }

    pub fn all(&self) -> &[Installed] {
        &self.0
    }
}

pub async fn all(kube: KubeClient<'_>, stack: &str) -> Result<BTreeMap<String, SameName>> {
    let selector = format!("{COMPONENT_LABEL}={}", Part::ManagerRole.component().unwrap_or_default());
    let (sets, mut roles) = tokio::try_join!(
        if_served(kube, kube.list_everywhere(RUNNER_SET, Which::All)),
        kube.list_everywhere(ROLE, Which::Labelled(&selector))
    )?;
    // An anchor may have lost its label.
    let listed: BTreeSet<_> = roles.iter().map(|role| &role.id).collect();
    let anchors = sets.iter().map(|set| Part::ManagerRole.id(&set.id.namespace, &set.id.name));
    let unlisted: Vec<_> = anchors.filter(|id| !listed.contains(id)).collect();
    roles.extend(kube.get_all(unlisted).await?.into_values());
    Ok(by_name(stack, sets, &roles))
}

pub async fn named(kube: KubeClient<'_>, stack: &str, name: &str) -> Result<Option<SameName>> {
    let anchor = Part::ManagerRole.name(name);
    let (sets, roles) =
        tokio::try_join!(if_served(kube, kube.all_named(RUNNER_SET, name)), kube.all_named(ROLE, &anchor))?;
    Ok(by_name(stack, sets, &roles).remove(name))
}

async fn if_served(
    kube: KubeClient<'_>,
    sets: impl Future<Output = Result<Vec<Object>, ApiError>>,
) -> Result<Vec<Object>, ApiError> {
    if kube.serves(RUNNER_SET).await? { sets.await } else { Ok(Vec::new()) }
}

fn by_name(stack: &str, sets: Vec<Object>, roles: &[Object]) -> BTreeMap<String, SameName> {
    let mut found: BTreeMap<(String, String), Installed> = BTreeMap::new();
    for role in roles.iter().filter(|role| role.annotation(kubernetes::OWNER_ANNOTATION).is_some()) {
        if let Some(name) = role.id.name.strip_suffix(Part::ManagerRole.suffix()) {
            found.entry((name.to_owned(), role.id.namespace.clone())).or_default().claims =
                kubernetes::claims(stack, role);
        }
    }
    for set in sets {
        let place = (set.id.name.clone(), set.id.namespace.clone());
        found.entry(place).or_default().set = Some(set);
    }
    let mut named: BTreeMap<String, Vec<Installed>> = BTreeMap::new();
    for ((name, namespace), installed) in found {
        named.entry(name).or_default().push(Installed { namespace, ..installed });
    }
    let ranked = |(name, mut all): (String, Vec<Installed>)| {
        all.sort_by_key(|installed| (installed.claims.ours.is_none(), installed.claims.others.is_empty()));
        (name, SameName(all))
    };
    named.into_iter().map(ranked).collect()
}
