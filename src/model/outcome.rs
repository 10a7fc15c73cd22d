//! What a kind's planner says of one resource.

use super::{Action, Address, Difference, Edit, Health, Placeholders};

/// A planner's decision, and what else it found out. `W` is the kind's write, as data.
#[derive(Clone, Debug)]
pub struct Outcome<W> {
    pub decision: Decision<W>,
    /// Shown under the change, in the plan and once it is done.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// The changes that must succeed first.
    pub after: Vec<Address>,
    /// What a moving reference, such as `latest`, stands for. Apply and saved plans keep to it.
    pub pin: Option<String>,
    /// The live identity of the target, such as a cluster's ARN, so that an approval stays with it.
    pub target: Option<String>,
    /// Tells the live resource from a later one of the same name. The driver fills it in.
    pub instance: Option<String>,
    /// What the change does to what the resource runs.
    pub edit: Edit,
    /// The version that the change brings, for a kind whose versions have an order.
    pub version: Option<String>,
    /// It is a revert or a rollback, which waits for nothing. The driver fills it in.
    pub goes_back: bool,
    /// Whether a later run could undo it, from what the marker will hold. The driver fills it in.
    pub is_on_record: bool,
    /// It leaves a value that the resource has failed with. The driver fills it in.
    pub is_way_out: bool,
    pub placeholders: Placeholders,
}

#[derive(Clone, Debug)]
pub enum Decision<W> {
    /// It is as declared and healthy, or it is none of the stack's business.
    InSync,
    /// There is nothing to write, but it is not healthy yet.
    Wait(Health),
    Change(Proposal<W>),
}

/// A change to one resource, with the next write that it takes.
#[derive(Clone, Debug)]
pub struct Proposal<W> {
    pub action: Action,
    pub diff: Vec<Difference>,
    /// What must end before the write may be sent.
    pub held_by: Option<Health>,
    /// Tells the writes apart where several in turn lie behind one diff.
    pub step: Option<&'static str>,
    /// A removal that leaves the resource, or its software, in place.
    pub stays: bool,
    pub write: W,
}

impl<W> Proposal<W> {
    pub fn new(action: Action, diff: Vec<Difference>, write: W) -> Self {
        Self { action, diff, held_by: None, step: None, stays: action == Action::Release, write }
    }
}

impl<W> From<Decision<W>> for Outcome<W> {
    fn from(decision: Decision<W>) -> Self {
        Self {
            decision,
            notes: Vec::new(),
            warnings: Vec::new(),
            after: Vec::new(),
            pin: None,
            target: None,
            instance: None,
            edit: Edit::default(),
            version: None,
            goes_back: false,
            is_on_record: false,
            is_way_out: false,
            placeholders: Placeholders::new(),
        }
    }
}

impl<W> Outcome<W> {
    pub fn in_sync() -> Self {
        Decision::InSync.into()
    }

    pub fn wait(waiting: Health) -> Self {
        Decision::Wait(waiting).into()
    }

    /// For a resource that needs no write: a wait if it is not healthy, else in sync.
    pub fn settled(trouble: Option<Health>) -> Self {
        trouble.map_or_else(Self::in_sync, Self::wait)
    }

    pub fn change(proposal: Proposal<W>) -> Self {
        Decision::Change(proposal).into()
    }

    pub fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub fn proposal(&self) -> Option<&Proposal<W>> {
        match &self.decision {
            Decision::Change(proposal) => Some(proposal),
            Decision::InSync | Decision::Wait(_) => None,
        }
    }

    /// As a plan lists it. `None` when it is in sync.
    pub fn action(&self) -> Option<Action> {
        match &self.decision {
            Decision::InSync => None,
            Decision::Wait(_) => Some(Action::Wait),
            Decision::Change(proposal) => Some(proposal.action),
        }
    }

    /// What must end before anything is written, or before the resource counts as done.
    pub fn waiting(&self) -> Option<&Health> {
        match &self.decision {
            Decision::InSync => None,
            Decision::Wait(waiting) => Some(waiting),
            Decision::Change(proposal) => proposal.held_by.as_ref(),
        }
    }

    pub fn diff(&self) -> &[Difference] {
        self.proposal().map_or(&[], |proposal| &proposal.diff)
    }

    pub fn stays(&self) -> bool {
        self.proposal().is_some_and(|proposal| proposal.stays)
    }

    pub fn map_write<V>(self, convert: impl FnOnce(W) -> V) -> Outcome<V> {
        let Self {
            decision,
            notes,
            warnings,
            after,
            pin,
            target,
            instance,
            edit,
            version,
            goes_back,
            is_on_record,
            is_way_out,
            placeholders,
        } = self;
        let decision = match decision {
            Decision::InSync => Decision::InSync,
            Decision::Wait(waiting) => Decision::Wait(waiting),
            Decision::Change(Proposal { action, diff, held_by, step, stays, write }) => {
                Decision::Change(Proposal { action, diff, held_by, step, stays, write: convert(write) })
            }
        };
        Outcome {
            decision,
            notes,
            warnings,
            after,
            pin,
            target,
            instance,
            edit,
            version,
            goes_back,
            is_on_record,
            is_way_out,
            placeholders,
        }
    }
}
