//! Connections, their limits, and the way down.

use crate::limits::{Limits, Who};
use crate::metrics::Counts;
use crate::replies::{harden, refusal};
use crate::routing::{Address, Kind};
use crate::sign_in::Identity;
use crate::threads::apart;
use crate::{Gateway, reload, routing};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use pulsarscope_client::ErrorKind;
use pulsarscope_client::transport::lock;
use pulsarscope_files::config;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;

const MAX_CONNECTIONS: usize = 2048;
const MAX_REQUESTS: usize = 256;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// For a TLS handshake, and for a request's head. It also ends idle connections.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(25);

pub struct Running {
    pub gateway: Gateway,
    pub counts: Counts,
    pub limits: Limits,
    pub tls: Mutex<Option<TlsAcceptor>>,
    pub is_configuration_usable: AtomicBool,
    is_stopping: AtomicBool,
    requests: Arc<Semaphore>,
}

impl Running {
    pub fn under_way(&self) -> usize {
        MAX_REQUESTS - self.requests.available_permits()
    }
}

/// The addresses of a request's connection.
#[derive(Clone, Copy)]
pub struct Ends {
    pub own: IpAddr,
    pub peer: IpAddr,
}

impl Ends {
    pub fn of(request: &Request) -> Self {
        let unknown = Ipv4Addr::LOCALHOST.into();
        request.extensions().get().copied().unwrap_or(Self { own: unknown, peer: unknown })
    }
}

impl Gateway {
    /// Serves until `shutdown` resolves, and then lets what is under way finish.
    pub async fn serve(mut self, listener: TcpListener, shutdown: impl Future<Output = ()>) {
        let limits = Limits::new(self.limits, self.authenticator.is_some());
        self.clusters.iter().for_each(|screens| limits.apply_to(&screens.console));
        let running = Arc::new(Running {
            tls: Mutex::new(self.tls.take()),
            gateway: self,
            counts: Counts::default(),
            limits,
            is_configuration_usable: AtomicBool::new(true),
            is_stopping: AtomicBool::new(false),
            requests: Arc::new(Semaphore::new(MAX_REQUESTS)),
        });
        let _surveys: Vec<_> = (0..running.gateway.clusters.len())
            .map(|index| keep_surveying(running.clone(), index))
            .collect();
        let _reloading = keep_reloading(running.clone());
        let sharing = running.gateway.sharing.clone();
        let _sharing = sharing.map(|sharing| apart(async move { sharing.run().await }));
        let router = Router::new()
            .fallback(handle)
            .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
            .with_state(running.clone());
        let (connections, graceful) =
            (Arc::new(Semaphore::new(MAX_CONNECTIONS)), GracefulShutdown::new());
        let mut shutdown = std::pin::pin!(async {
            shutdown.await;
            // A load balancer needs a moment to notice, and sends requests until it has.
            running.is_stopping.store(true, Ordering::Relaxed);
            tokio::time::sleep(running.gateway.stop_delay).await;
        });
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = &mut shutdown => break,
            };
            let Ok((stream, peer)) =
                accepted.inspect_err(|error| tracing::error!(%error, "cannot accept a connection"))
            else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (Ok(permit), Ok(own)) =
                (connections.clone().try_acquire_owned(), stream.local_addr())
            else {
                continue;
            };
            let (tls, router, watcher) =
                (lock(&running.tls).clone(), router.clone(), graceful.watcher());
            let ends = Ends { own: own.ip().to_canonical(), peer: peer.ip().to_canonical() };
            tokio::spawn(async move {
                let (_permit, _) = (permit, stream.set_nodelay(true));
                match tls {
                    None => converse(stream, router, watcher, ends).await,
                    Some(tls) => match timeout(HEAD_TIMEOUT, tls.accept(stream)).await {
                        Ok(Ok(stream)) => converse(stream, router, watcher, ends).await,
                        _ => tracing::debug!("a TLS handshake failed"),
                    },
                }
            });
        }
        drop(listener);
        tracing::info!(under_way = running.under_way(), "stopping");
        let drained = async {
            let jobs = running.gateway.clusters.iter().map(|screens| screens.console.jobs.close());
            futures_util::future::join(graceful.shutdown(), futures_util::future::join_all(jobs))
                .await;
            drop(running.requests.acquire_many(MAX_REQUESTS as u32).await);
        };
        if timeout(SHUTDOWN_GRACE, drained).await.is_err() {
            tracing::warn!(
                under_way = running.under_way(),
                "stopped before every request and job had ended"
            );
        }
        running.gateway.audit.close();
        if let Some(sharing) = &running.gateway.sharing {
            sharing.finish().await;
        }
    }
}

