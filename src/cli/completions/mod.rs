//! `trueup completions`: clap's script for the commands and flags, with a hook that asks trueup for the
//! manifest's clusters and addresses.

mod names;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::args::Cli;
use super::console;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write it for
    shell: Shell,
    /// For the script itself: print the names that complete this word
    #[arg(long, hide = true, require_equals = true)]
    word: Option<String>,
    /// The words before that one
    #[arg(last = true, hide = true, requires = "word")]
    before: Vec<String>,
}

pub fn run(args: &Args) -> Result<u8> {
    let text = match &args.word {
        Some(word) => names::completing(&args.before, word).iter().map(|name| format!("{name}\n")).collect(),
        None => script(args.shell)?,
    };
    console::print(&text).map(|()| 0)
}

fn script(shell: Shell) -> Result<String> {
    let mut bytes = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "trueup", &mut bytes);
    let script = String::from_utf8(bytes)?;
    let (start, hook) = match shell {
        Shell::Bash => ("_trueup() {\n", include_str!("hook.bash")),
        Shell::Zsh => ("_trueup() {\n", include_str!("hook.zsh")),
        Shell::PowerShell => ("$commandAst, $cursorPosition)\n", include_str!("hook.ps1")),
        Shell::Fish => return Ok(script + include_str!("hook.fish")),
        _ => return Ok(script),
    };
    let (head, rest) = script.split_once(start).context("clap's completion script has no place for the hook")?;
    Ok([head, start, hook, rest].concat())
}
