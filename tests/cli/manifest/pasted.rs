//! What is pasted from other tools.

use crate::support::*;

#[test]
fn a_leftover_placeholder_is_an_error_where_its_field_cannot_mean_it() {
    let world = World::new();
    world.manifest(
        r#"
        stack: demo
        vars: {team: "${TEAM}"}
        clusters: [{name: a, eks: {region: us-east-1}, kube: {context: a}}]
        eksAddons:
          - {name: coredns, tags: {env: "${var.team}"}, configurationValues: {corefile: "{$ZONE}\n${HOSTNAME}"}}
        runnerScaleSets:
          - name: linux
            namespace: ci
            githubConfigUrl: https://github.com/acme
            githubConfigSecret: creds
            runnerGroup: ${SITE}-builders
            template:
              spec:
                containers:
                  - name: runner
                    image: registry.example.com/runner:{{ .Values.tag }}
                    env: [{name: CACHE, value: "$(HOME)/cache"}, {name: SITE, value: "${HOME}"}]
                    args: ["${HOME}", "${clusters.name}"]
        "#,
    );
    assert_eq!(named_in_errors(&world), ["${TEAM}", "${SITE}", "{{ .Values.tag }}", "${HOME}", "${clusters.name}"]);
}

/// The first quoted text of each error that `validate` gives.
#[track_caller]
fn named_in_errors(world: &World) -> Vec<String> {
    let errors = world.run(&["validate"]).fails().stderr;
    errors.lines().map(|line| line.split('`').nth(1).unwrap_or(line).to_owned()).collect()
}

#[test]
fn a_placeholder_in_a_configuration_or_a_policy_is_an_error_in_a_value_of_one_line() {
    let world = World::new();
    world.manifest(
        r#"
        stack: demo
        clusters: [{name: a, eks: {region: us-east-1}}]
        eksAddons:
          - name: external-dns
            configurationValues: |
              txtOwnerId: ${cluster}
              txtPrefix: "$${kept}-${cluster.name}"
              script: |
                echo ${HOME}
                echo done
            role:
              policy:
                Statement:
                  - {Effect: Allow, Action: "s3:GetObject", Resource: "arn:aws:s3:::b/${aws:username}/${*}"}
                  - {Effect: Allow, Action: "kms:Decrypt", Resource: "arn:aws:kms:${REGION}:${ACCOUNT}:key/a"}
        "#,
    );
    assert_eq!(named_in_errors(&world), ["${cluster}", "${ACCOUNT}", "${REGION}"]);
}

#[test]
fn an_unquoted_template_gets_the_one_error_of_a_quoted_one() {
    let world = World::new();
    for rest in ["version: {{ .Values.a }}", "clusters: {{ .Values.a }}", "version: {{ .Values.a }}-eksbuild.1"] {
        world.manifest(&format!("stack: demo\neksAddons:\n  - name: coredns\n    {rest}\n"));
        assert_eq!(named_in_errors(&world), ["{{ .Values.a }}"], "{rest}");
    }
}

#[test]
fn terraforms_and_eksctls_keys_get_the_line_to_write() {
    let world = World::new();
    let hints = [
        ("most_recent: true", "`version: latest`"),
        ("addon_version: v1.19.2-eksbuild.1", "write `version`"),
        ("resolve_conflicts_on_update: OVERWRITE", "write `resolveConflicts`"),
        ("configuration_values: '{}'", "write `configurationValues`"),
        ("service_account_role_arn: arn", "write `serviceAccountRoleArn`"),
        ("pod_identity_association: []", "write `podIdentityAssociations: [{serviceAccount"),
        ("namespace_config: {}", "write `namespace: NAME`"),
        ("cluster_name: a", "write `clusters: [NAME]`"),
        ("provider: aws.prod", "on the cluster, under `eks`"),
        ("publishers: [eks]", "remove it"),
        (
            "podIdentityAssociations: [{service_account: a, roleArn: 'arn:aws:iam::111122223333:role/a'}]",
            "write `serviceAccount`",
        ),
    ];
    let entries = hints.map(|(pasted, _)| format!("  - {{name: vpc-cni, {pasted}}}\n")).concat();
    world.manifest(&format!(
        "stack: demo\nclusters: [{{name: a, eks: {{region: us-east-1}}}}]\neksAddons:\n{entries}metadata: {{name: a}}\n"
    ));
    let errors = world.run(&["validate"]).fails().says("write `clusters: [{name: NAME, eks:").stderr;
    for (index, (_, hint)) in hints.iter().enumerate() {
        let place = format!("trueup.yaml:{}:", index + 4);
        assert!(errors.lines().any(|line| line.contains(&place) && line.contains(hint)), "{hint}\n{errors}");
    }
}
