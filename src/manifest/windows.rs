//! The manifest's `windows` and `freezes`.

use jiff::SignedDuration;
use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Node, Problems, SectionFormat, typed};
use crate::model::calendar::{Freeze, Window};
use crate::model::names::patterned_text;
use crate::text::nearest;

pub const WINDOWS: SectionFormat = SectionFormat::plain("windows", false, WindowEntry::json_schema);
pub const FREEZES: SectionFormat = SectionFormat::plain("freezes", false, FreezeEntry::json_schema);

patterned_text!(
    TimeOfDay,
    "^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$",
    "a time of day from 00:00 to 24:00, such as 09:00"
);
patterned_text!(CalendarDate, "^[0-9]{4}-[0-9]{2}-[0-9]{2}$", "a date such as 2027-12-18");

/// When changes may start. A cluster with no window is always open, and one with several needs any of them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WindowEntry {
    /// The days on which it opens. The default is every day.
    days: Option<Vec<Day>>,
    /// When it opens.
    from: TimeOfDay,
    /// When it closes. A time before `from` is on the next day.
    to: TimeOfDay,
    /// An IANA time zone, such as Europe/Berlin or UTC.
    zone: String,
}

/// Days on which no change starts, whatever the windows say.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FreezeEntry {
    /// Its first day.
    from: CalendarDate,
    /// Its last day, which is frozen too.
    to: CalendarDate,
    /// An IANA time zone, such as Europe/Berlin or UTC.
    zone: String,
    /// Shown to whoever has to wait.
    reason: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

fn every_day() -> Vec<Day> {
    vec![Day::Mon, Day::Tue, Day::Wed, Day::Thu, Day::Fri, Day::Sat, Day::Sun]
}

/// `None` for an entry that is wrong, or not known without a cluster.
pub fn window(node: &Node, problems: &mut Problems) -> Option<Window> {
    let entry: WindowEntry = typed(node, problems)?;
    let (from, to) = (from_midnight(&entry.from)?, from_midnight(&entry.to)?);
    if from == to || &*entry.from == "24:00" {
        problems.add(node.locate(&["from"]), "a window needs a length; write 00:00 and 24:00 for a whole day");
    }
    let days = entry.days.unwrap_or_else(every_day);
    if days.is_empty() && !node.any(&Node::is_unknown) {
        problems.add(node.locate(&["days"]), "with no day it would never open; list some, or write a freeze");
    }
    let days = days.iter().map(|day| Weekday::Monday.wrapping_add(*day as i8)).collect();
    Some(Window { days, from, to, zone: zone(&entry.zone, node, problems)? })
}

/// As [`window`].
pub fn freeze(node: &Node, problems: &mut Problems) -> Option<Freeze> {
    let entry: FreezeEntry = typed(node, problems)?;
    let mut date = |key: &str, text: &str| {
        text.parse::<Date>().map_err(|_| problems.add(node.locate(&[key]), format!("there is no day {text}"))).ok()
    };
    let (first_day, last_day) = date("from", &entry.from).zip(date("to", &entry.to))?;
    if last_day < first_day {
        problems.add(node.locate(&["to"]), format!("the freeze would end before it begins on {first_day}"));
    }
    Some(Freeze { first_day, last_day, zone: zone(&entry.zone, node, problems)?, reason: entry.reason })
}

fn from_midnight(time: &str) -> Option<SignedDuration> {
    let (hours, minutes) = time.split_once(':')?;
    Some(SignedDuration::from_hours(hours.parse().ok()?) + SignedDuration::from_mins(minutes.parse().ok()?))
}

fn zone(name: &str, entry: &Node, problems: &mut Problems) -> Option<TimeZone> {
    let zone = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown());
    if zone.is_none() {
        let known: Vec<_> = jiff::tz::db().available().map(|known| known.to_string()).collect();
        let example = nearest(name, known.iter().map(String::as_str)).unwrap_or("Europe/Berlin");
        problems
            .add(entry.locate(&["zone"]), format!("unknown time zone `{name}`; write an IANA name, such as {example}"));
    }
    zone
}
