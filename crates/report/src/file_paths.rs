//! Takes the author's folders out of a summary, since a report is made to be sent.
//!
//! Events and properties are often paths too, such as `/app/settings`, and must stay as they are. So an absolute path
//! counts as a file's only with a reason: it is given as an input or to a flag that takes a file; its first two parts
//! are those of such a path, or are on this machine's disk; it is in the home folder; or it stands unquoted in the
//! receipt. The tables hold only the log's own values, and are left alone.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf, is_separator};

use eventrail_core::flags::shell_line;
use serde_json::Value;

/// The settings, and so the flags, that take a file or a folder.
const FILE_KEYS: [&str; 10] =
    ["among", "attributes", "except_users", "forget", "home", "only_users", "path", "pipeline", "state", "users"];

/// Where the report is being made.
pub(crate) struct Author {
    pub home: Option<PathBuf>,
    pub working: Option<PathBuf>,
}

impl Author {
    pub fn here() -> Self {
        Self { home: std::env::home_dir(), working: std::env::current_dir().ok() }
    }

    /// From the working folder, so that a command still runs there; or else just the last name, as `…/events.csv`.
    fn shown(&self, path: &str) -> String {
        let (path, home) = (Path::new(path), self.home.as_deref());
        // From a folder above the home folder, the path would still spell it out.
        let is_above_home = |folder: &Path| home.is_some_and(|home| home != folder && home.starts_with(folder));
        let working = self.working.as_deref().filter(|folder| folder.parent().is_some() && !is_above_home(folder));
        match working.and_then(|folder| path.strip_prefix(folder).ok()) {
            Some(rest) if rest == "" => ".".into(),
            Some(rest) if !rest.starts_with("..") => rest.display().to_string(),
            _ if home == Some(path) => "~".into(),
            _ => format!("…/{}", path.file_name().unwrap_or_default().display()),
        }
    }
}

/// Shortens the paths of files under every key of a summary but `tables`.
pub(crate) fn shorten(summary: &mut Value, author: &Author) {
    let Value::Object(keys) = summary else { return };
    // The explorer's YAML is for its own page, and may spell a path with escapes.
    keys.shift_remove("pipeline");
    // Wider answers are summaries too, with tables of their own.
    let mut wider = keys.shift_remove("wider");
    wider.iter_mut().filter_map(Value::as_array_mut).flatten().for_each(|summary| shorten(summary, author));
    let mut files = Files { author, known: Vec::new(), logged: HashSet::new() };
    for (key, value) in keys.iter() {
        files.learn(key, value);
    }
    let folders = [&author.home, &author.working].into_iter().flatten();
    files.known.extend(folders.filter(|folder| folder.parent().is_some()).map(|it| it.display().to_string()));
    files.known.sort_by_key(|path| Reverse(path.len()));
    for (key, value) in keys.iter_mut().filter(|(key, _)| *key != "tables") {
        files.shorten(key, value, key == "receipt");
    }
    keys.extend(wider.map(|wider| ("wider".into(), wider)));
}

struct Files<'a> {
    author: &'a Author,
    /// Paths that are surely files or folders, the longest first. Only these can be told in a sentence if they have spaces.
    known: Vec<String>,
    /// The values of the tables that look like paths.
    logged: HashSet<String>,
}

/// Such as `/home/ann`; none for a path of one part, which is as likely a page.
fn first_two_parts(path: &str) -> Option<&Path> {
    Path::new(path).ancestors().find(|start| start.components().count() == 3)
}

/// A command's words, with `--flag=VALUE` as two.
fn words_of(command: &str) -> Option<Vec<String>> {
    let split = |word: String| match word.split_once('=') {
        Some((flag, value)) if flag.starts_with("--") && Path::new(value).has_root() => vec![flag.into(), value.into()],
        _ => vec![word],
    };
    Some(shlex::split(command)?.into_iter().flat_map(split).collect())
}

