//! A connection to a binary port, over TCP or TLS.

use super::CONNECT_TIMEOUT;
use crate::binary::Socket;
use crate::transport::BoxFuture;
use crate::{Error, ErrorKind};
use bytes::BytesMut;
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::ServerName;

const READ_BYTES: usize = 96 << 10;

struct Stream<S> {
    url: String,
    stream: S,
    queued: BytesMut,
}

/// `tls` is given for a `pulsar+ssl://` URL.
pub async fn connect(url: &str, tls: Option<Arc<ClientConfig>>) -> Result<Box<dyn Socket>, Error> {
    let failed = |kind, why: String| Error::new(kind, format!("cannot connect to {url}: {why}"));
    let address = url.split_once("://").map_or(url, |(_, rest)| rest).trim_end_matches('/');
    let connecting = async {
        let unreachable = |error: std::io::Error| failed(ErrorKind::Unreachable, error.to_string());
        let tcp = TcpStream::connect(address).await.map_err(unreachable)?;
        tcp.set_nodelay(true).map_err(unreachable)?;
        let (url, queued) = (url.to_owned(), BytesMut::new());
        let Some(tls) = tls else {
            return Ok(Box::new(Stream { url, stream: tcp, queued }) as Box<dyn Socket>);
        };
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
            .map_err(|error| failed(ErrorKind::InvalidInput, error.to_string()))?;
        let stream = TlsConnector::from(tls).connect(name, tcp).await;
        let stream = stream.map_err(|error| {
            failed(ErrorKind::Tls, format!("the TLS handshake failed ({error})"))
        })?;
        Ok(Box::new(Stream { url, stream, queued }))
    };
    tokio::time::timeout(CONNECT_TIMEOUT, connecting).await.unwrap_or_else(|_| {
        let why = format!("no answer within {} s", CONNECT_TIMEOUT.as_secs());
        Err(failed(ErrorKind::Unreachable, why))
    })
}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + Sync> Socket for Stream<S> {
    fn queue(&mut self, bytes: &[u8]) {
        self.queued.extend_from_slice(bytes);
    }

    fn receive<'a>(&'a mut self, into: &'a mut BytesMut) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let exchange = async {
                self.stream.write_all_buf(&mut self.queued).await?;
                self.stream.flush().await?;
                into.reserve(READ_BYTES);
                self.stream.read_buf(into).await
            };
            let why = match exchange.await {
                Ok(0) => format!("{} closed the connection", self.url),
                Ok(_) => return Ok(()),
                Err(error) => format!("the connection to {} broke: {error}", self.url),
            };
            Err(Error::new(ErrorKind::Unreachable, why))
        })
    }
}
