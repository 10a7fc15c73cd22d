//! The clusters and addresses that complete a word. They come from the manifest alone, with no request.

use std::collections::BTreeSet;

use clap::CommandFactory;

use crate::cli::args::{Cli, ManifestArgs};
use crate::cli::kinds;
use crate::manifest::Manifest;
use crate::model::Address;

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Clusters,
    Addresses,
    /// Clusters, until the word has a slash.
    Either,
}

/// Nothing where the word is of another sort or the manifest has a fault, since the shell has nowhere to say so.
pub fn completing(before: &[String], word: &str) -> BTreeSet<String> {
    let mut before = joined(before);
    let mut head = String::new();
    let mut word = word;
    if let Some((flag, value)) = word.split_once('=').filter(|_| word.starts_with("--")) {
        before.push(flag.to_owned());
        (head, word) = (format!("{flag}="), value);
    }
    let Some(wanted) = wanted(&before).filter(|_| !word.starts_with('-')) else { return BTreeSet::new() };
    let Some(manifest) = manifest(&before) else { return BTreeSet::new() };
    let names = if wanted == Wanted::Addresses || (wanted == Wanted::Either && word.contains('/')) {
        addresses(&manifest)
    } else {
        manifest.clusters.iter().map(|cluster| cluster.name.clone()).collect()
    };
    names.into_iter().filter(|name| name.starts_with(word)).map(|name| format!("{head}{name}")).collect()
}

/// Undoes bash's split of `--var a=b` and `--file=a` at the `=`, and gives each flag's value as a word of its own.
fn joined(words: &[String]) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for word in words {
        match joined.last_mut().filter(|last| word == "=" || last.ends_with('=')) {
            Some(last) => last.push_str(word),
            None => joined.push(word.clone()),
        }
    }
    let apart = |word: &String| match word.split_once('=').filter(|_| word.starts_with("--")) {
        Some((flag, "")) => vec![flag.to_owned()],
        Some(("--sandbox", _)) | None => vec![word.clone()],
        Some((flag, value)) => vec![flag.to_owned(), value.to_owned()],
    };
    joined.iter().flat_map(apart).collect()
}

fn wanted(before: &[String]) -> Option<Wanted> {
    let mut cli = Cli::command();
    cli.build();
    let outer = before.iter().find_map(|word| cli.find_subcommand(word))?;
    let command = before.iter().find_map(|word| outer.find_subcommand(word)).unwrap_or(outer);
    let last = before.last()?;
    let is_last = |argument: &&clap::Arg| {
        argument.get_long().is_some_and(|long| *last == format!("--{long}"))
            || argument.get_short().is_some_and(|short| *last == format!("-{short}"))
    };
    let awaits_value =
        |argument: &&clap::Arg| argument.get_action().takes_values() && !argument.is_require_equals_set();
    match command.get_arguments().find(is_last).filter(awaits_value) {
        Some(flag) => match flag.get_long()? {
            "target" | "exclude" => Some(Wanted::Either),
            "cluster" => Some(Wanted::Clusters),
            _ => None,
        },
        None => match command.get_name() {
            "describe" => Some(Wanted::Addresses),
            "rollback" => Some(Wanted::Either),
            "diff" | "upgrade" => Some(Wanted::Clusters),
            _ => None,
        },
    }
}

fn manifest(before: &[String]) -> Option<Manifest> {
    let mut args = ManifestArgs::default();
    for (flag, value) in before.iter().zip(&before[1..]) {
        match flag.as_str() {
            // Standard input is the terminal, and other clusters are meant where the command line names them.
            "-f" | "--file" if value == "-" => return None,
            "--region" | "--aks" => return None,
            "-f" | "--file" => args.files.push(value.into()),
            "--var" => args.vars.extend(value.split_once('=').map(|(name, text)| (name.to_owned(), text.to_owned()))),
            _ => {}
        }
    }
    args.load().ok()
}

fn addresses(manifest: &Manifest) -> Vec<String> {
    let mut addresses = Vec::new();
    for kind in kinds::all() {
        let Some(section) = manifest.sections.get(kind.key()) else { continue };
        for cluster in manifest.clusters.iter().filter(|cluster| kind.holds(cluster).is_ok()) {
            let reaching = section.within_reach(cluster);
            for entry in section.merged(&reaching, cluster, &manifest.vars, &mut Default::default()) {
                let name = entry.node.get("name").and_then(|name| name.text());
                addresses.push(Address::new(&cluster.name, kind.noun(), name).to_string());
            }
        }
    }
    addresses
}
