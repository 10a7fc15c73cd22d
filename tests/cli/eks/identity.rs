//! An add-on's IAM role and pod identity associations, and the order that add-ons go in.

use super::*;

fn cni_with_role(role: &str) -> String {
    format!("{{name: vpc-cni, serviceAccountRoleArn: {role}}}")
}

fn cni_associated(role: &str) -> String {
    format!("{{name: vpc-cni, podIdentityAssociations: [{{serviceAccount: aws-node, roleArn: '{role}'}}]}}")
}

fn created(world: &World) -> Vec<Value> {
    sent(world, "CreateAddon").iter().map(|create| create.json()["addonName"].clone()).collect()
}

#[test]
fn a_role_is_removed_by_leaving_the_field_out() {
    let world = prod_with(&cni_with_role(ROLE));
    declare(&world, "{name: vpc-cni}");
    world.run_read_only(&["apply", "--auto-approve"]).fails().says("--allow-delete");
    assert_eq!(update_for(&world, "{name: vpc-cni}").get("serviceAccountRoleArn"), None);
    assert_eq!(live(&world, "vpc-cni").role, None);
}

#[test]
fn a_role_that_may_not_be_passed_is_explained() {
    let world = prod();
    answer(&world, "CreateAddon", refusal(403, "AccessDeniedException", "not authorized to perform: iam:PassRole"));
    declare(&world, &cni_with_role(ROLE));
    world.try_apply().fails().says("prod").says("iam:PassRole").never_says("allow eks:");
}

#[test]
fn a_create_is_retried_while_iam_does_not_show_a_new_role() {
    let world = prod();
    world.once(|request| request.is_write, |_| refusal(400, "InvalidParameterException", "The role does not exist"));
    assert_eq!(converge(&world, &cni_with_role(ROLE)), ["CreateAddon", "CreateAddon"]);
}

#[test]
fn associations_are_sent_only_when_they_change() {
    let world = prod_with(&format!("{{name: {AGENT}}}, {}", cni_associated(ROLE)));
    let beside_agent = |entries: &str| update_for(&world, &format!("{{name: {AGENT}}}, {entries}"));
    let upgrade = beside_agent(&format!("{}, {{name: vpc-cni, version: latest}}", cni_associated(ROLE)));
    assert_eq!(upgrade.get("podIdentityAssociations"), None);
    beside_agent(&cni_associated(OTHER_ROLE));
    assert_eq!(associated_roles(&world), [OTHER_ROLE]);
    assert_eq!(beside_agent("{name: vpc-cni}")["podIdentityAssociations"], json!([]));
}

#[test]
fn an_association_that_exists_by_itself_is_explained_and_kept() {
    let world = prod();
    associate(&world, None, "aws-node");
    let id = world.state().aws.cluster("prod").associations.keys().next().unwrap().clone();
    declare(&world, "{name: vpc-cni}");
    world.plan().never_says("has no role");
    for entry in ["{name: vpc-cni, role: recommended}", &cni_associated(OTHER_ROLE)] {
        declare(&world, entry);
        refused(&world).says("kube-system/aws-node").says(&id).says("delete that one first");
    }

    // Without the right to list them, the refusal of EKS is explained, and not retried.
    answer(&world, "ListPodIdentityAssociations", refusal(403, "AccessDeniedException", "no"));
    world.try_apply().fails().says("delete that one first");
    assert_eq!(world.take_writes(), ["CreateAddon"]);
    assert_eq!(associated_roles(&world), [ROLE]);
}

#[test]
fn the_pod_identity_agent_goes_first() {
    let world = prod();
    world.state().settings.operation_time = Duration::from_millis(200);
    declare(&world, &format!("{}, {{name: {AGENT}}}", cni_associated(ROLE)));
    world.apply();
    assert_eq!(created(&world), [AGENT, "vpc-cni"]);
}

#[test]
fn associations_without_the_agent_get_a_warning() {
    let world = prod();
    declare(&world, &cni_associated(ROLE));
    world.plan().says("need eks-pod-identity-agent");
    world.install_addon("prod", AGENT, "v1.3.4-eksbuild.1");
    world.plan().never_says("need eks-pod-identity-agent");
}

#[test]
fn moving_running_pods_to_pod_identity_with_no_agent_is_a_loss_and_the_warning_lasts() {
    for (name, version) in [("vpc-cni", None), ("vpc-cni", Some(DEFAULT_CNI)), (EBS, Some(DEFAULT_EBS))] {
        let world = prod();
        version.inspect(|version| world.install_addon("prod", name, version));
        declare(&world, &format!("{{name: {name}, role: recommended}}"));
        world.run_read_only(&["apply", "--auto-approve"]).fails().says("move to pod identity").says("--allow-delete");
        declare(&world, &format!("{{name: {name}, role: recommended}}, {{name: {AGENT}}}"));
        world.run(&["apply", "--auto-approve"]).succeeds();

        world.state().aws.cluster("prod").addons.remove(AGENT);
        declare(&world, &format!("{{name: {name}, role: recommended}}"));
        assert_eq!(world.plan().says("need eks-pod-identity-agent").changes(), NO_WRITES);
    }
}

