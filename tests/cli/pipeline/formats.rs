//! `-o json` and `-o markdown`.

use insta::assert_snapshot;
use serde_json::json;
use trueup::sandbox::aws::{Issue, Outcome};

use super::{declare, deny_eks, many_clusters, two_clouds};
use crate::support::*;

const GITHUB_LIMIT: usize = 65_536;

#[test]
#[expect(clippy::too_many_lines, reason = "it is one snapshot")]
fn a_plan_as_json() {
    assert_snapshot!(two_clouds().run(&["plan", "--target", "us", "-o", "json"]).snapshot(), @r#"
    exit code: 0
    --- stdout
    {
      "formatVersion": 1,
      "stack": "platform",
      "read": {
        "awsAccounts": [
          "111122223333"
        ],
        "azureSubscriptions": [],
        "tailnet": null
      },
      "clusters": {
        "us": {
          "labels": {
            "trueup/provider": "eks",
            "trueup/region": "us-east-1"
          },
          "cloudName": "us",
          "region": "us-east-1",
          "account": "111122223333",
          "subscription": null,
          "resourceGroup": null
        }
      },
      "changes": [
        {
          "address": "us/addon/coredns",
          "action": "create",
          "wave": 1,
          "due": true,
          "diff": [
            {
              "path": "version",
              "before": null,
              "after": "v1.11.4-eksbuild.10"
            }
          ],
          "losses": [],
          "lossCodes": []
        }
      ],
      "warnings": [],
      "errors": [],
      "summary": {
        "kinds": [
          "eksAddons",
          "aksTags"
        ],
        "adopt": 0,
        "create": 1,
        "delete": 0,
        "release": 0,
        "replace": 0,
        "update": 0,
        "wait": 0,
        "inSync": 0,
        "losses": 0,
        "adoptWithChanges": 0,
        "notDue": 0
      },
      "waves": [
        {
          "groups": [],
          "soakSeconds": 0
        }
      ]
    }
    --- stderr
    "#);
}

#[test]
fn an_apply_as_json_is_the_plan_with_what_became_of_each_change() {
    let world = two_clouds();
    world.script("us", "coredns", Outcome::Fails(Issue::new("AccessDenied", "no such luck")));
    let plan = world.plan().json();
    let result = world.run(&["apply", "--auto-approve", "-o", "json"]).fails().json();
    for (key, value) in plan.as_object().unwrap() {
        assert_eq!(result[key], *value, "{key}");
    }
    assert_eq!(result["outcome"], json!({"done": 1, "failed": 1, "running": 0, "notStarted": 0}));
    let [tags, addon] = &result["results"].as_array().unwrap()[..] else { panic!("{result}") };
    assert_eq!(
        *tags,
        json!({"address": "eu/tags", "action": "update", "wave": 1, "status": "done", "notes": [], "operations": tags["operations"]})
    );
    assert_eq!(addon["status"], "failed");
    assert!(addon["message"].as_str().unwrap().contains("no such luck"), "{addon}");
}

#[test]
fn a_refusal_and_a_destroy_are_json_too() {
    let world = two_clouds();
    world.apply();
    declare(&world, "eksAddons: []");
    let refused = world.run(&["apply", "--auto-approve", "-o", "json"]).fails().json();
    assert_eq!(refused["results"], json!([]));
    assert!(refused["errors"][0]["message"].as_str().unwrap().contains("--allow-delete"), "{refused}");
    let destroyed = world.run(&["destroy", "--auto-approve", "-o", "json"]).succeeds();
    assert_eq!(destroyed.changes(), ["delete us/addon/coredns"]);
    assert_eq!(destroyed.json()["outcome"]["done"], 1);
    assert_eq!(destroyed.json()["results"][0]["stays"], true);
    world.run(&["destroy", "--auto-approve", "-o", "markdown"]).succeeds().stdout_has("### trueup destroy: platform\n");
}

#[test]
fn a_wrong_manifest_still_gives_json_with_the_place_of_each_error() {
    let world = two_clouds();
    let valid =
        json!({"formatVersion": 1, "valid": true, "stack": "platform", "checks": [], "warnings": [], "errors": []});
    assert_eq!(world.run(&["validate", "-o", "json"]).succeeds().json(), valid);
    assert_eq!(world.run(&["placements", "-o", "json"]).succeeds().json(), json!([]));
    declare(&world, "eksAddons: [{name: coredns, verison: latest}]");
    for command in [&["validate"][..], &["plan"], &["apply", "--auto-approve"], &["status"], &["outdated"]] {
        let result = world.run(&[command, &["-o", "json"]].concat()).fails().stderr_has("verison").json();
        assert_eq!(result["formatVersion"], 1);
        assert!(result["errors"][0]["address"].as_str().unwrap().starts_with("trueup.yaml:5"), "{result}");
    }
    for command in [&["plan"][..], &["status"], &["outdated"], &["placements"], &["export", "--stack", "platform"]] {
        let output = world.run(&[command, &["-o", "markdown"]].concat()).fails();
        output.stdout_has(&format!("### trueup {}\n", command[0])).stdout_has("verison");
    }
}

#[test]
fn a_comment_has_the_summary_first_deletes_in_the_open_and_details_folded() {
    let world = two_clouds();
    world.apply();
    declare(&world, "eksAddons: []\naksTags: [{tags: {team: edge}}]");
    assert_snapshot!(world.run(&["plan", "-o", "markdown"]).snapshot(), @r#"
    exit code: 0
    --- stdout
    ### trueup plan: platform

    **Plan for eksAddons, aksTags: 0 to create, 1 to update, 1 to delete. 1 loss. 0 in sync.**

    > [!CAUTION]
    > **This plan has losses.**

    ```text
    ! delete addon/coredns on us: it is deleted
    ```

    Read AWS account 111122223333; Azure subscription 00000000-0000-0000-0000-000000000000.

    <details><summary>Changes</summary>

    ```text
      ~ tags on eu
          ~ team  "core" -> "edge"
          (tags that others set are kept)
      - delete addon/coredns on us
          - version  v1.11.4-eksbuild.10
          (its software keeps running, unmanaged)
          ! loss: it is deleted
    ```

    </details>
    --- stderr
    "#);
    let refused = world.run(&["apply", "--auto-approve", "-o", "markdown"]).fails();
    refused.stdout_has("### trueup apply: platform\n\n**Nothing was changed.**").stdout_has("--allow-delete");
    let applied = world.run(&["apply", "--auto-approve", "--allow-delete", "-o", "markdown"]).succeeds();
    applied.stdout_has("### trueup apply: platform\n\n**Apply complete: 2 done.**");
    assert_snapshot!(world.run(&["plan", "-o", "markdown"]).snapshot(), @r"
    exit code: 0
    --- stdout
    ### trueup plan: platform

    **No changes for eksAddons, aksTags. 1 in sync.**

    Read AWS account 111122223333; Azure subscription 00000000-0000-0000-0000-000000000000.
    --- stderr
    ");
}

#[test]
fn a_comment_says_when_the_plan_is_incomplete() {
    let world = two_clouds();
    deny_eks(&world, "not yours");
    let output = world.run(&["plan", "-o", "markdown"]).fails();
    let (in_the_open, _) = output.stdout.split_once("<details>").unwrap();
    assert!(in_the_open.contains("This plan is incomplete") && in_the_open.contains("not yours"), "{output}");
}

#[test]
fn a_comment_stays_within_the_limit_keeps_the_deletes_and_says_what_it_left_out() {
    let world = World::new();
    let clusters = many_clusters(&world, 12);
    world.manifest(&format!("{clusters}eksAddons: [{{name: metrics-server, clusters: [c-9]}}]"));
    world.apply();
    let tags: Vec<_> =
        (0..45).map(|key| format!("key-{key}: '${{cluster.name}}x${{cluster.name}}x {}'", "é".repeat(200))).collect();
    world.manifest(&format!("{clusters}eksAddons: [{{name: coredns, tags: {{{}}}}}]", tags.join(", ")));

    assert!(world.run(&["plan"]).succeeds().stdout.chars().count() > GITHUB_LIMIT);
    let output = world.run(&["plan", "-o", "markdown", "-v"]).succeeds();
    let comment = &output.stdout;
    assert!(comment.len() <= GITHUB_LIMIT, "{} bytes", comment.len());
    assert_eq!(comment.matches("```").count() % 2, 0);
    assert!(comment.split("<details>").next().unwrap().contains("delete addon/metrics-server on c-9"));
    let shown = comment.matches("+ addon/coredns on").count();
    assert!(shown > 0, "{output}");
    output
        .stdout_has("more lines left out")
        .stdout_has(&format!("</details>\n\n_{} of these 13 are left out", 13 - shown));
}

#[test]
fn a_comment_that_cuts_a_long_change_still_names_its_clusters() {
    let world = World::new();
    let corefile = "a line of a very long file\\n".repeat(2_300);
    let clusters = super::many_clusters(&world, 2);
    world.manifest(&format!(
        "{clusters}placements: [{{name: all, waves: [1]}}]\n\
         eksAddons: [{{name: coredns, placement: all, configurationValues: {{corefile: \"{corefile}\"}}}}]"
    ));
    world.run(&["plan", "-o", "markdown"]).succeeds().stdout_has("lines left out").stdout_has("c-1").stdout_has("c-2");
}
