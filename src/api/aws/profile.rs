//! What the shared AWS configuration says of one profile.
//!
//! The SDK ignores `mfa_serial` and `ca_bundle`, hides the prompts of a `credential_process`, and never
//! stops one. So trueup follows `source_profile` itself, and leaves every other login to the SDK.

use std::collections::BTreeSet;

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::profile::{Profile, ProfileSet};
use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;

use crate::api::{ApiError, setting};

/// The SDK prefers each of these to a `credential_process` in the same profile.
const BEFORE_A_PROCESS: [&str; 5] =
    ["credential_source", "web_identity_token_file", "sso_session", "sso_start_url", "login_session"];
/// Every region that opened later is opt-in.
const ALWAYS_ENABLED: &str = "us-east-1 us-east-2 us-west-1 us-west-2 ca-central-1 sa-east-1 eu-west-1 eu-west-2 \
    eu-west-3 eu-central-1 eu-north-1 ap-south-1 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-southeast-1 ap-southeast-2";

/// Where credentials come from.
pub enum Way {
    Sdk,
    Keys(SharedCredentialsProvider),
    Process(String),
    /// Those of another profile.
    Profile(String),
    Role(Box<Way>, Assumption),
}

#[derive(Default)]
pub struct Assumption {
    pub role: String,
    pub external_id: Option<String>,
    pub session_name: Option<String>,
    pub seconds: Option<i32>,
    pub mfa_serial: Option<String>,
}

pub struct Settings {
    /// Empty when the files cannot be parsed. The SDK then says why.
    profiles: ProfileSet,
    is_named: bool,
}

impl Settings {
    /// Of the profile with this name, or else of the one that the environment selects.
    pub async fn load(name: Option<&str>) -> Self {
        let selected = name.map(|name| name.to_owned().into());
        let loaded =
            aws_config::profile::load(&Default::default(), &Default::default(), &Default::default(), selected).await;
        Self { profiles: loaded.unwrap_or_default(), is_named: name.is_some() }
    }

    fn get(&self, key: &str) -> Option<String> {
        self.profiles.get(key).filter(|value| !value.is_empty()).map(str::to_owned)
    }

    pub fn ca_bundle(&self) -> Option<String> {
        setting(&["AWS_CA_BUNDLE"]).or_else(|| self.get("ca_bundle"))
    }

    /// Where STS is asked, for all the clusters of this identity. `of_cluster` is the region of one of them.
    pub fn region(&self, of_cluster: &str) -> String {
        let (of_profile, of_environment) = (self.get("region"), setting(&["AWS_REGION", "AWS_DEFAULT_REGION"]));
        let configured = if self.is_named { [of_profile, of_environment] } else { [of_environment, of_profile] };
        sts_region(configured.into_iter().flatten(), of_cluster)
    }

    pub fn way(&self) -> Result<Way, ApiError> {
        let has_keys_in_environment = !self.is_named && setting(&["AWS_ACCESS_KEY_ID"]).is_some();
        match self.profiles.get_profile(self.profiles.selected_profile()) {
            Some(profile) if !has_keys_in_environment && self.chain_ends(profile) => self.way_of(profile),
            _ => Ok(Way::Sdk),
        }
    }

    fn way_of(&self, profile: &Profile) -> Result<Way, ApiError> {
        let Some(assumption) = assumption_of(profile) else { return Ok(process_of(profile).unwrap_or(Way::Sdk)) };
        let source = match (self.source_of(profile), profile.get("credential_source")) {
            (Some(source), None) if source.name() == profile.name() => process_of(source).or_else(|| keys_of(source)),
            (Some(source), None) => keys_of(source).or_else(|| Some(Way::Profile(source.name().to_owned()))),
            (None, Some(named)) if named.eq_ignore_ascii_case("Environment") => {
                Some(Way::Keys(SharedCredentialsProvider::new(EnvironmentVariableCredentialsProvider::new())))
            }
            _ => None,
        };
        match source {
            Some(source) => Ok(Way::Role(Box::new(source), assumption)),
            None if assumption.mfa_serial.is_none() => Ok(Way::Sdk),
            None => Err(ApiError::fatal(format!(
                "the AWS profile {} has `mfa_serial`, which needs a user's credentials; give it a `source_profile` that has them",
                profile.name()
            ))),
        }
    }

    fn source_of(&self, profile: &Profile) -> Option<&Profile> {
        self.profiles.get_profile(profile.get("source_profile")?)
    }

    /// False for profiles that name each other as their source.
    fn chain_ends(&self, first: &Profile) -> bool {
        let mut seen = BTreeSet::from([first.name()]);
        let mut profile = first;
        while let Some(source) = self.source_of(profile).filter(|source| source.name() != profile.name()) {
            if !seen.insert(source.name()) {
                return false;
            }
            profile = source;
        }
        true
    }
}

fn assumption_of(profile: &Profile) -> Option<Assumption> {
    let get = |key: &str| profile.get(key).map(str::to_owned);
    if profile.get("web_identity_token_file").is_some() {
        return None;
    }
    Some(Assumption {
        role: get("role_arn")?,
        external_id: get("external_id"),
        session_name: get("role_session_name"),
        seconds: get("duration_seconds").and_then(|seconds| seconds.parse().ok()),
        mfa_serial: get("mfa_serial"),
    })
}

fn process_of(profile: &Profile) -> Option<Way> {
    let command = profile.get("credential_process")?;
    BEFORE_A_PROCESS.iter().all(|key| profile.get(key).is_none()).then(|| Way::Process(command.to_owned()))
}

fn keys_of(profile: &Profile) -> Option<Way> {
    let (key, secret) = (profile.get("aws_access_key_id")?, profile.get("aws_secret_access_key")?);
    let token = profile.get("aws_session_token").map(str::to_owned);
    Some(Way::Keys(SharedCredentialsProvider::new(Credentials::new(key, secret, token, None, "profile"))))
}

/// The first configured region of the cluster's partition. With none, one that no account has to opt in to.
fn sts_region(mut configured: impl Iterator<Item = String>, of_cluster: &str) -> String {
    let partition = |region: &str| {
        let prefixes = ["cn-", "us-gov-", "eusc-", "us-iso-", "us-isob-", "us-isof-", "eu-isoe-"];
        prefixes.into_iter().find(|prefix| region.starts_with(*prefix))
    };
    let is_opt_in = partition(of_cluster).is_none() && !ALWAYS_ENABLED.split(' ').any(|region| region == of_cluster);
    let fallback = if is_opt_in { "us-east-1" } else { of_cluster };
    configured.find(|region| partition(region) == partition(of_cluster)).unwrap_or_else(|| fallback.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sts_is_asked_in_the_configured_region_and_never_in_an_opt_in_one_by_chance() {
        let cases: [(&[&str], &str, &str); 7] = [
            (&["eu-west-1"], "af-south-1", "eu-west-1"),
            (&["af-south-1", "eu-west-1"], "us-east-1", "af-south-1"),
            (&[], "af-south-1", "us-east-1"),
            (&[], "ap-southeast-2", "ap-southeast-2"),
            (&[], "cn-northwest-1", "cn-northwest-1"),
            (&["us-east-1"], "us-gov-east-1", "us-gov-east-1"),
            (&["us-east-1", "us-gov-west-1"], "us-gov-east-1", "us-gov-west-1"),
        ];
        for (configured, of_cluster, expected) in cases {
            assert_eq!(sts_region(configured.iter().map(ToString::to_string), of_cluster), expected);
        }
    }
}
