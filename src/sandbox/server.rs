//! Accepts connections and takes each request through the hooks, a stand-in and the log.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::response::Response;
use http::request::Parts;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

use super::actors::Remote;
use super::state::lock;
use super::storage::Storage;
use super::{Endpoints, Reply, Request, Service, State, Verdict};
use super::{aws, azure, environment, kube, tailscale};

pub(super) const CHECKS_PATH: &str = "/_sandbox/checks";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Port {
    Aws,
    Entra,
    Arm,
    Tailscale,
    Kube,
}

impl Port {
    /// Azure's and Kubernetes' clients send a bearer token over HTTPS only.
    pub fn uses_tls(self) -> bool {
        matches!(self, Self::Entra | Self::Arm | Self::Kube)
    }
}

type Hook = Box<dyn FnMut(&Request, &mut State) -> Verdict + Send>;

pub(super) struct Shared {
    pub state: Mutex<State>,
    pub storage: Storage,
    pub endpoints: Endpoints,
    pub log: Mutex<BTreeMap<u64, Request>>,
    pub counts: Mutex<BTreeMap<Service, u64>>,
    pub hooks: Mutex<Vec<Hook>>,
    pub remotes: Mutex<BTreeMap<String, Remote>>,
    /// Kubernetes clusters that were written to since the actors last looked.
    pub stirred: Mutex<BTreeSet<String>>,
    tls: TlsAcceptor,
    arrivals: AtomicU64,
    /// The rate limit's bucket: the requests that it holds, and when that was so.
    spent: Mutex<(f64, Instant)>,
    unsaved: AtomicBool,
    saving: Arc<tokio::sync::Mutex<()>>,
}

impl Shared {
    pub fn new(state: State, storage: Storage, endpoints: Endpoints, tls: TlsAcceptor) -> Self {
        Self {
            state: Mutex::new(state),
            storage,
            endpoints,
            log: Mutex::default(),
            counts: Mutex::default(),
            hooks: Mutex::default(),
            remotes: Mutex::default(),
            stirred: Mutex::default(),
            tls,
            arrivals: AtomicU64::new(0),
            spent: Mutex::new((0.0, Instant::now())),
            unsaved: AtomicBool::new(false),
            saving: Arc::default(),
        }
    }

    pub fn environment(&self) -> Vec<(String, String)> {
        environment::variables(self.storage.folder(), &self.endpoints, &lock(&self.state))
    }

    /// Returns once the state is on disk. Writes that arrive during one save share the next.
    pub async fn save(self: &Arc<Self>) -> anyhow::Result<()> {
        if !self.storage.is_persistent() {
            return Ok(());
        }
        self.unsaved.store(true, Ordering::SeqCst);
        let turn = self.saving.clone().lock_owned().await;
        if !self.unsaved.swap(false, Ordering::SeqCst) {
            return Ok(());
        }
        let bytes = serde_json::to_vec(&*lock(&self.state))?;
        let shared = self.clone();
        tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let saved = shared.storage.save(&bytes);
            saved.inspect_err(|_| shared.unsaved.store(true, Ordering::SeqCst))
        })
        .await?
    }

    fn is_throttled(&self, per_second: u32) -> bool {
        let (rate, now) = (f64::from(per_second), Instant::now());
        let mut spent = lock(&self.spent);
        let level = (spent.0 - (now - spent.1).as_secs_f64() * rate).max(0.0);
        let throttled = level + 1.0 > rate;
        *spent = (if throttled { level } else { level + 1.0 }, now);
        throttled
    }

    fn record(&self, arrival: u64, request: &Request) {
        if !self.storage.is_persistent() {
            lock(&self.log).insert(arrival, request.clone());
        }
    }

    /// What the hooks send in place of the normal reply.
    async fn intercept(&self, request: &Request, hang_up: &Notify) -> Option<Reply> {
        let verdict = lock(&self.hooks)
            .iter_mut()
            .map(|hook| hook(request, &mut lock(&self.state)))
            .find(|verdict| !matches!(verdict, Verdict::Proceed))?;
        match verdict {
            Verdict::Proceed => {}
            Verdict::Delay(delay) => tokio::time::sleep(delay).await,
            Verdict::Reply(reply) => return Some(reply),
            Verdict::Hang => std::future::pending().await,
            Verdict::Reset => {
                hang_up.notify_one();
                std::future::pending().await
            }
        }
        None
    }

    async fn handle(&self, request: &Request) -> Reply {
        if request.service == Service::Kube {
            let remote = lock(&self.remotes).get(&request.cluster).cloned();
            if let Some(remote) = remote {
                return remote.forward(request).await;
            }
        }
        let state = &mut *lock(&self.state);
        let limit = state.settings.rate_limit;
        let answer = match request.service {
            Service::Eks if limit.is_some_and(|rate| self.is_throttled(rate)) => {
                Err(aws::error(429, "TooManyRequestsException", "Too Many Requests"))
            }
            Service::Eks => aws::eks(request, state, &self.endpoints),
            Service::Iam => aws::iam(request, state),
            Service::Sts => aws::sts(request, &mut state.aws, state.clock),
            Service::Sso => aws::sso(request, &mut state.aws, state.clock),
            Service::Entra => azure::login(request, &mut state.azure),
            Service::Arm => azure::arm(request, state, &self.endpoints),
            Service::Tailscale => tailscale::api(request, &mut state.tailnet, state.clock),
            Service::Kube => kube::api(request, state),
        };
        answer.unwrap_or_else(|refusal| refusal)
    }

    async fn answer(self: &Arc<Self>, mut request: Request, hang_up: &Notify) -> Reply {
        if request.service == Service::Eks && request.path == "/_sandbox/requests" {
            return Reply::json(200, json!(*lock(&self.counts)));
        }
        if request.service == Service::Eks && request.path == CHECKS_PATH {
            return Reply::json(
                200,
                json!({"failure": aws::rehearsal::check_failure(&request, &mut lock(&self.state))}),
            );
        }
        *lock(&self.counts).entry(request.service).or_default() += 1;
        let arrival = self.arrivals.fetch_add(1, Ordering::Relaxed);
        self.record(arrival, &request);

        let reply = match self.intercept(&request, hang_up).await {
            Some(reply) => reply,
            None => {
                let mut reply = self.handle(&request).await;
                if request.is_write && request.service == Service::Kube {
                    lock(&self.stirred).insert(request.cluster.clone());
                }
                if request.is_write
                    && let Err(error) = self.save().await
                {
                    reply = Reply::error(request.service, 500, "SandboxError", &format!("{error:#}"));
                }
                if request.service == Service::Eks {
                    reply = reply.header("x-amzn-requestid", uuid::Uuid::new_v4());
                }
                request.status = Some(reply.status);
                self.record(arrival, &request);
                self.intercept(&request, hang_up).await.unwrap_or(reply)
            }
        };
        if request.status.replace(reply.status) != Some(reply.status) {
            self.record(arrival, &request);
        }
        let latency = lock(&self.state).settings.latency;
        if !latency.is_zero() {
            tokio::time::sleep(latency).await;
        }
        reply
    }
}

