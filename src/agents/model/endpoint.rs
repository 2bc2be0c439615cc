//! Where requests go, and that they go nowhere else.

use std::{net::IpAddr, sync::Arc, time::Duration};

use ureq::{
    Agent,
    http::Uri,
    tls::{Certificate, RootCerts, TlsConfig},
};

use super::{Api, SettingsError};

/// The limit on making a connection, which no reasoning prolongs.
const CONNECT: Duration = Duration::from_secs(30);

const MALFORMED: &str = "must be like http://127.0.0.1:8080/v1 or https://host/v1";

/// The URL that takes completions.
pub(super) fn url(api: Api, base: Option<&str>) -> Result<Uri, SettingsError> {
    let (own, resource) = match api {
        Api::OpenAi => ("https://api.openai.com", "/chat/completions"),
        Api::OpenAiResponses => ("https://api.openai.com", "/responses"),
        Api::Anthropic => ("https://api.anthropic.com", "/messages"),
    };
    let base = checked(base.unwrap_or(own)).map_err(SettingsError::Url)?;
    let (scheme, host) =
        (base.scheme_str().unwrap_or_default(), base.authority().map_or("", |it| it.as_str()));
    let path = base.path().trim_end_matches('/');
    let path = path.strip_suffix(resource).unwrap_or(path);
    // By their makers' conventions, an OpenAI base includes the version and an Anthropic one not.
    let lacks_version = path.is_empty() || (api == Api::Anthropic && !path.ends_with("/v1"));
    let version = if lacks_version { "/v1" } else { "" };
    let query = base.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{scheme}://{host}{path}{version}{resource}{query}")
        .parse()
        .map_err(|_| SettingsError::Url(MALFORMED))
}

/// `text` as a URL of HTTP, or what such a URL must be.
pub(crate) fn checked(text: &str) -> Result<Uri, &'static str> {
    let url: Uri = text.trim().parse().map_err(|_| MALFORMED)?;
    let (Some("http" | "https"), Some(host)) = (url.scheme_str(), url.authority()) else {
        return Err(MALFORMED);
    };
    if host.as_str().contains('@') {
        return Err("must hold no user or password; keys go in a variable");
    }
    // A port that is no number would be taken for the default one.
    if host.host().is_empty() || (host.port().is_none() && host.as_str() != host.host()) {
        return Err(MALFORMED);
    }
    Ok(url)
}

/// The scheme, the host and the port of `url`, which together say who gets a request.
#[cfg(feature = "cli")]
pub(crate) fn origin(url: &Uri) -> (&str, String, u16) {
    let scheme = url.scheme_str().unwrap_or_default();
    let port = url.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 });
    (scheme, url.host().unwrap_or_default().to_ascii_lowercase(), port)
}

/// Whether what is sent to `url` can be read on its way.
pub(crate) fn is_exposed(url: &Uri) -> bool {
    url.scheme_str() != Some("https") && !url.host().is_some_and(is_this_machine)
}

/// An HTTP client for `url`, which keeps up to `idle` connections open. It follows no redirect,
/// which would carry the key along, and takes a proxy from the environment only for other machines.
pub(in crate::agents) fn agent(
    url: &Uri,
    timeout: Option<Duration>,
    idle: usize,
) -> Result<Agent, SettingsError> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(cryptography);
    if url.scheme_str() == Some("https") {
        tls = tls.root_certs(roots()?);
    }
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("operatebench/", env!("CARGO_PKG_VERSION")))
        .timeout_global(timeout)
        .timeout_connect(Some(CONNECT))
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections(idle)
        .max_idle_connections_per_host(idle);
    let is_local = url.host().is_some_and(is_this_machine);
    Ok(if is_local { config.proxy(None) } else { config }.build().into())
}

/// The system's roots, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name. A system that has
/// none, as a bare container, gets Mozilla's.
fn roots() -> Result<RootCerts, SettingsError> {
    let found = rustls_native_certs::load_native_certs();
    if !found.certs.is_empty() {
        return Ok(found.certs.iter().map(|it| Certificate::from_der(it).to_owned()).into());
    }
    match ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().find(|it| std::env::var_os(it).is_some()) {
        Some(variable) => Err(SettingsError::NoRoots(variable)),
        None => Ok(RootCerts::WebPki),
    }
}

fn is_this_machine(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    match host.parse::<IpAddr>().map(|address| address.to_canonical()) {
        Ok(address) => address.is_loopback() || address.is_unspecified(),
        // Resolvers also read shortened addresses, such as 127.1.
        Err(_) if host.bytes().all(|it| it.is_ascii_digit() || it == b'.') => {
            host.starts_with("127.")
        }
        Err(_) => host.rsplit('.').next() == Some("localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_may_be_written_as_any_provider_documents_it() {
        for (api, base, expected) in [
            (Api::OpenAi, None, "https://api.openai.com/v1/chat/completions"),
            (Api::OpenAiResponses, None, "https://api.openai.com/v1/responses"),
            (Api::Anthropic, None, "https://api.anthropic.com/v1/messages"),
            (Api::OpenAi, Some("http://[::1]:80"), "http://[::1]:80/v1/chat/completions"),
            (
                Api::OpenAi,
                Some("http://h/v1beta/openai/"),
                "http://h/v1beta/openai/chat/completions",
            ),
            (
                Api::OpenAi,
                Some("http://h/d/chat/completions?v=1"),
                "http://h/d/chat/completions?v=1",
            ),
            (Api::Anthropic, Some("http://h/v1/"), "http://h/v1/messages"),
            (Api::Anthropic, Some("http://h/gateway"), "http://h/gateway/v1/messages"),
        ] {
            assert_eq!(url(api, base).unwrap(), expected);
        }
        for base in ["", "h:80/v1", "ftp://h", "http://u:p@h", "http://h:99999", "http://:80"] {
            assert!(url(Api::OpenAi, Some(base)).is_err(), "{base}");
        }
    }

    #[test]
    fn this_machine_is_known_under_all_its_names() {
        let names = "localhost LOCALHOST. a.localhost 127.0.0.1 127.9.9.9 127.1 0.0.0.0 [::1] [::ffff:127.0.0.1]";
        assert!(names.split(' ').all(is_this_machine));
        assert!(
            !["localhost.example", "127.example", "192.0.2.1"].into_iter().any(is_this_machine)
        );
    }
}
