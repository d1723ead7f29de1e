//! The stream's options and every analysis's needs, resolved into what one scan must read and do.

use std::sync::Arc;

use anyhow::Result;
use eventrail_core::words::listed;
use eventrail_core::{Fault, Run, SourceOptions, StreamOptions, Zone, did_you_mean};
use eventrail_expr::{Expr, Input, Names, parse, parse_condition, split_definition, split_derivation};
use eventrail_schema::hash::is_sampled;
use hashbrown::HashSet;

use crate::budget::Budget;
use crate::needs::Needs;
use crate::recall::{Recalled, recall};
use crate::resolve::Resolver;
use crate::state::Erased;
use crate::user_table::{Purpose, TableFile};

pub const DEFAULT_GAP: i64 = 30 * 60 * 1_000_000;
/// Early parts of expressions, which each take a slot beside a row.
const MOST_CELLS: usize = 10_000;

pub struct Asked {
    pub needs: Needs,
    pub fields: Vec<Arc<Expr>>,
    /// The table of its enrolment.
    pub table: Option<usize>,
}

/// What any analysis or filter needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wants {
    pub every_row: bool,
    pub ids: bool,
    pub times: bool,
    pub names: bool,
    pub sessions: bool,
    pub properties: bool,
    pub days_only: bool,
    pub from: Option<i64>,
    pub windows: bool,
}

/// What is done to rows as they are read, before their users' rows come together.
#[derive(Default)]
pub struct Early {
    /// Whether `--sample` is applied, and whether `--as-of` is.
    pub picks: bool,
    pub cuts: bool,
    pub filters: Vec<Arc<Expr>>,
    /// Whether rows that no analysis needs are dropped.
    pub drops: bool,
    /// If only rows that fit a selector are needed: the raw names, and the conditions of the custom events.
    pub selection: Option<(HashSet<String>, Vec<Arc<Expr>>)>,
    pub event: Option<Arc<Expr>>,
    /// What is worked out and travels with each row.
    pub cells: Vec<Arc<Expr>>,
    /// The cells that more than one expression reads.
    pub shared_cells: Vec<usize>,
}

/// What the rows' way to their users allows to be done early.
#[derive(Clone, Copy)]
pub struct Way {
    /// Whether a row's user is known as it is read, and whether it is known not to be a repeat.
    pub knows_users: bool,
    pub has_no_repeats: bool,
    pub has_sessions: bool,
}

pub struct Plan {
    pub zone: Zone,
    pub gap: i64,
    /// `--as-of`, if rows may lie after it.
    pub cut: Option<i64>,
    sample: Option<f64>,
    pub only_user: Option<String>,
    pub erased: Option<Arc<Erased>>,
    pub max_user_events: Option<u64>,
    /// The tables of `--only-users` and `--except-users`.
    pub lists: [Option<usize>; 2],
    pub names: Resolver,
    pub early: Early,
    /// Those of `--where` and of the custom events, as they were parsed.
    pub conditions: Vec<Arc<Expr>>,
    /// From here on, expressions read cells in place of fields, once the plan is split.
    pub filters: Vec<Arc<Expr>>,
    /// The custom events that a selector names.
    pub definitions: Vec<(String, Arc<Expr>)>,
    pub event: Option<Arc<Expr>>,
    /// The properties that the input does not have itself, if properties are wanted.
    pub added: Vec<(String, Arc<Expr>)>,
    pub analyses: Vec<Asked>,
    pub wants: Wants,
    pub recalled: Recalled,
}

