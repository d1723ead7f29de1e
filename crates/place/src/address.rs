//! URLs of objects, and keeping the secrets in them out of all that is printed or stored.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Mutex;

use eventrail_core::words::harmless;
use eventrail_core::{Fault, lock};
use eventrail_schema::hash::checksum;

/// Stands between a web address and the hash of its query.
const SEAL: &str = "#query-";
/// Stands for all after the scheme, in a URL that is refused for its secret.
const WITHHELD: &str = "…";

/// The whole URLs, by their sealed names.
static SEALED: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Service {
    S3,
    Google,
    Azure,
    Web,
}

/// The service, the scheme and the rest.
fn split(path: &Path) -> Option<(Service, &str, &str)> {
    let (scheme, rest) = path.to_str()?.split_once("://")?;
    let service = match scheme {
        "s3" => Service::S3,
        "gs" => Service::Google,
        "az" => Service::Azure,
        "https" => Service::Web,
        _ => return None,
    };
    Some((service, scheme, rest))
}

pub fn is_remote(path: &Path) -> bool {
    split(path).is_some()
}

/// Whether it is in object storage, which unlike the web has folders and takes output.
pub fn is_bucket(path: &Path) -> bool {
    split(path).is_some_and(|(service, ..)| service != Service::Web)
}

/// The path with no secret in it. A web address still leads to its file, until this process ends.
pub fn sealed(path: &Path) -> PathBuf {
    let Some((service, scheme, rest)) = split(path) else {
        // It is never read, but errors name it.
        let is_plain_web = path.to_str().is_some_and(|text| text.starts_with("http://"));
        return if is_plain_web { format!("http://{WITHHELD}").into() } else { path.into() };
    };
    let (bare, query) = rest.split_once('?').unwrap_or((rest, ""));
    let host = bare.split('/').next().unwrap_or_default();
    // A secret key may hold a slash, which puts the `@` after what looks like the host.
    let has_login = host.contains('@') || (service != Service::Web && host.contains(':'));
    let is_signed = ["sig=", "signature="].iter().any(|key| query.to_ascii_lowercase().contains(key));
    if has_login || (service != Service::Web && is_signed) {
        return format!("{scheme}://{WITHHELD}").into();
    }
    if service != Service::Web || query.is_empty() {
        return path.into();
    }
    let name = format!("{scheme}://{bare}{SEAL}{}", checksum(query.as_bytes()));
    lock(&SEALED).insert(name.clone(), format!("{scheme}://{rest}"));
    name.into()
}

pub(crate) fn shown(path: &Path) -> String {
    harmless(&sealed(path).to_string_lossy()).into()
}

pub(crate) struct Address {
    pub service: Service,
    /// On the web, the whole URL, which may be secret.
    pub bucket: String,
    /// With no slash at either end.
    pub key: String,
    /// What a key is joined to, to make its path.
    root: PathBuf,
}

impl Address {
    pub fn of(path: &Path) -> Result<Self, Fault> {
        let path = sealed(path);
        let malformed = || {
            Fault::usage(format!("{} names no bucket", shown(&path)))
                .help("write s3://BUCKET/KEY, gs://BUCKET/KEY or az://CONTAINER/KEY")
        };
        let (service, scheme, rest) = split(&path).ok_or_else(malformed)?;
        if rest.starts_with(WITHHELD) {
            return Err(Fault::usage(format!("{scheme}://{WITHHELD} holds a login or a signature"))
                .cause("other users of this machine can read a command line, and schedulers log it")
                .help("put keys in the vendor's environment variables, or give a signed https:// URL"));
        }
        if service == Service::Web {
            let url = format!("{scheme}://{rest}");
            let bucket = if rest.contains(SEAL) { lock(&SEALED).get(&url).cloned() } else { Some(url) };
            let bucket = bucket.ok_or_else(|| {
                Fault::data(format!("cannot read {}", shown(&path)))
                    .cause("the query of its URL was not kept, since it may be a secret")
                    .help("run the stage again with the whole URL, or on a copy of the file")
            })?;
            return Ok(Self { service, bucket, key: String::new(), root: path });
        }
        // Paths are joined with the system's own separator.
        let rest = rest.replace(MAIN_SEPARATOR, "/");
        let (bucket, key) = rest.split_once('/').unwrap_or((&rest, ""));
        if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._$".contains(&byte)) {
            return Err(malformed());
        }
        let root = format!("{scheme}://{bucket}").into();
        Ok(Self { service, bucket: bucket.into(), key: key.trim_end_matches('/').into(), root })
    }

    /// Of another object in the same bucket.
    pub fn path_of(&self, key: &str) -> PathBuf {
        if key.is_empty() { self.root.clone() } else { format!("{}/{key}", self.root.display()).into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_or_refusal_holds_a_secret() {
        for url in [
            "https://files.example/a.csv?token=hunter2",
            "https://ann:hunter2@files.example/a.csv",
            "s3://key:hunter2/and+more@bucket/a.csv",
            "az://logs/a.csv?sv=2024&sig=hunter2",
        ] {
            let (name, refusal) = (shown(url.as_ref()), Address::of(url.as_ref()).err());
            assert!(!format!("{name} {refusal:?}").contains("hunter2"), "{name} {refusal:?}");
        }
    }

    #[test]
    fn a_sealed_name_leads_to_its_own_url() {
        let urls = ["https://files.example/get?id=1", "https://files.example/get?id=2"];
        for (url, name) in urls.into_iter().zip(urls.map(|url| sealed(url.as_ref()))) {
            assert_eq!(Address::of(&sealed(&name)).unwrap().bucket, url);
        }
    }

    #[test]
    fn globs_ports_and_at_signs_are_no_secrets() {
        for url in ["s3://logs/2025-0?/hour=1/*.csv", "s3://logs/ann@example/a", "https://files.example:8443/a@2.csv"] {
            assert_eq!(shown(url.as_ref()), url);
        }
    }
}
