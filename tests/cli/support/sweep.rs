//! Strikes at every write of a run in turn, and proves that a second run finishes the job.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use regex::Regex;
use trueup::sandbox::Request;

use super::{Fault, World};

/// What a test with many cases tries: `all` in CI, and a `few` in a quick run.
pub fn few_or_all<T>(few: T, all: T) -> T {
    if std::env::var_os("TRUEUP_FULL_SWEEPS").is_some() { all } else { few }
}

/// For each write that `arguments` sends and each [`Fault`]: runs them with that fault in a copy of
/// the world from `prepare`, runs them again, and hands the copy to `check` once its plan is empty.
///
/// `prepare` does all that comes before the run, such as an earlier apply or `plan --out`.
/// A quick run strikes only once: at the middle write, with the first fault.
pub fn sweep(prepare: impl FnOnce() -> World, arguments: &[&str], check: impl Fn(&World)) {
    sweep_with(&[Fault::KillAfter, Fault::KillBefore, Fault::DropReply], &prepare(), arguments, check);
}

pub fn sweep_with(faults: &[Fault], start: &World, arguments: &[&str], check: impl Fn(&World)) {
    strike_each_write(faults, start, arguments, 0, |world| {
        world.assert_in_sync();
        check(world);
    });
}

/// For a run that ends with this exit code, and leaves something to plan.
pub fn sweep_until(start: &World, arguments: &[&str], code: i32, check: impl Fn(&World)) {
    strike_each_write(&[Fault::KillAfter, Fault::KillBefore, Fault::DropReply], start, arguments, code, check);
}

fn strike_each_write(faults: &[Fault], start: &World, arguments: &[&str], code: i32, check: impl Fn(&World)) {
    let undisturbed = start.fork();
    undisturbed.run(arguments).exits(code);
    // Changes run at once, in no fixed order, so a write is known by its name and its turn under that name.
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for write in undisturbed.writes().iter().filter(|write| write.status < Some(300)) {
        *counts.entry(name(write)).or_default() += 1;
    }
    assert!(!counts.is_empty(), "the run wrote nothing");
    // Only after the writes are counted, since a check may write too.
    check(&undisturbed);
    let writes: Vec<_> = counts.iter().flat_map(|(write, count)| (0..*count).map(move |turn| (write, turn))).collect();
    let middle = writes.len() / 2;
    for &fault in few_or_all(&faults[..1], faults) {
        for &(write, turn) in few_or_all(&writes[middle..=middle], &writes[..]) {
            // A failing test shows what it printed, and so where the sweep was.
            println!("{fault:?} at turn {turn} of {write}");
            let world = start.fork();
            let (wanted, mut turns) = (write.clone(), 0..);
            let has_struck = world.strike(fault, move |write| name(write) == wanted && turns.next() == Some(turn));
            let first = world.run(arguments);
            world.clear_hooks();
            // A pod that is quick to log in can save a later write to the same object.
            assert!(has_struck.load(Ordering::SeqCst) || turn > 0, "that write never came\n{first}");
            if fault != Fault::DropReply && has_struck.load(Ordering::SeqCst) {
                assert_eq!(first.code, -libc::SIGKILL, "{first}");
                world.run(arguments).exits(code);
            } else {
                first.exits(code);
            }
            check(&world);
        }
    }
}

/// Without the tailnet's ids, which differ from run to run.
fn name(write: &Request) -> String {
    static ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+CNTRL").unwrap());
    let addon = write.json()["addonName"].as_str().unwrap_or_default().to_owned();
    format!("{} {} {} {addon}", write.cluster, write.method, ID.replace_all(&write.path, "ID"))
}
