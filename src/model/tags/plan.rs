//! Decides what one resource's rules do to its tags, and to the stack's hold on them.

use anyhow::{Result, bail, ensure};

use super::holdings::{Holding, Holdings};
use super::rules::{Policy, Rule, Rules};
use super::{Keys, TAG_FIELD, TagEdit, Tags, shown};
use crate::model::{Claims, Difference, Edit, Marker, Overwritten, Values};
use crate::text::redact;

/// A resource's tags as they are.
#[derive(Clone, Copy)]
pub struct Tagged<'a> {
    pub tags: &'a Tags,
    pub claims: &'a Claims,
    pub keys: Keys,
}

impl<'a> Tagged<'a> {
    pub(super) fn find(self, key: &str) -> Option<(&'a String, &'a String)> {
        self.keys.find(self.tags, key)
    }

    pub(super) fn value(self, key: &str) -> Option<&'a String> {
        self.keys.value(self.tags, key)
    }

    /// The other stack that has declared a value for the key.
    pub fn claimant(self, key: &str) -> Option<&'a str> {
        self.other_holder(key, Holding::is_exclusive)
    }

    fn other_holder(self, key: &str, counts: impl Fn(&Holding) -> bool) -> Option<&'a str> {
        let holds_it = |marker: &Marker| Holdings::of(marker).get(key, self.keys).is_some_and(&counts);
        let mut others = self.claims.others.iter();
        others.find(|(_, marker)| marker.as_ref().is_ok_and(holds_it)).map(|(stack, _)| stack.as_str())
    }
}

/// One tag that changes. Its key has the live spelling.
struct Step {
    key: String,
    cause: Cause,
}

enum Cause {
    Set(String),
    /// It takes the value of the old key, which goes in a step of its own.
    RenamedFrom {
        old: String,
        value: String,
    },
    RenamedTo(String),
    /// The stack added it, and no rule names it any more.
    Dropped,
    /// No rule names it any more, and it gets back the value that the last change overwrote.
    Restored(String),
    /// Its rule is `null`.
    Cleared,
}

/// What brings a resource's tags into line with its rules. The marker's own tags are no part of it.
pub struct TagPlan<'a> {
    live: Tagged<'a>,
    rules: &'a Rules,
    held_before: Holdings,
    held_after: Holdings,
    steps: Vec<Step>,
    uninherited: Vec<&'a str>,
}

impl<'a> TagPlan<'a> {
    pub fn new(rules: &'a Rules, live: Tagged<'a>) -> Result<Self> {
        Self::inheriting(rules, live, &Tags::new())
    }

    /// For a node pool. `of_cluster` are the tags that its cluster will have.
    pub fn inheriting(rules: &'a Rules, live: Tagged<'a>, of_cluster: &Tags) -> Result<Self> {
        let held_before = live.claims.our_marker()?.map(Holdings::of).unwrap_or_default();
        let mut plan = Self {
            live,
            rules,
            held_before,
            held_after: Holdings::default(),
            steps: Vec::new(),
            uninherited: Vec::new(),
        };
        for (key, rule) in rules {
            match rule {
                Rule::Value(value) => plan.own(key, value)?,
                Rule::Policy(policy) => plan.follow(key, policy, of_cluster)?,
                Rule::Absent if plan.is_renamed_away(key) => {}
                Rule::Absent => plan.remove(key, Cause::Cleared)?,
            }
        }
        plan.drop_unnamed();
        plan.restore_unnamed();
        Ok(plan)
    }

    fn is_renamed_away(&self, key: &str) -> bool {
        self.rules.values().filter_map(Rule::renamed_from).any(|old| self.live.keys.same(old, key))
    }

    fn is_named(&self, key: &str) -> bool {
        self.live.keys.find(self.rules, key).is_some() || self.is_renamed_away(key)
    }

    fn hold_before(&self, key: &str) -> Option<&Holding> {
        self.held_before.get(key, self.live.keys)
    }

