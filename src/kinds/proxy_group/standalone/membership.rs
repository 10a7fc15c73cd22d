//! Joins and leaves a Tailscale Service.
//!
//! Tailscale sends traffic only to a host that listens on every port of the Service. So a shared Service keeps
//! its ports while a group that has not moved still serves them. A group that has moved records its own ports on
//! the roster, and the last one changes the Service's.

use anyhow::{Context, Result, bail, ensure};

use super::roster::{Member, Names, Roster};
use super::{Tailnet, hosts};
use crate::api::tailscale::Service;

/// Another run may write an older list of members back, so leaving is checked and repeated.
const MOST_LEAVES: usize = 3;

pub enum ServiceStep {
    Join(Offer),
    Leave,
    /// With the device's node id.
    Approve(String),
}

/// What a group wants of a Service.
pub struct Offer {
    pub ports: Names,
    pub tags: Names,
    /// The node ids of the group's own devices.
    pub devices: Vec<String>,
}

/// The rest of the roster, if `member` is on it.
pub fn others(service: &Service, member: &Member) -> Option<Roster> {
    Roster::of(service).filter(|roster| roster.find(member).is_some()).map(|roster| roster.without(member))
}

/// Refuses ports or tags that only the stack which owns the Service may set. Others may follow it to new ports.
pub fn check_owner(live: &Service, joined: &Roster, member: &Member, offer: &Offer) -> Result<()> {
    let owner = joined.owner().unwrap_or_default();
    let has_moved_there = |listed: &Member| listed.stack == owner && listed.ports.as_ref() == Some(&offer.ports);
    let fits_ports = live.ports.as_ref() == Some(&offer.ports) || joined.members().iter().any(has_moved_there);
    for (what, fits) in [("ports", fits_ports), ("tags", live.tags.as_ref() == Some(&offer.tags))] {
        ensure!(
            owner == member.stack || fits,
            "groups of stack {owner} serve {} too, so its {what} must stay as they are",
            live.name
        );
    }
    Ok(())
}

impl Tailnet<'_> {
    /// Reads the Service again first: other clusters join and leave it in the same run.
    pub async fn service(&self, name: &str, step: ServiceStep) -> Result<()> {
        let subject = self.subject;
        let member = Member::new(&subject.stack, &subject.cluster.name, &subject.name, Some(self.instance.clone()));
        match step {
            ServiceStep::Join(offer) => self.join(name, member, offer).await,
            ServiceStep::Leave => {
                self.leave(name, &member).await.with_context(|| format!("cannot leave the Tailscale Service {name}"))
            }
            ServiceStep::Approve(device) => {
                self.task.proceed(&format!("approving a host of {name}"))?;
                self.api().approve_host(name, &device).await.with_context(|| {
                    format!("a host of {name} gets no traffic until it is approved (add the group's tags to `autoApprovers.services` in the tailnet policy, or approve it in Tailscale's console)")
                })
            }
        }
    }

    async fn join(&self, name: &str, member: Member, offer: Offer) -> Result<()> {
        let mut service = Service { name: name.to_owned(), ..Service::default() };
        let mut roster = Roster::default();
        if let Some(live) = self.api().service(name).await? {
            roster = Roster::admitting(&live, &member)?;
            check_owner(&live, &roster.with(&member), &member, &offer)?;
            service = live;
        }
        if roster.find(&member).is_none() && roster.has_predecessor_of(&member) {
            // A cluster that was rebuilt under its name may leave the old one running. Then every member has a host.
            let serving = hosts::count_other_groups(self.api(), name, &offer.devices).await?;
            if serving.is_none_or(|serving| serving < roster.members().len()) {
                roster = roster.with(&member).without_predecessors_of(&member);
            }
        }

        let changes_ports = service.ports.as_ref() != Some(&offer.ports);
        let must_wait = changes_ports
            && !roster.without(&member).unmoved(&offer.ports).is_empty()
            && hosts::is_served_by_others(self.api(), name, &offer.devices).await?;
        roster = roster.with(&Member { ports: must_wait.then(|| offer.ports.clone()), ..member });
        if changes_ports && !must_wait {
            roster = roster.moved();
            service.ports = Some(offer.ports);
        }
        let service = Service { comment: Some(roster.comment()), tags: Some(offer.tags), ..service };
        self.task.proceed(&format!("writing the Tailscale Service {name}"))?;
        self.api().put_service(&service).await.with_context(|| format!("cannot write the Tailscale Service {name}"))
    }

    async fn leave(&self, name: &str, member: &Member) -> Result<()> {
        for _ in 0..MOST_LEAVES {
            let Some(mut service) = self.api().service(name).await? else { return Ok(()) };
            let Some(mut others) = others(&service, member) else { return Ok(()) };
            self.task.proceed(&format!("leaving the Tailscale Service {name}"))?;
            let Some(first) = others.members().first() else { return Ok(self.api().delete_service(name).await?) };
            // The others may have waited for this group alone.
            if let Some(ports) = first.ports.clone().filter(|ports| others.unmoved(ports).is_empty()) {
                service.ports = Some(ports);
                others = others.moved();
            }
            self.api().put_service(&Service { comment: Some(others.comment()), ..service }).await?;
        }
        bail!("something keeps putting this group back into its comment; run apply again")
    }
}
