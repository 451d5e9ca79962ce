//! Connections, their limits, and the way down.

use crate::metrics::Counts;
use crate::replies::{harden, refusal};
use crate::routing::Kind;
use crate::threads::apart;
use crate::{Gateway, routing};
use axum::Router;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use pulsarscope_client::ErrorKind;
use pulsarscope_files::read_limited;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;

const MAX_CONNECTIONS: usize = 2048;
const MAX_REQUESTS: usize = 256;
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_PEM_BYTES: usize = 4 << 20;
/// For a TLS handshake, and for a request's head. It also ends idle connections.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(25);

pub struct Running {
    pub gateway: Gateway,
    pub counts: Counts,
    requests: Arc<Semaphore>,
}

impl Running {
    pub fn under_way(&self) -> usize {
        MAX_REQUESTS - self.requests.available_permits()
    }
}

/// The gateway's own address on a request's connection.
#[derive(Clone, Copy)]
pub struct OwnAddress(pub IpAddr);

pub fn tls_acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor, String> {
    let unusable =
        |path: &Path, problem: String| format!("cannot use {}: {problem}", path.display());
    let read = |path| read_limited(path, MAX_PEM_BYTES).map_err(|problem| unusable(path, problem));
    let chain = CertificateDer::pem_slice_iter(&read(certificate)?)
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| unusable(certificate, error.to_string()))?;
    let private = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|error| {
        unusable(key, format!("it must be a PEM key without a passphrase ({error})"))
    })?;
    let versions = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions();
    let config =
        versions.and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private));
    Ok(TlsAcceptor::from(Arc::new(config.map_err(|error| {
        unusable(certificate, format!("it must be a PEM certificate for that key ({error})"))
    })?)))
}

impl Gateway {
    /// Serves until `shutdown` resolves, and then lets what is under way finish.
    pub async fn serve(self, listener: TcpListener, shutdown: impl Future<Output = ()>) {
        let running = Arc::new(Running {
            gateway: self,
            counts: Counts::default(),
            requests: Arc::new(Semaphore::new(MAX_REQUESTS)),
        });
        let _surveys: Vec<_> = (0..running.gateway.clusters.len())
            .map(|index| keep_surveying(running.clone(), index))
            .collect();
        let router = Router::new()
            .fallback(handle)
            .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
            .with_state(running.clone());
        let (connections, graceful) =
            (Arc::new(Semaphore::new(MAX_CONNECTIONS)), GracefulShutdown::new());
        let mut shutdown = std::pin::pin!(shutdown);
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = &mut shutdown => break,
            };
            let Ok((stream, _)) =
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
            let (tls, router, watcher, own) = (
                running.gateway.tls.clone(),
                router.clone(),
                graceful.watcher(),
                OwnAddress(own.ip().to_canonical()),
            );
            tokio::spawn(async move {
                let (_permit, _) = (permit, stream.set_nodelay(true));
                match tls {
                    None => converse(stream, router, watcher, own).await,
                    Some(tls) => match timeout(HEAD_TIMEOUT, tls.accept(stream)).await {
                        Ok(Ok(stream)) => converse(stream, router, watcher, own).await,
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

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    watcher: Watcher,
    own: OwnAddress,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(own);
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

async fn handle(State(running): State<Arc<Running>>, request: Request) -> Response {
    let (start, method) = (Instant::now(), request.method().clone());
    let address = routing::Address::of(&running.gateway, request.uri());
    let (kind, cluster) = (
        address.kind(),
        address.screens(&running.gateway).map(|screens| screens.console.name.clone()),
    );
    // A view that is too long for a URL is posted. An action has no screen's name after it.
    let only_reads = kind == Kind::Api
        && (method == axum::http::Method::GET || address.path.starts_with("/api/v1/screen/"));
    let mut response = match running.requests.clone().try_acquire_owned() {
        _ if kind == Kind::Health => "ok\n".into_response(),
        Ok(permit) => {
            // In a task of its own, a write and its line in the log outlast a client that hangs up.
            let running = running.clone();
            let answering = tokio::spawn(async move {
                let answer = apart(async move {
                    let _permit = permit;
                    routing::route(&running, address, request).await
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
        Err(_) => (
            [("retry-after", "1")],
            refusal(
                503,
                ErrorKind::Server,
                format!("the gateway is busy with {MAX_REQUESTS} other requests; try again"),
            ),
        )
            .into_response(),
    };
    harden(&mut response);
    let (kind, status, took) = (kind.key(), response.status().as_u16(), start.elapsed());
    running.counts.add(kind, status, took);
    // A path can hold a secret, such as a broker setting's value. The audit log has it masked.
    let milliseconds = took.as_millis() as u64;
    match status {
        401 | 403 | 413 | 500.. => {
            tracing::warn!(%method, kind, cluster, status, milliseconds, "request")
        }
        _ => tracing::debug!(%method, kind, cluster, status, milliseconds, "request"),
    }
    response
}