    /// Whether the tag is there because the stack added it.
    fn was_added(&self, key: &str) -> bool {
        self.hold_before(key).zip(self.live.value(key)).is_some_and(|(hold, value)| hold.added(value))
    }

    /// Keeps the marker's spelling, so that respelling a key in the manifest takes no write.
    fn hold(&mut self, key: &str, hold: Holding) {
        let spelling = self.live.keys.find(&self.held_before.0, key).map_or(key, |(held, _)| held.as_str());
        self.held_after.0.insert(spelling.to_owned(), hold);
    }

    fn step(&mut self, key: &str, cause: Cause) {
        let spelling = self.live.find(key).map_or(key, |(live, _)| live.as_str());
        self.steps.push(Step { key: spelling.to_owned(), cause });
    }

    fn check_unclaimed(&self, key: &str) -> Result<()> {
        if let Some(stack) = self.live.claimant(key) {
            bail!("stack {stack} owns the tag `{key}`; drop it from one of the two manifests");
        }
        let is_anybodys = self.hold_before(key).is_none() && self.live.find(key).is_some();
        let mut others = self.live.claims.others.iter();
        match others.find_map(|(stack, marker)| Some((stack, marker.as_ref().err()?))) {
            Some((stack, why)) if is_anybodys => {
                bail!("stack {stack} may own the tag `{key}`, but its marker {why}; fix that stack first")
            }
            _ => Ok(()),
        }
    }

    fn own(&mut self, key: &str, value: &str) -> Result<()> {
        self.check_unclaimed(key)?;
        let live = self.live.value(key);
        let was_there_first =
            self.hold_before(key) == Some(&Holding::Taken) || (live.is_some() && !self.was_added(key));
        self.hold(key, if was_there_first { Holding::Taken } else { Holding::Added });
        if live.is_none_or(|live| live != value) {
            self.step(key, Cause::Set(value.to_owned()));
        }
        Ok(())
    }

    fn remove(&mut self, key: &str, cause: Cause) -> Result<()> {
        let Some(value) = self.live.value(key) else { return Ok(()) };
        self.check_unclaimed(key)?;
        if let Some(stack) = self.live.other_holder(key, |hold| hold.added(value)) {
            bail!(
                "stack {stack} gives the tag `{key}` a default, and would set it again; drop it from one of the two manifests"
            );
        }
        self.step(key, cause);
        Ok(())
    }

    /// The value is the cluster's, else the resource's own under either key, else the default.
    fn follow(&mut self, key: &'a str, policy: &Policy, of_cluster: &Tags) -> Result<()> {
        let inherited = if policy.inherit { self.live.keys.value(of_cluster, key) } else { None };
        if let Some((old, value)) = policy.renamed_from.as_ref().and_then(|old| self.live.find(old)) {
            return self.rename(old, key, value, inherited);
        }
        if let Some(value) = inherited {
            return self.own(key, value);
        }
        if policy.inherit && policy.default.is_none() {
            self.uninherited.push(key);
        }
        match (self.live.value(key), &policy.default, self.hold_before(key).cloned()) {
            (None, Some(default), _) if self.live.claimant(key).is_none() => {
                self.hold(key, Holding::filled_with(default));
                self.step(key, Cause::Set(default.clone()));
            }
            // The marker keeps its record of the default even after somebody has replaced the value.
            // Such an edit is no drift, and dropping the record would take a write.
            (Some(_), Some(_), Some(hold @ Holding::Filled(_))) => self.hold(key, hold),
            (Some(_), _, Some(hold)) if policy.inherit => self.hold(key, hold),
            _ => {}
        }
        Ok(())
    }

