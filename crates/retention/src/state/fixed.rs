//! The options that a state fixes when it is made.

use anyhow::Result;
use eventrail_core::flags::{flag_of, key_words, keys, shell_line};
use eventrail_core::{Fault, Input, Preset, Remark, SourceOptions, StreamOptions, Zone, is_default};
use eventrail_expr::split_definition;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::options::RetentionOptions;

/// Left out of a later run, these still shape its answer, which deserves a warning.
const SHAPING: [&str; 7] = ["where", "derive", "sample", "start", "start_where", "by", "metric"];
/// A later file may be the first to need these, so a later run may add to them.
const GROWING: [&str; 2] = ["null", "real_id"];
/// In place of a column's name or an id: do without.
pub const NONE: &str = "none";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Fixed {
    pub sources: Vec<SourceOptions>,
    pub stream: StreamOptions,
    pub question: RetentionOptions,
    /// Whether it was begun when ids were taken as they are written, and no preset joined any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reads_as_format_1: bool,
}

/// As a user would type it.
fn flag(key: &str, value: Option<&Value>) -> String {
    value.map_or_else(|| format!("no {}", flag_of(key)), |value| shell_line(&key_words(key, value)))
}

/// What these options stood for in format 1.
fn as_format_1(options: &mut SourceOptions) {
    let fill =
        |list: &mut Vec<String>, name: &str| list.extend((list.is_empty() && !name.is_empty()).then(|| name.into()));
    let preset = *options.preset.get_or_insert(Preset::None);
    let user = match preset {
        Preset::Ga4 => "user_pseudo_id",
        Preset::Snowplow => "domain_userid",
        Preset::Amplitude => "amplitude_id",
        Preset::Mixpanel => "properties.distinct_id",
        _ => "",
    };
    if preset == Preset::Snowplow && options.event_name.is_none() {
        options.event.get_or_insert("event_name".into());
    }
    fill(&mut options.user, user);
    [&mut options.alias, &mut options.order, &mut options.event_id].into_iter().for_each(|list| fill(list, NONE));
    options.anonymous_id.get_or_insert(NONE.into());
    options.null = vec![NONE.into()];
}

impl Fixed {
    /// What a run was given. The zone is there only if it was.
    pub fn given(input: &Input, options: &RetentionOptions) -> Self {
        let (mut stream, given) = (StreamOptions::default(), input.stream.clone());
        (stream.timezone, stream.sample, stream.decimal) = (given.timezone, given.sample, given.decimal);
        (stream.derive, stream.define, stream.filter) = (given.derive, given.define, given.filter);
        let RetentionOptions { start, start_where, metric, by, users, .. } = options.clone();
        let by = if users.is_none() { by } else { Vec::new() };
        let question = RetentionOptions { start, start_where, metric, by, ..RetentionOptions::default() };
        let sources = input.sources.iter().map(|source| source.options.clone()).collect();
        Self { sources, stream, question, reads_as_format_1: false }
    }

    /// Refuses what a run gives and the state does not have, but for how more ids and numbers are read, which it
    /// takes on. Returns a warning of what the run left out, which it refuses too if the run `inherits_nothing`.
    pub fn admit(&mut self, given: &Self, state: &str, inherits_nothing: bool) -> Result<Option<Remark>> {
        let refusal = |was: String, now: String| {
            Fault::usage(format!("the state {state} was made with {was}, and this run has {now}"))
                .cause(
                    "a state fixes the input flags, zone, definitions, --where, --sample, the start, --by and metrics",
                )
                .help("give what it was made with, or build a new state in another folder")
        };
        if given.sources.len() > self.sources.len() {
            return Err(refusal(format!("{} sources", self.sources.len()), given.sources.len().to_string()).into());
        }
        self.stream.decimal = self.stream.decimal.or(given.stream.decimal);
        let mut pairs = vec![(keys(&self.stream), keys(&given.stream)), (keys(&self.question), keys(&given.question))];
        for (index, given) in given.sources.iter().enumerate() {
            let (mut own, mut others) = (keys(&self.sources[index]), keys(given));
            if self.reads_as_format_1 {
                // The flags that spell out its reading may be given too.
                let reading = keys(&self.reading(index));
                others.retain(|key, value| reading.get(key) != Some(value));
            } else if !given.null.iter().any(|text| text == NONE) {
                let SourceOptions { null, real_id, .. } = &mut self.sources[index];
                for (own, more) in [(null, &given.null), (real_id, &given.real_id)] {
                    own.extend(more.iter().filter(|text| !own.contains(text)).cloned().collect::<Vec<_>>());
                }
                [&mut own, &mut others]
                    .into_iter()
                    .for_each(|keys| keys.retain(|key, _| !GROWING.contains(&key.as_str())));
            }
            pairs.push((own, others));
        }
        let mut implied = Vec::new();
        for (own, given) in &pairs {
            if let Some((key, value)) = given.iter().find(|&(key, value)| own.get(key) != Some(value)) {
                return Err(refusal(flag(key, own.get(key)), flag(key, Some(value))).into());
            }
            let left_out = own.iter().filter(|(key, _)| SHAPING.contains(&key.as_str()) && !given.contains_key(*key));
            for (key, value) in left_out {
                if inherits_nothing {
                    return Err(refusal(flag(key, Some(value)), flag(key, None)).into());
                }
                implied.push(flag(key, Some(value)));
            }
        }
        let holds = Remark::warning("state_flags", "The state {state} was made with {flags}, which holds.");
        Ok((!implied.is_empty()).then(|| holds.text("state", state).text("flags", implied.join(" "))))
    }

    /// How a source's files are read.
    pub fn reading(&self, source: usize) -> SourceOptions {
        let mut options = self.sources[source].clone();
        if self.reads_as_format_1 {
            as_format_1(&mut options);
        }
        options
    }

    /// A question that was admitted, with what it left out.
    pub fn completing(&self, options: &RetentionOptions) -> Result<RetentionOptions, Fault> {
        let (mut options, own) = (options.clone(), self.question.clone());
        if options.users.is_none() {
            (options.start, options.start_where, options.by) = (own.start, own.start_where, own.by);
            if let Some(column) = options.grouping()?.by.get(options.by.len()) {
                return Err(Fault::usage(format!("--compare needs `{column}`, which the state does not keep"))
                    .help(format!("build a new state with --by {column}")));
            }
        }
        if !(options.approx || options.theta || options.among.is_some()) {
            options.metric = own.metric;
        }
        Ok(options)
    }

    pub fn zone(&self) -> Zone {
        self.stream.timezone.clone().unwrap_or_default()
    }

    /// The names of the custom events.
    pub fn customs(&self) -> Vec<String> {
        self.stream.define.iter().filter_map(|text| Some(split_definition(text).ok()?.0.into())).collect()
    }

    /// The columns of `--order`, where it matters which of two tied start rows is first.
    pub fn order(&self) -> Vec<String> {
        let given = self.sources.first().filter(|_| self.tells_starts_apart()).map(|source| source.order.clone());
        given.filter(|order| *order != [NONE]).unwrap_or_default()
    }

    pub fn tells_starts_apart(&self) -> bool {
        !self.question.by.is_empty() || self.question.start_where.is_some()
    }
}
