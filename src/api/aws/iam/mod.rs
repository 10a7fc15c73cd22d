//! IAM roles of one account, below one path.

mod bulk;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use aws_config::identity::IdentityCache;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_iam::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_iam::operation::RequestId;
use aws_sdk_iam::types::Tag;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::client::{Channel, ClockWatch, MOST_PAGES, incomplete};
use super::identity::Identity;
use crate::api::limiter::Limiter;
use crate::api::retry::Repeat;
use crate::api::{ApiError, Memo, found};
use crate::model::tags::Tags;

/// IAM publishes no rate, and throttling it also fails the work of AWS's own services in the account.
/// So few requests are in flight, and each keeps its place for a while: eight a second at most.
pub(super) const MOST_IN_FLIGHT: usize = 2;
const SHORTEST_TURN: Duration = Duration::from_millis(250);
/// IAM's quota is a token bucket, so a run's first few requests need no pause.
const UNPACED_REQUESTS: usize = 16;

pub struct IamClient {
    sdk: aws_sdk_iam::Client,
    channel: Channel,
    path: String,
    known: Memo<(), Arc<Mutex<Names>>>,
    /// The roles that this run has asked IAM to delete.
    deleted: Mutex<BTreeSet<String>>,
    /// Whether an OIDC provider or a managed policy exists, by its ARN.
    existing: Memo<String, bool>,
    bulk: bulk::Bulk,
    requests: AtomicUsize,
}

/// What GetRole tells.
#[derive(Clone)]
pub struct Role {
    pub path: String,
    pub tags: Tags,
    pub trust: Value,
    pub boundary: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policies {
    /// ARNs.
    pub attached: BTreeSet<String>,
    /// Documents by name.
    pub inline: BTreeMap<String, Value>,
}

/// One write to a role.
#[derive(Clone, Debug, PartialEq)]
pub enum RoleEdit {
    Create { trust: Value, boundary: Option<String>, description: String, tags: Tags },
    Tag(Tags),
    SetTrust(Value),
    SetBoundary(String),
    RemoveBoundary,
    Attach(String),
    Detach(String),
    PutInline { name: String, document: Value },
    DeleteInline(String),
    Delete,
}

impl RoleEdit {
    /// The operation's name, which is also that of the IAM action it needs.
    pub fn action(&self) -> &'static str {
        match self {
            Self::Create { .. } => "CreateRole",
            Self::Tag(_) => "TagRole",
            Self::SetTrust(_) => "UpdateAssumeRolePolicy",
            Self::SetBoundary(_) => "PutRolePermissionsBoundary",
            Self::RemoveBoundary => "DeleteRolePermissionsBoundary",
            Self::Attach(_) => "AttachRolePolicy",
            Self::Detach(_) => "DetachRolePolicy",
            Self::PutInline { .. } => "PutRolePolicy",
            Self::DeleteInline(_) => "DeleteRolePolicy",
            Self::Delete => "DeleteRole",
        }
    }
}

type Names = Arc<BTreeSet<String>>;

/// What ListRoles gave.
struct Listing {
    names: BTreeSet<String>,
    has_pages: bool,
}

/// One page of a list.
struct Page {
    items: Vec<String>,
    is_truncated: bool,
    marker: Option<String>,
}

impl IamClient {
    pub(super) fn new(identity: Identity, account: &str, path: &str, limiter: Arc<Limiter>) -> Self {
        let config = aws_sdk_iam::config::Builder::from(identity.config())
            .credentials_provider(identity.clone())
            .identity_cache(IdentityCache::no_cache())
            .interceptor(ClockWatch(identity.clock().clone()))
            .retry_config(RetryConfig::disabled())
            .timeout_config(TimeoutConfig::disabled());
        Self {
            sdk: aws_sdk_iam::Client::from_conf(config.build()),
            channel: Channel { identity, service: "iam", place: format!("account {account}"), limiter },
            path: path.to_owned(),
            known: Memo::default(),
            deleted: Mutex::default(),
            existing: Memo::default(),
            bulk: bulk::Bulk::default(),
            requests: AtomicUsize::new(0),
        }
    }

    async fn call<T, E, F>(&self, repeat: Repeat, action: &str, send: impl Fn() -> F) -> Result<T, ApiError>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
        E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
    {
        let paced = || async {
            if self.requests.fetch_add(1, Ordering::Relaxed) < UNPACED_REQUESTS {
                return send().await;
            }
            tokio::join!(send(), tokio::time::sleep(self.channel.identity.clock().scaled(SHORTEST_TURN))).0
        };
        self.channel.call(repeat, action, paced).await
    }

