//! Spaces requests out once an API has throttled one, since the user's other automation shares its quota.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

const SECOND: Duration = Duration::from_secs(1);
/// Requests a second. Fewer replies than this say more of how little was asked than of the quota.
const LEAST_RATE: f64 = 5.0;
/// After a refusal the rate is this share of what the API had just accepted.
const FIRST_SHARE: f64 = 0.8;
/// Seconds after a refusal until the rate has doubled. As in TCP's CUBIC it grows slowly at first and then fast,
/// so that it stays near a real limit, and soon forgets a chance refusal.
const DOUBLING_TIME: f64 = 4.0;

#[derive(Default)]
pub struct Pace {
    /// When the recent good replies came.
    accepted: VecDeque<Instant>,
    refused_at: Option<Instant>,
    /// The number of good replies in the second before the refusal. Those that were on their way then count too.
    accepted_before: usize,
    last_sent: Option<Instant>,
}

impl Pace {
    pub fn note_sent(&mut self, now: Instant) {
        self.last_sent = Some(now);
    }

    pub fn note_accepted(&mut self, sent: Instant, now: Instant) {
        self.forget_older_than_a_second(now);
        self.accepted.push_back(now);
        self.accepted_before += usize::from(self.refused_at.is_some_and(|refused_at| sent <= refused_at));
    }

    /// A request that went out before the last refusal was known says nothing of the rate since.
    pub fn note_refused(&mut self, sent: Instant, now: Instant) {
        if self.refused_at.is_none_or(|refused_at| sent > refused_at) {
            self.forget_older_than_a_second(now);
            (self.refused_at, self.last_sent, self.accepted_before) = (Some(now), Some(now), self.accepted.len());
        }
    }

    fn forget_older_than_a_second(&mut self, now: Instant) {
        while self.accepted.pop_front_if(|time| now - *time > SECOND).is_some() {}
    }

    /// The time to leave between two requests.
    pub fn gap(&self, now: Instant) -> Duration {
        let Some(refused_at) = self.refused_at else { return Duration::ZERO };
        let growth = ((now - refused_at).as_secs_f64() / DOUBLING_TIME).powi(3);
        SECOND.div_f64((self.accepted_before as f64).max(LEAST_RATE) * FIRST_SHARE * (1.0 + growth))
    }

    pub fn idle_time(&self, now: Instant) -> Duration {
        self.last_sent.map_or(Duration::MAX, |sent| now - sent)
    }
}
