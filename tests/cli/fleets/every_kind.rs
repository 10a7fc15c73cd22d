//! The rules of a rollout hold for every kind and every field.

use super::*;

/// One field of one kind, on a fleet of two canaries and one more cluster.
struct Case {
    key: &'static str,
    /// The entry, with `VALUE` where the field's value goes.
    entry: &'static str,
    /// Three values that the field can have, in the order of their release.
    values: [&'static str; 3],
    is_running: fn(&World, &str, &str) -> bool,
}

const CONFIGURATION: Case = Case {
    key: "eksAddons",
    entry: "name: coredns, configurationValues: {corefile: VALUE}",
    values: ["one-ready", "two-ready", "three-ready"],
    is_running: |world, cluster, value| configuration_on(world, cluster)["corefile"] == value,
};
const VERSION: Case = Case {
    key: "eksAddons",
    entry: "name: coredns, version: VALUE",
    values: [OLD, NEW, NEWEST],
    is_running: |world, cluster, value| version_on(world, cluster) == value,
};
const AKS_TAG: Case = Case {
    key: "aksTags",
    entry: "tags: {team: VALUE}",
    values: ["one", "two", "three"],
    is_running: |world, cluster, value| world.aks_cluster(cluster).resource.tags["team"] == value,
};
const PROXY_IMAGE: Case = Case {
    key: "proxyGroups",
    entry: "name: out, type: egress, mode: standalone, replicas: 1, image: VALUE",
    values: ["'tailscale/tailscale:v1.100.1'", "'tailscale/tailscale:v1.100.2'", "'tailscale/tailscale:v1.100.3'"],
    is_running: |world, cluster, value| {
        has_image(&world.cluster(cluster).within("tailscale").get("StatefulSet", "out"), value)
    },
};
const RUNNER_IMAGE: Case = Case {
    key: "runnerScaleSets",
    entry: "name: linux, namespace: default, githubConfigUrl: 'https://github.com/acme/${cluster.name}', \
        githubConfigSecret: {github_token: {fromEnv: TOKEN}}, containerMode: {type: dind}, \
        template: {spec: {containers: [{name: runner, image: VALUE}]}}",
    values: ["'runner:1'", "'runner:2'", "'runner:3'"],
    is_running: |world, cluster, value| {
        has_image(&world.cluster(cluster).within("default").get("AutoscalingRunnerSet", "linux"), value)
    },
};
const CASES: [Case; 5] = [CONFIGURATION, VERSION, AKS_TAG, PROXY_IMAGE, RUNNER_IMAGE];

fn has_image(object: &Value, image: &str) -> bool {
    object["spec"]["template"]["spec"]["containers"][0]["image"] == image.trim_matches('\'')
}

impl Case {
    /// The canaries have the second value, and `a` still has the first.
    fn under_way(&self) -> Fleet {
        println!("{}", self.entry);
        let mut fleet = Fleet::of(&[]);
        for (name, labels) in [("a", ""), ("y-canary", CANARY), ("z-canary", CANARY)] {
            let fields = format!("kube: {{context: {name}}}, {labels}");
            if self.key == "aksTags" {
                fleet.add_aks(name, &fields)
            } else {
                fleet.add(name, &fields)
            };
            if self.key == "runnerScaleSets" {
                fleet.cluster(name).install_runner_controller("0.14.2");
            }
        }
        fleet.set_env("TOKEN", "ghp_first");
        self.declare(fleet.place(CANARY_FIRST), 0, None);
        self.declare(fleet.settle(), 1, None);
        apply_with(&fleet, &["--wave", "1"]).succeeds();
        fleet
    }

    /// `pin` is the value of an entry for `z-canary` alone.
    fn declare(&self, fleet: &mut Fleet, value: usize, pin: Option<usize>) {
        let entry = |aim: &str, value: usize| format!("{{{aim}, {}}}", self.entry.replace("VALUE", self.values[value]));
        let entries = [Some(entry("placement: main", value)), pin.map(|pin| entry("clusters: [z-canary]", pin))];
        fleet.declare(&format!("{}: [{}]", self.key, entries.into_iter().flatten().collect::<Vec<_>>().join(", ")));
    }

