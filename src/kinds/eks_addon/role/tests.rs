//! The planner of roles, run against IAM in memory.

use anyhow::Result;
use serde_json::{Value, json};

use super::super::catalog::{Release, ServiceAccount};
use super::naming::{self, Owner};
use super::plan::{RolePlan, UndeclaredBoundary, plan};
use super::wanted::{self, Site, WantedRole};
use super::{Hold, LiveRole, RoleSpec, Roles, Step, Trace, document};
use crate::api::aws::{EksCluster, Policies, Role, RoleEdit};
use crate::model::{Action, losses};

const CLUSTER: &str = "arn:aws-cn:eks:cn-north-1:111122223333:cluster/prod";
const A: &str = "arn:aws-cn:iam::aws:policy/A";
const B: &str = "arn:aws-cn:iam::111122223333:policy/B";

fn owner() -> Owner {
    Owner { stack: "test".to_owned(), cluster_arn: CLUSTER.to_owned(), addon: "driver".to_owned() }
}

/// `offered` are service accounts. EKS recommends the policy A for each but `bare`.
fn resolve(role: &str, offered: &[&str]) -> Result<Vec<WantedRole>> {
    let spec: RoleSpec = serde_yaml::from_str(role).unwrap();
    let account = |name: &&str| ServiceAccount {
        name: name.to_string(),
        policies: Vec::from_iter((*name != "bare").then(|| "arn:aws:iam::aws:policy/A".to_owned())),
    };
    let release = Release { service_accounts: offered.iter().map(account).collect(), ..Release::default() };
    let cluster = EksCluster {
        arn: String::new(),
        version: "1.33".to_owned(),
        platform_version: None,
        is_local: false,
        local_id: None,
        has_auto_mode: false,
        oidc_issuer: Some("https://oidc.test/id/1".to_owned()),
        is_ipv6: false,
        status: "ACTIVE".into(),
        tags: Default::default(),
        endpoint: None,
        certificate_authority: None,
    };
    wanted::roles(
        spec.fields(),
        &Site { owner: &owner(), cluster: &cluster, namespace: "ns", version: "v1", release: &release },
    )
}

fn inline(action: &str) -> String {
    format!("policy: {{Statement: [{{Effect: Allow, Action: {action}, Resource: '*'}}]}}")
}

/// The role of the service account `main`.
struct Bench(Roles);

impl Bench {
    fn made(role: &str) -> Self {
        let trace = Trace::Present;
        let mut bench =
            Self(Roles { owner: owner(), wanted: Vec::new(), live: Vec::new(), trace, are_as_recommended: false });
        bench.apply(role);
        bench
    }

    fn live(&mut self) -> &mut LiveRole {
        &mut self.0.live[0]
    }

    fn plan(&self) -> RolePlan {
        plan(&self.0, UndeclaredBoundary::Goes, |_| false)
    }

    /// Names the steps, with `|` for the add-on's own write, and counts the losses. It plans anew after
    /// each step, as a run would that is cut off there, and that plan must be a part of the first.
    fn apply(&mut self, role: &str) -> (String, usize) {
        self.0.wanted = if role.is_empty() { Vec::new() } else { resolve(role, &["main"]).unwrap() };
        let approved = self.plan();
        let name = |step: &Step| edit_of(step).action();
        let names: Vec<_> =
            approved.first.iter().map(name).chain(["|"]).chain(approved.last.iter().map(name)).collect();
        for _ in 1..names.len() {
            let now = self.plan();
            assert!(now.diff.iter().all(|difference| approved.diff.contains(difference)), "{role}: {:?}", now.diff);
            self.write(edit_of(now.first.iter().chain(&now.last).next().unwrap()).clone());
        }
        let left = self.plan();
        assert!(left.first.is_empty() && left.last.is_empty() && left.diff.is_empty(), "{role}");
        (names.join(" "), losses(Action::Update, &approved.diff).len())
    }

