//! Builds [`Node`] trees from granit-parser's parser events.
//!
//! Events, rather than serde, give both a scalar's text and its quoting. Which of the two counts is
//! decided later by a schema, for add-on configuration by one that only EKS has.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use super::leftovers::{self, Content};
use super::node::{Data, Field, Location, Node, Spelling, Style};
use super::problems::Problems;

const NO_BREAK_SPACE: &str = "this line has a no-break space, which is no space to YAML; retype it";
/// The parser numbers anchors from 1, and gives this for a value that has none.
const NO_ANCHOR: usize = 0;
const MAX_DEPTH: usize = 64;
/// Keys count too. It bounds the time and memory that go by before any other limit is met.
const MAX_WRITTEN_VALUES: usize = 1_500_000;
/// What aliases may add to the text as it is written.
const MAX_ALIASED_VALUES: usize = 3_000_000;
const MAX_ALIASED_BYTES: usize = 64 << 20;

/// A subtree's size with every alias expanded. Aliases share memory, so only walking costs.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
    depth: usize,
}

/// A value that has been read to its end.
struct Finished {
    node: Node,
    size: Size,
    anchor: usize,
}

struct OpenCollection {
    at: Location,
    anchor: usize,
    children: Vec<Node>,
    size: Size,
}

impl OpenCollection {
    fn add(&mut self, child: Node, size: Size) {
        self.size.values += size.values;
        self.size.bytes += size.bytes;
        self.size.depth = self.size.depth.max(size.depth + 1);
        self.children.push(child);
    }
}

fn scalar_node(data: Data, at: Location, parent: Option<&OpenCollection>, problems: &mut Problems) -> Node {
    if let Data::Scalar(text, Style::Plain) = &data
        && let Some(fault) = pasting_fault(text)
    {
        problems.add(&at, fault);
    }
    // A null has no place of its own when nothing was typed; its key's will do.
    let key = parent.filter(|parent| parent.children.len() % 2 == 1).and_then(|parent| parent.children.last());
    let at = match (&data, key) {
        (Data::Null(_), Some(key)) => key.at.clone(),
        _ => at,
    };
    Node { data, at }
}

/// Reads the files of one manifest under one set of limits.
#[derive(Default)]
pub struct Reader {
    written_values: usize,
    aliased: Size,
}

impl Reader {
    /// The documents that are not empty, or `None` when the text cannot be read to its end.
    pub fn documents(&mut self, file: &str, text: &str, problems: &mut Problems) -> Option<Vec<Node>> {
        let (at, message) = match self.read(&Arc::new(file.to_owned()), text, problems) {
            Ok(documents) => return Some(documents),
            Err(fault) => fault,
        };
        // An unquoted template with more text after it has been reported as a value already.
        if !problems.iter().any(|(place, said)| place.line == at.line && place.file == at.file && *said == message) {
            problems.add(&at, message);
        }
        None
    }

