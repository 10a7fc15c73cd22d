//! Whether the credentials are for the group's own tailnet. In any other, all of its devices would
//! seem deleted: apply would make new ones there, and destroy would leave the real ones behind.

use anyhow::{Result, bail};

use super::replica::{self, Replica};
use super::roster::Roster;
use crate::api::tailscale::{Service, Tailscale};
use crate::kinds::proxy_group::anchor::{self, Home};
use crate::kinds::proxy_group::observe::Details;
use crate::kinds::proxy_group::settings::Blueprint;

/// Refuses another tailnet's credentials, and gives what the anchor should record.
pub async fn confirm_home(tailscale: &Tailscale, group: Blueprint<'_>, details: &Details) -> Result<Home> {
    let replicas = replica::all(group, &details.held);
    let recorded = details.group.as_ref().and_then(|group| group.home.clone()).unwrap_or_default();
    // The pods know best, and they know it for an anchor of version 1 too.
    let own =
        Home { tailnet: replicas.iter().find_map(|replica| replica.tailnet.clone()).or(recorded.tailnet), ..recorded };
    let here = Home { tailnet: tailscale.dns_name().await?, credential: tailscale.caller() };

    if let Some(doubt) = doubt(&own, &here) {
        // A tailnet can be renamed, and then still has the group's devices or Services.
        let mut is_here = is_on_a_roster(details);
        for node in replicas.iter().flat_map(Replica::nodes).collect::<Vec<_>>() {
            is_here = is_here || tailscale.device(&node).await?.is_some();
        }
        if !is_here {
            bail!(
                "{doubt}; use that tailnet's credentials. To move the group, destroy it with those first; if they are lost, delete its ConfigMap {} and its Secrets",
                anchor::id(&group.form.namespace, group.name).name
            );
        }
    }
    Ok(Home { tailnet: here.tailnet.or(own.tailnet), ..here })
}

/// What a cluster that is gone leaves in the tailnet. Its Secrets were the only record of its devices.
pub async fn remains(tailscale: &Tailscale, stack: &str, cluster: &str) -> String {
    let lists_it = |service: &Service| {
        let roster = Roster::of(service).unwrap_or_default();
        roster.members().iter().any(|member| member.is_on(stack, cluster))
    };
    // A stack whose groups are all the operator's has no credentials, and needs none for a warning.
    let services = tailscale.services().await.unwrap_or_default();
    let names: Vec<_> = services.into_iter().filter(lists_it).map(|service| service.name).collect();
    let services = if names.is_empty() { "their Tailscale Services".to_owned() } else { names.join(", ") };
    format!(
        "in the tailnet the devices of any proxy groups that it had, and their place in {services}; remove those in Tailscale's console"
    )
}

fn is_on_a_roster(details: &Details) -> bool {
    let instance = details.group.as_ref().and_then(|group| group.anchor.as_ref()).map(anchor::instance);
    let mut rosters = details.standalone.services.values().filter_map(Roster::of);
    rosters.any(|roster| roster.members().iter().any(|member| member.instance == instance))
}

/// Why the names do not show that `here` is the group's own tailnet.
fn doubt(own: &Home, here: &Home) -> Option<String> {
    let name = own.tailnet.as_ref()?;
    let other = match &here.tailnet {
        Some(other) if other == name => return None,
        Some(other) => other,
        // A tailnet with no device has no name to compare, but a credential is for one tailnet only.
        None if own.credential.is_some() && own.credential == here.credential => return None,
        None => "one that has no devices",
    };
    Some(format!("the group is in the tailnet {name}, and the Tailscale credentials are for {other}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_name_or_credential_leaves_no_doubt() {
        let home = |tailnet: Option<&str>, credential: Option<&str>| Home {
            tailnet: tailnet.map(str::to_owned),
            credential: credential.map(str::to_owned),
        };
        let (ours, theirs) = (Some("ours.ts.net"), Some("theirs.ts.net"));
        let cases = [
            (home(None, None), home(theirs, Some("k2")), false),
            (home(ours, Some("k1")), home(ours, Some("k2")), false),
            (home(ours, Some("k1")), home(None, Some("k1")), false),
            (home(ours, None), home(theirs, Some("k2")), true),
            (home(ours, Some("k1")), home(None, Some("k2")), true),
            (home(ours, None), home(None, None), true),
        ];
        for (own, here, is_in_doubt) in cases {
            assert_eq!(doubt(&own, &here).is_some(), is_in_doubt, "{own:?} {here:?}");
        }
    }
}
