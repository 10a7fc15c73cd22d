//! Puts new versions into a manifest's files, and changes no other byte.

use std::fs;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::update::Update;
use crate::file::{self, Mode};
use crate::manifest::Location;
use crate::manifest::source::Source;

/// The text of a file with its updates made. They must be in the order of their places.
pub fn rewritten(source: &Source, updates: &[Update]) -> Result<Source> {
    let mut text = source.text.clone();
    for Update { at, from, kubernetes, to, .. } in updates.iter().rev().filter(|update| *update.at.file == source.name)
    {
        let Some(from) = from else {
            let minor = kubernetes.as_deref().unwrap_or_default();
            add_after(&mut text, at, &format!("\"{minor}\": {to}"))
                .with_context(|| format!("{at}: this is not written plainly, so {minor} cannot be added; retype it"))?;
            continue;
        };
        let start = offset_of(&text, at, from)
            .with_context(|| format!("{at}: {from} is not written plainly, so it cannot be replaced; retype it"))?;
        text.replace_range(start..start + from.len(), to);
    }
    Ok(Source { name: source.name.clone(), text })
}

/// Adds a key and its value after those at `at`, in the style of their map.
fn add_after(text: &mut String, at: &Location, pair: &str) -> Option<()> {
    static KEY_AND_VALUE: LazyLock<Regex> = LazyLock::new(|| {
        let value = r#""[^"]*"|'[^']*'|(\$\{[^}]*\}|[\w*.+-])+"#;
        Regex::new(&format!(r#"^["']?[0-9.]+["']?\s*:\s*([&!]\S+\s+)*({value})"#)).expect("a valid pattern")
    });
    let (line, key) = place_of(text, at)?;
    let end = key + KEY_AND_VALUE.find(&text[key..])?.end();
    let mut rest = text[end..].split(['\n', '\r']).map(str::trim_start);
    if rest.find(|line| !line.is_empty() && !line.starts_with('#')).is_some_and(|next| next.starts_with([',', '}'])) {
        text.insert_str(end, &format!(", {pair}"));
        return Some(());
    }
    let line_end = text[end..].find(['\n', '\r']).map_or(text.len(), |length| end + length);
    let line_break = ["\r\n", "\r"].into_iter().find(|style| text.contains(style)).unwrap_or("\n");
    text.insert_str(line_end, &format!("{line_break}{}{pair}", " ".repeat(key - line)));
    Some(())
}

/// The offsets of a location's line, and of the location itself.
fn place_of(text: &str, at: &Location) -> Option<(usize, usize)> {
    let is_break = |(index, found): &(usize, &str)| *found == "\n" || !text[index + 1..].starts_with('\n');
    let line_starts = text.match_indices(['\n', '\r']).filter(is_break).map(|(index, _)| index + 1);
    let line = [0].into_iter().chain(line_starts).nth(at.line.checked_sub(1)? as usize)?;
    let (column, _) = text[line..].char_indices().nth(at.column.checked_sub(1)? as usize)?;
    Some((line, line + column))
}

/// Where the text of the scalar at `at` starts, after its quote or its block's header.
fn offset_of(text: &str, at: &Location, value: &str) -> Option<usize> {
    let (_, start) = place_of(text, at)?;
    let rest = text[start..].trim_start_matches(|c: char| c.is_whitespace() || "\"'|>-".contains(c));
    rest.starts_with(value).then(|| text.len() - rest.len())
}

/// `text` in the encoding of a file that starts as `model` does.
fn encode(text: &str, model: &[u8]) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match model {
        [0xff, 0xfe, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [0xef, 0xbb, 0xbf, ..] => marked.into_bytes(),
        _ => text.as_bytes().to_vec(),
    }
}

/// Writes the files whose text differs, once all of them are known to be writable and as they were read.
pub fn save(before: &[Source], after: &[Source]) -> Result<()> {
    let mut ready = Vec::new();
    for (old, new) in before.iter().zip(after).filter(|(old, new)| old.text != new.text) {
        let name = &old.name;
        let bytes = fs::read(name).with_context(|| format!("cannot read {name}"))?;
        ensure!(bytes == encode(&old.text, &bytes), "{name} has changed since it was read; try again");
        fs::File::options().write(true).open(name).with_context(|| format!("cannot write {name}"))?;
        ready.push((name, encode(&new.text, &bytes)));
    }
    ready.iter().try_for_each(|(name, bytes)| file::write(name.as_ref(), bytes, Mode::Edit))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::{Problems, yaml};

    fn update_at(at: Location) -> Update {
        let kubernetes = Some("1.33".into());
        Update { at, addon: String::new(), from: None, kubernetes, to: "v10-b".into(), clusters: vec![] }
    }

    #[test]
    fn a_key_is_added_in_the_style_of_its_map() {
        for (template, added) in [
            (r#"version: {"1.32": v1-a@}"#, ", "),
            ("version: {\n  1.32: '${var.a}'@ # why\n}\n", ", "),
            ("x-pin: &pin v1-a\nversion: {1.32: *pin@, 1.34: latest}", ", "),
            ("version:\n  '1.32': ${var.a}  # why, then@\nname: a\n", "\n  "),
            ("version:\r\n    1.32:\r\n      v1-a@\r\n", "\r\n    "),
            ("version:\n  1.32: &pin v1-a@", "\n  "),
        ] {
            let source = Source { name: "file".into(), text: template.replace('@', "") };
            let documents = yaml::Reader::default().documents("file", &source.text, &mut Problems::default());
            let at = documents.unwrap()[0].get("version").unwrap().fields()[0].at.clone();
            let expected = template.replace('@', &format!(r#"{added}"1.33": v10-b"#));
            assert_eq!(rewritten(&source, &[update_at(at)]).expect(template).text, expected);
        }
    }

    #[test]
    fn only_the_scalar_changes_however_it_is_written() {
        for template in [
            "version: @",
            "# v1-a\nother: v1-a\nversion:   '@'  # v1-a\n",
            "a: b\r\n\r\nversion: \"@\"\r\n",
            "a: b\rversion: @\r",
            "{note: größe 😀 v1-a, version: @}",
            "version: &v1-a @\nother: *v1-a\n",
            "x-pin: &pin !!str @\nversion: *pin\n",
            "version: >-\n  @\n",
            "version:\n  @\n",
        ] {
            let source = Source { name: "file".into(), text: template.replace('@', "v1-a") };
            let documents = yaml::Reader::default().documents("file", &source.text, &mut Problems::default());
            let at = documents.unwrap()[0].get("version").unwrap().at.clone();
            let update = Update { from: Some("v1-a".into()), ..update_at(at) };
            assert_eq!(rewritten(&source, &[update]).expect(template).text, template.replace('@', "v10-b"));
        }
    }

    #[test]
    fn a_file_keeps_its_encoding() {
        for bytes in [&b"a\n"[..], b"\xef\xbb\xbfa\n", b"\xff\xfea\0\n\0", b"\xfe\xff\0a\0\n"] {
            assert_eq!(encode(&crate::text::decode(bytes).unwrap(), bytes), bytes);
        }
    }
}