#[test]
fn auto_mode_needs_no_agent_and_has_some_add_ons_built_in() {
    let world = prod();
    world.state().aws.cluster("prod").has_auto_mode = true;
    converge(&world, "{name: external-dns, role: {trust: irsa}}");
    declare(&world, "{name: external-dns, role: recommended}, {name: coredns}");
    let applied = world.run(&["apply", "--auto-approve"]).succeeds().never_says(AGENT);
    applied.says("coredns: Auto Mode has this built in").never_says("external-dns: Auto Mode");
    world.assert_in_sync();
}

#[test]
fn cert_manager_goes_before_adot_and_its_absence_gets_a_warning() {
    let world = prod();
    world.state().settings.operation_time = Duration::from_millis(200);
    declare(&world, "{name: adot}");
    world.plan().says("it needs cert-manager");
    declare(&world, "{name: adot}, {name: cert-manager}");
    world.apply().never_says("it needs cert-manager");
    assert_eq!(created(&world), ["cert-manager", "adot"]);
    declare(&world, "{name: adot}");
    refused(&world).says("adot stays and depends on it");
}

#[test]
fn a_corefile_without_ready_gets_a_warning_when_it_is_sent_or_upgraded_under() {
    const WARNING: &str = "its Corefile has no `ready`";
    let world = prod();
    let coredns =
        |plugins: &str| format!(r#"{{name: coredns, configurationValues: {{corefile: ".:53 {{\n{plugins}\n}}"}}}}"#);
    declare(&world, &coredns(r"health\nready"));
    world.plan().never_says(WARNING);
    declare(&world, &coredns("health"));
    world.apply().says(WARNING);
    world.plan().never_says(WARNING);
    declare(&world, &format!("{}, {{name: coredns, version: latest}}", coredns("health")));
    world.plan().says(WARNING);
}

#[test]
fn an_association_that_a_rival_apply_replaces_is_not_taken_for_none() {
    // The first read is the plan's, and the second is that of the change itself.
    for nth in [1, 2] {
        let world = prod_with(&format!("{{name: {AGENT}}}, {}", cni_associated(ROLE)));
        let mut reads = 1..;
        world.before(move |request, state| {
            if request.operation == "DescribePodIdentityAssociation" && reads.next() == Some(nth) {
                let cluster = state.aws.cluster("prod");
                let (_, old) = cluster.associations.pop_first().unwrap();
                cluster.associate(Association { role: OTHER_ROLE.into(), ..old });
            }
            Verdict::Proceed
        });
        assert_eq!(converge(&world, &format!("{{name: {AGENT}}}, {}", cni_associated(OTHER_ROLE))), NO_WRITES);
    }
}

#[test]
fn the_agent_stays_until_no_add_on_uses_it() {
    let world = prod_with(&format!("{{name: {AGENT}, onRemove: delete}}, {}", cni_associated(ROLE)));
    declare(&world, &cni_associated(ROLE));
    refused(&world).says("vpc-cni stays and depends on it");

    declare(&world, "{name: vpc-cni}");
    answer(&world, "UpdateAddon", refusal(400, "InvalidRequestException", "not now"));
    world.try_apply().fails();
    assert_eq!(installed(&world), [AGENT, "vpc-cni"]);
    world.clear_hooks();
    world.apply();
    assert_eq!(installed(&world), ["vpc-cni"]);
}

#[test]
fn depends_on_orders_creates_and_reverses_for_deletes() {
    let world = prod();
    declare(
        &world,
        "{name: coredns, dependsOn: [vpc-cni]}, {name: vpc-cni, dependsOn: [kube-proxy]}, {name: kube-proxy}",
    );
    world.apply();
    assert_eq!(created(&world), ["kube-proxy", "vpc-cni", "coredns"]);
    declare(&world, "");
    world.apply();
    let deleted: Vec<_> = sent(&world, "DeleteAddon").iter().map(|delete| delete.segments()[3].clone()).collect();
    assert_eq!(deleted, ["coredns", "vpc-cni", "kube-proxy"]);
}

#[test]
fn a_dependency_that_is_missing_circular_or_leaving_is_refused() {
    let world = prod_with("{name: metrics-server}");
    for (entries, message) in [
        ("{name: coredns, dependsOn: [vpc-cni]}", "neither declared nor installed"),
        ("{name: coredns, dependsOn: [vpc-cni]}, {name: vpc-cni, dependsOn: [coredns]}", "cycle"),
        ("{name: coredns, dependsOn: [metrics-server]}", "coredns stays and depends on it"),
    ] {
        declare(&world, entries);
        refused(&world).says(message);
    }
}
