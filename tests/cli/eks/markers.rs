//! The ownership marker among an add-on's tags.

use super::*;

fn coredns_with_tags(prefix: &str, count: usize) -> String {
    let pairs: Vec<_> = (0..count).map(|number| format!("{prefix}{number}: x")).collect();
    format!("{{name: coredns, tags: {{{}}}}}", pairs.join(", "))
}

fn marker_parts(world: &World) -> usize {
    live(world, "coredns").tags.keys().filter(|key| key.starts_with(MARKER)).count()
}

fn fill_with_foreign_tags(world: &World, total: usize) {
    for number in live(world, "coredns").tags.len()..total {
        tag(world, "coredns", &format!("theirs-{number}"), "x");
    }
}

/// The text is what version 1 wrote. It must stay readable, so it is never regenerated.
#[test]
fn a_version_1_marker_still_says_what_the_stack_owns() {
    let stored = "v1 parts:1 sum:76d87c4c on-remove:release adopted tags:cost@20center+team fields:config/env/WARM_IP_TARGET kept:role placements:prod needs:kube-proxy";
    let world = prod();
    world.install_addon("prod", "vpc-cni", DEFAULT_CNI);
    world.edit_addon("prod", "vpc-cni", |addon| {
        addon.tags = tags(&[(MARKER, stored), ("cost center", "7"), ("team", "core"), ("billing", "shared")]);
        addon.role = Some(ROLE.into());
    });
    configure(&world, "vpc-cni", r#"{"env": {"WARM_IP_TARGET": "5", "MINIMUM_IP_TARGET": "9"}}"#);
    declare(&world, "");
    assert_eq!(world.plan().changes(), ["release prod/addon/vpc-cni"]);

    converge(&world, "{name: vpc-cni}");
    let addon = live(&world, "vpc-cni");
    assert_eq!((without_markers(addon.tags), addon.role.as_deref()), (tags(&[("billing", "shared")]), Some(ROLE)));
    assert_eq!(live_configuration(&world, "vpc-cni"), json!({"env": {"MINIMUM_IP_TARGET": "9"}}));
}

#[test]
fn a_marker_grows_into_more_parts_and_shrinks_again() {
    let world = prod_with("{name: coredns}");
    converge(&world, &coredns_with_tags(&"k".repeat(100), 6));
    assert!(marker_parts(&world) >= 3);
    // The marker has the dropped keys on record until the change after that.
    converge(&world, "{name: coredns}");
    converge(&world, &coredns_with_tags("k", 1));
    assert_eq!(live(&world, "coredns").tags.keys().collect::<Vec<_>>(), ["k0", MARKER]);
}

#[test]
fn parts_left_by_a_killed_run_are_tidied() {
    let world = prod_with("{name: coredns}");
    tag(&world, "coredns", "trueup-platform.2", "+left over");
    world.apply();
    assert_eq!(marker_parts(&world), 1);
}

#[test]
fn the_tag_limit_counts_the_marker_and_foreign_tags_but_not_those_of_aws() {
    let world = prod_with("{name: coredns}");
    fill_with_foreign_tags(&world, 49);
    tag(&world, "coredns", "aws:cloudformation:stack-name", "old");
    declare(&world, &coredns_with_tags("k", 2));
    refused(&world).says("51 tags with the ownership marker");
    converge(&world, &coredns_with_tags("k", 1));
    converge(&world, &coredns_with_tags("other", 1));
}

#[test]
fn a_new_tag_may_take_the_room_of_a_shrinking_marker() {
    let world = prod_with(&coredns_with_tags(&"k".repeat(100), 3));
    fill_with_foreign_tags(&world, 50);
    converge(&world, &coredns_with_tags("k", 4));
    assert_eq!((live(&world, "coredns").tags.len(), marker_parts(&world)), (50, 1));
}

#[test]
fn tags_that_eks_would_refuse_fail_before_any_request() {
    let world = prod();
    let (long_key, long_value) = ("k".repeat(129), "v".repeat(257));
    declare(
        &world,
        &format!(
            "{{name: vpc-cni, tags: {{'AWS:a': b, trueup-x: y, {long_key}: v, k: {long_value}}}}}, {}",
            coredns_with_tags("k", 50)
        ),
    );
    let output = refused(&world).says("reserves `aws:`").says("hold ownership markers").says("1 to 128");
    output.says("at most 256").says("takes 50 tags");
    assert!(world.requests().is_empty());
}

#[test]
fn a_tag_outside_the_safe_characters_gets_a_warning_unless_eks_has_taken_it() {
    let world = prod_with("{name: coredns}");
    declare(&world, "{name: coredns, tags: {teams: 'a,b'}}");
    world.plan().says("may refuse the tag `teams`");
    tag(&world, "coredns", "teams", "a,b");
    world.apply().never_says("may refuse");
}

#[test]
fn an_unreadable_marker_stops_everything_but_release() {
    for (text, why) in [("v1 parts:1 sum:00000000 on-remove:delete", "is damaged"), ("v4 new", "needs a newer trueup")]
    {
        let world = prod_with("{name: coredns, tags: {team: core}}");
        tag(&world, "coredns", MARKER, text);
        tag(&world, "coredns", "trueup-platform.2", "+more");
        refused(&world).says(why).says("destroy --release");
        declare(&world, "");
        refused(&world).says(why);
        world.run(&["destroy", "--release", "--auto-approve"]).succeeds();
        assert_eq!(world.take_writes(), ["UntagResource"]);
        assert_eq!(live(&world, "coredns").tags, tags(&[("team", "core")]));
    }
}

#[test]
fn two_stacks_work_side_by_side() {
    let world = prod_with("{name: coredns}");
    let before = live(&world, "coredns");
    declare_in(&world, "platform-2", "", "{name: coredns}");
    refused(&world).says("stack platform owns it");
    declare_in(&world, "platform-2", "", "{name: metrics-server}");
    world.apply();
    world.run(&["destroy", "--auto-approve"]).succeeds();
    assert_eq!(world.take_writes(), ["CreateAddon", "DeleteAddon"]);
    assert_eq!(live(&world, "coredns"), before);
}

#[test]
fn a_renamed_tag_goes_only_once_its_value_is_under_the_new_key() {
    let world = prod_with("{name: coredns}");
    tag(&world, "coredns", "cc", "0042");
    declare(&world, "{name: coredns, tags: {cost-center: {renamedFrom: cc}}}");
    world.run(&["apply", "--auto-approve"]).succeeds();
    assert_eq!(world.take_writes(), ["TagResource", "UntagResource"]);
    assert_eq!(without_markers(live(&world, "coredns").tags), tags(&[("cost-center", "0042")]));
    world.assert_in_sync();
    declare(&world, "{name: coredns, tags: {team: {inherit: true}}}");
    refused(&world).says("`inherit`");
}
