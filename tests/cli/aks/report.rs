//! `trueup tags`.

use serde_json::json;

use super::*;

const POLICY: &str = "{tags: {env: prod, owner: {require: '.+@example.com'}}, pools: {gpu: {env: {inherit: true}}}}";

/// `prod` complies, and `lab`, which is stopped, does not.
fn two_clusters() -> World {
    let world = prod_with(POLICY);
    world.tag_aks("prod", &[("Owner", "ops@example.com")]);
    world.apply();
    world.aks("lab", &["gpu"]);
    world.tag_aks("lab", &[("owner", "bob"), ("password", "hunter2")]);
    world.state().azure.cluster("lab").resource.stop();
    declare_on(&world, "platform", &["prod", "lab"], POLICY);
    world.clear_log();
    world
}

#[test]
fn the_report_marks_what_is_missing_wrong_and_owned_from_one_list() {
    let world = two_clusters();
    let text = world.run(&["tags"]).succeeds().never_says("hunter2").never_says(MARKER);
    text.stdout_has("(missing)").stdout_has("bob (wrong)").stdout_has("prod (owned)").stdout_has("2 of 4 comply (50%)");
    assert_eq!(requests_to(&world, Service::Arm).iter().map(is_list).collect::<Vec<_>>(), [true]);

    let report = world.run(&["tags", "-o", "json", "--detailed-exitcode"]).exits(2).json();
    assert_eq!(report["keys"], json!(["env", "owner", "created-by", "password", "pool-owner"]));
    assert_eq!(report["summary"], json!({"resources": 6, "checked": 4, "compliant": 2, "percent": 50}));
    let (lab, prod) = (&report["resources"][0], &report["resources"][3]);
    assert_eq!([&lab["address"], &lab["tags"]["env"]["status"]], ["lab/tags", "missing"]);
    assert_eq!(prod["tags"]["env"], json!({"value": "prod", "status": "ok", "problem": null, "owner": "platform"}));
    world.run(&["tags", "--detailed-exitcode", "--target", "prod"]).succeeds().stdout_has("2 of 2 comply (100%)");
}

#[test]
fn a_cluster_that_cannot_be_read_fails_the_report_and_the_rest_is_shown() {
    let world = two_clusters();
    declare_on(&world, "platform", &["lab", "typo"], POLICY);
    let report = world.run(&["tags", "--detailed-exitcode"]).fails();
    report.stdout_has("lab/tags").stdout_has("Incomplete").stderr_has("no cluster typo");
}

#[test]
fn with_no_manifest_a_subscription_is_listed_and_its_tags_stay_text() {
    let world = World::new();
    world.aks("prod", &[]);
    world.tag_aks("prod", &[("=key|@a", "=1+1"), ("cc", "0042"), ("note", "a,\"b\"\n::error::c")]);
    let run = |format| world.run(&["tags", "--aks", SUBSCRIPTION, "--detailed-exitcode", "-o", format]).succeeds();
    let csv = run("csv").stdout;
    assert_eq!(requests_to(&world, Service::Arm).len(), 1);
    let lines: Vec<_> = csv.lines().collect();
    assert!(lines[0].ends_with(r#""cluster","pool","'=key|@a","cc","created-by","note","pool-owner""#), "{csv}");
    assert!(lines[1].ends_with(r#""'=1+1","'0042","terraform","a,""b""\n::error::c","""#), "{csv}");
    assert!(lines[1].contains(r#""prod","","'=1"#) && lines[2].contains(r#""prod","system","#), "{csv}");
    run("markdown").stdout_has("terraform").never_says("|@a").never_says("\n::error");
    run("text").stdout_has("No rule reaches them").never_says("\n::error");
}

#[test]
fn no_two_columns_of_the_csv_have_one_name() {
    let world = prod_with("{tags: {cluster: blue}}");
    world.apply();
    let csv = world.run(&["tags", "-o", "csv"]).succeeds().stdout;
    assert!(csv.contains(r#""cluster","pool","tags/cluster""#), "{csv}");
}

#[test]
fn a_requirement_holds_whatever_a_closer_rule_says() {
    let everywhere = "{tags: {cc: {require: '[0-9]+'}}, pools: {'*': {cc: {require: '[0-9]+'}}}}";
    let world = prod_with(everywhere);
    let declare_closer = |fields: &str| declare(&world, &format!("{everywhere}, {{clusters: [prod], {fields}}}"));
    for broken in
        ["tags: {cc: none}", "tags: {cc: null}", "pools: {gpu: {CC: none}}", "pools: {gpu: {cc: {default: none}}}"]
    {
        declare_closer(broken);
        world.run(&["validate"]).fails().says("required");
    }

    world.tag_aks("prod", &[("cc", "none")]);
    for looser in ["false", "true", "'.*'"] {
        declare_closer(&format!("tags: {{cc: {{require: {looser}}}}}, pools: {{'*': {{cc: '7'}}}}"));
        world.apply().says("does not match the required `[0-9]+`");
        world.run(&["tags", "--detailed-exitcode"]).exits(2).stdout_has("2 of 3 comply");
    }
}
