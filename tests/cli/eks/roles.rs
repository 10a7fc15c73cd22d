//! The IAM roles that trueup makes for add-ons.

mod leftovers;
mod moto;
mod policies;
mod requests;
mod safety;

use std::collections::BTreeSet;

use trueup::sandbox::aws::IamRole;

use super::*;

const ACCOUNT: &str = "ebs-csi-controller-sa";
const EBS_POLICY: &str = "arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy";
const EDGE: &str = "arn:aws:iam::111122223333:policy/edge";
const INLINE: &str = "policy: {Statement: [{Effect: Allow, Action: [kms:Decrypt, kms:CreateGrant], Resource: ['arn:aws:kms:*:*:key/${aws:userid} +%']}]}";
const APPLY: [&str; 3] = ["apply", "--auto-approve", "--allow-delete"];
const DESTROY: [&str; 2] = ["destroy", "--auto-approve"];

/// The agent, and the EBS driver with these fields.
fn driver(fields: &str) -> String {
    format!("{{name: {AGENT}}}, {{name: {EBS}, {fields}}}")
}

fn roles(world: &World) -> Vec<IamRole> {
    world.state().aws.iam.roles()
}

#[track_caller]
fn role(world: &World) -> IamRole {
    let [role] = &roles(world)[..] else { panic!("{:#?}", roles(world)) };
    role.clone()
}

fn edit_role(world: &World, edit: impl FnOnce(&mut IamRole)) {
    let mut role = role(world);
    edit(&mut role);
    world.state().aws.iam.put(role);
}

/// Declares and applies the entries, and names the writes that were accepted, but for those of tags.
#[track_caller]
fn steps_to(world: &World, entries: &str) -> String {
    world.clear_log();
    declare(world, entries);
    world.apply();
    let accepted = world.writes().into_iter().filter(|write| write.status == Some(200));
    // A read that lags may call for a write again.
    let mut seen = BTreeSet::new();
    let first = accepted.filter(|write| write.service != Service::Iam || seen.insert(write.body.clone()));
    let mut names: Vec<_> = first.map(|write| write.operation).filter(|name| !name.ends_with("Resource")).collect();
    names.dedup();
    names.join(" ")
}

fn deny(world: &World, operation: &'static str) {
    answer(world, operation, Verdict::Reply(Reply::error(Service::Iam, 403, "AccessDenied", "no")));
}

fn calls_to_iam(world: &World) -> usize {
    world.requests().iter().filter(|request| request.service == Service::Iam).count()
}

#[track_caller]
fn assert_nothing_is_left(world: &World) {
    assert_eq!(roles(world), []);
    assert!(world.state().aws.cluster("prod").tags.keys().all(|key| !key.starts_with("trueup")));
}

#[test]
fn one_manifest_takes_an_empty_cluster_to_nine_add_ons_and_destroy_leaves_no_unused_role() {
    let world = prod();
    world.state().settings.page_size = 3;
    world.manifest(include_str!("../../../examples/addons-with-roles.yaml"));
    assert_eq!(world.plan().json()["warnings"], json!([]));
    world.apply();
    assert_eq!(installed(&world).len(), 9);
    let arns = |world: &World| BTreeSet::from_iter(roles(world).iter().map(IamRole::arn));
    assert_eq!((arns(&world).len(), arns(&world)), (5, BTreeSet::from_iter(associated_roles(&world))));
    for role in roles(&world) {
        assert!(role.path == "/trueup/platform/" && role.tags.contains_key(MARKER), "{role:?}");
        assert!(!role.attached.is_empty() || !role.inline.is_empty(), "{role:?}");
    }

    world.run(&DESTROY).succeeds();
    // vpc-cni is preserved, so its pods keep their role.
    assert_eq!(role(&world).tags["trueup:addon"], "vpc-cni");
    assert_eq!(associated_roles(&world), [role(&world).arn()]);
    world.run_read_only(&DESTROY).succeeds();
}

