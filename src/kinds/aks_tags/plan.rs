//! Plans the tags of one cluster or pool. Tags and marker change together, in one write.

use anyhow::{Context as _, Result, bail, ensure};

use super::spec::{self, TagSet};
use super::write::Write;
use super::{AksTags, Holder, KEYS, Live, aks_of, obstacle};
use crate::api::azure::Provisioning;
use crate::kind::{Stale, Subject};
use crate::model::tags::{MOST_TAGS, Rule, Rules, TagEdit, TagPlan, Tagged, Tags, TooMany};
use crate::model::{Action, Difference, Edit, Fate, Health, Marker, OnRemove, Outcome, Proposal, Standing, Tenure};

const MOST_TAGS_OF_A_DNS_ZONE: usize = 15;
pub const NOTHING_TO_INHERIT: &str = "it inherits from its cluster, whose own tags cannot be planned";

/// What a cluster or pool should become.
struct Wanted {
    action: Action,
    edit: TagEdit,
    change: Edit,
    /// `None` when the stack will hold no tag there.
    marker: Option<Marker>,
    diff: Vec<Difference>,
    notes: Vec<String>,
    warnings: Vec<String>,
}

impl Wanted {
    fn new(action: Action, tags: &TagPlan) -> Self {
        Self {
            action,
            edit: tags.edit(),
            change: tags.change(),
            marker: None,
            diff: tags.diff(),
            notes: tags.notes(),
            warnings: tags.warnings(),
        }
    }

    fn release() -> Self {
        Self {
            action: Action::Release,
            edit: TagEdit::default(),
            change: Edit::default(),
            marker: None,
            diff: Vec::new(),
            notes: vec!["only the marker goes; the tags stay as they are".to_owned()],
            warnings: Vec::new(),
        }
    }
}

pub fn plan(subject: &Subject<AksTags>, live: Option<&Live>) -> Result<Outcome<Write>> {
    let Some(live) = writable(subject, live)? else { return Ok(Outcome::in_sync()) };
    let wanted = match &subject.spec {
        Some(spec) => declared(subject, spec, live)?,
        None => match live.claims.fate(subject.removal)? {
            Fate::Delete => deleted(live)?,
            Fate::Release | Fate::Preserve => Wanted::release(),
            Fate::NotOurs => return Ok(Outcome::in_sync()),
        },
    };
    let Wanted { action, edit, change, marker, diff, mut notes, mut warnings } = wanted;
    warnings.extend(edit.set.keys().filter_map(|key| spec::tag_warning(key)));

    let (aks, state) = (aks_of(&subject.cluster)?, &live.state);
    let marker_edit = TagEdit::of_marker(&state.tags, &subject.stack, marker.as_ref(), KEYS);
    if edit.is_empty() && marker_edit.is_empty() {
        let trouble = Some(health(subject, live)).filter(|health| !health.is_healthy());
        return Ok(Outcome { warnings, ..Outcome::settled(trouble) });
    }

    let tags = marker_edit.applied_to(&edit.applied_to(&state.tags));
    check_count(&subject.name, live, &tags)?;
    if diff.is_empty() && notes.is_empty() && action == Action::Update {
        notes.push("only its ownership marker is written anew".to_owned());
    }
    let held_by = obstacle::of_write(aks, &live.cluster, &subject.name);
    let proposal = Proposal { held_by, ..Proposal::new(action, diff, Write { seen: state.clone(), tags }) };
    Ok(Outcome { notes, warnings, edit: change, ..Outcome::change(proposal) })
}

/// Where the stack only checks tags, the resource's health is none of its business.
pub fn health(subject: &Subject<AksTags>, live: &Live) -> Health {
    let writes_here = subject.spec.as_ref().is_some_and(|spec| spec.tags.values().any(Rule::can_write));
    let aks = subject.cluster.aks().filter(|_| writes_here);
    aks.and_then(|aks| obstacle::of_health(aks, &subject.name, &live.state)).unwrap_or_default()
}