    /// The value is the resource's own and must outlive the rule, so the stack never counts it as added.
    fn rename(&mut self, old: &str, new: &str, value: &str, inherited: Option<&String>) -> Result<()> {
        let present = self.live.value(new);
        for (whose, other) in [("", present), ("the cluster's ", inherited)] {
            let Some(other) = other else { continue };
            ensure!(
                other == value,
                "the tag `{old}` is {} and {whose}`{new}` is {}, so renaming it would lose one of them; make them equal, or remove the wrong one",
                shown(old, value),
                shown(new, other)
            );
        }
        self.remove(old, Cause::RenamedTo(new.to_owned()))?;
        if present.is_none() || inherited.is_some() {
            self.check_unclaimed(new)?;
        }
        if present.is_none() {
            self.step(new, Cause::RenamedFrom { old: old.to_owned(), value: value.to_owned() });
        }
        if inherited.is_some() {
            self.hold(new, Holding::Taken);
        }
        Ok(())
    }

    /// Removes the tags that the stack added and that no rule names any more.
    ///
    /// Two stacks that set a key at the same time can both have it in their markers. Such a tag is left in
    /// place, because the other stack still wants it.
    fn drop_unnamed(&mut self) {
        let goes = |key: &&String| !self.is_named(key) && self.was_added(key) && self.live.claimant(key).is_none();
        let dropped: Vec<_> = self.held_before.0.keys().filter(goes).cloned().collect();
        for key in dropped {
            self.step(&key, Cause::Dropped);
        }
    }

    fn restore_unnamed(&mut self) {
        for (field, original) in self.live.claims.our_readable().iter().flat_map(|marker| &marker.record.originals) {
            let Some((key, original)) = field.strip_prefix(TAG_FIELD).zip(original.as_str()) else { continue };
            let differs = self.live.value(key).is_some_and(|value| value != original);
            if differs && !self.is_named(key) && self.hold_before(key) == Some(&Holding::Taken) {
                self.step(key, Cause::Restored(original.to_owned()));
            }
        }
    }
}

