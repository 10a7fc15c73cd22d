//! Finds text that another template language has left behind, and near misses of our own references.
//! Nothing would replace such text, so it would be written to the cluster as it stands.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::node::{Data, Field, Location, Node};
use super::yaml;
use crate::text::{MOST_LISTED, redact};

const LONGEST_SHOWN: usize = 60;

/// What a field holds, which decides whether anything will expand a placeholder in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// Tags, labels or annotations. Their keys are the user's, so one named `env` says nothing of its value.
    Labels,
    /// A name, an image, a URL and the like.
    Plain,
    /// A container's variables, in which Kubernetes expands `$(NAME)`.
    Variables,
    /// A value in an IAM policy or an add-on's configuration. The program that reads it expands its own
    /// variables, which have a colon, as in `${aws:username}`.
    Document,
    /// Such a document as one string. Each of its values counts by itself.
    Embedded,
    /// A container's command or arguments, or a text of several lines.
    Script,
    /// A text of several lines in an add-on's configuration, which its Helm chart may also run as a template.
    Template,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Scalar,
    List,
    Map,
}

impl Content {
    /// The content of a field inside one with this content.
    pub fn under(self, key: &str, form: Form) -> Self {
        match (self, key, form) {
            (Self::Plain | Self::Document, "command" | "args", Form::List) => Self::Script,
            (Self::Plain | Self::Document, "env", Form::List) | (Self::Plain, "subPathExpr", _) => Self::Variables,
            (Self::Plain, "tags" | "pools" | "labels" | "annotations", _) => Self::Labels,
            (Self::Plain, "selector" | "matchLabels" | "matchTags" | "nodeSelector", _) => Self::Labels,
            (Self::Plain, "configurationValues" | "policy", Form::Scalar) => Self::Embedded,
            (Self::Plain, "configurationValues" | "policy", _) => Self::Document,
            // A reason is written nowhere.
            (Self::Plain, "paused", _) => Self::Script,
            _ => self,
        }
    }

    /// The content of this text in a field with this content.
    pub fn of_text(self, text: &str) -> Self {
        match self {
            _ if !text.trim().contains('\n') => self,
            Self::Embedded | Self::Template => self,
            Self::Document => Self::Template,
            _ => Self::Script,
        }
    }

    /// Whether something will expand the placeholder `found`.
    fn expands(self, found: &str, reach: Reach) -> bool {
        static OWN_VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| compiled(r"^\$\{([A-Za-z0-9_./-]+:[A-Za-z].*|[*?$])\}"));
        match (reach, self) {
            (Reach::Nowhere, _) => false,
            (_, Self::Template) | (Reach::Scripts, Self::Script) => true,
            (Reach::Scripts, Self::Variables) => found.starts_with("$("),
            (Reach::Scripts, Self::Document) => OWN_VARIABLE.is_match(found),
            _ => false,
        }
    }
}

impl Form {
    pub fn of(node: &Node) -> Self {
        match node.data {
            Data::Map(_) => Self::Map,
            Data::List(_) => Self::List,
            _ => Self::Scalar,
        }
    }
}

/// Where a sort of placeholder can be meant.
#[derive(Clone, Copy)]
enum Reach {
    Nowhere,
    Templates,
    Scripts,
}

struct Leftover {
    pattern: Regex,
    reach: Reach,
    origin: &'static str,
}

const NEAR_MISS: &str = "is almost one of trueup's references";
const TERRAFORM: &str = "looks like a reference of Terraform's";
const HELM: &str = "looks like a placeholder of Helm's";
const OTHER: &str = "looks like another tool's placeholder";