    #[track_caller]
    fn assert_runs(&self, fleet: &Fleet, cluster: &str, value: usize) {
        assert!((self.is_running)(fleet, cluster, self.values[value]), "{cluster} does not run {}", self.values[value]);
    }
}

#[test]
fn what_one_canary_was_pinned_back_from_goes_no_further() {
    for case in CASES {
        let mut fleet = case.under_way();
        case.declare(&mut fleet, 1, Some(0));
        fleet.plan().stdout_has("or taken back from it");
        fleet.try_apply().fails().stderr_has("or taken back from it");
        case.assert_runs(&fleet, "z-canary", 0);
        case.assert_runs(&fleet, "a", 0);
        apply_with(&fleet, &["--exclude", "z-canary"]).succeeds();
        fleet.assert_in_sync();
    }
}

#[test]
fn a_rollback_is_held_until_the_manifest_drops_the_change() {
    for case in CASES {
        let mut fleet = case.under_way();
        fleet.set_env("TOKEN", "");
        fleet.run(&["rollback", "*", "--auto-approve"]).succeeds();
        fleet.set_env("TOKEN", "ghp_first");
        case.assert_runs(&fleet, "y-canary", 0);
        fleet.run_read_only(&["apply", "--auto-approve"]).fails().stderr_has("is held");
        fleet.run_read_only(&["rollback", "*", "--auto-approve"]).succeeds();
        case.declare(&mut fleet, 0, None);
        fleet.assert_in_sync();
        case.declare(&mut fleet, 2, None);
        fleet.apply();
    }
}

#[test]
fn a_diff_shows_the_images_in_which_two_clusters_differ() {
    for case in [PROXY_IMAGE, RUNNER_IMAGE] {
        let diff = case.under_way().run_read_only(&["diff", "a", "z-canary", "--detailed-exitcode"]).exits(2);
        diff.stdout_has(case.values[1].trim_matches('\''));
    }
}

#[test]
fn a_soak_is_counted_on_the_resources() {
    for case in CASES {
        let mut fleet = case.under_way();
        fleet.place(&format!("{CANARY_FIRST}, rollout: {{minSuccessTime: 1d}}"));
        for pause in ["13h", "12h"] {
            fleet.try_apply().exits(3).stdout_has("wave 1 soaks for 1day");
            case.assert_runs(&fleet, "a", 0);
            fleet.advance(pause);
        }
        fleet.apply();
    }
}

#[test]
fn what_a_canary_left_while_unhealthy_goes_no_further() {
    for case in [CONFIGURATION, VERSION] {
        let mut fleet = case.under_way();
        degrade(&mut fleet.state(), "z-canary");
        case.declare(&mut fleet, 1, Some(2));
        fleet.try_apply().fails().stderr_has("z-canary/addon/coredns was unhealthy with");
        case.assert_runs(&fleet, "z-canary", 2);
        case.assert_runs(&fleet, "a", 0);

        case.declare(&mut fleet, 1, None);
        fleet.apply();
    }
}

#[test]
fn a_permanent_override_on_either_side_closes_no_gate() {
    let mut fleet = Fleet::in_three_waves();
    for replicas in [2, 3] {
        fleet.declare(&format!(
            "eksAddons: [{{name: coredns, placement: main, configurationValues: {{replicaCount: {replicas}}}}}, \
             {{name: coredns, selector: {{canary: 'yes'}}, configurationValues: {{replicaCount: 1}}}}, \
             {{name: coredns, clusters: ['c*'], configurationValues: {{replicaCount: {replicas}0}}}}]"
        ));
        assert_eq!(fleet.plan().change("c/addon/coredns")["wave"], 3);
        fleet.apply();
    }
    assert_eq!(
        ["z-canary", "a", "c"].map(|cluster| configuration_on(&fleet, cluster)["replicaCount"].clone()),
        [1, 3, 30]
    );
}

#[test]
fn an_unhealthy_cluster_gets_its_earlier_configuration_first() {
    let mut fleet = CONFIGURATION.under_way();
    fleet.apply();
    degrade(&mut fleet.state(), "a");
    CONFIGURATION.declare(fleet.place(&format!("{CANARY_FIRST}, rollout: {{minSuccessTime: 1d}}")), 0, None);
    fleet.clear_log();
    fleet.apply().stdout_has("goes first");
    assert_eq!(written(&fleet)[0], "a");
}

#[test]
fn the_earlier_file_restores_an_aks_tag_of_others() {
    let mut fleet = Fleet::of(&[]);
    fleet.add_aks("a", "").tag_aks("a", &[("team", "theirs")]);
    fleet.declare("aksTags: [{tags: {team: ours}}]").apply();
    fleet.declare("aksTags: []").run(&["apply", "--auto-approve"]).succeeds();
    assert_eq!(fleet.aks_cluster("a").resource.tags, tags(&[("created-by", "terraform"), ("team", "theirs")]));
    fleet.assert_in_sync();
}
