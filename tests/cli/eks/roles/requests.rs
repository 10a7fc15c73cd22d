//! How much is asked of IAM.

use super::*;

const CLUSTERS: usize = 9;
const BULK: &str = "GetAccountAuthorizationDetails";

/// Nine clusters in sync, each with a role for each way to get one.
fn fleet() -> World {
    let world = World::new();
    let bounded = driver(&format!("role: {{policyArns: [recommended], {INLINE}, permissionsBoundary: '{EDGE}'}}"));
    let entries = format!("{bounded}, {{name: external-dns, role: {{trust: irsa}}}}, {{name: coredns}}");
    world.manifest(&format!("{}eksAddons: [{entries}]", crate::pipeline::many_clusters(&world, CLUSTERS)));
    world.apply();
    world
}

/// The operations that a command which succeeds sends to IAM.
#[track_caller]
fn asked(world: &World, arguments: &[&str]) -> Vec<String> {
    world.clear_log();
    world.run(arguments).succeeds();
    world.requests().into_iter().filter(|sent| sent.service == Service::Iam).map(|sent| sent.operation).collect()
}

fn count(operations: &[String], wanted: &str) -> usize {
    operations.iter().filter(|operation| *operation == wanted).count()
}

#[test]
fn roles_are_read_in_bulk_where_that_pays_and_only_where_they_are_needed() {
    const PLAN: [&str; 2] = ["plan", "--detailed-exitcode"];
    let world = fleet();
    assert_eq!(asked(&world, &PLAN), ["ListRoles", BULK]);
    for command in [
        &["plan", "--target", "*/addon/coredns"][..],
        &["status", "--target", "*/addon/coredns"],
        &["describe", "c-1/addon/external-dns"],
        &["outdated"],
    ] {
        assert_eq!(asked(&world, command), NO_WRITES, "{command:?}");
    }
    let one_role = ["ListRoles", "GetRole", "ListAttachedRolePolicies", "ListRolePolicies"];
    assert_eq!(asked(&world, &["plan", "--target", "c-1/addon/external-dns"]), one_role);

    // The roles of others fill more pages than these are worth.
    let crowded = world.fork();
    crowded.state().settings.page_size = 10;
    for number in 0..300 {
        let other = IamRole { name: format!("b-{number}"), path: "/".into(), ..roles(&world)[0].clone() };
        crowded.state().aws.iam.put(other);
    }
    let operations = asked(&crowded, &PLAN);
    assert_eq!((count(&operations, BULK), count(&operations, "GetRole")), (2 * CLUSTERS, CLUSTERS));

    deny(&world, BULK);
    let operations = asked(&world, &PLAN);
    assert_eq!((count(&operations, BULK), count(&operations, "GetRole")), (1, 2 * CLUSTERS));
}

#[test]
fn a_bulk_read_shows_drift_and_no_write_rests_on_it() {
    let world = fleet();
    let mut drifted = roles(&world).remove(0);
    drifted.attached.clear();
    world.state().aws.iam.put(drifted.clone());
    assert_eq!(world.plan().changes(), [format!("update c-1/addon/{EBS}")]);

    drifted.attached.insert(EDGE.into());
    world.after(move |request, state| {
        if request.operation == BULK {
            state.aws.iam.put(drifted.clone());
        }
        Verdict::Proceed
    });
    world.run_read_only(&APPLY).fails().says("changed since the plan");
}
