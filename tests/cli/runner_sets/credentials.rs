//! Existing Secrets, and those that are written from the environment.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;

const WRITTEN: &str = "linux-gha-rs-github-secret";

#[test]
fn a_changed_credential_shows_as_changed_and_is_never_printed_or_saved() {
    let site = Site::stand_in();
    let second = "second-credential-value";
    let assert_clean = |text: &str| {
        for value in [TOKEN, second] {
            assert!(!text.contains(value) && !text.contains(&STANDARD.encode(value)), "{text}");
        }
    };
    assert_clean(&site.declare(FROM_ENV).run(&["apply", "--auto-approve", "-vv"]).succeeds().to_string());
    site.set_env("GH_TOKEN", &format!("{second}\n"));
    assert_eq!(site.diff(), [format!(r#"Secret/{WRITTEN}.data.github_token "(sensitive)" -> "(sensitive)""#)]);
    for format in ["text", "json", "markdown"] {
        let plan = site.run_read_only(&["plan", "-vv", "-o", format, "--out", "saved.json"]).succeeds().says("changed");
        assert_clean(&format!("{plan}{}{}", site.read("saved.json"), site.run(&["status", "-o", format]).succeeds()));
    }
    site.command(&["apply", "saved.json"]).env("GH_TOKEN", "not-the-approved-one").run().fails().says(LINUX);
    assert_eq!(site.kube.secret(WRITTEN, "github_token").unwrap(), TOKEN);
    site.kube.patch("Secret", WRITTEN, json!({"stringData": {"github_token": "rotated-since"}}));
    site.run_read_only(&["apply", "saved.json"]).fails().says(LINUX).never_says("rotated-since");
    site.kube.patch("Secret", WRITTEN, json!({"stringData": {"github_token": TOKEN}}));
    assert_clean(&site.run(&["apply", "saved.json", "-vv"]).succeeds().to_string());
    assert_eq!(site.kube.secret(WRITTEN, "github_token").unwrap(), second);
    site.assert_in_sync();
}

#[test]
fn a_variable_is_needed_only_to_save_a_plan_or_to_apply() {
    let site = Site::stand_in();
    site.declare(FROM_ENV).set_env("GH_TOKEN", "");
    assert_eq!(site.plan().says("was not compared").changes(), [format!("create {LINUX}")]);
    site.set_env("GH_TOKEN", TOKEN);
    site.apply();
    site.set_env("GH_TOKEN", "");
    site.run(&["plan", "--detailed-exitcode"]).succeeds().says("was not compared");
    site.declare(&format!("{FROM_ENV}, maxRunners: 3"));
    assert_eq!(site.diff(), ["maxRunners null -> 3"]);
    for command in [&["plan", "--out", "saved.json"][..], &["apply", "--auto-approve"]] {
        let refusal = site.run_read_only(command).fails();
        refusal.says("the environment variable GH_TOKEN that `github_token` names is empty or not set");
    }
    site.run(&["validate"]).succeeds();
    site.run(&["destroy", "--auto-approve"]).succeeds();
    assert!(objects(&site.kube).is_empty());
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_token_gives_way_to_an_app_and_then_to_an_existing_secret() {
    let site = Site::real();
    site.declare(FROM_ENV).apply();
    site.set_env("APP_KEY", "line one\nline two\n");
    site.declare("githubConfigSecret: {github_app_id: 0042, github_app_installation_id: 77, github_app_private_key: {fromEnv: APP_KEY}}");
    site.apply().never_says("line two");
    assert_eq!(site.kube.secret(WRITTEN, "github_app_id").unwrap(), "0042");
    assert_eq!(site.kube.secret(WRITTEN, "github_token"), None);
    site.kube.patch("Secret", WRITTEN, json!({"stringData": {"github_app_private_key": "line one\nline two\n"}}));
    site.assert_in_sync();

    site.declare(&format!("githubConfigSecret: {WRITTEN}")).assert_in_sync();
    site.declare("").apply();
    assert!(site.kube.find("Secret", WRITTEN).is_none());
    assert_finalizers_are_paired(&site.kube);
}

#[test]
fn a_secret_goes_only_with_consent_and_never_under_on_remove_refuse() {
    let site = Site::stand_in();
    site.declare(&format!("{FROM_ENV}, onRemove: refuse")).apply();
    site.declare("").refuses(&format!("Secret/{WRITTEN} is deleted, but it has `onRemove: refuse`"));
    site.declare("onRemove: delete").run_read_only(&["apply", "--auto-approve"]).fails().says("--allow-delete");
    site.apply();
    assert!(site.kube.find("Secret", WRITTEN).is_none());
}

#[test]
fn the_old_credentials_stay_until_the_set_has_left_its_old_url() {
    let site = Site::stand_in();
    site.declare(FROM_ENV).apply();
    site.set_env("GH_TOKEN", "for-the-other-organization");
    site.clear_log();
    site.declare(&format!("{FROM_ENV}, githubConfigUrl: 'https://github.com/other'")).apply();
    let past_the_anchor = site.writes().into_iter().find(|write| !write.path.ends_with("-gha-rs-manager"));
    assert_eq!(past_the_anchor.unwrap().method, "DELETE");
    assert_eq!(site.kube.secret(WRITTEN, "github_token").unwrap(), "for-the-other-organization");
}

#[test]
fn a_secret_that_another_set_uses_is_not_deleted() {
    let site = Site::stand_in();
    site.declare(FROM_ENV).apply();
    let (linux, borrower) =
        (entry("runners", FROM_ENV), entry("runners", &format!("name: arm, githubConfigSecret: {WRITTEN}")));
    site.manifest(&manifest(&borrower));
    site.refuses("but the entry for arm names it");
    site.manifest(&manifest(&format!("{linux}, {borrower}")));
    site.apply();
    for entries in [borrower.clone(), format!("{}, {borrower}", entry("runners", ""))] {
        site.manifest(&manifest(&entries));
        site.refuses("but the entry for arm names it");
    }
    site.declare_none()
        .run_read_only(&["destroy", "--auto-approve", "--target", LINUX])
        .fails()
        .says("runners/arm uses it");
    site.declare_none().apply();
    assert!(objects(&site.kube).is_empty());
}

#[test]
fn a_new_proxy_password_reaches_a_new_listener_even_after_a_kill() {
    let site = Site::stand_in();
    site.declare(
        "proxy: {http: {url: 'http://proxy', credentialSecretRef: {username: ci, password: {fromEnv: GH_TOKEN}}}}",
    )
    .apply();
    let listener = site.listener_uid();
    site.set_env("GH_TOKEN", "the-next-password");
    site.run(&["plan", "--out", "saved.json"]).succeeds().says("restarts the listener");
    site.fault_at_write(0, Fault::KillAfter);
    site.run(&["apply", "saved.json"]).exits(-libc::SIGKILL);
    site.run(&["apply", "saved.json"]).succeeds();
    site.assert_in_sync();
    assert_ne!(site.listener_uid(), listener);
}
