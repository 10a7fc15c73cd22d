//! The pure planner: what to do with one group.

use anyhow::{Result, bail};

use super::anchor::{self, Group};
use super::observe::Details;
use super::settings::{Blueprint, Form, Settings};
use super::spec::{Mode, Spec};
use super::work::{self, Work};
use super::write::{Step, Write};
use super::{ProxyGroups, edit, operator, standalone};
use crate::api::kube::object::NAMESPACE;
use crate::kind::Subject;
use crate::kinds::kubernetes::{compare, manager, whole};
use crate::model::{Action, Fate, Health, IfUnowned, Marker, OnRemove, Outcome, Proposal, Standing, Tenure};

/// How a group that is in sync is doing.
#[derive(Default)]
pub struct HealthReport {
    pub waiting: Option<Health>,
    /// Its devices and the names that lead through it.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn plan(subject: &Subject<ProxyGroups>, details: &Details) -> Result<Outcome<Write>> {
    match (&subject.spec, &details.group) {
        (Some(spec), _) => declared(subject, spec, details),
        (None, Some(group)) => undeclared(subject, group, details),
        (None, None) => Ok(Outcome::in_sync()),
    }
}

/// `form` says where the group's anchor is, unless it has one already.
fn write(steps: Vec<Step>, details: &Details, form: &Form, name: &str) -> Write {
    let live_anchor = details.group.as_ref().and_then(|group| group.anchor.clone());
    let anchor = live_anchor.as_ref().map_or_else(|| anchor::id(&form.namespace, name), |anchor| anchor.id.clone());
    let mut known = details.held.clone();
    known.extend(live_anchor.map(|anchor| (anchor.id.clone(), anchor)));
    Write { anchor, known, steps }
}

fn undeclared(subject: &Subject<ProxyGroups>, group: &Group, details: &Details) -> Result<Outcome<Write>> {
    let fate = group.claims.fate(subject.removal)?;
    let anchor = match &group.anchor {
        Some(anchor) if fate != Fate::NotOurs => anchor,
        _ => return Ok(Outcome::in_sync()),
    };
    let outcome = if fate == Fate::Delete {
        let form = group.known_form()?;
        let applied = group.applied.clone().unwrap_or_default();
        let old = Blueprint { stack: &subject.stack, name: &subject.name, form, settings: &applied };
        let (steps, notes) = tear_down(old, &subject.cluster.name, details, Vec::new())?;
        let served = Settings {
            replicas: applied.replicas,
            egress: applied.egress,
            ingress: applied.ingress,
            https: applied.https,
            ..Settings::default()
        };
        let diff = [Form::diff(Some(form), None), Settings::diff(&served, &Settings::default())].concat();
        Outcome::change(Proposal::new(Action::Delete, diff, write(steps, details, form, &subject.name))).noting(notes)
    } else {
        let notes = vec!["only the marker goes; the group keeps running".to_owned()];
        let known = [(anchor.id.clone(), anchor.clone())].into();
        let write = Write { anchor: anchor.id.clone(), known, steps: vec![Step::Release] };
        Outcome::change(Proposal::new(Action::Release, Vec::new(), write)).noting(notes)
    };
    // An approval to remove this group does not pass to a later one of the same name.
    Ok(Outcome { target: Some(anchor.uid().to_owned()), ..outcome })
}

/// The steps that remove a group, with `before_anchor` last but one, and what they do to the tailnet.
fn tear_down(
    group: Blueprint,
    cluster: &str,
    details: &Details,
    before_anchor: Vec<Step>,
) -> Result<(Vec<Step>, Vec<String>)> {
    let (mut steps, notes) = match group.form.mode {
        Mode::Standalone => standalone::tear_down(group, cluster, details),
        Mode::Operator => operator::tear_down(group, details)?,
    };
    steps.extend(before_anchor);
    steps.push(Step::Delete(anchor::id(&group.form.namespace, group.name)));
    Ok((steps, notes))
}

fn declared(subject: &Subject<ProxyGroups>, spec: &Spec, details: &Details) -> Result<Outcome<Write>> {
    let group = details.group.as_ref();
    let marked = group.map(|group| group.claims.sole()).transpose()?.flatten();
    let Some((form, settings)) = &details.wanted else { bail!("it was not read") };
    let wanted = Blueprint { stack: &subject.stack, name: &subject.name, form, settings };
    let exists = group.is_some() || !details.held.is_empty();
    let standing = if exists { Standing::of_existing(marked) } else { Standing::New };
    let tenure = Tenure::new(standing, spec.on_remove, OnRemove::Delete);
    let marker = subject.marker(tenure);
    if let Some(group) = group.filter(|group| group.form.as_ref() != Some(form)) {
        return replace(group, wanted, &subject.cluster.name, tenure, details);
    }

    let applied = group.and_then(|group| starting_point(group, wanted, details));
    let mut work = work_out(subject, details, tenure, wanted, applied.as_ref())?;
    if work.steps.is_empty() && group.is_some_and(|group| is_recorded(group, wanted, &marker)) {
        return Ok(settled(wanted, work));
    }

    let mut steps = Vec::new();
    if details.lacks_namespace {
        work.diff.push(whole(&NAMESPACE.cluster_id(&form.namespace), (), "created"));
        steps.push(Step::CreateNamespace(form.namespace.clone()));
    }
    let anchor = |applied| Step::Apply(anchor::object(wanted, &marker, applied, Some(&details.home)));
    steps.push(anchor(applied.as_ref()));
    steps.extend(work.steps);
    steps.push(anchor(Some(settings)));

    let mut diff = work.diff;
    if tenure.takes_over() {
        diff.retain(|difference| !difference.routine);
    }
    tenure.show_terms(&mut diff, marked, &marker);
    if diff.is_empty() {
        diff.push(whole(&anchor::id(&form.namespace, &subject.name), "out of date", "rewritten").routine());
    }
    let proposal = Proposal::new(work.action, diff, write(steps, details, form, &subject.name));
    let edit = edit::edit(applied.as_ref(), settings);
    Ok(Outcome { warnings: work.warnings, edit, ..Outcome::change(proposal) }.noting(tenure.adoption_note()))
}

