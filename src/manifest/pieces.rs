//! The syntax of a string value: plain text, references, and the two ways to write text that looks like one.

use std::borrow::Cow;

use super::leftovers::{self, Content};

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Plain(&'a str),
    /// What `$${` or `${'TEXT'}` stands for.
    Escaped(Cow<'a, str>),
    /// What is between the braces of `${var.…}` or `${cluster.…}`.
    Reference(&'a str),
    /// The start of a reference that has no end.
    Unclosed,
}

pub fn split(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = text;
    while let Some((before, piece, after)) = first_special(rest) {
        pieces.extend([Piece::Plain(before), piece]);
        rest = after;
    }
    pieces.push(Piece::Plain(rest));
    pieces
}

/// The first piece that is not plain, between the text before and after it.
fn first_special(text: &str) -> Option<(&str, Piece<'_>, &str)> {
    text.match_indices("${").find_map(|(start, opening)| {
        let (before, inside) = (&text[..start], &text[start + opening.len()..]);
        if let Some(before) = before.strip_suffix('$') {
            return Some((before, Piece::Escaped(opening.into()), inside));
        }
        if inside.starts_with("var.") || inside.starts_with("cluster.") {
            return Some(match split_at_closing_brace(inside) {
                Some((reference, after)) => (before, Piece::Reference(reference), after),
                None => (before, Piece::Unclosed, ""),
            });
        }
        let (quoted, after) = split_at_closing_quote(inside.strip_prefix('\'')?)?;
        Some((before, Piece::Escaped(quoted.replace("''", "'").into()), after.strip_prefix('}')?))
    })
}

/// A label's default may hold braces, or another reference.
fn split_at_closing_brace(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0_usize;
    for (index, character) in text.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth == 0 => return Some((&text[..index], &text[index + 1..])),
            '}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// As in YAML, two quotes stand for one.
fn split_at_closing_quote(text: &str) -> Option<(&str, &str)> {
    let mut from = 0;
    loop {
        let quote = from + text[from..].find('\'')?;
        if !text[quote + 1..].starts_with('\'') {
            return Some((&text[..quote], &text[quote + 1..]));
        }
        from = quote + 2;
    }
}

/// What is wrong outside the references and the escapes.
pub fn leftovers(pieces: &[Piece], content: Content) -> Vec<String> {
    // A plain word takes the place of each, so that an embedded document still parses.
    let masked: String = pieces.iter().map(|piece| if let Piece::Plain(text) = piece { *text } else { "x" }).collect();
    leftovers::faults(&masked, content)
}

/// How to write `text` so that it stands for itself in a field with this content.
pub fn escape(text: &str, content: Content) -> String {
    let escaped = text.replace("${", "$${");
    if !leftovers(&split(&escaped), content.of_text(text)).is_empty() {
        return format!("${{'{}'}}", text.replace('\'', "''"));
    }
    escaped
}
