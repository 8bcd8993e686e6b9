//! Posts a payload to an http handler, through the proxy and with the certificates that Claude Code would use.

use std::{ffi::OsString, io::Read, net::IpAddr, path::Path, sync::Arc, time::Duration};

use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use ureq::{
    Agent, Body, Proxy,
    http::{HeaderMap, HeaderName, HeaderValue, Response, Uri, header},
    tls::{Certificate, RootCerts, TlsConfig},
};
use url::Url;

use super::{
    completion::Completion,
    process::{ANSWER_LIMIT, is_shortage},
};
use crate::adapter::Failure;

/// Looks a variable up in the agent's environment.
type Var<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// The body of a 2xx response. A redirect is a failure, and no failure names a header's value.
pub(super) fn post(
    url: &str,
    headers: &[(String, String)],
    payload: &str,
    timeout: Duration,
    var: Var<'_>,
) -> Completion {
    let Some(uri) = address(url) else { return Completion::failed("the URL is not valid") };
    let Some(headers) = header_map(headers, &uri) else {
        return Completion::failed("a header's name is not valid");
    };
    // ureq refuses these two in Latin-1, where the hook's own agent sends them.
    let is_refused = |name| headers.get(name).is_some_and(|value| value.to_str().is_err());
    if is_refused(header::AUTHORIZATION) || is_refused(header::HOST) {
        let cause = "it cannot send an Authorization or Host header with letters outside ASCII. Encode the hook's value";
        return Completion::Broken(cause.into());
    }
    let Ok(proxy) = proxy_for(&uri, var).as_deref().map(Proxy::new).transpose() else {
        let cause = "HTTPS_PROXY or HTTP_PROXY names a proxy that it cannot use. Correct that, or list the hook's host in NO_PROXY";
        return Completion::Broken(cause.into());
    };
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in seconds with no C++ toolchain"
    )]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let is_plain = uri.scheme_str() == Some("http") && proxy.is_none();
    let roots = RootCerts::from(if is_plain { Vec::new() } else { certificates(var) });
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).root_certs(roots);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .proxy(proxy)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(timeout));
    let mut request = config.build().new_agent().post(uri);
    for (name, value) in &headers {
        request = request.header(name, value);
    }
    let body = request.send(payload).and_then(|response| {
        if !response.status().is_success() {
            return Ok(Err(Failure::Error(format!("HTTP {}", response.status()))));
        }
        text_of(response).map(Ok)
    });
    match body {
        Ok(body) => Completion::text(body),
        Err(ureq::Error::Timeout(_)) => Completion::text(Err(Failure::Timeout(timeout))),
        Err(ureq::Error::BadUri(_)) => Completion::failed("the URL is not valid"),
        Err(ureq::Error::Io(error)) if is_shortage(&error) => {
            Completion::Broken(format!("it cannot send a request: {error}. Try again"))
        }
        Err(ureq::Error::BodyExceedsLimit(_)) => Completion::Broken(format!(
            "a hook answered more than {} MiB. Make it answer less",
            ANSWER_LIMIT >> 20
        )),
        Err(other) => Completion::failed(format!("the request failed: {other}")),
    }
}

/// `url` as a browser reads it, with spaces, letters outside ASCII and `..` worked out.
fn address(url: &str) -> Option<Uri> {
    let mut url = Url::parse(url).ok()?;
    url.set_fragment(None);
    url.as_str().parse().ok()
}

