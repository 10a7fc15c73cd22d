//! Replaces `${var.X}` and `${cluster.X}` inside string values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::leftovers::{self, Content, Form};
use super::node::{Data, Node, Style};
use super::pieces::{self, Piece};
use super::problems::Problems;
use crate::model::Cluster;
use crate::model::access::partition_of;
use crate::text::suggest;

const CLUSTER_FIELDS: [&str; 8] =
    ["name", "cloudName", "region", "account", "partition", "subscription", "resourceGroup", "labels.KEY"];
/// Variables may use each other, so both the chain and the result are bounded.
const MAX_CHAIN: usize = 8;
const MAX_EXPANSIONS: usize = 10_000;
const MAX_EXPANDED_BYTES: usize = 1 << 20;
/// For all values together, each counted once however many clusters it reaches.
const MAX_TOTAL_BYTES: usize = 64 << 20;

#[derive(Debug, Default)]
pub struct Vars {
    pub top_level: BTreeMap<String, String>,
    /// Names that some cluster or discovery sets for itself.
    pub per_cluster: BTreeSet<String>,
    /// Each name with each of its values that is written in quotes, and so is text wherever it goes.
    pub quoted: BTreeSet<(String, String)>,
    expanded_bytes: AtomicUsize,
}

/// Where a value is being read.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// Outside any entry, where there is no cluster.
    TopLevel,
    /// In a cluster's or a discovery's own entry, with its `vars`.
    Beside(&'a Node),
    /// In an entry, for any cluster: what differs between clusters becomes unknown.
    AnyCluster,
    Cluster(&'a Cluster),
}

enum Stop {
    DependsOnCluster,
    Wrong(String),
    Leftovers(Vec<String>),
}

/// Text that stands for itself when it is substituted, in any field.
pub fn escape(text: &str) -> String {
    pieces::escape(text, Content::Labels)
}

impl Vars {
    pub fn substitute(&self, node: &Node, place: Place, problems: &mut Problems) -> Node {
        self.substitute_in(node, Content::Plain, place, problems)
    }

    fn substitute_in(&self, node: &Node, content: Content, place: Place, problems: &mut Problems) -> Node {
        match &node.data {
            Data::Scalar(text, style) if leftovers::may_be_in(text) => {
                node.with(match self.expand(text, content, place) {
                    Ok(output) => Data::Scalar(output.into(), self.style_of(text, *style, place)),
                    Err(Stop::Leftovers(messages)) => {
                        messages.into_iter().for_each(|message| problems.add(&node.at, message));
                        Data::Unknown
                    }
                    Err(Stop::DependsOnCluster) => Data::Unknown,
                    Err(Stop::Wrong(message)) => {
                        problems.add(&node.at, message);
                        Data::Unknown
                    }
                })
            }
            Data::List(items) => node.with(Data::List(
                items.iter().map(|item| self.substitute_in(item, content, place, problems)).collect(),
            )),
            Data::Map(fields) => node.with_fields(fields.iter().map(|field| {
                if let Some(fault) = leftovers::key_fault(&field.key, content) {
                    problems.add(&field.at, fault);
                }
                let content = content.under(&field.key, Form::of(&field.value));
                field.with(self.substitute_in(&field.value, content, place, problems))
            })),
            _ => node.clone(),
        }
    }

    /// The style of what `text` expands to. It must expand, so its variables form no circle.
    fn style_of(&self, text: &str, written: Style, place: Place) -> Style {
        if !text.contains("${") {
            return written;
        }
        let name = text.strip_prefix("${var.").and_then(|rest| rest.strip_suffix('}'));
        let unquoted = name.filter(|_| written == Style::Plain).and_then(|name| {
            self.value_of(name, place).filter(|value| !self.quoted.contains(&(name.to_owned(), (*value).to_owned())))
        });
        match unquoted.map(|value| self.style_of(value, Style::Plain, place)) {
            Some(Style::Plain | Style::Variable) => Style::Variable,
            _ => Style::Substituted,
        }
    }

    fn value_of<'a>(&'a self, name: &str, place: Place<'a>) -> Option<&'a str> {
        let own = match place {
            Place::Cluster(cluster) => cluster.vars.get(name).map(String::as_str),
            Place::Beside(entry) => entry.at_path(&["vars", name]).and_then(Node::text),
            Place::TopLevel | Place::AnyCluster => None,
        };
        own.or_else(|| self.top_level.get(name).map(String::as_str))
    }

    fn expand(&self, text: &str, content: Content, place: Place) -> Result<String, Stop> {
        if self.expanded_bytes.load(Ordering::Relaxed) > MAX_TOTAL_BYTES {
            return Err(Stop::Wrong(format!(
                "variables expand past the limit of {} MiB in all",
                MAX_TOTAL_BYTES >> 20
            )));
        }
        let mut expansion =
            Expansion { vars: self, place, content: content.of_text(text), output: String::new(), count: 0 };
        let result = expansion.expand(text, 0);
        if expansion.count > 0 && !matches!(place, Place::Cluster(_)) {
            self.expanded_bytes.fetch_add(expansion.output.len(), Ordering::Relaxed);
        }
        result.map(|()| expansion.output)
    }
}

struct Expansion<'a> {
    vars: &'a Vars,
    place: Place<'a>,
    content: Content,
    output: String,
    count: usize,
}

