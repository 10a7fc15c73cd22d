//! Runs the binary, and never lets it outlast its test.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;
use trueup::sandbox::Verdict;

use super::{Output, PATIENCE, eventually};

/// Signals a world's running processes, from a hook for example. It holds the id of a child only
/// until that child is reaped.
#[derive(Clone, Default)]
pub struct Killer(Arc<Mutex<BTreeSet<u32>>>);

impl Killer {
    pub fn signal(&self, signal: i32) {
        for &id in self.0.lock().unwrap().iter() {
            send(id, signal);
        }
    }

    /// Kills them, and gives the verdict that leaves the request at hand unanswered.
    pub fn kill(&self) -> Verdict {
        self.signal(libc::SIGKILL);
        Verdict::Reset
    }
}

fn send(id: u32, signal: i32) {
    // SAFETY: kill takes no pointer, and `id` is a child of ours that has not been reaped.
    unsafe { libc::kill(id as libc::pid_t, signal) };
}

/// A run that has not started.
pub struct Run {
    pub command: Command,
    pub(super) killer: Killer,
}

impl Run {
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        file.rewind().unwrap();
        self.command.stdin(file);
        self
    }

    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().wait()
    }

    pub fn spawn(self) -> Process {
        self.spawn_with(|_| {})
    }

    /// Lets `redirect` put a pipe or a terminal in the place of a captured stream.
    pub fn spawn_with(mut self, redirect: impl FnOnce(&mut Command)) -> Process {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        self.command.stdout(Stdio::from(stdout.reopen().unwrap())).stderr(stderr.reopen().unwrap());
        redirect(&mut self.command);
        let mut running = self.killer.0.lock().unwrap();
        let child = self.command.spawn().unwrap();
        running.insert(child.id());
        let folder = self.command.get_current_dir().unwrap().display().to_string();
        Process { child, stdout, stderr, folder, killer: self.killer.clone() }
    }
}

/// A run under way. Dropping it kills the process.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    folder: String,
    killer: Killer,
}

impl Process {
    pub fn signal(&self, signal: i32) {
        if self.killer.0.lock().unwrap().contains(&self.child.id()) {
            send(self.child.id(), signal);
        }
    }

    /// Waits until either stream contains `text`, and returns what both hold by then.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> Output {
        eventually(&format!("trueup says {text:?}"), || {
            self.output(0).to_string().contains(text) || self.exit_code().is_some()
        });
        let code = self.exit_code().unwrap_or(0);
        self.output(code).says(text)
    }

    #[track_caller]
    pub fn wait(mut self) -> Output {
        let start = Instant::now();
        loop {
            if let Some(code) = self.exit_code() {
                return self.output(code);
            }
            assert!(start.elapsed() < PATIENCE, "trueup hangs\n{}", self.output(0));
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn exit_code(&mut self) -> Option<i32> {
        let mut running = self.killer.0.lock().unwrap();
        let status = self.child.try_wait().unwrap()?;
        running.remove(&self.child.id());
        status.code().or(status.signal().map(|signal| -signal))
    }

    fn output(&self, code: i32) -> Output {
        let read = |file: &NamedTempFile| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into();
        Output { code, stdout: read(&self.stdout), stderr: read(&self.stderr), folder: self.folder.clone() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.killer.0.lock().unwrap().remove(&self.child.id());
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
