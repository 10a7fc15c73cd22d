//! From what is installed to what is declared.

use super::*;

fn coredns(version: &str, more_tags: &str) -> String {
    format!("{{name: coredns, version: {version}, resolveConflicts: overwrite, tags: {{team: core, {more_tags}}}}}")
}

/// The stack's coredns, with a foreign tag on it and a foreign add-on beside it.
fn beside_others(version: &str) -> World {
    let world = prod_with(&coredns(version, ""));
    tag(&world, "coredns", "billing", "shared");
    world.install_addon("prod", "aws-guardduty-agent", "v1.10.0-eksbuild.2");
    world
}

#[track_caller]
fn assert_others_survive(world: &World) {
    assert_eq!(live(world, "aws-guardduty-agent").tags, Tags::new());
    assert!(world.addon("prod", "coredns").is_none_or(|addon| addon.tags["billing"] == "shared"));
}

#[test]
fn nothing_installed_and_nothing_declared_writes_nothing() {
    assert_eq!(converge(&prod(), ""), NO_WRITES);
}

#[test]
fn a_create_carries_version_conflict_mode_tags_and_marker() {
    let world = prod();
    declare(&world, &coredns(OLD_DNS, "cost-center: 0042"));
    assert_eq!(world.plan().changes(), ["create prod/addon/coredns"]);
    world.apply();
    let body = world.writes()[0].json();
    assert_eq!(world.take_writes(), ["CreateAddon"]);
    assert_eq!((&body["addonVersion"], &body["resolveConflicts"]), (&json!(OLD_DNS), &json!("OVERWRITE")));
    assert_eq!((&body["tags"]["team"], &body["tags"]["cost-center"]), (&json!("core"), &json!("0042")));
    assert!(body["tags"][MARKER].as_str().unwrap().starts_with("v3 "));
    assert_eq!(live(&world, "coredns").status, "ACTIVE");
}

#[test]
fn two_add_ons_get_a_create_and_a_token_each() {
    let world = prod();
    declare(&world, "{name: coredns}, {name: kube-proxy}");
    world.apply();
    let writes = world.writes();
    assert_eq!(world.take_writes(), ["CreateAddon", "CreateAddon"]);
    assert_ne!(writes[0].json()["clientRequestToken"], writes[1].json()["clientRequestToken"]);
    assert!(["coredns", "kube-proxy"].iter().all(|name| live(&world, name).status == "ACTIVE"));
}

#[test]
fn an_active_add_on_that_matches_is_left_alone() {
    assert_eq!(converge(&beside_others(OLD_DNS), &coredns(OLD_DNS, "")), NO_WRITES);
}

#[test]
fn work_under_way_on_a_matching_add_on_is_waited_for() {
    let world = beside_others(OLD_DNS);
    for status in ["CREATING", "UPDATING"] {
        busy_for_a_while(&world, "coredns", status);
        assert_eq!(world.plan().changes(), ["wait prod/addon/coredns"]);
        world.apply();
        assert_eq!(world.take_writes(), NO_WRITES);
        assert_eq!(live(&world, "coredns").status, "ACTIVE");
    }
}

#[test]
fn an_older_version_is_updated() {
    let world = beside_others(OLD_DNS);
    let body = update_for(&world, &coredns(LATEST_DNS, ""));
    assert_eq!((&body["addonVersion"], &body["resolveConflicts"]), (&json!(LATEST_DNS), &json!("OVERWRITE")));
    assert_eq!(world.take_writes(), ["TagResource", "UpdateAddon"]);
    assert_others_survive(&world);
}

#[test]
fn tags_change_without_an_update() {
    let world = beside_others(OLD_DNS);
    assert_eq!(converge(&world, &coredns(OLD_DNS, "env: prod")), ["TagResource"]);
    assert_eq!(live(&world, "coredns").tags["env"], "prod");
    assert_eq!(converge(&world, &coredns(OLD_DNS, "")), ["UntagResource", "TagResource"]);
    assert_eq!(without_markers(live(&world, "coredns").tags), tags(&[("billing", "shared"), ("team", "core")]));
}

#[test]
fn an_add_on_that_is_no_longer_declared_is_deleted() {
    let world = beside_others(OLD_DNS);
    assert_eq!(converge(&world, ""), ["DeleteAddon"]);
    assert_eq!(installed(&world), ["aws-guardduty-agent"]);
    assert_others_survive(&world);
}

#[test]
fn a_delete_under_way_is_waited_for_and_not_sent_again() {
    let world = beside_others(OLD_DNS);
    busy_for_a_while(&world, "coredns", "DELETING");
    assert_eq!(converge(&world, ""), NO_WRITES);
    assert_eq!(installed(&world), ["aws-guardduty-agent"]);
}

#[test]
fn a_declared_add_on_that_is_being_deleted_is_created_once_it_has_gone() {
    let world = prod_with("{name: coredns}");
    busy_for_a_while(&world, "coredns", "DELETING");
    assert_eq!(converge(&world, "{name: coredns}"), ["CreateAddon"]);
}