pub fn marking(subject: &Subject<AksTags>, live: &Live, marker: &Marker) -> Result<Write> {
    match obstacle::of_write(aks_of(&subject.cluster)?, &live.cluster, &subject.name) {
        Some(obstacle) if obstacle.is_unhealthy() => bail!(obstacle.reason),
        Some(obstacle) => bail!(Stale::Moved(obstacle.reason)),
        None => {}
    }
    let tags = TagEdit::of_marker(&live.state.tags, &subject.stack, Some(marker), KEYS).applied_to(&live.state.tags);
    check_count(&subject.name, live, &tags)?;
    Ok(Write { seen: live.state.clone(), tags })
}

/// The resource, unless it is one that `"*"` passes over. An entry that names such a pool is wrong.
fn writable<'a>(subject: &Subject<AksTags>, live: Option<&'a Live>) -> Result<Option<&'a Live>> {
    let is_named = subject.spec.as_ref().is_some_and(|spec| spec.is_named);
    let pool = subject.name.pool().unwrap_or_default();
    match live {
        None if is_named => bail!(
            "the cluster has no pool named {pool}; correct the name, or aim this entry only at clusters that have the pool"
        ),
        Some(live) if live.state.is_managed => {
            ensure!(!is_named, "AKS runs the pool {pool} itself, and takes no tags for it; drop it from `pools`");
            Ok(None)
        }
        Some(live) if subject.spec.is_some() || live.claims.ours.is_some() => {
            let is_known = |state: &Provisioning| *state != Provisioning::Unknown;
            ensure!(is_known(&live.cluster.state.provisioning), unknown_state(&Holder::Cluster));
            ensure!(is_known(&live.state.provisioning), unknown_state(&subject.name));
            Ok(Some(live))
        }
        _ => Ok(None),
    }
}

pub fn unknown_state(holder: &Holder) -> String {
    format!(
        "Azure's reply about {holder} lacks a `provisioningState` or is otherwise incomplete, so a write may not be safe; try again later, or leave it out with --exclude"
    )
}

fn declared(subject: &Subject<AksTags>, spec: &TagSet, live: &Live) -> Result<Wanted> {
    let of_cluster = inheritance(subject, spec, live)?;
    let tags = settle(&spec.tags, spec.on_remove, live.tagged(), &of_cluster)?;
    // While rules reach the resource, its marker outlives the stack's last tag if it has a failure to remember.
    let must_remember = !spec.tags.is_empty() && !subject.record.failed.is_empty();
    match live.claims.our_marker()? {
        ours if tags.holds_any() || (must_remember && subject.record.hold.is_some()) => {
            Ok(holding(subject, spec, &tags, ours))
        }
        Some(ours) if must_remember => {
            let diff = letting_go(spec, live, &tags, ours)?.diff;
            Ok(Wanted { diff, ..holding(subject, spec, &tags, Some(ours)) })
        }
        Some(ours) => letting_go(spec, live, &tags, ours),
        None => Ok(Wanted::new(Action::Update, &tags)),
    }
}

/// The tags that a pool's cluster will have once it is in line itself, so that one apply does both.
fn inheritance(subject: &Subject<AksTags>, spec: &TagSet, live: &Live) -> Result<Tags> {
    if !spec.inherits() {
        return Ok(Tags::new());
    }
    let tags = &live.cluster.state.tags;
    let cluster = Tagged { tags, claims: &KEYS.claims(tags, &subject.stack), keys: KEYS };
    let planned = settle(&spec.of_cluster, spec.on_remove, cluster, &Tags::new());
    Ok(planned.context(NOTHING_TO_INHERIT)?.result())
}

/// Whether a pool's edit rests on a change that its cluster has yet to get.
pub fn inherits_ahead(subject: &Subject<AksTags>, live: &Live) -> Result<bool> {
    let Some(spec) = &subject.spec else { return Ok(false) };
    let edit =
        |of_cluster: &Tags| settle(&spec.tags, spec.on_remove, live.tagged(), of_cluster).map(|tags| tags.edit());
    Ok(edit(&inheritance(subject, spec, live)?)? != edit(&live.cluster.state.tags)?)
}

