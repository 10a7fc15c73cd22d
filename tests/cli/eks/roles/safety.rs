//! Roles in replacements, reverts, saved plans and runs that fail.

use super::*;

#[test]
fn a_saved_plan_attaches_no_policy_that_eks_has_come_to_recommend_since() {
    let world = prod_with(&format!("{{name: {AGENT}}}"));
    declare(&world, &driver("role: recommended"));
    world.run(&["plan", "--out", "plan.json"]).succeeds();
    world.state().aws.catalog.get_mut(EBS).unwrap().policies.insert(ACCOUNT.into(), vec![EDGE.into()]);
    world.run_read_only(&["apply", "plan.json"]).fails().says("is not the approved one");
}

#[test]
fn a_policy_about_another_partition_fails_the_plan() {
    let statement = "{Effect: Allow, Action: 's3:GetObject', Resource: 'arn:aws-cn:s3:::logs/*'}";
    let world = prod_with(&format!("{{name: {AGENT}}}"));
    declare(&world, &driver(&format!("role: {{policy: {{Statement: [{statement}]}}}}")));
    world.run_read_only(&["apply", "--auto-approve"]).fails().says("IAM refuses in the partition aws");
}

#[test]
fn an_older_version_with_another_role_is_no_revert_and_waits_for_the_agent() {
    let world = prod_with(&format!("{{name: {EBS}, role: {{trust: irsa}}}}"));
    converge(&world, &format!("{{name: {EBS}, version: latest, role: {{trust: irsa}}}}"));
    world.edit_addon("prod", EBS, |addon| addon.status = "DEGRADED".into());
    declare(&world, &driver(&format!("version: {DEFAULT_EBS}, role: recommended")));
    world.clear_log();
    world.run(&["apply", "--auto-approve"]).succeeds().never_says("goes first");
    let position = |operation| world.writes().iter().position(|write| write.operation == operation).unwrap();
    assert!(position("CreateAddon") < position("UpdateAddon"));
}

#[test]
fn a_role_stays_until_the_add_on_is_healthy_without_it() {
    let world = prod_with(&driver("role: {trust: irsa}"));
    let before = role(&world);
    script_once(&world, EBS, Outcome::Degrades { heals_after: None });
    declare(&world, &driver(&format!("serviceAccountRoleArn: '{ROLE}'")));
    for _ in 0..2 {
        let _killed_at_the_end = world.command(&APPLY).spawn();
        eventually("the update has ended", || live(&world, EBS).status == "DEGRADED");
        world.clear_log();
        eventually("trueup waits for it to heal", || sent(&world, "DescribeAddon").len() >= 7);
        assert_eq!(role(&world), before);
    }
    world.edit_addon("prod", EBS, |addon| addon.pass_through("DEGRADED", Duration::ZERO));
    world.apply();
    assert_nothing_is_left(&world);
}

#[test]
fn a_role_trusts_the_old_namespace_until_a_replacement_has_deleted_the_add_on() {
    let trusts = |world: &World, namespace: &str| role(world).trust.to_string().contains(namespace);
    let world = prod_with(&driver("role: recommended"));
    declare(&world, &driver("role: recommended, namespace: storage"));
    answer(&world, "DeleteAddon", refusal(403, "AccessDeniedException", "no"));
    world.try_apply().fails().says("DeleteAddon");
    assert!(trusts(&world, "kube-system") && trusts(&world, "storage"));
    world.clear_hooks();
    world.apply();
    assert!(!trusts(&world, "kube-system") && trusts(&world, "storage"));
}

#[test]
fn a_swap_of_policies_that_would_pass_the_quota_takes_two_applies() {
    let with_policies = |first: u32, last: u32| {
        let arns = Vec::from_iter((first..=last).map(|number| format!("'arn:aws:iam::aws:policy/P{number}'")));
        driver(&format!("role: {{policyArns: [{}]}}", arns.join(", ")))
    };
    let world = prod_with(&with_policies(1, 10));
    declare(&world, &with_policies(2, 11));
    refused(&world).says("would have 11 policies").says("leave 1 of the new ones out");
    converge(&world, &with_policies(2, 10));
    converge(&world, &with_policies(2, 11));
    assert_eq!(role(&world).attached.len(), 10);
}

#[test]
fn a_retired_cluster_that_is_gone_names_the_roles_that_it_leaves() {
    let entries = driver("role: recommended");
    let world = prod_with(&entries);
    let name = role(&world).name;
    world.state().aws.clusters.clear();
    let cluster = "{name: prod, retired: true, eks: {region: us-east-1}}";
    world.manifest(&format!("stack: platform\nclusters: [{cluster}]\neksAddons: [{entries}]\n"));
    world.run_read_only(&["plan"]).succeeds().says(&format!("leaves its IAM roles ({name})"));
}

#[test]
fn the_account_of_a_cluster_that_states_none_is_asked_for() {
    let world = prod();
    let entries = driver("role: {permissionsBoundary: 'arn:aws:iam::${cluster.account}:policy/edge'}");
    declare(&world, &entries);
    refused(&world).says("eks.account");
    declare_in(&world, "platform", "account: '111122223333'", &entries);
    world.apply();
    assert_eq!(role(&world).boundary.as_deref(), Some(EDGE));
}

#[test]
fn a_role_is_deleted_although_a_list_skips_it_when_another_goes_between_its_pages() {
    let world = prod_with(&driver("role: recommended"));
    let ours = role(&world);
    let mut earlier_in_list = IamRole { name: "a".to_owned(), ..ours.clone() };
    world.state().aws.iam.put(earlier_in_list.clone());
    world.state().settings.page_size = 1;
    world.before(move |request, state| {
        if request.operation == "ListRoles" {
            let has_gone = request.field("Marker").is_some() && !state.aws.cluster("prod").addons.contains_key(EBS);
            earlier_in_list.path = if has_gone { "/gone/".to_owned() } else { ours.path.clone() };
            state.aws.iam.put(earlier_in_list.clone());
        }
        Verdict::Proceed
    });
    world.run(&DESTROY).succeeds();
    assert_eq!(role(&world).name, "a");
}