/// The headers that Claude Code sends. Each name is sent once, and a user in the URL
/// outranks `Authorization`.
fn header_map(configured: &[(String, String)], uri: &Uri) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/plain, */*"));
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    for (name, value) in configured {
        // A value travels as Latin-1, without the characters that a header cannot hold.
        let bytes = value.chars().filter_map(|character| u8::try_from(character).ok());
        let bytes: Vec<_> =
            bytes.filter(|&byte| byte == b'\t' || !byte.is_ascii_control()).collect();
        let value = HeaderValue::from_bytes(bytes.trim_ascii()).ok()?;
        headers.insert(HeaderName::try_from(name.trim()).ok()?, value);
    }
    headers.remove(header::CONTENT_LENGTH);
    if uri.authority().is_some_and(|authority| authority.as_str().contains('@')) {
        headers.remove(header::AUTHORIZATION);
    }
    Some(headers)
}

/// A response's body, unpacked and without a byte order mark. The limit holds for it in both forms.
fn text_of(mut response: Response<Body>) -> Result<String, ureq::Error> {
    let limit = ANSWER_LIMIT as u64;
    let packed = response.body_mut().with_config().limit(limit).read_to_vec()?;
    let packed = packed.as_slice();
    let encoding = response.headers().get(header::CONTENT_ENCODING);
    let encoding = encoding.map(|name| name.as_bytes().to_ascii_lowercase()).unwrap_or_default();
    let reader: Box<dyn Read> = match (encoding.as_slice(), packed) {
        (_, []) => Box::new(packed),
        (b"gzip" | b"x-gzip" | b"compress" | b"x-compress" | b"deflate", [0x1f, 0x8b, ..]) => {
            Box::new(MultiGzDecoder::new(packed))
        }
        // Some servers leave out zlib's header, whose first byte names method 8.
        (b"deflate", [first, ..]) if first & 0x0f != 8 => Box::new(DeflateDecoder::new(packed)),
        (b"gzip" | b"x-gzip" | b"compress" | b"x-compress" | b"deflate", _) => {
            Box::new(ZlibDecoder::new(packed))
        }
        (b"br", _) => Box::new(brotli_decompressor::Decompressor::new(packed, 4096)),
        _ => Box::new(packed),
    };
    let mut body = Vec::new();
    if reader.take(limit + 1).read_to_end(&mut body)? > ANSWER_LIMIT {
        return Err(ureq::Error::BodyExceedsLimit(limit));
    }
    Ok(String::from_utf8_lossy(&body).trim_start_matches('\u{feff}').into())
}

/// Mozilla's authorities, the system's, and those in the files that the environment names.
fn certificates(var: Var<'_>) -> Vec<Certificate<'static>> {
    let named = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"].into_iter().filter_map(var);
    let named = named.flat_map(|file| load_certs_from_paths(Some(Path::new(&file)), None).certs);
    let bundled = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned();
    let all = bundled.chain(load_native_certs().certs).chain(named);
    all.map(|der| Certificate::from_der(&der).to_owned()).collect()
}

/// Claude Code takes the first of these variables whatever the scheme, and none for this machine.
fn proxy_for(uri: &Uri, var: Var<'_>) -> Option<String> {
    let first = |names: &[&str]| {
        names.iter().filter_map(|name| var(name)?.into_string().ok()).find(|set| !set.is_empty())
    };
    let proxy = first(&["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"])?;
    let host = uri.host()?.trim_matches(['[', ']']).to_ascii_lowercase();
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("http") { 80 } else { 443 });
    let exempts = |entry: &str| {
        let name = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry);
        let name = name.trim_start_matches(['*', '.']);
        entry == "*" || !name.is_empty() && (host == name || host.ends_with(&format!(".{name}")))
    };
    let exempt = first(&["no_proxy", "NO_PROXY"]).unwrap_or_default().to_ascii_lowercase();
    let direct = host == "localhost"
        || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
        || exempt.split([',', ' ', '\t']).any(exempts);
    (!direct).then_some(proxy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_is_passed_over_for_this_machine_and_for_what_no_proxy_lists() {
        for (url, exempt, proxied) in [
            ("http://guard.test/a", "", true),
            ("http://localhost:8/a", "", false),
            ("https://127.0.0.1/a", "", false),
            ("http://[::1]:8/a", "", false),
            ("http://guard.test/a", "other.test guard.test", false),
            ("http://a.guard.test/a", "other.test, .GUARD.test", false),
            ("http://myguard.test/a", "guard.test,", true),
            ("https://guard.test/a", "guard.test:443", false),
            ("http://guard.test/a", "guard.test:443", true),
            ("http://guard.test/a", "*", false),
        ] {
            let var = |name: &str| match name {
                "HTTPS_PROXY" => Some("http://proxy.test".into()),
                "NO_PROXY" => Some(exempt.into()),
                _ => None,
            };
            assert_eq!(proxy_for(&url.parse().unwrap(), &var).is_some(), proxied, "{url} {exempt}");
        }
    }
}
