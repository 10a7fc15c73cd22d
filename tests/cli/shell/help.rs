//! Help, and hints for those who come from Terraform.

use insta::assert_snapshot;

use crate::support::*;

/// Checks the help of this command and of those under it, and gives their number.
fn check_help(world: &World, command: &[&str]) -> usize {
    let help = world.run(&[command, &["--help"]].concat()).succeeds().stdout;
    let (_, examples) = help.split_once("\nExample").unwrap_or_else(|| panic!("no example in\n{help}"));
    assert!(examples.contains(&format!("  trueup {}", command.join(" "))), "{help}");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    1 + names.filter(|name| *name != "help").map(|name| check_help(world, &[command, &[name]].concat())).sum::<usize>()
}

#[test]
fn every_command_has_an_example_in_its_help() {
    assert_eq!(check_help(&World::new(), &[]), 25);
}

#[test]
fn the_version_is_the_crates() {
    World::new().run(&["--version"]).succeeds().stdout_has(concat!("trueup ", env!("CARGO_PKG_VERSION")));
}

#[test]
fn terraforms_spellings_get_a_hint_with_ours() {
    let world = World::new();
    let hints = [
        &["apply", "-auto-approve"][..],
        &["plan", "-out=x"],
        &["plan", "-out", "x"],
        &["plan", "-detailed-exitcode"],
        &["plan", "-destroy"],
        &["plan", "-target=prod"],
        &["plan", "-var", "team=core"],
        &["plan", "-var-file=prod.tfvars"],
        &["plan", "-no-color"],
        &["show", "-json", "plan.json"],
        &["plan", "-input=false"],
        &["apply", "-destroy"],
        &["apply", "--destroy"],
        &["plan", "-refresh-only"],
        &["import"],
    ]
    .map(|arguments| world.run(arguments).fails().stderr);
    assert_snapshot!(hints.concat(), @r"
    error: -auto-approve is Terraform's spelling; write --auto-approve
    error: -out is Terraform's spelling; write --out FILE
    error: -out is Terraform's spelling; write --out FILE
    error: -detailed-exitcode is Terraform's spelling; write --detailed-exitcode
    error: -destroy is Terraform's spelling; write --destroy
    error: -target is Terraform's spelling; write --target ADDRESS
    error: -var is Terraform's spelling; write --var NAME=VALUE
    error: -var-file is Terraform's spelling; put `vars` in a manifest of its own, and add it with -f
    error: -no-color is Terraform's spelling; write --color never
    error: -json is Terraform's spelling; write -o json
    error: -input is Terraform's spelling; leave it out: trueup has no state or lock, and never asks without a terminal
    error: -destroy is Terraform's spelling; run `trueup destroy`
    error: --destroy is Terraform's spelling; run `trueup destroy`
    error: -refresh-only is Terraform's spelling; run `trueup plan`, which always reads what is live
    error: trueup has no state, so there is nothing to import or refresh: run `trueup plan`, which adopts what exists
    ");
}

#[test]
fn a_manifest_with_no_flag_gets_a_hint() {
    World::new().run(&["plan", "fleet.yaml"]).fails().stderr_has("write -f fleet.yaml");
}