    fn read(
        &mut self,
        file: &Arc<String>,
        text: &str,
        problems: &mut Problems,
    ) -> Result<Vec<Node>, (Location, String)> {
        let locate =
            |line: usize, column: usize| Location { file: file.clone(), line: line as u32, column: column as u32 + 1 };
        let mut documents = Vec::new();
        let mut open: Vec<OpenCollection> = Vec::new();
        let mut anchors: HashMap<usize, (Node, Size)> = HashMap::new();
        for event in Parser::new_from_str(text) {
            let (event, span) =
                event.map_err(|error| (locate(error.marker().line(), error.marker().col()), explain(&error, text)))?;
            let at = locate(span.start.line(), span.start.col());
            if event.tag().is_some_and(|tag| !tag.is_yaml_core_schema()) {
                problems.add(&at, "YAML tags mean nothing here; quote a value that starts with `!`");
            }
            let Finished { node, size, anchor } = match event {
                Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                    let size = Size { values: 1, bytes: 0, depth: 1 };
                    check_depth(open.len() + 1, &at)?;
                    open.push(OpenCollection { at, anchor: anchor_id, children: Vec::new(), size });
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let Some(done) = open.pop() else { continue };
                    let data = match event {
                        Event::SequenceEnd { .. } => Data::List(done.children.into()),
                        _ => mapping(&done.children, &done.at, problems),
                    };
                    Finished { node: Node { data, at: done.at }, size: done.size, anchor: done.anchor }
                }
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    let size = Size { values: 1, bytes: value.len(), depth: 0 };
                    let data = scalar(&value, style, tag.as_deref(), value.is_empty() || span.is_empty());
                    Finished { node: scalar_node(data, at, open.last(), problems), size, anchor: anchor_id }
                }
                Event::Alias { anchor_id, .. } => {
                    let Some((node, size)) = anchors.get(&anchor_id).cloned() else {
                        return Err((at, "this alias stands inside its own anchor".into()));
                    };
                    check_depth(open.len() + size.depth, &at)?;
                    self.admit_alias(size, &at)?;
                    Finished { node, size, anchor: NO_ANCHOR }
                }
                _ => continue,
            };
            self.admit_value(&node.at)?;
            if anchor != NO_ANCHOR {
                anchors.insert(anchor, (node.clone(), size));
            }
            match open.last_mut() {
                Some(parent) => parent.add(node, size),
                None if matches!(node.data, Data::Null(_)) => {}
                None => documents.push(node),
            }
        }
        Ok(documents)
    }

    fn admit_value(&mut self, at: &Location) -> Result<(), (Location, String)> {
        self.written_values += 1;
        if self.written_values > MAX_WRITTEN_VALUES {
            return Err((
                at.clone(),
                format!("the manifest is past the limit of {MAX_WRITTEN_VALUES} keys and values"),
            ));
        }
        Ok(())
    }

    fn admit_alias(&mut self, size: Size, at: &Location) -> Result<(), (Location, String)> {
        self.aliased.values += size.values;
        self.aliased.bytes += size.bytes;
        if self.aliased.values > MAX_ALIASED_VALUES || self.aliased.bytes > MAX_ALIASED_BYTES {
            let message = format!(
                "aliases expand past the limit of {MAX_ALIASED_VALUES} values or {} MiB of text; use fewer or smaller ones",
                MAX_ALIASED_BYTES >> 20
            );
            return Err((at.clone(), message));
        }
        Ok(())
    }
}

fn check_depth(depth: usize, at: &Location) -> Result<(), (Location, String)> {
    if depth > MAX_DEPTH { Err((at.clone(), too_deep())) } else { Ok(()) }
}

/// One document that is embedded in a string, such as an add-on's configuration.
/// Everything in it is located at `at`, the string's own place.
pub fn embedded(text: &str, at: &Location) -> Result<Node, String> {
    let mut problems = Problems::default();
    let documents = Reader::default().documents("", text, &mut problems).unwrap_or_default();
    if let Some((within, message)) = problems.iter().next() {
        return Err(format!("its line {}: {message}", within.line));
    }
    match documents.as_slice() {
        [] => Ok(Node { data: Data::Map(Arc::default()), at: at.clone() }),
        [document] => Ok(relocate(document, at)),
        _ => Err("it holds more than one document".to_owned()),
    }
}

fn relocate(node: &Node, at: &Location) -> Node {
    let field = |field: &Field| Field { key: field.key.clone(), at: at.clone(), value: relocate(&field.value, at) };
    let data = match &node.data {
        Data::List(items) => Data::List(items.iter().map(|item| relocate(item, at)).collect()),
        Data::Map(fields) => Data::Map(fields.iter().map(field).collect()),
        leaf => leaf.clone(),
    };
    Node { data, at: at.clone() }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>, is_blank: bool) -> Data {
    let is_plain = matches!(style, ScalarStyle::Plain { .. });
    if !is_plain || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str")) {
        Data::Scalar(text.into(), Style::Text)
    } else if matches!(text, "" | "~" | "null" | "Null" | "NULL") {
        Data::Null(if is_blank { Spelling::Blank } else { Spelling::Word })
    } else {
        Data::Scalar(text.into(), Style::Plain)
    }
}

