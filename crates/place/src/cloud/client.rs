//! The library's calls, made to block.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::future::join_all;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{
    Error, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion, WriteMultipart,
};
use tokio::runtime::{Builder, Handle, Runtime};

use super::failures::cause_of;
use crate::storage::{Entry, Failure, Kind, Outcome, Replacing, Storage, Version};

const REQUESTS_AT_ONCE: usize = 8;
const PEEKED: usize = 50;
const PART_BYTES: usize = 16 << 20;
const PARTS_AT_ONCE: usize = 2;

pub struct Client {
    store: Arc<dyn ObjectStore>,
    runtime: Runtime,
}

impl Client {
    pub fn new(store: Arc<dyn ObjectStore>) -> io::Result<Self> {
        Ok(Self { store, runtime: Builder::new_multi_thread().worker_threads(2).enable_all().build()? })
    }
}

fn entry(meta: ObjectMeta) -> Entry {
    // Azure quotes a tag in a header, and not in a list.
    let etag = meta.e_tag.as_deref().map(|tag| tag.trim_matches('"').to_owned());
    let time = Some(meta.last_modified.timestamp()).filter(|&seconds| seconds != 0);
    Entry {
        key: meta.location.to_string(),
        size: meta.size,
        tag: etag.or(time.map(|seconds| seconds.to_string())).unwrap_or_default(),
        version: Version { etag: meta.e_tag, number: meta.version },
    }
}

impl Client {
    async fn first(&self, folder: &str, most: usize) -> Outcome<Vec<Entry>> {
        Ok(self.store.list(Some(&Key::parse(folder)?)).take(most).map_ok(entry).try_collect().await?)
    }

    async fn range(&self, key: &Key, range: Range<u64>) -> Outcome<(Entry, Bytes)> {
        let answer =
            self.store.get_opts(key, GetOptions { range: Some(range.into()), ..GetOptions::default() }).await?;
        let (found, length) = (entry(answer.meta.clone()), answer.range.end - answer.range.start);
        let bytes = answer.bytes().await?;
        if bytes.len() as u64 != length {
            return Err(Failure { kind: Kind::Other, cause: "the server's answer was cut short".into() });
        }
        Ok((found, bytes))
    }
}

impl Storage for Client {
    fn head(&self, key: &str) -> Outcome<Entry> {
        Ok(entry(self.runtime.block_on(self.store.head(&Key::parse(key)?))?))
    }

    fn list(&self, folder: &str) -> Outcome<Vec<Entry>> {
        self.runtime.block_on(self.first(folder, usize::MAX))
    }

    fn peek(&self, folders: &[String]) -> Vec<Outcome<Vec<Entry>>> {
        self.runtime.block_on(join_all(folders.iter().map(|folder| self.first(folder, PEEKED))))
    }

    fn folders_in(&self, folder: &str) -> Outcome<Vec<String>> {
        let found = self.runtime.block_on(self.store.list_with_delimiter(Some(&Key::parse(folder)?)))?;
        Ok(found.common_prefixes.iter().map(ToString::to_string).collect())
    }

    fn ranges(&self, key: &str, ranges: &[Range<u64>]) -> Outcome<Vec<(Entry, Bytes)>> {
        let key = Key::parse(key)?;
        let requests = stream::iter(ranges).map(|range| self.range(&key, range.clone()));
        self.runtime.block_on(requests.buffered(REQUESTS_AT_ONCE).try_collect())
    }

    fn stream(&self, key: &str) -> Outcome<(Entry, Box<dyn Read + Send>)> {
        let answer = self.runtime.block_on(self.store.get(&Key::parse(key)?))?;
        let (found, runtime) = (entry(answer.meta.clone()), self.runtime.handle().clone());
        Ok((found, Box::new(Body { runtime, pieces: answer.into_stream().fuse().boxed(), piece: Bytes::new() })))
    }

    fn put(&self, key: &str, bytes: Bytes, replacing: Replacing<'_>) -> Outcome<()> {
        let key = Key::parse(key)?;
        let put = |mode: PutMode| self.runtime.block_on(self.store.put_opts(&key, bytes.clone().into(), mode.into()));
        let mode = match replacing {
            Replacing::Anything => PutMode::Overwrite,
            Replacing::Nothing => PutMode::Create,
            Replacing::Only(it) => {
                PutMode::Update(UpdateVersion { e_tag: it.etag.clone(), version: it.number.clone() })
            }
        };
        match put(mode) {
            // The user has said that this server takes no conditions.
            Err(Error::NotImplemented { .. }) => put(PutMode::Overwrite),
            outcome => outcome,
        }?;
        Ok(())
    }

    fn put_stream(&self, key: &str, from: &mut dyn Read) -> Outcome<()> {
        self.runtime.block_on(async {
            let upload = self.store.put_multipart(&Key::parse(key)?).await?;
            let mut parts = WriteMultipart::new_with_chunk_size(upload, PART_BYTES);
            let failure = loop {
                let mut part = Vec::with_capacity(PART_BYTES);
                match (
                    parts.wait_for_capacity(PARTS_AT_ONCE).await,
                    from.take(PART_BYTES as u64).read_to_end(&mut part),
                ) {
                    (Err(error), _) => break error.into(),
                    (_, Err(error)) => break Failure { kind: Kind::Other, cause: error.to_string() },
                    (Ok(()), Ok(0)) => return Ok(parts.finish().await.map(drop)?),
                    (Ok(()), Ok(_)) => parts.put(part.into()),
                }
            };
            // Parts that stay behind are billed, and are seen by no reader.
            let _ = parts.abort().await;
            Err(failure)
        })
    }

    fn delete(&self, keys: &[String]) -> Outcome<()> {
        let keys = keys.iter().map(Key::parse).collect::<Result<Vec<_>, _>>()?;
        let removals = self.store.delete_stream(stream::iter(keys).map(Ok).boxed());
        let outcomes: Vec<_> = self.runtime.block_on(removals.collect());
        let mut failures = outcomes.into_iter().filter_map(Result::err).map(Failure::from);
        failures.find(|failure| failure.kind != Kind::Absent).map_or(Ok(()), Err)
    }
}

struct Body {
    runtime: Handle,
    pieces: BoxStream<'static, object_store::Result<Bytes>>,
    piece: Bytes,
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty() {
            let Some(piece) = self.runtime.block_on(self.pieces.next()) else { return Ok(0) };
            self.piece = piece.map_err(|error| io::Error::other(cause_of(&error)))?;
        }
        (&mut self.piece).reader().read(buffer)
    }
}
