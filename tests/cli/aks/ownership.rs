//! Which keys the stack owns, and what becomes of them.

use super::*;

#[test]
fn declared_tags_follow_the_file_on_a_cluster_and_its_pools_while_others_stay() {
    let world = prod_with("");
    let before = world.aks_cluster("prod");
    let first = [("test", "tag"), ("another", "value")];
    for declared in [&first[..], &[("test", "updated"), ("new", "value")], &[], &first] {
        let map = serde_json::to_string(&tags(declared)).unwrap();
        declare(&world, &format!("{{tags: {map}, pools: {{'*': {map}}}}}"));
        assert_eq!(world.plan().changes(), ["update prod/tags", "update prod/tags/gpu", "update prod/tags/system"]);
        if declared.is_empty() {
            world.run_read_only(&["apply", "--auto-approve"]).fails().says("--allow-delete");
            world.try_apply().succeeds();
        } else {
            world.run(&["apply", "--auto-approve"]).succeeds();
        }

        let after = world.aks_cluster("prod");
        let pools = before.pools.values().zip(after.pools.values());
        for (before, after) in pools.chain([(&before.resource, &after.resource)]) {
            assert_eq!(after.provisioning_state, "Succeeded");
            assert_eq!(plain(after), before.tags.clone().into_iter().chain(tags(declared)).collect());
            assert_eq!(after.tags.contains_key(MARKER), !declared.is_empty());
            assert_eq!(after.properties, before.properties);
        }
        world.assert_in_sync();
    }
}

#[test]
fn removing_the_last_tag_sends_an_empty_map() {
    let world = prod_with(BOTH_TAGS);
    edit_cluster(&world, |cluster| cluster.tags.clear());
    edit_gpu(&world, |pool| pool.tags.clear());
    world.apply();
    world.clear_log();
    declare(&world, "{tags: {}}");
    world.apply();
    let sent = world.writes();
    assert_eq!(sent[0].body, r#"{"tags":{}}"#);
    assert_eq!(sent[1].json()["properties"]["tags"].to_string(), "{}");
    assert_eq!([cluster(&world).tags, pool(&world, "gpu").tags], [tags(&[]), tags(&[])]);
}

#[test]
fn a_tag_added_from_outside_is_no_drift_and_outlives_the_stack() {
    let world = prod_with(BOTH_TAGS);
    world.apply();
    world.tag_aks("prod", &[("added", "")]);
    edit_gpu(&world, |pool| pool.tag("aks-managed-poolName", "gpu"));
    world.assert_in_sync();
    world.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(cluster(&world).tags, tags(&[("added", ""), ("created-by", "terraform")]));
    assert_eq!(pool(&world, "gpu").tags, tags(&[("aks-managed-poolName", "gpu"), ("pool-owner", "infra")]));
}

#[test]
fn an_owned_tag_that_was_changed_or_removed_is_put_back() {
    let world = prod_with(BOTH_TAGS);
    world.apply();
    world.tag_aks("prod", &[("team", "other")]);
    edit_gpu(&world, |pool| pool.tags.remove("team"));
    assert_eq!(world.plan().changes(), ["update prod/tags", "update prod/tags/gpu"]);
    world.apply();
    assert_eq!([&cluster(&world).tags["team"], &pool(&world, "gpu").tags["team"]], ["core", "core"]);
}

#[test]
fn a_tag_that_was_there_before_is_adopted_and_gets_its_value_back_when_it_is_dropped() {
    let world = prod_with("{tags: {Created-By: us, team: core}}");
    assert_eq!(world.plan().changes(), ["adopt prod/tags"]);
    world.apply();
    declare(&world, CLUSTER_TAG);
    let apply = world.run(&["apply", "--auto-approve"]).succeeds();
    apply.stdout_has("as it was before the stack set it").never_says("on-remove");
    assert_eq!(plain(&cluster(&world)), tags(&[("created-by", "terraform"), ("team", "core")]));
    world.assert_in_sync();
}

#[test]
fn destroy_release_removes_only_the_markers() {
    let world = prod_with(BOTH_TAGS);
    world.apply();
    world.run(&["destroy", "--release", "--auto-approve"]).succeeds();
    assert_eq!(cluster(&world).tags, tags(&[("created-by", "terraform"), ("team", "core")]));
    assert_eq!(pool(&world, "gpu").tags, tags(&[("pool-owner", "infra"), ("team", "core")]));
    assert_eq!(world.plan().changes(), ["adopt prod/tags", "adopt prod/tags/gpu"]);
}

#[test]
fn two_stacks_share_a_resource_key_by_key() {
    let world = prod_with(BOTH_TAGS);
    world.apply();
    let alone = [cluster(&world).tags, pool(&world, "gpu").tags];
    let billing = || declare_on(&world, "platform-2", &["prod"], "{tags: {cost: a}, pools: {gpu: {cost: a}}}");
    billing();
    world.apply();
    declare(&world, BOTH_TAGS);
    world.assert_in_sync();
    billing();
    world.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!([cluster(&world).tags, pool(&world, "gpu").tags], alone);
}

#[test]
fn a_damaged_or_newer_marker_is_an_error_until_it_is_released() {
    for (marker, complaint) in [("v1 parts:1 sum:00000000 on-remove:delete", "damaged"), ("v9 x", "newer trueup")] {
        let world = prod_with(CLUSTER_TAG);
        world.tag_aks("prod", &[(MARKER, marker), ("team", "core")]);
        world.run_read_only(&["apply", "--auto-approve"]).fails().says(complaint).says("destroy --release");
        world.run_read_only(&["destroy", "--auto-approve"]).fails().says(complaint);
        world.run(&["destroy", "--release", "--auto-approve"]).succeeds();
        assert_eq!(cluster(&world).tags, tags(&[("created-by", "terraform"), ("team", "core")]));
    }
}

#[test]
fn a_long_marker_continues_in_parts_that_go_when_it_shrinks() {
    let world = prod_with(&format!("{{tags: {{team: core, {}: a, 'x, y=é': b}}}}", "k".repeat(512)));
    world.apply();
    let parts = || cluster(&world).tags.into_iter().filter(|(key, _)| key.starts_with(MARKER)).collect::<Tags>();
    assert_eq!(parts().keys().take(3).collect::<Vec<_>>(), [MARKER, "trueup-platform.2", "trueup-platform.3"]);
    assert!(parts().values().all(|part| !part.contains([',', '='])));
    // The marker has the dropped keys on record until the change after that.
    for entry in ["{tags: {team: other}}", CLUSTER_TAG] {
        declare(&world, entry);
        world.apply();
    }
    assert_eq!(parts().len(), 1);
    assert_eq!(plain(&cluster(&world)), tags(&[("created-by", "terraform"), ("team", "core")]));
}
