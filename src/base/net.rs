//! The one place that sets up HTTP clients.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::Url;
use reqwest::blocking::{Client, ClientBuilder};
use reqwest::redirect::Policy;

/// An HTTP client for this address; the caller adds a timeout. It follows no redirect, which could take chat text
/// elsewhere.
pub fn client(url: &Url) -> ClientBuilder {
    // This fails only when a provider is installed already.
    #[allow(deprecated, reason = "the post-quantum provider needs a large C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("memtail/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
        .redirect(Policy::none());
    match (is_loopback(url), url.scheme()) {
        // Proxy variables apply even to localhost. A local server also has to work where no CA is installed.
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy(),
        (false, _) => builder,
    }
}

/// Whether the address is this machine's own.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_this_machine_is_loopback() {
        let loopback = |url: &str| super::is_loopback(&url.parse().unwrap());
        assert!(["http://LOCALHOST:1/v1", "http://127.0.0.2", "https://[::1]:8"].into_iter().all(loopback));
        assert!(!["http://localhost.example.com", "http://127.0.0.1@example.com"].into_iter().any(loopback));
    }
}
