//! The pure planner: what to do with one set.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::controller::{self, Controller};
use super::helm::Release;
use super::objects::{Blueprint, RUNNER_SET};
use super::observe::{Details, Site};
use super::parts::{self, Part};
use super::pod::{self, Inherited};
use super::registration::Registration;
use super::spec::{Spec, Texts};
use super::work::{Wanted, Work};
use super::write::{Step, Write};
use super::{RunnerSets, coexist, credentials, diff, edit, health, losses, removal};
use crate::api::kube::{Object, Objects};
use crate::kind::Subject;
use crate::kind::environment::Unset;
use crate::kinds::kubernetes::{self, FieldChange, Fields, compare, is_applied_by, manager};
use crate::model::{Action, Difference, IfUnowned, Marker, OnRemove, Outcome, Proposal, Standing, Tenure};
use crate::text::digest;

pub fn plan(subject: &Subject<RunnerSets>, details: &Details) -> Result<Outcome<Write>> {
    let Some(site) = &details.site else { return Ok(Outcome::in_sync()) };
    let Some(spec) = &subject.spec else { return removal::undeclared(site, &subject.stack, subject.removal) };
    let planner = Planner::new(subject, spec, site, details)?;
    let mut outcome = match (&details.former, site.set()) {
        (Some(former), _) => planner.move_from(former)?,
        (None, None) => planner.create()?,
        (None, Some(old)) if old.is_terminating() => planner.make_way(old)?,
        (None, Some(live)) => planner.update(live)?,
    };
    outcome.warnings.extend(credentials::unset(spec, &details.environment).iter().map(Unset::warning));
    outcome.warnings.extend(details.helm_release.as_ref().map(Release::warning));
    // The diff hides the credentials, so this is what ties an approval to them.
    let target = digest(&json!(planner.secrets.values().collect::<Vec<_>>()).to_string());
    Ok(Outcome { target: Some(target), ..outcome })
}

struct Planner<'a> {
    stack: &'a str,
    spec: &'a Spec,
    site: &'a Site,
    details: &'a Details,
    controller: Controller,
    secrets: BTreeMap<Part, Texts>,
    /// The marker that the site has now.
    marked: Option<&'a Marker>,
    /// The marker that it is to have.
    marker: Marker,
    tenure: Tenure,
}

/// The controller that will run the set, once the cluster is known to have all that the entry needs.
fn check_cluster(spec: &Spec, site: &Site, details: &Details) -> Result<Controller> {
    ensure!(
        details.has_crd,
        "the cluster has no AutoscalingRunnerSet CRD (autoscalingrunnersets.actions.github.com); {}",
        controller::INSTALL
    );
    let controller = Controller::choose(&site.controllers, spec)?;
    controller.check_features(spec)?;
    ensure!(
        !details.lacks_namespace,
        "namespace {} does not exist, or is being deleted; create it first",
        spec.namespace
    );
    credentials::check_existing(spec, &site.referred)?;
    Ok(controller)
}

impl<'a> Planner<'a> {
    fn new(subject: &'a Subject<RunnerSets>, spec: &'a Spec, site: &'a Site, details: &'a Details) -> Result<Self> {
        let marked = site.claims.sole()?;
        let controller = check_cluster(spec, site, details)?;
        let secrets = credentials::resolve(spec, &details.environment, site)?;

        // An anchor outlives its set, so a marker alone does not make a later set of that name ours.
        let is_ours = |set: &Object| marked.is_some() && is_applied_by(&subject.stack, set);
        let adopts = site.set().is_some_and(|set| !set.is_terminating() && !is_ours(set));
        let former = details.former.as_ref().map(|former| former.claims.sole()).transpose()?.flatten();
        let standing = match former.or(marked) {
            _ if adopts => Standing::Unowned,
            Some(marker) => Standing::of_existing(Some(marker)),
            None => Standing::New,
        };
        let tenure = Tenure::new(standing, spec.on_remove, OnRemove::Delete);
        let marker = subject.marker(tenure);
        Ok(Self { stack: &subject.stack, spec, site, details, controller, secrets, marked, marker, tenure })
    }

