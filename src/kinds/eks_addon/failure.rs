//! What it means when EKS refuses a write, or accepts one that then fails.

use anyhow::anyhow;
use aws_sdk_eks::types as sdk;

use super::live::next_command;
use super::write::Settings;
use super::{read, role};
use crate::api::ApiError;
use crate::kind::Stale;
use crate::model::Address;

/// A create or an update that EKS accepted, and that then failed.
pub struct Failure {
    /// Without the configuration's secrets.
    pub message: String,
    /// EKS would not overwrite objects that were installed or edited inside the cluster.
    pub is_conflict: bool,
    pub lacks_subscription: bool,
}

impl Failure {
    pub fn of_update(update: &sdk::Update, status: &sdk::UpdateStatus, settings: &Settings) -> Self {
        let reasons = read::errors_of(update).join("; ");
        let mut codes = update.errors().iter().filter_map(sdk::ErrorDetail::error_code);
        Self {
            message: settings.scrub(&format!("the update ended as {}: {reasons}", status.as_str())),
            is_conflict: codes.any(|code| *code == sdk::ErrorCode::ConfigurationConflict),
            lacks_subscription: false,
        }
    }

    pub fn with_advice(self, address: &Address) -> anyhow::Error {
        let message = self.message;
        if self.is_conflict {
            anyhow!(
                "{message}; its objects were installed or edited inside the cluster: set `resolveConflicts: overwrite` to reset those fields, or `preserve` to keep them on an update"
            )
        } else if self.lacks_subscription {
            anyhow!(
                "{message}; subscribe to it in AWS Marketplace and install it again, since an update may not fix it: run `trueup destroy --target {address}`, then apply"
            )
        } else {
            anyhow!("{message}; {}, fix the cause, and apply again to retry", next_command(address))
        }
    }
}

/// The error for a create or an update that EKS refused. It is [`Stale`] where a later try may succeed.
pub fn refusal(settings: &Settings, mut error: ApiError) -> anyhow::Error {
    error.message = settings.scrub(&error.message);
    if is_association_in_the_way(&error) {
        error.message += "; an add-on cannot take over an existing pod identity association, so delete that one first";
        error.into()
    } else if may_lag_in_iam(settings, &error) {
        Stale::Refused(error).into()
    } else {
        stale_if_moved(error)
    }
}

/// 409 is an add-on that exists or is busy; 404 is one that has gone.
pub fn stale_if_moved(error: ApiError) -> anyhow::Error {
    if matches!(error.status, Some(404 | 409)) { Stale::Refused(error).into() } else { error.into() }
}

fn is_association_in_the_way(error: &ApiError) -> bool {
    let is_taken = error.is(409) || (error.is(400) && error.says("already"));
    is_taken && (error.says("association") || error.says("already associated"))
}

/// Whether EKS may refuse a role only because IAM has not shown it the role, or its new trust, yet.
fn may_lag_in_iam(settings: &Settings, error: &ApiError) -> bool {
    let associated = settings.associations.iter().flatten().map(|association| &association.role_arn);
    let mut roles = settings.role.iter().chain(associated);
    error.is(400)
        && roles.any(|arn| error.says("does not exist") || (error.says("trust policy") && role::is_in_own_path(arn)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::names::RoleArn;

    #[test]
    fn only_the_words_of_eks_make_a_refusal_worth_another_try() {
        let ours = Some("arn:aws:iam::111122223333:role/trueup/test/a");
        let theirs = Some("arn:aws:iam::111122223333:role/a");
        for (status, said, role, is_stale) in [
            (409, "Addon already exists", None, true),
            (409, "Association already exists", None, false),
            (409, "The service account is already associated with a different IAM role", None, false),
            (400, "Role provided in the request does not exist", theirs, true),
            (400, "Role provided in the request does not exist", None, false),
            (400, "Trust policy of the role provided is invalid", ours, true),
            (400, "Trust policy of the role provided is invalid", theirs, false),
            (400, "Something else", ours, false),
        ] {
            let settings = Settings { role: role.map(|arn| RoleArn(arn.to_owned())), ..Settings::default() };
            let mut error = ApiError::from_reply(status, "", "our words: the association does not exist", None);
            error.said = Some(said.into());
            assert_eq!(refusal(&settings, error).is::<Stale>(), is_stale, "{said} for {role:?}");
        }
    }

    #[test]
    fn the_code_tells_a_conflict() {
        for (code, is_conflict) in [("ConfigurationConflict", true), ("AdmissionRequestDenied", false)] {
            let error = sdk::ErrorDetail::builder().error_code(code.into()).error_message("ConfigurationConflict");
            let update = sdk::Update::builder().errors(error.build()).build();
            let failure = Failure::of_update(&update, &sdk::UpdateStatus::Failed, &Settings::default());
            assert_eq!(failure.is_conflict, is_conflict, "{code}");
            assert_eq!(failure.message, format!("the update ended as Failed: {code}: ConfigurationConflict"));
        }
    }
}
