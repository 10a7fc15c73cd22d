use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

/// `§` stands for the secret, which must be hidden, and for nothing else.
const TEXTS: &[&str] = &[
    "host=db user=app password=§ sslmode=require",
    "Server=db;User Id=app;Pwd=§;",
    "AccountName=logs;AccountKey=§",
    "jdbc:postgresql://db/app?user=app&password=§&ssl=true",
    "url=https://example.com/login?user=app&client_secret=§",
    "https://example.blob.core.windows.net/logs?sv=2024&sig=§",
    "postgres://app:§@db/app",
    "https://§§@errors.example.com/1",
    "app:§@tcp(db:3306)/app",
    "https://hooks.slack.com/services/§",
    "https://discord.com/api/webhooks/§",
    "https://example.webhook.office.com/webhookb2/§",
    "[OUTPUT]\n    Name es\n    HTTP_Passwd §\n    Port 9200\n",
    "[OUTPUT]\n    Header X-Api-Key §\n    Header Accept text/plain\n",
    "proxy_set_header X-Api-Key §;",
    "LEVEL=debug\nDB_PASSWORD=§&§\nPORT=1",
    "Server=db;Password=§ §;Encrypt=yes",
    "jdbc:oracle:thin:app/§@db:1521/app",
    "<add key=\"DbPassword\" value=\"§\"/>",
    "requirepass §",
    "[db]\nuser = app\npassword = §\n",
    "db:\n  user: app\n  password: §\n  port: 1",
    "db:\n  password:\n    §\n  port: 1",
    "apiKey: |\n  §\nport: 1",
    "- name: DB_PASSWORD\n  value: §\n- name: LEVEL\n  value: debug",
    "{\"user\":\"app\",\"token\":\"§\"}",
    "{user: app, token: §}",
    "<server><user>app</user><password>§</password></server>",
    "machine example.com login app password §",
    "export API_TOKEN='§' && run",
    "run --verbose --password=§ --level 2",
    "run --password \"§\" --level 2",
    "docker login -u ci -p § registry.example.com",
    "sh -c 'mysql -u app -p§ app'",
    "curl -u app:§ https://example.com",
    "curl -H \"X-Api-Key: §\" https://example.com",
    "redis-cli -a § ping",
    "Bearer §",
];

#[test]
fn only_the_secret_part_of_a_text_is_hidden() {
    for text in TEXTS {
        let shown = value(&text.replace('§', "Hunter2Hunter2").into(), Clue::NONE);
        assert_eq!(shown, text.replace("§§", "§").replace("§&§", "§").replace("§ §", "§").replace('§', HIDDEN));
        assert_eq!(value(&shown, Clue::NONE), shown, "hiding it again changes nothing");
    }
    for (text, shown) in [
        ("postgres://app:ab/c@d@db/app", "postgres://app:(sensitive)@db/app"),
        ("use dckr_pat_0123456789abcdef.", "use (sensitive)."),
        ("a -----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY----- b", "a (sensitive) b"),
    ] {
        assert_eq!(scrub(text), shown);
    }
}

#[test]
fn a_value_is_hidden_for_its_own_key_or_its_pairs_name() {
    let keys = ["dbPass", "DB_PASSWORD", "sshKey", "tls.key", "secretKey", "x-api-key", "sentryDsn", "token2"];
    for key in keys {
        assert_eq!(value(&json!({key: 1234}), Clue::NONE), json!({key: HIDDEN}));
    }
    let documents = |secret: &str| {
        json!([
            {"key": "DB_PASSWORD", "value": secret},
            {"password": {"value": secret}, "tokens": [secret]},
            {"args": ["login", "-u", "ci", "-p", secret, "--token", secret]},
        ])
    };
    assert_eq!(value(&documents("hunter2"), Clue::NONE), documents(HIDDEN));
    assert_eq!(at_path(&["env", "DB_PASSWORD", "value"], &json!("hunter2")), HIDDEN);
}

#[test]
fn a_map_of_credentials_shows_only_its_switches_and_names() {
    let document = |secret: &str| {
        json!({
            "secrets": {"create": true, "rotate": "off", "name": "db", "db": secret, "nested": {"list": [secret]}},
            "awsCredentials": {"existingSecret": "aws", "username": "ci", "id": secret, "url": secret, "host": secret},
            "imagePullSecrets": [{"registry": "shown"}],
        })
    };
    assert_eq!(value(&document("hunter2"), Clue::NONE), document(HIDDEN));
    assert_eq!(at_path(&["secrets", "nested", "db"], &json!("hunter2")), HIDDEN);
    assert_eq!(secrets_outside_groups(&document("hunter2")), [""; 0]);
}

#[test]
fn what_only_resembles_a_secret_is_shown() {
    let document = json!({
        "auth": {"mode": "none", "oidc": {"issuer": "a"}},
        "secrets-store-csi-driver": {"linux": {"image": {"tag": "v1.5.0"}}},
        "dashboard": {"auth": "none", "automountToken": "true"},
        "secretKeyRef": {"name": "db", "key": "password"},
        "tokenTTL": "1h", "existingSecret": "db", "passThrough": "a", "bypass": "b", "author": "c", "topologyKey": "d",
        "texts": [
            "https://example.com:443/users/@me?page=2",
            "registry.example.com:5000/app@sha256:abc",
            "https://example.com/webhooks/alerts",
            "run --token-file /var/token --level 2 -p 8080",
            "mkdir -p /data",
            "Bearer of bad news; see below:",
            "auth:\n  mode: oidc\n",
            "HTTP_Passwd ${ES_PASSWORD}\nAWS_Auth On",
        ],
        "args": ["--use-token", "--level", "2"],
    });
    assert_eq!(value(&document, Clue::NONE), document);
    assert_eq!(at_path(&["auth", "mode"], &json!("oidc")), "oidc");
    assert_eq!(scrub("cannot read the token: connection refused"), "cannot read the token: connection refused");
}

#[test]
fn a_message_loses_the_secrets_that_it_echoes() {
    let sent = json!({"password": "a\"bcd", "dsn2": "other", "file": "user app\npasswd hunter2"});
    assert_eq!(scrub_values(r#"bad: "a\"bcd", hunter2, app"#, &sent), r#"bad: "(sensitive)", (sensitive), app"#);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_secret_that_is_found_is_a_part_of_the_text(text in "(password|-p|login|token|é|€|[ \n\"':=@/<>{},|]|://|hook/A){0,24}") {
        for secret in secrets(&text.as_str().into()) {
            prop_assert!(!secret.is_empty() && text.contains(&secret));
        }
    }
}
