//! The manifest's `placements` section.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::index::Way;
use super::node::Node;
use super::pasted::{self, CelSelector, ClaimSelector, PrioritizerPolicy, SortBy, SpreadPolicy};
use super::problems::Problems;
use crate::model::cluster::Labels;
use crate::model::names::{Name, patterned_text};
use crate::model::selector::{LabelSelector, LabelSet};
use crate::model::taints::Toleration;

// What narrows or slows a rollout takes no null: a key left empty must not mean "all at once".
/// Chooses clusters and orders them in waves, with `selector` and `waves` or with Open Cluster Management's fields.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-hints" = {
    "spec": "put the fields of the Placement's spec beside `name`"
}))]
pub struct Placement {
    /// What an entry's `placement` names.
    pub name: Name,
    /// Entries that name no placement follow this one's waves too, on whichever clusters they reach.
    #[serde(default)]
    pub default: bool,
    /// Choose the clusters that have all of these labels. A list of values means any of them.
    #[serde(default)]
    #[schemars(with = "LabelSet", skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSet>,
    /// The labels of each wave that goes first, in order, and then the size of each wave of the rest.
    #[serde(default)]
    pub waves: Vec<WaveRule>,
    /// Choose only from these sets. The default is every bound set.
    #[serde(default)]
    pub cluster_sets: Vec<String>,
    /// A cluster must meet one of these. With none, every cluster passes.
    #[serde(default)]
    pub predicates: Vec<Predicate>,
    /// How many to choose. The default is all that pass.
    #[serde(default)]
    #[schemars(with = "u32", skip_serializing_if = "Option::is_none")]
    pub number_of_clusters: Option<u32>,
    /// The taints that do not keep this placement away.
    #[serde(default)]
    pub tolerations: Vec<Toleration>,
    /// Accepted so that a Placement pastes in. Clusters already chosen always come first, then names in byte order.
    pub prioritizer_policy: Option<PrioritizerPolicy>,
    /// Accepted, when empty, so that a Placement pastes in.
    pub spread_policy: Option<SpreadPolicy>,
    /// Accepted so that a Placement pastes in. It has no effect.
    pub sort_by: Option<SortBy>,
    /// Orders the chosen clusters in waves. The default is one wave.
    #[serde(default)]
    #[schemars(with = "DecisionStrategy", skip_serializing_if = "Option::is_none")]
    pub decision_strategy: Option<DecisionStrategy>,
    /// What must hold before the next wave starts.
    pub rollout: Option<Rollout>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum WaveRule {
    Labels(LabelSet),
    Soaked(SoakedWave),
    Size(Amount),
}

/// A wave with a soak of its own.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SoakedWave {
    /// The labels of its clusters.
    pub selector: LabelSet,
    /// How long it must stay healthy with a change, such as `1d`. The default is `minSuccessTime`.
    #[serde(default)]
    #[schemars(with = "TimeSpan", skip_serializing_if = "Option::is_none")]
    pub soak: Option<TimeSpan>,
}

