//! Ingress without the operator: each entry is a Tailscale Service that every replica advertises.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::objects::live_files;
use super::roster::{Member, Roster};
use super::{Tailnet, https};
use crate::api::kube::Objects;
use crate::api::kube::object::{items, text};
use crate::api::tailscale::Service;
use crate::kinds::proxy_group::anchor;
use crate::kinds::proxy_group::observe::Details;
use crate::kinds::proxy_group::settings::{Blueprint, ingress_path};
use crate::kinds::proxy_group::spec::Mode;
use crate::kinds::proxy_group::work::{Work, find_or_add};
use crate::kinds::proxy_group::write::Step;
use crate::model::{Action, Difference, Loss};
use crate::text::digest;

/// Another run may write an older list of members back, so leaving is checked and repeated.
const MOST_LEAVES: usize = 3;
/// How the name of every serve config starts.
const SERVE_CONFIG: &str = "serve-config";

/// A Service's ports or tags, as the API spells them.
type Names = BTreeSet<String>;

pub enum ServiceStep {
    Join {
        ports: Names,
        tags: Names,
    },
    Leave,
    /// With the device's node id.
    Approve(String),
}

pub fn service_name(entry: &str) -> String {
    format!("svc:{entry}")
}

/// A running proxy dies of a port that changes between TCP and HTTPS, and ignores a file that goes.
/// So the name changes with the set of HTTPS entries, and only a new pod reads the new file.
pub fn serve_config_name(group: Blueprint) -> String {
    if group.settings.https.is_empty() {
        return format!("{SERVE_CONFIG}.json");
    }
    let entries = json!(Vec::from_iter(group.settings.https.keys()));
    format!("{SERVE_CONFIG}-{}.json", &digest(&entries.to_string())[..8])
}

/// The serve configs in the live ConfigMap that only pods of an earlier template read, by name.
pub fn earlier_serve_configs(group: Blueprint, live: &Objects) -> BTreeMap<String, String> {
    let current = serve_config_name(group);
    let mut files = live_files(group, live);
    files.retain(|name, _| name.starts_with(SERVE_CONFIG) && *name != current);
    files
}

/// An empty file would leave the running config in place, so there is always a map.
pub fn serve_config(group: Blueprint) -> Value {
    let forwards = |ports: &BTreeMap<u16, String>| {
        ports.iter().map(|(port, backend)| (port.to_string(), json!({"TCPForward": backend}))).collect::<Value>()
    };
    let tcp = group.settings.ingress.iter().map(|(name, ports)| (service_name(name), json!({"TCP": forwards(ports)})));
    let services: BTreeMap<_, _> = tcp.chain(https::served(group)).collect();
    if services.is_empty() { json!({}) } else { json!({"Services": services}) }
}

fn member(group: Blueprint, cluster: &str, details: &Details) -> Member {
    let instance = details.group.as_ref().and_then(|group| group.anchor.as_ref()).map(anchor::instance);
    Member::new(group.stack, cluster, group.name, instance)
}

/// The rest of the roster, if `member` is on it.
fn others(service: &Service, member: &Member) -> Option<Roster> {
    Roster::of(service).filter(|roster| roster.find(member).is_some()).map(|roster| roster.without(member))
}

/// Each entry's ports.
fn ports(group: Blueprint<'_>) -> BTreeMap<&String, Names> {
    let name = |port: &u16| format!("tcp:{port}");
    let tcp = group.settings.ingress.iter().map(|(entry, forwards)| (entry, forwards.keys().map(name).collect()));
    tcp.chain(group.settings.https.keys().map(|entry| (entry, [name(&https::PORT)].into()))).collect()
}

