//! What the names in expressions and flags stand for.

use std::sync::Arc;

use anyhow::Result;
use eventrail_core::number::Decimal;
use eventrail_core::time::Clocks;
use eventrail_core::{Evidence, Kind, Run, Spelling};
use eventrail_expr::{Expr, Input, Names};
use eventrail_source::{FieldPath, Property};

use crate::state::Erased;
use crate::user_table::TableRows;

/// Looks through all of a field's values.
pub type Witness = Arc<dyn Fn(&str) -> Result<Evidence> + Send + Sync>;

/// Whether it has one value for each user, events or none.
pub fn is_of_table(expr: &Expr) -> bool {
    !expr.has_window() && !expr.reads(&|input| !matches!(input, Input::User | Input::Attribute(_)))
}

/// A property or a dotted path that is read from the events.
pub struct Field {
    pub name: String,
    /// Where it was first named, for an error.
    pub place: String,
    input: Arc<Expr>,
}

/// A column of a table of users, or a path into one.
pub struct Attribute {
    pub table: usize,
    pub path: FieldPath,
    input: Arc<Expr>,
}

pub struct Resolver {
    run: Run,
    witness: Witness,
    clocks: Clocks,
    decimal: Option<Decimal>,
    pub tables: Vec<TableRows>,
    /// The place among them of `--attributes`.
    pub attributes_table: Option<usize>,
    /// The people whom no table may enrol.
    pub erased: Erased,
    pub fields: Vec<Field>,
    pub attributes: Vec<Attribute>,
    /// In the order of their flags. `event` is not among them.
    pub derived: Vec<(String, Arc<Expr>)>,
    /// Those that `sessionize` stored and that are read as they are. They too go ahead of attributes.
    pub stored: Vec<String>,
    /// The name that the input gives an event, and the one that it has so far.
    pub name: Arc<Expr>,
    pub event: Arc<Expr>,
    pub spellings: Vec<Arc<Spelling>>,
}

impl Resolver {
    pub fn new(run: &Run, witness: Witness, clocks: Clocks, decimal: Option<Decimal>) -> Self {
        let spelling = Spelling::alone("event", decimal, clocks.clone());
        let (name, run) = (Expr::input(Input::Name, &spelling), run.quiet());
        let (tables, erased, fields, attributes, derived) = Default::default();
        let (event, spellings) = (name.clone(), vec![spelling]);
        Self {
            run,
            witness,
            clocks,
            decimal,
            tables,
            erased,
            attributes_table: None,
            fields,
            attributes,
            derived,
            stored: Vec::new(),
            name,
            event,
            spellings,
        }
    }

    fn input(
        &mut self,
        input: Input,
        name: &str,
        witness: impl Fn() -> Result<Evidence> + Send + Sync + 'static,
    ) -> Arc<Expr> {
        self.spellings.push(Spelling::new(name, self.decimal, self.clocks.clone(), Box::new(witness)));
        Expr::input(input, &self.spellings[self.spellings.len() - 1])
    }

    /// Reads rows again, without counting twice the values that did not fit.
    pub fn uncounted<T>(&self, read: impl FnOnce() -> T) -> T {
        let counts: Vec<u64> = self.spellings.iter().map(|spelling| spelling.unfit_rows()).collect();
        let outcome = read();
        self.spellings.iter().zip(counts).for_each(|(spelling, rows)| spelling.reset_unfit(rows));
        outcome
    }

    pub fn is_renamed(&self) -> bool {
        !Arc::ptr_eq(&self.name, &self.event)
    }

    /// Whether a derived column or an attribute has taken this name from a property, which is then `raw_NAME`.
    pub fn is_taken(&self, name: &str) -> bool {
        let mut attributes = self.attributes_table.iter().flat_map(|&table| &self.tables[table].columns);
        self.derived.iter().any(|(own, _)| own == name)
            || attributes.any(|(it, ..)| *it.name == *name)
            || (name == "raw_event" && self.is_renamed())
    }

    /// None unless it is a column of this table, or lies inside one.
    pub fn attribute(&mut self, table: usize, name: &str) -> Option<Arc<Expr>> {
        let rows = &self.tables[table];
        let path = FieldPath::resolve(name, &rows.columns.iter().map(|(it, ..)| &*it.name).collect::<Vec<_>>())?;
        if let Some(known) = self.attributes.iter().find(|known| known.table == table && known.path == path) {
            return Some(known.input.clone());
        }
        let own = [&*rows.columns[path.column()].2, path.inside()].join(".").trim_end_matches('.').to_owned();
        let (reader, run) = (rows.reader.clone(), self.run.clone());
        let input = self.input(Input::Attribute(self.attributes.len()), name, move || reader.evidence(&run, &own));
        self.attributes.push(Attribute { table, path, input: input.clone() });
        Some(input)
    }

    pub fn attribute_column(&self, attribute: usize) -> Property {
        let Attribute { table, path, .. } = &self.attributes[attribute];
        let column = self.tables[*table].columns[path.column()].0.clone();
        let data_type = path.data_type(&column.data_type);
        if path.inside().is_empty() { column } else { Property { kind: Kind::of(&data_type), data_type, ..column } }
    }

    fn field(&mut self, name: &str, place: &dyn Fn() -> String) -> Arc<Expr> {
        if let Some(known) = self.fields.iter().find(|known| known.name == name) {
            return known.input.clone();
        }
        let (witness, own) = (self.witness.clone(), name.to_owned());
        let input = self.input(Input::Field(self.fields.len()), name, move || witness(&own));
        self.fields.push(Field { name: name.into(), place: place(), input: input.clone() });
        input
    }
}

impl Names for Resolver {
    fn resolve(&mut self, name: &str, place: &dyn Fn() -> String) -> Arc<Expr> {
        let fixed = [("time", Input::Time), ("user_id", Input::User), ("session", Input::Session)];
        let mut derived = self.derived.iter().rev();
        if let Some((_, expr)) = derived
            .clone()
            .find(|(own, _)| own == name)
            .or_else(|| derived.find(|(own, _)| own.eq_ignore_ascii_case(name)))
        {
            return expr.clone();
        }
        if let Some((_, input)) = fixed.iter().find(|(own, _)| *own == name) {
            return self.input(*input, name, || Ok(Evidence::default()));
        }
        if name.eq_ignore_ascii_case("event") || (name == "raw_event" && self.is_renamed()) {
            return if name == "raw_event" { &self.name } else { &self.event }.clone();
        }
        let table = self.attributes_table.filter(|_| !self.stored.iter().any(|own| own == name));
        if let Some(attribute) = table.and_then(|table| self.attribute(table, name)) {
            return attribute;
        }
        let is_taken = |path: &&str| self.is_taken(path) || path.split_once('.').is_some_and(|it| self.is_taken(it.0));
        self.field(name.strip_prefix("raw_").filter(is_taken).unwrap_or(name), place)
    }
}
