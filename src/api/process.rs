//! Runs a program of the user's, so that it never outlives the wait for it.

use std::io;
use std::process::Output;

use tokio::process::Command;

/// The program gets a process group of its own, so that dropping the future stops all that it has started.
#[cfg(unix)]
pub async fn run_in_own_group(mut command: Command) -> io::Result<Output> {
    struct Group(Option<u32>);

    impl Drop for Group {
        fn drop(&mut self) {
            if let Some(id) = self.0 {
                // SAFETY: killpg takes no pointer, and the group is that of our own child.
                unsafe { libc::killpg(id as libc::pid_t, libc::SIGKILL) };
            }
        }
    }

    let child = command.kill_on_drop(true).process_group(0).spawn()?;
    let mut unfinished = Group(child.id());
    let output = child.wait_with_output().await;
    unfinished.0.take();
    output
}

#[cfg(windows)]
pub async fn run_in_own_group(mut command: Command) -> io::Result<Output> {
    command.kill_on_drop(true).spawn()?.wait_with_output().await
}
