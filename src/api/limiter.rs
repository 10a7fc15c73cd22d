//! Bounds the requests in flight against one quota, and adapts the bound to its replies.
//!
//! The bound doubles while replies are good and halves on throttling, since the user's other
//! automation shares the quota. After the first throttle it grows by one per round of requests,
//! and the requests are [paced](super::pace) too.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::pace::Pace;
use crate::clock::Clock;

const FIRST_BOUND: usize = 32;
const MOST: usize = 128;
const LEAST: usize = 4;
/// A timer cannot keep a shorter gap between requests.
const TIMER_STEP: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority {
    Ordinary,
    Urgent,
}

pub struct Limiter {
    /// For the time limits and back-offs of its requests.
    pub(super) clock: Clock,
    slots: Semaphore,
    /// Ordinary requests pass it one at a time, so that an urgent one finds at most one of them ahead.
    turnstile: tokio::sync::Mutex<()>,
    window: Mutex<Window>,
    pace: Mutex<Pace>,
    /// Paced requests wait here, in the order in which they came.
    line: tokio::sync::Mutex<()>,
}

struct Window {
    bound: f64,
    ceiling: usize,
    issued: usize,
    /// Counts the halvings, so that one burst of refusals halves the bound once.
    epoch: u32,
}

pub struct Slot<'a> {
    limiter: &'a Limiter,
    epoch: u32,
}

impl Limiter {
    fn new(parallelism: usize, clock: Clock) -> Self {
        let ceiling = parallelism.min(MOST);
        let issued = ceiling.min(FIRST_BOUND);
        Self {
            clock,
            slots: Semaphore::new(issued),
            turnstile: tokio::sync::Mutex::new(()),
            window: Mutex::new(Window { bound: issued as f64, ceiling, issued, epoch: 0 }),
            pace: Mutex::default(),
            line: tokio::sync::Mutex::new(()),
        }
    }

    pub(super) fn pace(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until the pace allows another request.
    pub(super) async fn turn(&self) {
        let _first_in_line = self.line.lock().await;
        let wait = {
            let (pace, now) = (self.pace(), Instant::now());
            self.clock.scaled(pace.gap(now)).saturating_sub(pace.idle_time(now))
        };
        if wait >= TIMER_STEP {
            tokio::time::sleep(wait).await;
        }
        self.pace().note_sent(Instant::now());
    }

    fn window(&self) -> MutexGuard<'_, Window> {
        self.window.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A slot with no wait. If none is free, the next one that is given back pays for it.
    pub fn slot_now(&self) -> Slot<'_> {
        let mut window = self.window();
        match self.slots.try_acquire() {
            Ok(permit) => permit.forget(),
            Err(_) => window.issued += 1,
        }
        Slot { limiter: self, epoch: window.epoch }
    }

    pub async fn slot(&self, priority: Priority) -> Slot<'_> {
        let _turn = match priority {
            Priority::Ordinary => Some(self.turnstile.lock().await),
            Priority::Urgent => None,
        };
        if let Ok(permit) = self.slots.acquire().await {
            permit.forget();
        }
        Slot { limiter: self, epoch: self.window().epoch }
    }
}

impl Slot<'_> {
    pub fn answered(&self) {
        let mut window = self.limiter.window();
        let step = if window.epoch == 0 { 1.0 } else { 1.0 / window.bound };
        window.bound = (window.bound + step).min(window.ceiling as f64);
        if window.issued < window.bound as usize {
            window.issued += 1;
            self.limiter.slots.add_permits(1);
        }
    }

    /// The slot to keep while backing off, unless the bound has no room for it any more.
    pub fn throttled(self) -> Option<Self> {
        let mut window = self.limiter.window();
        if window.epoch == self.epoch {
            window.epoch += 1;
            window.bound = (window.bound / 2.0).max(LEAST.min(window.ceiling) as f64);
            let surplus = window.issued.saturating_sub(window.bound as usize);
            window.issued -= self.limiter.slots.forget_permits(surplus);
        }
        let has_room = window.issued <= window.bound as usize;
        drop(window);
        has_room.then_some(self)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut window = self.limiter.window();
        if window.issued > window.bound as usize {
            window.issued -= 1;
        } else {
            self.limiter.slots.add_permits(1);
        }
    }
}

/// One limiter per quota: an account and region, a subscription, a cluster.
pub struct Limiters {
    parallelism: usize,
    clock: Clock,
    by_quota: Mutex<HashMap<String, Arc<Limiter>>>,
}

impl Limiters {
    pub fn new(parallelism: usize, clock: &Clock) -> Self {
        Self { parallelism, clock: clock.clone(), by_quota: Mutex::default() }
    }

    pub fn of(&self, quota: String) -> Arc<Limiter> {
        let mut by_quota = self.by_quota.lock().unwrap_or_else(PoisonError::into_inner);
        by_quota.entry(quota).or_insert_with(|| Arc::new(Limiter::new(self.parallelism, self.clock.clone()))).clone()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn take_all(limiter: &Limiter) -> Vec<Slot<'_>> {
        std::iter::from_fn(|| limiter.slot(Priority::Ordinary).now_or_never()).collect()
    }

    fn answer(limiter: &Limiter, replies: usize) {
        (0..replies).for_each(|_| limiter.slot_now().answered());
    }

    #[test]
    fn the_bound_grows_with_good_replies_up_to_its_ceiling() {
        for (parallelism, replies, bound) in [(512, 0, 32), (512, 32, 64), (512, 500, 128), (10, 500, 10), (1, 5, 1)] {
            let limiter = Limiter::new(parallelism, Clock::default());
            answer(&limiter, replies);
            assert_eq!(take_all(&limiter).len(), bound, "{parallelism} after {replies}");
        }
    }

    #[test]
    fn a_burst_of_refusals_halves_the_bound_once_and_never_below_the_least() {
        let limiter = Limiter::new(512, Clock::default());
        for bound in [16, 8, 4, 4] {
            take_all(&limiter).into_iter().for_each(|slot| drop(slot.throttled()));
            assert_eq!(take_all(&limiter).len(), bound);
        }
        answer(&limiter, 5);
        assert_eq!(take_all(&limiter).len(), 5, "it grows by one a round");
    }

    #[test]
    fn a_slot_taken_past_the_bound_is_paid_back() {
        let limiter = Limiter::new(2, Clock::default());
        let (mut held, extra) = (take_all(&limiter), limiter.slot_now());
        held.pop();
        assert!(take_all(&limiter).is_empty());
        drop((held, extra));
        assert_eq!(take_all(&limiter).len(), 2);
    }

    #[test]
    fn an_urgent_request_passes_the_queue() {
        let limiter = Limiter::new(1, Clock::default());
        let held = take_all(&limiter);
        let mut queue =
            [Priority::Ordinary, Priority::Ordinary, Priority::Urgent].map(|one| Box::pin(limiter.slot(one)));
        assert!(queue.iter_mut().all(|waiting| waiting.now_or_never().is_none()));
        drop(held);
        let [first, second, urgent] = &mut queue;
        drop(first.now_or_never().unwrap());
        assert!(second.now_or_never().is_none());
        assert!(urgent.now_or_never().is_some());
    }
}