    /// A short page need not be the last: only `IsTruncated` tells.
    async fn pages<T, E, F>(
        &self,
        action: &str,
        send: impl Fn(Option<String>) -> F,
        open: impl Fn(T) -> Page,
    ) -> Result<Vec<String>, ApiError>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
        E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
    {
        let mut items = Vec::new();
        let mut marker = None;
        for _ in 0..MOST_PAGES {
            let page = open(self.call(Repeat::Read, action, || send(marker.clone())).await?);
            items.extend(page.items);
            if !page.is_truncated {
                return Ok(items);
            }
            if page.marker.is_none() || page.marker == marker {
                break;
            }
            marker = page.marker;
        }
        Err(ApiError::fatal(format!("the pages of {action} do not end")))
    }

    async fn list(&self) -> Result<Listing, ApiError> {
        let has_pages = AtomicBool::new(false);
        let names = self.pages(
            "ListRoles",
            |marker| {
                has_pages.fetch_or(marker.is_some(), Ordering::Relaxed);
                self.sdk.list_roles().path_prefix(&self.path).max_items(1000).set_marker(marker).send()
            },
            |page| Page {
                items: page.roles.into_iter().map(|role| role.role_name).collect(),
                is_truncated: page.is_truncated,
                marker: page.marker,
            },
        );
        let names = names.await?.into_iter().collect();
        Ok(Listing { names, has_pages: has_pages.into_inner() })
    }

    async fn known(&self) -> Result<Arc<Mutex<Names>>, ApiError> {
        self.known.get((), || async { Ok(Arc::new(Mutex::new(Arc::new(self.list().await?.names)))) }).await
    }

    /// The names of the roles below the path, as they were last listed.
    pub async fn names(&self) -> Result<Names, ApiError> {
        let known = self.known().await?;
        let names = known.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Ok(names)
    }

    /// A list of several pages is no snapshot: a role that is deleted between two of them can hide another.
    /// So such a list takes away only the names that this run has deleted, and GetRole tells about the rest.
    pub async fn list_again(&self) -> Result<(), ApiError> {
        let known = self.known().await?;
        let Listing { mut names, has_pages } = self.list().await?;
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        if has_pages {
            let deleted = self.deleted.lock().unwrap_or_else(PoisonError::into_inner);
            names.extend(known.difference(&deleted).cloned());
        }
        *known = Arc::new(names);
        Ok(())
    }

    pub async fn role(&self, name: &str) -> Result<Option<Role>, ApiError> {
        if let Some(found) = self.in_bulk(name).await {
            return Ok(Some(found.role.clone()));
        }
        let reply = self.call(Repeat::Read, "GetRole", || self.sdk.get_role().role_name(name).send()).await;
        let Some(reply) = found(reply)? else { return Ok(None) };
        let role = reply.role.and_then(|role| {
            Some(Role {
                trust: decode(role.assume_role_policy_document.as_deref()?)?,
                path: role.path,
                tags: role.tags.into_iter().flatten().map(|tag| (tag.key, tag.value)).collect(),
                boundary: role.permissions_boundary.and_then(|boundary| boundary.permissions_boundary_arn),
            })
        });
        role.map(Some).ok_or_else(|| incomplete("GetRole"))
    }

    /// `None` when the role has gone.
    pub async fn policies(&self, role: &str) -> Result<Option<Policies>, ApiError> {
        if let Some(found) = self.in_bulk(role).await {
            return Ok(Some(found.policies.clone()));
        }
        let attached = self.pages(
            "ListAttachedRolePolicies",
            |marker| self.sdk.list_attached_role_policies().role_name(role).set_marker(marker).send(),
            |page| Page {
                items: page.attached_policies.into_iter().flatten().filter_map(|policy| policy.policy_arn).collect(),
                is_truncated: page.is_truncated,
                marker: page.marker,
            },
        );
        let Some(attached) = found(attached.await)? else { return Ok(None) };
        let names = self.pages(
            "ListRolePolicies",
            |marker| self.sdk.list_role_policies().role_name(role).set_marker(marker).send(),
            |page| Page { items: page.policy_names, is_truncated: page.is_truncated, marker: page.marker },
        );
        let Some(names) = found(names.await)? else { return Ok(None) };
        let mut inline = BTreeMap::new();
        for name in names {
            let send = || self.sdk.get_role_policy().role_name(role).policy_name(&name).send();
            if let Some(reply) = found(self.call(Repeat::Read, "GetRolePolicy", send).await)? {
                inline.insert(name, decode(&reply.policy_document).ok_or_else(|| incomplete("GetRolePolicy"))?);
            }
        }
        Ok(Some(Policies { attached: attached.into_iter().collect(), inline }))
    }

