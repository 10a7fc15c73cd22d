//! A role's path, name and tags. They are a stored format: later releases must find these roles.

use std::collections::BTreeSet;

use super::Hold;
use crate::api::aws::Role;
use crate::model::tags::{Keys, TagEdit, Tags};
use crate::model::{Marker, OnRemove};
use crate::text::digest;

const CLUSTER_TAG: &str = "trueup:cluster";
const ADDON_TAG: &str = "trueup:addon";
const ACCOUNT_TAG: &str = "trueup:service-account";
/// IAM allows 64, of which the hashes take 20 and their hyphen one.
const READABLE_LENGTH: usize = 43;

/// The add-on that roles are for.
#[derive(Clone, Debug)]
pub struct Owner {
    pub stack: String,
    pub cluster_arn: String,
    pub addon: String,
}

/// What a role's tags say of it.
pub struct Label {
    pub addon: String,
    pub service_account: String,
    pub hold: Hold,
}

pub fn path(stack: &str) -> String {
    format!("/trueup/{stack}/")
}

pub fn is_in_own_path(arn: &str) -> bool {
    arn.contains(":role/trueup/")
}

/// The start of the key of each of the stack's traces. The add-on's name follows.
pub fn trace_prefix(stack: &str) -> String {
    format!("trueup:{stack}:roles:")
}

/// A list of roles has no tags, so the name's hashes tell which are worth reading.
fn hashes_of(name: &str) -> &str {
    name.rsplit('-').next().unwrap_or_default()
}

fn cluster_hash(stack: &str, cluster_arn: &str) -> String {
    digest(&format!("{stack} {cluster_arn}"))[..8].to_owned()
}

pub fn may_be_of_cluster(names: &BTreeSet<String>, stack: &str, cluster_arn: &str) -> Vec<String> {
    let hash = cluster_hash(stack, cluster_arn);
    names.iter().filter(|name| hashes_of(name).starts_with(&hash)).cloned().collect()
}

/// `None` unless the stack made the role, for this cluster.
pub fn label(name: &str, role: &Role, stack: &str, cluster_arn: &str) -> Option<Label> {
    let tag = |key: &str| Keys::AnyCase.find(&role.tags, key).map(|(_, value)| value.clone());
    let marker = Keys::AnyCase.claims(&role.tags, stack).ours?.ok()?;
    let owner = Owner { stack: stack.to_owned(), cluster_arn: tag(CLUSTER_TAG)?, addon: tag(ADDON_TAG)? };
    let service_account = tag(ACCOUNT_TAG)?;
    let is_ours = role.path == path(stack) && owner.cluster_arn == cluster_arn && owner.name(&service_account) == name;
    let hold = if marker.on_remove == OnRemove::Delete { Hold::Held } else { Hold::Released };
    is_ours.then_some(Label { addon: owner.addon, service_account, hold })
}

impl Owner {
    pub fn partition(&self) -> &str {
        self.cluster_arn.split(':').nth(1).unwrap_or_default()
    }

    pub fn account(&self) -> &str {
        self.cluster_arn.split(':').nth(4).unwrap_or_default()
    }

    fn addon_hashes(&self) -> String {
        cluster_hash(&self.stack, &self.cluster_arn) + &digest(&self.addon)[..6]
    }

    pub fn may_have(&self, name: &str) -> bool {
        hashes_of(name).starts_with(&self.addon_hashes())
    }

    pub fn may_have_among<'a>(&self, names: &'a BTreeSet<String>) -> Vec<&'a String> {
        let hashes = self.addon_hashes();
        names.iter().filter(|name| hashes_of(name).starts_with(&hashes)).collect()
    }

    pub fn name(&self, service_account: &str) -> String {
        let cluster = self.cluster_arn.rsplit('/').next().unwrap_or_default();
        let words = format!("{}-{cluster}", self.addon);
        let allowed = words.chars().filter(|c| c.is_ascii_alphanumeric() || "_.-".contains(*c));
        let readable: String = allowed.take(READABLE_LENGTH).collect();
        format!("{readable}-{}{}", self.addon_hashes(), &digest(service_account)[..6])
    }

    pub fn arn(&self, service_account: &str) -> String {
        let (partition, account) = (self.partition(), self.account());
        format!("arn:{partition}:iam::{account}:role{}{}", path(&self.stack), self.name(service_account))
    }

    pub fn oidc_provider(&self, issuer: &str) -> String {
        format!("arn:{}:iam::{}:oidc-provider/{issuer}", self.partition(), self.account())
    }

    pub fn trace_key(&self) -> String {
        trace_prefix(&self.stack) + &self.addon
    }

    pub fn marker_tags(&self, hold: Hold) -> Tags {
        let on_remove = if hold == Hold::Held { OnRemove::Delete } else { OnRemove::Release };
        let marker = Marker { on_remove, ..Marker::default() };
        TagEdit::of_marker(&Tags::new(), &self.stack, Some(&marker), Keys::AnyCase).set
    }

    /// All the tags of a new role.
    pub fn tags(&self, service_account: &str) -> Tags {
        let mut tags = self.marker_tags(Hold::Held);
        tags.insert(CLUSTER_TAG.to_owned(), self.cluster_arn.clone());
        tags.insert(ADDON_TAG.to_owned(), self.addon.clone());
        tags.insert(ACCOUNT_TAG.to_owned(), service_account.to_owned());
        tags
    }
}
