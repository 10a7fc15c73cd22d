//! What add-ons are known to need, and EKS does not check.

use serde_json::Value;

use super::super::{AGENT, configuration};
use super::{CNI, Item, uses_agent};
use crate::text::redact;

struct Prerequisite {
    applies_to: fn(&Item) -> bool,
    need: Need,
    /// For when it is missing. Each of them can be met in a way that trueup does not see, so none is an error.
    warning: &'static str,
}

enum Need {
    /// An add-on that goes first, and is removed last.
    Addon(&'static str),
    /// A plugin in the Corefile that an update sends, or upgrades under.
    Plugin(&'static str),
}

const KNOWN: [Prerequisite; 3] = [
    Prerequisite {
        applies_to: |item| uses_agent(item) && !has_agent_built_in(item),
        need: Need::Addon(AGENT),
        warning: "its pod identity associations need eks-pod-identity-agent, which is neither declared nor installed; declare it, unless the cluster runs the agent some other way",
    },
    Prerequisite {
        applies_to: |item| item.subject.name == "adot",
        need: Need::Addon("cert-manager"),
        warning: "it needs cert-manager, which is neither declared nor installed as an add-on; declare it, unless the cluster runs it some other way",
    },
    Prerequisite {
        applies_to: |item| item.subject.name == "coredns",
        need: Need::Plugin("ready"),
        warning: "its Corefile has no `ready`, which the pods' readiness probe asks, so new pods would not become ready; add that line to `corefile`",
    },
];

/// Auto Mode has it on its own nodes. vpc-cni runs only on the others.
fn has_agent_built_in(item: &Item) -> bool {
    item.subject.name != CNI && item.details.as_ref().is_some_and(|details| details.has_auto_mode)
}

pub fn needs(item: &Item, addon: &str) -> bool {
    KNOWN.iter().any(|known| matches!(known.need, Need::Addon(name) if name == addon) && (known.applies_to)(item))
}

/// Warns each declared add-on of one cluster about what it lacks.
pub fn warn(cluster: &mut [Item]) {
    for Prerequisite { applies_to, need, warning } in &KNOWN {
        if matches!(need, Need::Addon(name) if cluster.iter().any(|item| item.subject.name == *name)) {
            continue;
        }
        for item in cluster.iter_mut().filter(|item| item.subject.spec.is_some() && applies_to(item)) {
            let is_missing = match need {
                Need::Addon(_) => true,
                Need::Plugin(name) => coming_corefile(item).is_some_and(|corefile| !has_plugin(&corefile, name)),
            };
            if is_missing && let Ok(outcome) = &mut item.outcome {
                outcome.warnings.push((*warning).to_owned());
            }
        }
    }
}

/// `None` when the change leaves the Corefile and the version alone, or CoreDNS gets its default one.
fn coming_corefile(item: &Item) -> Option<String> {
    let diff = item.outcome.as_ref().ok()?.diff();
    let change_of = |path: &str| {
        let difference = diff.iter().find(|difference| difference.path == path)?;
        Some(difference.concealed.as_ref().map_or(&difference.after, |concealed| &concealed.after).clone())
    };
    let corefile = match change_of(&format!("{}.corefile", configuration::KEY)) {
        Some(corefile) => corefile,
        None => {
            change_of("version")?;
            configuration::parse_live(&item.live.as_ref()?.configuration, None).ok()?.get("corefile")?.clone()
        }
    };
    match corefile {
        Value::String(text) if !text.trim().is_empty() && text != redact::HIDDEN => Some(text),
        _ => None,
    }
}

fn has_plugin(corefile: &str, name: &str) -> bool {
    let without_comments = corefile.lines().filter_map(|line| line.split('#').next());
    let mut directives = without_comments.flat_map(|line| line.split(['{', '}']));
    directives.any(|directive| directive.split_whitespace().next() == Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_directive_counts_as_a_plugin() {
        for (corefile, has_it) in [
            (".:53 {\n  ready\n}", true),
            (".:53 {\r\n\tready :8181 # probe\r\n}", true),
            (".:53 { ready }", true),
            (".:53 {\n  # ready\n}", false),
            (".:53 {\n  rewrite name ready already\n}", false),
        ] {
            assert_eq!(has_plugin(corefile, "ready"), has_it, "{corefile}");
        }
    }
}
