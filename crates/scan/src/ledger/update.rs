//! Brings a ledger up to date with the files of a run.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use eventrail_core::{Fault, Remark, Run};
use eventrail_source::listed_again;
use eventrail_system::Stamp;

use super::given::{Digest, HeldFile, Offer, is_copy, is_settled, named_by, real_path};
use super::marker::{Marker, Marking, Spool, Stretches};
use super::marks::{Marks, meet};
use super::overlap::{Holders, Sharer};
use super::records::{Entry, Ledger, Seen};

pub struct Changes {
    /// The files that count from now on, and did not before.
    pub new: Vec<HeldFile>,
    /// Whether the ledger is not as it was, and must be stored again.
    pub is_changed: bool,
    pub remarks: Vec<Remark>,
}

/// A file of this run. It has a digest unless its stamp showed it to be unchanged.
struct Look {
    file: HeldFile,
    stamp: Option<Stamp>,
    /// To tell whether it changed while it was read.
    before: Option<Stamp>,
    digest: Digest,
}

struct Update<'a> {
    ledger: &'a mut Ledger,
    run: &'a Run,
    offer: Offer<'a>,
    /// The state's folder, as the ledger spells paths.
    state: PathBuf,
    spool: &'a Spool<'a>,
    /// The rows of the files that this run has read.
    rows: HashMap<String, Stretches>,
    holders: Holders,
    remarks: Vec<Remark>,
}

impl Ledger {
    /// Takes in a run's files, and has `marking` read each whose contents are new. After a failure the ledger is of
    /// no use, and must not be stored.
    pub fn update(&mut self, run: &Run, offer: Offer<'_>, marking: Marking<'_>) -> Result<Changes> {
        for seen in self.files.values() {
            self.contents.entry(seen.fingerprint.clone()).or_default();
        }
        let (before, spool) = (self.clone(), &Spool::new(run));
        let (state, (rows, holders, remarks)) = (real_path(offer.state)?, Default::default());
        let mut update = Update { ledger: self, run, offer, state, spool, rows, holders, remarks };
        let (files, superseded) = offer.files(run, &before, &update.state, &mut update.remarks)?;
        for path in &superseded {
            update.ledger.files.remove(path);
        }
        let files = update.forget(files)?;
        let looks = update.look_at(files)?;
        let doubtful = update.follow_move(&looks);
        let unread = update.enter(&looks);
        if !unread.is_empty() {
            update.mark_format_1(&looks);
        }
        for look in &unread {
            update.admit(look, marking)?;
        }
        let mut remarks = update.remarks;
        let is_held = |path: &PathBuf| self.files.get(path).is_some_and(|seen| self.holds(&seen.fingerprint));
        for [file, earlier] in doubtful.iter().filter(|pair| pair.iter().all(is_held)) {
            let wording = "{file} lies where {known} lay before the state was moved. Both count; if it takes that \
                file's place, give that file to --forget.";
            remarks.push(
                Remark::warning("moved_state", wording).text("file", file.display()).text("known", earlier.display()),
            );
        }
        let new: Vec<_> = unread.iter().map(|it| it.file.clone()).filter(|it| self.holds(&it.fingerprint)).collect();
        let note =
            "state {state}: files read {read}, skipped as seen {seen}, replaced or forgotten {left}, now held {held}";
        let left = before.contents.keys().filter(|it| before.holds(it) && !self.holds(it)).count();
        let held = self.contents.values().filter(|entry| entry.within.is_none()).count();
        let counts = [("read", new.len()), ("seen", looks.len() - new.len()), ("left", left), ("held", held)];
        let note = Remark::note("state", note).text("state", offer.state.display());
        remarks.push(counts.into_iter().fold(note, |note, (name, count)| note.count(name, count as u64)));
        Ok(Changes { is_changed: *self != before || !new.is_empty(), new, remarks })
    }

    /// A file with this fingerprint, if one is still where it was last seen: what a damaged part is rebuilt from.
    pub fn find(&self, run: &Run, offer: Offer<'_>, fingerprint: &str) -> Option<HeldFile> {
        let entry = self.contents.get(fingerprint).cloned().unwrap_or_default();
        self.names(fingerprint).find_map(|path| {
            let file = offer.file(path, entry.source, entry.home.as_deref(), listed_again(path).ok()?).ok()?;
            let whole = Digest::of(run, &file, &BTreeSet::new()).ok()?.whole;
            let is_same = whole == entry.digest.as_deref().unwrap_or(fingerprint)
                || (entry.length.is_none() && eventrail_source::fingerprint(path).is_ok_and(|it| it == fingerprint));
            is_same.then(|| HeldFile { fingerprint: fingerprint.into(), ..file })
        })
    }
}

