//! Turns away every request but those of our own page.

use anyhow::{Result, anyhow};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::{StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

/// Answers hold users' data, and the page's address holds the token.
const PRIVATE: [(HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
];

/// It travels in the query, as a cookie would be sent to every other port of this host too.
#[derive(Clone)]
pub(crate) struct Token(String);

impl Token {
    pub fn new() -> Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot draw a random token: {error}"))?;
        Ok(Self(format!("token={:032x}", u128::from_le_bytes(bytes))))
    }

    pub fn query(&self) -> &str {
        &self.0
    }

    /// Takes as long wherever the first difference lies.
    fn is_in(&self, uri: &Uri) -> bool {
        let given = uri.query().unwrap_or_default();
        given.len() == self.0.len() && given.bytes().zip(self.0.bytes()).fold(0, |all, (a, b)| all | (a ^ b)) == 0
    }
}

/// A foreign name that resolves to loopback would let another site's script in. Any port will do, for SSH tunnels.
fn is_local(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()) else { return false };
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let is_own_origin = headers.get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"));
    ["127.0.0.1", "localhost"].contains(&name) && is_own_origin
}

pub(crate) async fn guard(State(token): State<Token>, request: Request, next: Next) -> Response {
    let mut response = match is_local(request.headers()) && token.is_in(request.uri()) {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, "Open the whole address that `eventrail explore` printed.\n").into_response(),
    };
    response.headers_mut().extend(PRIVATE.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_names_and_our_own_origin_are_local() {
        let check = |host: &str, origin: Option<&str>| {
            let pairs = [(header::HOST, Some(host)), (header::ORIGIN, origin)].into_iter();
            is_local(&pairs.filter_map(|(name, value)| Some((name, value?.parse().unwrap()))).collect())
        };
        assert!(check("127.0.0.1:4000", None) && check("localhost:4000", Some("http://localhost:4000")));
        assert!(!check("localhost.example:4000", None) && !check("localhost:4000.example", None));
        assert!(!check("127.0.0.1:4000", Some("http://127.0.0.1:4001")) && !check("127.0.0.1:4000", Some("null")));
        assert!(!is_local(&HeaderMap::new()));
    }

    #[test]
    fn a_token_fits_only_itself() {
        let (token, other) = (Token::new().unwrap(), Token::new().unwrap());
        let uri = |query: &str| format!("/?{query}").parse::<Uri>().unwrap();
        assert!(token.is_in(&uri(token.query())));
        assert!(!token.is_in(&uri(other.query())) && !token.is_in(&uri("token=")));
    }
}
