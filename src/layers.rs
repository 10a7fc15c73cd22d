//! Holds the folders of `src/` to their layers.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A folder may use only those of the rows above its own.
const ROWS: [&[&str]; 8] = [
    &["text", "clock", "file"],
    &["model"],
    &["manifest", "api"],
    &["fleet", "rollout", "checks"],
    &["kind"],
    &["kinds", "plan"],
    &["apply", "render"],
    &["cli"],
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// A file of tests may build its inputs with any layer.
fn is_product_code(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "rs") && !path.ends_with("tests.rs")
}

fn may_use(file: &str, used: &str) -> bool {
    let own = file.split(['/', '.']).next().unwrap();
    let row = |folder| ROWS.iter().position(|row| row.contains(&folder));
    match (own, used) {
        _ if own == used || own == "lib" => true,
        ("sandbox", _) => used == "file",
        (_, "sandbox") => own == "cli",
        (_, "kinds") => file.starts_with("cli/kinds/"),
        _ => row(used).is_some() && row(used) < row(own),
    }
}

#[test]
fn every_folder_uses_only_the_layers_under_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mention = Regex::new(r"\bcrate::(\w+|\{[^;]*\};)").unwrap();
    let mut faults = Vec::new();
    for path in sources(&root).iter().filter(|path| is_product_code(path)) {
        let file = path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        let text = fs::read_to_string(path).unwrap();
        for found in mention.captures_iter(&text) {
            let folders = found[1].split([',', '{', '}', ';']).filter_map(|one| one.trim().split("::").next());
            let wrong = folders.filter(|used| !used.is_empty() && !may_use(&file, used));
            faults.extend(wrong.map(|used| format!("{file} uses {used}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