impl WaveRule {
    fn named_group(&self) -> Option<NamedGroup<'_>> {
        match self {
            Self::Labels(labels) => Some(NamedGroup::Short(labels, None)),
            Self::Soaked(wave) => Some(NamedGroup::Short(&wave.selector, wave.soak.as_ref())),
            Self::Size(_) => None,
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Predicate {
    /// What a cluster must match.
    #[serde(default)]
    pub required_cluster_selector: ClusterSelector,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ClusterSelector {
    /// The labels that a cluster must have.
    #[serde(default)]
    pub label_selector: LabelSelector,
    /// Accepted, when empty, so that a Placement pastes in.
    pub claim_selector: Option<ClaimSelector>,
    /// Accepted, when empty, so that a Placement pastes in.
    pub cel_selector: Option<CelSelector>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DecisionStrategy {
    /// Cuts the chosen clusters into groups. Group N is wave N.
    #[serde(default)]
    #[schemars(with = "GroupStrategy", skip_serializing_if = "Option::is_none")]
    pub group_strategy: Option<GroupStrategy>,
}

/// Cuts the chosen clusters into groups. Group N is wave N.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GroupStrategy {
    /// The most clusters in a group: a number, or a percent of all chosen, rounded up.
    #[serde(default)]
    #[schemars(with = "Amount", skip_serializing_if = "Option::is_none")]
    pub clusters_per_decision_group: Option<Amount>,
    /// Groups that go first, in this order. A cluster joins the first that matches.
    #[serde(default)]
    pub decision_groups: Vec<DecisionGroup>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DecisionGroup {
    /// Shown in its wave's title.
    pub group_name: Name,
    /// Which of the chosen clusters join it.
    pub group_cluster_selector: ClusterSelector,
}

/// What must hold before the next wave starts.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-hints" = {"progressDeadline": "pass --timeout to apply instead"}))]
pub struct Rollout {
    /// How long a wave with no `soak` of its own must stay healthy with a change, such as `5m`.
    #[serde(default)]
    #[schemars(with = "TimeSpan", skip_serializing_if = "Option::is_none")]
    pub min_success_time: Option<TimeSpan>,
    /// How many clusters of a group may fail: a number, or a percent rounded up. The default is 0.
    pub max_failures: Option<Amount>,
    /// What happens to a wave that stays unhealthy, or fails a check. The default is `stop`.
    #[serde(default)]
    pub on_failure: OnFailure,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum OnFailure {
    /// The change goes no further.
    #[default]
    Stop,
    /// The wave is also rolled back, and the change is held.
    Rollback,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Amount {
    Count(u32),
    Percent(Percent),
}

patterned_text!(Percent, "^(100|[1-9]?[0-9])%$", "a percent up to 100%");
patterned_text!(TimeSpan, "^(0|([0-9]{1,6}(ms|s|m|h|d) ?)+)$", "a time with its unit, such as 90s, 5m or 1h30m");

impl Amount {
    pub fn of(&self, total: usize) -> usize {
        match self {
            Amount::Count(count) => *count as usize,
            Amount::Percent(percent) => {
                (percent.trim_end_matches('%').parse::<usize>().unwrap_or(0) * total).div_ceil(100)
            }
        }
    }
}

/// A group that goes before the rest, in either of the forms that a manifest may give it.
pub enum NamedGroup<'a> {
    Short(&'a LabelSet, Option<&'a TimeSpan>),
    Long(&'a DecisionGroup),
}

impl NamedGroup<'_> {
    pub fn name(&self) -> String {
        match self {
            Self::Short(labels, _) => labels.to_string(),
            Self::Long(group) => group.group_name.to_string(),
        }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        match self {
            Self::Short(wanted, _) => wanted.matches(labels),
            Self::Long(group) => group.group_cluster_selector.label_selector.matches(labels),
        }
    }

    fn soak(&self) -> Option<&TimeSpan> {
        match self {
            Self::Short(_, soak) => *soak,
            Self::Long(_) => None,
        }
    }

    fn keys(&self) -> Vec<String> {
        match self {
            Self::Short(labels, _) => labels.keys().cloned().collect(),
            Self::Long(group) => group.group_cluster_selector.label_selector.keys().cloned().collect(),
        }
    }
}

impl Placement {
    fn group_strategy(&self) -> Option<&GroupStrategy> {
        self.decision_strategy.as_ref()?.group_strategy.as_ref()
    }

    fn predicate_selectors(&self) -> impl Iterator<Item = &LabelSelector> {
        self.predicates.iter().map(|predicate| &predicate.required_cluster_selector.label_selector)
    }

    /// The ways in which a cluster can pass [`Placement::admits`].
    pub(super) fn ways(&self) -> Vec<Way> {
        match &self.selector {
            Some(selector) => vec![Way::by_labels(selector.required())],
            None if self.predicates.is_empty() => vec![Way::default()],
            None => self.predicate_selectors().map(|selector| Way::by_labels(selector.required())).collect(),
        }
    }

    /// Whether a cluster with these labels passes `selector`, or one of the predicates.
    pub fn admits(&self, labels: &Labels) -> bool {
        match &self.selector {
            Some(selector) => selector.matches(labels),
            None => self.predicates.is_empty() || self.predicate_selectors().any(|selector| selector.matches(labels)),
        }
    }

    pub fn has_waves(&self) -> bool {
        !self.waves.is_empty() || self.group_strategy().is_some()
    }

    pub fn named_groups(&self) -> Vec<NamedGroup<'_>> {
        let short = self.waves.iter().filter_map(WaveRule::named_group);
        let long = self.group_strategy().into_iter().flat_map(|strategy| &strategy.decision_groups);
        short.chain(long.map(NamedGroup::Long)).collect()
    }

    /// The most clusters in one wave of a named group. Only the long form cuts those up.
    pub fn size_of_named_groups(&self) -> Option<&Amount> {
        self.group_strategy()?.clusters_per_decision_group.as_ref()
    }

    /// The most clusters in one wave of those that no named group takes.
    pub fn size_of_the_rest(&self) -> Option<&Amount> {
        match self.waves.last() {
            Some(WaveRule::Size(size)) => Some(size),
            _ => self.size_of_named_groups(),
        }
    }

    /// Of a named group, or of the rest.
    pub fn soak(&self, group: Option<&NamedGroup>) -> Duration {
        let span = group.and_then(NamedGroup::soak).or_else(|| self.rollout.as_ref()?.min_success_time.as_ref());
        span.and_then(|span| humantime::parse_duration(span).ok()).unwrap_or_default()
    }

    pub fn rolls_back(&self) -> bool {
        self.rollout.as_ref().is_some_and(|rollout| rollout.on_failure == OnFailure::Rollback)
    }

    /// The label keys that take part in its choice.
    pub fn selecting_keys(&self) -> Vec<String> {
        let choosing = self.selector.iter().flat_map(|labels| labels.keys());
        let choosing = choosing.chain(self.predicate_selectors().flat_map(|selector| selector.keys()));
        choosing.cloned().chain(self.named_groups().iter().flat_map(|group| group.keys())).collect()
    }

    pub(super) fn check(&self, node: &Node, problems: &mut Problems) {
        pasted::check(self, node, problems);
        self.check_short_form(node, problems);
        for (index, toleration) in self.tolerations.iter().enumerate() {
            let written = node.get("tolerations").and_then(|list| list.items().get(index));
            if let (Some(fault), Some(written)) =
                (toleration.fault(), written.filter(|node| !node.any(&Node::is_unknown)))
            {
                problems.add(&written.at, fault);
            }
        }
        if self.size_of_named_groups().is_some_and(|size| size.of(100) == 0) {
            let at = node.locate(&["decisionStrategy", "groupStrategy", "clustersPerDecisionGroup"]);
            problems.add(at, "`clustersPerDecisionGroup` must be 1 or more, or from 1% to 100%");
        }
    }

    fn check_short_form(&self, node: &Node, problems: &mut Problems) {
        for (short, long) in [("selector", "predicates"), ("waves", "decisionStrategy")] {
            if let (Some(written), Some(_)) = (node.get(short), node.get(long)) {
                problems.add(&written.at, format!("`{short}` is the short form of `{long}`; keep one of them"));
            }
        }
        let Some(written) = node.get("waves").filter(|list| !list.any(&Node::is_unknown)) else { return };
        for (index, (rule, written)) in self.waves.iter().zip(written.items()).enumerate() {
            let fault = match rule {
                WaveRule::Labels(labels) | WaveRule::Soaked(SoakedWave { selector: labels, .. })
                    if labels.keys().next().is_none() =>
                {
                    "a wave needs a label, such as `{canary: \"true\"}`"
                }
                WaveRule::Labels(_)
                    if written
                        .get("soak")
                        .and_then(Node::text)
                        .is_some_and(|text| humantime::parse_duration(text).is_ok()) =>
                {
                    "`soak` would be taken for a label here; write `{selector: {LABEL: VALUE}, soak: TIME}`"
                }
                WaveRule::Size(_) if index + 1 < self.waves.len() => {
                    "a size is for all the clusters that are left, so `waves` takes one, after the labels"
                }
                WaveRule::Size(size) if size.of(100) == 0 => "a wave's size must be 1 or more, or from 1% to 100%",
                _ => continue,
            };
            problems.add(&written.at, fault);
        }
    }
}

/// Checks every `matchExpressions` entry below `node`.
pub(super) fn check_expressions(node: &Node, problems: &mut Problems) {
    for expression in node.get("matchExpressions").map_or(&[][..], Node::items) {
        let has_values =
            expression.get("values").is_some_and(|values| values.is_unknown() || !values.items().is_empty());
        match expression.get("operator").and_then(Node::text) {
            Some(operator @ ("In" | "NotIn")) if !has_values => {
                problems.add(&expression.at, format!("`{operator}` needs `values`, such as `values: [prod]`"));
            }
            Some(operator @ ("Exists" | "DoesNotExist")) if has_values => {
                problems.add(
                    &expression.at,
                    format!("`{operator}` takes no `values`; remove them, or use `In` or `NotIn`"),
                );
            }
            _ => {}
        }
    }
    for child in node.items().iter().chain(node.fields().iter().map(|field| &field.value)) {
        check_expressions(child, problems);
    }
}
