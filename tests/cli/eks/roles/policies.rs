//! What a role is given, and what others have added to it.

use super::*;

fn statements(document: &mut Value) -> &mut Vec<Value> {
    document["Statement"].as_array_mut().unwrap()
}

#[test]
fn taking_away_what_others_added_needs_consent() {
    let mut by_irsa = role(&prod_with(&driver("role: {trust: irsa}"))).trust;
    let theirs = json!({"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"});
    let start = prod_with(&driver(&format!("role: {{{INLINE}}}")));
    let before = role(&start);

    let mut edited = [before.clone(), before.clone(), before.clone()];
    statements(edited[0].inline.values_mut().next().unwrap()).push(theirs.clone());
    edited[1].inline.insert("trueup-extra".into(), json!({"Statement": [theirs]}));
    statements(&mut edited[2].trust).append(statements(&mut by_irsa));
    for edited in edited {
        let world = start.fork();
        world.state().aws.iam.put(edited);
        world.run_read_only(&["apply", "--auto-approve"]).fails().says("loses").says("--allow-delete");
        world.apply();
        assert_eq!(role(&world), before);
    }

    declare(&start, &driver(&format!("role: {{{}}}", INLINE.replace(", kms:CreateGrant", ""))));
    start.run(&["apply", "--auto-approve"]).succeeds().never_says("only its ownership marker");
}

#[test]
fn the_recommended_policies_go_beside_ones_own() {
    let world = prod_with(&driver("role: recommended"));
    let entries = driver(&format!("role: {{policyArns: [recommended, '{EDGE}'], {INLINE}}}"));
    assert_eq!(steps_to(&world, &entries), "AttachRolePolicy PutRolePolicy");
    assert_eq!(role(&world).attached, BTreeSet::from([EBS_POLICY.into(), EDGE.into()]));
}

#[test]
fn each_service_account_can_have_policies_of_its_own() {
    let adot = |accounts: &str| {
        format!("{{name: {AGENT}}}, {{name: cert-manager}}, {{name: adot, role: {{serviceAccounts: {{{accounts}}}}}}}")
    };
    let own = format!("adot-col-prom-metrics: {{policyArns: ['{EDGE}'], {INLINE}}}");
    let world = prod_with(&adot(&format!("adot-col-otlp-ingest: {{}}, {own}")));
    let summary = |role: &IamRole| {
        format!("{} {:?} {}", role.tags["trueup:service-account"], role.attached, role.inline.len()).replace('"', "")
    };
    let expected = [
        "adot-col-otlp-ingest {arn:aws:iam::aws:policy/AWSXrayWriteOnlyAccess} 0".to_owned(),
        format!("adot-col-prom-metrics {{{EDGE}}} 1"),
    ];
    assert_eq!(BTreeSet::from_iter(roles(&world).iter().map(summary)), BTreeSet::from(expected));

    let exported = world.run(&["export", "--stack", "platform"]).succeeds().never_says("paused");
    world.write("trueup.yaml", exported.stdout);
    world.assert_in_sync();

    for (accounts, cause) in [
        ("adot-col-otlp: {}", "did you mean `adot-col-otlp-ingest`"),
        ("adot-col-otlp-ingest: ", "`NAME: {}`"),
        ("", "lists none"),
        ("adot-col-otlp-ingest: {policy: {Statement: []}}", "adot-col-otlp-ingest.policy` has no `Statement`"),
    ] {
        declare(&world, &adot(accounts));
        refused(&world).says(cause);
    }
    converge(&world, &adot(&format!("adot-col-otlp-ingest: null, {own}")));
    assert_eq!(associated_roles(&world), [role(&world).arn()]);
}

#[test]
fn under_irsa_the_role_of_efs_trusts_its_node_account_too() {
    let efs = |role: &str| format!("{{name: {AGENT}}}, {{name: aws-efs-csi-driver, role: {role}}}");
    let world = prod_with(&efs("{trust: irsa}"));
    let trusts = |account: &str| role(&world).trust.to_string().contains(&format!("kube-system:{account}"));
    assert!(trusts("efs-csi-controller-sa") && trusts("efs-csi-node-sa"));

    // A role that trusts the controller alone gains the other, and a move gives both up, with no loss.
    edit_role(&world, |role| statements(&mut role.trust).retain(|one| !one.to_string().contains("efs-csi-node-sa")));
    world.run(&["apply", "--auto-approve"]).succeeds();
    assert!(trusts("efs-csi-controller-sa") && trusts("efs-csi-node-sa"));
    declare(&world, &efs("recommended"));
    world.run(&["apply", "--auto-approve"]).succeeds();
    world.assert_in_sync();
    assert!(!trusts("efs-csi-node-sa"));
}

#[test]
fn each_statement_that_iam_would_refuse_is_named_offline() {
    let world = World::new();
    world.manifest(
        "
        stack: platform
        clusters: [{name: prod, eks: {region: us-east-1}}]
        eksAddons:
          - name: aws-mountpoint-s3-csi-driver
            role:
              policy:
                Statement:
                  - {Sid: Get, Effect: Allow, Action: 's3:GetObject', Resource: '*'}
                  - {Sid: Get, Effect: Allow, Action: 's3:GetObject', Resource: '*'}
                  - {Effect: Allow, Action: 's3:PutObject', Resource: 'logs/*'}
                  - {Effect: Allow, Action: GetObject, Resource: '*'}
                  - {Effect: Allow, Action: 's3:*', Resource: '*', Condition: {StringEqual: {k: v}}}
                  - {Sid: tidy-up, Effect: Allow, Action: 's3:DeleteObject', Resource: '*'}
        ",
    );
    let output = world.run(&["validate"]).fails();
    let causes = ["twice", "write an ARN", "with its service", "mean `StringEquals`", "letters and digits"];
    for (line, cause) in (9..).zip(causes) {
        let is_it = |text: &str| text.contains(&format!("trueup.yaml:{line}:")) && text.contains(cause);
        assert!(output.stderr.lines().any(is_it), "{cause} at line {line}\n{output}");
    }
}
