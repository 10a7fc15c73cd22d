//! Who has marked a resource, and what that allows.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use super::change::ON_REMOVE_PATH;
use super::marker::{Marker, OnRemove, Unreadable};
use super::{Action, Difference};

pub const ADOPTION_NOTE: &str =
    "exists already and is taken over; if another tool manages it, make that tool let go first";

/// The markers on one resource.
#[derive(Clone, Debug, Default)]
pub struct Claims {
    pub ours: Option<Result<Marker, Unreadable>>,
    /// By stack.
    pub others: BTreeMap<String, Result<Marker, Unreadable>>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "its ownership marker {0}; to start afresh, clear it with `trueup destroy --release --target` and this address"
)]
pub struct OwnMarkerUnreadable(Unreadable);

impl Claims {
    /// Sorts markers, each with its stack's name, into ours and the others'.
    pub fn new(stack: &str, markers: impl IntoIterator<Item = (String, Result<Marker, Unreadable>)>) -> Self {
        // Most resources carry only our marker, so it never goes into `others`. A map allocates room for many
        // entries at its first insert and keeps it, which would add up over every resource of a large fleet.
        let mut claims = Self::default();
        for (owner, marker) in markers {
            if owner == stack {
                claims.ours = Some(marker);
            } else {
                claims.others.insert(owner, marker);
            }
        }
        claims
    }

    /// Our marker, where other stacks may have theirs beside it.
    pub fn our_marker(&self) -> Result<Option<&Marker>> {
        match &self.ours {
            None => Ok(None),
            Some(Ok(marker)) => Ok(Some(marker)),
            Some(Err(why)) => bail!(OwnMarkerUnreadable(why.clone())),
        }
    }

    /// Our marker, on a resource that only one stack may own.
    pub fn sole(&self) -> Result<Option<&Marker>> {
        if let Some(other) = self.others.keys().next() {
            bail!(
                "stack {other} owns it; drop it from this manifest, or let go of it there with `trueup destroy --release --target` and this address"
            );
        }
        self.our_marker()
    }

    /// Our marker, if there is one that can be read.
    pub fn our_readable(&self) -> Option<&Marker> {
        self.ours.as_ref()?.as_ref().ok()
    }

    /// What becomes of the resource when it is not declared.
    pub fn fate(&self, how: Removal) -> Result<Fate> {
        if self.ours.is_none() {
            return Ok(Fate::NotOurs);
        }
        if how == Removal::MarkerOnly {
            return Ok(Fate::Release);
        }
        self.our_marker()?.map_or(Ok(Fate::NotOurs), |marker| Fate::under(marker.on_remove))
    }

    /// The `onRemove` that holds for a part of a declared resource. Where the entry names none, the marker's
    /// holds, so that a forgotten file cannot lift a protection and use that at once.
    pub fn on_remove(&self, declared: Option<OnRemove>) -> Option<OnRemove> {
        declared.or(self.our_readable().map(|marker| marker.on_remove))
    }

    /// Whether a stack, this one or another, made the resource rather than took it over.
    pub fn is_made_by_a_stack(&self) -> bool {
        self.readable().any(|marker| !marker.adopted)
    }

    /// Under `onRemove: refuse`, refuses a replacement and the removal of a part.
    pub fn check_protection(&self, declared: Option<OnRemove>, action: Action, diff: &[Difference]) -> Result<()> {
        let mut losses = diff.iter().filter_map(|difference| difference.loss.as_ref());
        let part = losses.find(|loss| loss.is_part).map(|loss| loss.text.as_str());
        match part.or((action == Action::Replace).then_some("it would be replaced")) {
            Some(loss) if self.on_remove(declared) == Some(OnRemove::Refuse) => bail!(
                "{loss}, but it has `onRemove: refuse`; declare that again, or give the entry another `onRemove` if it should go"
            ),
            _ => Ok(()),
        }
    }

    pub fn readable(&self) -> impl Iterator<Item = &Marker> {
        self.ours.iter().chain(self.others.values()).flatten()
    }

    /// The names of the stacks that have a marker here.
    pub fn owners(&self, stack: &str) -> Vec<String> {
        self.ours.iter().map(|_| stack.to_owned()).chain(self.others.keys().cloned()).collect()
    }
}

/// What becomes of the stack's resources that are not declared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Removal {
    /// What each one's `onRemove` says.
    AsMarked,
    /// `destroy --release`, which clears even a marker that cannot be read.
    MarkerOnly,
}

