//! What every test stands on: a [`World`] to run the binary in, and handles on its clusters.

mod cluster;
mod faults;
mod guide;
mod output;
mod process;
mod programs;
mod real_kube;
mod rights;
mod sweep;
mod world;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;

pub use cluster::Cluster;
pub use faults::Fault;
pub use output::Output;
pub use process::{Killer, Process, Run};
pub use programs::{Daemon, Moto, tool};
pub use real_kube::{NAMESPACE_TOKEN, RealKube};
pub use rights::{documented_role, grant};
pub use sweep::{few_or_all, sweep, sweep_until, sweep_with};
pub use world::{GROUP, REGION, SUBSCRIPTION, World};

/// The longest that a test waits for anything.
const PATIENCE: Duration = Duration::from_secs(90);

/// Runs `future` on a shared runtime. Unlike `Runtime::block_on`, this works inside a hook.
pub fn block_on<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    let outcome = futures::executor::block_on(tokio::task::unconstrained(RUNTIME.spawn(future)));
    outcome.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// Waits until `holds`, and fails the test if it never does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn tags(pairs: &[(&str, &str)]) -> trueup::sandbox::Tags {
    pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect()
}
