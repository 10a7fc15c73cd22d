//! What a rollout does next, on small fleets.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::*;
use crate::fleet::placement::{Marks, choose};
use crate::model::sets::Sets;
use crate::model::{Action, Choices, Cluster, Difference, Edit, Evidence, Health, Hold, Seen, Stamp, Token, Way};

pub static PLACED: LazyLock<BTreeSet<String>> = LazyLock::new(|| ["main".to_owned()].into());
const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

/// Each cluster has the label `ring`, with the first letter of its name.
pub fn clusters(names: &[&str]) -> Vec<Arc<Cluster>> {
    let cluster = |name: &&str| {
        let labels = [("ring".to_owned(), name[..1].to_owned())].into();
        Arc::new(Cluster { name: (*name).to_owned(), labels, ..Cluster::default() })
    };
    names.iter().map(cluster).collect()
}

/// The placement `main` over these clusters.
pub fn choices(clusters: &[Arc<Cluster>], mut placement: Value) -> Choices {
    let mut clusters = clusters.to_vec();
    clusters.sort_by(|a, b| a.name.cmp(&b.name));
    placement["name"] = "main".into();
    let sets = Sets { declared: Vec::new(), bound: vec!["global".into()] };
    let choice = choose(&serde_json::from_value(placement).unwrap(), &clusters, &sets, &Marks::default());
    [("main".to_owned(), choice)].into()
}

fn v2() -> Vec<Token> {
    vec![Token::new("version", &json!("v2"))]
}

/// What happens to the change of cluster `z` from v1 to v2, once all that the rollout asks for has been read.
///
/// Each other cluster is its name and words for its state. By default it runs v2, in sync and healthy.
fn verdict(placement: &Value, fleet: &[&str], excludes: &[&str]) -> String {
    let fleet: Vec<Vec<_>> = fleet.iter().chain(&["z"]).map(|line| line.split(' ').collect()).collect();
    let clusters = clusters(&fleet.iter().map(|words| words[0]).collect::<Vec<_>>());
    let choices = choices(&clusters, placement.clone());
    let addresses: Vec<_> = clusters.iter().map(|cluster| Address::new(&cluster.name, "addon", Some("dns"))).collect();
    let edit = Edit::new([Difference::new(["version"], "v1", "v2")], None);

    let (mut members, mut silent, mut unread) = (Vec::new(), HashSet::new(), Vec::new());
    for ((words, address), cluster) in fleet.iter().zip(&addresses).zip(&clusters) {
        let (kind, seats) = (Address::new(words[0], "addon", None), Seat::all(words[0], &PLACED, &choices));
        if words.contains(&"unread") {
            let earliest = Earliest::Wave(seats[0].wave);
            unread.push(UnreadKind { address: kind, in_scope: excludes.is_empty(), earliest, is_placed: true });
        } else if words.contains(&"stopped") {
            silent.insert(kind);
        } else if !words.contains(&"undeclared") {
            let mut member = Member::new(address, cluster, seats, Cow::Owned(Evidence::default()));
            member.evidence.to_mut().version = Some("v2".into());
            words.iter().for_each(|word| set_state(&mut member, word));
            members.push(member);
        }
    }
    let last = members.last_mut().unwrap();
    last.step = Some(Step {
        stage: Stage::Wave(last.wave),
        action: Action::Update,
        edit: &edit,
        version: Some("v2"),
        is_formality: false,
        needs: &[],
        state: StepState::Pending,
        hold: None,
    });
    let scope = Scope::new(&[], &excludes.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>()).unwrap();
    let setting = Setting {
        scope: &scope,
        last_wave: choices["main"].groups.len() as u32,
        unread: &unread,
        silent: &silent,
        calendars: &HashMap::new(),
        flags: Flags::default(),
    };
    let mut rollout = Rollout::new(setting, members, NOW);
    loop {
        match rollout.next(NOW) {
            Next::Observe(ids) => {
                for id in ids {
                    let member = rollout.members[id].clone();
                    rollout.observed(id, member.evidence.into_owned(), member.checks, NOW);
                }
            }
            Next::Start(..) => return "open".to_owned(),
            Next::WaitUntil(time, why) => return format!("in {:#}, {why}", time.duration_since(NOW)),
            Next::RollBack(rollback) => return format!("roll back {:?}: {}", rollback.members, rollback.evidence),
            Next::Stop(reasons) => return reasons.join("\n"),
            Next::Done => unreachable!("the change of z is pending"),
        }
    }
}

