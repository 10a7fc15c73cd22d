//! Puts new versions into a manifest's files, and changes no other byte.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::update::Update;
use crate::file::{self, Mode};
use crate::manifest::Location;
use crate::manifest::source::Source;

/// The text of a file with its updates made. They must be in the order of their places.
pub fn rewritten(source: &Source, updates: &[Update]) -> Result<Source> {
    let mut text = source.text.clone();
    for Update { at, from, to, .. } in updates.iter().rev().filter(|update| *update.at.file == source.name) {
        let start = offset_of(&text, at, from)
            .with_context(|| format!("{at}: {from} is not written plainly, so it cannot be replaced; retype it"))?;
        text.replace_range(start..start + from.len(), to);
    }
    Ok(Source { name: source.name.clone(), text })
}

/// Where the text of the scalar at `at` starts, after its quote or its block's header.
fn offset_of(text: &str, at: &Location, value: &str) -> Option<usize> {
    let is_break = |(index, found): &(usize, &str)| *found == "\n" || !text[index + 1..].starts_with('\n');
    let line_starts = text.match_indices(['\n', '\r']).filter(is_break).map(|(index, _)| index + 1);
    let line = [0].into_iter().chain(line_starts).nth(at.line.checked_sub(1)? as usize)?;
    let (column, _) = text[line..].char_indices().nth(at.column.checked_sub(1)? as usize)?;
    let rest = text[line + column..].trim_start_matches(|c: char| c.is_whitespace() || "\"'|>-".contains(c));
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
            let update = Update { at, addon: String::new(), from: "v1-a".into(), to: "v10-b".into(), clusters: vec![] };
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
