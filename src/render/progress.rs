//! Progress on standard error: a few live lines at a terminal, else a plain line for each event.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::text::{BOLD, GREEN, RED};
use super::{fold, inert};
use crate::clock::Clock;
use crate::model::{Address, Change, Ending, Progress, State};
use crate::text::{list_some, redact};

const HEARTBEAT: Duration = Duration::from_secs(15);
const REDRAW: Duration = Duration::from_millis(100);
const MOST_LIVE_LINES: usize = 8;
/// A larger stage shows only its counts and its failures, unless all is to be listed.
const MOST_CHANGES_TO_NARRATE: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Verbosity {
    Quiet,
    Normal,
    /// Each change is narrated, however large its stage.
    ListAll,
}

pub struct Narrator {
    display: Display,
    verbosity: Verbosity,
    stage: Mutex<Stage>,
}

enum Display {
    Quiet,
    Lines,
    Live(ProgressBar),
}

enum Activity {
    /// No stage has begun. A signal can end changes even then.
    Idle,
    Waiting {
        title: String,
    },
    Changing {
        title: String,
        total: usize,
    },
}

struct Stage {
    activity: Activity,
    done: usize,
    failed: usize,
    /// What each running change is doing.
    running: BTreeMap<Address, String>,
    began: Instant,
    last_line: Instant,
}

impl Stage {
    fn new(activity: Activity) -> Self {
        Self {
            activity,
            done: 0,
            failed: 0,
            running: BTreeMap::new(),
            began: Instant::now(),
            last_line: Instant::now(),
        }
    }

    fn is_large(&self) -> bool {
        matches!(self.activity, Activity::Changing { total, .. } if total > MOST_CHANGES_TO_NARRATE)
    }

    /// The title and how far the stage has come. `None` before the first stage.
    fn headline(&self) -> Option<String> {
        let elapsed = humantime::format_duration(Duration::from_secs(self.began.elapsed().as_secs()));
        let part = |count: usize, word| if count > 0 { format!(", {count} {word}") } else { String::new() };
        match &self.activity {
            Activity::Idle => None,
            Activity::Waiting { title } => Some(format!("{title} [{elapsed}]")),
            Activity::Changing { title, total } => Some(format!(
                "{title}: {}/{total} done{}{} [{elapsed}]",
                self.done,
                part(self.running.len(), "running"),
                part(self.failed, "failed")
            )),
        }
    }
}

impl Narrator {
    pub fn new(verbosity: Verbosity) -> Self {
        let is_live = std::io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        let display = if verbosity == Verbosity::Quiet {
            Display::Quiet
        } else if is_live {
            Display::Live(ProgressBar::new_spinner().with_style(ProgressStyle::default_spinner()))
        } else {
            Display::Lines
        };
        Self { display, verbosity, stage: Mutex::new(Stage::new(Activity::Idle)) }
    }