/// Dropping one tag of several removes it, whatever `onRemove` is. The last ones go as it says.
fn settle<'a>(
    rules: &'a Rules,
    declared: Option<OnRemove>,
    live: Tagged<'a>,
    of_cluster: &Tags,
) -> Result<TagPlan<'a>> {
    let mut tags = TagPlan::inheriting(rules, live, of_cluster)?;
    if !tags.holds_any() && live.claims.on_remove(declared) == Some(OnRemove::Release) {
        tags.keep_dropped();
    }
    Ok(tags)
}

fn holding(subject: &Subject<AksTags>, spec: &TagSet, tags: &TagPlan, ours: Option<&Marker>) -> Wanted {
    let is_takeover = ours.is_none() && !tags.taken_over().is_empty();
    let standing = if is_takeover { Standing::Unowned } else { Standing::Made };
    // The marker says of each tag whether it was there before, so an adoption needs no milder default.
    let tenure = Tenure::outright(standing, spec.on_remove, OnRemove::Delete);
    let marker = tags.record_in(subject.marker(tenure)).settled();

    let mut wanted = Wanted::new(tenure.action(), tags);
    wanted.notes.extend(tenure.adoption_note());
    if let Some(ours) = ours {
        Difference::of_marker(
            &mut wanted.diff,
            &tags.record_in(Marker { record: marker.record.clone(), ..ours.clone() }),
            &marker,
        );
    }
    Wanted { marker: Some(marker), ..wanted }
}

/// An entry still reaches the resource, but leaves the stack no tag to hold, so the marker goes.
fn letting_go(spec: &TagSet, live: &Live, tags: &TagPlan, ours: &Marker) -> Result<Wanted> {
    let on_remove = live.claims.on_remove(spec.on_remove).unwrap_or_default();
    ensure!(
        !(on_remove == OnRemove::Refuse && spec.tags.is_empty()),
        "its last tags would be removed, but it has `onRemove: refuse`; declare them again, or give the entry another `onRemove`"
    );
    let mut wanted = Wanted::new(if tags.edit().is_empty() { Action::Release } else { Action::Update }, tags);
    for key in tags.removes_own() {
        show_as_loss(&mut wanted.diff, Difference::new(["tags", key], KEYS.value(&live.state.tags, key), ()));
    }
    if on_remove < ours.on_remove {
        Difference::of_marker(&mut wanted.diff, ours, &Marker { on_remove, ..ours.clone() });
    }
    Ok(wanted)
}

/// The loss takes the place of the plain removal. It joins the diff in any case, so that it always needs consent.
fn show_as_loss(diff: &mut Vec<Difference>, removal: Difference) {
    let plain = diff.iter_mut().find(|shown| **shown == removal);
    let loss = removal.removing_part("last-tags", "the last tags that the stack owns on it are removed");
    match plain {
        Some(plain) => *plain = loss,
        None => diff.push(loss),
    }
}

/// No entry reaches it any more. Where every tag was there before the stack, only the marker goes.
fn deleted(live: &Live) -> Result<Wanted> {
    let no_rules = Rules::new();
    let tags = TagPlan::new(&no_rules, live.tagged())?;
    let action = match tags.edit() {
        edit if edit.is_empty() => Action::Release,
        edit if edit.remove.is_empty() => Action::Update,
        _ => Action::Delete,
    };
    Ok(Wanted::new(action, &tags))
}

/// A resource that is past a limit already may still change its tags, as long as it gains none.
fn check_count(holder: &Holder, live: &Live, tags: &Tags) -> Result<()> {
    let (most, limit) = if *holder == Holder::Cluster && live.cluster.has_private_zone {
        (MOST_TAGS_OF_A_DNS_ZONE, "a private cluster's DNS zone, which gets them too, takes")
    } else {
        (MOST_TAGS, "Azure allows")
    };
    let with_marker =
        if tags.keys().any(|key| KEYS.marker_part(key).is_some()) { " with the ownership marker" } else { "" };
    ensure!(
        tags.len() <= most.max(live.state.tags.len()),
        TooMany(format!("it would have {} tags{with_marker}, and {limit} {most}; remove some", tags.len()))
    );
    Ok(())
}
