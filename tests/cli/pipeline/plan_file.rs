//! The saved plan as a file.

use insta::assert_snapshot;

use super::{declare, two_clouds};

/// Never regenerate this: users hold files like it, and every release must read them.
const VERSION_1: &str = include_str!("plan-v1.json");

#[test]
fn a_version_1_file_can_be_shown_and_applied() {
    let world = two_clouds();
    world.write("plan.json", VERSION_1);
    assert_snapshot!(world.run(&["show", "plan.json"]).snapshot(), @r#"
    exit code: 0
    --- stdout
      + addon/coredns on us
          + version  v1.11.4-eksbuild.10
      ~ tags on eu
          + team  "core"
          (tags that others set are kept)

    Plan for eksAddons, aksTags: 1 to create, 1 to update, 0 to delete. 0 in sync.
    --- stderr
    "#);
    world.run(&["apply", "plan.json"]).succeeds().says("Apply complete: 2 done.");
    world.assert_in_sync();
}

#[test]
fn a_file_saved_again_by_another_tool_is_the_same_plan() {
    let world = two_clouds();
    world.write("plan.json", VERSION_1);
    let expected = world.run(&["show", "plan.json"]).succeeds().stdout;
    let windows = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    let compact = serde_json::from_str::<serde_json::Value>(VERSION_1).unwrap().to_string();
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [compact.into_bytes(), windows.into_bytes(), utf16] {
        world.write("plan.json", bytes);
        assert_eq!(world.run(&["show", "plan.json"]).succeeds().stdout, expected);
    }
    world.run(&["apply", "plan.json"]).succeeds();
    world.assert_in_sync();
}

#[test]
fn a_damaged_or_newer_file_is_refused_before_any_request() {
    let world = two_clouds();
    let files = [
        ("empty.json", Vec::new()),
        ("truncated.json", VERSION_1[..VERSION_1.len() / 2].into()),
        ("edited.json", VERSION_1.replace("\"core\"", "\"edge\"").into()),
        ("newer.json", VERSION_1.replace("\"formatVersion\": 1", "\"formatVersion\": 4").into()),
        ("printed.json", world.plan().stdout.into()),
        ("terraform.tfplan", b"PK\x03\x04\xff\xfe".into()),
        ("fleet.yaml", world.read("trueup.yaml").into()),
    ];
    world.clear_log();
    let mut refusals = String::new();
    for (name, bytes) in files {
        world.write(name, bytes);
        let refusal = world.run(&["apply", name]).fails().stderr;
        assert_eq!(world.run(&["show", name]).fails().stderr, refusal);
        refusals += &refusal;
    }
    assert_snapshot!(refusals, @r"
    error: empty.json is damaged, or is no saved plan: it is not a whole JSON object; make a new one with `trueup plan --out FILE`
    error: truncated.json is damaged, or is no saved plan: it is not a whole JSON object; make a new one with `trueup plan --out FILE`
    error: edited.json is damaged, or is no saved plan: its checksum does not match, so it was edited; make a new one with `trueup plan --out FILE`
    error: newer.json has format version 4, which needs a newer trueup; upgrade, or plan again with this one
    error: printed.json is damaged, or is no saved plan: it has no checksum, like the output of `-o json`; make a new one with `trueup plan --out FILE`
    error: terraform.tfplan is damaged, or is no saved plan: it is not a whole JSON object; make a new one with `trueup plan --out FILE`
    error: fleet.yaml is damaged, or is no saved plan: it is not a whole JSON object; a manifest is named with -f
    ");
    world.run(&["apply", "missing.json"]).fails().stderr_has("cannot read missing.json");
    assert!(world.requests().is_empty());
}

#[test]
fn out_replaces_a_plan_in_one_step_and_never_a_manifest() {
    let world = two_clouds();
    let path = world.write("out/plan.json", "earlier");
    let reader = std::fs::File::open(&path).unwrap();
    world.run(&["plan", "--out", "out/plan.json"]).succeeds();
    assert_eq!(std::io::read_to_string(reader).unwrap(), "earlier");
    assert_eq!(std::fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    world.run(&["show", "out/plan.json"]).succeeds();

    world.run(&["plan", "--out", "missing/plan.json"]).fails().stderr_has("cannot write missing/plan.json");
    world.run(&["plan", "--out", "trueup.yaml"]).fails().stderr_has("--out would replace trueup.yaml");
    world.run(&["validate"]).succeeds();
    world.write("fleet.json", r#"{"stack": "platform"}"#);
    world.run(&["plan", "-f", "fleet.json", "--out", "./fleet.json"]).fails().stderr_has("--out would replace");
    world.run(&["validate", "-f", "fleet.json"]).succeeds();
    world.run(&["plan", "--out", "-"]).fails().stderr_has("--out needs a file");
}

#[test]
fn secrets_stay_out_of_the_file_and_still_bind_the_plan() {
    let world = two_clouds();
    let entries = "
        vars: {api_key: unused}
        eksAddons:
          - name: coredns
            configurationValues: {podAnnotations: {password: hunter2-a, token: 'Basic ${var.login}'}}
        aksTags: [{tags: {db: 'postgres://app:hunter2-b@db/app', note: '${var.note}'}}]";
    declare(&world, entries);
    let secrets = ["--var", "login=hunter2-c", "--var", "api_key=hunter2-d"];
    let plan = [&["plan", "--out", "plan.json", "--var", "note=plain"][..], &secrets].concat();
    world.run(&plan).succeeds().never_says("hunter2");
    assert!(!world.read("plan.json").contains("hunter2"), "{}", world.read("plan.json"));

    world.run_read_only(&["apply", "plan.json"]).fails().stderr_has("pass --var api_key=… again");
    let apply = [&["apply", "plan.json"][..], &secrets].concat();
    declare(&world, &entries.replace("hunter2-a", "hunter2-e"));
    world.run_read_only(&apply).fails().stderr_has("us/addon/coredns").never_says("hunter2");
    declare(&world, entries);
    world.run(&apply).succeeds().never_says("hunter2");
    assert!(world.addon("us", "coredns").unwrap().configuration.unwrap().contains("Basic hunter2-c"));
}
