//! Loopback stand-ins for EKS, Azure, Tailscale and Kubernetes, which the real clients talk HTTP to.
//!
//! Everything they know is one [`State`] behind a lock. Work that takes time ends by the wall
//! clock, so it also ends while no sandbox is running.

pub mod actors;
pub mod aws;
pub mod azure;
mod environment;
pub mod kube;
pub(crate) mod rehearsal;
mod seed;
mod server;
mod state;
mod storage;
pub mod tailscale;
mod tls;
mod wire;

use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, MutexGuard};
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use tokio::sync::{mpsc, oneshot};

pub use seed::{Seed, SeedCloud, SeedCluster};
pub use state::{Settings, State, Tags};
pub use tls::Certificates;
pub use wire::{Reply, Request, Service, Verdict};

use environment::Endpoints;
use server::{Port, Shared};
use state::lock;
use storage::Storage;

/// Changes the state in `dir`, with what it lacks of `seed` added first. A change that fails is not kept.
pub(crate) fn edit<T>(dir: &Path, seed: &Seed, change: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
    let storage = Storage::open(Some(dir))?;
    let mut state = storage.load()?;
    seed.add_to(&mut state);
    state.advance();
    let result = change(&mut state)?;
    storage.save(&serde_json::to_vec(&state)?)?;
    Ok(result)
}

/// A sandbox whose ports are bound but not yet served.
pub struct Sandbox {
    shared: Arc<Shared>,
    listeners: Vec<(Port, TcpListener)>,
}

impl Sandbox {
    /// Loads the state in `dir`, or starts an empty one in memory, and adds what it lacks of `seed`.
    ///
    /// Starts no thread, so the caller may still change its own environment. Waits while another
    /// process uses `dir`.
    pub fn open(dir: Option<&Path>, seed: &Seed, settings: Settings) -> Result<Self> {
        let storage = Storage::open(dir)?;
        let mut state = storage.load()?;
        state.settings = settings;
        seed.add_to(&mut state);
        state.advance();
        if storage.is_persistent() {
            storage.save(&serde_json::to_vec(&state)?)?;
        }

        let mut listeners = Vec::new();
        let mut bind = |port: Port| -> Result<String> {
            let listener = TcpListener::bind("127.0.0.1:0").context("cannot listen on loopback")?;
            listener.set_nonblocking(true)?;
            let scheme = if port.uses_tls() { "https" } else { "http" };
            let url = format!("{scheme}://{}", listener.local_addr()?);
            listeners.push((port, listener));
            Ok(url)
        };
        let certificates = Certificates::generate()?;
        let endpoints = Endpoints {
            aws: bind(Port::Aws)?,
            entra: bind(Port::Entra)?,
            arm: bind(Port::Arm)?,
            tailscale: bind(Port::Tailscale)?,
            kube: bind(Port::Kube)?,
            ca: certificates.ca.clone(),
        };
        environment::write_files(storage.folder(), &endpoints, &state)?;
        let shared = Shared::new(state, storage, endpoints, certificates.acceptor()?);
        Ok(Self { shared: Arc::new(shared), listeners })
    }

    /// The variables that point every client at this sandbox.
    pub fn environment(&self) -> Vec<(String, String)> {
        self.shared.environment()
    }

    /// Where it says whether a rehearsal makes a check fail.
    pub(crate) fn checks_url(&self) -> String {
        format!("{}{}", self.shared.endpoints.aws, server::CHECKS_PATH)
    }

    /// Serves on a thread of its own until the result is dropped.
    pub fn start(self) -> Running {
        let (settle, settle_requests) = mpsc::unbounded_channel();
        let (stop, stopped) = oneshot::channel::<()>();
        let shared = self.shared.clone();
        let thread = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.expect("a runtime for the sandbox").block_on(async {
                for (port, listener) in self.listeners {
                    tokio::spawn(server::serve(self.shared.clone(), port, listener));
                }
                tokio::spawn(actors::run(self.shared, settle_requests));
                let _ = stopped.await;
            });
        });
        Running { shared, settle, server: Some((stop, thread)) }
    }
}

/// A sandbox that is being served.
pub struct Running {
    shared: Arc<Shared>,
    settle: mpsc::UnboundedSender<std::sync::mpsc::Sender<()>>,
    server: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Running {
    /// The state as of now. No request is answered while the guard lives.
    pub fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.shared.state);
        state.advance();
        state
    }

    pub fn endpoints(&self) -> &Endpoints {
        &self.shared.endpoints
    }

    /// The variables that point every client at this sandbox.
    pub fn environment(&self) -> Vec<(String, String)> {
        self.shared.environment()
    }

    /// Adds what the state lacks of `seed`, and rewrites the kubeconfig and the AWS profiles.
    pub fn seed(&self, seed: &Seed) -> Result<()> {
        let mut state = self.state();
        seed.add_to(&mut state);
        state.advance();
        environment::write_files(self.shared.storage.folder(), &self.shared.endpoints, &state)
    }

    /// Every request so far, in order of arrival. A sandbox with a folder keeps none.
    pub fn log(&self) -> Vec<Request> {
        lock(&self.shared.log).values().cloned().collect()
    }

    /// Empties the log and the counts.
    pub fn clear_log(&self) {
        lock(&self.shared.log).clear();
        lock(&self.shared.counts).clear();
    }

    /// Runs `hook` before each request is handled, and again after, when it has a `status`.
    /// Of several hooks, the first that does not say [`Verdict::Proceed`] decides.
    pub fn hook(&self, hook: impl FnMut(&Request, &mut State) -> Verdict + Send + 'static) {
        lock(&self.shared.hooks).push(Box::new(hook));
    }

    pub fn clear_hooks(&self) {
        lock(&self.shared.hooks).clear();
    }

    /// Puts a real API server in the place of the Kubernetes stand-in named `cluster`. Requests are
    /// forwarded to it, through the hooks and the log, and the cluster's actors work on it.
    pub fn attach(&self, cluster: &str, remote: actors::Remote) {
        lock(&self.shared.remotes).insert(cluster.to_owned(), remote);
    }

    /// Returns once the actors have done all that they can.
    pub fn settle(&self) {
        let (done, finished) = std::sync::mpsc::channel();
        self.settle.send(done).expect("the actors are running");
        finished.recv().expect("the actors are running");
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.server.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
