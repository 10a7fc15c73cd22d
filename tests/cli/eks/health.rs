//! Statuses, and how writes end.

use super::*;

const UPGRADE: &str = "{name: coredns, version: latest}";
const NEVER_HEALS: Outcome = Outcome::Degrades { heals_after: None };

fn denied() -> Issue {
    Issue::new("AdmissionRequestDenied", "a webhook said no")
}

#[test]
fn an_update_is_awaited_by_its_id_and_not_by_a_stale_active() {
    let world = prod_with("{name: coredns}");
    world.state().settings.operation_time = Duration::from_millis(600);
    declare(&world, "{name: coredns, configurationValues: {replicaCount: 3}}");
    world.try_apply().succeeds();
    assert!(world.state().aws.cluster("prod").updates.values().all(|update| update.status == "Successful"));
    assert_eq!(sent(&world, "UpdateAddon").len(), 1);
    assert_eq!(sent(&world, "DescribeUpdate")[0].param("addonName").as_deref(), Some("coredns"));
    world.assert_in_sync();
}

#[test]
fn a_busy_refusal_is_read_again_and_retried() {
    let world = prod_with("{name: coredns}");
    world.once(|request| request.operation == "UpdateAddon", |_| refusal(409, "ResourceInUseException", "busy"));
    assert_eq!(converge(&world, UPGRADE), ["TagResource", "UpdateAddon", "UpdateAddon"]);
}

#[test]
fn a_failed_add_on_is_out_of_sync_and_is_retried_in_place() {
    let world = prod_with(&format!("{{name: coredns, serviceAccountRoleArn: {ROLE}}}"));
    for status in ["CREATE_FAILED", "DELETE_FAILED"] {
        world.edit_addon("prod", "coredns", |addon| (addon.status, addon.issues) = (status.into(), vec![denied()]));
        assert_eq!(world.plan().says(status).says("a webhook said no").changes(), ["update prod/addon/coredns"]);
        world.apply();
        assert_eq!(world.take_writes(), ["UpdateAddon"]);
    }
}

#[test]
fn a_write_that_fails_or_is_cancelled_says_why_and_is_not_repeated() {
    let world = prod();
    for (entry, outcome, reason, write) in [
        ("{name: coredns}", Outcome::Fails(denied()), "a webhook said no", "CreateAddon"),
        (UPGRADE, Outcome::Fails(denied()), "a webhook said no", "UpdateAddon"),
        (UPGRADE, Outcome::Cancelled, "Cancelled", "UpdateAddon"),
    ] {
        declare(&world, entry);
        script_once(&world, "coredns", outcome);
        world.try_apply().fails().says(reason);
        assert_eq!(world.take_writes().iter().filter(|sent| *sent == write).count(), 1);
    }
    world.apply();
}

#[test]
fn a_failed_update_that_left_the_add_on_as_it_was_gives_its_own_reason() {
    let world = prod_with(&format!("{{name: coredns, serviceAccountRoleArn: {ROLE}}}"));
    let update = json!({"update": {"id": "u", "status": "Failed", "errors": [{"errorMessage": "a webhook said no"}]}});
    for operation in ["UpdateAddon", "DescribeUpdate"] {
        answer(&world, operation, Verdict::Reply(Reply::json(200, update.clone())));
    }
    declare(&world, "{name: coredns}");
    world.try_apply().fails().says("a webhook said no");
}

#[test]
fn work_under_way_that_fails_is_reported_with_its_issues() {
    let world = prod_with("{name: coredns}");
    world.edit_addon("prod", "coredns", |addon| addon.status = "UPDATING".into());
    at_read(&world, "coredns", 3, |addon| (addon.status, addon.issues) = ("UPDATE_FAILED".into(), vec![denied()]));
    refused(&world).says("UPDATE_FAILED").says("a webhook said no");
}

#[test]
fn after_its_own_write_a_degraded_add_on_gets_the_whole_timeout() {
    // Past the 90 seconds, as the tests scale them, that one gets which was DEGRADED before.
    let heals_after = Some(Duration::from_millis(2500));
    for outcome in [Outcome::Degrades { heals_after }, Outcome::TimesOut { heals_after }] {
        let world = prod_with("{name: coredns}");
        world.script("prod", "coredns", outcome);
        assert_eq!(converge(&world, UPGRADE), ["TagResource", "UpdateAddon"]);
    }
}

#[test]
fn an_update_that_times_out_and_stays_degraded_fails() {
    let world = prod_with("{name: coredns}");
    world.script("prod", "coredns", Outcome::TimesOut { heals_after: None });
    declare(&world, UPGRADE);
    world.run(&["apply", "--auto-approve", "--timeout", "2s"]).fails().says("ended as Failed").says("DEGRADED");
}