/// Refuses a replacement whose successor could not have its Services. One that the other mode made goes
/// with the old group, unless other groups keep it there.
pub fn check_services(wanted: Blueprint, old: Blueprint, cluster: &str, details: &Details) -> Result<()> {
    let member = member(wanted, cluster, details);
    for entry in wanted.settings.offered() {
        let Some(service) = details.standalone.services.get(&service_name(entry)) else { continue };
        let is_shared = match (old.form.mode, wanted.form.mode) {
            (Mode::Operator, Mode::Standalone) if old.settings.offered().contains(entry) => operators_of(service) > 1,
            (_, Mode::Standalone) => {
                // The successor is a new instance, which only a Service of its own stack admits.
                let rest = Roster::admitting(service, &member)?.without(&member);
                ensure!(
                    rest.members().is_empty() || rest.has_stack(wanted.stack),
                    "only groups of another stack would keep {}, so the new group could not join it; remove the entry `{entry}`",
                    service.name
                );
                false
            }
            (_, Mode::Operator) => others(service, &member).is_some_and(|others| !others.members().is_empty()),
        };
        ensure!(
            !is_shared,
            "other groups serve the Tailscale Service {} too, and the two modes cannot share it; remove the entry `{entry}` everywhere and apply, then change `mode`",
            service.name
        );
    }
    Ok(())
}

fn operators_of(service: &Service) -> usize {
    let references = service.rest.get("annotations").map_or("", |all| text(&all["tailscale.com/owner-references"]));
    serde_json::from_str::<Value>(references).map_or(0, |references| items(&references["ownerRefs"]).len())
}

/// Refuses ports or tags that only the stack which owns the Service may set.
fn check_owner(live: &Service, joined: &Roster, member: &Member, ports: &Names, tags: &Names) -> Result<()> {
    let owner = joined.owner().unwrap_or_default();
    for (what, now, wanted) in [("ports", &live.ports, ports), ("tags", &live.tags, tags)] {
        ensure!(
            owner == member.stack || now.as_ref() == Some(wanted),
            "groups of stack {owner} serve {} too, so its {what} must stay as they are",
            live.name
        );
    }
    Ok(())
}

fn difference(path: String, before: impl Serialize, after: impl Serialize) -> Difference {
    Difference { path, ..Difference::new([], before, after) }
}

pub fn join(wanted: Blueprint, earlier: Option<Blueprint>, work: &mut Work) -> Result<()> {
    let details = work.details;
    let member = member(wanted, &work.subject.cluster.name, details);
    for (entry, ports) in ports(wanted) {
        let (name, tags) = (service_name(entry), wanted.tags());
        let earlier_ports = earlier.and_then(|earlier| self::ports(earlier).remove(entry));
        let Some(live) = details.standalone.services.get(&name) else {
            work.diff.extend(earlier_ports.map(|_| difference(name.clone(), (), "created")));
            work.steps.push(Step::Service(name, ServiceStep::Join { ports, tags }));
            continue;
        };
        let roster = Roster::admitting(live, &member)?;
        check_owner(live, &roster.with(&member), &member, &ports, &tags)?;
        let is_shared = !roster.without(&member).members().is_empty();
        let listed = roster.find(&member).filter(|listed| listed.name == member.name);
        if listed.is_none() && earlier_ports.is_some() {
            // Another member may have just made the Service again.
            work.diff.push(difference(format!("{name}.membership"), (), "recorded").routine());
        }
        // A comment of version 1 lists all members under one stack, so it may have this group under another's name.
        // While other groups share the Service, that alone is no reason to write it.
        let may_stay = is_shared && work.action != Action::Adopt;
        let mut is_in_sync = listed.is_some_and(|listed| listed.stack == member.stack || may_stay);
        let fields = [
            ("ports", &live.ports, &ports, earlier_ports),
            ("tags", &live.tags, &tags, earlier.map(|earlier| earlier.tags())),
        ];
        for (what, now, wanted, earlier) in
            fields.into_iter().filter(|(_, now, wanted, _)| now.as_ref() != Some(*wanted))
        {
            is_in_sync = false;
            if is_shared {
                work.warnings.push(format!(
                    "the {what} of {name} change for the whole tailnet with the first group that is applied"
                ));
            }
            work.diff.extend((*now != earlier).then(|| difference(format!("{name}.{what}"), now, wanted)));
        }
        if !is_in_sync {
            work.steps.push(Step::Service(name, ServiceStep::Join { ports, tags }));
        }
    }
    Ok(())
}

