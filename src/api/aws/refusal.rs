//! A reply in which AWS refuses a request: whether to try again, and what to tell a person.

use crate::api::{ApiError, Class};

pub struct Refusal<'a> {
    pub status: u16,
    /// Empty when the reply has none, as a proxy's does not.
    pub code: &'a str,
    pub said: &'a str,
    pub retry_after: Option<&'a str>,
}

impl Refusal<'_> {
    /// `service` and `action` make up the IAM action that the request needs, and `who` names its identity.
    pub fn explain(&self, service: &str, action: &str, who: &str) -> ApiError {
        let name = if self.code.is_empty() { format!("HTTP {}", self.status) } else { self.code.to_owned() };
        let mut message = format!("{action}: {name}: {}", self.said.trim_end_matches('.'));
        if let Some(advice) = self.advice(service, action, who) {
            message = format!("{message}; {advice}");
        }
        let mut error = ApiError::from_reply(self.status, self.code, message, self.retry_after);
        error.said = Some(self.said.into());
        if self.is_throttled() {
            error.class = Class::Throttled;
        } else if self.is_expired() {
            error.class = Class::Expired;
        }
        // A proxy's or a wrong endpoint's 404 says nothing about the resource.
        if self.status == 404 && !self.code.ends_with("NotFoundException") && self.code != "NoSuchEntity" {
            error.status = None;
        }
        error
    }

    fn is_throttled(&self) -> bool {
        self.status == 429 || matches!(self.code, "ThrottlingException" | "Throttling" | "TooManyRequestsException")
    }

    fn is_expired(&self) -> bool {
        matches!(self.code, "ExpiredToken" | "ExpiredTokenException")
    }

    /// One operation may take several actions, as CreateAddon takes `iam:GetRole`.
    fn denied_action(&self) -> Option<&str> {
        let (_, rest) = self.said.split_once("not authorized to perform")?;
        let action = rest.trim_start_matches(':').split_whitespace().next()?.trim_end_matches(['.', ',']);
        action.contains(':').then_some(action)
    }

    fn advice(&self, service: &str, action: &str, who: &str) -> Option<String> {
        if self.is_throttled() {
            return Some("try again later, or lower --parallelism".to_owned());
        }
        if self.is_expired() {
            return Some(format!("renew {who}"));
        }
        match (self.status, self.code) {
            (_, "UnrecognizedClientException" | "InvalidSignatureException" | "InvalidClientTokenId") | (401, _) => {
                Some(format!("AWS does not accept {who}, so renew or replace them"))
            }
            (403, _) if self.said.contains("PassRole") || self.said.contains("pass role") => {
                Some(format!("name a role in the cluster's own account, and allow iam:PassRole on it for {who}"))
            }
            (403, _) | (_, "AccessDeniedException") => {
                let denied = self.denied_action().map_or_else(|| format!("{service}:{action}"), str::to_owned);
                Some(format!("allow {denied} for {who}"))
            }
            (500.., _) => Some("try again later".to_owned()),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explain(status: u16, code: &str) -> ApiError {
        Refusal { status, code, said: "Not so.", retry_after: None }.explain("eks", "Get", "them")
    }

    #[test]
    fn the_status_and_the_code_decide_the_class_and_the_advice() {
        for (status, code, class, message) in [
            (429, "", Class::Throttled, "Get: HTTP 429: Not so; try again later, or lower --parallelism"),
            (400, "Throttling", Class::Throttled, "Get: Throttling: Not so; try again later, or lower --parallelism"),
            (403, "ExpiredToken", Class::Expired, "Get: ExpiredToken: Not so; renew them"),
            (403, "AccessDenied", Class::Final, "Get: AccessDenied: Not so; allow eks:Get for them"),
            (500, "ServerException", Class::Transient, "Get: ServerException: Not so; try again later"),
            (400, "ClientException", Class::Final, "Get: ClientException: Not so"),
        ] {
            let error = explain(status, code);
            assert_eq!((error.class, error.message.as_str()), (class, message));
            assert!(error.says("not so") && !error.says("Get"), "{message}");
        }
    }

    #[test]
    fn the_advice_names_the_action_that_was_denied() {
        for (said, advice) in [
            ("User: a is not authorized to perform: iam:GetRole on resource: b", "allow iam:GetRole for them"),
            ("Caller is not authorized to perform iam:GetRole.", "allow iam:GetRole for them"),
            ("User: a is not authorized to perform this operation", "allow eks:Get for them"),
        ] {
            let refusal = Refusal { status: 403, code: "AccessDeniedException", said, retry_after: None };
            assert!(refusal.explain("eks", "Get", "them").message.ends_with(advice), "{said}");
        }
    }

    #[test]
    fn only_the_services_own_404_means_absent() {
        for (code, is_absent) in [("ResourceNotFoundException", true), ("NoSuchEntity", true), ("", false)] {
            assert_eq!(explain(404, code).is(404), is_absent, "{code}");
        }
    }
}
