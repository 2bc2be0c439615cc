//! The HTTP server. It listens on loopback only, and a site sees only requests that it admits.

use std::{
    io,
    net::{SocketAddr, TcpListener},
    sync::Arc,
    time::Duration,
};

use axum::{
    Router,
    body::to_bytes,
    extract::{self, State},
    response::IntoResponse,
};

use super::{Reply, Request, StatusCode, guard};

/// How long a client may take to send a body.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) trait Site: Send + Sync + 'static {
    /// The longest body that it takes, in bytes.
    const BODY_LIMIT: usize;

    /// Called on a thread that may block. An `Err` is sent like an `Ok`.
    fn respond(&self, request: &Request) -> Result<Reply, Reply>;
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ServeError {
    #[error("{0} is not a loopback address; the pages ask for no password, so they stay local")]
    NotLoopback(SocketAddr),
    #[error("{0} is in use; choose another port with --port, or any free one with --port 0")]
    InUse(SocketAddr),
    #[error("cannot serve on {0}: {1}")]
    Io(SocketAddr, io::Error),
}

pub(crate) struct Server {
    listener: TcpListener,
    address: SocketAddr,
}

impl Server {
    /// Starts to listen. Port 0 takes any free one.
    pub fn bind(address: SocketAddr) -> Result<Self, ServeError> {
        if !address.ip().is_loopback() {
            return Err(ServeError::NotLoopback(address));
        }
        let bound = TcpListener::bind(address)
            .and_then(|listener| Ok(Self { address: listener.local_addr()?, listener }));
        bound.map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => ServeError::InUse(address),
            _ => ServeError::Io(address, error),
        })
    }

    /// The server's URL, with the port that it got and no final slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Serves until the process is stopped.
    pub fn run<S: Site>(self, site: S) -> Result<(), ServeError> {
        let Self { listener, address } = self;
        let router = Router::new().fallback(handle::<S>).with_state(Arc::new(site));
        let serve = async {
            listener.set_nonblocking(true)?;
            axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.and_then(|it| it.block_on(serve)).map_err(|error| ServeError::Io(address, error))
    }
}

async fn handle<S: Site>(State(site): State<Arc<S>>, sent: extract::Request) -> impl IntoResponse {
    let (Ok(reply) | Err(reply)) = answer(site, sent).await;
    (guard::HEADERS, reply)
}

async fn answer<S: Site>(site: Arc<S>, sent: extract::Request) -> Result<Reply, Reply> {
    let (head, body) = sent.into_parts();
    guard::admit(&head.headers)?;
    let body = tokio::time::timeout(PATIENCE, to_bytes(body, S::BODY_LIMIT)).await;
    let body = body.map_err(|_| Reply::error(StatusCode::REQUEST_TIMEOUT, "the body is late"))?;
    let body = body.map_err(|_| {
        let cause = format!("a request's body may hold at most {} bytes", S::BODY_LIMIT);
        Reply::error(StatusCode::PAYLOAD_TOO_LARGE, cause)
    })?;
    let request = Request { method: head.method, uri: head.uri, body };
    let responded = tokio::task::spawn_blocking(move || site.respond(&request)).await;
    responded.map_err(|cause| Reply::error(StatusCode::INTERNAL_SERVER_ERROR, cause))?
}
