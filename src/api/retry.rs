//! Sends one request under a limiter and a time limit, and repeats it where that is safe.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::error::{ApiError, Class};
use super::limiter::{Limiter, Priority, Slot};
use super::permit::Permit;
use crate::clock::Clock;

const MOST_TRANSIENT_FAILURES: u32 = 6;
const MOST_RENEWALS: u32 = 2;
/// A request this slow gives up its slot, so that a dead cluster does not hold up the others.
const SLOW: Duration = Duration::from_secs(2);

/// What is safe to do when a request is refused, or its fate is unknown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repeat {
    Read,
    /// A write that names the version of what it changes, so that it fails once that has moved. Its first
    /// attempt goes out even after a signal, since it may store a key that has just been made.
    Conditional,
    /// Any other write. After a pause it could undo someone's edit, so apply reads and plans again.
    Never,
}

impl Repeat {
    /// The time for one attempt, and for all of them.
    fn limits(self, clock: &Clock) -> (Duration, Duration) {
        let (attempt, total) = if self == Repeat::Read { (10, 24) } else { (30, 300) };
        (clock.scaled_limit(Duration::from_secs(attempt)), clock.scaled_limit(Duration::from_secs(total)))
    }
}

/// `what` names the request in messages and logs, so it must hold no secret.
pub async fn send<T, F>(limiter: &Limiter, repeat: Repeat, what: &str, attempt: impl Fn() -> F) -> Result<T, ApiError>
where
    F: Future<Output = Result<T, ApiError>>,
{
    let permit = Permit::current();
    let request = Request { limiter, repeat, what, permit: permit.as_deref() };
    if let Some(permit) = request.permit.filter(|_| repeat != Repeat::Read) {
        permit.begin_write(what, repeat)?;
    }
    match repeat {
        Repeat::Read | Repeat::Conditional => request.with_retries(attempt).await,
        Repeat::Never => request.once(attempt).await,
    }
}

struct Request<'a> {
    limiter: &'a Limiter,
    repeat: Repeat,
    what: &'a str,
    permit: Option<&'a Permit>,
}

impl<'a> Request<'a> {
    async fn once<T, F: Future<Output = Result<T, ApiError>>>(&self, attempt: impl Fn() -> F) -> Result<T, ApiError> {
        if let Some(permit) = self.permit {
            permit.check_not_ended(self.what)?;
        }
        let mut slot = Some(self.slot().await?);
        let result = self.attempt(&mut slot, self.repeat.limits(&self.limiter.clock).0, &attempt).await;
        let (Err(error), Some(permit)) = (&result, self.permit) else { return result };
        let mut pause = error.retry_after.unwrap_or_default();
        if error.class == Class::Throttled {
            pause += permit.note_throttled_write();
        }
        self.pause(pause, slot.filter(|_| error.class == Class::Throttled)).await;
        result
    }

    async fn with_retries<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, ApiError>
    where
        F: Future<Output = Result<T, ApiError>>,
    {
        let asked = Instant::now();
        let (per_attempt, mut left) = self.repeat.limits(&self.limiter.clock);
        let mut backoff = self.limiter.clock.retry_backoff();
        let mut failures = Failures::default();
        let mut slot = None;
        loop {
            if slot.is_none() {
                slot = Some(self.slot().await?);
            }
            if self.repeat == Repeat::Read {
                self.waiting(self.limiter.turn()).await?;
            }
            let started = Instant::now();
            let result = self.attempt(&mut slot, per_attempt.min(left), &attempt).await;
            let error = match result {
                Err(error) if error.class != Class::Final => error,
                // A 404 is an answer too.
                answered => {
                    match (self.permit, self.repeat) {
                        (Some(permit), Repeat::Read) => permit.note_read(started - asked, started.elapsed()),
                        (Some(permit), _) => permit.note_conditional_write(started - asked),
                        (None, _) => {}
                    }
                    return answered;
                }
            };
            let pause = error.retry_after.unwrap_or_default() + backoff.next_pause();
            left = left.saturating_sub(started.elapsed() + pause);
            if !failures.allow_another(error.class) || left < per_attempt / 10 {
                return Err(error);
            }
            slot = self.pause(pause, slot.filter(|_| error.class == Class::Throttled)).await;
            if let Some(permit) = self.permit {
                permit.check_not_ended(self.what)?;
            }
        }
    }

