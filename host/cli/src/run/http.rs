//! Two listeners: one for probes and Prometheus, and one for the page, which names workloads.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use ebbtide_views::page::CONTENT_SECURITY_POLICY;
use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use tokio::net::TcpListener;

use super::monitor::Monitor;

type Shared = State<Arc<Monitor>>;

/// Serves in the background until the process ends.
pub async fn serve(monitor: &Arc<Monitor>) -> Result<()> {
    let probes = Router::new()
        .route("/health-check", get(health))
        .route("/metrics", get(metrics));
    let address = monitor.options.address;
    let bound = listen(address, probes.with_state(monitor.clone())).await;
    let bound = bound.with_context(|| format!("cannot listen on --address={address}"))?;
    tracing::info!("serving /health-check and /metrics on {bound}");

    let Some(address) = monitor.options.page_address else {
        return Ok(());
    };
    let mut pages = Router::new()
        .route("/", get(page))
        .route("/plan.json", get(plan));
    if address.ip().is_loopback() {
        pages = pages.layer(middleware::from_fn(local_hosts_only));
    }
    // Scaling matters more than the page, whose port the operator may never have chosen.
    match listen(address, pages.with_state(monitor.clone())).await {
        Ok(bound) => tracing::info!("serving the page on http://{bound}/"),
        Err(error) => tracing::warn!("cannot listen on --page-address={address}: {error}"),
    }
    Ok(())
}

async fn listen(address: SocketAddr, routes: Router) -> io::Result<SocketAddr> {
    let listener = match TcpListener::bind(address).await {
        // The host may have no IPv6.
        Err(_) if address.ip() == Ipv6Addr::UNSPECIFIED => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await?
        }
        listener => listener?,
    };
    let bound = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(bound)
}

async fn health(State(monitor): Shared) -> (StatusCode, String) {
    match monitor.health() {
        Ok(()) => (StatusCode::OK, "OK".into()),
        Err(cause) => (StatusCode::INTERNAL_SERVER_ERROR, cause),
    }
}

async fn metrics(State(monitor): Shared) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, CONTENT_TYPE)], monitor.metrics())
}

async fn page(State(monitor): Shared) -> impl IntoResponse {
    let policy = format!("{}; frame-ancestors 'none'", *CONTENT_SECURITY_POLICY);
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::CACHE_CONTROL, "no-store".into()),
    ];
    (
        headers,
        Html(tokio::task::block_in_place(|| monitor.page())),
    )
}

async fn plan(State(monitor): Shared) -> Response {
    match monitor.report() {
        Some(report) => Json(crate::plan::document(&report, None)).into_response(),
        None => (StatusCode::SERVICE_UNAVAILABLE, "this replica has no plan").into_response(),
    }
}

/// Keeps a web site whose name resolves to loopback from reading a forwarded page.
async fn local_hosts_only(request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST);
    let authority = host.and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_local = authority.is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok()
    });
    if !is_local {
        return (StatusCode::FORBIDDEN, "open this page as localhost").into_response();
    }
    next.run(request).await
}
