//! The planner, run against an add-on in memory.

use std::collections::BTreeSet;

use anyhow::Result;

use super::EksAddons;
use super::details::Details;
use super::live::{AddonStatus, Live};
use super::spec::{Addon, Association};
use super::version::{Catalog, Resolved, Wish};
use super::wanted::clears_role;
use super::write::{Settings, Software, Until, Write};
use crate::kind::Subject;
use crate::model::tags::{Keys, RECORD_BUDGET, TagEdit, Tags};
use crate::model::{Action, Address, Cloud, Cluster, Decision, Eks, Occasion, Outcome, losses};

const ROLE: &str = "arn:aws:iam::111122223333:role/first";
const VERSIONS: [&str; 4] = ["v1.1.0-a", "v1.2.0-a", "v1.3.0-a", "v1.4.0-a"];

/// One add-on, which changes as EKS would change it.
struct Bench {
    name: &'static str,
    live: Option<Live>,
    associations: BTreeSet<Association>,
    runs: usize,
}

impl Bench {
    fn empty(name: &'static str) -> Self {
        Self { name, live: None, associations: BTreeSet::new(), runs: 0 }
    }

    /// Made by the stack from this entry.
    fn made(name: &'static str, fields: &str) -> Self {
        let mut bench = Self::empty(name);
        bench.apply(fields);
        bench
    }

    /// Made from this entry by something else.
    fn foreign(name: &'static str, fields: &str) -> Self {
        let mut bench = Self::made(name, fields);
        bench.retag(|tags| tags.retain(|key, _| !key.starts_with("trueup-")));
        bench
    }

    fn live(&mut self) -> &mut Live {
        self.live.as_mut().unwrap()
    }

    fn retag(&mut self, edit: impl FnOnce(&mut Tags)) {
        let live = self.live();
        edit(&mut live.tags);
        live.claims = Keys::Exact.claims(&live.tags, "test");
    }

    fn try_plan(&self, fields: Option<&str>) -> Result<Outcome<Write>> {
        let eks = Eks { region: "r".into(), name: "c".into(), access: Default::default(), exclusive: false };
        let cluster = Cluster { name: "c".into(), cloud: Some(Cloud::Eks(eks)), ..Cluster::default() };
        let spec = fields.map(|fields| Addon::example(&format!("{{name: {}, {fields}}}", self.name)));
        let mut details = Details { associations: Some(self.associations.clone()), ..Details::default() };
        if let Some(spec) = &spec {
            let installed = self.live.as_ref().map_or(VERSIONS[1], |live| &live.version);
            let version = match Wish::of(spec.version.as_ref(), "1.32")? {
                Wish::Exact(version) => version,
                _ => installed,
            };
            let catalog = Catalog { versions: VERSIONS.map(String::from).into(), ..Catalog::default() };
            if self.live.is_some() {
                details.steps = catalog.steps(self.name, installed, version);
            }
            details.terms.catalog = catalog.into();
            details.target = Some(Resolved { version: version.to_owned(), pin: None, warning: None });
        }
        let subject = Subject::<EksAddons>::example(cluster, self.name.to_owned(), spec);
        let occasion = Occasion { budget: RECORD_BUDGET, ..Occasion::example(self.runs) };
        Ok(subject.decide(self.live.as_ref(), &details, &occasion)?.map_write(|planned| planned.write))
    }

    fn plan(&self, fields: &str) -> Outcome<Write> {
        self.try_plan(Some(fields)).unwrap()
    }

    fn losses(&self, fields: &str) -> Vec<String> {
        let outcome = self.plan(fields);
        losses(outcome.action().unwrap(), outcome.diff())
    }

