//! Posts a payload to an http handler, through the proxy and with the certificates that Claude Code would use.

use std::{ffi::OsString, net::IpAddr, path::Path, sync::Arc, time::Duration};

use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use ureq::{
    Agent, Proxy,
    http::Uri,
    tls::{Certificate, RootCerts, TlsConfig},
};

use super::{
    ending::Ending,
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
) -> Ending {
    let Ok(uri) = url.parse::<Uri>() else { return Ending::failed("the URL is not valid") };
    let Ok(proxy) = proxy_for(&uri, var).as_deref().map(Proxy::new).transpose() else {
        let cause = "HTTPS_PROXY or HTTP_PROXY names a proxy that it cannot use. Correct that, or list the hook's host in NO_PROXY";
        return Ending::Broken(cause.into());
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
    if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
        request = request.content_type("application/json");
    }
    for (name, value) in headers {
        request = request.header(name, value);
    }
    let body = request.send(payload).and_then(|mut response| {
        if !response.status().is_success() {
            return Ok(Err(Failure::Error(format!("HTTP {}", response.status()))));
        }
        let body = response.body_mut().with_config().limit(ANSWER_LIMIT as u64).read_to_vec()?;
        Ok(Ok(String::from_utf8_lossy(&body).into_owned()))
    });
    match body {
        Ok(body) => Ending::text(body),
        Err(ureq::Error::Timeout(_)) => Ending::text(Err(Failure::Timeout(timeout))),
        Err(ureq::Error::BadUri(_)) => Ending::failed("the URL is not valid"),
        Err(ureq::Error::Io(error)) if is_shortage(&error) => {
            Ending::Broken(format!("it cannot send a request: {error}. Try again"))
        }
        Err(ureq::Error::BodyExceedsLimit(_)) => Ending::Broken(format!(
            "a hook answered more than {} MiB. Make it answer less",
            ANSWER_LIMIT >> 20
        )),
        Err(other) => Ending::failed(format!("the request failed: {other}")),
    }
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
