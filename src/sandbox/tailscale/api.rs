//! Routes Tailscale's API, and answers for logins, keys and devices.

use base64::prelude::*;
use serde_json::{Value, json};

use super::{API_KEY, Device, IDENTITY_TOKEN, Key, NAME, OAUTH_CLIENT_ID, OAUTH_CLIENT_SECRET, Tailnet};
use super::{error, not_found, services, strings};
use crate::sandbox::state::{Clock, after, now, random_text, rfc3339};
use crate::sandbox::wire::{Answer, Reply, Request, as_strs, text};

const LONGEST_KEY_SECONDS: u64 = 90 * 24 * 3600;

pub(in crate::sandbox) fn api(request: &Request, tailnet: &mut Tailnet, clock: Clock) -> Answer {
    let segments = request.segments();
    let segments = as_strs(&segments);
    let path = segments.strip_prefix(&["api", "v2"]).ok_or_else(not_found)?;
    match path {
        ["oauth", grant] if request.method == "POST" => issue_token(request, tailnet, grant),
        ["tailnet", "-" | NAME, "keys", rest @ ..] => {
            authorize(request, tailnet, "auth_keys")?;
            keys(request, tailnet, clock, rest)
        }
        ["tailnet", "-" | NAME, "devices"] => {
            authorize(request, tailnet, "devices:core")?;
            let is_asked_for = |device: &&Device| request.param("nodeId").is_none_or(|id| id == device.node_id);
            let devices: Vec<_> = tailnet.devices.values().filter(is_asked_for).map(describe_device).collect();
            Ok(Reply::json(200, json!({"devices": devices})))
        }
        ["device", id, rest @ ..] => {
            authorize(request, tailnet, "devices:core")?;
            device(request, tailnet, id, rest)
        }
        ["tailnet", "-" | NAME, "services" | "vip-services", rest @ ..] => {
            authorize(request, tailnet, "services")?;
            services::handle(request, tailnet, rest)
        }
        _ => Err(not_found()),
    }
}

fn basic_credentials(request: &Request) -> Option<(String, String)> {
    let decoded = BASE64_STANDARD.decode(request.header("authorization")?.strip_prefix("Basic ")?).ok()?;
    let (user, password) = str::from_utf8(&decoded).ok()?.split_once(':')?;
    Some((user.to_owned(), password.to_owned()))
}

fn issue_token(request: &Request, tailnet: &mut Tailnet, grant: &str) -> Answer {
    let field = |name| request.field(name).unwrap_or_default();
    let (client, secret) = basic_credentials(request).unwrap_or((field("client_id"), field("client_secret")));
    let is_proven = match grant {
        "token" => secret == OAUTH_CLIENT_SECRET && field("grant_type") == "client_credentials",
        "token-exchange" => field("jwt") == IDENTITY_TOKEN,
        _ => return Err(not_found()),
    };
    if client != OAUTH_CLIENT_ID || !is_proven {
        return Err(error(401, "invalid client credentials"));
    }
    let token = format!("tskey-api-{}-accesstoken", random_text(12));
    tailnet.tokens.insert(token.clone(), after(tailnet.token_lifetime));
    let seconds = tailnet.token_lifetime.as_secs();
    Ok(Reply::json(200, json!({"access_token": token, "token_type": "Bearer", "expires_in": seconds})))
}

fn authorize(request: &Request, tailnet: &Tailnet, scope: &str) -> Result<(), Reply> {
    let token = basic_credentials(request).map_or(request.identity.clone(), |(user, _)| user);
    if token == API_KEY {
        return Ok(());
    }
    if tailnet.tokens.get(&token).is_none_or(|expires| *expires <= now()) {
        return Err(error(401, "API token invalid"));
    }
    let is_allowed = tailnet
        .scopes
        .as_ref()
        .is_none_or(|scopes| scopes.contains(scope) || !request.is_write && scopes.contains(&format!("{scope}:read")));
    if is_allowed {
        Ok(())
    } else {
        Err(error(403, "calling actor does not have enough permissions to perform this function"))
    }
}

