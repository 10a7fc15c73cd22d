//! The steps of a group in operator mode.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use url::Url;

use super::objects::{self, Rendered};
use super::{Inherited, Observed, PROXY_CLASS, PROXY_GROUP, cleanup, health, retry, rollout};
use crate::api::kube::object::{INGRESS, SERVICE, items};
use crate::api::kube::{Id, Object, Objects};
use crate::kinds::kubernetes;
use crate::kinds::proxy_group::backend::BackendService;
use crate::kinds::proxy_group::observe::Details;
use crate::kinds::proxy_group::settings::{Blueprint, DEFAULT_TAG, REPLICAS_PATH, ingress_path};
use crate::kinds::proxy_group::spec::{ApiServerMode, GroupType};
use crate::kinds::proxy_group::work::{Work, last_replica};
use crate::kinds::proxy_group::write::Step;
use crate::model::{Health, Loss};

pub fn ids(blueprint: Blueprint, observed: &Observed) -> Vec<Id> {
    let objects = Rendered::new(blueprint, &Inherited::default(), observed, &Objects::new()).into_objects();
    objects.into_iter().map(|object| object.id).chain([objects::own_class(blueprint)]).collect()
}

/// Refuses a group that refers to something which is missing or unfit.
pub fn check(wanted: Blueprint, observed: &Observed) -> Result<()> {
    if let Some(id) = objects::cluster_class(wanted) {
        let Some(class) = observed.classes.get(&id) else {
            bail!(
                "there is no proxy class `{}`, in `proxyClasses` or in the cluster; declare it, or correct `proxyClass`",
                id.name
            );
        };
        if let Some(invalid) = health::of_class(class).filter(Health::is_broken) {
            bail!("{}", invalid.reason);
        }
    }
    if let Some(name) = wanted.settings.tailnet.as_ref().filter(|_| observed.lacks_tailnet) {
        bail!("the cluster has no Tailnet `{name}`; create it for the operator, or correct `tailnet`");
    }
    ensure!(
        wanted.settings.https.is_empty() || observed.ingress_class.is_some(),
        "`https` needs the operator's IngressClass, and the cluster has none; install the operator with `ingressClass.enabled: true`"
    );
    for backend in BackendService::of_tcp_entries(wanted) {
        backend.pods(&observed.backends)?;
    }
    for backend in BackendService::of_https_entries(wanted) {
        backend.ingress_port(&observed.backends)?;
    }
    Ok(())
}

pub fn plan(declared: Blueprint, earlier: Option<Blueprint>, work: &mut Work) -> Result<()> {
    let Details { held, operator: observed, .. } = work.details;
    let live = held.get(&PROXY_GROUP.cluster_id(declared.name));
    let inherited = Inherited::new(live, earlier.map(|earlier| earlier.settings), declared.settings);
    let settings = inherited.fill(declared.settings)?;
    let wanted = Blueprint { settings: &settings, ..declared };
    note_inherited(declared, &inherited, work);

    let recorded = Inherited::recorded(live);
    let earlier_settings = earlier.map(|earlier| recorded.fill(earlier.settings)).transpose()?;
    let earlier = earlier_settings.as_ref().map(|settings| Blueprint { settings, ..declared });
    for backend in BackendService::of_all_entries(wanted) {
        kubernetes::check_namespace(&work.subject.cluster, &backend.id.namespace)?;
    }
    check(wanted, observed)?;
    if let Some(live) = live {
        check_devices_follow(wanted, earlier, &inherited, live, observed)?;
    }
    work.expect(
        earlier.map(|earlier| Rendered::new(earlier, &recorded, observed, held).into_objects()).unwrap_or_default(),
    );

    let Rendered { class, group, fronts } = Rendered::new(wanted, &inherited, observed, held);
    let is_kept = |id: &Id| fronts.iter().any(|front| front.id == *id);
    let going: Vec<_> = held.values().filter(|object| is_front(object) && !is_kept(&object.id)).collect();
    let class_id = class.as_ref().map(|class| class.id.clone());
    let edits_class = class.as_ref().is_some_and(|class| work.changes(class, &["spec"]));
    if live.is_some_and(|live| has_devices(live, observed))
        && (edits_class || work.changes(&group, &["spec", "proxyClass"]))
    {
        rollout::check_visible(observed.pod_set.as_ref())?;
    }
    if let Some(class) = class
        && work.differs(&class)?
    {
        work.steps.push(Step::Apply(if edits_class { rollout::next_edition(class) } else { class }));
    }
    change_group(wanted, group, class_id.as_ref(), &going, work)?;
    if let Some(live) = live {
        mark_losses(wanted, earlier, live, work)?;
    }
    work.steps.extend(observed.rivals.iter().cloned().map(Step::AwaitGone));
    fronts.into_iter().try_for_each(|front| work.apply(front))?;

    let class_in_use = class_id.or(objects::cluster_class(wanted));
    for id in held.keys().filter(|id| id.of == PROXY_CLASS && class_in_use.as_ref() != Some(*id)) {
        work.remove(id);
    }
    retry::plan(&PROXY_GROUP.cluster_id(wanted.name), work);
    if work.steps.is_empty() {
        rollout::unstick(work);
    }
    Ok(())
}

