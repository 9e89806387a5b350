//! The routes, the request id, the deadline and the shutdown.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::get;
use cotask::{TaskExt, TimedOut, timeout};
use tokio::net::TcpListener;

use crate::Counter;

/// The number of a request. It is in the context of all the work for it, and in the `x-request-id`
/// header of the response.
#[derive(Clone, Copy, Debug)]
pub struct RequestId(pub u64);

/// Serves until `shutdown` ends, and then until the requests in flight have been answered.
pub async fn serve<C: Counter>(
    listener: TcpListener,
    counter: C,
    deadline: Duration,
    shutdown: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    let routes = Router::new()
        .route("/health", get("ok\n"))
        .route("/primes/{limit}", get(primes::<C>))
        .with_state((counter, deadline))
        .layer(from_fn_with_state(Arc::new(AtomicU64::new(1)), identify));
    axum::serve(listener, routes).with_graceful_shutdown(shutdown).await
}

async fn identify(State(ids): State<Arc<AtomicU64>>, request: Request, next: Next) -> Response {
    let id = ids.fetch_add(1, Relaxed);
    let mut response = next.run(request).with_value(RequestId(id)).await;
    response.headers_mut().insert("x-request-id", id.into());
    response
}

/// When the client leaves, axum drops this future. That cancels the count, as the deadline does.
async fn primes<C: Counter>(
    State((counter, deadline)): State<(C, Duration)>,
    Path(limit): Path<u32>,
) -> Result<String, StatusCode> {
    match timeout(deadline, counter.count_primes(limit)).await {
        Ok(count) => Ok(format!("{count}\n")),
        Err(TimedOut) => Err(StatusCode::GATEWAY_TIMEOUT),
    }
}
