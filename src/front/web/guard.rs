//! Keeps out other users of the machine, and the web pages that this user visits.

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use sha2::{Digest, Sha256};

use super::refusal;

/// Trusted types leave a script no way to turn a string into markup, so chat text can only be text.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// Refuses requests from other sites. `Host` reveals DNS rebinding, and `Origin` a cross-origin request.
pub async fn stays_local(request: Request, next: Next) -> Response {
    let host = text_of(&request, header::HOST).unwrap_or_default();
    let mut response = if !is_loopback(host) {
        refusal(StatusCode::FORBIDDEN, "the Host header must name 127.0.0.1 or localhost")
    } else if text_of(&request, header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        refusal(StatusCode::FORBIDDEN, "requests from other sites are refused")
    } else {
        next.run(request).await
    };
    // Close the connection of a refused request: its body is unread, and connections are limited.
    let ending = (!response.status().is_success()).then_some(("connection", "close"));
    for (name, value) in HEADERS.into_iter().chain(ending) {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn needs_token(State(token): State<String>, request: Request, next: Next) -> Response {
    let given = text_of(&request, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    // Compare hashes, so that the time taken reveals nothing about the token.
    if given.is_some_and(|(_, given)| Sha256::digest(given.trim()) == Sha256::digest(&token)) {
        return next.run(request).await;
    }
    let mut response = refusal(StatusCode::UNAUTHORIZED, "send the token as `Authorization: Bearer TOKEN`");
    response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    response
}

/// Any port is accepted, so that a forwarded one works.
fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost"].iter().any(|ours| ours.eq_ignore_ascii_case(name))
}

fn text_of(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}