/// What a word processor or a web page has done to unquoted text. YAML would take it all as part of the value.
fn pasting_fault(text: &str) -> Option<&'static str> {
    if text.starts_with(['“', '‘', '„']) && text.ends_with(['”', '’', '“']) {
        Some("YAML does not know curly quotes; retype them as straight ones, or put straight ones around them")
    } else if text.starts_with('\u{a0}') || text.ends_with('\u{a0}') || text.contains(":\u{a0}") {
        Some(NO_BREAK_SPACE)
    } else {
        None
    }
}

/// To YAML, an unquoted `{{ name }}` is a map whose one key is another map.
fn template_fault(children: &[Node]) -> Option<String> {
    let [key, value] = children else { return None };
    let inside = &key.fields().first().filter(|_| value.is_blank())?.key;
    leftovers::faults(&format!("{{{{ {inside} }}}}"), Content::Plain).pop()
}

fn mapping(children: &[Node], at: &Location, problems: &mut Problems) -> Data {
    if let Some(fault) = template_fault(children) {
        problems.add(at, fault);
        return Data::Unknown;
    }
    let mut fields: Vec<Field> = Vec::with_capacity(children.len() / 2);
    let mut first_seen: HashMap<&str, &Location> = HashMap::new();
    let mut merged: Vec<&Node> = Vec::new();
    for pair in children.chunks_exact(2) {
        let (key, value) = (&pair[0], &pair[1]);
        match &key.data {
            Data::Scalar(text, Style::Plain) if &**text == "<<" => match &value.data {
                Data::List(items) => merged.extend(items.iter()),
                _ => merged.push(value),
            },
            Data::Scalar(text, _) => match first_seen.insert(text, &key.at) {
                Some(first) => {
                    problems.add(&key.at, format!("duplicate key `{text}`, first at {first}; keep one of them"))
                }
                None => fields.push(Field { key: text.clone(), at: key.at.clone(), value: value.clone() }),
            },
            _ => problems.add(&key.at, "a key must be text; quote it, and quote a value that starts with `{`"),
        }
    }
    let mut taken: HashSet<&str> = first_seen.into_keys().collect();
    for source in merged {
        if !matches!(source.data, Data::Map(_)) {
            problems.add(&source.at, "`<<` merges maps only, as in `<<: *common`");
        }
        fields.extend(source.fields().iter().filter(|field| taken.insert(&field.key)).cloned());
    }
    Data::Map(fields.into())
}

fn too_deep() -> String {
    format!("nesting is past the limit of {MAX_DEPTH} levels")
}

fn explain(error: &ScanError, text: &str) -> String {
    let line = error.marker().line().checked_sub(1).and_then(|index| text.lines().nth(index)).unwrap_or_default();
    let is_content = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let above = text.lines().take(error.marker().line().saturating_sub(1));
    let previous = above.filter(is_content).last().unwrap_or_default();
    let indentation = &line[..line.len() - line.trim_start().len()];
    if let Some(start) = line.find(": {{").or_else(|| line.find("- {{"))
        && let Some(fault) = leftovers::faults(&line[start..], Content::Plain).into_iter().next()
    {
        return fault;
    }
    let advice = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(),
        _ if indentation.contains('\t') => "this line is indented with a tab; YAML needs spaces",
        _ if line.contains('\u{a0}') => NO_BREAK_SPACE,
        _ if previous.contains('\u{a0}') => "a line above has a no-break space, which is no space to YAML; retype it",
        _ if line.starts_with("```") => "this is a Markdown fence; remove it",
        _ if line.contains('\0') => "it may be UTF-16 with no byte-order mark, so save it as UTF-8",
        _ if line.contains("*:") => "write `*` in quotes: \"*\"",
        ErrorKind::UnknownAnchor => {
            "define the anchor earlier in the same document, or quote a value that starts with `*`"
        }
        _ if line.contains("${") => "inside {…} or […], put a value with ${…} in quotes",
        ErrorKind::MappingValueNotAllowed => "check the indentation, and quote a value that contains `: `",
        _ => "check the indentation, quotes and brackets here",
    };
    format!("invalid YAML: {}; {advice}", error.info())
}