fn keys(request: &Request, tailnet: &mut Tailnet, clock: Clock, path: &[&str]) -> Answer {
    match (request.method.as_str(), path) {
        ("POST", []) => create_key(request, tailnet, clock),
        ("GET", []) => {
            // The list may name keys by id alone, so a client must not count on more.
            let live = tailnet.keys.iter().filter(|(_, key)| key.is_live());
            let keys: Vec<_> = live.map(|(id, _)| json!({"id": id})).collect();
            Ok(Reply::json(200, json!({"keys": keys})))
        }
        (method @ ("GET" | "DELETE"), [id]) => {
            let key = tailnet.keys.get_mut(*id).filter(|key| key.is_live() || !tailnet.forget_dead_keys);
            let key = key.ok_or_else(not_found)?;
            if method == "GET" {
                return Ok(Reply::json(200, describe_key(id, key, clock)));
            }
            key.revoked = true;
            Ok(Reply::empty(200))
        }
        _ => Err(not_found()),
    }
}

fn create_key(request: &Request, tailnet: &mut Tailnet, clock: Clock) -> Answer {
    let body = request.json();
    let create = &body["capabilities"]["devices"]["create"];
    let (tags, description) = (strings(&create["tags"]), text(&body["description"]));
    let seconds = body["expirySeconds"].as_u64().unwrap_or(LONGEST_KEY_SECONDS);
    if !create.is_object() || seconds > LONGEST_KEY_SECONDS {
        return Err(error(400, "a key needs capabilities and lasts at most 90 days"));
    }
    if description.len() > 50 || !description.chars().all(|c| c.is_ascii_alphanumeric() || "- ".contains(c)) {
        return Err(error(400, "keys: description had invalid characters or is longer than 50"));
    }
    if tags.is_empty() && tailnet.tokens.contains_key(&request.identity) {
        return Err(error(400, "tailnet-owned auth key must have tags set"));
    }
    tailnet.check_tags(&tags)?;
    let id = format!("k{}CNTRL", random_text(11));
    let key = Key {
        secret: format!("tskey-auth-{id}-{}", random_text(32)),
        description: description.to_owned(),
        reusable: create["reusable"] == true,
        ephemeral: create["ephemeral"] == true,
        preauthorized: create["preauthorized"] == true,
        tags,
        created: now(),
        expires: now() + seconds * 1000,
        ..Key::default()
    };
    let mut reply = describe_key(&id, &key, clock);
    reply["key"] = json!(key.secret);
    tailnet.keys.insert(id, key);
    Ok(Reply::json(200, reply))
}

fn describe_key(id: &str, key: &Key, clock: Clock) -> Value {
    let mut described = json!({
        "id": id, "keyType": "auth", "description": key.description,
        "created": rfc3339(clock.shown(key.created)), "expires": rfc3339(clock.shown(key.expires)),
        "capabilities": {"devices": {"create": {
            "reusable": key.reusable, "ephemeral": key.ephemeral,
            "preauthorized": key.preauthorized, "tags": key.tags,
        }}},
    });
    if !key.is_live() {
        described["invalid"] = true.into();
    }
    described
}

fn device(request: &Request, tailnet: &mut Tailnet, id: &str, path: &[&str]) -> Answer {
    let mut device = tailnet.devices.get(id).ok_or_else(not_found)?.clone();
    match (request.method.as_str(), path) {
        ("GET", []) => return Ok(Reply::json(200, describe_device(&device))),
        ("DELETE", []) => {
            tailnet.devices.remove(id);
            tailnet.deleted_devices.push(device);
        }
        ("POST", ["tags"]) => {
            device.tags = strings(&request.json()["tags"]);
            tailnet.check_tags(&device.tags)?;
            tailnet.devices.insert(id.to_owned(), device);
        }
        _ => return Err(not_found()),
    }
    Ok(Reply::empty(200))
}

fn describe_device(device: &Device) -> Value {
    let legacy_id: String = device.node_id.bytes().map(|byte| (byte % 10).to_string()).collect();
    json!({
        "id": legacy_id, "nodeId": device.node_id, "hostname": device.hostname, "name": device.name,
        "addresses": device.addresses, "tags": device.tags, "os": "linux",
        "authorized": device.authorized, "connectedToControl": device.connected,
        "nodeKey": format!("nodekey:{legacy_id:0>64}"),
        "tailnetLockError": if device.is_unsigned { "node is not signed" } else { "" },
    })
}