    pub async fn has_oidc_provider(&self, arn: &str) -> Result<bool, ApiError> {
        let read = || async {
            let send = || self.sdk.get_open_id_connect_provider().open_id_connect_provider_arn(arn).send();
            Ok(found(self.call(Repeat::Read, "GetOpenIDConnectProvider", send).await)?.is_some())
        };
        self.existing.get(arn.to_owned(), read).await
    }

    /// Whether IAM says that there is no such managed policy. Without the right to ask, the write will tell.
    pub async fn lacks_policy(&self, arn: &str) -> Result<bool, ApiError> {
        let read = || async {
            match found(self.call(Repeat::Read, "GetPolicy", || self.sdk.get_policy().policy_arn(arn).send()).await) {
                Err(error) if error.is(403) => Ok(true),
                reply => Ok(reply?.is_some()),
            }
        };
        Ok(!self.existing.get(arn.to_owned(), read).await?)
    }

    /// Gives the request's id, under which CloudTrail has it.
    pub async fn edit(&self, role: &str, edit: &RoleEdit) -> Result<Option<String>, ApiError> {
        let sdk = &self.sdk;
        match edit {
            RoleEdit::Create { trust, boundary, description, tags } => {
                let request = (sdk.create_role().role_name(role).path(&self.path).description(description))
                    .assume_role_policy_document(trust.to_string())
                    .set_permissions_boundary(boundary.clone())
                    .set_tags(Some(sdk_tags(tags)));
                self.write(edit, || request.clone().send()).await
            }
            RoleEdit::Tag(tags) => {
                self.write(edit, || sdk.tag_role().role_name(role).set_tags(Some(sdk_tags(tags))).send()).await
            }
            RoleEdit::SetTrust(trust) => {
                let request = sdk.update_assume_role_policy().role_name(role).policy_document(trust.to_string());
                self.write(edit, || request.clone().send()).await
            }
            RoleEdit::SetBoundary(arn) => {
                self.write(edit, || {
                    sdk.put_role_permissions_boundary().role_name(role).permissions_boundary(arn).send()
                })
                .await
            }
            RoleEdit::RemoveBoundary => {
                self.write(edit, || sdk.delete_role_permissions_boundary().role_name(role).send()).await
            }
            RoleEdit::Attach(arn) => {
                self.write(edit, || sdk.attach_role_policy().role_name(role).policy_arn(arn).send()).await
            }
            RoleEdit::Detach(arn) => {
                self.write(edit, || sdk.detach_role_policy().role_name(role).policy_arn(arn).send()).await
            }
            RoleEdit::PutInline { name, document } => {
                let request =
                    sdk.put_role_policy().role_name(role).policy_name(name).policy_document(document.to_string());
                self.write(edit, || request.clone().send()).await
            }
            RoleEdit::DeleteInline(name) => {
                self.write(edit, || sdk.delete_role_policy().role_name(role).policy_name(name).send()).await
            }
            RoleEdit::Delete => {
                self.deleted.lock().unwrap_or_else(PoisonError::into_inner).insert(role.to_owned());
                self.write(edit, || sdk.delete_role().role_name(role).send()).await
            }
        }
    }

    async fn write<T: RequestId, E, F>(&self, edit: &RoleEdit, send: impl Fn() -> F) -> Result<Option<String>, ApiError>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
        E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
    {
        Ok(self.call(Repeat::Never, edit.action(), send).await?.request_id().map(str::to_owned))
    }
}

fn sdk_tags(tags: &Tags) -> Vec<Tag> {
    tags.iter().flat_map(|(key, value)| Tag::builder().key(key).value(value).build()).collect()
}

/// IAM returns documents percent-encoded.
fn decode(document: &str) -> Option<Value> {
    serde_json::from_str(&percent_decode_str(document).decode_utf8().ok()?).ok()
}