impl Expansion<'_> {
    fn expand(&mut self, text: &str, chain: usize) -> Result<(), Stop> {
        let pieces = pieces::split(text);
        let faults = pieces::leftovers(&pieces, self.content.of_text(text));
        if !faults.is_empty() {
            return Err(Stop::Leftovers(faults));
        }
        for piece in pieces {
            match piece {
                Piece::Plain(text) => self.output.push_str(text),
                Piece::Escaped(text) => self.output.push_str(&text),
                Piece::Reference(reference) => self.reference(reference, chain)?,
                Piece::Unclosed => {
                    return Err(Stop::Wrong("`${` is not closed; add `}`, or write `$${` for plain text".into()));
                }
            }
        }
        Ok(())
    }

    fn reference(&mut self, reference: &str, chain: usize) -> Result<(), Stop> {
        self.count += 1;
        if chain > MAX_CHAIN || self.count > MAX_EXPANSIONS || self.output.len() > MAX_EXPANDED_BYTES {
            return Err(Stop::Wrong(format!(
                "`${{{reference}}}` refers to itself, or expands past the limit of 1 MiB"
            )));
        }
        match reference.strip_prefix("var.") {
            Some(name) => self.variable(name, chain),
            None => self.cluster_field(&reference["cluster.".len()..], chain),
        }
    }

    fn variable(&mut self, name: &str, chain: usize) -> Result<(), Stop> {
        let vars = self.vars;
        let varies = vars.per_cluster.contains(name);
        if varies && matches!(self.place, Place::AnyCluster) {
            return Err(Stop::DependsOnCluster);
        }
        match (vars.value_of(name, self.place), self.place) {
            (Some(value), _) => self.expand(value, chain + 1),
            (None, Place::Cluster(cluster)) if varies => Err(Stop::Wrong(format!(
                "cluster {} has no variable `{name}`; add it to the cluster's `vars`, or to the top-level ones",
                cluster.name
            ))),
            (None, _) => Err(Stop::Wrong(format!(
                "unknown variable `{name}` ({}); define it under `vars`, or pass --var {name}=VALUE",
                suggest(name, vars.top_level.keys().map(String::as_str))
            ))),
        }
    }

    fn cluster_field(&mut self, reference: &str, chain: usize) -> Result<(), Stop> {
        let (field, fallback) = match reference.split_once(":-") {
            Some((field, fallback)) => (field, Some(fallback)),
            None => (reference, None),
        };
        let label = field.strip_prefix("labels.");
        if label.is_none() && fallback.is_some() {
            return Err(Stop::Wrong(format!("only a label takes a default after `:-`; write `${{cluster.{field}}}`")));
        }
        if label.is_none() && !CLUSTER_FIELDS.contains(&field) {
            return Err(Stop::Wrong(format!("unknown `${{cluster.{field}}}`; {}", suggest(field, CLUSTER_FIELDS))));
        }
        let cluster = match self.place {
            Place::TopLevel | Place::Beside(_) => {
                return Err(Stop::Wrong(format!("`${{cluster.{field}}}` has no cluster here; write the value out")));
            }
            Place::AnyCluster => return Err(Stop::DependsOnCluster),
            Place::Cluster(cluster) => cluster,
        };
        let (value, advice) = match (field, label) {
            (_, Some(key)) => {
                (cluster.labels.get(key).map(String::as_str), "add that label to it, or a default after `:-`")
            }
            ("name", _) => (Some(cluster.name.as_str()), ""),
            ("cloudName", _) => (Some(cluster.cloud_name()), ""),
            ("region", _) => (cluster.region(), "give it the label trueup/region"),
            ("account", _) => (cluster.eks().and_then(|eks| eks.access.account()), "set its `eks.account`"),
            ("partition", _) => (cluster.eks().and_then(|eks| partition_of(&eks.region)), "write the partition out"),
            ("subscription", _) => (cluster.aks().map(|aks| aks.subscription.as_str()), "only an AKS cluster has one"),
            _ => (cluster.aks().map(|aks| aks.resource_group.as_str()), "only an AKS cluster has one"),
        };
        // As in a shell, the default also stands in for an empty value.
        if let Some(fallback) = fallback.filter(|_| value.is_none_or(str::is_empty)) {
            return self.expand(fallback, chain + 1);
        }
        let value = value
            .ok_or_else(|| Stop::Wrong(format!("cluster {} has no `${{cluster.{field}}}`; {advice}", cluster.name)))?;
        self.output.push_str(value);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::Location;

    fn expanded(text: &str) -> String {
        let labels = [("tier", "gold"), ("blank", "")].map(|(key, value)| (key.to_owned(), value.to_owned()));
        let cluster = Cluster { name: "a".into(), labels: labels.into(), ..Cluster::default() };
        let vars = Vars { top_level: [("usual".to_owned(), "iron".to_owned())].into(), ..Vars::default() };
        let node = Node { data: Data::Scalar(text.into(), Style::Plain), at: Location::default() };
        let mut problems = Problems::default();
        let result = vars.substitute(&node, Place::Cluster(&cluster), &mut problems);
        result.text().map_or_else(|| problems.to_string(), str::to_owned)
    }

    #[test]
    fn a_label_that_is_missing_or_empty_gives_way_to_its_default() {
        for (text, wanted) in [
            ("${cluster.labels.tier:-tin}", "gold"),
            ("x-${cluster.labels.size:-tin}-y", "x-tin-y"),
            ("${cluster.labels.blank:-tin}", "tin"),
            ("${cluster.labels.size:-}", ""),
            ("${cluster.labels.size:-a:-b}", "a:-b"),
            ("${cluster.labels.size:-${var.usual}}!", "iron!"),
            ("${cluster.labels.size:-${cluster.labels.tier:-tin}}", "gold"),
        ] {
            assert_eq!(expanded(text), wanted, "{text}");
        }
        assert!(expanded("${cluster.labels.size}").contains("cluster a has no"));
        assert!(expanded("${cluster.region:-x}").contains("only a label takes a default"));
    }

    #[test]
    fn only_an_unquoted_reference_to_an_unquoted_variable_keeps_its_type() {
        let pairs = [("on", "true"), ("text", "true"), ("same", "${var.on}"), ("more", "${var.on}!")];
        let top_level = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let vars = Vars { top_level, quoted: [("text".to_owned(), "true".to_owned())].into(), ..Vars::default() };
        for (text, written, style) in [
            ("${var.on}", Style::Plain, Style::Variable),
            ("${var.same}", Style::Plain, Style::Variable),
            ("${var.on}", Style::Text, Style::Substituted),
            ("${var.text}", Style::Plain, Style::Substituted),
            ("${var.more}", Style::Plain, Style::Substituted),
            ("${var.on}${var.on}", Style::Plain, Style::Substituted),
        ] {
            assert_eq!(vars.style_of(text, written, Place::TopLevel), style, "{text} as {written:?}");
        }
    }

    #[test]
    fn escaped_text_stands_for_itself() {
        let texts =
            ["${var.x}", "$${var.x}", "${HOME}", "{{ a }}", "$<ABC>", "it's '}{{''", "${'a'}", "${{{", "$", "a"];
        for text in texts {
            assert_eq!(expanded(&escape(text)), text);
        }
        assert_eq!(expanded("${'{{'} ${var.usual} }}"), "{{ iron }}");
    }
}
