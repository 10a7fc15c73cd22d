use serde_json::json;

use super::*;
use crate::manifest::Problems;
use crate::model::Marker;

const SECRET: &str = "words of the day";

fn environment(name: &str) -> Option<String> {
    [("PHRASE", SECRET), ("COUNT", "7")].into_iter().find(|(known, _)| *known == name).map(|(_, text)| text.to_owned())
}

/// From an entry's `configurationValues`, as typed.
fn try_declare(values: &str) -> (Declared, Problems) {
    let mut problems = Problems::default();
    let written = yaml::embedded(&format!("{KEY}: {values}"), &Location::default()).unwrap().get(KEY).unwrap().clone();
    let written = parse_string(&written, &mut problems).unwrap_or(written);
    (Declared::new(&written, environment, &mut problems), problems)
}

/// An add-on's configuration and marker, through a series of applies.
#[derive(Default)]
struct Addon {
    live: String,
    marker: Marker,
    schema: Option<Schema>,
}

impl Addon {
    fn with(live: &str) -> Self {
        Self { live: live.to_owned(), ..Self::default() }
    }

    fn try_apply(&mut self, values: &str) -> Result<Vec<Difference>> {
        let (declared, problems) = try_declare(values);
        assert!(problems.is_empty(), "{values}");
        let mut owned = Owned::new(&self.marker);
        let Edit { document, diff, .. } = edit(&self.live, Some(&declared), &mut owned, self.schema.as_ref())?.unwrap();
        let Owned { fields, kept, hidden, .. } = owned;
        self.marker = Marker { fields, kept, hidden, ..Marker::default() };
        self.live = document.to_string();
        Ok(diff)
    }

    /// The differences as they are shown. A second apply must find none.
    fn apply(&mut self, values: &str) -> Vec<String> {
        let diff = self.try_apply(values).unwrap();
        assert_eq!(self.try_apply(values).unwrap(), [], "{values}");
        diff.iter().map(|difference| difference.to_string().replace("configurationValues.", "")).collect()
    }

    fn document(&self) -> Value {
        serde_json::from_str(&self.live).unwrap()
    }
}