static LEFTOVERS: LazyLock<Vec<Leftover>> = LazyLock::new(|| {
    let table = [
        (r"\$(\{\{?|\() *(?i-u:vars?|variables?|clusters?)\.[A-Za-z][^})]*[})]*", Reach::Nowhere, NEAR_MISS),
        (r"\$\{ *(local|module|each|(aws|azurerm)_[a-z0-9_]+)\.[^}]*\}", Reach::Nowhere, TERRAFORM),
        (r"\$\{ *(data\.[a-z0-9]+_[a-z0-9_]+\.|terraform\.workspace|count\.index)[^}]*\}", Reach::Nowhere, TERRAFORM),
        (r"\{\{[- ]*\.(Values|Release|Chart)\.[^}]*\}*", Reach::Templates, HELM),
        (r"(\$|\{+ *)(var|cluster)\.[A-Za-z][A-Za-z0-9_.-]* *\}*", Reach::Scripts, NEAR_MISS),
        (r"\$\{(var|cluster):[A-Za-z][^}]*\}", Reach::Templates, NEAR_MISS),
        (r"(?-u:\B)\$cluster(_[a-z]+|Name)?(?-u:\b)", Reach::Scripts, OTHER),
        // Shells, Flux and Terraform; Go and Jinja; Octopus; Kustomize and Azure Pipelines; ERB.
        (r"(\$\{[^0-9]|\{\{|\{%|%\{|#\{)[^}]*\}*|\$\([A-Za-z_][A-Za-z0-9_.-]*\)|<%[^>]*>", Reach::Scripts, OTHER),
        // What envsubst, sed or a reader was meant to fill in.
        (r"(?-u:\B)\$[A-Z][A-Z0-9_]{2,}(?-u:\b)|__[A-Z][A-Z0-9_]+__|<[A-Z][A-Z0-9_-]{2,}>", Reach::Scripts, OTHER),
    ];
    table.into_iter().map(|(pattern, reach, origin)| Leftover { pattern: compiled(pattern), reach, origin }).collect()
});

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

/// Most text has none of these, and most runs then never compile the patterns.
pub fn may_be_in(text: &str) -> bool {
    text.contains(['$', '{', '<']) || text.contains("__")
}

/// What is wrong with text that holds none of our own references: a message for each of its first few leftovers.
pub fn faults(text: &str, content: Content) -> Vec<String> {
    if !may_be_in(text) {
        return Vec::new();
    }
    if content == Content::Embedded {
        // Whoever reads the document reports one that does not parse.
        return match yaml::embedded(text, &Location::default()) {
            Ok(document) => faults_within(&document, Content::Document),
            Err(_) => faults(text, Content::Template),
        };
    }
    let mut seen: Vec<Range<usize>> = Vec::new();
    let mut messages = Vec::new();
    for Leftover { pattern, reach, origin } in LEFTOVERS.iter() {
        let wrong = pattern.find_iter(text).filter(|found| !content.expands(found.as_str(), *reach));
        for found in wrong.take(MOST_LISTED) {
            if !seen.iter().any(|earlier| earlier.start < found.end() && found.start() < earlier.end) {
                seen.push(found.range());
                messages.push(message(text, found.as_str(), origin));
            }
        }
    }
    messages
}

fn faults_within(node: &Node, content: Content) -> Vec<String> {
    let own = node.text().into_iter().flat_map(|text| faults(text, content.of_text(text)));
    let of_items = node.items().iter().flat_map(|item| faults_within(item, content));
    let of_field = |field: &Field| faults_within(&field.value, content.under(&field.key, Form::of(&field.value)));
    own.chain(of_items).chain(node.fields().iter().flat_map(of_field)).collect()
}

fn message(text: &str, found: &str, origin: &str) -> String {
    // In a URL, what looks like a placeholder may be part of a password.
    let shown = if redact::scrub(text).contains(found) {
        format!("`{}`", found.chars().take(LONGEST_SHOWN).collect::<String>())
    } else {
        "part of this value".to_owned()
    };
    format!(
        "{shown} {origin}, and nothing would replace it; write the value, `${{var.NAME}}` or `${{cluster.FIELD}}`, or else `${{'TEXT'}}` to keep such text"
    )
}