fn set_state(member: &mut Member, word: &str) {
    let hours_ago = |hours: &str| NOW - SignedDuration::from_hours(hours.parse().unwrap());
    let evidence = member.evidence.to_mut();
    match word.split_once('=').unwrap_or((word, "")) {
        ("paused", _) => member.is_paused = true,
        ("dropped", _) => member.is_declared = false,
        ("unhealthy", _) => evidence.health = Health::broken("DEGRADED".into()),
        ("unreadable", _) => evidence.health = Health::unknown("denied"),
        ("behind", _) => (member.lag, evidence.version) = (Some("out of sync".into()), Some("v1".into())),
        ("at", version) => evidence.version = Some(version.to_owned()),
        ("given-v2", _) => evidence.record.new = v2(),
        ("gave-up-v2", _) => evidence.given_up = v2(),
        ("failed-v2", _) => evidence.record.failed = v2(),
        ("held-v2", _) => evidence.record.hold = Some(Hold { since: NOW, change: v2() }),
        ("rolling-back-since", hours) => {
            evidence.record.hold = Some(Hold { since: hours_ago(hours), change: v2() });
            (evidence.record.way, evidence.record.old) = (Way::Rollback, v2());
            evidence.record.seen = Seen::Awaited(hours_ago(hours));
        }
        ("stamped", hours) => {
            evidence.record.stamp = Some(Stamp { time: hours_ago(hours), run: hours.to_owned(), commit: None });
        }
        ("healthy-for", hours) => evidence.record.seen = Seen::HealthySince(hours_ago(hours)),
        ("changed", hours) => evidence.record.seen = Seen::Awaited(hours_ago(hours)),
        ("check", "fails") => member.checks = Some(Health::broken("the check fails".into())),
        ("check", "unknown") => member.checks = Some(Health::unknown("the check gives no result")),
        _ => {}
    }
}

#[track_caller]
fn check(placement: &Value, cases: &[(&[&str], &str)]) {
    for (fleet, expected) in cases {
        let verdict = verdict(placement, fleet, &[]);
        assert!(verdict.contains(expected), "{fleet:?}: expected {expected:?}, and got {verdict:?}");
    }
}

/// The clusters whose names start with `c`, and then one at a time.
fn canaries_first() -> Value {
    json!({"waves": [{"ring": "c"}, 1]})
}

#[test]
fn an_earlier_wave_must_be_readable_in_sync_and_healthy() {
    let cases: [(&[&str], &str); 8] = [
        (&["c1", "m"], "open"),
        (&["c1 unhealthy", "c2 unhealthy", "m"], "not in sync and healthy: c1/addon/dns, c2/addon/dns (DEGRADED)"),
        (&["c1", "m behind"], "not in sync and healthy: m/addon/dns (out of sync)"),
        (&["c1", "m unreadable"], "cannot read cluster m: denied"),
        (&["c1", "m unread"], "cannot be read on m/addon"),
        (&["c1 check=fails"], "on cluster c1, the check fails"),
        (&["c1 check=unknown"], "on cluster c1, the check gives no result"),
        (&["c1", "zz unhealthy"], "open"),
    ];
    check(&canaries_first(), &cases);
}

#[test]
fn a_paused_cluster_holds_the_gate_only_while_it_is_seen_to_be_unhealthy() {
    let cases: [(&[&str], &str); 5] = [
        (&["c1", "c2 paused unhealthy"], "c2/addon/dns (DEGRADED, and paused"),
        (&["c1", "c2 paused behind"], "open"),
        (&["c1", "c2 paused unreadable"], "open"),
        (&["c1", "c2 stopped"], "open"),
        (&["c1", "m paused behind"], "open"),
    ];
    check(&canaries_first(), &cases);
}

#[test]
fn a_named_group_must_run_the_version_or_a_newer_one() {
    let cases: [(&[&str], &str); 8] = [
        (&["c1 at=v3"], "open"),
        (&["c1 at=v1", "c2"], "open"),
        (&["c1 at=v1", "m"], "addon/dns v2: the group ring=c of placement main does not run it in good health on c1"),
        (&["c1 paused", "c2 stopped", "m"], "is paused or stopped on c1, c2"),
        (&["c1 undeclared"], "is not given it on c1"),
        (&["c1 undeclared", "m"], "open"),
        (&["m"], "the group ring=c of placement main matches no chosen cluster"),
        (&[], "matches no chosen cluster"),
    ];
    check(&canaries_first(), &cases);
}

#[test]
fn of_waves_that_are_cut_by_size_one_must_run_it() {
    let cases: [(&[&str], &str); 6] = [
        (&[], "open"),
        (&["a paused behind"], "wave 1 of placement main is paused or stopped on a"),
        (&["a at=v1", "b stopped"], "wave 1 of placement main does not run it"),
        (&["a at=v1", "b"], "open"),
        (&["a paused"], "open"),
        (&["a undeclared"], "open"),
    ];
    check(&json!({"waves": [1]}), &cases);
}

