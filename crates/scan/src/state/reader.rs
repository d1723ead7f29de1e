//! Hands over a store's rows as the reader of raw files once did.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Int8Type, Int64Type, TimestampMicrosecondType};
use eventrail_core::{Column, Evidence, Fault, Input, Remark, Rows, Run, SourceOptions, StreamOptions};
use eventrail_schema::InputFile;
use eventrail_schema::events::{DETAIL, EVENT, EVENT_NAMES, REJECTS, STORE, STORE_RECORDS, TIME, USER_ID};
use eventrail_source::{
    Batch, Dictionaries, FieldPath, Links, Properties, Reading, Reject, Request, Rest, Sink, to_column,
};
use eventrail_store::{Columns, Folder, Pin, StoredFile};

use super::erased::Erased;
use super::format::{
    Contents, DEVICE, EVENT_ID, FILE, LINKS, ORDER, OTHER_ID, Part, ROWS, SESSION_ID, STRENGTH, STRENGTHS, TABLES,
    is_property,
};
use super::index::is_index;
use super::parts::blamed;
use super::revision::Records;
use super::{flags, layout};

/// A store that is open, and that no run replaces until it is dropped.
pub struct Store {
    folder: Folder,
    input: Input,
    pub(super) contents: Contents,
    pub(super) parts: Vec<(Part, StoredFile)>,
    /// Whether `identities` is to list the ids that a later file has joined to an erased person.
    pub shows_erased: bool,
    _pin: Pin,
}

/// What a request needs of one part's properties.
pub struct Wanted {
    pub fields: Vec<Option<(String, FieldPath)>>,
    /// In order of their names.
    pub carried: Vec<Arc<str>>,
    settles_ties: bool,
}

struct Stretch<'a> {
    wanted: &'a Wanted,
    batch: &'a RecordBatch,
    dictionaries: RefCell<&'a mut Dictionaries>,
}

impl Stretch<'_> {
    fn values(&self, name: &str, path: &FieldPath, rows: Rows<'_>) -> Result<Column> {
        path.read(&self.batch[name], rows, &mut self.dictionaries.borrow_mut())
    }

    fn whole(&self, name: &str) -> Result<Option<Column>> {
        self.batch.column_by_name(name).map(|array| self.dictionaries.borrow_mut().column(array)).transpose()
    }
}

impl Rest for Stretch<'_> {
    fn field(&self, field: usize, rows: Rows<'_>) -> Result<Column> {
        match self.wanted.fields.get(field) {
            Some(Some((name, path))) => self.values(name, path, rows),
            _ => Ok(Column::nulls(rows.len())),
        }
    }

    fn settles_ties(&self) -> bool {
        self.wanted.settles_ties
    }

    fn properties(&self, rows: Rows<'_>) -> Result<Vec<(Arc<str>, Column)>> {
        let whole = FieldPath::within(0, "");
        self.wanted.carried.iter().map(|name| Ok((name.clone(), self.values(name, &whole, rows)?))).collect()
    }

    fn property_types(&self) -> Result<Vec<DataType>> {
        let stored = |array: &ArrayRef| {
            if array.as_any_dictionary_opt().is_some() { DataType::Utf8 } else { array.data_type().clone() }
        };
        Ok(self.wanted.carried.iter().map(|name| stored(&self.batch[name])).collect())
    }
}

impl Wanted {
    pub fn of(request: &Request, columns: &[&str]) -> Self {
        let properties: Vec<&str> = columns.iter().copied().filter(|name| is_property(name)).collect();
        let locate = |field: &String| {
            FieldPath::resolve(field, &properties).map(|path| (properties[path.column()].to_owned(), path))
        };
        let fields: Vec<_> = request.fields.iter().map(locate).collect();
        let settles_ties = matches!(request.properties, Properties::Deciding | Properties::All);
        let mut carried: Vec<Arc<str>> = properties.iter().filter(|_| settles_ties).map(|&name| name.into()).collect();
        // Where another part has a column that this one lacks, any property here may come before it.
        if request.properties == Properties::Deciding && !columns.contains(&SESSION_ID) && !fields.contains(&None) {
            let last = fields.iter().flatten().map(|(name, _)| name.as_str()).max();
            carried.retain(|name| Some(&**name) <= last);
        }
        carried.sort();
        Self { fields, carried, settles_ties }
    }
}