    /// A write never queues, since its read would grow old. The reads before it have waited their turn.
    async fn slot(&self) -> Result<Slot<'a>, ApiError> {
        if self.repeat != Repeat::Read {
            return Ok(self.limiter.slot_now());
        }
        self.waiting(self.limiter.slot(self.permit.map_or(Priority::Ordinary, Permit::priority))).await
    }

    async fn waiting<T>(&self, queue: impl Future<Output = T>) -> Result<T, ApiError> {
        let Some(permit) = self.permit else { return Ok(queue.await) };
        permit.unless_ended(queue).await.ok_or_else(|| ApiError::withheld(format!("{} waits for its turn", self.what)))
    }

    /// Sends it once, and tells the limiter how that went. The slot is left only if it may be kept.
    async fn attempt<T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        slot: &mut Option<Slot<'a>>,
        limit: Duration,
        attempt: &impl Fn() -> F,
    ) -> Result<T, ApiError> {
        let (what, started) = (self.what, Instant::now());
        self.limiter.pace().note_sent(started);
        // Boxed only now: an SDK's future is large, and thousands may be waiting for a slot.
        let mut reply = pin!(timeout(limit, Box::pin(attempt())));
        let reply = match timeout(SLOW, &mut reply).await {
            Ok(reply) => reply,
            Err(_) => {
                *slot = None;
                reply.await
            }
        };
        let result = reply.unwrap_or_else(|_| {
            Err(ApiError::unanswered(format!("{what} got no answer in time; check the network path to the API")))
        });
        tracing::debug!("{what}: {} in {:.0?}", verdict(result.as_ref().err()), started.elapsed());

        let class = result.as_ref().err().map(|error| error.class);
        match class {
            None => {
                self.limiter.pace().note_accepted(started, Instant::now());
                slot.iter().for_each(Slot::answered);
            }
            Some(Class::Throttled) => {
                self.limiter.pace().note_refused(started, Instant::now());
                *slot = slot.take().and_then(Slot::throttled);
            }
            Some(_) => {}
        }
        match (self.permit.filter(|_| self.repeat != Repeat::Read), class) {
            (Some(permit), None) => permit.note_accepted_write(),
            (Some(permit), Some(Class::Transient)) => permit.note_inconclusive_write(),
            _ => {}
        }
        result
    }

    /// Holding a slot through the pause is what slows the others down. But a quota that asks for
    /// long pauses must not stall requests that it does not cover.
    async fn pause(&self, pause: Duration, slot: Option<Slot<'a>>) -> Option<Slot<'a>> {
        let slot = slot.filter(|_| pause <= SLOW * 2);
        match self.permit {
            Some(permit) => drop(permit.unless_ended(sleep(pause)).await),
            None => sleep(pause).await,
        }
        slot
    }
}

fn verdict(error: Option<&ApiError>) -> String {
    match error {
        None => "ok".to_owned(),
        Some(ApiError { status: Some(status), .. }) => status.to_string(),
        Some(ApiError { cause: Some(cause), .. }) => {
            format!("failed ({})", crate::text::redact::scrub(&cause.to_string()))
        }
        Some(_) => "failed".to_owned(),
    }
}

/// Counts a request's failures against their limits.
#[derive(Default)]
pub struct Failures {
    transient: u32,
    renewals: u32,
}

