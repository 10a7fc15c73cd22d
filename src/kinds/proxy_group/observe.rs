//! Reads all that planning one group takes.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::anchor::{self, GROUP_LABEL, Group, Home};
use super::settings::{Blueprint, Certificates, Form, Settings};
use super::spec::{GroupType, Mode, Spec};
use super::{ProxyGroups, operator, standalone};
use crate::api::kube::object::NAMESPACE;
use crate::api::kube::{Id, KubeClient, Object, Objects};
use crate::api::tailscale::Tailscale;
use crate::kind::{Session, Subject};
use crate::kinds::kubernetes;
use crate::model::Fate;

#[derive(Default)]
pub struct Details {
    pub group: Option<Group>,
    /// What the manifest wants, once the cluster has settled the mode.
    pub wanted: Option<(Form, Settings)>,
    pub lacks_namespace: bool,
    /// What a write records in the anchor.
    pub home: Home,
    /// The group's own objects, without the anchor.
    pub held: Objects,
    /// Objects of others that have the names of the group's.
    pub foreign: Objects,
    pub standalone: standalone::Observed,
    pub operator: operator::Observed,
}

pub async fn inspect(
    session: &Session,
    memory: &standalone::Memory,
    subject: &Subject<ProxyGroups>,
    live: Option<&Group>,
) -> Result<Details> {
    let kube = KubeClient::new(&session.api, &subject.cluster);
    let mut details = Details { group: live.cloned(), ..Details::default() };
    if let Some(spec) = subject.spec.as_ref().filter(|_| live.is_none_or(|group| group.anchor.is_none())) {
        kubernetes::check_namespace(&subject.cluster, spec.namespace())?;
        // An anchor that has lost its label is not in the survey.
        let anchor = kube.get(&anchor::id(spec.namespace(), &subject.name)).await?;
        details.group = anchor.map(|anchor| Group::from_anchor(&subject.stack, anchor)).or(details.group);
    }
    let claims = details.group.as_ref().map(|group| group.claims.clone()).unwrap_or_default();
    let spec = subject.spec.as_ref().filter(|_| claims.sole().is_ok());
    let is_deleted =
        subject.spec.is_none() && !subject.in_full && matches!(claims.fate(subject.removal), Ok(Fate::Delete));
    if let Some(spec) = spec {
        details.settle(kube, subject, spec).await?;
    } else if !is_deleted && !subject.in_full {
        return Ok(details);
    }

    let (group, wanted) = (details.group.clone(), details.wanted.clone());
    let form = match &group {
        Some(group) => group.form.as_ref(),
        None => wanted.as_ref().map(|(form, _)| form),
    };
    let Some(form) = form else { return Ok(details) };
    let applied = group.as_ref().and_then(|group| group.applied.clone()).unwrap_or_default();
    let earlier = Blueprint { stack: &subject.stack, name: &subject.name, form, settings: &applied };
    let wanted = wanted.as_ref().map(|(form, settings)| Blueprint { form, settings, ..earlier });
    details.read_objects(kube, earlier, wanted, subject.in_full).await?;
    if form.mode == Mode::Standalone {
        details.standalone.read_pods(kube, memory, earlier, &details.held).await?;
    } else {
        details.operator.read_pods(kube, earlier).await?;
        let nudged = details.held.values().filter(|object| memory.has_nudged(object));
        details.operator.nudged = nudged.map(|object| object.id.clone()).collect();
    }
    if let Some(wanted) = wanted.filter(|wanted| wanted.form.mode == Mode::Operator) {
        let live = details.held.get(&operator::PROXY_GROUP.cluster_id(wanted.name)).filter(|_| wanted.form == form);
        details
            .operator
            .read_referred(kube, wanted, &operator::Inherited::new(live, Some(&applied), wanted.settings))
            .await?;
    }
    if !is_deleted {
        details.standalone.read_backends(kube, [earlier].into_iter().chain(wanted)).await?;
    }
    if is_deleted || wanted.is_some() {
        details.read_tailnet(kube, &session.api.tailscale, memory, earlier, wanted).await?;
    }
    if let Some(wanted) = wanted.filter(|wanted| standalone::has_certificates(*wanted)) {
        let is_successor = wanted.form != form;
        details.settle_https(kube, &session.api.tailscale, wanted, &applied, is_successor).await?;
    }
    Ok(details)
}

impl Details {
    /// Settles the mode and the namespace of a declared group.
    async fn settle(&mut self, kube: KubeClient<'_>, subject: &Subject<ProxyGroups>, spec: &Spec) -> Result<()> {
        let namespace = spec.namespace();
        kubernetes::check_namespace(&subject.cluster, namespace)?;
        let mode = match (spec.mode, kube.serves(operator::PROXY_GROUP).await?) {
            (Some(Mode::Operator), false) => bail!(
                "the cluster has no ProxyGroup CRD (proxygroups.tailscale.com); install Tailscale's operator, or use `mode: standalone`"
            ),
            (None, true) => bail!(
                "Tailscale's operator is installed here, so the group must say who runs it; add `mode: operator` or `mode: standalone`"
            ),
            (mode, _) => mode.unwrap_or(Mode::Standalone),
        };
        if mode == Mode::Operator && self.group.as_ref().is_none_or(|group| group.anchor.is_none()) {
            self.group = operator::find_unanchored(kube, subject, namespace).await?;
        }
        let anchor = self.group.as_ref().and_then(|group| group.anchor.as_ref());
        if anchor.is_none_or(|anchor| anchor.id.namespace != namespace) {
            self.lacks_namespace = match kube.get(&NAMESPACE.cluster_id(namespace)).await {
                // Whoever may not read namespaces may not create one, and has been given rights in this one.
                Err(error) if error.is(403) => false,
                found => found?.is_none(),
            };
        }
        self.wanted = Some((
            Form { mode, group_type: spec.group_type, namespace: namespace.to_owned() },
            Settings::of(spec, mode),
        ));
        Ok(())
    }