/// Whether the slash or drive with which `rest` begins can be the root, and is not within a relative path or a web address.
fn can_start(before: &str, rest: &str) -> bool {
    let is_within =
        before.ends_with(|last: char| last.is_alphanumeric() || is_separator(last) || "_-*.…".contains(last));
    let is_first = !is_within || before.ends_with("..") || before.ends_with("file://");
    is_first && !rest.starts_with("//") && !rest.starts_with("/../") && !rest.starts_with("\\..\\")
}

fn each_text(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(keys) => keys.values().for_each(|item| each_text(item, visit)),
        _ => {}
    }
}

impl Files<'_> {
    fn learn(&mut self, key: &str, value: &Value) {
        match value {
            _ if key == "tables" => each_text(value, &mut |text| {
                self.logged.extend(Path::new(text).has_root().then(|| text.to_owned()));
            }),
            Value::String(command) if key == "command" => {
                // What comes before the first flag is the input.
                let mut flag = "path".to_owned();
                for word in words_of(command).unwrap_or_default() {
                    match word.strip_prefix("--") {
                        Some(name) => flag = name.replace('-', "_"),
                        None => self.learn(&flag, &word.into()),
                    }
                }
            }
            Value::String(url) if url.starts_with("sqlite:") => self.learn(key, &url["sqlite:".len()..].into()),
            Value::String(path) if FILE_KEYS.contains(&key) && Path::new(path).has_root() => {
                // The files beside an input are named in the receipt too.
                let folders = Path::new(path).ancestors().skip(1).filter(|folder| folder.components().count() > 2);
                self.known.extend(folders.map(|folder| folder.display().to_string()).chain([path.clone()]));
            }
            Value::Array(items) => items.iter().for_each(|item| self.learn(key, item)),
            Value::Object(keys) => keys.iter().for_each(|(key, item)| self.learn(key, item)),
            _ => {}
        }
    }

    fn shorten(&self, key: &str, value: &mut Value, is_prose: bool) {
        match value {
            Value::String(text) => {
                // A shell's quotes can break a path into pieces.
                let words = words_of(text).filter(|_| key == "command");
                let line = |words: Vec<String>| words.iter().map(|it| self.in_text(it, false)).collect::<Vec<_>>();
                *text = words.map_or_else(|| self.in_text(text, is_prose), |words| shell_line(&line(words)));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.shorten(key, item, is_prose)),
            Value::Object(keys) => {
                for (key, mut item) in std::mem::take(keys) {
                    self.shorten(&key, &mut item, is_prose);
                    keys.insert(self.in_text(&key, is_prose), item);
                }
            }
            _ => {}
        }
    }

    fn in_text(&self, text: &str, is_prose: bool) -> String {
        let (mut done, mut rest) = (String::new(), text);
        while let Some(root) = eventrail_system::find_root(rest) {
            done.push_str(&rest[..root]);
            rest = &rest[root..];
            let starts_a_word = done.is_empty() || done.ends_with([' ', '\n', '(']);
            let is_bare = (is_prose && starts_a_word) || done.ends_with("file://");
            let path = self.path_at(rest, done.is_empty() && !is_prose);
            if can_start(&done, rest) && self.is_file(path, is_bare) {
                // A relative path can climb to the root, and then spell out all that an absolute one would.
                if let Some(climbing) = done.strip_suffix("..") {
                    done.truncate(climbing.trim_end_matches("../").trim_end_matches("..\\").len());
                }
                done.push_str(&self.author.shown(path));
                rest = &rest[path.len()..];
            } else {
                done.push_str(&rest[..1]);
                rest = &rest[1..];
            }
        }
        done + rest
    }

    /// The path with which the text starts. Outside a sentence that is all of it, with any spaces.
    fn path_at<'t>(&self, text: &'t str, is_whole: bool) -> &'t str {
        if is_whole {
            return text;
        }
        let known = self.known.iter().find(|known| text.starts_with(*known)).map_or(0, String::len);
        let more = text[known..].split(|it: char| it.is_whitespace() || "'\"`".contains(it)).next().unwrap_or_default();
        &text[..known + more.trim_end_matches(['.', ',', ':', ';', ')']).len()]
    }

    fn is_file(&self, path: &str, is_bare: bool) -> bool {
        let is_in_home =
            self.author.home.as_ref().is_some_and(|it| it.parent().is_some() && Path::new(path).starts_with(it));
        let is_on_a_disk = first_two_parts(path).is_some_and(|start| {
            is_bare || start.exists() || self.known.iter().any(|known| Path::new(known).starts_with(start))
        });
        let is_known = self.known.iter().any(|known| known == path);
        !self.logged.contains(path) && (is_known || is_in_home || is_on_a_disk)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shortened(working: &str, mut summary: Value) -> Value {
        shorten(&mut summary, &Author { home: Some("/home/ann lee".into()), working: Some(working.into()) });
        summary
    }

    #[test]
    fn a_command_keeps_what_it_needs_in_the_working_folder() {
        let command = r#"segment '/home/ann lee/work/a b/*.csv' "/nas/it's "'$5/x.csv' logs /e.csv '/home/ann lee'
            '../../../home/ann lee/y.csv' --attributes=/crm/eu/users.csv --step /help/faq"#;
        for (working, first) in [("/home/ann lee/work", "a b/*.csv"), ("/home", "…/*.csv"), ("/", "…/*.csv")] {
            let summary = shortened(working, json!({ "command": command }));
            let inputs = ["segment", first, "…/x.csv", "logs", "…/e.csv", "~", "…/y.csv"];
            let flags = ["--attributes", "…/users.csv", "--step", "/help/faq"];
            assert_eq!(shlex::split(summary["command"].as_str().unwrap()).unwrap(), [&inputs[..], &flags].concat());
        }
    }

    #[test]
    fn paths_go_from_sentences_and_from_keys_of_any_name() {
        let summary = json!({
            "settings": { "state": "/nas/old jobs/state" },
            "receipt": { "notes": [
                "/nas/old jobs/2.csv: a copy of /gone/away/1.csv, so 1/2 is left.",
                "See `/home/ann lee/x/y.csv` (file:///nas/z/z.csv)",
            ] },
            "new": [{ "/usr/lib/a b/c": "/home/ann lee/work/in" }],
        });
        let expected = json!({
            "settings": { "state": "…/state" },
            "receipt": { "notes": ["…/2.csv: a copy of …/1.csv, so 1/2 is left.", "See `…/y.csv` (file://…/z.csv)"] },
            "new": [{ "…/c": "in" }],
        });
        assert_eq!(shortened("/home/ann lee/work", summary), expected);
    }

    #[test]
    fn lists_of_users_and_wider_answers_lose_their_folders_and_keep_their_tables() {
        let summary = |command: &str, list: &str| {
            let one = json!({ "command": command, "stream": { "except_users": list }, "tables": { "t": [{ "event": "/usr/lib/x" }] } });
            json!({ "command": command, "wider": [one] })
        };
        let given = summary("trend logs --only-users /crm/eu/a.csv", "/crm2/eu/b.csv");
        assert_eq!(shortened("/w", given), summary("trend logs --only-users '…/a.csv'", "…/b.csv"));
    }

    #[test]
    fn pages_and_addresses_stay() {
        let summary = json!({
            "command": "segment logs --step /home --step /home/feed --step /app/settings --step /usr/lib",
            "stream": { "where": ["page LIKE '/app/cart/%' OR url = 'https://shop.example/usr/bin'"], "timezone": "Asia/Tokyo" },
            "receipt": { "warnings": ["no event `/app/setings` in s3://usr/bin / 3"] },
            "tables": { "funnel": [{ "label": "/usr/lib" }] },
        });
        assert_eq!(shortened("/app", summary.clone()), summary);
    }
}
