//! A temporary folder to run the binaries in, and checks on what they print.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// The root of the repository.
pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn binaries() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_eventrail")).parent().unwrap()
}

/// Every file under a folder, hidden ones too, in order.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

pub struct Sandbox {
    root: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        ["work", "tmp"].iter().for_each(|name| fs::create_dir(root.path().join(name)).unwrap());
        Self { root }
    }

    /// A path in the folder that commands run in.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    /// The commands' `TMPDIR`.
    pub fn temp_dir(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies a folder of the repository to the same path here.
    pub fn copy_from_project(&self, folder: &str) {
        fn copy(sandbox: &Sandbox, path: &Path) {
            if !path.is_dir() {
                return sandbox.write(path.strip_prefix(project()).unwrap(), fs::read(path).unwrap());
            }
            for entry in fs::read_dir(path).unwrap().map(Result::unwrap) {
                if !entry.file_name().to_string_lossy().starts_with('.') {
                    copy(sandbox, &entry.path());
                }
            }
        }
        copy(self, &project().join(folder));
    }

    /// A command line, split as a shell would split it, with our binaries first on the `PATH`.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap_or_else(|| panic!("unclosed quote in {line}"));
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(self.path("")).stdin(Stdio::null());
        command.env("PATH", format!("{}:{}", binaries().display(), std::env::var("PATH").unwrap()));
        command.env("TMPDIR", self.temp_dir()).env("LC_ALL", "C");
        // `make test` would otherwise pass its own settings to the examples that run Make.
        for variable in ["MAKEFLAGS", "MAKELEVEL", "BIN", "OUT"] {
            command.env_remove(variable);
        }
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::new(line, self.command(line).output().unwrap_or_else(|error| panic!("cannot start {line}: {error}")))
    }

    /// Runs a script in Bash, for pipes and globs.
    pub fn shell(&self, script: &str) -> Ran {
        Ran::new(script, self.command("bash -o pipefail -c").arg(script).output().unwrap())
    }
}

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub line: String,
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn new(line: &str, output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { line: line.into(), code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.fails(0, &[])
    }

    /// It exited with this code, and stderr holds each of these.
    #[track_caller]
    pub fn fails(self, code: i32, words: &[&str]) -> Self {
        let is_right = self.code == Some(code) && words.iter().all(|word| self.stderr.contains(word));
        assert!(is_right, "`{}` gave {:?}, wanted {code} and {words:?}:\n{}", self.line, self.code, self.stderr);
        self
    }

    /// The rows of a successful `--format json`.
    #[track_caller]
    pub fn json(self) -> Vec<Value> {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }

    /// One column of a successful `--format json`, as an array to compare with `json!([...])`.
    #[track_caller]
    pub fn column(self, name: &str) -> Value {
        self.json().iter().map(|row| row[name].clone()).collect()
    }
}
