//! Reads many roles in a few requests. By itself, a role takes three or more.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use aws_sdk_iam::types::{EntityType, RoleDetail};

use super::{IamClient, Policies, Role, decode};
use crate::api::Memo;
use crate::api::permit::Permit;
use crate::api::retry::Repeat;

/// A page can take IAM seconds to make, so a few roles are quicker one by one.
const FEWEST_ROLES: usize = 8;

pub(super) struct WholeRole {
    pub role: Role,
    pub policies: Policies,
}

type ByName = HashMap<String, Arc<WholeRole>>;

#[derive(Default)]
pub(super) struct Bulk {
    expected: AtomicUsize,
    roles: Memo<(), Arc<ByName>>,
}

impl IamClient {
    /// Says that this many more roles are going to be read.
    pub fn expect_reads(&self, roles: usize) {
        self.bulk.expected.fetch_add(roles, Ordering::Relaxed);
    }

    fn expected_reads(&self) -> usize {
        self.bulk.expected.load(Ordering::Relaxed)
    }

    pub(in crate::api::aws) fn forget_reads(&self) {
        self.bulk.expected.store(0, Ordering::Relaxed);
        self.bulk.roles.clear();
    }

    /// `None` never means that the role is absent, only that it must be read by itself.
    pub(super) async fn in_bulk(&self, name: &str) -> Option<Arc<WholeRole>> {
        // A write must rest on a fresh read.
        if Permit::is_in_force() || self.expected_reads() < FEWEST_ROLES {
            return None;
        }
        let roles = self.bulk.roles.get((), || async { Ok(Arc::new(self.read_pages().await)) }).await.ok()?;
        roles.get(name).cloned()
    }

    /// The operation has no filter for a path, and its right is a broad one that many lack. So this gives
    /// what it has at the first error, or once the roles of others have cost a page for each expected role.
    async fn read_pages(&self) -> ByName {
        let mut roles = ByName::new();
        let mut request = self.sdk.get_account_authorization_details().filter(EntityType::Role).max_items(1000);
        let mut pages = 0;
        while pages < self.expected_reads() {
            let reply = self.call(Repeat::Read, "GetAccountAuthorizationDetails", || request.clone().send()).await;
            let Ok(page) = reply else { break };
            pages += 1;
            let details = page.role_detail_list.into_iter().flatten();
            roles.extend(details.filter(|detail| detail.path() == Some(&self.path)).filter_map(whole_role));
            match page.marker {
                Some(marker) if page.is_truncated => request = request.marker(marker),
                _ => break,
            }
        }
        roles
    }
}

/// `None` when a part is missing.
fn whole_role(detail: RoleDetail) -> Option<(String, Arc<WholeRole>)> {
    let role = Role {
        path: detail.path?,
        tags: detail.tags?.into_iter().map(|tag| (tag.key, tag.value)).collect(),
        trust: decode(&detail.assume_role_policy_document?)?,
        boundary: detail.permissions_boundary.and_then(|boundary| boundary.permissions_boundary_arn),
    };
    let mut policies = Policies::default();
    for policy in detail.attached_managed_policies? {
        policies.attached.insert(policy.policy_arn?);
    }
    for policy in detail.role_policy_list? {
        policies.inline.insert(policy.policy_name?, decode(&policy.policy_document?)?);
    }
    Some((detail.role_name?, Arc::new(WholeRole { role, policies })))
}