    /// Adds what is observed of a standalone group's HTTPS entries to the wanted settings.
    async fn settle_https(
        &mut self,
        kube: KubeClient<'_>,
        tailscale: &Tailscale,
        wanted: Blueprint<'_>,
        applied: &Settings,
        is_successor: bool,
    ) -> Result<()> {
        let https = standalone::with_tls_stated(wanted, applied, &self.standalone.backends);
        let mut settings = Settings { https, ..wanted.settings.clone() };
        settings.certificates = if is_successor {
            // It starts from nothing, but the names of its Secrets must be free.
            Certificates { tailnet: tailscale.dns_name().await?, ..Certificates::default() }
        } else {
            standalone::progress(Blueprint { settings: &settings, ..wanted }, self)
        };
        standalone::read_other_secrets(kube, Blueprint { settings: &settings, ..wanted }, self).await?;
        self.wanted = Some((wanted.form.clone(), settings));
        Ok(())
    }

    /// Reads what a change of a standalone group, or to one, rests on in the tailnet.
    async fn read_tailnet(
        &mut self,
        kube: KubeClient<'_>,
        tailscale: &Tailscale,
        memory: &standalone::Memory,
        earlier: Blueprint<'_>,
        wanted: Option<Blueprint<'_>>,
    ) -> Result<()> {
        let mut forms = vec![earlier.form];
        forms.extend(wanted.map(|wanted| wanted.form));
        forms.retain(|form| form.mode == Mode::Standalone);
        if forms.is_empty() {
            return Ok(());
        }
        tailscale.check_access().await?;
        if forms.iter().any(|form| form.group_type == GroupType::Ingress) {
            self.standalone.read_services(tailscale).await?;
        }
        if earlier.form.mode != Mode::Standalone {
            return Ok(());
        }
        if let Some(wanted) = wanted.filter(|wanted| wanted.form == earlier.form) {
            self.standalone.read_logins(kube, tailscale, memory, wanted, &mut self.held).await?;
            self.standalone.read_hosts(tailscale, wanted).await?;
        }
        self.home = standalone::confirm_home(tailscale, earlier, self).await?;
        Ok(())
    }

    fn ids(&self, blueprint: Blueprint) -> Vec<Id> {
        match blueprint.form.mode {
            Mode::Standalone => standalone::ids(blueprint),
            Mode::Operator => operator::ids(blueprint, &self.operator),
        }
    }

    /// Lists by label, since a run may have stopped before it recorded an object; and reads by
    /// name too, since an object may have lost its label, or be somebody else's.
    async fn read_objects(
        &mut self,
        kube: KubeClient<'_>,
        earlier: Blueprint<'_>,
        wanted: Option<Blueprint<'_>>,
        in_full: bool,
    ) -> Result<()> {
        let mut of_standalone: Vec<_> = [earlier].into_iter().chain(wanted).collect();
        of_standalone.retain(|blueprint| blueprint.form.mode == Mode::Standalone);
        let mut listed = self.operator.read(kube, earlier, wanted, in_full).await?;
        if earlier.form.mode == Mode::Standalone {
            listed.extend(standalone::list(kube, earlier).await?);
            listed.extend(self.standalone.budgets.read(kube, earlier).await?);
        }
        listed.extend(self.standalone.read_monitor(kube, &of_standalone).await?);
        let mut found: Objects = listed.into_iter().map(|object| (object.id.clone(), object)).collect();

        let mut own: BTreeSet<Id> = found.keys().cloned().chain(self.ids(earlier)).collect();
        let mut named = own.clone();
        if let Some(wanted) = wanted {
            named.extend(self.ids(wanted));
            if wanted.form == earlier.form {
                own.extend(self.ids(wanted));
            }
        }
        let unread: Vec<_> = named.into_iter().filter(|id| !found.contains_key(id)).collect();
        found.extend(operator::get_served(kube, unread).await?);

        // A ProxyGroup that something else made is ours only by adoption.
        let adopts = self.group.as_ref().is_some_and(|group| !group.claims.is_made_by_a_stack());
        let is_ours = |object: &Object| {
            let is_made_by_us = kubernetes::is_applied_by_trueup(object)
                && object.label(GROUP_LABEL).is_none_or(|name| name == earlier.name)
                && !operator::owns(object);
            own.contains(&object.id) && (is_made_by_us || (adopts && object.id.of == operator::PROXY_GROUP))
        };
        (self.held, self.foreign) = found.into_iter().partition(|(_, object)| is_ours(object));
        Ok(())
    }
}