/// Runs one cluster's survey and jobs until the result is dropped.
fn keep_surveying(running: Arc<Running>, index: usize) -> impl Future {
    apart(async move {
        if let Some(screens) = running.gateway.clusters.get(index) {
            screens.run().await;
        }
    })
}

/// The same for the configuration's file. A pipe cannot be read twice.
fn keep_reloading(running: Arc<Running>) -> Option<impl Future> {
    let path = running.gateway.config_file.clone().filter(|path| path.is_file())?;
    let first = config::load(&path).unwrap_or_default();
    Some(apart(async move { reload::keep_reading(&running, &path, first).await }))
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    watcher: Watcher,
    ends: Ends,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(ends);
        router.call(request)
    });
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    // A client that goes away is no news.
    let _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await;
}

/// A request's future is dropped when its client hangs up, and a read must not go on without it.
struct StopOnDrop(tokio::task::AbortHandle);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Waits for the caller's turn, and then for the answer.
async fn answer(running: Arc<Running>, address: Address, request: Request) -> Response {
    let (gateway, peer) = (&running.gateway, Ends::of(&request).peer);
    let identity =
        gateway.authenticator.as_ref().map(|own| own.identify(gateway, request.headers()));
    let who = match &identity {
        Some(Identity::Known(caller)) => Who::Named(caller.name.clone().unwrap_or_default()),
        Some(_) => Who::Stranger(peer),
        None => Who::Anonymous(peer),
    };
    let turn = match running.limits.admit(&who).await {
        Ok(turn) => turn,
        Err(limit) => return limit.reply(),
    };
    let Ok(permit) = running.requests.clone().try_acquire_owned() else {
        let why = format!("the gateway is busy with {MAX_REQUESTS} other requests; try again");
        return ([("retry-after", "1")], refusal(503, ErrorKind::Server, why)).into_response();
    };
    // A view that is too long for a URL is posted. An action has no screen's name after it.
    let only_reads = address.kind() == Kind::Api
        && (request.method() == Method::GET || address.path.starts_with("/api/v1/screen/"));
    // In a task of its own, a write and its line in the log outlast a client that hangs up.
    let answering = tokio::spawn(async move {
        let answer = apart(async move {
            let (_permit, identity) = (permit, identity.unwrap_or(Identity::Unknown));
            turn.run(Box::pin(routing::route(&running, address, identity, request))).await
        });
        timeout(ANSWER_TIMEOUT, answer).await
    });
    let _stop = only_reads.then(|| StopOnDrop(answering.abort_handle()));
    match answering.await {
        Ok(Ok(Some(response))) => response,
        Ok(Err(_)) => refusal(
            504,
            ErrorKind::Timeout,
            format!("the gateway gave up after {} s", ANSWER_TIMEOUT.as_secs()),
        ),
        Ok(Ok(None)) | Err(_) => {
            refusal(500, ErrorKind::Server, "the gateway failed; its log says more")
        }
    }
}

async fn handle(State(running): State<Arc<Running>>, request: Request) -> Response {
    let (start, method) = (Instant::now(), request.method().clone());
    let address = Address::of(&running.gateway, request.uri());
    let (kind, cluster) = (
        address.kind(),
        address.screens(&running.gateway).map(|screens| screens.console.name.clone()),
    );
    let mut response = match kind {
        Kind::Ready if running.is_stopping.load(Ordering::Relaxed) => {
            (StatusCode::SERVICE_UNAVAILABLE, "stopping\n").into_response()
        }
        Kind::Health | Kind::Ready => "ok\n".into_response(),
        _ => answer(running.clone(), address, request).await,
    };
    harden(&mut response);
    let (kind, status, took) = (kind.key(), response.status().as_u16(), start.elapsed());
    running.counts.add(kind, status, took);
    // A path can hold a secret, such as a broker setting's value. The audit log has it masked.
    let milliseconds = took.as_millis() as u64;
    // A 429 is only counted, or a flood of requests would be one of lines too.
    match status {
        401 | 403 | 413 | 500.. => {
            tracing::warn!(%method, kind, cluster, status, milliseconds, "request")
        }
        _ => tracing::debug!(%method, kind, cluster, status, milliseconds, "request"),
    }
    response
}
