//! A failed request, in the terms that decide whether to try again.

use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// Refused for its rate, so not carried out.
    Throttled,
    /// Refused for a credential that has been dropped since, so not carried out.
    Expired,
    /// Never sent: a signal or the time-out came first, or the read behind a write had grown old.
    Withheld,
    /// A 5xx, a reset or a time-out: it may or may not have been carried out.
    Transient,
    Final,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub class: Class,
    /// `None` when no reply came.
    pub status: Option<u16>,
    /// The API's own name for the error, or empty.
    pub code: String,
    /// The API's own words, for a caller that must tell apart the refusals of one code. They may echo a
    /// secret, so they are never shown. Only the AWS clients keep them.
    pub said: Option<SecretString>,
    /// The cause and the next step, for a person.
    pub message: String,
    pub retry_after: Option<Duration>,
    /// The client library's own error, for `-vv`. It is no link of the error's chain, which is
    /// printed whole, since `message` already says what a person needs of it.
    pub(super) cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl ApiError {
    pub fn from_reply(
        status: u16,
        code: impl Into<String>,
        message: impl Into<String>,
        retry_after: Option<&str>,
    ) -> Self {
        let class = match status {
            429 => Class::Throttled,
            408 | 500 | 502..=599 => Class::Transient,
            _ => Class::Final,
        };
        let retry_after = retry_after
            .and_then(|seconds| seconds.trim().parse::<u32>().ok())
            .map(|seconds| Duration::from_secs(seconds.into()));
        Self {
            class,
            status: Some(status),
            code: code.into(),
            said: None,
            message: message.into(),
            retry_after,
            cause: None,
        }
    }

    pub fn unanswered(message: impl Into<String>) -> Self {
        Self {
            class: Class::Transient,
            status: None,
            code: String::new(),
            said: None,
            message: message.into(),
            retry_after: None,
            cause: None,
        }
    }

    /// Something that no retry fixes, such as missing credentials.
    pub fn fatal(message: impl Into<String>) -> Self {
        Self { class: Class::Final, ..Self::unanswered(message) }
    }

    pub fn withheld(message: impl Into<String>) -> Self {
        Self { class: Class::Withheld, ..Self::unanswered(message) }
    }

    pub fn caused_by(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { cause: Some(Arc::new(source)), ..self }
    }

    pub fn is(&self, status: u16) -> bool {
        self.status == Some(status)
    }

    /// Whether the API's own words include `phrase`, whatever the case.
    pub fn says(&self, phrase: &str) -> bool {
        self.said.as_ref().is_some_and(|said| said.expose_secret().to_lowercase().contains(&phrase.to_lowercase()))
    }

    /// Whether a write that failed this way may have taken effect all the same.
    pub fn is_inconclusive(&self) -> bool {
        self.class == Class::Transient
    }
}

/// Turns a 404 into `None`.
pub fn found<T>(result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match result {
        Err(error) if error.is(404) => Ok(None),
        other => other.map(Some),
    }
}

/// An error with its causes, each said once.
pub fn causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