#[test]
fn an_add_on_that_stays_degraded_holds_up_only_its_dependents() {
    let world = prod();
    world.script("prod", "coredns", NEVER_HEALS);
    declare(&world, "{name: coredns}, {name: metrics-server, dependsOn: [coredns]}, {name: vpc-cni}");
    let output = world.run(&["apply", "--auto-approve", "--parallelism", "1", "--timeout", "2s"]).fails();
    output
        .says("InsufficientNumberOfReplicas")
        .says("trueup describe prod/addon/coredns")
        .never_says("allowDegraded")
        .says("it needs prod/addon/coredns");
    assert_eq!(installed(&world), ["coredns", "vpc-cni"]);
    assert_eq!(world.plan().changes(), ["create prod/addon/metrics-server", "wait prod/addon/coredns"]);
    refused(&world).says("InsufficientNumberOfReplicas");
}

#[test]
fn allow_degraded_accepts_it_with_a_warning() {
    let world = prod();
    world.script("prod", "coredns", NEVER_HEALS);
    assert_eq!(converge(&world, "{name: coredns, allowDegraded: true}"), ["CreateAddon"]);
    world.plan().says("InsufficientNumberOfReplicas");
    world.edit_addon("prod", "coredns", |addon| addon.status = "UPDATE_FAILED".into());
    assert_eq!(world.plan().changes(), ["update prod/addon/coredns"]);
}

#[test]
fn an_update_that_never_ends_is_bounded_by_the_timeout() {
    let world = prod_with("{name: coredns}");
    world.script("prod", "coredns", Outcome::NeverEnds);
    declare(&world, UPGRADE);
    world.run(&["apply", "--auto-approve", "--timeout", "1s"]).fails().says("timed out").says("--timeout");
    assert_eq!(world.plan().changes(), ["wait prod/addon/coredns"]);
}

#[test]
fn a_configuration_conflict_explains_resolve_conflicts() {
    let world = prod();
    world.state().aws.cluster("prod").conflicts.insert("coredns".into());
    for entry in ["{name: coredns}", UPGRADE] {
        declare(&world, entry);
        world.try_apply().fails().says("ConfigurationConflict").says("resolveConflicts: overwrite");
    }
    assert_eq!(converge(&world, "{name: coredns, resolveConflicts: overwrite}").last().unwrap(), "UpdateAddon");
}

#[test]
fn resolve_conflicts_is_never_diffed_and_preserve_is_only_for_updates() {
    let world = prod();
    declare(&world, "{name: coredns, resolveConflicts: PRESERVE}");
    world.apply();
    assert_eq!(world.writes()[0].json()["resolveConflicts"], "NONE");
    let update = update_for(&world, "{name: coredns, version: latest, resolveConflicts: preserve}");
    assert_eq!(update["resolveConflicts"], "PRESERVE");
    declare(&world, "{name: coredns, resolveConflicts: overwrite}");
    world.assert_in_sync();
}

#[test]
fn a_dependency_that_is_not_declared_must_be_healthy_too() {
    let world = prod();
    world.install_addon("prod", "coredns", DEFAULT_DNS);
    world.edit_addon("prod", "coredns", |addon| addon.status = "CREATE_FAILED".into());
    declare(&world, "{name: metrics-server, dependsOn: [coredns]}");
    refused(&world).says("it depends on coredns, which is CREATE_FAILED");
    world.edit_addon("prod", "coredns", |addon| addon.status = "ACTIVE".into());
    world.apply();
}

#[test]
fn a_sick_add_on_goes_back_with_no_flag_and_waits_for_no_dependency() {
    let entries = |version| format!("{{name: coredns, version: {version}, dependsOn: [vpc-cni]}}");
    let world = prod();
    world.install_addon("prod", "vpc-cni", DEFAULT_CNI);
    converge(&world, &entries(OLD_DNS));
    converge(&world, &entries(LATEST_DNS));
    for name in ["coredns", "vpc-cni"] {
        world.edit_addon("prod", name, |addon| addon.status = "DEGRADED".into());
    }
    declare(&world, &entries(OLD_DNS));
    world.run(&["apply", "--auto-approve"]).succeeds();
    assert_eq!(live(&world, "coredns").version, OLD_DNS);
    world.assert_in_sync();
}

#[test]
fn a_create_that_lacks_a_subscription_says_to_install_it_again() {
    let world = prod();
    script_once(&world, "metrics-server", Outcome::Fails(Issue::new("AddonSubscriptionNeeded", "Subscribe first")));
    declare(&world, "{name: metrics-server}");
    world.try_apply().fails().says("AWS Marketplace").says("`trueup destroy --target prod/addon/metrics-server`");
}