#[test]
fn an_update_waits_for_work_under_way() {
    let world = beside_others(OLD_DNS);
    busy_for_a_while(&world, "coredns", "UPDATING");
    assert_eq!(converge(&world, &coredns(LATEST_DNS, "")), ["TagResource", "UpdateAddon"]);
}

#[test]
fn an_existing_add_on_is_adopted_rather_than_created() {
    let world = prod();
    world.install_addon("prod", "coredns", OLD_DNS);
    declare(&world, "{name: coredns}");
    assert_eq!(world.plan().says("is taken over").changes(), ["adopt prod/addon/coredns"]);
    world.apply();
    assert_eq!(world.take_writes(), ["TagResource"]);
    assert_eq!(live(&world, "coredns").version, OLD_DNS);
}

#[test]
fn adopting_with_only_a_version_changes_only_the_version() {
    let world = prod();
    world.install_addon("prod", "vpc-cni", "v1.18.6-eksbuild.1");
    configure(&world, "vpc-cni", "# tuned\nenv:\n  WARM_IP_TARGET: '5'\n");
    tag(&world, "vpc-cni", "created-by", "terraform");
    world.edit_addon("prod", "vpc-cni", |addon| addon.role = Some(ROLE.into()));
    associate(&world, Some("vpc-cni"), "aws-node");
    let before = live(&world, "vpc-cni");
    let associations = world.state().aws.cluster("prod").associations.clone();

    declare(&world, "{name: vpc-cni, version: v1.19.2-eksbuild.1}");
    assert_eq!(diff(&world, "vpc-cni"), json!([["version", "v1.18.6-eksbuild.1", DEFAULT_CNI]]));
    world.apply();
    let mut after = live(&world, "vpc-cni");
    after.tags = without_markers(after.tags);
    assert_eq!(after, Addon { version: DEFAULT_CNI.into(), ..before });
    assert_eq!(world.state().aws.cluster("prod").associations, associations);
}

#[test]
fn a_lost_reply_is_settled_by_a_read_and_not_sent_again() {
    let world = prod();
    world.fault_at_write(0, Fault::DropReply);
    assert_eq!(converge(&world, "{name: coredns}"), ["CreateAddon"]);
}

#[test]
fn a_new_add_on_may_take_a_moment_to_show() {
    let world = prod();
    world.state().aws.hide_new_addons = true;
    world.state().settings.operation_time = Duration::from_millis(500);
    assert_eq!(converge(&world, "{name: coredns}"), ["CreateAddon"]);
}

#[test]
fn a_change_between_plan_and_write_stops_only_that_change() {
    let world = prod_with(&coredns(OLD_DNS, ""));
    at_read(&world, "coredns", 2, |addon| addon.version = LATEST_DNS.into());
    declare(&world, &format!("{}, {{name: kube-proxy}}", coredns(DEFAULT_DNS, "")));
    world.try_apply().fails().says("changed since the plan").says("downgrade");
    assert_eq!(world.take_writes(), ["CreateAddon"]);
    assert_eq!(live(&world, "coredns").version, LATEST_DNS);
}

#[test]
fn an_add_on_that_appears_after_the_plan_is_not_taken_over() {
    let world = prod();
    world.once(
        |request| request.is_write,
        |state| {
            state.aws.cluster("prod").addons.insert("coredns".into(), Addon::new(OLD_DNS));
            Verdict::Proceed
        },
    );
    declare(&world, "{name: coredns}");
    world.try_apply().fails().says("changed since the plan").says("adopt");
    assert_eq!(live(&world, "coredns").tags, Tags::new());
}

#[test]
fn foreign_values_set_after_the_plan_survive_the_update() {
    let world = prod_with("{name: coredns}");
    at_read(&world, "coredns", 2, |addon| {
        (addon.role, addon.configuration) = (Some(ROLE.into()), Some("corefile: theirs".into()));
    });
    converge(&world, "{name: coredns, configurationValues: {replicaCount: 3}}");
    assert_eq!(live(&world, "coredns").role.as_deref(), Some(ROLE));
    assert_eq!(live_configuration(&world, "coredns"), json!({"corefile": "theirs", "replicaCount": 3}));
}

#[test]
fn pasted_eksctl_fields_say_what_to_write_instead() {
    let world = prod();
    declare(
        &world,
        "{name: vpc-cni, attachPolicyARNs: [a], serviceAccountRoleARN: b},
         {name: coredns, wellKnownPolicies: {ebsCSIController: true},
          podIdentityAssociations: [{serviceAccountName: a, roleARN: b}]}",
    );
    let output = refused(&world).says("trueup.yaml:3").says("attachPolicyARNs").says("wellKnownPolicies");
    output
        .says("write `role: {trust: irsa, policyArns: […]}`")
        .says("write `serviceAccountRoleArn`")
        .says("write `serviceAccount`");
    assert!(world.requests().is_empty());
}