    fn write(&mut self, edit: RoleEdit) {
        match edit {
            RoleEdit::Create { trust, boundary, .. } => self.0.live.push(LiveRole {
                service_account: "main".to_owned(),
                hold: Hold::Held,
                trust,
                boundary,
                policies: Policies::default(),
                is_used_elsewhere: false,
            }),
            RoleEdit::Tag(tags) if tags == owner().marker_tags(Hold::Held) => self.live().hold = Hold::Held,
            RoleEdit::Tag(_) => self.live().hold = Hold::Released,
            RoleEdit::SetTrust(trust) => self.live().trust = trust,
            RoleEdit::SetBoundary(arn) => self.live().boundary = Some(arn),
            RoleEdit::RemoveBoundary => self.live().boundary = None,
            RoleEdit::Attach(arn) => assert!(self.live().policies.attached.insert(arn)),
            RoleEdit::Detach(arn) => assert!(self.live().policies.attached.remove(&arn)),
            RoleEdit::PutInline { name, document } => _ = self.live().policies.inline.insert(name, document),
            RoleEdit::DeleteInline(name) => assert!(self.live().policies.inline.remove(&name).is_some()),
            RoleEdit::Delete => assert_eq!(self.0.live.remove(0).policies, Policies::default()),
        }
    }
}

fn edit_of(step: &Step) -> &RoleEdit {
    let Step::Edit { edit, .. } = step else { panic!("{step:?}") };
    edit
}

#[test]
fn what_widens_goes_before_the_add_on_and_what_narrows_after_it() {
    let (only_b, bounded) = (format!("policyArns: ['{B}']"), format!("permissionsBoundary: '{B}'"));
    let (long, longer) = (inline(&"a".repeat(6000)), inline(&"b".repeat(6000)));
    let cases: [(&str, &str, &str, usize); 14] = [
        ("", "recommended", "CreateRole AttachRolePolicy |", 0),
        ("", &inline("a"), "CreateRole PutRolePolicy |", 0),
        ("recommended", &format!("policyArns: ['{A}']"), "|", 0),
        ("recommended", &only_b, "AttachRolePolicy | DetachRolePolicy", 1),
        (&inline("a"), &inline("b"), "PutRolePolicy | DeleteRolePolicy", 0),
        (&inline("[a, b]"), &inline("[b, a]"), "|", 0),
        (&long, &longer, "PutRolePolicy |", 0),
        (&inline("a"), "recommended", "AttachRolePolicy | DeleteRolePolicy", 1),
        ("trust: irsa", "recommended", "UpdateAssumeRolePolicy | UpdateAssumeRolePolicy", 0),
        ("recommended", "trust: irsa", "UpdateAssumeRolePolicy | UpdateAssumeRolePolicy", 0),
        (&only_b, &bounded, "PutRolePermissionsBoundary AttachRolePolicy | DetachRolePolicy", 1),
        (&bounded, "recommended", "| DeleteRolePermissionsBoundary", 1),
        ("recommended", "", "| DetachRolePolicy DeleteRole", 1),
        (&inline("a"), "", "| DeleteRolePolicy DeleteRole", 1),
    ];
    for (from, to, steps, losses) in cases {
        assert_eq!(Bench::made(from).apply(to), (steps.to_owned(), losses), "{from} to {to}");
    }
}

#[test]
fn drift_is_undone_and_taking_away_what_others_added_is_a_loss() {
    fn anyone() -> Value {
        json!({"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sts:AssumeRole"}]})
    }
    type Drift = fn(&mut LiveRole);
    let cases: [(Drift, &str, usize); 8] = [
        (|role| role.trust = anyone(), "UpdateAssumeRolePolicy |", 1),
        (|role| role.policies.attached.clear(), "AttachRolePolicy |", 0),
        (|role| _ = role.policies.attached.insert(B.to_owned()), "| DetachRolePolicy", 1),
        (|role| _ = role.policies.inline.insert("theirs".to_owned(), anyone()), "| DeleteRolePolicy", 1),
        (|role| role.policies.inline.values_mut().for_each(|policy| *policy = anyone()), "PutRolePolicy |", 1),
        (|role| role.boundary = None, "PutRolePermissionsBoundary |", 0),
        (|role| role.boundary = Some(A.to_owned()), "PutRolePermissionsBoundary |", 1),
        (|role| role.hold = Hold::Released, "TagRole |", 0),
    ];
    let role = format!("{{{}, policyArns: ['{A}'], permissionsBoundary: '{B}'}}", inline("a"));
    for (drift, steps, losses) in cases {
        let mut bench = Bench::made(&role);
        drift(bench.live());
        assert_eq!(bench.apply(&role), (steps.to_owned(), losses));
    }
}