#[test]
fn the_same_document_in_any_layout_is_no_change() {
    for (live, declared) in [
        ("{\n  \"labels\": {\"a\": \"b\"},\r\n  \"count\": 3\n}\n", "{count: 3, labels: {a: b}}"),
        ("labels:\n  a: b\ncount: 3\n", r#"'{"count": 3, "labels": {"a": "b"}}'"#),
        (r#"{"count": 3}"#, r#""count: 3\n""#),
        (r#"{"grpc": null, "http": null}"#, r#""grpc:\nhttp: null\n""#),
        ("", "{}"),
        ("{}", "''"),
        ("", "null"),
        ("{}", "null"),
    ] {
        assert_eq!(Addon::with(live).apply(declared), [""; 0], "{live} and {declared}");
    }
}

#[test]
fn what_the_stack_added_goes_when_dropped_and_what_was_there_stays() {
    let otel = r#"{"receivers": {"otlp": {"grpc": null}}}"#;
    for (live, declared, merged, after_dropping) in [
        ("", "{a: {b: 1}}", json!({"a": {"b": 1}}), json!({})),
        ("a: {x: 1}", "{a: {b.io/c: 2}}", json!({"a": {"x": 1, "b.io/c": 2}}), json!({"a": {"x": 1}})),
        ("a: 5", "{a: 9}", json!({"a": 9}), json!({"a": 9})),
        ("a: [1, 2]", "{a: [3]}", json!({"a": [3]}), json!({"a": [3]})),
        ("{a: 5, b: 6}", "{a: null}", json!({"b": 6}), json!({"b": 6})),
        ("{a: 5, b: 6}", "null", json!({}), json!({})),
        ("", r#"'{"a": 2, "affinity": null}'"#, json!({"a": 2, "affinity": null}), json!({})),
        ("a: {x: 1}", r#"'{"a": null}'"#, json!({"a": null}), json!({"a": null})),
        (r#"{"a": null}"#, "{b: 1}", json!({"a": null, "b": 1}), json!({"a": null})),
        (r#"{"a": null}"#, "{a: null}", json!({}), json!({})),
        ("a: {b: {}}", "{a: {b: {c: 1}}}", json!({"a": {"b": {"c": 1}}}), json!({"a": {"b": {}}})),
        (
            otel,
            &format!("'{otel}'"),
            json!({"receivers": {"otlp": {"grpc": null}}}),
            json!({"receivers": {"otlp": {"grpc": null}}}),
        ),
        (
            otel,
            "{receivers: {otlp: {grpc: {port: 1}}}}",
            json!({"receivers": {"otlp": {"grpc": {"port": 1}}}}),
            json!({"receivers": {"otlp": {"grpc": null}}}),
        ),
    ] {
        let mut addon = Addon::with(live);
        addon.apply(declared);
        assert_eq!(addon.document(), merged, "{declared} over {live}");
        addon.apply("{}");
        assert_eq!(addon.document(), after_dropping, "{declared} over {live}, then dropped");
    }
}

#[test]
fn a_null_that_is_data_shows_in_the_diff() {
    let mut addon = Addon::default();
    for (declared, note) in [("'{\"a\": null}'", "set to null, which is sent"), ("{}", "its null is removed")] {
        let diff = addon.try_apply(declared).unwrap();
        assert_eq!((diff[0].path.as_str(), diff[0].note.as_deref()), ("configurationValues.a", Some(note)));
    }
}

#[test]
fn a_live_document_that_is_no_map_can_only_be_cleared() {
    let mut addon = Addon::with("{broken");
    assert!(addon.try_apply("{a: 1}").unwrap_err().to_string().contains("not a JSON or YAML map"));
    addon.apply("null");
    assert_eq!(addon.document(), json!({}));
}

#[test]
fn scalars_take_the_type_that_the_schema_wants() {
    let types = json!({"properties": {
        "text": {"type": "string"}, "number": {"type": "integer"}, "either": {"type": ["integer", "string"]},
    }});
    for (live, declared, sent) in [
        ("", "{text: true, number: 5}", json!({"text": "true", "number": 5})),
        ("", "{text: 1.10}", json!({"text": "1.10"})),
        (r#"{"either": "1"}"#, "{either: 1}", json!({"either": 1})),
        ("", "{text: {fromEnv: COUNT}, number: {fromEnv: COUNT}}", json!({"text": "7", "number": 7})),
    ] {
        let mut addon = Addon { schema: Schema::parse(&types.to_string()), ..Addon::with(live) };
        addon.apply(declared);
        assert_eq!(addon.document(), sent);
    }
}

#[test]
fn a_value_from_the_environment_is_hidden_when_it_comes_changes_and_goes() {
    let mut addon = Addon::default();
    assert_eq!(addon.apply("{motd: {fromEnv: PHRASE}}"), [r#"motd: null -> "(sensitive)""#]);
    assert_eq!(addon.document(), json!({"motd": SECRET}));
    addon.live = r#"{"motd": "rotated"}"#.to_owned();
    let diff = addon.try_apply("{motd: {fromEnv: PHRASE}}").unwrap();
    assert_eq!(diff[0].to_string(), r#"configurationValues.motd: "(sensitive)" -> "(sensitive)""#);
    assert_eq!(diff[0].concealed.as_ref().map(|values| &values.before), Some(&json!("rotated")));
    assert_eq!(addon.apply("{}"), [r#"motd: "(sensitive)" -> null"#]);
    assert!(addon.marker.hidden.is_empty());
}

#[test]
fn a_secret_that_stays_behind_stays_hidden() {
    let mut addon = Addon::with("motd: theirs");
    addon.apply("{motd: {fromEnv: PHRASE}}");
    assert_eq!(addon.apply("{}"), [""; 0]);
    assert_eq!(addon.apply("{motd: null}"), [r#"motd: "(sensitive)" -> null"#]);
}

#[test]
fn a_list_with_a_secret_shows_only_what_the_manifest_spells_out() {
    let mut addon = Addon::default();
    let declared = "{args: [first, 2, {fromEnv: PHRASE}]}";
    assert_eq!(addon.apply(declared), [r#"args: null -> ["first",2,"(sensitive)"]"#]);
    addon.live = json!({"args": ["rotated", "first"]}).to_string();
    assert_eq!(addon.apply(declared), [r#"args: ["(sensitive)","first"] -> ["first",2,"(sensitive)"]"#]);
    addon.live = json!({"args": ["prepended", "first", 2, SECRET]}).to_string();
    assert_eq!(
        addon.apply("{args: [first]}"),
        [r#"args: ["(sensitive)","first","(sensitive)","(sensitive)"] -> ["first"]"#]
    );
}

#[test]
fn a_secret_stays_hidden_in_a_list_that_has_shrunk_and_under_an_empty_map() {
    let mut addon = Addon::with("{args: [theirs], a: {motd: theirs}}");
    addon.apply("{args: [first, {fromEnv: PHRASE}], a: {motd: {fromEnv: PHRASE}}}");
    addon.live = json!({"args": [SECRET], "a": {"motd": SECRET}}).to_string();
    addon.apply("{a: {}}");
    assert_eq!(addon.apply("null"), [r#"a.motd: "(sensitive)" -> null"#, r#"args: ["(sensitive)"] -> null"#]);
}

#[test]
fn the_value_of_an_unset_variable_is_not_compared() {
    let declared = "{motd: {fromEnv: UNSET}, args: [first, {fromEnv: UNSET}]}";
    assert_eq!(Addon::with("{motd: any, args: [first, 5]}").apply(declared), [""; 0]);
    assert_eq!(
        Addon::with("{args: [first]}").apply(declared),
        [r#"args: ["first"] -> ["first","(sensitive)"]"#, r#"motd: null -> "(sensitive)""#]
    );
}

#[test]
fn clearing_is_a_loss_unless_the_stack_added_the_value() {
    for (live, earlier, declared, lost) in [
        ("corefile: theirs", "{ours: 1}", "null", &["config/corefile"][..]),
        ("corefile: theirs", "{ours: 1}", "{corefile: null, ours: null}", &["config/corefile"]),
        ("corefile: theirs", "{corefile: ours}", "null", &["config/corefile"]),
        ("corefile: theirs", "{ours: 1}", "{}", &[]),
        ("", "{a: {b: 1}, c: {}}", "null", &[]),
    ] {
        let mut addon = Addon::with(live);
        addon.apply(earlier);
        let diff = addon.try_apply(declared).unwrap();
        let codes: Vec<_> =
            diff.iter().filter_map(|difference| Some(difference.loss.as_ref()?.code.as_str())).collect();
        assert_eq!(codes, lost, "{declared} after {earlier}");
    }
    assert!(Addon::with("{broken").try_apply("null").unwrap()[0].loss.is_some());
}

#[test]
fn a_leaf_is_hidden_for_its_own_key_or_its_pairs_name_and_for_no_other() {
    for (declared, last) in [
        ("{a: {name: DB_PASSWORD, value: hunter2}}", r#"a.value: null -> "(sensitive)""#),
        ("{a: {key: DB_PASSWORD, value: hunter2}}", r#"a.value: null -> "(sensitive)""#),
        ("{password: {value: hunter2}}", r#"password.value: null -> "(sensitive)""#),
        ("{auth: {mode: oidc}}", r#"auth.mode: null -> "oidc""#),
    ] {
        assert_eq!(Addon::default().apply(declared).last().unwrap(), last);
    }
}

#[test]
fn echoes_of_secrets_are_scrubbed() {
    let hidden = Hidden::new(["config/a".to_owned(), "config/b/0".to_owned()]);
    let document = json!({"a": "line \"one\"\nline two", "b": [42], "c": "plain"});
    let scrubbed = hidden.scrub(r#"bad "line \"one\"\nline two", 42 and plain at 1420"#, &document);
    assert_eq!(scrubbed, r#"bad "(sensitive)", (sensitive) and plain at 1420"#);
}

#[test]
fn a_wrong_or_unset_variable_is_named_only_if_it_looks_like_a_name() {
    for wrong in ["{a: {fromEnv: $X}}", "{a: {fromEnv: X, b: 1}}", "{a: {fromEnv: [X]}}", "{fromEnv: X}"] {
        assert_eq!(try_declare(wrong).1.len(), 1, "{wrong}");
    }
    let error = |values| try_declare(values).0.unset[0].to_string();
    assert!(error("{a: [{fromEnv: UNSET}]}").contains("variable UNSET that `configurationValues.a.0` names"));
    assert!(!error("{a: {fromEnv: hunter2}}").contains("hunter2"));
}

#[test]
fn an_earlier_configuration_shows_only_what_is_still_there() {
    let (earlier, now) = (json!({"a": {"motd": SECRET}, "b": "plain"}), json!({"b": "plain"}));
    let scrubbed = Hidden::where_it_differs(&earlier, &now).scrub(&format!("{SECRET} and plain"), &earlier);
    assert_eq!(scrubbed, "(sensitive) and plain");
}
