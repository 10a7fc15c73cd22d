//! Tags on AKS clusters and their node pools.

mod export;
mod obstacle;
mod plan;
mod report;
mod spec;
#[cfg(test)]
mod tests;
mod write;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context as _, Result, ensure};

use crate::api::azure::{self, AksCluster, Provisioning, ResourceState};
use crate::kind::{Draft, Found, Kind, Naming, Prerequisite, ResourceName, Session, Subject, Task, Unseen, View};
use crate::manifest::{Context, Node, Problems};
use crate::model::description::Particulars;
use crate::model::export::Entry;
use crate::model::tags::{self, Keys, Rule, TAG_FIELD, Tagged};
use crate::model::{Address, Aks, Claims, Cluster, Health, Marker, OnRemove, Outcome, Status, Token, Values, Warning};
pub use report::report;
use spec::TagSet;

const KEYS: Keys = Keys::AnyCase;

#[derive(Default)]
pub struct AksTags {
    idle_refusals: Mutex<HashMap<Address, u32>>,
}

/// What carries tags. The cluster sorts before its pools.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Cluster,
    Pool(String),
}

impl Holder {
    fn pool(&self) -> Option<&str> {
        match self {
            Self::Cluster => None,
            Self::Pool(name) => Some(name),
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster => f.write_str("the cluster"),
            Self::Pool(name) => write!(f, "pool {name}"),
        }
    }
}

impl ResourceName for Holder {
    fn in_address(&self) -> Option<&str> {
        self.pool()
    }
}

pub struct Live {
    state: ResourceState,
    claims: Claims,
    /// The whole cluster, from the same read.
    cluster: Arc<AksCluster>,
}

impl Live {
    fn tagged(&self) -> Tagged<'_> {
        Tagged { tags: &self.state.tags, claims: &self.claims, keys: KEYS }
    }
}

fn aks_of(cluster: &Cluster) -> Result<&Aks> {
    cluster.aks().context("it is not an AKS cluster")
}

fn resources_of(cluster: &Arc<AksCluster>, stack: &str) -> BTreeMap<Holder, Live> {
    let live = |state: &ResourceState| Live {
        state: state.clone(),
        claims: KEYS.claims(&state.tags, stack),
        cluster: cluster.clone(),
    };
    // A pool that is being deleted takes no write, though it still holds up the cluster's.
    let pools = cluster.pools.iter().filter(|(_, state)| state.provisioning != Provisioning::Deleting);
    let pools = pools.map(|(name, state)| (Holder::Pool(name.clone()), live(state)));
    pools.chain([(Holder::Cluster, live(&cluster.state))]).collect()
}

fn writes_by_inheritance(pool: &Draft<AksTags>) -> bool {
    let inherits = pool.subject.spec.as_ref().is_some_and(|spec| spec.inherits());
    inherits && pool.outcome.as_ref().is_ok_and(|outcome| outcome.proposal().is_some())
}

/// Under `--keep-going`, `--target` or `--exclude`, a pool could inherit a value that its cluster never gets.
fn check_inheritance(cluster: &Draft<AksTags>, pool: &Draft<AksTags>) -> Result<()> {
    ensure!(cluster.outcome.is_ok(), plan::NOTHING_TO_INHERIT);
    if let Some(live) = pool.live.as_ref().filter(|_| pool.in_scope && !cluster.in_scope) {
        ensure!(
            !plan::inherits_ahead(&pool.subject, live)?,
            "it would inherit a value that its cluster does not get in this run; include {} too",
            cluster.subject.address()
        );
    }
    Ok(())
}

impl AksTags {
    fn count_idle_refusal(&self, address: Address) -> u32 {
        let mut counts = self.idle_refusals.lock().unwrap_or_else(PoisonError::into_inner);
        *counts.entry(address).and_modify(|count| *count += 1).or_insert(1)
    }
}

impl Kind for AksTags {
    const KEY: &'static str = "aksTags";
    const NOUN: &'static str = "tags";
    const NAMING: Naming = Naming::None;
    const RECORD_BUDGET: usize = tags::RECORD_BUDGET;

    type Name = Holder;
    type Spec = TagSet;
    type Live = Live;
    type Details = ();
    type Write = write::Write;