/// What a run does with a resource that is not declared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// The stack has no marker on it, so it is left alone.
    NotOurs,
    /// Only the marker goes.
    Release,
    /// It is deleted, and what it has installed stays.
    Preserve,
    Delete,
}

impl Fate {
    pub fn under(on_remove: OnRemove) -> Result<Self> {
        match on_remove {
            OnRemove::Delete => Ok(Self::Delete),
            OnRemove::Preserve => Ok(Self::Preserve),
            OnRemove::Release => Ok(Self::Release),
            OnRemove::Refuse => bail!(
                "it would be removed, but it has `onRemove: refuse`; declare it again, with another `onRemove` if it should go"
            ),
        }
    }
}

/// Whether a run may replace a resource that it is only now taking over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IfUnowned {
    /// The user chooses the name, so what has it may be another's thing altogether.
    Refuse,
    /// The name says what it is, so the entry's own `onRemove: delete` is licence enough.
    Allow,
}

/// How a declared resource stands to the stack before this run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// Nothing is there.
    New,
    /// It is there, and the stack is about to take it over.
    Unowned,
    /// The stack made it.
    Made,
    /// The stack took it over earlier.
    Adopted,
}

impl Standing {
    /// Of a resource that exists, with the stack's marker if it has one.
    pub fn of_existing(ours: Option<&Marker>) -> Self {
        match ours {
            None => Self::Unowned,
            Some(marker) if marker.adopted => Self::Adopted,
            Some(_) => Self::Made,
        }
    }
}

/// The terms on which the stack holds a declared resource. Every kind takes these decisions from here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tenure {
    pub standing: Standing,
    /// It existed before the stack took it.
    pub adopted: bool,
    pub on_remove: OnRemove,
    /// The entry states `onRemove`, which is otherwise a default.
    is_stated: bool,
}

impl Tenure {
    /// Taking a resource over is no licence to delete it, so it is released unless the entry says
    /// otherwise. `if_made` is the kind's default for what the stack has made.
    pub fn new(standing: Standing, declared: Option<OnRemove>, if_made: OnRemove) -> Self {
        let adopted = matches!(standing, Standing::Unowned | Standing::Adopted);
        let default = if adopted { OnRemove::Release } else { if_made };
        Self { adopted, ..Self::outright(standing, declared, default) }
    }

    /// As [`Tenure::new`], where whatever the stack declares counts as made by it, whoever was there first.
    pub fn outright(standing: Standing, declared: Option<OnRemove>, if_made: OnRemove) -> Self {
        Self { standing, adopted: false, on_remove: declared.unwrap_or(if_made), is_stated: declared.is_some() }
    }

    pub fn takes_over(self) -> bool {
        self.standing == Standing::Unowned
    }

    /// What a write that brings the resource into line is called.
    pub fn action(self) -> Action {
        match self.standing {
            Standing::New => Action::Create,
            Standing::Unowned => Action::Adopt,
            Standing::Made | Standing::Adopted => Action::Update,
        }
    }

    pub fn adoption_note(self) -> Option<String> {
        self.takes_over().then(|| ADOPTION_NOTE.to_owned())
    }

    /// A marker with these terms, to which a kind adds what it owns.
    pub fn marker(self, placements: &BTreeSet<String>) -> Marker {
        Marker { on_remove: self.on_remove, adopted: self.adopted, placements: placements.clone(), ..Marker::default() }
    }

    /// Adds to `diff` how the terms in `marker` differ from those `before`. Of a first marker it shows only
    /// `onRemove`, and that only where the entry states it or the resource is taken over.
    pub fn show_terms(self, diff: &mut Vec<Difference>, before: Option<&Marker>, marker: &Marker) {
        match before {
            Some(before) => Difference::of_marker(diff, before, marker),
            None if self.takes_over() || self.is_stated => {
                diff.push(Difference::new([ON_REMOVE_PATH], (), self.on_remove))
            }
            None => {}
        }
    }

