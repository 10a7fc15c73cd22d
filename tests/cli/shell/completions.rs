//! Completing the manifest's clusters and addresses.

use std::process::Command;

use crate::support::*;

const MANIFEST: &str = "
    stack: platform
    clusters:
      - {name: prod-us, eks: {region: us-east-1}}
      - {name: prod-eu, aks: {subscription: 00000000-0000-0000-0000-000000000000, resourceGroup: platform}}
    eksAddons: [{name: coredns}, {name: '${var.other}'}]
    aksTags: [{tags: {team: core}}]
";

/// What bash offers for the last of these words, which are split as bash splits them.
fn offered(world: &World, words: &[&str]) -> String {
    let script = r#"source <("$1" completions bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _trueup "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo -n "${COMPREPLY[*]}""#;
    let mut bash = Command::new("/bin/bash");
    bash.args(["-c", script, "bash", env!("CARGO_BIN_EXE_trueup")]).args(words);
    String::from_utf8(bash.env_clear().current_dir(world.folder()).output().unwrap().stdout).unwrap()
}

#[test]
fn bash_offers_clusters_and_addresses_and_still_the_flags() {
    let world = World::new();
    world.manifest(&format!("{MANIFEST}    vars: {{other: vpc-cni}}"));
    world.write("other.yaml", textwrap::dedent(MANIFEST));
    for (words, expected) in [
        (&["plan", "--target", "pr"][..], "prod-eu prod-us"),
        (&["apply", "--exclude", "=", "prod-us/"], "prod-us/addon/coredns prod-us/addon/vpc-cni"),
        (&["describe", "-v", "prod-e"], "prod-eu/tags"),
        (&["describe", "-f", "other.yaml", "--var", "other", "=", "adot", "prod-us/addon/a"], "prod-us/addon/adot"),
        (&["rollback", "pr"], "prod-eu prod-us"),
        (&["sandbox", "degrade", "coredns", "--cluster", "prod-u"], "prod-us"),
        (&["describe", "-o", "j"], "json"),
        (&["plan", "--targ"], "--target"),
    ] {
        assert_eq!(offered(&world, words), expected, "{words:?}");
    }
}

#[test]
fn a_manifest_with_a_fault_offers_nothing_and_says_nothing() {
    let world = World::new();
    world.manifest(MANIFEST);
    let output = world.run(&["completions", "zsh", "--word=", "--", "plan", "--target"]).succeeds();
    assert_eq!(output.stdout + &output.stderr, "");
}