#[test]
fn a_plan_shows_the_role_and_a_new_roles_lag_is_waited_out() {
    let world = prod_with(&format!("{{name: {AGENT}}}"));
    assert_eq!(calls_to_iam(&world), 0);
    world.state().aws.iam.lag = Some(Duration::from_millis(300));
    let entries = driver(&format!("role: {{permissionsBoundary: '{EDGE}'}}"));
    declare(&world, &entries);
    let shown = diff(&world, EBS).to_string();
    for part in ["role/trueup/platform/aws-ebs-csi-driver-prod-", EBS_POLICY, EDGE, "pods.eks.amazonaws.com", ACCOUNT] {
        assert!(shown.contains(part), "{part} in {shown}");
    }
    assert_eq!(steps_to(&world, &entries), "CreateRole AttachRolePolicy CreateAddon");
    assert!(sent(&world, "CreateAddon").iter().any(|request| request.status == Some(400)));
    assert_eq!(role(&world).boundary.as_deref(), Some(EDGE));
}

#[test]
fn a_move_from_irsa_to_pod_identity_leaves_no_gap_and_is_no_loss() {
    let world = prod_with(&driver("role: {trust: irsa}"));
    assert_eq!(live(&world, EBS).role, Some(role(&world).arn()));
    let trusted = |world: &World| role(world).trust["Statement"].as_array().unwrap().len();

    // While the add-on is not well, its pods may still need the old way.
    script_once(&world, EBS, Outcome::Degrades { heals_after: None });
    declare(&world, &driver("role: recommended"));
    for _ in 0..2 {
        let _killed_at_the_end = world.command(&["apply", "--auto-approve"]).spawn();
        eventually("the update has ended", || live(&world, EBS).status == "DEGRADED");
        world.clear_log();
        eventually("trueup waits for it to heal", || sent(&world, "DescribeAddon").len() >= 7);
        assert_eq!(trusted(&world), 2);
    }
    world.edit_addon("prod", EBS, |addon| addon.pass_through("DEGRADED", Duration::ZERO));
    assert_eq!(steps_to(&world, &driver("role: recommended")), "UpdateAssumeRolePolicy");
    assert_eq!((trusted(&world), live(&world, EBS).role), (1, None));
    assert_eq!(associated_roles(&world), [role(&world).arn()]);
}

#[test]
fn a_move_to_pod_identity_is_a_loss_where_no_agent_is_seen() {
    let world = prod_with(&format!("{{name: {EBS}, role: {{trust: irsa}}}}"));
    declare(&world, &format!("{{name: {EBS}, role: recommended}}"));
    world.run_read_only(&["apply", "--auto-approve"]).fails().says("IRSA role is cleared").says("--allow-delete");
    declare(&world, &driver("role: recommended"));
    world.run(&["apply", "--auto-approve"]).succeeds();
    assert_eq!(live(&world, EBS).role, None);
}

#[test]
fn detaching_a_policy_or_deleting_a_role_needs_consent_and_comes_after_the_update() {
    let world = prod_with(&driver("role: recommended"));
    edit_role(&world, |role| _ = role.attached.insert(EDGE.into()));
    world.run_read_only(&["apply", "--auto-approve"]).fails().says(EDGE).says("--allow-delete");

    let changed = driver(&format!("version: latest, role: {{{INLINE}}}"));
    assert_eq!(steps_to(&world, &changed), "PutRolePolicy UpdateAddon DetachRolePolicy");
    declare(&world, &driver("onRemove: refuse"));
    refused(&world).says("is deleted").says("onRemove: refuse");
    assert_eq!(steps_to(&world, &driver("")), "UpdateAddon DeleteRolePolicy DeleteRole");
    assert_nothing_is_left(&world);
    world.clear_log();
    world.assert_in_sync();
    assert_eq!(calls_to_iam(&world), 0);
}