/// Says in the plan what comes from the live group.
fn note_inherited(declared: Blueprint, inherited: &Inherited, work: &mut Work) {
    for (field, value) in inherited.restored(declared.settings) {
        let is_about_it = |path: &str| match field {
            "proxyClass" => matches!(path.split('.').next(), Some("proxyClass" | "class" | "image")),
            _ => path == field,
        };
        if let Some(shown) = work.diff.iter_mut().find(|difference| is_about_it(&difference.path)) {
            shown.note = Some(format!("{field} returns to {value}, which it was before"));
        }
    }
    if let Some(class) = inherited.class().filter(|_| objects::has_only_an_image(declared.settings))
        && let Some(shown) = work.diff.iter_mut().find(|difference| difference.path == "image")
    {
        shown.note = Some(format!("in a copy of its ProxyClass {class}"));
    }
}

/// The operator makes its StatefulSet only once each replica has a key.
fn has_devices(live: &Object, observed: &Observed) -> bool {
    !items(&live["status"]["devices"]).is_empty() || observed.pod_set.as_ref().is_some_and(|pods| pods.replicas() > 0)
}

/// Refuses a change that would not reach the devices that exist.
fn check_devices_follow(
    wanted: Blueprint,
    earlier: Option<Blueprint>,
    inherited: &Inherited,
    live: &Object,
    observed: &Observed,
) -> Result<()> {
    let tailnet = live["spec"]["tailnet"].as_str().filter(|name| !name.is_empty());
    ensure!(
        inherited.tailnet(wanted.settings) == tailnet,
        "a ProxyGroup cannot move to another tailnet; leave `tailnet` as it is, or add a group of another name and remove this one"
    );

    let or_default = |tags: Option<BTreeSet<String>>| tags.unwrap_or_else(|| [DEFAULT_TAG.to_owned()].into());
    let before = or_default(serde_json::from_value(live["spec"]["tags"].clone()).ok());
    let after = or_default(inherited.tags(wanted.settings));
    // The devices have not followed an edit that is put back either.
    let is_put_back = earlier.is_some_and(|earlier| earlier.settings.tags == wanted.settings.tags);
    ensure!(
        before == after || is_put_back || !has_devices(live, observed) || wanted.settings.replicas == Some(0),
        "the operator does not retag devices, so they would keep {}; retag them in Tailscale's console and set `spec.tags` of {} with kubectl, or add a group of another name and remove this one",
        Vec::from_iter(before).join(", "),
        live.id
    );
    Ok(())
}

fn is_front(object: &Object) -> bool {
    object.id.of == SERVICE || object.id.of == INGRESS
}

/// Writes the ProxyGroup and removes the entries that go, in the order in which it has a pod for that.
fn change_group(
    wanted: Blueprint,
    group: Object,
    class: Option<&Id>,
    going: &[&Object],
    work: &mut Work,
) -> Result<()> {
    let live = work.details.held.get(&group.id);
    let differs = work.differs(&group)?;
    let needs_a_pod = live.is_some_and(|live| cleanup::needs_a_pod(live, going.iter().copied()));
    let ends_empty = wanted.settings.replicas == Some(0);
    let must_wake = ends_empty && needs_a_pod && live.is_some_and(cleanup::has_no_replicas);
    let id = group.id.clone();

    if differs {
        work.steps.extend(class.cloned().map(Step::AwaitClass));
    }
    if must_wake {
        work.steps.push(Step::Apply(cleanup::woken(&group)));
    } else if differs && !ends_empty {
        work.steps.push(Step::Apply(group.clone()));
    }
    work.steps.extend(needs_a_pod.then_some(Step::AwaitAvailable(id)));
    for front in going {
        match objects::offered_name(front) {
            Some(name) => work.remove_entry(Some(ingress_path(&name)), &front.id, service_loss(&name)),
            None => work.remove_egress_service(&front.id),
        }
    }
    if must_wake || (differs && ends_empty) {
        work.steps.push(Step::Apply(group));
    }
    Ok(())
}

