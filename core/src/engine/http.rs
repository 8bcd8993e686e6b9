//! Posts a payload to an http handler.

use std::{sync::Arc, time::Duration};

use ureq::{Agent, tls::TlsConfig};

use super::process::ANSWER_LIMIT;
use crate::adapter::Failure;

/// The body of a 2xx response. A redirect is a failure, and no failure names a header's value.
pub(super) fn post(
    url: &str,
    headers: &[(String, String)],
    payload: &str,
    timeout: Duration,
) -> Result<String, Failure> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in seconds with no C++ toolchain"
    )]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let config = Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).build())
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(timeout));
    let mut request = config.build().new_agent().post(url);
    if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
        request = request.content_type("application/json");
    }
    for (name, value) in headers {
        request = request.header(name, value);
    }
    let failure = |error| match error {
        ureq::Error::Timeout(_) => Failure::Timeout(timeout),
        ureq::Error::BadUri(_) => Failure::Error("the URL is not valid".into()),
        other => Failure::Error(format!("the request failed: {other}")),
    };
    let mut response = request.send(payload).map_err(failure)?;
    if !response.status().is_success() {
        return Err(Failure::Error(format!("HTTP {}", response.status())));
    }
    let body = response
        .body_mut()
        .with_config()
        .limit(ANSWER_LIMIT as u64)
        .read_to_vec()
        .map_err(failure)?;
    Ok(String::from_utf8_lossy(&body).into_owned())
}
