//! The library's errors, less their secrets: they quote URLs, and a server's answer may quote the request and its token.

use std::error::Error;

use crate::storage::{Failure, Kind};

/// Such as `403 Forbidden`, and the body that came with it.
fn status(text: &str) -> Option<(&str, &str)> {
    let (_, rest) = text.split_once("status code: ")?;
    Some(rest.split_once(':').unwrap_or((rest, "")))
}

/// What an error of `object_store`, or one that wraps it, may tell a user.
pub fn cause_of(error: &(dyn Error + 'static)) -> String {
    if let Some((status, body)) = status(&error.to_string()) {
        let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<'));
        return format!("the server answered {status}{}", code.map_or(String::new(), |it| format!(" ({})", it.0)));
    }
    let deepest = std::iter::successors(Some(error), |&link| link.source()).last().unwrap_or(error).to_string();
    let words = deepest.split(' ').map(|word| word.split('?').next().filter(|_| word.contains('/')).unwrap_or(word));
    words.collect::<Vec<_>>().join(" ")
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        use object_store::Error::{AlreadyExists, InvalidPath, NotFound, NotSupported, Precondition};
        let kind = match (&error, status(&error.to_string()).and_then(|(status, _)| status.get(..3))) {
            (AlreadyExists { .. } | Precondition { .. }, _) => Kind::Overtaken,
            (NotFound { .. }, _) | (_, Some("404")) => Kind::Absent,
            (_, Some("401" | "403")) => Kind::Denied,
            (NotSupported { .. }, _) | (_, Some("416")) => Kind::NoRanges,
            (InvalidPath { .. }, _) => Kind::OddKey,
            _ if error.to_string().contains("Content-Length Header missing") => Kind::NoLength,
            _ => Kind::Other,
        };
        Self { kind, cause: cause_of(&error) }
    }
}

impl From<object_store::path::Error> for Failure {
    fn from(_: object_store::path::Error) -> Self {
        Self { kind: Kind::Absent, cause: "a key cannot hold `//`, `.`, `..` or a control character".into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_has_no_query_and_no_body() {
        let cause = |text: &str| cause_of(&std::io::Error::other(text));
        assert_eq!(
            cause("GET https://h/a?sig=1 - non-2xx status code: 400 Bad Request: <Code>InvalidToken</Code><Token-0>2"),
            "the server answered 400 Bad Request (InvalidToken)"
        );
        assert_eq!(cause("no answer from https://h/a?sig=1 in time"), "no answer from https://h/a in time");
    }
}
