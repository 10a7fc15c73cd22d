//! Who is calling, and the calls that issue sessions.

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Aws, SECRET_KEY, SSO_TOKEN, error};
use crate::sandbox::state::{Clock, after, guid, now, random_text, rfc3339};
use crate::sandbox::wire::{Answer, Reply, Request, Service};

#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub account: String,
    pub arn: String,
    pub read_only: bool,
    pub expires: Option<u64>,
}

impl Identity {
    pub fn user(account: &str, name: &str) -> Self {
        let arn = format!("arn:aws:iam::{account}:user/{name}");
        Self { account: account.to_owned(), arn, read_only: false, expires: None }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Role {
    pub external_id: Option<String>,
    /// The MFA device whose code it asks for, with that code.
    #[serde(default)]
    pub mfa: Option<(String, String)>,
    pub read_only: bool,
    /// Nobody may assume it.
    pub denied: bool,
}

pub(super) fn caller(request: &Request, aws: &Aws) -> Result<Identity, Reply> {
    let speaks_xml = matches!(request.service, Service::Sts | Service::Iam);
    let refuse = |code, message| Err(Reply::error(request.service, 403, code, message));
    match aws.identities.get(&request.identity) {
        None => refuse(
            if speaks_xml { "InvalidClientTokenId" } else { "UnrecognizedClientException" },
            "The security token included in the request is invalid.",
        ),
        Some(identity) if identity.expires.is_some_and(|moment| moment <= now()) => refuse(
            if speaks_xml { "ExpiredToken" } else { "ExpiredTokenException" },
            "The security token included in the request is expired",
        ),
        Some(identity) => Ok(identity.clone()),
    }
}

/// Returns the session's access key, and who that is.
fn start_session(aws: &mut Aws, role_arn: &str, name: &str) -> (String, Identity) {
    let account = role_arn.split(':').nth(4).unwrap_or_default();
    let role = role_arn.rsplit('/').next().unwrap_or_default();
    let identity = Identity {
        account: account.to_owned(),
        arn: format!("arn:aws:sts::{account}:assumed-role/{role}/{name}"),
        read_only: aws.roles.get(role_arn).is_some_and(|role| role.read_only),
        expires: Some(after(aws.session_lifetime)),
    };
    let key = format!("ASIA{}", random_text(16).to_uppercase());
    aws.identities.insert(key.clone(), identity.clone());
    (key, identity)
}

pub(in crate::sandbox) fn sts(request: &Request, aws: &mut Aws, clock: Clock) -> Answer {
    let action = request.operation.as_str();
    let result = match action {
        "GetCallerIdentity" => {
            let Identity { account, arn, .. } = caller(request, aws)?;
            format!("<Arn>{}</Arn><UserId>AIDASANDBOX</UserId><Account>{account}</Account>", escape(&arn))
        }
        "AssumeRole" => assume(request, &caller(request, aws)?.arn, aws, clock)?,
        "AssumeRoleWithWebIdentity" => {
            if request.field("WebIdentityToken").unwrap_or_default().is_empty() {
                return Err(sts_error(400, "InvalidIdentityToken", "The token is empty"));
            }
            assume(request, "web identity", aws, clock)?
        }
        _ => {
            return Err(sts_error(400, "InvalidAction", "Could not find the operation"));
        }
    };
    let body = format!(
        "<{action}Response xmlns=\"https://sts.amazonaws.com/doc/2011-06-15/\">\
         <{action}Result>{result}</{action}Result>\
         <ResponseMetadata><RequestId>{}</RequestId></ResponseMetadata></{action}Response>",
        guid()
    );
    Ok(xml(200, body))
}

fn assume(request: &Request, caller: &str, aws: &mut Aws, clock: Clock) -> Result<String, Reply> {
    let arn = request.field("RoleArn").unwrap_or_default();
    let name = request.field("RoleSessionName").unwrap_or_default();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c);
    if !arn.contains(":role/") || !(2..=64).contains(&name.len()) || !name.chars().all(is_plain) {
        return Err(sts_error(400, "ValidationError", "RoleArn or RoleSessionName is invalid"));
    }
    let role = aws.roles.get(&arn).cloned().unwrap_or_default();
    let lacks_id = role.external_id.is_some() && role.external_id != request.field("ExternalId");
    let lacks_code = role.mfa.is_some() && role.mfa != request.field("SerialNumber").zip(request.field("TokenCode"));
    if role.denied || lacks_id || lacks_code {
        let message = format!("User: {caller} is not authorized to perform: sts:AssumeRole on resource: {arn}");
        return Err(sts_error(403, "AccessDenied", &message));
    }
    let (key, session) = start_session(aws, &arn, &name);
    Ok(format!(
        "<Credentials><AccessKeyId>{key}</AccessKeyId><SecretAccessKey>{SECRET_KEY}</SecretAccessKey>\
         <SessionToken>sandbox-session-token</SessionToken><Expiration>{}</Expiration></Credentials>\
         <AssumedRoleUser><Arn>{}</Arn><AssumedRoleId>AROASANDBOX:{name}</AssumedRoleId></AssumedRoleUser>",
        rfc3339(clock.shown(session.expires.unwrap_or_default())),
        escape(&session.arn),
    ))
}

pub(in crate::sandbox) fn sso(request: &Request, aws: &mut Aws, clock: Clock) -> Answer {
    if request.header("x-amz-sso_bearer_token") != Some(SSO_TOKEN) {
        return Err(error(401, "UnauthorizedException", "Session token not found or invalid"));
    }
    let param = |name| request.param(name).unwrap_or_default();
    let arn = format!("arn:aws:iam::{}:role/{}", param("account_id"), param("role_name"));
    let (key, session) = start_session(aws, &arn, "sso");
    let credentials = json!({
        "accessKeyId": key, "secretAccessKey": SECRET_KEY,
        "sessionToken": "sandbox-session-token", "expiration": session.expires.map(|moment| clock.shown(moment)),
    });
    Ok(Reply::json(200, json!({"roleCredentials": credentials})))
}

/// Whether `token` is a presigned GetCallerIdentity of a known key that signs the cluster's name.
pub(in crate::sandbox) fn accepts_kube_token(aws: &Aws, token: &str) -> Option<Identity> {
    let url = BASE64_URL_SAFE_NO_PAD.decode(token.strip_prefix("k8s-aws-v1.")?).ok()?;
    let mut presigned = Request::new(Service::Sts, "GET", str::from_utf8(&url).ok()?, String::new());
    presigned.identity = presigned.param("X-Amz-Credential")?.split('/').next()?.to_owned();
    let is_complete = presigned.param("Action")? == "GetCallerIdentity"
        && presigned.param("X-Amz-SignedHeaders")?.contains("x-k8s-aws-id")
        && presigned.param("X-Amz-Signature").is_some();
    if is_complete { caller(&presigned, aws).ok() } else { None }
}

pub(in crate::sandbox) fn sts_error(status: u16, code: &str, message: &str) -> Reply {
    let body = format!(
        "<ErrorResponse><Error><Type>Sender</Type><Code>{code}</Code>\
         <Message>{}</Message></Error></ErrorResponse>",
        escape(message)
    );
    xml(status, body)
}

pub(super) fn xml(status: u16, body: String) -> Reply {
    Reply { body, ..Reply::empty(status) }.header("content-type", "text/xml")
}

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