#[test]
fn a_value_that_failed_goes_no_further_whatever_max_failures_says() {
    let objection = "c2/addon/dns was unhealthy with version v2, or taken back from it";
    let cases: [(&[&str], &str); 6] = [
        (&["c1", "c2 at=v1 failed-v2"], objection),
        (&["c1", "c2 at=v3 failed-v2"], objection),
        (&["c1", "c2 paused behind failed-v2"], objection),
        (&["c1", "c2 at=v1 gave-up-v2"], objection),
        (&["c1", "c2 dropped unhealthy given-v2"], objection),
        (&["c1", "c2 dropped given-v2"], "open"),
    ];
    check(&json!({"waves": [{"ring": "c"}, 1], "rollout": {"maxFailures": 1}}), &cases);
}

#[test]
fn a_hold_in_any_wave_keeps_the_change_from_all() {
    check(&canaries_first(), &[(&["c1", "zz at=v1 held-v2"], "since version v2 was rolled back")]);
}

#[test]
fn max_failures_counts_within_each_group_and_never_excuses_all_of_one() {
    for (most, fleet, is_open) in [
        (json!(1), &["c1 unhealthy", "c2", "m1 check=fails", "m2"][..], true),
        (json!("1%"), &["c1 unhealthy", "c2", "m1"], true),
        (json!(1), &["c1 unhealthy", "c2 unhealthy", "c3", "m1"], false),
        (json!(3), &["c1 unhealthy", "c2", "m1"], false),
        (json!("100%"), &["c1 unhealthy", "m1"], false),
        (json!(1), &["c1 unhealthy", "c2 paused", "m1"], false),
        (json!(1), &["c1 unreadable", "c2", "m1"], false),
        (json!(1), &["c1 check=unknown", "c2", "m1"], false),
    ] {
        let placement = json!({"waves": [{"ring": "c"}, {"ring": "m"}], "rollout": {"maxFailures": most}});
        assert_eq!(verdict(&placement, fleet, &[]) == "open", is_open, "{most} {fleet:?}");
    }
}

#[test]
fn exclude_is_the_way_past() {
    for state in ["unhealthy", "paused unhealthy", "at=v1 failed-v2", "at=v1", "stopped", "unread", "undeclared"] {
        let canary = format!("c1 {state}");
        assert_ne!(verdict(&canaries_first(), &[&canary], &[]), "open", "{state}");
        assert_eq!(verdict(&canaries_first(), &[&canary], &["c1"]), "open", "{state}");
    }
}

#[test]
fn a_soak_counts_from_the_newest_stamp_of_each_wave() {
    let cases: [(&[&str], &str); 5] = [
        (&["c1 healthy-for=30", "m healthy-for=2"], "open"),
        (
            &["c1 healthy-for=30", "c2 healthy-for=20", "m healthy-for=2"],
            "in 4h, wave 3 waits, since wave 1 soaks for 1day",
        ),
        (&["c1 healthy-for=30", "m healthy-for=1"], "in 1h, wave 3 waits, since wave 2 soaks for 2h"),
        (&["c1 changed=30", "m healthy-for=2"], "in 24h"),
        (&["c1", "m healthy-for=2"], "in 24h"),
    ];
    check(
        &json!({"waves": [{"selector": {"ring": "c"}, "soak": "1d"}, 1], "rollout": {"minSuccessTime": "2h"}}),
        &cases,
    );
}

#[test]
fn only_a_failure_of_a_change_that_is_under_way_rolls_its_wave_back() {
    let cases: [(&[&str], &str); 5] = [
        (&["c1 given-v2 unhealthy", "c2 given-v2"], "roll back [0, 1]: c1/addon/dns stays unhealthy: DEGRADED"),
        (&["c1 given-v2", "m given-v2 check=fails"], "roll back [1]: on cluster m, the check fails"),
        (&["c1 given-v2 check=unknown"], "was not started: on cluster c1, the check gives no result"),
        (&["c1 given-v2 unreadable"], "was not started: cannot read cluster c1"),
        (&["c1 unhealthy"], "was not started: an earlier wave is not in sync and healthy"),
    ];
    check(&json!({"waves": [{"ring": "c"}, 1], "rollout": {"onFailure": "rollback"}}), &cases);
}

#[test]
fn a_rollback_that_was_cut_off_takes_the_rest_of_its_wave_but_no_later_change() {
    let cases: [(&[&str], &str); 3] = [
        (&["c1 rolling-back-since=2", "c2 given-v2 stamped=3"], "roll back [0, 1]: an earlier run began"),
        (&["c1 rolling-back-since=2", "c2 given-v2 stamped=1"], "roll back [0]:"),
        (&["c1 given-v2 stamped=3", "m rolling-back-since=2"], "roll back [1]:"),
    ];
    check(&json!({"waves": [{"ring": "c"}, 1], "rollout": {"onFailure": "rollback"}}), &cases);
}
