//! The check that runs a program of the user's.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::json;
use tokio::process::Command;

use crate::api::process::run_in_own_group;
use crate::model::{Cluster, Health, Period};
use crate::text::redact::{self, Clue};

/// Enough before the lines that are shown to tell a credential by its start.
const BYTES_READ: u64 = 16 << 10;
const LINES_SHOWN: usize = 3;
const CHARACTERS_SHOWN: usize = 400;

pub fn summary(arguments: &[String]) -> String {
    format!("the command {}", redact::value(&json!(arguments), Clue::NONE))
}

pub async fn run(arguments: &[String], timeout: Duration, cluster: &Cluster, period: Option<Period>) -> Result<Health> {
    let program = &arguments[0];
    // With a pipe, anything that the program left running would keep the wait from ending.
    let output = tempfile::tempfile().context("cannot make a file for its output")?;
    let mut command = Command::new(program);
    command.args(&arguments[1..]).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    command.env("TRUEUP_CLUSTER", &cluster.name).env("TRUEUP_CLUSTER_CLOUD_NAME", cluster.cloud_name());
    command.env("TRUEUP_CLUSTER_REGION", cluster.region().unwrap_or_default());
    let since = period.and_then(|period| period.since);
    command.env("TRUEUP_SINCE", since.map(|time| format!("{time:.0}")).unwrap_or_default());

    let ended = tokio::time::timeout(timeout, run_in_own_group(command)).await;
    let ended = ended.map_err(|_| anyhow!("{program} did not end within {}", humantime::format_duration(timeout)))?;
    let status = ended.with_context(|| format!("{program} cannot be run"))?.status;
    let said = match last_words(output)? {
        words if words.is_empty() => String::new(),
        words => format!(": {words}"),
    };
    match status.code() {
        Some(0) => Ok(Health::default()),
        Some(1) => Ok(Health::broken(format!("{program} exited with 1{said}"))),
        Some(code) => bail!("{program} exited with {code}{said}"),
        None => bail!("{program} was ended by a signal{said}"),
    }
}

fn last_words(mut output: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    output.seek(SeekFrom::Start(output.metadata()?.len().saturating_sub(BYTES_READ)))?;
    output.take(BYTES_READ).read_to_end(&mut bytes)?;
    let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
    let shown = redact::value(&text.into(), Clue::NONE);
    let lines: Vec<_> =
        shown.as_str().unwrap_or_default().lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let words: Vec<_> = lines[lines.len().saturating_sub(LINES_SHOWN)..].join(" / ").chars().collect();
    Ok(words[words.len().saturating_sub(CHARACTERS_SHOWN)..].iter().collect())
}