fn service_loss(name: &str) -> String {
    format!("the Tailscale Service svc:{name} is deleted, with its addresses, unless another cluster serves it")
}

/// Marks what a change of the ProxyGroup itself takes away.
fn mark_losses(wanted: Blueprint, earlier: Option<Blueprint>, live: &Object, work: &mut Work) -> Result<()> {
    let of_field = |path: &str| [path.to_owned(), format!("{}.spec.{path}", live.id.short())];
    if wanted.settings.replicas == Some(0) && !cleanup::has_no_replicas(live) && !cleanup::is_woken(live) {
        check_not_in_use(live, &work.details.operator)?;
        work.mark_loss(&live.id, &of_field(REPLICAS_PATH), last_replica());
    }

    let (before, after) = (earlier.map(|earlier| &earlier.settings.kube_api_server), &wanted.settings.kube_api_server);
    let is_declared = after.hostname.is_some() || before.is_some_and(|before| before.hostname.is_some());
    let name = live["spec"]["kubeAPIServer"]["hostname"].as_str().unwrap_or(wanted.name);
    if wanted.form.group_type == GroupType::KubeApiServer && is_declared && name != after.hostname_or(wanted.name) {
        check_not_in_use(live, &work.details.operator)?;
        let loss = format!("the Tailscale Service svc:{name} is deleted, with its addresses");
        work.mark_loss(
            &live.id,
            &of_field("kubeAPIServer.hostname"),
            Loss::of_part(format!("service:svc:{name}"), loss),
        );
    }
    // Under the other mode, this run's requests would reach the API server as somebody else.
    let has_mode = after.mode.is_some() || before.is_some_and(|before| before.mode.is_some());
    let was_noauth = live["spec"]["kubeAPIServer"]["mode"] == "noauth";
    if has_mode && was_noauth != (after.mode == Some(ApiServerMode::NoAuth)) {
        check_not_in_use(live, &work.details.operator)?;
    }
    Ok(())
}

/// Refuses to take away the proxy through which this very run reaches the cluster.
fn check_not_in_use(live: &Object, observed: &Observed) -> Result<()> {
    let host = |url: &str| Some(Url::parse(url).ok()?.host_str()?.trim_end_matches('.').to_owned());
    let proxy = live["status"]["url"].as_str().and_then(host);
    match proxy.filter(|proxy| observed.server.as_deref().and_then(host).as_ref() == Some(proxy)) {
        Some(proxy) => bail!(
            "trueup reaches this cluster through the group itself, at {proxy}, and would cut itself off midway; make this change with a `kube` that leads to the API server directly"
        ),
        None => Ok(()),
    }
}

/// The operator needs the group to clean up after its Services and Ingresses, and the class until the group is gone.
pub fn tear_down(group: Blueprint, details: &Details) -> Result<(Vec<Step>, Vec<String>)> {
    let mut steps = Vec::new();
    let mut note = "its ProxyGroup is gone already; check Tailscale's console for devices that it left";
    if let Some(live) = details.held.get(&PROXY_GROUP.cluster_id(group.name)) {
        check_not_in_use(live, &details.operator)?;
        if let Some(users) = details.operator.other_users().filter(|_| !details.operator.is_only_shown) {
            bail!(
                "the group is used by what trueup did not write: {users}; delete that or point it at another group first, or keep the group with `onRemove: release`"
            );
        }
        if cleanup::needs_a_pod(live, details.held.values()) {
            steps.extend(cleanup::has_no_replicas(live).then(|| Step::Wake(live.id.clone())));
            steps.push(Step::AwaitAvailable(live.id.clone()));
        }
        note = "the operator deletes its tailnet devices";
    }
    for of in [INGRESS, SERVICE, PROXY_GROUP, PROXY_CLASS] {
        steps.extend(details.held.keys().filter(|id| id.of == of).cloned().map(Step::Delete));
    }
    Ok((steps, vec![note.to_owned()]))
}