    fn current(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn print(&self, stage: &mut Stage, line: &str) {
        stage.last_line = Instant::now();
        if !matches!(self.display, Display::Quiet) {
            self.announce(line);
        }
    }

    fn event(&self, stage: &mut Stage, address: &Address, event: &str) {
        if matches!(self.display, Display::Lines) && (self.verbosity == Verbosity::ListAll || !stage.is_large()) {
            self.print(stage, &format!("  {}: {}", inert(address.as_str()), inert(event)));
        }
    }

    fn begin(&self, title: &str, activity: Activity) {
        let stage = &mut *self.current();
        self.close(stage);
        *stage = Stage::new(activity);
        if let Display::Live(bar) = &self.display
            && let Some(headline) = stage.headline()
        {
            bar.set_message(inert(&headline).into_owned());
        }
        if matches!(self.display, Display::Lines) {
            self.print(stage, &format!("{BOLD}{}{BOLD:#}", inert(title)));
        }
    }

    fn close(&self, stage: &mut Stage) {
        let Some(headline) = stage.headline() else { return };
        if let Activity::Changing { total, .. } = stage.activity {
            let style = if stage.done == total { GREEN } else { RED };
            self.print(stage, &format!("{style}{}{style:#}", inert(&headline)));
        } else if matches!(self.display, Display::Live(_)) {
            self.announce(&inert(&headline));
        }
    }

    /// A line that stays, even when progress is not wanted. A closed stream is no reason to abandon an apply.
    pub fn announce(&self, line: &str) {
        let write = || drop(writeln!(anstream::stderr(), "{line}"));
        match &self.display {
            Display::Live(bar) => bar.suspend(write),
            Display::Quiet | Display::Lines => write(),
        }
    }

    /// Redraws, or prints heartbeats, for as long as it is polled.
    pub async fn animate(&self, clock: Clock) {
        loop {
            tokio::time::sleep(REDRAW).await;
            let stage = &mut *self.current();
            let Some(headline) = stage.headline() else { continue };
            match &self.display {
                Display::Live(bar) => {
                    let width =
                        terminal_size::terminal_size_of(std::io::stderr()).map_or(80, |(width, _)| width.0.into());
                    bar.set_message(live_lines(stage, headline, width));
                    bar.tick();
                }
                Display::Lines if stage.last_line.elapsed() >= clock.scaled(HEARTBEAT) => {
                    let waiting: Vec<_> =
                        stage.running.iter().map(|(address, status)| format!("{address} ({status})")).collect();
                    let line = format!("Still waiting. {headline} {}", list_some(&waiting));
                    self.print(stage, &inert(line.trim_end()));
                }
                _ => {}
            }
        }
    }

    pub fn finish(&self) {
        if let Display::Live(bar) = &self.display {
            bar.finish_and_clear();
        }
        self.close(&mut self.current());
    }
}

impl Progress for Narrator {
    fn stage(&self, title: &str, total: usize) {
        self.begin(title, Activity::Changing { title: title.to_owned(), total });
    }

    fn waiting(&self, title: &str) {
        self.begin(title, Activity::Waiting { title: title.to_owned() });
    }

    fn started(&self, change: &Change) {
        let stage = &mut *self.current();
        let event = format!("{} started", change.action.word());
        self.event(stage, &change.address, &event);
        stage.running.insert(change.address.clone(), event);
    }

    fn status(&self, address: &Address, status: &str) {
        let status = redact::scrub(status);
        let stage = &mut *self.current();
        // A gate may note in a marker what it has seen, which is no part of any change.
        let Some(shown) = stage.running.get_mut(address) else { return };
        if std::mem::replace(shown, status.to_string()) != status {
            self.event(stage, address, &status);
        }
    }

    fn finished(&self, ending: &Ending) {
        let stage = &mut *self.current();
        stage.running.remove(&ending.address);
        let message = ending.message.as_deref().unwrap_or_default();
        match ending.status {
            State::Done => {
                stage.done += 1;
                self.event(stage, &ending.address, "done");
            }
            State::Failed => {
                stage.failed += 1;
                if matches!(self.display, Display::Lines) || stage.failed <= MOST_LIVE_LINES {
                    self.print(
                        stage,
                        &format!("  {}: {RED}failed{RED:#}: {}", inert(ending.address.as_str()), inert(message)),
                    );
                }
            }
            State::RolledBack => {
                stage.done += 1;
                self.event(stage, &ending.address, "rolled back");
            }
            State::Running => self.event(stage, &ending.address, &format!("left running: {message}")),
            State::NotStarted => self.event(stage, &ending.address, &format!("not started: {message}")),
        }
    }
}

/// The headline, and what is under way. Clusters on which a resource is at the same step share a line.
fn live_lines(stage: &Stage, headline: String, width: usize) -> String {
    let mut groups = fold(&stage.running, |(address, status)| (address.resource(), *status));
    groups.sort_by_key(|alike| (alike[0].0.resource(), alike[0].1));
    let describe = |alike: &Vec<(&Address, &String)>| {
        let (address, status) = alike[0];
        match alike.len() {
            1 => format!("    {address}: {status}"),
            count => format!("    {} on {count} clusters: {status}", address.resource()),
        }
    };
    let (shown, hidden) = groups.split_at(groups.len().min(MOST_LIVE_LINES));
    let hidden = (!hidden.is_empty()).then(|| format!("    … and {} more", hidden.iter().map(Vec::len).sum::<usize>()));
    // The first line also holds the spinner.
    let fit = |line: String| {
        let line = inert(&line);
        match line.char_indices().nth(width.saturating_sub(4)) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line.into_owned(),
        }
    };
    [headline].into_iter().chain(shown.iter().map(describe)).chain(hidden).map(fit).collect::<Vec<_>>().join("\n")
}
