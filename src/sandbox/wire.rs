//! Requests and replies as plain values.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::Value;
use url::form_urlencoded;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    Eks,
    Iam,
    Sts,
    Sso,
    Entra,
    Arm,
    Tailscale,
    Kube,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub service: Service,
    pub method: String,
    /// As sent; for Kubernetes, without the prefix that names the cluster.
    pub path: String,
    pub query: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// The AWS access key, or the bearer token.
    pub identity: String,
    /// The API's name for an EKS or STS call, such as `CreateAddon`.
    pub operation: String,
    /// The cluster that an EKS, ARM or Kubernetes call is about.
    pub cluster: String,
    /// Whether it asks for a change. Logins do not.
    pub is_write: bool,
    /// Set once the request has been answered.
    pub status: Option<u16>,
}

impl Request {
    pub(super) fn new(service: Service, method: &str, target: &str, body: String) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self {
            service,
            method: method.to_owned(),
            path: path.to_owned(),
            query: query.to_owned(),
            headers: BTreeMap::new(),
            body,
            identity: String::new(),
            operation: String::new(),
            cluster: String::new(),
            is_write: method != "GET",
            status: None,
        }
    }

    /// The body, or null when it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// A query parameter.
    pub fn param(&self, name: &str) -> Option<String> {
        values(&self.query, name).next()
    }

    /// Every value of a query parameter that repeats.
    pub fn params(&self, name: &str) -> Vec<String> {
        values(&self.query, name).collect()
    }

    /// A field of a form body.
    pub fn field(&self, name: &str) -> Option<String> {
        values(&self.body, name).next()
    }

    /// The path's segments, decoded.
    pub fn segments(&self) -> Vec<String> {
        let segments = self.path.split('/').filter(|segment| !segment.is_empty());
        segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy().into()).collect()
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.method, self.path)
    }
}

fn values<'a>(encoded: &'a str, name: &'a str) -> impl Iterator<Item = String> + 'a {
    let pairs = form_urlencoded::parse(encoded.as_bytes());
    pairs.filter(move |(key, _)| key == name).map(|(_, value)| value.into())
}

/// Lets a handler match on a path with a slice pattern.
pub(super) fn as_strs(segments: &[String]) -> Vec<&str> {
    segments.iter().map(String::as_str).collect()
}

/// A JSON string, or "" for anything else.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array, or nothing for anything else.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Leaves out an object's null fields, as the APIs do.
pub(super) fn without_nulls(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null());
    }
    value
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

/// A handler's result. Both sides are sent; the split lets `?` end a handler with a refusal.
pub(super) type Answer = Result<Reply, Reply>;

impl Reply {
    pub fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: String::new() }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::json_text(status, body.to_string())
    }

    pub(super) fn json_text(status: u16, body: String) -> Self {
        Self { body, ..Self::empty(status) }.header("content-type", "application/json")
    }

    /// An error in the shape that `service` gives its own.
    pub fn error(service: Service, status: u16, code: &str, message: &str) -> Self {
        match service {
            Service::Eks | Service::Sso => super::aws::error(status, code, message),
            Service::Iam | Service::Sts => super::aws::sts_error(status, code, message),
            Service::Entra => super::azure::login_error(status, code, message),
            Service::Arm => super::azure::error(status, code, message),
            Service::Tailscale => super::tailscale::error(status, message),
            Service::Kube => super::kube::error(status, code, message),
        }
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    /// The body, or null when it is not JSON.
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

/// What a hook wants done with a request. After handling, the request has taken effect already.
#[derive(Clone, Debug)]
pub enum Verdict {
    Proceed,
    /// Proceed, but only after this long.
    Delay(Duration),
    /// Answer with this instead.
    Reply(Reply),
    /// Never answer.
    Hang,
    /// Close the connection with no answer.
    Reset,
}
