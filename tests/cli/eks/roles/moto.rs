//! The IAM client against moto's IAM, which others wrote. `TRUEUP_MOTO_SERVER` names its `moto_server`.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use tempfile::NamedTempFile;

use super::*;

struct Moto {
    server: Child,
    address: String,
}

impl Moto {
    fn start() -> Option<Self> {
        let program = std::env::var_os("TRUEUP_MOTO_SERVER")?;
        let log = NamedTempFile::new().unwrap();
        // It chooses the port itself: it is slow to start, and another test could take one that was chosen for it.
        let server = Command::new(program)
            .args(["--host", "127.0.0.1", "--port", "0"])
            .env_clear()
            .envs([("MOTO_ACCOUNT_ID", "111122223333"), ("MOTO_IAM_LOAD_MANAGED_POLICIES", "true")])
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .stdout(Stdio::null())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap();
        let mut moto = Self { server, address: String::new() };
        let address = || {
            let said = std::fs::read_to_string(&log).unwrap();
            Some(said.split_once("Running on http://")?.1.split_once('\n')?.0.to_owned())
        };
        eventually("moto listens", || address().is_some());
        moto.address = address()?;
        Some(moto)
    }

    /// moto tells the service from the signature's scope, and checks no more of it.
    fn ask(&self, form: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let body = format!("Version=2010-05-08&{form}");
        let headers = [
            "POST / HTTP/1.0",
            &format!("Host: {}", self.address),
            "Authorization: AWS4-HMAC-SHA256 Credential=test/20250101/us-east-1/iam/aws4_request, SignedHeaders=host, Signature=0",
            "Content-Type: application/x-www-form-urlencoded",
            &format!("Content-Length: {}", body.len()),
        ]
        .join("\r\n");
        write!(stream, "{headers}\r\n\r\n{body}").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert_eq!(reply.split(' ').nth(1), Some("200"), "{reply}");
        reply
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
fn every_call_to_iam_works_against_moto() {
    let Some(moto) = Moto::start() else { return };
    let world = prod();
    world.set_env("AWS_ENDPOINT_URL_IAM", &format!("http://{}", moto.address));
    world.state().aws.iam.is_elsewhere = true;
    let issuer = world.state().aws.cluster("prod").oidc_issuer();

    let bounded = driver(&format!("role: {{trust: irsa, permissionsBoundary: '{EDGE}'}}"));
    declare(&world, &bounded);
    moto.ask("Action=ListRoles");
    refused(&world).says("OIDC provider");
    moto.ask(&format!(
        "Action=CreateOpenIDConnectProvider&Url=https://{issuer}&ThumbprintList.member.1={}",
        "0".repeat(40)
    ));
    refused(&world).says("policy/edge does not exist in IAM");
    let document = r#"{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"*","Resource":"*"}}"#;
    moto.ask(&format!("Action=CreatePolicy&PolicyName=edge&PolicyDocument={document}"));
    converge(&world, &bounded);
    let arn = live(&world, EBS).role.unwrap();
    let of_role = |action: &str| moto.ask(&format!("Action={action}&RoleName={}", arn.rsplit('/').next().unwrap()));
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
    assert!(!moto.ask("Action=ListRoles").contains("/trueup/"));
    assert_eq!(calls_to_iam(&world), 0);
}

#[test]
fn a_bulk_read_of_moto_finds_the_roles_in_sync() {
    let Some(moto) = Moto::start() else { return };
    let world = World::new();
    world.set_env("AWS_ENDPOINT_URL_IAM", &format!("http://{}", moto.address));
    world.state().aws.iam.is_elsewhere = true;
    let entries = driver(&format!("role: {{policyArns: [recommended], {INLINE}}}"));
    world.manifest(&format!("{}eksAddons: [{entries}]", crate::pipeline::many_clusters(&world, 8)));
    world.try_apply().succeeds();
    let plan = world.run(&["plan", "--detailed-exitcode", "-vv"]).succeeds();
    plan.says("GetAccountAuthorizationDetails: ok").never_says("GetRole");
}
