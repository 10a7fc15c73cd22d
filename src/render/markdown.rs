//! A plan as a pull-request comment. All text from outside stands in fenced blocks, where
//! Markdown, HTML and mentions are inert.

use super::{change, checks, clusters, fold_changes, inert, messages, screen, sources, summary};
use crate::model::{Plan, PlanError, Warning};

/// GitHub's limit is in characters; counting bytes is on the safe side.
const MOST_BYTES: usize = 65_536;
/// For headings, fences and the notes on what was left out.
const RESERVE: usize = 4_096;
/// Longer lines, such as a fleet's names, are broken between words.
const WIDTH: usize = 160;
const LONGEST_LINE: usize = 1_000;
/// One huge change gets this much, or its share of the room if that is more.
const LONGEST_ITEM: usize = 8_000;
const LEFT_OUT: &str = "left out to fit the comment; `-o text` and `-o json` have them all.";

/// Builds a comment that stays within the limit and says what it left out.
pub struct Comment {
    out: String,
}

impl Comment {
    pub fn new(title: &str, summary: &str) -> Self {
        Self { out: format!("### trueup {title}\n\n**{}**\n", escape(summary)) }
    }

    /// A plan's `stack` is empty when the run did not get as far as reading it.
    pub fn of_stack(command: &str, stack: &str, summary: &str) -> Self {
        if stack.is_empty() {
            return Self::new(command, summary);
        }
        Self::new(&format!("{command}: {}", escape(stack)), summary)
    }

    /// Adds the first of the items, as many as fit in `share` of the room that is left.
    pub fn section(&mut self, heading: &str, share: f64, items: &[String]) {
        self.add(share, items, |block| format!("\n{heading}\n\n{block}"));
    }

    /// A section that shows only its heading until the reader opens it.
    pub fn folded_section(&mut self, heading: &str, share: f64, items: &[String]) {
        self.add(share, items, |block| format!("\n<details><summary>{heading}</summary>\n\n{block}\n</details>\n"));
    }

    fn add(&mut self, share: f64, items: &[String], frame: impl FnOnce(&str) -> String) {
        if items.is_empty() {
            return;
        }
        let room = ((MOST_BYTES - RESERVE).saturating_sub(self.out.len()) as f64 * share) as usize;
        let (body, left_out) =
            fit(items.iter().map(|item| shorten(item, LONGEST_ITEM.max(room / items.len() * 9 / 10))), room);
        let block = if body.is_empty() { String::new() } else { format!("```text\n{body}```\n") };
        self.out += &frame(&block);
        if left_out > 0 {
            self.out += &format!("\n_{left_out} of these {} are {LEFT_OUT}_\n", items.len());
        }
    }

    /// `heading` says what the errors mean for the result.
    pub fn errors(&mut self, heading: &str, errors: &[PlanError], list_all: bool) {
        let heading = format!("> [!WARNING]\n> **{heading}**");
        self.section(&heading, 0.3, &lines("error:", &messages::errors(errors, list_all)));
    }

    pub fn warnings(&mut self, warnings: &[Warning], list_all: bool) {
        self.section("**Warnings**", 0.2, &lines("warning:", &messages::warnings(warnings, list_all)));
    }

    /// A line of plain text, which is cut if it is very long.
    pub fn remark(&mut self, text: &str) {
        self.out += &format!("\n{}\n", escape(&cut(text)));
    }

    /// Adds as many of a Markdown table's rows as fit, without their padding.
    pub fn table(&mut self, table: &str) {
        let rows: Vec<_> = table.lines().collect();
        let compact = rows.iter().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ") + "\n");
        let (body, left_out) = fit(compact, (MOST_BYTES - RESERVE).saturating_sub(self.out.len()));
        self.out += &format!("\n{body}");
        if left_out > 0 {
            self.out += &format!("\n_{left_out} more rows are {LEFT_OUT}_\n");
        }
    }

    pub fn finish(self) -> String {
        self.out
    }
}

/// The first pieces, as many as fit in `room` bytes, and how many are left.
fn fit(pieces: impl ExactSizeIterator<Item = String>, room: usize) -> (String, usize) {
    let (mut text, mut left) = (String::new(), pieces.len());
    for piece in pieces {
        if text.len() + piece.len() > room {
            break;
        }
        text += &piece;
        left -= 1;
    }
    (text, left)
}

fn cut(line: &str) -> String {
    match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}… (rest of the line left out)", &line[..end]),
        None => line.to_owned(),
    }
}

/// Every line starts with trueup's own text or a deep indent, so none can close the fence.
fn shorten(item: &str, room: usize) -> String {
    let plain = screen::fit(&anstream::adapter::strip_str(item).to_string(), Some(WIDTH));
    match fit(plain.lines().map(|line| cut(line) + "\n").collect::<Vec<_>>().into_iter(), room) {
        (text, 0) => text,
        (text, left_out) => format!("{text}      … ({left_out} more lines left out)\n"),
    }
}

/// Text for outside a fenced block, such as a table's cell.
pub fn escape(text: &str) -> String {
    let escape = |c: char| match c {
        // GitHub finds mentions and issue numbers after it has decoded entities; a joiner keeps it from that.
        '@' => "@&#8288;".to_owned(),
        '#' => "&#35;&#8288;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '$' | '!' => {
            format!("&#{};", c as u32)
        }
        c => c.to_string(),
    };
    inert(text).chars().map(escape).collect::<String>().replace("://", ":&#8288;//")
}

fn lines(prefix: &str, messages: &[String]) -> Vec<String> {
    messages.iter().map(|message| format!("{prefix} {}", inert(message))).collect()
}

pub fn plan(plan: &Plan) -> String {
    let mut comment = Comment::of_stack("plan", &plan.stack, &summary(plan));
    add_plan(&mut comment, plan);
    comment.finish()
}

pub fn add_plan(comment: &mut Comment, plan: &Plan) {
    // A reviewer cannot run it again with -v, and must see whether production is among the clusters.
    let list_all = true;
    let groups = fold_changes(plan);
    let mut losses = Vec::new();
    for group in groups.iter().filter(|group| !group.change.losses.is_empty()) {
        let (change, names) = (&group.change, clusters(&group.clusters(), list_all));
        let (action, resource) = (change.action.word(), change.address.resource());
        losses.push(format!("{action} {resource} on {names}: {}", change.losses.join("; ")));
    }
    comment.section("> [!CAUTION]\n> **This plan has losses.**", 0.4, &lines("!", &losses));
    comment.errors("This plan is incomplete.", &plan.errors, list_all);
    comment.warnings(&plan.warnings, list_all);
    comment.folded_section("Checks", 0.1, &checks(plan, list_all));
    let changes: Vec<_> = groups.iter().map(|group| change::text(plan, group, list_all)).collect();
    if let Some(sources) = sources(&plan.read) {
        comment.remark(&sources);
    }
    comment.folded_section("Changes", 1.0, &changes);
}
