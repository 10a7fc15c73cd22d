//! A set's Secrets: the ones that it names, and the ones that trueup writes from the environment.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};

use super::observe::Site;
use super::parts::Part;
use super::spec::{GitHubCredentials, Proxy, ProxyCredentials, SecretSource, Setting, Spec, Texts};
use crate::api::kube::object::{CONFIG_MAP, SECRET};
use crate::api::kube::{Id, Object, Objects};
use crate::kind::environment::{self, Unset};
use crate::text::redact::HIDDEN;

const TOKEN: &str = "github_token";
const APP_ID: &str = "github_app_id";
const INSTALLATION: &str = "github_app_installation_id";
pub const PRIVATE_KEY: &str = "github_app_private_key";
const APP: [&str; 3] = [APP_ID, INSTALLATION, PRIVATE_KEY];

type Settings = Vec<(&'static str, Setting)>;

fn github_settings(given: &GitHubCredentials) -> Settings {
    let all = [
        (TOKEN, given.github_token.clone().map(Setting::Variable)),
        (APP_ID, given.github_app_id.clone()),
        (INSTALLATION, given.github_app_installation_id.clone()),
        (PRIVATE_KEY, given.github_app_private_key.clone().map(Setting::Variable)),
    ];
    all.into_iter().filter_map(|(key, setting)| Some((key, setting?))).collect()
}

/// Each proxy's credentials, with the Secret that holds them when trueup writes it.
pub fn proxy_sources(proxy: &Proxy) -> impl Iterator<Item = (Part, &SecretSource<ProxyCredentials>)> {
    let servers = [(Part::HttpProxySecret, &proxy.http), (Part::HttpsProxySecret, &proxy.https)];
    servers.into_iter().filter_map(|(part, server)| Some((part, server.as_ref()?.credential_secret_ref.as_ref()?)))
}

fn written(spec: &Spec) -> Vec<(Part, Settings)> {
    let mut secrets = Vec::new();
    if let SecretSource::Written(given) = &spec.github_config_secret {
        secrets.push((Part::GitHubSecret, github_settings(given)));
    }
    for (part, source) in spec.proxy.iter().flat_map(proxy_sources) {
        if let SecretSource::Written(ProxyCredentials { username, password }) = source {
            secrets
                .push((part, vec![("username", username.clone()), ("password", Setting::Variable(password.clone()))]));
        }
    }
    secrets
}

/// The variables that the entry names, as far as they have a value.
pub fn read_environment(spec: &Spec) -> Texts {
    let read = |(_, given)| match given {
        Setting::Variable(variable) => Some((variable.from_env.to_string(), environment::read(&variable.from_env)?)),
        Setting::Text(_) => None,
    };
    written(spec).into_iter().flat_map(|(_, settings)| settings).filter_map(read).collect()
}

/// The variables that the entry names and `environment` lacks.
pub fn unset(spec: &Spec, environment: &Texts) -> Vec<Unset> {
    let lacking = |(key, given): (&str, Setting)| match given {
        Setting::Variable(variable) if !environment.contains_key(variable.from_env.as_str()) => {
            Some(Unset { variable: variable.from_env.to_string(), key: key.to_owned() })
        }
        _ => None,
    };
    written(spec).into_iter().flat_map(|(_, settings)| settings).filter_map(lacking).collect()
}

/// A rollback does without a variable only where the Secret has a value to keep.
pub fn check_all_known(spec: &Spec, environment: &Texts, site: &Site) -> Result<()> {
    if let Some(unset) = unset(spec, environment).first()
        && resolve(spec, environment, site)?.values().flat_map(Texts::values).any(|value| value == HIDDEN)
    {
        bail!("{unset}, and its Secret has no value to keep");
    }
    Ok(())
}

/// The data of each Secret that trueup writes. Only a printed plan and a rollback come here with an unset
/// variable. That counts as having the stored value, so it makes no difference.
pub fn resolve(spec: &Spec, environment: &Texts, site: &Site) -> Result<BTreeMap<Part, Texts>> {
    let mut secrets = BTreeMap::new();
    for (part, settings) in written(spec) {
        if let Some(old) = spec.old_secrets.get(&site.id(part).name) {
            secrets.insert(part, old.clone());
            continue;
        }
        let value = |(key, given): (&str, Setting)| {
            let text = match given {
                Setting::Text(text) => Some(text),
                Setting::Variable(variable) => environment.get(variable.from_env.as_str()).cloned(),
            };
            let text = text.or_else(|| site.part(part)?.secret(key));
            (key.to_owned(), text.unwrap_or_else(|| HIDDEN.to_owned()))
        };
        let data: Texts = settings.into_iter().map(value).collect();
        let installation = data.get(INSTALLATION).map(String::as_str).filter(|id| *id != HIDDEN);
        if part == Part::GitHubSecret
            && let Some(why) = github_fault(|key| data.contains_key(key), installation)
        {
            bail!("`githubConfigSecret` {why}");
        }
        secrets.insert(part, data);
    }
    Ok(secrets)
}

/// Why the controller would refuse credentials with these keys. `installation` is that key's value, if it is known.
fn github_fault(has: impl Fn(&str) -> bool, installation: Option<&str>) -> Option<String> {
    let missing: Vec<_> = APP.into_iter().filter(|key| !has(key)).collect();
    let has_app_values = missing.len() < APP.len();
    let choice = format!("it takes either {TOKEN}, or all of {}", APP.join(", "));
    if has(TOKEN) {
        return has_app_values.then(|| format!("has both a token and an App's values; {choice}"));
    }
    if !has_app_values {
        return Some(format!("has no credentials; {choice}"));
    }
    if !missing.is_empty() {
        return Some(format!("lacks {}; {choice}", missing.join(" and ")));
    }
    let is_garbled = installation.is_some_and(|id| id.parse::<u64>().is_err());
    is_garbled.then(|| format!("has a {INSTALLATION} that is not a whole number; correct it"))
}

/// What is wrong with an entry's credentials, as far as that shows before the environment is read.
pub fn declared_fault(given: &GitHubCredentials) -> Option<String> {
    let settings = github_settings(given);
    let installation = match &given.github_app_installation_id {
        Some(Setting::Text(id)) => Some(id.as_str()),
        Some(Setting::Variable(_)) | None => None,
    };
    github_fault(|key| settings.iter().any(|(name, _)| *name == key), installation)
}

/// What is wrong with the credentials in a Secret that has these values. An empty one counts as missing.
pub fn stored_fault(value: impl Fn(&str) -> Option<String>) -> Option<String> {
    github_fault(|key| value(key).is_some_and(|value| !value.is_empty()), value(INSTALLATION).as_deref())
}

pub fn github_secret_fault(id: &Id, found: &Objects) -> Option<String> {
    let Some(secret) = found.get(id) else { return Some(format!("{id} does not exist")) };
    stored_fault(|key| secret.secret(key)).map(|why| format!("{id} {why}"))
}

fn existing_github_secret(spec: &Spec) -> Option<Id> {
    match &spec.github_config_secret {
        SecretSource::Existing(name) if spec.key_vault.is_none() => Some(SECRET.id(&spec.namespace, name)),
        _ => None,
    }
}

/// The other objects that the entry names, each with the keys that it must have.
fn existing_others(spec: &Spec) -> Vec<(Id, Vec<&str>)> {
    // With a vault, the proxy's credentials are kept there too.
    let proxy = if spec.key_vault.is_some() { None } else { spec.proxy.as_ref() };
    let sources = proxy.into_iter().flat_map(proxy_sources);
    let secrets = sources.filter_map(|(_, source)| match source {
        SecretSource::Existing(name) => Some((SECRET.id(&spec.namespace, name), vec!["username", "password"])),
        SecretSource::Written(_) => None,
    });
    let certificate = spec.github_server_tls.iter().map(|tls| &tls.certificate_from.config_map_key_ref);
    secrets.chain(certificate.map(|at| (CONFIG_MAP.id(&spec.namespace, &at.name), vec![at.key.as_str()]))).collect()
}

pub fn existing(spec: &Spec) -> impl Iterator<Item = Id> {
    existing_github_secret(spec).into_iter().chain(existing_others(spec).into_iter().map(|(id, _)| id))
}

pub fn check_existing(spec: &Spec, found: &Objects) -> Result<()> {
    if let Some(id) = existing_github_secret(spec) {
        match github_secret_fault(&id, found) {
            Some(why) if found.contains_key(&id) => bail!("{why}"),
            Some(why) => bail!("{why}; create it, or write `githubConfigSecret: {{{TOKEN}: {{fromEnv: VARIABLE}}}}`"),
            None => {}
        }
    }
    for (id, keys) in existing_others(spec) {
        let object =
            found.get(&id).with_context(|| format!("{id} does not exist; create it, with {}", keys.join(" and ")))?;
        let present = data_keys(object)?;
        if let Some(key) = keys.into_iter().find(|key| !present.contains(*key)) {
            bail!("{id} lacks the key {key}; add it");
        }
    }
    Ok(())
}

/// Of a Secret or a ConfigMap.
fn data_keys(object: &Object) -> Result<BTreeSet<String>> {
    Ok(if object.id.of == SECRET {
        object.typed::<Secret>()?.data.unwrap_or_default().into_keys().collect()
    } else {
        object.typed::<ConfigMap>()?.data.unwrap_or_default().into_keys().collect()
    })
}
