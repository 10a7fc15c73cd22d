//! What a kind of resource must supply, and what it may use. A kind is a spec, a read, a pure planner
//! and a write; markers, guards, ordering, waiting and rendering exist once, outside the kinds.

mod decide;
mod drafts;
mod driver;
pub mod environment;
mod finding;
mod handle;
mod prerequisite;
mod retired;
mod session;
mod specs;
mod subject;
mod survey;
mod task;
mod view;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub use decide::EDITED_SINCE;
pub use driver::{Driver, Inputs, Survey, driver};
pub use finding::{Finding, Findings, Naming};
pub use handle::{Handle, PendingWrite, Resource, Undoing};
pub use prerequisite::Prerequisite;
pub use session::{COMMIT_DIGITS, Session};
pub use specs::resolve as resolve_specs;
pub use subject::{Draft, ResourceName, Subject, Unseen, kind_address};
pub use survey::{Found, MOST_AT_ONCE, Unread, survey_all};
pub use task::{Interrupted, Stale, Task, Watch};
pub use view::{Sighting, Sightings, View};

use crate::manifest::{Companion, Context, Node, Problems};
use crate::model::{Claims, Cluster, Goal, Health, Marker, OnRemove, Outcome, Scope, Token, Values};

/// One value of the implementing type lasts for a run, and may cache what clusters share.
///
/// Apply repeats `read`, `inspect` and `plan`, checks the result against what was approved, calls
/// `write`, and starts over until `plan` finds nothing to do. So a write may do one step or all of
/// them, but must leave a state from which `plan` finds the rest, wherever it is cut off.
pub trait Kind: Default + Send + Sync + Sized + 'static {
    /// The manifest's top-level key.
    const KEY: &'static str;
    /// Top-level keys that people paste from other tools, each with what to write instead.
    const TOP_LEVEL_HINTS: &'static [(&'static str, &'static str)] = &[];
    /// The middle part of an address.
    const NOUN: &'static str;
    const NAMING: Naming = Naming::Entry;
    /// The most bytes of old values that a marker of this kind may hold.
    const RECORD_BUDGET: usize;
    /// Whether a change on one cluster can clash with what lives on another, so that
    /// [`Kind::relate`] needs every cluster read, whatever the target.
    const SPANS_CLUSTERS: bool = false;
    /// Whether a healthy resource can look unhealthy for long after a write, so that from the first one on,
    /// only `--timeout` ends the wait.
    const HEALS_SLOWLY: bool = false;
    /// Whether it can be deleted without what it has installed, as `onRemove: preserve` asks.
    const CAN_PRESERVE: bool = false;
    const COMPANION: Option<Companion> = None;

    /// Tells a cluster's resources apart.
    type Name: ResourceName;
    /// A merged entry, without `clusters`, `selector` and `placement`. Its schema does the checking.
    type Spec: DeserializeOwned + JsonSchema + Send + Sync;
    /// One resource that exists, with its markers.
    type Live: Send + Sync;
    /// What else planning one resource takes, which depends on what is declared.
    type Details: Send + Sync;
    /// The writes that a change takes, as data.
    type Write: Send + Sync;

    /// Whether the cluster can hold this kind; if not, what it lacks.
    fn holds(cluster: &Cluster) -> Result<(), &'static str>;

    /// Rewrites one entry into its canonical form, after variables and before the schema.
    fn prepare(entry: Node, _problems: &mut Problems) -> Node {
        entry
    }

    /// Checks, offline, what the schema cannot, and fills the spec's fields that serde skips.
    /// Parts of `node` may be unknown, and are then missing from `spec`.
    fn check(spec: &mut Self::Spec, node: &Node, context: &Context, problems: &mut Problems);

    /// Checks, offline, the specs of all clusters together.
    fn check_fleet(_declared: &[(&Cluster, &Self::Spec, &Node)], _problems: &mut Problems) {}

    /// What these entries, merged for one cluster, expect it to have already. The sandbox sets that up.
    fn prerequisites(_entries: &[Node]) -> Vec<Prerequisite> {
        Vec::new()
    }

    /// The resources that one merged entry declares.
    fn resources(spec: &Arc<Self::Spec>, live: &Found<Self>) -> Vec<(Self::Name, Arc<Self::Spec>)>;

    /// Everything of this kind on the cluster, whoever owns it, by name. A partial read is an error.
    fn survey(
        &self,
        session: &Session,
        cluster: &Cluster,
    ) -> impl Future<Output = Result<BTreeMap<Self::Name, Self::Live>>> + Send;

    /// Sees all of the manifest's entries and what the run is for, before the surveys of a plan.
    fn preview(&self, _entries: &[Node], _goal: Goal, _scope: &Scope) {}

    /// Resources that may have gone and left parts elsewhere. They are planned even if neither declared nor live.
    fn leftovers(&self, _cluster: &Cluster) -> Vec<Self::Name> {
        Vec::new()
    }

    /// One resource as it is now.
    fn read(
        &self,
        session: &Session,
        subject: &Subject<Self>,
    ) -> impl Future<Output = Result<Option<Self::Live>>> + Send;

    /// Reads only. It is called for foreign resources too, and should cost nothing for them.
    fn inspect(
        &self,
        session: &Session,
        subject: &Subject<Self>,
        live: Option<&Self::Live>,
    ) -> impl Future<Output = Result<Self::Details>> + Send;

    /// What a cluster that is gone may have left outside itself, in words that follow "it leaves".
    fn remains(&self, _session: &Session, _cluster: &Cluster) -> impl Future<Output = Option<String>> + Send {
        std::future::ready(None)
    }

    fn claims(live: &Self::Live) -> &Claims;

    /// What the entry itself says.
    fn on_remove(spec: &Self::Spec) -> Option<OnRemove>;

    /// An id that a resource of the same name, made later, would not have.
    fn instance(live: &Self::Live) -> Option<&str>;

    /// Pure. It marks each [`crate::model::Difference`] that is a loss.
    fn plan(
        subject: &Subject<Self>,
        live: Option<&Self::Live>,
        details: &Self::Details,
    ) -> Result<Outcome<Self::Write>>;

    /// Pure. Pins, by index, that must hold instead of those just planned; those subjects are planned again.
    fn repin(_drafts: &[Draft<Self>]) -> Vec<(usize, String)> {
        Vec::new()
    }

    /// Pure. Orders changes through [`Outcome::after`], and refuses those that clash. `drafts` is
    /// sorted by cluster.
    fn relate(_drafts: &mut [Draft<Self>], _unseen: &Unseen) {}

    /// Calls [`Task::proceed`] before each request that writes. An error of type
    /// [`Stale`] makes apply read and plan again.
    fn write(
        &self,
        task: &Task,
        subject: &Subject<Self>,
        write: Self::Write,
    ) -> impl Future<Output = Result<()>> + Send;

    /// What [`Kind::health`] and [`Kind::marking`] go by. A gate reads no more than this.
    fn probe(&self, session: &Session, subject: &Subject<Self>) -> impl Future<Output = Result<Probed<Self>>> + Send {
        async move {
            let live = self.read(session, subject).await?;
            let details = self.inspect(session, subject, live.as_ref()).await?;
            Ok((live, Some(details)))
        }
    }

    /// Whether it does its job, whether or not it is as declared.
    fn health(subject: &Subject<Self>, live: &Self::Live, details: Option<&Self::Details>) -> Health;

    /// Every value that it runs, so that a change which was undone by hand shows. `None` where that is not known.
    fn runs(_live: &Self::Live) -> Option<Vec<Token>> {
        None
    }

    /// For a kind whose versions have an order.
    fn version(_live: &Self::Live) -> Option<String> {
        None
    }

    /// The spec with these values in the place of its own. They come from a [`crate::model::Edit`] of this kind's.
    fn with_values(spec: &Self::Spec, values: &Values) -> Result<Self::Spec>;

    /// Whether the field is to have the value of others that the stack overwrote, for a kind whose `plan` does
    /// not put that back by itself.
    fn falls_back(_spec: &Self::Spec, _field: &str) -> bool {
        false
    }

    /// The write that changes nothing but the marker.
    fn marking(
        subject: &Subject<Self>,
        live: &Self::Live,
        details: Option<&Self::Details>,
        marker: &Marker,
    ) -> Result<Self::Write>;
}

/// What [`Kind::probe`] has read: the resource if it exists, and its details if its health needs them.
pub type Probed<K> = (Option<<K as Kind>::Live>, Option<<K as Kind>::Details>);
