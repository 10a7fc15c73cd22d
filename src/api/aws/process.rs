//! Runs a profile's `credential_process`, which may have questions for the person at the terminal.

use std::io::{IsTerminal, stderr, stdin};
use std::process::Stdio;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use aws_credential_types::Credentials;
use serde::Deserialize;
use tokio::process::Command;

use crate::api::process::run_in_own_group;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    version: u32,
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<jiff::Timestamp>,
}

pub fn is_attended() -> bool {
    stdin().is_terminal() || stderr().is_terminal()
}

/// Dropping the future stops the process. An error never holds the command or what it printed on stdout.
pub async fn credentials(line: &str) -> Result<Credentials> {
    let mut command = shell(line);
    command
        .stdin(if stdin().is_terminal() { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .stderr(if stderr().is_terminal() { Stdio::inherit() } else { Stdio::piped() })
        .kill_on_drop(true);
    let output = run(command).await.context("its `credential_process` cannot be run")?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
        let failure = format!("its `credential_process` failed ({}) {said}", output.status);
        bail!("{}", failure.trim_end());
    }
    let printed = serde_json::from_slice::<Printed>(&output.stdout).ok().filter(|printed| printed.version == 1);
    let printed =
        printed.context("its `credential_process` did not print credentials in the JSON form of version 1")?;
    let token = printed.session_token.filter(|token| !token.is_empty());
    let expiry = printed.expiration.map(SystemTime::from);
    Ok(Credentials::new(printed.access_key_id, printed.secret_access_key, token, expiry, "credential_process"))
}

#[cfg(unix)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd.exe");
    command.arg("/C").raw_arg(format!("\"{line}\""));
    command
}

/// At a terminal it stays in our process group, since only that may read what is typed.
async fn run(mut command: Command) -> std::io::Result<std::process::Output> {
    if is_attended() { command.spawn()?.wait_with_output().await } else { run_in_own_group(command).await }
}