impl Plan {
    /// `stream` holds only what is still to be done to the rows, and `done` the rest. Tables of users are read as `like` says.
    pub fn new(
        run: &Run,
        budget: &Budget,
        mut names: Resolver,
        like: &SourceOptions,
        stream: &StreamOptions,
        done: &StreamOptions,
        needs: &[Needs],
    ) -> Result<Self> {
        let zone = stream.timezone.clone().unwrap_or_default();
        if stream.attributes.is_none() && (stream.attributes_id.is_some() || stream.attributes_time.is_some()) {
            let fault = Fault::usage("--attributes-id and --attributes-time have no table to apply to");
            return Err(fault.help("name it with --attributes FILE").into());
        }
        let add_table = |names: &mut Resolver, file: TableFile<'_>| {
            names.tables.push(file.read(run, budget, like, &zone, &names.erased)?);
            anyhow::Ok(names.tables.len() - 1)
        };
        if let Some(path) = &stream.attributes {
            let (id, time) = (stream.attributes_id.as_deref(), stream.attributes_time.as_deref());
            names.attributes_table = Some(add_table(
                &mut names,
                TableFile { flag: "--attributes", purpose: Purpose::Attributes, path, id, time },
            )?);
        }
        let mut lists = [None; 2];
        for (list, (flag, path)) in
            lists.iter_mut().zip([("--only-users", &stream.only_users), ("--except-users", &stream.except_users)])
        {
            let file =
                path.as_deref().map(|path| TableFile { flag, purpose: Purpose::List, path, id: None, time: None });
            *list = file.map(|file| add_table(&mut names, file)).transpose()?;
        }
        let enrols = needs.iter().any(|it| it.enrolment.is_some());
        let recalled = recall(done, enrols, &done.timezone.clone().unwrap_or_default(), &mut names)?;
        for text in &stream.derive {
            let (name, expression) = split_derivation(text)?;
            let expr = parse(&format!("--derive {name}"), expression, &zone, &mut names)?;
            // A row for which it is null keeps its name, and is not lost.
            if name == "event" {
                names.event = expr.or_else(&names.event)
            } else {
                names.derived.push((name.into(), expr))
            }
        }
        let filters = stream
            .filter
            .iter()
            .map(|text| parse_condition("--where", text, &zone, &mut names))
            .collect::<Result<Vec<_>, _>>()?;
        let definitions = definitions(stream, needs, &zone, &mut names)?;
        let mut analyses = Vec::new();
        for needs in needs {
            let table = match needs.enrolment.as_ref().map(|enrolment| &enrolment.table) {
                None => None,
                Some(Some(it)) => {
                    let (id, time) = (it.id.as_deref(), it.time.as_deref());
                    Some(add_table(
                        &mut names,
                        TableFile { flag: "--users", purpose: Purpose::Starts, path: &it.path, id, time },
                    )?)
                }
                Some(None) => {
                    Some(names.attributes_table.filter(|&table| names.tables[table].is_timed).ok_or_else(|| {
                        Fault::usage("--assigned needs --attributes and --attributes-time")
                            .help("name the table of assignments, and its column of times")
                    })?)
                }
            };
            analyses.push(Asked { fields: fields(needs, table, &zone, &mut names)?, needs: needs.clone(), table });
        }
        let added = if needs.iter().any(|it| it.properties) { added(&mut names) } else { Vec::new() };
        let mut plan = Self {
            gap: stream.gap.map_or(DEFAULT_GAP, |gap| gap.micros()),
            cut: stream.cut(),
            sample: stream.sample.map(|share| share.fraction()),
            only_user: None,
            erased: None,
            max_user_events: stream.max_user_events,
            conditions: filters.iter().chain(definitions.iter().map(|(_, condition)| condition)).cloned().collect(),
            filters: filters.iter().flat_map(Expr::conjuncts).chain(recalled.filters.iter().cloned()).collect(),
            event: names.is_renamed().then(|| names.event.clone()),
            early: Early::default(),
            wants: Wants::default(),
            zone,
            lists,
            names,
            definitions,
            added,
            analyses,
            recalled,
        };
        plan.wants = plan.wants();
        Ok(plan)
    }

    fn expressions(&self) -> impl Iterator<Item = &Arc<Expr>> {
        let named = self.definitions.iter().chain(&self.added).map(|(_, expr)| expr);
        self.filters.iter().chain(named).chain(&self.event).chain(self.analyses.iter().flat_map(|it| &it.fields))
    }

    fn wants(&self) -> Wants {
        let any = |wanted: fn(&Needs) -> bool| self.analyses.iter().any(|it| wanted(&it.needs));
        let reads = |wanted| self.expressions().any(|expr| expr.reads(&|input| input == wanted));
        let (has_tables, windows) = (!self.names.tables.is_empty(), self.expressions().any(|expr| expr.has_window()));
        let mut wants = Wants {
            every_row: any(|it| it.every_row),
            ids: any(|it| it.ids) || has_tables || self.sample.is_some() || reads(Input::User),
            times: any(|it| !it.untimed || it.from.is_some()) || self.cut.is_some() || has_tables || reads(Input::Time),
            names: any(|it| it.names || it.selectors.iter().any(|names| !names.is_empty())) || reads(Input::Name),
            sessions: any(|it| it.sessions || it.by_session) || reads(Input::Session),
            properties: any(|it| it.properties),
            days_only: !any(|it| !it.days_only) && !has_tables && self.expressions().next().is_none(),
            from: self.analyses.iter().map(|it| it.needs.from.map(|from| from.start(&self.zone))).min().flatten(),
            windows,
        };
        wants.days_only &= !(wants.names || wants.sessions || wants.properties);
        wants
    }

    /// Moves to the source all that can be done there without changing an answer or a count.
    pub fn split(&mut self, way: Way) -> Result<(), Fault> {
        let (mut early, wants) = (Early::default(), self.wants);
        // Counts go to the first flag that leaves a row out, so nothing is done early ahead of what is done late.
        early.picks = way.knows_users && way.has_no_repeats && self.picks_users();
        early.cuts = way.has_no_repeats
            && early.picks == self.picks_users()
            && self.lists == [None; 2]
            && self.max_user_events.is_none();
        let can_drop = early.cuts && !wants.windows && (way.has_sessions || !wants.sessions);
        early.filters = self.filters.extract_if(.., |filter| can_drop && filter.is_early()).collect();
        early.drops = can_drop && self.filters.is_empty() && self.names.tables.is_empty();
        let is_known_early = self.definitions.iter().map(|(_, it)| it).chain(&self.event).all(|it| it.is_early());
        if early.drops && is_known_early && !wants.every_row {
            let names = self
                .analyses
                .iter()
                .flat_map(|it| &it.needs.selectors)
                .flatten()
                .filter(|name| self.definition(name).is_none());
            early.selection =
                Some((names.cloned().collect(), self.definitions.iter().map(|(_, it)| it.clone()).collect()));
            early.event.clone_from(&self.event);
        }
        let mut carry = |part: &Arc<Expr>| {
            let known = early.cells.iter().position(|known| Arc::ptr_eq(known, part));
            early.shared_cells.extend(known);
            known.unwrap_or_else(|| {
                early.cells.push(part.clone());
                early.cells.len() - 1
            })
        };
        let named = self.definitions.iter_mut().chain(&mut self.added).map(|(_, expr)| expr);
        let fields = self.analyses.iter_mut().flat_map(|it| &mut it.fields);
        self.filters
            .iter_mut()
            .chain(named)
            .chain(&mut self.event)
            .chain(fields)
            .for_each(|expr| *expr = expr.split(&mut carry));
        if early.cells.len() > MOST_CELLS {
            let fault = Fault::usage(format!("the expressions have more than {MOST_CELLS} parts that read properties"));
            return Err(fault.help("list values with IN"));
        }
        self.early = early;
        Ok(())
    }

    /// Whether an id from elsewhere must be traced to its person.
    pub fn looks_up_ids(&self) -> bool {
        !self.names.tables.is_empty() || self.only_user.is_some()
    }

    pub fn picks_users(&self) -> bool {
        self.sample.is_some() || self.only_user.is_some()
    }

    pub fn picks(&self, user: &str) -> bool {
        self.only_user.as_ref().is_none_or(|only| only == user)
            && self.sample.is_none_or(|fraction| is_sampled(user.as_bytes(), fraction))
    }

    pub fn has_filters(&self) -> bool {
        !self.filters.is_empty() || !self.early.filters.is_empty()
    }

    /// Whether a flag may leave any row out.
    pub fn narrows(&self) -> bool {
        self.picks_users()
            || self.max_user_events.is_some()
            || self.cut.is_some()
            || self.has_filters()
            || self.lists != [None; 2]
    }

    /// Whether some rows that count never reach a walker.
    pub fn passes_over_rows(&self) -> bool {
        self.early.selection.is_some() || (self.early.drops && self.wants.from.is_some())
    }

    /// The index of the custom event of this name.
    pub fn definition(&self, name: &str) -> Option<usize> {
        self.definitions.iter().position(|(own, _)| own == name)
    }
}