    /// The objects to have, given the live set that stays, if one does.
    fn wanted(&self, staying: Option<&Object>) -> Wanted {
        let mut live: Objects = self.site.objects.clone();
        live.retain(|id, _| id.of != RUNNER_SET || staying.is_some());
        let owners = staying.map(|set| Fields::of(set, &manager(self.stack)).field("spec")).unwrap_or_default();
        let inherited = match staying {
            Some(set) if self.marker.adopted => {
                Inherited::of(&set["spec"]["template"]["spec"], &owners.field("template").field("spec"))
            }
            _ => Inherited::default(),
        };
        let blueprint = Blueprint {
            stack: self.stack,
            spec: self.spec,
            controller: &self.controller,
            secrets: &self.secrets,
            pod: pod::build(self.spec, &inherited, self.details.kubernetes_minor),
            live: &live,
            has_foreign_certificate: staying.is_some_and(|set| !set["spec"]["githubServerTLS"].is_null())
                && !owners.field("githubServerTLS").is_ours(),
        };
        let mark = |(part, object): (Part, Object)| match part {
            Part::ManagerRole => (part, kubernetes::marked(object, self.stack, &self.marker)),
            _ => (part, object),
        };
        let parts: Vec<_> = blueprint.parts().into_iter().map(mark).collect();
        let mut set = blueprint.set();
        if let Some(live) = staying {
            coexist::keep_spellings(&mut set, live);
        }
        Wanted { set: self.with_cleanup_annotations(set, &parts), parts }
    }

    /// When the set goes, the controller lifts its finalizer only from the parts that the set's annotations name.
    /// So they name each part that is written now. They also name a part that the stack wrote earlier and that
    /// the entry now refers to as an existing object, since that part still has the finalizer.
    fn with_cleanup_annotations(&self, mut set: Object, written: &[(Part, Object)]) -> Object {
        let used = parts::used_by(&set);
        for part in Part::ALL {
            let is_written = written.iter().any(|(own, _)| *own == part);
            let is_kept = (self.site.part(part))
                .is_some_and(|object| used.contains(&object.id) && is_applied_by(self.stack, object));
            if (is_written || is_kept)
                && let Some(key) = part.cleanup_annotation()
            {
                set = set.with_annotation(&key, &self.site.id(part).name);
            }
        }
        set
    }

    fn update(&self, live: &Object) -> Result<Outcome<Write>> {
        let wanted = self.wanted(Some(live));
        let changes = compare(&wanted.set, live, &manager(self.stack)).changes;
        let fixed: Vec<_> = changes.iter().filter(|change| coexist::alters_fixed(change)).map(diff::of_set).collect();
        if !fixed.is_empty() {
            self.tenure.check_replacement(&fixed, "the set", IfUnowned::Refuse)?;
            return self.make_way(live);
        }
        coexist::check_set(&wanted.set, live, &manager(self.stack))?;

        let shown = |change: &FieldChange| match losses::of_set(self.site, change) {
            Some(loss) => diff::of_set(change).losing("account", loss),
            None => diff::of_set(change),
        };
        let mut work = Work::new(self.site, self.stack, changes.iter().map(shown).collect());
        work.write_parts(&wanted, &changes)?;
        if !changes.is_empty() {
            work.steps.push(Step::Apply(wanted.set.clone()));
        }
        work.drop_surplus(&wanted);
        if work.steps.is_empty() {
            return Ok(Outcome::settled(health::waiting(self.site, live)));
        }
        let mut notes = Vec::from_iter(self.tenure.adoption_note());
        if changes.iter().any(|change| change.path.first().is_some_and(|section| section == "spec")) {
            notes.push("restarts the listener; running jobs go on".to_owned());
            work.steps.extend(self.site.listeners.iter().cloned().map(Box::new).map(Step::AwaitRestart));
        }
        let edit = edit::of_update(self.site, live, self.stack, &changes, &self.secrets);
        Ok(Outcome { edit, ..self.propose(self.tenure.action(), work, "write") }.noting(notes))
    }