/// The settings from which the change starts.
fn starting_point(group: &Group, wanted: Blueprint, details: &Details) -> Option<Settings> {
    let applied = group.applied.as_ref()?;
    Some(match (&group.anchor, wanted.form.mode) {
        (None, _) => operator::declared_part(applied, wanted.settings),
        (Some(_), Mode::Operator) => applied.clone(),
        (Some(_), Mode::Standalone) => standalone::less_withdrawn(applied, wanted, &details.held),
    })
}

/// The differences and steps that lead from the applied settings to the wanted ones, but for the anchor's.
fn work_out<'a>(
    subject: &'a Subject<ProxyGroups>,
    details: &'a Details,
    tenure: Tenure,
    wanted: Blueprint,
    applied: Option<&Settings>,
) -> Result<Work<'a>> {
    // A create that was cut off has left an anchor with no settings, and is still a create.
    let action = if applied.is_none() && !tenure.adopted { Action::Create } else { tenure.action() };
    let mut diff = if applied.is_none() { Form::diff(None, Some(wanted.form)) } else { Vec::new() };
    diff.extend(Settings::diff(&applied.cloned().unwrap_or_default(), wanted.settings));
    let mut work = Work::new(subject, details, action, diff);
    let earlier = applied.map(|settings| Blueprint { settings, ..wanted });
    match wanted.form.mode {
        Mode::Standalone => standalone::plan(wanted, earlier, &mut work)?,
        Mode::Operator => operator::plan(wanted, earlier, &mut work)?,
    }
    Ok(work)
}

/// Whether the anchor holds these settings and this marker.
fn is_recorded(group: &Group, wanted: Blueprint, marker: &Marker) -> bool {
    let finished = anchor::object(wanted, marker, Some(wanted.settings), group.home.as_ref());
    group.anchor.as_ref().is_some_and(|live| compare(&finished, live, &manager(wanted.stack)).changes.is_empty())
}

/// For a group whose settings are all written.
fn settled(group: Blueprint, work: Work) -> Outcome<Write> {
    let Work { details, action, diff, last_steps, mut warnings, .. } = work;
    let health = health(group, details);
    warnings.extend(health.warnings);
    let outcome = if last_steps.is_empty() {
        health.waiting.map_or_else(|| Outcome::in_sync().noting(health.notes), Outcome::wait)
    } else {
        let proposal = Proposal::new(action, diff, write(last_steps, details, group.form, group.name));
        Outcome::change(Proposal { held_by: health.waiting, step: Some("last"), ..proposal })
    };
    Outcome { warnings, ..outcome }
}

pub fn health(group: Blueprint, details: &Details) -> HealthReport {
    match group.form.mode {
        Mode::Standalone => standalone::health(group, details),
        Mode::Operator => operator::health(group, details),
    }
}

/// Only removes the old group. The next round of the apply finds nothing there, and creates the new one.
fn replace(
    group: &Group,
    wanted: Blueprint,
    cluster: &str,
    tenure: Tenure,
    details: &Details,
) -> Result<Outcome<Write>> {
    let form = group.known_form()?;
    // A ProxyGroup with no anchor is in no namespace, so that is nothing to change.
    let namespace = if group.anchor.is_some() { &form.namespace } else { &wanted.form.namespace };
    let mut diff = Form::diff(Some(&Form { namespace: namespace.clone(), ..form.clone() }), Some(wanted.form));
    tenure.check_replacement(&diff, "the group", IfUnowned::Refuse)?;

    // Nothing is removed unless its successor can be built.
    let ids = match wanted.form.mode {
        Mode::Standalone => standalone::ids(wanted),
        Mode::Operator => {
            operator::check(wanted, &details.operator).map(|()| operator::ids(wanted, &details.operator))?
        }
    };
    let mut awaited = Vec::new();
    for foreign in ids.iter().filter_map(|id| details.foreign.get(id)) {
        match form.mode == Mode::Operator && operator::owns(foreign) {
            true => awaited.push(Step::AwaitGone(foreign.id.clone())),
            false => work::refuse(foreign)?,
        }
    }
    let applied = group.applied.clone().unwrap_or_default();
    let old = Blueprint { form, settings: &applied, ..wanted };
    standalone::check_services(wanted, old, cluster, details)?;
    let (steps, notes) = tear_down(old, cluster, details, awaited)?;
    diff.extend(Settings::diff(&applied, wanted.settings));
    let proposal = Proposal::new(Action::Replace, diff, write(steps, details, form, wanted.name));
    let warnings = Vec::from_iter(standalone::listing_warning(wanted));
    Ok(Outcome { warnings, ..Outcome::change(proposal) }.noting(notes))
}