    /// Writes until nothing is left or something holds it, and names the writes. No step may show a
    /// path or a loss that the first plan did not, since the guard would stop it.
    fn apply(&mut self, fields: &str) -> Vec<String> {
        let first = self.plan(fields);
        let mut writes = Vec::new();
        while let Decision::Change(proposal) = self.plan(fields).decision
            && proposal.held_by.is_none()
        {
            for now in &proposal.diff {
                let is_approved = first.diff().iter().any(|then| then.path == now.path && then.loss == now.loss);
                assert!(is_approved && writes.len() < 10, "{now} after {writes:?}");
            }
            writes.push(self.write(proposal.write));
        }
        self.runs += 1;
        writes
    }

    fn write(&mut self, write: Write) -> String {
        match write {
            Write::Tag { first_remove, then, .. } => {
                let first = TagEdit { remove: first_remove, ..TagEdit::default() };
                self.retag(|tags| *tags = then.applied_to(&first.applied_to(tags)));
                "tag".to_owned()
            }
            Write::Roles(_) => unreachable!("no entry here has a `role`"),
            Write::Create { settings, .. } => {
                self.live = Some(Live {
                    hidden: Default::default(),
                    arn: "arn".into(),
                    version: String::new(),
                    status: AddonStatus::Active,
                    issues: Vec::new(),
                    has_conflict: false,
                    lacks_subscription: false,
                    configuration: String::new(),
                    role: None,
                    association_arns: Vec::new(),
                    namespace: None,
                    claims: Keys::Exact.claims(&settings.tags, "test"),
                    tags: settings.tags.clone(),
                });
                format!("create {}", self.set(*settings))
            }
            Write::Update { settings, until, .. } => {
                let passing = if until == Until::Installed { " in passing" } else { "" };
                format!("update {}{passing}", self.set(*settings))
            }
            Write::Delete { .. } => unreachable!("a declared add-on is not deleted"),
        }
    }

    /// Takes a request's fields, and names those that it had.
    fn set(&mut self, settings: Settings) -> String {
        let mut sent = Vec::new();
        let live = self.live.as_mut().unwrap();
        if let Some(version) = settings.version {
            sent.push(version.clone());
            live.version = version;
        }
        if let Some(configuration) = settings.configuration {
            sent.push(configuration.clone());
            live.configuration = configuration;
        }
        sent.extend(settings.role.as_ref().map(|_| "role".to_owned()));
        live.role = settings.role;
        if let Some(associations) = settings.associations {
            sent.push(format!("{} associations", associations.len()));
            self.associations = associations;
        }
        if live.status.has_failed() {
            live.status = AddonStatus::Active;
        }
        sent.join(", ")
    }
}

fn role() -> String {
    format!("serviceAccountRoleArn: '{ROLE}'")
}

fn associated(accounts: &[&str]) -> String {
    let list: Vec<_> = accounts.iter().map(|name| format!("{{serviceAccount: {name}, roleArn: '{ROLE}'}}")).collect();
    format!("podIdentityAssociations: [{}]", list.join(", "))
}