/// What was decided.
impl TagPlan<'_> {
    /// Leaves in place the tags that the stack added and no longer declares.
    pub fn keep_dropped(&mut self) {
        self.steps.retain(|step| !matches!(step.cause, Cause::Dropped | Cause::Restored(_)));
    }

    pub fn edit(&self) -> TagEdit {
        let mut edit = TagEdit::default();
        for Step { key, cause } in &self.steps {
            match cause {
                Cause::Set(value) | Cause::Restored(value) | Cause::RenamedFrom { value, .. } => {
                    edit.set.insert(key.clone(), value.clone());
                }
                Cause::RenamedTo(_) | Cause::Dropped | Cause::Cleared => edit.remove.push(key.clone()),
            }
        }
        edit
    }

    /// Whether a key that the edit removes has handed its value on. Where setting and removing are
    /// two requests, it must go only once the new key is there.
    pub fn is_renamed(&self, removed: &str) -> bool {
        self.steps.iter().any(|step| step.key == removed && matches!(step.cause, Cause::RenamedTo(_)))
    }

    /// The tags once the edit is made.
    pub fn result(&self) -> Tags {
        self.edit().applied_to(self.live.tags)
    }

    /// The marker with the tags that the stack holds once the edit is made.
    pub fn record_in(&self, marker: Marker) -> Marker {
        self.held_after.record_in(marker)
    }

    pub fn holds_any(&self) -> bool {
        !self.held_after.0.is_empty()
    }

    /// The keys that go, other than by a rename, of those that the stack added.
    pub fn removes_own(&self) -> impl Iterator<Item = &str> {
        let removals = self.steps.iter().filter(|step| matches!(step.cause, Cause::Dropped | Cause::Cleared));
        removals.map(|step| step.key.as_str()).filter(|key| self.was_added(key))
    }

    /// The existing tags that become the stack's.
    pub fn taken_over(&self) -> Vec<&str> {
        let is_taken = |key: &str, hold: &Holding| {
            hold.is_exclusive() && !self.hold_before(key).is_some_and(Holding::is_exclusive)
        };
        let taken = self.held_after.0.iter().filter(|(key, hold)| is_taken(key, hold));
        taken.filter_map(|(key, _)| Some(self.live.find(key)?.0.as_str())).collect()
    }

    /// The same as a rollout records it.
    pub fn change(&self) -> Edit {
        let (mut undo, mut overwritten, mut cleared) = (Values::new(), Vec::new(), Vec::new());
        for Step { key, cause } in &self.steps {
            let (field, value) = (format!("{TAG_FIELD}{key}"), self.live.value(key).map(String::as_str));
            let is_own = self.hold_before(key).is_some_and(Holding::is_exclusive) || self.was_added(key);
            if let (Cause::Set(_), Some(value), false) = (cause, value, is_own) {
                overwritten.push(Overwritten {
                    path: format!("tags.{key}"),
                    field: field.clone(),
                    value: value.into(),
                });
            }
            if matches!(cause, Cause::Cleared | Cause::RenamedTo(_)) && !self.was_added(key) {
                cleared.push(field.clone());
            }
            undo.insert(field, value.into());
        }
        Edit { overwritten, cleared, ..Edit::new(self.diff(), Some(undo)) }
    }

    /// What is set, then what is removed, with the losses marked.
    pub fn diff(&self) -> Vec<Difference> {
        let mut diff: Vec<_> = self.steps.iter().map(|step| self.difference(step)).collect();
        diff.sort_by_key(|difference| difference.after.is_null());
        diff
    }

    fn difference(&self, Step { key, cause }: &Step) -> Difference {
        let (path, before) = (["tags", key.as_str()], self.live.value(key));
        match cause {
            Cause::Set(value) => Difference::new(path, before, value),
            Cause::Restored(value) => Difference::new(path, before, value).noting("as it was before the stack set it"),
            Cause::RenamedFrom { old, value } if redact::hides(old, value) => {
                Difference::secret(path, before, value).noting(format!("renamed from {old}"))
            }
            Cause::RenamedFrom { old, value } => {
                Difference::new(path, before, value).noting(format!("renamed from {old}"))
            }
            Cause::RenamedTo(new) => Difference::new(path, before, ()).noting(format!("renamed to {new}")),
            Cause::Cleared if !self.was_added(key) => Difference::new(path, before, ()).removing_part(
                format!("tag:{key}"),
                format!("the tag `{key}`, which the stack did not add, is removed"),
            ),
            Cause::Cleared | Cause::Dropped => Difference::new(path, before, ()),
        }
    }

    /// Says in words what the diff does not: which tags the stack takes over, lets go and leaves alone.
    /// Empty when neither the tags nor the stack's hold on them change.
    pub fn notes(&self) -> Vec<String> {
        if self.steps.is_empty() && self.held_before == self.held_after {
            return Vec::new();
        }
        let taken = self.taken_over();
        let taken = (!taken.is_empty()).then(|| format!("takes over the existing tags {}", taken.join(", ")));
        let is_let_go = |key: &&String| {
            !self.held_after.0.contains_key(*key) && !self.steps.iter().any(|step| self.live.keys.same(&step.key, key))
        };
        let let_go = self.held_before.0.keys().filter(is_let_go).map(|key| match self.live.find(key) {
            Some((key, value)) => format!("the tag `{key}` stays at {}; `null` clears it", shown(key, value)),
            None => format!("the tag `{key}` is gone already"),
        });
        let is_foreign = |key: &String| {
            self.live.keys.marker_part(key).is_none() && self.hold_before(key).is_none() && !self.is_named(key)
        };
        let foreign = self.live.tags.keys().any(is_foreign).then(|| "tags that others set are kept".to_owned());
        taken.into_iter().chain(let_go).chain(foreign).collect()
    }

    /// The rules that the resource will still break once the edit is made.
    pub fn warnings(&self) -> Vec<String> {
        let result = self.result();
        let breaches = self.rules.iter().filter_map(|(key, rule)| {
            rule.policy()?.breach(key, self.live.keys.value(&result, key).map(String::as_str))
        });
        let uninherited = self.uninherited.iter().map(|key| format!("its cluster has no tag `{key}` to inherit"));
        breaches.chain(uninherited).collect()
    }
}