pub(super) async fn serve(shared: Arc<Shared>, port: Port, listener: std::net::TcpListener) {
    use axum::serve::Listener;
    let mut listener = tokio::net::TcpListener::from_std(listener).expect("a bound listener");
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        let _ = stream.set_nodelay(true);
        let shared = shared.clone();
        tokio::spawn(async move {
            if !port.uses_tls() {
                converse(shared, port, stream).await;
            } else if let Ok(stream) = shared.tls.accept(stream).await {
                converse(shared, port, stream).await;
            }
        });
    }
}

async fn converse<S>(shared: Arc<Shared>, port: Port, stream: S)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let hang_up = Arc::new(Notify::new());
    let signal = hang_up.clone();
    let router = axum::Router::new().fallback(move |parts: Parts, body: Bytes| async move {
        let reply = shared.answer(read(port, &parts, &body), &signal).await;
        let mut response = Response::builder().status(reply.status);
        if reply.headers.iter().all(|(name, _)| name != "date") {
            let now = lock(&shared.state).now();
            response = response.header("date", now.strftime("%a, %d %b %Y %T GMT").to_string());
        }
        for (name, value) in reply.headers {
            response = response.header(name, value);
        }
        response.body(Body::from(reply.body)).map_err(|_| http::StatusCode::INTERNAL_SERVER_ERROR)
    });
    let builder = Builder::new(TokioExecutor::new());
    tokio::select! {
        _ = builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)) => {}
        () = hang_up.notified() => {}
    }
}

fn read(port: Port, parts: &Parts, body: &[u8]) -> Request {
    let service = match (port, parts.uri.path()) {
        (Port::Aws, "/") if String::from_utf8_lossy(body).contains("Version=2010-05-08") => Service::Iam,
        (Port::Aws, "/") => Service::Sts,
        (Port::Aws, "/federation/credentials") => Service::Sso,
        (Port::Aws, _) => Service::Eks,
        (Port::Entra, _) => Service::Entra,
        (Port::Arm, _) => Service::Arm,
        (Port::Tailscale, _) => Service::Tailscale,
        (Port::Kube, _) => Service::Kube,
    };
    let target = parts.uri.path_and_query().map_or("/", |target| target.as_str());
    let body = String::from_utf8_lossy(body).into();
    let mut request = Request::new(service, parts.method.as_str(), target, body);
    for (name, value) in &parts.headers {
        request.headers.insert(name.to_string(), String::from_utf8_lossy(value.as_bytes()).into());
    }
    let bearer = request.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
    request.identity = bearer.unwrap_or_default().to_owned();
    match service {
        Service::Eks | Service::Iam | Service::Sts | Service::Sso => aws::classify(&mut request),
        Service::Entra => request.is_write = false,
        Service::Arm => {
            request.is_write &= !request.path.ends_with("/listClusterUserCredential");
            request.cluster = request.segments().into_iter().nth(7).unwrap_or_default();
        }
        Service::Tailscale => request.is_write &= !request.path.starts_with("/api/v2/oauth/"),
        Service::Kube => {
            request.cluster = request.segments().into_iter().next().unwrap_or_default();
            request.path = format!("/{}", request.path.splitn(3, '/').nth(2).unwrap_or_default());
        }
    }
    request
}