#[test]
fn a_boundary_that_others_set_stays_and_a_role_in_use_is_released() {
    let mut bench = Bench::made("recommended");
    bench.live().boundary = Some(B.to_owned());
    assert!(plan(&bench.0, UndeclaredBoundary::Stays, |_| false).diff.is_empty());
    bench.live().is_used_elsewhere = true;
    assert_eq!(bench.apply(""), ("TagRole |".to_owned(), 0));
    assert_eq!(bench.live().hold, Hold::Released);
}

#[test]
fn a_role_is_trusted_for_exactly_one_cluster_namespace_and_service_account() {
    let statement = |role: &str| document::statements(&Bench::made(role).live().trust).remove(0);
    let tags = json!({
        "aws:RequestTag/eks-cluster-arn": CLUSTER,
        "aws:RequestTag/kubernetes-namespace": "ns",
        "aws:RequestTag/kubernetes-service-account": "main",
    });
    assert_eq!(statement("recommended")["Condition"], json!({"StringEquals": tags}));
    let irsa = statement("trust: irsa");
    let claims =
        json!({"oidc.test/id/1:aud": "sts.amazonaws.com", "oidc.test/id/1:sub": "system:serviceaccount:ns:main"});
    assert_eq!(irsa["Condition"], json!({"StringEquals": claims}));
    assert_eq!(irsa["Principal"]["Federated"], "arn:aws-cn:iam::111122223333:oidc-provider/oidc.test/id/1");
}

#[test]
fn the_catalog_decides_which_service_accounts_get_a_role() {
    let own = format!("policyArns: ['{B}']");
    let cases: [(&str, &[&str], Result<&str, &str>); 10] = [
        ("recommended", &["main", "bare", "node"], Ok("main node")),
        (&own, &["main", "bare"], Ok("main bare")),
        ("serviceAccount: node", &["main", "node"], Ok("node")),
        (&format!("{{{own}, trust: irsa, serviceAccount: any}}"), &[], Ok("any")),
        ("recommended", &[], Err("no service account for pod identity")),
        ("recommended", &["bare"], Err("recommends no policy")),
        ("serviceAccount: mian-sa", &["main-sa"], Err("did you mean `main-sa`")),
        ("trust: irsa", &["main", "node"], Err("choose among main, node")),
        ("policyArns: ['arn:aws-cn:iam::444455556666:policy/B']", &["main"], Err("cannot have the policy")),
        ("permissionsBoundary: 'arn:aws:iam::aws:policy/A'", &["main"], Err("under arn:aws-cn:")),
    ];
    for (role, offered, expected) in cases {
        let accounts =
            |roles: Vec<WantedRole>| Vec::from_iter(roles.into_iter().map(|role| role.service_account)).join(" ");
        match (resolve(role, offered).map(accounts), expected) {
            (Ok(accounts), Ok(expected)) => assert_eq!(accounts, expected),
            (Err(error), Err(cause)) => assert!(error.to_string().contains(cause), "{error}"),
            (got, _) => panic!("{role}: {got:?}"),
        }
    }
}

/// The name is what the first release with roles made. It is never regenerated.
#[test]
fn a_name_is_stable_fits_iam_and_counts_only_with_its_path_and_tags() {
    let name = owner().name("main");
    assert_eq!(name, "driver-prod-427734aab4def80d6e40");
    assert_eq!(Owner { addon: "long(name)".repeat(10), ..owner() }.name("main").len(), 64);

    let made = || Role { path: naming::path("test"), tags: owner().tags("main"), trust: Value::Null, boundary: None };
    assert!(naming::label(&name, &made(), "test", CLUSTER).is_some_and(|label| label.hold == Hold::Held));
    assert!(naming::label(&name, &made(), "other", CLUSTER).is_none());
    assert!(naming::label(&name, &made(), "test", &format!("{CLUSTER}-2")).is_none());
    assert!(naming::label("copy", &made(), "test", CLUSTER).is_none());
    assert!(naming::label(&name, &Role { path: "/".to_owned(), ..made() }, "test", CLUSTER).is_none());
    for key in made().tags.keys() {
        let mut role = made();
        role.tags.remove(key);
        assert!(naming::label(&name, &role, "test", CLUSTER).is_none(), "{key}");
    }
}
