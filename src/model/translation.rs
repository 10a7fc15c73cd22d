//! What a value of one cluster may be on another, if it was made from the cluster's name, labels or variables.
//!
//! The value does not say which it was made from: `prod` may be a name, a label or plain text. So each reading counts.

use serde_json::Value;

use super::Cluster;

/// Each place that can be read in two ways doubles the readings.
const MOST_READINGS: usize = 64;
/// A shorter text inside a word is there by chance.
const SHORTEST_IN_A_WORD: usize = 3;

type Pair<'a> = (&'a str, &'a str);

/// The value itself comes first.
pub fn translations(value: &Value, own: &Cluster, other: &Cluster) -> Vec<Value> {
    let json = value.to_string();
    let mut pairs = own.counterparts(other);
    pairs.retain(|(text, _)| json.contains(text));
    if pairs.is_empty() {
        return vec![value.clone()];
    }
    let mut readings = place_by_place(&json, &pairs).unwrap_or_else(|| alike_throughout(&json, &pairs));
    readings.retain(|reading| *reading != json);
    std::iter::once(value.clone()).chain(readings.iter().filter_map(|text| serde_json::from_str(text).ok())).collect()
}

fn stands_at(text: &str, start: usize, (own, _): Pair) -> bool {
    let Some(rest) = text[start..].strip_prefix(own) else { return false };
    let is_word = !text[..start].ends_with(char::is_alphanumeric) && !rest.starts_with(char::is_alphanumeric);
    is_word || own.len() >= SHORTEST_IN_A_WORD
}

/// Every way to replace each place or leave it. `None` where those are too many.
fn place_by_place(text: &str, pairs: &[Pair]) -> Option<Vec<String>> {
    // Each is what has been written, and how much of the text that stands for.
    let mut readings = vec![(String::new(), 0)];
    for (start, _) in text.char_indices() {
        for &(own, theirs) in pairs.iter().filter(|pair| stands_at(text, start, **pair)) {
            let open = readings.iter().filter(|(_, end)| *end <= start);
            let longer: Vec<_> = open
                .map(|(written, end)| (format!("{written}{}{theirs}", &text[*end..start]), start + own.len()))
                .collect();
            readings.extend(longer);
            if readings.len() > MOST_READINGS {
                return None;
            }
        }
    }
    Some(readings.into_iter().map(|(written, end)| written + &text[end..]).collect())
}

/// For each choice of pairs, the text with those replaced wherever they stand, the longest first.
fn alike_throughout(text: &str, pairs: &[Pair]) -> Vec<String> {
    let mut choices = vec![Vec::new()];
    for pair in pairs.iter().take(MOST_READINGS.ilog2() as usize) {
        let with_it: Vec<_> = choices.iter().map(|chosen: &Vec<Pair>| [chosen.as_slice(), &[*pair]].concat()).collect();
        choices.extend(with_it);
    }
    let replaced = |chosen: &Vec<Pair>| {
        let (mut written, mut end) = (String::new(), 0);
        for (start, _) in text.char_indices() {
            let found = chosen.iter().filter(|pair| start >= end && stands_at(text, start, **pair));
            if let Some((own, theirs)) = found.max_by_key(|(own, _)| own.len()) {
                written.extend([&text[end..start], theirs]);
                end = start + own.len();
            }
        }
        written + &text[end..]
    };
    choices.iter().map(replaced).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_text_may_come_from_the_name_from_a_label_or_from_neither() {
        let cluster = |name: &str, env: &str| Cluster {
            name: name.into(),
            labels: [("env".into(), env.into())].into(),
            ..Cluster::default()
        };
        let (prod, canary) = (cluster("prod", "prod"), cluster("canary", "dev"));
        for (value, expected) in [
            (json!("prod.registry.example"), json!("dev.registry.example")),
            (json!("prod.prod.example"), json!("canary.prod.example")),
            (json!({"zones": ["eksprod", "prod", 3]}), json!({"zones": ["ekscanary", "dev", 3]})),
            (json!("prod ".repeat(50)), json!("dev ".repeat(50))),
        ] {
            let all = translations(&value, &prod, &canary);
            assert!(all[0] == value && all.contains(&expected), "{all:?}");
        }
        assert_eq!(translations(&json!("cache"), &cluster("a", ""), &canary), [json!("cache")]);
    }
}