#[test]
fn preserve_and_release_keep_the_role() {
    for (on_remove, steps) in [("preserve", "TagRole DeleteAddon"), ("release", "TagRole")] {
        let world = prod_with(&driver(&format!("role: {{trust: irsa}}, onRemove: {on_remove}")));
        let before = role(&world);
        assert_eq!(steps_to(&world, &format!("{{name: {AGENT}}}")), steps);
        // Another entry with a role makes trueup look for roles that were left behind.
        steps_to(&world, &format!("{{name: {AGENT}}}, {{name: external-dns, role: recommended}}"));
        assert!(roles(&world).iter().any(|role| role.name == before.name && role.attached == before.attached));

        steps_to(&world, &driver("role: {trust: irsa}"));
        assert_eq!(role(&world), before);
    }
}

#[test]
fn a_preserved_add_on_comes_back_on_the_association_that_it_left() {
    let entries = driver("role: recommended, onRemove: preserve");
    let world = prod_with(&entries);
    let before = role(&world);
    converge(&world, &format!("{{name: {AGENT}}}"));
    declare(&world, &driver("role: {trust: irsa}"));
    refused(&world).says("EKS prefers that to IRSA");
    assert_eq!(steps_to(&world, &entries), "TagRole CreateAddon");
    assert_eq!(associated_roles(&world), [before.arn()]);
    assert_eq!(role(&world), before);

    // Once that association is gone, the add-on gets its own.
    world.state().aws.cluster("prod").associations.clear();
    assert_eq!(steps_to(&world, &entries), "UpdateAddon");
    assert_eq!(associated_roles(&world), [before.arn()]);
}

#[test]
fn a_role_whose_add_on_was_deleted_by_hand_goes_unless_an_association_names_it() {
    for is_associated in [false, true] {
        let world = prod_with(&driver("role: recommended"));
        {
            let mut state = world.state();
            let cluster = state.aws.cluster("prod");
            cluster.addons.remove(EBS);
            cluster.associations.retain(|_, association| association.owner.take().is_some() && is_associated);
        }
        world.run(&DESTROY).succeeds();
        assert_eq!(roles(&world).len(), usize::from(is_associated));
    }
}

#[test]
fn a_role_that_trueup_did_not_make_is_never_changed() {
    let world = prod_with(&driver("role: recommended"));
    edit_role(&world, |role| _ = role.tags.remove(MARKER));
    refused(&world).says("changes no role that it did not make");
    edit_role(&world, |role| role.path = "/".into());
    let foreign = role(&world);
    world.try_apply().fails().says("changes no role that it did not make");
    world.run(&DESTROY).succeeds();
    assert_eq!(role(&world), foreign);
}

#[test]
fn what_iam_or_eks_would_refuse_is_said_with_its_cause() {
    let world = prod();
    let issuer = world.state().aws.cluster("prod").oidc_issuer();
    world.state().aws.iam.missing.extend([EDGE.into(), format!("arn:aws:iam::111122223333:oidc-provider/{issuer}")]);
    for (fields, cause) in [
        ("role: {trust: irsa}".to_owned(), "OIDC provider"),
        (format!("role: {{policyArns: ['{EDGE}']}}"), "policy/edge does not exist in IAM"),
        (format!("role: {{permissionsBoundary: '{EDGE}'}}"), "policy/edge does not exist in IAM"),
        ("role: {serviceAccount: ebs-csi-controller}".to_owned(), "trueup.yaml:3"),
        ("role: {policy: {Statement: [{Effect: Allow}]}}".to_owned(), "exactly one of `Action`"),
        (format!("role: recommended, serviceAccountRoleArn: '{ROLE}'"), "remove one"),
        (format!("attachPolicyARNs: ['{EDGE}']"), "role: {trust: irsa, policyArns:"),
        ("useDefaultPodIdentityAssociations: true".to_owned(), "role: recommended"),
    ] {
        declare(&world, &format!("{{name: {EBS}, {fields}}}"));
        refused(&world).says(cause);
    }

    // Without the right to ask, the write tells. The role that it leaves goes with the next destroy.
    deny(&world, "GetPolicy");
    declare(&world, &driver(&format!("role: {{policyArns: ['{EDGE}']}}")));
    world.state().aws.iam.lag = Some(Duration::ZERO);
    world.try_apply().fails().says(EDGE).says("does not exist");
    world.run(&DESTROY).succeeds().says("only its IAM roles are left");
    assert_nothing_is_left(&world);
}

