//! SIGINT and SIGTERM. During an apply the first one lets requests in flight finish; any other exits at once.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Signals {
    pub stop: CancellationToken,
    winds_down: AtomicBool,
    /// Set by the signal that cancels `stop`.
    exit_code: OnceLock<u8>,
}

impl Signals {
    /// Must be called inside the runtime.
    pub fn listen() -> Result<Arc<Self>> {
        let signals = Arc::new(Self::default());
        let mut incoming = Incoming::new()?;
        let listener = signals.clone();
        tokio::spawn(async move {
            loop {
                let code = incoming.next_exit_code().await;
                if !listener.winds_down.load(Ordering::SeqCst) || listener.stop.is_cancelled() {
                    // Or the shell's prompt would follow ours on its line.
                    if std::io::stderr().is_terminal() {
                        super::console::diagnose("\n");
                    }
                    std::process::exit(code.into());
                }
                listener.exit_code.get_or_init(|| code);
                listener.stop.cancel();
            }
        });
        Ok(signals)
    }

    /// From now on, the first signal only cancels `stop`.
    pub fn wind_down_first(&self) {
        self.winds_down.store(true, Ordering::SeqCst);
    }

    pub fn exit_code(&self) -> Option<u8> {
        self.exit_code.get().copied()
    }
}

#[cfg(unix)]
struct Incoming([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Incoming {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next_exit_code(&mut self) -> u8 {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    }
}

#[cfg(windows)]
struct Incoming(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Incoming {
    fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next_exit_code(&mut self) -> u8 {
        self.0.recv().await;
        130
    }
}