impl Update<'_> {
    /// Drops the old paths of files that have moved with the state, so that new contents replace theirs. It takes an
    /// unchanged file to show such a move: the state alone may have gone to a folder whose files have the same names.
    /// Returns the pairs of a new and an old path that it cannot tell.
    fn follow_move(&mut self, looks: &[Look]) -> Vec<[PathBuf; 2]> {
        let (known, given) = (&mut self.ledger.files, HashSet::<_>::from_iter(looks.iter().map(|it| &it.file.path)));
        let absent = known.iter().filter(|(path, _)| !given.contains(path));
        let by_way: HashMap<_, _> = absent.filter_map(|(path, it)| Some((it.from_state.as_ref()?, path))).collect();
        let files = looks.iter().map(|look| &look.file).filter(|file| !known.contains_key(&file.path));
        let pairs = files.filter_map(|file| Some((file, (*by_way.get(&file.way_from(&self.state)?)?).clone())));
        let (same, changed): (Vec<_>, Vec<_>) =
            pairs.partition(|(file, earlier)| known[earlier].fingerprint == file.fingerprint);
        let (replaced, doubtful): (Vec<_>, Vec<_>) =
            changed.into_iter().partition(|(_, earlier)| !same.is_empty() && !eventrail_place::exists(earlier));
        same.iter().chain(&replaced).for_each(|(_, earlier)| _ = known.remove(earlier));
        doubtful.into_iter().map(|(file, earlier)| [file.path.clone(), earlier]).collect()
    }

    /// Drops what `--forget` names from the ledger, under all of its names, and from the run's own files.
    fn forget(&mut self, mut files: Vec<HeldFile>) -> Result<Vec<HeldFile>> {
        let mut named = HashSet::new();
        for given in self.offer.forget {
            let (fits, given_files) = (named_by(given)?, files.len());
            let known = self.ledger.files.iter().filter(|(path, _)| fits(path));
            let known: Vec<_> = known.map(|(path, seen)| (path, seen.fingerprint.clone())).collect();
            files.retain(|file| !fits(&file.path));
            if known.is_empty() && files.len() == given_files {
                let remark = Remark::warning("nothing_to_forget", "--forget {path} fits no file that the state holds");
                self.remarks.push(remark.text("path", given.display()));
            }
            named.extend(known.into_iter().map(|(_, fingerprint)| fingerprint));
        }
        for fingerprint in &named {
            if let Some(outer) = self.ledger.contents[fingerprint].within.as_ref().filter(|it| !named.contains(*it)) {
                let (name, outer) = (self.ledger.name(fingerprint), self.ledger.name(outer));
                let fault = Fault::usage(format!("cannot forget {name} alone")).cause(format!("{outer} has its rows"));
                return Err(fault.help(format!("add --forget {outer}, and give its other rows again")).into());
            }
        }
        self.ledger.remove(|fingerprint| named.contains(fingerprint));
        Ok(files)
    }

    fn look_at(&self, files: Vec<HeldFile>) -> Result<Vec<Look>> {
        let Ledger { files: seen, contents } = &*self.ledger;
        let lengths = contents.values().filter(|it| it.within.is_none()).filter_map(|it| it.length).collect();
        let has_format_1 = contents.values().any(|entry| entry.length.is_none() && entry.marks.is_none());
        let aliases: HashMap<_, _> = contents.iter().filter_map(|(own, it)| Some((it.digest.as_ref()?, own))).collect();
        let look = |done: &mut Vec<_>, index: usize| {
            let mut file = files[index].clone();
            let before = file.stamp();
            let (stamp, mut digest) = (before.filter(is_settled), Digest::default());
            if let Some(seen) = seen.get(&file.path).filter(|seen| stamp.is_some() && seen.stamp == stamp) {
                file.fingerprint = seen.fingerprint.clone();
            } else {
                digest = Digest::of(self.run, &file, &lengths)?;
                file.fingerprint = aliases.get(&digest.whole).copied().unwrap_or(&digest.whole).clone();
                if has_format_1 && !file.is_prepared && !contents.contains_key(&file.fingerprint) {
                    let packed = Some(eventrail_source::fingerprint(&file.path)?);
                    file.fingerprint = packed.filter(|it| contents.contains_key(it)).unwrap_or(file.fingerprint);
                }
            }
            done.push(Look { file, stamp, before, digest });
            Ok(())
        };
        let mut looks: Vec<_> =
            self.run.parallel(files.len(), || Ok(Vec::new()), look)?.into_iter().flatten().collect();
        looks.sort_by(|a, b| (a.file.index, &a.file.path).cmp(&(b.file.index, &b.file.path)));
        Ok(looks)
    }

    /// Notes each file's name, drops what was replaced, and returns the files whose contents are new.
    fn enter<'l>(&mut self, looks: &'l [Look]) -> Vec<&'l Look> {
        let ledger = &mut *self.ledger;
        let mut names: HashMap<_, _> =
            ledger.files.iter().map(|(at, it)| (it.fingerprint.clone(), at.clone())).collect();
        let by_digest =
            ledger.contents.iter().map(|(own, it)| (it.digest.as_ref().unwrap_or(own).clone(), own.clone()));
        let by_digest: HashMap<String, String> = by_digest.collect();
        let note = |ledger: &mut Ledger, Look { file, stamp, .. }: &Look| {
            let (fingerprint, from_state) = (file.fingerprint.clone(), file.way_from(&self.state));
            ledger.files.insert(file.path.clone(), Seen { fingerprint, stamp: *stamp, from_state })
        };
        for look @ Look { file, .. } in looks {
            let (earlier, was) = (names.insert(file.fingerprint.clone(), file.path.clone()), note(ledger, look));
            let is_news = was.is_none_or(|was| was.fingerprint != file.fingerprint);
            let Some(earlier) = earlier.filter(|_| is_news) else { continue };
            // A file that was moved must not live on under its old name when it changes under the new one.
            if !eventrail_place::exists(&earlier) {
                ledger.files.remove(&earlier);
            }
        }
        for Look { file, digest, .. } in looks.iter().filter(|it| !by_digest.contains_key(&it.digest.whole)) {
            for start in digest.starts.iter().filter_map(|start| by_digest.get(start)) {
                if ledger.holds(start) && *start != file.fingerprint {
                    ledger.cover(start, &file.fingerprint);
                }
            }
        }
        let named: HashSet<&String> = ledger.files.values().map(|seen| &seen.fingerprint).collect();
        let nameless = ledger.contents.iter().filter(|(own, entry)| entry.within.is_none() && !named.contains(own));
        let nameless: HashSet<String> = nameless.map(|(own, _)| own.clone()).collect();
        ledger.remove(|fingerprint| nameless.contains(fingerprint));
        looks.iter().for_each(|look| drop(note(ledger, look)));
        let mut unread = HashSet::new();
        let is_new = |it: &&Look| !ledger.contents.contains_key(&it.file.fingerprint);
        looks.iter().filter(is_new).filter(|it| unread.insert(&it.file.fingerprint)).collect()
    }

    fn read(&mut self, file: &HeldFile, marking: Marking<'_>) -> Result<Marks> {
        let marker = Marker::new(self.run, self.offer.zone, self.spool);
        marking(file, &marker)?;
        let (marks, rows) = marker.finish();
        self.rows.insert(file.fingerprint.clone(), rows);
        Ok(marks)
    }

    /// Format 1 kept no marks. They are made from the files that are still there.
    fn mark_format_1(&mut self, looks: &[Look]) {
        let unmarked = self.ledger.contents.iter().filter(|(_, it)| it.marks.is_none() && it.within.is_none());
        for fingerprint in unmarked.map(|(fingerprint, _)| fingerprint.clone()).collect::<Vec<_>>() {
            let given = looks.iter().map(|it| &it.file).find(|it| it.fingerprint == fingerprint).cloned();
            let Some(file) = given.or_else(|| self.ledger.find(self.run, self.offer, &fingerprint)) else { continue };
            // One that cannot be read again is as one that is gone.
            if let (Ok(digest), Ok(marks)) =
                (Digest::of(self.run, &file, &BTreeSet::new()), self.read(&file, &Marker::read))
            {
                self.ledger.contents.insert(fingerprint, entry(&file, &digest, marks));
            }
        }
    }

    fn admit(&mut self, look: &Look, marking: Marking<'_>) -> Result<()> {
        let Look { file, before, digest, .. } = look;
        let (own, marks) = (&file.fingerprint, self.read(file, marking)?);
        if file.stamp() != *before {
            let fault = Fault::data(format!("{} changed while it was read", file.path.display()));
            return Err(fault.help("run again once it is written, or leave it out").into());
        }
        let held = || self.ledger.contents.iter().filter(|(_, entry)| entry.within.is_none());
        let may_meet = |entry: &Entry| entry.bounds.is_none() || meet(entry.bounds, marks.times);
        if let Some((gone, _)) = held().find(|(_, it)| it.marks.is_none() && marks.times.is_some() && may_meet(it)) {
            let wording = "{file} could not be compared with {known}, which an earlier release took in and is gone. If \
                it has that file's rows, give that file to --forget.";
            let remark = Remark::warning("uncompared_file", wording).text("file", self.ledger.name(own));
            self.remarks.push(remark.text("known", self.ledger.name(gone)));
        }
        // A table's log says which of its files count, whatever rows they share.
        let table = file.table();
        let rivals = held().filter(|(_, entry)| table.is_none() || entry.table != table);
        let marked = rivals.filter_map(|(fingerprint, entry)| Some((fingerprint, entry.marks.as_ref()?)));
        let near: Vec<_> = marked.filter(|(_, known)| meet(known.times, marks.times)).collect();
        let sharers = Sharer::among(self.spool, &self.rows[own], &near)?;
        // A small piece of a large file may have none of its marks, so only their rows can tell.
        let is_shared = |known: &String| sharers.iter().any(|it| it.fingerprint == *known);
        let may_hold = |(known, theirs): &&(&String, &Marks)| {
            (is_shared(known) || !(marks.has_ids && theirs.has_ids)) && marks.may_lie_in(theirs)
        };
        let holders = Vec::from_iter(near.iter().filter(may_hold).map(|(known, _)| (*known).clone()));
        let proven = Sharer::proven(self.spool, &self.rows[own], &sharers)?;
        self.ledger.contents.insert(own.clone(), entry(file, digest, marks.clone()));
        let mut others = Vec::new();
        for (sharer, is_proven) in sharers.iter().zip(proven) {
            let known = &sharer.fingerprint;
            if is_proven || (sharer.may_be_within() && self.is_within(known, own)?) {
                self.cover(known, own);
            } else if sharer.may_be_within() && is_copy(known, own) {
                self.settle_copy(own, known);
                return Ok(());
            } else {
                others.push(sharer);
            }
        }
        for known in &holders {
            if self.ledger.holds(known) && self.is_within(own, known)? {
                self.cover(own, known);
                return Ok(());
            }
        }
        for sharer in others {
            self.remarks.extend(sharer.judge(&marks, [own, &sharer.fingerprint].map(|it| self.ledger.name(it)))?);
        }
        Ok(())
    }

    /// The same events in two partitions count once: in the new one if they were moved there.
    fn settle_copy(&mut self, copy: &str, known: &str) {
        if !self.ledger.names(known).any(eventrail_place::exists) {
            return self.cover(known, copy);
        }
        let wording = "{copy} was skipped as a copy of {file}, though its partition differs";
        let remark = Remark::warning("copy_in_other_partition", wording).text("file", self.ledger.name(known));
        self.remarks.push(remark.text("copy", self.ledger.name(copy)));
        self.ledger.cover(copy, known);
    }

    fn cover(&mut self, covered: &str, by: &str) {
        let remark =
            Remark::note("covered_file", "{file} holds all the rows of {files:file}, and counts in their place.");
        let remark = remark.text("file", self.ledger.name(by)).count("files", 1);
        if !self.remarks.iter_mut().any(|earlier| earlier.absorb(&remark)) {
            self.remarks.push(remark);
        }
        self.ledger.cover(covered, by);
    }

    /// Compares two files row by row. False if one of them is gone.
    fn is_within(&mut self, inner: &str, outer: &str) -> Result<bool> {
        for fingerprint in [inner, outer] {
            if !self.rows.contains_key(fingerprint) {
                let Some(file) = self.ledger.find(self.run, self.offer, fingerprint) else { return Ok(false) };
                self.read(&file, &Marker::read)?;
            }
        }
        self.holders.is_within(self.run, self.spool, &self.rows[inner], (outer, &self.rows[outer]))
    }
}

fn entry(file: &HeldFile, digest: &Digest, marks: Marks) -> Entry {
    Entry {
        source: file.index,
        home: file.source.home.clone(),
        table: file.table(),
        length: digest.length,
        digest: Some(digest.whole.clone()).filter(|whole| !whole.is_empty() && *whole != file.fingerprint),
        marks: Some(marks),
        ..Entry::default()
    }
}
