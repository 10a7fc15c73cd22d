//! Azure's rules for tags: case, limits, reserved names and policies.

use super::*;

fn numbered(count: usize) -> String {
    format!("{{tags: {{{}}}}}", (0..count).map(|number| format!("k{number}: v")).collect::<Vec<_>>().join(", "))
}

#[test]
fn a_pool_tag_that_comes_back_in_another_case_is_no_difference() {
    let world = prod_with("{pools: {gpu: {CostCenter: a}}}");
    world.apply();
    edit_gpu(&world, |pool| pool.tags = pool.tags.iter().map(|(k, v)| (k.to_uppercase(), v.clone())).collect());
    world.assert_in_sync();

    declare(&world, "{pools: {gpu: {CostCenter: A}}}");
    world.apply();
    assert_eq!(pool(&world, "gpu").tags["COSTCENTER"], "A");
    declare(&world, "");
    world.apply();
    assert_eq!(pool(&world, "gpu").tags, tags(&[("POOL-OWNER", "infra")]));
}

#[test]
fn every_rule_is_met_in_one_write_to_each_resource() {
    let rules = "env: prod, team: {default: unassigned}, tier: {default: 0042}, cost-center: {renamedFrom: cc}, \
                 legacy: null, owner: {require: '.+@example.com'}, created-by: {require: true}";
    let world = prod_with(&format!("{{tags: {{{rules}}}, pools: {{gpu: {{cost-center: {{inherit: true}}}}}}}}"));
    world.tag_aks("prod", &[("Team", "payments"), ("CC", "7"), ("Legacy", "x"), ("owner", "bob")]);
    let plan = world.plan().says("does not match the required");
    assert_eq!(plan.change("prod/tags")["losses"].as_array().unwrap().len(), 1);
    world.run_read_only(&["apply", "--auto-approve"]).fails().says("--allow-delete");
    world.apply();
    assert_eq!(writes(&world), ["PATCH prod 200", "PUT gpu 200"]);
    let own = [("Team", "payments"), ("cost-center", "7"), ("owner", "bob"), ("created-by", "terraform")];
    assert_eq!(plain(&cluster(&world)), tags(&[&own[..], &[("env", "prod"), ("tier", "0042")]].concat()));
    assert_eq!(pool(&world, "gpu").tags["cost-center"], "7");

    world.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(cluster(&world).tags, tags(&own));
}

#[test]
fn a_pool_inherits_no_value_that_its_cluster_has_no_room_for() {
    let world = prod_with("{tags: {cc: new}, pools: {gpu: {cc: {inherit: true}}, system: {cc: own}}}");
    edit_cluster(&world, |cluster| cluster.tags = (0..49).map(|number| (format!("k{number}"), "v".into())).collect());
    let output = world.run(&["apply", "--auto-approve", "--keep-going"]).fails();
    output.says("Azure allows 50").says("it inherits from its cluster");
    assert_eq!(writes(&world), ["PUT system 200"]);
}

#[test]
fn a_pool_inherits_no_value_that_the_run_keeps_from_its_cluster() {
    let entry = "{tags: {cc: old, team: a}, pools: {gpu: {cc: {inherit: true}, size: s}}}";
    let world = prod_with(entry);
    world.apply();
    let only_the_pool = ["apply", "--auto-approve", "--target", "prod/tags/gpu"];
    declare(&world, &entry.replace("old", "new"));
    world.run_read_only(&only_the_pool).fails().says("does not get in this run; include prod/tags too");
    declare(&world, &entry.replace("team: a", "team: b").replace("size: s", "size: l"));
    world.run(&only_the_pool).succeeds();
    assert_eq!((pool(&world, "gpu").tags["size"].as_str(), cluster(&world).tags["team"].as_str()), ("l", "a"));
    world.apply();
}

#[test]
fn values_are_stored_as_typed() {
    let world = prod_with("{tags: {a: 0042, b: 1.10, c: no, d: '', größe: \"x \\\"y\\\" <ü>\"}}");
    world.apply();
    let typed = [("a", "0042"), ("b", "1.10"), ("c", "no"), ("d", ""), ("größe", "x \"y\" <ü>")];
    assert_eq!(plain(&cluster(&world)), tags(&[&typed[..], &[("created-by", "terraform")]].concat()));
}