    /// All that making a new set takes, where `of_set` is what the plan shows of the set itself.
    fn building(&self, wanted: &Wanted, of_set: Vec<Difference>) -> Result<Work<'a>> {
        let mut work = Work::new(self.site, self.stack, of_set);
        work.write_parts(wanted, &[])?;
        work.steps.push(Step::Apply(wanted.set.clone()));
        work.drop_surplus(wanted);
        Ok(work)
    }

    fn create(&self) -> Result<Outcome<Write>> {
        let entry = diff::of_entry(&self.spec.values, &self.controller.version, &self.details.environment);
        let wanted = self.wanted(None);
        let mut outcome = self.propose(Action::Create, self.building(&wanted, entry)?, "write");
        outcome.edit = edit::of_creation(&wanted.set);
        if self.marker.adopted {
            outcome
                .warnings
                .push("the adopted set has gone, and is made anew with only what the entry declares".into());
        }
        Ok(outcome)
    }

    /// Shows the whole change, but only removes the old set. The next round of the apply creates the new one.
    fn make_way(&self, old: &Object) -> Result<Outcome<Write>> {
        let wanted = self.wanted(None);
        let mut work = self.building(&wanted, diff::of_successor(old, &wanted.set))?;

        // The old set leaves GitHub with its Secret, so new credentials go first only if they are for the same place.
        let is_same_place = Registration::of(old).url == Registration::of(&wanted.set).url;
        let mut first = Vec::new();
        for (part, object) in &wanted.parts {
            let is_needed = matches!(part, Part::ManagerRole | Part::ManagerBinding)
                || (*part == Part::GitHubSecret && is_same_place);
            if is_needed && !work.steps.iter().any(|step| step.dropped() == Some(&object.id)) {
                first.push(Step::Apply(object.clone()));
            }
        }
        removal::check_deletable(self.site, old, &first)?;
        work.steps = first;
        work.steps.push(Step::DeleteSet(old.id.clone()));
        let (action, note) = if old.is_terminating() {
            (Action::Create, "an earlier set of this name is still being deleted")
        } else {
            (Action::Replace, removal::JOBS_NOTE)
        };
        Ok(self.propose(action, work, "set").noting([note.to_owned()]))
    }

    fn move_from(&self, former: &Site) -> Result<Outcome<Write>> {
        if self.marked.is_none()
            && let Some(set) = self.site.set()
        {
            bail!(
                "it cannot move from namespace {}, since {} exists and is not this stack's; remove one of the two",
                former.namespace,
                set.id
            );
        }
        if let Some(set) = former.set().filter(|set| !is_applied_by(self.stack, set)) {
            bail!("it cannot move, since this stack never wrote {}; declare it where it is to adopt it", set.id);
        }
        let mut shown = vec![Difference::new(["namespace"], &former.namespace, &self.site.namespace)];
        self.tenure.check_replacement(&shown, "the set", IfUnowned::Refuse)?;
        let wanted = self.wanted(None);
        if let Some(old) = former.set() {
            shown.extend(diff::of_successor(old, &wanted.set));
        }
        // Nothing is removed unless its successor can be built.
        let mut work = Work::new(self.site, self.stack, shown);
        work.write_parts(&wanted, &[])?;
        work.diff.retain(|difference| !difference.routine);
        if let Some(before) = former.claims.sole()?.filter(|before| self.weakens(before)) {
            Difference::of_marker(&mut work.diff, before, &self.marker);
        }
        removal::tear_down(former, self.stack, Action::Replace, work.diff)
    }

    fn weakens(&self, before: &Marker) -> bool {
        self.marker.on_remove < before.on_remove
    }

    fn propose(&self, action: Action, work: Work, step: &'static str) -> Outcome<Write> {
        let Work { mut diff, steps, .. } = work;
        // A set that someone else made beside our old anchor is adopted with a new marker, which is not
        // compared with the old one. If its `onRemove` is weaker, though, the plan must show that loss.
        let before = self.marked.filter(|before| before.adopted == self.marker.adopted || self.weakens(before));
        self.tenure.show_terms(&mut diff, before, &self.marker);
        // Housekeeping is shown only where it is all that an update does.
        if action != Action::Update || diff.iter().any(|difference| !difference.routine) {
            diff.retain(|difference| !difference.routine);
        }
        let write = Write { known: self.site.objects.clone(), steps };
        Outcome::change(Proposal { step: Some(step), ..Proposal::new(action, diff, write) })
    }
}
