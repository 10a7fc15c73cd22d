//! No role outlives its add-on, whatever became of the add-on and of the manifest's last `role`.

use super::*;

const TRACE: &str = "trueup:platform:roles:aws-ebs-csi-driver";

fn with_agent() -> World {
    let world = prod_with(&format!("{{name: {AGENT}}}"));
    world.state().aws.iam.lag = Some(Duration::ZERO);
    declare(&world, &driver("role: recommended"));
    world
}

fn delete_by_hand(world: &World) {
    let mut state = world.state();
    state.aws.cluster("prod").addons.remove(EBS);
    state.aws.cluster("prod").associations.clear();
}

/// Drops the `role` or the whole entry, and applies or destroys.
#[track_caller]
fn assert_each_way_out_leaves_nothing(start: &World) {
    let agent = format!("{{name: {AGENT}}}");
    for (entries, command) in [(&agent, &APPLY[..]), (&driver(""), &APPLY), (&agent, &DESTROY)] {
        let world = start.fork();
        declare(&world, entries);
        world.run(command).succeeds();
        assert_nothing_is_left(&world);
    }
}

#[test]
fn after_a_create_that_was_refused() {
    for (service, operation) in
        [(Service::Iam, "CreateRole"), (Service::Iam, "AttachRolePolicy"), (Service::Eks, "CreateAddon")]
    {
        let world = with_agent();
        answer(&world, operation, Verdict::Reply(Reply::error(service, 403, "AccessDenied", "no")));
        world.try_apply().fails().says(operation);
        assert_each_way_out_leaves_nothing(&world);
    }
}

#[test]
fn after_a_kill_before_the_add_on_was_made_or_after_it_was_deleted() {
    let world = with_agent();
    world.strike(Fault::KillAfter, |write| write.operation == "CreateRole");
    world.try_apply();
    assert_eq!(roles(&world).len(), 1);
    assert_each_way_out_leaves_nothing(&world);

    world.clear_hooks();
    world.apply();
    world.strike(Fault::KillBefore, |write| write.operation == "DetachRolePolicy");
    world.run(&DESTROY);
    assert_eq!((roles(&world).len(), world.addon("prod", EBS)), (1, None));
    assert_each_way_out_leaves_nothing(&world);
}

#[test]
fn after_the_add_on_was_deleted_by_hand() {
    let world = with_agent();
    world.apply();
    delete_by_hand(&world);
    assert_each_way_out_leaves_nothing(&world);
}

#[test]
fn a_lost_reply_to_the_last_delete_leaves_no_tag() {
    let world = prod_with(&driver("role: recommended"));
    world.strike(Fault::DropReply, |write| write.operation == "DeleteRole");
    converge(&world, &format!("{{name: {AGENT}}}"));
    assert_nothing_is_left(&world);
}

/// As with the roles of an earlier release, or where Terraform owns the cluster's tags.
#[test]
fn a_missing_tag_is_no_change_and_the_role_is_still_found() {
    let world = with_agent();
    world.apply();
    world.state().aws.cluster("prod").tags.remove(TRACE).unwrap();
    world.assert_in_sync();
    assert_each_way_out_leaves_nothing(&world);

    delete_by_hand(&world);
    world.run(&["destroy", "--auto-approve", "--target", &format!("prod/addon/{EBS}")]).succeeds();
    assert_nothing_is_left(&world);
}

#[test]
fn no_role_is_made_where_the_tag_has_no_room() {
    let world = with_agent();
    world.state().aws.cluster("prod").tags = (0..50).map(|number| (format!("key-{number}"), String::new())).collect();
    refused(&world).says("no room for the tag").says(TRACE);
}
