use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::*;
use crate::api::{Api, Intent};
use crate::kind::{Interrupted, Session};
use crate::model::{Action, Address, Digest, Ending, Outcome, Progress};

const WANTED: u32 = 2;
const TIMEOUT: Duration = Duration::from_secs(20 * 60);

/// A number that should be [`WANTED`].
#[derive(Default)]
struct Counter {
    value: u32,
    /// When the last write begins to show.
    shows_at: Option<Instant>,
    lag: Duration,
    /// It is unhealthy for this long, from the start and after each write.
    unhealthy_for: Duration,
    unhealthy_until: Option<Instant>,
    /// What the next writes fail with, each with the value that somebody sets meanwhile.
    refusals: Vec<(u16, u32)>,
    writes: u32,
}

struct Fake(Mutex<Counter>);

fn diff(before: u32) -> Vec<Difference> {
    vec![Difference::new(["value"], before, WANTED)]
}

impl Fake {
    async fn write(&self) -> Result<()> {
        let mut counter = self.0.lock().unwrap();
        counter.writes += 1;
        if let Some((status, value)) = counter.refusals.pop() {
            counter.value = value;
            return Err(match status {
                409 => Stale::Moved("it moved".to_owned()).into(),
                _ => ApiError::from_reply(status, "", "refused", None).into(),
            });
        }
        counter.shows_at = Some(Instant::now() + counter.lag);
        counter.unhealthy_until = Some(Instant::now() + counter.unhealthy_for);
        Ok(())
    }
}

impl Resource for Fake {
    fn examine<'a>(&'a self, _: &'a Task) -> BoxFuture<'a, Result<Outcome<PendingWrite<'a>>>> {
        let mut counter = self.0.lock().unwrap();
        let now = Instant::now();
        if counter.shows_at.is_some_and(|at| at <= now) {
            counter.value = WANTED;
        }
        let unhealthy_for = counter.unhealthy_for;
        let outcome = if now < *counter.unhealthy_until.get_or_insert(now + unhealthy_for) {
            Outcome::wait(Health::unhealthy("it is unhealthy".to_owned(), Duration::from_secs(90)))
        } else if counter.value == WANTED {
            Outcome::in_sync()
        } else {
            Outcome::change(Proposal::new(Action::Update, diff(counter.value), self.write().boxed()))
        };
        std::future::ready(Ok(outcome)).boxed()
    }

    fn digest(&self, _: Option<&str>) -> Digest {
        Digest::default()
    }

    fn heals_slowly(&self) -> bool {
        false
    }
}

struct Silence;

impl Progress for Silence {
    fn stage(&self, _: &str, _: usize) {}
    fn waiting(&self, _: &str) {}
    fn started(&self, _: &Change) {}
    fn status(&self, _: &Address, _: &str) {}
    fn finished(&self, _: &Ending) {}
}

/// Applies the change from 0, and gives the result and the number of writes.
async fn apply(counter: Counter, stop: CancellationToken) -> (Result<Vec<String>>, u32) {
    let approved = Change::example(Action::Update, diff(0));
    let session = Arc::new(Session::new("test", Api::new(Intent::Write, 1), Default::default()));
    let task = Task::new(session, approved.address.clone(), TIMEOUT, stop, Arc::new(Silence));
    let fake = Fake(Mutex::new(counter));
    (converge(&task, &fake, &approved).await, fake.0.into_inner().unwrap().writes)
}

#[tokio::test(start_paused = true)]
async fn it_ends_as_the_resource_allows() {
    let seconds = Duration::from_secs;
    let refused = |refusals: &[(u16, u32)]| Counter { refusals: refusals.to_vec(), ..Counter::default() };
    let cases = [
        ("a plain write", Counter::default(), None, 1),
        ("done by somebody else", Counter { value: WANTED, ..Counter::default() }, None, 0),
        ("moved since the plan", Counter { value: 1, ..Counter::default() }, Some("has changed since the plan"), 0),
        ("a read that lags", Counter { lag: seconds(40), ..Counter::default() }, None, 1),
        ("put back for good", Counter { lag: TIMEOUT, ..Counter::default() }, Some("did not change"), 1),
        ("a grace period for each write", Counter { unhealthy_for: seconds(60), ..Counter::default() }, None, 1),
        (
            "unhealthy for too long",
            Counter { unhealthy_for: seconds(200), ..Counter::default() },
            Some("it is unhealthy"),
            0,
        ),
        ("throttled for long", refused(&[(429, 0); 40]), None, 41),
        ("edited while throttled", refused(&[(429, 1)]), Some("has changed since the plan"), 1),
        ("a lost reply", refused(&[(503, WANTED)]), None, 1),
        ("an outage", refused(&[(503, 0); 9]), Some("refused"), 6),
        ("a refusal", refused(&[(400, 0)]), Some("refused"), 1),
        ("a conflict", refused(&[(409, 0)]), None, 2),
        ("conflicts without end", refused(&[(409, 0); 40]), Some("it moved"), 31),
    ];
    for (name, counter, failure, expected_writes) in cases {
        let (result, writes) = apply(counter, CancellationToken::new()).await;
        match (result, failure) {
            (Ok(_), None) => {}
            (Err(error), Some(failure)) if error.to_string().contains(failure) => {}
            (result, _) => panic!("{name}: {result:?}"),
        }
        assert_eq!(writes, expected_writes, "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_signal_ends_a_wait_and_no_write_follows() {
    let stop = CancellationToken::new();
    let signal = async {
        tokio::time::sleep(Duration::from_secs(10)).await;
        stop.cancel();
    };
    let counter = Counter { unhealthy_for: Duration::from_secs(60), ..Counter::default() };
    let ((result, writes), ()) = tokio::join!(apply(counter, stop.clone()), signal);
    assert!(result.unwrap_err().is::<Interrupted>());
    assert_eq!(writes, 0);
}