#[test]
fn tags_that_azure_would_refuse_fail_before_any_request() {
    let world = prod_with("");
    for (entries, complaint) in [
        ("{tags: {team: a, Team: a}}".to_owned(), "ignores case"),
        ("{tags: {team: a}}, {clusters: [prod], tags: {Team: b}}".to_owned(), "ignores case"),
        ("{tags: {a/b: c}}".to_owned(), "rename `a/b`"),
        ("{pools: {gpu: {\"a\\tb\": c}}}".to_owned(), "control character"),
        ("{tags: {AKS-Managed-x: c}}".to_owned(), "reserved for AKS"),
        ("{pools: {'*': {k8s-azure-x: c}}}".to_owned(), "reserved for AKS"),
        ("{tags: {Trueup-other: c}}".to_owned(), "ownership markers"),
        (format!("{{tags: {{{}: v}}}}", "k".repeat(513)), "512 characters"),
        (format!("{{tags: {{k: {}}}}}", "v".repeat(257)), "256 characters"),
        (numbered(50), "50 tags"),
        ("{pools: {'gpu*': {a: b}}}".to_owned(), "no pool's name"),
        ("{tags: {a: b}, onRemove: preserve}".to_owned(), "write `release`"),
        ("{tags: {a: {}}}".to_owned(), "no value and no rule"),
        ("{tags: {a: {defualt: b}}}".to_owned(), "did you mean `default`"),
        ("{tags: {a: {inherit: true}}}".to_owned(), "belongs under `pools`"),
        ("{tags: {a: {require: '('}}}".to_owned(), "no regular expression"),
        ("{pools: {'*': {a: {renamedFrom: b}}, gpu: {b: c}}}".to_owned(), "declared too"),
    ] {
        declare(&world, &entries);
        world.run(&["plan"]).fails().stderr_has(complaint).stderr_has("trueup.yaml:3");
    }
    assert!(world.requests().is_empty());
}

#[test]
fn names_that_azure_may_reserve_only_warn() {
    let world = prod_with("{tags: {AzureThing: a, Owner: b}}");
    world.apply().stdout_has("may refuse `AzureThing`").stdout_has("`Owner`");
}

#[test]
fn a_tag_that_a_policy_adds_is_kept_as_foreign() {
    let world = prod_with(CLUSTER_TAG);
    edit_cluster(&world, |cluster| cluster.policy_tags = tags(&[("audited", "yes")]));
    world.apply();
    assert_eq!(cluster(&world).tags["audited"], "yes");
    assert_eq!(writes(&world), ["PATCH prod 200"]);
}

#[test]
fn a_tag_that_a_policy_overrides_is_reported_after_one_write() {
    let world = prod_with(POOL_TAG);
    edit_gpu(&world, |pool| pool.policy_tags = tags(&[("Team", "finance")]));
    world.try_apply().fails().says("Azure Policy").says("finance");
    assert_eq!(writes(&world), ["PUT gpu 200"]);
    declare(&world, "{pools: {gpu: {team: finance}}}");
    world.assert_in_sync();
}

#[test]
fn a_policy_that_overrides_a_tag_which_was_in_sync_is_reported() {
    let world = prod_with(CLUSTER_TAG);
    world.apply();
    edit_cluster(&world, |cluster| cluster.policy_tags = tags(&[("team", "finance")]));
    declare(&world, "{tags: {team: core, env: prod}}");
    world.try_apply().fails().says("finance");
    assert_eq!(world.writes().len(), 2);
}

#[test]
fn a_removed_tag_that_a_policy_puts_back_is_reported_once() {
    let world = prod_with(CLUSTER_TAG);
    world.apply();
    edit_cluster(&world, |cluster| cluster.policy_tags = tags(&[("team", "core")]));
    declare(&world, "");
    world.try_apply().fails().says("Azure Policy probably puts it back");
    world.assert_in_sync();
}
