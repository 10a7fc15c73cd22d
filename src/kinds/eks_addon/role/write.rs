//! Sends the steps of a plan for roles.

use anyhow::{Result, anyhow};
use aws_sdk_eks::operation::RequestId;

use super::super::{EksAddons, eks_of};
use super::naming;
use crate::api::aws::{IamClient, RoleEdit};
use crate::api::retry::Repeat;
use crate::api::{ApiError, Class};
use crate::kind::{Stale, Subject, Task};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Edit {
        role: String,
        edit: RoleEdit,
    },
    /// Sets the cluster's tag with this key.
    LeaveTrace(String),
    RemoveTrace(String),
}

pub async fn write(task: &Task, subject: &Subject<EksAddons>, steps: Vec<Step>) -> Result<()> {
    let aws = &task.session.api.aws;
    let eks = eks_of(&subject.cluster)?;
    let client = aws.client(&eks.access, &eks.region).await?;
    let cluster = aws.usable_cluster(eks, subject.cluster.discovered).await?;
    let iam = aws.iam(eks, &cluster.arn, &naming::path(&subject.stack)).await?;
    for step in &steps {
        let id = match step {
            Step::Edit { role, edit } => {
                task.proceed(&format!("{} on the IAM role {role}", edit.action()))?;
                edit_role(&iam, subject, &cluster.arn, role, edit).await?
            }
            Step::LeaveTrace(key) => {
                task.proceed("tagging the cluster")?;
                let send = |sdk: &aws_sdk_eks::Client| {
                    sdk.tag_resource().resource_arn(&cluster.arn).tags(key, "has IAM roles").send()
                };
                client.call(Repeat::Never, "TagResource", send).await?.request_id().map(str::to_owned)
            }
            Step::RemoveTrace(key) => {
                task.proceed("removing the cluster's tag")?;
                let send =
                    |sdk: &aws_sdk_eks::Client| sdk.untag_resource().resource_arn(&cluster.arn).tag_keys(key).send();
                client.call(Repeat::Never, "UntagResource", send).await?.request_id().map(str::to_owned)
            }
        };
        if let Some(id) = id {
            task.record_operation(id);
        }
    }
    Ok(())
}

async fn edit_role(
    iam: &IamClient,
    subject: &Subject<EksAddons>,
    cluster_arn: &str,
    role: &str,
    edit: &RoleEdit,
) -> Result<Option<String>> {
    let error = match iam.edit(role, edit).await {
        Ok(id) => return Ok(id),
        Err(error) => error,
    };
    // Names are unique across paths, so the list may never show the role that is in the way.
    if error.code == "EntityAlreadyExists"
        && let Some(found) = iam.role(role).await?
        && naming::label(role, &found, &subject.stack, cluster_arn).is_none()
    {
        return Err(in_the_way(role));
    }
    let is_removal =
        matches!(edit, RoleEdit::Detach(_) | RoleEdit::DeleteInline(_) | RoleEdit::RemoveBoundary | RoleEdit::Delete);
    if is_removal && error.is(404) { Ok(None) } else { Err(refusal(error, role, edit)) }
}

pub(super) fn in_the_way(role: &str) -> anyhow::Error {
    anyhow!(
        "the IAM role {role} exists without this stack's marker and tags, and trueup changes no role that it did not make; delete it, or name it in `podIdentityAssociations` in place of `role`"
    )
}

/// IAM takes some seconds to agree with itself, so some refusals only call for another read.
fn refusal(mut error: ApiError, role: &str, edit: &RoleEdit) -> anyhow::Error {
    let may_lag = match error.code.as_str() {
        "EntityAlreadyExists" | "ConcurrentModification" => true,
        // The same code tells of a policy that does not exist.
        "NoSuchEntity" => error.says("role with name"),
        "DeleteConflict" => !error.says("instance profile"),
        "MalformedPolicyDocument" => error.says("invalid principal"),
        _ => false,
    };
    if may_lag {
        return Stale::Refused(error).into();
    }
    if error.class == Class::Final {
        error.message = format!("the IAM role {role}: {}", error.message);
    }
    if error.is(403) && matches!(edit, RoleEdit::Create { boundary: None, .. }) {
        error.message += ", or set `role.permissionsBoundary` if those rights demand one";
    }
    error.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_code_and_words_of_iam_make_a_refusal_worth_another_try() {
        for (code, said, is_stale) in [
            ("ConcurrentModification", "Try again", true),
            ("NoSuchEntity", "The role with name a cannot be found", true),
            ("NoSuchEntity", "Policy b does not exist", false),
            ("DeleteConflict", "Must detach all policies first", true),
            ("DeleteConflict", "Must remove roles from instance profile first", false),
            ("MalformedPolicyDocument", "Invalid principal in policy", true),
            ("MalformedPolicyDocument", "Syntax errors in policy", false),
            ("LimitExceeded", "Cannot exceed quota", false),
        ] {
            let mut error = ApiError::from_reply(400, code, "our words", None);
            error.said = Some(said.into());
            assert_eq!(refusal(error, "a", &RoleEdit::Delete).is::<Stale>(), is_stale, "{code}: {said}");
        }
    }
}
