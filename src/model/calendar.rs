//! When a cluster's changes may start: inside one of its windows, and outside all of its freezes.

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

const DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Debug, Default)]
pub struct Calendar {
    /// With none, it is always open.
    pub windows: Vec<Window>,
    pub freezes: Vec<Freeze>,
}

#[derive(Clone, Debug)]
pub struct Window {
    /// Those on which it opens.
    pub days: Vec<Weekday>,
    /// From midnight, by the clock on the wall. A `to` that is not after `from` is on the next day.
    pub from: SignedDuration,
    pub to: SignedDuration,
    pub zone: TimeZone,
}

#[derive(Clone, Debug)]
pub struct Freeze {
    pub first_day: Date,
    pub last_day: Date,
    pub zone: TimeZone,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Closed {
    pub until: Timestamp,
    /// Words that follow the cluster's name, such as "is frozen".
    pub reason: String,
}

/// A time that daylight saving skips moves forward, and one that it repeats is the first.
fn moment(day: Date, from_midnight: SignedDuration, zone: &TimeZone) -> Timestamp {
    let time = day.to_datetime(Time::midnight()).checked_add(from_midnight);
    time.and_then(|time| zone.to_timestamp(time)).unwrap_or(Timestamp::MAX)
}

impl Window {
    /// The first time, from `time` on, at which it is open.
    fn next_open(&self, time: Timestamp) -> Timestamp {
        let to = if self.to > self.from { self.to } else { self.to + DAY };
        let today = self.zone.to_datetime(time).date();
        // Daylight saving can skip a short window once, so two weeks are enough.
        let days = today.yesterday().unwrap_or(today).series(jiff::Span::new().days(1)).take(16);
        let openings = days.filter(|day| self.days.contains(&day.weekday()));
        let mut spans = openings.map(|day| (moment(day, self.from, &self.zone).max(time), moment(day, to, &self.zone)));
        spans.find(|(start, end)| start < end).map_or(Timestamp::MAX, |(start, _)| start)
    }
}

impl Freeze {
    /// Its end, if it holds at this time.
    fn holds_until(&self, time: Timestamp) -> Option<Timestamp> {
        let span = moment(self.first_day, SignedDuration::ZERO, &self.zone)..moment(self.last_day, DAY, &self.zone);
        span.contains(&time).then_some(span.end)
    }
}

impl Calendar {
    pub fn is_always_open(&self) -> bool {
        self.windows.is_empty() && self.freezes.is_empty()
    }

    /// `None` when a change may start at this time. A freeze on the way is the better reason, being the longer wait.
    pub fn closed_until(&self, time: Timestamp) -> Option<Closed> {
        let (mut until, mut frozen) = (time, None);
        loop {
            let opening = self.windows.iter().map(|window| window.next_open(until)).min().unwrap_or(until);
            match self.freezes.iter().find_map(|freeze| Some((freeze, freeze.holds_until(opening)?))) {
                Some((freeze, end)) => (until, frozen) = (end, frozen.or(Some(freeze))),
                None if opening == time => return None,
                None => return Some(Closed { until: opening, reason: reason(frozen) }),
            }
        }
    }
}

fn reason(freeze: Option<&Freeze>) -> String {
    match freeze {
        Some(Freeze { reason: Some(reason), last_day, .. }) => format!("is frozen ({reason}) through {last_day}"),
        Some(Freeze { last_day, .. }) => format!("is frozen through {last_day}"),
        None => "is outside its window".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use Weekday::{Friday, Monday, Sunday};

    use super::*;

    fn berlin() -> TimeZone {
        TimeZone::get("Europe/Berlin").unwrap()
    }

    fn window(day: Weekday, from: f64, to: f64) -> Window {
        let [from, to] = [from, to].map(|hours| SignedDuration::from_secs_f64(hours * 3600.0));
        Window { days: vec![day], from, to, zone: berlin() }
    }

    /// In UTC, and empty when it is open.
    fn opening(calendar: &Calendar, time: &str) -> String {
        let closed = calendar.closed_until(format!("{time}Z").parse().unwrap());
        closed.map(|closed| closed.until.strftime("%FT%R").to_string()).unwrap_or_default()
    }

    #[test]
    fn a_window_goes_by_the_clock_on_the_wall() {
        for (case, window, time, expected) in [
            ("it opens", window(Monday, 9.0, 16.0), "2027-01-04T08:00", ""),
            ("it closes", window(Monday, 9.0, 16.0), "2027-01-04T15:00", "2027-01-11T08:00"),
            ("summer", window(Monday, 9.0, 16.0), "2027-03-27T00:00", "2027-03-29T07:00"),
            ("overnight", window(Friday, 22.0, 2.0), "2027-01-09T00:30", ""),
            ("the night before", window(Friday, 22.0, 2.0), "2027-01-08T00:30", "2027-01-08T21:00"),
            ("all day", window(Friday, 0.0, 24.0), "2027-01-08T22:59", ""),
            ("a skipped start", window(Sunday, 2.5, 5.0), "2027-03-28T00:00", "2027-03-28T01:30"),
            ("an end after the skip", window(Sunday, 1.0, 5.0), "2027-03-28T03:00", "2027-04-03T23:00"),
            ("skipped whole", window(Sunday, 2.5, 3.0), "2027-03-28T00:00", "2027-04-04T00:30"),
            ("a repeated start", window(Sunday, 2.5, 5.0), "2027-10-31T00:00", "2027-10-31T00:30"),
        ] {
            assert_eq!(opening(&Calendar { windows: vec![window], freezes: Vec::new() }, time), expected, "{case}");
        }
    }

    #[test]
    fn a_freeze_includes_its_last_day_and_beats_every_window() {
        let (first_day, last_day) = (Date::constant(2027, 12, 18), Date::constant(2028, 1, 3));
        let freezes = vec![Freeze { first_day, last_day, zone: berlin(), reason: Some("year end".into()) }];
        let mut calendar = Calendar { windows: Vec::new(), freezes };
        assert_eq!(opening(&calendar, "2027-12-17T22:59"), "");
        assert_eq!(opening(&calendar, "2027-12-17T23:00"), "2028-01-03T23:00");
        calendar.windows = vec![window(Monday, 9.0, 16.0), window(Friday, 9.0, 12.0)];
        assert_eq!(opening(&calendar, "2027-12-17T12:00"), "2028-01-07T08:00");
        let closed = calendar.closed_until("2027-12-17T12:00Z".parse().unwrap()).unwrap();
        assert_eq!(closed.reason, "is frozen (year end) through 2028-01-03");
    }
}
