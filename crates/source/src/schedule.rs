//! Shares the files among threads: each takes a file of its own while any is left, and then helps with the others'.
//!
//! Whatever the timing, a run fails with the error that one thread reading in order would have met first.

use std::ops::ControlFlow;
use std::sync::Mutex;

use anyhow::Result;
use eventrail_core::{Run, lock};

use crate::block::Block;
use crate::files::RawFile;
use crate::formats::{self, Feed, Piece};
use crate::handle::Handle;
use crate::origin::Origin;

/// A file's place in the run, and a piece's place in the file.
type Place = (usize, usize);

#[derive(Default)]
struct Slot {
    open: Option<(Handle, Box<dyn Feed>)>,
    is_done: bool,
    pieces: usize,
    bytes_reported: u64,
}

impl Slot {
    fn next(&mut self, file: &RawFile, origin: &Origin) -> Result<Option<Piece>> {
        if self.is_done {
            return Ok(None);
        }
        // An error leaves the file done with.
        self.is_done = true;
        self.pieces += 1;
        let (handle, mut feed) = match self.open.take() {
            Some(open) => open,
            None => file.open().and_then(|handle| Ok((handle.clone(), formats::open(&handle, origin)?)))?,
        };
        let piece = feed.next()?;
        let bytes = if piece.is_some() { handle.bytes_read() } else { handle.size() };
        origin.pass.run.progress.advance(bytes - std::mem::replace(&mut self.bytes_reported, bytes));
        if piece.is_some() {
            (self.open, self.is_done) = (Some((handle, feed)), false);
        }
        Ok(piece)
    }
}

/// Hands every block of every file to one thread, and returns the threads' states.
pub fn each_block<State: Send>(
    run: &Run,
    files: &[(&RawFile, Origin)],
    start: impl Fn() -> Result<State> + Sync,
    take: impl Fn(&mut State, Block) -> Result<()> + Sync,
) -> Result<Vec<State>> {
    let slots: Vec<Mutex<Slot>> = files.iter().map(|_| Mutex::default()).collect();
    let failure: Mutex<Option<(Place, anyhow::Error)>> = Mutex::new(None);
    let drain = |state: &mut State, index: usize| -> Result<()> {
        let (file, origin) = &files[index];
        while lock(&failure).as_ref().is_none_or(|((failed, _), _)| index < *failed) {
            run.check()?;
            let mut slot = lock(&slots[index]);
            let (piece, place) = (slot.next(file, origin), (index, slot.pieces));
            drop(slot);
            let Some(piece) = piece.transpose() else { break };
            let outcome = piece.and_then(|mut piece| {
                piece.try_for_each(|block| {
                    run.check()?;
                    take(state, block?)
                })
            });
            if let Err(error) = outcome {
                let mut failure = lock(&failure);
                if failure.as_ref().is_none_or(|(earliest, _)| place < *earliest) {
                    *failure = Some((place, file.explained(error)));
                }
            }
        }
        Ok(())
    };
    let states = run.parallel(files.len() + run.threads - 1, start, |state, task| {
        if task < files.len() { drain(state, task) } else { (0..files.len()).try_for_each(|index| drain(state, index)) }
    })?;
    run.check()?;
    lock(&failure).take().map_or(Ok(states), |(_, error)| Err(error))
}

/// Hands over one file's blocks on this thread, until `take` has what it wants.
pub fn each_block_in_order<T>(
    file: &RawFile,
    origin: &Origin,
    mut take: impl FnMut(Block) -> Result<ControlFlow<T>>,
) -> Result<Option<T>> {
    let mut read = || -> Result<Option<T>> {
        let mut feed = formats::open(&file.open()?, origin)?;
        while let Some(piece) = feed.next()? {
            for block in piece {
                origin.pass.run.check()?;
                if let ControlFlow::Break(found) = take(block?)? {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    };
    read().map_err(|error| file.explained(error))
}
