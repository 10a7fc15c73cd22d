//! What the commands that read the fleet share: loading the manifest, and connecting.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::args::{Global, ManifestArgs};
use super::signals::Signals;
use super::{console, kinds, sandbox};
use crate::api::{Api, Intent};
use crate::clock::Clock;
use crate::fleet;
use crate::kind::Session;
use crate::kind::environment::Environment;
use crate::manifest::Manifest;
use crate::manifest::source;
use crate::model::{Audit, Goal, Pins, Scope};
use crate::plan::{FullPlan, Planner, offline};

const HEARTBEAT: Duration = Duration::from_secs(30);

impl ManifestArgs {
    pub fn load(&self) -> Result<Manifest> {
        Ok(offline::load(&source::read(&self.files)?, &self.vars.iter().cloned().collect(), &kinds::all())?)
    }
}

pub struct Connection {
    pub manifest: Manifest,
    pub session: Arc<Session>,
    pub signals: Arc<Signals>,
    /// Cancelled by a command that goes on after reading the fleet, to end the heartbeat.
    pub reading: CancellationToken,
}

impl Connection {
    pub async fn planner(&self, scope: Scope, goal: Goal) -> Result<Planner<'_>> {
        Planner::new(&self.manifest, self.session.clone(), kinds::all(), scope, goal).await
    }

    /// A plan that may be saved or applied.
    pub async fn plan(&self, planner: &Planner<'_>, pins: &Pins) -> Result<FullPlan> {
        let full = planner.plan(pins).await?;
        fleet::check_servers(&self.session.api, &planner.fleet).await?;
        Ok(full)
    }

    pub async fn audit(&self) -> Audit {
        Audit {
            time: self.session.api.clock.now(),
            trueup_version: env!("CARGO_PKG_VERSION").to_owned(),
            callers: self.session.api.callers().await,
            ignore_windows: None,
        }
    }
}

/// Runs a command with its clients, which lead to the sandbox if one is asked for.
pub fn connected(
    global: &Global,
    mut manifest: Manifest,
    intent: Intent,
    command: impl AsyncFnOnce(&Connection) -> Result<u8>,
) -> Result<u8> {
    let _sandbox = global.sandbox.as_deref().map(|folder| sandbox::enter(folder, &mut manifest)).transpose()?;
    // A fleet needs more sockets than a shell's soft limit allows, which on macOS is 256.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(async {
        let api = Api::new(intent, global.parallelism.into());
        let session = Arc::new(Session::new(&manifest.stack, api, Environment::new(&manifest, intent)));
        let reading = CancellationToken::new();
        if !global.quiet {
            tokio::spawn(reading.clone().run_until_cancelled_owned(heartbeat(session.api.clock.clone())));
        }
        command(&Connection { manifest, session, signals: Signals::listen()?, reading }).await
    });
    // A name lookup or a credential helper that has timed out may still block a thread.
    runtime.shutdown_background();
    result
}

/// A large or throttled fleet is slow to read, and a CI runner may end a job that is silent.
async fn heartbeat(clock: Clock) {
    let began = Instant::now();
    loop {
        tokio::time::sleep(clock.scaled_limit(HEARTBEAT)).await;
        let elapsed = humantime::format_duration(Duration::from_secs(began.elapsed().as_secs()));
        console::diagnose(&format!("Still reading the fleet [{elapsed}]\n"));
    }
}