/// The Services that the group is a member of, each with its other members.
pub fn memberships<'a>(group: Blueprint, cluster: &str, details: &'a Details) -> Vec<(&'a String, Roster)> {
    let member = member(group, cluster, details);
    details.standalone.services.iter().filter_map(|(name, service)| Some((name, others(service, &member)?))).collect()
}

/// Whether the Service has a member beside the groups with these instances.
pub fn outlives(details: &Details, name: &str, leaving: &BTreeSet<String>) -> bool {
    let roster = details.standalone.services.get(name).and_then(Roster::of).unwrap_or_default();
    roster.members().iter().filter_map(|member| member.instance.as_ref()).any(|instance| !leaving.contains(instance))
}

pub fn has_member_on(details: &Details, name: &str, stack: &str, cluster: &str) -> bool {
    let roster = details.standalone.services.get(name).and_then(Roster::of).unwrap_or_default();
    roster.members().iter().any(|member| member.is_on(stack, cluster))
}

pub fn service_loss(name: &str) -> Loss {
    Loss::of_part(format!("service:{name}"), format!("the Tailscale Service {name} is deleted, with its addresses"))
}

/// The difference that shows the group leaving the Service: that of its entry, or else one of its own.
pub fn departure<'a>(diff: &'a mut Vec<Difference>, name: &str) -> &'a mut Difference {
    let left_over = difference(format!("{name}.membership"), "left over", ());
    let paths: Vec<_> =
        name.strip_prefix("svc:").map(ingress_path).into_iter().chain([left_over.path.clone()]).collect();
    find_or_add(diff, &paths, left_over)
}

/// The Service goes with its last member, and that is a loss. This sees only the group itself, so `handover`
/// corrects it for the other groups that join or leave in the same plan.
pub fn leave(wanted: Blueprint, work: &mut Work) {
    let declared: Vec<_> = wanted.settings.offered().into_iter().map(service_name).collect();
    let memberships = memberships(wanted, &work.subject.cluster.name, work.details);
    for (name, others) in memberships.into_iter().filter(|(name, _)| !declared.contains(name)) {
        let shown = departure(&mut work.diff, name);
        shown.note = Some(format!("deletes the Tailscale Service {name}, unless another group serves it"));
        shown.loss = others.members().is_empty().then(|| service_loss(name));
        work.steps.push(Step::Service(name.clone(), ServiceStep::Leave));
    }
}

impl Tailnet<'_> {
    /// Reads the Service again first: other clusters join and leave it in the same run.
    pub async fn service(&self, name: &str, step: ServiceStep) -> Result<()> {
        let subject = self.subject;
        let member = Member::new(&subject.stack, &subject.cluster.name, &subject.name, Some(self.instance.clone()));
        match step {
            ServiceStep::Join { ports, tags } => self.join(name, &member, ports, tags).await,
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

    async fn join(&self, name: &str, member: &Member, ports: Names, tags: Names) -> Result<()> {
        let live = self.api().service(name).await?;
        let roster = live.as_ref().map(|live| Roster::admitting(live, member)).transpose()?.unwrap_or_default();
        let joined = roster.with(member);
        if let Some(live) = &live {
            check_owner(live, &joined, member, &ports, &tags)?;
        }
        let service = Service {
            name: name.to_owned(),
            comment: Some(joined.comment()),
            ports: Some(ports),
            tags: Some(tags),
            rest: live.map(|live| live.rest).unwrap_or_default(),
        };
        self.task.proceed(&format!("writing the Tailscale Service {name}"))?;
        self.api().put_service(&service).await.with_context(|| format!("cannot write the Tailscale Service {name}"))
    }

    async fn leave(&self, name: &str, member: &Member) -> Result<()> {
        for _ in 0..MOST_LEAVES {
            let Some(live) = self.api().service(name).await? else { return Ok(()) };
            let Some(others) = others(&live, member) else { return Ok(()) };
            self.task.proceed(&format!("leaving the Tailscale Service {name}"))?;
            if others.members().is_empty() {
                return Ok(self.api().delete_service(name).await?);
            }
            self.api().put_service(&Service { comment: Some(others.comment()), ..live }).await?;
        }
        bail!("something keeps putting this group back into its comment; run apply again")
    }
}