    /// Refuses to delete a resource and make it anew unless its `onRemove` would delete it. `fixed` are
    /// the changes that cannot be made in place, and `what` is a name such as "the group".
    pub fn check_replacement(self, fixed: &[Difference], what: &str, if_unowned: IfUnowned) -> Result<()> {
        let describe = |change: &Difference| format!("`{}` from {} to {}", change.path, change.before, change.after);
        let changed = fixed.iter().map(describe).collect::<Vec<_>>().join(" and ");
        ensure!(
            !self.takes_over() || if_unowned == IfUnowned::Allow,
            "it exists and is not this stack's, so changing {changed} would replace it; declare it as it is to adopt it, or use another name"
        );
        ensure!(
            self.on_remove == OnRemove::Delete,
            "changing {changed} replaces {what}, which its `onRemove: {}` does not allow; set `onRemove: delete`",
            self.on_remove.word()
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use OnRemove::{Delete, Preserve, Refuse, Release};

    use super::*;

    fn marker(on_remove: OnRemove) -> Marker {
        Marker { on_remove, ..Marker::default() }
    }

    #[test]
    fn only_what_the_stack_made_or_was_told_to_delete_may_be_replaced() {
        for (standing, declared, if_unowned, on_remove, may_replace) in [
            (Standing::Made, None, IfUnowned::Refuse, Delete, true),
            (Standing::Made, Some(Refuse), IfUnowned::Allow, Refuse, false),
            (Standing::Adopted, None, IfUnowned::Allow, Release, false),
            (Standing::Adopted, Some(Delete), IfUnowned::Refuse, Delete, true),
            (Standing::Unowned, Some(Delete), IfUnowned::Refuse, Delete, false),
            (Standing::Unowned, Some(Delete), IfUnowned::Allow, Delete, true),
            (Standing::Unowned, None, IfUnowned::Allow, Release, false),
        ] {
            let tenure = Tenure::new(standing, declared, Delete);
            let is_allowed = tenure.check_replacement(&[], "it", if_unowned).is_ok();
            assert_eq!((tenure.on_remove, is_allowed), (on_remove, may_replace), "{standing:?} {declared:?}");
        }
    }

    #[test]
    fn only_our_own_readable_marker_lets_a_resource_be_deleted() {
        let damaged = || Err(Unreadable::Damaged("it is cut short"));
        for (owner, found, how, fate) in [
            ("test", Ok(marker(Delete)), Removal::AsMarked, Some(Fate::Delete)),
            ("test", Ok(marker(Preserve)), Removal::AsMarked, Some(Fate::Preserve)),
            ("test", Ok(marker(Refuse)), Removal::AsMarked, None),
            ("test", Ok(marker(Refuse)), Removal::MarkerOnly, Some(Fate::Release)),
            ("test", damaged(), Removal::AsMarked, None),
            ("test", damaged(), Removal::MarkerOnly, Some(Fate::Release)),
            ("other", Ok(marker(Delete)), Removal::AsMarked, Some(Fate::NotOurs)),
            ("other", damaged(), Removal::MarkerOnly, Some(Fate::NotOurs)),
        ] {
            let claims = Claims::new("test", [(owner.to_owned(), found)]);
            assert_eq!(claims.fate(how).ok(), fate, "{claims:?} {how:?}");
        }
    }

    #[test]
    fn a_weaker_on_remove_is_a_loss_and_a_stronger_one_is_not() {
        for (before, after, is_loss) in
            [(Refuse, Release, true), (Release, Preserve, true), (Preserve, Delete, true), (Delete, Refuse, false)]
        {
            let mut diff = Vec::new();
            Difference::of_marker(&mut diff, &marker(before), &marker(after));
            assert_eq!(diff[0].loss.is_some(), is_loss, "{before:?} to {after:?}");
        }
    }

    #[test]
    fn refuse_protects_parts_until_the_entry_says_otherwise() {
        let part = [Difference::new(["web"], 1, ()).removing_part("web", "web goes")];
        for (marked, declared, is_allowed) in
            [(Refuse, None, false), (Delete, Some(Refuse), false), (Refuse, Some(Delete), true), (Release, None, true)]
        {
            let claims = Claims::new("test", [("test".to_owned(), Ok(marker(marked)))]);
            assert_eq!(claims.check_protection(declared, Action::Update, &part).is_ok(), is_allowed);
            assert_eq!(claims.check_protection(declared, Action::Replace, &[]).is_ok(), is_allowed);
            assert!(
                claims
                    .check_protection(
                        declared,
                        Action::Update,
                        &[Difference::new(["role"], 1, ()).losing("role", "it goes")]
                    )
                    .is_ok()
            );
        }
    }
}
