//! examples/rollout.yaml, with the commands in its header.

use super::*;

#[test]
fn the_rollout_example_upgrades_in_three_waves() {
    let world = World::new();
    let example = include_str!("../../../examples/rollout.yaml");
    world.write("examples/rollout.yaml", example);
    let commands: Vec<_> = example.lines().filter_map(|line| line.strip_prefix("#   ")).collect();
    let outputs = world.follow(&format!("```sh\n{}\n```", commands.join("\n")));
    let [placements, install, upgrade] = &outputs[..] else { panic!("{commands:?}") };

    placements.clone().stdout_has("canary=true");
    install.clone().stdout_has("7 to create");
    let upgrade = upgrade.clone().stdout_has(&format!("{OLD} -> {NEWEST}"));
    upgrade.stderr_has("wave 3 waits, since wave 2 soaks").stderr_has("Wave 3 of 3: 2/2 done");
    world.run(&["plan", "--sandbox", "-f", "examples/rollout.yaml", "--detailed-exitcode"]).succeeds();
}