#[test]
fn an_iam_that_cannot_be_read_leads_to_no_write() {
    let world = prod_with(&driver("role: recommended"));
    for (operation, status, code) in
        [("ListRoles", 403, "AccessDenied"), ("GetRole", 404, ""), ("ListRolePolicies", 500, "")]
    {
        answer(&world, operation, Verdict::Reply(Reply::error(Service::Iam, status, code, "no")));
        refused(&world).says(operation);
        world.run_read_only(&DESTROY).fails().says(operation);
        assert_eq!(world.run(&["export", "--stack", "platform"]).fails().says(operation).stdout, "");
        world.run(&["describe", &format!("prod/addon/{EBS}")]).succeeds().never_says(operation);
        world.clear_hooks();
    }
}

#[test]
fn an_export_declares_the_role_and_not_its_arn() {
    let world =
        prod_with(&format!("{}, {{name: external-dns, role: {{{INLINE}, trust: irsa}}}}", driver("role: recommended")));
    let exported = world
        .run_read_only(&["export", "--stack", "platform"])
        .succeeds()
        .stdout_has("role: recommended")
        .never_says("role/trueup/");
    world.write("trueup.yaml", exported.stdout);
    world.assert_in_sync();
}

#[test]
fn killed_at_any_write_a_role_is_still_made_and_moved() {
    let faults = [Fault::KillAfter, Fault::DropReply];
    let world = prod_with(&format!("{{name: {AGENT}}}"));
    declare(&world, &driver("role: {trust: irsa}"));
    sweep_with(&faults, &world, &APPLY, |world| assert_eq!(live(world, EBS).role, Some(role(world).arn())));
    world.apply();
    declare(&world, &driver(&format!("role: {{{INLINE}}}")));
    sweep_with(&faults[..1], &world, &APPLY, |world| {
        let role = role(world);
        assert_eq!((role.attached.len(), role.inline.len(), associated_roles(world)), (0, 1, vec![role.arn()]));
    });
}

/// Neither manifest has `role` any more, and the add-on's marker goes before the role does.
#[test]
fn killed_at_any_write_no_role_is_orphaned() {
    let world = prod_with(&driver("role: recommended"));
    for entries in [format!("{{name: {AGENT}}}"), driver("")] {
        declare(&world, &entries);
        sweep_with(&[Fault::KillAfter], &world, &APPLY, assert_nothing_is_left);
    }
}

#[test]
fn the_like_roles_of_many_clusters_are_printed_once() {
    let world = World::new();
    let clusters = crate::pipeline::many_clusters(&world, 3);
    world.manifest(&format!("{clusters}eksAddons: [{}]", driver("role: recommended")));
    for command in [&["plan", "--out", "plan.json"][..], &["show", "plan.json"]] {
        let plan = world.run(command).succeeds().stdout_has("addon/aws-ebs-csi-driver on c-1, c-2, c-3");
        plan.stdout_has("<the cluster's ARN>").stdout_has(&format!("<the stack's role for {ACCOUNT}>"));
    }
    world.run(&["plan", "--target", "c-2"]).succeeds().stdout_has(":cluster/c-2").never_says("<the");
    world.apply();
    assert_eq!(roles(&world).len(), 3);
}

#[test]
fn a_list_of_policies_whose_items_are_commented_out_does_not_mean_the_recommended_ones() {
    let world = World::new();
    let entry = format!("  - name: {EBS}\n    role:\n      policyArns:\n      # - {EDGE}\n");
    world.manifest(&format!("{}eksAddons:\n{entry}", crate::pipeline::many_clusters(&world, 1)));
    world.run(&["validate"]).fails().says("`policyArns` has no value");
}