    fn holds(cluster: &Cluster) -> Result<(), &'static str> {
        cluster.aks().map(drop).ok_or("it has no `aks`")
    }

    fn check(spec: &mut TagSet, node: &Node, context: &Context, problems: &mut Problems) {
        spec.check(node, context, problems);
    }

    fn prerequisites(entries: &[Node]) -> Vec<Prerequisite> {
        let pools = entries.iter().filter_map(|entry| entry.get("pools")).flat_map(Node::fields);
        pools
            .filter(|pool| &*pool.key != spec::EVERY_POOL)
            .map(|pool| Prerequisite::NodePool(pool.key.to_string()))
            .collect()
    }

    /// A resource with no rule still gets a spec while it has a marker, since its entry's `onRemove` counts.
    fn resources(spec: &Arc<TagSet>, live: &Found<Self>) -> Vec<(Holder, Arc<TagSet>)> {
        let one = |holder: Holder| {
            let own = spec.of(&holder);
            let is_marked = live.get(&holder).is_some_and(|live| live.claims.ours.is_some());
            let is_passed_over = live.get(&holder).is_some_and(|live| live.state.is_managed);
            let is_declared = own.is_named || (!is_passed_over && (is_marked || !own.tags.is_empty()));
            is_declared.then(|| (holder, Arc::new(own)))
        };
        live.keys().cloned().chain(spec.named_pools().cloned().map(Holder::Pool)).filter_map(one).collect()
    }

    async fn survey(&self, session: &Session, cluster: &Cluster) -> Result<BTreeMap<Holder, Live>> {
        Ok(resources_of(&session.api.azure.usable_cluster(aks_of(cluster)?).await?, &session.stack))
    }

    /// From the cluster, which has a quota of its own; reads of pools share a small one.
    async fn read(&self, session: &Session, subject: &Subject<Self>) -> Result<Option<Live>> {
        let aks = aks_of(&subject.cluster)?;
        let cluster = azure::usable(aks, session.api.azure.cluster(aks).await?)?;
        Ok(resources_of(&cluster, &session.stack).remove(&subject.name))
    }

    async fn inspect(&self, _: &Session, _: &Subject<Self>, _: Option<&Live>) -> Result<()> {
        Ok(())
    }

    fn claims(live: &Live) -> &Claims {
        &live.claims
    }

    fn on_remove(spec: &TagSet) -> Option<OnRemove> {
        spec.on_remove
    }

    /// Tags have no identity of their own.
    fn instance(_: &Live) -> Option<&str> {
        None
    }

    fn plan(subject: &Subject<Self>, live: Option<&Live>, (): &()) -> Result<Outcome<Self::Write>> {
        plan::plan(subject, live)
    }

    /// A cluster's operation renews every pool's eTag, and a busy pool blocks it, so it goes first.
    fn relate(drafts: &mut [Draft<Self>], _: &Unseen) {
        for cluster in drafts.chunk_by_mut(Draft::shares_cluster_with) {
            let [own, pools @ ..] = cluster else { continue };
            if own.action().is_some() {
                for outcome in pools.iter_mut().flat_map(|pool| &mut pool.outcome) {
                    outcome.after.push(own.subject.address());
                }
            }
            if own.subject.name == Holder::Cluster {
                for pool in pools.iter_mut().filter(|pool| writes_by_inheritance(pool)) {
                    if let Err(error) = check_inheritance(own, pool) {
                        pool.outcome = Err(error);
                    }
                }
            }
        }
    }

    async fn write(&self, task: &Task, subject: &Subject<Self>, write: Self::Write) -> Result<()> {
        write::write(self, task, subject, write).await
    }

    fn health(subject: &Subject<Self>, live: &Live, _: Option<&()>) -> Health {
        plan::health(subject, live)
    }

    fn runs(live: &Live) -> Option<Vec<Token>> {
        Some(tags::tokens(&live.state.tags).collect())
    }

    fn with_values(spec: &TagSet, values: &Values) -> Result<TagSet> {
        let mut spec = spec.clone();
        for (field, value) in values {
            let key = field
                .strip_prefix(TAG_FIELD)
                .with_context(|| format!("its marker records `{field}`, which is no tag"))?;
            spec.tags.retain(|declared, _| !KEYS.same(declared, key));
            spec.tags
                .insert(key.to_owned(), value.as_str().map_or(Rule::Absent, |value| Rule::Value(value.to_owned())));
        }
        Ok(spec)
    }

    fn marking(subject: &Subject<Self>, live: &Live, _: Option<&()>, marker: &Marker) -> Result<Self::Write> {
        plan::marking(subject, live, marker)
    }
}

impl View for AksTags {
    fn status(live: &Live, _: Option<&()>) -> Status {
        let count = live.state.tags.keys().filter(|key| KEYS.marker_part(key).is_none()).count();
        let owned = live.claims.readable().map(|marker| marker.tags.len()).sum::<usize>();
        Status {
            version: live.state.version.clone(),
            health: if live.state.is_stopped { "Stopped".to_owned() } else { live.state.provisioning.to_string() },
            healthy: match &live.state.provisioning {
                state if state.has_failed() => Some(false),
                Provisioning::Succeeded if !live.state.is_stopped => Some(true),
                _ => None,
            },
            details: vec![format!("tags: {count}, of which {owned} owned")],
            facts: [("tags", count.into()), ("ownedTags", owned.into())].into(),
        }
    }

    async fn particulars(&self, _: &Session, _: &Subject<Self>, live: &Live, _: Option<&Self::Details>) -> Particulars {
        let mut tags = live.state.tags.clone();
        tags.retain(|key, _| KEYS.marker_part(key).is_none());
        Particulars::of(serde_json::json!({"tags": tags}))
    }

    fn export(cluster: &[Draft<Self>], warnings: &mut Vec<Warning>) -> Vec<Entry> {
        export::entry(cluster, warnings).into_iter().collect()
    }
}
