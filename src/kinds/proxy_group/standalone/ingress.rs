//! Ingress without the operator: each entry is a Tailscale Service that every replica advertises.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::membership::{Offer, ServiceStep, check_owner, others};
use super::objects::live_files;
use super::roster::{Member, Names, Roster};
use super::{certificate, https};
use crate::api::kube::Objects;
use crate::api::kube::object::{items, text};
use crate::api::tailscale::Service;
use crate::kinds::proxy_group::anchor;
use crate::kinds::proxy_group::backend::BackendService;
use crate::kinds::proxy_group::observe::Details;
use crate::kinds::proxy_group::settings::{Blueprint, ingress_path};
use crate::kinds::proxy_group::spec::Mode;
use crate::kinds::proxy_group::work::{Work, find_or_add};
use crate::kinds::proxy_group::write::Step;
use crate::model::{Action, Difference, Loss};
use crate::text::{digest, list_some};

/// How the name of every serve config starts.
const SERVE_CONFIG: &str = "serve-config";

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

/// Each entry's ports.
pub fn ports(group: Blueprint<'_>) -> BTreeMap<&String, Names> {
    let name = |port: &u16| format!("tcp:{port}");
    let tcp = group.settings.ingress.iter().map(|(entry, forwards)| (entry, forwards.keys().map(name).collect()));
    tcp.chain(group.settings.https.keys().map(|entry| (entry, [name(&https::PORT)].into()))).collect()
}

/// Refuses a replacement whose successor could not offer its entries. A Service that the other mode made
/// goes with the old group, unless other groups keep it there.
pub fn check_services(wanted: Blueprint, old: Blueprint, cluster: &str, details: &Details) -> Result<()> {
    certificate::check_namespace_is_private(wanted, details)?;
    check_new_backends(wanted, None, details)?;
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

fn difference(path: String, before: impl Serialize, after: impl Serialize) -> Difference {
    Difference { path, ..Difference::new([], before, after) }
}

/// Refuses a new backend that does not exist. One that has gone since makes the group unhealthy, and stops no other change.
pub fn check_new_backends(wanted: Blueprint, earlier: Option<Blueprint>, details: &Details) -> Result<()> {
    let known = earlier.map(BackendService::of_all_entries).unwrap_or_default();
    for backend in BackendService::of_all_entries(wanted) {
        if !known.iter().any(|known| known.id == backend.id && known.port == backend.port) {
            backend.check_reachable(&details.standalone.backends)?;
        }
    }
    Ok(())
}

pub fn join(wanted: Blueprint, earlier: Option<Blueprint>, work: &mut Work) -> Result<()> {
    let details = work.details;
    let member = member(wanted, &work.subject.cluster.name, details);
    for (entry, ports) in ports(wanted) {
        let name = service_name(entry);
        let offer = Offer { ports, tags: wanted.tags(), devices: details.standalone.devices() };
        let before = earlier.and_then(|earlier| Some((self::ports(earlier).remove(entry)?, earlier.tags())));
        let is_in_sync = match details.standalone.services.get(&name) {
            Some(live) => compare_service(live, &member, &offer, before, work)?,
            None => {
                work.diff.extend(before.map(|_| difference(name.clone(), (), "created")));
                false
            }
        };
        if !is_in_sync {
            work.steps.push(Step::Service(name, ServiceStep::Join(offer)));
        }
    }
    Ok(())
}

/// Whether the Service is as the group wants it, as far as its other members allow. It shows what differs, unless
/// that follows from an edit of the group's earlier ports and tags, which are in `before`.
fn compare_service(
    live: &Service,
    member: &Member,
    offer: &Offer,
    before: Option<(Names, Names)>,
    work: &mut Work,
) -> Result<bool> {
    let name = &live.name;
    let roster = Roster::admitting(live, member)?;
    check_owner(live, &roster.with(member), member, offer)?;
    let others = roster.without(member);
    let is_shared = !others.members().is_empty();
    let listed = roster.find(member).filter(|listed| listed.name == member.name);
    if listed.is_none() && before.is_some() {
        // Another member may have just made the Service again.
        work.diff.push(difference(format!("{name}.membership"), (), "recorded").routine());
    }
    // A comment of version 1 lists all members under one stack, so it may have this group under another's name.
    // While other groups share the Service, that alone is no reason to write it.
    let may_stay = is_shared && work.action != Action::Adopt;
    let is_listed = listed.is_some_and(|listed| listed.stack == member.stack || may_stay);
    let (earlier_ports, earlier_tags) = before.unzip();

    let moved_to = listed.and_then(|listed| listed.ports.as_ref());
    let has_moved = moved_to == Some(&offer.ports);
    let mut has_ports = moved_to.is_none();
    if live.ports.as_ref() != Some(&offer.ports) {
        let unmoved = others.unmoved(&offer.ports);
        let must_wait = !unmoved.is_empty() && work.details.standalone.served_by_others.contains(name);
        if must_wait {
            work.warnings.push(format!(
                "{name} keeps its ports until all of its groups have the new ones; meanwhile a group that lacks one of the old gets no traffic"
            ));
        }
        has_ports = must_wait && has_moved;
        if !has_ports && live.ports != earlier_ports {
            let shown = difference(format!("{name}.ports"), &live.ports, &offer.ports);
            work.diff.push(Difference { routine: has_moved, ..shown });
        }
    }

    let has_tags = live.tags.as_ref() == Some(&offer.tags);
    if !has_tags && is_shared {
        work.warnings
            .push(format!("the tags of {name} change for the whole tailnet with the first group that is applied"));
    }
    if !has_tags && live.tags != earlier_tags {
        work.diff.push(difference(format!("{name}.tags"), &live.tags, &offer.tags));
    }
    Ok(is_listed && has_ports && has_tags)
}

/// Whether the group has moved to other ports than those that the Service keeps for its other members.
pub fn has_moved_ahead(details: &Details, name: &str) -> bool {
    let instance = details.group.as_ref().and_then(|group| group.anchor.as_ref()).map(anchor::instance);
    members(details, name).iter().any(|member| member.instance == instance && member.ports.is_some())
}

/// The Services that the group is a member of, each with its other members.
pub fn memberships<'a>(group: Blueprint, cluster: &str, details: &'a Details) -> Vec<(&'a String, Roster)> {
    let member = member(group, cluster, details);
    details.standalone.services.iter().filter_map(|(name, service)| Some((name, others(service, &member)?))).collect()
}

/// The Service's roster.
pub fn members(details: &Details, name: &str) -> Vec<Member> {
    details.standalone.services.get(name).and_then(Roster::of).unwrap_or_default().members().to_vec()
}

/// The loss of a Service's last group. `gone` are the members that stay on its roster, though they no longer exist.
pub fn service_loss(name: &str, gone: &[Member]) -> Loss {
    let text = if gone.is_empty() {
        format!("the Tailscale Service {name} is deleted, with its addresses")
    } else {
        let names: Vec<_> = gone.iter().map(|member| member.name.as_str()).collect();
        format!("the Tailscale Service {name} loses its last host, since {} no longer exists", list_some(&names))
    };
    Loss::of_part(format!("service:{name}"), text)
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
        shown.loss = others.members().is_empty().then(|| service_loss(name, &[]));
        work.steps.push(Step::Service(name.clone(), ServiceStep::Leave));
    }
}
