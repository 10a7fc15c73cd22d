//! Reads that page, fail or stop halfway.

use super::*;

/// A stack with one add-on to delete and one to create.
fn about_to_change() -> World {
    let world = prod_with("{name: metrics-server}, {name: kube-proxy}");
    declare(&world, "{name: kube-proxy}, {name: coredns}");
    world
}

#[track_caller]
fn assert_plans_nothing(world: &World) {
    let plan = world.run_read_only(&["plan", "-o", "json"]).fails().says("prod");
    assert_eq!(plan.changes(), NO_WRITES);
    world.run_read_only(&["apply", "--auto-approve", "--allow-delete", "--keep-going"]).fails();
}

#[test]
fn every_page_of_add_ons_is_read() {
    let world = about_to_change();
    world.state().settings.page_size = 1;
    assert_eq!(world.plan().changes(), ["create prod/addon/coredns", "delete prod/addon/metrics-server"]);
}

#[test]
fn every_page_of_the_catalog_is_read() {
    let world = prod();
    world.before(|request, _| match request.operation == "DescribeAddonVersions" {
        true if request.param("nextToken").is_none() => {
            let release = json!({"addonVersion": "v2.0.0-eksbuild.1", "compatibilities": [{"clusterVersion": "1.32"}]});
            let addons = json!([{"addonName": "coredns", "addonVersions": [release]}]);
            Verdict::Reply(Reply::json(200, json!({"addons": addons, "nextToken": "MA=="})))
        }
        _ => Verdict::Proceed,
    });
    for (version, expected) in [("latest", "v2.0.0-eksbuild.1"), ("default", DEFAULT_DNS)] {
        declare(&world, &format!("{{name: coredns, version: {version}}}"));
        assert_eq!(diff(&world, "coredns"), json!([["version", null, expected]]));
    }
}

#[test]
fn a_failed_read_plans_no_create_and_no_delete() {
    let world = about_to_change();
    for (operation, verdict) in [
        ("DescribeCluster", refusal(404, "ResourceNotFoundException", "No cluster found")),
        ("ListAddons", refusal(500, "ServerException", "broken")),
        ("ListAddons", refusal(404, "ResourceNotFoundException", "No cluster found")),
        ("ListAddons", Verdict::Reply(Reply::json(200, json!({})))),
        ("DescribeAddon", refusal(403, "AccessDeniedException", "no")),
        ("DescribeAddon", refusal(404, "ResourceNotFoundException", "listed, yet not found")),
        ("DescribeAddon", Verdict::Reply(Reply::empty(404))),
    ] {
        world.clear_hooks();
        answer(&world, operation, verdict);
        assert_plans_nothing(&world);
    }
}

#[test]
fn a_list_that_breaks_off_plans_no_create_and_no_delete() {
    let world = about_to_change();
    world.state().settings.page_size = 1;
    world.before(|request, _| match request.param("nextToken") {
        Some(_) => refusal(400, "InvalidParameterException", "The token has expired"),
        None => Verdict::Proceed,
    });
    assert_plans_nothing(&world);
}

#[test]
fn an_unreadable_association_is_not_taken_for_none() {
    let world = prod();
    world.install_addon("prod", "vpc-cni", DEFAULT_CNI);
    associate(&world, Some("vpc-cni"), "aws-node");
    answer(&world, "DescribePodIdentityAssociation", refusal(403, "AccessDeniedException", "no"));
    declare(&world, "{name: vpc-cni, podIdentityAssociations: []}");
    refused(&world).says("eks:DescribePodIdentityAssociation");
}

#[test]
fn throttled_requests_are_sent_again() {
    let world = prod_with("{name: coredns}");
    for operation in ["DescribeCluster", "DescribeAddon", "UpdateAddon", "DescribeUpdate"] {
        let (status, code) = if operation == "DescribeAddon" { (400, "ThrottlingException") } else { (429, "") };
        world.once(move |request| request.operation == operation, move |_| refusal(status, code, "slow down"));
    }
    assert_eq!(converge(&world, "{name: coredns, version: latest}"), ["TagResource", "UpdateAddon", "UpdateAddon"]);
}

#[test]
fn an_unknown_cluster_is_named_with_what_to_check() {
    let world = World::new();
    declare(&world, "{name: coredns}");
    refused(&world).says("EKS has no cluster prod in us-east-1").says("check `eks.name`");
}

#[test]
fn an_edit_made_while_a_reply_is_on_its_way_is_not_erased() {
    const SLOW: Duration = Duration::from_millis(2500);
    // The last reply is quick, so only reading the add-on after it shows the edit.
    for (operation, delay) in [("DescribeAddon", SLOW), ("DescribePodIdentityAssociation", Duration::ZERO)] {
        let world = prod();
        world.install_addon("prod", "vpc-cni", DEFAULT_CNI);
        associate(&world, Some("vpc-cni"), "aws-node");
        world.state().aws.cluster("prod").preserved.insert(AGENT.into());
        let associations = format!("podIdentityAssociations: [{{serviceAccount: aws-node, roleArn: '{ROLE}'}}]");
        let cni = |target: u32| {
            format!("{{name: vpc-cni, {associations}, configurationValues: {{env: {{WARM_IP_TARGET: {target}}}}}}}")
        };
        converge(&world, &cni(1));

        // A rehearsal counts the reads, so that the edit follows the last one before the update.
        let rehearsal = world.fork();
        declare(&rehearsal, &cni(2));
        rehearsal.apply();
        let before_update = rehearsal.requests().into_iter().take_while(|sent| sent.operation != "UpdateAddon");
        let last = before_update.filter(|sent| sent.operation == operation).count();
        let mut reads = 1..;
        world.after(move |request, state| {
            if request.operation != operation || reads.next() != Some(last) {
                return Verdict::Proceed;
            }
            let edited = json!({"env": {"WARM_IP_TARGET": "1", "MAX_ENI": "4"}});
            state.aws.cluster("prod").addon("vpc-cni").configuration = Some(edited.to_string());
            Verdict::Delay(delay)
        });
        converge(&world, &cni(2));
        assert_eq!(live_configuration(&world, "vpc-cni"), json!({"env": {"WARM_IP_TARGET": "2", "MAX_ENI": "4"}}));
    }
}

#[test]
fn a_local_cluster_without_add_ons_does_not_fail_its_region() {
    let world = prod();
    world.eks("outpost");
    world.state().aws.cluster("outpost").is_local = true;
    world.manifest("stack: platform\ndiscover: [{eks: {regions: [us-east-1]}}]\neksAddons: [{name: coredns}]");
    assert_eq!(world.plan().says("outpost.us-east-1 is skipped").changes(), ["create prod.us-east-1/addon/coredns"]);
}
