//! The terms under which one change may send requests: not after a signal or its time-out, and no
//! write on a read that has grown old. They hold for all that its task sends, whatever the client.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::ApiError;
use super::limiter::Priority;
use super::retry::Repeat;
use crate::clock::{Backoff, Clock};

/// How long one read of a round may wait, in a queue or for retries, before the earlier ones count as old.
const LONGEST_HOLDUP: Duration = Duration::from_secs(2);
/// A reply may tell the state at the moment that its request was sent, so a slow one is old when it arrives.
const LONGEST_REPLY: Duration = Duration::from_secs(2);

tokio::task_local! {
    static CURRENT: Arc<Permit>;
}

pub struct Permit {
    stop: CancellationToken,
    deadline: Instant,
    state: Mutex<State>,
}

struct State {
    round: Round,
    /// The longest time that a read of this round took to be answered.
    slowest_reply: Duration,
    /// It grows when a write is turned away for a slow reply, or an API that is always slow would get no write.
    reply_limit: Duration,
    /// Its last write was turned away, so it has waited its turn in the queue already.
    is_returning: bool,
    has_written: bool,
    accepted_writes: u32,
    /// It lasts from round to round, so that a write which is refused again waits longer.
    backoff: Backoff,
}

/// A round is some reads, a plan, and the writes that follow from it.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    NothingRead,
    Fresh,
    Old,
    Writing,
    /// One of its writes was held up, so the reads are too old for a write with no precondition.
    WritingLate,
}

impl Permit {
    pub fn new(stop: CancellationToken, timeout: Duration, clock: &Clock) -> Arc<Self> {
        const FAR_ENOUGH: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        let state = State {
            round: Round::NothingRead,
            slowest_reply: Duration::ZERO,
            reply_limit: LONGEST_REPLY,
            is_returning: false,
            has_written: false,
            accepted_writes: 0,
            backoff: clock.retry_backoff(),
        };
        Arc::new(Self { stop, deadline: Instant::now() + timeout.min(FAR_ENOUGH), state: Mutex::new(state) })
    }

    /// Runs one round under these terms.
    pub async fn round<T>(self: &Arc<Self>, round: impl Future<Output = T>) -> T {
        self.state().round = Round::NothingRead;
        self.state().slowest_reply = Duration::ZERO;
        CURRENT.scope(self.clone(), round).await
    }

    /// `None` outside a change, as while planning.
    pub(super) fn current() -> Option<Arc<Self>> {
        CURRENT.try_with(Arc::clone).ok()
    }

    /// Whether this is a round of a change, and no plan.
    pub fn is_in_force() -> bool {
        Self::current().is_some()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_interrupted(&self) -> bool {
        self.stop.is_cancelled()
    }

    pub fn is_overdue(&self) -> bool {
        Instant::now() >= self.deadline
    }

    /// Whether a write has gone out that was not plainly refused.
    pub fn has_written(&self) -> bool {
        self.state().has_written
    }

    /// `None` if a signal or the time-out comes while it is still pending.
    pub async fn unless_ended<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            result = wait => Some(result),
            () = self.stop.cancelled() => None,
            () = tokio::time::sleep_until(self.deadline) => None,
        }
    }

    /// The reads that stand between a round's first and its write go ahead of other changes' reads.
    /// Otherwise a busy quota would make every first read old, and nothing would ever be written.
    pub(super) fn priority(&self) -> Priority {
        let state = self.state();
        match state.round {
            Round::Fresh => Priority::Urgent,
            Round::NothingRead if state.is_returning => Priority::Urgent,
            _ => Priority::Ordinary,
        }
    }

    /// A read waited for `holdup` to be sent for the last time, and then for `reply` to be answered.
    pub(super) fn note_read(&self, holdup: Duration, reply: Duration) {
        let mut state = self.state();
        state.slowest_reply = state.slowest_reply.max(reply);
        state.round = match state.round {
            Round::NothingRead | Round::Fresh if reply > state.reply_limit => Round::Old,
            Round::NothingRead => Round::Fresh,
            Round::Fresh if holdup > LONGEST_HOLDUP => Round::Old,
            other => other,
        };
    }

    pub(super) fn check_not_ended(&self, what: &str) -> Result<(), ApiError> {
        if self.is_interrupted() || self.is_overdue() {
            return Err(ApiError::withheld(format!("{what} was not sent")));
        }
        Ok(())
    }

    pub(super) fn begin_write(&self, what: &str, repeat: Repeat) -> Result<(), ApiError> {
        let mut state = self.state();
        match (state.round, repeat) {
            (Round::WritingLate, Repeat::Conditional) => {}
            (Round::Old | Round::WritingLate, _) => {
                state.is_returning = true;
                if state.slowest_reply > state.reply_limit {
                    state.reply_limit = state.slowest_reply * 2;
                }
                return Err(ApiError::withheld(format!("{what} was not sent, since the read behind it has grown old")));
            }
            _ => state.round = Round::Writing,
        }
        Ok(())
    }

    /// As [`Permit::note_read`], for a write that may be sent again.
    pub(super) fn note_conditional_write(&self, holdup: Duration) {
        if holdup > LONGEST_HOLDUP {
            self.state().round = Round::WritingLate;
        }
    }

    pub fn accepted_writes(&self) -> u32 {
        self.state().accepted_writes
    }

    pub(super) fn note_inconclusive_write(&self) {
        self.state().has_written = true;
    }

    pub(super) fn note_accepted_write(&self) {
        let mut state = self.state();
        state.accepted_writes += 1;
        state.has_written = true;
        state.is_returning = false;
        state.reply_limit = LONGEST_REPLY;
    }

    /// The pause to make before reading again.
    pub(super) fn note_throttled_write(&self) -> Duration {
        let mut state = self.state();
        state.is_returning = true;
        state.backoff.next_pause()
    }
}