#[test]
fn each_change_takes_only_the_writes_and_fields_that_it_needs() {
    let (role, one, two) = (role(), associated(&["a"]), associated(&["a", "b"]));
    let cases: [(&str, &str, &[&str]); 12] = [
        ("tags: {a: b}", "tags: {a: b}, resolveConflicts: overwrite", &[]),
        ("", "tags: {a: b}", &["tag"]),
        ("", "version: v1.3.0-a", &["tag", "update v1.3.0-a"]),
        (&role, &format!("{role}, version: v1.3.0-a"), &["tag", "update v1.3.0-a, role"]),
        (&role, &format!("{role}, configurationValues: {{a: 1}}"), &["tag", r#"update {"a":1}, role"#]),
        ("configurationValues: {a: 1}", "configurationValues: {a: 2}", &["tag", r#"update {"a":2}"#]),
        ("configurationValues: {a: 1}", "", &["tag", "update {}", "tag"]),
        ("", &role, &["tag", "update role"]),
        (&role, "", &["tag", "update v1.2.0-a", "tag"]),
        (&one, &two, &["tag", "update 2 associations"]),
        (&two, &associated(&["b", "a"]), &[]),
        (&one, "", &["tag", "update 0 associations", "tag"]),
    ];
    for (first, then, writes) in cases {
        assert_eq!(Bench::made("dns", first).apply(then), writes, "from `{first}` to `{then}`");
    }
}

#[test]
fn what_takes_away_access_or_protection_is_a_loss() {
    let (role, one, two) = (role(), associated(&["a"]), associated(&["a", "b"]));
    let cases: [(&str, &str, Option<&str>); 10] = [
        (&role, "", Some("its role is cleared")),
        (&role, "serviceAccountRoleArn: null", Some("its role is cleared")),
        (&role, &role.replace("first", "second"), None),
        (&one, "", Some("its pod identity associations are cleared for a")),
        (&two, &one, Some("its pod identity associations are cleared for b")),
        (&one, &two, None),
        ("onRemove: refuse", "", Some("onRemove gets weaker: refuse becomes delete")),
        ("", "onRemove: refuse", None),
        ("", "version: v1.1.0-a", Some("it is downgraded to v1.1.0-a, which reverts no upgrade of this stack's")),
        ("tags: {a: b}, configurationValues: {a: 1}", "", None),
    ];
    for (first, then, loss) in cases {
        let mut bench = Bench::made("dns", first);
        assert_eq!(bench.losses(then), Vec::from_iter(loss), "from `{first}` to `{then}`");
        bench.apply(then);
    }
}

#[test]
fn a_cleared_role_shows_before_the_write_that_clears_it() {
    let role = role();
    for (then, is_cleared) in [(associated(&["a"]), true), (format!("{role}, {}", associated(&["a"])), false)] {
        let outcome = Bench::made("dns", &role).plan(&then);
        assert!(matches!(outcome.proposal().unwrap().write, Write::Tag { .. }));
        assert_eq!(outcome.diff().iter().any(clears_role), is_cleared, "{then}");
    }
}

#[test]
fn reverting_an_upgrade_is_no_loss_but_going_further_down_is() {
    let mut bench = Bench::made("vpc-cni", "");
    assert_eq!(bench.apply("version: v1.4.0-a"), ["tag", "update v1.3.0-a", "update v1.4.0-a"]);
    assert_eq!(bench.live().claims.our_readable().unwrap().upgraded_from.as_deref(), Some("v1.2.0-a"));
    assert!(bench.losses("version: v1.2.0-a").is_empty());
    assert!(bench.losses("version: v1.1.0-a")[0].contains("below the v1.2.0-a"));
    assert_eq!(bench.apply("version: v1.1.0-a").len(), 4);
}

#[test]
fn a_sick_add_on_climbs_no_further_but_always_goes_back() {
    let degraded_after = |first: &str, then: &str| {
        let mut bench = Bench::made("vpc-cni", &format!("version: {first}"));
        bench.apply(&format!("version: {then}"));
        bench.live().status = AddonStatus::Degraded;
        bench
    };
    let mut bench = degraded_after("v1.1.0-a", "v1.3.0-a");
    assert!(bench.plan("version: v1.4.0-a").waiting().unwrap().reason.contains("`trueup describe c/addon/vpc-cni`"));
    assert_eq!(bench.apply("version: v1.1.0-a"), ["tag", "update v1.2.0-a in passing", "update v1.1.0-a"]);
    let writes = degraded_after("v1.4.0-a", "v1.2.0-a").apply("version: v1.4.0-a");
    assert_eq!(writes, ["tag", "update v1.3.0-a in passing", "update v1.4.0-a"]);
}

#[test]
fn a_change_of_the_marker_alone_is_said_in_words() {
    let count = "configurationValues: {count: 9}";
    let cases: [(&str, &str, &str, &str); 6] = [
        ("tags: {a: ours}", "tags: {a: ours}", "", "the tag `a` stays at ours; `null` clears it"),
        (count, count, "", "configurationValues.count stays at 9; `null` clears it"),
        (&role(), &role(), "", &format!("serviceAccountRoleArn stays at \"{ROLE}\"; `null` clears it")),
        (&associated(&["a"]), &associated(&["a"]), "", "podIdentityAssociations stays as it is; `null` clears it"),
        (count, "", count, "takes over configurationValues.count, with no change of value"),
        ("", "", "dependsOn: [cni]", "records that it depends on cni"),
    ];
    for (theirs, first, then, note) in cases {
        let mut bench = Bench::foreign("dns", theirs);
        assert_eq!(bench.plan(first).action(), Some(Action::Adopt));
        bench.apply(first);
        let outcome = bench.plan(then);
        assert_eq!(outcome.notes, [note]);
        assert!(outcome.diff().is_empty(), "{note}");
        assert_eq!(bench.apply(then), ["tag"]);
    }
}

#[test]
fn the_status_decides_between_waiting_and_writing() {
    for (status, fields, action, waits, is_healthy) in [
        ("ACTIVE", "", None, false, true),
        ("CREATING", "", Some(Action::Wait), true, false),
        ("UPDATING", "version: v1.3.0-a", Some(Action::Update), true, false),
        ("SOMETHING_NEW", "", Some(Action::Wait), true, false),
        ("DELETING", "", Some(Action::Create), true, false),
        ("DEGRADED", "", Some(Action::Wait), true, false),
        ("DEGRADED", "version: v1.3.0-a", Some(Action::Update), false, false),
        ("DEGRADED", "allowDegraded: true", None, false, true),
        ("CREATE_FAILED", "", Some(Action::Update), false, false),
        ("UPDATE_FAILED", "allowDegraded: true", Some(Action::Update), false, false),
        ("DELETE_FAILED", "", Some(Action::Update), false, false),
    ] {
        let mut bench = Bench::made("dns", "");
        bench.live().status = AddonStatus::from_word(status);
        let outcome = bench.plan(fields);
        let health = bench.live().health(&Address::new("c", "addon", None), fields.contains("allowDegraded"));
        let found = (outcome.action(), outcome.waiting().is_some(), health.is_healthy());
        assert_eq!(found, (action, waits, is_healthy), "{status} with `{fields}`");
    }
}

#[test]
fn a_removal_follows_the_marker() {
    let removal = |bench: Bench| match bench.try_plan(None).map(|outcome| outcome.decision) {
        Ok(Decision::Change(proposal)) => match proposal.write {
            Write::Delete { software: Software::Stays, .. } => "preserve",
            Write::Delete { software: Software::Goes, .. } => "delete",
            _ => proposal.action.word(),
        },
        Ok(_) => "nothing",
        Err(_) => "refuse",
    };
    for choice in ["delete", "preserve", "release", "refuse"] {
        assert_eq!(removal(Bench::made("other", &format!("onRemove: {choice}"))), choice);
    }
    assert_eq!(removal(Bench::made("other", "")), "delete");
    assert_eq!(removal(Bench::made("coredns", "")), "preserve");
    assert_eq!(removal(Bench::foreign("other", "")), "nothing");
    let mut adopted = Bench::foreign("other", "");
    adopted.apply("");
    assert_eq!(removal(adopted), "release");
}

#[test]
fn tags_follow_their_rules() {
    let rules = "tags: {team: {default: none}, env: {default: dev}, center: {renamedFrom: cc}, old: null, owner: {require: true}}";
    let mut bench = Bench::foreign("dns", "tags: {team: pay, cc: '7', old: x}");
    assert_eq!(bench.losses(rules), ["the tag `old`, which the stack did not add, is removed"]);
    assert_eq!(bench.apply(rules), ["tag"]);
    assert_eq!(bench.plan(rules).warnings, ["the required tag `owner` is missing"]);
    bench.apply("");
    let left: Vec<_> = bench.live().tags.iter().filter(|(key, _)| *key != "trueup-test").collect();
    assert_eq!(format!("{left:?}"), r#"[("center", "7"), ("team", "pay")]"#);
}