/// Nothing is replaced in a key, and nothing can be escaped there.
pub fn key_fault(key: &str, content: Content) -> Option<&'static str> {
    let is_ours = key.contains("${var.") || key.contains("${cluster.");
    let may_be_meant = match content {
        Content::Labels | Content::Plain => false,
        Content::Document => faults(key, content).is_empty(),
        _ => true,
    };
    let is_foreign = (key.contains("${") || key.contains("{{")) && !may_be_meant;
    (is_ours || is_foreign).then_some("`${…}` is replaced in values only; write this key out")
}

#[cfg(test)]
mod tests {
    use super::Content::{Document, Embedded, Labels, Plain, Script, Template, Variables};
    use super::*;

    #[test]
    fn a_key_of_a_document_holds_only_its_readers_own_variables() {
        assert!(key_fault("${cluster}", Document).is_some());
        assert!(key_fault("aws:ResourceTag/${aws:username}", Document).is_none());
    }

    #[test]
    fn a_placeholder_is_named_unless_something_will_expand_it() {
        let foreign = [
            "${SITE}",
            "${SITE:-eu}",
            "${cluster}",
            "$SITE",
            "$cluster",
            "{{ site }}",
            "${{ inputs.site }}",
            "{% if site %}",
            "%{ if site }",
            "#{Site}",
            "<%= site %>",
            "__SITE__",
            "<YOUR_SITE>",
            "{var.site}",
            "{{ cluster.name }}",
        ];
        let never_meant = [
            "${vars.site}",
            "${ var.site }",
            "${Cluster.name}",
            "$(var.site)",
            "${local.site}",
            "${module.eks.cluster_name}",
            "${aws_iam_role.cni.arn}",
            "${data.aws_region.current.name}",
            "${data.terraform_remote_state.eks.outputs.name}",
            "${terraform.workspace}",
            "${count.index}",
        ];
        let cases: [(&[&str], &[Content]); 5] = [
            (&foreign, &[Script, Template]),
            (&["$(SITE)"], &[Variables, Script, Template]),
            (&["${aws:username}", "${*}", "${?}", "${$}", "${env:HOME}"], &[Document, Script, Template]),
            (&["{{ .Values.tag }}", "{{- .Release.Name }}"], &[Template]),
            (&never_meant, &[]),
        ];
        for (leftovers, expanded_in) in cases {
            for content in [Labels, Plain, Variables, Document, Script, Template] {
                for leftover in leftovers {
                    let found = faults(&format!("a-{leftover}/b"), content);
                    let named: Vec<_> = found.iter().filter_map(|message| message.split('`').nth(1)).collect();
                    let expected = if expanded_in.contains(&content) { vec![] } else { vec![*leftover] };
                    assert_eq!(named, expected, "in {content:?}");
                }
            }
        }
    }

    #[test]
    fn each_value_of_an_embedded_document_counts_by_itself() {
        let document = "# ${COMMENT}\nowner: ${A}:${B}\nargs: ['${ARG}']\nfile: |\n  one ${LINE}\n  two\n";
        let found = faults(document, Embedded);
        assert_eq!(found.iter().filter_map(|message| message.split('`').nth(1)).collect::<Vec<_>>(), ["${A}", "${B}"]);
    }

    #[test]
    fn ordinary_text_is_no_leftover() {
        for text in ["$5", "US$100", "Ops <ops@example.com>", r#"{"a": {"b": 1}}"#, "${1}", "__meta_name__", "pa$SWORD"]
        {
            assert_eq!(faults(text, Labels), [""; 0], "{text}");
        }
    }

    #[test]
    fn a_password_is_not_quoted() {
        assert!(!faults("http://ci:-$SWORD@proxy", Plain)[0].contains("SWORD"));
    }

    #[test]
    fn a_tag_is_no_script_whatever_its_key() {
        assert_eq!(Plain.under("tags", Form::Map).under("policy", Form::Scalar), Labels);
        assert_eq!(Plain.under("env", Form::Scalar), Plain);
        assert_eq!(Plain.under("env", Form::List).under("value", Form::Scalar), Variables);
    }
}