/// Those that a selector names. The others are only checked.
fn definitions(
    stream: &StreamOptions,
    needs: &[Needs],
    zone: &Zone,
    names: &mut Resolver,
) -> Result<Vec<(String, Arc<Expr>)>, Fault> {
    struct Unresolved(Arc<Expr>);
    impl Names for Unresolved {
        fn resolve(&mut self, _: &str, _: &dyn Fn() -> String) -> Arc<Expr> {
            self.0.clone()
        }
    }
    let (mut seen, mut definitions) = (HashSet::new(), Vec::new());
    for text in &stream.define {
        let (name, condition) = split_definition(text)?;
        if !seen.insert(name) {
            let fault = Fault::usage(format!("--define gives the name `{name}` twice"));
            return Err(fault.help("join the conditions with OR, or choose another name"));
        }
        let flag = format!("--define {name}");
        if needs.iter().flat_map(|needs| &needs.selectors).flatten().any(|own| own == name) {
            definitions.push((name.into(), parse_condition(&flag, condition, zone, names)?));
        } else {
            parse_condition(
                &flag,
                condition,
                zone,
                &mut Unresolved(Expr::input(Input::Field(0), names.name.spelling())),
            )?;
        }
    }
    Ok(definitions)
}

fn fields(needs: &Needs, table: Option<usize>, zone: &Zone, names: &mut Resolver) -> Result<Vec<Arc<Expr>>, Fault> {
    let own = needs.enrolment.as_ref().and_then(|it| it.table.as_ref()).map_or(0, |it| it.fields);
    let mut fields = Vec::new();
    for (index, name) in needs.fields.iter().enumerate() {
        fields.push(match table.filter(|_| index < own) {
            None => names.resolve(name, &String::new),
            Some(table) => names.attribute(table, name).ok_or_else(|| {
                let columns = || names.tables[table].columns.iter().map(|(it, ..)| &*it.name);
                Fault::usage(format!("{} has no column `{name}`", names.tables[table].name))
                    .cause("with --users, --by reads that table")
                    .help(
                        did_you_mean(name, columns())
                            .unwrap_or_else(|| format!("its other columns are {}", listed(columns()))),
                    )
            })?,
        });
    }
    for (flag, text) in &needs.conditions {
        fields.push(parse_condition(flag, text, zone, names)?);
    }
    Ok(fields)
}

/// The attributes, the derived columns, and the old name of a renamed event.
fn added(names: &mut Resolver) -> Vec<(String, Arc<Expr>)> {
    let mut added = Vec::new();
    if let Some(table) = names.attributes_table {
        for name in names.tables[table].columns.iter().map(|(it, ..)| it.name.to_string()).collect::<Vec<_>>() {
            added.extend(names.attribute(table, &name).map(|input| (name, input)));
        }
    }
    added.retain(|(name, _)| !names.stored.contains(name));
    for (name, expr) in &names.derived {
        added.retain(|(earlier, _)| earlier != name);
        added.push((name.clone(), expr.clone()));
    }
    added.extend(names.is_renamed().then(|| ("raw_event".into(), names.name.clone())));
    added
}
