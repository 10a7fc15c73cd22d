//! The IAM client against moto's IAM, which others wrote.

use super::*;

#[test]
#[ignore = "needs moto"]
fn every_call_to_iam_works_against_moto() {
    let moto = Moto::start();
    let world = prod();
    world.set_env("AWS_ENDPOINT_URL_IAM", &moto.0.url());
    world.state().aws.iam.is_elsewhere = true;
    let issuer = world.state().aws.cluster("prod").oidc_issuer();

    let bounded = driver(&format!("role: {{trust: irsa, permissionsBoundary: '{EDGE}'}}"));
    declare(&world, &bounded);
    moto.ask_iam("Action=ListRoles");
    refused(&world).says("OIDC provider");
    moto.ask_iam(&format!(
        "Action=CreateOpenIDConnectProvider&Url=https://{issuer}&ThumbprintList.member.1={}",
        "0".repeat(40)
    ));
    refused(&world).says("policy/edge does not exist in IAM");
    let document = r#"{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"*","Resource":"*"}}"#;
    moto.ask_iam(&format!("Action=CreatePolicy&PolicyName=edge&PolicyDocument={document}"));
    converge(&world, &bounded);
    let arn = live(&world, EBS).role.unwrap();
    let of_role = |action: &str| moto.ask_iam(&format!("Action={action}&RoleName={}", arn.rsplit('/').next().unwrap()));
    assert!([arn.as_str(), MARKER, EDGE].iter().all(|part| of_role("GetRole").contains(part)));
    assert!(of_role("ListAttachedRolePolicies").contains(EBS_POLICY));

    let inline =
        "policy: {Statement: [{Effect: Allow, Action: 's3:GetObject', Resource: 'arn:aws:s3:::b/${aws:userid}+%20'}]}";
    converge(&world, &driver(&format!("role: {{{inline}}}, onRemove: release")));
    assert!(!of_role("GetRole").contains(EDGE) && of_role("GetRole").contains("pods.eks.amazonaws.com"));
    assert!(of_role("ListRolePolicies").contains("trueup-"));
    converge(&world, &format!("{{name: {AGENT}}}"));
    assert!(of_role("GetRole").contains("on-remove:release"));

    converge(&world, &driver(&format!("role: {{{inline}, permissionsBoundary: '{EDGE}'}}, onRemove: delete")));
    world.run(&DESTROY).succeeds();
    assert!(!moto.ask_iam("Action=ListRoles").contains("/trueup/"));
    assert_eq!(calls_to_iam(&world), 0);
}

#[test]
#[ignore = "needs moto"]
fn a_bulk_read_of_moto_finds_the_roles_in_sync() {
    let moto = Moto::start();
    let world = World::new();
    world.set_env("AWS_ENDPOINT_URL_IAM", &moto.0.url());
    world.state().aws.iam.is_elsewhere = true;
    let entries = driver(&format!("role: {{policyArns: [recommended], {INLINE}}}"));
    world.manifest(&format!("{}eksAddons: [{entries}]", crate::pipeline::many_clusters(&world, 8)));
    world.try_apply().succeeds();
    let plan = world.run(&["plan", "--detailed-exitcode", "-vv"]).succeeds();
    plan.says("GetAccountAuthorizationDetails: ok").never_says("GetRole");
}