impl Store {
    /// None if the path is no store.
    pub fn open(run: &Run, path: &Path) -> Result<Option<Self>> {
        if !Folder::is_ours(path) || !eventrail_place::is_file(&path.join(STORE_RECORDS)) {
            return Ok(None);
        }
        let (_pin, folder) = (Pin::shared(run, path)?, Folder::open_unchecked(path)?);
        let Some(manifest) = folder.manifest().filter(|manifest| manifest.stage == STORE) else { return Ok(None) };
        let (mut contents, input, mut files) =
            (Contents::of(manifest, path.display())?, manifest.input.clone(), hashbrown::HashMap::new());
        for table in TABLES.iter().filter(|name| folder.has_table(name)) {
            files.extend(folder.table(table)?.files.into_iter().map(|file| (file.path.clone(), file)));
        }
        let listed = |part: Part| files.remove(&path.join(&part.path)).map(|file| (part, file));
        let parts = std::mem::take(&mut contents.parts).into_iter().map(listed).collect::<Option<Vec<_>>>();
        let mut parts =
            parts.ok_or_else(|| Fault::data(format!("the manifest of {} lacks one of its parts", path.display())))?;
        // The largest first, so that the threads end together.
        parts.sort_by_key(|(part, _)| std::cmp::Reverse(part.rows));
        Ok(Some(Self { folder, input, contents, parts, shows_erased: false, _pin }))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The options that it keeps.
    pub fn input(&self) -> &Input {
        &self.input
    }

    /// The options in force for a question that was given these.
    pub fn inherited(&self, given: &Input) -> Result<StreamOptions> {
        flags::inherited(&self.path().to_string_lossy(), &self.input, given)
    }

    pub fn erased(&self) -> Result<Erased> {
        let records = self.folder.document(STORE_RECORDS)?.unwrap_or_default();
        Ok(serde_json::from_slice::<Records>(&records)?.erased)
    }

    pub fn as_input(&self) -> Result<InputFile> {
        Ok(InputFile {
            path: eventrail_place::absolute(self.path())?,
            fingerprint: self.folder.fingerprint().unwrap_or("").into(),
        })
    }

    pub fn bytes(&self) -> u64 {
        self.parts.iter().filter_map(|(_, file)| Some(file.entry.as_ref()?.size)).sum()
    }

    pub fn options(&self, source: usize) -> &SourceOptions {
        &self.input.sources[source].options
    }

    pub fn has_event_ids(&self) -> bool {
        self.contents.traits.has_event_ids
    }

    pub fn has_anonymous_ids(&self) -> bool {
        self.contents.traits.has_anonymous_ids
    }

    pub fn has_links(&self) -> bool {
        self.contents.traits.has_links
    }

    pub fn order_columns(&self) -> usize {
        self.contents.traits.order_columns
    }

    /// The indices of the parts that can bear on a request, and what reading them finds.
    pub(super) fn survey(&self, request: &Request) -> Result<(Vec<usize>, Reading)> {
        let Contents { traits, layouts, .. } = &self.contents;
        let (mut receipt, mut parts) = (traits.receipt(), Vec::new());
        for (index, (part, _)) in self.parts.iter().enumerate() {
            match part.span.map(|span| span.times) {
                Some((first, _)) if request.skip_after.is_some_and(|after| first > after) => {
                    *receipt.filtered.entry("--as-of".into()).or_default() += part.rows
                }
                Some((_, last)) if request.skip_before.is_some_and(|before| last < before) => {
                    *receipt.filtered.entry("--from".into()).or_default() += part.rows
                }
                _ => parts.push(index),
            }
        }
        let note = Remark::note("store", "Read a store of {files:file}.").count("files", self.contents.files);
        receipt.remark([note]);
        let mut properties = layout::properties(layouts)?;
        let columns = properties.iter().map(|property| property.name.to_string()).collect();
        properties.retain(|_| matches!(request.properties, Properties::Deciding | Properties::All));
        let fields = request.fields.iter().map(|field| layout::kind_of(layouts, field)).collect::<Result<_>>()?;
        let (event_id, is_ordered) = (traits.event_id.clone(), !traits.has_unordered_rows && self.contents.files > 0);
        Ok((parts, Reading { receipt, properties, fields, columns, event_id, is_ordered, ..Reading::default() }))
    }

    /// In order of their bytes.
    pub(super) fn names(&self) -> Result<StringArray> {
        let table = self.folder.table(EVENT_NAMES)?;
        let names = table.read_in_order().map_err(|error| self.blamed(&table.files[0], error))?;
        Ok(names[EVENT].as_string().clone())
    }

    /// Hands every row to one of the sinks, of which each thread makes its own.
    pub fn read<S: Sink>(
        &self,
        run: &Run,
        request: &Request,
        make_sink: impl Fn() -> Result<S> + Sync,
    ) -> Result<(Vec<S>, Reading)> {
        let ((parts, reading), traits) = (self.survey(request)?, &self.contents.traits);
        run.progress.begin("reading", parts.iter().map(|&index| self.parts[index].0.rows).sum());
        let sinks = run.parallel(parts.len(), make_sink, |sink, index| {
            let (part, file) = &self.parts[parts[index]];
            let outcome = match part.table() {
                ROWS => self.hand_rows(run, request, file, sink),
                LINKS if traits.has_anonymous_ids || traits.has_links => self.hand_links(file, sink),
                REJECTS if sink.wants_rejects() => {
                    file.read(Columns::default(), |batch| sink.rejects(&rejects(&batch)))
                }
                _ => Ok(()),
            };
            run.progress.advance(part.rows);
            outcome.map_err(|error| self.blamed(file, error))
        })?;
        Ok((sinks, reading))
    }

    pub(super) fn blamed(&self, file: &StoredFile, error: anyhow::Error) -> anyhow::Error {
        blamed(self.path(), file, error)
    }

    fn hand_rows(&self, run: &Run, request: &Request, file: &StoredFile, sink: &mut impl Sink) -> Result<()> {
        let (schema, mut dictionaries) = (file.schema()?, Dictionaries::default());
        let mut only: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let wanted = Wanted::of(request, &only);
        only.retain(|&name| match name {
            FILE => false,
            _ if is_index(name) => false,
            EVENT => request.names,
            _ => {
                !is_property(name)
                    || wanted.carried.iter().any(|it| **it == *name)
                    || wanted.fields.iter().flatten().any(|it| it.0 == name)
            }
        });
        file.read(Columns { only: Some(&only), coded: &only }, |batch| {
            run.check()?;
            let (rest, rows) = (
                Stretch { wanted: &wanted, batch: &batch, dictionaries: (&mut dictionaries).into() },
                batch.num_rows(),
            );
            let order =
                (0..self.order_columns()).filter_map(|place| rest.whole(&format!("{ORDER}{place}")).transpose());
            sink.batch(&Batch {
                usable: BooleanBuffer::new_set(rows),
                users: rest.whole(USER_ID)?.unwrap_or_else(|| Column::nulls(rows)),
                anonymous_ids: rest.whole(DEVICE)?,
                times: batch[TIME].as_primitive::<TimestampMicrosecondType>().values().clone(),
                names: rest.whole(EVENT)?,
                event_ids: batch.column_by_name(EVENT_ID).map(|ids| ids.as_primitive::<Int64Type>().clone()),
                session_ids: rest.whole(SESSION_ID)?,
                order: order.collect::<Result<_>>()?,
                links: Vec::new(),
                rest: &rest,
            })
        })
    }

    /// As rows that were set aside.
    fn hand_links(&self, file: &StoredFile, sink: &mut impl Sink) -> Result<()> {
        let time = self.parts.iter().find_map(|(part, _)| part.span).map_or(0, |span| span.times.0);
        let wanted = Wanted { fields: Vec::new(), carried: Vec::new(), settles_ties: true };
        file.read(Columns::default(), |batch| {
            let (ids, codes) = (
                [to_column(&batch[USER_ID])?, to_column(&batch[OTHER_ID])?],
                batch[STRENGTH].as_primitive::<Int8Type>(),
            );
            let of_code = |code: usize| {
                let rows: Vec<u32> =
                    (0..codes.len() as u32).filter(|&row| codes.value(row as usize) as usize == code).collect();
                ids.each_ref().map(|ids| ids.take(Rows::These(&rows)))
            };
            let links = STRENGTHS.iter().enumerate().filter_map(|(code, strength)| {
                let [users, others] = of_code(code);
                Some(Links { strength: (*strength)?, users, others })
            });
            let [users, devices] = of_code(0);
            sink.batch(&Batch {
                usable: BooleanBuffer::new_unset(users.len()),
                times: vec![time; users.len()].into(),
                names: Some(Column::nulls(users.len())),
                users,
                anonymous_ids: Some(devices),
                event_ids: None,
                session_ids: None,
                order: Vec::new(),
                links: links.collect(),
                rest: &Stretch { wanted: &wanted, batch: &batch, dictionaries: (&mut Dictionaries::default()).into() },
            })
        })
    }

    /// Looks through all of a field's values for how they are spelt.
    pub fn evidence(&self, run: &Run, field: &str) -> Result<Evidence> {
        struct Witness(Evidence);
        impl Sink for Witness {
            fn batch(&mut self, batch: &Batch<'_>) -> Result<()> {
                self.0.note_all(&batch.field(0, Rows::All(batch.times.len()))?);
                Ok(())
            }
        }
        let request = Request { fields: vec![field.into()], ..Request::default() };
        let (witnesses, _) = self.read(run, &request, || Ok(Witness(Evidence::default())))?;
        Ok(witnesses.into_iter().fold(Evidence::default(), |all, more| all.merged(more.0)))
    }
}

fn rejects(batch: &RecordBatch) -> Vec<Reject> {
    let [files, reasons, details] = ["file", "reason", DETAIL].map(|name| batch[name].as_string::<i32>());
    let reject = |row| Reject {
        file: files.value(row).into(),
        row: batch["row"].as_primitive::<Int64Type>().value(row) as u64,
        reason: reasons.value(row).to_owned().into(),
        detail: details.is_valid(row).then(|| details.value(row).into()),
    };
    (0..batch.num_rows()).map(reject).collect()
}
