//! The commit that a manifest comes from, for the record of a change.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::api::setting;
use crate::kind::COMMIT_DIGITS;

/// Those of GitHub, GitLab, Buildkite, CircleCI, Azure Pipelines, Bitbucket and Jenkins.
const VARIABLES: [&str; 7] = [
    "GITHUB_SHA",
    "CI_COMMIT_SHA",
    "BUILDKITE_COMMIT",
    "CIRCLE_SHA1",
    "BUILD_SOURCEVERSION",
    "BITBUCKET_COMMIT",
    "GIT_COMMIT",
];

pub fn of(files: &[PathBuf]) -> Option<String> {
    setting(&VARIABLES).and_then(|text| shortened(&text)).or_else(|| shortened(&checked_out(files.first())?))
}

fn shortened(text: &str) -> Option<String> {
    let is_commit = text.len() >= 7 && text.chars().all(|c| c.is_ascii_hexdigit());
    is_commit.then(|| text[..text.len().min(COMMIT_DIGITS)].to_owned())
}

fn checked_out(file: Option<&PathBuf>) -> Option<String> {
    let folder = file.and_then(|file| file.ancestors().find(|path| path.is_dir())).unwrap_or(Path::new("."));
    let output =
        Command::new("git").args(["rev-parse", "HEAD"]).current_dir(folder).stdin(Stdio::null()).output().ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}
