//! The PodDisruptionBudget that keeps a drain from stopping more than one of a group's pods at a time.
//!
//! The group works without it. So a missing budget is made along with the next change, and only given the right to.

use std::collections::BTreeMap;

use anyhow::Result;
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::{Selector, SelectorExt};

use super::objects::selector;
use crate::api::ApiError;
use crate::api::kube::object::text;
use crate::api::kube::{Id, KubeClient, Object, ObjectType, Which};
use crate::kinds::kubernetes::{if_allowed, whole};
use crate::kinds::proxy_group::observe::Details;
use crate::kinds::proxy_group::settings::Blueprint;
use crate::kinds::proxy_group::work::Work;
use crate::kinds::proxy_group::write::Step;

const BUDGET: &ObjectType = &ObjectType::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
/// From this Kubernetes minor, a budget can let unready pods go. Before it, a broken group blocks drains.
const FIRST_WITH_EVICTION_POLICY: u32 = 27;

#[derive(Default)]
pub struct Budgets {
    /// All of the namespace. `None` without the right to list them.
    listed: Option<Vec<Object>>,
    kubernetes_minor: u32,
}

impl Budgets {
    /// Returns the budget that has the group's name.
    pub async fn read(&mut self, kube: KubeClient<'_>, group: Blueprint<'_>) -> Result<Option<Object>, ApiError> {
        self.listed = if_allowed(kube.list(BUDGET, &group.form.namespace, Which::All).await)?;
        self.kubernetes_minor = kube.minor_version().await?;
        Ok(self.listed.iter().flatten().find(|budget| budget.id == id(group)).cloned())
    }
}

fn id(group: Blueprint) -> Id {
    group.id(BUDGET, group.name)
}

fn object(group: Blueprint, kubernetes_minor: u32) -> Object {
    let spec = PodDisruptionBudgetSpec {
        max_unavailable: Some(IntOrString::Int(1)),
        selector: Some(LabelSelector { match_labels: Some(selector(group)), ..LabelSelector::default() }),
        unhealthy_pod_eviction_policy: (kubernetes_minor >= FIRST_WITH_EVICTION_POLICY)
            .then(|| "AlwaysAllow".to_owned()),
        min_available: None,
    };
    group.object(id(group), &PodDisruptionBudget { spec: Some(spec), ..PodDisruptionBudget::default() })
}

fn selects(budget: &Object, labels: &BTreeMap<String, String>) -> bool {
    let selector = budget.typed::<PodDisruptionBudget>().ok().and_then(|budget| budget.spec?.selector);
    selector.and_then(|selector| Selector::try_from(selector).ok()).is_some_and(|selector| selector.matches(labels))
}

/// Whether somebody else's budget covers the pods, or has the name. Kubernetes evicts no pod that has two budgets.
fn is_left_to_others(group: Blueprint, details: &Details) -> bool {
    let mut labels = selector(group);
    let of_class = group.settings.pod()["labels"].as_object().into_iter().flatten();
    labels.extend(of_class.map(|(key, value)| (key.clone(), text(value).to_owned())));
    let listed = details.standalone.budgets.listed.iter().flatten();
    let mut others = listed.filter(|budget| !details.held.contains_key(&budget.id));
    others.any(|budget| budget.id == id(group) || selects(budget, &labels))
}

/// Call it once the group's other steps are known.
pub fn plan(wanted: Blueprint, work: &mut Work) -> Result<()> {
    let (details, id) = (work.details, id(wanted));
    let budgets = &details.standalone.budgets;
    match (details.held.contains_key(&id), is_left_to_others(wanted, details)) {
        (true, true) => work.remove(&id),
        (true, false) => work.apply(object(wanted, budgets.kubernetes_minor))?,
        (false, false) if budgets.listed.is_some() && !work.steps.is_empty() => {
            if details.standalone.pod_set.set.is_some() {
                work.diff.push(whole(&id, (), "created").routine());
            }
            // It goes first, so that a run which is cut off before it still has a change to make.
            work.steps.insert(0, Step::ApplyIfAllowed(object(wanted, budgets.kubernetes_minor)));
        }
        (false, _) => {}
    }
    Ok(())
}

/// For a group that has no budget.
pub fn note(group: Blueprint, details: &Details) -> Option<String> {
    let has_budget = details.held.contains_key(&id(group)) || is_left_to_others(group, details);
    let note = "no PodDisruptionBudget was found; its next change makes one, given the right to list and write those";
    (!has_budget).then(|| note.to_owned())
}