impl Failures {
    /// Counts one, and says whether another try may follow. Throttling is bounded by time alone.
    pub fn allow_another(&mut self, class: Class) -> bool {
        match class {
            Class::Throttled | Class::Withheld => true,
            Class::Expired => {
                self.renewals += 1;
                self.renewals <= MOST_RENEWALS
            }
            Class::Transient => {
                self.transient += 1;
                self.transient < MOST_TRANSIENT_FAILURES
            }
            Class::Final => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use tokio_util::sync::CancellationToken;

    use super::super::limiter::Limiters;
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    /// Answers with each status in turn, and then with the last for ever. Gives the class of the
    /// error that it ends in, and the number of attempts.
    async fn answered(limiter: &Limiter, repeat: Repeat, statuses: &[u16]) -> (Option<Class>, usize) {
        let attempts = Cell::new(0);
        let result = send(limiter, repeat, "it", || async {
            match statuses[attempts.replace(attempts.get() + 1).min(statuses.len() - 1)] {
                200 => Ok(()),
                401 => Err(ApiError { class: Class::Expired, ..ApiError::fatal("expired") }),
                status => Err(ApiError::from_reply(status, "", "no", None)),
            }
        });
        (result.await.err().map(|error| error.class), attempts.get())
    }

    #[tokio::test(start_paused = true)]
    async fn only_reads_and_conditional_writes_are_sent_again() {
        let limiter = Limiters::new(8, &Clock::default()).of(String::new());
        for (repeat, statuses, expected) in [
            (Repeat::Read, &[429, 503, 401, 200][..], (None, 4)),
            (Repeat::Read, &[500], (Some(Class::Transient), 6)),
            (Repeat::Read, &[401], (Some(Class::Expired), 3)),
            (Repeat::Read, &[400], (Some(Class::Final), 1)),
            (Repeat::Conditional, &[429, 503, 200], (None, 3)),
            (Repeat::Never, &[429, 200], (Some(Class::Throttled), 1)),
            (Repeat::Never, &[503, 200], (Some(Class::Transient), 1)),
            (Repeat::Never, &[401, 200], (Some(Class::Expired), 1)),
        ] {
            let permit = Permit::new(CancellationToken::new(), MINUTE, &Clock::default());
            assert_eq!(permit.round(answered(&limiter, repeat, statuses)).await, expected, "{repeat:?} {statuses:?}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_read_that_is_always_throttled_gives_up_in_time() {
        let started = Instant::now();
        let (class, _) = answered(&Limiters::new(8, &Clock::default()).of(String::new()), Repeat::Read, &[429]).await;
        assert_eq!(class, Some(Class::Throttled));
        assert!(started.elapsed() <= Duration::from_secs(24));
    }

    /// Sends 700 reads to a token bucket. Gives the share that it refused, and the seconds taken.
    async fn under_a_limit(rate: f64, burst: f64, latency: Duration) -> (f64, f64) {
        const READS: u32 = 700;
        let limiter = Limiters::new(512, &Clock::default()).of(String::new());
        let started = Instant::now();
        let (bucket, refused) = (Cell::new((burst, started)), Cell::new(0));
        let reply = || async {
            sleep(latency / 2).await;
            let (tokens, filled) = bucket.get();
            let tokens = (tokens + filled.elapsed().as_secs_f64() * rate).min(burst);
            let is_accepted = tokens >= 1.0;
            bucket.set((tokens - f64::from(is_accepted), Instant::now()));
            refused.set(refused.get() + u32::from(!is_accepted));
            sleep(latency / 2).await;
            if is_accepted { Ok(()) } else { Err(ApiError::from_reply(429, "", "no", None)) }
        };
        futures::future::try_join_all((0..READS).map(|_| send(&limiter, Repeat::Read, "it", reply))).await.unwrap();
        (f64::from(refused.get()) / f64::from(READS + refused.get()), started.elapsed().as_secs_f64())
    }

    #[tokio::test(start_paused = true)]
    async fn under_a_rate_limit_few_requests_are_refused_and_the_rate_is_used() {
        for (rate, burst, milliseconds) in
            [(10.0, 10.0, 50), (20.0, 20.0, 50), (20.0, 20.0, 200), (20.0, 5.0, 50), (50.0, 50.0, 50)]
        {
            let (refused, seconds) = under_a_limit(rate, burst, Duration::from_millis(milliseconds)).await;
            let slowness = seconds / (700.0 / rate);
            assert!(refused < 0.1 && slowness < 1.2, "{rate}/s, {burst}, {milliseconds} ms: {refused}, {slowness}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_write_is_withheld_when_a_later_read_was_held_up() {
        let limiter = Limiters::new(8, &Clock::default()).of(String::new());
        let slow = &[429, 429, 429, 429, 429, 429, 200][..];
        for (reads, expected) in [([slow, &[200]], (None, 1)), ([&[200], slow], (Some(Class::Withheld), 0))] {
            let round = async {
                for statuses in reads {
                    answered(&limiter, Repeat::Read, statuses).await;
                }
                answered(&limiter, Repeat::Never, &[200]).await
            };
            assert_eq!(Permit::new(CancellationToken::new(), MINUTE, &Clock::default()).round(round).await, expected);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_reply_costs_one_more_round_even_where_every_reply_is_slow() {
        let limiter = Limiters::new(8, &Clock::default()).of(String::new());
        for seconds in [[5, 0], [0, 5], [5, 5]] {
            let round = || async {
                for seconds in seconds {
                    let reply = || async {
                        sleep(Duration::from_secs(seconds)).await;
                        Ok(())
                    };
                    send(&limiter, Repeat::Read, "it", reply).await.unwrap();
                }
                answered(&limiter, Repeat::Never, &[200]).await
            };
            let permit = Permit::new(CancellationToken::new(), MINUTE, &Clock::default());
            assert_eq!(permit.round(round()).await, (Some(Class::Withheld), 0), "{seconds:?}");
            assert_eq!(permit.round(round()).await, (None, 1), "{seconds:?}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn after_a_write_that_was_held_up_only_conditional_ones_follow() {
        let limiter = Limiters::new(8, &Clock::default()).of(String::new());
        let round = async {
            answered(&limiter, Repeat::Read, &[200]).await;
            answered(&limiter, Repeat::Conditional, &[429, 429, 429, 429, 429, 429, 200]).await;
            [answered(&limiter, Repeat::Conditional, &[200]).await, answered(&limiter, Repeat::Never, &[200]).await]
        };
        let answers = Permit::new(CancellationToken::new(), MINUTE, &Clock::default()).round(round).await;
        assert_eq!(answers, [(None, 1), (Some(Class::Withheld), 0)]);
    }

    #[tokio::test(start_paused = true)]
    async fn the_queue_ends_at_a_signal_or_the_time_out_and_no_write_follows() {
        let limiter = Limiters::new(1, &Clock::default()).of(String::new());
        let _full = limiter.slot_now();
        let signalled = CancellationToken::new();
        signalled.cancel();
        for permit in [
            Permit::new(signalled, MINUTE, &Clock::default()),
            Permit::new(CancellationToken::new(), MINUTE, &Clock::default()),
        ] {
            for repeat in [Repeat::Read, Repeat::Never] {
                assert_eq!(permit.round(answered(&limiter, repeat, &[200])).await, (Some(Class::Withheld), 0));
            }
            assert!(!permit.has_written());
        }
    }
}
